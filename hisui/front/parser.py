"""The parser turns source text into a syntax tree.

`a > F > b` and `(int)n` look like expressions, so the grammar takes them as such, and the builder
tells calls, headers and declarations apart afterwards.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hisui.errors import SourceError
from hisui.front import library, linking, syntax
from hisui.front.grammar import PRECEDENCE, TYPES
from hisui.front.imports import Imports
from hisui.front.lalr import Parser, Token, Tree, UnexpectedToken
from hisui.front.syntax import Expression, Function, Module, Statement
from hisui.front.tokens import in_context, tokenise
from hisui.signature import NUMBER_TYPES, Parameter
from vsoc.support.diagnostics import Diagnostic, Span
from vsoc.support.files import FileError, check_length, read_text

_MAX_DEPTH = 120
_MAX_IMPORT_DEPTH = 32
_MAX_LENGTH = 1 << 20
_CALL_HINT = "a call is `inputs > Name > outputs;`, with expressions in brackets"
_HEADER_HINT = "a function is `inputs > Name > outputs { ... }`, and has at least one output"


def parse(text: str, file: str, imports: Imports, real_path: Path | None = None) -> Module:
    """Parse the file and all that it imports. Raises SourceError.

    With its `real_path`, a cycle through the file is reported at the import that closes it.
    """
    module = Module()
    _FileReader(text, file, module, (real_path,) if real_path else (), imports, set()).read()
    if module.library_text:
        linking.link(
            module,
            module.library_text,
            lambda entry: parse(entry.source, entry.file, Imports()),
            with_private=library.holds(file),
        )
    return module


_Item = Expression | syntax.Assign
_Links = list[list[Expression]]
"""The comma-separated lists between the `>` of a chain or of a function's header."""


