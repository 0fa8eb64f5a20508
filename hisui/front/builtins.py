"""The built-in functions."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

from hisui.errors import SourceError
from hisui.front.syntax import Node
from hisui.front.values import (
    Box,
    Grid,
    Numbers,
    Unit,
    Value,
    as_image,
    channelwise,
    common_type,
    converted,
    describe,
    number,
)
from hisui.ir import mathlib
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, ZERO, Expr, assume, cast, const, make
from hisui.ir.types import BOOL, F32, F64, I32, I64, Type

if TYPE_CHECKING:
    from hisui.front.expressions import Expressions

_MANY = range(2, 1 << 30)
ARITIES: dict[str, range | tuple[int, ...]] = {
    **{name: (count,) for name, count in mathlib.ARITY.items()},
    **dict.fromkeys(("abs", "sqrt", "floor", "round"), (1,)),
    "min": _MANY,
    "max": _MANY,
    "clamp": (3,),
    "sample": (3,),
    "blank": (1, 3, 4),
    "zeros": (2, 3),
    "region": (5,),
    "around": (2, 3),
}
RANGES = {"range": (1, 2), "scan": (2,), "tiles": (3,)}
_FORMS = {
    "blank": "write blank(like), blank(like, channels, type) or blank(w, h, channels, type)",
    "zeros": "write zeros(n, type) or zeros(n, m, type)",
}


def check_arity(node: Node, counts: range | tuple[int, ...]) -> None:
    if len(node.parts) not in counts:
        wanted = "two or more" if counts is _MANY else " or ".join(map(str, counts))
        raise SourceError(
            f"{node.value}() takes {wanted} argument(s), not {len(node.parts)}",
            node.span,
            hint=_FORMS.get(node.value),
        )


def apply(lower: Expressions, node: Node) -> Value:
    check_arity(node, ARITIES[node.value])
    special: dict[str, Callable[[Expressions, Node], Value]] = {
        "sample": _sample,
        "blank": _blank,
        "zeros": _zeros,
        "region": _region,
        "around": _around,
    }
    return special.get(node.value, _arithmetic)(lower, node)


def _arithmetic(lower: Expressions, node: Node) -> Numbers:
    name, operands = node.value, [lower.numbers(part) for part in node.parts]
    kind = common_type(*operands)
    if name in (*mathlib.ARITY, "sqrt") and not kind.is_real:
        kind = F32 if kind is I32 else F64

    def compute(*args: Expr) -> Expr:
        if name in mathlib.ARITY:
            return mathlib.call(name, *args)
        if name == "clamp":
            return make("min", make("max", args[0], args[1]), args[2])
        if name in ("min", "max"):
            return functools.reduce(functools.partial(make, name), args)
        return args[0] if name in ("floor", "round") and not kind.is_real else make(name, *args)

    return channelwise(compute, node.span, *(converted(each, kind) for each in operands))


def _sample(lower: Expressions, node: Node) -> Numbers:
    cell, grid = lower.image(node.parts[0])
    position = [lower.scalar(part) for part in node.parts[1:]]
    kind = common_type(*position, number(const(0, F64 if grid.buffer.type is F64 else F32)))
    x, y = (lower.context.pin(each.as_type(kind)[0], "at") for each in position)
    left, top = make("floor", x), make("floor", y)
    corners = [
        converted(
            lower.memory.read_image(cell, grid, cast(I32, left) + dx, cast(I32, top) + dy), kind
        )
        for dy in (0, 1)
        for dx in (0, 1)
    ]

    def blend(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
        upper, lower_row = a + (b - a) * (x - left), c + (d - c) * (x - left)
        return upper + (lower_row - upper) * (y - top)

    return channelwise(blend, node.span, *corners)


def _element_type(lower: Expressions, node: Node) -> Type:
    kind = lower.value(node)
    if not isinstance(kind, Type) or kind is BOOL:
        found = "bool" if kind is BOOL else describe(kind)
        raise SourceError(
            f"this must be a type such as uint8, int or float, not {found}", node.span
        )
    return kind


def _size(lower: Expressions, node: Node) -> Expr:
    size, context = lower.integer(node), lower.context
    if size.op == "var" and size.low >= 0 and size.high <= MAX_EXTENT:
        return size  # only a variable that never changes has bounds; keep it, as it may be a width
    message = f"a size must lie between 0 and {MAX_EXTENT}, but is {{0}}"
    context.check((size >= 0) & (size <= MAX_EXTENT), message, node.span, size)
    narrow = cast(I32, size)
    return narrow if narrow.is_const else context.pin(assume(narrow, 0, MAX_EXTENT), "size")


def _blank(lower: Expressions, node: Node) -> Grid:
    lower.context.refuse_in_block("an image cannot be made", node)
    if len(node.parts) == 4:
        width, height = _size(lower, node.parts[0]), _size(lower, node.parts[1])
    else:
        like = lower.value(node.parts[0])
        like = like if isinstance(like, Box) else as_image(like, node.parts[0].span)
        width, height = like.width, like.height
    if len(node.parts) == 1:
        model = like.image.value if isinstance(like, Box) else like
        assert isinstance(model, Grid)
        kind, channels = model.buffer.type, model.buffer.channels
    else:
        kind, count = _element_type(lower, node.parts[-1]), lower.integer(node.parts[-2])
        if not count.is_const or not 1 <= count.data <= 4:
            raise SourceError(
                "an image has a constant number of channels, 1 to 4", node.parts[-2].span
            )
        channels = count.data
    buffer = lower.context.buffer("blank", kind, channels)
    lower.context.out.append(s.Allocate(buffer, width, height, zero=True))
    return Grid(buffer, width, height, is_zero=True)


def _zeros(lower: Expressions, node: Node) -> Grid:
    sizes = [_size(lower, part) for part in node.parts[:-1]]
    buffer = lower.context.buffer("zeros", _element_type(lower, node.parts[-1]))
    width, height = [*sizes[::-1], const(1)][:2]
    lower.context.out.append(s.Allocate(buffer, width, height, zero=True))
    return Grid(buffer, width, height, rank=len(sizes))


def _region(lower: Expressions, node: Node) -> Box:
    cell, grid = lower.named_image(node.parts[0])
    x, y, width, height = (cast(I64, cast(I32, lower.coordinate(part))) for part in node.parts[1:])
    edges = []
    for start, size, limit in ((x, width, grid.width), (y, height, grid.height)):
        first, end = (
            cast(I32, make("min", make("max", at, cast(I64, ZERO)), cast(I64, limit)))
            for at in (start, start + size)
        )
        first = lower.context.pin(first, "box_start")
        edges += [first, lower.context.pin(make("max", end - first, ZERO), "box_size")]
    return Box(cell, edges[0], edges[2], edges[1], edges[3], size=(grid.width, grid.height))


def _around(lower: Expressions, node: Node) -> Box:
    centre, context = lower.value(node.parts[0]), lower.context
    if not isinstance(centre, Unit):
        raise SourceError(
            f"around() needs a block's pixel, not {describe(centre)}", node.parts[0].span
        )
    radii = [context.pin(lower.coordinate(part), "radius") for part in node.parts[1:]]
    across, down = radii[0], radii[-1]
    width, height = (make("max", radius * 2 + 1, ZERO) for radius in (across, down))
    return Box(centre.image, -across, -down, width, height, centre=centre)
