"""High dynamic range comes from three exposures, the shortest of which the chip chooses by itself.

A read destroys nothing, so one integration serves for all three: it is stopped and read after 1, 16
and 256 times the shortest. Before that the chip meters: it tries exposures with no conversion but
two comparisons a row, and halves or doubles the shortest until the highlights just fit.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from vsoc.apps.base import App, Array, Result, check_parts
from vsoc.chip import VSoC
from vsoc.library import adc, skeletons
from vsoc.library.adc import Adc
from vsoc.library.build import convert_and_asm
from vsoc.library.element import Settings
from vsoc.library.geometry import HEIGHT, WIDTH, Geometry, X, Y
from vsoc.library.imager import limited
from vsoc.translate.namespaces import matrix, readout, simd
from vsoc.translate.pe import pe

_EXPOSURES, _RATIO_BITS = 3, 4
_MAX_BASE = 128  # in steps of 16 master cycles; 256 times as much still fits a word
_CLIPPED, _BRIGHT = 240, 112  # grey levels; what is below the second may be doubled
_SPARED_BITS = 12  # one pixel in 4096 may be clipped
_MAX_TRIES = 8


class Bracketing(skeletons.BaseSkeleton):
    """This skeleton sends the shortest exposure's time, and then the region for each exposure."""

    def __init__(self, chip: VSoC) -> None:
        super().__init__(chip)
        self.add_slot("ADC", simd, mandatory=True)
        self.add_option("roi", self._set_region)
        self.set("roi", (0, 0), (chip.config.columns, chip.config.rows))
        self._base = readout.var(_MAX_BASE, keep=True)  # each frame starts from the last one's

    def _set_region(self, origin: Any, size: Any) -> Settings:
        geometry = Geometry.whole(self.chip.config).with_region(origin, size, self.chip.config)
        self.region = geometry.region
        return geometry.settings()

    @matrix.assign()
    def matrix_main(self) -> None:
        while (time := matrix.fetch(readout)) < 0:  # a try
            self._begin()
            self._expose_and_read(-time)
        self._begin()
        so_far = 0
        for _ in range(_EXPOSURES):
            self._expose_and_read(time - so_far)
            so_far, time = time, time << _RATIO_BITS

    @matrix.assign()
    def _begin(self) -> None:
        matrix.shut(Y, HEIGHT)
        matrix.reset(Y, HEIGHT)
        matrix.mem(Y, HEIGHT)

    @matrix.assign()
    def _expose_and_read(self, time: int) -> None:
        matrix.expose(Y, HEIGHT, time=time)
        matrix.wait_exposure()
        for row in range(HEIGHT):
            y = Y + row
            matrix.sync(simd)  # the columns are clear
            matrix.pulse(y)
            matrix.sync(simd)  # they hold a row

    @simd.assign()
    def simd_main(self) -> None:
        """Compare each row with two levels while readout meters, and then convert the exposures."""
        pe.window(X, WIDTH)
        while simd.fetch(readout) < 0:
            for _ in range(HEIGHT):
                self._await_row()
                pe.drain(16 * _BRIGHT)
                self._hand_over(0, pe.compare())
                pe.drain(16 * (_CLIPPED - _BRIGHT))
                self._hand_over(0, pe.compare())
        for _ in range(_EXPOSURES):
            for _ in pe.rows(Y, HEIGHT):
                self._await_row()
                self.slots["ADC"]()
                self._hand_over(pe.pixel, True)

    @simd.assign()
    def _await_row(self) -> None:
        pe.clear()
        simd.sync(matrix)
        simd.sync(matrix)

    @simd.assign()
    def _hand_over(self, value: Any, flag: Any) -> None:
        simd.sync(readout)  # the latch is free
        pe.latch(value, flag=flag)
        simd.sync(readout)  # it holds a row

    @readout.assign()
    def readout_main(self) -> None:
        """Adjust the shortest exposure until the highlights fit, and then send the three images."""
        spared = readout.i32(WIDTH) * HEIGHT >> _SPARED_BITS
        for _ in range(_MAX_TRIES):
            self._announce(-self._base)
            bright, clipped = readout.i32(0), readout.i32(0)
            for _ in range(HEIGHT):
                bright += self._flagged()
                clipped += self._flagged()
            if clipped > spared and self._base > 1:
                self._base >>= 1
            elif bright <= spared and self._base < _MAX_BASE:
                self._base <<= 1
            else:
                break
        self._announce(self._base)
        readout.send(self._base)
        for _ in range(_EXPOSURES):
            for _ in range(HEIGHT):
                readout.sync(simd)
                readout.sync(simd)
                readout.send_bytes(X, WIDTH)

    @readout.assign()
    def _announce(self, time: int) -> None:
        readout.post(matrix, time)
        readout.post(simd, time)

    @readout.assign()
    def _flagged(self) -> Any:
        readout.sync(simd)
        readout.sync(simd)
        return readout.hits(X, WIDTH)


class Hdr(App):
    """The data is a float32 image of the grey levels that the nominal exposure would give.

    Each pixel comes from the longest exposure that has not clipped it. The only option is "roi".
    """

    def __init__(self, chip: VSoC, *, converter: Adc = adc.sar) -> None:
        check_parts(chip, converter)
        self.skeleton = Bracketing(chip)  # type: ignore[assignment]
        self.skeleton.reg_slot("ADC", converter(8))
        chip.program(convert_and_asm(self.skeleton))

    def acquire(self) -> Result:
        chip = self.skeleton.chip
        before, words = chip.stats, self.skeleton.run()
        config, region, shortest = chip.config, self.skeleton.region, 16 * int(words[0])
        codes = words[1:].view(np.uint8).reshape(_EXPOSURES, region.height, -1)[..., : region.width]
        cycles = [shortest << _RATIO_BITS * n for n in range(_EXPOSURES)]
        light = np.empty(codes.shape[1:], np.float32)
        for image, time in zip(codes, cycles, strict=True):
            is_better = (image < _CLIPPED) | (time == shortest)
            light[is_better] = (image[is_better] + 0.5) * (config.nominal_exposure / time)
        times = ", ".join(f"{each / config.clock_hz * 1e6:.4g}" for each in cycles)
        return Result(light, f"exposures of {times} microseconds", chip.stats - before)

    def frames(self, count: int | None = None) -> Iterator[Result]:
        return limited((self.acquire() for _ in itertools.count()), count)

    def draw(self, data: Array, *, backdrop: Array | None = None) -> Array:
        """Return the data on a logarithmic scale, which is linear below the typical level."""
        typical = np.exp(np.log(data).mean())
        curve = np.log1p(data / typical)
        return np.asarray(np.rint(255 * curve / max(curve.max(), 1)), np.uint8)
