"""What a frame's words from PARDOUT mean. translate/records.py has the format."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from vsoc.sim.faults import ChipError
from vsoc.sim.transport import Words
from vsoc.translate import records
from vsoc.translate.convert import Translation
from vsoc.translate.types import LONG, U8, Type

Array = npt.NDArray[Any]


class Region(NamedTuple):
    x: Any
    y: Any
    width: Any
    height: Any


@dataclass(frozen=True, eq=False)
class Acquisition:
    """What the chip sent in one frame. The first four have an item for each value, in its order."""

    x: Array
    """The column, in the matrix."""
    y: Array
    """The row, in the matrix; -1 for what FRAME_START and FRAME_END emit."""
    values: Array
    """From `pe.emit`, or else the image's pixels."""
    tags: Array
    sent: Array
    """The integers from `readout.send`."""


def dtype_of(kind: Type) -> np.dtype[Any]:
    return np.dtype(f"{'i' if kind.signed else 'u'}{kind.bytes}")


def split_image(words: Words, kind: Type, width: int, height: int) -> tuple[Array, Words]:
    """The image at the start, and the rest. A row of an odd number of bytes is padded."""
    count = height * -(-width * kind.bytes // 2)
    if len(words) < count:
        raise _malformed()
    rows = words[:count].reshape(height, -1).view(dtype_of(kind))
    return np.ascontiguousarray(rows[:, :width]), words[count:]


def decode(words: Words, translation: Translation, roi: Region, image: Type | None) -> Acquisition:
    """`image` is the type of the pixels, if the frame starts with them."""
    reader = _Reader(roi)
    if image:
        pixels, words = split_image(words, image, roi.width, roi.height)
        for y, row in enumerate(pixels, roi.y):
            reader.rows.append((reader.columns, y, row, 0))
    sent_type = np.int32 if LONG in translation.sent else np.int16
    if translation.has_headers:
        reader.read(words)
    elif len(words) % (np.dtype(sent_type).itemsize // 2):
        raise _malformed()
    sent = np.array(reader.sent, sent_type) if translation.has_headers else words.view(sent_type)
    dtype = np.result_type(*map(dtype_of, translation.emitted or [image or U8]))
    columns, rows, values, tags = zip(*reader.rows, strict=True) if reader.rows else [()] * 4
    counts = list(map(len, columns))
    return Acquisition(
        x=np.concatenate([np.empty(0, np.intp), *columns]),
        y=np.repeat(np.array(rows, np.intp), counts),
        values=np.concatenate([np.empty(0, dtype), *values]),
        tags=np.repeat(np.array(tags, np.uint8), counts),
        sent=sent.copy(),
    )


def _malformed() -> ChipError:
    return ChipError(
        "the chip's output is not what this skeleton sends",
        hint="in a slot, send only with pe.emit() and readout.send(), not with inline assembler",
    )


class _Reader:
    def __init__(self, roi: Region) -> None:
        self.columns = np.arange(roi.x, roi.x + roi.width)
        self.rows: list[tuple[Array, int, Array, int]] = []
        self.sent: list[int] = []
        self._rest: Words = np.empty(0, np.uint16)

    def take(self, count: int) -> Words:
        if count > len(self._rest):
            raise _malformed()
        taken, self._rest = self._rest[:count], self._rest[count:]
        return taken

    def read(self, words: Words) -> None:
        self._rest = words
        while len(self._rest):
            header = int(self.take(1)[0])
            if header & records.KIND == records.INTEGER:
                size = 4 if header & records.WIDE else 2
                self.sent.append(int(self.take(size // 2).view(f"i{size}")[0]))
            elif header & records.KIND == records.EMITTED:
                self.read_row(header)
            else:
                raise _malformed()

    def read_row(self, header: int) -> None:
        kind, y = records.emitted_type(header), int(self.take(1).view(np.int16)[0])
        if header & records.WHOLE_ROW:
            image, self._rest = split_image(self._rest, kind, len(self.columns), 1)
            columns, values = self.columns, image[0]
        else:
            hits = self.take(2 * int(self.take(1)[0]))
            columns, values = hits[::2].astype(np.intp), hits[1::2].astype(dtype_of(kind))
        self.rows.append((columns, y, values, header >> 8))
