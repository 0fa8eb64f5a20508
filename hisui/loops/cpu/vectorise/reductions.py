"""A vector loop's reductions. Each has a vector of partial results, which is folded at the end."""

from __future__ import annotations

from hisui.ir import statements as s
from hisui.ir.exprs import const, make, var
from hisui.ir.ops import IDEMPOTENT, Op
from hisui.ir.types import I64
from hisui.loops.cpu.vectorise.builder import Builder
from hisui.loops.cpu.vectorise.values import Values, splat
from hisui.loops.vectors import (
    FoldLanes,
    Operation,
    Register,
    Vector,
    VectorAssign,
    VectorLocal,
    VectorOp,
)
from hisui.schedule.cpu.vector import Accumulator, Tail, VectorSchedule


class Reductions:
    """Starts, updates and folds the accumulators of a schedule."""

    def __init__(self, builder: Builder, values: Values, schedule: VectorSchedule) -> None:
        self._builder, self._values, self._schedule = builder, values, schedule
        self._partials: dict[Accumulator, Register] = {}

    def start(self, *, spans_rows: bool) -> s.Body:
        """Returns the definitions of the accumulators that last for all rows, or for a segment."""
        body = []
        for each in self._schedule.accumulators:
            if each.spans_rows == spans_rows:
                neutral = {Op.MIN: each.term.high, Op.MAX: each.term.low, Op.AND: -1}.get(
                    each.op, 0
                )
                partial = self._partials[each] = Register(self._builder.name("partial"), each.lane)
                body.append(VectorLocal(partial, splat(const(neutral, each.lane))))
        return tuple(body)

    def update(self) -> None:
        """Adds one step's terms."""
        for each, partial in self._partials.items():
            parts = self._values.get(each.term, each.term_lane)
            for index, part in enumerate(parts):
                term = part
                if self._schedule.tail is Tail.OVERLAP and each.op not in IDEMPOTENT:
                    term = Operation(VectorOp.ONLY_NEW, term.lane, (term,), (len(parts), index))
                if each.term_lane is not each.lane:
                    term = Operation(VectorOp.SUM_BYTES, each.lane, (term,))
                total = Operation(VectorOp(each.op), each.lane, (partial, term))
                self._builder.add(VectorAssign(partial, total))

    def finish(self, *, spans_rows: bool) -> s.Body:
        """Returns the statements that fold those accumulators into their variables."""
        body: list[s.Statement] = []
        for each, partial in self._partials.items():
            if each.spans_rows == spans_rows:
                lanes: Vector = partial
                if not spans_rows:  # the sum of the lanes may not fit in one
                    halves = (
                        Operation(op, I64, (partial,))
                        for op in (VectorOp.WIDEN_EVEN, VectorOp.WIDEN_ODD)
                    )
                    lanes = Operation(VectorOp.ADD, I64, tuple(halves))
                total = var(self._builder.name("folded"), each.variable.type)
                body.append(FoldLanes(total, VectorOp(each.op), lanes))
                body.append(s.Assign(each.variable, make(each.op, each.variable, total)))
        return tuple(body)
