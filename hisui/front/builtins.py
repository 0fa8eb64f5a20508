"""The built-ins. Each is defined here once: its name, its arguments and its meaning in the IR.

The check for unknown names, the hints and the errors about arguments all follow from the tables
that the decorators fill. A built-in that is made of IR operations runs on every target.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from hisui.errors import SourceError
from hisui.front import arrays, lists, sorting
from hisui.front.evaluator import Evaluator
from hisui.front.operators import apply_op, with_fraction
from hisui.front.overflow import fits
from hisui.front.ranges import with_step
from hisui.front.syntax import Call, Expression, ForEach
from hisui.front.values import (
    DIRECTIONS,
    SCALAR_TYPES,
    Box,
    Domain,
    Grid,
    ImageList,
    Numbers,
    Pixels,
    Range,
    Tiles,
    Unit,
    Value,
    as_image,
    channelwise,
    common_type,
    converted,
    describe,
    number,
    operand_type,
    shortened,
    with_doubles,
)
from hisui.ir import mathlib
from hisui.ir import statements as s
from hisui.ir.exprs import (
    DEPTH,
    HEIGHT,
    MAX_CHANNELS,
    MAX_EXTENT,
    WIDTH,
    ZERO,
    Expr,
    assume,
    cast,
    const,
    convert,
    make,
    select,
)
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, F32, F64, I32, I64, INT, U32, U64, Type
from vsoc.support.records import value_record

_TWO_OR_MORE = range(2, 1 << 30)
_LowerFunction = Callable[[Evaluator, Call], Value]
_LowerDomain = Callable[[Evaluator, Call, ForEach], Domain]
_Formula = TypeVar("_Formula", bound=Callable[..., Expr])


@value_record
class BuiltinFunction:
    """A built-in that gives a value."""

    counts: Sequence[int]
    """The numbers of arguments that it takes."""
    lower: _LowerFunction
    usage: str | None = None
    """The hint for a wrong number of arguments."""


@value_record
class BuiltinDomain:
    """A built-in that stands after the @ of a block."""

    counts: Sequence[int]
    unit_types: Sequence[str]
    lower: _LowerDomain


FUNCTIONS: dict[str, BuiltinFunction] = {}
DOMAINS: dict[str, BuiltinDomain] = {}


def call(evaluator: Evaluator, node: Call) -> Value:
    """Lower a call of a built-in that stands in an expression."""
    if node.function not in FUNCTIONS:
        where = "after the @ of a block" if node.function in DOMAINS else "as a statement"
        raise SourceError(f"{node.function}() stands only {where}", node.span)
    builtin = FUNCTIONS[node.function]
    _check_count(node, builtin.counts, builtin.usage)
    return builtin.lower(evaluator, node)


def domain(evaluator: Evaluator, node: Call, block: ForEach) -> Domain | None:
    """Lower the call after a block's @, or return None if it has no units of the block's type."""
    builtin = DOMAINS[node.function]
    _check_count(node, builtin.counts)
    return builtin.lower(evaluator, node, block) if block.unit_type in builtin.unit_types else None


def _check_count(node: Call, counts: Sequence[int], usage: str | None = None) -> None:
    if len(node.arguments) not in counts:
        wanted = "two or more" if counts is _TWO_OR_MORE else " or ".join(map(str, counts))
        problem = f"{node.function}() takes {wanted} argument(s), not {len(node.arguments)}"
        raise SourceError(problem, node.span, hint=usage)


def _function(
    name: str, counts: Sequence[int], usage: str | None = None
) -> Callable[[_LowerFunction], _LowerFunction]:
    """Define a built-in that lowers its arguments by itself."""

    def define(lower: _LowerFunction) -> _LowerFunction:
        FUNCTIONS[name] = BuiltinFunction(counts, lower, usage)
        return lower

    return define


def _channelwise(
    name: str, counts: Sequence[int] = (1,), *, on_reals: bool = False
) -> Callable[[_Formula], _Formula]:
    """Define a built-in by its formula for one channel, whose operands have their common type.

    With `on_reals`, ints become floats and longs become doubles.
    """

    def define(formula: _Formula) -> _Formula:
        @_function(name, counts)
        def lower_call(evaluator: Evaluator, node: Call) -> Numbers:
            operands = [evaluator.numbers(each) for each in node.arguments]
            kind = common_type(*operands)
            if not on_reals:
                operands = [each.as_position() for each in operands]
            elif not kind.is_real:
                kind = F32 if kind in (I32, INT) else F64

            def compute(kind: Type) -> Numbers:
                return channelwise(formula, node.span, *(converted(it, kind) for it in operands))

            keeps_whole = name == "pow" or not on_reals
            result = with_doubles(compute(kind), compute, *operands, keeps_whole=keeps_whole)
            is_bound = name in ("min", "max", "clamp")
            return with_fraction(shortened(result), *operands) if is_bound else shortened(result)

        return formula

    return define


def _domain(
    name: str, counts: Sequence[int], unit_types: Sequence[str]
) -> Callable[[_LowerDomain], _LowerDomain]:
    """Define a built-in that a block with one of those types of unit can go over."""

    def define(lower: _LowerDomain) -> _LowerDomain:
        DOMAINS[name] = BuiltinDomain(counts, unit_types, lower)
        return lower

    return define


# ---- Arithmetic ----


@_channelwise("min", _TWO_OR_MORE)
def _min(*operands: Expr) -> Expr:
    return functools.reduce(functools.partial(make, Op.MIN), operands)


@_channelwise("max", _TWO_OR_MORE)
def _max(*operands: Expr) -> Expr:
    return functools.reduce(functools.partial(make, Op.MAX), operands)


@_channelwise("clamp", (3,))
def _clamp(x: Expr, low: Expr, high: Expr) -> Expr:
    return _min(_max(x, low), high)


@_function("abs", (1,))
def _abs(evaluator: Evaluator, node: Call) -> Numbers:
    value = evaluator.numbers(node.arguments[0])
    result = apply_op(Op.ABS, operand_type(value.type), node.span, value)
    return replace(result, quotient=value.quotient)


@_channelwise("floor")
def _floor(x: Expr) -> Expr:
    return make(Op.FLOOR, x) if x.type.is_real else x


@_channelwise("ceil")
def _ceil(x: Expr) -> Expr:
    # Negation is exact, so this also gives -0.0 between -1 and 0.
    return make(Op.NEG, _floor(make(Op.NEG, x))) if x.type.is_real else x


@_channelwise("round")
def _round(x: Expr) -> Expr:
    return make(Op.ROUND, x) if x.type.is_real else x


@_channelwise("sqrt", on_reals=True)
def _sqrt(x: Expr) -> Expr:
    return make(Op.SQRT, x)


@_channelwise("fma", (3,), on_reals=True)
def _fma(a: Expr, b: Expr, c: Expr) -> Expr:
    return make(Op.FMA, a, b, c)


@_channelwise("sign")
def _sign(x: Expr) -> Expr:
    if not x.type.is_real:
        return _clamp(x, const(-1 if x.type.is_signed else 0, x.type), const(1, x.type))
    return select(x > 0, const(1, x.type), select(x < 0, const(-1, x.type), x))


@_channelwise("isnan")
def _isnan(x: Expr) -> Expr:
    return make(Op.NE, x, x)


@_function("popcount", (1,))
def _popcount(evaluator: Evaluator, node: Call) -> Numbers:
    value = evaluator.numbers(node.arguments[0])
    if value.type.is_real:
        raise SourceError("popcount() needs an integer", node.span, hint="cast, as in (int)x")
    return channelwise(_count_bits, node.span, converted(value, common_type(value)))


def _count_bits(x: Expr) -> Expr:
    """Add neighbouring fields of 1, 2, 4... bits, as far as the value's range needs."""
    if x.type is INT and I32.holds(x.low, x.high):
        x = cast(I32, x)
    elif x.type is INT:  # a negative int has 32 bits, if they hold it
        x = select((x < 0) & (x >= I32.low), x & U32.high, x)
    bits = x.type.bits if x.low < 0 else max(8, 1 << (x.high.bit_length() - 1).bit_length())
    ones = (1 << bits) - 1
    for width in (1, 2, 4):
        mask = ones // ((1 << width) + 1)  # 0x55..., 0x33..., 0x0f...
        x = (x & mask) + (x >> width & mask)
    for width in (8, 16, 32):
        if width < bits:
            x += x >> width  # no byte carries into the next
    return cast(I32, x & 127)


