"""The native tracer's list of changes is sorted into named signals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from vsoc.isa.code import decode
from vsoc.isa.executable import Executable
from vsoc.isa.table import ASIPS

Integers = npt.NDArray[np.int64]
EVENT = 0
"""The bits of a signal that has moments, and no lasting value."""

_CHANGE = np.dtype([("cycle", "<i8"), ("signal", "<u4"), ("value", "<u4")])
# In the order of csrc/chip/tracer.h: name, bits, and whether only a detailed trace has it.
_NATIVE = [
    *((f"{asip}.state", 4, False) for asip in ASIPS),
    *((asip, EVENT, False) for asip in ASIPS),
    *((f"{asip}.pc", 16, True) for asip in ASIPS),
    *((f"{asip}.top", 16, True) for asip in ASIPS),
    ("matrix.row", 16, False),
    ("matrix.row_count", 16, False),
    ("matrix.pulse_width", 16, False),
    ("simd.converting", 1, False),
    ("gpio.inputs", 16, False),
    ("gpio.outputs", 16, False),
    ("pardout.fifo_level", 21, True),
    ("pardout.words", 2, True),
    ("pardout.data", 32, True),
]
_SIGNED = (".top", ".pulse_width")
_EVENTS = {
    "matrix": ("reset", "expose", "shut", "mem", "pulse"),
    "simd": ("clear", "latch"),
    "readout": (),
}
_BETWEEN = ("sync", "post", "fetch", "start")


class Signal(NamedTuple):
    bits: int
    cycles: Integers
    values: Integers
    """The new values. For an event between ASIPs, bit i is set if ASIP i + 1 takes part."""

    def between(self, start: int, end: int) -> Signal:
        """Return the part of the signal between two cycles.

        A lasting signal begins with its value at `start`, and ends with that at `end`.
        """
        first, last = np.searchsorted(self.cycles, [start, end], "right" if self.bits else "left")
        part = slice(max(first - bool(self.bits), 0), last)
        return Signal(self.bits, np.maximum(self.cycles[part], start), self.values[part])


class Recording(NamedTuple):
    signals: dict[str, Signal]
    start: int
    end: int
    clock_hz: float


def signals_of(parts: Sequence[tuple[Executable, bytes]], detail: bool) -> dict[str, Signal]:
    """Return the signals by name, from the changes recorded while each program was loaded."""
    programs = [program for program, _ in parts]
    arrays = [np.frombuffer(changes, _CHANGE) for _, changes in parts]
    signals: dict[str, Signal] = {}
    for number, (name, bits, is_detail) in enumerate(_NATIVE):
        if is_detail and not detail:
            continue
        own = [each[each["signal"] == number] for each in arrays]
        cycles, values = (_joined([each[field] for each in own]) for field in ("cycle", "value"))
        if bits == EVENT:
            signals.update(_events(name, cycles, values))
            continue
        if name.endswith(_SIGNED):
            values = values.astype(np.int16).astype(np.int64)
        signals[name] = _lasting(bits, cycles, values)
        if name.endswith(".pc"):
            asip = name.removesuffix(".pc")
            lines = [_lines(a, asip, b["value"]) for a, b in zip(programs, own, strict=True)]
            signals[f"{asip}.line"] = _lasting(32, cycles, _joined(lines))
    scopes = [*ASIPS, "pardout", "gpio"]
    return dict(sorted(signals.items(), key=lambda each: scopes.index(each[0].split(".")[0])))


def _joined(arrays: list[Any]) -> Integers:
    return np.concatenate([np.zeros(0, np.int64), *arrays])


def _lasting(bits: int, cycles: Integers, values: Integers) -> Signal:
    """Return a signal with the last value of each cycle, where that differs from the one before."""
    is_last = np.diff(cycles, append=-1) != 0
    cycles, values = cycles[is_last], values[is_last]
    is_new = np.diff(values, prepend=1 << 40) != 0
    return Signal(bits, cycles[is_new], values[is_new])


def _lines(program: Executable, asip: str, addresses: Any) -> Any:
    spans = program.spans(asip)
    return np.take([*(span.line if span else 0 for span in spans), 0], addresses, mode="clip")


def _events(asip: str, cycles: Integers, words: Integers) -> Iterator[tuple[str, Signal]]:
    """Yield an ASIP's event signals, from the words of the instructions that it has completed."""
    distinct, which = np.unique(words, return_inverse=True)
    meanings = [_meaning(asip, int(word)) for word in distinct]
    values = np.array([value for _, value in meanings], np.int64)[which]
    for event in (*_EVENTS[asip], *_BETWEEN):
        is_it = np.array([name == event for name, _ in meanings], bool)[which]
        yield f"{asip}.{event}", Signal(EVENT, cycles[is_it], values[is_it])


def _meaning(asip: str, word: int) -> tuple[str, int]:
    decoded = decode(word, asip)
    assert decoded  # it has been carried out
    first, *rest = decoded.instruction.name.split("_")
    if first not in _BETWEEN:
        return rest[0], 1
    return first, 1 << ASIPS.index(asip) | 1 << decoded.codes[0] if decoded.codes else 0b111
