"""Seeded programs for RV32I and the 6502, in our syntax and in that of GNU as and ca65.

The lists of instructions are written out here again, and owe nothing to the descriptions under
test. Run as a script, it records what the outside assemblers make of seed 0.
"""

import random
import re
import tempfile
from pathlib import Path

from helpers import ROOT, run, tool

EXAMPLES = ROOT / "examples" / "assembler"
RECORDED = ROOT / "tests" / "vsoc" / "asm" / "recorded"

_RV32I = {
    "lui auipc": ["R, U", "R, %hi(L)"],
    "jal": ["R, L", "L"],
    "jalr": ["R, I(R)", "R, R, I", "R, (R)", "R"],
    "beq bne blt bge bltu bgeu bgt ble bgtu bleu": ["R, R, L"],
    "beqz bnez blez bgez bltz bgtz la": ["R, L"],
    "lb lh lw lbu lhu sb sh sw": ["R, I(R)", "R, (R)", "R, %lo(L)(R)", "R, (S + 2) * 4 ( R )"],
    "addi slti sltiu xori ori andi": ["R, R, I", "R, R, %lo(L + S)"],
    "slli srli srai": ["R, R, S"],
    "add sub sll slt sltu xor srl sra or and": ["R, R, R"],
    "fence": ["", "F, F"],
    "fence.tso ecall ebreak nop ret": [""],
    "mv not neg seqz snez sltz sgtz": ["R, R"],
    "li": ["R, I", "D, W", "D, U << 12"],
    "j call tail": ["L"],
    "jr": ["R"],
    ".word": ["W, L"],
    ".half": ["I, S"],
    ".byte": ["S, -S, 255, S"],
}
_REGISTERS = [f"x{n}" for n in range(32)] + ["zero", "ra", "sp", "gp", "tp", "fp"]
_REGISTERS += [
    f"{kind}{n}" for kind, count in (("t", 7), ("s", 12), ("a", 8)) for n in range(count)
]

_READS = ["#B", "#<L", "#>L", "Z", "Z,x", "W", "W,x", "W,y", "Z,y", "(Z,x)", "(Z),y", "L"]
_MOS6502 = {
    "adc and cmp eor lda ora sbc": _READS,
    "sta": _READS[3:],
    "asl lsr rol ror": ["", "a", "Z", "Z,x", "W", "W,x"],
    "inc dec": ["Z", "Z , X", "W", "W,x"],
    "bit": ["Z", "W"],
    "cpx cpy": ["#B", "Z", "W"],
    "ldx": ["#B", "Z", "Z,y", "W", "W,y", "1+(Z&7)*2,y"],
    "ldy": ["#B", "Z", "Z,x", "W", "W,x"],
    "stx": ["Z", "Z,y", "W"],
    "sty": ["Z", "Z,x", "W"],
    "jmp": ["W", "Z", "L", "(W&$fffe)"],
    "jsr": ["W", "L"],
    "bpl bmi bvc bvs bcc bcs bne beq": ["N"],
    "jpl jmi jvc jvs jcc jcs jne jeq": ["P"],
    "brk clc cld cli clv dex dey inx iny nop pha php pla plp rti rts sec sed sei": [""],
    "tax tay tsx txa txs tya": [""],
    ".byte": ['B, "text", B'],
    ".word": ["W, L"],
}
ORIGIN = 0x0200


def _lines(rng, table, length, operand):
    """Every form at least once, each after a label."""
    forms = [
        (name, form) for names, each in table.items() for name in names.split() for form in each
    ]
    chosen = forms + rng.choices(forms, k=max(0, length - len(forms)))
    rng.shuffle(chosen)
    for at, (name, form) in enumerate(chosen):
        operands = re.sub(r"\b[A-WZ]\b", lambda m, at=at: operand(m[0], at, len(chosen)), form)
        yield f"l{at}", name, operands


def _number(rng, low, high):
    return rng.choice([low, high, min(max(0, low), high), *(rng.randint(low, high) for _ in "abc")])


