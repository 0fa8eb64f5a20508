"""A sized structuring element as a few small passes that give the same pixels.

The border applies in each pass, so a pass sees nothing of what an earlier one would have found
beyond the image. A window on a line can therefore grow on each side only by multiples of what it
already covers on that side, counting the centre: a tap that falls outside then loses no pixel.
"""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from smil2freia.smil._elements import Shape

Offset = tuple[int, int]
MOST_PASSES, MOST_TAPS, LONGEST_OFFSET = 24, 32, 64
_PASS_IN_TAPS = 3  # what storing a row and starting a loop cost
_MOST_GROWTH = 5


class Pass(NamedTuple):
    """The extreme over these offsets. On the hexagonal grid they are those of an even row."""

    taps: tuple[Offset, ...]
    is_hexagonal: bool = False


class Box(NamedTuple):
    """How far a rectangle reaches from its centre."""

    left: int
    right: int
    up: int
    down: int

    def joined(self, other: Box) -> Box:
        """The one that does what both do in turn."""
        return Box(*(a + b for a, b in zip(self, other, strict=True)))


def as_box(shape: Shape, size: int) -> Box | None:
    points = set(shape.points)
    if (0, 0) not in points or (shape.odd and any(dy for _, dy in points)):
        return None
    xs, ys = zip(*points, strict=True)
    if len(points) != (max(xs) - min(xs) + 1) * (max(ys) - min(ys) + 1):
        return None
    return Box(-min(xs) * size, max(xs) * size, -min(ys) * size, max(ys) * size)


def box_passes(box: Box) -> list[Pass]:
    """Down the columns first, where an input's rows can be read without a margin."""
    return _line((0, 1), box.up, box.down) + _line((1, 0), box.left, box.right)


def passes_of(shape: Shape, size: int) -> list[Pass] | None:
    """None if they would be too many or reach too far."""
    ends = sorted(set(shape.points) - {(0, 0)})
    is_pair = len(ends) == 2 and _times(ends[0], -1, shape.odd) == ends[1]
    if box := as_box(shape, size):
        passes = box_passes(box)
    elif (0, 0) in shape.points and (len(ends) == 1 or is_pair):
        passes = _line(ends[-1], size * is_pair, size, shape.odd)
    else:
        passes = [Pass(tuple(sorted(set(shape.points))), shape.odd)] * min(size, MOST_PASSES + 1)
    return passes if are_small(passes) else None


def are_small(passes: list[Pass]) -> bool:
    return len(passes) <= MOST_PASSES and all(
        0 < len(taps) <= MOST_TAPS and max(abs(e) for tap in taps for e in tap) <= LONGEST_OFFSET
        for taps, _ in passes
    )


def _times(step: Offset, factor: int, is_hexagonal: bool) -> Offset:
    dx, dy = step
    half_pixels = (2 * dx + (dy & is_hexagonal)) * factor
    return half_pixels >> 1, dy * factor


@cache
def _growth(span: int, sides: int) -> tuple[int, tuple[int, ...]]:
    """The least cost, and the factors by which the passes lengthen a ray to `span` pixels."""
    if span == 1:
        return 0, ()
    choices = []
    for factor in range(2, min(span, _MOST_GROWTH) + 1):
        cost, earlier = _growth(-(-span // factor), sides)
        choices.append((cost + _PASS_IN_TAPS + 1 + sides * (factor - 1), (*earlier, factor)))
    return min(choices, key=lambda choice: (choice[0], choice[1][::-1]))


def _line(step: Offset, back: int, forth: int, is_hexagonal: bool = False) -> list[Pass]:
    """From `back` steps against this offset to `forth` steps along it."""
    passes, span = [], 1
    for factor in _growth(max(back, forth) + 1, 1 + bool(back and forth))[1]:
        distances = {
            sign * min(count * span, max(reach + 1 - span, 0))
            for sign, reach in ((-1, back), (1, forth))
            for count in range(factor)
        }
        taps = tuple(_times(step, each, is_hexagonal) for each in sorted(distances))
        passes.append(Pass(taps, is_hexagonal))
        span *= factor
    return passes
