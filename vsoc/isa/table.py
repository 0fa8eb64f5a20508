"""This module reads machine.toml into typed values.

The build loads this module by path to generate the native decoder, so it imports nothing but the
standard library and `vsoc.support.properties`, which the build loads in the same way.
"""

from __future__ import annotations

import hashlib
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from vsoc.support.properties import cached_property

ASIPS = ("matrix", "simd", "readout")
ALIASES = {f"asip{number}": name for number, name in enumerate(ASIPS, 1)}
WORD_BITS = 32
OPCODE_SHIFT = 24
_FAMILY_SIZE = 32


@dataclass(frozen=True)
class OperandKind:
    name: str
    bits: int
    numbers: tuple[int, int] | None
    number_bits: int
    signed: bool
    symbols: dict[str, int]
    doc: str

    @cached_property
    def codes(self) -> int:
        """How many codes are valid; they run from 0."""
        return max(self.symbols.values()) + 1 if self.symbols else 1 << self.bits

    def spell(self, code: int) -> str:
        """Return the assembler text of a valid code."""
        for name, value in self.symbols.items():
            if value == code:
                return name
        negative = self.signed and code >> (self.bits - 1)
        return str(code - (1 << self.bits) if negative else code)


@dataclass(frozen=True)
class Operand:
    name: str
    kind: OperandKind
    shift: int

    @property
    def mask(self) -> int:
        return ((1 << self.kind.bits) - 1) << self.shift


@dataclass(frozen=True)
class ItemCount:
    """A number of stack items: `fixed`, plus `per_n` times the instruction's operand."""

    fixed: int
    per_n: int

    def given(self, n: int) -> int:
        return self.fixed + self.per_n * n


@dataclass(frozen=True)
class Instruction:
    name: str
    group: str
    opcode: int
    mnemonic: str
    operands: tuple[Operand, ...]
    stack: str
    pops: ItemCount
    pushes: ItemCount
    flow: str
    taken: int
    doc: str

    @property
    def padding(self) -> int:
        """The number of zero bits between the opcode and the operands."""
        return OPCODE_SHIFT - sum(operand.kind.bits for operand in self.operands)

    def runs_on(self, asip: str) -> bool:
        return self.group in ("base", asip)


@dataclass(frozen=True)
class Register:
    address: int
    doc: str


@dataclass(frozen=True)
class Table:
    kinds: dict[str, OperandKind]
    instructions: tuple[Instruction, ...]
    chip_registers: dict[str, Register]
    asip_registers: dict[str, Register]
    states: dict[str, str]
    faults: dict[str, str]

    @cached_property
    def by_opcode(self) -> dict[int, Instruction]:
        return {instruction.opcode: instruction for instruction in self.instructions}

    @cached_property
    def hash(self) -> int:
        """32 bits that change with any encoding or timing, and not with wording or layout."""
        encodings = [
            (
                (each.opcode, each.name, each.group, each.pops, each.pushes, each.taken),
                [(one.mask, one.kind.codes, one.kind.signed) for one in each.operands],
            )
            for each in sorted(self.instructions, key=lambda each: each.opcode)
        ]
        symbols = [sorted(self.kinds[name].symbols.items()) for name in sorted(self.kinds)]
        return int.from_bytes(hashlib.sha256(repr((encodings, symbols)).encode()).digest()[:4])


@cache
def table() -> Table:
    """Return the description of the chip, which is read once."""
    data = tomllib.loads(Path(__file__).with_name("machine.toml").read_text(encoding="utf-8"))
    kinds = {name: _kind(name, entry) for name, entry in data["operands"].items()}
    instructions = tuple(
        _instruction(name, group, entry, kinds)
        for group, entries in data["instructions"].items()
        for name, entry in entries.items()
    )
    chip, asip = (
        {name: Register(**entry) for name, entry in data["egi"][part].items()}
        for part in ("chip", "asip")
    )
    return Table(kinds, instructions, chip, asip, data["states"], data["faults"])


def _kind(name: str, entry: dict[str, Any]) -> OperandKind:
    symbols = {
        pattern.format(member): code + member
        for pattern, code in entry.get("symbols", {}).items()
        for member in range(_FAMILY_SIZE if "{}" in pattern else 1)
    }
    return OperandKind(
        name=name,
        bits=entry["bits"],
        numbers=tuple(entry["numbers"]) if "numbers" in entry else None,
        number_bits=entry.get("number_bits", entry["bits"]),
        signed=entry.get("signed", False),
        symbols=symbols,
        doc=entry["doc"],
    )


def _instruction(
    name: str, group: str, entry: dict[str, Any], kinds: dict[str, OperandKind]
) -> Instruction:
    """Parse an entry of the table. Its last operand takes the lowest bits."""
    mnemonic, *fields = entry["syntax"].replace(",", " ").split()
    operands: list[Operand] = []
    shift = 0
    for field in reversed(fields):
        kind = kinds[field.rpartition(":")[2]]
        operands.insert(0, Operand(field.partition(":")[0], kind, shift))
        shift += kind.bits
    stack = entry.get("stack", "--")
    pops, pushes = (_count_items(side.split()) for side in stack.split("--"))
    return Instruction(
        name=name,
        group=group,
        opcode=entry["opcode"],
        mnemonic=mnemonic,
        operands=tuple(operands),
        stack=stack,
        pops=pops,
        pushes=pushes,
        flow=entry.get("flow", "next"),
        taken=entry.get("taken", 1),
        doc=entry.get("doc", ""),
    )


def _count_items(items: list[str]) -> ItemCount:
    repeated = sum(item.endswith("[n]") for item in items)
    return ItemCount(len(items) - repeated, repeated)
