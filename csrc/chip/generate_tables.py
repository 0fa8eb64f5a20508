"""Write the simulator's decoding tables: generate_tables.py vsoc/isa/table.py OUT.h"""

import importlib.util
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any


def load(path: str) -> Any:
    """Load the table's module alone: the package around it cannot be imported until it is built."""
    load_as("vsoc.support.properties", Path(path).parents[1] / "support" / "properties.py")
    return load_as("table", Path(path))


def load_as(name: str, path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def constant(name: str) -> str:
    return "k" + "".join(part.capitalize() for part in name.replace(".", "_").split("_"))


def enum(name: str, base: str, members: Iterable[tuple[str, int]]) -> Iterator[str]:
    yield f"enum class {name} : {base} {{"
    yield from (f"  {constant(member)} = {value:#x}," for member, value in members)
    yield "};"


def numbered(names: Iterable[str]) -> Iterator[tuple[str, int]]:
    return ((name, number) for number, name in enumerate(names))


def encoding(instruction: Any, asips: tuple[str, ...]) -> str:
    allowed = sum(instruction.runs_on(asip) << bit for bit, asip in enumerate(asips))
    fields = ", ".join(
        f"{{OperandKind::{constant(operand.kind.name)}, {operand.shift}, {operand.kind.bits}, "
        f"{str(operand.kind.signed).lower()}, {operand.kind.codes}}}"
        for operand in instruction.operands
    )
    pops, pushes = instruction.pops, instruction.pushes
    return (
        f"  {{Op::{constant(instruction.name)}, Unit::{constant(instruction.group)}, {allowed}, "
        f"{instruction.taken}, {{{pops.fixed}, {pops.per_n}}}, {{{pushes.fixed}, {pushes.per_n}}}, "
        f"{len(instruction.operands)}, {{{fields}}}}},"
    )


def header(module: Any) -> Iterator[str]:
    table = module.table()
    sources = table.kinds["source"].symbols
    yield "// Generated from vsoc/isa/machine.toml. Do not edit."
    yield "#pragma once"
    yield "#include <cstdint>"
    yield "namespace vsoc::chip {"
    yield f"inline constexpr uint32_t kInstructionSetHash = {table.hash:#x};"
    yield f"inline constexpr int kOpcodeShift = {module.OPCODE_SHIFT};"
    for name in ("r0", "r0.left", "r0.right", "x.low", "x.high"):
        yield f"inline constexpr int {constant('source.' + name)} = {sources[name]};"
    opcodes = [(instruction.name, instruction.opcode) for instruction in table.instructions]
    yield from enum("Op", "uint8_t", [("illegal", 0), *opcodes])
    yield from enum("Unit", "uint8_t", numbered(("base", *module.ASIPS)))
    yield from enum("OperandKind", "uint8_t", numbered(table.kinds))
    yield from enum("Condition", "uint8_t", table.kinds["condition"].symbols.items())
    yield from enum("State", "uint8_t", numbered(table.states))
    yield from enum("Fault", "uint8_t", numbered(table.faults))
    for name, registers in (("Chip", table.chip_registers), ("Asip", table.asip_registers)):
        addresses = [(member, register.address) for member, register in registers.items()]
        yield from enum(f"{name}Register", "uint32_t", addresses)
    yield "struct Field { OperandKind kind; int shift, bits; bool is_signed; uint32_t codes; };"
    yield "struct ItemCount { int fixed, per_n; };"
    yield "struct Encoding {"
    yield "  Op op; Unit unit; int asips, taken; ItemCount pops, pushes;"
    yield "  int field_count; Field fields[3];"
    yield "};"
    yield "inline constexpr Encoding kEncodings[] = {"
    yield from (encoding(instruction, module.ASIPS) for instruction in table.instructions)
    yield "};"
    yield "}  // namespace vsoc::chip"


if __name__ == "__main__":
    Path(sys.argv[2]).write_text("\n".join(header(load(sys.argv[1]))) + "\n", encoding="utf-8")
