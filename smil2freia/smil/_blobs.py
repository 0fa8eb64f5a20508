"""Measures of each zone of a labelled image."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from smil2freia import _core
from smil2freia._core import Region
from smil2freia.ops.arrays import Pixels, copy_of, require_one_size
from smil2freia.smil._forms import Blobs, Function, In
from smil2freia.smil._measures import box_of, centre_of


def _regions(labels: Pixels, only_non_zero: bool) -> dict[int, Region]:
    regions = enumerate(_core.regions(labels, labels, only_non_zero))
    return {label: region for label, region in regions if region.area}


def _regions_of_blobs(a: Pixels, blobs: Blobs) -> dict[int, Region]:
    """Only of the blobs that are left: a script may have deleted some."""
    require_one_size((blobs.labels, a))
    regions = _core.regions(blobs.labels, a, 0 not in blobs)
    return {label: regions[label] for label in blobs}


@Function
def computeBlobs(labels: In, only_non_zero: bool = True) -> Blobs:
    """The zones of a labelled image, for the `blobs` functions; with False also that of 0."""
    blobs = Blobs({label: each.area for label, each in _regions(labels, only_non_zero).items()})
    blobs.labels = copy_of(labels)
    return blobs


def _of_labels_or_blobs(name: str, doc: str, measure: Callable[[Region], Any]) -> Function:
    def of_labels(labels: In, only_non_zero: bool = True) -> dict[int, Any]:
        return {label: measure(each) for label, each in _regions(labels, only_non_zero).items()}

    def of_blobs(blobs: Blobs) -> dict[int, Any]:
        return _of_image(measure)(blobs.labels, blobs)

    function = Function(of_labels, name, doc)
    function._form(of_blobs)
    return function


def _of_image(measure: Callable[[Region], Any]) -> Callable[[Pixels, Blobs], dict[int, Any]]:
    def run(a: In, blobs: Blobs) -> dict[int, Any]:
        return {label: measure(each) for label, each in _regions_of_blobs(a, blobs).items()}

    return run


blobsArea = _of_labels_or_blobs(
    "blobsArea", "The area of each blob, by label.", lambda region: float(region.area)
)
blobsBoundBox = _of_labels_or_blobs(
    "blobsBoundBox", "xmin, ymin, xmax and ymax of each blob, by label.", box_of
)
blobsBarycenter = _of_labels_or_blobs(
    "blobsBarycenter", "The mean x and y of each blob, weighted by the image's values.", centre_of
)
blobsVolume = Function(
    _of_image(lambda region: float(region.volume)), "blobsVolume", "The sum of a over each blob."
)
blobsBoundBox._form(_of_image(box_of))
blobsBarycenter._form(_of_image(centre_of))
