"""The host decodes a frame's words here. formats.py and translate/records.py have the formats."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from vsoc.library.formats import Array, Dense, Reader, dtype_of, malformed
from vsoc.library.geometry import Geometry
from vsoc.sim.stats import Stats
from vsoc.sim.transport import Words
from vsoc.support.properties import cached_property
from vsoc.translate import records
from vsoc.translate.convert import Translation
from vsoc.translate.types import LONG, U8


class _Points(NamedTuple):
    x: Array
    """Each value's column in the matrix; of a bin, its first."""
    y: Array
    """Each value's row in the matrix; -1 for what FRAME_START and FRAME_END emit."""
    values: Array
    tags: Array
    """The `tag` that `pe.emit` gave each value, or 0."""


class Acquisition:
    """What the chip sent in one frame. `x`, `y`, `values` and `tags` have an item a value."""

    def __init__(
        self, image: Array | None, points: Callable[[], _Points], sent: Array, stats: Stats
    ) -> None:
        self.image = image
        """The image, indexed [y, x]; None where `pe.emit` or the slot ROW takes its place."""
        self.sent = sent
        """The integers from `readout.send`."""
        self.stats = stats
        """What the frame cost."""
        self._find_points = points

    @cached_property
    def _points(self) -> _Points:
        return self._find_points()

    @property
    def x(self) -> Array:
        """Each value's column in the matrix; for a bin, its first."""
        return self._points.x

    @property
    def y(self) -> Array:
        """Each value's row in the matrix; -1 for what FRAME_START and FRAME_END emit."""
        return self._points.y

    @property
    def values(self) -> Array:
        """What `pe.emit` gave; or else a dense image's pixels, or any other's that are not 0."""
        return self._points.values

    @property
    def tags(self) -> Array:
        """The `tag` that `pe.emit` gave each value, or 0."""
        return self._points.tags

    def __repr__(self) -> str:
        image = self.image
        what = f"{len(self.values)} value(s)" if image is None else f"an image of {image.shape}"
        return f"<Acquisition: {what}, {len(self.sent)} integer(s); {self.stats}>"


def decode(
    words: Words, translation: Translation, geometry: Geometry, output: Dense | None, stats: Stats
) -> Acquisition:
    """Decode a frame's words. `output` is the format of the image, if the frame starts with one."""
    reader = Reader(words)
    image = output.decode(reader, geometry) if output else None
    emitted = _Records(reader, geometry)
    sent_type = np.int32 if LONG in translation.sent else np.int16
    if translation.has_headers:
        emitted.read()
    elif len(reader.rest) % (np.dtype(sent_type).itemsize // 2):
        raise malformed()
    sent = np.array(emitted.sent if translation.has_headers else reader.rest.view(sent_type))
    if image is not None and output:
        points = partial(_pixels, image, geometry, output.uses_flags)
    else:
        points = partial(
            emitted.points, np.result_type(*map(dtype_of, translation.emitted or [U8]))
        )
    return Acquisition(image, points, sent.astype(sent_type), stats)


def _pixels(image: Array, geometry: Geometry, only_set: bool) -> _Points:
    y, x = np.nonzero(image if only_set else np.ones_like(image))
    return _Points(*geometry.in_matrix(x, y), image[y, x], np.zeros(len(x), np.uint8))


class _Records:
    """This reads the records of `pe.emit` and `readout.send` that follow any image."""

    def __init__(self, reader: Reader, geometry: Geometry) -> None:
        self.reader, self.geometry = reader, geometry
        self.columns = geometry.region.x + np.arange(geometry.region.width)
        self.rows: list[tuple[Array, int, Array, int]] = []
        self.sent: list[int] = []

    def read(self) -> None:
        while len(self.reader.rest):
            header = int(self.reader.take(1)[0])
            if header & records.KIND == records.INTEGER:
                size = 4 if header & records.WIDE else 2
                self.sent.append(int(self.reader.take(size // 2).view(f"i{size}")[0]))
            elif header & records.KIND == records.EMITTED:
                self.read_row(header)
            else:
                raise malformed()

    def read_row(self, header: int) -> None:
        kind, y = records.emitted_type(header), self.reader.integer()
        if y >= 0:  # the chip counts bins from the region's top
            _, y = self.geometry.in_matrix(0, y - self.geometry.region.y)
        if header & records.WHOLE_ROW:
            columns, values = self.columns, self.reader.rows(kind, 1, len(self.columns))[0]
        else:
            columns, values = self.reader.hits(kind, self.reader.integer())
        self.rows.append((columns, y, values, header >> 8))

    def points(self, dtype: np.dtype[np.generic]) -> _Points:
        columns, rows, values, tags = zip(*self.rows, strict=True) if self.rows else [()] * 4
        counts = list(map(len, columns))
        return _Points(
            x=np.concatenate([np.empty(0, np.intp), *columns]),
            y=np.repeat(np.array(rows, np.intp), counts),
            values=np.concatenate([np.empty(0, dtype), *values]),
            tags=np.repeat(np.array(tags, np.uint8), counts),
        )
