"""Passes over a function's variables and jumps, before and after type inference."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from vsoc.support.diagnostics import Span
from vsoc.translate import flow, ir
from vsoc.translate.errors import TranslationError
from vsoc.translate.types import Type, join

# A definition is (block, index of the statement). These two stand for the state on entry.
_Definition = tuple[int, int]
_Reaching = dict[str, frozenset[_Definition]]
_ARGUMENT, _UNSET = (-1, 0), (-1, 1)


def thread_jumps(function: ir.Function) -> ir.Function:
    """Skip blocks that only jump. A loop keeps its header, which never branches."""
    kept = {function.entry, *flow.loops(function.successors(), function.entry)}

    def skip(number: int) -> int:
        block = function.blocks[number]
        while number not in kept and not block.statements and len(block.exit.targets) == 1:
            number = block.exit.targets[0]
            block = function.blocks[number]
        return number

    return replace(
        function,
        blocks={
            number: replace(block, exit=replace(block.exit, targets=tuple(map(skip, targets))))
            for number, block in function.blocks.items()
            for targets in [block.exit.targets]
            if skip(number) == number
        },
    )


def split_variables(function: ir.Function) -> ir.Function:
    """Make a variable of each definition, and of each set of definitions that reach a use together.

    So a value keeps its own type until paths join. Each definition is copied to the sets that it is
    in. A use that can be reached without any definition is an error.
    """
    reaching = _reaching_definitions(function)
    names: dict[str, dict[frozenset[_Definition], str]] = {}

    def name_of(name: str, definitions: frozenset[_Definition]) -> str:
        known = names.setdefault(name, {})
        return known.setdefault(definitions, f"{name}.{len(known)}" if known else name)

    def renamed(number: int, block: ir.Block) -> ir.Block:
        current = dict(reaching.get(number, {}))

        def rename(variable: ir.Var) -> ir.Var:
            definitions = current.get(variable.name, frozenset([_UNSET]))
            if _UNSET in definitions:
                raise TranslationError(
                    f"'{variable.name}' {'may be' if len(definitions) > 1 else 'is'} unset here",
                    variable.span,
                    hint="give it a value on every path that leads here",
                )
            return replace(variable, name=name_of(variable.name, definitions))

        statements = []
        for index, statement in enumerate(block.statements):
            statement = ir.rewrite(statement, rename)
            if isinstance(statement.result, ir.Var):
                current[statement.result.name] = frozenset([(number, index)])
                statement = replace(statement, result=rename(statement.result))
            statements.append(statement)
        return replace(block, statements=tuple(statements), exit=ir.rewrite(block.exit, rename))

    parameters = tuple(name_of(name, frozenset([_ARGUMENT])) for name in function.parameters)
    blocks = {number: renamed(number, block) for number, block in function.blocks.items()}
    copies: dict[str, list[str]] = {}
    for name, known in names.items():
        for definitions, merged in list(known.items()):
            for definition in definitions if len(definitions) > 1 else ():
                copies.setdefault(name_of(name, frozenset([definition])), []).append(merged)

    def copies_of(name: str, span: Span) -> list[ir.Statement]:
        source = (ir.Var(name, span=span),)
        return [ir.Assign(ir.Var(to, span=span), source, span=span) for to in copies.get(name, ())]

    for number, block in blocks.items():
        arguments = parameters if number == function.entry else ()
        statements = [copy for name in arguments for copy in copies_of(name, function.source.span)]
        for statement in block.statements:
            statements += [statement, *copies_of(str(statement.result), statement.span)]
        blocks[number] = replace(block, statements=tuple(statements))
    return replace(function, parameters=parameters, blocks=blocks, webs=_webs(copies))


def _webs(copies: dict[str, list[str]]) -> dict[str, str]:
    linked: dict[str, set[str]] = {}
    for source, targets in copies.items():
        web = {source, *targets}.union(*(linked.get(name, ()) for name in (source, *targets)))
        linked.update(dict.fromkeys(web, web))
    return {name: min(web) for name, web in linked.items()}


def merge_variables(function: ir.Function) -> ir.Function:
    """Undo split_variables for the members of a web that turned out to have the same type.

    Beside per-column members the ASIP integers stay apart, because all paths are run in turn.
    """
    web_of = {name: function.webs.get(name, name) for name in function.types}
    per_column = {web_of[name] for name, kind in function.types.items() if kind.per_column}
    first_of_kind: dict[tuple[str, Type], str] = {}
    merged: dict[str, str] = {}
    types: dict[str, Type] = {}
    for name, kind in function.types.items():
        if kind.per_column or web_of[name] not in per_column:
            merged[name] = first_of_kind.setdefault((web_of[name], kind), name)
        kept = merged.get(name, name)
        types[kept] = join(types.get(kept, kind), kind, function.source.span)

    def rename(variable: ir.Var) -> ir.Var:
        return replace(variable, name=merged.get(variable.name, variable.name))

    def renamed(block: ir.Block) -> ir.Block:
        statements: list[ir.Statement] = []
        for statement in block.statements:
            statement = ir.rewrite(statement, rename)
            if isinstance(statement.result, ir.Var):
                statement = replace(statement, result=rename(statement.result))
            is_copy = isinstance(statement, ir.Assign) and isinstance(
                statement.operands[0], ir.Var | ir.Const
            )
            is_idle = statement.operands == (statement.result,) or statement in statements[-1:]
            if not (is_copy and is_idle):
                statements.append(statement)
        return replace(block, statements=tuple(statements), exit=ir.rewrite(block.exit, rename))

    return replace(
        function,
        parameters=tuple(merged.get(name, name) for name in function.parameters),
        blocks={number: renamed(block) for number, block in function.blocks.items()},
        types=types,
    )


def _reaching_definitions(function: ir.Function) -> dict[int, _Reaching]:
    """At the start of each block, for the variables that are read outside their own block."""
    shared = set()
    for block in function.blocks.values():
        own: set[str] = set()
        for step in block.steps:
            parts = (part for operand in step.operands for part in ir.walk(operand))
            shared |= {part.name for part in parts if isinstance(part, ir.Var)} - own
            if isinstance(step.result, ir.Var):
                own.add(step.result.name)
    initial = {
        name: frozenset([_ARGUMENT if name in function.parameters else _UNSET]) for name in shared
    }
    reaching = {function.entry: initial}
    order = flow.linear_order(function.successors(), function.entry)
    changed = True
    while changed:
        changed = False
        for number in order:
            block = function.blocks[number]
            after = reaching[number] | {
                step.result.name: frozenset([(number, index)])
                for index, step in enumerate(block.statements)
                if isinstance(step.result, ir.Var) and step.result.name in shared
            }
            for target in block.exit.targets:
                known = reaching.get(target)
                merged = {name: after[name] | known[name] for name in known} if known else after
                changed |= merged != known
                reaching[target] = merged
    return reaching


def definition_counts(function: ir.Function) -> Counter[str]:
    results = (step.result for block in function.blocks.values() for step in block.statements)
    names = [result.name for result in results if isinstance(result, ir.Var)]
    return Counter([*function.parameters, *names])


def propagate_constants(function: ir.Function) -> ir.Function:
    """Replace each variable whose only definition is a constant. Assumes split_variables."""
    counts = definition_counts(function)
    constants: dict[str, ir.Const] = {}

    def value_of(variable: ir.Var) -> ir.Expr:
        return constants.get(variable.name, variable)

    blocks = dict(function.blocks)
    for number in flow.linear_order(function.successors(), function.entry):
        statements = []
        for original in blocks[number].statements:
            statement = ir.rewrite(original, value_of)
            match statement:
                case ir.Assign(ir.Var(name), (ir.Const() as constant,)) if counts[name] == 1:
                    constants[name] = constant
                case _:
                    statements.append(statement)
        end = ir.rewrite(blocks[number].exit, value_of)
        blocks[number] = replace(blocks[number], statements=tuple(statements), exit=end)
    return replace(function, blocks=blocks)
