"""Grey image files, in the formats that SMIL has.

The modules for files are imported at their first use, which keeps `import smil2freia.smil` quick.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from smil2freia.ops.arrays import DTYPES, Pixels
from smil2freia.ops.status import Failure, FileFailure
from vsoc.support.arrays import Picture, without_redundant_channels

if TYPE_CHECKING:
    from vsoc.support.files import PathLike

_SUFFIXES = {1: (".png", ".tif", ".tiff", ".pgm", ".bmp"), 2: (".png", ".tif", ".tiff", ".pgm")}
_arguments: Counter[str] = Counter()


def note_arguments(arguments: Iterable[str]) -> None:
    """Note a script's arguments. A file that two of them name is never written."""
    _arguments.update(map(os.path.realpath, arguments))


def read_picture(path: PathLike) -> Picture:
    """Read a grey file. Raise FileFailure if it cannot be read, or is not grey."""
    from vsoc.support import images
    from vsoc.support.files import FileError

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
    """Write a file. A name like /dev/stdout gets a PGM, as it does from a compiled script."""
    from vsoc.support import images
    from vsoc.support.drafts import is_stream
    from vsoc.support.files import FileError, format_of, replacing

    suffix, suffixes = format_of(path, ".pgm"), _SUFFIXES[pixels.itemsize]
    if suffix not in suffixes:
        formats = f"{pixels.dtype.name.upper()} images are saved as {' '.join(suffixes)}"
        raise Failure(f"cannot write '{path}': {formats}")
    if _arguments and _arguments[os.path.realpath(path)] > 1 and not is_stream(Path(path)):
        problem = "two of the program's arguments name it; give the output its own name"
        raise Failure(f"cannot write '{path}': {problem}")
    try:
        with replacing(path) as file:
            images.encode_image(pixels, Path(path).with_suffix(suffix), file, white)
    except FileError as error:
        raise FileFailure(str(error)) from None


def as_png(pixels: Pixels) -> bytes | None:
    """Return a PNG for a screen, with 16 bits scaled so that the brightest pixel is white."""
    import io

    from PIL import Image

    if not pixels.size:
        return None
    if pixels.itemsize == 2:
        pixels = (pixels * (255 / max(int(pixels.max()), 1)) + 0.5).astype("uint8")
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()
