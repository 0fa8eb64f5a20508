"""The disassembler turns machine code into text that assembles to the same bits."""

from __future__ import annotations

from collections.abc import Container, Iterable

from vsoc.isa.code import decode


def disassemble_word(word: int, asip: str, labelled: Container[int] = ()) -> str:
    """Return the instruction, or `.word` for what that ASIP would trap on."""
    decoded = decode(word, asip)
    if decoded is None:
        return f".word {word:#010x}"
    instruction = decoded.instruction
    if decoded.target is not None and decoded.target in labelled:
        return f"{instruction.mnemonic} at_{decoded.target}"
    operands = zip(instruction.operands, decoded.codes, strict=True)
    texts = ", ".join(each.kind.spell(code) for each, code in operands)
    return f"{instruction.mnemonic} {texts}".strip()


def disassemble(words: Iterable[int], asip: str) -> str:
    """Return a whole program as text.

    The addresses that instructions name get labels, so that the text can be edited.
    """
    words = list(words)
    targets = (decoded.target for word in words if (decoded := decode(word, asip)))
    labelled = {target for target in targets if target is not None and target <= len(words)}
    lines = [f'[:{asip}] .import "asip_{asip}"', f"[main:{asip}] {{"]
    for address in range(len(words) + 1):
        if address in labelled:
            lines.append(f"[at_{address}]")
        if address < len(words):
            word = words[address]
            text = disassemble_word(word, asip, labelled)
            lines.append(f"  {text:<32}; {address:4}  {word:08x}")
    return "\n".join([*lines, "}\n"])
