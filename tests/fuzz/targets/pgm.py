"""The Netpbm reader and the EXIF parser of libfreia, which must agree with Python's."""

import re

import numpy as np
from generators.png_bytes import exif, png

from smil2freia import freia
from vsoc import Error
from vsoc.support.arrays import without_redundant_channels
from vsoc.support.images import read_image

MAX_BYTES = 300
MUTANTS = 1000


def seeds():
    return [
        b"P2\n3 2\n255\n0 1 2\n253 254 255\n",
        b"\xef\xbb\xbfP2 # grey\r\n2 1 4095\r\n7 # seven\r\n4095",
        b"P5\n3 2\n255\nabcdef",
        b"P5 2 1 4095#last\n\x01\x02\x0f\xff",
        b"P5\r\n2 2\r\n255\r\n\n\r #",
        b"P5 1 1 99 aP5 1 1 99 b",
        b"P2 0 0 1\n",
        b"P1 3 2\n101\n0 0 1\n",
        b"P4 9 2\n\x80\x7fab",
        b"P3 2 1 255 1 1 1 20 20 20\n",
        b"P6 2 1 255 aaabbb",
        b"P7\nWIDTH 2\nHEIGHT 1\nDEPTH 2\nMAXVAL 100\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\nadbd",
        exif(6, "<"),
        exif(3, ">"),
    ]


def read_in_c(path):
    file = freia.DataIO()
    if file.openInputFile(path) != freia.OK:
        return None
    image = freia.Data2D(file.framebpp, file.framewidth, file.frameheight, is_unsigned=True)
    assert image.rxImage(file) == freia.OK
    return np.asarray(image)


def read_in_python(path):
    try:
        pixels = without_redundant_channels(*read_image(path))
    except Error:
        return None
    return pixels if pixels.ndim == 2 else None


def check(data, folder):
    if data.startswith((b"II*\0", b"MM\0*")):
        data = png(3, 2, 8, 0, b"\0abc\0def", eXIf=data)
    data = re.sub(rb"^(\xef\xbb\xbf)?\s+", b"", data)  # Python knows a format by its first bytes
    (path := folder / "image").write_bytes(data)
    found = read_in_c(path)
    if found is None and not re.match(rb"(\xef\xbb\xbf)?P[1-7]|\x89P", data):
        return  # Python has more formats
    wanted = read_in_python(path)
    assert (found is None) == (wanted is None), (found, wanted)
    if found is not None:
        assert found.dtype == wanted.dtype and np.array_equal(found, wanted)
