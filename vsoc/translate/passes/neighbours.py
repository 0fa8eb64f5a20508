"""This pass makes `pe.left(v)` under a condition give v also where that PE is switched off.

A PE that is off computes nothing. So what can be worked out from the values before the region moves
there. What remains depends on a variable that the region changes. For that, `left(a + b)` becomes
`left(a) + left(b)`, and the neighbour reads a copy that has a register to itself in all columns.

The pass runs before variables are split, with the regions and types of a first inference.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from vsoc.translate import flow, ir
from vsoc.translate.errors import TranslationError
from vsoc.translate.passes import edit
from vsoc.translate.passes.divergence import Inference
from vsoc.translate.passes.variables import definitely_assigned
from vsoc.translate.types import INT

_WAY_OUT = "compute it before the `if` or loop, into a variable"


def reach_neighbours(function: ir.Function, inference: Inference) -> ir.Function:
    """Rewrite each region that reads neighbours while some columns may be off."""
    per_column = {name.partition("'.")[0] for name, t in inference.types.items() if t.per_column}
    ends = {region.entry: region.entry for region in inference.regions}
    for region in inference.regions:
        steps = (step for number in region.divergent for step in function.blocks[number].steps)
        if any(any(ir.operations(each, ir.NEIGHBOURS)) for s in steps for each in s.operands):
            # The region after it may have got a new first block.
            region = replace(region, join=ends.get(region.join, region.join))
            rewriter = _Rewriter(function, region, per_column)
            function, ends[region.entry] = rewriter.run()
    return function


class _ProgramPoint(NamedTuple):
    """A point is a step. Points sort in the order in which the ASIP runs a region."""

    rank: int
    position: int
    block: int


class _Rewriter:
    def __init__(self, function: ir.Function, region: ir.Region, per_column: set[str]) -> None:
        self.function, self.region, self.per_column = function, region, per_column
        graph = flow.subgraph(function.successors(), region.blocks)
        self.ranks = {n: rank for rank, n in enumerate(flow.linear_order(graph, region.entry))}
        self.loops = flow.loops(graph, region.entry).values()
        self.dominators = flow.Dominators(graph, region.entry)
        self.set_before = definitely_assigned(function)[region.entry]
        self.definitions: dict[str, dict[_ProgramPoint, ir.Statement]] = defaultdict(dict)
        for number, rank in self.ranks.items():
            for index, statement in enumerate(function.blocks[number].statements):
                for name in statement.writes:
                    self.definitions[name][_ProgramPoint(rank, index, number)] = statement
        self.hoisted: dict[ir.Expr, ir.Var] = {}
        self.copies: dict[str, tuple[ir.Var, ir.Var]] = {}

    def run(self) -> tuple[ir.Function, int]:
        """Return the function, and the block that now leads into the region."""
        function, region = self.function, self.region
        blocks = dict(function.blocks)
        for number in self.ranks:
            if number in region.divergent:
                blocks[number] = self.rewritten(number)
        first, last = next(function.numbers), next(function.numbers)
        for number, block in blocks.items():
            if number in region.blocks:
                blocks[number] = self.with_copies(block).redirected({region.join: last})
            else:
                blocks[number] = block.redirected({region.entry: first})
        entry, span = blocks[region.entry], blocks[region.entry].exit.span
        join = first if region.join == region.entry else region.join
        opening = [ir.assign(variable, value) for value, variable in self.hoisted.items()]
        opening += [ir.assign(copy, original) for original, copy in self.copies.values()]
        closing = tuple(_keep(copy) for _, copy in self.copies.values())
        blocks = edit.inserted(
            blocks,
            {last: ir.Block(closing, ir.jump(join, span), entry.depth)},
            before=edit.following(blocks, region.blocks),
        )
        blocks = edit.inserted(
            blocks,
            {first: ir.Block(tuple(opening), ir.jump(region.entry, span), entry.depth)},
            before=region.entry,
        )
        return replace(function, blocks=blocks), first

    def rewritten(self, number: int) -> ir.Block:
        block = self.function.blocks[number]

        def step(index: int, old: ir.Step) -> ir.Step:
            here = _ProgramPoint(self.ranks[number], index, number)
            return ir.with_operands(old, lambda operand: self.expression(operand, here))

        statements = tuple(step(index, each) for index, each in enumerate(block.statements))
        return ir.Block(statements, step(len(statements), block.exit), block.depth)

    def with_copies(self, block: ir.Block) -> ir.Block:
        statements: list[ir.Statement] = []
        for statement in block.statements:
            pairs = [self.copies[name] for name in sorted(statement.writes & self.copies.keys())]
            statements += [*(_keep(copy) for _, copy in pairs), statement]
            statements += [ir.assign(copy, original, statement.span) for original, copy in pairs]
        return replace(block, statements=tuple(statements))

    def expression(self, expr: ir.Expr, here: _ProgramPoint) -> ir.Expr:
        if not isinstance(expr, ir.Apply):
            return expr
        if expr.operator not in ir.NEIGHBOURS:
            return replace(expr, operands=tuple(self.expression(a, here) for a in expr.operands))
        operand = self.resolved(expr.operands[0], here, expr)
        return self.of_neighbour(expr, operand)

    def of_neighbour(self, read: ir.Apply, value: ir.Expr) -> ir.Expr:
        """Return a value as a neighbour has it: hoisted before the region, or read from copies."""
        if not self.changes(value):
            is_literal = isinstance(value, ir.Const)
            return value if is_literal else self.hoist(replace(read, operands=(value,)))
        if read.operator in ir.VERTICAL or getattr(value, "operator", "") in ir.NEIGHBOURS:
            raise TranslationError(
                f"pe.{read.operator}() needs this value in all columns, but it depends on what "
                "has been changed under a condition on PE values",
                read.span,
                hint=_WAY_OUT,
            )
        if isinstance(value, ir.Apply):
            operands = tuple(self.of_neighbour(read, operand) for operand in value.operands)
            return replace(value, operands=operands)
        assert isinstance(value, ir.Var)
        variable = replace(value, name=value.name.removeprefix("~"))
        if not self.is_per_column(variable.name):
            return variable
        if variable.name not in self.copies:
            self.copies[variable.name] = variable, self.function.new_variable(INT, read.span, "!")
        return replace(read, operands=(self.copies[variable.name][1],))

    def hoist(self, value: ir.Expr) -> ir.Expr:
        if not isinstance(value, ir.Apply):
            return value
        if value not in self.hoisted:
            self.hoisted[value] = self.function.new_variable(INT, value.span)
        return self.hoisted[value]

    # ---- Values in terms of those before the region. A ~ marks a variable that has changed. ----

    def changes(self, value: ir.Expr) -> bool:
        """Return whether a value cannot be worked out before the region."""
        return value.traps or value.reads_memory or any(name[0] == "~" for name in value.reads)

    def is_per_column(self, name: str) -> bool:
        return ir.is_shared(name) or name in self.per_column

    def between(
        self, name: str, start: _ProgramPoint | None, end: _ProgramPoint
    ) -> list[_ProgramPoint]:
        """Return the definitions that may run after `start` and before `end`."""
        around = [
            body for body in self.loops if end.block in body and not (start and start.block in body)
        ]
        return [
            point
            for point in self.definitions.get(name, ())
            if ((start is None or start < point) and point < end)
            or any(point.block in body for body in around)
        ]

    def resolved(self, expr: ir.Expr, here: _ProgramPoint, read: ir.Apply) -> ir.Expr:
        """Return an expression in terms of the values before the region, as far as that is
        possible."""
        if isinstance(expr, ir.Apply):
            operands = tuple(self.resolved(operand, here, read) for operand in expr.operands)
            return replace(expr, operands=operands)
        if isinstance(expr, ir.Const) or not self.between(expr.name, None, here):
            return expr
        name, changed = expr.name, replace(expr, name=f"~{expr.name}")
        had_value = ir.is_shared(name) or (name in self.set_before and name[0] != "$")
        if had_value and self.is_per_column(name):
            return changed
        value = self.computed(name, here, read)
        if value and not self.changes(value):
            return self.hoist(value)
        if not self.is_per_column(name):
            return changed
        if value is None:
            title = f"'{ir.source_name(name)}'" if ir.source_name(name) else "this"
            raise TranslationError(
                f"{title} has no value in the columns that are off, which pe.{read.operator}() "
                "also reads",
                read.span,
                hint=_WAY_OUT,
            )
        return value

    def computed(self, name: str, here: _ProgramPoint, read: ir.Apply) -> ir.Expr | None:
        """Return the expression of the variable's one definition, if that still holds."""
        point = max((each for each in self.definitions[name] if each < here), default=None)
        if point is None or self.between(name, point, here):
            return None
        statement = self.definitions[name][point]
        if not isinstance(statement, ir.Assign):
            return None
        if not self.dominators.dominates(point.block, here.block):
            return None
        value = self.resolved(statement.operands[0], point, read)
        changed = (each[1:] for each in value.reads if each[0] == "~")
        is_stale = value.reads_memory or any(self.between(each, point, here) for each in changed)
        return None if is_stale else value


def _keep(variable: ir.Var) -> ir.Intrinsic:
    return ir.Intrinsic((), (variable,), "keep", span=variable.span)
