"""Source text to a Module.

`a > F > b` and `(int)n` look like expressions, so the grammar takes them as such, and the builder
tells calls, headers and declarations apart afterwards.
"""

from __future__ import annotations

import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import lark

from hisui.errors import SourceError
from hisui.front.syntax import Function, Module, Node, names, walk
from hisui.imports import Imports
from hisui.signature import NUMBER_TYPES, Parameter
from vsoc.support.diagnostics import Diagnostic, Span, did_you_mean
from vsoc.support.files import FileError, check_length

TYPES = (*NUMBER_TYPES, "pixel", "box", "image", "stream", "array")
_MAX_DEPTH = 120
_MAX_IMPORT_DEPTH = 32
_MAX_LENGTH = 1 << 20

_HABITS = {
    r"\bfor\s*\([^{]*$": "a counted loop is (int)i@range(n) { ... }",
    rf"\b({'|'.join(TYPES)}) +\w+$": "a type stands in brackets, as in (int)s = 0;",
    r"(\+\+|--)\s*[;)]$": "write += 1 or -= 1",
    r"\d\.?f$": "a number such as 0.5 is a float without a suffix",
    r"\b(and|or)$": "write && or ||",
    r"\(\s*(u?int|float)\d+\s*\)\s*\w+$": "a store converts by itself; cast to (int) or (float)",
    r"\(\s*\w+\s*\[\s*\]$": "an array is declared as (array)name",
}
"""What other languages allow, by how the text up to the unexpected token ends."""

_GRAMMAR = rf"""
start: (statement | function | include)*
include: "import" STRING ";"
function: items block
block: OPEN statement* "}}"
?statement: block
    | expr ASSIGN value ";"                              -> assign
    | items ";"                                          -> chain
    | expr AT value block                                -> each
    | IF "(" expr ")" statement ("else" statement)?      -> branch
    | WHILE "(" expr ")" statement                       -> repeat
    | BREAK ";"                                          -> leave
items: expr ("," expr)*
?value: expr | OPEN value ("," value)* ","? "}}"         -> literal
?expr: or | or QUESTION expr ":" expr                    -> choice
?or: and | or OR and                                     -> binary
?and: bitor | and AND bitor                              -> binary
?bitor: xor | bitor BAR xor                              -> binary
?xor: bitand | xor CARET bitand                          -> binary
?bitand: equal | bitand AMPERSAND equal                  -> binary
?equal: order | equal EQUAL order                        -> binary
?order: shift | order ORDER shift                        -> binary
?shift: sum | shift SHIFT sum                            -> binary
?sum: product | sum SIGN product                         -> binary
?product: prefix | product TIMES prefix                  -> binary
?prefix: postfix | (SIGN | NOT) prefix -> unary | CAST prefix -> cast
?postfix: NAME -> name | NUMBER -> number
    | PARENTHESIS expr ")"                               -> group
    | NAME PARENTHESIS (expr ("," expr)*)? ")"           -> apply
    | postfix "." NAME                                   -> member
    | postfix "." OPEN NAME ("," NAME)* "}}"             -> members
    | postfix BRACKET expr ("," expr)* "]"               -> index

CAST.2: /\(\s*({"|".join(TYPES)})\s*\)/
NAME: /[^\W\d]\w*/
NUMBER.2: /0[xX][0-9a-fA-F]+|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
STRING: /"[^"\n]*"/
ASSIGN.3: /(<<|>>|[-+*\/%&|^])?=(?!=)/
SHIFT.2: /<<|>>/
OR.2: "||"
AND.2: "&&"
EQUAL.2: /[=!]=/
ORDER: /[<>]=?/
SIGN: /[-+]/
TIMES: /[*\/%]/
NOT: /[!~]/
BAR: "|"
CARET: "^"
AMPERSAND: "&"
QUESTION: "?"
AT: "@"
OPEN: "{{"
BRACKET: "["
PARENTHESIS: "("
IF: "if"
WHILE: "while"
BREAK: "break"
COMMENT.4: /\/\/[^\n]*|\/\*(?s:.*?)\*\//
%ignore COMMENT
%ignore /\s+/
"""


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr", lexer="basic")


