import random

import pytest
from generators.random_machine_code import random_program
from hypothesis import given, settings
from hypothesis import strategies as st

from vsoc import ChipConfig, Error, assemble
from vsoc.isa.disassemble import disassemble
from vsoc.isa.program import executable_of
from vsoc.isa.table import ASIPS, table


def test_opcodes_are_distinct_and_leave_room():
    opcodes = [each.opcode for each in table().instructions]
    assert len(set(opcodes)) == len(opcodes)
    assert all(0 < opcode < 0xF0 for opcode in opcodes)
    assert all(each.padding >= 0 for each in table().instructions)


@pytest.mark.parametrize("asip", ASIPS)
def test_disassembly_assembles_to_the_same_bits(asip):
    rng = random.Random(0)
    words = random_program(rng, asip, ChipConfig(program_words=500), talkative=False)
    words += [rng.getrandbits(32) for _ in range(500)]
    words += [each.opcode << 24 for each in table().instructions]
    text = disassemble(words, asip)
    assert all(f"  {i.mnemonic} " in text for i in table().instructions if i.runs_on(asip))
    assert list(executable_of(assemble(text)).images[asip].words) == words


def test_library_routines_are_linked_only_when_used():
    def symbols(code):
        source = f'[:simd] .import "asip_base"\n[main:simd] {code}'
        return set(executable_of(assemble(source)).images["simd"].symbols)

    assert symbols("ret") == {"main"}
    assert symbols("call int_mod") == {"main", "int_mod", "int_divmod"}


def test_every_failed_overload_is_listed():
    with pytest.raises(Error) as caught:
        assemble('[:simd] .import "asip_simd"\n[main:simd] pe.mov r0, r40')
    assert [note.message for note in caught.value.diagnostics[0].notes] == [
        "pe.mov register, source: 'r40' is not of type source",
        "pe.mov register, int: 'r40' is not a number that is known here",
    ]


def test_an_import_cycle(tmp_path):
    for name, other in ("ab", "ba"):
        (tmp_path / f"{name}.asm").write_text(f'[:x] .import "{other}"')
    with pytest.raises(Error, match=r"b\.asm:1:6: error: import cycle: a -> b -> a"):
        assemble(f'[:simd] .import "{tmp_path}/a"')


PIECES = ["{", "}", "[", "]", ":", "\n", " ", ",", "#", ";", '"', "(", "<?python", "?>", "7", "-"]
PIECES += ["[a]", "[b:simd]", "a", "push ", "jmp ", "loop ", ".repeat ", ".word ", "é", "\t", "\r"]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_text_assembles_or_is_refused_at_a_line(pieces):
    try:
        assemble('[:simd] .import "asip_base"\n[main:simd] {' + "".join(pieces) + "}")
    except Error as error:
        assert all(each.span.line >= 2 for each in error.diagnostics)
        assert "error: " in error.render()
