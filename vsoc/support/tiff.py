"""This module reads TIFF through tifffile, deciding which pages are images and what samples mean.

The pages decide what a file holds. Its metadata may only group them as channels, or say that one
page stands for many, because tools copy a description into files that it no longer describes.
"""

from __future__ import annotations

import json
import math
import re
import struct
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from vsoc.support.arrays import Picture, Pixels, is_grey, upright
from vsoc.support.formats import check_size, refusal
from vsoc.support.tiff_axes import MAX_CHANNELS, Planes, volumes_in

# In these flavours, a palette or an inversion is only how the samples were last displayed.
_MICROSCOPES = ("imagej", "ome", "lsm", "stk", "fluoview", "sem", "fei", "sis", "nih", "metaseries")
_DESCRIPTION = 270  # the tag
_SENSOR_DATA = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_PREVIEW_NAME = re.compile("thumb|preview", re.IGNORECASE)


class _Plane(NamedTuple):
    page: int
    later: int = 0
    """How many planes without a page of their own lie between the page's and this one."""


def pictures(file: BinaryIO) -> list[Callable[[], Picture]]:
    """Return a reader for each image, in order. Raises ValueError, or whatever tifffile does."""
    return _pictures(_opened(file))


def volumes(file: BinaryIO) -> list[Planes]:
    """Return the readers of each volume's planes: one for each time, and for each series."""
    tiff = _opened(file)
    planes, series = _pictures(tiff), []
    with suppress(Exception):  # tifffile trips over unexpected metadata in all kinds of ways
        series = tiff.series
    return volumes_in(series, planes)


def _opened(file: BinaryIO) -> Any:
    # Without the name, which would lead tifffile to the other files of a data set.
    return tifffile.TiffFile(
        file, name="", _multifile=False, is_mmstack=False, is_ndtiff=False, is_scanimage=False
    )


def _pictures(tiff: Any) -> list[Callable[[], Picture]]:
    pages = _without_previews(_pages(tiff), _declared(tiff))
    reader = _Reader(tiff, pages)
    found: list[Callable[[], Picture]] = []
    for channels in _grouped(tiff, pages):
        page = pages[channels[0].page]
        bands, depth = page.shaped[:2]
        check_size(depth, page.imagelength, page.imagewidth)
        for layer in range(depth):
            for band in range(bands) if bands > MAX_CHANNELS else [slice(None)]:
                found.append(partial(reader.picture, channels, band, layer))
    return found


# ---- Which pages are images ----


def _pages(tiff: Any) -> list[Any]:
    """Return all the pages. tifffile ends the list at damage, and says so only in its log."""
    handle, count = tiff.filehandle, len(tiff.pages)
    handle.seek(tiff.pages.next_page_offset or 0)
    if not count or handle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise ValueError(f"it is truncated or damaged after {count} page(s)")
    pages = [tiff.pages.get(index).aspage() for index in range(count)]
    first = pages[0]
    if not all(page.tags for page in pages):  # zeros where a page should be
        raise ValueError("it is unfinished: some pages were never written")
    if count > 1 and _has_lost_description(first):
        raise ValueError("it is truncated: the description of its pages is not whole")
    if first.is_dng or any(each.photometric in _SENSOR_DATA for each in first.pages or ()):
        raise refusal("camera raw")
    if all(page.is_reduced for page in pages):  # TIFF/EP puts the image below its thumbnail
        return [each for page in pages for each in page.pages or () if not each.is_reduced] or pages
    return pages


def _has_lost_description(page: Any) -> bool:
    """Return whether a page's description is cut short.

    OME puts it at the end of the file. tifffile passes over a tag that points beyond that.
    """
    form, handle = page.parent.tiff, page.parent.filehandle
    handle.seek(page.offset)
    (count,) = struct.unpack(form.tagnoformat, handle.read(form.tagnosize))
    tags = struct.iter_unpack(form.tagheaderformat, handle.read(count * form.tagsize))
    for code, _, length, value in tags:
        if code == _DESCRIPTION and length > form.offsetsize:
            (start,) = struct.unpack(form.offsetformat, value)
            if start + length > handle.size:
                return True
    return page.description.startswith("<?xml") and not page.description.endswith(">")


def _declared(tiff: Any) -> set[int]:
    """Return the offsets of the pages that OME or tifffile lists as images."""
    with suppress(Exception):  # tifffile trips over unexpected metadata in all kinds of ways
        listed = (each for each in tiff.series if each.kind in ("ome", "shaped"))
        images = (each for each in listed if not _PREVIEW_NAME.search(each.name))
        return {page.offset for series in images for page in series.pages if page is not None}
    return set()


