"""These passes simplify the control-flow graph to fewer blocks and jumps."""

from __future__ import annotations

from dataclasses import replace

from vsoc.translate import flow, ir
from vsoc.translate.passes import edit
from vsoc.translate.passes.regions import divergent_blocks


def thread_jumps(function: ir.Function) -> ir.Function:
    """Skip blocks that only jump. A loop keeps its header, so that no two loops become one."""
    function = edit.without_unreachable(function)
    kept = {function.entry, *edit.loops(function)}

    def skip(number: int) -> int:
        block = function.blocks[number]
        while number not in kept and not block.statements and len(block.exit.targets) == 1:
            number = block.exit.targets[0]
            block = function.blocks[number]
        return number

    targets = {number: skip(number) for number in function.blocks}
    blocks = {n: b.redirected(targets) for n, b in function.blocks.items() if targets[n] == n}
    return replace(function, blocks=blocks)


def merge_blocks(function: ir.Function) -> ir.Function:
    """Drop each branch that decides nothing, and join a block to the only one that jumps to it."""
    blocks = dict(function.blocks)
    for number, block in blocks.items():
        test, targets = block.exit.condition, block.exit.targets
        if test and targets[0] == targets[1] and not test.traps:
            blocks[number] = replace(block, exit=ir.jump(targets[0], block.exit.span))
    function = replace(function, blocks=dict(blocks))
    before = flow.predecessors(function.successors())
    divergent = divergent_blocks(function)
    order = edit.order(function)
    for number, next_in_line in reversed(list(zip(order, [*order[1:], None], strict=True))):
        block = blocks[number]
        if len(block.exit.targets) != 1:
            continue
        (target,) = block.exit.targets
        keeps_order = number not in divergent or target == next_in_line
        if len(before[target]) == 1 and target != ir.END and keeps_order:
            merged = blocks.pop(target)
            blocks[number] = ir.Block(
                block.statements + merged.statements, merged.exit, block.depth
            )
    return replace(function, blocks=blocks)
