"""What calls on images have in common: checks of depth and size, and writing a result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from smil2freia import _core
from smil2freia.front import numbers
from smil2freia.front.context import Context
from smil2freia.front.text import joined
from smil2freia.front.values import TRUE, Picture, Scalar, Traits, Value, scalar
from smil2freia.ir.graph import Node, apply, constant, ordered
from smil2freia.ir.scalars import Const, Expr, Type, Var, top
from smil2freia.ir.statements import Field, Measure, Pieces, Print, Write
from smil2freia.ops.arithmetic import INFIX
from smil2freia.ops.primitives import Primitive
from smil2freia.ops.status import CONVERSIONS, RES_ERR_BAD_SIZE, RES_OK

OK = scalar(RES_OK)


def _bounded(expr: Expr, low: int, high: int) -> Scalar:
    return scalar(expr.value) if isinstance(expr, Const) else Scalar(expr, bounds=(low, high))


def depth(node: Node) -> Scalar:
    return _bounded(node.format.bpp, 8, 16)


def width(node: Node) -> Scalar:
    return _bounded(node.format.width, 0, _core.MAX_EXTENT)


def height(node: Node) -> Scalar:
    return _bounded(node.format.height, 0, _core.MAX_EXTENT)


def maximum(node: Node) -> Scalar:
    return _bounded(top(node.format.bpp), 255, 65535)


def pixel_value(context: Context, value: Value, like: Node) -> Scalar:
    return numbers.within(context, value, 0, maximum(like), "a pixel's value")


def flat(value: Scalar | int, like: Node) -> Node:
    return constant(value if isinstance(value, int) else value.expr, like.format)


def pending(context: Context, node: Node, like: Picture) -> Picture:
    """Return a new image, not yet computed, with the depth and size of another."""
    traits = context.traits(like)
    return Picture(apply("copy", node) if node.var else node, Traits(traits.depth, traits.size))


def _unify(context: Context, name: str, a: Picture, b: Picture) -> None:
    kept, lost = (getattr(context.traits(each), name) for each in (a, b))
    if isinstance(lost, int) or isinstance(kept, int):
        return  # a variable's leaf has said which it is, and must stay the same node
    for var, traits in context.state.traits.items():
        if getattr(traits, name) == lost:
            context.state.traits[var] = replace(traits, **{name: kept})


def have_one_depth(context: Context, a: Picture, b: Picture) -> Scalar:
    if context.traits(a).depth == context.traits(b).depth:
        return TRUE
    return numbers.compare("==", depth(a.node), depth(b.node))


def require_one_depth(context: Context, pictures: Sequence[Picture]) -> None:
    for other in pictures[1:]:
        same = have_one_depth(context, pictures[0], other)
        if same.known and not same.known.value:
            context.refuse("the images have different types", CONVERSIONS)
        if not same.known:
            context.require(same, "TypeError", "the images have different types")
            _unify(context, "depth", pictures[0], other)


def checked(
    context: Context,
    condition: Scalar,
    code: int,
    message: Pieces,
    go_on: Callable[[], Value],
    *,
    is_tested: bool,
) -> Value:
    """Go on if the condition holds, and else fail as SMIL does, with a message and a code.

    Where the script ignores the code, the program stops.
    """
    if not is_tested:
        context.require(condition, "ValueError", *message)
        return go_on()

    context.has_statuses = True

    def fail() -> Value:
        context.emit(Print(joined(("error: ", *message, "\n")), stream=2))
        return scalar(code)

    return context.branch(condition, go_on, fail)


def with_one_size(
    context: Context, pictures: Sequence[Picture], go_on: Callable[[], Value], *, is_tested: bool
) -> Value:
    first = pictures[0] if pictures else None
    for index, other in enumerate(pictures):
        if first and context.traits(other).size != context.traits(first).size:
            sizes = [(width(each.node), height(each.node)) for each in (first, other)]
            same = numbers.both(
                *(numbers.compare("==", *pair) for pair in zip(*sizes, strict=True))
            )
            (w1, h1), (w2, h2) = ((Field(w.expr), Field(h.expr)) for w, h in sizes)
            message = ("the images differ in size: ", w1, "x", h1, " and ", w2, "x", h2)
            rest = [first, *pictures[index + 1 :]]

            def then(a: Picture = first, b: Picture = other, rest: list[Picture] = rest) -> Value:
                _unify(context, "size", a, b)
                return with_one_size(context, rest, go_on, is_tested=is_tested)

            return checked(context, same, RES_ERR_BAD_SIZE, message, then, is_tested=is_tested)
    return go_on()


def may_alias(context: Context, a: Var, b: Var) -> bool:
    return a is b or bool(context.state.traits[a].origins & context.state.traits[b].origins)


def set_size(context: Context, image: Var, size: object) -> bool:
    """Record that the image now has this size, and tell whether it may have had another."""
    traits = context.state.traits
    if traits[image].size == size:
        return False
    for other, known in traits.items():
        if known.size != size and may_alias(context, image, other):
            traits[other] = replace(known, size=size if other is image else object())
    return True


def write(context: Context, out: Picture, node: Node, size: object = None) -> None:
    """Give an image new pixels. They have its depth, and its size unless another is given."""
    image = context.variable(out)
    sources = (each.var for each in ordered([node]))
    aliases = frozenset(var for var in sources if var and may_alias(context, image, var))
    resizes = size is not None and set_size(context, image, size)
    context.emit(Write(image, node, resizes, aliases))


def converted(context: Context, node: Node, source: Picture, out: Picture) -> Node:
    """Return the node at the output's depth, to which it is cut by its low bits."""
    if have_one_depth(context, source, out) == TRUE:
        return node
    return apply("cast", node, bpp=out.node.format.bpp)


def measure(context: Context, primitive: Primitive, node: Node, *parameters: Expr) -> Scalar:
    """Emit a measure of an image, and return its number."""
    assert primitive.result
    bounds = primitive.result.bounds or (0, maximum(node).range[1])
    target = Var(primitive.result.name, Type.FLOAT if isinstance(bounds[0], float) else Type.INT)
    context.emit(Measure(target, primitive.name, node, parameters))
    return Scalar(target, bounds=bounds)


def _applied(primitive: Primitive, *inputs: Node) -> Node:
    if primitive.composition is None:
        return apply(primitive.name, *inputs)
    node: Node = primitive.composition(_applied, *inputs)
    return node


def infix(a: Node, symbol: str, b: Node) -> Node:
    """Return what one of Python's operators gives for two images."""
    primitive, is_swapped = INFIX[symbol]
    return _applied(primitive, b, a) if is_swapped else _applied(primitive, a, b)
