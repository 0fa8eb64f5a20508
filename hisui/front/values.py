"""The values that names and expressions have during lowering, and C's rules for numbers."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from enum import Flag, auto

from hisui.errors import SourceError
from hisui.front.conversions import cast_number
from hisui.ir.exprs import Buffer, Expr, const
from hisui.ir.ops import LANDING_BORDERS, Border
from hisui.ir.statements import Order
from hisui.ir.types import BOOL, BY_NAME, F16, F32, F64, I32, I64, INT, U32, U64, Type
from hisui.signature import IMAGE_TYPES, NUMBER_TYPES, RASTERS, Port
from vsoc.support.diagnostics import Span
from vsoc.support.records import record, value_record

SCALAR_TYPES = {name: BY_NAME[dtype] for name, dtype in NUMBER_TYPES.items()}
TYPE_NAMES = SCALAR_TYPES | {name: BY_NAME[name] for name in IMAGE_TYPES}
BORDERS = tuple(each.value for each in LANDING_BORDERS)
DIRECTIONS = tuple(each.value for each in Order if each is not Order.ANY)
_CHANNELS = {1: "V", 2: "VA", 3: "RGB", 4: "RGBA"}
_PROMOTION_ORDER = (I32, INT, U32, I64, U64, F32, F64)


@record
class Slot:
    """What is known about a variable that holds numbers."""

    name: str
    declared: Type | None
    site: Hashable
    """Where it is made, and in which calls. It is the same in each lowering of a function."""


@record
class Quotient:
    """Marks the result of a division of integers, whose fraction is lost."""

    span: Span
    is_position: bool
    """Whether it looks like a centre or a cell, so that it may be measured against a real."""
    is_fraction: bool
    """Whether little else is left, as of `p / 255`. It then marks what is computed from it too."""

    def error(self) -> SourceError:
        hint = "write (float)a / b to keep the fraction, or (int)(a / b) to drop it"
        problem = "this divides integers and drops the fraction, but the result becomes a real"
        return SourceError(problem, self.span, hint=hint)


class Past(Flag):
    """What has been done to an integer that shows it to be a pattern of bits."""

    NONE = 0
    MULTIPLIED = auto()
    """By a constant such as hashes use."""
    XORED = auto()
    PACKED = auto()
    """Its last operation has joined fields of bits."""


@record
class Numbers:
    """A number, or a pixel value with one for each channel."""

    items: tuple[Expr, ...]
    is_pixel: bool = False
    literal: float | None = None
    """A float that is computed from literals alone, as the double that it is where it meets one."""
    is_variable: bool = False
    """Whether its items are IR variables that assignments may change."""
    slot: Slot | None = None
    """The variable whose value it is."""
    is_hash: bool = False
    """Whether it is an `int` that wraps: see hashes.py."""
    quotient: Quotient | None = None
    past: Past = Past.NONE
    powers: tuple[Expr, ...] = ()
    """Floats that come from `pow` of integers, as doubles. An integer or a double takes these."""

    @property
    def type(self) -> Type:
        return self.items[0].type

    def as_type(self, kind: Type) -> tuple[Expr, ...]:
        """Return the channels, cast to that type."""
        if self.literal is not None and kind is F64:
            return (const(self.literal, F64),)
        if self.powers and kind is not self.type:
            return tuple(cast_number(kind, item) for item in self.powers)
        if self.quotient and kind.is_real:
            raise self.quotient.error()
        return tuple(cast_number(kind, item) for item in self.items)

    def as_position(self) -> Numbers:
        """Return it for a sum or a comparison with a real, in which `width / 2` is as meant."""
        is_meant = self.quotient and self.quotient.is_position
        return replace(self, quotient=None) if is_meant else self


@record
class Grid:
    """An image, a volume or an array, with what is known about it at this point of the program."""

    buffer: Buffer
    width: Expr
    height: Expr
    rank: int = 0
    """The number of an array's axes. For an image this is 0."""
    border: Border = Border.CLAMP
    outside: Expr | None = None
    """The value of a constant border."""
    is_zero: bool = False
    table: tuple[tuple[Expr, ...], ...] | None = None
    """An array's content, where it is known: constants, or values that nothing changes."""
    depth: Expr | None = None
    """Only a volume has one."""
    is_border_set: bool = False
    """Whether the program has chosen the border, if only the usual one."""
    outer: tuple[Expr, ...] = ()
    """An array's extents after the width and the height, which are its last two lengths."""
    flat_table: Buffer | None = None
    """If such an array has a `table`, the buffer of two axes that holds those rows."""

    @property
    def sizes(self) -> tuple[Expr, ...]:
        """Its extent along each axis, from x on."""
        return self.width, self.height, *((self.depth,) if self.depth else self.outer)

    @property
    def shape(self) -> tuple[Expr, ...]:
        """An array's lengths, in the order of its indices."""
        return self.sizes[: self.rank][::-1]

    @property
    def kind(self) -> str:
        """The type that declares it."""
        return "array" if self.rank else "volume" if self.depth else "image"

    def port(self) -> Port:
        """Return its type as an argument or a result."""
        dtype = self.buffer.type.name
        if self.rank:
            return Port("array", dtype, rank=self.rank)
        border = repr(self.outside.value) if self.outside and self.outside.is_const else self.border
        return Port(self.kind, dtype, self.buffer.channels, border=str(border))

    def has_type_of(self, other: Grid) -> bool:
        """Tell whether the two have the same element type, channels and rank."""
        return self.port()._replace(border="") == other.port()._replace(border="")

    def is_like(self, other: Grid) -> bool:
        """Tell whether the two have the same type, channels and border."""
        return self.port() == other.port() and self.outside is other.outside