class _FileReader:
    """Adds one file to a module. Each grammar rule has a method that takes its children."""

    def __init__(
        self,
        text: str,
        file: str,
        module: Module,
        importers: tuple[Path, ...],
        imports: Imports,
        included: set[Path],
    ) -> None:
        check_length(text, file, _MAX_LENGTH)
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.lines = self.text.split("\n")
        self.file, self.module, self.importers, self.imports = file, module, importers, imports
        self.included = included

    def span(self, token: Any) -> Span:
        return Span(self.file, token.line, token.column, len(token), self.lines[token.line - 1])

    def read(self) -> None:
        items = self.build(self.tree())
        statements = [item for item in items if isinstance(item, Statement)]
        functions = [item for item in items if isinstance(item, Function)]
        _check_depth([*statements, *(each for f in functions for each in f.nodes)])
        constant_types = (*NUMBER_TYPES, "array", "pixel") if functions else tuple(NUMBER_TYPES)
        constants = _leading_constants(statements, constant_types)
        self.module.constants += constants
        statements = statements[len(constants) :]
        if statements:
            functions.append(_bare_main(statements))
        for function in functions:
            if earlier := self.module.functions.get(function.name):
                notes = [Diagnostic("it is first defined here", earlier.span)]
                raise SourceError(f"'{function.name}' is defined twice", function.span, notes=notes)
            self.module.functions[function.name] = function

    def tree(self) -> Tree:
        """Feed the tokens to the parser, each as what it means in its place."""
        tokens, parser = tokenise(self.text), Parser()
        for at in range(len(tokens)):
            try:
                for token in in_context(tokens, at, parser.expected):
                    parser.feed(token)
            except UnexpectedToken:
                from hisui.front.syntax_errors import syntax_error

                raise syntax_error(
                    self.text, tokens, at, parser.expected, self.span, TYPES
                ) from None
        return parser.tree

    def build(self, tree: Tree) -> Any:
        """Call the rules' methods bottom-up, in the order of the text. Trees may be very deep."""
        rules, todo = [], [tree]
        while todo:
            rules.append(rule := todo.pop())
            todo += (child for child in rule.children if isinstance(child, Tree))
        built: dict[int, Any] = {}
        for rule in reversed(rules):
            children = (built.get(id(child), child) for child in rule.children)
            built[id(rule)] = getattr(self, rule.name)(*children)
        return built[id(tree)]

    # ---- Expressions ----

    def name(self, name: Token) -> Expression:
        return syntax.Name(self.span(name), str(name))

    def number(self, digits: Token) -> Expression:
        text, span = digits.lower(), self.span(digits)
        if not text.startswith("0x") and not text.isdigit():
            return syntax.Real(span, float(text))
        if len(text) > 40 or (value := int(text, 16 if "x" in text else 10)) >> 64:
            raise SourceError("this number does not fit in 64 bits", span)
        return syntax.Integer(span, value)

    def string(self, quoted: Token) -> Expression:
        return syntax.Text(self.span(quoted), quoted[1:-1])

    def parenthesised(self, _: Token, inner: Expression) -> Expression:
        return syntax.Parenthesised(inner.span, inner)

    def list_literal(self, brace: Token, *items: Expression) -> Expression:
        return syntax.ListLiteral(self.span(brace), items)

    def call(self, function: Token, _: Token, *arguments: Expression) -> Expression:
        return syntax.Call(self.span(function), str(function), arguments)

    def member(self, owner: Expression, name: Token) -> Expression:
        return syntax.Member(self.span(name), owner, str(name))

    def swizzle(self, owner: Expression, brace: Token, *channels: Token) -> Expression:
        return syntax.Swizzle(self.span(brace), owner, tuple(map(str, channels)))

    def index(self, owner: Expression, _: Token, *indices: Expression) -> Expression:
        return syntax.Index(owner.span, owner, indices)

    def unary(self, operator: Token, operand: Expression) -> Expression:
        return syntax.Unary(self.span(operator), str(operator), operand)

    def cast(self, bracketed: Token, operand: Expression) -> Expression:
        first, *rest = words = bracketed[1:-1].split()
        is_const = first == "const"
        return syntax.Cast(operand.span, " ".join(rest if is_const else words), operand, is_const)

    def binary(self, first: Expression, *rest: Any) -> Expression:
        """Group operators and operands, which take turns, by precedence and from the left."""
        operands, operators = [first], list[Token]()

        def reduce(level: int) -> None:
            while operators and PRECEDENCE.index(operators[-1].type) >= level:
                right, operator = operands.pop(), operators.pop()
                operands[-1] = syntax.Binary(
                    self.span(operator), str(operator), operands[-1], right
                )

        for operator, operand in zip(rest[::2], rest[1::2], strict=True):
            reduce(PRECEDENCE.index(operator.type))
            operators.append(operator)
            operands.append(operand)
        reduce(0)
        return operands[0]

    def conditional(
        self, condition: Expression, mark: Token, then: Expression, otherwise: Expression
    ) -> Expression:
        return syntax.Conditional(self.span(mark), condition, then, otherwise)

    # ---- Statements ----

    def block(self, brace: Token, *statements: Statement) -> syntax.Block:
        return syntax.Block(self.span(brace), statements)

    def assign(self, target: Expression, sign: Token, value: Expression) -> Statement:
        return syntax.Assign(target.span, target, value, sign.removesuffix("=") or None)

    def step_after(self, target: Expression, signs: Token) -> Statement:
        return syntax.Assign(target.span, target, syntax.Integer(self.span(signs), 1), signs[0])

    def step_before(self, signs: Token, target: Expression) -> Statement:
        return self.step_after(target, signs)

    def for_each(
        self, unit: Expression, _: Token, domain: Expression, body: syntax.Block
    ) -> Statement:
        if not (isinstance(unit, syntax.Cast) and isinstance(unit.operand, syntax.Name)):
            raise SourceError(
                "a block starts with its unit's type and name, as in (pixel)p@img", unit.span
            )
        return syntax.ForEach(unit.span, unit.type, unit.operand, domain, body)

    def if_(
        self,
        keyword: Token,
        condition: Expression,
        then: Statement,
        otherwise: Statement | None = None,
    ) -> Statement:
        span = self.span(keyword)
        otherwise = otherwise or syntax.Block(span, ())
        return syntax.If(span, condition, _as_block(then), _as_block(otherwise))

    def while_(self, keyword: Token, condition: Expression, body: Statement) -> Statement:
        return syntax.While(self.span(keyword), condition, _as_block(body))

    def break_(self, keyword: Token) -> Statement:
        return syntax.Break(self.span(keyword))

    def continue_(self, keyword: Token) -> Statement:
        return syntax.Continue(self.span(keyword))

    def return_(self, keyword: Token, value: Expression | None = None) -> Statement:
        return syntax.Return(self.span(keyword), value)

    def items(self, *items: _Item) -> Sequence[_Item]:
        return items

    def simple_statement(self, items: Sequence[_Item]) -> Statement:
        """Tell an assignment from a call."""
        expressions = [each for each in items if isinstance(each, Expression)]
        assignment = next((each for each in items if isinstance(each, syntax.Assign)), None)
        if assignment and len(items) > 1:
            hint = "write a = 1; b = 2; and for several outputs, inputs > Name > a, b;"
            raise SourceError(
                "an assignment has one target and one value", items[1].span, hint=hint
            )
        if assignment:
            return assignment
        match links := _links(expressions):
            case [[syntax.Call(span, "emit", arguments)]]:
                return syntax.Emit(span, arguments[0] if arguments else None, arguments[1:])
            case [[syntax.Call(span, "assert", arguments)]]:
                return syntax.Assert(span, arguments)
            case [[syntax.Call(span) as call]]:
                return syntax.Discard(span, call)
            case [[syntax.Cast(span, declared, syntax.Name(name=name)), *_]]:
                value = "0" if declared in NUMBER_TYPES else "..."
                hint = f"write ({declared}){name} = {value};"
                raise SourceError("a declaration needs a value", span, hint=hint)
        problem, hint = "this is neither an assignment nor a call", _CALL_HINT
        match links:
            case [[syntax.Name(name="pass")]]:
                hint = "write {} to do nothing"
            case [[syntax.Binary(operator="==")]]:
                hint = "write = to assign"
        first_inputs, (*earlier, last), outputs = _split_chain(links, problem, hint)
        inputs: tuple[Expression | syntax.Chain, ...] = tuple(first_inputs)
        for function in earlier:
            inputs = (syntax.Chain(function.span, function.name, inputs, ()),)
        return syntax.Chain(last.span, last.name, inputs, tuple(outputs))

    # ---- The top level ----

    def start(self, *items: Statement | Function | None) -> Sequence[Statement | Function | None]:
        return items

    def function(self, header: Sequence[_Item], body: syntax.Block) -> Function:
        items, defaults = _without_defaults(header)
        inputs, (name, *others), outputs = _split_chain(
            _links(items), "this is no header of a function", _HEADER_HINT
        )
        if others:
            raise SourceError("a function has one name", others[0].span)
        declared = _parameters(inputs, {})
        results = _parameters(outputs, {each.name: each.type for each in declared})
        for output, result in zip(outputs, results, strict=True):
            if output in defaults or result.is_const:
                problem = "only an input can be const or have a default"
                raise SourceError(problem, output.span)
        optional = list(itertools.dropwhile(lambda each: each not in defaults, inputs))
        if required := [each for each in optional if each not in defaults]:
            hint = "give it one too, or put it first"
            raise SourceError("this input follows one with a default", required[0].span, hint=hint)
        values = tuple(defaults[each] for each in optional)
        return Function(name.name, declared, results, body, name.span, defaults=values)

    def include(self, quoted: Token) -> None:
        """Read an imported file into the module, unless it has been read already."""
        span, path = self.span(quoted), Path(self.file).parent / quoted[1:-1]
        try:
            text, resolved = self.imports.read(str(path))
            if resolved == library.PATH and quoted[1:-1] != library.NAME:
                read_text(path)  # it names a missing file, and not the library
        except FileError as error:
            found = error.diagnostics[0]
            raise SourceError(found.message, found.span or span, hint=found.hint) from None
        if resolved == library.PATH:
            self.module.library_text = text
            return
        path = Path(resolved)
        if path in self.importers:
            raise SourceError(f"'{path.name}' imports itself, through this file", span)
        if len(self.importers) >= _MAX_IMPORT_DEPTH:
            raise SourceError(f"files nest more than {_MAX_IMPORT_DEPTH} deep", span)
        if path not in self.included:
            self.included.add(path)
            importers = (*self.importers, path)
            _FileReader(text, str(path), self.module, importers, self.imports, self.included).read()


