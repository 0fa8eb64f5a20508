"""Geodesic steps, reconstruction, and the operators that are composed of it.

Most come in dual pairs, which are written once over a `Side`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from smil2freia.ops import freia
from smil2freia.ops.arithmetic import ADDSAT, INF, SUBSAT, SUP, infix
from smil2freia.ops.arrays import Pixels
from smil2freia.ops.drawing import OUTLINE
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import DEFAULT_SE, SE, In, Out, Value, operator
from smil2freia.ops.morphology import (
    Filter,
    alternating,
    fits_composed,
    fits_kernel,
    maximum_over,
    minimum_over,
)
from smil2freia.ops.primitives import Laws, Primitive, in_engine
from smil2freia.ops.shapes import Shape


def _in_kernel(name: str, recipe: freia.Recipe) -> Primitive:
    """Define a reconstruction of a marker that is within its mask, reading by a 3x3 kernel."""
    laws = Laws(idempotent=True)
    return Primitive(name, inputs=2, laws=laws, is_global=True, ignores_size=True, recipe=recipe)


def _by_any_element(name: str) -> Primitive:
    """Define a reconstruction of any marker, in which values travel along the offsets."""
    return in_engine(name, inputs=2, is_global=True, ignores_size=True)


GROW = _in_kernel("grow", freia.reconstruction("dilate", by_erosion=False))
SHRINK = _in_kernel("shrink", freia.reconstruction("erode", by_erosion=True))
BUILD = _by_any_element("build")
DUAL_BUILD = _by_any_element("dual_build")
GEO_DILATE = in_engine("geo_dilate", inputs=2, extreme="max")
GEO_ERODE = in_engine("geo_erode", inputs=2, extreme="min")
LOWER_PEAKS = Primitive(
    "lower_peaks",
    composition=lambda do, a, height, se: _reconstructed(
        do, UP, do(SUBSAT, a, height), a, se.transposed(), is_within=True
    ),
    is_global=True,
    ignores_size=True,
    recipe=freia.regional("hminima"),  # FREIA's two names are the opposite of SMIL's
    takes_element=fits_composed,
)
FILL_PITS = Primitive(
    "fill_pits",
    composition=lambda do, a, height, se: _reconstructed(
        do, DOWN, do(ADDSAT, a, height), a, se.transposed(), is_within=True
    ),
    is_global=True,
    ignores_size=True,
    recipe=freia.regional("hmaxima"),
    takes_element=fits_composed,
)


class Side(NamedTuple):
    """What differs between a marker that rises under its mask and one that sinks over it."""

    words: str
    step: Filter
    reading: Callable[[Shape], Shape]
    """The offsets by which a step reads, for SMIL's element."""
    clip: Primitive
    clipped_steps: Primitive
    in_kernel: Primitive
    by_any_element: Primitive
    flatten: Primitive
    beyond: str
    """How an extremum compares with the pixels around it."""


UP: Side = Side(
    words="Dilate a under the mask",
    step=maximum_over,
    reading=lambda se: se.transposed(),
    clip=INF,
    clipped_steps=GEO_DILATE,
    in_kernel=GROW,
    by_any_element=BUILD,
    flatten=LOWER_PEAKS,
    beyond=">",
)
DOWN: Side = Side(
    words="Erode a over the mask",
    step=minimum_over,
    reading=lambda se: se,
    clip=SUP,
    clipped_steps=GEO_ERODE,
    in_kernel=SHRINK,
    by_any_element=DUAL_BUILD,
    flatten=FILL_PITS,
    beyond="<",
)


def _reconstructed(
    do: Evaluator, side: Side, marker: Pixels, mask: Pixels, se: Shape, *, is_within: bool = False
) -> Pixels:
    """Let the marker's values travel along the offsets, as far as the mask allows."""
    if not fits_kernel(do, se):
        return do(side.by_any_element, marker, mask, se)
    start = marker if is_within else do(side.clip, marker, mask)
    return do(side.in_kernel, start, mask, se.transposed().with_centre())


def _has_centre(do: Evaluator, se: Shape) -> bool:
    return do.always(se, lambda shape: shape.has_centre)


