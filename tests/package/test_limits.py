"""The limits of docs/files.md: past them a command refuses, under a cap on memory and time."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
from generators.png_bytes import png
from helpers import run

import hisui
from vsoc import Error

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")

HISUI, ASSEMBLER = "hisui emit a", "vsoc asm a -o out"
SMIL, CHIP = "smil2freia emit a", "vsoc translate a -f f"
IMAGE, TOML = "vsoc acquire a -o out.png", "vsoc acquire none.png -o out.png --config a"


def tripling(definition):
    """Twenty levels, each of which calls the one below three times."""
    return "".join(definition.replace("F", f"f{n + 1}").replace("G", f"f{n}") for n in range(20))


QUICK = {
    "hisui size": (HISUI, "// a comment\n" * 90_000, "limit of 1 MiB"),
    "assembler repeats": (
        ASSEMBLER,
        "[main:a] .repeat 1000000 { a\nb\nc }",
        "2,500,000 statements",
    ),
    "smil size": (SMIL, "x = 1\n" * 200_000, "limit of 1 MiB"),
    "chip nesting": (CHIP, "x = 1" + "+x" * 100_000, "nested too deeply"),
}
SLOW = {
    "hisui endless": (HISUI, None, "limit of 32 MiB"),
    "hisui nesting": (
        HISUI,
        "(int)x > f > x { x = " + "- " * 25_000 + "x; }",
        "more than 120 deep",
    ),
    "hisui calls": (
        HISUI,
        "(int)x > f0 > x { x += 1; }"
        + tripling("(int)x > F > x { x = G(G(G(x))); }")
        + "(int)x > main > x { x = f20(x); }",
        "more than 20000",
    ),
    "assembler endless": (ASSEMBLER, None, "limit of 32 MiB"),
    "assembler nesting": (ASSEMBLER, "[main:a] " + "{" * 50_000 + "}" * 50_000, "nest too deeply"),
    "smil endless": ("smil2freia run a", None, "limit of 32 MiB"),
    "smil unrolling": (SMIL, "x = [0] * 10**10", "at most 20000 items"),
    "smil calls": (
        SMIL,
        "import smilPython as smil\ndef f0(a): smil.dilate(a, a)\n"
        + tripling("def F(a): G(a); G(a); G(a)\n")
        + "f20(smil.Image(4, 4))",
        "exceeds 20,000 calls",
    ),
    "chip macros": (
        CHIP,
        "from vsoc import readout\ndef f0(): readout.send(1)\n"
        + tripling("@readout.macro()\ndef F(): G(); G(); G()\n")
        + "@readout.assign()\ndef f(): f20()",
        "exceeds 100,000 statements",
    ),
    "toml endless": (TOML, None, "limit of 64 KiB"),
    "toml nesting": (TOML, "a." * 30_000 + "a = 1", "more than 32 deep"),
    "pixels": (IMAGE, png(2**17, 2**17, 1, 0, b""), "limit of 2^32"),
    "a header that lies": (IMAGE, png(60_000, 60_000, 8, 0, b""), "truncated"),
    "memory": (IMAGE, None, "not enough memory"),
}


def command(line):
    name, *arguments = line.split()
    return [Path(sys.executable).with_name(name), *arguments]


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("case", [*QUICK, *(pytest.param(c, marks=pytest.mark.slow) for c in SLOW)])
def test_a_refusal_is_quick_and_short(case, tmp_path):
    line, content, message = (QUICK | SLOW)[case]
    if content is None:
        (tmp_path / "a").symlink_to("/dev/zero")
    else:
        (tmp_path / "a").write_bytes(content.encode() if isinstance(content, str) else content)
    done = subprocess.run(
        command(line),
        cwd=tmp_path,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # each thread reserves address space
        capture_output=True,
        text=True,
        preexec_fn=capped,
    )
    assert done.returncode == 1 and message in done.stderr, done.stderr[:1000]
    assert "Traceback" not in done.stderr and len(done.stderr) < 20_000


def test_hisui_s_files_nest_32_deep(tmp_path):
    for index in range(33):
        (tmp_path / f"{index}.hsi").write_text(f'import "{index + 1}.hsi";' * (index < 32))
    hisui.load(tmp_path / "1.hsi")
    with pytest.raises(Error, match=r"31.hsi:1:8: error: files nest more than 32 deep"):
        hisui.load(tmp_path / "0.hsi")


@pytest.mark.slow
def test_files_of_an_image_over_two_gibibytes(tmp_path):
    with (tmp_path / "in.pgm").open("wb") as file:
        file.write(b"P5 66000 33000 255\n")
        file.seek(66000 * 33000 - 1, os.SEEK_CUR)
        file.write(b"\7")
    (tmp_path / "a.py").write_text(
        "import smilPython as smil\na = smil.Image('in.pgm')\nsmil.dilate(a, a)\nprint(smil.vol(a))"
    )
    assert run(sys.executable, "-m", "smil2freia.smil", "a.py", cwd=tmp_path) == "28.0\n"
    assert run(*command("smil2freia run a.py"), cwd=tmp_path) == "28.0\n"
