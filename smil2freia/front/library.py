"""A call of a SMIL operator: picks its form, makes SMIL's checks, and runs the form's body."""

from __future__ import annotations

from typing import Any

from smil2freia.front import elements, numbers, pictures
from smil2freia.front.context import Context
from smil2freia.front.evaluator import Lowering, Symbol, SymbolicElement, as_value, symbolic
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
from smil2freia.ir.scalars import Type, may_fail
from smil2freia.ops.forms import DEFAULT_SE, TYPE_MAX, Form, Operator, Parameter, Role
from smil2freia.ops.shapes import MAX_SIZE

_INT32 = (-(2**31), 2**31 - 1)
_READ = (Role.INPUT, Role.OPERAND)
_CHANGED = (Role.OUTPUT, Role.CANVAS, Role.HANDLE)


def _suits(context: Context, role: Role, value: Value) -> bool:
    is_int = is_whole(value) or isinstance(value, Mixed)
    match role:
        case Role.INPUT | Role.OUTPUT | Role.CANVAS | Role.HANDLE:
            return isinstance(value, Picture)
        case Role.VALUE | Role.COUNT | Role.INT:
            return is_int
        case Role.OPERAND:
            return is_int or isinstance(value, Picture)
        case Role.STR | Role.FILE_NAME:
            return is_a(value, Type.STR)
        case Role.FLOAT:
            return is_number(value)
        case Role.BOOL:
            return is_a(value, Type.BOOL)
        case Role.ELEMENT:
            return isinstance(value, Element)
        case Role.ELEMENT_OR_SIZE:
            return is_int or isinstance(value, Element)
        case Role.PAIRS:
            return elements.pairs_of(context, value) is not None
        case Role.WEIGHTS:
            return isinstance(value, Items) and all(map(is_number, value.items))
        case Role.OBJECT:
            return False


def _may_overflow(parameter: Parameter, value: Value) -> bool:
    """Tell whether a number that is given for a pixel may be too large for the narrowest type."""
    if parameter.kind.role not in (Role.VALUE, Role.OPERAND) or isinstance(value, Picture):
        return False
    return not (isinstance(value, Scalar) and 0 <= value.range[0] <= value.range[1] <= 255)


def _form_for(context: Context, operator: Operator, given: list[Value]) -> Form:
    """Return the first form that suits, or as in Python a later one that takes a wider number."""
    chosen = None
    for form in operator.forms:
        pairs = list(zip(form.parameters, given, strict=False))
        fits = form.required <= len(given) <= len(form.parameters)
        if fits and all(_suits(context, parameter.kind.role, value) for parameter, value in pairs):
            chosen = form
            if not any(_may_overflow(*pair) for pair in pairs):
                break
    if chosen is None:
        kinds = ", ".join(describe(each).split(" ", 1)[-1] for each in given)
        context.refuse(f"{operator.name} cannot take ({kinds})", operator.advice())
    return chosen


def _argument(context: Context, parameter: Parameter, value: Any, like: Node | None) -> Any:
    """Check an argument, and return what stands for it. `like` has the type of its pixels."""
    role = parameter.kind.role
    if isinstance(value, Picture):
        return value if role is Role.HANDLE else value.node
    match role:
        case Role.VALUE | Role.OPERAND:
            assert like
            is_top = value is TYPE_MAX
            value = pictures.maximum(like) if is_top else pictures.pixel_value(context, value, like)
            if role is Role.OPERAND:
                return pictures.flat(value, like)
        case Role.INT | Role.COUNT:
            low, high = _INT32 if role is Role.INT else (0, MAX_SIZE)
            value = numbers.within(context, value, low, high, f"`{parameter.name}`")
        case Role.ELEMENT | Role.ELEMENT_OR_SIZE:
            if value is DEFAULT_SE:
                value = elements.default(context)
            elif not isinstance(value, Element):
                value = elements.resized(context, elements.default(context), [value])
            return symbolic(context, value)
        case Role.PAIRS:
            return [
                tuple(symbolic(context, elements.from_shape(shape)) for shape in pair)
                for pair in elements.pairs_of(context, value) or ()
            ]
        case Role.WEIGHTS:
            return [Symbol(context, context.simple(as_real(e), "weight")) for e in value.items]
        case _:
            value = as_real(value) if role is Role.FLOAT else value
            value = context.simple(value) if may_fail(value.expr) else value
    return Symbol(context, value)


def _have_points(form: Form, arguments: list[Any]) -> Scalar:
    """Return the condition that none of the call's elements is empty."""
    given: list[SymbolicElement] = []
    for parameter, argument in zip(form.parameters, arguments, strict=True):
        if parameter.kind.role is Role.PAIRS:
            given += (element for pair in argument for element in pair)
        elif isinstance(argument, SymbolicElement):
            given.append(argument)
    conditions = [TRUE]
    for shape in (each.shape for each in given):
        is_certain = elements.always(shape, lambda each: each.points)
        if shape.known or is_certain:
            conditions.append(scalar(is_certain))
        else:
            conditions.append(numbers.call("has_points", Type.BOOL, shape))
    return numbers.both(*conditions)


def _models(context: Context, images: dict[Parameter, Picture]) -> dict[int, Node]:
    """Require one pixel type in each group, and return an image of that type for each.

    It has the size of the inputs, if there are any.
    """
    typed = {p: image for p, image in images.items() if p.kind.role is not Role.HANDLE}
    first_input = next((image for p, image in typed.items() if p.kind.role in _READ), None)
    models = {}
    for group in sorted({parameter.kind.group for parameter in typed}):
        members = [image for parameter, image in typed.items() if parameter.kind.group == group]
        pictures.require_one_depth(context, members)
        size = (first_input or members[0]).node.format
        models[group] = constant(0, size._replace(bpp=members[0].node.format.bpp))
    return models


def call_operator(
    context: Context, operator: Operator, given: list[Value], *, is_tested: bool
) -> Value:
    """Emit the call, and return its value. `is_tested` says that the script looks at that."""
    given = [context.usable(each) for each in given]
    if not any(form.compiles for form in operator.forms):
        context.refuse(f"SMIL's `{operator.name}` cannot be compiled", operator.hint)
    form = _form_for(context, operator, given)
    if not form.compiles:
        context.refuse(f"SMIL's `{form.usage(operator.name)}` cannot be compiled", operator.hint)
    is_tested &= form.returns_status

    values: dict[Parameter, Any] = {
        each: scalar(each.default) if isinstance(each.default, int | float) else each.default
        for each in form.parameters
    }
    for parameter, value in zip(form.parameters, given, strict=False):
        if isinstance(value, Picture) and parameter.kind.role in _CHANGED:
            value = context.state.picture(context.variable(value))
        values[parameter] = value
    images = {p: value for p, value in values.items() if isinstance(value, Picture)}
    inputs = [image for parameter, image in images.items() if parameter.kind.role in _READ]
    models = _models(context, images)
    arguments = [_argument(context, p, v, models.get(p.kind.group)) for p, v in values.items()]

    def with_one_size() -> Value:
        size = context.traits(inputs[0]).size if form.has(Role.OUTPUT) else None
        do = Lowering(context, operator.name, [*inputs, *images.values()], size, is_tested)

        def run_body() -> Value:
            result = form.body(do, *arguments)
            if not isinstance(result, Node):
                return as_value(result)
            if form.out is None:
                return pictures.pending(context, result, inputs[0])
            return as_value(do.write(arguments[form.out], result))

        message = "the structuring element is empty"
        return do.provided(_have_points(form, arguments), message, run_body)

    return pictures.with_one_size(context, inputs, with_one_size, is_tested=is_tested)
