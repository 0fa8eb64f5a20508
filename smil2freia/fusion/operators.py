"""Says which primitives a kernel can hold, and how their depths hang together."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from smil2freia.fusion.elements import Pass, passes_of
from smil2freia.ir.graph import Node, known
from smil2freia.ir.kernels import DEPTH, MEASURES
from smil2freia.ir.scalars import Const, Expr, const, may_fail
from smil2freia.ops.arithmetic import INF, SUP
from smil2freia.ops.filters import MEAN
from smil2freia.ops.primitives import Primitive
from smil2freia.ops.shapes import Shape


class Steps(NamedTuple):
    """An erosion or a dilation. With a second input, that limits each step."""

    extreme: str
    """It is "min" or "max"."""
    shape: Shape
    size: int
    border: Expr | None
    """None stands for the value that changes nothing."""
    is_limited: bool

    @property
    def clip(self) -> Primitive:
        """What holds a limited step within its second input."""
        return INF if self.extreme == "max" else SUP

    def passes(self, *, may_clamp: bool = True) -> list[Pass] | None:
        """Return the small passes that compute it, or one step of it if it is limited."""
        size = 1 if self.is_limited else self.size
        return passes_of(self.shape, size, has_border=self.border is not None or not may_clamp)


def steps_of(node: Node) -> Steps | None:
    """Describe the node if it is an erosion or a dilation, and its element is known."""
    extreme = node.primitive.extreme
    if extreme is None:
        return None
    shape, size, *border = node.parameters
    if not (isinstance(shape, Const) and isinstance(size, Const)):
        return None
    return Steps(extreme, shape.value, size.value, next(iter(border), None), len(node.inputs) > 1)


def images_of(node: Node) -> list[Node]:
    """Return the inputs that have pixels of their own."""
    return [each for each in node.inputs if each.op != "constant"]


def obstacle(node: Node) -> str | None:
    """Return the reason why no kernel can hold the node, if there is one."""
    primitive = node.primitive
    if primitive.is_global:
        return "each pixel can depend on the whole image"
    if primitive.extreme or primitive.composition or primitive is MEAN:
        if not all(isinstance(each, Const) for each in node.parameters[:2]):
            return "its element is chosen at run time"
        if not node.parameters[0].value.points:  # type: ignore[union-attr]
            return "its element is empty"
        if (steps := steps_of(node)) and steps.passes() is None:
            return "its element is large"
    elif not primitive.pixel and node.op not in MEASURES:
        return "only the engine has it"
    if not images_of(node) or (not primitive.pixel and node.inputs[0].op == "constant"):
        return "it works on a constant image"
    constants = (each for each in node.inputs if each.op == "constant")
    if any(may_fail(expr) for each in (node, *constants) for expr in each.parameters):
        return "a number that it takes can fail"
    return None if depths_of([node]) else "it links two depths that are known only at run time"


def depths_of(nodes: Iterable[Node]) -> dict[Expr, Expr] | None:
    """Map each spelling of a depth to a constant or DEPTH. Return None if that needs two DEPTHs."""
    classes: dict[Expr, frozenset[Expr]] = {}
    for node in nodes:
        spellings = [each.format.bpp for each in (node, *images_of(node))]
        for alike in [[each] for each in spellings] if node.primitive.converts else [spellings]:
            joined = frozenset(alike).union(*(classes.get(each, ()) for each in alike))
            classes |= dict.fromkeys(joined, joined)
    found: dict[Expr, Expr] = {}
    for alike_depths in set(classes.values()):
        numbers = {number for each in alike_depths if (number := known(each))}
        if len(numbers) > 1 or (not numbers and DEPTH in found.values()):
            return None
        found |= dict.fromkeys(alike_depths, const(numbers.pop()) if numbers else DEPTH)
    return found
