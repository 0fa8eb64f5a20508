"""FREIA's functions, and the recipes that compute primitives with them.

A recipe gets a `Calls` and then the primitive's operands. Its images have been turned into calls
already, so it can look at how they are made, and choose a shorter way.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

from smil2freia.ops.primitives import PRIMITIVES, Library, Primitive
from smil2freia.ops.shapes import HEXAGON, plain_shape

Node: TypeAlias = Any  # of the compiler's graph, with its `primitive`, `inputs` and `parameters`
Expr: TypeAlias = Any  # a number or a shape of the compiled program
Recipe: TypeAlias = Callable[..., Node]


class Calls(ABC):
    """What a recipe builds with."""

    @abstractmethod
    def __call__(self, function: Primitive, *operands: Node | Expr | int) -> Node:
        """Call a C function. The result has the format of the first image."""

    @abstractmethod
    def in_result_format(self, function: Primitive, *operands: Node | Expr) -> Node:
        """Call a C function. The result has the format of the primitive's."""

    @abstractmethod
    def constant_of(self, image: Node) -> Expr | None:
        """Return the value of a constant image, and None for any other."""

    @abstractmethod
    def known(self, value: Expr) -> Any:
        """Return the int or the Shape, or None if only the running program knows it."""

    @abstractmethod
    def top(self, image: Node) -> Expr:
        """Return the greatest value of the image's type."""

    @abstractmethod
    def plus(self, value: Expr, addend: int) -> Expr:
        """Return the sum of two numbers."""

    @abstractmethod
    def quotient(self, dividend: Expr, divisor: Expr) -> Expr:
        """Return the quotient, rounded down. A divisor of 0 counts as 1."""

    @abstractmethod
    def kernel(self, shape: Expr) -> Expr:
        """Return the 3x3 kernel of a shape that fits one."""

    @abstractmethod
    def connexity(self, shape: Expr) -> Expr:
        """Return 6 for a shape on the hexagonal grid, and otherwise 8."""


def function(name: str, **properties: Any) -> Primitive:
    """Define FREIA's function freia_NAME."""
    return Primitive(f"freia_{name}", library=Library.FREIA, **properties)


def pointwise(name: str, **properties: Any) -> Primitive:
    """Define FREIA's pointwise function freia_aipo_NAME."""
    return function(f"aipo_{name}", is_pointwise=True, **properties)


def call_of(called: Primitive) -> Recipe:
    """Return the recipe that hands all operands to one function."""
    return lambda calls, *operands: calls.in_result_format(called, *operands)


def atomic(name: str, *, has_mirror: bool = False) -> Recipe:
    """Return the recipe for one of FREIA's operators of two images, or an image and a constant.

    One that does not commute has a mirror, const_NAME, for a constant on the left.
    """
    of_images, constant_last = pointwise(name, inputs=2), pointwise(f"{name}_const")
    constant_first = pointwise(f"const_{name}") if has_mirror else constant_last

    def recipe(calls: Calls, a: Node, b: Node) -> Node:
        if (value := calls.constant_of(b)) is not None:
            return calls(constant_last, a, value)
        if (value := calls.constant_of(a)) is not None:
            return calls(constant_first, b, value)
        return calls(of_images, a, b)

    return recipe


def _is_square(calls: Calls, shape: Expr) -> bool:
    known = calls.known(shape)
    return known is not None and not known.odd


def sized_on_square(name: str, parts: int) -> Recipe:
    """Return the recipe for one of FREIA's operators that take a square kernel and a size."""
    called = function(f"cipo_{name}_generic_8c", parts=parts, takes_sized_kernel=True)
    return lambda calls, a, shape, size: calls(called, a, calls.kernel(shape), size)


def sized(name: str, parts: int = 1) -> Recipe:
    """Return the recipe for such an operator that also has a function for either grid."""
    on_square = sized_on_square(name, parts)
    any_grid = function(f"ecipo_{name}", parts=parts, takes_sized_kernel=True)

    def recipe(calls: Calls, a: Node, shape: Expr, size: Expr) -> Node:
        if _is_square(calls, shape):
            return on_square(calls, a, shape, size)
        return calls(any_grid, a, calls.kernel(shape), calls.connexity(shape), size)

    return recipe


def regional(name: str) -> Recipe:
    """Return the recipe for one of FREIA's operators that take a height and a kernel."""
    called = function(f"cipo_regional_{name}_generic_8c", parts=2)
    return lambda calls, a, height, shape: calls(called, a, height, calls.kernel(shape))


_IN_MARKER: dict[str, Any] = {"inputs": 2, "works_in_place": True, "is_method_of_output": True}
_RECONSTRUCT = Primitive("smil_reconstruct", library=Library.RUNTIME, **_IN_MARKER)


