"""Image files as arrays, indexed [y, x] or [y, x, channel], never narrowed or rescaled."""

from __future__ import annotations

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
import numpy.typing as npt

from vsoc.support import netpbm
from vsoc.support.files import FileError, PathLike, read_bytes, reason, replacing

if TYPE_CHECKING:
    from PIL import Image

Pixels = npt.NDArray[Any]

# What each format holds exactly, as (dtype, channels). JPEG is lossy by the user's choice.
_BYTES = [("uint8", 1), ("uint8", 3)]
_PNG = [*_BYTES, ("uint8", 2), ("uint8", 4), ("uint16", 1)]
_TIFF = [*_PNG, ("int32", 1), ("float32", 1)]
_WRITABLE = {
    ".png": ("PNG", _PNG),
    ".tif": ("TIFF", _TIFF),
    ".tiff": ("TIFF", _TIFF),
    ".pgm": ("PPM", [("uint8", 1), ("uint16", 1)]),
    ".ppm": ("PPM", [("uint8", 3)]),
    ".bmp": ("BMP", _BYTES),
    ".jpg": ("JPEG", _BYTES),
    ".jpeg": ("JPEG", _BYTES),
}
_ONLY_READ = (".avif", ".gif", ".jp2", ".pbm", ".pnm", ".tga", ".webp")
_EXIF_ORIENTATION, _TIFF_BITS_PER_SAMPLE = 0x0112, 258
_PNG_DEPTH_OFFSET = 24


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
        return Picture(_decode(data))
    except Exception as error:  # decoders raise all kinds of things on a damaged file
        raise FileError(f"cannot read the image '{path}': {reason(error)}") from None


def is_writable_name(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".npy", *_WRITABLE)


def is_image_name(path: PathLike) -> bool:
    return is_writable_name(path) or Path(path).suffix.lower() in _ONLY_READ


def check_writable(path: PathLike) -> None:
    """Raise FileError unless the name's extension is that of a format we write."""
    suffix = Path(path).suffix.lower()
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
    suffix = Path(path).suffix.lower()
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
    image = Image.fromarray(np.ascontiguousarray(pixels, pixels.dtype.name))
    image.save(file, name, **({"quality": 95} if name == "JPEG" else {}))


def _decode(data: bytes) -> Pixels:
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about size or metadata; damaged pixels raise
            image = Image.open(io.BytesIO(data))
            wide = _has_wide_channels(image, data)
            orientation = image.getexif().get(_EXIF_ORIENTATION, 1)
            image.load()
            if wide:
                return _upright(_decode_wide(data, image), orientation)
            return _samples(ImageOps.exif_transpose(image))
    except UnidentifiedImageError:
        raise ValueError("it is not in a known image format") from None


def _samples(image: Image.Image) -> Pixels:
    if image.mode == "1":
        image = image.convert("L")
    elif image.mode not in ("L", "LA", "RGB", "RGBA", "I", "F") and "I;16" not in image.mode:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    pixels = np.array(image)
    return pixels.astype(pixels.dtype.name, copy=False)  # in this machine's byte order


def _has_wide_channels(image: Image.Image, data: bytes) -> bool:
    """Whether Pillow would narrow the samples: it has no mode for several 16-bit channels."""
    if len(image.getbands()) == 1:
        return False
    if image.format == "PNG":
        return data[_PNG_DEPTH_OFFSET] == 16
    return 16 in getattr(image, "tag_v2", {}).get(_TIFF_BITS_PER_SAMPLE, ())


def _decode_wide(data: bytes, image: Image.Image) -> Pixels:
    import av

    with av.open(io.BytesIO(data), "r") as container:
        frame = next(container.decode(video=0))
    return frame.to_ndarray(format="rgba64le" if "A" in image.getbands() else "rgb48le")


def _upright(pixels: Pixels, orientation: int) -> Pixels:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(pixels[::rows, ::columns])