for _name, _count in mathlib.ARITY.items():
    _channelwise(_name, (_count,), on_reals=True)(functools.partial(mathlib.call, _name))


# ---- Images, arrays and boxes ----


def _check_axes(node: Call, count: int, sizes: Sequence[Expr], forms: tuple[str, str]) -> None:
    """Refuse a call for `count` axes on something with those sizes. `forms` are its two usages."""
    if count != len(sizes):
        noun, form = ("an image", forms[0]) if len(sizes) == 2 else ("a volume", forms[1])
        problem = f"{node.function}() has arguments for {count} axes, but {noun} has {len(sizes)}"
        raise SourceError(problem, node.span, hint=f"write {form}")


@_function("sample", (3, 4))
def _sample(evaluator: Evaluator, node: Call) -> Numbers:
    symbol, grid = evaluator.image(node.arguments[0])
    position = [evaluator.scalar(part).as_position() for part in node.arguments[1:]]
    _check_axes(node, len(position), grid.sizes, ("sample(img, x, y)", "sample(v, x, y, z)"))
    kind = common_type(*position, number(const(0, F64 if grid.buffer.type is F64 else F32)))
    # Beyond this all is border. NaN loses against the first bound, and so counts as -infinity.
    far = const(MAX_EXTENT, kind)
    fractions, neighbours = [], []
    for each in position:
        at = evaluator.context.temporary(_min(far, _max(-far, each.as_type(kind)[0])), "at")
        below = assume(convert(Op.TRUNCATE, I32, _floor(at)), -MAX_EXTENT, MAX_EXTENT)
        fractions.append(at - _floor(at))
        neighbours.append((below, below + 1))
    corners = [
        converted(evaluator.memory.read_image(symbol, grid, *reversed(corner)), kind)
        for corner in itertools.product(*reversed(neighbours))
    ]

    def blend(*values: Expr) -> Expr:
        """Interpolate along x, then along y, and then along z."""
        for fraction in fractions:
            pairs = zip(values[::2], values[1::2], strict=True)
            values = tuple(between(a, b, fraction) for a, b in pairs)
        return values[0]

    outside = grid.outside
    is_finite = (
        outside is None
        or not outside.type.is_real
        or (outside.is_const and math.isfinite(outside.value))
    )
    between = _between if is_finite else _between_any
    return channelwise(blend, node.span, *corners)


