"""Vectorises the loops along rows that ask for it.

    for y:                        for y:
      for x: unit        ->         find the interior of the row
                                    for x:
                                      if x is where the interior begins:
                                        vector steps; go on at the interior's end
                                      unit

One copy of the scalar unit so serves both ends of a row, and rows that are shorter than a step.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from hisui.analysis.affine import PERIOD
from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, TRUE, ZERO, cast, const, inside, make, var
from hisui.ir.ops import Border, Op
from hisui.ir.types import BOOL, I32, I64
from hisui.loops.cpu.vectorise.builder import FIRST, LAST, Builder
from hisui.loops.cpu.vectorise.step import Steps
from hisui.loops.nodes import Let, Local, Range
from hisui.loops.vectors import (
    INTERIOR,
    SEGMENT,
    ForSegments,
    KeepAligned,
    KeepIf,
    KeepInside,
    PatchLimit,
    StartInterior,
)
from hisui.schedule.cpu.vector import Tail, VectorSchedule

_HAS_VECTORS = var("has_vectors", BOOL)


def vectorise_loops(function: s.Function) -> s.Function:
    """Carries out the VectorSchedule of each loop that has one. It must end a loop over rows."""
    numbers = itertools.count()

    def rule(rows: s.Statement) -> s.Body:
        match rows:
            case Range(body=(*_, Range(request=VectorSchedule() as schedule) as units)):
                return _Row(numbers, schedule).vectorise(rows, units)
        return (rows,)

    return replace(function, body=s.transform(function.body, rule))


class _Row:
    def __init__(self, numbers: Iterator[int], schedule: VectorSchedule) -> None:
        self._builder, self._schedule, self._flat = Builder(numbers), schedule, schedule.body.flat
        self._steps = Steps(self._builder, schedule)

    def vectorise(self, rows: Range, units: Range) -> s.Body:
        builder, reductions = self._builder, self._steps.reductions
        accumulators = reductions.start(spans_rows=True)
        with builder.scope() as row:
            builder.add(*rows.body[:-1], StartInterior(units.start, units.stop))
            self._hoist_invariants()
            self._keep_margins()
            self._steps.memory.point_ahead()
            if self._schedule.tail is Tail.OVERRUN:
                self._over_interior()
            else:
                self._keep_whole_steps()
                self._within_scalar_loop(units, notes_vectors=bool(accumulators))
        loop = replace(rows, body=tuple(row))
        if not accumulators:
            return (loop,)
        # An accumulator starts at an end of its term's range, which no unit need have reached.
        folded = s.If(_HAS_VECTORS, reductions.finish(spans_rows=True))
        return Local(_HAS_VECTORS, FALSE), *accumulators, loop, folded

    def _hoist_invariants(self) -> None:
        """Computes the numbers and the pointers that are the same all along the row."""
        builder, memory, body = self._builder, self._steps.memory, self._schedule.body
        uniformity = body.uniformity
        for node in body.nodes:
            if node not in body.loads:
                for operand in filter(uniformity.is_row_invariant, node.args):
                    builder.scalar(operand)
        for node, access in self._schedule.reads.items():
            if uniformity.is_row_invariant(node.args[1]):
                for source in access.sources:
                    memory.row_read(node, source.run)
        for node in body.nodes:
            if node.op == Op.READ and uniformity.is_look_up(node):
                memory.row_read(node)
                builder.add(KeepIf(inside(node.buffer, (const(255), ZERO))))
        for test in self._flat.inside:
            memory.row(test.buffer, test.args[1], Border.CONSTANT)
        for store, written in self._schedule.writes.items():
            for run in range(written.runs):
                memory.row_written(store, run)

    def _keep_margins(self) -> None:
        builder, schedule = self._builder, self._schedule
        for (buffer, advance, offset), (low, high) in schedule.margins.items():
            lowest, highest = schedule.body.uniformity.offset_range(offset)
            ends = builder.scalar(lowest + low), builder.scalar(highest + high)
            builder.add(KeepInside(buffer, advance, *ends))
        is_scaled = any(each.advance != PERIOD for each in schedule.margins)
        if self._flat.x.low < 0 and (schedule.patched or is_scaled):  # both assume that x >= 0
            builder.add(s.Assign(INTERIOR.begin, make(Op.MAX, INTERIOR.begin, const(0, I64))))

    def _keep_whole_steps(self) -> None:
        builder, schedule = self._builder, self._schedule
        if schedule.alignment > 1:
            builder.add(KeepAligned(schedule.alignment))
        length, step = INTERIOR.end - INTERIOR.begin, const(schedule.step, I64)
        if schedule.tail is Tail.OVERLAP:
            builder.add(KeepIf(length >= step))
        else:
            rest = make(Op.MOD, make(Op.MAX, length, const(0, I64)), step)
            builder.add(s.Assign(INTERIOR.end, INTERIOR.end - rest))

    def _within_scalar_loop(self, units: Range, *, notes_vectors: bool) -> None:
        builder, x = self._builder, units.index
        with builder.scope() as vectors:
            self._over_interior()
            if notes_vectors:
                builder.add(s.Assign(_HAS_VECTORS, TRUE))
            builder.add(s.Assign(x, cast(I32, INTERIOR.end)), s.If(x.eq(units.stop), (s.Break(),)))
        # Two tests, since with one `&` of them the compiler gives the vector loop other registers.
        if_any = s.If(INTERIOR.begin < INTERIOR.end, tuple(vectors))
        body = s.If(cast(I64, x).eq(INTERIOR.begin), (if_any,)), *units.body
        builder.add(replace(units, body=body, request=None))

    def _over_interior(self) -> None:
        """Adds the vector steps. Afterwards the interior ends where scalar code must go on."""
        builder, schedule, memory = self._builder, self._schedule, self._steps.memory
        channels, step = self._flat.channels, schedule.step
        begin, end = INTERIOR.begin * channels, INTERIOR.end * channels
        if schedule.segment_length is None:
            builder.add(Let(FIRST, begin), Let(LAST, end))
            self._steps.add_loop()
            return
        if schedule.tail is Tail.OVERRUN:
            end = begin + (end - begin + (step - 1) & -step)
        limits = (PatchLimit(buffer, *spread) for (buffer, _), spread in schedule.patched.items())
        alignment = memory.store_alignment()
        with builder.scope() as body:
            builder.add(Let(FIRST, SEGMENT.first), Let(LAST, FIRST + SEGMENT.length))
            memory.patch_rows()
            self._steps.add_loop()
        segments = ForSegments(
            begin,
            end,
            step,
            schedule.segment_length,
            channels,
            tuple(dict.fromkeys(limits)),
            alignment,
            tuple(body),
        )
        builder.add(segments)
