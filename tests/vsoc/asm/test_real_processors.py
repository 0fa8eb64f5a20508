"""The descriptions under examples/, against GNU as and ca65."""

import pytest
from generators.random_assembler import EXAMPLES, ORIGIN, PROCESSORS, RECORDED, mos6502

from vsoc import Error
from vsoc.asm.assembler import Assembler
from vsoc.asm.options import Options


def image(text):
    return Assembler(Options(search=[EXAMPLES])).assemble(text, "test.asm")["cpu"]


def code(library, statements):
    source = f'[:cpu] .import "{library}"\n[main:cpu] {{\n{statements}\n}}'
    return image(source).to_bytes().hex(" ")


def check(ours, expected):
    """Name the first statement that differs."""
    for each in ours.placed:
        theirs = expected[each.address - ours.origin : each.end - ours.origin]
        assert bytes(each.words).hex() == theirs.hex(), f"{each.span}: {each.text}"
    assert ours.to_bytes() == expected


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_recorded_bytes(processor):
    generate, _ = PROCESSORS[processor]
    check(image(generate(0)[0]), bytes.fromhex((RECORDED / f"{processor}.txt").read_text()))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize("processor", PROCESSORS)
def test_against_the_outside_assembler(processor, seed, tmp_path):
    generate, outside = PROCESSORS[processor]
    ours, theirs = generate(seed, 3000) if seed else generate(seed)
    check(image(ours), outside(theirs, tmp_path))


def test_the_programs_have_all_151_opcodes_of_the_6502():
    assembled = image(mos6502(0)[0])
    assert assembled.origin == ORIGIN
    assert len({each.words[0] for each in assembled.placed if not each.is_data}) == 151


@pytest.mark.parametrize(
    ("gap", "expected"), [(4088, "e3 0e b5 7e"), (4092, "63 14 b5 00 6f 10 00 00")]
)
def test_a_branch_grows_exactly_when_it_must(gap, expected):
    assembled = code("rv32i", f"beq a0, a1, end\n.fill {gap}\n[end]")
    assert assembled == expected + " 00" * gap


def test_a_label_that_is_still_to_come_may_be_on_the_zero_page():
    program = ".org $300\nlda low\nlda high\nlda low,y\n.org $ff\n[low] .reserve 1\n[high]"
    assert code("mos6502", program) == "a5 ff ad 00 01 b9 ff 00"


@pytest.mark.parametrize(
    ("library", "statement", "message"),
    [
        ("mos6502", "lda ($100),y", "the operand 256 is not between 0 and 255"),
        ("mos6502", "lda (far),y\n.org 300\n[far]", "the operand 300 is not between 0 and 255"),
        ("mos6502", "lda (10)", "lda has no such indirect mode"),
        ("mos6502", "lda #256", "the operand 256 is not between -128 and 255"),
        ("mos6502", "lda $10000", "the operand 65536 is not between 0 and 65535"),
        ("mos6502", "stx $100,y", "the operand 256 is not between 0 and 255"),
        ("mos6502", "sta #1", "no form of 'sta' takes these operands"),
        ("mos6502", "bne far\n.fill 128\n[far]", "the distance 128 is not between -128 and 127"),
        ("rv32i", "lw a0, 2048(sp)", "the operand 2048 is not between -2048 and 2047"),
        ("rv32i", "lw a0, 4(x32)", "'4(x32)' is not of type memory"),
        ("rv32i", "slli a0, a0, 32", "the operand 32 is not between 0 and 31"),
        ("rv32i", "j odd\n.byte 0\n[odd]", "the distance 5 is not a multiple of 2"),
        ("rv32i", "beqz a0, 1 << 21", "the distance 2097148 is not between -1048576 and 1048574"),
    ],
)
def test_errors(library, statement, message):
    with pytest.raises(Error) as caught:
        code(library, statement)
    (found,) = caught.value.diagnostics
    assert (found.span.file, found.span.line, found.message) == ("test.asm", 3, message)
