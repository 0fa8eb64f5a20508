"""Image values, as a graph of primitives. Equal operations are one node.

A node's `op` names its record in `ops.primitives.PRIMITIVES`, which says what it computes. Pixels
are unsigned. An element is two parameters, its shape and its size, or only the first.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakValueDictionary

from smil2freia.ir.scalars import Const, Expr, Type, Var, attribute, const, vars_in
from smil2freia.ops.primitives import PRIMITIVES, Primitive
from smil2freia.ops.shapes import Shape


class Format(NamedTuple):
    """An image's depth and size."""

    bpp: Expr
    width: Expr
    height: Expr

    @staticmethod
    def of(image: Var) -> Format:
        return Format(*(attribute(name, image) for name in Format._fields))


@dataclass(frozen=True, eq=False)
class Node:
    """An image's value. Make one with `make`, so that equal operations are the same object."""

    op: str
    inputs: tuple[Node, ...]
    parameters: tuple[Expr, ...]
    format: Format
    serial: int

    @property
    def primitive(self) -> Primitive:
        return PRIMITIVES[self.op]

    @property
    def var(self) -> Var | None:
        """The variable of a leaf. Any other node has None."""
        found = self.parameters[0] if self.op == "image" else None
        return found if isinstance(found, Var) else None

    def with_inputs(self, inputs: Iterable[Node]) -> Node:
        return make(self.op, tuple(inputs), self.parameters, self.format)

    def __repr__(self) -> str:
        if self.op in ("image", "constant"):
            return repr(self.parameters[0])
        return f"{self.op}({', '.join(map(repr, (*self.inputs, *self.parameters)))})"


_nodes: WeakValueDictionary[object, Node] = WeakValueDictionary()
_serials = itertools.count()


def make(op: str, inputs: tuple[Node, ...], parameters: tuple[Expr, ...], format: Format) -> Node:
    """Return the one node that has these fields."""
    labels = [getattr(each, "label", None) for each in parameters]
    key = (op, inputs, parameters, format, *labels)
    return _nodes.setdefault(key, Node(op, inputs, parameters, format, next(_serials)))


def leaf(image: Var, bpp: int | None = None) -> Node:
    """Return the node for a variable's pixels. `bpp` is their depth, if that is known."""
    format = Format.of(image)
    return make("image", (), (image,), format._replace(bpp=const(bpp)) if bpp else format)


def apply(op: str, *operands: Node | Expr | int | Shape, bpp: Expr | None = None) -> Node:
    """Make a node of inputs and then parameters. It has its first input's format."""
    inputs = tuple(each for each in operands if isinstance(each, Node))
    parameters = tuple(as_expr(each) for each in operands if not isinstance(each, Node))
    format = inputs[0].format
    return make(op, inputs, parameters, format._replace(bpp=bpp) if bpp else format)


def constant(value: Expr | int, format: Format) -> Node:
    return make("constant", (), (as_expr(value),), format)


def as_expr(value: Expr | int | Shape) -> Expr:
    return const(value) if isinstance(value, int | Shape) else value


def ordered(roots: Iterable[Node], done: Iterable[Node] = ()) -> list[Node]:
    """List the nodes that the roots need, each after its inputs, without entering `done`."""
    result: list[Node] = []
    seen: set[Node] = set()
    waiting = [(root, False) for root in reversed(list(roots))]
    while waiting:
        node, is_ready = waiting.pop()
        if is_ready:
            result.append(node)
        elif node not in seen and node not in done:
            seen.add(node)
            waiting += [(node, True), *((each, False) for each in reversed(node.inputs))]
    return result


class Rebuilder:
    """Rebuilds graphs from the leaves up. The rule gets each node once, with its new inputs."""

    def __init__(self, rule: Callable[[Node, tuple[Node, ...]], Node]) -> None:
        self._rule = rule
        self._built: dict[Node, Node] = {}

    def __call__(self, root: Node) -> Node:
        for node in ordered([root], self._built):
            self._built[node] = self._rule(node, tuple(self._built[each] for each in node.inputs))
        return self._built[root]


def vars_of(roots: Iterable[Node]) -> set[Var]:
    return vars_in(expr for node in ordered(roots) for expr in (*node.parameters, *node.format))


def images_in(operands: Iterable[object]) -> list[Var]:
    """List the variables of those operands that are leaves."""
    return [each.var for each in operands if isinstance(each, Node) and each.var]


def known(expr: Expr) -> int | None:
    """Return the value of an integer constant, and None for any other expression."""
    return expr.value if isinstance(expr, Const) and expr.type is Type.INT else None
