"""Choosing PE registers and frame slots, by colouring the graph of what is live together.

PE registers are allocated on the function's own graph, because a column that is switched off does
not see the paths that it does not take. Slots are allocated on the code as the ASIP runs it.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from vsoc.translate.code import FLAGS, PIXEL, CodeBlock, Instruction, Location, Register, Slot
from vsoc.translate.errors import TranslationError

Blocks = Mapping[int, CodeBlock]


def _liveness(blocks: Blocks) -> dict[int, set[Location]]:
    """What is live at the end of each block. The reads of dead instructions do not count."""
    at_start: dict[int, set[Location]] = {number: set() for number in blocks}
    at_end: dict[int, set[Location]] = {}
    changed = True
    while changed:
        changed = False
        for number, block in reversed(list(blocks.items())):
            at_end[number] = {FLAGS} if block.condition else set()
            at_end[number].update(*(at_start[target] for target in block.targets))
            live = set(at_end[number])
            for _ in _needed_backward(block, live):
                pass
            changed |= live != at_start[number]
            at_start[number] = live
    return at_end


def _needed_backward(block: CodeBlock, live: set[Location]) -> Iterator[Instruction]:
    """The needed instructions, last first. With each, `live` holds what is live after it."""
    for instruction in reversed(block.instructions):
        if not (instruction.removable and live.isdisjoint(instruction.writes)):
            yield instruction
            live -= instruction.writes
            live |= instruction.reads


def remove_dead_code(blocks: Blocks) -> dict[int, CodeBlock]:
    at_end = _liveness(blocks)
    return {
        number: replace(block, instructions=list(_needed_backward(block, at_end[number]))[::-1])
        for number, block in blocks.items()
    }


class _Conflicts:
    """Which locations of one kind cannot share a place."""

    def __init__(self, blocks: Blocks, kind: type[Location]) -> None:
        self.neighbours: dict[Location, set[Location]] = defaultdict(set)
        self.moves: list[tuple[Location, Location]] = []
        self.busiest: tuple[set[Location], Instruction | None] = set(), None
        self._merged_into: dict[Location, Location] = {}
        at_end = _liveness(blocks)
        for number, block in blocks.items():
            live = at_end[number]
            for instruction in _needed_backward(block, live):
                together = {each for each in live | instruction.writes if isinstance(each, kind)}
                self._add(instruction, together - {FLAGS})

    def _add(self, instruction: Instruction, together: set[Location]) -> None:
        if len(together) > len(self.busiest[0]):
            self.busiest = together, instruction
        written = together & instruction.writes
        match instruction.mnemonic, instruction.operands:
            # A move under a `pe.if` of its own also reads its target, and is no plain copy.
            case "pe.mov", (Register() as to, Register() as source) if (
                to in written and to not in instruction.reads
            ):
                self.moves.append((to, source))
                together = together - {source}  # equal values may share a place
        for location in written:
            self.neighbours[location] |= together - {location}
            for other in together - {location}:
                self.neighbours[other].add(location)

    def _find(self, location: Location) -> Location:
        while location in self._merged_into:
            location = self._merged_into[location]
        return location

    def _coalesce(self, fixed: Collection[Location]) -> None:
        for move in self.moves:
            kept, gone = sorted(map(self._find, move), key=lambda each: each not in fixed)
            if kept == gone or gone in fixed or gone in self.neighbours[kept]:
                continue
            self._merged_into[gone] = kept
            for other in self.neighbours.pop(gone, ()):
                self.neighbours[other] = self.neighbours[other] - {gone} | {kept}
                self.neighbours[kept].add(other)

    def colour(
        self, order: list[Location], fixed: Mapping[Location, int], avoided: Collection[int]
    ) -> dict[Location, int]:
        self._coalesce(fixed)
        colours = dict(fixed)
        for location in map(self._find, order):
            if location not in colours:
                taken = {colours.get(other) for other in self.neighbours[location]}
                free = (n for n in itertools.count() if n not in taken and n not in avoided)
                colours[location] = next(free)
        return {location: colours[self._find(location)] for location in order} | dict(fixed)


def _named(blocks: Blocks, kind: type[Location]) -> list[Location]:
    instructions = (each for block in blocks.values() for each in block.instructions)
    operands = (operand for instruction in instructions for operand in instruction.operands)
    return list(dict.fromkeys(operand for operand in operands if isinstance(operand, kind)))


def allocate_registers(
    blocks: Blocks, pixel_bytes: int, reserved: Collection[int], available: int
) -> dict[Location, int]:
    """`reserved` are the registers of callees and of inline assembler."""
    conflicts = _Conflicts(blocks, Register)
    fixed: dict[Location, int] = {byte: byte.byte for byte in PIXEL[:pixel_bytes]}
    colours = conflicts.colour(_named(blocks, Register), fixed, {*reserved, *fixed.values()})
    if max(colours.values()) >= available:
        live, instruction = conflicts.busiest
        names = sorted({each.owner.split(".")[0] for each in live if each not in fixed})
        users = [name for name in names if not name.startswith("$")]
        others = len(set(reserved) - set(fixed.values()))
        raise TranslationError(
            f"out of PE registers: this needs {max(colours.values()) + 1}, and there are "
            f"{available}",
            instruction.span if instruction else None,
            hint=f"live here are {', '.join(['pe.pixel', *users])} and "
            f"{len(names) - len(users)} intermediate value(s); called functions and inline "
            f"assembler hold {others} register(s)",
        )
    return colours


def allocate_slots(blocks: Blocks, parameters: Collection[str]) -> dict[Location, int]:
    fixed: dict[Location, int] = {Slot(name): index for index, name in enumerate(parameters)}
    return _Conflicts(blocks, Slot).colour(_named(blocks, Slot), fixed, ())
