"""What users keep of earlier releases: emitted C and Python.

The files in each format_N/ were made from its script.py, and are never made again.
"""

import sys
from pathlib import Path

import pytest
from helpers import run
from oracles.scripts import STRICT, assert_same, executed, interpreted

from smil2freia.driver import native

each_format = pytest.mark.parametrize("number", [1, 2])


def text_of(number, name):
    return (Path(__file__).with_name(f"format_{number}") / name).read_text()


def assert_runs_as_its_script(number, command, folder):
    wanted = interpreted(text_of(number, "script.py"), folder)
    assert wanted.status == 0
    assert_same(executed(command, folder), wanted, command)


@each_format
def test_emitted_c(number, folder):
    text = text_of(number, "program.c.txt")
    (folder / "old.c").write_text(text)
    run("cc", *STRICT, "old.c", *native.link_flags(), "-o", "old", cwd=folder)
    assert_runs_as_its_script(number, [folder / "old"], folder)
    (folder / "new.c").write_text(text.replace(f"FORMAT {number}", "FORMAT 999"))
    refused = executed(["cc", "-E", native.link_flags()[0], "new.c"], folder)
    assert refused.status and "a newer smil2freia" in refused.complaint


@pytest.mark.skipif("sse2" not in native.all_isas(), reason="its kernels are for x86-64")
def test_emitted_kernels(folder):
    """Their C++ includes Hisui's headers."""
    (folder / "old.c").write_text(text_of(2, "fused_sse2.c.txt"))
    run("c++", *native.kernel_flags("sse2"), "-c", "-x", "c++", "old.c", "-o", "old.o", cwd=folder)
    run("cc", *STRICT, "old.c", "old.o", *native.link_flags(), "-o", "old", cwd=folder)
    assert_runs_as_its_script(2, [folder / "old"], folder)


@each_format
def test_emitted_python(number, folder):
    text = text_of(number, "program.py")
    (folder / "old.py").write_text(text)
    assert_runs_as_its_script(number, [sys.executable, "old.py"], folder)
    with pytest.raises(SystemExit, match="a newer smil2freia"):
        exec(text.replace(f"format({number})", "format(999)"), {})
