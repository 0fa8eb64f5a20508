"""The segment test FAST-9 (Rosten and Drummond) finds interest points without any multiplication.

A pixel is a corner if 9 neighbouring pixels of the 16 on a circle of radius 3 around it are all
brighter than it by more than the threshold, or all darker.
"""

from __future__ import annotations

from typing import Any

from vsoc.library.element import Element, Settings, Traits
from vsoc.translate.context import emitter
from vsoc.translate.namespaces import simd
from vsoc.translate.pe import pe
from vsoc.translate.storage import Parameter, checked

_QUARTER = ((0, -3), (1, -3), (2, -2), (3, -1))
_HALF = (*_QUARTER, *((-y, x) for x, y in _QUARTER))
_CIRCLE = (*_HALF, *((-x, -y) for x, y in _HALF))
_THRESHOLDS = (0, 255)


class Corners(Element):
    """A corner's strength from 1 to 255, and 0 elsewhere. The edge of the region repeats.

    The strength is the mean distance of the circle's values from the centre's. With `suppress`, a
    corner gives way to a stronger one among its 8 neighbours, or to an equal one that is read
    before it; so there is none in the first row or column. The skeleton's option is "threshold".
    """

    def __init__(self, threshold: int = 20, *, suppress: bool = True) -> None:
        level = checked(threshold, _THRESHOLDS, "the threshold for corners")
        self._threshold = Parameter(level, low=_THRESHOLDS[0], high=_THRESHOLDS[1])
        self._suppress = bool(suppress)

    def __repr__(self) -> str:
        return "filters.Corners"

    def _traits(self) -> Traits:
        return Traits(self.__call__, option=("threshold", self._set))

    def _set(self, threshold: Any, /) -> Settings:
        return {self._threshold: threshold}

    @simd.assign()
    def __call__(self, v: Any) -> Any:
        """On simd, return each pixel's strength as a pe.u8."""
        brighter, darker, contrast = _around(v, self._threshold)
        is_corner = (_nine_in_a_row(brighter) | _nine_in_a_row(darker)) != 0
        strength = pe.u8(max(min(contrast >> 4, 255), 1)) & -is_corner
        return _peaks(strength) if self._suppress else strength


@simd.macro()
def _around(v: Any, threshold: Any) -> tuple[Any, Any, Any]:
    """Return a bit for each brighter and each darker pixel around, and the distances' sum."""
    held = emitter("corners").capture
    rows = {0: v}
    for y in 1, 2, 3:
        rows[y] = held(pe.below(rows[y - 1]))
    for y in -1, -2, -3:
        rows[y] = held(pe.above(rows[y + 1]))
    high, low = held(pe.add_sat(v, threshold)), held(pe.sub_sat(v, threshold))
    brighter = darker = contrast = pe.u16(0)
    for x, y in _CIRCLE:
        value = rows[y]
        for _ in range(abs(x)):
            value = (pe.right if x > 0 else pe.left)(value)
        value = held(value)
        brighter, darker = held(brighter << 1 | (value > high)), held(darker << 1 | (value < low))
        contrast = held(contrast + pe.absdiff(value, v))
    return brighter, darker, contrast


@simd.assign()
def _nine_in_a_row(bits: Any) -> Any:
    """Return a value that is not 0 if the ring of 16 bits has nine set in a row."""
    bits &= _turned(bits, 1)
    bits &= _turned(bits, 2)
    bits &= _turned(bits, 4)
    return bits & _turned(bits, 1)


@simd.macro()
def _turned(bits: Any, places: int) -> Any:
    return bits << places | bits >> 16 - places


@simd.assign()
def _peaks(strength: Any) -> Any:
    """Keep the strengths that are the largest among their 8 neighbours, and clear the others."""
    left = pe.left(strength)
    row = max(left, strength, pe.right(strength))
    is_peak = (strength > max(pe.above(row), left)) & (strength >= max(row, pe.below(row)))
    return strength & -is_peak