def _as_block(statement: Statement) -> syntax.Block:
    if isinstance(statement, syntax.Block):
        return statement
    return syntax.Block(statement.span, (statement,))


def _links(items: Sequence[Expression]) -> _Links:
    """Split at each `>`, which the grammar has taken for a comparison."""
    links: _Links = [[]]
    for item in items:
        rest = []
        while isinstance(item, syntax.Binary) and item.operator == ">":
            rest.append([item.right])
            item = item.left
        links[-1].append(item)
        links += reversed(rest)
    return links


def _without_defaults(
    header: Sequence[_Item],
) -> tuple[list[Expression], dict[Expression, Expression]]:
    """Take each `= value` out of a header. The grammar has put any `> Name` into the value."""
    items, defaults = [], {}
    for item in header:
        if isinstance(item, syntax.Assign):
            if item.operator:
                raise SourceError("a default is written as in (int)r = 1", item.span)
            (value,), *rest = _links([item.value])
            defaults[_links([item.target])[-1][0]] = value
            item = item.target
            for (link,) in rest:
                item = syntax.Binary(link.span, ">", item, link)
        items.append(item)
    return items, defaults


def _split_chain(
    links: _Links, problem: str, hint: str
) -> tuple[list[Expression], list[syntax.Name], list[Expression]]:
    """Return the inputs, the names of the functions, and the outputs, or raise that error."""
    inputs, *middle, outputs = links if len(links) > 2 else [[], *links]
    functions = [first for first, *rest in middle if isinstance(first, syntax.Name) and not rest]
    if not middle or len(functions) < len(middle):
        raise SourceError(problem, links[0][0].span, hint=hint)
    return inputs, functions, outputs


