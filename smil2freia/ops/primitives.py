"""The record of a primitive: an operation on whole images that is one node of the compiler's graph.

A primitive takes `inputs` images, any but one of which may be a number, and then its parameters.
Its result has the size of its first input, and also its type unless the caller names another.
Passes read these records, and infer nothing from a name.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum
from typing import Any, NamedTuple

from smil2freia import _core
from smil2freia.ops import terms
from smil2freia.ops.terms import Term
from vsoc.support.properties import cached_property


class Library(Enum):
    """Where a C function comes from."""

    FREIA = "FREIA's API, whose calls take images of one size and check their own status"
    RUNTIME = "our headers for generated code, which work on any FREIA"
    ENGINE = "smil-engine.h, which needs our own library"


class Laws(NamedTuple):
    """The algebra of a primitive f. Each term is a number or TOP."""

    commutative: bool = False
    """f(a, b) = f(b, a)"""
    associative: bool = False
    """f(a, f(b, c)) = f(f(a, b), c)"""
    idempotent: bool = False
    """f(a, a) = a"""
    involution: bool = False
    """f(f(a)) = a"""
    neutral: Term | None = None
    """f(a, neutral) = a"""
    absorbing: tuple[Term, Term] | None = None
    """f(a, absorbing[0]) = absorbing[1]"""
    with_itself: Term | None = None
    """f(a, a) = with_itself"""
    keeps_zero: bool = False
    """f(0, b) = 0"""
    keeps_constants: bool = False
    """f(c, element) = c for a constant image c, if the element has its centre"""
    adds_sizes: bool = False
    """f(f(a, shape, m), shape, n) = f(a, shape, m + n), and f(a, shape, 0) = a"""


class Result(NamedTuple):
    """The number that a measure gives."""

    name: str
    """What generated code calls its variable."""
    bounds: tuple[float, float] | None = None
    """Floats make it a float. None means the range of the image's type."""


PRIMITIVES: dict[str, Primitive] = {}


@dataclass(eq=False, repr=False)
class Primitive:
    """Making one enters it in PRIMITIVES. A compiled program needs a recipe, a library or a
    composition, and the Python API needs an engine entry or a composition."""

    name: str
    _: KW_ONLY
    inputs: int = 1

    # ---- What it computes ----

    engine: Callable[..., Any] | None = None
    """It is called as engine(out, *operands); for a measure as engine(*operands)."""
    pixel: Callable[..., Term] | None = None
    """Its pixel expression, as a function of its operands. It lets kernels hold the primitive."""
    extreme: str | None = None
    """"min" or "max" for an erosion or a dilation, each step of which a second input may limit."""
    composition: Callable[..., Any] | None = None
    """It is called as composition(do, *operands), and gives the same pixels by other primitives."""
    result: Result | None = None
    """A measure has one, and makes no image."""

    # ---- What the optimiser may assume ----

    laws: Laws = Laws()  # noqa: RUF009  (it is immutable)
    is_global: bool = False
    """Each pixel can depend on the whole image."""
    converts: bool = False
    """Its input's type says nothing about its result's, although it is pointwise."""
    ignores_size: bool = False
    """Of an element it takes only the offsets. Others take the offsets and then the size."""
    cost: float = 1
    """Its arithmetic, beside that of an addition."""

    # ---- How a compiled program calls it ----

    recipe: Callable[..., Any] | None = None
    """It is called as recipe(calls, *operands), and gives the FREIA calls. See `freia`."""
    takes_element: Callable[..., bool] | None = None
    """If it also has a composition, the recipe serves only where takes_element(do, se) holds."""
    library: Library | None = None
    """With one, it is the C function of its name, which takes the output and then the operands."""
    works_in_place: bool = False
    """It changes its first input, which is its output and so is not passed again."""
    is_method_of_output: bool = False
    """The Cython wrapper makes it a method of its output, although it has other inputs."""
    is_pointwise: bool = False
    """Each pixel depends only on those at its place, so the output may be an input at no cost."""
    parts: int = 1
    """How many passes over the image the C function stands for."""
    takes_sized_kernel: bool = False
    """The C function's parameters begin with a kernel, and end with a size."""

    def __post_init__(self) -> None:
        assert self.name not in PRIMITIVES, f"{self.name} is defined twice"
        PRIMITIVES[self.name] = self
        self.is_pointwise |= self.pixel is not None

    def __repr__(self) -> str:
        return f"<primitive {self.name}>"

    @cached_property
    def expression(self) -> Term | None:
        """The pixel expression, with the operands numbered from 0."""
        if self.pixel is None:
            return None
        return self.pixel(*map(terms.operand, range(self.pixel.__code__.co_argcount)))


def in_engine(name: str, **properties: Any) -> Primitive:
    """Define the primitive whose kernel is the SMIL_ENTRY of this name, in csrc/morpho/."""
    engine = getattr(_core.entries, name)
    return Primitive(f"smil_engine_{name}", engine=engine, library=Library.ENGINE, **properties)


IMAGE = Primitive("image", inputs=0)
"""A leaf of the graph. Its parameter is the variable that holds the pixels."""
