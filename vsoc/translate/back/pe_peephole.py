"""Copy propagation on PE code reads a constant, an original or a neighbour where it is.

What it knows holds for each column on its own path, as a column that is off keeps its registers and
flags. Only what involves a neighbour needs all columns, and is not carried out of a block.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from vsoc.translate.back.code import (
    CARRY,
    FLAGS,
    TEST,
    CodeBlock,
    Instruction,
    Operand,
    Register,
    Side,
    location_of,
)

_Copies = dict[Register, Operand]
"""What each register equals. FLAGS stands for the carry."""


def propagate_copies(
    blocks: Mapping[int, CodeBlock],
    order: Sequence[int],
    forget_at: Collection[int],
    divergent: set[int],
) -> dict[int, CodeBlock]:
    """Propagate copies. `forget_at` are loop headers, and `divergent` blocks have columns off."""
    arriving: dict[int, _Copies] = {}
    result = dict(blocks)
    for number in order:
        copies = {} if number in forget_at else dict(arriving.get(number, {}))
        everywhere: set[Register] = set()  # the copies that all columns have made
        instructions = []
        for old in blocks[number].instructions:
            new = _with_originals(old, copies, everywhere)
            if new.mnemonic != TEST or copies.get(FLAGS) != new.operands[0]:
                instructions.append(new)
                copies = _after(new, copies)
                if number not in divergent:
                    everywhere |= copies.keys() & new.writes
        result[number] = replace(blocks[number], instructions=instructions)
        own = {register: each for register, each in copies.items() if not isinstance(each, Side)}
        for target in blocks[number].targets:
            known = arriving.get(target, own)
            arriving[target] = {each: to for each, to in own.items() if known.get(each) == to}
    return result


def _with_originals(old: Instruction, copies: _Copies, everywhere: set[Register]) -> Instruction:
    """Return an instruction that reads the originals in place of their copies."""
    outs = old.operands[: old.outs]

    def original(operand: Operand) -> Operand:
        if isinstance(operand, Side) and operand.register in everywhere:
            source = copies.get(operand.register)
            if isinstance(source, Register | int):
                return Side(source, operand.side) if isinstance(source, Register) else source
        if isinstance(operand, Register) and not (old.conditional and operand in outs):
            return copies.get(operand, operand)
        return operand

    if copies.keys().isdisjoint(old.reads):
        return old
    return replace(old, operands=(*outs, *map(original, old.operands[old.outs :])))


def _after(instruction: Instruction, copies: _Copies) -> _Copies:
    """Return the copies that still hold after an instruction, and those that it makes."""
    written = instruction.writes
    if instruction.mnemonic == "call":  # its registers are free for the callee, not for a copy
        return {}
    if not written:
        return copies
    copies = {
        register: source
        for register, source in copies.items()
        if register not in written and location_of(source) not in written
    }
    match instruction.mnemonic, instruction.operands:
        case _ if instruction.conditional:
            pass
        case "pe.mov", (Register() as to, source) if location_of(source) != to:
            copies[to] = source
        case "pe.set", (Register() as to, condition) if condition == CARRY:
            copies[FLAGS] = to
    return copies
