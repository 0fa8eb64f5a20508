"""Functions from images to numbers."""

from __future__ import annotations

import math

from smil2freia import _core
from smil2freia._core import Op, Region
from smil2freia.ops.arrays import Pixels, like
from smil2freia.smil._forms import Function, In


@Function
def vol(a: In) -> float:
    """The sum of the pixels."""
    return float(_core.sum(a))


volume = vol


@Function
def area(a: In) -> int:
    """How many pixels are not 0."""
    return _core.count_non_zero(a)


@Function
def minVal(a: In, only_non_zero: bool = False) -> int:
    """The least pixel."""
    return _core.value_range(a, only_non_zero)[0]


@Function
def maxVal(a: In, only_non_zero: bool = False) -> int:
    """The greatest pixel."""
    return _core.value_range(a, only_non_zero)[1]


@Function
def rangeVal(a: In, only_non_zero: bool = False) -> tuple[int, int]:
    """The least and the greatest pixel."""
    return _core.value_range(a, only_non_zero)


@Function
def meanVal(a: In, only_non_zero: bool = False) -> tuple[float, float]:
    """The mean, and the standard deviation of the population."""
    return _core.spread(a, only_non_zero)


def _counts(a: Pixels, mask: Pixels | None, full_range: bool) -> dict[int, int]:
    counts = _core.histogram(a, mask)
    low, high = (0, len(counts) - 1) if full_range else _core.value_range(a, False)
    return dict(enumerate(counts[low : high + 1], low))


@Function
def histogram(a: In, full_range: bool = False) -> dict[int, int]:
    """The count of each value from a's least to its greatest, or of all that the type has."""
    return _counts(a, None, full_range)


@histogram._form
def _masked_histogram(a: In, mask: In, full_range: bool = False) -> dict[int, int]:
    return _counts(a, mask, full_range)


def _values(a: Pixels) -> list[int]:
    return [value for value, count in enumerate(_core.histogram(a, None)) if count]


@Function
def isBinary(a: In) -> bool:
    """Whether there are exactly two values, one of them 0."""
    values = _values(a)
    return len(values) == 2 and values[0] == 0


@Function
def valueList(a: In, only_non_zero: bool = True) -> tuple[int, ...]:
    """The values that occur, rising; by default without 0."""
    return tuple(value for value in _values(a) if value or not only_non_zero)


def box_of(region: Region) -> tuple[int, ...]:
    (left, right), (top, bottom) = region.columns, region.rows
    return left, top, right, bottom


def centre_of(region: Region) -> tuple[float, ...]:
    if not region.volume:
        return math.nan, math.nan
    return region.x_moment / region.volume, region.y_moment / region.volume


def _foreground(a: Pixels) -> list[Region]:
    """One region, or none."""
    labels = like(a)
    _core.combine(Op.LEAST, labels, a, 1)
    return _core.regions(labels, a, True)[1:]


@Function
def measBoundBox(a: In) -> tuple[int, ...]:
    """xmin, ymin, xmax and ymax of the pixels that are not 0; empty if there are none."""
    return next(map(box_of, _foreground(a)), ())


@Function
def measBarycenter(a: In) -> tuple[float, ...]:
    """x and y, weighted by value; empty if all pixels are 0."""
    return next(map(centre_of, _foreground(a)), ())
