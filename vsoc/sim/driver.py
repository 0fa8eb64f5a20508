"""Loading and running programs, with nothing but a Transport."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vsoc.config import ChipConfig
from vsoc.isa.program import Program
from vsoc.isa.table import ASIPS
from vsoc.sim.egi import Egi, signed
from vsoc.sim.faults import ChipError, explain
from vsoc.sim.transport import Transport, Words


@dataclass(frozen=True)
class Stats:
    """Counts since power-on. Subtract two to get those of the time between."""

    cycles: int
    """Of the master clock."""
    seconds: float
    """Simulated."""
    bytes_out: int
    """Sent over PARDOUT."""
    stalls: dict[str, int]
    """By ASIP: master cycles spent waiting at barriers, mailboxes, GPIO or a full FIFO."""
    instructions: dict[str, int]
    """By ASIP."""

    def __sub__(self, earlier: Stats) -> Stats:
        return Stats(
            self.cycles - earlier.cycles,
            self.seconds - earlier.seconds,
            self.bytes_out - earlier.bytes_out,
            {asip: self.stalls[asip] - earlier.stalls[asip] for asip in ASIPS},
            {asip: self.instructions[asip] - earlier.instructions[asip] for asip in ASIPS},
        )

    def __str__(self) -> str:
        stalls = ", ".join(f"{asip} {cycles:,}" for asip, cycles in self.stalls.items())
        return (
            f"{self.cycles:,} cycles ({self.seconds * 1e3:.3f} ms simulated), "
            f"{self.bytes_out:,} bytes out; stalls: {stalls}"
        )


class Driver:
    def __init__(self, transport: Transport, config: ChipConfig) -> None:
        self.program = Program("", {})
        self._transport = transport
        self._config = config
        self._egi = Egi(transport)

    def load(self, program: Program) -> None:
        """Replace the program. If it is refused, the old one stays."""
        if program._instruction_set != self._egi.read(None, "identity"):
            raise ChipError(
                "the program was assembled for another instruction set than this chip's",
                hint="assemble it again; in a checkout, rebuild with `make`",
            )
        program._check_fits(self._config.program_words)
        self._egi.write(None, "reset", 0)
        for asip in ASIPS:
            old, new = (
                each._images[asip].words if asip in each._images else ()
                for each in (self.program, program)
            )
            # Zeros are illegal, so a stray jump traps and does not run what was there before.
            self._egi.write(asip, "program", *new, *[0] * (len(old) - len(new)))
        self.program = program

    def write_settings(self, settings: Mapping[str, int]) -> None:
        """Write words of data memory by symbol, on each ASIP whose program has that symbol."""
        for asip, image in self.program._images.items():
            for symbol in settings.keys() & image.symbols.keys():
                address = image.symbols[symbol]
                if address >= self._config.data_words:
                    raise ChipError(
                        f"the data memory of {asip} is full: the program's settings do not fit",
                        hint="raise ChipConfig.data_words",
                    )
                self._egi.write(asip, "data", settings[symbol] & 0xFFFF, offset=address)

    def run(self, max_cycles: int, arguments: Mapping[str, Sequence[int]] | None = None) -> Words:
        """Start each ASIP that has a `main`, and return what PARDOUT sends until all are idle."""
        entries = self.program._entries()
        self._egi.write(None, "reset", 0)
        for asip, address in entries.items():
            self._egi.write(asip, "pc", address)
            for argument in (arguments or {}).get(asip, ()):
                self._egi.write(asip, "stack", argument & 0xFFFF)
        self._egi.write(None, "start", sum(1 << ASIPS.index(asip) for asip in entries))
        try:
            stop = self._transport.run(max_cycles)
        finally:
            words = self._transport.collect()  # a broken run's output must not reach the next one
        if stop != "idle":
            raise explain(stop, self._egi, self.program, max_cycles)
        return words

    def call(self, program: Program, arguments: Sequence[int], max_cycles: int) -> int | None:
        """Run a one-ASIP program in place of the loaded one, and return the top of its stack."""
        (asip,) = program._entries()
        if len(arguments) > self._config.stack_depth:
            raise ChipError(f"{len(arguments)} arguments overflow the operand stack of {asip}")
        resident = self.program
        self.load(program)
        try:
            self.run(max_cycles, {asip: arguments})
            return signed(self._egi.read(asip, "stack")) if self._egi.read(asip, "depth") else None
        finally:
            self.load(resident)

    def stats(self) -> Stats:
        counter = self._egi.read_counter
        cycles = counter(None, "cycles")
        return Stats(
            cycles=cycles,
            seconds=cycles / self._config.clock_hz,
            bytes_out=2 * counter(None, "words_out"),
            stalls={asip: counter(asip, "stalls") for asip in ASIPS},
            instructions={asip: counter(asip, "instructions") for asip in ASIPS},
        )
