"""What SMIL code costs on the modelled chip, against sending the raw image. No host changes it."""

import inspect

import numpy as np
import pytest
from oracles.applications import camera

from smil2freia import jit, smil
from smil2freia.driver.target import compile_source
from smil2freia.front.source import Source
from smil2freia.ir.statements import Apply, Launch, Measure, walk
from smil2freia.targets.chip.scene import FRAME
from smil2freia.targets.chip.target import ChipTarget

HEAD = ("SMIL code", "Scene", "Bytes", "Raw / bytes", "Target", "Cycles", "Frames/s", "µJ")
PHOTO = camera(1024)
SPECKS = np.where(np.random.default_rng(0).random(PHOTO.shape) < 0.001, 255, PHOTO // 2)


def raw(f):
    return (smil.Image(f, clone=True),)


def edges(f):
    out = smil.Image(f)
    smil.gradient(f, out, smil.SquSE(1))
    smil.threshold(out, 20, 255, out)
    return (out,)


def toggle(f):
    upper, lower = smil.Images(2, f)
    smil.dilate(f, upper, smil.SquSE(1))
    smil.erode(f, lower, smil.SquSE(1))
    rises = (upper - f) < (f - lower)
    smil.mask(upper, rises, upper)
    smil.mask(lower, ~rises, lower)
    return (upper | lower,)


def measures(f):
    return smil.minVal(f), smil.vol(f)


def threshold(f):
    return (f > 200,)


CASES = {
    "none": (raw, "photograph", 1),
    "3x3 gradient, threshold": (edges, "photograph", 8),
    "toggle, size 1": (toggle, "photograph", 1),
    "anr999's minimum and sum": (measures, "photograph", None),
    "threshold": (threshold, "0.1% set", 50),
}


def left_for_the_host(function):
    """Operators and kernels, in a script that saves or prints each of the function's results."""
    use = "print(each)" if function is measures else "each.save('out.png')"
    call = f"for each in {function.__name__}(smil.Image('in.png')):\n    {use}\n"
    text = f"import smilPython as smil\n{inspect.getsource(function)}{call}"
    compiled = compile_source(Source("script.py", text), ChipTarget(), optimising=True)
    return sum(
        each.kernel not in compiled.kernels if isinstance(each, Launch) else each.function != FRAME
        for each in walk(compiled.program.entry.body)
        if isinstance(each, Apply | Launch | Measure)
    )


@pytest.mark.parametrize("name", CASES)
def test_on_the_chip(benchmark, add_row, name):
    function, scene, target = CASES[name]
    image = smil.Image((PHOTO if scene == "photograph" else SPECKS).astype(np.uint8))
    jitted = jit(function, target="vsoc")
    for found, wanted in zip(jitted(image), function(image), strict=True):
        assert np.array_equal(found, wanted)
    cost = jitted.chip.stats
    assert left_for_the_host(function) == 0
    benchmark.pedantic(jitted, [image], rounds=7)
    ratio = image.getPixelCount() / cost.bytes_out
    figures = [f"{cost.bytes_out:,}", f"{ratio:,.1f}", str(target or ""), f"{cost.cycles:,}"]
    add_row(HEAD, [name, scene, *figures, f"{cost.frame_rate:,.0f}", f"{cost.energy * 1e6:.0f}"])
    assert ratio >= (target or 1)
