import os
import subprocess
import sys
from importlib import import_module, metadata

import numpy as np
import pytest
from helpers import ROOT
from PIL import Image
from typer.testing import CliRunner

FIGURE_5 = """\
#import library into namespace "asip1"
[:asip1] .import "asip_base"
[cmd_def:asip1] {
  <?python
    def f_tag(n):
        cdfg.insert_node("tag").sem.opc("1111 1111 0000 0000 0000 0000 " + format(n, "08b"))
    regmn("tag", "int", f_tag)
  ?>
}
[main:asip1] { tag 7 }
"""


@pytest.fixture
def vsoc(tmp_path, photograph):
    Image.fromarray(photograph).save(tmp_path / "the phöto.png", compress_level=0)

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "vsoc", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr if status else done.stdout

    return run


def test_acquire(vsoc, tmp_path, photograph):
    assert "1,048,576 bytes" in vsoc("acquire", "the phöto.png", "-o", "out.png")
    assert np.array_equal(Image.open(tmp_path / "out.png"), photograph)


def test_acquire_a_region_at_ten_bits(vsoc, tmp_path, photograph):
    vsoc("acquire", "the phöto.png", "-o", "o.png", "--adc=sar", "--bits=10", "--roi=5,600,33,7")
    expected = photograph[600:607, 5:38].astype(np.uint16) * 4
    assert np.array_equal(Image.open(tmp_path / "o.png"), expected)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing.png", "-o", "o.png"], 1, "cannot read 'missing.png': No such file"),
        (["the phöto.png", "-o", "o.xyz"], 1, "unknown image format '.xyz'"),
        (["the phöto.png", "-o", "no/o.png"], 1, "cannot write 'no/o.png'"),
        (["the phöto.png", "-o", "o.bmp", "--bits=9"], 1, "does not hold uint16"),
        (["the phöto.png", "-o", "o.png", "--roi=1000,0,25,1"], 1, "outside the 1024x1024"),
        (["the phöto.png", "-o", "o.png", "--roi=1,2"], 2, "four integers"),
        (["the phöto.png"], 2, "--output"),
    ],
)
def test_a_failure_leaves_no_file(vsoc, tmp_path, arguments, status, message):
    assert message in vsoc("acquire", *arguments, status=status)
    assert [path.name for path in tmp_path.iterdir()] == ["the phöto.png"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_asm_and_disasm(vsoc, tmp_path, encoding):
    source = FIGURE_5 + '[:simd] .import "asip_simd"  ; größer\n[main:simd] pe.add r1, r0.left, 3'
    (tmp_path / "a.asm").write_text(source, encoding, newline="\r\n")
    vsoc("asm", "a.asm", "-o", "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["asip1.bin", "simd.bin"]
    assert (tmp_path / "out" / "asip1.bin").read_bytes() == bytes([7, 0, 0, 255])
    assert "pe.add r1, r0.left, 3" in vsoc("disasm", "out/simd.bin")


def test_asm_reports_the_line(vsoc, tmp_path):
    (tmp_path / "a.asm").write_text(FIGURE_5.replace("{ tag", "{ tga"))
    assert vsoc("asm", "a.asm", "-o", "out", status=1) == (
        "a.asm:10:16: error: 'asip1' has no operation 'tga'\n"
        "    [main:asip1] { tga 7 }\n"
        "                   ^~~\n"
        "hint: did you mean 'tag'?\n"
    )
    assert not (tmp_path / "out").exists()


def test_asm_for_other_processors(vsoc, tmp_path):
    example = ROOT / "examples" / "assembler" / "two_processors.asm"
    vsoc("asm", example, "-o", "out", "-f", "hex", "-f", "dot", "--format=bin")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        *("host.bin", "host.hex", "io.bin", "io.hex", "two_processors.dot")
    ]
    assert "Python is turned off" in vsoc("asm", example, "-o", "no", "--no-python", status=1)
    assert "has no code for matrix" in vsoc("timing", example, status=1)


def test_export_and_definitions(vsoc, tmp_path):
    (tmp_path / "libraries").mkdir()
    (tmp_path / "cpu.asm").write_text("[:cpu] .macro say text { .word text, END }")
    (tmp_path / "a.asm").write_text('[:simd] .import "mine"\n[main:simd] { say WORD\n say ON }')
    vsoc("export", "cpu.asm", "-o", "libraries/mine.vlib", "-D", "END=0x2e")
    vsoc("asm", "a.asm", "-o", ".", "-I", "libraries", "-D", "WORD=hi", "-DON", "--no-python")
    assert (tmp_path / "simd.bin").read_bytes() == b"hi.\x01."


def test_a_translation_assembles_without_python(vsoc, tmp_path):
    (tmp_path / "script.py").write_text(
        "from vsoc import readout\n"
        "SQUARES = [n * n for n in range(40)]\n"
        "@readout.assign()\n"
        "def send_squares():\n"
        "    for n in range(40):\n"
        "        readout.send(SQUARES[n] & 0x7FFF)\n"
    )
    printed = vsoc("translate", "script.py")
    assert "for n in range(40):" in printed
    vsoc("translate", "script.py", "-o", "script.asm")
    assert (tmp_path / "script.asm").read_text() == printed
    assert ".preset" in printed
    vsoc("asm", "script.asm", "-o", "out", "-f", "sym", "--no-python")
    assert f"const _word_39 {39 * 39:#x}" in (tmp_path / "out" / "readout.sym").read_text()
    assert "missing.py" in vsoc("translate", "missing.py", status=1)


def test_timing_and_code_motion(vsoc, tmp_path):
    (tmp_path / "a.asm").write_text(
        '[:matrix] { .import "asip_matrix"\n .const delay, 0 }\n[:simd] .import "asip_simd"\n'
        "[main:matrix] { load delay\n wait\n sync simd\n ret }\n"
        "[main:simd] { sync matrix\n nop\n nop\n ret }"
    )
    assert "A frame takes 6 to 65,540 cycles." in vsoc("timing", "a.asm")
    options = "--set", "delay=20", "--chip", "matrix_divider=2"
    assert "46 cycles.\nIt is held up by matrix." in vsoc("timing", "a.asm", *options)
    vsoc("asm", "a.asm", "-o", "out", "-O", *options)
    assert vsoc("disasm", "out/simd.bin").splitlines()[2].split()[0] == "nop"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["asm", "a.dot", "-o", ".", "-f", "bin", "-f", "dot"], 1, "would overwrite 'a.dot'"),
        (["asm", "a.dot", "-o", "out", "-D", "1=2"], 2, "'1=2' is not NAME=VALUE"),
        (["asm", "a.dot", "-o", "out", "--chip", "program_word=1"], 2, "'program_words'?"),
        (["asm", "a.dot", "-o", "out", "--set", "a=b"], 2, "a needs an integer"),
        (["export", "a.dot", "-o", "out.asm"], 2, "ends in .vlib"),
    ],
)
def test_asm_writes_nothing_on_a_mistake(vsoc, tmp_path, arguments, status, message):
    (tmp_path / "a.dot").write_text(FIGURE_5)
    assert message in vsoc(*arguments, status=status)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.dot", "the phöto.png"]
    assert (tmp_path / "a.dot").read_text() == FIGURE_5


def test_a_path_that_the_terminal_cannot_show_is_escaped(tmp_path):
    scene, frame = tmp_path / "scene.npy", tmp_path / "\u753b.png"
    np.save(scene, np.zeros((8, 8), np.uint8))
    command = [sys.executable, "-m", "vsoc", "acquire", scene, "-o", frame]
    ran = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "latin-1"}
    )
    assert ran.returncode == 0 and b"\\u753b.png" in ran.stdout, ran.stderr


@pytest.mark.parametrize("tool", ["vsoc", "hisui", "smil2freia"])
def test_the_version(tool):
    module = metadata.entry_points(group="console_scripts")[tool].module
    done = CliRunner().invoke(import_module(module).app, ["--version"])
    assert (done.exit_code, done.output) == (0, f"vsoc {metadata.version('vsoc')}\n")
