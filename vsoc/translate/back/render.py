"""Allocated code becomes real instructions, and those become text with their Python lines."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from vsoc.support.diagnostics import Span
from vsoc.translate.back.code import (
    COPY,
    ENTER,
    INLINE,
    LABEL,
    NOTHING,
    OPPOSITE,
    REPEAT,
    RETURN,
    SELECT,
    TEST,
    Instruction,
    Location,
    Operand,
    Register,
    Side,
    Slot,
)


def comment(text: str) -> str:
    return "; " + "".join(c if c.isprintable() else " " for c in text.strip())


def with_registers(code: list[Instruction], colours: Mapping[Location, int]) -> list[Instruction]:
    """Put in the allocated registers, and expand the PEs' pseudo-instructions.

    Afterwards no instruction refers to a Register, or can be taken for dead because of one.
    """

    def spelt(operand: Operand) -> Operand:
        if isinstance(operand, Side):
            return f"r{colours[operand.register]}.{operand.side}"
        return f"r{colours[operand]}" if isinstance(operand, Register) else operand

    def expanded(old: Instruction) -> Iterator[Instruction]:
        operands = tuple(map(spelt, old.operands))
        parts: Iterable[tuple[Any, ...]] = [(old.mnemonic, *operands)]
        if old.mnemonic == NOTHING or (old.mnemonic == "pe.mov" and operands[0] == operands[1]):
            parts = []
        elif old.mnemonic == TEST:
            parts = [("pe.cmp", 0, *operands)]
        elif old.mnemonic == SELECT:
            parts = _select(list(map(str, operands)), old.outs)
        for mnemonic, *given in parts:
            yield replace(old, mnemonic=mnemonic, operands=tuple(given), removable=mnemonic == COPY)

    return [part for instruction in code for part in expanded(instruction)]


def with_slots(code: list[Instruction], colours: Mapping[Location, int]) -> list[Instruction]:
    """Put in the slots' depths, add the frame's code, and drop the labels that nothing goes to."""
    frame = 1 + max(colours.values(), default=-1)
    wanted = {each.target for each in code if each.mnemonic not in (REPEAT, "leave")}

    def expanded(old: Instruction) -> Iterator[Instruction]:
        def new(mnemonic: str, *operands: Operand, pops: int = 0, pushes: int = 0) -> Instruction:
            return Instruction(mnemonic, operands, old.span, pops=pops, pushes=pushes)

        top = frame - 1 + old.depth - old.pops
        operands = tuple(top - colours[a] if isinstance(a, Slot) else a for a in old.operands)
        if old.mnemonic == COPY:
            moves = new("pick", operands[1], pushes=1), new("put", operands[0], pops=1)
            yield from moves if operands[0] != operands[1] else ()
        elif old.mnemonic in (ENTER, RETURN):
            parts = _frame_code(old.mnemonic, int(str(operands[0])), frame)
            yield from (new(*each, pops=2 if each[0] in ("swap", "put") else 0) for each in parts)
        elif old.mnemonic != LABEL or operands[0] in wanted:
            yield old if operands == old.operands else replace(old, operands=operands)

    return [part for instruction in code for part in expanded(instruction)]


def _frame_code(mnemonic: str, count: int, frame: int) -> list[tuple[str] | tuple[str, int]]:
    """Return the code that opens a frame for `count` parameters, or closes it for results."""
    if mnemonic == ENTER:
        return [("reserve", frame - count)] if frame > count else []
    if not frame:
        return [("ret",)]
    if count < 2:
        return [("slide" if count else "drop", frame), ("ret",)]
    if frame == 1:
        return [("swap",), ("put", 1), ("ret",)]
    drop = [("drop", frame - 2)] if frame > 2 else []
    return [("put", frame - 1), ("put", frame - 1), *drop, ("ret",)]


def _select(operands: list[str], count: int) -> Iterator[tuple[str, ...]]:
    """Yield the moves of a SELECT.

    A register that already holds one of its two sources needs only one move.
    """
    condition = operands[-1]
    moves: dict[str, list[tuple[str, ...]]] = {condition: [], OPPOSITE[condition]: []}
    for index in range(count):
        out, yes, no = operands[index:-1:count]
        starts_as_yes = yes == out or (no != out and yes.startswith(f"{out}."))
        first, other = (yes, no) if starts_as_yes else (no, yes)
        if first != out:
            yield "pe.mov", out, first
        if other != first:
            moves[OPPOSITE[condition] if starts_as_yes else condition] += [("pe.mov", out, other)]
    arms = [(when, arm) for when, arm in moves.items() if arm]
    for number, (when, arm) in enumerate(arms):
        yield from [("pe.else",) if number else ("pe.if", when), *arm]
    if arms:
        yield ("pe.end",)


def render(code: list[Instruction]) -> Iterator[str]:
    """Yield the lines of assembler, with a `.loc` wherever the Python line changes."""
    span: Span | None = None
    for instruction in code:
        if instruction.mnemonic == LABEL:
            yield f"[{instruction.operands[0]}]"
        if instruction.mnemonic in (LABEL, REPEAT):
            continue
        if span is None or (span.file, span.line) != (instruction.span.file, instruction.span.line):
            span = instruction.span
            source = span.source_line()
            yield f".loc {span.file!a}, {span.line}" + (f"  {comment(source)}" if source else "")
        if instruction.mnemonic == INLINE:
            yield from _inline(str(instruction.operands[0]))
        else:
            yield f"  {instruction}"


def _inline(text: str) -> Iterator[str]:
    """Yield the lines of an inline text.

    A block keeps the text's labels to itself. Python in it must keep its own indentation.
    """
    if "<?python" in text:
        yield f"  {{\n{text}\n  }}"
        return
    lines = [line for line in textwrap.dedent(text).split("\n") if line.strip()]
    if "[" in text or ".loc" in text:
        lines = ["{", *(f"  {line}" for line in lines), "}"]
    yield from (f"  {line}" for line in lines)
