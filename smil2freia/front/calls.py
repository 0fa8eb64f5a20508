"""Passes each call to the module that translates it, once its operands have their values."""

from __future__ import annotations

from typing import Any

from smil2freia import smil
from smil2freia.front import (
    builtin_functions,
    elements,
    functions,
    images,
    library,
    numbers,
    sequences,
)
from smil2freia.front.context import Context, Use
from smil2freia.front.functions import Closure
from smil2freia.front.names import PROVIDED, Stream
from smil2freia.front.values import Element, Items, Picture, Scalar, Static, Value, describe, scalar
from smil2freia.ir.scalars import Type
from smil2freia.ops.forms import OPERATORS

_IMAGE_CLASSES = {smil.Image: None, smil.Image_UINT8: "UINT8", smil.Image_UINT16: "UINT16"}
Keywords = dict[str, Value]


def call(
    context: Context,
    callee: Value,
    method: str | None,
    arguments: list[Value],
    keywords: Keywords,
    *,
    is_tested: bool,
) -> Value:
    """Translate `callee(...)`, or with a method `callee.method(...)`."""
    target = context.usable(callee)
    if method and isinstance(target, Scalar) and target.type is Type.STR:
        return builtin_functions.string_method(context, target, method, arguments, keywords)
    thing = target.thing if isinstance(target, Static) else None
    if isinstance(thing, Stream) and method in ("write", "flush") and not is_tested:
        options = {"end": scalar(""), "file": target, "flush": scalar(method == "flush")}
        return builtin_functions.call(context, print, arguments, options)
    if thing is not None and not method:
        return _call_static(context, thing, arguments, keywords, is_tested)
    if keywords:
        context.refuse("this call takes no keyword arguments")
    if not method:
        if not isinstance(target, Element):
            context.refuse(f"{describe(target)} cannot be called")
        return elements.resized(context, target, arguments)
    if isinstance(target, Element):
        return elements.method(context, callee, target, method, arguments)
    if isinstance(target, Picture):
        return images.method(context, target, method, arguments, is_tested=is_tested)
    if isinstance(target, Items):
        return sequences.method(context, callee, method, arguments)
    context.refuse(f"`{method}` of {describe(target)} cannot be compiled")


def _call_static(
    context: Context, thing: Any, arguments: list[Value], keywords: Keywords, is_tested: bool
) -> Value:
    """Translate a call of a known function.

    Only the makers of structuring elements are really called, and they have no effects.
    """
    if isinstance(thing, Closure):
        outer = context.use, context.result_use
        context.result_use = Use(is_tested, is_tested and context.use.may_be_none)
        try:
            return functions.call(context, thing, arguments, keywords)
        finally:
            context.use, context.result_use = outer
    if not callable(thing):
        context.refuse(f"{describe(Static(thing))} cannot be called")
    if thing in builtin_functions.FUNCTIONS:
        return builtin_functions.call(context, thing, arguments, keywords)
    if thing in _IMAGE_CLASSES:
        is_tested &= context.use.may_be_none
        depth = _IMAGE_CLASSES[thing]
        return images.construct(context, depth, arguments, keywords, is_tested=is_tested)
    if thing is smil.Images:
        return _several_images(context, arguments, keywords)
    name = next((key for key in PROVIDED if getattr(smil, key) is thing), None)
    if name is None:
        context.refuse(f"`{getattr(thing, '__name__', thing)}` cannot be compiled here")
    if keywords:
        context.refuse(f"{name} takes no keyword arguments")
    if name in OPERATORS:
        return library.call_operator(context, OPERATORS[name], arguments, is_tested=is_tested)
    return elements.construct(context, thing, name, arguments)


def _several_images(context: Context, arguments: list[Value], keywords: Keywords) -> Items:
    if not arguments:
        context.refuse("Images needs the number of images")
    given = numbers.whole(context, arguments[0], "the count")
    count = context.constant(given, "the number of images")
    sequences.require_few(context, count)
    model = [context.frozen(e, "model") if isinstance(e, Scalar) else e for e in arguments[1:]]
    made = (images.construct(context, None, model, keywords, is_tested=False) for _ in range(count))
    return Items(tuple(made), is_list=True)
