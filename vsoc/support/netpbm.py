"""This module reads and writes PBM, PGM, PPM, PAM and PFM.

Other readers rescale these unless the maximum is 255 or 65535.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from vsoc.support.arrays import Picture, Pixels

_COMMENT = rb"#[^\r\n]*+"
_SPACE = rb"(?:\s|" + _COMMENT + rb")"
_FIELD = _SPACE + rb"++(\d{1,9})"
_LAST = rb"(?:" + _COMMENT + rb")?\s"
_MAGIC = re.compile(rb"(?:\xef\xbb\xbf)?\s*+P([1-7fF])(?=[\s#])")  # an editor may add the mark
_BITMAP = re.compile(_FIELD * 2 + _LAST)
_GREYMAP = re.compile(_FIELD * 3 + _LAST)
_FLOATMAP = re.compile(_FIELD * 2 + _SPACE + rb"++([-+]?)[\d.][\d.eE+-]*+\s")
_ARBITRARY = re.compile(rb"((?:[^\n]*+\n)*?)[ \t]*ENDHDR[ \t]*\s")


class _Header(NamedTuple):
    kind: str
    height: int
    width: int
    channels: int
    maximum: int | None
    dtype: np.dtype[np.generic]
    end: int

    @property
    def samples(self) -> int:
        return self.height * self.width * self.channels


def pictures(data: bytes) -> list[Callable[[], Picture]]:
    """Return a reader for each image, with the samples as they are stored. Raises ValueError."""
    found: list[Callable[[], Picture]] = []
    at = 0
    while magic := _MAGIC.match(data, at):
        header = _header(data, magic[1].decode(), magic.end())
        if header.kind in "123":
            samples, at = _text(data, header)
        else:
            samples, at = _binary(data, header, has_crlf=data.startswith(b"\r\n", magic.end()))
        found.append(partial(_picture, samples, header))
    if found and re.compile(rb"P[1-7fF][\s#]").search(data, at):
        raise ValueError("it is damaged: there are other bytes between two of its images")
    return found


def _header(data: bytes, kind: str, at: int) -> _Header:
    pattern = {"1": _BITMAP, "4": _BITMAP, "7": _ARBITRARY, "f": _FLOATMAP, "F": _FLOATMAP}
    found = pattern.get(kind, _GREYMAP).match(data, at)
    if found is None:
        raise ValueError("its header is damaged")
    fields, channels = found.groups(), 3 if kind in "36F" else 1
    if kind in "fF":
        real = np.dtype("<f4" if fields[2] == b"-" else ">f4")
        return _Header(kind, int(fields[1]), int(fields[0]), channels, None, real, found.end())
    if kind == "7":
        lines = dict(re.findall(rb"(?m)^[ \t]*([A-Z]+)[ \t]+(\d{1,9})[ \t]*\r?$", fields[0]))
        names = (b"WIDTH", b"HEIGHT", b"MAXVAL", b"DEPTH")
        if not lines.keys() >= set(names):
            raise ValueError("its header is damaged")
        fields, channels = tuple(lines[name] for name in names), int(lines[b"DEPTH"])
    maximum = 1 if kind in "14" else int(fields[2])
    if not 0 < maximum < 65536:
        raise ValueError(f"its maximum value {maximum} is not between 1 and 65535")
    dtype = np.dtype("u1" if maximum < 256 else ">u2")
    return _Header(kind, int(fields[1]), int(fields[0]), channels, maximum, dtype, found.end())


def _text(data: bytes, header: _Header) -> tuple[Pixels, int]:
    """Parse samples that are text. Return them, and where the next image may start."""
    body = re.compile(rb"(?:[^#P]++|" + _COMMENT + rb"|P(?![1-7]))*+").match(data, header.end)
    assert body is not None
    text = re.sub(_COMMENT, b"", body[0])
    words = re.findall(rb"\S", text) if header.kind == "1" else text.split()
    for word in words[: header.samples]:
        if not word.isdigit() or len(word) > 9:
            raise ValueError(f"{word[:20].decode(errors='replace')!r} is not a sample value")
    if len(words) < header.samples:
        raise ValueError(f"it is truncated: {len(words)} of {header.samples} samples")
    if len(words) > header.samples and words[header.samples].isdigit():
        raise ValueError(f"it holds more than the {header.samples} samples that its header states")
    return np.array(list(map(int, words[: header.samples])), np.int64), body.end()


def _binary(data: bytes, header: _Header, *, has_crlf: bool) -> tuple[Pixels, int]:
    """Read binary samples. Return them, and where the next image may start."""
    start, size = header.end, header.dtype.itemsize
    count = header.height * math.ceil(header.width / 8) if header.kind == "4" else header.samples
    end = start + count * size
    # The format has one byte after the header, but programs on Windows write two.
    if (has_crlf or end < len(data)) and data[start - 1 : start + 1] == b"\r\n":
        start, end = start + 1, end + 1
        if end < len(data) and not _MAGIC.match(data, end):
            raise ValueError("it is damaged: it was written or copied as text, with CRLF")
    if end > len(data):
        raise ValueError(f"it is truncated: {(len(data) - start) // size} of {count} samples")
    if re.compile(rb"P[1-7fF]?\Z").match(data, end):
        raise ValueError("it is truncated")
    return np.frombuffer(data, header.dtype, count, start), end


def _picture(samples: Pixels, header: _Header) -> Picture:
    kind, height, width, channels, maximum, dtype, _ = header
    if kind == "4":
        samples = np.unpackbits(samples.reshape(height, (width + 7) // 8), axis=1, count=width)
    if maximum and samples.max(initial=0) > maximum:
        raise ValueError(f"it holds the value {samples.max()}, above its maximum of {maximum}")
    pixels = samples.reshape((height, width) if channels == 1 else (height, width, channels))
    if kind in "14":  # a one is ink
        return Picture(np.where(pixels, np.uint8(0), np.uint8(255)))
    return Picture((pixels[::-1] if kind in "fF" else pixels).astype(dtype.name), maximum)


def encode(pixels: Pixels, suffix: str, white: int | None) -> bytes:
    """Return a file's bytes. Its maximum is `white` if that suits the values and their type."""
    height, width = pixels.shape[:2]
    channels = math.prod(pixels.shape[2:])
    if suffix == ".pfm":
        header = f"P{'f' if channels == 1 else 'F'}\n{width} {height}\n-1.0\n"
        return header.encode() + pixels[::-1].astype("<f4").tobytes()
    maximum = np.iinfo(pixels.dtype).max
    if not (white and maximum >> 8 < white <= maximum and pixels.max() <= white):
        white = maximum
    if suffix == ".pam":
        kind = ("GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA")[channels - 1]
        header = (
            f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL {white}\n"
            f"TUPLTYPE {kind}\nENDHDR\n"
        )
    else:
        header = f"P{5 if channels == 1 else 6}\n{width} {height}\n{white}\n"
    return header.encode() + pixels.astype(pixels.dtype.newbyteorder(">")).tobytes()
