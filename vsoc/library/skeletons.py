"""Skeletons: whole acquisition schemes with slots for your own code."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy.typing as npt

from vsoc.chip import VSoC
from vsoc.config import ChipConfig
from vsoc.library import acquisition
from vsoc.library.acquisition import Acquisition, Region
from vsoc.library.base_skeleton import BaseSkeleton
from vsoc.library.slots import (
    SkeletonError,
    Slot,
    Slots,
    run_on_matrix,
    run_on_readout,
    run_on_simd,
)
from vsoc.translate import records
from vsoc.translate.front.inline import iasm
from vsoc.translate.namespaces import matrix, readout, simd
from vsoc.translate.pe import pe
from vsoc.translate.storage import Parameter

__all__ = ["Acquisition", "BaseSkeleton", "SimpleImgRead"]

_EXPOSURE_STEP = 16  # master cycles in one unit of matrix.expose's time
_LARGEST_SIDE = 16384

# Translated code reads these as integers.
_X: Any = Parameter(0, low=0, high=_LARGEST_SIDE - 1)
_Y: Any = Parameter(0, low=0, high=_LARGEST_SIDE - 1)
_WIDTH: Any = Parameter(1, low=1, high=_LARGEST_SIDE)
_HEIGHT: Any = Parameter(1, low=1, high=_LARGEST_SIDE)
_EXPOSURE: Any = Parameter()


class SimpleImgRead(BaseSkeleton):
    """Global reset and exposure, then the region row by row.

    Slots on `simd`: "FRAME_START"; for each row "ADC" (mandatory) and "PROC"; "FRAME_END".
    On `matrix`: "READ", a row's pulses. On `readout`: "ROW" for each row, and then "RESULT".
    Option: `set("roi", (x, y), (width, height))`; at first it is the whole matrix.

    The three ASIPs form a pipeline. While `readout` sends one row from the latch, `simd` converts
    and processes the next, and `matrix` puts the one after that on the columns.
    """

    roi = Region(_X, _Y, _WIDTH, _HEIGHT)
    """For code on the chip: the region's `x`, `y`, `width` and `height`."""

    _slots: ClassVar[Mapping[str, Slot]] = {
        "ADC": Slot("simd", mandatory=True),
        "PROC": Slot("simd"),
        "FRAME_START": Slot("simd"),
        "FRAME_END": Slot("simd"),
        "READ": Slot("matrix", offers_row=True),
        "ROW": Slot("readout", offers_row=True),
        "RESULT": Slot("readout"),
    }

    def __init__(self, chip: VSoC) -> None:
        super().__init__(chip)
        self._settings[_EXPOSURE] = chip.config.nominal_exposure // _EXPOSURE_STEP
        self.set("roi", (0, 0), (chip.config.columns, chip.config.rows))

    def acquire_img(self) -> npt.NDArray[Any]:
        """Take one frame: a new array, indexed [y, x], of the region's size and the ADC's type."""
        settings = dict(self._settings)
        words, manifest = self._run_frame(settings)
        translation = manifest.translation
        if translation.emitted or "ROW" in self._registered:
            cause = "pe.emit()" if translation.emitted else "the slot 'ROW'"
            raise SkeletonError(
                f"this program sends no image, because {cause} takes its place",
                hint="acquire() returns what it does send",
            )
        size = settings[_WIDTH], settings[_HEIGHT]
        return acquisition.split_image(words, translation.pixel, *size)[0]

    def acquire(self) -> Acquisition:
        """Take one frame, and return all that the chip sent, with positions."""
        settings = dict(self._settings)
        words, manifest = self._run_frame(settings)
        translation = manifest.translation
        has_image = not translation.emitted and "ROW" not in self._registered
        region = Region(*map(settings.__getitem__, self.roi))
        image = translation.pixel if has_image else None
        return acquisition.decode(words, translation, region, image)

    def _options(self) -> Mapping[str, Callable[..., Mapping[Parameter, int]]]:
        return {"roi": self._region}

    def _region(self, origin: Any, size: Any) -> Mapping[Parameter, int]:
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

    def _entries(self, slots: Slots, config: ChipConfig) -> list[Callable[..., Any]]:
        frame = _Frame(slots, config.rows)
        return [
            frame.drive_rows,
            frame.process_rows,
            frame.send_emitted if slots.emits else frame.send_rows,
        ]


