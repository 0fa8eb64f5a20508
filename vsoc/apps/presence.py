"""Presence is detected by texture, as for a lamp: its light must not count, and no image may leave.

The region is cut into 8x8 cells. In each, the chip counts for four directions how many pixels have
a neighbour there that is brighter by a certain ratio. Lighting scales both alike, so it leaves the
counts alone, but whatever enters the cell brings its own texture.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from vsoc.apps.base import App, Array, Result, canvas, check_parts
from vsoc.chip import VSoC
from vsoc.library import adc, skeletons
from vsoc.library.adc import Adc
from vsoc.library.imager import Imager
from vsoc.support.diagnostics import Error
from vsoc.translate.namespaces import readout, simd
from vsoc.translate.pe import pe
from vsoc.translate.storage import Parameter

_CELLS, _DIRECTIONS = 8, 4
_ROI = skeletons.SimpleImgRead.roi
_MARK = np.array([0, 110, 0], np.uint8)


class Presence(App):
    """The data is 8x8 booleans: the cells whose texture is not that of the empty scene.

    The first frame is taken to show the empty scene, and so is the next after `learn()` or after a
    change of the region. Output `pin` is high while any cell differs by more than "threshold"
    percent.
    """

    def __init__(
        self,
        chip: VSoC,
        *,
        threshold: int = 20,
        pin: int = 0,
        shutter: type[Imager] = skeletons.SimpleImgRead,
        converter: Adc = adc.sar,
    ) -> None:
        check_parts(chip, converter, shutter)
        if not isinstance(pin, int) or not 0 <= pin <= 15:
            raise Error(f"a pin is an integer from 0 to 15, not {pin!r}")
        self._pin = pin
        self._threshold: Any = Parameter(0, low=0, high=100)
        self._empty = readout.array(_CELLS * _CELLS * _DIRECTIONS, bits=32, keep=True)
        self._learnt = readout.array(4, bits=16, keep=True)  # for which region
        self._counts = readout.array(_CELLS * _DIRECTIONS, bits=32)  # of one band of cells
        self._edges = readout.array(_CELLS + 1, bits=16)
        self._changed = readout.array(_CELLS, bits=16)  # a bit for each cell of a band
        self._band, self._band_end = readout.var(), readout.var()
        skeleton = shutter(chip)
        skeleton.add_option("threshold", self._threshold)
        skeleton.set("threshold", threshold)
        super().__init__(
            skeleton, ADC=converter(10), PROC=_texture, ROW=self._count, RESULT=self._decide
        )

    def learn(self) -> None:
        """Take the next frame for the empty scene."""
        self.skeleton.chip.write(self._learnt, 0)

    @readout.assign()
    def _count(self, y: int) -> None:
        """Add a row's hits to its cells, and judge each band of cells that is complete."""
        if y == _ROI.y:
            for n in range(_CELLS + 1):
                self._edges[n] = _ROI.x + _part(_ROI.width, n)
            self._band_end = _ROI.y + _part(_ROI.height, 1)
        for cell in range(_CELLS):
            left = self._edges[cell]
            hits = readout.hits(left, self._edges[cell + 1] - left)
            self._counts[cell * _DIRECTIONS + (y & 3)] += hits
        while y + 1 >= self._band_end and self._band < _CELLS:
            self._judge(self._band)
            self._band += 1
            self._band_end = _ROI.y + _part(_ROI.height, self._band + 1)

    @readout.assign()
    def _judge(self, band: int) -> None:
        """Mark the cells of a band whose counts differ from those of the empty scene."""
        learnt = self._learnt
        is_known = (learnt[0] == _ROI.x) & (learnt[1] == _ROI.y)
        is_known &= (learnt[2] == _ROI.width) & (learnt[3] == _ROI.height)
        # In a smooth cell a few counts come and go with noise, and must not decide.
        slack = readout.i32(_ROI.width >> 3) * (_ROI.height >> 3) >> 4
        for cell in range(_CELLS):
            distance, total = readout.i32(0), slack + 32
            for n in range(cell * _DIRECTIONS, (cell + 1) * _DIRECTIONS):
                now, at = self._counts[n], band * _CELLS * _DIRECTIONS + n
                if not is_known:
                    self._empty[at] = now
                distance += abs(now - self._empty[at])
                total += now + self._empty[at]
                self._counts[n] = 0
            if distance * 100 > total * self._threshold:
                self._changed[band] |= 1 << cell

    @readout.assign()
    def _decide(self) -> None:
        """Send the cells that have changed, and drive the pin."""
        self._learnt[0], self._learnt[1], self._learnt[2], self._learnt[3] = _ROI
        is_present = 0
        for band in range(0, _CELLS, 2):
            cells = self._changed[band] | self._changed[band + 1] << 8
            readout.send(cells)
            is_present |= cells != 0
        readout.gpio_out(is_present << self._pin)

    def _result(self, frame: skeletons.Acquisition) -> Result:
        cells = np.unpackbits(frame.sent.view(np.uint8), bitorder="little").astype(bool)
        level = self.skeleton.chip.gpio_out >> self._pin & 1
        summary = f"{cells.sum()} of {len(cells)} cells have changed; pin {self._pin} is {level}"
        return Result(cells.reshape(_CELLS, _CELLS), summary, frame.stats)

    def draw(self, data: Array, *, backdrop: Array | None = None) -> Array:
        picture, (x, y, width, height) = canvas(self.skeleton.chip, backdrop), self.skeleton.region
        rows, columns = (np.arange(side) * _CELLS // side for side in (height, width))
        region = picture[y : y + height, x : x + width]
        changed = data[rows[:, None], columns]
        region[changed] = np.minimum(region[changed], 255 - _MARK) + _MARK
        region[np.flatnonzero(np.diff(rows))] = region[:, np.flatnonzero(np.diff(columns))] = 96
        return picture


@simd.assign()
def _texture(v: Any) -> Any:
    """Return whether the neighbour is clearly brighter.

    The rows take the four directions in turn.
    """
    direction = pe.y & 3
    if direction == 0:
        neighbour = pe.left(pe.left(v))
    elif direction == 1:
        neighbour = pe.right(pe.right(v))
    elif direction == 2:
        neighbour = pe.above(pe.above(v))
    else:
        neighbour = pe.below(pe.below(v))
    return neighbour > v + (v >> 3) + 4  # a grey level more, against noise


@readout.assign()
def _part(length: int, cells: int) -> int:
    return int(readout.i32(length) * cells >> 3)
