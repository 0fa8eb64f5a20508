"""These directives work on blocks and graphs: macros, conditions, repeats and choices."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

from vsoc.asm.expand.expander import Expander
from vsoc.asm.ir.graph import shown
from vsoc.asm.ir.pools import Namespace, Parameter, Scope
from vsoc.asm.ir.values import Position
from vsoc.asm.loader import Loader
from vsoc.asm.parse.syntax import STRING, AssemblyError, Block, Label, Operand, Statement
from vsoc.support.diagnostics import did_you_mean

_MAX_REPEATS = 1 << 20
_MNEMONIC = re.compile(r"(\.?[^\W\d][\w.]*)(?:\s+(.*))?")
_PARAMETER = re.compile(rf"{STRING}|([^\W\d]\w*)(?:\s*:\s*(\w+))?")


def register_macro_directives(expander: Expander, loader: Loader, namespace: Namespace) -> None:
    """Give a namespace `.macro`, `.repeat`, `.if`, `.choose`, `.embed` and their kin."""

    def repeat(count: int, block: Block, name: str | None = None) -> None:
        if not 0 <= count <= _MAX_REPEATS:
            raise AssemblyError(f"the count {shown(count)} is not between 0 and {_MAX_REPEATS}")
        scope = expander.cursor.scope
        expander.expect_statements(count * (1 + len(block.items)))
        for iteration in range(count):
            names: dict[str, Any] = {name: Parameter(None, scope, iteration)} if name else {}
            expander.embed(block._replace(scope=Scope(names, block.scope or scope)))

    def when(condition: int, block: Block) -> None:
        expander.cursor.scope.condition = [bool(condition)]
        if condition:
            expander.embed(block)

    def was_taken() -> bool:
        condition = expander.cursor.scope.condition
        if condition is None:
            raise AssemblyError("this does not directly follow an .if or an .elif")
        return condition[0]

    def or_when(condition: str, block: Block) -> None:
        if was_taken():
            expander.cursor.scope.condition = [True]
        elif isinstance(value := expander.evaluate(condition), int):
            when(value, block)
        else:
            raise AssemblyError(f"'{condition}' is not a number that is known here")

    def otherwise(block: Block) -> None:
        if not was_taken():
            expander.embed(block)

    def choose(block: Block) -> None:
        if any(isinstance(item, Label) for item in block.items) or not block.items:
            raise AssemblyError("a choice is between statements or blocks, with no labels between")
        forms = (block._replace(items=(item,)) for item in block.items)
        expander.choose(*(partial(expander.embed, form) for form in forms))

    def embed_section(name: str) -> None:
        head = namespace.labels.get(name)
        if not isinstance(head, Position) or head.graph is None:
            hint = did_you_mean(name, namespace.labels)
            raise AssemblyError(f"there is no section '{name}' to embed", hint=hint)
        loader.finish(head.graph)
        head.graph.is_embedded = True
        expander.count_statements(len(head.graph.nodes))
        expander.cursor.graph.append_copy(head.graph, expander.cursor.regions)

    def attribute(name: str, value: Any, block: Block) -> None:
        expander.embed(block, **{name: value})

    def define_macro(statement: Statement) -> None:
        """Register an operation that assembles the statement's block with its parameters bound."""
        head = _MNEMONIC.fullmatch(statement.text.removeprefix(statement.mnemonic).strip())
        body = statement.operands[-1] if statement.operands else None
        if head is None or not isinstance(body, Block):
            hint = "write it as in: .macro name a:reg, n:expr { ... }"
            raise AssemblyError("a macro needs a name and, on the same line, a '{'", hint=hint)
        home = expander.cursor.scope
        mnemonic, names, types = _signature(head, home)

        def expand(*parameters: Parameter) -> None:
            pinned = map(expander.evaluators[namespace].pinned, parameters)
            scope = Scope(dict(zip(names, pinned, strict=True)), home, in_macro=True)
            with expander.using_macro():
                expander.embed(Block(body.items, body.span, scope))

        namespace.register(mnemonic, types, expand, is_macro=True)

    namespace.special[".macro"] = define_macro
    for mnemonic, types, function in (
        (".repeat", "int, block", repeat),
        (".repeat", "int, name, block", lambda count, name, block: repeat(count, block, name)),
        (".if", "int, block", when),
        (".elif", "text, block", or_when),
        (".else", "block", otherwise),
        (".choose", "block", choose),
        (".embed", "block", expander.embed),
        (".embed", "name", embed_section),
        (".attribute", "name, any, block", attribute),
        (".attribute", "name, block", lambda name, block: attribute(name, True, block)),
    ):
        namespace.regmn(mnemonic, types, function)


def _signature(head: re.Match[str], home: Scope) -> tuple[str, list[str], str]:
    """Return a macro's mnemonic, its parameters' names, and the pattern of their types."""
    names: list[str] = []

    def typed(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        if found[1] in names:
            raise AssemblyError(f"the macro has two parameters called '{found[1]}'")
        names.append(found[1])
        return found[2] or "text"

    types = _PARAMETER.sub(typed, head[2] or "")
    if types.endswith("..."):
        raise AssemblyError("a macro has a fixed number of operands", hint="use regmn for a list")
    # A macro that defines macros may pass their name on.
    given = getattr(home.find(head[1]), "operand", None)
    return given.text if isinstance(given, Operand) else head[1], names, types
