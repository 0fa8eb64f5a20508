"""Masks, thresholds, and choices between images."""

from __future__ import annotations

from collections.abc import Callable

from smil2freia import _core
from smil2freia._core import Op
from smil2freia.ops import freia
from smil2freia.ops.arithmetic import INF, NOT, binary, infix, of_two_images
from smil2freia.ops.arrays import Pixels, like, top
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import In, Operand, Operand2, Out2, Status, Value, Value2, operator
from smil2freia.ops.primitives import Laws, Primitive, Result, in_engine
from smil2freia.ops.terms import TOP, ZERO, between, indicator, where

MASK = binary(
    "mask",
    Op.MASK,
    pixel=lambda a, mask: where(mask, a, ZERO),
    laws=Laws(idempotent=True, neutral=TOP, absorbing=(ZERO, ZERO), keeps_zero=True),
    recipe=freia.masked,
)
SELECT = Primitive("select", inputs=3, engine=_core.choose, pixel=where, recipe=freia.selected)
THRESHOLD = Primitive(
    "threshold",
    engine=lambda out, a, low, high: _core.threshold(out, a, (low, high), top(a), 0),
    pixel=lambda a, low, high: indicator(between(a, low, high)),
    recipe=freia.between,
)
OTSU = in_engine("otsu", result=Result("level", (0, 65535)), is_global=True)

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")

of_two_images("mask", "Keep a where b is not 0, and give 0 elsewhere.", MASK)


@operator("test")
def _test(do: Evaluator, condition: In, yes: Operand2, no: Operand2, out: Out2) -> Pixels:
    """Give `yes` where the condition is not 0, and `no` elsewhere."""
    if do.converted(condition, out) is not condition:  # its low bits may all be 0
        condition = do.converted(do(INF, condition, 1), out)
    return do(SELECT, condition, yes, no)


@operator()
def compare(
    do: Evaluator, a: In, op: str, b: Operand, yes: Operand2, no: Operand2, out: Out2
) -> Status:
    """Give `yes` where `a op b` holds, and `no` elsewhere."""

    def by_one_of(symbol: str, *others: str) -> Status:
        def write() -> Status:
            return do.write(out, do(SELECT, do.converted(infix(do, a, symbol, b), out), yes, no))

        if others:
            return do.branch(op == symbol, write, lambda: by_one_of(*others))
        return do.checked(
            op == symbol,
            f"the comparison is not one of {' '.join(_COMPARISONS)}",
            write,
            exact=lambda: f"the comparison {op!r} is not one of == != < <= > >=",
        )

    return by_one_of(*_COMPARISONS)


def _threshold_in_one_pass(
    a: Pixels, low: int, high: int, inside: int, outside: int, out: Pixels
) -> None:
    if low > high:
        low, high, inside, outside = high, low, outside, inside
    _core.threshold(out, a, (low, high), inside, outside)


def _by_bounds(
    do: Evaluator, a: Pixels, low: int, high: int, write: Callable[[Pixels], Status]
) -> Status:
    """Write the marks of low <= a <= high. SMIL inverts them if the bounds are crossed."""
    return do.branch(
        low <= high,
        lambda: write(do(THRESHOLD, a, low, high)),
        lambda: write(do(NOT, do(THRESHOLD, a, high, low))),
    )


def _write_marks(do: Evaluator, out: Pixels, marks: Pixels) -> Status:
    """Write an image of zeros and maxima, with the maximum of the output's type."""
    converted = do.converted(marks, out)
    if converted is not marks and do.known(do.bits(out)) != 8:
        converted = do(THRESHOLD, converted, 1, do.top(converted))
    return do.write(out, converted)


@operator(engine=_threshold_in_one_pass)
def threshold(
    do: Evaluator, a: In, low: Value, high: Value, inside: Value2, outside: Value2, out: Out2
) -> Status:
    """Mark where low <= a <= high. With low above high, the two values change places."""

    def write(marks: Pixels) -> Status:
        return do.write(out, do(SELECT, do.converted(marks, out), inside, outside))

    return _by_bounds(do, a, low, high, write)


@threshold.form()
def _binarise(do: Evaluator, a: In, low: Value, high: Value, out: Out2) -> Status:
    return _by_bounds(do, a, low, high, lambda marks: _write_marks(do, out, marks))


@threshold.form()
def _from_level(do: Evaluator, a: In, low: Value, out: Out2) -> Status:
    return _write_marks(do, out, do(THRESHOLD, a, low, do.top(a)))


@threshold.form()
def _by_otsu(do: Evaluator, a: In, out: Out2) -> Status:
    level = do.measure(OTSU, a)
    message = "Otsu's level is 0, which would keep every pixel; give a level"
    return do.checked(level != 0, message, lambda: _from_level(do, a, level, out))


@operator()
def otsuThreshold(do: Evaluator, a: In, out: Out2) -> int:
    """Threshold at Otsu's level, and return it. With a count, number that many more classes."""
    level: int = do.measure(OTSU, a)
    _from_level(do, a, level, out)
    return level


@otsuThreshold.form(compiles=False)
def _otsu_classes(do: Evaluator, a: In, out: Out2, count: int) -> tuple[int, ...]:
    levels = tuple(_core.otsu_thresholds(a, count))
    total, reached = like(out), like(out)
    _core.fill(total, 0)
    for level in levels:
        _core.threshold(reached, a, (level, top(a)), 1, 0)
        _core.combine(Op.ADD, total, total, reached)
    _core.convert(out, total)
    return levels


@operator(compiles=False)
def otsuThresholdValues(do: Evaluator, a: In, count: int = 1) -> tuple[int, ...]:
    """Return the `count` levels that Otsu's method chooses."""
    return tuple(_core.otsu_thresholds(a, count))
