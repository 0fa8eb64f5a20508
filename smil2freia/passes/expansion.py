"""Expands a composed primitive of the graph, such as `open`, by the composition in its record."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from smil2freia.ir.graph import Node, apply, constant
from smil2freia.ir.scalars import Const, Expr, Type
from smil2freia.ops.primitives import Primitive
from smil2freia.ops.shapes import Shape, plain_shape


class _Element(NamedTuple):
    """Stands for an element whose offsets are known. Some primitives take no size."""

    shape: Shape
    size: Expr | None = None

    def transposed(self) -> _Element:
        return _Element(self.shape.transposed(), self.size)

    def with_centre(self) -> _Element:
        return _Element(self.shape.with_centre(), self.size)


class _Expander:
    """The part of an `Evaluator` that a composition needs for an element which FREIA takes."""

    calls_freia = True

    def __init__(self, simplify: Callable[[Node], Node]) -> None:
        self._simplify = simplify

    def __call__(self, primitive: Primitive, *operands: Any) -> Node:
        format = operands[0].format
        parts: list[Any] = [
            each if isinstance(each, Node) else constant(each, format)
            for each in operands[: primitive.inputs]
        ]
        for each in operands[primitive.inputs :]:
            if not isinstance(each, _Element):
                parts.append(each)
            elif primitive.ignores_size:
                parts.append(plain_shape(each.shape))
            else:
                parts += (plain_shape(each.shape), each.size)
        return self._simplify(apply(primitive.name, *parts))

    def always(self, se: _Element, test: Callable[[Shape], object]) -> bool:
        return bool(test(se.shape))


def expanded(node: Node, simplify: Callable[[Node], Node]) -> Node | None:
    """Return the node's composition, with each step simplified.

    Return None if it has none, or if its element is not known. The element is its last operand.
    """
    composition, parameters = node.primitive.composition, node.parameters
    if composition is None:
        return None
    place = next(index for index, each in enumerate(parameters) if each.type is Type.SHAPE)
    shape, *size = parameters[place:]
    if not isinstance(shape, Const):
        return None
    operands = (*node.inputs, *parameters[:place], _Element(shape.value, *size))
    result: Node = composition(_Expander(simplify), *operands)
    return result
