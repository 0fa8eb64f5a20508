"""Erosion, dilation and what is composed of them; rank and linear filters."""

from __future__ import annotations

from collections.abc import Callable

from smil2freia import _core
from smil2freia._core import Axis, Extreme, Op
from smil2freia.ops.arrays import Pixels, like, top
from smil2freia.ops.shapes import Shape
from smil2freia.smil._forms import (
    DEFAULT_SE,
    SE,
    TOP,
    Function,
    In,
    Out,
    Pairs,
    SEOrSize,
    Value,
    Weights,
)

Filter = Callable[[Pixels, Pixels, Shape], None]


def erode_into(a: Pixels, out: Pixels, se: Shape) -> None:
    _core.extreme(Extreme.MINIMUM, out, a, se, top(a))


def dilate_into(a: Pixels, out: Pixels, se: Shape) -> None:
    _core.extreme(Extreme.MAXIMUM, out, a, se.transposed(), 0)


def filtered(function: Filter, a: Pixels, se: Shape) -> Pixels:
    result = like(a)
    function(a, result, se)
    return result


@Function
def erode(a: In, out: Out, se: SEOrSize = DEFAULT_SE, border: Value = TOP) -> None:
    """The minimum over the element, as many times as its size."""
    _core.extreme(Extreme.MINIMUM, out, a, se, border)


@Function
def dilate(a: In, out: Out, se: SEOrSize = DEFAULT_SE, border: Value = 0) -> None:
    """The maximum over the reflected element, as many times as its size."""
    _core.extreme(Extreme.MAXIMUM, out, a, se.transposed(), border)


def _open(a: In, out: Out, se: SEOrSize = DEFAULT_SE) -> None:
    """Erode, then dilate."""
    dilate_into(filtered(erode_into, a, se), out, se)


def _close(a: In, out: Out, se: SEOrSize = DEFAULT_SE) -> None:
    """Dilate, then erode."""
    erode_into(filtered(dilate_into, a, se), out, se)


open = Function(_open, "open")
close = Function(_close, "close")


@Function
def gradient(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    """The dilation less the erosion."""
    _gradient(a, out, se, se)


@gradient._form
def _gradient(a: In, out: Out, dilation: SE, erosion: SE) -> None:
    eroded = filtered(erode_into, a, erosion)
    dilate_into(a, out, dilation)
    _core.combine(Op.SUBTRACT_CLAMPED, out, out, eroded)


@Function
def topHat(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    """a less its opening."""
    _core.combine(Op.SUBTRACT_CLAMPED, out, a, filtered(_open, a, se))


@Function
def dualTopHat(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    """The closing less a."""
    _core.combine(Op.SUBTRACT_CLAMPED, out, filtered(_close, a, se), a)


def alternating(name: str, steps: str, first: Filter, second: Filter) -> Function:
    def run(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
        for size in range(1, se.size + 1):
            a = filtered(second, filtered(first, a, se.resized(size)), se.resized(size))
        _core.convert(out, a)

    return Function(run, name, f"{steps}, at each size from 1 to the element's.")


asfOpen = alternating("asfOpen", "Open and then close", _open, _close)
asfClose = alternating("asfClose", "Close and then open", _close, _open)


def _matches(a: Pixels, foreground: Shape, background: Shape, border: int = 0) -> Pixels:
    hits, misses = like(a), like(a)
    # An erosion of the inverse is the inverse of a maximum.
    _core.extreme(Extreme.MAXIMUM, hits, a, background, top(a) - border)
    _core.combine(Op.BIT_XOR, misses, hits, top(a))
    _core.extreme(Extreme.MINIMUM, hits, a, foreground, border)
    _core.combine(Op.LEAST, hits, hits, misses)
    return hits


@Function
def hitOrMiss(a: In, foreground: SE, background: SE, out: Out, border: Value = 0) -> None:
    """Where one element fits in a, and the other in its inverse; for several pairs, any."""
    _core.convert(out, _matches(a, foreground, background, border))


@hitOrMiss._form
def _hit_any(a: In, pairs: Pairs, out: Out, border: Value = 0) -> None:
    found = like(a)
    _core.fill(found, 0)
    for pair in pairs:
        _core.combine(Op.GREATEST, found, found, _matches(a, *pair, border))
    _core.convert(out, found)


def _thinning(name: str, *, adds: bool, repeats: bool) -> Function:
    def once(a: Pixels, pairs: Pairs, out: Pixels) -> None:
        for pair in pairs:
            found = _matches(a, *pair)
            if not adds:
                _core.combine(Op.BIT_XOR, found, found, top(a))
            _core.combine(Op.GREATEST if adds else Op.LEAST, found, found, a)
            a = found
        _core.convert(out, a)

    def by_list(a: In, pairs: Pairs, out: Out) -> None:
        if repeats:
            _core.until_stable(out, a, lambda after, before: once(before, pairs, after))
        else:
            once(a, pairs, out)

    def by_pair(a: In, foreground: SE, background: SE, out: Out) -> None:
        by_list(a, [(foreground, background)], out)

    doc = f"{'Add' if adds else 'Remove'} what each pair matches, one pair after another"
    function = Function(by_list, name, doc + ", until nothing changes" * repeats + ".")
    function._form(by_pair)
    return function


thin = _thinning("thin", adds=False, repeats=False)
thick = _thinning("thick", adds=True, repeats=False)
fullThin = _thinning("fullThin", adds=False, repeats=True)
fullThick = _thinning("fullThick", adds=True, repeats=True)


@Function
def mean(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    """The mean of the neighbours inside the image, truncated."""
    _core.mean(out, a, se)


@Function
def median(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    """The median of the neighbours inside the image; the higher one of two."""
    _core.rank(out, a, se, 0.5)


@Function
def rank(a: In, out: Out, fraction: float, se: SE = DEFAULT_SE) -> None:
    """The neighbour of this rank, from 0 for the least to 1 for the greatest."""
    _core.rank(out, a, se, fraction)


@Function
def horizConvolve(a: In, kernel: Weights, out: Out) -> None:
    """Along the rows. The kernel is not reflected or normalised; sums are truncated and clamped."""
    _core.convolve(out, a, Axis.ALONG_ROWS, kernel)


@Function
def vertConvolve(a: In, kernel: Weights, out: Out) -> None:
    """As horizConvolve, along the columns."""
    _core.convolve(out, a, Axis.ALONG_COLUMNS, kernel)


@Function
def convolve(a: In, kernel: Weights, out: Out) -> None:
    """vertConvolve, then horizConvolve."""
    between = like(a)
    _core.convolve(between, a, Axis.ALONG_COLUMNS, kernel)
    _core.convolve(out, between, Axis.ALONG_ROWS, kernel)


@Function
def gaussianFilter(a: In, radius: int, out: Out) -> None:
    """A Gaussian blur, whose deviation is half the radius in pixels."""
    _core.gaussian(out, a, radius)
