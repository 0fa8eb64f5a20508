"""Allocated code as assembler text, with the Python line above each piece."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping

from vsoc.support.diagnostics import Span
from vsoc.translate.code import (
    INLINE,
    LABEL,
    FrameSize,
    Instruction,
    Location,
    Operand,
    Register,
    Slot,
)
from vsoc.translate.layout import JUMPS


def comment(text: str) -> str:
    return "; " + "".join(c if c.isprintable() else " " for c in text.strip())


def render(
    instructions: list[Instruction], places: Mapping[Location, int], frame_size: int
) -> Iterator[str]:
    def spell(operand: Operand) -> str:
        match operand:
            case Register():
                return f"r{places[operand]}"
            case Slot():
                return str(frame_size - 1 - places[operand] + operand.above)
            case FrameSize(less):
                return str(frame_size - less)
        return str(operand)

    wanted = {each.operands for each in instructions if each.mnemonic in JUMPS}
    span: Span | None = None
    for instruction in instructions:
        mnemonic, operands = instruction.mnemonic, list(map(spell, instruction.operands))
        if mnemonic == LABEL:
            if instruction.operands in wanted:
                yield f"[{operands[0]}]"
            continue
        if (mnemonic in ("reserve", "drop", "slide") and operands == ["0"]) or (
            mnemonic == "pe.mov" and operands[0] == operands[1]
        ):
            continue
        if span is None or (span.file, span.line) != (instruction.span.file, instruction.span.line):
            span = instruction.span
            source = span.source_line()
            yield f".loc {span.file!a}, {span.line}" + (f"  {comment(source)}" if source else "")
        if mnemonic == INLINE:
            yield from _inline(operands[0])
        else:
            yield f"  {mnemonic} {', '.join(operands)}".rstrip()


def _inline(text: str) -> Iterator[str]:
    """A block keeps the text's labels to itself. Python in it must keep its own indentation."""
    if "<?python" in text:
        yield f"  {{\n{text}\n  }}"
        return
    lines = [line for line in textwrap.dedent(text).split("\n") if line.strip()]
    if "[" in text or ".loc" in text:
        lines = ["{", *(f"  {line}" for line in lines), "}"]
    yield from (f"  {line}" for line in lines)