def _unit_steps(name: str, alias: str, side: Side) -> None:
    doc = f"{side.words} by unit steps, as many as the size, clipping first and after each."

    @operator(name, doc, aliases=[alias])
    def body(do: Evaluator, a: In, mask: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
        read = side.reading(se)
        if not fits_kernel(do, read) or (do.is_optimising and not do.is_at_most(se.size, 1)):
            return do(side.clipped_steps, do(side.clip, a, mask), mask, read)
        limit, unit = do.computed(mask, "mask"), read.resized(1)
        return do.repeat(
            do(side.clip, a, limit),
            se.size,
            lambda image, _: do(side.clip, side.step(do, image, unit), limit),
        )


def _whole_steps(name: str, side: Side) -> None:
    @operator(name, f"{side.words} by the element's whole size, until stable.")
    def body(do: Evaluator, a: In, mask: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
        read, start = side.reading(se), do(side.clip, a, mask)
        if do.known(se.size) == 1 and _has_centre(do, read):
            return _reconstructed(do, side, a, mask, read.transposed())
        limit = do.computed(mask, "mask")
        return do.until_stable(
            start,
            lambda image: do(side.clip, side.step(do, image, read), limit),
            may_cycle=not _has_centre(do, read),
        )


def _reconstruction(name: str, side: Side) -> None:
    doc = f"{side.words} until stable. The element's size is ignored, and its centre implied."

    @operator(name, doc)
    def body(do: Evaluator, a: In, mask: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
        return _reconstructed(do, side, a, mask, se)


_unit_steps("geoDilate", "geoDil", UP)
_unit_steps("geoErode", "geoEro", DOWN)
_whole_steps("geoBuild", UP)
_whole_steps("geoDualBuild", DOWN)
_reconstruction("build", UP)
_reconstruction("binBuild", UP)
_reconstruction("dualBuild", DOWN)


# ---- Extrema ----


def flattened(do: Evaluator, side: Side, a: Pixels, height: int, se: Shape) -> Pixels:
    """Return the image without its peaks, or its pits, of up to this height."""
    return do(side.flatten, a, height, se.transposed())


def extrema(do: Evaluator, side: Side, a: Pixels, se: Shape) -> Pixels:
    """Mark the regional maxima, or the regional minima."""
    return infix(do, a, side.beyond, flattened(do, side, a, 1, se))


@operator()
def hBuild(do: Evaluator, a: In, height: Value, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Lower the peaks by this height."""
    return flattened(do, UP, a, height, se)


@operator()
def hDualBuild(do: Evaluator, a: In, height: Value, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Fill the pits by this height."""
    return flattened(do, DOWN, a, height, se)


@operator()
def maxima(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Mark the regional maxima."""
    return extrema(do, UP, a, se)


@operator()
def minima(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Mark the regional minima."""
    return extrema(do, DOWN, a, se)


@operator()
def hMaxima(do: Evaluator, a: In, height: Value, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Mark the maxima that are left after hBuild."""
    return extrema(do, UP, flattened(do, UP, a, height, se), se)


@operator()
def hMinima(do: Evaluator, a: In, height: Value, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Mark the minima that are left after hDualBuild."""
    return extrema(do, DOWN, flattened(do, DOWN, a, height, se), se)


# ---- Filters by reconstruction ----


def _build_open(do: Evaluator, a: Pixels, se: Shape) -> Pixels:
    marker = minimum_over(do, a, se)
    return _reconstructed(do, UP, marker, a, se, is_within=_has_centre(do, se))


def _build_close(do: Evaluator, a: Pixels, se: Shape) -> Pixels:
    marker = maximum_over(do, a, se.transposed())
    return _reconstructed(do, DOWN, marker, a, se, is_within=_has_centre(do, se))


@operator()
def buildOpen(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Erode, and then reconstruct under a."""
    return _build_open(do, a, se)


@operator()
def buildClose(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Dilate, and then reconstruct over a."""
    return _build_close(do, a, se)


alternating("asBuildOpen", "Apply buildOpen, then buildClose", _build_open, _build_close)
alternating("asBuildClose", "Apply buildClose, then buildOpen", _build_close, _build_open)


def _framed(do: Evaluator, a: Pixels, inside: int, edge: int) -> Pixels:
    """Return a constant image with a frame. An axis of one or two pixels has no edge."""

    def ends(extent: int) -> tuple[int, int]:
        is_long = extent > 2
        return do.choose(is_long, 0, -1), do.choose(is_long, extent - 1, extent)

    (left, right), (top, bottom) = ends(do.width(a)), ends(do.height(a))
    return do(OUTLINE, do.constant(inside, a), left, top, right, bottom, edge)


@operator()
def fillHoles(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Fill the pits that do not reach the edge. The element connects the background."""
    return _reconstructed(do, DOWN, _framed(do, a, inside=do.top(a), edge=0), a, se)


@operator()
def levelPics(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Level the peaks that do not reach the edge."""
    return _reconstructed(do, UP, _framed(do, a, inside=0, edge=do.top(a)), a, se)
