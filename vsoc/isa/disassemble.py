"""Machine code to assembler text that gives the same bits again."""

from __future__ import annotations

from collections.abc import Iterable

from vsoc.isa.table import OPCODE_SHIFT, table


def disassemble_word(word: int, asip: str) -> str:
    """The instruction, or `.word` for what that ASIP would trap on."""
    instruction = table().by_opcode.get(word >> OPCODE_SHIFT)
    if instruction is not None and instruction.runs_on(asip):
        operands = [(each.kind, (word & each.mask) >> each.shift) for each in instruction.operands]
        used = sum(each.mask for each in instruction.operands)
        stray = word & ~used & ((1 << OPCODE_SHIFT) - 1)
        if not stray and all(code < kind.codes for kind, code in operands):
            texts = ", ".join(kind.spell(code) for kind, code in operands)
            return f"{instruction.mnemonic} {texts}".strip()
    return f".word {word:#010x}"


def disassemble(words: Iterable[int], asip: str) -> str:
    lines = [
        f"  {disassemble_word(word, asip):<32}; {address:4}  {word:08x}"
        for address, word in enumerate(words)
    ]
    return "\n".join([f'[:{asip}] .import "asip_{asip}"', f"[main:{asip}] {{", *lines, "}\n"])
