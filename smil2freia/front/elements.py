"""Structuring elements, whose offsets and size may each be known or not."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from smil2freia import _core, smil
from smil2freia.front import numbers, sequences
from smil2freia.front.context import Context
from smil2freia.front.state import DEFAULT_ELEMENT
from smil2freia.front.values import (
    NONE,
    Element,
    Items,
    Scalar,
    Static,
    Value,
    describe,
    is_whole,
    scalar,
)
from smil2freia.ir.scalars import Op, Type
from smil2freia.ops.shapes import MAX_SIZE, Shape
from smil2freia.smil._elements import CompStrElt, CompStrEltList, StrElt, element_of, shape_of
from vsoc.support.diagnostics import Error, did_you_mean

STOCK = (smil.SquSE, smil.SquSE0, smil.HexSE, smil.HexSE0, smil.CrossSE, smil.HorizSE, smil.VertSE)
_MAX_HOMOTHETY, _MAX_SPANNED = 200, 1 << 22


class Pairs(tuple[tuple[Shape, Shape], ...]):
    """Of a hit-or-miss transform."""

    description = "a list of pairs of elements"

    @staticmethod
    def of(pairs: CompStrElt | CompStrEltList) -> Pairs:
        return Pairs((shape_of(each.fgSE), shape_of(each.bgSE)) for each in CompStrEltList(pairs))


def from_shape(shape: Shape) -> Element:
    return Element(scalar(shape.resized(1)), scalar(shape.size))


def always(shape: Scalar, test: Callable[[Shape], object]) -> bool:
    return bool(shape.options) and all(map(test, shape.options or ()))


def _changed(shape: Scalar, change: Callable[[Shape], Shape], expr: Op) -> Scalar:
    if shape.known:
        return scalar(change(shape.known.value))
    return Scalar(expr, options=shape.options and frozenset(map(change, shape.options)))


def transposed(shape: Scalar) -> Scalar:
    return _changed(shape, Shape.transposed, Op("smil_transposed", (shape.expr,), Type.SHAPE))


def checked_size(context: Context, size: Value) -> Scalar:
    return numbers.within(context, size, 0, MAX_SIZE, "an element's size")


def default(context: Context) -> Element:
    element = context.usable(DEFAULT_ELEMENT)
    assert isinstance(element, Element)
    return element


def _python_value(context: Context, value: Value, what: str) -> Any:
    value = context.usable(value)
    if isinstance(value, Element):
        shape = context.constant(value.shape, what)
        return element_of(shape.resized(context.constant(value.size, what)))
    if isinstance(value, Items):
        return tuple(_python_value(context, each, what) for each in value.items)
    if isinstance(value, Static) and isinstance(value.thing, Pairs):
        return CompStrEltList(CompStrElt(*map(element_of, pair)) for pair in value.thing)
    if not isinstance(value, Scalar):
        context.refuse(f"{what} cannot be {describe(value)}")
    return context.constant(value, what)


def computed(
    context: Context, function: Callable[..., Any], name: str, arguments: list[Value]
) -> Any:
    """Return what SMIL's own function gives for arguments that are all known."""
    values = [_python_value(context, each, f"an argument of {name}") for each in arguments]
    try:
        result = function(*values)
    except (Error, TypeError, ValueError, OverflowError) as error:
        context.refuse(f"{name}: {error}")
    if isinstance(result, StrElt):
        return from_shape(shape_of(result))
    return Static(Pairs.of(result))


def pairs_of(context: Context, value: Value) -> Pairs | None:
    if isinstance(value, Items):
        parts = [pairs_of(context, context.usable(each)) for each in value.items]
        sequences.require_few(context, sum(len(each or ()) for each in parts))
        return None if None in parts else Pairs(pair for part in parts for pair in part or ())
    return value.thing if isinstance(value, Static) and isinstance(value.thing, Pairs) else None


def construct(context: Context, function: Any, name: str, arguments: list[Value]) -> Value:
    """Translate a call that makes elements, or that gets or sets the default one."""
    if function is smil.getDefaultSE and not arguments:
        return DEFAULT_ELEMENT
    given = [context.usable(each) for each in arguments]
    if function is smil.setDefaultSE:
        if [type(each) for each in given] != [Element]:
            context.refuse("setDefaultSE takes one structuring element")
        ref = context.changeable(DEFAULT_ELEMENT)
        context.state.values[ref] = context.frozen(given[0], "default")
        return NONE
    if function in (*STOCK, StrElt) and len(given) == 1:
        if function is StrElt and isinstance(given[0], Element):
            return given[0]
        return Element(scalar(shape_of(function())), checked_size(context, given[0]))
    if function is CompStrEltList and len(given) == 1 and (pairs := pairs_of(context, given[0])):
        return Static(pairs)
    return computed(context, function, name, arguments)  # type: ignore[no-any-return]


