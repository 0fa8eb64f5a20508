"""The library's resizing, warps and pyramids, against OpenCV."""

import cv2
import numpy as np
import pytest
from oracles.std_images import assert_near, formats, noise, on_image, run, std, stored

import hisui

REPLICATE = {"borderMode": cv2.BORDER_REPLICATE}


@formats()
@pytest.mark.parametrize("size", [(13, 12), (4, 3)])
@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("Resize", cv2.INTER_LINEAR),
        ("ResizeArea", cv2.INTER_AREA),
        ("ResizeCubic", cv2.INTER_CUBIC),
        ("ResizeLanczos", cv2.INTER_LANCZOS4),
    ],
)
def test_resize(image, name, method, size):
    expected = cv2.resize(image, size, interpolation=method)
    assert_near(std(name, image, *size), expected, 1)


@formats()
@pytest.mark.parametrize("size", [(14, 13), (6, 3)])
def test_resize_nearest(image, size):
    (height, width), (y, x) = image.shape[:2], np.ogrid[: size[1], : size[0]]
    expected = image[(2 * y + 1) * height // (2 * size[1]), (2 * x + 1) * width // (2 * size[0])]
    assert_near(std("ResizeNearest", image, *size), expected, real=0)
    exact = cv2.resize(image, (30, 21), interpolation=cv2.INTER_NEAREST_EXACT)
    assert_near(std("ResizeNearest", image, 30, 21), exact, real=0)


def test_area_by_a_whole_factor_is_the_mean_of_blocks():
    image = noise("uint8", shape=(6, 9))
    expected = stored(image.reshape(2, 3, 3, 3).mean((1, 3)), "uint8")
    assert_near(std("ResizeArea", image, 3, 2), expected)


@formats()
def test_warps(image):
    affine = cv2.getRotationMatrix2D((4, 3), 25, 1.2)
    perspective = np.vstack([affine, [0.02, -0.01, 1]])
    xs, ys = (noise("float32", shape=(5, 6), seed=seed) * 12 - 1 for seed in (1, 2))
    for found, expected in [
        (std("WarpAffine", image, affine, 9, 8), cv2.warpAffine(image, affine, (9, 8), **REPLICATE)),
        (std("WarpPerspective", image, perspective, 9, 8), cv2.warpPerspective(image, perspective, (9, 8), **REPLICATE)),
        (std("Remap", image, xs, ys), cv2.remap(image, xs, ys, cv2.INTER_LINEAR, **REPLICATE)),
    ]:  # fmt: skip
        assert_near(found, expected, 1, 5e-6)


def test_a_warp_with_a_constant_border():
    image, matrix = noise("uint8"), np.array([[1, 0.25, 2.5], [0, 1, -2]])
    found = on_image("a.border = 7; a = WarpAffine(a, {{1, 0.25, 2.5}, {0, 1, -2}}, 9, 8);", image)
    assert_near(found, cv2.warpAffine(image, matrix, (9, 8), borderValue=7), 1)


@formats()
def test_a_level_down_and_up(image):
    assert_near(std("PyramidDown", image), cv2.pyrDown(image, borderType=cv2.BORDER_REPLICATE))
    assert_near(on_image("a.border = mirror; a = PyramidDown(a);", image), cv2.pyrDown(image))
    # OpenCV mirrors at the top and the left, and clamps at the other edges.
    assert_near(std("PyramidUp", image, 20, 13)[1:, 1:], cv2.pyrUp(image)[1:13, 1:])


@formats()
def test_pyramids(image):
    source = """import "std";
    (image)a > main > (image)gaussian, (image)laplacian, (image)again {
      a.border = mirror;
      gaussian = GaussianPyramid(a, 3)[2];
      levels = LaplacianPyramid(a, 4);
      laplacian = levels[1];
      again = CollapsePyramid(levels);
    }"""
    gaussian, laplacian, again = run(hisui.compile(source).main, image)
    reals = image.astype("float32")
    half, tolerance = cv2.pyrDown(reals), 1e-6 * reals.max()
    assert_near(gaussian, cv2.pyrDown(cv2.pyrDown(image)))
    detail = half - cv2.pyrUp(cv2.pyrDown(half))[:4, :5]
    assert_near(laplacian[:2, :4], detail[:2, :4], real=tolerance)
    assert_near(again, reals, real=tolerance)
