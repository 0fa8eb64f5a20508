"""What holds for the whole library: tiny images, bad arguments, compiled code and the manual."""

import re
import sys

import numpy as np
import pytest
from helpers import ROOT, run
from oracles.hisui_twin import interpreted
from oracles.std_images import noise, std

import hisui
import vsoc

GREY, RGB = noise("uint8", shape=(6, 4)), noise("uint8", 3, (6, 4))
SAME = "the image again"
ARGUMENTS = {
    **dict.fromkeys(["Box", "Median", "Erode", "Dilate", "Open", "Close", "Gaussian"], (3,)),
    **dict.fromkeys([f"Resize{each}" for each in ("", "Nearest", "Area", "Cubic", "Lanczos")], (3, 2)),
    **dict.fromkeys(["Box3D", "Median3D", "Erode3D", "Dilate3D", "Gaussian3D"], (1,)),
    "Bilateral": (1, 20, 1),
    "Guided": (SAME, 1, 10),
    "Canny": (10, 20),
    "WarpAffine": (np.eye(2, 3), 3, 2),
    "WarpPerspective": (np.eye(3), 3, 2),
    "Remap": (SAME, SAME),
    "Demosaic": (1, 0),
    "Threshold": (9,),
    "ThresholdAdaptive": (1, 0),
    "HistogramBetween": (4, 0, 9),
    "Moments": (0, 0),
}  # fmt: skip
OF_COLOUR = re.compile(r"RgbTo.*|(Hsv|YCbCr|Lab)ToRgb")
SPECIAL = {"PyramidUp", "GaussianPyramid", "LaplacianPyramid", "CollapsePyramid", "Nv12ToRgb", "RgbToNv12"}  # fmt: skip


@pytest.mark.parametrize("name", sorted(set(dir(hisui.std)) - SPECIAL))
def test_empty_and_tiny_images(name):
    for shape in (0, 0), (0, 3), (2, 0), (1, 1):
        image = np.full((*shape, 3) if OF_COLOUR.fullmatch(name) else shape, 9, np.uint8)
        image = image[None] if name.endswith("3D") else image
        found = std(name, image, *(image if it is SAME else it for it in ARGUMENTS.get(name, ())))
        if name.startswith(("Resize", "Warp")):
            assert found.tolist() == [[9 * image.size] * 3] * 2
        elif re.match(
            "Box|Median|Erode|Dilate|Open|Close|Gaussian|Bilateral|Guided|Equalise", name
        ):
            assert np.array_equal(found, image)


@pytest.mark.parametrize("shape", [(0, 0), (0, 2), (2, 2)])
def test_tiny_pyramids_and_frames(shape):
    source = """import "std";
    (image)a > main > (image)b, (image)c { b = CollapsePyramid(LaplacianPyramid(a, 4)); c = Nv12ToRgb(RgbToNv12(a)); }"""
    image = np.full((*shape, 3), 255, np.uint8)
    assert all(
        np.array_equal(each, image) for each in interpreted(hisui.compile(source).main, image)
    )


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        *((name, (GREY, -1), "the radius must lie between") for name in ("Box", "Median", "Erode", "Dilate")),
        ("Box", (GREY, 2**31 - 1), "the radius must lie between"),
        *(("Gaussian", (GREY, sigma), "sigma must lie between") for sigma in (-1, np.nan, np.inf)),
        ("Bilateral", (GREY, 1, 0, 1), "sigmas must be positive"),
        ("Bilateral", (GREY, -1, 1, 1), "the radius must lie between"),
        ("Guided", (GREY, GREY[1:], 1, 1), "must have the image's size"),
        ("Guided", (GREY, RGB[..., :2], 1, 1), "must be grey or RGB"),
        ("Guided", (GREY, GREY, 1, 0), "epsilon must be positive"),
        ("Canny", (GREY, 2, 1), "low threshold must not be above"),
        ("Resize", (GREY, -1, 2), "must not be negative, but is -1 x 2"),
        ("WarpAffine", (GREY, np.ones(6), 2, 2), "'m' needs 2 axes here, but has 1"),
        ("WarpAffine", (GREY, np.eye(3), 2, 2), "must be 2 x 3, but is 3 x 3"),
        ("WarpAffine", (GREY, np.ones((2, 3)), 2, 2), "has no inverse"),
        ("WarpPerspective", (GREY, np.full((3, 3), np.nan), 2, 2), "has no inverse"),
        ("Remap", (GREY, GREY, GREY[1:]), "must have one size"),
        ("Remap", (GREY, RGB, RGB), "must have one channel"),
        ("RgbToHsv", (GREY,), "needs 3 or 4 channels, not 1"),
        ("RgbToLab", (RGB.astype("int16"),), "uint8, uint16 or a real type"),
        ("GreyToRgb", (RGB,), "needs a grey image"),
        ("Nv12ToRgb", (GREY[1:],), "a multiple of 3, but this is 4 x 5"),
        ("RgbToNv12", (RGB[1:],), "an even size, not 4 x 5"),
        ("Demosaic", (RGB, 0, 0), "one channel, not 3"),
        ("Demosaic", (GREY, 2, 0), r"is at \(2, 0\)"),
        ("ThresholdOtsu", (RGB,), "needs a grey image"),
        ("Histogram", (GREY.astype("int32"),), "uint8, uint16 or a real type"),
        ("HistogramBetween", (GREY, 0, 0, 1), "at least one bin"),
        ("HistogramBetween", (GREY, 4, 1, 1), "low below high"),
        ("HistogramBetween", (GREY, 4, 0, np.inf), "must be finite"),
        ("Centroid", (RGB,), "needs a grey image"),
        ("PyramidUp", (GREY, 9, 12), "twice the image's or one less"),
        ("GaussianPyramid", (GREY, 0), "1 to 31 levels, not 0"),
    ],
)  # fmt: skip
def test_bad_arguments(name, arguments, message):
    with pytest.raises(vsoc.Error, match=message):
        std(name, *arguments)


def test_a_sigma_given_at_run_time_bounds_the_halo_of_chunks():
    import dask.array

    chunked = dask.array.zeros((64, 64), dtype=np.uint8, chunks=32)
    assert "with a halo of 6x6" in hisui.std.Gaussian.explain(chunked, 1.5)


def test_the_manual_s_table_is_current():
    page = (ROOT / "docs" / "hisui-std.md").read_text("utf-8")
    assert run(sys.executable, ROOT / "docs" / "hisui_std.py") == page, "run `make docs`"