def resized(context: Context, element: Element, arguments: list[Value]) -> Element:
    if len(arguments) > 1:
        context.refuse("calling an element takes one size")
    size = checked_size(context, context.usable(arguments[0])) if arguments else scalar(1)
    return Element(element.shape, size)


def attribute(context: Context, element: Element, name: str) -> Value:
    if name == "odd" and (element.shape.known or always(element.shape, lambda each: not each.odd)):
        return scalar(always(element.shape, lambda each: each.odd))
    if name == "odd":
        return numbers.compare("==", numbers.call("connexity", Type.INT, element.shape), scalar(6))
    if name != "size":
        context.refuse(
            f"an element's `{name}` cannot be compiled", did_you_mean(name, ("size", "odd"))
        )
    return element.size


def set_attribute(context: Context, owner: Value, name: str, value: Value) -> None:
    element = context.usable(owner)
    if not isinstance(element, Element) or name not in ("size", "odd"):
        context.refuse("only an element's `size` and `odd` can be assigned")
    if name == "size":
        changed = Element(element.shape, checked_size(context, context.usable(value)))
    else:
        shape = context.constant(element.shape, "the element")
        changed = Element(
            scalar(shape._replace(odd=bool(context.constant(value, "`odd`")))), element.size
        )
    context.state.values[context.changeable(owner)] = context.frozen(changed, "element")


def _with_point(context: Context, shape: Scalar, arguments: list[Value]) -> Scalar:
    if not (1 <= len(arguments) <= 2 and all(map(is_whole, arguments))):
        context.refuse("addPoint takes dx and dy, or the number of an offset")
    limit = _core.MAX_EXTENT - 1
    point = [numbers.within(context, each, -limit, limit, "an offset") for each in arguments]
    if not all(each.known for each in (shape, *point)):
        context.prefer_unrolling()
    if len(point) == 1:
        is_odd = context.constant(
            attribute(context, Element(shape, shape), "odd"), "the element's grid"
        )
        numbered = computed(context, lambda number: StrElt(is_odd, [number]), "addPoint", arguments)
        point = [scalar(each) for each in numbered.shape.known.value.points[0]]
    expr = Op("smil_with_point", (shape.expr, *(each.expr for each in point)), Type.SHAPE)

    (x0, x1), (y0, y1) = (each.range for each in point)
    if point[0].known and point[1].known:
        return _changed(shape, lambda before: before.with_point(x0, y0), expr)
    if not shape.options or len(shape.options) * (x1 - x0 + 1) * (y1 - y0 + 1) > 64:
        return Scalar(expr)
    places = [(dx, dy) for dx in range(x0, x1 + 1) for dy in range(y0, y1 + 1)]
    return Scalar(
        expr, options=frozenset(e.with_point(*place) for e in shape.options for place in places)
    )


def _check_homothety(context: Context, element: Element, given: Value) -> None:
    size = context.constant(numbers.whole(context, given, "its size"), "its size")
    if size > _MAX_HOMOTHETY:
        context.refuse(f"a compiled homothety has a size of at most {_MAX_HOMOTHETY}")
    points = context.constant(element.shape, "the element").points
    axes = zip((0, 0), *points, strict=True)
    if math.prod((max(each) - min(each)) * size + 1 for each in axes) > _MAX_SPANNED:
        context.refuse(f"a compiled homothety spans at most {_MAX_SPANNED:,} pixels")


def method(
    context: Context, owner: Value, element: Element, name: str, arguments: list[Value]
) -> Value:
    given = [context.usable(each) for each in arguments]
    if name == "addPoint":
        changed = Element(_with_point(context, element.shape, given), element.size)
        context.state.values[context.changeable(owner)] = context.frozen(changed, "element")
        return NONE
    if name in ("transpose", "clone", "getSize") and not given:
        flipped = Element(transposed(element.shape), element.size)
        return element.size if name == "getSize" else flipped if name == "transpose" else element
    if name in ("merge", "noCenter", "homothety"):
        if name == "homothety" and given:
            _check_homothety(context, element, given[0])
        units: list[Value] = [
            Element(e.shape, scalar(1)) if isinstance(e, Element) else e for e in (element, *given)
        ]
        result = computed(context, getattr(StrElt, name), name, units)
        return Element(result.shape, scalar(1) if name == "homothety" else element.size)
    names = [each for each in vars(StrElt) if not each.startswith("_")]
    hint = None if name in names else did_you_mean(name, names)
    context.refuse(f"an element has no method `{name}` that takes these arguments", hint)