def parse(text: str, file: str, imports: Imports, real_path: Path | None = None) -> Module:
    """The file with all that it imports. Raises SourceError.

    With its `real_path`, a cycle through the file is reported at the import that closes it.
    """
    module = Module()
    _Reader(text, file, module, (real_path,) if real_path else (), imports).read()
    return module


class _Reader(lark.visitors.Transformer_NonRecursive[Any, Any]):
    def __init__(
        self,
        text: str,
        file: str,
        module: Module,
        importers: tuple[Path, ...],
        imports: Imports,
    ) -> None:
        super().__init__(visit_tokens=False)
        check_length(text, file, _MAX_LENGTH)
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.lines = self.text.split("\n")
        self.file, self.module, self.importers, self.imports = file, module, importers, imports

    def span(self, token: Any) -> Span:
        return Span(self.file, token.line, token.column, len(token), self.lines[token.line - 1])

    def read(self) -> None:
        try:
            items = self.transform(_parser().parse(self.text)).children
        except lark.UnexpectedInput as error:
            raise self.syntax_error(error) from None
        except lark.exceptions.VisitError as error:
            raise error.orig_exc from None
        statements = [item for item in items if isinstance(item, Node)]
        functions = [item for item in items if isinstance(item, Function)]
        _check_depth([*statements, *(each for function in functions for each in function.body)])
        count = _count_constants(statements, (*NUMBER_TYPES, *["array"] * bool(functions)))
        self.module.constants += statements[:count]
        statements = statements[count:]
        if statements:
            functions.append(_bare_main(statements))
        for function in functions:
            if earlier := self.module.functions.get(function.name):
                notes = [Diagnostic("it is first defined here", earlier.span)]
                raise SourceError(f"'{function.name}' is defined twice", function.span, notes=notes)
            self.module.functions[function.name] = function

    def syntax_error(self, error: Any) -> SourceError:
        token = getattr(error, "token", None)
        if token is None:
            span = Span(self.file, error.line, error.column, 1, self.lines[error.line - 1])
            return SourceError(f"unexpected character {error.char!r}", span)
        waiting = error.interactive_parser.parser_state.value_stack
        braces = [each for each in waiting if getattr(each, "type", "") == "OPEN"]
        if token.type == "$END" and braces:
            return SourceError("this '{' is never closed", self.span(braces[-1]))
        hint = "is a ';' missing before it?" if "SEMICOLON" in error.expected else None
        if token.type == "$END":
            return SourceError("the file ends in the middle of a statement", self.span(token))
        if self.text.startswith("/*", token.start_pos) or self.text.startswith(
            "/*", token.start_pos - 1
        ):
            return SourceError("this comment is never closed", self.span(token))
        before = self.lines[token.line - 1][: token.column - 1][-80:]
        if guess := re.search(r"\(\s*(\w+)\s*\)\s*$", before):
            hint = did_you_mean(guess[1], TYPES) or hint
        hint = next((it for form, it in _HABITS.items() if re.search(form, before + token)), hint)
        return SourceError(f"unexpected '{token}'", self.span(token), hint=hint)

    # ---- Expressions ----

    def name(self, parts: list[Any]) -> Node:
        return Node("name", str(parts[0]), (), self.span(parts[0]))

    def number(self, parts: list[Any]) -> Node:
        text, span = parts[0].lower(), self.span(parts[0])
        if not text.startswith("0x") and not text.isdigit():
            return Node("real", float(text), (), span)
        if len(text) > 40 or (value := int(text, 16 if "x" in text else 10)) >> 63:
            raise SourceError("this number does not fit in a long", span)
        return Node("number", value, (), span)

    def group(self, parts: list[Any]) -> Node:
        return Node("group", None, (parts[1],), parts[1].span)

    def literal(self, parts: Any) -> Node:
        return Node("list", None, tuple(parts[1:]), self.span(parts[0]))

    def apply(self, parts: Any) -> Node:
        return Node("apply", str(parts[0]), tuple(parts[2:]), self.span(parts[0]))

    def member(self, parts: Any) -> Node:
        return Node("member", str(parts[1]), (parts[0],), self.span(parts[1]))

    def members(self, parts: Any) -> Node:
        return Node("members", tuple(map(str, parts[2:])), (parts[0],), self.span(parts[1]))

    def index(self, parts: Any) -> Node:
        return Node("index", None, (parts[0], *parts[2:]), parts[0].span)

    def unary(self, parts: Any) -> Node:
        return Node("unary", str(parts[0]), (parts[1],), self.span(parts[0]))

    def cast(self, parts: Any) -> Node:
        return Node("cast", parts[0][1:-1].strip(), (parts[1],), parts[1].span)

    def binary(self, parts: Any) -> Node:
        return Node("binary", str(parts[1]), (parts[0], parts[2]), self.span(parts[1]))

    def choice(self, parts: Any) -> Node:
        return Node("choice", None, (parts[0], *parts[2:]), self.span(parts[1]))

    # ---- Statements ----

    def block(self, parts: Any) -> Node:
        return Node("block", None, tuple(parts[1:]), self.span(parts[0]))

    def assign(self, parts: Any) -> Node:
        return Node("assign", parts[1][:-1], (parts[0], parts[2]), parts[0].span)

    def each(self, parts: Any) -> Node:
        unit = parts[0]
        if unit.kind != "cast" or unit.parts[0].kind != "name":
            raise SourceError(
                "a block starts with its unit's type and name, as in (pixel)p@img", unit.span
            )
        return Node("each", None, (unit, *parts[2:]), unit.span)

    def branch(self, parts: Any) -> Node:
        span = self.span(parts[0])
        arms = [_as_block(arm) for arm in parts[2:]] + [Node("block", None, (), span)]
        return Node("if", None, (parts[1], *arms[:2]), span)

    def repeat(self, parts: Any) -> Node:
        return Node("while", None, (parts[1], _as_block(parts[2])), self.span(parts[0]))

    def leave(self, parts: Any) -> Node:
        return Node("break", None, (), self.span(parts[0]))

    def items(self, parts: Any) -> Any:
        """The comma-separated lists between the `>` of a chain."""
        links: Any = [[]]
        for item in parts:
            rest = []
            while item.kind == "binary" and item.value == ">":
                item, last = item.parts
                rest.append([last])
            links[-1].append(item)
            links += reversed(rest)
        return links

    def chain(self, parts: Any) -> Node:
        """`a > F > G > b` becomes a call of G whose input is a call of F."""
        (links,), span = parts, parts[0][0][0].span
        if len(links) == 1 and len(links[0]) == 1 and links[0][0].kind == "apply":
            return Node("do", None, (links[0][0],), span)
        if len(links) == 1 and (word := links[0][0].value) in ("continue", "return"):
            raise SourceError(f"there is no {word}", span, hint="put what follows under an if")
        inputs, functions, outputs = _split_chain(links)
        for function in functions:
            wanted = tuple(outputs) if function is functions[-1] else ()
            lists = (Node("list", None, tuple(inputs), span), Node("list", None, wanted, span))
            inputs = [Node("call", function.value, lists, function.span)]
        return inputs[0]

    # ---- The top level ----

    def function(self, parts: Any) -> Function:
        inputs, (name, *others), outputs = _split_chain(parts[0])
        if others:
            raise SourceError("a function has one name", others[0].span)
        declared = _parameters(inputs, {})
        results = _parameters(outputs, {each.name: each.type for each in declared})
        return Function(name.value, declared, results, parts[1].parts, name.span)

    def include(self, parts: Any) -> None:
        span, path = self.span(parts[0]), Path(self.file).parent / parts[0][1:-1]
        try:
            text, resolved = self.imports.read(str(path))
        except FileError as error:
            found = error.diagnostics[0]
            raise SourceError(found.message, found.span or span, hint=found.hint) from None
        path = Path(resolved)
        if path in self.importers:
            raise SourceError(f"'{path.name}' imports itself, through this file", span)
        if len(self.importers) >= _MAX_IMPORT_DEPTH:
            raise SourceError(f"files nest more than {_MAX_IMPORT_DEPTH} deep", span)
        if path not in self.module.imported:
            self.module.imported.add(path)
            _Reader(text, str(path), self.module, (*self.importers, path), self.imports).read()


