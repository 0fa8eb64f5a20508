"""Cycles by line of source, and stalls by ASIP and cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from vsoc.debug.places import Line, line_at, word_at
from vsoc.isa.code import decode
from vsoc.isa.program import Program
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
    """From 1; 0 for such a routine."""
    source: str
    """The text of the line."""
    cycles: int
    """Master cycles at work, timed waits included."""
    stalls: int
    """Master cycles spent waiting for something else."""


class Profile:
    """From `VSoC.profile`. Print it, or read its parts."""

    def __init__(self, update: Callable[[], None]) -> None:
        self._update = update
        self._cycles = 0
        self._busy = Counter[tuple[str, Line]]()
        self._stalled = Counter[tuple[str, Line]]()
        self._causes = Counter[tuple[str, str]]()

    @property
    def cycles(self) -> int:
        """The master cycles that it covers."""
        self._update()
        return self._cycles

    @property
    def lines(self) -> list[LineCost]:
        """Each line that has run, the busiest first."""
        self._update()
        return [
            LineCost(asip, line.file, line.number, line.source, cycles, self._stalled[asip, line])
            for (asip, line), cycles in self._busy.most_common()
        ]

    @property
    def asips(self) -> dict[str, dict[str, int]]:
        """Each ASIP's master cycles: "busy", the stalls by their cause, and "idle"."""
        lines, shares = self.lines, {}
        for asip in ASIPS:
            own = {"busy": sum(each.cycles for each in lines if each.asip == asip)}
            own |= {cause: self._causes[asip, cause] for cause in _CAUSES.values()}
            shares[asip] = own | {"idle": self._cycles - sum(own.values())}
        return shares

    def __str__(self) -> str:
        asips, total = self.asips, max(self._cycles, 1)
        parts = [part for part in asips["simd"] if any(each[part] for each in asips.values())]
        rows = [[asip, *(f"{asips[asip][part] / total:.1%}" for part in parts)] for asip in ASIPS]
        text = [aligned([[f"{self._cycles:,} cycles", *parts], *rows], "<" + ">" * len(parts))]
        for asip in ASIPS:
            if own := [each for each in self.lines if each.asip == asip]:
                text.append(_table(asip, own, total))
        return "\n\n".join(text)

    def _add(
        self, program: Program, costs: Mapping[str, Sequence[tuple[int, int, int]]], cycles: int
    ) -> None:
        self._cycles += cycles
        for asip, own in costs.items():
            for address, spent, stalls in own:
                place = asip, line_at(program, asip, address)
                self._busy[place] += spent - stalls
                self._stalled[place] += stalls
                if stalls and (decoded := decode(word_at(program, asip, address), asip)):
                    self._causes[asip, _CAUSES[decoded.instruction.name.split("_")[0]]] += stalls

    def _close(self) -> None:
        self._update()
        self._update = type(None)  # does nothing, and can be pickled


def _table(asip: str, lines: list[LineCost], total: int) -> str:
    lines = sorted(lines, key=lambda each: -each.cycles - each.stalls)
    if rest := lines[_SHOWN_LINES + 1 :] and lines[_SHOWN_LINES:]:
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
            if each.source[_SOURCE_WIDTH:]
            else each.source,
        ]
        for each in lines
    ]
    return aligned([[asip, "busy", "", "stalled", ""], *rows], "<>>><")
