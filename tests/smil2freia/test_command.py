import codecs
import keyword
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import run, tool
from oracles.scripts import HEAD, STRICT, c_of
from scipy import ndimage

from smil2freia.driver import native
from vsoc.support.images import read_image

COMMAND = Path(sys.executable).with_name("smil2freia")
FIGURE_1 = """\
import smilPython as smil

imin = smil.Image("input.png")
imout = smil.Image(imin)
smil.dilate(imin, imout)
imout.save("output.png")
"""
ECHO = """\
import sys
import smilPython as smil

RADIUS = 2


def edges(picture):
    \"\"\"Où sont les bords?\"\"\"
    found = smil.Image(picture)
    smil.gradient(picture, found, smil.SquSE(RADIUS))  # both sides
    smil.areaOpen(found, 4, found)
    return found


outline = edges(smil.Image("a.png"))
outline.save("out.png")
print(sys.argv[1], sys.argv[2], smil.maxVal(outline))
sys.exit(3)
"""


def command(*arguments, cwd, **options):
    return subprocess.run([COMMAND, *arguments], cwd=cwd, capture_output=True, text=True, **options)


@pytest.mark.parametrize("picture", ["a.png", "w.png"])
def test_figure_1_becomes_figure_8(picture, folder):
    (folder / "dilate.py").write_text(FIGURE_1)
    run(COMMAND, "emit", "-O0", "dilate.py", "-o", "dilate.c", cwd=folder)
    figure_8 = [
        '#include "freia.h"\n#include "smil-freia.h"',
        "int main(int argc, char *argv[]) {",
        "imin = freia_common_create_data(",
        "imout = freia_common_create_data(",
        "#define e0 SMILTOFREIA_SQUSE\n#define e0_s 1\n",
        "freia_cipo_dilate_generic_8c(imout, imin, e0, e0_s);",
        "freia_common_tx_image(imout, &fdout);",
        "freia_common_destruct_data(imout);\n  freia_common_destruct_data(imin);",
    ]
    assert re.search(".*".join(map(re.escape, figure_8)), (folder / "dilate.c").read_text(), re.S)
    shutil.copy(folder / picture, folder / "input.png")
    run("cc", *STRICT, "dilate.c", *run(COMMAND, "flags").split(), "-o", "dilate", cwd=folder)
    run(folder / "dilate", cwd=folder)
    wanted = ndimage.maximum_filter(read_image(folder / picture).pixels, 3)
    assert np.array_equal(read_image(folder / "output.png").pixels, wanted)


def test_names_comments_and_functions_survive():
    plain, optimised = c_of(ECHO, 0), c_of(ECHO, 1)
    for kept in (
        "/* Où sont les bords? */",
        "/* both sides */",
        "static const long long RADIUS = 2;",
        "*found = NULL;",
    ):
        assert kept in plain and kept in optimised
    assert (
        "static freia_data2d *edges(freia_data2d *picture) {" in plain
        and "outline = edges(" in plain
    )


@pytest.mark.parametrize(
    "way",
    [
        (sys.executable, "-m", "smil2freia.smil"),
        (COMMAND, "run", "--target", "freia"),
        pytest.param((COMMAND, "run", "--target", "cython"), marks=pytest.mark.slow),
    ],
    ids=["python", "freia", "cython"],
)
def test_a_script_s_output_is_a_pipe_or_a_file_but_not_another_argument(way, folder):
    body = "print('start')\n(~smil.Image(sys.argv[1])).save(sys.argv[-1])\n"
    (folder / "s.py").write_text(HEAD + body)
    (folder / "link.png").symlink_to("a.png")
    pixels = read_image(folder / "a.png").pixels

    def script(*arguments):
        return subprocess.run([*way, "s.py", *arguments], cwd=folder, capture_output=True)

    for arguments in (("a.png", "link.png"), ("a.png", "new.png", "./new.png")):
        done = script(*arguments)
        assert done.returncode == 1 and b"two of the program's arguments name it" in done.stderr
    piped = script("a.png", "a.png", "/dev/stdout", "/dev/stdout")
    assert piped.stdout == b"P5\n37 13\n255\n" + (~pixels).tobytes()
    assert piped.stderr == b"start\n"
    assert script("a.png").returncode == 0  # the script's own choice to work in place
    assert np.array_equal(read_image(folder / "a.png").pixels, ~pixels)


