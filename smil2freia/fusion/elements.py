"""A sized structuring element as a few small passes that give the same pixels.

The border applies in each pass, so a pass sees nothing of what an earlier one would have found
beyond the image. Along a row or a column, a tap that falls outside can read the edge instead, whose
window has all that its own had: n taps then make a window n times as long. That fails on a slant,
and with a border value that counts. There a window grows on each side only by multiples of what it
already covers on that side, counting the centre, so that a tap outside loses no pixel.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

from smil2freia.ops.shapes import Shape

Offset = tuple[int, int]
MAX_PASSES, MAX_TAPS, MAX_OFFSET = 24, 32, 128
_PASS_IN_TAPS = 3  # what storing a row and starting a loop cost
_MAX_GROWTH, _MAX_CLAMPED_GROWTH = 5, 7


class Pass(NamedTuple):
    """A minimum or maximum over some offsets. On the hexagonal grid they are an even row's."""

    taps: tuple[Offset, ...]
    is_hexagonal: bool = False
    is_clamped: bool = False
    """Whether a tap outside the image reads the nearest pixel, and not the border's value."""


class Box(NamedTuple):
    """How far a rectangle reaches from its centre."""

    left: int
    right: int
    up: int
    down: int

    def joined(self, other: Box) -> Box:
        """Return the rectangle that does what these two do one after the other."""
        return Box(*(a + b for a, b in zip(self, other, strict=True)))


def as_box(shape: Shape, size: int) -> Box | None:
    """Return the rectangle that the element is, if it is one and holds its centre."""
    points = set(shape.points)
    if (0, 0) not in points or (shape.odd and any(dy for _, dy in points)):
        return None
    xs, ys = zip(*points, strict=True)
    if len(points) != (max(xs) - min(xs) + 1) * (max(ys) - min(ys) + 1):
        return None
    return Box(-min(xs) * size, max(xs) * size, -min(ys) * size, max(ys) * size)


def box_passes(box: Box, has_border: bool = False) -> list[Pass] | None:
    """Return a rectangle's passes, or None if they would be too many or too long.

    They go down the columns first, where an input's rows can be read without a margin.
    """
    if max(box) > 2 * MAX_OFFSET:
        return None
    line = _line if has_border else _clamped_line
    return _if_small(line((0, 1), box.up, box.down) + line((1, 0), box.left, box.right))


def passes_of(shape: Shape, size: int, has_border: bool = False) -> list[Pass] | None:
    """Return an element's passes, or None if they would be too many or reach too far.

    Without a border, what is outside the image does not count.
    """
    if box := as_box(shape, size):
        return box_passes(box, has_border)
    ends = sorted(set(shape.points) - {(0, 0)})
    is_pair = len(ends) == 2 and _times(ends[0], -1, shape.odd) == ends[1]
    if (0, 0) in shape.points and (len(ends) == 1 or is_pair):
        return _if_small(_line(ends[-1], size if is_pair else 0, size, shape.odd))
    step = Pass(tuple(sorted(set(shape.points))), shape.odd, not has_border and _may_clamp(shape))
    return _if_small([step] * min(size, MAX_PASSES + 1))


def _may_clamp(shape: Shape) -> bool:
    """Return whether a point that moves towards the centre, on either axis, stays inside."""
    for parity in (0, 1) if shape.odd else (0,):
        points = {(dx + (parity & dy), dy) for dx, dy in shape.points}
        for dx, dy in points:
            if not {(_nearer_zero(dx), dy), (dx, _nearer_zero(dy))} <= points:
                return False
    return True


def _nearer_zero(number: int) -> int:
    return number - 1 if number > 0 else min(number + 1, 0)


def _if_small(passes: list[Pass]) -> list[Pass] | None:
    is_small = len(passes) <= MAX_PASSES and all(
        0 < len(taps) <= MAX_TAPS and max(abs(e) for tap in taps for e in tap) <= MAX_OFFSET
        for taps in (each.taps for each in passes)
    )
    return passes if is_small else None


def _times(step: Offset, factor: int, is_hexagonal: bool) -> Offset:
    """Return the offset that this many steps add up to."""
    dx, dy = step
    shift = dy % 2 if is_hexagonal else 0
    half_pixels = (2 * dx + shift) * factor
    return half_pixels >> 1, dy * factor


@cache
def _growth(span: int, sides: int) -> tuple[float, tuple[int, ...]]:
    """Return the least cost, and the factors by which passes lengthen a ray to `span` pixels."""
    if span == 1:
        return 0, ()
    choices = []
    for factor in range(2, min(span, _MAX_GROWTH) + 1):
        cost, earlier = _growth(math.ceil(span / factor), sides)
        choices.append((cost + _PASS_IN_TAPS + 1 + sides * (factor - 1), (*earlier, factor)))
    return min(choices, key=lambda choice: (choice[0], choice[1][::-1]))


def _line(step: Offset, back: int, forth: int, is_hexagonal: bool = False) -> list[Pass]:
    """Return the passes for a line from `back` steps against an offset to `forth` along it."""
    passes, span = [], 1
    for factor in _growth(max(back, forth) + 1, 2 if back and forth else 1)[1]:
        distances = {
            sign * min(count * span, max(reach + 1 - span, 0))
            for sign, reach in ((-1, back), (1, forth))
            for count in range(factor)
        }
        taps = tuple(_times(step, each, is_hexagonal) for each in sorted(distances))
        passes.append(Pass(taps, is_hexagonal))
        span *= factor
    return passes


@cache
def _widening(span: int, back: int, forth: int) -> tuple[float, tuple[tuple[int, ...], ...]]:
    """Return the least cost, and each pass's distances, to lengthen a window at its ends."""
    if not (back or forth):
        return 0, ()
    choices: list[tuple[float, tuple[tuple[int, ...], ...]]] = []
    if back + forth <= (_MAX_CLAMPED_GROWTH - 1) * span:  # in one pass
        distances = (*range(-back, forth, span), forth)
        penalty = 0 if 0 in distances else 0.5  # a tie goes to a pass that has its centre
        choices.append((_PASS_IN_TAPS + len(distances) + penalty, (distances,)))
    low = high = 0
    taps = [0]
    while len(taps) < _MAX_CLAMPED_GROWTH and (low < back or high < forth):
        if back - low > forth - high:
            low = min(low + span, back)
            taps.insert(0, -low)
        else:
            high = min(high + span, forth)
            taps.append(high)
        cost, later = _widening(span + low + high, back - low, forth - high)
        choices.append((_PASS_IN_TAPS + len(taps) + cost, (tuple(taps), *later)))
    return min(choices, key=lambda choice: choice[0])


def _clamped_line(step: Offset, back: int, forth: int) -> list[Pass]:
    return [
        Pass(tuple(_times(step, each, False) for each in distances), is_clamped=True)
        for distances in _widening(1, back, forth)[1]
    ]
