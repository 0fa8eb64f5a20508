"""The manual's examples run, its links lead somewhere, and its generated pages are current.

A page's blocks run in order, in one folder that has the pictures which the pages name:

| Fence | Is |
|---|---|
| Any language, with `file=NAME` | Appended to that file |
| `python` | Run, with the globals of the earlier ones |
| `sh` | Run, and must succeed |
| `console` | Run after each `$`, and must print what follows, where `...` is any text |
| `asm`, `hisui` | Assembled; checked |
| `text`, `sh setup` | Left out: the first is no example, and the second installs or tests vsoc |
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, opencl_device, run, run_cell
from PIL import Image

from vsoc import assemble
from vsoc.isa.program import executable_of
from vsoc.support.video import Frame, write_video

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(.*?)\n(.*?)^```", re.S | re.M)


def examples(page):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(fence, text) for fence, text in blocks if fence not in ("text", "sh setup")]


@pytest.fixture
def folder(photograph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Image.fromarray(photograph).save("photo.png", compress_level=1)
    Path("photos").mkdir()
    for number in 1, 2:
        Image.fromarray(photograph[:: 8 * number, ::8]).save(f"photos/{number}.jpg")
    write_video("street.mp4", (Frame(photograph[n : n + 64, :64]) for n in range(3)))
    Path("examples").symlink_to(ROOT / "examples")


def shell(command):
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["bash", "-ec", command], text=True, **merged)
    assert done.returncode == 0, f"{command}\n{done.stdout}"
    return done.stdout


def matches(printed, expected):
    parts = re.split(r"^\.\.\.\n|\.\.\.", expected, flags=re.M)
    return re.fullmatch(".*".join(map(re.escape, parts)), printed, re.S)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples(page, folder):
    if page.name == "opencl.md":
        opencl_device()
    scope = {}
    for fence, text in examples(page):
        if name := fence.partition(" file=")[2]:
            with Path(name).open("a", encoding="utf-8") as file:
                file.write(text)
        elif fence == "python":
            run_cell(text, scope)
        elif fence == "sh":
            shell(text)
        elif fence == "console":
            assert text.startswith("$ ")
            for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                printed = shell(command)
                assert matches(printed, expected), f"{command}\n{printed}"
        elif fence == "asm":
            assert executable_of(assemble(text)).images
        else:
            assert fence == "hisui", f"no test runs a block of {fence!r}"
            Path("block.hsi").write_text(text, "utf-8")
            assert shell("hisui check block.hsi").endswith("ok\n")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links(page):
    prose = re.sub(r"`[^`\n]*`", "code", BLOCK.sub("", page.read_text("utf-8")))
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_lead_somewhere_and_to_every_page():
    reached = set()
    for page in PAGES:
        for target, anchor in links(page):
            assert target.exists(), f"{page.name}: {target}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {target}#{anchor}"
            reached.add(target)
    assert reached >= set(PAGES[1:])


def test_the_named_files_exist():
    folders = "bench|csrc|examples|hisui|smil2freia|tests|vsoc"
    for page in PAGES:
        for path in re.findall(rf"`((?:{folders})/[\w./*-]*)`", page.read_text("utf-8")):
            assert any(ROOT.glob(path)), f"{page.name}: {path}"


def test_smil_s_stub_is_current():
    stub = (ROOT / "smil2freia" / "smil" / "__init__.pyi").read_text("utf-8")
    assert run(sys.executable, ROOT / "docs" / "stubs.py") == stub, "run `make docs`"


def test_the_instruction_reference_is_current():
    page = (ROOT / "docs" / "instruction-set.md").read_text("utf-8")
    assert run(sys.executable, ROOT / "docs" / "instruction_set.py") == page, "run `make docs`"


@pytest.mark.parametrize("tool", ["vsoc", "hisui", "smil2freia"])
def test_the_reference_lists_what_is_public(tool):
    page = (ROOT / "docs" / f"reference-{tool}.md").read_text("utf-8")
    assert run(sys.executable, ROOT / "docs" / "reference.py", tool) == page, "run `make docs`"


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