@dataclass(eq=False)
class Symbol:
    """A variable of the program. Units and boxes refer to an image through its symbol."""

    name: str
    value: Value
    depth: int
    """How many pixel or tile blocks were open where it was made."""
    is_constant: bool = False


@record
class Box:
    """A rectangle of an image, or a cuboid of a volume: a region, a tile or a window."""

    image: Symbol
    starts: tuple[Expr, ...]
    sizes: tuple[Expr, ...]
    tile: Unit | None = None
    """The unit of the tile block whose tile it is."""
    centre: Unit | None = None
    """The pixel that a window lies around. A window is not cut to the image."""
    cut_to: tuple[Expr, ...] | None = None
    """The size of the image when the box was cut to it."""

    @property
    def bounds(self) -> tuple[Expr, ...]:
        """The start and the stop along each axis in turn."""
        axes = zip(self.starts, self.sizes, strict=True)
        return tuple(edge for start, size in axes for edge in (start, start + size))


@dataclass(eq=False)
class Unit:
    """The pixel or tile of a block. It keeps the pixels at its own position in variables."""

    image: Symbol
    position: tuple[Expr, ...]
    may_write: bool
    centre: Unit | None = None
    offsets: tuple[Expr, ...] | None = None
    """Where a window's pixel lies, from the window's centre."""
    own: dict[Symbol, tuple[Expr, ...]] = field(default_factory=dict)
    """For each image, the variables that hold its channels at this position."""
    written: list[Symbol] = field(default_factory=list)
    is_tile: bool = False
    size: tuple[Expr, ...] | None = None
    """The size of an image that it is sure to lie in."""
    area: Box | None = None
    """What its block goes over, unless that is a window."""
    beside: Unit | None = None
    """The p of `other[p]`."""


@record
class StreamValue:
    """A stream. Its frames come as inputs of their own; emit() sends to `slot`, if it has one."""

    slot: int | None


@value_record
class Unset:
    """An output that has no value yet."""

    type: str


@record
class ImageList:
    """A list of images or volumes, some of which may have no value yet."""

    items: tuple[Grid | Unset, ...]


@record
class Range:
    """What a block over `range(...)` visits: from `start` to just before `stop`."""

    start: Expr
    stop: Expr
    step: Expr | None = None
    """None stands for 1."""


@record
class Pixels:
    """What a pixel block visits: a box, in any order or in the direction of a scan."""

    area: Box
    order: Order = Order.ANY


@record
class Tiles:
    """What a block over `tiles(...)` visits. The tuples have an item for each axis."""

    area: Box
    size: tuple[Expr, ...]
    counts: tuple[Expr, ...]


Domain = Range | Pixels | Tiles
Value = Numbers | Grid | ImageList | Box | Unit | StreamValue | Unset | Type | str


def number(expr: Expr) -> Numbers:
    return Numbers((expr,))


def promoted(kind: Type) -> Type:
    """Return the type that a channel or an element is read as."""
    return I64 if kind in (U32, U64) else operand_type(kind)


def operand_type(kind: Type) -> Type:
    """Return the type in which a number of that type is computed with."""
    return kind if kind in _PROMOTION_ORDER else F32 if kind is F16 else I32


def common_type(*values: Numbers) -> Type:
    """Return the type in which to compute with these operands."""
    kind = max((operand_type(each.type) for each in values), key=_PROMOTION_ORDER.index)
    items = (item for each in values for item in each.items)
    return I64 if kind is U32 and not all(U32.holds(e.low, e.high) for e in items) else kind


def array_type(*values: Numbers) -> Type:
    """Return the type of an array that is made of these values."""
    kind = promoted(common_type(*values))
    items = (item for each in values for item in each.items if item.is_const)
    return kind if kind is not INT else I32 if all(I32.holds(e.low, e.high) for e in items) else I64


def shortened(value: Numbers) -> Numbers:
    """Return an `int` in 32 bits if its bounds show that they hold it."""
    is_short = value.type is INT and all(I32.holds(each.low, each.high) for each in value.items)
    return converted(value, I32) if is_short else value


def type_name(kind: Type) -> str:
    """Return the name that a program has for the type."""
    kind = I32 if kind is INT else kind
    return next((name for name, each in SCALAR_TYPES.items() if each is kind), kind.name)


