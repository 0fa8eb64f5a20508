"""The types of numbers."""

from __future__ import annotations

import math
import struct
from dataclasses import dataclass

from vsoc.support.properties import cached_property

Number = int | float


@dataclass(frozen=True, eq=False)
class Type:
    """A type of number. There is one object for each, so `is` compares them."""

    name: str
    """As NumPy spells it."""
    bytes: int
    low: Number
    high: Number

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def is_real(self) -> bool:
        return self.high == math.inf

    @property
    def is_signed(self) -> bool:
        return self.low < 0

    @property
    def bits(self) -> int:
        return 8 * self.bytes

    def holds(self, low: Number, high: Number) -> bool:
        return self.low <= low and high <= self.high

    def wrap(self, number: Number) -> Number:
        """Return the nearest real of this type, or the integer with the same low bits."""
        if not self.is_real:
            return (number - self.low) % (self.high - self.low + 1) + self.low
        if self.bytes == 8:
            return float(number)
        if isinstance(number, int) and (spare := abs(number).bit_length() - 40) > 0:
            # Keep what decides the rounding, as going through a double would round twice.
            number = (number >> spare | (number % (1 << spare) != 0)) << spare
        layout = "<f" if self.bytes == 4 else "<e"
        try:
            return float(struct.unpack(layout, struct.pack(layout, float(number)))[0])
        except OverflowError:
            return math.copysign(math.inf, number)


def _integer(bits: int, signed: bool) -> Type:
    low = -(1 << bits - 1) if signed else 0
    return Type(f"{'' if signed else 'u'}int{bits}", bits // 8, low, low + (1 << bits) - 1)


BOOL = Type("bool", 1, 0, 1)
U8, U16, U32, U64 = (_integer(bits, signed=False) for bits in (8, 16, 32, 64))
I8, I16, I32, I64 = (_integer(bits, signed=True) for bits in (8, 16, 32, 64))
INT = Type("int64", 8, I64.low, I64.high)
"""An exact integer whose width is still open. schedule/widths.py makes it I32 or I64."""
F16 = Type("float16", 2, -math.inf, math.inf)
"""It is only stored and converted, and passes/halves.py turns it into its bits."""
F32 = Type("float32", 4, -math.inf, math.inf)
F64 = Type("float64", 8, -math.inf, math.inf)

INTEGERS = (U8, I8, U16, I16, I32, U32, I64, U64)
"""Narrowest first."""
BY_NAME = {each.name: each for each in (BOOL, *INTEGERS, F16, F32, F64)}


def integer_type(size: int, signed: bool) -> Type:
    return next(each for each in INTEGERS if each.bytes == size and each.is_signed == signed)
