"""Analog-to-digital converters. The chip has no instruction for that: an ADC is a program.

Each one turns the columns' charge into `pe.pixel` with compensation pulses and the comparator. With
n bits the code is the charge's fraction of full scale (256 grey levels) times 2^n, rounded down and
limited to 0 .. 2^n - 1.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from vsoc.support.diagnostics import Error
from vsoc.translate.entries import simd
from vsoc.translate.inline import iasm
from vsoc.translate.types import U8, U16, Type
from vsoc.translate.values import is_integer

__all__ = ["sar", "single_slope"]

_FULL_SCALE = 256 * 16  # in the units of col.drain
_MAX_BITS = 10


@dataclass(frozen=True)
class Adc:
    """For a skeleton's slot "ADC". Call it to choose another precision: `adc.sar(bits=6)`."""

    name: str
    _program: Callable[[int], list[str]] = field(repr=False)
    bits: int = 8

    def __call__(self, bits: int = 8) -> Adc:
        if not is_integer(bits) or not 1 <= bits <= _MAX_BITS:
            raise Error(f"an ADC has 1 to {_MAX_BITS} bits, not {bits!r}")
        return replace(self, bits=int(bits))

    @property
    def _pixel_type(self) -> Type:
        return U8 if self.bits <= 8 else U16

    @simd.macro()
    def _convert(self) -> None:
        iasm("\n".join(self._program(self.bits)))


def _result_registers(bits: int) -> list[str]:
    return ["r0", "r1"] if bits > 8 else ["r0"]


def _single_slope(bits: int) -> list[str]:
    """Take one step of charge away at a time, and count the steps that leave some."""
    registers = _result_registers(bits)
    return [
        *(f"pe.mov {register}, 0" for register in registers),
        f"push {(1 << bits) - 1}",
        "loop {",
        f"  col.drain {_FULL_SCALE >> bits}",
        "  col.compare",
        *(f"  pe.adc {register}, {register}, 0" for register in registers),
        "}",
    ]


def _successive_approximation(bits: int) -> list[str]:
    """Try each bit's charge, the largest first, and give it back where it was too much."""
    registers = _result_registers(bits)
    lines = [f"pe.mov {register}, 0" for register in registers if bits != 8]
    for bit in reversed(range(bits)):
        charge = _FULL_SCALE >> bits - bit
        lines += [f"col.drain {charge}", "col.compare"]
        if bit:
            lines += ["pe.if nc", f"  col.drain {-charge}", "pe.end"]
        # Shift the comparator's answer in. A byte is filled only once the one below is full.
        filled = registers[: 1 + (bits - bit > 8)]
        lines += [f"pe.adc {register}, {register}, {register}" for register in filled]
    return lines


single_slope = Adc("single_slope", _single_slope)
"""3 cycles for each of the 2^bits - 1 steps, or 4 above 8 bits."""

sar = Adc("sar", _successive_approximation)
"""Successive approximation: 6 cycles a bit."""
