"""Structuring elements, and the pairs of them that hit-or-miss transforms take."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from smil2freia import _core
from smil2freia.ops.shapes import CROSS, HEXAGON, MAX_SIZE, SQUARE, Shape
from smil2freia.ops.status import ArgumentError, whole_number

_LONGEST_LINE = 2**20


class Point(NamedTuple):
    """An offset in pixels, to the right and down."""

    x: int
    y: int


class StrElt:
    """Offsets in order, a size, and a flag `odd` for the hexagonal grid.

    StrElt(), StrElt(size)        no offsets yet
    StrElt(odd, numbers[, size])  the offsets with these numbers
    StrElt(other)                 a copy
    """

    __module__ = "smil2freia.smil"
    _shape = Shape((), False, 1)

    def __init__(self, *arguments: Any) -> None:
        match arguments:
            case []:
                pass
            case [StrElt() as other]:
                self._shape = other._shape
            case [size]:
                self.size = size
            case [bool(odd), Iterable() as numbers, *size] if len(size) <= 1:
                self.odd, self.size = odd, size[0] if size else 1
                for number in numbers:
                    self.addPoint(number)
            case _:
                raise ArgumentError("StrElt takes nothing, or a bool and the numbers of offsets")

    @property
    def size(self) -> int:
        """How many times the offsets are applied."""
        return self._shape.size

    @size.setter
    def size(self, size: int) -> None:
        self._shape = self._shape.resized(whole_number(size, 0, MAX_SIZE, "an element's size"))

    @property
    def odd(self) -> bool:
        """Whether it is on the hexagonal grid, whose odd rows lie to the right."""
        return self._shape.odd

    @odd.setter
    def odd(self, odd: bool) -> None:
        self._shape = self._shape._replace(odd=bool(odd))

    @property
    def points(self) -> tuple[Point, ...]:
        """The offsets, in their order."""
        return tuple(Point(*each) for each in self._shape.points)

    def getSize(self) -> int:
        """Return the attribute `size`."""
        return self.size

    def addPoint(self, *point: int) -> None:
        """Add an offset, by dx and dy or by its number."""
        if len(point) == 1:
            numbered = (HEXAGON if self.odd else SQUARE).points
            point = numbered[whole_number(point[0], 0, len(numbered) - 1, "an offset's number")]
        if len(point) not in (2, 3) or any(point[2:]):
            raise ArgumentError("addPoint takes dx and dy, or the number of an offset")
        limit = _core.MAX_EXTENT - 1
        dx, dy = (whole_number(each, -limit, limit, "an offset") for each in point[:2])
        self._shape = self._shape.with_point(dx, dy)

    def __call__(self, size: int = 1, /) -> StrElt:
        """Return a copy with this size instead."""
        result = self.clone()
        result.size = size
        return result

    def clone(self) -> StrElt:
        """Return a copy."""
        return element_of(self._shape)

    def transpose(self) -> StrElt:
        """Return a copy that is reflected through the centre."""
        return element_of(self._shape.transposed())

    def merge(self, other: StrElt, /) -> StrElt:
        """Return a copy that also has the other's offsets."""
        shape = shape_of(other)
        if shape.odd != self.odd:
            raise ArgumentError("elements on the square and the hexagonal grid cannot be merged")
        return self._with((*self._shape.points, *shape.points))

    def noCenter(self) -> StrElt:
        """Return a copy without the offset (0, 0)."""
        return self._with(each for each in self._shape.points if each != (0, 0))

    def homothety(self, size: int, /) -> StrElt:
        """Return an element of size 1 with the offsets that 1 to `size` steps reach."""
        return self._with(_core.reached(self(size)._shape))(1)

    def _with(self, points: Iterable[tuple[int, int]]) -> StrElt:
        return element_of(self._shape._replace(points=tuple(dict.fromkeys(points))))

    def __repr__(self) -> str:
        grid = "hexagonal" if self.odd else "square"
        return f"<StrElt of size {self.size} on the {grid} grid: {list(self._shape.points)}>"


def element_of(shape: Shape) -> StrElt:
    """Return a new element with this value."""
    element = object.__new__(StrElt)
    element._shape = shape
    return element


def shape_of(element: object) -> Shape:
    """Return an element's value. Raise ArgumentError for anything else."""
    if not isinstance(element, StrElt):
        raise ArgumentError(f"expected a structuring element, not {type(element).__name__}")
    return element._shape


class _Stock(StrElt):
    def __init__(self, size: int = 1, /) -> None:
        self.size = size


class SquSE(_Stock):
    """The 3x3 square."""

    _shape = SQUARE


class SquSE0(_Stock):
    """The 3x3 square without its centre."""

    _shape = Shape(SQUARE.points[1:], False, 1)


class HexSE(_Stock):
    """The hexagon: a pixel and its six neighbours."""

    _shape = HEXAGON


class HexSE0(_Stock):
    """The hexagon without its centre."""

    _shape = Shape(HEXAGON.points[1:], True, 1)


class CrossSE(_Stock):
    """A pixel and its four nearest neighbours."""

    _shape = CROSS


class HorizSE(_Stock):
    """Three pixels in a row."""

    _shape = StrElt(False, (0, 1, 5))._shape


class VertSE(_Stock):
    """Three pixels in a column."""

    _shape = StrElt(False, (0, 3, 7))._shape


sSE, sSE0, hSE, hSE0, cSE = SquSE, SquSE0, HexSE, HexSE0, CrossSE


