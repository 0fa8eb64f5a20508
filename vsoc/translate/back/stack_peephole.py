"""These peephole passes save moves between the top of the operand stack and the frame under it."""

from __future__ import annotations

from dataclasses import replace

from vsoc.translate.back.allocate import live_after_each
from vsoc.translate.back.code import LABEL, Instruction
from vsoc.translate.back.layout import ends_block, physical_blocks


def keep_on_stack(code: list[Instruction]) -> list[Instruction]:
    """Leave on the stack each value that is put in its slot only to be picked once."""
    result: list[Instruction] = []
    for instructions, live in live_after_each(physical_blocks(code)):
        kept: list[Instruction | None] = list(instructions)
        for index in reversed(range(len(kept))):
            put = kept[index]
            if put and put.mnemonic == "put":
                _leave_on_stack(kept, index, put, live)
        result += filter(None, kept)
    return result


def _leave_on_stack(
    code: list[Instruction | None], start: int, put: Instruction, live: list[set[object]]
) -> None:
    """Remove the `put` at `start` and its one `pick`, if nothing between needs the stack there."""
    slot, floor = put.operands[0], put.depth - 1
    if slot not in live[start]:
        code[start] = replace(put, mnemonic="drop", operands=(1,), outs=0)
        return
    for end in range(start + 1, len(code)):
        each = code[end]
        if each is None:
            continue
        if slot in each.reads | each.writes:
            if each.mnemonic != "pick" or slot in live[end] or each.depth - floor not in (0, 1):
                return
            swap = Instruction("swap", (), each.span, depth=each.depth + 1, pops=2, pushes=2)
            code[start], code[end] = None, swap if each.depth > floor else None
            for index in range(start + 1, end):
                if between := code[index]:
                    code[index] = replace(between, depth=between.depth + 1)
            return
        if each.depth - each.pops < floor:
            return


def work_in_place(code: list[Instruction]) -> list[Instruction]:
    """Work on the frame's top slot without a copy, since it is also the stack's top.

    After allocation: `pick 0 ... put 0` and `reserve 1 ... put 0` become `...`.
    """
    code = list(code)
    index = 0
    while index < len(code):
        if not _shortened(code, index):
            index += 1
    return code


def _shortened(code: list[Instruction], start: int) -> bool:
    """Apply `work_in_place` to the sequence that begins at `start`, and return whether it fit."""
    first = code[start]
    is_copy = (first.mnemonic, first.operands, first.pops) == ("pick", (0,), 0)
    if not is_copy and first.mnemonic != "reserve":
        return False
    height = int(is_copy)  # above the slot
    between: list[Instruction] = []
    for end in range(start + 1, len(code)):
        each = code[end]
        (n,) = each.operands if each.mnemonic in ("pick", "put", "slide") else (None,)
        if height == 1 and ((each.mnemonic, n) == ("put", 0) or each.mnemonic == "slide"):
            opening = [] if is_copy else _one_less(first)
            code[start : end + 1] = [*opening, *between, *_one_less(each)]
            return True
        if each.mnemonic == LABEL or ends_block(each) or each.mnemonic in ("slide", "drop"):
            return False
        if isinstance(n, int) and each.pops == (each.mnemonic == "put"):  # one of the frame's
            if n == height - each.pops:
                return False
            each = replace(each, operands=(n - (n > height - each.pops),))
        if each.pops > height:
            return False
        height += each.pushes - each.pops
        between.append(each)
    return False


def _one_less(instruction: Instruction) -> list[Instruction]:
    (count,) = instruction.operands
    assert isinstance(count, int)
    return [replace(instruction, operands=(count - 1,))] if count > 1 else []
