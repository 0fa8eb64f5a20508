"""Print instruction-set.md from the instruction table. `make docs` runs this."""

import re

from vsoc.isa.table import table

INTRODUCTION = """\
# Instruction set

<!-- Made by `make docs` from vsoc/isa/machine.toml. -->

This is our reconstruction: the instruction set of the Fraunhofer chip is not public.
[The chip](chip.md) explains the machine that these instructions drive.

An instruction has 32 bits: the opcode in bits 31 to 24, then zeros, then the operands, the last of
them ending at bit 0. Any other word traps, and opcodes 0x00 and 0xf0 to 0xff are never assigned.
A stack effect shows the top last, and `x[n]` is n items. Where two cycle counts are given, the
second is for going anywhere but the next instruction. Waiting and bursts take longer."""

GROUPS = {
    "base": "All ASIPs",
    "matrix": "ASIP 1, `matrix`",
    "simd": "ASIP 2, `simd`",
    "readout": "ASIP 3, `readout`",
}


def section(title, head, rows):
    print(f"\n## {title}\n")
    for row in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(row)} |")


def spellings(kind):
    names = [name for name in kind.symbols if not re.match(r"r[1-9]", name)]
    texts = [f"`{name}`" + f" to `r31{name[2:]}`" * name.startswith("r0") for name in names]
    return ", ".join(["{} to {}".format(*kind.numbers), *texts] if kind.numbers else texts)


def instruction_row(each):
    cycles = {"branch": f"1, {each.taken}", "loop": f"1, {each.taken}"}.get(each.flow, each.taken)
    stack = f"`{each.stack}`" if each.stack != "--" else ""
    syntax = ", ".join(
        one.name if one.name == one.kind.name else f"{one.name}:{one.kind.name}"
        for one in each.operands
    )
    syntax = f"{each.mnemonic} {syntax}".strip()
    return [f"{each.opcode:02x}", f"`{syntax}`", stack, str(cycles), each.doc]


def main():
    print(INTRODUCTION)
    print(f"\nThe hash of this set, which chips and programs carry, is `{table().hash:#010x}`.")
    kinds = table().kinds.values()
    rows = [[f"`{kind.name}`", str(kind.bits), spellings(kind), kind.doc] for kind in kinds]
    section("Operands", ["Kind", "Bits", "Written as", "Meaning"], rows)
    for group, title in GROUPS.items():
        rows = [instruction_row(each) for each in table().instructions if each.group == group]
        section(title, ["Opcode", "Syntax", "Stack", "Cycles", "Effect"], rows)
    for title, registers in (
        ("EGI registers of the chip", table().chip_registers),
        ("EGI registers of each ASIP", table().asip_registers),
    ):
        rows = [[f"{each.address:#x}", f"`{name}`", each.doc] for name, each in registers.items()]
        section(title, ["Address", "Name", "Access"], rows)
    print("\nAdd the ASIP's number (1 to 3) times 0x100000 to these addresses.")
    for title, names in (("States", table().states), ("Faults", table().faults)):
        print(f"\n{title}, numbered from 0: {', '.join(f'`{name}`' for name in names)}.")


if __name__ == "__main__":
    main()