def _without_previews(pages: list[Any], declared: set[int]) -> dict[int, Any]:
    """Index pages by offset, but for previews: marked ones, and copies at half size or less."""
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
    sizes = Counter(page.shaped[2:4] for page in pages)
    height, width = full = max(sizes, key=math.prod)

    def is_preview(rows: int, columns: int) -> bool:
        is_small = 2 * rows <= height + 1 and 2 * columns <= width + 1
        is_alike = abs(rows * width - columns * height) <= height + width
        is_few = sizes[rows, columns] <= sizes[full]
        return is_small and is_alike and is_few and (rows, columns) != full

    kept = {
        page.offset: page
        for page in pages
        if page.offset in declared or not is_preview(*page.shaped[2:4])
    }
    for page in kept.values():
        _check_whole(page)
    return kept


def _check_whole(page: Any) -> None:
    """Raise ValueError unless all of a page's strips or tiles lie in the file."""
    if page.dtype is None:
        raise ValueError(f"its kind of {page.bitspersample}-bit samples is not read")
    starts, lengths = page.dataoffsets, page.databytecounts
    if not page.size or min(len(starts), len(lengths)) < math.prod(page.chunked):
        raise ValueError("it is damaged: a page lacks its size, or some of its strips or tiles")
    if not page.is_tiled and not page.is_geotiff and not all([*starts, *lengths]):  # or sparse
        raise ValueError("it is truncated: some strips were never written")
    if max(map(sum, zip(starts, lengths, strict=False))) > page.parent.filehandle.size:
        raise ValueError("it is truncated")


def _grouped(tiff: Any, pages: dict[int, Any]) -> list[list[_Plane]]:
    """Return the planes of each image."""
    try:
        groups = [group for series in tiff.series for group in _series_groups(series, pages)]
    except Exception:  # tifffile trips over unexpected metadata in all kinds of ways
        groups = []
    planes = [plane for group in groups for plane in group]
    if sorted(plane.page for plane in planes if not plane.later) != sorted(pages):
        planes = _planes_of(pages)
        groups = [[plane] for plane in planes]
    if tiff.is_imagej and len(planes) == 1:  # tifffile takes a stack that was cut for one image
        page, stated = pages[planes[0].page], tiff.imagej_metadata.get("images", 1)
        is_followed = page.offset < page.dataoffsets[0] < tiff.filehandle.size - page.nbytes - 8
        if page.is_final and is_followed and page.samplesperpixel != stated != 1:
            raise ValueError(f"it is truncated: it should hold {stated} images")
    for page, later in ((pages[plane.page], plane.later) for plane in planes if plane.later):
        if not page.is_final:
            raise ValueError("compressed planes without pages of their own are not read")
        if page.dataoffsets[0] + (later + 1) * page.nbytes > tiff.filehandle.size:
            raise ValueError("it is truncated")
    return groups


def _planes_of(pages: dict[int, Any]) -> list[_Plane]:
    """List the planes page by page. Of several one-page stacks, tifffile lists only the first."""
    counts = {offset: _stated_planes(page) for offset, page in pages.items()}
    for offset, page in pages.items():
        start, size = page.dataoffsets[0], counts[offset] * page.nbytes
        if counts[offset] > 1 and any(start < each < start + size for each in pages):
            return list(map(_Plane, pages))  # the descriptions were copied from another file
    return [_Plane(offset, later) for offset, count in counts.items() for later in range(count)]


