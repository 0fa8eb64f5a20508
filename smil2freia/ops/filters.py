"""Rank filters and linear filters."""

from __future__ import annotations

from smil2freia.ops import freia
from smil2freia.ops.arrays import Pixels
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import DEFAULT_SE, SE, In, Out, Status, Weights, operator
from smil2freia.ops.morphology import fits_kernel
from smil2freia.ops.primitives import Laws, Primitive, in_engine
from smil2freia.ops.shapes import Shape

_CONVOLUTION, _MEDIAN = freia.function("aipo_convolution"), freia.function("aipo_median_8c")

# These two take a 3x3 kernel on the square grid.
MEAN = Primitive(
    "mean",
    ignores_size=True,
    laws=Laws(keeps_constants=True),
    cost=16,
    recipe=lambda calls, a, shape: calls(_CONVOLUTION, a, calls.kernel(shape), 3, 3),
)
MEDIAN = Primitive(
    "median",
    ignores_size=True,
    laws=Laws(keeps_constants=True),
    recipe=lambda calls, a, shape: calls(_MEDIAN, a, calls.kernel(shape)),
)
MEAN_ANY = in_engine("mean")
RANK = in_engine("rank")
GAUSSIAN = in_engine("gaussian")
CONVOLVE = in_engine("convolve")


def _is_one_kernel(do: Evaluator, se: Shape) -> bool:
    if not (fits_kernel(do, se) and do.is_at_most(se.size, 1)):
        return False
    return do.always(se, lambda shape: not shape.odd)


@operator()
def mean(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Take the mean of the neighbours inside the image, and truncate."""
    return do(MEAN if _is_one_kernel(do, se) else MEAN_ANY, a, se)


@operator()
def median(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Take the median of the neighbours inside the image: the higher one of two."""
    return do(MEDIAN, a, se) if _is_one_kernel(do, se) else do(RANK, a, se, 0.5)


@operator()
def rank(do: Evaluator, a: In, out: Out, fraction: float, se: SE = DEFAULT_SE) -> Status:
    """Take the neighbour of this rank, from 0 for the least to 1 for the greatest."""
    return do.checked(
        (fraction >= 0) & (fraction <= 1),
        "the rank is not between 0 and 1",
        lambda: do.write(out, do(RANK, a, se, fraction)),
    )


def _convolved(do: Evaluator, a: Pixels, kernel: Weights, *, is_vertical: bool) -> Pixels:
    if len(kernel) % 2 == 0:
        do.refuse("a kernel needs an odd number of weights")
    return do(CONVOLVE, a, is_vertical, kernel)


@operator()
def horizConvolve(do: Evaluator, a: In, kernel: Weights, out: Out) -> Pixels:
    """Convolve the rows, truncate and clamp. The kernel is not reflected or normalised."""
    return _convolved(do, a, kernel, is_vertical=False)


@operator()
def vertConvolve(do: Evaluator, a: In, kernel: Weights, out: Out) -> Pixels:
    """Convolve the columns, as horizConvolve does the rows."""
    return _convolved(do, a, kernel, is_vertical=True)


@operator()
def convolve(do: Evaluator, a: In, kernel: Weights, out: Out) -> Pixels:
    """Apply vertConvolve, and then horizConvolve."""
    return _convolved(do, _convolved(do, a, kernel, is_vertical=True), kernel, is_vertical=False)


@operator()
def gaussianFilter(do: Evaluator, a: In, radius: int, out: Out) -> Status:
    """Blur by a Gaussian whose deviation is half the radius in pixels."""
    return do.checked(
        radius >= 0, "the radius is negative", lambda: do.write(out, do(GAUSSIAN, a, radius))
    )
