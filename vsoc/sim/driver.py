"""The driver loads and runs programs, with nothing but a Transport."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from vsoc.config import ChipConfig
from vsoc.isa.executable import Executable
from vsoc.isa.table import ASIPS
from vsoc.sim.egi import Egi, signed
from vsoc.sim.faults import ChipError, explain
from vsoc.sim.stats import COUNTERS, Stats, stats_of
from vsoc.sim.transport import Transport, Words


class Driver:
    def __init__(self, transport: Transport, config: ChipConfig) -> None:
        self.program = Executable({})
        self._transport = transport
        self._config = config
        self._egi = Egi(transport)

    def load(self, program: Executable) -> None:
        """Replace the program. If it is refused, the old one stays."""
        if program.instruction_set != self._egi.read(None, "identity"):
            raise ChipError(
                "the program was assembled for another instruction set than this chip's",
                hint="assemble it again; in a checkout, rebuild with `make`",
            )
        program.check_fits(self._config.program_words)
        data = {asip: self._data_of(asip, each.symbols) for asip, each in program.images.items()}
        self._egi.write(None, "reset", 0)
        for asip in ASIPS:
            old, new = self.program.words(asip), program.words(asip)
            # Zeros are illegal, so a stray jump traps and does not run what was there before.
            self._egi.write(asip, "program", *new, *[0] * (len(old) - len(new)))
            self.write_data(asip, 0, data.get(asip, ()))
        self.program = program

    def _data_of(self, asip: str, symbols: Mapping[str, int]) -> list[int]:
        """Return the first words of data memory, which a program states as constants."""
        count = symbols.get("_data_words", 0)
        if count > self._config.data_words:
            raise ChipError(
                f"the data memory of {asip} is full: the program needs {count} words, and "
                f"{self._config.data_words} fit",
                hint="raise ChipConfig.data_words",
            )
        return [symbols.get(f"_word_{address}", 0) & 0xFFFF for address in range(count)]

    @contextmanager
    def holding(self, program: Executable) -> Iterator[None]:
        """Load a program for a while, in place of the present one."""
        resident = self.program
        self.load(program)
        try:
            yield
        finally:
            self.load(resident)

    def write_data(self, asip: str, address: int, words: Sequence[int]) -> None:
        self._egi.write(asip, "data", *words, offset=address)

    def read_data(self, asip: str, address: int, count: int) -> Sequence[int]:
        return self._egi.read_words(asip, "data", count, offset=address)

    def run(self, max_cycles: int, arguments: Mapping[str, Sequence[int]] | None = None) -> Words:
        """Start each ASIP that has a `main`, and return what PARDOUT sends until all are idle."""
        entries = self.program.entries()
        self._egi.write(None, "reset", 0)
        for asip, address in entries.items():
            self._egi.write(asip, "pc", address)
            pushed = (arguments or {}).get(asip, ())
            if len(pushed) > self._config.stack_depth:
                raise ChipError(f"{len(pushed)} arguments overflow the operand stack of {asip}")
            for argument in pushed:
                self._egi.write(asip, "stack", argument & 0xFFFF)
        self._egi.write(None, "start", sum(1 << ASIPS.index(asip) for asip in entries))
        try:
            stop = self._transport.run(max_cycles)
        finally:
            words = self._transport.collect()  # a broken run's output must not reach the next one
        if stop != "idle":
            raise explain(stop, self._egi, self.program, max_cycles)
        return words

    def wait(self, cycles: int) -> None:
        self._egi.write(None, "reset", 0)
        self._transport.idle(cycles)

    def pop_result(self, asip: str) -> int | None:
        """Return the integer of one or two words that a function has left on the stack, or None."""
        words = [self._egi.read(asip, "stack") for _ in range(self._egi.read(asip, "depth"))]
        if len(words) == 2:
            return signed(words[0]) << 16 | words[1] & 0xFFFF
        return signed(words[0]) if words else None

    def stats(self) -> Stats:
        return stats_of(self.counts(), self._config)

    def counts(self) -> tuple[int, ...]:
        return tuple(self._egi.read_counter(*each) for each in COUNTERS)
