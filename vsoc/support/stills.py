"""This module hands each format of one image to a decoder that gives its samples as stored."""

from __future__ import annotations

import io
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import imagecodecs
import numpy as np

from vsoc.support.arrays import Picture, colours_of, is_grey, upright
from vsoc.support.formats import AnimationError, check_size

Reader = Callable[[], Picture]

_LIBPNG_SIDE = 1_000_000
_DEFLATE_RATIO = 1032  # the best possible: two bits for a match of 258 bytes
# The decoders of these never look for their end, so they take an unfinished download for whole.
_END_MARKS = {"JPEG 2000": b"\xff\xd9", "QOI": bytes(7) + b"\1"}


def picture(data: bytes, name: str) -> Reader:
    """Return what decodes a file of that format. Raises ValueError, or whatever a decoder does."""
    if _END_MARKS.get(name, b"") not in data:
        raise ValueError("it is truncated")
    if name == "PNG":
        return _png(data)
    if name == "JPEG":
        from vsoc.support.jpeg import Jpeg

        jpeg = Jpeg(data)
        return lambda: _turned(jpeg.picture(), jpeg.exif)
    if name == "JPEG 2000":
        return lambda: _jpeg_2000(data)
    return _through_pillow(data, name.upper())


def _png(data: bytes) -> Reader:
    """Check a PNG's chunks, and return what decodes its pixels."""
    chunks, at = dict[bytes, memoryview](), 8
    while b"IEND" not in chunks:  # libpng decodes the pixels, but hands on no other chunk
        end = at + 12 + int.from_bytes(data[at : at + 4])
        if end > len(data):
            raise ValueError("it is truncated")
        chunks.setdefault(data[at + 4 : at + 8], memoryview(data)[at + 8 : end - 4])
        at = end
    if b"fdAT" in chunks and b"acTL" in chunks:
        raise AnimationError(max(2, int.from_bytes(chunks[b"acTL"][:4])))
    if data.startswith(data[:8], at):
        raise AnimationError("several")
    width, height, depth, colour_type = struct.unpack_from(">IIBB", chunks[b"IHDR"])
    check_size(width, height)
    if width * height * depth > 8 * len(data) * _DEFLATE_RATIO:  # before the memory is taken
        raise ValueError("it is truncated")
    if max(width, height) > _LIBPNG_SIDE and (depth <= 8 or colour_type == 0):
        return _through_pillow(data, "PNG")  # which would narrow 16-bit colour

    def decode() -> Picture:
        pixels = imagecodecs.png_decode(data)
        if colour_type in (0, 2) and pixels.shape[2:] in ((2,), (4,)):  # from a colour key
            pixels = pixels[:, :, :3] if colour_type else pixels[:, :, 0]
        elif colour_type == 3 and pixels.shape[2] == 3:
            palette = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
            pixels = pixels[:, :, 0] if is_grey(palette) else pixels
        return _turned(Picture(pixels), bytes(chunks.get(b"eXIf", b"")))

    return decode


def _jpeg_2000(data: bytes) -> Picture:
    at = data.index(b"\xff\x4f\xff\x51")  # the SIZ marker
    width, height, depth = struct.unpack_from(">8xII26xB", data, at)
    check_size(width, height)
    return Picture(imagecodecs.jpeg2k_decode(data), (2 << depth) - 1 if depth < 0x80 else None)


def _through_pillow(data: bytes, name: str) -> Reader:
    """Open a file with Pillow, and return what decodes its pixels."""
    from PIL import Image

    Image.init()
    file = _Whole(data)
    image: Any = Image.OPEN[name][0](file, "")  # `Image.open` has a lower limit than ours
    check_size(*image.size)
    if getattr(image, "is_animated", False):
        if name == "WEBP":  # FFmpeg has no decoder for it
            raise ValueError("an animated WebP is not read; save it as APNG or Matroska")
        raise AnimationError(image.n_frames)

    def decode() -> Picture:
        file.is_decoding = True
        if name == "AVIF" and (flags := data[data.index(b"av1C") + 6]) & 0x40:  # high_bitdepth
            found = Picture(imagecodecs.avif_decode(data), 4095 if flags & 0x20 else 1023)
        elif name == "SGI" and data[3] > 1:  # the bytes of a sample
            raise ValueError("SGI with 16 bits in a sample is not read; save it as TIFF or PNG")
        elif name == "BMP" and image.tile[0].args[0] == "BGRX":
            # The fourth byte is spare by the standard, but FFmpeg and Pillow keep alpha there.
            start, (width, height) = image.tile[0].offset, image.size
            words = np.frombuffer(data, np.uint8, 4 * width * height, start)
            pixels = words.reshape(height, width, 4)[:: image.tile[0].args[2], :, [2, 1, 0, 3]]
            is_spare = not pixels[:, :, 3].any() or pixels[:, :, 3].min() == 255
            found = Picture(pixels[:, :, :3] if is_spare else pixels)
        else:
            found = Picture(colours_of(image.convert("L") if image.mode == "1" else image))
        return _turned(found, image.info.get("exif", b""))

    return decode


class _Whole(io.BytesIO):
    """Pillow fills up a truncated image if any other package has set LOAD_TRUNCATED_IMAGES."""

    is_decoding = False

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if self.is_decoding and size and not data:
            raise ValueError("it is truncated")
        return data


def _turned(picture: Picture, exif: bytes) -> Picture:
    """Turn a picture as its EXIF data say, if they can be read."""
    exif, orientation = exif.removeprefix(b"Exif\0\0"), 1
    with suppress(struct.error, KeyError):
        order = {b"II*\0": "<", b"MM\0*": ">"}[exif[:4]]
        (at,) = struct.unpack_from(f"{order}I", exif, 4)
        for index in range(*struct.unpack_from(f"{order}H", exif, at)):
            tag, kind, short = struct.unpack_from(f"{order}HH4xH", exif, at + 2 + 12 * index)
            if tag == 0x0112:
                long = struct.unpack_from(f"{order}I", exif, at + 10 + 12 * index)[0]
                orientation = long if kind == 4 else short
                break
    return picture._replace(pixels=upright(picture.pixels, orientation))
