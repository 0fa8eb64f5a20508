import subprocess
import sys

import pytest
import typer
from helpers import ROOT, run
from typer.testing import CliRunner

from vsoc import Error, assemble
from vsoc.cli.translate import translate
from vsoc.isa.program import executable_of

MODULE = """\
from vsoc import *

@readout.assign()
def double(x):
    return 2 * x

@readout.assign()
def report():
    readout.send(double(readout.gpio_in()))  # größe ; }

@simd.assign()
def smooth():
    pe.pixel = max(pe.pixel, pe.below(pe.pixel))
"""


@pytest.fixture
def command(tmp_path):
    app = typer.Typer()
    app.command()(translate)

    def invoke(source, *arguments):
        script = tmp_path / "task.py"
        script.write_bytes(source if isinstance(source, bytes) else source.encode())
        done = CliRunner().invoke(app, [str(script), *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    return invoke


def test_the_python_lines_stand_beside_the_assembler(command):
    text = command(MODULE, "-f", "report")
    assert text.splitlines()[2:6] == [
        "[main:readout] {  ; report",
        "    gpio.in                       ; task.py:9  readout.send(double(readout.gpio_in()))  # größe ; }",  # noqa: E501
        "    shl 1",
        "    out",
    ]
    assert executable_of(assemble(text)).images.keys() == {"readout"}
    assert "call double" in command(MODULE, "-f", "report", "-O0") and "call" not in text


def test_a_script_runs_until_it_translates(command, tmp_path):
    script = MODULE + (
        "if __name__ == '__main__':\n"
        "    skeleton = skeletons.SimpleImgRead(chip := VSoC())\n"
        "    skeleton.reg_slot('ADC', adc.sar)\n"
        "    skeleton.reg_slot('PROC', smooth)\n"
        "    chip.program(convert_and_asm())\n"
        "    while True:\n"
        "        skeleton.acquire_img()\n"
    )
    assert command(f"print('noise')\n{script}", "-o", tmp_path / "out.asm") == ""
    text = (tmp_path / "out.asm").read_text("utf-8")
    assert "pe.pixel = max(pe.pixel," in text and "noise" not in text
    assert executable_of(assemble(text)).images.keys() == {"matrix", "simd", "readout"}


def test_a_script_with_arguments(command, tmp_path):
    example = (ROOT / "examples" / "solarise.py").read_text()
    assert "[main:matrix]" in command(example, tmp_path / "frame.png")
    assert "[main:matrix]" not in command(example, "-f", "solarise")
    assert not (tmp_path / "frame.png").exists()
    with pytest.raises(Error, match="give its arguments after its name"):
        command(example)


def test_without_a_translation_it_finds_what_there_is(command):
    text = command(MODULE)
    assert "; report" in text and "; double" not in text and "task.py:13" in text
    skeleton = "skeletons.SimpleImgRead(VSoC()).reg_slot('ADC', adc.single_slope)\n"
    assert "push 255" in command(MODULE + skeleton)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_a_script_is_read_as_python_reads_it(command, encoding):
    source = "# coding: latin-1\n" * (encoding == "latin-1") + MODULE
    assert "# größe" in command(source.replace("\n", "\r\n").encode(encoding), "-f", "report")


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("x = 1\n", [], "has nothing to translate"),
        ("def f(:\n", [], r"task.py:1:\d+: error: this is not Python"),
        (b"\xff\xfex\x00", [], "this is not Python"),
        ("x = 1\ny = x // 0\n", [], "task.py:2: error: the script ended with ZeroDivisionError"),
        (MODULE, ["-f", "reprot"], "(?s)defines no 'reprot'.*did you mean 'report'"),
        (MODULE, ["-f", "pe"], "not assigned to an ASIP"),
        (MODULE.replace("2 * x", "x / 2"), [], "task.py:5:12: error: `/` is not supported"),
    ],
)
def test_bad_input(command, tmp_path, source, arguments, message):
    with pytest.raises(Error, match=message):
        command(source, *arguments, "-o", tmp_path / "out.asm")
    assert not (tmp_path / "out.asm").exists()


def test_the_command_loads_nothing_heavy_before_it_runs():
    code = "import sys, vsoc.cli.translate; print(*sys.modules)"
    assert not {"numpy", "lark", "vsoc.translate"} & set(run(sys.executable, "-c", code).split())


def test_a_repl_has_no_source_to_read():
    session = (
        "from vsoc import *\n@simd.assign()\ndef f(x): return x * x\n\nprint(VSoC().call(f, 9))\n"
    )
    done = subprocess.run([sys.executable, "-i"], input=session, capture_output=True, text=True)
    assert done.stdout == "81\n"


def test_the_output_is_not_the_script(command, tmp_path):
    with pytest.raises(Error, match="the output would overwrite"):
        command(MODULE, "-o", tmp_path / "task.py")
    assert (tmp_path / "task.py").read_text("utf-8") == MODULE


def test_the_output_is_where_the_command_started(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command(f"import os\nos.mkdir('inner')\nos.chdir('inner')\n{MODULE}", "-o", "out.asm")
    assert (tmp_path / "out.asm").exists()
