"""Erosion, dilation, and the filters that are composed of them.

An element that fits a 3x3 kernel goes to FREIA in a compiled program, and any other to the engine.
No primitive reflects its element: an offset leads from a pixel to one that it reads.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from smil2freia.ops import freia
from smil2freia.ops.arithmetic import SUBSAT
from smil2freia.ops.arrays import Pixels
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import DEFAULT_SE, SE, TYPE_MAX, In, Out, SEOrSize, Value, operator
from smil2freia.ops.primitives import Laws, Primitive, in_engine
from smil2freia.ops.shapes import Shape, is_symmetric, kernel_of

Filter: TypeAlias = Callable[[Evaluator, Pixels, Shape], Pixels]


def fits_kernel(do: Evaluator, se: Shape) -> bool:
    """Tell whether an element goes to FREIA."""
    return do.calls_freia and do.always(se, kernel_of)


def fits_composed(do: Evaluator, se: Shape) -> bool:
    """Tell whether FREIA's composed operators take an element. Their differences do not clamp, so
    it must have its centre."""
    shape = do.known(se) if fits_kernel(do, se) else None
    return shape is not None and shape.has_centre and not shape.odd


_STEPS = Laws(keeps_constants=True, adds_sizes=True)
ERODE = Primitive("erode", extreme="min", laws=_STEPS, recipe=freia.sized("erode"))
DILATE = Primitive("dilate", extreme="max", laws=_STEPS, recipe=freia.sized("dilate"))
# These take any element, and then the value of the pixels outside the image.
ERODE_ANY = in_engine("erode", extreme="min")
DILATE_ANY = in_engine("dilate", extreme="max")


def minimum_over(do: Evaluator, a: Pixels, se: Shape, border: int | None = None) -> Pixels:
    """Erode. Without a border value, the pixels outside the image do not count."""
    if fits_kernel(do, se) and (border is None or do.is_same(border, do.top(a))):
        return do(ERODE, a, se)
    return do(ERODE_ANY, a, se, do.top(a) if border is None else border)


def maximum_over(do: Evaluator, a: Pixels, se: Shape, border: int | None = None) -> Pixels:
    """Dilate by the reflection of this element. The border is as for `minimum_over`."""
    if fits_kernel(do, se) and (border is None or do.is_same(border, 0)):
        return do(DILATE, a, se)
    return do(DILATE_ANY, a, se, 0 if border is None else border)


def _gradient(do: Evaluator, a: Pixels, dilation: Shape, erosion: Shape) -> Pixels:
    return do(SUBSAT, maximum_over(do, a, dilation.transposed()), minimum_over(do, a, erosion))


OPEN = Primitive(
    "open",
    composition=lambda do, a, se: maximum_over(do, minimum_over(do, a, se), se.transposed()),
    recipe=freia.sized("open", parts=2),
    takes_element=fits_kernel,
)
CLOSE = Primitive(
    "close",
    composition=lambda do, a, se: minimum_over(do, maximum_over(do, a, se), se.transposed()),
    recipe=freia.sized("close", parts=2),
    takes_element=fits_kernel,
)
GRADIENT = Primitive(
    "gradient",
    composition=lambda do, a, se: _gradient(do, a, se, se),
    recipe=freia.sized_on_square("gradient", parts=3),
    takes_element=lambda do, se: fits_composed(do, se) and do.always(se, is_symmetric),
)
OPEN_TOP_HAT = Primitive(
    "open_tophat",
    composition=lambda do, a, se: do(SUBSAT, a, do(OPEN, a, se)),
    recipe=freia.sized_on_square("open_tophat", parts=3),
    takes_element=fits_composed,
)
CLOSE_TOP_HAT = Primitive(
    "close_tophat",
    composition=lambda do, a, se: do(SUBSAT, do(CLOSE, a, se), a),
    recipe=freia.sized_on_square("close_tophat", parts=3),
    takes_element=fits_composed,
)


def opening(do: Evaluator, a: Pixels, se: Shape) -> Pixels:
    return do(OPEN, a, se)


def closing(do: Evaluator, a: Pixels, se: Shape) -> Pixels:
    return do(CLOSE, a, se.transposed())


@operator()
def erode(
    do: Evaluator, a: In, out: Out, se: SEOrSize = DEFAULT_SE, border: Value = TYPE_MAX
) -> Pixels:
    """Take the minimum over the element, as many times as its size."""
    return minimum_over(do, a, se, border)


@operator()
def dilate(do: Evaluator, a: In, out: Out, se: SEOrSize = DEFAULT_SE, border: Value = 0) -> Pixels:
    """Take the maximum over the reflected element, as many times as its size."""
    return maximum_over(do, a, se.transposed(), border)


@operator("open")
def _open(do: Evaluator, a: In, out: Out, se: SEOrSize = DEFAULT_SE) -> Pixels:
    """Erode, then dilate."""
    return opening(do, a, se)


@operator()
def close(do: Evaluator, a: In, out: Out, se: SEOrSize = DEFAULT_SE) -> Pixels:
    """Dilate, then erode."""
    return closing(do, a, se)


@operator()
def gradient(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Subtract the erosion from the dilation."""
    return do(GRADIENT, a, se)


@gradient.form()
def _gradient_of_two(do: Evaluator, a: In, out: Out, dilation: SE, erosion: SE) -> Pixels:
    return _gradient(do, a, dilation, erosion)


@operator()
def topHat(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Subtract its opening from a."""
    return do(OPEN_TOP_HAT, a, se)


@operator()
def dualTopHat(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Subtract a from its closing."""
    return do(CLOSE_TOP_HAT, a, se.transposed())


def alternating(name: str, steps: str, first: Filter, second: Filter) -> None:
    """Define an alternating sequential filter. `steps` says in words what the two filters do."""

    @operator(name, f"{steps}, at each size from 1 to the element's.")
    def body(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
        def step(image: Pixels, size: int) -> Pixels:
            return second(do, first(do, image, se.resized(size)), se.resized(size))

        return do.repeat(a, se.size, step)


alternating("asfOpen", "Open and then close", opening, closing)
alternating("asfClose", "Close and then open", closing, opening)
