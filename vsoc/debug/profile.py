"""A profile counts cycles by line of source, and stalls by ASIP and cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from vsoc.debug.source_map import Line, line_at, word_at
from vsoc.isa.code import decode
from vsoc.isa.executable import Executable
from vsoc.isa.table import ASIPS
from vsoc.support.columns import aligned

_CAUSES = {
    "sync": "barrier",
    "post": "mailbox",
    "fetch": "mailbox",
    "start": "remote call",
    "out": "FIFO",
    "gpio": "GPIO",
}
_SHOWN_LINES = 8
_SOURCE_WIDTH = 56


class LineCost(NamedTuple):
    """What one line of source has cost on one ASIP."""

    asip: str
    """"matrix", "simd" or "readout"."""
    file: str
    """The source file, or a routine of the assembler's library, such as `<int_mul>`."""
    line: int
    """The line, from 1; 0 for such a routine."""
    source: str
    """The text of the line."""
    cycles: int
    """Master cycles at work, timed waits included."""
    stalls: int
    """Master cycles spent waiting for something else."""


class CycleCounts:
    """The watch adds to these counts, and a `Profile` reads them."""

    def __init__(self, collect: Callable[[], None]) -> None:
        self.cycles = 0
        self.busy = Counter[tuple[str, Line]]()
        self.stalled = Counter[tuple[str, Line]]()
        self.causes = Counter[tuple[str, str]]()
        self._collect: Callable[[], None] | None = collect

    def update(self) -> None:
        """Have the watch add what the chip has counted since the last time."""
        if self._collect:
            self._collect()

    def close(self) -> None:
        """Take the last counts and let go of the chip, so that the profile can be pickled."""
        self.update()
        self._collect = None

    def add(
        self, program: Executable, costs: Mapping[str, Sequence[tuple[int, int, int]]], cycles: int
    ) -> None:
        """Add a program's costs, each an address with its cycles and the stalls among them."""
        self.cycles += cycles
        for asip, own in costs.items():
            for address, spent, stalls in own:
                place = asip, line_at(program, asip, address)
                self.busy[place] += spent - stalls
                self.stalled[place] += stalls
                if stalls and (decoded := decode(word_at(program, asip, address), asip)):
                    self.causes[asip, _CAUSES[decoded.instruction.name.split("_")[0]]] += stalls


class Profile:
    """From `VSoC.profile`. Print it, or read its parts."""

    def __init__(self, counts: CycleCounts) -> None:
        self._counts = counts

    @property
    def cycles(self) -> int:
        """The master cycles that it covers."""
        self._counts.update()
        return self._counts.cycles

    @property
    def lines(self) -> list[LineCost]:
        """Each line that has run, the busiest first."""
        self._counts.update()
        return [
            LineCost(
                asip, line.file, line.number, line.source, cycles, self._counts.stalled[asip, line]
            )
            for (asip, line), cycles in self._counts.busy.most_common()
        ]

    @property
    def asips(self) -> dict[str, dict[str, int]]:
        """Each ASIP's master cycles: "busy", the stalls by their cause, and "idle"."""
        lines, shares = self.lines, {}
        for asip in ASIPS:
            own = {"busy": sum(each.cycles for each in lines if each.asip == asip)}
            own |= {cause: self._counts.causes[asip, cause] for cause in _CAUSES.values()}
            shares[asip] = own | {"idle": self._counts.cycles - sum(own.values())}
        return shares

    def __str__(self) -> str:
        asips, total = self.asips, max(self._counts.cycles, 1)
        parts = [part for part in asips["simd"] if any(each[part] for each in asips.values())]
        rows = [[asip, *(f"{asips[asip][part] / total:.1%}" for part in parts)] for asip in ASIPS]
        text = [
            aligned([[f"{self._counts.cycles:,} cycles", *parts], *rows], "<" + ">" * len(parts))
        ]
        for asip in ASIPS:
            if own := [each for each in self.lines if each.asip == asip]:
                text.append(_table(asip, own, total))
        return "\n\n".join(text)


def _table(asip: str, lines: list[LineCost], total: int) -> str:
    """Format the costliest lines of an ASIP, with the others as one row."""
    lines = sorted(lines, key=lambda each: -each.cycles - each.stalls)
    if len(lines) > _SHOWN_LINES + 1:
        rest = lines[_SHOWN_LINES:]
        cycles, stalls = sum(each.cycles for each in rest), sum(each.stalls for each in rest)
        others = LineCost(asip, f"{len(rest)} more lines", 0, "", cycles, stalls)
        lines = [*lines[:_SHOWN_LINES], others]
    rows = [
        [
            str(Line(each.file, each.line, "")),
            f"{each.cycles:,}",
            f"{each.cycles / total:.1%}",
            f"{each.stalls:,}" if each.stalls else "",
            each.source[: _SOURCE_WIDTH - 3] + "..."
            if len(each.source) > _SOURCE_WIDTH
            else each.source,
        ]
        for each in lines
    ]
    return aligned([[asip, "busy", "", "stalled", ""], *rows], "<>>><")
