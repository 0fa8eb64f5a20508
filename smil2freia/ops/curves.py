"""Operators that map each value through a curve or a table."""

from __future__ import annotations

from smil2freia import _core
from smil2freia.ops import freia, terms
from smil2freia.ops.arrays import Pixels, pixel_value
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import TYPE_MAX, In, Out2, Status, Table, Value, Value2, operator
from smil2freia.ops.measures import GREATEST, LEAST
from smil2freia.ops.primitives import Primitive, in_engine

LOG2 = Primitive(
    "log2",
    engine=lambda out, a: _core.entries.log(out, a, 2),
    pixel=terms.log2,
    cost=8,
    recipe=freia.call_of(freia.pointwise("log2")),
)
LOG = in_engine("log")
SQRT = in_engine("sqrt")
POW = in_engine("pow")
EXP = in_engine("exp")
STRETCH = in_engine("stretch")


@operator(
    engine=lambda a, out, *ends: _core.entries.stretch(out, a, *_core.value_range(a, False), *ends)
)
def stretchHistogram(
    do: Evaluator, a: In, out: Out2, out_low: Value2 = 0, out_high: Value2 = TYPE_MAX
) -> Pixels:
    """Map a's range, or the one given, linearly to the output's."""
    low, high = do.measure(LEAST, a), do.measure(GREATEST, a)
    return do(STRETCH, a, low, high, out_low, out_high, like=out)


@stretchHistogram.form()
def _stretch_range(
    do: Evaluator,
    a: In,
    low: Value,
    high: Value,
    out: Out2,
    out_low: Value2 = 0,
    out_high: Value2 = TYPE_MAX,
) -> Pixels:
    return do(STRETCH, a, low, high, out_low, out_high, like=out)


@operator()
def log(do: Evaluator, a: In, out: Out2, base: int = 0) -> Status:
    """Take the logarithm, by default the natural one, and truncate. That of 0 is 0."""
    if do.known(base) == 2:
        return do.write(out, do.converted(do(LOG2, a), out))
    return do.checked(
        (base >= 0) & (base != 1),
        "a logarithm's base must be 2 or more",
        lambda: do.write(out, do(LOG, a, base, like=out)),
    )


@operator()
def sqrt(do: Evaluator, a: In, out: Out2) -> Pixels:
    """Take the square root, and truncate."""
    return do(SQRT, a, like=out)


@operator("pow")
def _power(do: Evaluator, a: In, out: Out2, exponent: float = 2) -> Pixels:
    """Raise a to this power, truncate and clamp."""
    return do(POW, a, exponent, like=out)


@operator()
def exp(do: Evaluator, a: In, out: Out2) -> Pixels:
    """Raise e to the power of a, truncate and clamp."""
    return do(EXP, a, like=out)


@operator()
def applyLookup(do: Evaluator, a: In, table: Table, out: Out2, default: Value2 = 0) -> None:
    """Give table[a], or the default for a value that is not a key."""
    if not table:
        do.refuse("the table is empty")
    checked = {pixel_value(key, a): pixel_value(value, out) for key, value in table.items()}
    _core.look_up(out, a, checked, default)
