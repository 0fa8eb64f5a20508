"""Python code sees the three ASIPs as objects with decorators, memories and instructions."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, overload

from vsoc.translate.context import emitter, primitive
from vsoc.translate.entries import entry_of, mark
from vsoc.translate.errors import TranslationError
from vsoc.translate.storage import MAX_LENGTH, Array, Spec, Variable, checked, is_integer, type_with
from vsoc.translate.types import LONG

F = TypeVar("F", bound=Callable[..., Any])
_PULSE_WIDTHS = (-256, 255)
_PINS = (1, 0xFFFF)


def _as_word(value: Any) -> Any:
    """Turn a literal from 32768 to 65535 into the signed word with the same bits."""
    return int(value) - 0x10000 if is_integer(value) and 0x8000 <= value <= 0xFFFF else value


@dataclass(frozen=True, repr=False)
class Namespace:
    """This is what every ASIP has. Its instructions can be used only by code that runs on it."""

    _name: str
    _default_bits = 16

    def __repr__(self) -> str:
        return self._name

    @overload
    def assign(self, function: None = None, /) -> Callable[[F], F]: ...
    @overload
    def assign(self, function: F, /) -> F: ...
    def assign(self, function: Any = None, /) -> Any:
        """Make the decorated function or method run on this ASIP. The host can still call it."""
        return self._decorator(function, is_macro=False)

    @overload
    def macro(self, function: None = None, /) -> Callable[[F], F]: ...
    @overload
    def macro(self, function: F, /) -> F: ...
    def macro(self, function: Any = None, /) -> Any:
        """Make the decorated function run on the host during translation, to emit code."""
        return self._decorator(function, is_macro=True)

    def _decorator(self, function: Any, is_macro: bool) -> Any:
        decorator = partial(mark, asip=self._name, is_macro=is_macro)
        return decorator if function is None else decorator(function)

    # ---- Data memory ----

    @primitive
    def var(self, init: int = 0, *, bits: int = 16, keep: bool = False) -> Any:
        """Declare an integer in data memory. Each frame starts with `init`, unless `keep`."""
        kind = type_with(bits)
        return Variable(self._name, Spec(kind, (init,), kind.range, keep))

    @primitive
    def array(self, n: int | Iterable[int], *, bits: int | None = None, keep: bool = False) -> Any:
        """Declare n zeros, or these values, in data memory. Each frame starts so, unless `keep`.

        Items have 32 bits on readout and 16 elsewhere, unless `bits` says otherwise.
        """
        values = list(n) if isinstance(n, Iterable) else None
        length = checked(n if values is None else len(values), (1, MAX_LENGTH), "an array's length")
        kind = type_with(self._default_bits if bits is None else bits)
        return Array(self._name, Spec(kind, tuple(values or [0] * length), kind.range, keep))

    @primitive
    def i32(self, value: Any) -> Any:
        """Return the value as a 32-bit integer, so that arithmetic with it has 32 bits too."""
        return emitter(f"{self}.i32", self._name).apply(LONG, value)

    # ---- Between ASIPs ----

    @primitive
    def sync(self, other: Namespace | None = None) -> None:
        """Meet the other ASIP, which names this one, at a barrier; without one, all three meet."""
        self._do("sync", "sync" if other is None else f"sync {self._peer(other)}")

    @primitive
    def post(self, to: Namespace, value: Any) -> None:
        """Put an integer in the mailbox to another ASIP, waiting while it is full."""
        self._do("post", f"post {self._peer(to)}", value)

    @primitive
    def fetch(self, source: Namespace) -> Any:
        """Take an integer from the mailbox from another ASIP, waiting while it is empty."""
        return self._do("fetch", f"fetch {self._peer(source)}", result=True)

    @primitive
    def start(self, function: Callable[[], None]) -> None:
        """Wait until the ASIP that the function is assigned to is idle, and let it run that."""
        entry = entry_of(function)
        if entry is None or entry.is_macro or entry.asip == self._name:
            raise TranslationError("start() takes a function that is assigned to another ASIP")
        emitter(f"{self}.start", self._name).intrinsic("start", subject=entry)

    @primitive
    def wait(self, cycles: Any) -> None:
        """Do nothing for that many of this ASIP's cycles: at least one, and up to 65535."""
        self._do("wait", "wait", _as_word(cycles))

    def _peer(self, other: object) -> str:
        if not isinstance(other, Namespace) or other == self:
            others = " or ".join(each._name for each in (matrix, simd, readout) if each != self)
            raise TranslationError(f"this takes another ASIP, {others}")
        return other._name

    def _do(self, name: str, instruction: str, *operands: Any, result: bool = False) -> Any:
        return emitter(f"{self}.{name}", self._name).intrinsic(
            instruction, *operands, result=result
        )


