"""Where a vector loop keeps its shared columns, to use them at several shifts."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from hisui.ir.exprs import Buffer, Expr, postorder
from hisui.ir.ops import Op
from hisui.schedule.cpu.accesses import Shape
from hisui.schedule.cpu.body import VectorBody
from vsoc.support.arithmetic import ceil_div

_MOST_CARRIED = 16  # vectors


class InRegisters(NamedTuple):
    """A sliding window: each step computes a column once, ahead of itself, and keeps it."""

    first: int
    lead: int
    """The lowest and the highest shift at which a column is computed."""
    is_aligned: bool
    """Whether the window is three whole steps, so that every load is aligned as the loop is."""

    def extent(self, column: Expr) -> tuple[int, int]:
        return self.first, self.lead


class InArrays(NamedTuple):
    """Loop fission: each segment of a row first computes its columns into arrays on the stack."""

    extents: Mapping[Expr, tuple[int, int]]
    """The lowest and the highest shift at which each column is computed."""
    length: int = 2048
    """The most elements of a segment. Such arrays stay in the first-level cache."""

    def extent(self, column: Expr) -> tuple[int, int]:
        return self.extents[column]


def column_storage(
    body: VectorBody, shape: Shape, alignment: int, lines: Collection[Buffer]
) -> InRegisters | InArrays | None:
    """Chooses registers if the shifts are short and the columns few; None if there are none.

    Loads begin at multiples of `alignment`. Those from `lines` may stray by a step.
    """
    if not body.shifts:
        return None
    step, used = shape.step, [shift for each in body.shifts.values() for shift in each]
    first, lead = min(used) // alignment * alignment, ceil_div(max(used), alignment) * alignment
    parts = {column: shape.parts(body.lanes.of(column)) for column in body.shifts}
    carried = sum(parts.values())
    if max(lead - first, -first, lead) <= step and carried <= _MOST_CARRIED:
        reads = (node for node in postorder(body.shifts) if node.op == Op.READ)
        may_stray = all(node.buffer in lines for node in reads)
        if may_stray and first < 0 < lead and 2 * carried <= _MOST_CARRIED:
            return InRegisters(-step, step, is_aligned=True)
        return InRegisters(first, lead, is_aligned=False)
    extents = {}
    for column, shifts in body.shifts.items():
        first, unit = min(shifts) // alignment * alignment, max(parts[column], alignment)
        extents[column] = first, first + ceil_div(max(shifts) - first, unit) * unit
    return InArrays(extents)
