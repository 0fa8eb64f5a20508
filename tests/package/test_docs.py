"""The manual's examples run, and its generated page is current."""

import re
import sys

import pytest
from helpers import ROOT, define, run
from PIL import Image

from vsoc import assemble

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("python")
def test_python_examples(page, photograph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(photograph).save("photo.png")
    source = "\n".join(blocks(page, "python"))
    assert "import" in source
    define(source)


@pages_with("asm")
def test_assembler_examples(page):
    for source in blocks(page, "asm"):
        assert assemble(source)._images


@pages_with("hisui")
def test_hisui_examples(page, tmp_path):
    for source in blocks(page, "hisui"):
        (tmp_path / "a.hsi").write_text(source)
        assert run(sys.executable, "-m", "hisui", "check", tmp_path / "a.hsi").endswith("ok\n")


def test_the_instruction_reference_is_current():
    page = (ROOT / "docs" / "instruction-set.md").read_text("utf-8")
    assert run(sys.executable, ROOT / "docs" / "instruction_set.py") == page, "run `make docs`"


def test_the_demo(tmp_path):
    printed = run(sys.executable, ROOT / "examples" / "holistic.py", tmp_path / "demo.png")
    assert re.search(r"chip: edges +[\d.]+ +103,424\n", printed) and "24 coins" in printed
    with Image.open(tmp_path / "demo.png") as picture:
        assert (picture.size, picture.mode) == ((1024, 808), "RGB")


def test_solarising(tmp_path):
    printed = run(sys.executable, ROOT / "examples" / "solarise.py", tmp_path / "demo.png")
    assert re.search(r"SAR: [\d,]+ cycles, \d+ frames/s simulated, 1,048,576 bytes", printed)
    with Image.open(tmp_path / "demo.png") as picture:
        assert picture.size == (1024, 1024)
        assert 100 < picture.getextrema()[1] <= 128
