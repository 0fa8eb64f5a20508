"""What multiplies is refused by a count, and odd or forged input with its cause."""

import json
import time

import pytest

from vsoc import ChipConfig, Error, assemble
from vsoc.asm.assembler import Assembler
from vsoc.asm.expand import expander
from vsoc.asm.libraries import vlib
from vsoc.asm.link import linker
from vsoc.asm.options import Options
from vsoc.asm.output.formats import files


def built(source, *search):
    return Assembler(Options(python=False, search=search)).assemble(source, "a.asm")["a"]


def levels(text, count):
    """The text for each level, with THIS for its number and LAST for the one before."""
    each = (text.replace("THIS", str(n + 1)).replace("LAST", str(n)) for n in range(count))
    return "\n".join(each)


def multiplying(n):
    """Each makes 2^n words."""
    return {
        "macros": ".macro m0 { .word 1 }\n"
        + levels(".macro mTHIS { mLAST\n mLAST }", n)
        + f"\nm{n}",
        "recursion": ".macro tree depth:int, index {\n .if depth == 0 { .word index & 1 }\n"
        f".else {{ tree depth - 1, 2 * index\n tree depth - 1, 2 * index + 1 }} }}\n tree {n}, 0",
        "blocks": ".macro twice body:block { .embed body\n .embed body }\n"
        + ("twice { " * n + ".word 1" + " }" * n),
        "repeats in macros": ".macro m0 { .word 1 }\n"
        + levels(".macro mTHIS { .repeat 2 { mLAST } }", n)
        + f"\nm{n}",
        "an index": f".word 1\n .repeat {n}, i {{ .repeat 1 << i // 2 {{"
        " .repeat 1 << (i + 1) // 2 { .word 1 } } }",
    }


@pytest.mark.parametrize("kind", multiplying(0))
def test_what_multiplies_is_refused(kind, monkeypatch):
    monkeypatch.setattr(expander, "MAX_EXPANSION", 10_000)
    assert len(built(f"[main:a] {{ {multiplying(6)[kind]} }}").words) == 64
    with pytest.raises(Error, match="expand to more than 10,000 statements"):
        built(f"[main:a] {{ {multiplying(25)[kind]} }}")


@pytest.mark.parametrize("kind", ["macros", "recursion", "blocks", "repeats in macros"])
def test_each_outer_macro_has_its_own_count_of_uses(kind, monkeypatch):
    monkeypatch.setattr(expander, "MAX_MACRO_USES", 1000)
    assert len(built(f"[main:a] .repeat 100 {{ {multiplying(4)[kind]} }}").words) == 1600
    with pytest.raises(Error, match="more than 1,000 uses of macros and parameters"):
        built(f"[main:a] {{ {multiplying(25)[kind]} }}")


def test_a_macro_may_fill_a_long_table_with_other_macros(monkeypatch):
    monkeypatch.setattr(expander, "MAX_MACRO_USES", 100)
    macros = (
        ".macro put v { .word v }\n .macro entry v { put v & 255 }\n"
        ".macro table n { .repeat n, i { entry i } }\n"
    )
    assert built(f"[main:a] {{ {macros} table 512 }}").words == 2 * tuple(range(256))


@pytest.mark.slow
@pytest.mark.parametrize("kind", multiplying(0))
def test_the_real_limits_are_reached_within_seconds(kind):
    start = time.process_time()
    with pytest.raises(Error, match=r"more than (2,500,000 statements|200,000 uses)"):
        built(f"[main:a] {{ {multiplying(25)[kind]} }}")
    assert time.process_time() - start < 30


@pytest.mark.parametrize(
    "body",
    [
        ".repeat 2000, i { .if i == 7 { .repeat 2000 { } \n .word 1 } }",
        ".macro m n:int { .repeat n { .repeat n { } } }\n"
        ".repeat 1 { .macro m n:int { .word 1 }\n m 100000 }",
        ".macro m n:u1 { .word 1 }\n .macro m n:int { .repeat 9999 { .repeat 9999 { } } }\n"
        ".repeat 1 { m 1 }",
        ".choose { { .assert 0\n .repeat 9999 { .repeat 9999 { } } }\n .word 1 }",
    ],
)
def test_what_is_not_expanded_does_not_count(body):
    assert built(f"[main:a] {{ {body} }}").words == (1,)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "[s0:a] .word 1\n" + levels("[sTHIS:a] { .embed sLAST\n .embed sLAST }", 40),
            "more than 1,000 statements",
        ),
        ('.include "0.asm"', "more than 1,000 statements"),
        ("[main:a] .repeat 9 { .fill 200 }", "the tables have more than 1,000 words"),
        ("[main:a] .repeat 9 { .word 1\n .align 200 }", "the program has more than 1,000 words"),
    ],
    ids=["sections", "files", "tables", "padding"],
)
def test_copies_count_towards_the_limits(source, message, monkeypatch, tmp_path):
    monkeypatch.setattr(expander, "MAX_EXPANSION", 1000)
    for module in expander, linker:
        monkeypatch.setattr(module, "MAX_PROGRAM_WORDS", 1000)
    for n in range(30):
        (tmp_path / f"{n}.asm").write_text(f'.include "{n + 1}.asm"\n' * 2 * (n < 29) + "[:a] {}")
    with pytest.raises(Error, match=message):
        built(source, tmp_path)


