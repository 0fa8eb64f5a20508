"""These are the types of values on the chip, and the rules by which they combine."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from vsoc.support.arithmetic import ceil_div
from vsoc.support.diagnostics import Span
from vsoc.support.properties import cached_property
from vsoc.translate.errors import TranslationError


@dataclass(frozen=True)
class Type:
    name: str
    bytes: int
    signed: bool
    per_column: bool = True
    weak: bool = False
    """Like a Python int in NumPy, a weak value takes the type of the operand that it meets."""
    bounds: tuple[int, int] | None = field(default=None, compare=False)
    """The bounds of a weak value that comes from literals and comparisons alone."""

    def __str__(self) -> str:
        return self.name

    @cached_property
    def low(self) -> int:
        return -(1 << 8 * self.bytes - 1) if self.signed else 0

    @cached_property
    def high(self) -> int:
        return self.low + (1 << 8 * self.bytes) - 1

    @property
    def range(self) -> tuple[int, int]:
        return self.low, self.high

    def holds_all(self, bounds: tuple[int, int]) -> bool:
        return self.low <= bounds[0] and bounds[1] <= self.high

    def holds(self, number: int) -> bool:
        return self.low <= number <= self.high

    def wrap(self, number: int) -> int:
        return (number - self.low) % (1 << 8 * self.bytes) + self.low

    def check_literal(self, number: int, span: Span) -> None:
        """Raise TranslationError unless the type holds the number."""
        if self.holds(number):
            return
        if self.weak:
            name, hint = "a 16-bit ASIP integer", None
            if self.high < number <= U16.high:
                hint = f"the same bits are {self.wrap(number)}"
        elif not self.per_column:
            name, hint = "a 32-bit integer", None
        else:
            name, hint = (
                f"pe.{self}",
                f"widen with pe.u16(...) or pe.i16(...), or wrap with pe.{self}(...)",
            )
        problem = f"{number} does not fit in {name} ({self.low} to {self.high})"
        raise TranslationError(problem, span, hint=hint)


INT = Type("int", 2, signed=True, per_column=False, weak=True)
LONG = Type("i32", 4, signed=True, per_column=False)
COLUMN_INT = Type("int per column", 2, signed=True, weak=True)
U8 = Type("u8", 1, signed=False)
I8 = Type("i8", 1, signed=True)
U16 = Type("u16", 2, signed=False)
I16 = Type("i16", 2, signed=True)
EXACT = Type("i32 per column", 4, signed=True)
"""This holds any sum or difference on its way to being saturated."""

Bounds = tuple[int, int]


def size_of(bounds: Bounds) -> int:
    """Return the fewest bytes that hold these numbers, with a sign only if one is negative."""
    bits = max((~bound if bound < 0 else bound).bit_length() for bound in bounds) + (bounds[0] < 0)
    return max(1, ceil_div(bits, 8))


def hull(*several: Bounds) -> Bounds:
    return min(low for low, _ in several), max(high for _, high in several)


def long_in_columns(span: Span) -> TranslationError:
    return TranslationError(
        "a 32-bit integer cannot differ from column to column, or meet a value that does",
        span,
        hint="int(v) gives its low 16 bits",
    )


def promote(a: Type, b: Type, span: Span) -> Type:
    """Return the type of an operation on two values, by NumPy's rules."""
    if LONG in (a, b):
        if a.per_column or b.per_column:
            raise long_in_columns(span)
        return LONG
    if a.weak or b.weak:
        return replace(max(a, b, key=lambda each: (not each.weak, each.per_column)), bounds=None)
    for common in (U8, I8, U16, I16):
        if common.holds(min(a.low, b.low)) and common.holds(max(a.high, b.high)):
            return common
    raise TranslationError(
        f"no PE type holds both pe.{a} and pe.{b}",
        span,
        hint="convert one of them, with pe.u16 or pe.i16",
    )


def join(a: Type, b: Type, span: Span) -> Type:
    """Return the type of a variable that has a value of one type on one path, and the other on
    another."""
    if a.weak and b.weak:
        ends = [*a.bounds, *b.bounds] if a.bounds and b.bounds else None
        return replace(promote(a, b, span), bounds=(min(ends), max(ends)) if ends else None)
    if (a.weak or b.weak) and LONG not in (a, b):
        weak, typed = (a, b) if a.weak else (b, a)
        ends = [*(weak.bounds or (weak.low, weak.high)), typed.low, typed.high]
        fitting = (each for each in (typed, I16, U16) if all(map(each.holds, ends)))
        return next(fitting, typed)
    return promote(a, b, span)