def _as_block(statement: Node) -> Node:
    is_block = statement.kind == "block"
    return statement if is_block else Node("block", None, (statement,), statement.span)


def _split_chain(links: list[list[Node]]) -> tuple[list[Node], list[Node], list[Node]]:
    inputs, *functions, outputs = links if len(links) > 2 else [[], *links]
    if not functions or any(len(each) > 1 or each[0].kind != "name" for each in functions):
        raise SourceError(
            "this is neither an assignment nor a call",
            links[0][0].span,
            hint="a call is `inputs > Name > outputs;`, with expressions in brackets",
        )
    return inputs, [each[0] for each in functions], outputs


def _parameters(nodes: list[Node], inputs: dict[str, str]) -> tuple[Parameter, ...]:
    found: dict[str, Parameter] = {}
    for node in nodes:
        name = node.parts[0] if node.kind == "cast" else node
        kind = node.value if node.kind == "cast" else inputs.get(name.value)
        if name.kind != "name" or kind is None:
            raise SourceError("a parameter is a type and a name, as in (image)src", node.span)
        if name.value in found:
            raise SourceError(f"there are two parameters '{name.value}'", node.span)
        if kind != inputs.get(name.value, kind):
            raise SourceError(f"'{name.value}' came in as {inputs[name.value]}", node.span)
        found[name.value] = Parameter(name.value, kind, node.span)
    return tuple(found.values())


