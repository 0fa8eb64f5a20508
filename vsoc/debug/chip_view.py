"""A view gives the chip's present state, as positions and arrays. Each array is a copy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from vsoc.debug.errors import DebugError
from vsoc.debug.snapshot import Layout
from vsoc.debug.source_map import Line, asip_named, line_at, word_at
from vsoc.debug.watch import Watch
from vsoc.isa.disassemble import disassemble_word
from vsoc.isa.table import ASIPS, table
from vsoc.sim.egi import Egi
from vsoc.support.columns import aligned
from vsoc.translate.storage import Array, spec_of

_FLAGS = {"C": 0x01, "Z": 0x02, "N": 0x80, "V": 0x40}
_CHARGE_PER_LEVEL = 256


@dataclass(frozen=True)
class Position:
    """What an ASIP does next, or waits in."""

    asip: str
    """"matrix", "simd" or "readout"."""
    state: str
    """"idle", "running", "faulted", or what it waits for, such as "barrier"."""
    address: int
    """The address of the instruction in program memory."""
    instruction: str
    """The instruction as assembler text."""
    file: str
    """The source file that the instruction comes from."""
    line: int
    """Its line there, from 1; 0 for a routine of the assembler's library."""
    source: str
    """The text of that line."""

    def __str__(self) -> str:
        return "  ".join(self._cells()).rstrip()

    def _cells(self) -> list[str]:
        if self.state == "idle":
            return [self.asip, self.state, "", "", ""]
        code = f"[{self.address}] {self.instruction}"
        return [self.asip, self.state, code, str(Line(self.file, self.line, "")), self.source]


def position_of(watch: Watch, asip: str) -> Position:
    """Read from its registers where an ASIP is."""
    egi, program = Egi(watch.simulator), watch.driver.program
    with watch.lock:
        address, state = egi.read(asip, "pc"), egi.read(asip, "state")
    line = line_at(program, asip, address)
    instruction = disassemble_word(word_at(program, asip, address), asip)
    name = list(table().states)[state]
    return Position(asip, name, address, instruction, line.file, line.number, line.source)


class ChipView:
    """These are the members of a `Debugger` that only read the chip."""

    def __init__(
        self, watch: Watch, layout: Callable[[], Layout], last_stopped: Callable[[], str]
    ) -> None:
        self._watch, self._layout, self._last_stopped = watch, layout, last_stopped
        self._native = watch.simulator.native

    def __repr__(self) -> str:
        rows = [self.position(asip)._cells() for asip in ASIPS]
        return f"before cycle {self.cycle:,}\n{aligned(rows, '<<<<<')}"

    @property
    def cycle(self) -> int:
        """The next master cycle."""
        with self._watch.lock:
            return self._native.now()

    # ---- ASIPs ----

    def position(self, asip: str | None = None) -> Position:
        """Return where an ASIP is; by default the one that was the last to stop."""
        return position_of(self._watch, asip_named(asip or self._last_stopped()))

    def stack(self, asip: str | None = None) -> npt.NDArray[np.int16]:
        """Return an ASIP's operand stack, with its top last."""
        return np.asarray(
            self._look("stacks")[ASIPS.index(asip_named(asip or self._last_stopped()))]
        )

    def memory(self, asip: str | None = None) -> npt.NDArray[np.int16]:
        """Return an ASIP's data memory."""
        size = self._watch.simulator.config.data_words
        with self._watch.lock:
            words = self._watch.driver.read_data(asip_named(asip or self._last_stopped()), 0, size)
        return np.array(words).astype(np.int16)

    def read(self, place: Any) -> Any:
        """Return a Parameter, or an ASIP's `var` or `array`, as it is in data memory now."""
        for asip, layout in self._layout().items():
            for storage in (each for each in layout if each is place):
                words = self.memory(asip)[layout[storage] :][: spec_of(storage).size].view(
                    np.uint16
                )
                values = spec_of(storage).from_words(words.tolist())
                is_array = isinstance(storage, Array)
                return (
                    np.array(values, f"i{spec_of(storage).type.bytes}") if is_array else values[0]
                )
        raise DebugError(f"the chip's program keeps no such {type(place).__name__} in data memory")

    # ---- Columns ----

    @property
    def registers(self) -> npt.NDArray[np.uint8]:
        """The PEs' registers, indexed [register, column]."""
        return np.array(self._look("registers"))

    @property
    def flags(self) -> dict[str, npt.NDArray[np.bool_]]:
        """C, Z, N and V of each PE."""
        flags = self._look("flags")
        return {name: flags & bit != 0 for name, bit in _FLAGS.items()}

    @property
    def active(self) -> npt.NDArray[np.bool_]:
        """Which PEs are on."""
        return np.asarray(self._look("off") == 0)

    @property
    def charge(self) -> npt.NDArray[np.float64]:
        """Each column's charge, in grey levels."""
        return np.asarray(self._look("charge") / _CHARGE_PER_LEVEL)

    @property
    def latch(self) -> npt.NDArray[np.uint16]:
        """The word that each column has handed to the common bus."""
        return np.asarray(self._look("latch_high").astype(np.uint16) << 8 | self._look("latch_low"))

    @property
    def output(self) -> npt.NDArray[np.uint16]:
        """The words that have left PARDOUT in this run."""
        return np.asarray(self._look("output"))

    # ---- Pixels ----

    @property
    def photo(self) -> npt.NDArray[np.float32]:
        """What each photo-FET has gathered, in grey levels."""
        return self._pixels(stored=False)

    @property
    def stored(self) -> npt.NDArray[np.float32]:
        """What MEM has copied to each memory cell, in grey levels."""
        return self._pixels(stored=True)

    def _look(self, name: str) -> Any:
        with self._watch.lock:
            return self._native.look_inside()[name]

    def _pixels(self, *, stored: bool) -> npt.NDArray[np.float32]:
        with self._watch.lock:
            self._watch.simulator.show_missing_light()
            return self._native.pixel_levels(stored)
