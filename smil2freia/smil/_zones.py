"""Connected zones: labels, areas, distances and the watershed."""

from __future__ import annotations

from smil2freia import _core
from smil2freia._core import Extreme, Labelling
from smil2freia.ops.arrays import Pixels, like, top
from smil2freia.ops.shapes import Shape
from smil2freia.ops.status import Failure
from smil2freia.smil._elements import getDefaultSE
from smil2freia.smil._forms import DEFAULT_SE, SE, Count, Function, In, In2, Out, Out2, Value
from smil2freia.smil._geodesic import find_extrema, flattened


@Function
def label(a: In, out: Out2, se: SE = DEFAULT_SE) -> int:
    """Number the connected zones of equal non-zero value from 1, and return their count."""
    return _core.label(out, a, se, Labelling.BY_NUMBER)


@Function
def labelWithArea(a: In, out: Out2, se: SE = DEFAULT_SE) -> int:
    """Give each zone its area, and return their count."""
    return _core.label(out, a, se, Labelling.BY_AREA)


def _extrema(which: Extreme, a: Pixels, se: Shape) -> Pixels:
    extrema = like(a)
    find_extrema(which, a, extrema, se)
    return extrema


def _label_extrema(which: Extreme, a: Pixels, out: Pixels, se: Shape) -> None:
    _core.label(out, _extrema(which, a, se), se, Labelling.BY_NUMBER)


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
    """The steps to the nearest 0, up to the output's maximum. The first has the element's size."""
    _core.distance(out, a, se)


@Function
def basins(a: In, markers: In2, out: Out2, se: SE = DEFAULT_SE) -> None:
    """Flood a from the markers that are not 0."""
    if _core.value_range(markers, False)[1] == top(markers):
        raise Failure(f"a marker has the value {top(markers)}; label the markers first")
    _core.flood(out, None, a, markers, se)


@Function
def watershed(a: In, markers: In2, out: Out, se: SE = DEFAULT_SE) -> None:
    """The lines between the basins of the markers, or of a's minima."""
    _core.flood(None, out, a, markers, se)


@watershed._form
def _with_basins(a: In, markers: In2, out: Out, basins: Out2, se: SE = DEFAULT_SE) -> None:
    _core.flood(basins, out, a, markers, se)


@watershed._form
def _from_minima(a: In, out: Out, se: SE = DEFAULT_SE) -> None:
    _core.flood_from_zones(out, a, _extrema(Extreme.MINIMUM, a, se), se)
