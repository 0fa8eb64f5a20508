"""Passes that bring a function into the form that type inference expects."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from vsoc.translate import flow, ir
from vsoc.translate.errors import TranslationError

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
    """Give unrelated uses of one name different variables, so that each can have its own type.

    Definitions that reach a common use are the same variable. A use that can be reached without any
    definition is an error.
    """
    webs = _Webs()
    reaching = _reaching_definitions(function)
    for number, block in function.blocks.items():
        current = dict(reaching.get(number, {}))
        for index, step in enumerate(block.steps):
            for operand in step.operands:
                for variable in (part for part in ir.walk(operand) if isinstance(part, ir.Var)):
                    webs.join(variable, current.get(variable.name, frozenset([_UNSET])))
            if isinstance(step.result, ir.Var):
                current[step.result.name] = frozenset([(number, index)])

    def renamed(number: int, block: ir.Block) -> ir.Block:
        current = dict(reaching.get(number, {}))

        def rename(variable: ir.Var) -> ir.Var:
            return replace(variable, name=webs.name(variable.name, min(current[variable.name])))

        statements = []
        for index, statement in enumerate(block.statements):
            statement = ir.rewrite(statement, rename)
            if isinstance(statement.result, ir.Var):
                current[statement.result.name] = frozenset([(number, index)])
                statement = replace(statement, result=rename(statement.result))
            statements.append(statement)
        return replace(block, statements=tuple(statements), exit=ir.rewrite(block.exit, rename))

    return replace(
        function,
        parameters=tuple(webs.name(name, _ARGUMENT) for name in function.parameters),
        blocks={number: renamed(number, block) for number, block in function.blocks.items()},
    )


class _Webs:
    def __init__(self) -> None:
        self._parents: dict[tuple[str, _Definition], _Definition] = {}
        self._names: dict[str, dict[_Definition, str]] = {}

    def _root(self, name: str, definition: _Definition) -> _Definition:
        while (name, definition) in self._parents:
            definition = self._parents[name, definition]
        return definition

    def join(self, use: ir.Var, definitions: frozenset[_Definition]) -> None:
        if _UNSET in definitions:
            raise TranslationError(
                f"'{use.name}' {'may be' if len(definitions) > 1 else 'is'} unset here",
                use.span,
                hint="give it a value on every path that leads here",
            )
        first, *others = sorted({self._root(use.name, each) for each in definitions})
        self._parents.update({(use.name, other): first for other in others})

    def name(self, name: str, definition: _Definition) -> str:
        names = self._names.setdefault(name, {})
        fresh = f"{name}.{len(names)}" if names else name
        return names.setdefault(self._root(name, definition), fresh)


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
