"""Which pixels of an image a unit reads, along each axis.

Fusion, line buffers, tiles, the border-free interior of a loop and the halo of a chunk all ask this
module. An index is split into an affine part, which moves with the coordinate, and an offset
(analysis/affine.py). `footprint` bounds the offset by numbers. `offset_bounds` bounds it by
expressions, which generated code evaluates before its loops.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache

from hisui.analysis.affine import PERIOD, AffineIndex, AffineIndices
from hisui.analysis.intervals import Interval, Known, intervals_of
from hisui.analysis.linear import Linear
from hisui.ir.exprs import MAX_EXTENT, Expr, Gather, const
from hisui.ir.types import I64
from vsoc.support.records import value_record


@value_record
class Footprint:
    """Along one axis, the unit at c reads within floor(c * scale) + low .. high."""

    scale: Fraction = Fraction(1)
    low: int = 0
    high: int = 0

    @classmethod
    def of(cls, index: AffineIndex) -> Footprint:
        offsets = [index.at(k) - k * index.advance // PERIOD for k in range(PERIOD)]
        return cls(index.scale, min(offsets), max(offsets))

    @property
    def radius(self) -> int:
        return max(-self.low, self.high)

    @property
    def is_bounded(self) -> bool:
        """Whether more than the range of a type or of a size limits it."""
        return self.radius < MAX_EXTENT // 2

    def length(self, units: int = 1) -> int:
        """Return the most pixels that a run of this many units reads."""
        return math.ceil((units - 1) * self.scale) + 1 + self.high - self.low

    def widened(self, low: int, high: int) -> Footprint:
        """Return the footprint after an offset from `low` to `high` is added to the index."""
        return Footprint(self.scale, self.low + low, self.high + high)


def union(parts: Iterable[Footprint]) -> Footprint | None:
    """Return a footprint that covers the parts, or None unless they advance at one pace."""
    parts = list(parts)
    scale, *others = {each.scale for each in parts}
    if others or scale <= 0:
        return None
    return Footprint(scale, min(each.low for each in parts), max(each.high for each in parts))


def footprints(coordinates: Sequence[Expr], reads: Sequence[Expr]) -> tuple[Footprint, ...] | None:
    """Return the footprint of some reads along each axis, as far as the program's text tells it.

    The result is None if one is a gather, or if along some axis they do not all follow the
    coordinate at one pace.
    """
    if any(isinstance(node, Gather) for node in reads):
        return None
    if any(node.buffer.rank != len(coordinates) for node in reads):
        return None
    found = []
    for axis, coordinate in enumerate(coordinates):
        along = _static_footprint(coordinate, frozenset(node.args[axis] for node in reads))
        if along is None:
            return None
        found.append(along)
    return tuple(found)


def is_bounded(coordinate: Expr, index: Expr) -> bool:
    """Return whether an index follows a coordinate, at a distance that the text limits."""
    found = _static_footprint(coordinate, frozenset([index]))
    return found is not None and found.is_bounded


@lru_cache(maxsize=1024)
def _static_footprint(coordinate: Expr, indices: frozenset[Expr]) -> Footprint | None:
    affine = AffineIndices(coordinate)
    known = {coordinate: Interval(0, 0, 0)} if coordinate.low >= 0 else {}
    inexact = [index for index in indices if affine.split(index)[1].terms]
    intervals = intervals_of(inexact, known, [coordinate.high + 1])
    return union(footprint(index, affine, 0, intervals) for index in indices)


def footprint(index: Expr, affine: AffineIndices, axis: int, intervals: Known) -> Footprint:
    """Return the footprint of one index, whose scale is 0 if it does not follow the coordinate.

    `intervals` may have what is known of the index and its parts in a particular run.
    """
    moving, offset = affine.split(index)
    found = Footprint.of(moving)
    for term, factor in offset.terms.items():
        interval = intervals.get(term)
        low, high, _ = interval if interval and interval.axis is None else Interval.of(term)
        found = found.widened(*sorted((low * factor, high * factor)))
    whole = intervals.get(index)
    if whole and whole.axis == axis:
        relative = Footprint(Fraction(1), whole.low, whole.high)
        if found.scale <= 0 or relative.length() < found.length():
            return relative
    return found


def offset_bounds(
    offset: Linear, term_bounds: Callable[[Expr], tuple[Expr, Expr] | None]
) -> tuple[Expr, Expr] | None:
    """Return the lowest and the highest value of an offset, given those of its terms as longs.

    The result is None if `term_bounds` knows none for some term.
    """
    lowest = highest = const(offset.constant, I64)
    for term, factor in offset.terms.items():
        bounds = term_bounds(term)
        if bounds is None:
            return None
        low, high = bounds if factor > 0 else reversed(bounds)
        lowest, highest = lowest + low * factor, highest + high * factor
    return lowest, highest
