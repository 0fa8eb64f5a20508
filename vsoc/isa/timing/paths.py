"""A path is the state of an ASIP along one way through its code, or along several that have met."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from vsoc.isa.timing.ranges import ANY, Range, hull, widened

CALL = -1
DARK, TIMED, OPEN = range(3)
"""What may be gathering light: no row, rows that `row.wait` waits for, or any."""


class Frame(NamedTuple):
    """A frame is an entry of the return stack."""

    resume: int
    end: int = CALL
    iteration: Range = (0, 0)
    trip_count: Range = (0, 0)


@dataclass(slots=True)
class Path:
    pc: int
    stack: list[Range] = field(default_factory=list)
    frames: tuple[Frame, ...] = ()
    memory: dict[int, Range] = field(default_factory=dict)
    """The words of which something is known. Paths share it, so it is replaced and not changed."""
    light: int = DARK
    # Since the last event:
    low: int = 0
    high: float = 0
    touched: int = 0
    may_have_sent: bool = False
    went_back: bool = False

    def copy(self) -> Path:
        return replace(self, stack=self.stack[:])

    def spend(self, low: int, high: float) -> None:
        self.low += low
        self.high += high

    def store(self, first: int, last: int, value: Range) -> None:
        """Write to one of the addresses from `first` to `last`."""
        memory = self.memory
        if first != last:
            self.memory = {at: old for at, old in memory.items() if not first <= at <= last}
        elif memory.get(first, ANY) != value:
            self.memory = memory | {first: value}
            if value == ANY:
                del self.memory[first]

    def join_key(self) -> tuple[int, ...]:
        """Return a key that is equal for paths that can be joined, and sorts as the code runs."""
        outer = (
            part for frame in self.frames for part in (frame.resume - 1, frame.iteration[0], 0)
        )
        return *outer, self.pc, -1, len(self.stack)

    def site(self) -> tuple[object, ...]:
        """Return where the path is, in whichever iteration of its loops."""
        return *(frame.resume for frame in self.frames), self.pc, len(self.stack)

    def values(self) -> object:
        return self.stack, self.frames, self.memory, self.light

    def joined(self, other: Path, combine: Callable[[Range, Range], Range] = hull) -> Path:
        """Return a path that covers both. Their frames must differ only in the iterations."""
        return Path(
            self.pc,
            list(map(combine, self.stack, other.stack))
            if len(self.stack) == len(other.stack)
            else [],
            tuple(
                a._replace(
                    iteration=combine(a.iteration, b.iteration),
                    trip_count=combine(a.trip_count, b.trip_count),
                )
                for a, b in zip(self.frames, other.frames, strict=True)
            ),
            {
                address: combine(value, other.memory[address])
                for address, value in self.memory.items()
                if address in other.memory
            },
            max(self.light, other.light),
            min(self.low, other.low),
            max(self.high, other.high),
            self.touched | other.touched,
            self.may_have_sent or other.may_have_sent,
            self.went_back or other.went_back,
        )

    def widened(self, other: Path) -> Path:
        """Return a path that covers both, and that can be widened only a few more times."""
        return self.joined(other, widened)

    def pop(self, count: int) -> list[Range]:
        """Pop items, and return them deepest first. Those under the known stack have any value."""
        stack = self.stack
        if count > len(stack):
            stack[:0] = [ANY] * (count - len(stack))
        items = stack[len(stack) - count :]
        del stack[len(stack) - count :]
        return items
