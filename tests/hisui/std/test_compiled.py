"""Compiled and fused, on the CPU and on OpenCL, the library gives the interpreter's bits."""

import pytest
from oracles.hisui_twin import assert_same_bits, interpreted
from oracles.std_images import noise

import hisui

pytestmark = pytest.mark.slow

CHAINS = {
    "filters": "a = Close(Median(Gaussian(Box(a, r), 0.8), 1), 1);",
    "medians": "a = Bilateral(Median(RgbToGrey(a), r), 1, 30, 2);",
    "edges": "grey = Equalise(RgbToGrey(a)); a = Canny(Guided(grey, grey, 1, 0.01), 0.5, 2);",
    "geometry": "a = WarpAffine(ResizeArea(ResizeCubic(a, 41, 9), 35, 7), {{1, 0.1, 0}, {0.2, 1, 1}}, 36, 6);",
    "colour": "a = HsvToRgb(RgbToHsv(Nv12ToRgb(RgbToNv12(Demosaic(RgbToGrey(a))))));",
    "pyramids": "a = Integral(ThresholdOtsu(RgbToGrey(CollapsePyramid(LaplacianPyramid(a, 2)))));",
}


def check(name, dtype, target):
    source = f'import "std"; (image)a, (int)r > main > a {{ {CHAINS[name]} }}'
    main, image = hisui.compile(source, target=target).main, noise(dtype, 3, (8, 70))
    assert_same_bits(main(image, 3), interpreted(main, image, 3))


@pytest.mark.parametrize("name", CHAINS)
def test_bytes_on_the_cpu(name):
    check(name, "uint8", "cpu")


@pytest.mark.parametrize("name", ["filters", "edges"])
def test_floats_on_opencl(name, device):
    check(name, "float32", "opencl")
