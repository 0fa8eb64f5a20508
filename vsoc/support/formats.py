"""This module identifies image formats by their content, and says why a file is refused."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

HEAD_BYTES = 256
MAX_PIXELS = 1 << 32


class Format(NamedTuple):
    name: str
    signature: bytes
    """A pattern that the start of a file matches."""
    suffixes: str


READ = (
    Format("PNG", rb"\x89PNG\r\n\x1a\n", ".png .apng"),
    Format(
        "TIFF",
        rb"II[*+]\0(?!....CR\x02)|MM\0[*+]",
        ".tif .tiff .btf .tf2 .tf8 .lsm .stk .svs .qptiff .gel",
    ),
    Format("JPEG", rb"\xff\xd8\xff", ".jpg .jpeg .jpe .jfif .jif .mpo"),
    # A text editor may have added a byte-order mark.
    Format("Netpbm", rb"(\xef\xbb\xbf)?P[1-7fF][\s#]", ".pbm .pgm .ppm .pnm .pxm .pam .pfm"),
    Format("NumPy", rb"\x93NUMPY", ".npy"),
    Format("JPEG 2000", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", ".jp2 .j2k .j2c .jpc .jpf .jpx"),
    Format("AVIF", rb"....ftyp(avif|(mif1|miaf)(....){1,8}avif|avis)", ".avif"),
    Format("WebP", rb"RIFF....WEBP", ".webp"),
    Format("BMP", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", ".bmp .dib"),
    Format("GIF", rb"GIF8[79]a", ".gif"),
    Format("QOI", rb"qoif", ".qoi"),
    Format("SGI", rb"\x01\xda[\0\x01][\x01\x02]", ".sgi"),
    Format("PCX", rb"\x0a[\0\x02\x03\5]\x01[\x01\x02\x04\x08]", ".pcx"),
    # TGA has no signature, so this is its header: the palette, the kind, the size and the depth.
    Format(
        "TGA",
        rb".(\0[\x02\x03\x0a\x0b]\0{4}.|\x01[\x01\x09]....[\x0f\x10\x18\x20])...."
        rb"(?!\0\0)..(?!\0\0)..[\x01\x08\x10\x18\x20]",
        ".tga",
    ),
)
REFUSED = (
    Format("FITS", rb"SIMPLE  =", ".fits .fit .fts"),
    Format("DICOM", rb".{128}DICM", ".dcm"),
    Format("OpenEXR", rb"v/1\x01", ".exr"),
    Format("Radiance HDR", rb"#\?(RADIANCE|RGBE)", ""),  # .hdr is also a header beside raw data
    Format("DPX", rb"SDPX|XPDS", ".dpx"),
    Format("HEIF", rb"....ftyp(hei[cmsx]|mif1)", ".heic .heif"),
    Format("JPEG XL", rb"\xff\x0a|\0\0\0\x0cJXL ", ".jxl"),
    Format("Photoshop", rb"8BPS", ".psd"),
    Format("Sun raster", rb"\x59\xa6\x6a\x95", ".ras .sr"),
    Format("DDS", rb"DDS \x7c", ".dds"),
    Format("Zeiss CZI", rb"ZISRAWFILE", ".czi"),
    Format("Nikon ND2", rb"\xda\xce\xbe\x0a", ".nd2"),
    Format("Leica LIF", rb"\x70\0\0\0....\x2a", ".lif"),
    Format("MRC", rb".{208}MAP ", ".mrc"),
    Format(
        "camera raw",
        rb"II\*\0....CR\x02|IIR[OS]|IIU\0|FUJIFILMCCD|....ftypcrx ",
        ".dng .cr2 .cr3 .nef .arw .orf .raf .rw2 .pef",
    ),
)
SUFFIXES = frozenset(suffix for each in READ + REFUSED for suffix in each.suffixes.split())


def identify(head: bytes) -> Format | None:
    """Return the format of a file that starts with these `HEAD_BYTES` bytes."""
    return next((each for each in READ + REFUSED if re.match(each.signature, head, re.S)), None)


def check_size(*sides: int) -> None:
    """Refuse a size before decoding, since a small file can ask for any amount of memory."""
    if math.prod(sides) > MAX_PIXELS:
        raise ValueError(f"{' x '.join(map(str, sides))} pixels are more than the limit of 2^32")


def refusal(name: str) -> ValueError:
    return ValueError(f"its format, {name}, is not read; save it as TIFF or PNG")


class AnimationError(ValueError):
    """The file is for the video reader."""

    def __init__(self, count: int | str) -> None:
        super().__init__(f"it holds {count} images, not one; use it as a video")
