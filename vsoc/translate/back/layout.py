"""Blocks are laid out with jumps for the ASIP's control flow, and activity scopes for the columns'.

In a region every block is run, in an order where only loops go backward. A column that would jump
ahead is switched off instead, until the end of a scope that closes just before its target. A loop
repeats while any column is on at its end. This is how WebAssembly's `block` and `br_if` express any
control flow, and it needs no knowledge of the `if` and `while` that the bytecode came from.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vsoc.translate import flow, ir
from vsoc.translate.back.code import (
    LABEL,
    OPPOSITE,
    REPEAT,
    RETURN,
    Code,
    CodeBlock,
    Instruction,
    Operand,
)

_ALL = 1 << 16


def lay_out(
    entry: int, blocks: Mapping[int, CodeBlock], regions: Sequence[ir.Region]
) -> list[Instruction]:
    """Return the blocks as one list of instructions, with labels, jumps and scopes."""
    region_at = {region.entry: region for region in regions}
    inside = {number for region in regions for number in region.blocks} - region_at.keys()
    graph = {
        number: (region_at[number].join,) if number in region_at else block.targets
        for number, block in blocks.items()
        if number not in inside
    }
    order = flow.linear_order(graph, entry)
    code = _Code(blocks[entry].span)
    for number, following in zip(order, [*order[1:], None], strict=True):
        block, targets = blocks[number], graph[number]
        code.span = block.span
        code.label(f"_{number}")
        if number in region_at:
            _RegionLayout(region_at[number], blocks, code).emit()
        else:
            code.instructions += block.instructions
        if len(targets) == 2:
            targets = _fork(code, block, following)
        if targets and targets[0] != following:
            there = blocks[targets[0]].instructions
            if len(there) == 1 and there[0].mnemonic == RETURN:
                code.instructions += there
            else:
                code.go("jmp", f"_{targets[0]}")
    return code.instructions


def _fork(code: _Code, block: CodeBlock, following: int | None) -> tuple[int, ...]:
    """Emit the way to one target, and return the other, if control can go on to it."""
    first, second = block.targets
    if block.kind == "loop":
        code.go("loop", f"_{first}_end")
        return (first,)
    if block.kind == "repeat":
        code.add(REPEAT, target=f"_{first}")
        code.label(f"_{first}_end")
        return (second,)
    if block.kind == "leave":
        code.add("leave", target=f"_{second}")
        return ()
    code.go(*(("jz", f"_{second}") if first == following else ("jnz", f"_{first}")))
    return (first if first == following else second,)


def physical_blocks(instructions: list[Instruction]) -> dict[int, CodeBlock]:
    """Return the laid-out code cut at its labels and jumps."""
    pieces: list[list[Instruction]] = [[]]
    for instruction in instructions:
        if instruction.mnemonic == LABEL or (pieces[-1] and ends_block(pieces[-1][-1])):
            pieces.append([])
        pieces[-1].append(instruction)
    pieces = [piece for piece in pieces if piece]
    starts = {p[0].operands[0]: n for n, p in enumerate(pieces) if p[0].mnemonic == LABEL}
    blocks = {}
    for number, piece in enumerate(pieces):
        last = piece[-1]
        targets = [starts[last.target]] if last.target else []
        if last.mnemonic not in ("jmp", "leave", RETURN):
            targets.append(number + 1)
        blocks[number] = CodeBlock(piece, tuple(targets), last.span)
    for number, block in blocks.items():
        for header in (target for target in block.targets if target <= number):
            for inner in range(header, number + 1):
                blocks[inner].nesting += 1
    return blocks


def ends_block(instruction: Instruction) -> bool:
    return instruction.target is not None or instruction.mnemonic in (RETURN, "ret")


class _Code(Code):
    """What is added between blocks knows nothing of the stack, and so counts as using all."""

    def add(self, mnemonic: str, *operands: Operand, **details: object) -> None:
        super().add(mnemonic, *operands, **details, pops=_ALL, pushes=_ALL)

    def label(self, name: str) -> None:
        self.add(LABEL, name)

    def go(self, mnemonic: str, label: str) -> None:
        self.add(mnemonic, label, target=label)


@dataclass(eq=False)
class _Scope:
    """A scope lasts from the exit of step `start` until before step `end`. A loop's only nests."""

    start: int
    end: int
    is_loop: bool = False
    else_at: int | None = None


@dataclass(frozen=True)
class _Repeat:
    """This is the step at the end of a loop."""

    header: int


