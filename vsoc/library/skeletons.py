"""Skeletons are whole acquisition schemes, with slots for your own code.

All of the library's take `(chip, *, output="dense", trigger=None)`.

Slots on `simd`: "FRAME_START"; for each row "ADC" (mandatory) and "PROC"; "FRAME_END".
On `matrix`: "READ", a row's pulses. On `readout`: "ROW" for each row, and then "RESULT".
Options: "roi", "exposure", "binning" and "frame_rate", and those of the elements in the slots.
"""

from __future__ import annotations

from vsoc.library.acquisition import Acquisition
from vsoc.library.base_skeleton import BaseSkeleton
from vsoc.library.imager import Imager
from vsoc.library.rolling_shutter import RollingShutter
from vsoc.library.row_pipeline import BEGUN, EXPOSURE, GOES_ON, exposed, read_rows
from vsoc.translate.namespaces import matrix, simd

__all__ = [
    "Acquisition",
    "BaseSkeleton",
    "FrameDifference",
    "GlobalShutter",
    "RollingShutter",
    "SimpleImgRead",
]


class SimpleImgRead(Imager):
    """Global reset: all rows are exposed at once, and the photo-FETs hold the image."""

    @matrix.assign()
    def _drive(self) -> None:
        first, count = exposed(self)
        matrix.shut(first, count)
        matrix.reset(first, count)
        matrix.mem(first, count)  # the reset level, which each read subtracts
        matrix.expose(first, count, time=EXPOSURE)
        matrix.wait_exposure()
        read_rows(self)
        matrix.sync(simd)


class GlobalShutter(Imager):
    """All rows are exposed at once, and the memory cells hold the image.

    A read gives the photo-FET less the cell, so the next exposure can begin only when the last row
    has been pulsed. It overlaps that row's conversion, FRAME_END, RESULT and the output.
    """

    _overlaps = True
    _negates_pulses = True

    @matrix.assign()
    def _drive(self) -> None:
        if not BEGUN:
            self._expose()
            self._store()
        read_rows(self)
        if GOES_ON:
            self._expose()
        matrix.sync(simd)
        if GOES_ON:
            self._store()

    @matrix.assign()
    def _expose(self) -> None:
        first, count = exposed(self)
        matrix.shut(first, count)
        matrix.reset(first, count)
        matrix.expose(first, count, time=EXPOSURE)

    @matrix.assign()
    def _store(self) -> None:
        first, count = exposed(self)
        matrix.wait_exposure()
        matrix.mem(first, count)
        matrix.reset(first, count)  # the reset level, from which each read subtracts


class FrameDifference(Imager):
    """Each frame less the one before, which the memory cells keep. It needs a signed ADC.

    Where there is none before, or the options have changed, two are exposed in a row.
    """

    @matrix.assign()
    def _drive(self) -> None:
        first, count = exposed(self)
        matrix.shut(first, count)
        for _ in range(2 - BEGUN):
            matrix.mem(first, count)
            matrix.reset(first, count)
            matrix.expose(first, count, time=EXPOSURE)
            matrix.wait_exposure()
        read_rows(self)
        matrix.sync(simd)

    def _frame(self, *, continues: bool, goes_on: bool) -> Acquisition:
        return super()._frame(continues=True, goes_on=True)
