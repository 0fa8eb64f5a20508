"""The planes of a TIFF file are arranged into volumes here, by the axes that its metadata state.

The letters are tifffile's: T is time, Z depth, C a channel, S a band of a page, and Q or I an axis
without a name.
"""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vsoc.support.arrays import Picture

MAX_CHANNELS = 4  # more, if they are stored apart, are the images of a stack
Planes = list[Callable[[], Picture]]
"""A reader for each plane."""


def volumes_in(all_series: Sequence[Any], planes: Planes) -> list[Planes]:
    """Return each volume's planes. Raises ValueError if the axes leave doubt or are too many.

    Without metadata that account for all the planes, they are one volume.
    """
    # A series of another size is a preview, or else has planes that the count does not cover.
    stated = [e for e in all_series if e.keyframe.shape == all_series[0].keyframe.shape]
    counts = list(map(_count_of_planes, stated))
    is_plain = any(each.kind in ("generic", "uniform") for each in stated)
    if is_plain or sum(counts) != len(planes):
        return [planes]
    volumes: list[Planes] = []
    for series, end, count in zip(stated, np.cumsum(counts), counts, strict=True):
        volumes += _of_series(series, planes[end - count : end])
    is_written_by_plane = len(volumes) == len(stated) and all(len(each) == 1 for each in volumes)
    return [planes] if is_written_by_plane else volumes


def _stacked_axes(series: Any) -> list[tuple[str, int]]:
    """Return the axes along which the images of a series follow one another, with their lengths."""
    page = series.keyframe
    bands, depth = page.shaped[:2]
    axes, size = [], 1
    for name, length in reversed(list(zip(series.axes, series.shape, strict=True))):
        is_in_page = size * depth < page.size
        size *= length
        is_joined = name == "C" and page.ndim == 2 and length <= MAX_CHANNELS
        if length > 1 and not (is_in_page or is_joined):
            axes.append((name, length))
    return axes[::-1] + ([(series.axes[-3], bands)] if bands > MAX_CHANNELS else [])


def _count_of_planes(series: Any) -> int:
    return math.prod(length for _, length in _stacked_axes(series))


def _of_series(series: Any, planes: Planes) -> list[Planes]:
    page, axes = series.keyframe, _stacked_axes(series)
    if series.kind == "shaped" and page.samplesperpixel > 1:
        # tifffile stores an axis of 3 or 4 as the bands of a colour, whatever it stands for.
        names = _own_axes(page)
        if names.endswith("YX") and names[-3:-2] not in "CS":
            axes = list(zip(names[:-2], series.shape[:-2], strict=True))
            planes = _grey_planes(series)
        elif not names and 1 < page.shaped[0] <= MAX_CHANNELS:
            raise ValueError(
                f"its shape is {series.shape}, and its axis of {page.shaped[0]} may be planes or "
                "colours, as tifffile stores both alike; save it with photometric='minisblack' "
                "for planes, or with the colours as the last axis"
            )
    axes = [each for each in axes if each[1] > 1]
    names = "".join(name for name, _ in axes)
    for name, length in axes:
        if name in "CS":
            raise ValueError(
                f"its axes are {series.axes}, with {length} channels that cannot be one pixel's; "
                "save each channel by itself, or if they are planes, with the axes ZYX"
            )
    if len(axes) > 2 or (len(axes) == 2 and ("T" in names) + ("Z" in names) == 0 and names != "QQ"):
        raise ValueError(
            f"its axes are {series.axes}, of shape {series.shape}, but a volume has only Z, and a "
            "stream of them T and Z"
        )
    order = np.arange(len(planes)).reshape([length for _, length in axes])
    if names == "T":
        order = order[:, None]
    elif len(axes) == 2 and (names[0] == "Z" or names[1] == "T"):
        order = order.T
    return [[planes[index] for index in volume] for volume in np.atleast_2d(order)]


def _own_axes(page: Any) -> str:
    """Return the axes that tifffile was told when it wrote the page, if any."""
    try:
        return str(json.loads(page.shaped_description)["axes"]).upper()
    except (ValueError, TypeError, KeyError):
        return ""


def _grey_planes(series: Any) -> Planes:
    """Return a reader for each plane of a series whose last axes are rows and columns."""
    whole = functools.cache(lambda: series.asarray().reshape(-1, *series.shape[-2:]))

    def plane(index: int) -> Picture:
        return Picture(whole()[index])

    return [functools.partial(plane, index) for index in range(math.prod(series.shape[:-2]))]
