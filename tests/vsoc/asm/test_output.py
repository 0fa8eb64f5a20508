"""Each format, read back by a tool that is not ours where there is one."""

import json
import re
from xml.etree import ElementTree

import pytest
from helpers import run, tool

from vsoc import Error
from vsoc.asm.assembler import Assembler
from vsoc.asm.output.formats import files

SOURCE = """\
[:cpu] {
  .wordsize 12
  .const size, 2
  .macro go to:expr { .bits 1111, to:u8
                      .flow jump, to }
}
[main:cpu] {
  .org 2
  .attribute loop, "outer" {
    [again] .word 0xabc, far:dsp
    go again
  }
  go main
  .org 9
  .loc "sum.py", 4
  .word [1, 2]
}
[:dsp] { .wordsize 16
         .endian big }
[far:dsp] { .org 0x100
            .word 0x1234 }
"""


def written(name, source=SOURCE):
    contents = files(Assembler().assemble(source, "a.asm"), [name], "a")
    return {file: data if name == "bin" else data.decode() for file, data in contents.items()}


def test_binary():
    assert {name: data.hex(" ", -2) for name, data in written("bin").items()} == {
        "cpu.bin": "bc0a 0001 020f 020f 0000 0000 0000 0100 0200",
        "dsp.bin": "1234",
    }


def test_intel_hex():
    assert written("hex")["dsp.hex"] == ":020200001234B6\n:00000001FF\n"


def test_readmemh():
    assert written("memh")["cpu.memh"].split() == [
        "@2",
        "abc",
        "100",
        "f02",
        "f02",
        "@9",
        "001",
        "002",
    ]


def test_listing():
    assert written("lst")["cpu.lst"] == (
        "; vsoc listing 1: cpu, words of 12 bits\n"
        "0002                          [main]\n"
        "0002                          [main.again]\n"
        "0002  abc 100                   .word 0xabc, far:dsp                    ; a.asm:10\n"
        "0004  f02                       go again                                ; a.asm:11\n"
        "0005  f02                       go main                                 ; a.asm:13\n"
        "; sum.py:4\n"
        "0009  001 002                   .word [1, 2]                            ; a.asm:16\n"
    )


def test_symbols():
    assert written("sym")["cpu.sym"] == (
        "; vsoc symbols 1: cpu\nlabel main 0x2\nlabel main.again 0x2\nconst size 0x2\n"
    )


def test_source_map():
    document = json.loads(written("map")["cpu.map.json"])
    statements = document.pop("statements")
    assert document == {
        "format": "vsoc source map",
        "version": 1,
        "namespace": "cpu",
        "word_bits": 12,
    }
    assert [(each["address"], each["words"], each["line"]) for each in statements] == [
        (2, 2, 10),
        (4, 1, 11),
        (5, 1, 13),
        (9, 2, 16),
    ]
    assert statements[1]["attributes"] == {"loop": "outer"}
    assert statements[3]["origin"] == {"file": "sum.py", "line": 4}


def test_the_graph():
    dot = written("dot")["a.dot"]
    assert sorted(re.findall(r"(\w+) -> (\w+)", dot)) == [
        ("cpu_2", "dsp_256"),
        ("cpu_4", "cpu_2"),
        ("cpu_5", "cpu_2"),
    ]
    assert re.findall(r"(\w+) \[.*gray90", dot) == ["cpu_5"]
    assert re.search(r'label="loop = outer\\l".*\n\s*cpu_2 .*\n\s*cpu_4 .*\n\s*}', dot)


def test_memory_with_a_huge_gap_is_written_only_in_sparse_formats():
    source = "[main:a] {\n.word 1\n.org 1 << 31\n.word 2 }"
    assert written("memh", source) == {"a.memh": "@0\n01\n@80000000\n02\n"}
    with pytest.raises(Error, match=r"(?s)a.asm:4:1: error: .* too far .* hex and memh"):
        written("bin", source)


def test_svg_without_graphviz_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Error, match="needs Graphviz's program `dot`"):
        written("svg")


@pytest.mark.parametrize("bits", [7, 12, 32, 64, 72])
def test_a_c_compiler_reads_the_array(bits, tmp_path):
    source = f"[main:größe] {{ .wordsize {bits}\n .word -1, [5] * 20 }}"
    (header,) = written("c", source).values()
    (name,) = re.findall(r"(\w+)\[", header)
    loop = f"for (unsigned i = 0; i < sizeof {name} / sizeof *{name}; ++i)"
    main = f'int main(void) {{ {loop} printf("%llu ", (unsigned long long){name}[i]); }}'
    (tmp_path / "a.c").write_text(f"{header}#include <stdio.h>\n{main}\n")
    run(tool("cc"), "-std=c99", "-pedantic-errors", "a.c", cwd=tmp_path)
    expected = [2**bits - 1] + [5] * 20 if bits <= 64 else [255] * 9 + [5, *[0] * 8] * 20
    assert list(map(int, run(tmp_path / "a.out").split())) == expected


@pytest.mark.slow
def test_objcopy_reads_the_intel_hex(tmp_path):
    source = "[main:a] { .org 0x8000fff0\n .word range(40)\n .reserve 70000\n .word 7 }"
    (tmp_path / "a.hex").write_text(written("hex", source)["a.hex"])
    run(tool("riscv64-unknown-elf-objcopy"), "-Iihex", "-Obinary", "a.hex", "a.bin", cwd=tmp_path)
    assert (tmp_path / "a.bin").read_bytes() == written("bin", source)["a.bin"]


@pytest.mark.slow
def test_verilog_reads_the_memory_file(tmp_path):
    (tmp_path / "cpu.memh").write_text(written("memh")["cpu.memh"])
    (tmp_path / "a.v").write_text(
        'module a; reg [11:0] m [0:10]; initial begin $readmemh("cpu.memh", m);\n'
        '$display("%h %h %h", m[2], m[6], m[10]); end endmodule\n'
    )
    run(tool("iverilog"), "a.v", "-o", "a.vvp", cwd=tmp_path)
    assert run(tool("vvp"), "a.vvp", cwd=tmp_path).split()[-3:] == ["abc", "xxx", "002"]


@pytest.mark.slow
def test_users_text_stays_text_in_the_drawing():
    tool("dot")
    statement = r""".word "\" ]; x -> y [<b>&amp; \\N \\l é", '\\'"""
    source = f'[graph:node] .attribute edge, "<i>\\\\" {{ {statement} }}'
    picture = ElementTree.fromstring(written("svg", source)["a.svg"])
    texts = [each.text.replace("\xa0", " ") for each in picture.iterfind(".//{*}text")]
    assert texts == ["node", "graph", "edge = <i>\\", f"0000  {statement}"]
