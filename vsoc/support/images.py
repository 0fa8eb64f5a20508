"""Image files as arrays, indexed [y, x] or [y, x, channel], never narrowed or rescaled."""

from __future__ import annotations

import io
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import numpy.typing as npt

from vsoc.support import netpbm
from vsoc.support.files import FileError, PathLike, read_bytes, reason, replacing, suffix_of

Pixels = npt.NDArray[Any]

# What each format holds exactly, as (dtype, channels). JPEG is lossy by the user's choice.
_BYTES = [("uint8", 1), ("uint8", 3)]
_PNG = [*_BYTES, ("uint8", 2), ("uint8", 4), ("uint16", 1), ("uint16", 3), ("uint16", 4)]
_TIFF = [*_PNG, ("int32", 1), ("float32", 1)]
_WRITABLE = {
    ".png": ("PNG", _PNG),
    ".tif": ("TIFF", _TIFF),
    ".tiff": ("TIFF", _TIFF),
    ".pgm": ("PPM", [("uint8", 1), ("uint16", 1)]),
    ".ppm": ("PPM", [("uint8", 3), ("uint16", 3)]),
    ".bmp": ("BMP", _BYTES),
    ".jpg": ("JPEG", _BYTES),
    ".jpeg": ("JPEG", _BYTES),
}
_ONLY_READ = (".avif", ".gif", ".jp2", ".pbm", ".pnm", ".tga", ".webp")


class Picture(NamedTuple):
    pixels: Pixels
    white: int | None = None
    """The value of full brightness, where the file states one."""


def read_image(path: PathLike) -> Picture:
    """Read a still image or a .npy file, whatever its name. Raises FileError."""
    return decode_image(read_bytes(path), path)


def decode_image(data: bytes, path: PathLike) -> Picture:
    """`read_image`, given the file's content."""
    try:
        if not data:
            raise ValueError("the file is empty")
        if data.startswith(b"\x93NUMPY"):
            return Picture(np.load(io.BytesIO(data), allow_pickle=False))
        if netpbm.is_netpbm(data):
            return Picture(*netpbm.decode(data))
        from vsoc.support import stills

        return Picture(stills.decode(data))
    except (ValueError, OSError, MemoryError) as error:
        raise FileError(f"cannot read the image '{path}': {reason(error)}") from None
    except Exception as error:  # decoders trip over a damaged file in all kinds of ways
        problem = f"it is damaged or of a rare kind ({type(error).__name__}: {error})"
        raise FileError(f"cannot read the image '{path}': {problem}") from None


def is_writable_name(path: PathLike) -> bool:
    return suffix_of(path) in (".npy", *_WRITABLE)


def is_image_name(path: PathLike) -> bool:
    return is_writable_name(path) or suffix_of(path) in _ONLY_READ


def check_writable(path: PathLike) -> None:
    """Raise FileError unless the name's extension is that of a format we write."""
    suffix = suffix_of(path)
    if not is_writable_name(path):
        raise FileError(
            f"cannot write '{path}': unknown image format '{suffix}'",
            hint=f"end the name with one of {' '.join(_WRITABLE)} .npy",
        )


def write_image(path: PathLike, pixels: Pixels) -> None:
    """Write in the format that the extension names, if it can hold the pixels. Raises FileError."""
    check_writable(path)
    with replacing(path) as file:
        encode_image(pixels, path, file)


def encode_image(pixels: Pixels, path: PathLike, file: BinaryIO) -> None:
    """What `write_image` would put under that name, which has been checked."""
    suffix = suffix_of(path)
    if suffix == ".npy":
        np.save(file, pixels, allow_pickle=False)
        return

    from PIL import Image

    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    name, kinds = _WRITABLE[suffix]
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if pixels.ndim not in (2, 3) or not pixels.size or (pixels.dtype.name, channels) not in kinds:
        raise FileError(
            f"cannot write '{path}': {suffix} does not hold {pixels.dtype.name} pixels "
            f"of shape {pixels.shape}",
            hint="a .npy file holds any array",
        )
    pixels = np.ascontiguousarray(pixels, pixels.dtype.name)
    if channels > 1 and pixels.itemsize > 1:
        file.write(_encode_wide(pixels, name))
    else:
        Image.fromarray(pixels).save(file, name, **({"quality": 95} if name == "JPEG" else {}))


def _encode_wide(pixels: Pixels, name: str) -> bytes:
    """Pillow has no mode for 16-bit colour."""
    import av

    layout = "rgb48" if pixels.shape[2] == 3 else "rgba64"
    codec: Any = av.CodecContext.create(name.lower(), "w")
    codec.height, codec.width = pixels.shape[:2]
    codec.pix_fmt = layout + ("le" if name == "TIFF" else "be")
    frame = av.VideoFrame.from_ndarray(pixels, format=f"{layout}le")
    return b"".join(map(bytes, [*codec.encode(frame), *codec.encode(None)]))
