"""The tools that read a finished program decode its words into instructions again."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from vsoc.isa.table import OPCODE_SHIFT, Instruction, table


class Decoded(NamedTuple):
    instruction: Instruction
    codes: tuple[int, ...]
    """Its operands, as they stand in the word."""

    @property
    def target(self) -> int | None:
        """The address that it names."""
        kinds = [each.kind.name for each in self.instruction.operands]
        return self.codes[0] if kinds == ["target"] else None

    def stack_effect(self) -> tuple[int, int]:
        """Return how many items it pops and pushes."""
        n = self.codes[0] if self.codes else 0
        return self.instruction.pops.given(n), self.instruction.pushes.given(n)


@lru_cache(maxsize=4096)
def decode(word: int, asip: str) -> Decoded | None:
    """Return a word's instruction and operands, or None if that ASIP would trap on it."""
    instruction = table().by_opcode.get(word >> OPCODE_SHIFT)
    if instruction is None or not instruction.runs_on(asip):
        return None
    operands = instruction.operands
    codes = tuple((word & each.mask) >> each.shift for each in operands)
    stray = word & ~sum(each.mask for each in operands) & ((1 << OPCODE_SHIFT) - 1)
    if stray or any(code >= each.kind.codes for each, code in zip(operands, codes, strict=True)):
        return None
    return Decoded(instruction, codes)
