"""The `fused` target: against SMIL's figures and the `freia` target, its cost model, and the time
that it takes to compile."""

import os
import statistics
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from helpers import ROOT, run
from oracles.applications import NAMES, camera, smil_function
from oracles.scripts import COSTS
from test_morphology import SIDES, SMIL_YARDSTICKS, once
from test_table_one import from_smil
from workloads import medians
from yardstick import yardstick

from smil2freia import jit, smil
from smil2freia.fusion.costs import Costs
from smil2freia.fusion.groups import Fusion
from smil2freia.targets.fused.target import FusedTarget
from vsoc.support.images import write_image

TARGETS = ("fused", "freia")


@pytest.mark.parametrize("side", SIDES)
def test_applications(side, benchmark, add_row):
    picture, ratios = camera(side), []
    source, target = smil.Image(picture), smil.Image(side, side)
    units = {"yardstick": yardstick(picture), "copy": lambda: smil.copy(source, target)}
    head = ("Application", "Size", "Fused, ms", "Copies", "`freia` ÷ fused", "SMIL ÷ fused")
    for name in NAMES:
        function, wanted = smil_function(name), smil.Images(1 + (name == "anr999"), source)
        function(source, *wanted)  # which test_morphology.py checks against SciPy
        runners = {each: from_smil(jit(function, each), picture, wanted) for each in TARGETS}
        times = benchmark.extra_info[name] = medians(runners | units, rounds=9, seconds=0.02)
        ours, theirs = times["fused"], SMIL_YARDSTICKS[side][name] * times["yardstick"]
        ratios.append((times["freia"] / ours, theirs / ours))
        figures = f"{ours:.3f}", f"{ours / times['copy']:.0f}"
        add_row(head, [name, str(side), *figures, f"{ratios[-1][0]:.2f}", f"{ratios[-1][1]:.1f}"])
    means = [statistics.geometric_mean(each) for each in zip(*ratios, strict=True)]
    add_row(head, ["geometric mean", str(side), "", "", f"{means[0]:.2f}", f"{means[1]:.1f}"])
    benchmark.pedantic(runners["fused"], rounds=3)


def until_equal(f, out):
    grown = smil.Image(f)
    smil.erode(f, out, smil.SquSE(2))
    for _ in range(40):
        smil.dilate(out, grown, smil.CrossSE())
        grown &= f
        if smil.equ(grown, out):
            break
        out << grown


def until_same_volume(f, out):
    smil.erode(f, out, smil.SquSE(2))
    volume, turns = -1.0, 0
    while smil.vol(out) != volume:
        volume = smil.vol(out)
        turns += 1
        if turns > 40:
            break
        smil.dilate(out, out)
        out &= f


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("loop", [until_equal, until_same_volume])
def test_convergence_loops(loop, side, benchmark, add_row):
    picture, wanted = camera(side), smil.Image(side, side)
    loop(smil.Image(picture), wanted)
    runners = {each: from_smil(jit(loop, each), picture, [wanted]) for each in TARGETS}
    times = once(benchmark, lambda: medians(runners))
    figures = f"{times['fused']:.2f}", f"{times['freia'] / times['fused']:.2f}"
    name = loop.__name__.replace("_", " ")
    add_row(
        ("Loop of 40 turns", "Size", "Fused, ms", "`freia` ÷ fused"), [name, str(side), *figures]
    )


class Predicting(Fusion):
    """Fuses all that it can, and notes what the real costs make of that."""

    def __init__(self):
        super().__init__(COSTS["greedy"])
        self.nodes = []

    def _refusal(self, group, outputs, gain):
        self.nodes += group.nodes

    def ratio(self):
        costs, image = Costs(), self.nodes[-1]
        fused = costs.reading(image) + sum(map(costs.fused, self.nodes)) + costs.writing(image)
        return sum(map(costs.called, self.nodes)) / fused


@pytest.mark.parametrize(
    "element",
    [
        *(f"SquSE({size})" for size in (1, 3, 10, 30)),
        *(f"{kind}SE({size})" for kind in ("Horiz", "Vert") for size in (3, 15, 100)),
        *(f"{kind}SE({size})" for kind in ("Cross", "Hex") for size in (1, 3, 8)),
    ],
)
def test_cost_model(element, benchmark, add_row):
    """An opening in one kernel, whether or not that pays, against its two calls."""
    kind, size = element.rstrip(")").split("(")
    shape, fusion = getattr(smil, kind)(int(size)), Predicting()

    def opening(f, out):
        smil.open(f, out, shape)

    picture, wanted = camera(2048), smil.Image(2048, 2048)
    opening(smil.Image(picture), wanted)
    runners = {"freia": from_smil(jit(opening, "freia"), picture, [wanted])}
    with mock.patch.object(FusedTarget, "new_fusion", lambda _: fusion):
        runners["fused"] = from_smil(jit(opening), picture, [wanted])
    times = once(benchmark, lambda: medians(runners, seconds=0.02))
    figures = f"{fusion.ratio():.2f}", f"{times['freia'] / times['fused']:.2f}"
    add_row(
        ("Opening by", "Size", "Calls ÷ kernel, predicted", "Measured"), [element, "2048", *figures]
    )


@pytest.mark.parametrize("name", NAMES)
def test_compile_time(name, benchmark, add_row, tmp_path):
    """Of a command with an empty cache, from its start to its end."""
    write_image(tmp_path / "in.png", np.ascontiguousarray(camera(512)[100:164, 200:264]))
    text = (ROOT / "examples" / "smil" / f"{name}.py").read_text()
    (tmp_path / "any.py").write_text(text)
    (tmp_path / "bytes.py").write_text(text.replace("(sys.argv[1])", "(sys.argv[1], 'UINT8')"))

    def seconds(cache, *words):
        with mock.patch.dict(os.environ, VSOC_CACHE=str(tmp_path / cache)):
            start = time.perf_counter()
            run(Path(sys.executable).with_name("smil2freia"), *words, cwd=tmp_path)
            return time.perf_counter() - start

    files = ("in.png", "out1.png", "out2.png")
    commands = {
        "`run`, 8 bits": ("a", "run", "bytes.py", *files),
        "`run`, either depth": ("b", "run", "any.py", *files),
        "`run` again": ("b", "run", "any.py", *files),
        "`build`": ("c", "build", "any.py", "-o", "program"),
    }
    times = once(benchmark, lambda: {title: seconds(*each) for title, each in commands.items()})
    add_row(("Application", "Unit", *commands), [name, "s", *(f"{e:.2f}" for e in times.values())])