def _count_constants(statements: list[Node], types: tuple[str, ...]) -> int:
    """The declarations that a file starts with, up to one that its bare blocks change."""
    targets = [node.parts[0] for node in walk(statements) if node.kind == "assign"]
    changes = Counter(name for each in targets for name in names([each]))
    has_blocks = any(node.kind == "each" for node in statements)
    for count, node in enumerate(statements):
        target = node.parts[0] if node.kind == "assign" else node
        if target.kind != "cast" or target.value not in types:
            return count
        changes.subtract(names([target]))
        if has_blocks and changes[target.parts[0].value]:
            return count
    return len(statements)


def _bare_main(statements: list[Node]) -> Function:
    ranges = (node.parts[1] for node in walk(statements) if node.kind == "each")
    declared = {
        node.parts[0].value: Parameter(node.parts[0].value, node.value, node.span)
        for node in ranges
        if node.kind == "cast" and node.parts[0].kind == "name"
    }
    if not declared:
        raise SourceError(
            "statements outside a function need a range that they declare",
            statements[0].span,
            hint="write (pixel)p@(image)img { ... }, or put them in a function",
        )
    ports = tuple(declared.values())
    return Function("main", ports, ports, tuple(statements), statements[0].span)


def _check_depth(nodes: list[Node]) -> None:
    """Later steps recurse over the tree, except along the left of a long sum."""
    todo = [(node, 0) for node in nodes]
    for node, depth in todo:
        if depth > _MAX_DEPTH:
            raise SourceError(f"this nests more than {_MAX_DEPTH} deep", node.span)
        flat = node.kind == "binary"
        todo += [(part, depth + (not flat or index > 0)) for index, part in enumerate(node.parts)]
