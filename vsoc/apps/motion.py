"""Each pixel subtracts the last frame itself, and a bit says whether it has changed."""

from __future__ import annotations

from typing import Any

from vsoc.apps.base import App, Result, check_parts
from vsoc.chip import VSoC
from vsoc.library import adc, filters, skeletons
from vsoc.library.adc import Adc
from vsoc.translate.namespaces import simd
from vsoc.translate.pe import pe


class Motion(App):
    """The data is an image with 255 where the grey level has changed by more than "threshold".

    Changes are measured up to 127. Specks smaller than 3x3 are removed. The first frame has nothing
    to compare with but an exposure just before it.
    """

    def __init__(self, chip: VSoC, *, threshold: int = 12, converter: Adc = adc.sar) -> None:
        check_parts(chip, converter)
        super().__init__(
            skeletons.FrameDifference(chip, output="packed"),
            ADC=converter(8, signed=True),
            PROC=[_size, filters.Threshold(threshold), filters.opening],
        )

    def _result(self, frame: skeletons.Acquisition) -> Result:
        assert frame.image is not None
        share = (frame.image != 0).mean()
        return Result(frame.image, f"{share:.1%} of the pixels have changed", frame.stats)


@simd.assign()
def _size(difference: Any) -> Any:
    return pe.absdiff(difference, 0)
