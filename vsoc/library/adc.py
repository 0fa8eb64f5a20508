"""The chip has no instruction for analog-to-digital conversion, so each ADC is a program.

Each one turns the columns' charge into `pe.pixel` with compensation pulses and the comparator. With
n bits the code is the charge's fraction of full scale (256 grey levels) times 2^n, rounded down and
limited to 0 .. 2^n - 1, or with a sign to -2^(n-1) .. 2^(n-1) - 1.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from vsoc.library.element import Element, Traits, traits_of
from vsoc.support.diagnostics import Error
from vsoc.translate.namespaces import simd
from vsoc.translate.pe import MAX_TIMES, pe
from vsoc.translate.storage import checked, is_integer

__all__ = ["sar", "single_slope"]

_FULL_SCALE = 256 * 16  # in the units of pe.drain
_MAX_BITS = 10


@dataclass(frozen=True, repr=False)
class Adc(Element):
    """An ADC fills a skeleton's slot "ADC". Call it for another precision: `adc.sar(bits=6)`."""

    name: str
    """Either "sar" or "single_slope"."""
    _program: Callable[[Adc], Any]
    bits: int = 8
    """The precision, from 1 to 10."""
    signed: bool = False
    """Whether negative charge has codes too."""
    unit: int | None = None
    """The width of the pulse that counts a row once: that of the slot READ's kernel, or else 1."""

    def __call__(self, bits: int = 8, *, signed: bool = False, unit: int | None = None) -> Adc:
        if not is_integer(bits) or not 1 <= bits <= _MAX_BITS:
            raise Error(f"an ADC has 1 to {_MAX_BITS} bits, not {bits!r}")
        unit = None if unit is None else checked(unit, (1, MAX_TIMES), "an ADC's unit")
        return replace(self, bits=int(bits), signed=bool(signed), unit=unit)

    def __repr__(self) -> str:
        return f"adc.{self.name}"

    def _traits(self) -> Traits:
        return Traits(self.convert, self._program, slot="ADC", adapt=self._beside)

    def _beside(self, others: list[Element]) -> Adc:
        """Return the ADC with the pulse unit of the slots' analog kernel, unless it has one."""
        units = {unit for each in others if (unit := traits_of(each).pulse_unit)}
        if self.unit is None and len(units) > 1:
            raise Error(
                f"the analog kernels have different units, {' and '.join(map(str, sorted(units)))}",
                hint="give them all the same, as in AnalogKernel(kernel, unit=64)",
            )
        return replace(self, unit=self.unit or min(units, default=1))

    @property
    def _type(self) -> Any:
        narrow, wide = (pe.i8, pe.i16) if self.signed else (pe.u8, pe.u16)
        return narrow if self.bits <= 8 else wide

    @property
    def _step(self) -> int:
        return _FULL_SCALE >> self.bits

    @property
    def _times(self) -> int:
        return self.unit or 1

    @simd.assign()
    def convert(self) -> Any:
        """On simd, return the code of each column's charge, which this uses up."""
        if not self.signed:
            return self._type(self._program(self))
        pe.drain(-_FULL_SCALE // 2, times=self._times)
        return self._type(self._program(self) - (1 << self.bits - 1))


@simd.assign()
def _single_slope(adc: Adc) -> Any:
    """Take one step of charge away at a time, and count the steps that leave some."""
    code = 0
    for _ in range((1 << adc.bits) - 1):
        pe.drain(adc._step, times=adc._times)
        code += pe.compare()
    return code


@simd.assign()
def _successive_approximation(adc: Adc) -> Any:
    """Try each bit's charge, the largest first, and give it back where it was too much."""
    code = 0
    for bit in reversed(range(adc.bits)):
        pe.drain(adc._step << bit, times=adc._times)
        fits = pe.compare()
        if bit and not fits:
            pe.drain(-adc._step << bit, times=adc._times)
        code = code << 1 | fits
    return code


single_slope = Adc("single_slope", _single_slope)
"""The single-slope ADC: 3 cycles for each of the 2^bits - 1 steps, or 4 above 8 bits."""

sar = Adc("sar", _successive_approximation)
"""The ADC by successive approximation: 6 cycles a bit."""
