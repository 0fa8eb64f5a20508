"""A call of a SMIL function: its form, the checks that SMIL makes, and then its meaning."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from smil2freia.front import elements, numbers, pictures
from smil2freia.front.context import Context
from smil2freia.front.state import as_real
from smil2freia.front.values import (
    TRUE,
    Element,
    Items,
    Mixed,
    Picture,
    Scalar,
    Value,
    describe,
    is_a,
    is_number,
    is_whole,
    scalar,
)
from smil2freia.ir.graph import Node, constant
from smil2freia.ir.scalars import Expr, Type, may_fail
from smil2freia.ops.shapes import MAX_SIZE
from smil2freia.ops.status import RES_ERR
from smil2freia.smil._forms import DEFAULT_SE, TOP, Form, Function, Parameter

_FOR_BLOBS = "loop over the labels k with equ(labels, k, one) and area(one), or use labelWithArea"
_INT32 = (-(2**31), 2**31 - 1)


@dataclass
class Call:
    """A meaning gets this, then its form's arguments by name; the images it reads as nodes."""

    context: Context
    name: str
    images: dict[str, Picture]
    size: object
    """The token of the inputs' size."""
    is_tested: bool

    def write(self, out: Picture, node: Node) -> None:
        pictures.write(self.context, out, node, self.size)

    def converted(self, node: Node, source: str = "a", out: str = "out") -> Node:
        return pictures.converted(self.context, node, self.images[source], self.images[out])

    def depth_of(self, name: str = "out") -> Expr:
        return self.images[name].node.format.bpp

    def checked(self, condition: Scalar, message: str, go_on: Callable[[], Value]) -> Value:
        if condition.known and not condition.known.value and not self.is_tested:
            self.context.refuse(f"{self.name}: {message}")
        text = (f"{self.name}: {message}",)
        return pictures.checked(
            self.context, condition, RES_ERR, text, go_on, is_tested=self.is_tested
        )


Meaning = Callable[..., Any]
"""It returns a node for the output, or the call's value, or None for success."""
MEANINGS: dict[str, list[Meaning]] = {}


def meaning(*names: str) -> Callable[[Meaning], Meaning]:
    """Of the forms of these functions whose parameters it names."""

    def register(function: Meaning) -> Meaning:
        for name in names:
            MEANINGS.setdefault(name, []).append(function)
        return function

    return register


def _meaning_of(name: str, form: Form) -> Meaning | None:
    wanted = {each.name for each in form.parameters}
    for each in MEANINGS.get(name, ()):
        parameters = list(inspect.signature(each).parameters.values())[1:]
        needed = {p.name for p in parameters if p.default is inspect.Parameter.empty}
        if needed <= wanted <= {p.name for p in parameters}:
            return each
    return None


def _suits(context: Context, kind: str, value: Value) -> bool:
    is_int = is_whole(value) or isinstance(value, Mixed)
    if kind == "Pairs":
        return elements.pairs_of(context, value) is not None
    return {
        **dict.fromkeys(("In", "Out", "Canvas", "Image"), isinstance(value, Picture)),
        **dict.fromkeys(("Value", "Count", "int"), is_int),
        **dict.fromkeys(("str", "FileName"), is_a(value, Type.STR)),
        "Operand": is_int or isinstance(value, Picture),
        "float": is_number(value),
        "bool": is_a(value, Type.BOOL),
        "SE": isinstance(value, Element),
        "SEOrSize": is_int or isinstance(value, Element),
        "Weights": isinstance(value, Items) and all(map(is_number, value.items)),
    }.get(kind, False)


def _form_for(context: Context, function: Function, given: list[Value]) -> Form:
    for form in function._forms:
        pairs = zip(form.parameters, given, strict=False)
        fits = form.required <= len(given) <= len(form.parameters)
        if fits and all(_suits(context, parameter.kind, value) for parameter, value in pairs):
            return form
    kinds = ", ".join(describe(each).split(" ", 1)[-1] for each in given)
    context.refuse(f"{function.__name__} cannot take ({kinds})", function._usage())