def _between(a: Expr, b: Expr, fraction: Expr) -> Expr:
    return a + (b - a) * fraction


def _between_any(a: Expr, b: Expr, fraction: Expr) -> Expr:
    """Interpolate where an end may be infinite or NaN. One without weight has no say."""
    plain = _between(a, b, fraction)
    return select(plain.eq(plain), plain, select(fraction.eq(0), a, a + b))


def _element_type(evaluator: Evaluator, node: Expression) -> Type:
    kind = evaluator.value(node)
    if not isinstance(kind, Type) or kind in (BOOL, U64):
        found = kind.name if isinstance(kind, Type) else describe(kind)
        raise SourceError(
            f"this must be a type such as uint8, int or float, not {found}", node.span
        )
    return kind


def _size(evaluator: Evaluator, node: Expression) -> Expr:
    """Lower a width, height or length, and check its range while the program runs."""
    size, context = evaluator.integer(node), evaluator.context
    if size.op == Op.VAR and size.low >= 0 and size.high <= MAX_EXTENT:
        return size  # only a variable that never changes has bounds; keep it, as it may be a width
    message = f"a size must lie between 0 and {MAX_EXTENT}, but is {{0}}"
    context.check((size >= 0) & (size <= MAX_EXTENT), message, node.span, size)
    narrow = cast(I32, size)
    return narrow if narrow.is_const else context.temporary(assume(narrow, 0, MAX_EXTENT), "size")