@pytest.mark.parametrize("options", [(), ("--target", "freia"), ("-O0",), ("--target", "cython")])
def test_run_and_build(options, folder):
    (folder / "é cho.py").write_text(ECHO, "utf-8")
    words = ("--help", "-o x")
    wanted = subprocess.run(
        [sys.executable, "-m", "smil2freia.smil", "é cho.py", *words],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    pixels = read_image(folder / "out.png").pixels
    assert wanted.returncode == 3 and wanted.stdout.startswith("--help -o x ")

    def check(done):
        assert (done.returncode, done.stdout, done.stderr) == (3, wanted.stdout, "")
        assert np.array_equal(read_image(folder / "out.png").pixels, pixels)
        (folder / "out.png").unlink()

    for _ in ("compiled", "from the cache"):
        check(command("run", *options, "é cho.py", *words, cwd=folder))
    run(COMMAND, "build", *options, "é cho.py", "-o", "program", cwd=folder)
    check(
        subprocess.run(
            [folder / "program", *words], cwd=folder, capture_output=True, text=True, env={}
        )
    )
    if "cython" not in options:
        assert os.fsencode(native.prefix()) not in (folder / "program").read_bytes()


def test_a_cached_program_runs_without_loading_the_compiler(folder):
    (folder / "a.py").write_text("print('hello')")
    line = [sys.executable, "-X", "importtime", "-m", "smil2freia", "run", "a.py"]
    first, second = (subprocess.run(line, cwd=folder, capture_output=True) for _ in range(2))
    assert first.stdout == second.stdout == b"hello\n"
    assert b"smil2freia.front" in first.stderr and b"smil2freia.front" not in second.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build", "--target", "opencl", "a.py", "-o", "x"], "opencl runs through Python"),
        (["build", "--target", "vsoc", "a.py", "-o", "x"], "vsoc runs through Python"),
        (["run", "--stats", "a.py"], "it needs --target vsoc"),
    ],
)
def test_what_a_target_lacks_is_refused(arguments, message, tmp_path):
    done = command(*arguments, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr


def test_explain(folder):
    (folder / "a.py").write_text(ECHO.replace("found, 4, found", "~~found, 4, found"), "utf-8")
    printed = run(COMMAND, "explain", "--target", "freia", "a.py", "--graph", "a.dot", cwd=folder)
    assert re.search(r"operators +7 +5\nbuffers +3 +3\n", printed)
    assert "drop an identity (algebra)" in printed and "-O0: smil_engine_area_open\n" in printed
    graph = (folder / "a.dot").read_text()
    assert "dilate RADIUS" in graph and graph.count("->") == 7
    run(tool("dot"), "-Tsvg", "a.dot", cwd=folder)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("    ", "\t").rstrip().encode(),
        lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    ],
)
def test_sources_as_people_save_them(encode, folder):
    (folder / "script.py").write_bytes(encode(ECHO))
    found, wanted = (
        re.sub(r"\d+\)", ")", e)
        for e in (run(COMMAND, "emit", "script.py", cwd=folder), c_of(ECHO, 1))
    )
    assert found == wanted


def test_failures_leave_no_file(folder):
    (folder / "bad.py").write_text("import os\nx = 1\nx = 'a'\n")
    (folder / "good.py").write_text(FIGURE_1)
    before = sorted(folder.iterdir())
    for arguments, status, message in [
        (["emit", "bad.py", "-o", "x.c"], 1, "bad.py:3:1: error: `x` changes type"),
        (["build", "absent.py", "-o", "x"], 1, "cannot read 'absent.py'"),
        (["emit", "good.py", "-o", "good.py"], 1, "would overwrite 'good.py'"),
        (["explain", "good.py", "--graph", "x.txt"], 1, "cannot draw"),
        (["run", "--target", "gpu", "good.py"], 2, "'gpu' is not one of"),
    ]:
        done = command(*arguments, cwd=folder)
        assert (
            done.returncode == status and message in done.stderr and "Traceback" not in done.stderr
        )
    done = command("build", "good.py", "-o", "x", cwd=folder, env=os.environ | {"CC": "absent-cc"})
    assert done.returncode == 1 and "the C compiler 'absent-cc' that CC names" in done.stderr
    assert sorted(folder.iterdir()) == before and (folder / "good.py").read_text() == FIGURE_1


def test_every_name_that_the_headers_use_is_avoided(folder):
    (folder / "a.c").write_text(
        '#define SMIL_PROGRAM ""\n#define SMIL_HOSTED\n#include "smil-freia.h"\n'
    )
    flags = ("-E", native.link_flags()[0], "a.c")
    words = set(
        re.findall(
            r"\b[A-Za-z]\w*",
            run("cc", "-P", *flags, cwd=folder) + run("cc", "-dM", *flags, cwd=folder),
        )
    )
    names = sorted(name for name in words if not keyword.iskeyword(name) and name != "print")
    text = "".join(f"def {name}():\n    print('x', 1.5)\n{name}()\n" for name in names)
    (folder / "a.c").write_text(c_of(text, 0))
    run("cc", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", *flags[1:], cwd=folder)
