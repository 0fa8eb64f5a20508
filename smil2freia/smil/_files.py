"""Grey image files, in the formats that SMIL has."""

from __future__ import annotations

from pathlib import Path

from smil2freia.smil._arrays import DTYPES, Pixels, copy_of
from smil2freia.smil._status import RES_ERR_IO, RES_OK, report
from vsoc.support import images
from vsoc.support.files import FileError, PathLike

_SUFFIXES = {1: (".png", ".tif", ".tiff", ".pgm", ".bmp"), 2: (".png", ".tif", ".tiff")}


def read_pixels(path: PathLike) -> Pixels:
    """Raises FileError."""
    pixels = images.read_image(path).pixels
    if pixels.ndim == 3 and pixels.shape[2] == 2:
        reason = "it has an alpha channel"
    elif pixels.ndim != 2:
        reason = "it is a colour image, not a grey one; convert it, as cv2.imread(name, 0) does"
    elif pixels.dtype.name.upper() not in DTYPES:
        reason = f"its pixels are {pixels.dtype.name}, not uint8 or uint16"
    else:
        return copy_of(pixels)
    raise FileError(f"cannot read the image '{path}': {reason}")


def write_pixels(path: PathLike, pixels: Pixels) -> int:
    suffixes = _SUFFIXES[pixels.itemsize]
    if Path(path).suffix.lower() not in suffixes:
        formats = f"{pixels.dtype.name.upper()} images are saved as {' '.join(suffixes)}"
        return report("write", f"cannot write '{path}': {formats}")
    try:
        images.write_image(path, pixels)
    except FileError as error:
        return report("write", error, RES_ERR_IO)
    return RES_OK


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
