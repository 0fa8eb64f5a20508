"""The parser turns text into a tree.

Operands stay text, as only the pools can say what they mean.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from vsoc.support.diagnostics import Diagnostic, Error, Span

if TYPE_CHECKING:
    import lark

MAX_ERRORS = 20
STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""

_NAME = r"[^\W\d]\w*"
_MNEMONIC = r"\.?[^\W\d][\w.]*+"
# `;` always starts a comment. So does `#`, except in an operand such as `#10`.
_OPERANDS = rf"""(?:[^\S\n]++(?:[^\n;{{}}#"']++|{STRING}|#(?=\S))*+)?+"""
_SECTION = rf"\[[ \t]*(?:{_NAME})?[ \t]*:[ \t]*{_NAME}[ \t]*\]"
_STATEMENT = rf"{_MNEMONIC}{_OPERANDS}(?!{{)"
_LABEL = rf"\[[ \t]*{_NAME}[ \t]*\]"
_BLANK = r"(?:\s+|[;#][^\n]*)"

# The time to parse goes by the number of tokens, so the labels and statements up to the next brace
# are one, a RUN. JUNK is the rest of a line that is nothing else, so that all such lines are found.
_GRAMMAR = rf"""
start: (SECTION (STATEMENT | item) | INCLUDE)*
block: OPEN (RUN | item | JUNK)* CLOSE
?item: block | PYTHON | HEAD block -> with_block

RUN.1: /(?:{_BLANK}*+(?:{_LABEL}|{_STATEMENT})){{1,1000}}/
STATEMENT.1: /{_STATEMENT}/
HEAD: /{_MNEMONIC}{_OPERANDS}(?={{)/
INCLUDE: /\.include\b{_OPERANDS}/
SECTION: /{_SECTION}/
PYTHON: /<\?python(?s:.*?)\?>/
JUNK.-1: /(?!{_SECTION}|<\?python)[^\s{{}}][^\n{{}};]*/
OPEN: "{{"
CLOSE: "}}"
BLANK.2: /{_BLANK}++/
%ignore BLANK
"""
_IN_A_RUN = re.compile(rf"({_BLANK}*+)(?:({_LABEL})|({_STATEMENT}))")
_WHOLE_NAME = re.compile(_NAME)
_PIECES = re.compile(STRING + r"|[()\[\],]")
_NESTS = re.compile(r"""[()\[\]"']""")
_STARTS_WITH_A_SECTION = re.compile(rf"(?:{_BLANK}|\.include\b[^\n]*)*+{_SECTION}")


class AssemblyError(Error):
    """The assembler source is wrong."""


class Operand(NamedTuple):
    text: str
    line: Span
    column: int

    @property
    def span(self) -> Span:
        return Span(self.line.file, self.line.line, self.column, len(self.text), self.line.text)

    def part(self, start: int, end: int) -> Operand:
        """Return a slice of the operand, without the blanks around it."""
        text = self.text[start:end].lstrip()
        return Operand(text.rstrip(), self.line, self.column + end - len(text))


class Label(NamedTuple):
    name: str
    span: Span


class Block(NamedTuple):
    items: tuple[Label | Item, ...]
    span: Span
    scope: Any = None
    """Where it was written, once a macro has passed it on."""


class Statement(NamedTuple):
    mnemonic: str
    operands: tuple[Operand | Block, ...]
    text: str
    span: Span


class PythonSegment(NamedTuple):
    code: str
    span: Span


Item = Block | Statement | PythonSegment


class Section(NamedTuple):
    """A section is written `[label:namespace] item`, where the label may be empty."""

    label: str
    namespace: str
    item: Item
    span: Span
    end: tuple[int, int]
    """The line and the column after it."""


def is_name(text: object) -> bool:
    return isinstance(text, str) and bool(_WHOLE_NAME.fullmatch(text))


def is_valid_span(file: object, *numbers: object) -> bool:
    """Return whether a span can be made of these, and its line be looked up."""
    try:
        is_name = isinstance(file, str) and b"\0" not in os.fsencode(file)
    except UnicodeError:
        return False
    return is_name and all(isinstance(each, int) and 0 <= each < 1 << 31 for each in numbers)


def normalised(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def has_sections(text: str) -> bool:
    return bool(_STARTS_WITH_A_SECTION.match(text))


def parse(text: str, file: str, first_line: int = 1) -> list[Section | Statement]:
    """Parse a file into its sections, and the `.include` statements between them."""
    reader = _Reader(normalised(text), file, first_line)
    with reader.reporting():
        nodes = iter(reader.parse(reader.text, "start").children)
        return [
            reader.section(node, next(nodes)) if node.type == "SECTION" else reader.statement(node)
            for node in nodes
        ]


def parse_block(text: str, file: str) -> Block:
    """Parse a text as the content of a block."""
    reader = _Reader(normalised(text), file, margin=1)
    with reader.reporting():
        return reader.block(reader.parse(f"{{{reader.text}\n}}", "block"))


def outside_brackets(text: str) -> Iterator[tuple[int, int]]:
    """Yield the stretches of a text outside brackets and strings, with the outermost brackets."""
    start = depth = 0
    for piece in _PIECES.finditer(text):
        if piece[0] in "([":
            if depth == 0:
                yield start, piece.end()
            depth += 1
        elif piece[0] in ")]":
            if depth == 0:
                yield start, piece.end()
                return
            depth, start = depth - 1, piece.end()
        elif piece[0] != "," and depth == 0:
            yield start, piece.start()
            start = piece.end()
    if depth == 0:
        yield start, len(text)


def split_at_commas(text: str) -> list[str]:
    """Split a text at the commas that are outside brackets and strings."""
    if not _NESTS.search(text):
        return text.split(",")
    parts, start, depth = [], 0, 0
    for piece in _PIECES.finditer(text):
        depth += (piece[0] in "([") - (piece[0] in ")]")
        if piece[0] == "," and depth == 0:
            parts.append(text[start : piece.start()])
            start = piece.end()
    return [*parts, text[start:]]


@cache
def _parser() -> lark.Lark:
    import lark

    return lark.Lark(_GRAMMAR, parser="lalr", start=["start", "block"])


class _Reader:
    """A reader turns Lark's tree of one text into our nodes, with their spans."""

    def __init__(self, text: str, file: str, first_line: int = 1, margin: int = 0) -> None:
        self.text = text
        self.file = file
        self.skipped = first_line - 1
        self.margin = margin  # characters that we put before the user's first line
        self.lines = text.split("\n")
        self.junk: list[Diagnostic] = []

    def span(self, line: int, column: int, width: int = 1) -> Span:
        if line > len(self.lines):
            line, column = len(self.lines), 0
        elif line == 1:
            column -= self.margin
        return Span(self.file, line + self.skipped, column, width, self.lines[line - 1])

    def token_span(self, token: Any) -> Span:
        return self.span(token.line, token.column, len(token))

    def parse(self, text: str, start: str) -> Any:
        import lark

        try:
            return _parser().parse(text, start)
        except lark.UnexpectedInput as error:
            raise AssemblyError([self.syntax_error(text, error)]) from None

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except RecursionError:
            raise AssemblyError("blocks nest too deeply", self.span(1, self.margin)) from None
        if self.junk:
            raise AssemblyError(self.junk[:MAX_ERRORS])

    def syntax_error(self, text: str, error: Any) -> Diagnostic:
        """Explain Lark's error, by an unclosed brace if there is one."""
        waiting = error.interactive_parser.parser_state.value_stack
        kinds = [getattr(token, "type", "") for token in waiting]
        open_braces = [token for token, kind in zip(waiting, kinds, strict=True) if kind == "OPEN"]
        if kinds[-1:] == ["CLOSE"]:
            open_braces.pop()
        at_end = getattr(getattr(error, "token", None), "type", "") == "$END"
        rest = "" if at_end else text[error.pos_in_stream :]
        if open_braces and (at_end or re.match(_SECTION, rest)):
            return Diagnostic("this '{' is never closed", self.token_span(open_braces[-1]))
        span = self.span(error.line, error.column)
        if at_end:
            return Diagnostic("the last section has no content", span)
        outside = "code belongs in a section, such as [main:namespace] { ... }"
        return _unexpected(rest, span, None if open_braces or rest[0] == "}" else outside)

    def section(self, header: Any, node: Any) -> Section:
        label, namespace = header[1:-1].split(":")
        last = node
        while not isinstance(last, str):
            last = last.children[-1]
        token: Any = last
        end = token.end_line + self.skipped, token.end_column
        span = self.token_span(header)
        return Section(label.strip(), namespace.strip(), self.item(node), span, end)

    def item(self, node: Any) -> Item:
        kind = getattr(node, "type", None) or node.data
        if kind == "STATEMENT":
            return self.statement(node)
        if kind == "PYTHON":
            code = node.removeprefix("<?python").removesuffix("?>")
            return PythonSegment(code, self.span(node.line, node.column, len("<?python")))
        if kind == "block":
            return self.block(node)
        head, body = node.children
        statement = self.statement(head)
        return statement._replace(operands=(*statement.operands, self.block(body)))

    def block(self, node: Any) -> Block:
        items: list[Label | Item] = []
        for child in node.children[1:-1]:
            kind = getattr(child, "type", None)
            if kind == "RUN":
                items += self.run(child)
            elif kind == "JUNK":
                hint = "a label is written [name]" if child[0] == ":" else None
                self.junk.append(_unexpected(child, self.span(child.line, child.column), hint))
            else:
                items.append(self.item(child))
        return Block(tuple(items), self.token_span(node.children[0]))

    def run(self, token: Any) -> Iterator[Label | Statement]:
        """Yield the labels and statements in a RUN token."""
        line, column = token.line, token.column
        for blank, label, statement in _IN_A_RUN.findall(token):
            if "\n" in blank:
                line, column = line + blank.count("\n"), -blank.rindex("\n")
            column += len(blank)
            if label:
                yield Label(label[1:-1].strip(), self.span(line, column, len(label)))
            else:
                yield self.statement_at(statement, line, column)
            column += len(label or statement)

    def statement(self, token: Any) -> Statement:
        return self.statement_at(token.value, token.line, token.column)

    def statement_at(self, text: str, line: int, column: int) -> Statement:
        text = text.rstrip()
        mnemonic = text.split(None, 1)[0]
        span = self.span(line, column, len(mnemonic))
        operands = []
        if len(text) > len(mnemonic):
            column = span.column + len(mnemonic)
            for part in split_at_commas(text[len(mnemonic) :]):
                column += len(part)
                bare = part.lstrip()
                operands.append(Operand(bare.rstrip(), span, column - len(bare)))
                column += 1
        return Statement(mnemonic, tuple(operands), text, span)


def _unexpected(rest: str, span: Span, hint: str | None) -> Diagnostic:
    if rest.startswith("<?python") and "?>" not in rest:
        return Diagnostic("this Python segment has no closing '?>'", span)
    if rest[0] in "\"'" and not re.match(STRING, rest):
        return Diagnostic("this string is not closed on its line", span)
    return Diagnostic(f"unexpected {rest.split(None, 1)[0][:40]!r}", span, hint)
