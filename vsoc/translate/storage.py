"""Variables, arrays and parameters in data memory, and PE variables, outlive a call.

These objects only declare memory. Its contents belong to a chip, so two chips can share one.
"""

from __future__ import annotations

import numbers
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from vsoc.translate.context import current, emitter
from vsoc.translate.errors import TranslationError
from vsoc.translate.identity import Declaration, declare
from vsoc.translate.types import INT, LONG, Bounds, Type

MAX_LENGTH = 32767
_FROM_HOST = "the host uses chip.read(...) and chip.write(...)"


def is_integer(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return isinstance(value, numbers.Integral) or bool(numpy and isinstance(value, numpy.bool_))


def checked(value: Any, bounds: Bounds, what: str) -> int:
    """Return a value as an integer within the bounds, or raise TranslationError."""
    if not is_integer(value) or not bounds[0] <= int(value) <= bounds[1]:
        problem = f"{what} must be an integer from {bounds[0]} to {bounds[1]}, not {value!r}"
        raise TranslationError(problem)
    return int(value)


def type_with(bits: Any) -> Type:
    if not is_integer(bits) or bits not in (16, 32):
        raise TranslationError(f"data memory holds integers of 16 or 32 bits, not {bits!r}")
    return INT if bits == 16 else LONG


@dataclass(frozen=True)
class Spec:
    """A spec describes some words of data memory.

    Of 32-bit items, all the low halves come first.
    """

    type: Type
    initial: tuple[int, ...]
    bounds: Bounds
    keep: bool = False
    """If this is set, a run starts with the values that the last one left."""
    is_fixed: bool = False
    """If this is set, the values stay the same through a run."""

    @property
    def size(self) -> int:
        return len(self.initial) * self.type.bytes // 2

    def to_words(self, values: Sequence[int]) -> list[int]:
        shifts = range(0, 8 * self.type.bytes, 16)
        return [value >> shift & 0xFFFF for shift in shifts for value in values]

    def from_words(self, words: Sequence[int]) -> tuple[int, ...]:
        count = len(self.initial)
        return tuple(
            self.type.wrap(sum(word << 16 * n for n, word in enumerate(words[index::count])))
            for index in range(count)
        )


class Storage(Declaration):
    """This is a declaration of data memory. Users hold some, so its `Spec` is kept out of sight."""

    def __init__(self, asip: str | None, spec: Spec) -> None:
        self._asip = asip
        self._spec = replace(spec, initial=checked_values(self, spec.initial, spec.bounds))
        declare(self)


def spec_of(storage: Storage) -> Spec:
    """Return the type, the size and the first values of a declaration, for use within vsoc."""
    return storage._spec


def checked_values(storage: Storage, values: Iterable[Any], bounds: Bounds) -> tuple[int, ...]:
    """Return the values as plain integers, or raise TranslationError if one is out of bounds."""
    what = f"a value of this {type(storage).__name__.lower()}"
    return tuple(checked(value, bounds, what) for value in values)


class Table(Storage):
    """A table is a host sequence that is indexed at run time."""

    def __init__(self, values: Sequence[int]) -> None:
        kind = INT if all(map(INT.holds, values)) else LONG
        super().__init__(None, Spec(kind, tuple(values), (min(values), max(values)), is_fixed=True))


class Array(Storage):
    """An ASIP's `array()` declares this."""

    def __len__(self) -> int:
        return len(self._spec.initial)

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        return emitter("this array", self._asip, hint=_FROM_HOST).read(self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        emitter("this array", self._asip, hint=_FROM_HOST).write(self, value, index)


class Scalar:
    """A scalar is one value, for which translated code can use the object's own name, or its
    `value`."""

    _asip: str | None

    @property
    def value(self) -> Any:
        """Its value on the chip, in an assigned function or a macro."""
        return emitter("this variable", self._asip, hint=_FROM_HOST).read(self)

    @value.setter
    def value(self, value: Any) -> None:
        emitter("this variable", self._asip, hint=_FROM_HOST).write(self, value)

    def __eq__(self, other: object) -> bool:
        if other is not self:
            _refuse_in_translation()
        return other is self

    def __bool__(self) -> bool:
        _refuse_in_translation()
        return True

    __hash__ = object.__hash__


def _refuse_in_translation() -> None:
    """Refuse a test of a declaration during a translation.

    Python's own answer would be about the declaration, and end up in the program.
    """
    if current.get(None):
        raise TranslationError(
            "the host cannot test a variable or parameter, whose value exists only on the chip",
            hint="test it by itself in an assigned function; in a macro, `.value` gives a handle",
        )


class Variable(Storage, Scalar):
    """An ASIP's `var()` declares this."""


class Parameter(Storage, Scalar):
    """An integer that the host sets with `chip.write`, and that any ASIP can read.

    The host may set it only from `low` to `high`, which lets the translator write tighter code.
    """

    def __init__(self, default: int = 0, *, low: int = INT.low, high: int = INT.high) -> None:
        bounds = checked(low, INT.range, "low"), checked(high, (low, INT.high), "high")
        super().__init__(None, Spec(INT, (default,), bounds, is_fixed=True))


@dataclass(eq=False)
class ColumnVariable(Declaration, Scalar):
    """`pe.var` declares this."""

    type: Type
    initial: int
    _asip: str | None = "simd"

    def __post_init__(self) -> None:
        declare(self)
