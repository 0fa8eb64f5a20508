"""What users keep of the first release: emitted C and Python.

The files in format_1/ were made from its script.py, and are never made again.
"""

import sys
from pathlib import Path

import pytest
from helpers import run
from scripts import STRICT, assert_same, executed, interpreted

from smil2freia.driver import native

STORED = Path(__file__).with_name("format_1")


def text_of(name):
    return (STORED / name).read_text()


def test_emitted_c(folder):
    (folder / "old.c").write_text(text_of("program.c.txt"))
    run("cc", *STRICT, "old.c", *native.link_flags(), "-o", "old", cwd=folder)
    assert_same(executed([folder / "old"], folder), interpreted(text_of("script.py"), folder), "C")
    (folder / "new.c").write_text(text_of("program.c.txt").replace("FORMAT 1", "FORMAT 999"))
    refused = executed(["cc", "-E", native.link_flags()[0], "new.c"], folder)
    assert refused.status and "a newer smil2freia" in refused.complaint


def test_emitted_python(folder):
    found = executed([sys.executable, STORED / "program.py"], folder)
    assert_same(found, interpreted(text_of("script.py"), folder), "Python")
    with pytest.raises(SystemExit, match="a newer smil2freia"):
        exec(text_of("program.py").replace("format(1)", "format(999)"), {})
