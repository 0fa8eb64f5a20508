"""An analog kernel convolves columns before the ADC: each row's pulse is as wide as its weight."""

from __future__ import annotations

from typing import Any

from vsoc.library.element import Element, Settings, Traits
from vsoc.library.weights import Integers, Reals, as_kernel, rounded, worst_error
from vsoc.support.diagnostics import Error
from vsoc.translate.context import emitter
from vsoc.translate.namespaces import matrix
from vsoc.translate.pe import MAX_TIMES
from vsoc.translate.storage import Parameter, checked

_MAX_WIDTH = 255
_MAX_TAPS = 127  # so many pulses of the widest kind on white pixels still fit a column's charge


class AnalogKernel(Element):
    """For the slot "READ": the sum of kernel[i] x row (y + i - n // 2); the matrix's edge repeats.

    `unit` is the width of the pulse for a weight of 1; by default the largest power of two up to
    128 with which the kernel fits. A library ADC in the same skeleton divides by it. The skeleton's
    option "kernel" sets other weights, as many, at run time. Raises vsoc.Error for a weight whose
    pulse would be wider than 255.
    """

    def __init__(self, kernel: Any, *, unit: int | None = None) -> None:
        weights = as_kernel(kernel)
        weights = weights[:, 0] if weights.shape[1:] == (1,) else weights
        if weights.ndim != 1 or len(weights) % 2 == 0 or len(weights) > _MAX_TAPS:
            raise Error(
                f"an analog kernel is a column of an odd number of weights, up to {_MAX_TAPS}, "
                f"but this has the shape {weights.shape}",
                hint="pulses add rows; filter across the columns with filters.Linear",
            )
        if unit is None:
            units = (MAX_TIMES >> shift for shift in range(MAX_TIMES.bit_length()))
            unit = next(
                (each for each in units if abs(rounded(weights * each)).max() <= _MAX_WIDTH), 1
            )
        self.kernel: Reals = weights
        """The real weights."""
        self.unit = checked(unit, (1, MAX_TIMES), "the unit of a kernel")
        """The width of the pulse for a weight of 1."""
        self.widths: Integers = rounded(weights * self.unit)
        """The whole widths of the pulses."""
        if abs(self.widths).max() > _MAX_WIDTH:
            raise Error(
                f"the weight {weights[abs(weights).argmax()]:g} is beyond the pulse range: with a "
                f"unit of {self.unit}, weights reach from {-_MAX_WIDTH / self.unit:g} to "
                f"{_MAX_WIDTH / self.unit:g}",
                hint="scale the kernel down, or make the AnalogKernel with a smaller `unit`"
                if self.unit > 1
                else "scale the kernel down",
            )
        self.error = worst_error(weights, self.widths / self.unit)
        """The most by which whole widths change a result, as a fraction of the brightest pixel."""
        self._widths = [
            Parameter(int(each), low=-_MAX_WIDTH, high=_MAX_WIDTH) for each in self.widths
        ]

    def __repr__(self) -> str:
        return (
            f"<AnalogKernel: widths {self.widths.tolist()} / {self.unit}, error {self.error:.2g}>"
        )

    def _set(self, weights: Any, /) -> Settings:
        other = AnalogKernel(weights, unit=self.unit)
        if len(other.widths) != len(self.widths):
            raise Error(
                f"the program has {len(self.widths)} pulses, not {len(other.widths)}",
                hint="pad the kernel with zeros, or put a longer one in the slot",
            )
        return dict(zip(self._widths, other.widths.tolist(), strict=True))

    def _traits(self) -> Traits:
        return Traits(
            self._read_row,
            slot="READ",
            option=("kernel", self._set),
            pulse_unit=self.unit,
            reach=len(self._widths) // 2,
        )

    @matrix.assign()
    def _read_row(self, y: Any) -> None:
        """Call the macro, so that breakpoints and profiles have a line of the library's for it."""
        self(y)

    @matrix.macro()
    def __call__(self, y: Any) -> None:
        """On matrix: give the pulses for this row."""
        out = emitter("an analog kernel")
        for offset, width in enumerate(self._widths, -(len(self._widths) // 2)):
            if offset < 0:
                matrix.pulse(out.apply("max", y + offset, 0), width.value)
            else:
                last = out.matrix.rows - 1
                matrix.pulse(out.apply("min", y + offset, last) if offset else y, width.value)
