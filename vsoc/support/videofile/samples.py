"""This module turns a decoded picture into an upright array: grey as it is stored, or RGB."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from av.video.reformatter import VideoReformatter

from vsoc.support.images import Pixels

# Code points of ITU-T H.273.
_UNSPECIFIED = 2
_FULL_RANGE = 2
_Y_CG_CO = 8
# For each matrix, the nearest that FFmpeg converts. Any other is taken as unspecified: BT.601.
_MATRICES = {1: 1, 4: 4, 5: 5, 6: 6, 7: 7, 9: 9, 10: 9, 12: 9, 13: 9, 14: 9}


class Converter:
    """This converts the pictures of one video, with tables that it keeps between them."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()

    def samples(self, picture: Any, keeps_values: bool) -> tuple[Pixels, int | None]:
        """Return the pixels, and their white unless it is their type's maximum.

        Deep RGB is scaled to 16 bits, as all other colour is, unless `keeps_values`.
        """
        form = picture.format
        bits = form.bits_per_pixel if form.is_bayer else form.components[0].bits
        if bits > 16 or "f16" in form.name:
            raise ValueError(f"its {form.name} samples would be narrowed to 16-bit integers")
        if form.has_palette:
            return _looked_up(picture), None
        matrix = picture.colorspace
        # FFmpeg refuses tags that it does not know, though none of these changes the samples.
        picture.color_trc = picture.color_primaries = _UNSPECIFIED
        picture.colorspace = _MATRICES.get(matrix, _UNSPECIFIED)
        white = 2**bits - 1 if 8 < bits < 16 else None
        if form.name.startswith(("gray", "ya")):
            return plane(picture, 0, len(form.components)), white
        if len(form.components) == 1:
            return self._converted(picture, "gray"), None
        if keeps_values and form.name.startswith("gbrp"):
            return np.dstack([plane(picture, index) for index in (2, 0, 1)]), white
        is_rgb = form.is_rgb or form.name.startswith("xyz")
        if matrix == _Y_CG_CO and not is_rgb:
            return self._from_y_cg_co(picture, bits), None
        if bits <= 8:
            return self._converted(picture, "rgb24"), None
        pixels = self._converted(picture, "rgb48le")
        if not is_rgb:
            _stretch(pixels, bits if picture.color_range == _FULL_RANGE else 8)
        return pixels, None

    def _converted(self, picture: Any, layout: str) -> Pixels:
        return self._reformatter.reformat(picture, format=layout).to_ndarray()

    def _from_y_cg_co(self, picture: Any, bits: int) -> Pixels:
        full = self._reformatter.reformat(picture, format=f"yuv444p{bits}le".replace("8le", ""))
        y, green, orange = (plane(full, index).astype(np.float32) for index in range(3))
        green, orange = green - 2 ** (bits - 1), orange - 2 ** (bits - 1)
        rgb = np.dstack([y - green + orange, y + green, y - green - orange])
        black, span = 16 << bits - 8, 219 << bits - 8
        if picture.color_range == _FULL_RANGE:
            black, span = 0, 2**bits - 1
        dtype = np.uint8 if bits == 8 else np.uint16
        return np.asarray(np.rint(((rgb - black) / span).clip(0, 1) * np.iinfo(dtype).max), dtype)


def _stretch(pixels: Pixels, bits: int) -> None:
    """Stretch white to 65535 in place, since FFmpeg only shifts that of YUV into the high bits."""
    if bits < 16:
        white = np.full(pixels.shape[1:], 2**16 - 2 ** (16 - bits), np.uint16)
        np.minimum(pixels, white, out=pixels)  # NumPy is several times slower with a scalar
        pixels += pixels >> bits


def plane(picture: Any, index: int, step: int = 1) -> Pixels:
    """Return the stored samples of one plane, of which every `step`th is taken."""
    form, memory = picture.format, picture.planes[index]
    byte_order = ">" if form.is_big_endian else "<"
    stored = np.dtype(byte_order + ("u2" if form.components[0].bits > 8 else "u1"))
    rows = np.frombuffer(memory, np.uint8).reshape(picture.height, -1)
    rows = rows[:: -1 if memory.line_size < 0 else 1, : picture.width * step * stored.itemsize]
    return rows.view(stored)[:, ::step].astype(stored.name)


def _looked_up(picture: Any) -> Pixels:
    """Apply a palette. The result is grey if all its entries are, as in ImageJ's AVI files."""
    indices, palette = picture.to_ndarray()
    colours = palette.reshape(-1, 4)[:, 1:]
    is_grey = (colours == colours[:, :1]).all()
    return np.asarray((colours[:, 0] if is_grey else colours).take(indices, axis=0))


def orientation(picture: Any) -> dict[str, bool]:
    """Return the nearest right angle that turns a picture upright, as arguments for `oriented`.

    A phone stores frames as its sensor lies, with a matrix that turns them.
    """
    try:
        matrix = picture.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
    except ValueError:  # PyAV lists no side data if it has no name for one kind, such as EXIF
        angle = math.radians(picture.rotation)
        a, b, c, d = math.cos(angle), -math.sin(angle), math.sin(angle), math.cos(angle)
    if abs(b) > abs(a):
        return {"transpose": True, "flip_rows": b < 0, "flip_columns": c < 0}
    return {"transpose": False, "flip_rows": d < 0, "flip_columns": a < 0}
