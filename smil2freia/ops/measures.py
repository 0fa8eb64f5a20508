"""Operators from images to numbers."""

from __future__ import annotations

import math

from smil2freia import _core
from smil2freia._core import Op, Region
from smil2freia.ops import freia
from smil2freia.ops.arithmetic import ABSDIFF, INF, SUB, SUBSAT, equ
from smil2freia.ops.arrays import MOST_PIXELS, Pixels, like
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import In, operator
from smil2freia.ops.primitives import Library, Primitive, Result, in_engine
from smil2freia.ops.selection import MASK

LEAST = freia.function(
    "aipo_global_min", engine=lambda a: _core.value_range(a, False)[0], result=Result("least")
)
GREATEST = freia.function(
    "aipo_global_max", engine=lambda a: _core.value_range(a, False)[1], result=Result("greatest")
)
VOLUME = Primitive(
    "smil_volume",
    engine=_core.sum,
    result=Result("volume", (0, MOST_PIXELS * 65535)),
    library=Library.RUNTIME,
)
GET_PIXEL = Primitive("smil_get_pixel", result=Result("pixel"), library=Library.RUNTIME)
MEAN_VALUE = in_engine("mean_value", result=Result("mean_value", (0.0, 65535.0)))
DEVIATION = in_engine("deviation", result=Result("deviation", (0.0, 65535.0)))
ENTROPY = in_engine("entropy", result=Result("entropy", (0.0, 16.0)))


@equ.form(engine=_core.equal)
def are_equal(do: Evaluator, a: In, b: In) -> bool:
    distance: int = do.measure(GREATEST, do(ABSDIFF, a, b))
    return distance == 0


@operator(aliases=["volume"])
def vol(do: Evaluator, a: In) -> float:
    """Return the sum of the pixels."""
    return do.real(do.measure(VOLUME, a))


@operator(engine=_core.count_non_zero)
def area(do: Evaluator, a: In) -> int:
    """Count the pixels that are not 0."""
    count: int = do.measure(VOLUME, do(INF, a, 1), most=MOST_PIXELS)
    return count


def _least(do: Evaluator, a: Pixels, only_non_zero: bool) -> int:
    def above_zero() -> int:  # subtracting 1 wraps 0 round to the top
        return do.least(do.measure(LEAST, do(SUB, a, 1)) + 1, do.top(a))

    return do.branch(only_non_zero, above_zero, lambda: do.measure(LEAST, a))


@operator(engine=lambda a, only_non_zero: _core.value_range(a, only_non_zero)[0])
def minVal(do: Evaluator, a: In, only_non_zero: bool = False) -> int:
    """Return the least pixel."""
    return _least(do, a, only_non_zero)


@operator()
def maxVal(do: Evaluator, a: In, only_non_zero: bool = False) -> int:
    """Return the greatest pixel."""
    greatest: int = do.measure(GREATEST, a)
    return greatest


@operator(engine=_core.value_range)
def rangeVal(do: Evaluator, a: In, only_non_zero: bool = False) -> tuple[int, int]:
    """Return the least and the greatest pixel."""
    return _least(do, a, only_non_zero), do.measure(GREATEST, a)


@operator(engine=_core.spread)
def meanVal(do: Evaluator, a: In, only_non_zero: bool = False) -> tuple[float, float]:
    """Return the mean, and the standard deviation of the population."""
    return do.measure(MEAN_VALUE, a, only_non_zero), do.measure(DEVIATION, a, only_non_zero)


@operator()
def measEntropy(do: Evaluator, a: In) -> float:
    """Return the entropy of the histogram in bits: of all pixels, or where a mask is not 0."""
    bits: float = do.measure(ENTROPY, a, 0)
    return bits


@measEntropy.form()
def _masked_entropy(do: Evaluator, a: In, mask: In) -> float:
    hidden = do.measure(VOLUME, do(SUBSAT, do.constant(1, mask), mask), most=MOST_PIXELS)
    bits: float = do.measure(ENTROPY, do(MASK, a, mask), hidden)
    return bits


def _counts(a: Pixels, mask: Pixels | None, full_range: bool) -> dict[int, int]:
    counts = _core.histogram(a, mask)
    low, high = (0, len(counts) - 1) if full_range else _core.value_range(a, False)
    return dict(enumerate(counts[low : high + 1], low))


@operator(compiles=False)
def histogram(do: Evaluator, a: In, full_range: bool = False) -> dict[int, int]:
    """Count each value from a's least to its greatest, or all that the type has."""
    return _counts(a, None, full_range)


@histogram.form(compiles=False)
def _masked_histogram(do: Evaluator, a: In, mask: In, full_range: bool = False) -> dict[int, int]:
    return _counts(a, mask, full_range)


def _values(a: Pixels) -> list[int]:
    return [value for value, count in enumerate(_core.histogram(a, None)) if count]


@operator(compiles=False)
def isBinary(do: Evaluator, a: In) -> bool:
    """Tell whether there are exactly two values, one of them 0."""
    values = _values(a)
    return len(values) == 2 and values[0] == 0


@operator(compiles=False)
def valueList(do: Evaluator, a: In, only_non_zero: bool = True) -> tuple[int, ...]:
    """Return the values that occur, rising; by default without 0."""
    return tuple(value for value in _values(a) if value or not only_non_zero)


def box_of(region: Region) -> tuple[int, ...]:
    """Return the left, top, right and bottom of a region, all included."""
    (left, right), (top, bottom) = region.columns, region.rows
    return left, top, right, bottom


def centre_of(region: Region) -> tuple[float, ...]:
    """Return a region's mean x and y, weighted by value."""
    if not region.volume:
        return math.nan, math.nan
    return region.x_moment / region.volume, region.y_moment / region.volume


def _foreground(a: Pixels) -> list[Region]:
    """Return the region of the pixels that are not 0, or nothing if all are."""
    labels = like(a)
    _core.combine(Op.LEAST, labels, a, 1)
    return _core.regions(labels, a, True)[1:]


@operator(compiles=False)
def measBoundBox(do: Evaluator, a: In) -> tuple[int, ...]:
    """Return xmin, ymin, xmax and ymax of the pixels that are not 0, or () if there are none."""
    return next(map(box_of, _foreground(a)), ())


@operator(compiles=False)
def measBarycenter(do: Evaluator, a: In) -> tuple[float, ...]:
    """Return the mean x and y, weighted by value, or () if all pixels are 0."""
    return next(map(centre_of, _foreground(a)), ())
