"""Assembler text to a tree. Operands stay text: only the pools can say what they mean."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from vsoc.support.diagnostics import Error, Span

if TYPE_CHECKING:
    import lark

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""

# `;` always starts a comment. So does `#`, except in an operand such as `#10`.
_GRAMMAR = rf"""
start: (SECTION _NL* item | _NL)*
block: OPEN (LABEL | item | _NL)* _CLOSE
?item: block | statement | PYTHON
statement: MNEMONIC OPERANDS? block?

SECTION: /\[[ \t]*([^\W\d]\w*)?[ \t]*:[ \t]*[^\W\d]\w*[ \t]*\]/
LABEL: /\[[ \t]*[^\W\d]\w*[ \t]*\]/
PYTHON: /<\?python(?s:.*?)\?>/
MNEMONIC: /\.?[^\W\d][\w.]*/
OPERANDS.2: /(?<=[ \t])(?=\S)(?:{_STRING}|[^\n;{{}}#"']|#(?=\S))+/
OPEN: "{{"
_CLOSE: "}}"
_NL: "\n"
%ignore /[^\S\n]+/
%ignore /[;#][^\n]*/
"""
_OPERAND_PIECES = re.compile(_STRING + r"|[(\[]|[)\]]|,")


class AssemblyError(Error):
    """The assembler source is wrong."""


@dataclass(frozen=True, slots=True)
class Operand:
    text: str
    span: Span


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    span: Span


@dataclass(frozen=True, slots=True)
class Block:
    items: tuple[Label | Item, ...]
    span: Span


@dataclass(frozen=True, slots=True)
class Statement:
    mnemonic: str
    operands: tuple[Operand | Block, ...]
    span: Span


@dataclass(frozen=True, slots=True)
class PythonSegment:
    code: str
    span: Span


Item = Block | Statement | PythonSegment


@dataclass(frozen=True, slots=True)
class Section:
    """`[label:namespace] item`, where the label may be empty."""

    label: str
    namespace: str
    item: Item
    span: Span


def parse(text: str, file: str) -> tuple[Section, ...]:
    reader = _Reader(text, file)
    parts = reader.parse(reader.text + "\n", "start").children
    return tuple(map(reader.section, parts[::2], parts[1::2]))


parse_library = lru_cache(maxsize=32)(parse)


def parse_block(text: str, file: str) -> Block:
    """What may stand between braces."""
    reader = _Reader("{" + text, file, margin=1)
    return reader.block(reader.parse(reader.text + "\n}", "block"))


@cache
def _parser() -> lark.Lark:
    import lark

    return lark.Lark(_GRAMMAR, parser="lalr", start=["start", "block"])


class _Reader:
    def __init__(self, text: str, file: str, margin: int = 0) -> None:
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        self.file = file
        self.margin = margin  # characters that we put before the user's first line
        self.lines = self.text[margin:].split("\n")

    def span(self, line: int, column: int, width: int = 1) -> Span:
        if line > len(self.lines):
            line, column = len(self.lines), 0
        elif line == 1:
            column -= self.margin
        return Span(self.file, line, column, width, self.lines[line - 1])

    def token_span(self, token: Any) -> Span:
        return self.span(token.line, token.column, len(token))

    def parse(self, text: str, start: str) -> Any:
        import lark

        try:
            return _parser().parse(text, start)
        except lark.UnexpectedInput as error:
            raise self.syntax_error(text, error) from None

    def syntax_error(self, text: str, error: Any) -> AssemblyError:
        waiting = error.interactive_parser.parser_state.value_stack
        open_braces = [token for token in waiting if getattr(token, "type", "") == "OPEN"]
        at_end = getattr(getattr(error, "token", None), "type", "") == "$END"
        rest = "" if at_end else text[error.pos_in_stream :]
        if open_braces and (at_end or re.match(r"\[\s*\w*\s*:", rest)):
            return AssemblyError("this '{' is never closed", self.token_span(open_braces[-1]))
        span = self.span(error.line, error.column)
        if at_end:
            return AssemblyError("the last section has no content", span)
        if rest.startswith("<?python") and "?>" not in rest:
            return AssemblyError("this Python segment has no closing '?>'", span)
        if rest[0] in "\"'":
            return AssemblyError("this string is not closed on its line", span)
        outside = "code belongs in a section, such as [main:namespace] { ... }"
        return AssemblyError(
            f"unexpected {rest.split(None, 1)[0][:40]!r}",
            span,
            hint=None if open_braces else outside,
        )

    def section(self, header: Any, item: Any) -> Section:
        label, namespace = header[1:-1].split(":")
        return Section(label.strip(), namespace.strip(), self.item(item), self.token_span(header))

    def item(self, node: Any) -> Item:
        if isinstance(node, str):
            code = node.removeprefix("<?python").removesuffix("?>")
            return PythonSegment(code, self.token_span(node))
        return self.block(node) if node.data == "block" else self.statement(node)

    def block(self, node: Any) -> Block:
        brace, *children = node.children
        items = [
            Label(child[1:-1].strip(), self.token_span(child))
            if getattr(child, "type", "") == "LABEL"
            else self.item(child)
            for child in children
        ]
        return Block(tuple(items), self.token_span(brace))

    def statement(self, node: Any) -> Statement:
        mnemonic, *rest = node.children
        operands: list[Operand | Block] = []
        for part in rest:
            operands += self.operands(part) if isinstance(part, str) else [self.block(part)]
        return Statement(str(mnemonic), tuple(operands), self.token_span(mnemonic))

    def operands(self, token: Any) -> list[Operand]:
        """Split at the commas outside brackets and strings."""
        cuts, depth = [-1], 0
        for piece in _OPERAND_PIECES.finditer(token):
            depth += (piece[0] in "([") - (piece[0] in ")]")
            if piece[0] == "," and depth == 0:
                cuts.append(piece.start())
        operands = []
        for start, end in zip(cuts, [*cuts[1:], len(token)], strict=True):
            text = token[start + 1 : end].lstrip()
            span = self.span(token.line, token.column + end - len(text), len(text.rstrip()))
            operands.append(Operand(text.rstrip(), span))
        return operands
