"""Geodesic steps, reconstruction, and what is composed of it."""

from __future__ import annotations

from smil2freia import _core
from smil2freia._core import Extreme, Op
from smil2freia.ops.arrays import Pixels, like, top
from smil2freia.ops.shapes import Shape
from smil2freia.smil._filters import alternating, dilate_into, erode_into, filtered
from smil2freia.smil._forms import DEFAULT_SE, SE, Function, In, Out, Value

_UP, _DOWN = Extreme.MAXIMUM, Extreme.MINIMUM
_STEP = {_UP: "Dilate a under the mask", _DOWN: "Erode a over the mask"}


def _combined(op: Op, a: Pixels, b: Pixels | int) -> Pixels:
    result = like(a)
    _core.combine(op, result, a, b)
    return result


def _clip(which: Extreme) -> Op:
    return Op.LEAST if which == _UP else Op.GREATEST


def _read_by(which: Extreme, se: Shape) -> Shape:
    return se.transposed() if which == _UP else se


def _steps(name: str, which: Extreme) -> Function:
    def run(a: In, mask: In, out: Out, se: SE = DEFAULT_SE) -> None:
        start = _combined(_clip(which), a, mask)
        _core.limited_extreme(which, out, start, mask, _read_by(which, se))

    doc = f"{_STEP[which]} by unit steps, as many as the size, clipping first and after each."
    return Function(run, name, doc)


def _leaps(name: str, which: Extreme) -> Function:
    def run(a: In, mask: In, out: Out, se: SE = DEFAULT_SE) -> None:
        read = _read_by(which, se)

        def step(after: Pixels, before: Pixels) -> None:
            _core.extreme(which, after, before, read, 0 if which == _UP else top(a))
            _core.combine(_clip(which), after, after, mask)

        if se.size == 1 and (0, 0) in se.points:
            _core.reconstruct(which, out, a, mask, read.transposed())
        else:
            _core.until_stable(out, _combined(_clip(which), a, mask), step)

    return Function(run, name, f"{_STEP[which]} by the element's whole size, until stable.")


def _reconstruction(name: str, which: Extreme) -> Function:
    def run(a: In, mask: In, out: Out, se: SE = DEFAULT_SE) -> None:
        _core.reconstruct(which, out, a, mask, se)

    doc = f"{_STEP[which]} until stable. The element's size is ignored, and its centre implied."
    return Function(run, name, doc)


geoDilate = geoDil = _steps("geoDilate", _UP)
geoErode = geoEro = _steps("geoErode", _DOWN)
geoBuild = _leaps("geoBuild", _UP)
geoDualBuild = _leaps("geoDualBuild", _DOWN)
build = _reconstruction("build", _UP)
binBuild = _reconstruction("binBuild", _UP)
dualBuild = _reconstruction("dualBuild", _DOWN)


def flattened(which: Extreme, a: Pixels, height: int, se: Shape) -> Pixels:
    """Without the peaks (or pits) of up to this height."""
    marker = _combined(Op.SUBTRACT_CLAMPED if which == _UP else Op.ADD_CLAMPED, a, height)
    _core.reconstruct(which, marker, marker, a, se)
    return marker


def find_extrema(which: Extreme, a: Pixels, out: Pixels, se: Shape) -> None:
    _core.combine(Op.UNEQUAL, out, a, flattened(which, a, 1, se))


@Function
def hBuild(a: In, height: Value, out: Out, se: SE = DEFAULT_SE) -> None:
    """Lower the peaks by this height."""
    _core.reconstruct(_UP, out, _combined(Op.SUBTRACT_CLAMPED, a, height), a, se)


@Function
def hDualBuild(a: In, height: Value, out: Out, se: SE = DEFAULT_SE) -> None:
    """Fill the pits by this height."""
    _core.reconstruct(_DOWN, out, _combined(Op.ADD_CLAMPED, a, height), a, se)


@Function
def maxima(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    """The regional maxima, as a binary image."""
    find_extrema(_UP, a, out, se)


@Function
def minima(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    """The regional minima, as a binary image."""
    find_extrema(_DOWN, a, out, se)


@Function
def hMaxima(a: In, height: Value, out: Out, se: SE = DEFAULT_SE) -> None:
    """The maxima that are left after hBuild."""
    find_extrema(_UP, flattened(_UP, a, height, se), out, se)


@Function
def hMinima(a: In, height: Value, out: Out, se: SE = DEFAULT_SE) -> None:
    """The minima that are left after hDualBuild."""
    find_extrema(_DOWN, flattened(_DOWN, a, height, se), out, se)


def _build_open(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    """An erosion, reconstructed under a."""
    _core.reconstruct(_UP, out, filtered(erode_into, a, se), a, se)


def _build_close(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    """A dilation, reconstructed over a."""
    _core.reconstruct(_DOWN, out, filtered(dilate_into, a, se), a, se)


buildOpen = Function(_build_open, "buildOpen")
buildClose = Function(_build_close, "buildClose")
asBuildOpen = alternating("asBuildOpen", "buildOpen, then buildClose", _build_open, _build_close)
asBuildClose = alternating("asBuildClose", "buildClose, then buildOpen", _build_close, _build_open)


def _from_the_edge(which: Extreme, a: Pixels, out: Pixels, se: Shape) -> None:
    marker, edge = like(a), top(a) if which == _UP else 0
    _core.fill(marker, top(a) - edge)
    if a.shape[0] > 2:
        marker[0] = marker[-1] = edge
    if a.shape[1] > 2:
        marker[:, 0] = marker[:, -1] = edge
    _core.reconstruct(which, out, marker, a, se)


@Function
def fillHoles(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    """Fill the pits that do not reach the edge. The element connects the background."""
    _from_the_edge(_DOWN, a, out, se)


@Function
def levelPics(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    """Level the peaks that do not reach the edge."""
    _from_the_edge(_UP, a, out, se)