def _rounded(value: float) -> int:
    """Round halves away from 0. Adding 0.5 would also round up the float just below a half."""
    fraction, whole = math.modf(value)
    return int(whole) + int(2 * fraction)


def _segment(length: float, angle: float) -> list[tuple[int, int]]:
    """Return a line's offsets from (0, 0), or rising if it lies on an axis. Ties go leftwards."""
    x, y = _rounded(length * math.cos(angle)), _rounded(-length * math.sin(angle))
    (left, start), rise = ((x, y), -y) if x < 0 else ((0, 0), y)
    steps = max(abs(x), abs(y), 1)

    def part(step: int, whole: int) -> int:
        return (2 * step * abs(whole) + steps - 1) // (2 * steps)

    sign = -1 if rise < 0 else 1
    points = [(left + part(step, x), start + sign * part(step, y)) for step in range(steps + 1)]
    if x == 0 or y == 0:
        return sorted(points)
    return points[::-1] if x < 0 else points


def LineSE(length: int, angle: float, /) -> StrElt:
    """Return a segment from the centre, with both ends. The angle is anticlockwise, in radians."""
    return StrElt()._with(_segment(whole_number(length, 0, _LONGEST_LINE, "a length"), angle))


def CenteredLineSE(length: int, angle: float = 0, /) -> StrElt:
    """Return a segment through the centre. The angle is anticlockwise, in radians."""
    half = _segment(whole_number(length, 0, _LONGEST_LINE, "a length") / 2, angle)
    # Each offset is followed by its reflection, as in SMIL: the order decides ties in flooding.
    return StrElt()._with(point for dx, dy in half for point in ((dx, dy), (-dx, -dy)))


_default = element_of(SQUARE)


def getDefaultSE() -> StrElt:
    """Return the default element itself: a later setDefaultSE changes what this has returned."""
    return _default


def setDefaultSE(element: StrElt, /) -> None:
    """Choose the element of the calls that name none. At first it is SquSE()."""
    _default._shape = shape_of(element)


class Morpho:
    """SMIL's other place for the default element."""

    getDefaultSE = staticmethod(getDefaultSE)
    setDefaultSE = staticmethod(setDefaultSE)


class CompStrElt:
    """What must fit in the foreground, and what in the background."""

    def __init__(self, foreground: StrElt, background: StrElt, /) -> None:
        self.fgSE, self.bgSE = element_of(shape_of(foreground)), element_of(shape_of(background))

    def __or__(self, other: CompStrElt | CompStrEltList) -> CompStrEltList:
        return CompStrEltList(self) | other

    def __repr__(self) -> str:
        return f"CompStrElt({self.fgSE}, {self.bgSE})"


class CompStrEltList:
    """Pairs in order. `|` joins two lists."""

    def __init__(self, pairs: CompStrElt | Iterable[CompStrElt] = (), /) -> None:
        self._pairs = [pairs] if isinstance(pairs, CompStrElt) else list(pairs)
        if not all(isinstance(each, CompStrElt) for each in self._pairs):
            raise ArgumentError("a list of pairs holds only CompStrElt")

    def add(self, *pair: Any) -> None:
        """Append a CompStrElt, or a pair of two elements."""
        self._pairs += CompStrEltList(CompStrElt(*pair) if len(pair) == 2 else pair)

    def __or__(self, other: CompStrElt | CompStrEltList) -> CompStrEltList:
        return CompStrEltList([*self, *CompStrEltList(other)])

    def __iter__(self) -> Iterator[CompStrElt]:
        return iter(self._pairs)

    def __len__(self) -> int:
        return len(self._pairs)

    def __getitem__(self, index: int) -> CompStrElt:
        return self._pairs[index]


def _letter(name: str, odd: bool, *patterns: str) -> Callable[..., CompStrEltList]:
    """Make a letter of Golay's alphabet. A pattern numbers offsets, as foreground/background."""
    around = 6 if odd else 8

    def turned(digits: str, by: int) -> StrElt:
        return StrElt(
            odd, [(int(each) - 1 + by) % around + 1 if int(each) else 0 for each in digits]
        )

    def turns(count: int = 1, /) -> CompStrEltList:
        step = around // whole_number(count, 1, around, "the number of turns")
        return CompStrEltList(
            CompStrElt(*(turned(digits, turn * step) for digits in pattern.split("/")))
            for pattern in patterns
            for turn in range(count)
        )

    grid = "hexagonal" if odd else "square"
    turns.__doc__ = f"Return {name} on the {grid} grid, in `count` evenly spaced directions."
    return turns


HMT_sL1 = _letter("Golay's L1", False, "812/456")
HMT_sL2 = _letter("Golay's L2", False, "13/567")
HMT_sM = _letter("Golay's M", False, "18/3456")
HMT_sD = _letter("Golay's D", False, "3456/18")
HMT_sE = _letter("Golay's E", False, "34567/0")
HMT_sI = _letter("Golay's I", False, "0/12345678")
HMT_sLineEnd = _letter("a line's end", False, "01/34567")
HMT_sLineJunc = _letter("a junction", False, "0146/5", "0135/24")
HMT_hL = _letter("Golay's L", True, "12/45")
HMT_hM = _letter("Golay's M", True, "1/345")
HMT_hD = _letter("Golay's D", True, "345/1")
HMT_hE = _letter("Golay's E", True, "3456/0")
HMT_hI = _letter("Golay's I", True, "0/123456")
