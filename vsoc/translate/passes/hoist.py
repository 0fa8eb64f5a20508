"""This pass takes `above` and `below` out of an ASIP's `if` or loop, as each row must pass them
once.

neighbours.py has done so for conditions on PE values.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from vsoc.translate import algebra, flow, ir
from vsoc.translate.errors import TranslationError

_ProgramPoint = tuple[int, int]
"""A block, and the index of a step in it."""


def hoist_vertical(
    blocks: Mapping[int, ir.Block], evaluate: Callable[[ir.Expr], ir.Var]
) -> dict[int, ir.Block]:
    """Return the blocks without `above` and `below`.

    `evaluate` computes an expression before the first block, into a variable.
    """
    hoister = _Hoister(blocks, evaluate)
    return {number: hoister.block(number) for number in blocks}


class _Hoister:
    def __init__(
        self, blocks: Mapping[int, ir.Block], evaluate: Callable[[ir.Expr], ir.Var]
    ) -> None:
        self._blocks, self._evaluate = blocks, evaluate
        graph = {number: block.exit.targets for number, block in blocks.items()}
        self._before = flow.predecessors(flow.subgraph(graph, blocks))
        self._evaluated: dict[_ProgramPoint, ir.Var] = {}

    def block(self, number: int) -> ir.Block:
        def step(index: int, old: ir.Step) -> ir.Step:
            return ir.with_operands(old, lambda operand: self._hoisted(operand, (number, index)))

        block = self._blocks[number]
        statements = tuple(step(index, each) for index, each in enumerate(block.statements))
        return ir.Block(statements, step(len(statements), block.exit), block.depth)

    def _hoisted(self, expr: ir.Expr, here: _ProgramPoint) -> ir.Expr:
        if not isinstance(expr, ir.Apply):
            return expr
        if expr.operator in ir.VERTICAL:
            return self._evaluate(self._from_before(expr, here, expr))
        return algebra.rebuilt(expr, tuple(self._hoisted(each, here) for each in expr.operands))

    def _from_before(self, expr: ir.Expr, here: _ProgramPoint, read: ir.Apply) -> ir.Expr:
        """Return the expression in terms of the values before the first block."""
        refusal = TranslationError(
            f"pe.{read.operator}() needs this value once in every row, but it depends on a "
            "condition, or on a loop whose count is not constant",
            read.span,
            hint="compute it before the `if` or loop, into a variable",
        )

        def origin(variable: ir.Var) -> ir.Expr:
            point, *others = self._definitions(variable.name, here)
            if point is None and not others:
                return variable
            definition = point and self._blocks[point[0]].statements[point[1]]
            if others or point is None or not isinstance(definition, ir.Assign):
                raise refusal
            if point not in self._evaluated:
                value = self._from_before(definition.operands[0], point, read)
                self._evaluated[point] = self._evaluate(value)
            return self._evaluated[point]

        if expr.traps or expr.reads_memory:
            raise refusal
        return algebra.substitute(expr, origin)

    def _definitions(self, name: str, here: _ProgramPoint) -> set[_ProgramPoint | None]:
        """Return the definitions of a variable that reach a point.

        None is the value from before.
        """
        found: set[_ProgramPoint | None] = set()
        todo = [here]
        for number, end in todo:
            statements = self._blocks[number].statements
            own = [index for index in range(end) if name in statements[index].writes]
            if own or not self._before[number]:
                found.add((number, own[-1]) if own else None)
                continue
            ends = ((each, len(self._blocks[each].statements)) for each in self._before[number])
            todo += [point for point in ends if point not in todo]
        return found
