"""Turns each primitive of a graph into C calls, by the recipe in its record."""

from __future__ import annotations

from typing import Any

from smil2freia.ir.graph import Format, Node, Rebuilder, apply, known, make
from smil2freia.ir.scalars import Const, Expr, Op, Type, const, top
from smil2freia.ops import freia
from smil2freia.ops.arithmetic import CONSTANT
from smil2freia.ops.primitives import Primitive


def to_calls() -> Rebuilder:
    """Return a function that rebuilds graphs. Afterwards each node's name is a C function's."""
    return Rebuilder(_as_calls)


def _as_calls(node: Node, inputs: tuple[Node, ...]) -> Node:
    recipe = node.primitive.recipe
    if recipe is None:
        return node.with_inputs(inputs) if inputs else node
    result: Node = recipe(_Calls(node.format), *inputs, *node.parameters)
    return result


def value_of(node: Node) -> Expr | None:
    """Return the value of a constant image, and None for any other."""
    return node.parameters[0] if node.primitive in (CONSTANT, freia.FILL) else None


class _Calls(freia.Calls):
    def __init__(self, format: Format) -> None:
        self._format = format

    def __call__(self, function: Primitive, *operands: Node | Expr | int) -> Node:
        return apply(function.name, *operands)

    def in_result_format(self, function: Primitive, *operands: Any) -> Node:
        count = function.inputs
        return make(function.name, operands[:count], operands[count:], self._format)

    def constant_of(self, image: Node) -> Expr | None:
        return value_of(image)

    def known(self, value: Expr) -> Any:
        return value.value if isinstance(value, Const) else None

    def top(self, image: Node) -> Expr:
        return top(image.format.bpp)

    def plus(self, value: Expr, addend: int) -> Expr:
        if (number := known(value)) is not None:
            return const(number + addend)
        return Op("+" if addend > 0 else "-", (value, const(abs(addend))), Type.INT)

    def quotient(self, dividend: Expr, divisor: Expr) -> Expr:
        if not known(divisor):
            is_zero = Op("==", (divisor, const(0)), Type.BOOL)
            divisor = Op("choose", (is_zero, const(1), divisor), Type.INT)
        elif isinstance(dividend, Const) and isinstance(divisor, Const):
            return const(dividend.value // divisor.value)
        return Op("//", (dividend, divisor), Type.INT)

    def kernel(self, shape: Expr) -> Expr:
        return Op("kernel", (shape,), Type.SHAPE)

    def connexity(self, shape: Expr) -> Expr:
        if isinstance(shape, Const):
            return const(6 if shape.value.odd else 8)
        return Op("connexity", (shape,), Type.INT)
