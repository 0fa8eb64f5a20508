"""Table I of the smiltofreia paper: each application in SMIL Python, in FREIA C, and compiled."""

import ctypes
import statistics
import timeit

import numpy as np
import pytest
from generators.random_scripts import Writer
from helpers import ROOT, run
from oracles.applications import NAMES, camera, expected, smil_function
from oracles.scripts import HEAD as IMPORTS
from oracles.scripts import c_of
from workloads import medians

from smil2freia import smil
from smil2freia.driver import native
from smil2freia.jitting import Jitted

HEAD = (
    "Application",
    "Size",
    "SMIL Python",
    "By hand",
    "Generated, -O0",
    "Generated",
    "By hand ÷ generated",
)
SIXTEEN_BITS = ("deblocking", "licensePlate")


def by_hand(name, picture, folder):
    """The example's own function, called on images that libfreia has made."""
    library = folder / f"{name}.so"
    run(
        "cc",
        "-O2",
        "-shared",
        "-fPIC",
        ROOT / "examples" / "freia" / f"{name}.c",
        *native.link_flags(),
        "-o",
        library,
    )
    code, wanted = ctypes.CDLL(library), expected(name, picture, freia=True)
    code.freia_common_create_data.restype = ctypes.c_void_p
    pixels = picture.astype(np.int16 if name in SIXTEEN_BITS else np.uint8)
    *outputs, source = (
        ctypes.c_void_p(code.freia_common_create_data(8 * pixels.itemsize, *picture.shape))
        for _ in range(len(wanted) + 1)
    )
    code.freia_common_import(source, pixels.ctypes.data_as(ctypes.c_void_p))
    arguments = (
        *outputs,
        source,
        *(ctypes.pointer(ctypes.c_int32()) for _ in range(2 * (name == "anr999"))),
    )
    getattr(code, name)(*arguments)
    for output, frame in zip(outputs, wanted, strict=True):
        code.freia_common_export(pixels.ctypes.data_as(ctypes.c_void_p), output)
        assert np.array_equal(pixels, frame)
    return lambda: getattr(code, name)(*arguments)


def from_smil(function, picture, wanted):
    image = smil.Image(picture)
    outputs = smil.Images(len(wanted), image)
    function(image, *outputs)
    assert np.array_equal(outputs, wanted)
    return lambda: function(image, *outputs)


@pytest.mark.parametrize("side", [512, 2048])
def test_applications(side, benchmark, add_row, tmp_path):
    picture, ratios = camera(side), []
    for name in NAMES:
        function, wanted = smil_function(name), expected(name, picture)
        runners = {
            "SMIL Python": from_smil(function, picture, wanted),
            "By hand": by_hand(name, picture, tmp_path),
            "Generated, -O0": from_smil(
                Jitted(function, "freia", optimising=False), picture, wanted
            ),
            "Generated": from_smil(Jitted(function, "freia"), picture, wanted),
        }
        times = benchmark.extra_info[name] = medians(runners, rounds=9, seconds=0.04)
        ratios.append(times["By hand"] / times["Generated"])
        add_row(
            HEAD,
            [name, str(side), *(f"{each:.2f}" for each in times.values()), f"{ratios[-1]:.2f}"],
        )
    add_row(
        HEAD, ["geometric mean", str(side), *[""] * 4, f"{statistics.geometric_mean(ratios):.2f}"]
    )
    benchmark.pedantic(runners["Generated"], rounds=3)


@pytest.mark.parametrize("level", [0, 1])
def test_translation(level, benchmark, add_row):
    """Of seeded scripts that are dense with calls, loops and branches."""
    seconds = []
    for first in range(0, 50, 10):
        text, seed = IMPORTS, first
        while text.count("\n") < 300:
            text, seed = text + Writer(seed).functions(), seed + 1
        each = statistics.median(timeit.repeat(lambda: c_of(text, level), number=1, repeat=3))  # noqa: B023
        seconds.append(each * 300 / text.count("\n"))
    benchmark.pedantic(c_of, (text, level), rounds=1)
    head = ("Translation", "Level", "Median of 5 scripts, s for 300 lines", "Slowest")
    add_row(
        head,
        [
            "random scripts",
            f"-O{level}",
            f"{statistics.median(seconds):.2f}",
            f"{max(seconds):.2f}",
        ],
    )
