"""This module turns what users pass as an image into a plain array that means the same."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from vsoc.support.diagnostics import Error

Pixels = npt.NDArray[Any]
_HOST_MEMORY = (1, 3, 11, 13)  # DLPack's CPU, and what CUDA and ROCm pin or share with it


class Picture(NamedTuple):
    pixels: Pixels
    white: int | None = None
    """The value of full brightness, where the file states one."""


class ArrayError(Error, TypeError):
    """A value does not stand for an array of pixels."""


def as_array(value: Any, name: str) -> Pixels:
    """Do what `np.asarray` does, but never lose a mask or a palette. Raises ArrayError."""
    if type(value) is np.ndarray:
        return value
    if value is None:
        raise ArrayError(
            f"{name} is None, not an array",
            hint="cv2.imread returns None for a file that it cannot read",
        )
    plain = _plain(value, name)
    try:
        return np.asarray(plain)
    except ValueError:
        raise ArrayError(f"{name} must be an array, not rows of unequal length") from None


def _plain(value: Any, name: str) -> Any:
    """Prepare a value, and what it nests, for `np.asarray`. Raises ArrayError for a mask."""
    if isinstance(value, list | tuple):
        return [each if type(each) in (int, float) else _plain(each, name) for each in value]
    if isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ())):
        return colours_of(value)
    if is_tensor(value):
        return from_tensor(value, name)
    if hasattr(value, "__dask_graph__"):
        value = value.compute()  # its `__array__` drops the chunks' masks
    if hasattr(value, "__array__"):
        value = np.asanyarray(value)
    if is_masked(value):
        raise ArrayError(
            f"{name} has masked values, and the mask would be ignored",
            hint="choose a value for them with .filled(...), or pass .data",
        )
    return value


def is_tensor(value: object) -> bool:
    """Tell whether a value has DLPack, and is not NumPy's own."""
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)


def from_tensor(value: Any, name: str, *, may_copy: bool = True) -> Pixels:
    """Return an array over a tensor's memory, or else a copy of it. Raises ArrayError."""
    if getattr(value, "requires_grad", False):
        raise ArrayError(f"{name} needs a gradient, which would be lost", hint="pass .detach()")
    if hasattr(value, "is_neg") and value.is_neg():  # PyTorch's DLPack would drop the sign
        if not may_copy:
            raise ArrayError(f"{name} is a negated view, which cannot be written")
        value = value.resolve_neg()
    try:
        if not hasattr(value, "__dlpack_device__") or value.__dlpack_device__()[0] in _HOST_MEMORY:
            return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        if may_copy and hasattr(value, "__array__"):
            with suppress(RuntimeError, TypeError):
                return np.asarray(value)
        raise ArrayError(
            f"{name} cannot be taken through DLPack: {error}",
            hint="make it a dense tensor on the CPU, of a type that NumPy has",
        ) from None
    raise ArrayError(f"{name} is not on the CPU", hint="move it there, as with .cpu()")


def is_masked(value: object) -> bool:
    mask = getattr(value, "mask", None) if isinstance(value, np.ndarray) else None
    return mask is not None and bool(np.any(mask))  # np.any takes as long as a small call


def colours_of(image: Any) -> Pixels:
    """Return a Pillow image's samples. Palettes and inks become RGB, or grey if all are grey."""
    if image.mode in ("P", "PA", "CMYK", "RGBX"):
        palette = image.getpalette()
        if image.has_transparency_data:
            image = image.convert("RGBA")
        else:
            image = image.convert(
                "L" if palette and is_grey(np.reshape(palette, (-1, 3))) else "RGB"
            )
    pixels = np.array(image)
    return pixels.astype(pixels.dtype.name, copy=False)  # in this machine's byte order


def is_grey(colours: Pixels) -> bool:
    """Return whether red, green and blue, which the last axis holds, are equal throughout."""
    return bool((colours[..., 1:3] == colours[..., :1]).all())


def without_redundant_channels(pixels: Pixels, white: int | None = None) -> Pixels:
    """Drop an alpha that is opaque, and keep one of three channels that are the same."""
    if pixels.ndim != 3:
        return pixels
    if pixels.shape[2] in (2, 4):
        opaque = white or (np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1)
        if (pixels[:, :, -1] == opaque).all():
            pixels = pixels[:, :, :-1]
    if pixels.shape[2] in (1, 3) and is_grey(pixels):
        pixels = pixels[:, :, 0]
    return np.ascontiguousarray(pixels)


def oriented(pixels: Pixels, *, transpose: bool, flip_rows: bool, flip_columns: bool) -> Pixels:
    pixels = pixels.swapaxes(0, 1) if transpose else pixels
    return np.ascontiguousarray(pixels[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1])


def upright(pixels: Pixels, orientation: object) -> Pixels:
    """Turn an image as the Orientation tag of TIFF and EXIF says."""
    return oriented(
        pixels,
        transpose=orientation in (5, 6, 7, 8),
        flip_rows=orientation in (3, 4, 7, 8),
        flip_columns=orientation in (2, 3, 6, 7),
    )
