"""This module decodes JPEG. libjpeg fills in what a damaged file lacks, so its warnings raise."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import Any

import imagecodecs
import simplejpeg

from vsoc.support.arrays import Picture
from vsoc.support.formats import AnimationError, refusal

_MARKER = re.compile(rb"\xff([\xc0-\xcf\xd9-\xfe])")
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE, _LOSSLESS = (0xC2, 0xCA), (0xC3, 0xCB)
_END, _SCAN, _APP0, _APP1, _APP2, _ADOBE = 0xD9, 0xDA, 0xE0, 0xE1, 0xE2, 0xEE
_JFIF = b"\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0"
# Cameras write these into whole files. More spare bytes show that the decoder lost its place.
_HARMLESS = re.compile(r"Invalid SOS parameters|\b1?\d extraneous bytes")


class Jpeg:
    """This is a JPEG file whose segments have been found, and whose pixels are yet to decode."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._segments = list(_segments(data))
        self._end = self._segments[-1][1]
        self.exif = self._application(_APP1, b"Exif\0\0")
        # A phone's further pictures are previews and depth maps, which an MPF segment lists.
        if data.startswith(b"\xff\xd8", self._end) and not self._application(_APP2, b"MPF\0"):
            raise AnimationError("several")

    def _application(self, marker: int, name: bytes) -> bytes:
        contents = (content for kind, _, content in self._segments if kind == marker)
        return next((each[len(name) :] for each in contents if each.startswith(name)), b"")

    def picture(self) -> Picture:
        kind, _, header = next(each for each in self._segments if each[0] in _FRAMES)
        bits, channels = struct.unpack_from(">B4xB", header)
        self._check_scans(kind, header[6::3])
        if kind in _LOSSLESS and channels > 1:  # its writers disagree on the colour space
            raise refusal("lossless JPEG in colour")
        if bits != 8 or kind in _LOSSLESS:
            return Picture(imagecodecs.jpeg8_decode(self._data), (1 << bits) - 1)
        pixels = self._decode("GRAY" if channels == 1 else "RGB")
        return Picture(pixels[:, :, 0] if channels == 1 else pixels)

    def _check_scans(self, kind: int, components: bytes) -> None:
        """Refuse a file that ends between two scans, which libjpeg takes for whole."""
        missing = {(each, index) for each in components for index in range(64)}
        for scan in (content for marker, _, content in self._segments if marker == _SCAN):
            first, last, shifts = scan[-3:] if kind in _PROGRESSIVE else (0, 63, 0)
            if not shifts & 15:
                missing -= {(each, at) for each in scan[1:-3:2] for at in range(first, last + 1)}
        if missing:
            raise ValueError("it is truncated: some of its scans are missing")

    def _decode(self, colours: str) -> Any:
        """Decode strictly, but let pass the warnings that whole files also cause."""
        data = self._without_metadata()
        try:
            return simplejpeg.decode_jpeg(data, colours)
        except ValueError as error:
            spare = re.search(r"(\d+) extraneous bytes before marker 0xd9", str(error))
            is_padded = spare and not data[-2 - int(spare[1]) : -2].strip(b"\0")
            if not (is_padded or _HARMLESS.search(str(error))):
                raise ValueError(f"it is damaged or truncated ({error})") from None
        return simplejpeg.decode_jpeg(data, colours, strict=False)

    def _without_metadata(self) -> bytes:
        """Drop the metadata, on which libjpeg must not spend the one warning that it reports."""
        parts = [b"\xff\xd8", _JFIF if self._application(_APP0, b"JFIF\0") else b""]
        for marker, end, content in self._segments:
            start = end - len(content) - 4
            if marker == _SCAN:
                parts.append(self._data[start : self._end])
                break
            if marker < _APP0 or marker == _ADOBE:  # which names the colour space, as JFIF does
                parts.append(self._data[start:end])
        return b"".join(parts)


def _segments(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Yield each segment's marker, end and content, up to the end of the first image."""
    end = 2
    while found := _MARKER.search(data, end):
        marker, start = found[1][0], found.end()
        end = start + (0 if marker == _END else int.from_bytes(data[start : start + 2]))
        yield marker, end, data[start + 2 : end]
        if marker == _END:
            return
    raise ValueError("it is truncated")
