"""A wheel from the source archive, in a fresh environment, on each supported Python."""

import os
import shutil
import sys

import numpy as np
import pytest
from helpers import ROOT, run, tool
from PIL import Image

pytestmark = pytest.mark.slow
VERSIONS = ("3.11", "3.12", "3.13", "3.14")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    make = f"from scikit_build_core.build import build_sdist; build_sdist({str(folder)!r})"
    run(sys.executable, "-c", make, cwd=ROOT)
    return next(folder.glob("*.tar.gz"))


def interpreter(version):
    if version == f"{sys.version_info.major}.{sys.version_info.minor}":
        return sys.executable
    prefix = ROOT / "build" / f"python{version}"
    if not (prefix / "bin" / "python").exists():
        if not shutil.which("micromamba"):
            return tool(f"python{version}")
        run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", f"python={version}")
    return prefix / "bin" / "python"


@pytest.mark.parametrize("version", VERSIONS)
def test_wheel(version, archive, photograph, tmp_path):
    run(interpreter(version), "-m", "venv", tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    away = {"cwd": tmp_path, "env": {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}}
    run(python, "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", archive, **away)
    (wheel,) = tmp_path.glob("vsoc-*.whl")
    run(python, "-m", "pip", "install", f"{wheel}[headless]", "pytest", **away)
    assert str(tmp_path) in run(python, "-c", "import vsoc; print(vsoc.__file__)", **away)

    Image.fromarray(photograph).save(tmp_path / "photo.png")
    run(python.with_name("vsoc"), "acquire", "photo.png", "-o", "raw.png", **away)
    assert np.array_equal(Image.open(tmp_path / "raw.png"), photograph)
    for interpreter_path, output in ((python, "wheel.png"), (sys.executable, "checkout.png")):
        run(interpreter_path, ROOT / "examples" / "solarise.py", output, "photo.png", **away)
    assert np.array_equal(Image.open(tmp_path / "wheel.png"), Image.open(tmp_path / "checkout.png"))

    sums = run(
        python.with_name("hisui"),
        "run",
        ROOT / "examples/hisui/equalise.hsi",
        "photo.png",
        "--entry=Histogram",
        **away,
    )
    assert sums == f"bins = {np.bincount(photograph.ravel(), minlength=256).tolist()}\n"

    script, command = ROOT / "examples/smil/toggle.py", python.with_name("smil2freia")
    run(command, "build", script, "-o", "toggle", **away)
    run(
        "cc",
        ROOT / "examples/freia/toggle.c",
        *run(command, "flags").split(),
        "-o",
        "by-hand",
        **away,
    )
    shutil.copy(tmp_path / "photo.png", tmp_path / "input0.png")
    printed = run(python, script, "photo.png", "toggled.png", **away)
    assert run(tmp_path / "by-hand", **away) == printed
    (tmp_path / "venv").rename(tmp_path / "gone")
    assert run(tmp_path / "toggle", "photo.png", "toggled.png", **away) == printed
    (tmp_path / "gone").rename(tmp_path / "venv")

    # Each version has its own bytecode.
    tests = [ROOT / "tests" / "translate", ROOT / "tests" / "library" / "test_slots.py"]
    run(python.with_name("pytest"), "-p", "no:cacheprovider", *tests, **away)