class _RegionLayout:
    """This turns the control flow of one region into nested activity scopes."""

    def __init__(self, region: ir.Region, blocks: Mapping[int, CodeBlock], code: _Code) -> None:
        self.blocks, self.code = blocks, code
        graph = flow.subgraph({n: block.targets for n, block in blocks.items()}, region.blocks)
        bodies = flow.loops(graph, region.entry)
        self.steps: list[int | _Repeat] = list(flow.linear_order(graph, region.entry))
        for header, body in bodies.items():  # outer loops first, so the inner repeat goes before
            self.steps.insert(max(map(self.steps.index, body)) + 1, _Repeat(header))
        position = {step: index for index, step in enumerate([*self.steps, region.join])}

        def destination(source: int, target: int) -> int:
            return position[_Repeat(target) if source in bodies.get(target, ()) else target]

        # For each step: the conditions on which columns leave it, and for where.
        self.exits: list[list[tuple[str, int]]] = []
        for index, step in enumerate(self.steps):
            exits = []
            if isinstance(step, int):
                targets = [destination(step, target) for target in blocks[step].targets]
                condition = blocks[step].condition or "always"
                exits = list(zip((condition, OPPOSITE[condition]), targets, strict=False))
            self.exits.append([(when, where) for when, where in exits if where != index + 1])

        loops = [_Scope(position[h], position[_Repeat(h)] + 1, is_loop=True) for h in bodies]
        self.scopes = self._nested_scopes(loops)
        self._pair_if_with_else()

    def _nested_scopes(self, loops: list[_Scope]) -> list[_Scope]:
        """Return one scope for each destination, begun early enough to nest.

        Outer ones come first.
        """
        first_source: dict[int, int] = {}
        for index, exits in enumerate(self.exits):
            for _, where in exits:
                first_source.setdefault(where, index)
        scopes = list(loops)
        for end, start in sorted(first_source.items()):
            while crossed := [s.start for s in scopes if s.start < start < s.end <= end]:
                start = min(crossed)
            scopes.append(_Scope(start, end))
        return sorted(scopes, key=lambda scope: (scope.start, -scope.end, scope.is_loop))

    def _pair_if_with_else(self) -> None:
        """Merge a scope that one test skips with the one around it that its last block skips."""
        for outer, inner in list(zip(self.scopes, self.scopes[1:], strict=False)):
            sources = [
                i for i, exits in enumerate(self.exits) for _, to in exits if to == inner.end
            ]
            if (
                outer.start == inner.start
                and outer in self.scopes
                and not (outer.is_loop or inner.is_loop)
                and not any(s.start == inner.start and s.end < inner.end for s in self.scopes)
                and sources == [inner.start]
                and self.exits[inner.start][0][1] == inner.end
                and self.exits[inner.end - 1] == [("always", outer.end)]
                and inner.end - 1 != inner.start
            ):
                outer.else_at = inner.end
                self.exits[inner.end - 1] = []
                self.scopes.remove(inner)

    def emit(self) -> None:
        code = self.code
        stack: list[_Scope] = []
        for index, step in enumerate(self.steps):
            self._close(stack, index)
            if isinstance(step, _Repeat):
                code.add("pe.any")
                code.go("jnz", f"_{step.header}_again")
                continue
            opening = [scope for scope in self.scopes if scope.start == index]
            while any(scope.is_loop for scope in opening):
                scope = opening.pop(0)
                if scope.is_loop:
                    code.label(f"_{step}_again")
                else:
                    self._open(stack, scope, "always")
            self._emit_block(step)
            self._emit_exits(stack, opening, self.exits[index])
        self._close(stack, len(self.steps))

    def _emit_block(self, number: int) -> None:
        """Emit a block.

        What acts on the ASIP itself is skipped when no column has come this way.
        """
        block, code = self.blocks[number], self.code
        code.span = block.span
        if block.acts_on_asip:
            code.add("pe.any")
            code.go("jz", f"_{number}_done")
        code.instructions += block.instructions
        if block.acts_on_asip:
            code.label(f"_{number}_done")

    def _emit_exits(
        self, stack: list[_Scope], opening: list[_Scope], exits: list[tuple[str, int]]
    ) -> None:
        """Open the scopes that start after a block, and switch off the columns that leave it."""
        for scope in opening:
            condition = "always"
            if scope is opening[-1] and exits and exits[0][1] == (scope.else_at or scope.end):
                condition, exits = OPPOSITE[exits[0][0]], exits[1:]
            self._open(stack, scope, condition)
        for when, where in exits:
            levels = [scope.end for scope in reversed(stack)].index(where)
            self.code.add("pe.exit", when, levels)

    def _open(self, stack: list[_Scope], scope: _Scope, condition: str) -> None:
        stack.append(scope)
        self.code.add("pe.if", condition)

    def _close(self, stack: list[_Scope], index: int) -> None:
        while stack and stack[-1].end == index:
            stack.pop()
            self.code.add("pe.end")
        if stack and stack[-1].else_at == index:
            self.code.add("pe.else")
