"""Instructions whose registers and stack slots are still to be chosen."""

from __future__ import annotations

from dataclasses import dataclass, field

from vsoc.support.diagnostics import Span


@dataclass(frozen=True)
class Register:
    """One byte of a per-column value."""

    owner: str
    byte: int = 0


@dataclass(frozen=True)
class Slot:
    """A variable in the function's frame, which lies on the operand stack."""

    owner: str
    above: int = field(default=0, compare=False)
    """How many items lie on top of the frame at this point, not counting one being stored."""


@dataclass(frozen=True)
class FrameSize:
    """An operand: the number of slots, less this many."""

    less: int = 0


Location = Register | Slot
Operand = Location | FrameSize | int | str

FLAGS = Register("$flags")
PIXEL = (Register("pe.pixel", 0), Register("pe.pixel", 1))
"""Always in r0 and r1."""


@dataclass(frozen=True)
class Instruction:
    mnemonic: str
    operands: tuple[Operand, ...]
    span: Span
    reads: frozenset[Location] = frozenset()
    writes: frozenset[Location] = frozenset()
    removable: bool = False
    """Whether it has no effect but to write."""

    def __str__(self) -> str:
        return f"{self.mnemonic} {', '.join(map(str, self.operands))}"


# Two mnemonics that are no instructions: a label, and the text of an iasm().
LABEL, INLINE = "[]", "{}"


@dataclass
class CodeBlock:
    instructions: list[Instruction]
    targets: tuple[int, ...]
    span: Span
    condition: str | None = None
    """For a branch by activity, the PE condition that leads to the first target."""
    acts_on_asip: bool = False
    """Whether it does anything that switching all PEs off would not prevent."""


_OPPOSITES = [("always", "never"), ("eq", "ne"), ("lt", "ge"), ("le", "gt")]
_OPPOSITES += [("ltu", "geu"), ("leu", "gtu")]
OPPOSITE = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES}
