"""Scripts give the same text, pixels and status on smil2freia.smil and however compiled."""

from pathlib import Path

import numpy as np
import pytest
from generators.random_scripts import random_script
from helpers import ROOT, run
from oracles.applications import NAMES, camera
from oracles.scripts import QUICK, SANITIZED, WIDE, agreed, c_of, executed, write_inputs

from smil2freia.driver import native
from vsoc.support.images import write_image

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.py"))
CHECKED = (*QUICK, *SANITIZED[1:])
FOR_RANDOM = (("a.png", "b.png", "1"), ("w.png", "v.png", "6"), ("b.png", "c.png", "11"))


def ways(*levels):
    """These levels; and slowly, kernels under the sanitizers, and with their stages apart."""
    slow = {
        "sanitized": {"levels": ["greedy"], "kernel_flags": CHECKED},
        "unfused": {"levels": ["unfused"]},
    }
    cases = [pytest.param(way, id=name, marks=pytest.mark.slow) for name, way in slow.items()]
    return pytest.mark.parametrize("way", [pytest.param({"levels": levels}, id="quick"), *cases])


@ways(0, 1, "cython", "greedy")
@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_written_scripts(path, way, folder):
    write_inputs(folder, WIDE)
    text = path.read_text("utf-8")
    first = text.partition("\n")[0]
    lists = [each.split() for each in first.partition("# arguments:")[2].split("|")]
    outcomes = agreed(text, folder, *lists, flags=SANITIZED, head="", **way)
    assert all(each.printed for each in outcomes) and any(each.status == 0 for each in outcomes)


@ways(0, 1, "fused")
@pytest.mark.parametrize("name", NAMES)
def test_applications(name, way, folder):
    write_image(folder / "photo.png", photo := camera(512)[40:240, 150:351])
    write_image(folder / "deep.png", photo.astype(np.uint16))
    text = (ROOT / "examples" / "smil" / f"{name}.py").read_text()
    lists = [(file, "out1.png", "out2.png") for file in ("photo.png", "deep.png")]
    flags = SANITIZED if "kernel_flags" in way else ()
    for outcome in agreed(text, folder, *lists, flags=flags, head="", **way):
        assert outcome.status == 0 and np.ptp(outcome.pictures["out1.png"][1]) > 0


@pytest.mark.parametrize(
    "batch", [*range(3), *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 20))]
)
def test_random_scripts(batch, folder):
    """The batches take turns with the kinds of kernel and their flags, to save C++ compiles."""
    write_inputs(folder, WIDE if batch % 4 != 1 else (13, 37))
    text = random_script(range(10 * batch, 10 * batch + 10))
    levels = (0, 1, "cython", {0: "greedy", 3: "unfused"}.get(batch % 5, "fused"))
    kernels = {1: (), 2: CHECKED}.get(batch % 3, QUICK) if batch > 2 else QUICK
    outcomes = agreed(
        text, folder, *FOR_RANDOM, levels=levels, flags=SANITIZED, kernel_flags=kernels
    )
    assert [each.complaint for each in outcomes] == [""] * 3


def test_gcc_s_optimiser_finds_nothing_to_warn_of(folder):
    agreed("print(1 / 0 if len(sys.argv) > 5 else 0.5)", folder, flags=["-O2"])


def test_a_leak_would_be_seen(folder):
    code = c_of("import smilPython as smil\nsmil.Image('a.png').save('b.png')", 0)
    leaking = "\n".join(line for line in code.splitlines() if "destruct_data" not in line)
    (folder / "a.c").write_text(leaking)
    run("cc", *SANITIZED, "a.c", *native.link_flags(), "-o", "leaks", cwd=folder)
    with pytest.raises(AssertionError, match="LeakSanitizer"):
        executed([folder / "leaks"], folder)
