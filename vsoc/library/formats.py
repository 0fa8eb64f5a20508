"""An output format says what readout sends for each latched row, and how the host decodes it.

All words have 16 bits, with the earlier pixel in the lower bits. A row starts on a new word.

dense   The pixels.
packed  A bit for each pixel, set where it is not 0.
sparse  For each row with pixels that are not 0: its number, their count, and a (column, value) for
        each; or, where that would be longer, its number, -1, and the dense row. Then -1 ends it.

The words go out through `iasm`, because `readout.send` would count as the user's.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
import numpy.typing as npt

from vsoc.library.geometry import COLUMN_SHIFT, WIDTH, Geometry, X
from vsoc.sim.faults import ChipError
from vsoc.sim.transport import Words
from vsoc.support.arithmetic import ceil_div
from vsoc.translate.front.inline import iasm
from vsoc.translate.namespaces import readout
from vsoc.translate.types import I8, U16, Type

Array = npt.NDArray[Any]
_MARK = -1


def dtype_of(kind: Type) -> np.dtype[Any]:
    return np.dtype(f"{'i' if kind.signed else 'u'}{kind.bytes}")


def malformed() -> ChipError:
    return ChipError(
        "the chip's output is not what this skeleton sends",
        hint="in a slot, send only with pe.emit() and readout.send(), not with inline assembler",
    )


class Reader:
    """A reader takes a frame's words apart, from the front."""

    def __init__(self, words: Words) -> None:
        self.rest = words

    def take(self, count: int) -> Words:
        if not 0 <= count <= len(self.rest):
            raise malformed()
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def integer(self) -> int:
        return int(self.take(1).view(np.int16)[0])

    def rows(self, kind: Type, height: int, width: int) -> Array:
        words = self.take(height * ceil_div(width * kind.bytes, 2))
        return np.ascontiguousarray(words.reshape(height, -1).view(dtype_of(kind))[:, :width])

    def hits(self, kind: Type, count: int) -> tuple[Array, Array]:
        """Read a number of hits, and return their columns and their values."""
        pairs = self.take(2 * count)
        return pairs[::2].astype(np.intp), pairs[1::2].astype(dtype_of(kind))


class Dense:
    uses_flags: ClassVar[bool] = False
    """Whether simd must flag the pixels that are not 0."""

    def __init__(self, pixel: Type) -> None:
        self.pixel = pixel

    @readout.assign()
    def send_row(self, y: int) -> None:
        if COLUMN_SHIFT:
            self.send_means()
        else:
            self.send_burst()

    @readout.assign()
    def end_frame(self) -> None:
        pass

    def decode(self, reader: Reader, geometry: Geometry) -> Array:
        return reader.rows(self.pixel, *geometry.shape)

    @readout.assign()
    def send_burst(self) -> None:
        if self.pixel.bytes == 1:
            readout.send_bytes(X, WIDTH)
        else:
            readout.send_words(X, WIDTH)

    @readout.assign()
    def send_means(self) -> None:
        """Send the mean of each bin.

        A burst has no stride, so binned columns go over the bus one by one.
        """
        side, count, earlier = 1 << COLUMN_SHIFT, WIDTH >> COLUMN_SHIFT, 0
        for n in range(count):
            total = side >> 1 if self.pixel.bytes == 1 else readout.i32(side >> 1)
            first = X + (n << COLUMN_SHIFT)
            for offset in range(side):
                total += self.value_at(first + offset)
            mean = int(total >> COLUMN_SHIFT)
            if self.pixel.bytes == 2:
                iasm("out", mean)
            elif n & 1:
                iasm("out", mean << 8 | earlier)
            else:
                earlier = mean & 255
        if self.pixel.bytes == 1 and count & 1:
            iasm("out", earlier)

    @readout.assign()
    def value_at(self, x: int) -> Any:
        if self.pixel == I8:
            return readout.column(x) << 8 >> 8
        if self.pixel == U16:
            return readout.i32(readout.column(x)) & 0xFFFF
        return readout.column(x)


class Packed(Dense):
    uses_flags = True

    @readout.assign()
    def send_row(self, y: int) -> None:
        readout.send_flags(X, WIDTH)

    def decode(self, reader: Reader, geometry: Geometry) -> Array:
        height, width = geometry.shape
        octets = reader.take(height * ceil_div(width, 16)).view(np.uint8).reshape(height, -1)
        return np.unpackbits(octets, axis=1, count=width, bitorder="little") * np.uint8(255)


class Sparse(Dense):
    uses_flags = True

    @readout.assign()
    def send_row(self, y: int) -> None:
        hits = readout.hits(X, WIDTH)
        if hits > WIDTH >> 3 - self.pixel.bytes:
            iasm("out\n out", _MARK, y)
            self.send_burst()
        elif hits:
            iasm("out\n out", hits, y)
            readout.send_hits(X, WIDTH)

    @readout.assign()
    def end_frame(self) -> None:
        iasm("out", _MARK)

    def decode(self, reader: Reader, geometry: Geometry) -> Array:
        image, region = np.zeros(geometry.shape, dtype_of(self.pixel)), geometry.region
        try:
            while (y := reader.integer()) != _MARK:
                row = image[y - region.y]
                if (count := reader.integer()) == _MARK:
                    row[:] = reader.rows(self.pixel, 1, len(row))[0]
                else:
                    columns, values = reader.hits(self.pixel, count)
                    row[columns - region.x] = values
        except IndexError:
            raise malformed() from None
        return image


FORMATS = {"dense": Dense, "packed": Packed, "sparse": Sparse}
