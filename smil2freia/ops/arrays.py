"""The pixels of an image: a uint8 or uint16 array, indexed [y, x], from the engine's memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from smil2freia import _core
from smil2freia.ops.status import CONVERSIONS, ArgumentError, SizeFailure, whole_number
from vsoc.support.arrays import as_array, without_redundant_channels

Pixels = npt.NDArray[Any]
MOST_PIXELS = 2**44
DTYPES: dict[str, np.dtype[Any]] = {"UINT8": np.dtype(np.uint8), "UINT16": np.dtype(np.uint16)}


def top(pixels: Pixels) -> int:
    """Return the greatest value of the pixels' type."""
    return (1 << 8 * pixels.dtype.itemsize) - 1


def like(pixels: Pixels) -> Pixels:
    """Return uninitialised pixels of the same size and type."""
    height, width = pixels.shape
    return _core.new_pixels(height, width, pixels.dtype)


def copy_of(array: Pixels) -> Pixels:
    """Return a copy of an array, which may have any strides and byte order."""
    height, width = array.shape
    result = _core.new_pixels(height, width, DTYPES[array.dtype.name.upper()])
    result[...] = array
    return result


def pixels_from(value: Any, dtype: np.dtype[Any] | None) -> Pixels:
    """Return an array's values, which must fit the type if there is one. True is its maximum."""
    array = as_array(value, "the image")
    if not isinstance(value, np.ndarray):  # a Pillow image, say, which has channels and no slices
        array = without_redundant_channels(array)
    if array.ndim != 2:
        hint = "convert colour to grey, or take one channel or slice" if array.ndim > 2 else None
        raise ArgumentError(f"an image needs a 2D array, not the shape {array.shape}", hint=hint)
    if array.dtype == bool:
        kind = DTYPES["UINT8"] if dtype is None else dtype
        array = array.astype(kind)
        array *= top(array)
    if array.dtype.name.upper() not in DTYPES:
        raise ArgumentError(
            f"an image needs an array of uint8, uint16 or bool, not of {array.dtype}",
            hint="scale its values to that range, and convert it with astype",
        )
    if dtype is not None and dtype.itemsize < array.itemsize:
        whole_number(array.max(initial=0), 0, 255, "each value for a UINT8 image")
    return array


def pixel_value(value: Any, pixels: Pixels) -> int:
    """Return the value as an int, or raise an error if the pixels' type does not have it."""
    if type(value) is int and 0 <= value <= 255:
        return value
    return whole_number(value, 0, top(pixels), "a pixel's value")


def require_one_type(a: Pixels, b: Pixels, name: str = "one", other: str = "the other") -> None:
    if a.itemsize != b.itemsize:
        types = f"{name} is {a.dtype.name.upper()}, and {other} {b.dtype.name.upper()}"
        raise ArgumentError(f"the images have different types: {types}", hint=CONVERSIONS)


def require_one_size(images: Sequence[Pixels]) -> None:
    for other in images:
        if other.shape != images[0].shape:
            sizes = " and ".join(f"{each.shape[1]}x{each.shape[0]}" for each in (images[0], other))
            raise SizeFailure(f"the images differ in size: {sizes}")
