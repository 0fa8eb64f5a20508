"""The part of the image that a chunk is computed on, along one axis.

A crop ends where the image does, so each border rule acts on it by itself. For `wrap` it also keeps
the far edge: it is then the image with its middle cut out. What is computed next to a cut is wrong,
and lies in the halo.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple


class Crop(NamedTuple):
    """Where a crop lies in the image, and where the chunk lies in the crop."""

    size: int
    """The size of the whole image."""
    origin: int = 0
    """Where the crop starts in the image."""
    seam: int = 0
    """After this many pixels the crop skips `gap` of the image's, or else it ends."""
    gap: int = 0
    start: int = 0
    """The chunk's own pixels are those from `start` to just before `stop`, within the crop."""
    stop: int = 0


Piece = tuple[int, slice]
"""A chunk's number, and which of its pixels."""


def crop_for(edges: Sequence[int], number: int, halo: int, wraps: bool) -> tuple[Crop, list[Piece]]:
    """Return the crop for the chunk of that number, and the pieces that it is made of.

    `edges` has the start of each chunk, and then the end of the last.
    """
    first, last, size = edges[number], edges[number + 1], edges[-1]
    low, high = first - halo, last + halo
    if not wraps or (low >= 0 and high <= size):
        spans = [(max(low, 0), min(high, size))]
    elif high - low >= size:
        spans = [(0, size)]
    else:
        spans = [(0, high % size), (low % size, size)]
    origin, end = spans[0]
    gap = spans[-1][0] - end if len(spans) > 1 else 0
    start = first - origin - (gap if first >= end else 0)
    pieces = [
        (index, slice(max(low - edges[index], 0), min(high, edges[index + 1]) - edges[index]))
        for low, high in spans
        for index in range(bisect_right(edges, low) - 1, bisect_right(edges, high - 1))
    ]
    crop = Crop(size, origin, end - origin, gap, start, start + last - first)
    return crop, pieces or [(0, slice(0, 0))]