@pytest.mark.parametrize("order", [1, -1], ids=["defined first", "used first"])
def test_constants_that_each_use_two_others(order):
    lines = [".const a0, main", ".const b0, 1"]
    lines += levels(".const aTHIS, aLAST + bLAST\n.const bTHIS, aLAST - bLAST", 60).split("\n")
    with pytest.raises(Error, match="this has more than 10,000 terms"):
        built("[main:a] {{ {}\n .word a60 & 1 }}".format("\n".join(lines[::order])))


def test_operands_that_macros_pass_on_are_worked_out_once():
    macros = levels(".macro mTHIS a, b { mLAST a + b, a - b }", 40)
    source = f"[main:a] {{ .macro m0 a, b {{ .word a >> 20, b >> 20 }}\n{macros}\n m40 3, 1 }}"
    assert built(source).words == (3, 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f".macro m {'+'.join('abcdefghijkl')}! {{}}\nm {'1+' * 60}1!1", "does not have the form"),
        (".word x" + ".y" * 600, "this is more than arithmetic"),
        (".word " + "1 + " * 700 + "1", "this expression nests too deeply"),
        (".wordsize 1 << 60000", "the size of 60001 bits is not between 1 and 1024"),
        (".capacity -1 << 60000", "a memory cannot have that many words"),
        ('.loc "a", 1 << 60000\n.word 999', ".loc takes a file's name, and numbers"),
        ('.loc "a\\0", 1\n.word 999', ".loc takes a file's name, and numbers"),
        ('.word "\\ud800"', "this text has no UTF-8 form"),
    ],
    ids=lambda value: value[:20],
)
def test_odd_operands_are_refused_with_their_cause(line, message):
    with pytest.raises(Error, match=message):
        built(f"[main:a] {{ {line} }}")


def test_any_attribute_can_be_written():
    body = ".attribute a, 1 << 60000 { .attribute b, far { .attribute c, main + 1 { .word 1 } } }"
    written = files({"a": built(f"[main:a] {body}\n[far:a] {{}}")}, ["map", "dot"], "a")
    (statement,) = json.loads(written["a.map.json"])["statements"]
    assert statement["attributes"] == {"a": hex(1 << 60000), "b": "far", "c": "main + 1"}


def test_a_program_that_does_not_fit_has_no_timing():
    program = assemble('[:simd] .import "asip_simd"\n[main:simd] { .org 1 << 24\n ret }')
    with pytest.raises(Error, match="the program memory of simd is full"):
        program.timing(ChipConfig())


def exported(text):
    return Assembler().export(text, "lib.asm")


def test_an_exported_section_that_names_itself_can_be_embedded(tmp_path):
    (tmp_path / "lib.vlib").write_bytes(vlib.to_bytes(exported("[spin:lib] .word 9, spin")))
    source = '[:a] .import "lib"\n[main:a] { .embed spin\n .embed spin }'
    assert built(source, tmp_path).words == (9, 0, 9, 2)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('8,"9"', '8,"-9"'),
        ('8,"9"', '8,"fff"'),
        ('8,"9"', f'{1 << 40},"9"'),
        ('["tuple",1,2]', '["tuple",1,"2"]'),
        ('["tuple",1,2]', '["tuple",1,256]'),
        ('["align",4,0]', '["align",0,0]'),
        ("8,8,0,-128,255,1", "8,9,0,-128,255,1"),
        ("8,8,0,-128,255,1", "8,8,0,-128,null,1"),
        ("8,8,0,-128,255,1", "8,8,0,-128,255,0"),
        ('"at + 1"', '"other + 1"'),
        ('["at",0]', '["at",99]'),
        ('[["at",0,', "[[5,0,"),
    ],
)
def test_a_forged_graph_is_damaged_despite_its_checksum(old, new, tmp_path):
    document = exported("[code:lib] { [at] .word 9, at + 1, (1, 2)\n .align 4 }")
    section = document["sources"][0]["sections"][0]
    assert old in section[-1]
    section[-1] = section[-1].replace(old, new)
    (tmp_path / "lib.vlib").write_bytes(vlib.to_bytes(document))
    with pytest.raises(Error, match=r"the library '.*lib\.vlib' is damaged"):
        built('[:a] .import "lib"\n[main:a] .word code', tmp_path)
