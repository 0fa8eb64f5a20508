"""Includes, definitions, and libraries in source and exported form."""

import json
import random
import shutil

import pytest
from generators.random_assembler import EXAMPLES, PROCESSORS, RECORDED

from vsoc import ChipConfig, Error, VSoC, assemble
from vsoc.asm.libraries import vlib
from vsoc.asm.parse import syntax
from vsoc.isa.program import new_assembler

CPU = """
[:cpu] {
  .default STEP, 1
  .type reg, a, b
  .macro inc r:reg { .bits 0100 000, r:u1, STEP:u8 }
  .macro go to:u8 { .word 1, to
                    .flow jump, to }
  .macro go to:u16 { .word 2
                     .data 16, to }
  <?python
    def scale(address):
        return 3 * address
    names = []
    regmn("name", "name", lambda name: (names.append(name), cdfg.asm(".word 0")))
    regmn("count", "", lambda: cdfg.asm(f".word {len(names)}"))
  ?>
}
"""
ROUTINES = """
[:lib] .import "cpu"
[first:lib] {
  [again] inc a
  .attribute hot, (1, "x") { go again }
  go second:lib
  go hook
  .word scale(first) & 255, max(again, 3) & 255, [1, 2], (1 << 70) >> 69
  .align 4
}
[second:lib] { .loc "other.py", 7
               inc b }
[unused:lib] { inc a }
[counted:lib] name x
[tables:lib] { .incbin "table.bin"
               .include "parts/more.inc" }
"""
USE = """
[:x] .import "{}"
[main:x] {{ .org {}\n go first\n .embed second\n go tables\n count }}
[hook:x] inc b
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "parts").mkdir()
    files = {"cpu.asm": CPU, "lib.asm": ROUTINES, "table.bin": "\x01\r\n"}
    files |= {"parts/more.inc": '[own] .word own & 255\n.include "last.inc"'}
    for name, text in (files | {"parts/last.inc": ".word 9"}).items():
        (tmp_path / name).write_bytes(text.encode())
    return tmp_path


def build(text, folder, **options):
    assembler = new_assembler(search=[folder], any_namespace=True, **options)
    return assembler.assemble(text, "main.asm")


def export(source, into, **options):
    document = new_assembler(**options).export(source.read_text(), str(source))
    into.parent.mkdir(exist_ok=True)
    into.write_bytes(vlib.to_bytes(document))
    return into


def content(images):
    return {
        name: (image.symbols, image.labels, [(*p[:3], p.span.line, *p[5:9]) for p in image.placed])
        for name, image in images.items()
    }


@pytest.mark.parametrize("origin", [0, 250])
@pytest.mark.parametrize("defines", [{}, {"STEP": 5}])
def test_an_exported_library_gives_what_its_source_gives(folder, origin, defines):
    away = export(folder / "lib.asm", folder / "away" / "lib.vlib").parent
    source, exported = (
        build(USE.format("lib", origin), at, defines=defines) for at in (folder, away)
    )
    assert content(exported) == content(source)
    assert "unused" not in exported["x"].symbols
    assert bytes([0x40, defines.get("STEP", 1)]) in exported["x"].to_bytes()
    assert b"\x01\r\n" in exported["x"].to_bytes()


def test_its_code_is_not_parsed_again(folder, monkeypatch):
    export(folder / "lib.asm", folder / "lib.vlib")
    parsed, parse = [], syntax.parse
    monkeypatch.setattr(
        syntax, "parse", lambda text, *rest: parsed.append(text) or parse(text, *rest)
    )
    build(USE.format("lib.vlib", 0), folder)
    assert "[counted:lib] name x" in parsed  # it changes a global
    assert not any("[first:lib]" in text or "[second:lib]" in text for text in parsed)


def test_it_holds_text_and_is_the_same_anywhere(folder, tmp_path_factory):
    copy = shutil.copytree(folder, tmp_path_factory.mktemp("other") / "place")
    first, second = (export(at / "lib.asm", at / "lib.vlib").read_text() for at in (folder, copy))
    assert first == second
    header, body = first.split("\n", 1)
    assert header.startswith("vsoc-library 1 ")
    assert [each["text"] for each in json.loads(body)["sources"][:2]] == [ROUTINES, CPU]


def test_a_library_of_the_first_format_is_still_read(folder):
    recorded = build(USE.format("format_1", 0), RECORDED)
    assert content(recorded) == content(build(USE.format("lib", 0), folder))


def test_a_dependency_is_read_once_however_it_arrives(folder):
    for name in "cpu", "lib":
        export(folder / f"{name}.asm", folder / f"{name}.vlib")
    (folder / "outer.asm").write_text('[:o] .import "lib.vlib"')
    export(folder / "outer.asm", folder / "outer.vlib")
    expected = content(build(USE.format("lib", 0), folder))
    names = ["cpu", "cpu.vlib", "lib", "lib.vlib", "outer.vlib"]
    for seed in range(6):
        imports = "".join(
            f'[:x] .import "{name}"\n' for name in random.Random(seed).sample(names, 5)
        )
        images = build(USE.format("lib", 0) + imports, folder)
        assert content(images) == expected
        assert build(imports + USE.format("lib", 0), folder)["x"].words == images["x"].words
    assert build(USE.format("outer.vlib", 0), folder)["x"].words == images["x"].words


def test_definitions_at_export_are_defaults(folder):
    export(folder / "lib.asm", folder / "lib.vlib", defines={"STEP": 5})
    for defines, step in ({}, 5), ({"STEP": 6}, 6):
        image = build(USE.format("lib.vlib", 0), folder, defines=defines)["x"]
        assert image.words[image.symbols["first"] + 1] == step


def test_code_is_assembled_again_for_another_word_size(folder):
    (folder / "ones.asm").write_text("[ones:lib] .word -1")
    export(folder / "ones.asm", folder / "ones.vlib")
    text = '[:x] { .wordsize 12\n .import "ones.vlib" }\n[main:x] .word ones'
    assert build(text, folder)["x"].words == (1, 0xFFF)


@pytest.mark.parametrize("processor", PROCESSORS)
def test_a_whole_program_survives_export(processor, tmp_path):
    text = PROCESSORS[processor][0](0)[0].replace("[main:cpu]", "[program:cpu]")
    (tmp_path / "whole.asm").write_text(text)
    export(tmp_path / "whole.asm", tmp_path / "away" / "whole.vlib", search=[EXAMPLES])
    use = '[:x] .import "whole"\n[main:x] .word program'
    source = new_assembler(search=[tmp_path, EXAMPLES], any_namespace=True).assemble(use, "a")
    assert content(build(use, tmp_path / "away")) == content(source)


def test_one_library_in_all_three_asips(tmp_path):
    (tmp_path / "square.asm").write_text(
        '[:any] .import "asip_base"\n[square:any] { dup\n call int_mul\n ret }'
    )
    export(tmp_path / "square.asm", tmp_path / "away" / "square.vlib")
    source = """
        [:matrix] .import "square"
        [:simd] .import "square"
        [:readout] { .import "asip_readout"\n .import "square" }
        [main:matrix] { push BASE\n call square\n post simd\n ret }
        [main:simd] { fetch matrix\n call square\n post readout\n ret }
        [main:readout] { fetch simd\n call square\n out\n ret }
    """
    chip = VSoC(config=ChipConfig(rows=1, columns=1))
    chip.program(assemble(source, search=[tmp_path / "away"], defines={"BASE": 3}, python=False))
    assert chip.run().tolist() == [3**8]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-40], "is damaged"),
        (lambda text: text.replace("inc a", "inc b"), "is damaged"),
        (lambda text: vlib.to_bytes({"sources": [{}]}).decode(), "is damaged"),
        (lambda text: text.replace("library 1", "library 2", 1), "has format 2, but this vsoc"),
        (lambda text: ROUTINES, "is not a library"),
        (lambda text: "", "is not a library"),
    ],
)
def test_a_bad_library(folder, change, message):
    path = export(folder / "lib.asm", folder / "lib.vlib")
    path.write_text(change(path.read_text()))
    with pytest.raises(Error, match=f"^main.asm:1:6: error: .*lib.vlib' {message}"):
        build('[:x] .import "lib.vlib"', folder)


def test_an_error_in_a_library_shows_its_line(folder):
    export(folder / "lib.asm", folder / "lib.vlib")
    with pytest.raises(
        Error, match=r"lib.vlib\(lib.asm\):7:3: error: unknown label 'hook'\n +go hook"
    ):
        build('[:x] .import "lib.vlib"\n[main:x] go first', folder)


@pytest.mark.parametrize("name", ["mine.asm", "mine.vlib", "asip_base"])
@pytest.mark.parametrize("item", ["<?python {} ?>", "{{ .word main + int(not {}) }}"])
def test_no_python_refuses_what_we_do_not_ship(tmp_path, name, item):
    witness = tmp_path / "witness"
    text = "[code:lib] " + item.format(f"open({str(witness)!r}, 'w').close()")
    (tmp_path / "asip_base.asm").write_text(text)
    (tmp_path / "mine.asm").write_text(text)
    export(tmp_path / "mine.asm", tmp_path / "mine.vlib")
    witness.unlink(missing_ok=True)
    source = f'[:x] .import "{name}"\n[main:x] .word code'
    with pytest.raises(Error, match="Python is turned off"):
        build(source, tmp_path, python=False)
    assert not witness.exists()
    build(source, tmp_path)
    assert witness.exists()


def test_an_included_file_keeps_its_namespaces(tmp_path):
    (tmp_path / "b.asm").write_text("; two\n[two:a] .word 2\n[main:b] .word two:a")
    images = build('[one:a] .word two\n.include "b.asm" ; here\n[three:a] .word 3', tmp_path)
    assert (images["a"].words, images["b"].words) == ((1, 2, 3), (1,))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('.include "a.asm"', r"b\.asm:1:1: error: include cycle: a -> b -> a"),
        ('[:x] .include "self.inc"', r"self\.inc:1:1: error: include cycle: self -> self"),
        ('\n.include "none"', r"main\.asm:2:1: error: there is no file 'none'"),
        ('[:x] { .wordsize 16\n.incbin "self.inc" }', "has 19 bytes, which are not words of 2"),
        ('[:x] .import "asip_bsae"', "did you mean 'asip_base'"),
        ("[:x] .const N, 2", "'N' is already defined with -D"),
    ],
)
def test_errors(tmp_path, source, message):
    files = {"a.asm": '.include "b.asm"\n[:x] {}', "b.asm": '.include "a.asm"\n[:x] {}'}
    for name, text in (files | {"self.inc": '.include "self.inc"'}).items():
        (tmp_path / name).write_text(text)
    with pytest.raises(Error, match=message):
        build(source, tmp_path, defines={"N": 1})


def test_a_file_that_is_linked_into_two_folders_includes_from_each(tmp_path):
    (tmp_path / "common.inc").write_text('.include "pins.inc"')
    for board, pin in (("a", 1), ("b", 2)):
        (tmp_path / board).mkdir()
        (tmp_path / board / "common.inc").symlink_to("../common.inc")
        (tmp_path / board / "pins.inc").write_text(f".word {pin}")
    images = build('[main:x] { .include "a/common.inc"\n .include "b/common.inc" }', tmp_path)
    assert images["x"].words == (1, 2)


@pytest.mark.parametrize(
    ("definition", "next_number"),
    [
        (
            "def make():\n n = 0\n def f():\n  nonlocal n\n  return (n := n + 1)\n return f",
            "make()",
        ),
        ("def f(seen=[]):\n seen.append(0)\n return len(seen)", "f"),
        ("class C:\n n = 0\n def f(self):\n  self.n += 1\n  return self.n", "C().f"),
        ("class C:\n n = 0\n def f():\n  C.n += 1\n  return C.n", "C.f"),
        ("import itertools", "itertools.count(1).__next__"),
        ("def f(b=bytearray(1)):\n b[0] += 1\n return b[0]", "f"),
    ],
    ids=["closure", "default", "object", "class", "iterator", "buffer"],
)
def test_an_exported_operation_remembers_the_library_s_statements(
    tmp_path, definition, next_number
):
    operation = f"(lambda get: lambda: cdfg.asm(f'.word {{get()}}'))({next_number})"
    (tmp_path / "ids.asm").write_text(
        f"[:lib] <?python\n{definition}\nregmn('id', '', {operation})\n?>\n[own:lib] id"
    )
    away = export(tmp_path / "ids.asm", tmp_path / "away" / "ids.vlib").parent
    use = '[:x] .import "ids"\n[main:x] { id\n .word own }'
    assert build(use, away)["x"].words == build(use, tmp_path)["x"].words == (2, 2, 1)
