"""Measures of each zone of a labelled image. Their results are dicts, so none compiles."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

from smil2freia import _core
from smil2freia._core import Region
from smil2freia.ops.arrays import Pixels, copy_of, require_one_size
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import Body, In, Kind, Operator, Role, operator
from smil2freia.ops.measures import box_of, centre_of

_HINT = "loop over the labels k with equ(labels, k, one) and area(one), or use labelWithArea"


class Blobs(dict[int, int]):
    """The area of each label, and the labels as they were."""

    labels: Pixels


GivenBlobs: TypeAlias = Annotated[Blobs, Kind(Role.OBJECT, accepts=Blobs)]
Measure: TypeAlias = Callable[[Region], Any]


def _regions(labels: Pixels, only_non_zero: bool) -> dict[int, Region]:
    regions = enumerate(_core.regions(labels, labels, only_non_zero))
    return {label: region for label, region in regions if region.area}


def _measured(a: Pixels, blobs: Blobs, measure: Measure) -> dict[int, Any]:
    """Measure the blobs that are left, since a script may have deleted some."""
    require_one_size((blobs.labels, a))
    regions = _core.regions(blobs.labels, a, 0 not in blobs)
    return {label: measure(regions[label]) for label in blobs}


@operator(compiles=False, hint=_HINT)
def computeBlobs(do: Evaluator, labels: In, only_non_zero: bool = True) -> Blobs:
    """Find the zones of a labelled image for the `blobs` functions, with False also that of 0."""
    blobs = Blobs({label: each.area for label, each in _regions(labels, only_non_zero).items()})
    blobs.labels = copy_of(labels)
    return blobs


def _of_labels_or_blobs(name: str, doc: str, measure: Measure) -> Operator:
    @operator(name, doc, compiles=False, hint=_HINT)
    def of_labels(do: Evaluator, labels: In, only_non_zero: bool = True) -> dict[int, Any]:
        return {label: measure(each) for label, each in _regions(labels, only_non_zero).items()}

    @of_labels.form()
    def of_blobs(do: Evaluator, blobs: GivenBlobs) -> dict[int, Any]:
        return _measured(blobs.labels, blobs, measure)

    return of_labels


def _of_image(measure: Measure) -> Body:
    def body(do: Evaluator, a: In, blobs: GivenBlobs) -> dict[int, Any]:
        return _measured(a, blobs, measure)

    return body


_of_labels_or_blobs(
    "blobsArea", "Return the area of each blob, by label.", lambda each: float(each.area)
)
blobsBoundBox = _of_labels_or_blobs(
    "blobsBoundBox", "Return xmin, ymin, xmax and ymax of each blob, by label.", box_of
)
blobsBarycenter = _of_labels_or_blobs(
    "blobsBarycenter",
    "Return the mean x and y of each blob, weighted by the image's values.",
    centre_of,
)
blobsBoundBox.form()(_of_image(box_of))
blobsBarycenter.form()(_of_image(centre_of))


@operator(hint=_HINT)
def blobsVolume(do: Evaluator, a: In, blobs: GivenBlobs) -> dict[int, float]:
    """Return the sum of a over each blob."""
    return _measured(a, blobs, lambda each: float(each.volume))
