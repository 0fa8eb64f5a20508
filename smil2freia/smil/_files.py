"""Grey image files, in the formats that SMIL has."""

from __future__ import annotations

from pathlib import Path

from smil2freia.smil._arrays import DTYPES, Pixels
from smil2freia.smil._status import Failure, FileFailure
from vsoc.support import images
from vsoc.support.arrays import Picture, without_redundant_channels
from vsoc.support.files import FileError, PathLike

_SUFFIXES = {1: (".png", ".tif", ".tiff", ".pgm", ".bmp"), 2: (".png", ".tif", ".tiff", ".pgm")}


def read_picture(path: PathLike) -> Picture:
    try:
        pixels, white = images.read_image(path)
    except FileError as error:
        raise FileFailure(str(error)) from None
    pixels = without_redundant_channels(pixels, white)
    if pixels.ndim == 3 and pixels.shape[2] == 2:
        reason = "it has transparent pixels"
    elif pixels.ndim != 2:
        reason = "it is a colour image, not a grey one; convert it, as cv2.imread(name, 0) does"
    elif pixels.dtype.name.upper() not in DTYPES:
        reason = f"its pixels are {pixels.dtype.name}, not uint8 or uint16"
    else:
        return Picture(pixels, white)
    raise FileFailure(f"cannot read the image '{path}': {reason}")


def write_pixels(path: PathLike, pixels: Pixels, white: int | None) -> None:
    suffixes = _SUFFIXES[pixels.itemsize]
    if Path(path).suffix.lower() not in suffixes:
        formats = f"{pixels.dtype.name.upper()} images are saved as {' '.join(suffixes)}"
        raise Failure(f"cannot write '{path}': {formats}")
    try:
        images.write_image(path, pixels, white)
    except FileError as error:
        raise FileFailure(str(error)) from None


def as_png(pixels: Pixels) -> bytes | None:
    """For a screen: 16 bits are scaled so that the brightest pixel is white."""
    import io

    from PIL import Image

    if not pixels.size:
        return None
    if pixels.itemsize == 2:
        pixels = (pixels * (255 / max(int(pixels.max()), 1)) + 0.5).astype("uint8")
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()