def reconstruction(name: str, *, by_erosion: bool) -> Recipe:
    """Return the recipe that reconstructs a marker which is within its mask."""
    stem = f"cipo_geodesic_reconstruct_{name}"
    by_kernel = function(f"{stem}_generic_8c", **_IN_MARKER)
    by_connexity = function(stem, **_IN_MARKER)

    def recipe(calls: Calls, marker: Node, mask: Node, shape: Expr) -> Node:
        if _is_square(calls, shape):
            return calls(by_kernel, marker, mask, calls.kernel(shape))
        if calls.known(shape) == plain_shape(HEXAGON):
            return calls(by_connexity, marker, mask, 6)
        grid = calls.connexity(shape)
        return calls(_RECONSTRUCT, marker, mask, calls.kernel(shape), grid, by_erosion)

    return recipe


# ---- Pointwise primitives for which FREIA has no one function ----

COPY, FILL = pointwise("copy"), pointwise("set_constant", inputs=0)
_THRESHOLD, _NOT = pointwise("threshold"), pointwise("not")
_MASK, _REPLACE = pointwise("mask", inputs=2), pointwise("replace_const", inputs=2)
product, bit_and, bit_or, distance = map(atomic, ("mul", "and", "or", "absdiff"))
difference, ratio = atomic("subsat", has_mirror=True), atomic("div", has_mirror=True)
_CONSTANT_OVER = PRIMITIVES["freia_aipo_const_div"]


def between(calls: Calls, a: Node, low: Expr | int, high: Expr | int | None = None) -> Node:
    """Mark where low <= a <= high. Without `high` there is no upper bound."""
    return calls(_THRESHOLD, a, low, calls.top(a) if high is None else high, True)


def _bounds(marks: Node) -> tuple[Expr, Expr] | None:
    """Return the bounds if `between` has made the image."""
    return marks.parameters[:2] if marks.primitive is _THRESHOLD else None


def _constant_last(calls: Calls, a: Node, b: Node) -> tuple[Node, Node]:
    return (a, b) if calls.constant_of(a) is None else (b, a)


def clamped_product(calls: Calls, a: Node, b: Node) -> Node:
    """Take the wrapping product, and set all its bits where a > TOP // b."""
    a, b = _constant_last(calls, a, b)
    factor, top = calls.constant_of(b), calls.top(a)
    if factor is None:
        overflows = between(calls, difference(calls, a, calls(_CONSTANT_OVER, b, top)), 1)
    elif calls.known(factor) in (0, 1):
        return product(calls, a, b)
    else:
        overflows = between(calls, a, calls.plus(calls.quotient(top, factor), 1))
    return bit_or(calls, product(calls, a, b), overflows)


def less(calls: Calls, a: Node, b: Node) -> Node:
    if (limit := calls.constant_of(b)) is not None:
        return between(calls, a, 0, calls.plus(limit, -1))
    if (limit := calls.constant_of(a)) is not None:
        return between(calls, b, calls.plus(limit, 1))
    return between(calls, difference(calls, b, a), 1)


def equal(calls: Calls, a: Node, b: Node) -> Node:
    a, b = _constant_last(calls, a, b)
    if (value := calls.constant_of(b)) is not None:
        return between(calls, a, value, value)
    return between(calls, distance(calls, a, b), 0, 0)


def inverse(calls: Calls, a: Node) -> Node:
    """Invert an image. The inverse of a threshold with one bound is another threshold."""
    match _bounds(a):
        case (low, high) if calls.known(low) == 0:
            return between(calls, a.inputs[0], calls.plus(high, 1))
        case (low, high) if high == calls.top(a):
            return between(calls, a.inputs[0], 0, calls.plus(low, -1))
    return calls(_NOT, a)


def masked(calls: Calls, a: Node, mask: Node) -> Node:
    """Mask an image. Where the mask is a threshold, its input can often serve instead."""
    match _bounds(mask):
        case (low, high) if low == high:
            return calls(_REPLACE, mask.inputs[0], a, low)
        case (_, _) if calls.constant_of(a) is not None:
            return bit_and(calls, a, mask)
        case (low, high) if calls.known(low) == 1 and high == calls.top(mask.inputs[0]):
            return calls(_MASK, a, mask.inputs[0])
    if mask.primitive is _NOT and _bounds(mask.inputs[0]):
        return calls(_REPLACE, mask.inputs[0], a, 0)
    return calls(_MASK, a, mask)


def selected(calls: Calls, condition: Node, yes: Node, no: Node) -> Node:
    """Mask each of the two images, and join them."""
    kept = masked(calls, yes, condition)
    if (value := calls.constant_of(no)) is None:
        return bit_or(calls, kept, calls(_REPLACE, condition, no, 0))
    if calls.known(value) == 0:
        return kept
    return bit_or(calls, kept, masked(calls, no, between(calls, condition, 0, 0)))
