"""The Sobel operator finds edges, with its vertical half in the analog or in the digital domain."""

from __future__ import annotations

from typing import Any

from vsoc.apps.base import App, check_parts
from vsoc.chip import VSoC
from vsoc.library import adc, filters, skeletons
from vsoc.library.adc import Adc
from vsoc.library.imager import Imager
from vsoc.support.diagnostics import Error
from vsoc.translate.namespaces import matrix, simd
from vsoc.translate.pe import pe

_SMOOTH = filters.AnalogKernel([1, 2, 1], unit=1)
_SLOPE = filters.AnalogKernel([-1, 0, 1], unit=1)


class Sobel(App):
    """The data is an image of (|Gx| + |Gy|) // 4, limited to 255.

    The digital way converts each row once. The analog way converts two sums of rows, with enough
    bits that without noise both ways give the same pixels.
    """

    def __init__(
        self,
        chip: VSoC,
        *,
        analog: bool = True,
        shutter: type[Imager] = skeletons.SimpleImgRead,
        converter: Adc = adc.sar,
    ) -> None:
        check_parts(chip, converter, shutter)
        skeleton = shutter(chip)
        if analog:
            self._smooth, self._slope = converter(10, unit=4), converter(9, signed=True, unit=2)
            skeleton.add_option("binning", _refuse_binning)
            super().__init__(skeleton, READ=self._read_twice, ADC=self._convert_twice)
        else:
            super().__init__(skeleton, ADC=converter(8), PROC=_digital)

    @matrix.assign()
    def _read_twice(self, y: int) -> None:
        _SMOOTH(y)
        matrix.sync(simd)  # the columns hold the first sum
        matrix.sync(simd)  # they are clear again
        _SLOPE(y)

    @simd.assign()
    def _convert_twice(self) -> Any:
        smooth = pe.i16(self._smooth.convert())
        pe.clear()
        simd.sync(matrix)
        across = abs(pe.right(smooth) - pe.left(smooth))
        simd.sync(matrix)  # the columns hold the second sum
        slope = self._slope.convert()
        down = abs(pe.left(slope) + 2 * slope + pe.right(slope))
        return pe.u8(min(across + down >> 2, 255))


@simd.assign()
def _digital(v: Any) -> Any:
    return filters.sobel(v) >> 2


def _refuse_binning(*sides: int) -> None:
    raise Error("the analog Sobel converts twice for each row, so it cannot bin rows")
