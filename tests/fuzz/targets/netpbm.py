"""Netpbm, which we read ourselves, and the PNG, JPEG and TIFF structure that we check."""

import io
import re
import zlib
from contextlib import suppress
from unittest import mock

import numpy as np
from generators.png_bytes import exif, png
from PIL import Image

from vsoc import Error
from vsoc.support import formats, netpbm
from vsoc.support.images import decode_image, encode_image

PACKAGES = ["vsoc.support"]
MAX_BYTES = 600
MUTANTS = 1000


def seeds():
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    return [
        b"P2\n3 2\n255\n0 1 2\n253 254 255\n",
        b"\xef\xbb\xbfP2 # grey\r\n2 1 4095\r\n7 # seven\r\n4095",
        b"P3\n# colour\n1 2\n65535\n1 2 3 400 5000 65535\n",
        b"P5\n3 2\n255\nabcdef",
        b"P5 2 1 4095#last\n\x01\x02\x0f\xff",
        b"P5\r\n2 2\r\n255\r\n\n\r #",
        b"P6\n1 1\n255\nrgbP6\n1 1\n255\nrgb",
        b"P6\n1 1\n65535\nrrggbb",
        b"P1 3 1 011",
        b"P4 3 2\n\x7f\x80",
        b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 999\nENDHDR\n\0\1\3\0",
        b"Pf\n1 1\n-1.0\nreal",
        encoded(pixels[:, :, 0], "a.jpg"),
        png(2, 1, 8, 0, b"\0\1\2", eXIf=exif(6, "<")),
        encoded(pixels, "a.png"),
        encoded(pixels[:, :, 0].astype(np.uint16), "a.tif"),
    ]


def encoded(pixels, name):
    file = io.BytesIO()
    encode_image(pixels, name, file)
    return file.getvalue()


def with_right_checksums(data):
    """Or hardly any mutant of a PNG would get past its first chunk."""
    data, at = bytearray(data), 8
    while (end := at + 8 + int.from_bytes(data[at : at + 4])) + 4 <= len(data):
        data[end : end + 4] = zlib.crc32(data[at + 4 : end]).to_bytes(4)
        at = end + 4
    return bytes(data)


def check(data, folder):
    found = formats.identify(data)
    if found and found.name == "Netpbm":
        check_netpbm(data)
    elif data.startswith((b"\x89PNG", b"II", b"MM", b"\xff\xd8")):
        check_still(with_right_checksums(data) if data[1:4] == b"PNG" else data)


def check_netpbm(data):
    try:
        # `decode_image` would hide any other exception.
        (pixels, white), *_ = [read() for read in netpbm.pictures(data)]
    except ValueError as error:
        assert re.match(r"it |its |.* is not a sample value", str(error)), "not a message of ours"
        return
    if white is None or pixels.shape[2:] not in ((), (3,)):
        assert_round_trip(pixels, "a.npy")
        return
    assert pixels.max(initial=0) <= white
    assert pixels.dtype == (np.uint8 if white < 256 else np.uint16)
    assert_round_trip(pixels, "a.npy" if not pixels.size else ("a.pgm", "a.ppm")[pixels.ndim - 2])
    # Pillow rescales other maxima, and takes a CRLF's second byte for a sample.
    if white == 255 and b"\r" not in data and b"#" not in data:
        with suppress(OSError, ValueError):
            assert np.array_equal(np.array(Image.open(io.BytesIO(data))), pixels)


def check_still(data):
    try:
        with mock.patch.object(formats, "MAX_PIXELS", 1 << 20):
            pixels = decode_image(data, "a").pixels
    except Error as error:
        is_worded = isinstance(error.__context__, ValueError | OSError)
        assert is_worded or "damaged" in str(error), "the message names no cause"
        return
    assert 0 < pixels.size < 10_000 * len(data), "pixels out of nothing"
    assert_round_trip(pixels, "a.npy")


def assert_round_trip(pixels, name):
    again = decode_image(encoded(pixels, name), name).pixels
    assert again.dtype == pixels.dtype and np.array_equal(again, pixels, equal_nan=True)