def _stated_planes(page: Any) -> int:
    with suppress(ValueError, TypeError, KeyError):
        if page.is_final and (stated := json.loads(page.shaped_description))["truncated"]:
            most = page.parent.filehandle.size // page.nbytes + 1  # enough to show a cut
            return max(1, min(int(math.prod(stated["shape"]) // page.size), most))
    return 1


def _series_groups(series: Any, pages: dict[int, Any]) -> list[list[_Plane]]:
    """Return the planes of each image of a series, or none if its metadata are of no use."""
    first = series.keyframe
    if first.offset not in pages or series.kind in ("generic", "uniform"):
        return []
    if series.is_truncated and series.kind == "shaped" and "truncated" not in first.description:
        return []
    if series.is_truncated:
        planes = [_Plane(first.offset, later) for later in range(series.size // first.size)]
    else:
        planes = [_Plane(page.offset) for page in series]
    order = np.arange(len(planes))[:, None]
    axis = series.axes.find("C")
    if first.ndim == 2 and 0 <= axis < series.ndim - 2 and series.shape[axis] <= MAX_CHANNELS:
        order = np.moveaxis(order.reshape(series.shape[:-2]), axis, -1)
    return [[planes[index] for index in group] for group in order.reshape(-1, order.shape[-1])]


# ---- What their samples mean ----


class _Reader:
    """A reader decodes the images of one TIFF file."""

    def __init__(self, tiff: Any, pages: dict[int, Any]) -> None:
        self._tiff, self._pages = tiff, pages
        self._is_measured = any(getattr(tiff, f"is_{each}") for each in _MICROSCOPES)
        self._last: dict[_Plane, Pixels] = {}  # a volume in one page is decoded once

    def picture(self, channels: list[_Plane], band: int | slice, layer: int) -> Picture:
        self._last = {each: self._samples(each) for each in channels}
        page = self._pages[channels[0].page]
        # tifffile's axes are separate bands, depth, rows, columns and interleaved bands.
        parts = [each[band, layer] for each in self._last.values()]
        parts = [np.moveaxis(each, 0, 2) if each.ndim == 4 else each for each in parts]
        pixels = np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0]
        pixels, white = self._meaning(pixels.reshape(*pixels.shape[:2], -1), page)
        pixels = pixels[:, :, 0] if pixels.shape[2] == 1 else pixels
        return Picture(upright(pixels, page.tags.valueof("Orientation")), white)

    def _samples(self, plane: _Plane) -> Pixels:
        page, handle = self._pages[plane.page], self._tiff.filehandle
        if plane in self._last:
            return self._last[plane]
        if plane.later:
            handle.seek(page.dataoffsets[0] + plane.later * page.nbytes)
            samples = handle.read_array(page.dtype.newbyteorder(self._tiff.byteorder), page.size)
        elif _needs_libtiff(page):
            handle.seek(0)
            colours = imagecodecs.tiff_decode(handle.read(), page.index, asrgb=True)
            # libtiff has made the flips of the orientation, but not its transposition.
            flips = (page.tags.valueof("Orientation", 1) - 1) % 4 + 1
            return upright(colours, flips)[None, None, :, :, :3]
        else:
            samples = page.asarray(squeeze=False)
        return np.reshape(samples, page.shaped)

    def _meaning(self, pixels: Pixels, page: Any) -> Picture:
        """Apply a page's palette, colour space, inversion and depth to its samples."""
        bits, photometric, channels = page.bitspersample, page.photometric, pixels.shape[2]
        if pixels.dtype.kind not in "ub" or not isinstance(bits, int):
            return Picture(pixels)
        pixels, top = pixels.astype(np.uint8) if bits == 1 else pixels, (1 << bits) - 1
        if photometric == PHOTOMETRIC.PALETTE:
            is_display = self._is_measured or bits > 8 or page.colormap is None
            return Picture(pixels if is_display else _looked_up(pixels, page.colormap))
        if photometric == PHOTOMETRIC.SEPARATED and channels >= 4 and bits in (8, 16):
            light = top - pixels.astype(np.uint32)
            colours = (light[..., :3] * light[..., 3:4] + top // 2) // top
            return Picture(np.dstack([colours.astype(pixels.dtype), pixels[..., 4:]]))
        if photometric == PHOTOMETRIC.CIELAB and (channels, bits) == (3, 8):
            from PIL import Image

            image = Image.frombytes("LAB", pixels.shape[1::-1], pixels.tobytes())
            return Picture(np.array(image.convert("RGB")))
        if self._is_inverted(page):
            pixels = np.dstack([top - pixels[..., :1], pixels[..., 1:]])
        if bits in (1, 2, 4):
            return Picture(pixels * np.uint8(255 // top))
        return Picture(pixels, top if bits < 8 * pixels.itemsize else None)

    def _is_inverted(self, page: Any) -> bool:
        """Return whether zero is white. tifffile says so of all the booleans that it writes."""
        is_mask = page.dtype == bool and (page.is_shaped or page.software.startswith("tifffile"))
        stated = page.tags.valueof("PhotometricInterpretation")
        return stated == PHOTOMETRIC.MINISWHITE and not (self._is_measured or is_mask)


def _looked_up(pixels: Pixels, colormap: Pixels) -> Pixels:
    """Return the palette's colours, and any alpha. Some writers fill its 16 bits with 8."""
    table = (colormap.T >> (8 if colormap.max() > 255 else 0)).astype(np.uint8)
    colours = (table[:, :1] if is_grey(table) else table)[pixels[..., 0]]
    return np.dstack([colours, pixels[..., 1:]])


def _needs_libtiff(page: Any) -> bool:
    """Return whether a page has YCbCr, which tifffile converts only as a part of JPEG."""
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.APERIO_JP2000_YCBC)
    is_ycbcr = (page.photometric, page.samplesperpixel) == (PHOTOMETRIC.YCBCR, 3)
    return is_ycbcr and not is_jpeg