def _parameters(nodes: list[Expression], inputs: dict[str, str]) -> tuple[Parameter, ...]:
    """Read one side of a header. An output may take its type from the input of its name."""
    found: dict[str, Parameter] = {}
    for node in nodes:
        match node:
            case syntax.Cast(type=declared, operand=syntax.Name(name=name)):
                pass
            case syntax.Name(name=name) if name in inputs:
                declared = inputs[name]
            case _:
                raise SourceError("a parameter is a type and a name, as in (image)src", node.span)
        if name in found:
            raise SourceError(f"there are two parameters '{name}'", node.span)
        if declared != inputs.get(name, declared):
            raise SourceError(f"'{name}' came in as {inputs[name]}", node.span)
        is_const = isinstance(node, syntax.Cast) and node.is_const
        if is_const and declared not in (*NUMBER_TYPES, "array"):
            hint = "a function never changes its caller's data, so leave const out"
            raise SourceError("only a number or an array can be const", node.span, hint=hint)
        found[name] = Parameter(name, declared, node.span, is_const)
    return tuple(found.values())


def _leading_constants(statements: list[Statement], types: tuple[str, ...]) -> list[syntax.Assign]:
    """Return the declarations that a file starts with, up to one that its bare blocks change."""
    targets = [node.target for node in syntax.walk(statements) if isinstance(node, syntax.Assign)]
    changes = Counter(name for each in targets for name in syntax.uses([each]).mentioned)
    has_blocks = any(isinstance(node, syntax.ForEach) for node in statements)
    constants = []
    for node in statements:
        if not isinstance(node, syntax.Assign):
            break
        if not isinstance(node.target, syntax.Cast) or node.target.type not in types:
            break
        changes.subtract(syntax.uses([node.target]).mentioned)
        name = node.target.operand
        if has_blocks and isinstance(name, syntax.Name) and changes[name.name]:
            break
        constants.append(node)
    return constants


def _bare_main(statements: list[Statement]) -> Function:
    """Wrap top-level statements in a function. Its parameters are the domains that they declare."""
    declared: dict[str, Parameter] = {}
    for node in syntax.walk(statements):
        match node:
            case syntax.ForEach(domain=syntax.Cast(span, kind, syntax.Name(name=name))):
                declared[name] = Parameter(name, kind, span)
    span = statements[0].span
    if not declared:
        raise SourceError(
            "statements outside a function need a range that they declare",
            span,
            hint="write (pixel)p@(image)img { ... }, or put them in a function",
        )
    parameters = tuple(declared.values())
    return Function("main", parameters, parameters, syntax.Block(span, tuple(statements)), span)


def _check_depth(nodes: Sequence[syntax.Node]) -> None:
    """Refuse deep trees, as later steps recurse over them, except along the left of a long sum."""
    todo = [(node, 0) for node in nodes]
    for node, depth in todo:
        if depth > _MAX_DEPTH:
            raise SourceError(f"this nests more than {_MAX_DEPTH} deep", node.span)
        if isinstance(node, syntax.Binary):
            todo += [(node.left, depth), (node.right, depth + 1)]
        else:
            todo += [(child, depth + 1) for child in node.children()]
