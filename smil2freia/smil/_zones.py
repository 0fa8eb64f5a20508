"""Connected zones: labels, areas, distances and the watershed."""

from __future__ import annotations

from smil2freia import _core
from smil2freia._core import Extreme, Labelling
from smil2freia.smil._arrays import DTYPES, Pixels, like, top
from smil2freia.smil._elements import Shape, getDefaultSE
from smil2freia.smil._forms import DEFAULT_SE, SE, Count, Function, In, In2, Out, Out2, Value
from smil2freia.smil._geodesic import find_extrema, flattened
from smil2freia.smil._status import Failure, warn


def _number(a: Pixels, out: Pixels, se: Shape) -> int:
    count = _core.label(out, a, se, Labelling.BY_NUMBER)
    if count >= top(out):
        cure = '; make the output with Image(a, "UINT16")' * (out.itemsize == 1)
        warn(f"smil: there are more than {top(out) - 1} zones, so labels repeat{cure}")
    return count


@Function
def label(a: In, out: Out2, se: SE = DEFAULT_SE) -> int:
    """Number the connected zones of equal non-zero value from 1, and return their count."""
    return _number(a, out, se)


@Function
def labelWithArea(a: In, out: Out2, se: SE = DEFAULT_SE) -> int:
    """Give each zone its area, up to the output's maximum, and return their count."""
    return _core.label(out, a, se, Labelling.BY_AREA)


def _label_extrema(which: Extreme, a: Pixels, out: Pixels, se: Shape) -> None:
    extrema = like(a)
    find_extrema(which, a, extrema, se)
    _number(extrema, out, se)


@Function
def minimaLabeled(a: In, out: Out2, se: SE = DEFAULT_SE) -> None:
    """The regional minima, numbered from 1."""
    _label_extrema(Extreme.MINIMUM, a, out, se)


@Function
def maximaLabeled(a: In, out: Out2, se: SE = DEFAULT_SE) -> None:
    """The regional maxima, numbered from 1."""
    _label_extrema(Extreme.MAXIMUM, a, out, se)


@Function
def hMinimaLabeled(a: In, height: Value, out: Out2, se: SE = DEFAULT_SE) -> None:
    """The zones of hMinima, numbered from 1."""
    _label_extrema(Extreme.MINIMUM, flattened(Extreme.MINIMUM, a, height, se), out, se)


@Function
def hMaximaLabeled(a: In, height: Value, out: Out2, se: SE = DEFAULT_SE) -> None:
    """The zones of hMaxima, numbered from 1."""
    _label_extrema(Extreme.MAXIMUM, flattened(Extreme.MAXIMUM, a, height, se), out, se)


@Function
def areaThreshold(a: In, area: Count, out: Out, keep_large: bool = True) -> None:
    """The components of at least this area, or with False of at most this area."""
    least, most = (area, a.size) if keep_large else (0, area)
    _core.keep_zones(out, a, getDefaultSE()._shape, least, most)


@Function
def areaOpen(a: In, area: Count, out: Out, se: SE = DEFAULT_SE) -> None:
    """Lower each peak until it has this area."""
    _core.area_filter(Extreme.MAXIMUM, out, a, se, area)


@Function
def areaClose(a: In, area: Count, out: Out, se: SE = DEFAULT_SE) -> None:
    """Fill each pit until it has this area."""
    _core.area_filter(Extreme.MINIMUM, out, a, se, area)


@Function
def distance(a: In, out: Out2, se: SE = DEFAULT_SE) -> None:
    """The steps to the nearest 0, up to the output's maximum."""
    if se.odd and _core.value_range(a, False)[0] > 0:
        _core.fill(out, 0)  # as in SMIL; on the square grid it is the maximum
    else:
        _core.distance(out, a, se.transposed())


def _flood(
    a: Pixels, markers: Pixels, lines: Pixels | None, basins: Pixels | None, se: Shape
) -> None:
    if _core.value_range(markers, False)[1] == top(markers):
        raise Failure(f"a marker has the value {top(markers)}; label the markers first")
    _core.flood(basins, lines, a, markers, se)


@Function
def basins(a: In, markers: In2, out: Out2, se: SE = DEFAULT_SE) -> None:
    """Flood a from the markers that are not 0."""
    _flood(a, markers, None, out, se)


@Function
def watershed(a: In, markers: In2, out: Out, se: SE = DEFAULT_SE) -> None:
    """The lines between the basins of the markers, or of a's minima."""
    _flood(a, markers, out, None, se)


@watershed._form
def _with_basins(a: In, markers: In2, out: Out, basins: Out2, se: SE = DEFAULT_SE) -> None:
    _flood(a, markers, out, basins, se)


@watershed._form
def _from_minima(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    markers = _core.new_pixels(a.shape[0], a.shape[1], DTYPES["UINT16"])
    _label_extrema(Extreme.MINIMUM, a, markers, se)
    _flood(a, markers, out, None, se)
