"""The value of a structuring element, as the engine and the compiler take it."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

MAX_SIZE = 2**32 - 1


class Shape(NamedTuple):
    """Offsets in order, whether they lie on the hexagonal grid, and how often they are applied."""

    points: tuple[tuple[int, int], ...]
    odd: bool
    size: int

    @property
    def has_centre(self) -> bool:
        return (0, 0) in self.points

    def resized(self, size: int) -> Shape:
        return Shape(self.points, self.odd, size)

    def with_point(self, dx: int, dy: int) -> Shape:
        return self if (dx, dy) in self.points else self._replace(points=(*self.points, (dx, dy)))

    def with_centre(self) -> Shape:
        return self.with_point(0, 0)

    @lru_cache(64)  # noqa: B019  (it keeps only 64 shapes alive)
    def transposed(self) -> Shape:
        """Return the reflection through the centre."""
        return self._replace(points=tuple((-dx - (dy & self.odd), -dy) for dx, dy in self.points))


# SMIL numbers the offsets of these two in this order: the centre, then against the clock.
SQUARE = Shape(
    ((0, 0), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1)), False, 1
)
HEXAGON = Shape(((0, 0), (1, 0), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1)), True, 1)
CROSS = Shape(((0, 0), (1, 0), (-1, 0), (0, -1), (0, 1)), False, 1)


def kernel_of(shape: Shape) -> tuple[int, ...] | None:
    """Return the nine entries of FREIA's 3x3 kernel, or None if they cannot hold the offsets."""
    entries = [0] * 9
    for dx, dy in shape.points:
        column = dx + 1 if shape.odd and dy else dx
        if max(abs(dx), abs(column), abs(dy)) > 1:
            return None
        entries[3 * dy + column + 4] = 1
    return tuple(entries)


def kernel_entries(shape: Shape) -> tuple[int, ...]:
    """Return the nine entries of FREIA's kernel, which are all 0 if the offsets do not fit."""
    return kernel_of(shape) or (0,) * 9


def plain_shape(shape: Shape) -> Shape:
    """Return the canonical form, for operators to which the order of the offsets means nothing."""
    is_one_row = all(dy == 0 for _, dy in shape.points)
    return Shape(tuple(sorted(shape.points)), shape.odd and not is_one_row, 1)


def is_symmetric(shape: Shape) -> bool:
    """Tell whether a reflection through the centre gives the same offsets."""
    return plain_shape(shape) == plain_shape(shape.transposed())
