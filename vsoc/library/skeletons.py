"""Skeletons: whole acquisition schemes with slots for your own code."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
import numpy.typing as npt

from vsoc.chip import VSoC
from vsoc.library.base_skeleton import BaseSkeleton, SkeletonError, Slot
from vsoc.translate.entries import matrix, readout, shared_macro, simd
from vsoc.translate.inline import iasm
from vsoc.translate.values import Setting

__all__ = ["BaseSkeleton", "SimpleImgRead"]

_EXPOSURE_STEP = 16  # master cycles in one unit of row.expose.for

# Translated code reads these as integers.
_X: Any = Setting("roi_x")
_Y: Any = Setting("roi_y")
_WIDTH: Any = Setting("roi_width")
_HEIGHT: Any = Setting("roi_height")
_EXPOSURE: Any = Setting("exposure")


class SimpleImgRead(BaseSkeleton):
    """Global reset and exposure, then the region row by row.

    Slots, both on `simd` and run once for each row: "ADC" (mandatory), then "PROC".
    Option: `set("roi", (x, y), (width, height))`; at first it is the whole matrix.

    The three ASIPs form a pipeline. While `readout` sends one row from the latch, `simd` converts
    and processes the next, and `matrix` puts the one after that on the columns.
    """

    _slots: ClassVar[Mapping[str, Slot]] = {
        "ADC": Slot("simd", mandatory=True),
        "PROC": Slot("simd"),
    }

    def __init__(self, chip: VSoC) -> None:
        super().__init__(chip)
        self._settings[_EXPOSURE] = chip.config.nominal_exposure // _EXPOSURE_STEP
        self.set("roi", (0, 0), (chip.config.columns, chip.config.rows))

    def acquire_img(self) -> npt.NDArray[Any]:
        """Take one frame: a new array, indexed [y, x], of the region's size and the ADC's type."""
        settings = dict(self._settings)
        words = self._run_frame(settings)
        width, height = settings[_WIDTH], settings[_HEIGHT]
        wide = self._pixel_type().bytes == 2
        rows = words.reshape(height, width if wide else (width + 1) // 2)
        return rows if wide else np.ascontiguousarray(rows.view(np.uint8)[:, :width])

    def _options(self) -> Mapping[str, Callable[..., Mapping[Setting, int]]]:
        return {"roi": self._region}

    def _region(self, origin: Any, size: Any) -> Mapping[Setting, int]:
        try:
            (x, y), (width, height) = (map(operator.index, pair) for pair in (origin, size))
        except (TypeError, ValueError):
            raise SkeletonError(
                f"a region is (x, y), (width, height) in integers, not {origin!r}, {size!r}"
            ) from None
        config = self._chip.config
        if width < 1 or height < 1:
            raise SkeletonError(f"the region (roi) is empty: its size is {width}x{height}")
        if not (0 <= x <= config.columns - width and 0 <= y <= config.rows - height):
            raise SkeletonError(
                f"the region (roi) of {width}x{height} pixels at ({x}, {y}) reaches outside the "
                f"{config.columns}x{config.rows} matrix",
                hint="the second pair is the width and the height, not a corner",
            )
        return {_X: x, _Y: y, _WIDTH: width, _HEIGHT: height}

    # ---- On the chip ----

    def _entries(self) -> list[Callable[..., Any]]:
        return [self._drive_rows, self._process_rows, self._send_rows]

    @matrix.assign()
    def _drive_rows(self) -> None:
        iasm("row.shut", _Y, _HEIGHT)
        iasm("row.reset", _Y, _HEIGHT)
        iasm("row.mem", _Y, _HEIGHT)  # the reset level, which each read subtracts
        iasm("row.expose.for", _Y, _HEIGHT, _EXPOSURE)
        iasm("row.wait")
        iasm("sync simd")  # the columns are clear
        for y in range(_Y, _Y + _HEIGHT):
            iasm("row.pulse 1", y)
            iasm("sync simd")  # they hold a row
            iasm("sync simd")  # they are clear again

    @simd.assign()
    def _process_rows(self) -> None:
        iasm("pe.window", _X, _WIDTH)
        iasm("col.clear")
        iasm("sync matrix")
        rows = _HEIGHT
        while rows:
            iasm("sync matrix")  # the columns hold a row
            self._slot("ADC")()
            iasm("col.clear")
            iasm("sync matrix")  # they are clear again
            self._slot("PROC")()
            iasm("sync readout")  # the latch is free
            iasm(self._by_width("pe.latch r0, 0", "pe.latch r0, r1"))
            iasm("sync readout")  # it holds a row
            rows -= 1

    @readout.assign()
    def _send_rows(self) -> None:
        rows = _HEIGHT
        while rows:
            iasm("sync simd")  # the latch is free
            iasm("sync simd")  # it holds a row
            iasm(self._by_width("out.bytes", "out.words"), _X, _WIDTH)
            rows -= 1

    @shared_macro
    def _by_width(self, one_byte: str, two_bytes: str) -> str:
        return two_bytes if self._pixel_type().bytes == 2 else one_byte
