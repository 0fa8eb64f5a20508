"""A `range` with a step is a loop that counts its turns, and works its unit out from the count."""

from __future__ import annotations

from hisui.errors import SourceError
from hisui.front.context import Context
from hisui.front.values import Range
from hisui.ir.exprs import Expr, assume, cast, const, make, select
from hisui.ir.ops import Op
from hisui.ir.types import I32, I64
from vsoc.support.diagnostics import Span


def with_step(context: Context, start: Expr, stop: Expr, step: Expr, span: Span) -> Range:
    """Return the range whose numbers are those of Python's. A step of 0 is an error."""
    if step.equals(1):
        return Range(start, stop)
    if step.equals(0):
        raise SourceError("the step of a range cannot be 0", span)
    context.check(~step.eq(0), "the step of a range cannot be 0", span)
    return Range(*(context.temporary(each, "range") for each in (start, stop, step)))


def turn_count(context: Context, numbers: Range, span: Span) -> Expr:
    """Return how many numbers a range with a step has."""
    assert numbers.step is not None
    start, stop, step = numbers.start, numbers.stop, numbers.step
    longest = max(stop.high - start.low, start.high - stop.low, step.high, -step.low)
    kind = start.type if longest <= start.type.high else I64
    start, stop, step = (cast(kind, each) for each in (start, stop, step))
    distance = select(step > 0, stop - start, start - stop)
    count = select(distance > 0, (distance - 1) / make(Op.ABS, step) + 1, const(0, kind))
    if numbers.start.type is I32:
        context.check(count <= I32.high, "a range of {0} numbers needs a (long) unit", span, count)
    return cast(numbers.start.type, count)


def number_at(numbers: Range, turn: Expr) -> Expr:
    """Return the unit of that turn, with the promise that it lies between the bounds."""
    start, stop, step = numbers.start, numbers.stop, numbers.step
    assert step is not None
    unit = start + turn * step
    low = start.low if step.low >= 0 else min(start.low, stop.low + 1)
    high = start.high if step.high <= 0 else max(start.high, stop.high - 1)
    return unit if low <= unit.low and unit.high <= high else assume(unit, low, high)
