"""One step of a vector loop: its inner loops, its checks, its sums and its stores."""

from __future__ import annotations

from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, TRUE, Expr, cast, var
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, I32
from hisui.loops.cpu.vectorise.builder import FIRST, LAST, Builder, Parts, X
from hisui.loops.cpu.vectorise.columns import columns_of
from hisui.loops.cpu.vectorise.memory import Memory
from hisui.loops.cpu.vectorise.reductions import Reductions
from hisui.loops.cpu.vectorise.values import Values
from hisui.loops.nodes import Poll, Range
from hisui.loops.vectors import (
    INTERIOR,
    SEGMENT,
    AnyLane,
    Operation,
    Register,
    VectorAssign,
    VectorLet,
    VectorLocal,
    VectorOp,
)
from hisui.passes.vector.flatten import FlatLoop, column_of
from hisui.schedule.cpu.vector import VectorSchedule


class Steps:
    """Builds the loop over the steps from FIRST to LAST."""

    def __init__(self, builder: Builder, schedule: VectorSchedule) -> None:
        self._builder, self._schedule = builder, schedule
        self._flat, self._lanes = schedule.body.flat, schedule.body.lanes
        self._values = Values(builder, schedule, self._fetch)
        self._columns = columns_of(builder, self._values, schedule)
        self.memory = Memory(builder, schedule)
        self.reductions = Reductions(builder, self._values, schedule)

    def add_loop(self) -> None:
        """Adds the loop, with the columns and the sums that last only as long as it does."""
        builder, schedule = self._builder, self._schedule
        if self._columns:
            self._columns.start()
        builder.add(*self.reductions.start(spans_rows=False))
        with builder.scope() as body:
            self._step()
        hint = schedule.unroll if schedule.unroll > 1 else None
        builder.add(Range(X, FIRST, LAST, tuple(body), schedule.step, unroll_hint=hint))
        builder.add(*self.reductions.finish(spans_rows=False))

    def _step(self) -> None:
        flat = self._flat
        if self._columns:
            self._columns.advance()
        self.memory.prefetch()
        for loop in flat.loops:
            self._inner_loop(loop)
        if flat.failed is not FALSE:  # scalar code does this step again, and reports the failure
            give_up = s.Assign(SEGMENT.limit, X), s.Assign(INTERIOR.end, X), s.Break()
            self._builder.add(s.If(self._any(flat.failed, "fails"), give_up))
        # Everything is loaded before anything is stored, as a stage may work in place.
        pixels = [
            [self._values.get(value, store.buffer.type) for value in store.values]
            for store in flat.stores
        ]
        self.reductions.update()
        for store, channels in zip(flat.stores, pixels, strict=True):
            self.memory.store(store, channels)

    def _any(self, condition: Expr, stem: str) -> Expr:
        """Returns a variable that says whether the condition holds in any lane."""
        masks = self._values.get(condition, self._lanes.of(condition))
        found = var(self._builder.name(stem), BOOL)
        self._builder.add(AnyLane(found, tuple(masks)))
        return found

    def _fetch(self, node: Expr) -> Parts:
        if node is self._flat.x:
            parts = self._schedule.shape.parts(I32)
            ramp = Operation(VectorOp.RAMP, I32, (), (parts,))
            return self._builder.define(
                Operation(VectorOp.ADD, I32, (ramp, cast(I32, X + k))) for k in range(parts)
            )
        if node.op == Op.COLUMN:
            assert self._columns is not None
            return self._columns.get(
                column_of(node).value, column_of(node).dx * self._flat.channels
            )
        if node in self._schedule.reads:
            return self.memory.load(node)
        return self.memory.look_up(node, self._values.operand(node, 0))

    def _inner_loop(self, loop: FlatLoop) -> None:
        builder, values = self._builder, self._values
        registers: dict[Expr, list[Register]] = {}
        for variable, initial, _ in loop.carried:
            lane = self._lanes.of(variable)
            parts = values.get(initial, lane)
            registers[variable] = [
                Register(f"{variable.name}_{k}", lane) for k in range(len(parts))
            ]
            builder.available.values[variable] = list(registers[variable])
            builder.add(*map(VectorLocal, registers[variable], parts))
        bounds = [builder.scalar(each) for each in loop.counter[1:]] if loop.counter else []
        with builder.scope() as body:
            builder.add(Poll())
            for inner in loop.loops:
                self._inner_loop(inner)
            goes_on = TRUE if loop.goes_on is TRUE else self._any(loop.goes_on, "more")
            updates = []  # all new values are computed from the old ones before any is assigned
            for variable, _, following in loop.carried:
                parts = values.get(following, self._lanes.of(variable))
                for register, part in zip(registers[variable], parts, strict=True):
                    copy = Register(builder.name("v"), register.lane)
                    builder.add(VectorLet(copy, part))
                    updates.append(VectorAssign(register, copy))
            builder.add(*updates)
            if goes_on is not TRUE:
                builder.add(s.If(~goes_on, (s.Break(),)))
        if loop.counter:
            builder.add(Range(loop.counter.variable, bounds[0], bounds[1], tuple(body)))
        else:
            builder.add(s.Loop(tuple(body)))
