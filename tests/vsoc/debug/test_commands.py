import numpy as np
import pytest
from typer.testing import CliRunner

from vsoc import Error
from vsoc.cli import app

ECHO = """[:readout] .import "asip_readout"
[main:readout] {
  gpio.rise 2
  gpio.in
  dup
  out
  gpio.out
  ret
}
"""
SCRIPT = """import sys
from vsoc import ChipConfig, VSoC, adc, convert_and_asm, pe, simd, skeletons

@simd.assign()
def invert():
    pe.pixel = 255 - pe.pixel

for rows in sys.argv[1:]:
    chip = VSoC(config=ChipConfig(rows=int(rows), columns=32))
    skeleton = skeletons.SimpleImgRead(chip)
    skeleton.reg_slot("ADC", adc.sar)
    skeleton.reg_slot("PROC", invert)
    chip.program(convert_and_asm())
    print(skeleton.acquire_img().shape)
"""


@pytest.fixture
def vsoc(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "echo.asm").write_text(ECHO)
    (tmp_path / "script.py").write_text(SCRIPT)

    def run(line, status=0):
        done = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    return run


def test_running_assembler(vsoc, tmp_path):
    printed = vsoc("run echo.asm --gpio 0x6 --profile")
    assert printed.startswith("1 word(s) from PARDOUT: 6\nGPIO outputs: 0x0006\n6 cycles")
    assert "echo.asm:5" in printed
    vsoc("run echo.asm --gpio 3 -o a.npy")
    vsoc("run echo.asm --gpio 3 -o a.bin")
    assert (np.load("a.npy").tolist(), (tmp_path / "a.bin").read_bytes()) == ([3], b"\3\0")


def test_the_assembler_s_options(vsoc, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/send.inc").write_text("push level\nout\n")
    (tmp_path / "a.asm").write_text(ECHO.replace("gpio.rise 2", '.include "send.inc"'))
    (tmp_path / "chip.toml").write_text("program_words = 2\nreadout_divider = 2")
    options = "a.asm -D level=0x21 -I lib --config chip.toml"
    for command in "run", "trace -o a.vcd", "asm -o out", "timing":
        with pytest.raises(Error, match="and 2 fit"):
            vsoc(f"{command} {options}")
    options += " --chip program_words=64 --chip clock_hz=1e3"
    assert "PARDOUT: 33 0\n13 cycles (13.000 ms" in vsoc(f"run {options}")
    vsoc(f"trace {options} --detail -o a.vcd")
    assert "b100001 " in (tmp_path / "a.vcd").read_text()
    with pytest.raises(Error, match="would overwrite"):
        vsoc(f"run {options} -o lib/send.inc")
    assert "a script sets up its own chip" in vsoc("run script.py -D level=1", status=2)


def test_only_the_script_s_own_chips_count_on_whatever_thread(vsoc, tmp_path):
    """A rolling shutter tries its rows on a second chip."""
    (tmp_path / "script.py").write_text(SCRIPT.replace("SimpleImgRead", "RollingShutter"))
    (tmp_path / "threaded.py").write_text(
        "import runpy, threading\n"
        "thread = threading.Thread(target=runpy.run_path, args=['script.py'])\n"
        "thread.start(), thread.join()"
    )
    printed = vsoc("run threaded.py 4")
    assert "128 bytes out" in printed and "chip 1" not in printed


def test_running_a_script(vsoc):
    printed = vsoc("run --profile script.py 4 6")
    assert printed.startswith("(4, 32)\n(6, 32)\n\nchip 1:\n")
    assert "192 bytes out" in printed.partition("chip 2:")[2]


def test_tracing_a_script(vsoc, tmp_path):
    assert "a.vcd: cycles 4,000 to " in vsoc(
        "trace script.py 4 --detail --start 4000 -o a.vcd -o a.svg"
    )
    assert " line $end" in (tmp_path / "a.vcd").read_text()
    assert "waits at a barrier" in (tmp_path / "a.svg").read_text()


def test_a_script_that_changes_folder(vsoc, tmp_path):
    (tmp_path / "script.py").write_text(f"{SCRIPT}import os; os.mkdir('sub'); os.chdir('sub')")
    vsoc("trace script.py 4 -o a.vcd")
    assert list(tmp_path.rglob("a.vcd")) == [tmp_path / "a.vcd"]


def test_a_deadlock_is_traced_and_reported(vsoc, tmp_path):
    with pytest.raises(Error, match="waits for a rising edge"):
        vsoc("trace echo.asm -o a.vcd")
    assert "b1000 " in (tmp_path / "a.vcd").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run missing.py", "cannot read 'missing.py'"),
        ("run script.py", "has run nothing on a chip"),
        ("run script.py 0", "rows must be between"),
        ("run echo.asm -o echo.asm", "would overwrite"),
        ("run echo.asm --gpio 2 --max-cycles 3 -o a.npy", "cycle limit of 3"),
        ("trace script.py 4 -o a.gif", "saved as .vcd"),
        ("trace script.py 4 -o nowhere/a.vcd", "there is no folder"),
    ],
)
def test_mistakes(vsoc, tmp_path, line, message):
    with pytest.raises(Error, match=message):
        vsoc(line)
    assert sorted(each.name for each in tmp_path.iterdir()) == ["echo.asm", "script.py"]


def test_wrong_usage_and_a_script_s_own_error(vsoc):
    assert "a script sets up its own chip" in vsoc("run script.py --gpio 0", status=2)
    assert "from 0 to 0xffff" in vsoc("run echo.asm --gpio 65536", status=2)
    assert "only a script" in vsoc("run echo.asm 1", status=2)
    printed = vsoc("run script.py x", status=1)
    assert 'last):\n  File "script.py", line 9' in printed
