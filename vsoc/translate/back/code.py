"""These instructions name virtual registers and stack slots, which are allocated later."""

from __future__ import annotations

from dataclasses import dataclass

from vsoc.support.diagnostics import Span
from vsoc.support.properties import cached_property


@dataclass(frozen=True)
class Register:
    """A register is one byte of a per-column value."""

    owner: str
    byte: int = 0


@dataclass(frozen=True)
class Side:
    """This is a neighbour's register."""

    register: Register
    side: str


@dataclass(frozen=True)
class Slot:
    """A slot is a variable in the function's frame, which lies on the operand stack."""

    owner: str


Location = Register | Slot
Operand = Location | Side | int | str

FLAGS = Register("$flags")

# These mnemonics are no instructions.
LABEL = "[]"
INLINE = "{}"  # text
NOTHING = "nothing"  # only reads or writes
ENTER, RETURN = "enter", "return"  # the number of parameters; of results
COPY = "copy"  # slot, slot
SELECT = "select"  # n registers, n sources where the condition holds, n others, the condition
TEST = "test"  # `pe.cmp 0, a` for an a of 0 or 1, of whose flags only C is wanted
REPEAT = "repeat"  # the end of a hardware loop


def location_of(operand: Operand) -> Location | None:
    if isinstance(operand, Side):
        return operand.register
    return operand if isinstance(operand, Register | Slot) else None


@dataclass(frozen=True)
class Instruction:
    """An instruction writes its first `outs` operands, and reads the others."""

    mnemonic: str
    operands: tuple[Operand, ...]
    span: Span
    outs: int = 0
    also_reads: tuple[Location, ...] = ()
    also_writes: tuple[Location, ...] = ()
    removable: bool = False
    """Whether it has no effect but to write."""
    conditional: bool = False
    """Whether it is under a `pe.if` within its block, so that other columns keep what they had."""
    depth: int = 0
    """The items on the operand stack above the frame, before it."""
    pops: int = 0
    pushes: int = 0
    words: int = 0
    """The length of a user's inline text."""
    target: str | None = None
    """The label that it may go to."""
    clobbers: frozenset[int] | None = frozenset()
    """The PE registers that a callee uses. None if they are not known, because it is recursive."""

    @cached_property
    def reads(self) -> frozenset[Location]:
        read = self.operands[0 if self.conditional else self.outs :]
        return frozenset([*filter(None, map(location_of, read)), *self.also_reads])

    @cached_property
    def writes(self) -> frozenset[Location]:
        written = filter(None, map(location_of, self.operands[: self.outs]))
        return frozenset([*written, *self.also_writes])

    def __str__(self) -> str:
        return f"{self.mnemonic} {', '.join(map(str, self.operands))}".rstrip()


@dataclass
class CodeBlock:
    instructions: list[Instruction]
    targets: tuple[int, ...]
    span: Span
    condition: str | None = None
    """For a branch by activity, the PE condition that leads to the first target."""
    kind: str = "plain"
    """The kind of its ir.Exit."""
    acts_on_asip: bool = False
    """Whether it does anything that switching all PEs off would not prevent."""
    nesting: int = 0
    """How many loops are around it."""


_OPPOSITES = [("always", "never"), ("eq", "ne"), ("lt", "ge"), ("le", "gt")]
_OPPOSITES += [("ltu", "geu"), ("leu", "gtu")]
OPPOSITE = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES}
CARRY, NO_CARRY = "ltu", "geu"


class Code:
    """This collects instructions, and counts the items above the frame."""

    def __init__(self, span: Span) -> None:
        self.instructions: list[Instruction] = []
        self.span = span
        self.depth = 0

    def add(self, mnemonic: str, *operands: Operand, **details: object) -> None:
        details = {"span": self.span, "depth": self.depth} | details
        instruction = Instruction(mnemonic, operands, **details)  # type: ignore[arg-type]
        self.instructions.append(instruction)
        self.depth += instruction.pushes - instruction.pops

    def trap_unless(self, test: str, number: int, span: Span) -> None:
        """Add a trap, which the jump `test` skips after taking the top of the stack."""
        self.add(INLINE, f"{test} fine\ntrap {number}\n[fine]", pops=1, span=span)


DIVISION_BY_ZERO, BAD_INDEX = 0, 1
