"""The cost of a chip's work follows from the counters that EGI reads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from vsoc.config import ChipConfig
from vsoc.isa.table import ASIPS

_OPERATIONS = ("pe_operations", "column_steps", "pixel_reads", "pixel_writes")
COUNTERS = (
    *((None, name) for name in ("cycles", "words_out", "frames", "latency", *_OPERATIONS)),
    *((asip, name) for asip in ASIPS for name in ("instructions", "stalls")),
)
"""The counters, in the order in which snapshots store them."""


@dataclass(frozen=True)
class Stats:
    """Counts since power-on. Subtract two to get those of the time between."""

    cycles: int
    """Cycles of the master clock."""
    seconds: float
    """Simulated time."""
    bytes_out: int
    """Bytes sent over PARDOUT."""
    stalls: dict[str, int]
    """By ASIP: master cycles spent waiting at barriers, mailboxes, GPIO or a full FIFO."""
    instructions: dict[str, int]
    """By ASIP: instructions completed."""
    frames: int
    """Runs that have read a row and come to their end."""
    operations: dict[str, int]
    """What the energy estimate counts besides instructions and bytes."""
    energy_by_part: dict[str, float]
    """Joules of "asips", "pes", "columns", "pixels", "output" and "static"."""
    _total_latency: float = field(repr=False)

    @property
    def frame_rate(self) -> float:
        """Frames in a simulated second."""
        return _ratio(self.frames, self.seconds)

    @property
    def latency(self) -> float:
        """Mean seconds from the end of the first row's exposure to the end of its frame."""
        return _ratio(self._total_latency, self.frames)

    @property
    def bandwidth(self) -> float:
        """Bytes over PARDOUT in a simulated second."""
        return _ratio(self.bytes_out, self.seconds)

    @property
    def energy(self) -> float:
        """Joules, as estimated with the configuration's coefficients."""
        return sum(self.energy_by_part.values())

    @property
    def power(self) -> float:
        """Mean watts."""
        return _ratio(self.energy, self.seconds)

    def __sub__(self, earlier: Stats) -> Stats:
        if not isinstance(earlier, Stats):
            return NotImplemented
        names = (each.name for each in fields(self))
        return Stats(*(_minus(getattr(self, name), getattr(earlier, name)) for name in names))

    def __str__(self) -> str:
        stalls = ", ".join(f"{asip} {cycles:,}" for asip, cycles in self.stalls.items())
        counts = (
            f"{self.cycles:,} cycles ({self.seconds * 1e3:.3f} ms simulated), "
            f"{self.bytes_out:,} bytes out; stalls: {stalls}"
        )
        if self.frames < 1:
            return counts
        noun = "frames" if self.frames > 1 else "frame"
        return (
            f"{counts}\n{self.frames:,} {noun} at {self.frame_rate:,.1f} a "
            f"second, latency {_prefixed(self.latency, 's')}, {_prefixed(self.bandwidth, 'B/s')}; "
            f"estimated {_prefixed(self.energy / self.frames, 'J')} a frame, "
            f"{_prefixed(self.power, 'W')}"
        )


def stats_of(counts: Sequence[int], config: ChipConfig) -> Stats:
    """Return the statistics for these values of COUNTERS."""
    counter, cost = dict(zip(COUNTERS, counts, strict=True)), config.energy
    cycles, bytes_out = counter[None, "cycles"], 2 * counter[None, "words_out"]
    instructions = {asip: counter[asip, "instructions"] for asip in ASIPS}
    operations = {name: counter[None, name] for name in _OPERATIONS}
    return Stats(
        cycles=cycles,
        seconds=cycles / config.clock_hz,
        bytes_out=bytes_out,
        stalls={asip: counter[asip, "stalls"] for asip in ASIPS},
        instructions=instructions,
        frames=counter[None, "frames"],
        operations=operations,
        energy_by_part={
            "asips": cost.instruction * sum(instructions.values()),
            "pes": cost.pe_operation * operations["pe_operations"],
            "columns": cost.column_step * operations["column_steps"],
            "pixels": cost.pixel_read * operations["pixel_reads"]
            + cost.pixel_write * operations["pixel_writes"],
            "output": cost.byte_out * bytes_out,
            "static": cost.static_watts * cycles / config.clock_hz,
        },
        _total_latency=counter[None, "latency"] / config.clock_hz,
    )


def _minus(later: Any, earlier: Any) -> Any:
    if isinstance(later, dict):
        return {name: later[name] - earlier[name] for name in later}
    return later - earlier


def _ratio(amount: float, base: float) -> float:
    return amount / base if base else 0.0


def _prefixed(value: float, unit: str) -> str:
    """Format a quantity with three digits and an SI prefix."""
    for power, prefix in zip(range(9, -15, -3), [*"GMk", "", *"munp"], strict=True):
        if value >= 0.9995 * 10.0**power:
            return f"{value / 10.0**power:.3g} {prefix}{unit}"
    return f"{value:.3g} {unit}"
