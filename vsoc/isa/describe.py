"""The instruction table becomes the assembler's types and operations."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

from vsoc.asm.expand.cdfg import Cdfg
from vsoc.asm.parse.syntax import Block
from vsoc.isa.table import OPCODE_SHIFT, WORD_BITS, Instruction, OperandKind, table

_TAKE_LABELS = ("value", "target")


def describe(
    group: str, cdfg: Cdfg, regmn: Callable[..., None], regtype: Callable[..., None]
) -> dict[str, Instruction]:
    """Register one group of instructions. Nodes get the attributes `instruction` and `operands`.

    An exported library finds a node's instruction again in the result, if a global holds that.
    """
    instructions = {each.name: each for each in table().instructions if each.group == group}
    for kind in table().kinds.values():
        if kind.symbols:
            regtype(kind.name, kind.symbols)
    for instruction in instructions.values():
        for types in itertools.product(*(_types(each.kind) for each in instruction.operands)):
            insert = partial(_insert, cdfg, instruction, types)
            regmn(instruction.mnemonic, ", ".join(types), insert)
    if "loop" in instructions:
        regmn("loop", "block", partial(_insert_loop, cdfg, instructions["loop"]))
    return instructions


def _types(kind: OperandKind) -> list[str]:
    """Return the assembler's types in which an operand may be written."""
    types = [kind.name] if kind.symbols else []
    if kind.numbers:
        types.append("expr" if kind.name in _TAKE_LABELS else "int")
    return types


def _insert(cdfg: Cdfg, instruction: Instruction, types: tuple[str, ...], *values: Any) -> None:
    """Insert the node for an instruction, with its encoding and its control flow."""
    node = cdfg.insert_node(instruction.mnemonic)
    node.sem.field(instruction.opcode, WORD_BITS - OPCODE_SHIFT).field(0, instruction.padding)
    for operand, type_name, value in zip(instruction.operands, types, values, strict=True):
        kind = operand.kind
        if type_name == kind.name or kind.numbers is None:
            node.sem.field(value, kind.bits)
        else:
            low, high = kind.numbers
            node.sem.field(0, kind.bits - kind.number_bits)
            node.sem.field(value, kind.number_bits, low=low, high=high)
    node.falls_through = instruction.flow not in ("jump", "leave", "stop")
    if instruction.flow in ("jump", "branch", "loop"):
        node.targets.append(values[0])
    elif instruction.flow == "call":
        node.calls += values
    operands = list(zip(types, values, strict=True))
    node.attributes = {"instruction": instruction, "operands": operands}


def _insert_loop(cdfg: Cdfg, loop: Instruction, body: Block) -> None:
    end = cdfg.new_label()
    _insert(cdfg, loop, ("expr",), end)
    cdfg.embed(body)
    cdfg.place(end)