@_function(
    "blank",
    (1, 3, 4, 5),
    "write blank(like), blank(like, channels, type) or blank(w, h, channels, type); "
    "a volume has blank(w, h, d, channels, type)",
)
def _blank(evaluator: Evaluator, node: Call) -> Grid:
    evaluator.context.refuse_in_block("an image cannot be made", node.span)
    if len(node.arguments) > 3:
        sizes = tuple(_size(evaluator, each) for each in node.arguments[:-2])
        if len(sizes) > DEPTH:
            rows = cast(I64, sizes[HEIGHT]) * cast(I64, sizes[DEPTH])
            message = f"a volume has at most {MAX_EXTENT} rows in all its planes, not {{0}}"
            evaluator.context.check(rows <= MAX_EXTENT, message, node.span, rows)
    else:
        like = evaluator.value(node.arguments[0])
        like = like if isinstance(like, Box) else as_image(like, node.arguments[0].span)
        sizes = like.sizes
    if len(node.arguments) == 1:
        model = like.image.value if isinstance(like, Box) else like
        assert isinstance(model, Grid)
        kind, channels = model.buffer.type, model.buffer.channels
    else:
        kind, count = (
            _element_type(evaluator, node.arguments[-1]),
            evaluator.integer(node.arguments[-2]),
        )
        if not count.is_const or not 1 <= count.value <= MAX_CHANNELS:
            raise SourceError(
                f"an image has a constant number of channels, 1 to {MAX_CHANNELS}",
                node.arguments[-2].span,
                hint="write blank(w, h, channels, type), or blank(w, h, d, channels, type)",
            )
        channels = count.value
    buffer = evaluator.context.buffer("blank", kind, channels, len(sizes))
    evaluator.context.out.append(s.Allocate(buffer, sizes, zero=True))
    depth = sizes[DEPTH] if len(sizes) > DEPTH else None
    return Grid(buffer, sizes[WIDTH], sizes[HEIGHT], is_zero=True, depth=depth)


@_function("zeros", _TWO_OR_MORE, "write zeros(n, type), zeros(n, m, type) and so on")
def _zeros(evaluator: Evaluator, node: Call) -> Grid:
    shape = [_size(evaluator, part) for part in node.arguments[:-1]]
    kind = _element_type(evaluator, node.arguments[-1])
    return arrays.zeros(evaluator.context, kind, shape, node.span)


@_function("sort", (1,))
def _sort(evaluator: Evaluator, node: Call) -> Grid:
    array = evaluator.value(node.arguments[0])
    if not isinstance(array, Grid) or array.rank != 1:
        found = f"{array.rank}" if isinstance(array, Grid) and array.rank else describe(array)
        raise SourceError(f"sort() needs an array with one axis, not {found}", node.span)
    return sorting.sort(evaluator.memory, array)


@_function("list", (1,), "write list(n), or {a, b, c} for images that you have")
def _list(evaluator: Evaluator, node: Call) -> ImageList:
    (argument,) = node.arguments
    length = lists.checked_length(evaluator.context, evaluator.integer(argument), argument.span)
    return ImageList((lists.NO_ITEM,) * length)


@_function("region", (5, 7))
def _region(evaluator: Evaluator, node: Call) -> Box:
    symbol, grid = evaluator.named_image(node.arguments[0])
    given = [cast(I64, cast(I32, evaluator.coordinate(part))) for part in node.arguments[1:]]
    rank, starts, sizes = len(given) // 2, [], []
    _check_axes(node, rank, grid.sizes, ("region(img, x, y, w, h)", "region(v, x, y, z, w, h, d)"))
    for start, size, limit in zip(given[:rank], given[rank:], grid.sizes, strict=True):
        first, end = (
            cast(I32, make(Op.MIN, make(Op.MAX, at, cast(I64, ZERO)), cast(I64, limit)))
            for at in (start, start + size)
        )
        starts.append(evaluator.context.temporary(first, "box_start"))
        sizes.append(evaluator.context.temporary(make(Op.MAX, end - starts[-1], ZERO), "box_size"))
    return Box(symbol, tuple(starts), tuple(sizes), cut_to=grid.sizes)


