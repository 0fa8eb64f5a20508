"""These are the steps from a finished function to its instructions."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from vsoc.translate import ir
from vsoc.translate.back.allocate import allocate_registers, allocate_slots, remove_dead_code
from vsoc.translate.back.code import Instruction, Location
from vsoc.translate.back.layout import lay_out, physical_blocks
from vsoc.translate.back.lower import Clobbers, ProgramSymbols, lower
from vsoc.translate.back.pe_peephole import propagate_copies
from vsoc.translate.back.render import with_registers, with_slots
from vsoc.translate.back.stack_peephole import keep_on_stack, work_in_place
from vsoc.translate.passes import edit
from vsoc.translate.passes.regions import divergent_in, find_regions


class RegisterFile(NamedTuple):
    shared: Mapping[Location, int]
    avoided: Collection[int]
    size: int
    clobbers: Clobbers


def compile_function(
    function: ir.Function,
    program_symbols: ProgramSymbols,
    registers: RegisterFile,
    *,
    optimise: bool,
) -> tuple[list[Instruction], frozenset[int]]:
    """Return a function's instructions, and the PE registers that it uses."""
    regions = find_regions(function)
    blocks = remove_dead_code(lower(function, regions, program_symbols, registers.clobbers))
    if optimise:  # after that removal, because a dead instruction would hide what the flags hold
        headers, divergent = edit.loops(function), divergent_in(regions)
        blocks = remove_dead_code(
            propagate_copies(blocks, edit.order(function), headers, divergent)
        )
    colours = allocate_registers(blocks, registers.shared, registers.avoided, registers.size)
    code = with_registers(lay_out(function.entry, blocks, regions), colours)
    if optimise:
        code = keep_on_stack(code)
    code = with_slots(code, allocate_slots(physical_blocks(code), function.parameters))
    return work_in_place(code) if optimise else code, frozenset(colours.values())
