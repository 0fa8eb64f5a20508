"""Which operators a kernel can hold, and how their depths hang together."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from smil2freia.fusion.elements import Pass, passes_of
from smil2freia.ir.graph import Node, known
from smil2freia.ir.kernels import DEPTH, MEASURES
from smil2freia.ir.scalars import Const, Expr, const, may_fail
from smil2freia.ops.shapes import Shape

POINTWISE = frozenset(
    [
        *("add", "sub", "mul", "addsat", "subsat", "mulsat", "div", "inf", "sup", "absdiff"),
        *("and", "or", "xor", "not", "log2", "cast", "less", "equal", "mask", "select"),
        "threshold",
    ]
)
_STEPS = {
    f"{prefix}{name}": which
    for prefix in ("", "smil_engine_", "smil_engine_geo_")
    for name, which in (("erode", "min"), ("dilate", "max"))
}
_COMPOSED = ("open", "close", "gradient", "open_tophat", "close_tophat")
_GLOBAL = (
    *("grow", "shrink", "build", "distance", "label", "count_zones", "area_", "basins"),
    *("watershed", "otsu"),
)


class Steps(NamedTuple):
    """An erosion or a dilation. With a second input, that limits each step."""

    extreme: str
    """min or max"""
    shape: Shape
    size: int
    border: Expr | None
    """None for the value that changes nothing."""
    is_limited: bool

    def passes(self, *, may_clamp: bool = True) -> list[Pass] | None:
        """Those of one step, if it is limited."""
        size = 1 if self.is_limited else self.size
        return passes_of(self.shape, size, has_border=self.border is not None or not may_clamp)


def steps_of(node: Node) -> Steps | None:
    """If it is such an operator, and its element is known."""
    if node.op not in _STEPS:
        return None
    shape, size, *border = node.parameters
    if not (isinstance(shape, Const) and isinstance(size, Const)):
        return None
    return Steps(
        _STEPS[node.op], shape.value, size.value, next(iter(border), None), len(node.inputs) > 1
    )


def images_of(node: Node) -> list[Node]:
    """The inputs that have pixels of their own."""
    return [each for each in node.inputs if each.op != "constant"]


def obstacle(node: Node) -> str | None:
    """Why no kernel can hold it."""
    if node.op in (*_STEPS, *_COMPOSED, "mean"):
        if not all(isinstance(each, Const) for each in node.parameters[:2]):
            return "its element is chosen at run time"
        if not node.parameters[0].value.points:  # type: ignore[union-attr]
            return "its element is empty"
        if (steps := steps_of(node)) and steps.passes() is None:
            return "its element is large"
    elif node.op not in (*POINTWISE, *MEASURES):
        is_global = node.op.removeprefix("smil_engine_").removeprefix("dual_").startswith(_GLOBAL)
        return "each pixel can depend on the whole image" if is_global else "only the engine has it"
    if not images_of(node) or (node.op not in POINTWISE and node.inputs[0].op == "constant"):
        return "it works on a constant image"
    constants = (each for each in node.inputs if each.op == "constant")
    if any(may_fail(expr) for each in (node, *constants) for expr in each.parameters):
        return "a number that it takes can fail"
    return None if depths_of([node]) else "it links two depths that are known only at run time"


def depths_of(nodes: Iterable[Node]) -> dict[Expr, Expr] | None:
    """A constant or DEPTH for each spelling of a depth; None if one DEPTH is not enough."""
    classes: dict[Expr, frozenset[Expr]] = {}
    for node in nodes:
        spellings = [each.format.bpp for each in (node, *images_of(node))]
        for alike in [[each] for each in spellings] if node.op == "cast" else [spellings]:
            joined = frozenset(alike).union(*(classes.get(each, ()) for each in alike))
            classes |= dict.fromkeys(joined, joined)
    found: dict[Expr, Expr] = {}
    for alike_depths in set(classes.values()):
        numbers = {number for each in alike_depths if (number := known(each))}
        if len(numbers) > 1 or (not numbers and DEPTH in found.values()):
            return None
        found |= dict.fromkeys(alike_depths, const(numbers.pop()) if numbers else DEPTH)
    return found