class Matrix(Namespace):
    """ASIP 1, which drives the rows."""

    @primitive
    def reset(self, first: Any, count: Any = 1) -> None:
        """Empty the photo-FETs of these rows."""
        self._do("reset", "row.reset", first, count)

    @primitive
    def expose(self, first: Any, count: Any = 1, *, time: Any = None) -> None:
        """Let these rows gather light: until `shut`, or for 16 x `time` master cycles."""
        if time is None:
            self._do("expose", "row.expose", first, count)
        else:
            self._do("expose", "row.expose.for", first, count, _as_word(time))

    @primitive
    def wait_exposure(self) -> None:
        """Sleep until every exposure with a `time` has ended."""
        self._do("wait_exposure", "row.wait")

    @primitive
    def shut(self, first: Any, count: Any = 1) -> None:
        """End the exposure of these rows."""
        self._do("shut", "row.shut", first, count)

    @primitive
    def mem(self, first: Any, count: Any = 1) -> None:
        """Copy each photo-FET of these rows to its memory cell."""
        self._do("mem", "row.mem", first, count)

    @primitive
    def pulse(self, row: Any, width: Any = 1, *, count: Any = 1) -> None:
        """Add width x (photo - stored) of `count` rows to the columns' charge."""
        out = emitter("matrix.pulse", self._name)
        low, high = _PULSE_WIDTHS
        if is_integer(width):
            bounds = (-high, -low) if out.matrix.negates_pulses else (low, high)
            width = checked(width, bounds, "the width of a pulse")
        if out.matrix.negates_pulses:
            width = -width if is_integer(width) else out.apply("neg", width)
        out.intrinsic("row.pulse", row, count, width)


class Simd(Namespace):
    """ASIP 2, which drives the PE array; `pe` has those instructions."""


class Readout(Namespace):
    """ASIP 3, which reads the latch and drives the ports."""

    _default_bits = 32

    @primitive
    def column(self, x: Any) -> Any:
        """Return the latched value of a column of the matrix."""
        return self._do("column", "bus.read", x, result=True)

    @primitive
    def hits(self, first: Any, count: Any) -> Any:
        """Return how many of these columns are flagged."""
        return self._do("hits", "bus.hits", first, count, result=True)

    @primitive
    def next_hit(self, first: Any, count: Any) -> Any:
        """Return the first of these columns that is flagged, or -1."""
        return self._do("next_hit", "bus.next", first, count, result=True)

    @primitive
    def send(self, value: Any) -> None:
        """Send an integer to the host: one word, or for 32 bits two, the low one first."""
        self._do("send", "send", value)

    @primitive
    def send_bytes(self, first: Any, count: Any) -> None:
        """Send the low bytes of these columns, two in a word."""
        self._do("send_bytes", "out.bytes", first, count)

    @primitive
    def send_words(self, first: Any, count: Any) -> None:
        """Send the words of these columns."""
        self._do("send_words", "out.words", first, count)

    @primitive
    def send_flags(self, first: Any, count: Any) -> None:
        """Send the flags of these columns, 16 in a word."""
        self._do("send_flags", "out.flags", first, count)

    @primitive
    def send_hits(self, first: Any, count: Any) -> None:
        """For each of these columns that is flagged, send its number and its word."""
        self._do("send_hits", "out.sparse", first, count)

    @primitive
    def gpio_in(self) -> Any:
        """Return the levels of the 16 inputs."""
        return self._do("gpio_in", "gpio.in", result=True)

    @primitive
    def gpio_out(self, levels: Any) -> None:
        """Drive the 16 outputs."""
        self._do("gpio_out", "gpio.out", _as_word(levels))

    @primitive
    def wait_rise(self, pins: int) -> None:
        """Wait for a rising edge on any input of this constant mask."""
        self._do("wait_rise", f"gpio.rise {checked(pins, _PINS, 'the constant mask of pins')}")

    @primitive
    def wait_fall(self, pins: int) -> None:
        """Wait for a falling edge on any input of this constant mask."""
        self._do("wait_fall", f"gpio.fall {checked(pins, _PINS, 'the constant mask of pins')}")


matrix = Matrix("matrix")
simd = Simd("simd")
readout = Readout("readout")