def with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def describe(value: Value) -> str:
    """Name the kind of a value, for an error."""
    match value:
        case Numbers(items, is_pixel):
            return f"a pixel value of {len(items)} channel(s)" if is_pixel else "a number"
        case Grid():
            return with_article(value.kind)
        case ImageList(items):
            return f"a list of {len(items)}"
        case Unset(kind):
            return f"{with_article(kind)} that has no value yet"
    nouns = {
        Box: "a box",
        Unit: "a pixel",
        StreamValue: "a stream",
        Type: "a type",
        str: "a keyword",
    }
    return nouns[type(value)]


def as_image(value: Value, span: Span) -> Grid:
    if not isinstance(value, Grid) or value.rank:
        raise SourceError(f"an image is needed here, not {describe(value)}", span)
    return value


def broadcast(items: tuple[Expr, ...], count: int, span: Span) -> tuple[Expr, ...]:
    """Return `count` channels. A number stands for every channel."""
    if len(items) not in (1, count):
        raise SourceError(f"unequal channel counts: {len(items)} and {count}", span)
    return items * (count // len(items))


def channelwise(function: Callable[..., Expr], span: Span, *operands: Numbers) -> Numbers:
    """Apply a function to each channel of the operands."""
    counts = sorted({len(each.items) for each in operands if each.is_pixel})
    if len(counts) > 1:
        raise SourceError(
            f"unequal channel counts: {counts[0]} and {counts[1]}",
            span,
            hint="use .V to take a grey pixel as a number" if counts[0] == 1 else None,
        )
    columns = (broadcast(each.items, max(counts, default=1), span) for each in operands)
    return Numbers(tuple(map(function, *columns)), bool(counts))


def converted(value: Numbers, kind: Type) -> Numbers:
    """Cast each channel to that type."""
    return Numbers(value.as_type(kind), value.is_pixel)


def with_doubles(
    result: Numbers, compute: Callable[[Type], Numbers], *operands: Numbers, keeps_whole: bool
) -> Numbers:
    """Let a float result remember its value in doubles, if its operands are exact in those.

    `keeps_whole` tells whether the operation makes whole numbers of whole numbers.
    """
    if result.type is not F32:
        return result
    integers = [each for each in operands if not each.type.is_real]
    reals = [each for each in operands if each.type.is_real]
    is_constant = all(not each.is_pixel and each.items[0].is_const for each in integers)
    if is_constant and all(each.literal is not None for each in reals):
        (double,) = compute(F64).items
        result = replace(result, literal=double.value) if double.is_const else result
    if keeps_whole and all(each.powers for each in reals):
        result = replace(result, powers=compute(F64).items)
    return result


def convert_implicitly(value: Numbers, kind: Type, span: Span) -> tuple[Expr, ...]:
    """Convert without a cast, which cannot make a real into an integer."""
    if value.type.is_real and not kind.is_real and kind is not BOOL:
        raise SourceError(
            f"a {type_name(value.type)} needs a cast to become {type_name(kind)}",
            span,
            hint="write ({0})x to truncate, or ({0})round(x) for the nearest".format(
                type_name(kind)
            ),
        )
    return value.as_type(kind)


def channel_index(name: str, count: int, span: Span) -> int:
    """Return the position of a channel such as "G" in a pixel of `count` channels."""
    if count not in _CHANNELS:
        problem = f"there is no channel .{name}: this has {count} channels, without names"
        raise SourceError(problem, span, hint="write .C[i]")
    if len(name) == 1 and name in _CHANNELS[count]:
        return _CHANNELS[count].index(name)
    have = " ".join(f".{letter}" for letter in _CHANNELS[count])
    if name in ("R", "G", "B", "A", "V"):
        raise SourceError(f"there is no channel .{name}: this has {count} channel(s), {have}", span)
    raise SourceError(f"a pixel has no member '{name}'", span, hint=f"it has {have} and .C[i]")


def require_kind(value: Value, declared: str, span: Span) -> None:
    """Refuse a value that is not of the declared kind."""
    fits = {
        **dict.fromkeys((*RASTERS, "array"), isinstance(value, Grid) and value.kind == declared),
        "pixel": isinstance(value, Unit | Numbers),
        "box": isinstance(value, Box),
        "list": isinstance(value, ImageList),
        "volume list": isinstance(value, ImageList)
        and all(isinstance(each, Unset) or each.kind == "volume" for each in value.items),
        "stream": isinstance(value, StreamValue),
    }
    if not fits.get(declared, isinstance(value, Unit | Numbers)):
        hint = None
        if declared == "image" and isinstance(value, Grid) and value.kind == "volume":
            hint = "declare a (volume); the library's functions of volumes end in 3D, as Gaussian3D"
        problem = f"({declared}) is declared here, but this is {describe(value)}"
        raise SourceError(problem, span, hint=hint)
