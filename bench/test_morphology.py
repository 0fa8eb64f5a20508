"""The morphology engine through `smil2freia.smil`, against SMIL's figures, OpenCV and DIPlib."""

import statistics

import cv2
import numpy as np
import pytest
from oracles.applications import NAMES, camera, expected, smil_function
from oracles.numpy_morphology import spiral
from workloads import medians
from yardstick import opencv, yardstick

from smil2freia import smil

SIDES = (512, 2048)
# SMIL 1.1.2 with -march=native and the better of 1 and 2 threads, on two cores of an AMD EPYC.
SMIL_YARDSTICKS = {
    512: dict(zip(NAMES, (48, 1260, 890, 680, 53, 660, 63), strict=True)),
    2048: dict(zip(NAMES, (53, 2080, 830, 720, 44, 890, 29), strict=True)),
}


def once(benchmark, measure):
    """Our own turns, in which all the contenders see the same load."""
    benchmark.pedantic(lambda: benchmark.extra_info.update(measure()), rounds=1)
    return benchmark.extra_info


@pytest.mark.parametrize("side", SIDES)
def test_applications(side, benchmark, add_row):
    picture = camera(side)
    image, runners = smil.Image(picture), {"yardstick": yardstick(picture)}
    for name in NAMES:
        function, wanted = smil_function(name), expected(name, picture)
        outputs = smil.Images(len(wanted), image)
        runners[name] = lambda function=function, outputs=outputs: function(image, *outputs)
        runners[name]()
        assert np.array_equal(outputs, wanted)
    times = once(benchmark, lambda: medians(runners))

    head = ("Application", "Size", "ms", "Yardsticks", "SMIL, yardsticks", "Times as fast")
    ratios = []
    for name, theirs in SMIL_YARDSTICKS[side].items():
        ours = times[name] / times["yardstick"]
        ratios.append(theirs / ours)
        add_row(
            head,
            [
                name,
                str(side),
                f"{times[name]:.3f}",
                f"{ours:.1f}",
                str(theirs),
                f"{ratios[-1]:.1f}",
            ],
        )
    add_row(
        head, ["geometric mean", str(side), "", "", "", f"{statistics.geometric_mean(ratios):.1f}"]
    )


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("square", [3, 21, 101])
@pytest.mark.parametrize("name", ["erode", "dilate"])
def test_squares(name, square, side, benchmark, add_row):
    picture = camera(side)
    image, out, element = smil.Image(picture), smil.Image(side, side), smil.SquSE(square // 2)
    function = getattr(smil, name)
    runners = {
        f"OpenCV on {threads}": opencv(getattr(cv2, name), picture, square, threads)
        for threads in (1, cv2.getNumberOfCPUs())
    }
    function(image, out, element)
    assert all(np.array_equal(out, run()) for run in runners.values())
    times = once(
        benchmark, lambda: medians(runners | {"ours": lambda: function(image, out, element)})
    )
    ours, theirs = times["ours"], min(times[each] for each in runners)
    head = ("Operator", "Size", "Square", "ms", "OpenCV, ms", "Times as fast")
    add_row(
        head, [name, str(side), str(square), f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.1f}"]
    )


@pytest.mark.parametrize("side", SIDES)
def test_reconstruction(side, benchmark, add_row):
    dip = pytest.importorskip("diplib")
    picture = camera(side)
    eroded = cv2.erode(picture, np.ones((11, 11), np.uint8))
    limit, marker, out = smil.Image(picture), smil.Image(eroded), smil.Image(side, side)
    their_limit, their_marker, their_out = map(dip.Image, (picture, eroded, eroded.copy()))
    runners = {
        "ours": lambda: smil.build(marker, limit, out),
        "DIPlib": lambda: dip.MorphologicalReconstruction(
            their_marker, their_limit, out=their_out, connectivity=2
        ),
    }
    for run in runners.values():
        run()
    assert np.array_equal(out, their_out)
    times = once(benchmark, lambda: medians(runners, rounds=3))
    figures = (
        f"{times['ours']:.2f}",
        f"{times['DIPlib']:.1f}",
        f"{times['DIPlib'] / times['ours']:.0f}",
    )
    add_row(
        ("Reconstruction", "Size", "ms", "DIPlib, ms", "Times as fast"),
        ["11x11 erosion", str(side), *figures],
    )


@pytest.mark.parametrize("side", [512, 1024, 2048, 4096])
def test_reconstruction_of_a_spiral(side, benchmark, add_row):
    maze = smil.Image(spiral(side))
    marker, out = smil.Images(2, maze)
    marker.setPixel(0, 0, 255)
    smil.build(marker, maze, out)
    assert smil.equ(out, maze)
    ours = once(
        benchmark, lambda: medians({"ours": lambda: smil.build(marker, maze, out)}, rounds=3)
    )["ours"]
    add_row(
        ("Maze", "Size", "ms", "ns a pixel"),
        ["spiral", str(side), f"{ours:.1f}", f"{ours * 1e6 / side**2:.1f}"],
    )