class _Frame:
    """SimpleImgRead on the chip."""

    def __init__(self, slots: Slots, rows: int) -> None:
        self.slots = slots
        self.exposed = (0, rows) if slots["READ"] else (_Y, _HEIGHT)  # it may pulse any row
        self.is_narrow = slots.pixel.bytes == 1

    @matrix.assign()
    def drive_rows(self) -> None:
        first, count = self.exposed
        matrix.shut(first, count)
        matrix.reset(first, count)
        matrix.mem(first, count)  # the reset level, which each read subtracts
        matrix.expose(first, count, time=_EXPOSURE)
        matrix.wait_exposure()
        for row in range(_HEIGHT):
            y = _Y + row  # while simd still converts
            matrix.sync(simd)  # the columns are clear
            if self.slots["READ"]:
                run_on_matrix(self.slots["READ"], y)
            else:
                matrix.pulse(y)
            matrix.sync(simd)  # they hold a row
        matrix.sync(simd)

    @simd.assign()
    def process_rows(self) -> None:
        pe.window(_X, _WIDTH)
        if self.slots["FRAME_START"]:
            run_on_simd(self.slots["FRAME_START"])
        pe.clear()
        simd.sync(matrix)
        for y in pe.rows(_Y, _HEIGHT):
            simd.sync(matrix)  # the columns hold a row
            self.slots.convert()
            pe.clear()
            simd.sync(matrix)  # they are clear again
            if self.slots["PROC"]:
                run_on_simd(self.slots["PROC"])
            if not self.slots.emits:
                simd.sync(readout)  # the latch is free
                pe.latch(pe.u8(pe.pixel) if self.is_narrow and not self.slots["ROW"] else pe.pixel)
                simd.sync(readout)  # it holds a row
            elif self.slots["ROW"]:
                simd.sync(readout)
                pe.latch(pe.pixel)
                simd.post(readout, records.ROW)
                simd.post(readout, y)
        if self.slots["FRAME_END"]:
            run_on_simd(self.slots["FRAME_END"])
        if self.slots.emits:
            simd.sync(readout)
            simd.post(readout, records.END)

    @readout.assign()
    def send_rows(self) -> None:
        for row in range(_HEIGHT):
            readout.sync(simd)  # the latch is free
            readout.sync(simd)  # it holds a row
            if self.slots["ROW"]:
                run_on_readout(self.slots["ROW"], _Y + row)
            elif self.is_narrow:
                readout.send_bytes(_X, _WIDTH)
            else:
                readout.send_words(_X, _WIDTH)
        if self.slots["RESULT"]:
            run_on_readout(self.slots["RESULT"])

    @readout.assign()
    def send_emitted(self) -> None:
        while True:
            readout.sync(simd)  # the latch is free
            header = readout.fetch(simd)  # it holds a row
            if header == records.END:
                break
            y = readout.fetch(simd)
            if self.slots["ROW"] and header == records.ROW:
                run_on_readout(self.slots["ROW"], y)
                continue
            hits = readout.hits(_X, _WIDTH)
            if hits < _WIDTH:
                iasm("out\n out\n out", hits, y, header)  # `send` would add headers of its own
                readout.send_hits(_X, _WIDTH)
                continue
            iasm("out\n out", y, header | records.WHOLE_ROW)
            if header & records.WIDE:
                readout.send_words(_X, _WIDTH)
            else:
                readout.send_bytes(_X, _WIDTH)
        if self.slots["RESULT"]:
            run_on_readout(self.slots["RESULT"])