def _argument(context: Context, parameter: Parameter, value: Any, like: Node | None) -> Any:
    kind = parameter.kind
    if isinstance(value, Picture):
        return value.node if kind in ("In", "Operand") else value
    if like and kind in ("Value", "Operand"):
        number = (
            pictures.maximum(like) if value is TOP else pictures.pixel_value(context, value, like)
        )
        return number if kind == "Value" else pictures.flat(number, like)
    if kind in ("int", "Count"):
        low, high = _INT32 if kind == "int" else (0, MAX_SIZE)
        return numbers.within(context, value, low, high, f"`{parameter.name}`")
    if kind in ("SE", "SEOrSize") and not isinstance(value, Element):
        usual = elements.default(context)
        return usual if value is DEFAULT_SE else elements.resized(context, usual, [value])
    if kind == "Pairs":
        return [
            tuple(map(elements.from_shape, pair))
            for pair in elements.pairs_of(context, value) or ()
        ]
    if kind == "Weights":
        return [context.simple(as_real(each), "weight") for each in value.items]
    if kind == "float":
        value = as_real(value)
    return context.simple(value) if isinstance(value, Scalar) and may_fail(value.expr) else value


def _has_points(values: list[Any]) -> Scalar:
    flat = [e for each in values for e in (sum(each, ()) if _is_pairs(each) else [each])]
    conditions = [TRUE]
    for shape in (each.shape for each in flat if isinstance(each, Element)):
        if shape.known or elements.always(shape, lambda each: each.points):
            conditions.append(scalar(elements.always(shape, lambda each: each.points)))
        else:
            conditions.append(numbers.call("has_points", Type.BOOL, shape))
    return numbers.both(*conditions)


def _is_pairs(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, tuple) for each in value)


def call_function(
    context: Context, function: Function, arguments: list[Value], *, is_tested: bool
) -> Value:
    name, given = function.__name__, [context.usable(each) for each in arguments]
    if name not in MEANINGS:
        hint = _FOR_BLOBS if "blobs" in name.lower() else "smil2freia.smil runs it"
        context.refuse(f"SMIL's `{name}` cannot be compiled", hint)
    form = _form_for(context, function, given)
    if name == "mul" and isinstance(factor := given[1], Scalar | Mixed):
        form = function._forms[0 if _is_small_factor(factor) else 1]
    run = _meaning_of(name, form)
    if run is None:
        context.refuse(f"SMIL's `{form.usage(name)}` cannot be compiled", "smil2freia.smil runs it")
    is_tested &= form.returns_status
    pairs = list(zip(form.parameters, given, strict=False))
    images = {p.name: value for p, value in pairs if isinstance(value, Picture)}
    for parameter, value in pairs:
        if isinstance(value, Picture) and parameter.kind in ("Out", "Canvas", "Image"):
            images[parameter.name] = context.state.picture(context.variable(value))
    typed = [p for p, _ in pairs if p.name in images and p.kind != "Image"]
    inputs = [images[p.name] for p in typed if p.kind in ("In", "Operand")]

    models: dict[int, Node] = {}
    for group in {parameter.group for parameter in typed}:
        members = [images[each.name] for each in typed if each.group == group]
        pictures.require_one_depth(context, members)
        models[group] = members[0].node
    values = {}
    for index, parameter in enumerate(form.parameters):
        item = images.get(parameter.name) or (
            given[index] if index < len(given) else parameter.default
        )
        item = scalar(item) if isinstance(item, int | float) else item
        like = models.get(parameter.group)
        if like and inputs:  # of the output's depth, and of the inputs' size
            like = constant(0, inputs[0].node.format._replace(bpp=like.format.bpp))
        values[parameter.name] = _argument(context, parameter, item, like)

    def go_on() -> Value:
        size = context.traits(inputs[0]).size if inputs else None
        call = Call(context, name, images, size, is_tested)

        def compute() -> Value:
            result = run(call, **values)
            if isinstance(result, Node):
                call.write(images["out"], result)
            return pictures.OK if result is None or isinstance(result, Node) else result

        return call.checked(
            _has_points(list(values.values())), "the structuring element is empty", compute
        )

    return pictures.with_one_size(context, inputs, go_on, is_tested=is_tested)


def _is_small_factor(factor: Scalar | Mixed) -> bool:
    return (
        isinstance(factor, Scalar)
        and is_whole(factor)
        and 0 <= factor.range[0] <= factor.range[1] <= 255
    )
