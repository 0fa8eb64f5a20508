"""Functions in which a pixel depends only on the pixels at the same place."""

from __future__ import annotations

from collections.abc import Callable

from smil2freia import _core
from smil2freia._core import Op
from smil2freia.ops.arrays import like, pixel_value, top
from smil2freia.ops.status import Failure
from smil2freia.smil._forms import (
    TOP,
    Canvas,
    Function,
    In,
    Operand,
    Operand2,
    Out,
    Out2,
    Table,
    Value,
    Value2,
)
from smil2freia.smil._image import Image, wrap

NO_OTSU_LEVEL = "Otsu's level is 0, which would keep every pixel; give a level"

# The operator, and whether its operands change places.
COMPARISONS = {
    "==": (Op.EQUAL, False),
    "!=": (Op.UNEQUAL, False),
    "<": (Op.LESS, False),
    "<=": (Op.LESS_OR_EQUAL, False),
    ">": (Op.LESS, True),
    ">=": (Op.LESS_OR_EQUAL, True),
}


def _with_operand(name: str, doc: str, op: Op, swapped: bool = False) -> Function:
    def run(a: In, b: Operand, out: Out) -> None:
        _core.combine(op, out, *((b, a) if swapped else (a, b)))

    return Function(run, name, doc)


def _of_two_images(name: str, doc: str, op: Op) -> Function:
    def run(a: In, b: In, out: Out) -> None:
        _core.combine(op, out, a, b)

    return Function(run, name, doc)


def _from_constant(op: Op) -> Callable[..., None]:
    def run(value: Value, a: In, out: Out) -> None:
        _core.combine(op, out, value, a)

    return run


def _to_new_image(op: Op) -> Callable[..., Image]:
    def run(a: In, b: In) -> Image:
        out = like(a)
        _core.combine(op, out, a, b)
        return wrap(out)

    return run


add = _with_operand("add", "a + b, clamped.", Op.ADD_CLAMPED)
sub = _with_operand("sub", "a - b, clamped at 0.", Op.SUBTRACT_CLAMPED)
mul = _with_operand("mul", "a * b, clamped; b may be a float.", Op.MULTIPLY_CLAMPED)
div = _with_operand("div", "a // b, and the maximum where b is 0.", Op.DIVIDE)
addNoSat = _with_operand("addNoSat", "a + b, wrapping.", Op.ADD)
subNoSat = _with_operand("subNoSat", "a - b, wrapping.", Op.SUBTRACT)
mulNoSat = _with_operand("mulNoSat", "a * b, clamped despite the name.", Op.MULTIPLY_CLAMPED)
inf = _with_operand("inf", "The minimum.", Op.LEAST)
sup = _with_operand("sup", "The maximum.", Op.GREATEST)
equ = _with_operand("equ", "Where a == b; without an output, whether all are.", Op.EQUAL)
diff = _with_operand("diff", "Where a != b.", Op.UNEQUAL)
low = _with_operand("low", "Where a < b.", *COMPARISONS["<"])
lowOrEqu = _with_operand("lowOrEqu", "Where a <= b.", *COMPARISONS["<="])
grt = _with_operand("grt", "Where a > b.", *COMPARISONS[">"])
grtOrEqu = _with_operand("grtOrEqu", "Where a >= b.", *COMPARISONS[">="])
absDiff = _of_two_images("absDiff", "|a - b|.", Op.DIFFERENCE)
logicAnd = _of_two_images("logicAnd", "1 where neither is 0.", Op.LOGICAL_AND)
logicOr = _of_two_images("logicOr", "1 where either is not 0.", Op.LOGICAL_OR)
logicXOr = _of_two_images("logicXOr", "1 where exactly one is 0.", Op.LOGICAL_XOR)
bitAnd = _of_two_images("bitAnd", "Bitwise and.", Op.BIT_AND)
bitOr = _of_two_images("bitOr", "Bitwise or.", Op.BIT_OR)
bitXOr = _of_two_images("bitXOr", "Bitwise exclusive or.", Op.BIT_XOR)
mask = _of_two_images("mask", "a where b is not 0, else 0.", Op.MASK)

sub._form(_from_constant(Op.SUBTRACT_CLAMPED))
subNoSat._form(_from_constant(Op.SUBTRACT))
inf._form(_to_new_image(Op.LEAST))
sup._form(_to_new_image(Op.GREATEST))


@mul._form
def _mul_by_real(a: In, factor: float, out: Out) -> None:
    _core.scale(out, a, factor)


@equ._form
def _are_equal(a: In, b: In) -> bool:
    return _core.equal(a, b)


@Function
def inv(a: In, out: Out) -> None:
    """The type's maximum less a."""
    _core.combine(Op.BIT_XOR, out, a, top(a))


