"""The pixels of an image: a uint8 or uint16 array, indexed [y, x], from the engine's memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from smil2freia import _core
from smil2freia.smil._status import CONVERSIONS, ArgumentError, SizeFailure, whole_number

Pixels = npt.NDArray[Any]
DTYPES: dict[str, np.dtype[Any]] = {"UINT8": np.dtype(np.uint8), "UINT16": np.dtype(np.uint16)}


def top(pixels: Pixels) -> int:
    """The greatest value of the type."""
    return 255 if pixels.itemsize == 1 else 65535


def like(pixels: Pixels) -> Pixels:
    """Uninitialised."""
    height, width = pixels.shape
    return _core.new_pixels(height, width, pixels.dtype)


def copy_of(array: Pixels) -> Pixels:
    """Of an array with any strides and byte order."""
    height, width = array.shape
    result = _core.new_pixels(height, width, DTYPES[array.dtype.name.upper()])
    result[...] = array
    return result


def pixel_value(value: Any, pixels: Pixels) -> int:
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
