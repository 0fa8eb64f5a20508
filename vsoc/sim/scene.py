"""A picture becomes the light on each pixel, in 256ths of a grey level."""

from __future__ import annotations

import os
from enum import Enum
from typing import Any

import numpy as np
import numpy.typing as npt

from vsoc.support.arrays import as_array
from vsoc.support.diagnostics import Error
from vsoc.support.files import PathLike, suffix_of
from vsoc.support.images import Picture, read_image


class BuiltIn(Enum):
    """This is the scene of a chip that is given none.

    It is not None, which a failed `imread` returns.
    """

    TEST_CHART = "test chart"

    def __repr__(self) -> str:
        return f"<{self.value}>"


TEST_CHART = BuiltIn.TEST_CHART
Still = PathLike | npt.ArrayLike | BuiltIn
Light = npt.NDArray[np.uint16 | np.uint32]

_LEVEL = 256
_WHITE = 255 * _LEVEL
_BRIGHTEST = 32768  # times white
_LUMA = (19595, 38470, 7471)  # ITU-R BT.601, in 65536ths


class SceneError(Error):
    """The scene is not an image."""


def light_of(
    scene: Still | Picture,
    rows: int,
    columns: int,
    white: float | None = None,
    name: str = "the scene",
) -> Light:
    """Return a still scene as grey light that covers the matrix. Raises SceneError."""
    states_alpha = getattr(scene, "mode", None) == "LA"
    if isinstance(scene, BuiltIn):
        picture = Picture(builtin_chart(rows, columns))
    elif isinstance(scene, Picture):
        picture = scene
    elif isinstance(scene, str | os.PathLike):
        picture, name = read_image(scene), f"{name} '{scene}'"
        states_alpha = suffix_of(scene) in (".png", ".pam")
    else:
        picture = Picture(_as_array(scene, name))
    try:
        pixels = _checked(picture.pixels, white)
        if pixels.shape[2:] == (2,) and not states_alpha and np.ptp(pixels[:, :, 1]):
            raise ValueError("has two channels, and the second need not be alpha; choose one")
        grey = _luminance(pixels)
        return _fit(_levels(grey, white or picture.white), rows, columns)
    except ValueError as error:
        raise SceneError(f"{name} {error}") from None


def _as_array(scene: Any, name: str) -> npt.NDArray[Any]:
    if getattr(scene, "mode", None) in ("YCbCr", "HSV", "LAB"):
        scene = scene.convert("RGB")  # a Pillow image whose samples are not light
    pixels = as_array(scene, name)
    if pixels.ndim == 0:
        raise SceneError(f"{name} must be an array or a file's path, not {type(scene).__name__}")
    return pixels


def _checked(pixels: npt.NDArray[Any], white: float | None) -> npt.NDArray[Any]:
    """Return the pixels as uint8, uint16 or float64.

    Raises ValueError if anything would be lost.
    """
    if not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)):
        raise ValueError(f"has the shape {pixels.shape}, not (rows, columns[, 1 to 4 channels])")
    if not pixels.size:
        raise ValueError(f"is empty: its shape is {pixels.shape}")
    kind = pixels.dtype.kind
    if kind == "b" and white is not None:
        return _checked(pixels.view(np.uint8), white)
    if kind == "b":
        return np.where(pixels, np.uint8(255), np.uint8(0))
    if kind == "u" and pixels.dtype.itemsize <= 2 and white is None:
        return pixels
    if kind not in "iuf":
        raise ValueError(f"has the dtype {pixels.dtype}, which is not a brightness")
    low, high, top = pixels.min(), pixels.max(), 1 if kind == "f" else 255
    if np.isnan(low):
        raise ValueError("has NaN among its values; np.nan_to_num makes those pixels black")
    if white is not None:
        if not 0 <= float(low) <= float(high) <= _BRIGHTEST * white:
            raise ValueError(
                f"has values from {low} to {high}, but they must lie from 0 to {_BRIGHTEST} times "
                f"white, which is {white:g}"
            )
        return pixels.astype(np.float64)
    if not 0 <= low <= high <= top:
        raise ValueError(
            f"has values from {low} to {high}, but {pixels.dtype} pixels must lie from 0 to "
            f"{top}; scale it, convert it to uint8 or uint16, or say which value is white with "
            "Scene(..., white=...)"
        )
    return pixels.astype(np.float64 if kind == "f" else np.uint8)


def _luminance(pixels: npt.NDArray[Any]) -> npt.NDArray[Any]:
    """Return the pixels as grey, ignoring alpha.

    Integers are rounded to their own precision, so grey stays what it is.
    """
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] < 3:
        return pixels[:, :, 0]
    is_real = pixels.dtype.kind == "f"
    weights = np.array(_LUMA, np.float64 if is_real else np.uint32)
    total: Any = sum(pixels[:, :, channel] * weights[channel] for channel in range(3))
    return np.asarray(total / 65536 if is_real else (total + 32768 >> 16).astype(pixels.dtype))


def _levels(grey: npt.NDArray[Any], white: float | None) -> Light:
    """Scale grey values to light."""
    if grey.dtype.kind == "f" or white not in (None, 255, 65535):
        return _rounded(grey * (_WHITE / (white or 1)))
    levels: Light = np.multiply(grey, _LEVEL if grey.dtype.itemsize == 1 else 1, dtype=np.uint16)
    return levels


def _fit(light: Light, rows: int, columns: int) -> Light:
    """Scale the scene, undistorted, until it just covers the matrix, and keep its middle."""
    height, width = light.shape
    if (height, width) == (rows, columns):
        return np.ascontiguousarray(light)

    from PIL import Image

    scale = min(height / rows, width / columns)
    left, top = max(0, width - columns * scale) / 2, max(0, height - rows * scale) / 2
    image = Image.fromarray(np.ascontiguousarray(light, np.float32))
    box = (left, top, width - left, height - top)
    resized = np.asarray(image.resize((columns, rows), Image.Resampling.BICUBIC, box))
    return _rounded(resized.clip(light.min(), light.max()))


def _rounded(levels: npt.NDArray[Any]) -> Light:
    return np.asarray(np.rint(levels), np.uint32)


def builtin_chart(rows: int, columns: int) -> npt.NDArray[np.uint8]:
    """Return a grey ramp, a zone plate between chequerboards, and a step wedge."""
    y, x = np.ogrid[:rows, :columns]
    size = min(rows, columns)
    radius = np.hypot(x - (columns - 1) / 2, y - (rows - 1) / 2)
    rings = np.rint(127.5 + 127.5 * np.cos(radius**2 * (1.5 / size)))
    square = max(1, size // 16)
    chart = np.where(radius < size / 3, rings, 64 + 128 * ((x // square + y // square) % 2))
    chart = np.where(8 * y < rows, x * 256 // columns, chart)
    chart = np.where(8 * y >= 7 * rows, x * 16 // columns * 17, chart)
    return np.asarray(chart, np.uint8)