def rv32i(seed, length=1500):
    """Our text and that for GNU as."""
    rng = random.Random(seed)

    def operand(kind, at, count):
        if kind == "L":
            # Clearly within a branch's reach, or clearly not: at the very limit, GNU as may take
            # a long form that is needed only because it is long.
            distance = rng.randint(*rng.choice([(0, 10), (0, 450), (1030, 1400)]))
            places = [each for each in (at - distance, at + distance) if 0 <= each < count]
            return f"l{rng.choice(places or [at])}"
        if kind == "D":  # GNU as adds a needless word to a `lui` into x0
            return f"x{rng.randint(1, 31)}"
        if kind in "RF":
            return rng.choice(_REGISTERS if kind == "R" else ["r", "w", "rw", "io", "ow", "iorw"])
        limits = {"I": (-2048, 2047), "U": (0, 0xFFFFF), "S": (0, 31), "W": (-(2**31), 2**32 - 1)}
        return rng.choice([str, hex])(_number(rng, *limits[kind]))

    lines = list(_lines(rng, _RV32I, length, operand))
    ours = [f"[{label}] {name} {operands}" for label, name, operands in lines]
    theirs = [f"{label}: {name} {operands}" for label, name, operands in lines]
    return _section("rv32i", ours), "\n".join([*theirs, ""])


def mos6502(seed, length=0):
    """Our text and that for ca65."""
    rng = random.Random(seed)

    def operand(kind, at, count):
        if kind in "LNP":
            # ca65 takes the long form of jeq for a label that is still to come, or 128 bytes back.
            past = (0, at - 130) if at > 130 and rng.random() < 0.5 else (at - 18, at)
            low, high = {"L": (0, count), "N": (at - 18, at + 18), "P": past}[kind]
            return f"l{rng.randint(max(0, low), min(count - 1, high))}"
        number = _number(rng, *{"B": (0, 255), "Z": (0, 255), "W": (256, 65535)}[kind])
        return rng.choice(["{}", "${:x}", "${:X}", "%{:b}"]).format(number)

    lines = [
        (label, name.upper() if name[0] not in ".j" and rng.random() < 0.2 else name, operands)
        for label, name, operands in _lines(rng, _MOS6502, length, operand)
    ]
    ours = [f".org {ORIGIN}", *(f"[{label}] {name} {operands}" for label, name, operands in lines)]
    theirs = [".macpack longbranch", f".org {ORIGIN}"]
    theirs += [f"{label}: {name} {operands}" for label, name, operands in lines]
    return _section("mos6502", ours), "\n".join([*theirs, ""])


def _section(library, lines):
    return "\n".join([f'[:cpu] .import "{library}"', "[main:cpu] {", *lines, "}", ""])


def gnu_as(text, folder):
    (folder / "a.s").write_text(text)
    assembler, linker, copier = (tool(f"riscv64-unknown-elf-{x}") for x in ("as", "ld", "objcopy"))
    run(assembler, "-march=rv32i", "-mabi=ilp32", "-mno-relax", "a.s", "-o", "a.o", cwd=folder)
    run(linker, "-melf32lriscv", "--no-relax", "-Ttext=0", "-e0", "a.o", "-o", "a.elf", cwd=folder)
    run(copier, "-Obinary", "-j.text", "a.elf", "a.bin", cwd=folder)
    return (folder / "a.bin").read_bytes()


def ca65(text, folder):
    (folder / "a.s").write_text(text)
    (folder / "a.cfg").write_text(
        f"MEMORY {{ M: start = {ORIGIN}, size = $f000; }} SEGMENTS {{ CODE: load = M; }}"
    )
    run(tool("ca65"), "a.s", "-o", "a.o", cwd=folder)
    run(tool("ld65"), "-C", "a.cfg", "a.o", "-o", "a.bin", cwd=folder)
    return (folder / "a.bin").read_bytes()


PROCESSORS = {"rv32i": (rv32i, gnu_as), "mos6502": (mos6502, ca65)}

if __name__ == "__main__":
    for processor, (generate, outside) in PROCESSORS.items():
        with tempfile.TemporaryDirectory() as scratch:
            code = outside(generate(0)[1], Path(scratch))
        (RECORDED / f"{processor}.txt").write_text(code.hex("\n", -32) + "\n")
