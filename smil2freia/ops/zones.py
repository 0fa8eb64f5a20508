"""Operators on connected zones: labels, areas, distances and the watershed."""

from __future__ import annotations

from typing import Any

from smil2freia import _core
from smil2freia.ops.arrays import MOST_PIXELS, Pixels
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import DEFAULT_SE, SE, Count, In, In2, Out, Out2, Status, Value, operator
from smil2freia.ops.geodesic import DOWN, UP, extrema, flattened
from smil2freia.ops.measures import GREATEST
from smil2freia.ops.primitives import Library, Primitive, Result, in_engine
from smil2freia.ops.shapes import CROSS, HEXAGON, SQUARE, plain_shape
from smil2freia.ops.status import RES_OK


def _global(name: str, **properties: Any) -> Primitive:
    return in_engine(name, is_global=True, **properties)


# ---- Labels ----

LABEL = _global("label")
LABEL_WITH_AREA = _global("label_with_area")
COUNT_ZONES = _global("count_zones", result=Result("count", (0, MOST_PIXELS)))


@operator(engine=lambda a, out, se: _core.entries.label(out, a, se))
def label(do: Evaluator, a: In, out: Out2, se: SE = DEFAULT_SE) -> int:
    """Number the connected zones of equal non-zero value from 1, and return their count."""
    count = RES_OK
    if do.is_result_used:
        count = do.measure(COUNT_ZONES, a, se)
        # The labelling checks this too, but the optimiser drops labels that nothing reads.
        do.require(
            count <= do.top(out),
            *("label: there are ", count, " zones, "),
            *("but the output cannot hold more than ", do.top(out)),
            '; make it with Image(a, "UINT16"), or first remove small zones',
        )
    do.write(out, do(LABEL, a, se, like=out))
    return count


@operator(engine=lambda a, out, se: _core.entries.label_with_area(out, a, se))
def labelWithArea(do: Evaluator, a: In, out: Out2, se: SE = DEFAULT_SE) -> int:
    """Give each zone its area, and return their count."""
    count: int = do.measure(COUNT_ZONES, a, se) if do.is_result_used else RES_OK
    do.write(out, do(LABEL_WITH_AREA, a, se, like=out))
    return count


@operator()
def minimaLabeled(do: Evaluator, a: In, out: Out2, se: SE = DEFAULT_SE) -> Pixels:
    """Number the regional minima from 1."""
    return do(LABEL, extrema(do, DOWN, a, se), se, like=out)


@operator()
def maximaLabeled(do: Evaluator, a: In, out: Out2, se: SE = DEFAULT_SE) -> Pixels:
    """Number the regional maxima from 1."""
    return do(LABEL, extrema(do, UP, a, se), se, like=out)


@operator()
def hMinimaLabeled(do: Evaluator, a: In, height: Value, out: Out2, se: SE = DEFAULT_SE) -> Pixels:
    """Number the zones of hMinima from 1."""
    return do(LABEL, extrema(do, DOWN, flattened(do, DOWN, a, height, se), se), se, like=out)


@operator()
def hMaximaLabeled(do: Evaluator, a: In, height: Value, out: Out2, se: SE = DEFAULT_SE) -> Pixels:
    """Number the zones of hMaxima from 1."""
    return do(LABEL, extrema(do, UP, flattened(do, UP, a, height, se), se), se, like=out)


# ---- Areas ----

KEEP_ZONES = _global("area_threshold")
AREA_OPEN = _global("area_open", ignores_size=True)
AREA_CLOSE = _global("area_close", ignores_size=True)


@operator()
def areaThreshold(do: Evaluator, a: In, area: Count, out: Out, keep_large: bool = True) -> Pixels:
    """Mark the components of at least this area, or with False of at most this area."""
    least, most = do.choose(keep_large, area, 0), do.choose(keep_large, MOST_PIXELS, area)
    return do(KEEP_ZONES, a, do.default_element(), least, most)


@operator()
def areaOpen(do: Evaluator, a: In, area: Count, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Lower each peak until it has this area."""
    return do(AREA_OPEN, a, se, area)


@operator()
def areaClose(do: Evaluator, a: In, area: Count, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Fill each pit until it has this area."""
    return do(AREA_CLOSE, a, se, area)


# ---- Distances ----

DISTANCE = _global("distance", ignores_size=True)
SIZED_DISTANCE = _global("sized_distance")
DISTANCE_BY_EROSIONS = Primitive("smil_distance", library=Library.RUNTIME, is_global=True)
_CONNEXITIES = {plain_shape(SQUARE): 8, plain_shape(HEXAGON): 6, plain_shape(CROSS): 4}


@operator()
def distance(do: Evaluator, a: In, out: Out2, se: SE = DEFAULT_SE) -> Pixels:
    """Count steps to the nearest 0, the first of the element's size, up to the type's maximum."""
    if do.known(se.size) != 1:
        return do(SIZED_DISTANCE, a, se, like=out)
    shape = None if do.is_optimising else do.known(se)
    if shape and (connexity := _CONNEXITIES.get(plain_shape(shape))):
        return do(DISTANCE_BY_EROSIONS, a, connexity, like=out)
    return do(DISTANCE, a, se, like=out)


# ---- Flooding ----


def _flooding(name: str) -> Primitive:
    return _global(name, inputs=2, ignores_size=True)


BASINS = _flooding("basins")
LINES = _flooding("watershed")
BASINS_BETWEEN_LINES = _flooding("watershed_basins")
LINES_OF_ZONES = _global("watershed_of_zones", inputs=2)


@operator()
def basins(do: Evaluator, a: In, markers: In2, out: Out2, se: SE = DEFAULT_SE) -> Status:
    """Flood a from the markers that are not 0."""
    return do.checked(
        do.measure(GREATEST, markers) < do.top(markers),
        "a marker has the type's maximum; label the markers first",
        lambda: do.write(out, do(BASINS, a, markers, se, like=out)),
        exact=lambda: f"a marker has the value {do.top(markers)}; label the markers first",
    )


@operator()
def watershed(do: Evaluator, a: In, markers: In2, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Mark the lines between the basins of the markers, or of a's minima."""
    return do(LINES, a, markers, se, like=out)


@watershed.form(
    engine=lambda a, markers, out, basins, se: _core.entries.watershed_and_basins(
        out, basins, a, markers, se
    )
)
def _with_basins(
    do: Evaluator, a: In, markers: In2, out: Out, basins: Out2, se: SE = DEFAULT_SE
) -> Pixels:
    lines = do.computed(do(LINES, a, markers, se, like=out), "work")  # `basins` may be an input
    do.write(basins, do(BASINS_BETWEEN_LINES, a, markers, se, like=basins))
    return lines


@watershed.form()
def _from_minima(do: Evaluator, a: In, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    return do(LINES_OF_ZONES, a, extrema(do, DOWN, a, se), se)
