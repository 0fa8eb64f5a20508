"""Shared columns: computed once, kept in registers or in arrays, and read at several shifts."""

from __future__ import annotations

from collections.abc import Sequence

from hisui.ir.exprs import Expr, cast, const, make, var
from hisui.ir.ops import Op
from hisui.ir.types import I64, U64
from hisui.loops.cpu.vectorise.builder import FIRST, Builder, Parts, X
from hisui.loops.cpu.vectorise.values import Values
from hisui.loops.nodes import Block, Let, Range
from hisui.loops.vectors import (
    SEGMENT,
    Address,
    Operation,
    Pointer,
    Register,
    StackArray,
    Vector,
    VectorAssign,
    VectorLocal,
    VectorOp,
    VectorStore,
)
from hisui.schedule.cpu.columns import InArrays, InRegisters
from hisui.schedule.cpu.vector import VectorSchedule


def columns_of(
    builder: Builder, values: Values, schedule: VectorSchedule
) -> SlidingWindow | ColumnArrays | None:
    """Returns what keeps the schedule's columns, or None if it has none."""
    if isinstance(schedule.columns, InRegisters):
        return SlidingWindow(builder, values, schedule, schedule.columns)
    if isinstance(schedule.columns, InArrays):
        return ColumnArrays(builder, values, schedule, schedule.columns)
    return None


class SlidingWindow:
    """Keeps the last two or three steps of each column in registers."""

    def __init__(
        self, builder: Builder, values: Values, schedule: VectorSchedule, window: InRegisters
    ) -> None:
        self._builder, self._values, self._window = builder, values, window
        self._shape = schedule.shape
        self._lanes = {each: schedule.body.lanes.of(each) for each in schedule.body.shifts}
        self._held: dict[Expr, list[list[Register]]] = {}
        """The parts of each step that is kept, with the newest step last."""

    def start(self) -> None:
        """Fills the window before the first step."""
        builder, window, step = self._builder, self._window, self._shape.step
        for column, lane in self._lanes.items():
            self._held[column] = [
                [Register(builder.name("column"), lane) for _ in range(self._shape.parts(lane))]
                for _ in range(3 if window.is_aligned else 2)
            ]
            builder.add(*(VectorLocal(each) for parts in self._held[column] for each in parts))
        with builder.scope() as body:
            if window.is_aligned:
                self._slide()
            else:  # only its upper end is needed, and what lies below that may not exist
                builder.add(Let(X, FIRST + window.first))
                self._slide(by=window.lead - window.first)
        if window.is_aligned:
            builder.add(Range(X, FIRST - step, FIRST + step, tuple(body), step, unroll_hint=1))
        else:
            builder.add(Block(tuple(body)))

    def advance(self) -> None:
        """Moves the window on, at the start of a step."""
        builder, ahead = self._builder, var("ahead", I64)
        with builder.scope() as body:
            builder.add(Let(X, ahead))
            self._slide()
        builder.add(Let(ahead, X + self._window.lead), Block(tuple(body)))

    def _slide(self, by: int = 0) -> None:
        """Computes each column at X, rotated by that many elements, and drops its oldest step."""
        for column, lane in self._lanes.items():
            new, held = self._values.get(column, lane), self._held[column]
            if by:
                new = self._shifted(new, new, by)
            newer: list[Sequence[Vector]] = [*held[1:], new]
            for targets, sources in zip(held, newer, strict=True):
                self._builder.add(*map(VectorAssign, targets, sources))

    def get(self, column: Expr, shift: int) -> Parts:
        """Returns a column as it is `shift` elements to the right of the step."""
        held, step = self._held[column], self._shape.step
        index, rest = divmod(shift - self._window.lead + (len(held) - 1) * step, step)
        return self._shifted(held[index], held[index + 1], rest) if rest else list(held[index])

    def _shifted(self, low: Sequence[Vector], high: Sequence[Vector], by: int) -> Parts:
        """Returns the elements from `by` on, of `low` followed by `high`."""
        parts: Parts = []
        for index in range(len(low)):
            lanes, plane = divmod(index + by, len(low))
            slide = Operation(VectorOp.SLIDE, low[0].lane, (low[plane], high[plane]), (lanes,))
            parts += self._builder.define([slide]) if lanes else [low[plane]]
        return parts


class ColumnArrays:
    """Computes a segment's columns in loops of their own, into an array for each."""

    def __init__(
        self, builder: Builder, values: Values, schedule: VectorSchedule, arrays: InArrays
    ) -> None:
        self._builder, self._values, self._arrays = builder, values, arrays
        self._shape, self._lanes = schedule.shape, schedule.body.lanes
        self._planes: dict[Expr, tuple[Pointer, int]] = {}
        """Each column's array, and the length of one of its planes."""

    def start(self) -> None:
        """Fills the arrays before a segment's first step."""
        for column in self._arrays.extents:
            self._fill(column)

    def _fill(self, column: Expr) -> None:
        builder, lane, step = self._builder, self._lanes.of(column), self._shape.step
        first, last = self._arrays.extent(column)
        parts, span = self._shape.parts(lane), last - first
        # The odd length makes the planes start at different cache sets.
        length = (self._arrays.length + span) // parts // 64 * 64 + 144
        array = Pointer(builder.name("column"), lane)
        self._planes[column] = array, length
        index, done = var("i", I64), var("done", I64)
        with builder.scope() as body:
            builder.add(Let(done, make(Op.MIN, index, SEGMENT.length + (span - step))))
            builder.add(Let(X, FIRST + done + first))
            for plane, part in enumerate(self._values.get(column, lane)):
                address = Address(array, cast(U64, done) / parts, plane * length)
                builder.add(VectorStore(address, part))
        loop = Range(index, const(0, I64), SEGMENT.length + span, tuple(body), step)
        builder.add(StackArray(array, parts * length), loop)

    def advance(self) -> None:
        """Nothing is left to do in a step."""

    def get(self, column: Expr, shift: int) -> Parts:
        """Returns a column as it is `shift` elements to the right of the step."""
        array, length = self._planes[column]
        parts, loads = self._shape.parts(array.element), []
        index = cast(U64, X - FIRST) / parts
        for part in range(parts):
            element, plane = divmod(shift - self._arrays.extent(column)[0] + part, parts)
            address = Address(array, index, plane * length + element)
            loads.append(Operation(VectorOp.LOAD, array.element, (address,)))
        return self._builder.define(loads)
