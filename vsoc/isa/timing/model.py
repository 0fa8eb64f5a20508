"""The timing model says what each instruction touches, and what it waits for."""

from __future__ import annotations

from enum import IntFlag
from typing import NamedTuple

from vsoc.asm.link.image import Attribute, Image
from vsoc.isa.code import Decoded, decode
from vsoc.isa.host import Machine
from vsoc.isa.table import Instruction
from vsoc.isa.timing.ranges import ANY, Range
from vsoc.support.arithmetic import ceil_div
from vsoc.support.diagnostics import Error, Span


def dividers(machine: Machine) -> tuple[int, int, int]:
    return machine.matrix_divider, machine.simd_divider, machine.readout_divider


class Uses(IntFlag):
    NOTHING = 0
    STACK = 1
    """The operand stack, and the data memory, which is reached only through it."""
    PES = 2
    CHARGE = 4
    LATCH = 8
    PIXELS = 16
    PINS = 32


SHARED = Uses.CHARGE | Uses.LATCH | Uses.PIXELS | Uses.PINS
WAITS = {
    "sync": "barrier",
    "post": "post",
    "fetch": "fetch",
    "start": "start",
    "row.wait": "exposure",
    "gpio.rise": "edge",
    "gpio.fall": "edge",
}
COLUMNS_PER_WORD = {"out.words": 1, "out.bytes": 2, "out.flags": 16}
SENDS = ("out", "out.sparse", *COLUMNS_PER_WORD)
_USES = {
    "row.pulse": Uses.PIXELS | Uses.CHARGE,
    "row": Uses.PIXELS,
    "pe.latch": Uses.PES | Uses.LATCH,
    "pe": Uses.PES,
    "col": Uses.PES | Uses.CHARGE,
    "bus": Uses.LATCH,
    "out": Uses.LATCH,
    "gpio.in": Uses.PINS,
    "gpio.out": Uses.PINS,
}


def uses(instruction: Instruction) -> Uses:
    """Return the parts of the chip that an instruction may touch."""
    mnemonic = instruction.mnemonic
    stack = Uses.STACK if instruction.stack.strip() != "--" else Uses.NOTHING
    if instruction.group == "base" or mnemonic in (*WAITS, "out"):
        return stack
    return stack | _USES.get(mnemonic, _USES.get(mnemonic.partition(".")[0], ~Uses.NOTHING))


def is_event(instruction: Instruction) -> bool:
    return instruction.mnemonic in (*WAITS, *SENDS, "row.expose.for")


class Event(NamedTuple):
    """An event is an instruction whose timing depends on the rest of the chip, or affects it."""

    kind: str
    """One of WAITS' kinds; or send, scan, expose or finish."""
    site: int
    low: int
    high: float
    """Bounds on the ASIP's own cycles since the event before."""
    peer: int = 0
    """An ASIP's index, or for a barrier, a bit for each member."""
    amount: Range = (0, 0)
    """The words or hits that it sends, the time that it exposes, or the value that it passes."""
    may_have_sent: bool = False
    """Whether words went to the FIFO since the event before, on some paths."""


def own_cycles(kind: str, amount: Range, machine: Machine) -> Range:
    """Return the range of cycles that an event takes if it need not wait."""
    if kind == "scan":
        return amount[0] + 1, amount[1] + 1
    if kind == "send":
        low, high = (max(1, ceil_div(words, machine.bus_words)) for words in amount)
        return low, high
    return 1, 1


class Code:
    """This is an ASIP's program, decoded."""

    def __init__(self, asip: str, image: Image) -> None:
        self.asip = asip
        self.image = image
        self.decoded: list[Decoded | None] = [decode(word, asip) for word in image.words]
        self.leaders = {address for _, address in image.labels}
        """Where control may arrive other than from the instruction before."""
        for address, each in enumerate(self.decoded):
            if each and each.instruction.flow != "next":
                self.leaders |= {address + 1, address + 1 if each.target is None else each.target}
        self._placed = {at: each for each in image.placed for at in range(each.address, each.end)}

    def declared_trip_counts(self) -> dict[int, Range]:
        """Return the range that each `.attribute turns` gives its first loop, by address."""
        trip_counts: dict[int, Range] = {}
        open_ones: set[object] = set()
        for address, decoded in enumerate(self.decoded):
            placed = self._placed.get(address)
            promises = (
                [each for each in placed.attributes if each.name == "turns"] if placed else []
            )
            open_ones &= set(promises)
            if promises and decoded and decoded.instruction.flow == "loop":
                if promises[-1] not in open_ones:
                    trip_counts[address] = _declared_range(promises[-1])
                open_ones.update(promises)
        return trip_counts

    def stands_alone(self, address: int) -> bool:
        """Return whether a word is a node of its own, and not part of a table."""
        return address in self._placed and len(self._placed[address].words) == 1

    def span(self, address: int) -> Span | None:
        return self._placed[address].span if address in self._placed else None


def _declared_range(promise: Attribute) -> Range:
    match promise.value:
        case int(count) if 0 <= count <= ANY[1]:
            return count, count
        case (int(least), int(most)) if 0 <= least <= most <= ANY[1]:
            return least, most
    raise Error("turns is a count from 0 to 32767, or a pair (least, most)", promise.span)