@Function
def fill(out: Canvas, value: Value) -> None:
    """Set every pixel to the value."""
    _core.fill(out, value)


@Function
def clone(a: In, out: Out) -> None:
    """Copy a, and its size, to an image of its type."""
    _core.convert(out, a)


@Function
def cast(a: In, out: Out2) -> None:
    """Convert to the output's type, and rescale: 255 is 65535."""
    if a.itemsize > out.itemsize:
        wide, a = a, like(a)
        _core.combine(Op.DIVIDE, a, wide, 257)
    _core.convert(out, a)
    if a.itemsize < out.itemsize:
        _core.combine(Op.MULTIPLY, out, out, 257)


@Function
def test(condition: In, yes: Operand2, no: Operand2, out: Out2) -> None:
    """`yes` where the condition is not 0, else `no`."""
    _core.choose(out, condition, yes, no)


test.__test__ = False  # type: ignore[attr-defined]  # for pytest, after `from smil import *`


@Function
def compare(a: In, op: str, b: Operand, yes: Operand2, no: Operand2, out: Out2) -> None:
    """`yes` where `a op b`, else `no`."""
    if op not in COMPARISONS:
        raise Failure(f"the comparison {op!r} is not one of {' '.join(COMPARISONS)}")
    operator, swapped = COMPARISONS[op]
    condition = like(a)
    _core.combine(operator, condition, *((b, a) if swapped else (a, b)))
    _core.choose(out, condition, yes, no)


def _between(a: In, low: Value, high: Value, inside: Value2, outside: Value2, out: Out2) -> None:
    """Where low <= a <= high. With low above high, the two values change places."""
    if low > high:
        low, high, inside, outside = high, low, outside, inside
    _core.threshold(out, a, (low, high), inside, outside)


threshold = Function(_between, "threshold")


@threshold._form
def _binarise(a: In, low: Value, high: Value, out: Out2) -> None:
    _between(a, low, high, top(out), 0, out)


@threshold._form
def _from_level(a: In, low: Value, out: Out2) -> None:
    _binarise(a, low, top(a), out)


def _otsu(a: In, out: Out2) -> int:
    """Threshold at Otsu's level, and return it. With a count, number that many more classes."""
    (level,) = _core.otsu_thresholds(a, 1)
    _from_level(a, level, out)
    return level


otsuThreshold = Function(_otsu, "otsuThreshold")


@threshold._form
def _by_otsu(a: In, out: Out2) -> None:
    (level,) = _core.otsu_thresholds(a, 1)
    if level == 0:
        raise Failure(NO_OTSU_LEVEL)
    _from_level(a, level, out)


@otsuThreshold._form
def _otsu_classes(a: In, out: Out2, count: int) -> tuple[int, ...]:
    levels = tuple(_core.otsu_thresholds(a, count))
    total, reached = like(out), like(out)
    _core.fill(total, 0)
    for level in levels:
        _core.threshold(reached, a, (level, top(a)), 1, 0)
        _core.combine(Op.ADD, total, total, reached)
    _core.convert(out, total)
    return levels


@Function
def otsuThresholdValues(a: In, count: int = 1) -> tuple[int, ...]:
    """The `count` levels that Otsu's method chooses."""
    return tuple(_core.otsu_thresholds(a, count))


@Function
def stretchHistogram(a: In, out: Out2, out_low: Value2 = 0, out_high: Value2 = TOP) -> None:
    """Map a's range, or the one given, linearly to the output's."""
    _core.stretch(out, a, _core.value_range(a, False), (out_low, out_high))


@stretchHistogram._form
def _stretch_range(
    a: In, low: Value, high: Value, out: Out2, out_low: Value2 = 0, out_high: Value2 = TOP
) -> None:
    _core.stretch(out, a, (low, high), (out_low, out_high))


@Function
def log(a: In, out: Out2, base: int = 0) -> None:
    """Truncated, and 0 for 0. Without a base it is the natural logarithm."""
    _core.logarithm(out, a, base)


@Function
def sqrt(a: In, out: Out2) -> None:
    """The square root, truncated."""
    _core.square_root(out, a)


@Function
def pow(a: In, out: Out2, exponent: float = 2) -> None:
    """a to this power, truncated and clamped."""
    _core.power(out, a, exponent)


@Function
def exp(a: In, out: Out2) -> None:
    """e to the power of a, truncated and clamped."""
    _core.exponential(out, a)


@Function
def applyLookup(a: In, table: Table, out: Out2, default: Value2 = 0) -> None:
    """table[a], or the default for a value that is not a key."""
    if not table:
        raise Failure("the table is empty")
    checked = {pixel_value(key, a): pixel_value(value, out) for key, value in table.items()}
    _core.look_up(out, a, checked, default)