@_function("around", (2, 3, 4))
def _around(evaluator: Evaluator, node: Call) -> Box:
    first, context = node.arguments[0], evaluator.context
    centre = evaluator.unit_in_other(first) or evaluator.value(first)
    if not isinstance(centre, Unit):
        raise SourceError(
            f"around() needs a block's pixel, not {describe(centre)}", node.arguments[0].span
        )
    radii = [context.temporary(evaluator.coordinate(part), "radius") for part in node.arguments[1:]]
    if len(radii) == 1:
        radii = [radii[0] for _ in centre.position]
    _check_axes(node, len(radii), centre.position, ("around(p, rx, ry)", "around(p, rx, ry, rz)"))
    sizes = tuple(make(Op.MAX, radius * 2 + 1, ZERO) for radius in radii)
    return Box(centre.image, tuple(-radius for radius in radii), sizes, centre=centre)


# ---- Domains ----


@_domain("range", (1, 2, 3), ("int", "long", "int32", "int64"))
def _range(evaluator: Evaluator, node: Call, block: ForEach) -> Range:
    kind, bounds = SCALAR_TYPES[block.unit_type], []
    for argument in node.arguments:
        bounds.append(cast(kind, bound := evaluator.integer(argument)))
        message = "the bound {0} needs a (long) unit"
        evaluator.context.check(fits(bound, kind), message, argument.span, bound)
    if len(bounds) == 3:
        start, stop, step = bounds
        return with_step(evaluator.context, start, stop, step, node.arguments[2].span)
    return Range(*bounds) if len(bounds) == 2 else Range(const(0, kind), bounds[0])


@_domain("scan", (2,), ("pixel",))
def _scan(evaluator: Evaluator, node: Call, block: ForEach) -> Pixels:
    evaluator.context.refuse_in_block("a scan cannot stand", block.span)
    area, direction = node.arguments
    # A variable may have a direction's name, as the result of a forward pass does.
    symbol = evaluator.symbol(direction)
    is_hidden = symbol and symbol.name in DIRECTIONS and not isinstance(symbol.value, str)
    order = symbol.name if symbol and is_hidden else evaluator.value(direction)
    if order not in DIRECTIONS:
        hint = "in a volume it also goes forward or backward, along z"
        raise SourceError("a scan goes down, up, left or right", direction.span, hint=hint)
    pixels = Pixels(evaluator.area(area), s.Order(str(order)))
    if pixels.order.axis == len(pixels.area.sizes):
        problem = f"an image has no z, along which a scan could go {order}"
        raise SourceError(problem, direction.span, hint="it goes down, up, left or right")
    return pixels


@_domain("tiles", (3, 4), ("box",))
def _tiles(evaluator: Evaluator, node: Call, block: ForEach) -> Tiles:
    context = evaluator.context
    context.refuse_in_block("tiles() cannot stand", block.span)

    def side(argument: Expression) -> Expr:
        size = evaluator.coordinate(argument)
        context.check(size > 0, "a tile's size must be positive, but is {0}", argument.span, size)
        return context.temporary(_clamp(size, const(1), const(MAX_EXTENT)), "tile_size")

    area = evaluator.area(node.arguments[0])
    size = tuple(map(side, node.arguments[1:]))
    _check_axes(node, len(size), area.sizes, ("tiles(img, w, h)", "tiles(v, w, h, d)"))
    counts = ((whole - 1 + step) / step for whole, step in zip(area.sizes, size, strict=True))
    return Tiles(area, size, tuple(counts))


NAMES = frozenset({*FUNCTIONS, *DOMAINS, "emit"})
"""All that may be called without being defined. `emit` is a statement of its own."""
