"""For a sheet-of-light profile, each PE follows its column down the frame, and finds the line in
it."""

from __future__ import annotations

from typing import Any

import numpy as np

from vsoc.apps.base import App, Array, Result, canvas, check_parts
from vsoc.chip import VSoC
from vsoc.library import adc, filters, skeletons
from vsoc.library.adc import Adc
from vsoc.library.imager import Imager
from vsoc.translate.namespaces import simd
from vsoc.translate.pe import pe
from vsoc.translate.storage import Parameter

_NO_LINE = 0xFFFF
_MARK = (255, 40, 40)


class LaserLine(App):
    """The data has for each column of the matrix the row of the line, a real number, or NaN.

    Rows are smoothed in the analog domain. The line is at the top of the parabola through the
    brightest one and its neighbours; where it saturates, the middle of that stretch counts. A
    column has none if its peak is not above the option "threshold".
    """

    def __init__(
        self,
        chip: VSoC,
        *,
        threshold: int = 30,
        shutter: type[Imager] = skeletons.SimpleImgRead,
        converter: Adc = adc.sar,
    ) -> None:
        check_parts(chip, converter, shutter)
        self._threshold: Any = Parameter(0, low=0, high=255)
        # A position has 16 bits. Those that its row leaves are for the fraction.
        self._fraction_bits = min(6, 16 - (chip.config.rows - 1).bit_length())
        self._before, self._peak, self._after = (pe.var(pe.u8) for _ in range(3))
        self._first, self._last = pe.var(pe.u16), pe.var(pe.u16)  # the rows that have the peak
        skeleton = shutter(chip)
        skeleton.add_option("threshold", self._threshold)
        skeleton.set("threshold", threshold)
        super().__init__(
            skeleton,
            READ=filters.AnalogKernel([0.25, 0.5, 0.25], unit=4),
            ADC=converter(8),
            PROC=self._follow,
            FRAME_END=self._send,
        )

    @simd.assign()
    def _follow(self) -> None:
        """Keep the column's peak so far, the rows that have it, and the values on both sides."""
        if pe.pixel > self._peak:
            self._before, self._peak, self._after = pe.above(pe.pixel), pe.pixel, pe.pixel
            self._first = self._last = pe.y
        elif self._last == pe.y - 1:
            if pe.pixel == self._peak:
                self._last = pe.y
            else:
                self._after = pe.pixel

    @simd.assign()
    def _send(self) -> None:
        """Emit the position of the column's peak, in fixed point."""
        rise, fall = pe.u16(self._peak - self._before), pe.u16(self._peak - self._after)
        half = 1 << self._fraction_bits - 1
        # From half a row above the peak's middle, the parabola's top lies rise / (rise + fall) on.
        offset = pe.u16(half)
        if rise and fall:
            offset = ((rise << self._fraction_bits) + (rise + fall >> 1)) // (rise + fall)
        position = (self._first + self._last) * half + offset - half
        pe.emit(position if self._peak > self._threshold else pe.u16(_NO_LINE))

    def _result(self, frame: skeletons.Acquisition) -> Result:
        profile = np.full(self.skeleton.chip.config.columns, np.nan)
        found = frame.values != _NO_LINE
        top, side = self.skeleton.region.y, self.skeleton.binning[1]
        bins = frame.values[found] / 2**self._fraction_bits - top
        profile[frame.x[found]] = top + bins * side + (side - 1) / 2
        return Result(profile, f"a line in {found.sum():,} of {len(found):,} columns", frame.stats)

    def draw(self, data: Array, *, backdrop: Array | None = None) -> Array:
        picture = canvas(self.skeleton.chip, backdrop)
        (x,) = np.nonzero(~np.isnan(data))
        y = np.rint(data[x, None]).astype(np.intp) + np.arange(-1, 2)
        picture[y.clip(0, len(picture) - 1), x[:, None]] = _MARK
        return picture
