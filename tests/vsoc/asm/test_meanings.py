"""A name or a setting means the same wherever it is used, or the statement is refused."""

import pytest
from generators.random_assembler import EXAMPLES

from vsoc import Error
from vsoc.asm.libraries.vlib import to_bytes
from vsoc.isa.program import new_assembler


def words(body, before="", **options):
    assembler = new_assembler(any_namespace=True, **options)
    return [*assembler.assemble(f"{before}\n[main:a] {{\n{body}\n}}", "a.asm")["a"].words]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (".word len * 2, -id & 7, [input], min(max + 1, 9)", [8, 4, 4, 5]),
        (".word max(map(abs, [-3, 2])), int.bit_length(4)", [3, 3]),
    ],
)
def test_a_name_that_is_still_to_come_may_be_a_built_in_functions(body, expected):
    later = "".join(f"\n.const {name}, 4" for name in ("len", "id", "input", "max"))
    assert words(body + later) == expected


def test_a_constant_of_another_namespace_is_known_once_it_is_defined():
    assert words(".fill size:b, 7\n.if size:b > 1 { .word 9 }", "[:b] .const size, 2") == [7, 7, 9]


@pytest.mark.parametrize("kind", ["", ":text", ":expr", ":u8"])
def test_here_in_an_operand_is_the_address_of_its_statement(kind):
    macros = f".macro two a{kind} {{ .word a\n.word a }}\n.macro three b {{ .word here\ntwo b }}"
    assert words(f"{macros}\n.word 9\ntwo here\nthree here + 1") == [9, 1, 1, 3, 4, 4]


def test_a_generator_may_use_labels():
    assert words(".word (end + n for n in range(3))\n[end]") == [3, 4, 5]


@pytest.mark.parametrize(
    "statement",
    [
        ".word [1 if a else 2]",
        ".word [a == 0]",
        ".word [a != b]",
        ".word [not a for _ in range(2)]",
        "<?python regmn('op', 'expr', lambda n: cdfg.asm('.word 1' * (n == 0))) ?>\nop a",
    ],
)
def test_an_address_is_not_tested_before_it_is_known(statement):
    with pytest.raises(Error, match="depends on an address"):
        words(f"[a] [b] {statement}")


@pytest.mark.parametrize(
    "body",
    [
        ".endian little\n.data 16, 2\n.endian big",
        ".data 16, [2]\n.endian little",
        ".wordsize 16\n.word 1\n.wordsize 8",
        ".wordsize 16\n.fill 2, 300\n.wordsize 8",
        ".fill 2, -1\n.wordsize 16",
    ],
)
def test_an_encoding_cannot_change_under_what_is_encoded(body):
    with pytest.raises(Error, match=r"(?s)must come before code and data.*too late for this"):
        words(body)


def test_a_setting_may_follow_what_it_does_not_affect():
    assert words(".word 1, [2]\n.wordsize 8\n.endian little\n.data 16, 3") == [1, 2, 3, 0]


@pytest.mark.parametrize(
    "code",
    [
        " for n in range(8):\n     x = n\n",
        "\n    x = 3\n# a comment\n    x += 4\n",
        "\n    x = len('''abc\ndef''')\n",
        " x = 3\n    x += 4 ",
    ],
)
def test_the_indentation_of_a_python_segment(code):
    assert words(f"<?python{code}?>\n.word x") == [7]


def test_a_syntax_error_is_found_under_any_indentation():
    with pytest.raises(Error, match=r"a\.asm:6: error: SyntaxError: invalid syntax"):
        words("<?python\n  x = 1\n# a comment\n  x = = 2\n?>")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (".macro put r:reg, n:u8 { .word 9, n }", [3, 9, 5]),
        (".macro put r:reg, n:u4 { .word n }", [3, 5]),
        (".type reg, b, a", [3, 1, 5]),
        (".macro other { .word 0 }", [3, 0, 5]),
    ],
)
@pytest.mark.parametrize("suffix", ["asm", "vlib"])
def test_a_library_sees_the_importers_overloads(tmp_path, suffix, change, expected):
    (tmp_path / "cpu.asm").write_text(
        "[:x] { .type reg, a, b\n.macro put r:reg, n:u8 { .word r, n } }"
    )
    (tmp_path / "lib.asm").write_text(text := '[:x] .import "cpu"\n[routine:x] put a, 5')
    exported = new_assembler().export(text, str(tmp_path / "lib.asm"))
    (tmp_path / "lib.vlib").write_bytes(to_bytes(exported))
    before = f'[:a] {{ .import "cpu"\n{change}\n.import "lib.{suffix}" }}'
    assert words(".word routine + 2", before, search=[tmp_path]) == expected


def test_what_follows_from_a_refused_segment_is_not_reported():
    body = "<?python regtype('reg', ['a']) ?>\n.macro inc r:reg { .word r }\ninc a\n.word 256"
    with pytest.raises(Error) as caught:
        words(body, python=False)
    assert [each.span.line for each in caught.value.diagnostics] == [3, 6]


def test_a_library_that_is_not_even_text_is_reported_at_its_import(tmp_path):
    content = to_bytes(new_assembler().export("[f:x] .word 1", "lib.asm"))
    (tmp_path / "lib.vlib").write_bytes(content[:-20] + b"\xff" + content[-19:])
    with pytest.raises(Error, match=r"a\.asm:3:1: error: the library .* is damaged"):
        words('.import "lib"', search=[tmp_path])


@pytest.mark.parametrize("later", [".const bits, 3", "{ [bits] }"])
def test_a_python_global_does_not_stand_in_for_a_later_name(later):
    segment = "[:a] <?python for bits in 8, 16: pass ?>"
    with pytest.raises(Error, match=r"(?s)a\.asm:4:.*'bits' has had another meaning.*a\.asm:3:7"):
        words(f".word bits\n{later}", segment)
    assert words(".word bits\n.const bits, bits\n.word bits", segment) == [16, 16]
    assert words("[bits] .word bits", f"{segment}\n[other:a] .word bits") == [0, 16]


@pytest.mark.parametrize("address", [0x7FC, 0x1000, 0x12345FFC])
def test_rv32i_loads_a_label_as_it_does_a_number(address):
    cpu, there = '[:a] .import "rv32i"', f"[:b] .org {address}\n[there:b] .word 0"
    late = words("li a0, there:b", f"{cpu}\n{there}", search=[EXAMPLES])
    long_form = f"lui a0, %hi({address})\naddi a0, a0, %lo({address})"
    expected = long_form if address >= 2048 else f"addi a0, zero, {address}"
    assert late == words(expected, cpu, search=[EXAMPLES])
