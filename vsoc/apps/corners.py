"""The chip finds interest points, and only their positions and strengths leave it."""

from __future__ import annotations

import numpy as np

from vsoc.apps.base import App, Array, Result, canvas, check_parts
from vsoc.chip import VSoC
from vsoc.library import adc, filters, skeletons
from vsoc.library.adc import Adc
from vsoc.library.imager import Imager

_MARK = (255, 210, 0)


class Corners(App):
    """The data has a row (x, y, strength) for each FAST corner. The option is "threshold"."""

    def __init__(
        self,
        chip: VSoC,
        *,
        threshold: int = 20,
        shutter: type[Imager] = skeletons.SimpleImgRead,
        converter: Adc = adc.sar,
    ) -> None:
        check_parts(chip, converter, shutter)
        skeleton = shutter(chip, output="sparse")
        super().__init__(skeleton, ADC=converter(8), PROC=filters.Corners(threshold))

    def _result(self, frame: skeletons.Acquisition) -> Result:
        rows = frame.y + (self.skeleton.binning[1] - 1) // 2
        return Result(np.c_[frame.x, rows, frame.values], f"{len(rows):,} corners", frame.stats)

    def _joined(self, data: list[Array]) -> Array:
        return np.concatenate([np.c_[each, np.full(len(each), n)] for n, each in enumerate(data)])

    def draw(self, data: Array, *, backdrop: Array | None = None) -> Array:
        picture = canvas(self.skeleton.chip, backdrop)
        height, width, _ = picture.shape
        x, y, arm = data[:, :1], data[:, 1:2], np.arange(-4, 5)
        picture[y, (x + arm).clip(0, width - 1)] = _MARK
        picture[(y + arm).clip(0, height - 1), x] = _MARK
        return picture
