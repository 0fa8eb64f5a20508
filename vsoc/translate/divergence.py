"""Which values differ from column to column, and where columns take different paths.

Each decides the other. A branch on a per-column value starts a region that lasts until all its
paths have met again, and a variable that is changed in such a region is per-column from then on.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import replace

from vsoc.translate import flow, ir
from vsoc.translate.simplify import definition_counts
from vsoc.translate.types import COLUMN_INT, INT, Type, join, promote


def type_of(expr: ir.Expr, types: Mapping[str, Type], pixel: Type) -> Type:
    match expr:
        case ir.Const(value):
            return replace(INT, bounds=(value, value))
        case ir.Var(name):
            return types.get(name, INT)
        case ir.Pixel():
            return pixel
        case ir.Apply(Type() as target, _) if not target.weak:
            return target
        case ir.Apply(operator, operands):
            kinds = [type_of(operand, types, pixel) for operand in operands]
            weak = COLUMN_INT if any(each.per_column for each in kinds) else INT
            if operator in ir.COMPARISONS:
                return replace(weak, bounds=(0, 1))
            if isinstance(operator, Type):
                return weak
            return replace(promote(kinds[0], kinds[-1], expr.span), bounds=_bounds(operator, kinds))
    return INT


def _bounds(operator: str, operands: list[Type]) -> tuple[int, int] | None:
    known = [each.bounds for each in operands if each.bounds]
    if operator not in ("+", "-", "*", "neg", "min", "max") or len(known) < len(operands):
        return None
    corners = [ir.OPERATORS[operator](*corner) for corner in itertools.product(*known)]
    return (min(corners), max(corners)) if all(map(INT.holds, corners)) else None


def infer_types(function: ir.Function, pixel: Type) -> ir.Function:
    """Fill in `types` and `regions`. Assumes split_variables and thread_jumps."""
    counts = definition_counts(function)
    finder = _RegionFinder(function)
    order = flow.linear_order(function.successors(), function.entry)
    types = dict.fromkeys(function.parameters, INT)
    for turn in itertools.count():
        divergent, changed = finder.divergent(), False
        for number in order:
            block = function.blocks[number]
            for statement in block.statements:
                if not isinstance(statement.result, ir.Var):
                    continue
                name, kind = statement.result.name, INT
                if isinstance(statement, ir.Assign):
                    kind = type_of(statement.operands[0], types, pixel)
                    varies = counts[name] > 1
                else:  # columns that leave a loop at different turns keep different results
                    varies = counts[name] > 1 or number in finder.repeated
                if varies and number in divergent and kind.weak:
                    kind = replace(COLUMN_INT, bounds=kind.bounds)
                old = types.get(name)
                if old and counts[name] > 1:
                    kind = join(old, kind, statement.span)
                    if turn > 0 and kind.bounds != old.bounds:  # it grows in a loop
                        kind = replace(kind, bounds=None)
                changed |= old is None or (old, old.bounds) != (kind, kind.bounds)
                types[name] = kind
            is_branch = len(block.exit.targets) == 2
            if is_branch and type_of(block.exit.operands[0], types, pixel).per_column:
                finder.add_branch(number)
        if not changed and divergent == finder.divergent():
            break
    return replace(function, types=types, regions=tuple(finder.regions))


class _RegionFinder:
    def __init__(self, function: ir.Function) -> None:
        self.regions: list[ir.Region] = []
        self.repeated: set[int] = set()
        """The blocks in loops that lie within a region."""
        self._graph = function.successors()
        self._before = flow.predecessors(self._graph)
        self._dominators = flow.Dominators(self._graph, function.entry)
        self._post_dominators = flow.Dominators(flow.predecessors(_to_end(function)), ir.END)

    def divergent(self) -> set[int]:
        return {block for region in self.regions for block in region.blocks}

    def add_branch(self, branch: int) -> None:
        if any(branch in region.blocks for region in self.regions):
            return
        region = self._smallest_around({branch})
        while touched := [old for old in self.regions if old.blocks & region.blocks]:
            self.regions = [old for old in self.regions if old not in touched]
            region = self._smallest_around(set(region.blocks).union(*(r.blocks for r in touched)))
        self.regions.append(region)
        inside = flow.subgraph(self._graph, region.blocks)
        self.repeated.update(*flow.loops(inside, region.entry).values())

    def _smallest_around(self, blocks: set[int]) -> ir.Region:
        while True:
            entry = self._dominators.common(blocks)
            meeting = self._post_dominators.common(blocks)
            while meeting in blocks:
                meeting = self._post_dominators.parent[meeting]
            grown = blocks | flow.reachable(self._graph, [entry, *blocks], avoiding=meeting)
            grown.update(*(self._before[block] for block in grown - {entry}))
            if grown == blocks:
                return ir.Region(entry, frozenset(blocks), meeting)
            blocks = grown


def _to_end(function: ir.Function) -> flow.Graph:
    """The graph with edges added until every block, even in an endless loop, leads to END."""
    graph = {
        number: targets or (ir.END,) * (number != ir.END)
        for number, targets in function.successors().items()
    }
    headers = flow.loops(graph, function.entry)
    for header in reversed(headers):  # a later loop first, as the earlier ones may lead to it
        ends = flow.reachable(flow.predecessors(graph), [ir.END])
        outer = any(header in body for other, body in headers.items() if other != header)
        if header not in ends and not outer:
            graph[header] += (ir.END,)
    return graph
