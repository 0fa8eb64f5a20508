"""`vsoc` and `smil2freia` between pipes, and with outputs that are named like their inputs."""

import io
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import run

import smil2freia.cli
import vsoc.cli
from vsoc.support.images import count_pictures, write_image, write_stack

CHIP = "--chip rows=4 --chip columns=16"
SCENE = np.arange(64, dtype=np.uint8).reshape(4, 16)
FILES = {
    "a.asm": '[:readout] .import "asip_readout"\n[main:readout] {\n gpio.in\n out\n ret\n}\n',
    "chip.toml": "rows = 4\ncolumns = 16\n",
    "sizes.py": "ROWS = 4\n",
    "CHIP.PY": """import sizes, vsoc
chip = vsoc.VSoC("scene.png", config=vsoc.ChipConfig(rows=sizes.ROWS, columns=16))
skeleton = vsoc.skeletons.SimpleImgRead(chip)
skeleton.reg_slot("ADC", vsoc.adc.sar)
chip.program(vsoc.convert_and_asm(skeleton))
print(skeleton.acquire_img().shape)
""",
    "s.py": "import smilPython as smil\n(~smil.Image('scene.png')).save('out.png')\n",
}


@pytest.fixture
def command(tmp_path, monkeypatch, capfdbinary):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    write_image("scene.png", SCENE)
    write_stack("stack.tif", [SCENE] * 3)
    Path("frames").mkdir()
    write_image("frames/1.png", SCENE)

    def call(line, status=0):
        monkeypatch.setattr(sys, "argv", line.split())
        with pytest.raises(SystemExit) as end:
            {"vsoc": vsoc, "smil2freia": smil2freia}[sys.argv[0]].cli.main()
        out, err = capfdbinary.readouterr()
        assert end.value.code == status, err
        return out, err.decode()

    yield call
    sys.modules.pop("sizes", None)


@pytest.mark.parametrize(
    ("line", "suffix"),
    [
        (f"vsoc acquire scene.png {CHIP} -o", ".png"),
        ("vsoc run a.asm --config chip.toml --gpio 5 -o", ".bin"),
        ("vsoc trace CHIP.PY -o", ".vcd"),
        ("vsoc translate CHIP.PY -o", ".asm"),
        ("vsoc export a.asm -o", ".vlib"),
        ("smil2freia emit s.py -o", ".c"),
        ("smil2freia explain s.py --graph", ".dot"),
    ],
)
def test_the_standard_output_gets_what_a_file_would(command, line, suffix):
    command(f"{line} result{suffix}")
    assert command(f"{line} /dev/stdout")[0] == Path(f"result{suffix}").read_bytes() != b""


def test_all_frames_of_a_stack_are_acquired(command):
    import av

    command(f"vsoc acquire stack.tif {CHIP} -o out.tif")
    with av.open(io.BytesIO(command(f"vsoc acquire stack.tif {CHIP} -o /dev/stdout")[0])) as piped:
        assert len(list(piped.decode())) == count_pictures("out.tif") == 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"vsoc acquire frames {CHIP} -o frames/1.png", "overwrite 'frames/1.png'"),
        ("vsoc run a.asm --scene frames/*.png -o frames/1.png", "overwrite 'frames/1.png'"),
        ("vsoc trace CHIP.PY -o scene.png", "scene.png', which is an input"),
        ("vsoc trace a.asm -o a.vcd -o ./a.vcd", "would both be 'a.vcd'"),
        ("vsoc translate CHIP.PY -o sizes.py", "sizes.py', which is an input"),
        ("vsoc asm a.asm --config readout.bin -o .", "overwrite 'readout.bin'"),
        ("smil2freia emit s.py --target vsoc --config chip.toml -o chip.toml", "overwrite"),
        ("smil2freia explain s.py --target vsoc --scene scene.png --graph scene.png", "overwrite"),
        ("smil2freia build s.py -o ./s.py", "overwrite 's.py'"),
    ],
)
def test_no_input_is_replaced(command, line, words):
    Path("readout.bin").write_text(FILES["chip.toml"])
    before = {each: each.read_bytes() for each in Path().rglob("*.*")}
    assert words in command(line, status=1)[1]
    assert all(each.read_bytes() == content for each, content in before.items())


def test_a_script_can_come_from_a_pipe():
    assert run(sys.executable, "-m", "smil2freia.smil", "/dev/stdin", input="print(7)") == "7\n"
