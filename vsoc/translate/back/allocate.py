"""PE registers and frame slots are chosen by colouring the interference graph.

PE registers are allocated on the function's own graph, because a column that is switched off does
not see the paths that it does not take. Slots are allocated on the code as the ASIP runs it.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from vsoc.translate import ir
from vsoc.translate.back.code import (
    COPY,
    FLAGS,
    SELECT,
    CodeBlock,
    Instruction,
    Location,
    Register,
    Side,
    Slot,
    location_of,
)
from vsoc.translate.errors import TranslationError

Blocks = Mapping[int, CodeBlock]
_NEEDS_NO_FLAGS = (None, "always", "never")


class OutOfRegisters(TranslationError):
    """A function has more PE values at once than the PEs have registers."""


def _liveness(blocks: Blocks) -> dict[int, set[Location]]:
    """Return what is live at the end of each block. The reads of dead instructions do not count."""
    at_start: dict[int, set[Location]] = {number: set() for number in blocks}
    at_end: dict[int, set[Location]] = {}
    changed = True
    while changed:
        changed = False
        for number, block in reversed(list(blocks.items())):
            live: set[Location] = set() if block.condition in _NEEDS_NO_FLAGS else {FLAGS}
            live.update(*(at_start[target] for target in block.targets))
            if live != at_end.get(number):
                at_end[number], changed = set(live), True
                for _ in _needed_backward(block, live):
                    pass
                at_start[number] = live
    return at_end


def _needed_backward(block: CodeBlock, live: set[Location]) -> Iterator[Instruction]:
    """Yield the needed instructions, last first. With each, `live` holds what is live after it."""
    for instruction in reversed(block.instructions):
        if instruction.removable and live.isdisjoint(instruction.writes):
            continue
        if instruction.mnemonic == SELECT:
            instruction = _live_part(instruction, live)
        yield instruction
        live -= instruction.writes
        live |= instruction.reads


def _live_part(select: Instruction, live: set[Location]) -> Instruction:
    """Return a SELECT without the bytes whose results are dead."""
    count, operands = select.outs, select.operands
    wanted = [index for index in range(count) if operands[index] in live]
    parts = (operands[part * count + index] for part in range(3) for index in wanted)
    return replace(select, operands=(*parts, operands[-1]), outs=len(wanted))


def live_after_each(blocks: Blocks) -> Iterator[tuple[list[Instruction], list[set[Any]]]]:
    """Yield for each block its needed instructions, and the slots that are live after each."""
    at_end = _liveness(blocks)
    for number, block in blocks.items():
        live = at_end[number]
        pairs = [
            (instruction, {each for each in live if isinstance(each, Slot)})
            for instruction in _needed_backward(block, live)
        ][::-1]
        yield [instruction for instruction, _ in pairs], [slots for _, slots in pairs]


def remove_dead_code(blocks: Blocks) -> dict[int, CodeBlock]:
    """Remove the instructions whose results are dead, and the scopes that this leaves empty."""
    at_end, result, emptied = _liveness(blocks), {}, False
    for number, block in blocks.items():
        needed: list[Instruction] = []
        for instruction in _needed_backward(block, at_end[number]):
            if instruction.mnemonic == "pe.if" and needed[-1].mnemonic == "pe.end":
                emptied = bool(needed.pop())
            else:
                needed.append(instruction)
        result[number] = replace(block, instructions=needed[::-1])
    return remove_dead_code(result) if emptied else result


class _Interference:
    """This graph says which locations of one kind cannot share a register or a slot."""

    def __init__(self, blocks: Blocks, kind: type[Location]) -> None:
        self.neighbours: dict[Location, set[Location]] = defaultdict(set)
        self.barred: dict[Location, set[int]] = defaultdict(set)
        self.moves: list[tuple[int, Location, Location]] = []
        self.busiest: tuple[set[Location], Instruction | None] = set(), None
        self.across_recursion: Instruction | None = None
        at_end = _liveness(blocks)
        for number, block in blocks.items():
            live = at_end[number]
            for instruction in _needed_backward(block, live):
                together = {each for each in live | instruction.writes if isinstance(each, kind)}
                self._add(instruction, together - {FLAGS}, block.nesting)
                if kind is Register:
                    self._add_call(instruction, together - {FLAGS} - instruction.writes)
        named = (each for block in blocks.values() for each in block.instructions)
        used = (
            each for one in named for each in (*map(location_of, one.operands), *one.also_reads)
        )
        self.order = [a for a in dict.fromkeys(used) if isinstance(a, kind) and a != FLAGS]

    def _add(self, instruction: Instruction, together: set[Location], nesting: int) -> None:
        """Record the interferences and the moves of one instruction."""
        if together & instruction.writes and len(together) > len(self.busiest[0]):
            self.busiest = together, instruction
        count, operands = instruction.outs, instruction.operands
        for out in together & instruction.writes:
            others = together - {out}
            if instruction.mnemonic in ("pe.mov", COPY) and not instruction.conditional:
                if isinstance(source := operands[1], Register | Slot):
                    self.moves.append((nesting, out, source))
                    others -= {source}  # equal values may share a place
            elif instruction.mnemonic == SELECT:
                index = operands.index(out)
                own = operands[count + index : -1 : count]
                self.moves += [(nesting, out, each) for each in own if isinstance(each, Register)]
                # It takes several instructions, and the first must not destroy what a later reads.
                later = [each for n, each in enumerate(operands[count:-1]) if n % count != index]
                later += own if all(isinstance(each, Side) for each in own) else ()
                others.update(filter(None, map(location_of, later)))
            self.neighbours[out] |= others
            for other in others:
                self.neighbours[other].add(out)

    def _add_call(self, instruction: Instruction, across: set[Location]) -> None:
        """Bar the values that live across a call from the registers that the callee uses."""
        for location in across if instruction.clobbers != frozenset() else ():
            if instruction.clobbers is not None:
                self.barred[location] |= instruction.clobbers
            elif not ir.is_shared(location.owner):
                self.across_recursion = instruction

    def colour(
        self, fixed: Mapping[Location, int], avoided: Collection[int], *, coalesce: bool = True
    ) -> dict[Location, int]:
        """Colour the graph greedily, after coalescing the moves of the deepest loops first."""
        neighbours = defaultdict(set, {each: set(near) for each, near in self.neighbours.items()})
        barred = defaultdict(set, {each: set(taken) for each, taken in self.barred.items()})
        merged: dict[Location, Location] = {}

        def find(location: Location) -> Location:
            while location in merged:
                location = merged[location]
            return location

        for _, *move in sorted(self.moves, key=lambda move: -move[0]) if coalesce else ():
            kept, gone = sorted(map(find, move), key=lambda each: each not in fixed)
            is_taken = gone in fixed or gone in neighbours[kept] or fixed.get(kept) in barred[gone]
            if kept != gone and not is_taken:
                merged[gone] = kept
                barred[kept] |= barred[gone]
                for other in neighbours.pop(gone, ()):
                    neighbours[other].remove(gone)
                    neighbours[other].add(kept)
                    neighbours[kept].add(other)
        colours = dict(fixed)
        for location in map(find, self.order):
            if location not in colours:
                taken = {*map(colours.get, neighbours[location]), *barred[location], *avoided}
                colours[location] = next(n for n in itertools.count() if n not in taken)
        return {location: colours[find(location)] for location in self.order} | dict(fixed)


def allocate_registers(
    blocks: Blocks, shared: Mapping[Location, int], avoided: Collection[int], available: int
) -> dict[Location, int]:
    """Return a PE register for each location, or raise OutOfRegisters.

    `shared` are the fixed registers that the function uses; it must leave `avoided` alone.
    """
    conflicts = _Interference(blocks, Register)
    if conflicts.across_recursion:
        raise TranslationError(
            "this call is recursive, so PE values cannot be kept in variables across it",
            conflicts.across_recursion.span,
            hint="use a loop",
        )
    needed = []
    for coalesce in (True, False):
        colours = conflicts.colour(shared, avoided, coalesce=coalesce)
        needed.append(max(colours.values(), default=-1) + 1)
        if needed[-1] <= available:
            return colours
    live, instruction = conflicts.busiest
    owners = {each.owner: ir.source_name(each.owner) for each in live}
    names = sorted(set(filter(None, owners.values())))
    held = len({*avoided}.union(*(conflicts.barred[each] for each in live)))
    if unnamed := list(owners.values()).count(None):
        names.append(f"{unnamed} intermediate value(s)")
    others = f"; inline assembler and other functions hold {held} register(s)" if held else ""
    raise OutOfRegisters(
        f"out of PE registers: this needs {min(needed)}, and there are {available}. Live here are "
        f"{', '.join(names)}{others}",
        instruction.span if instruction else None,
        hint="compute each value just before its use, narrow 16-bit values with pe.u8(), or raise "
        "ChipConfig.pe_registers",
    )


def allocate_slots(blocks: Blocks, parameters: Collection[str]) -> dict[Location, int]:
    """Return a slot of the frame for each variable, with the parameters first."""
    fixed: dict[Location, int] = {Slot(name): index for index, name in enumerate(parameters)}
    return _Interference(blocks, Slot).colour(fixed, ())
