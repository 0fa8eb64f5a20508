"""The library's filters, morphology and edges, against OpenCV and SciPy."""

import cv2
import numpy as np
import pytest
from oracles.std_images import WHITE, assert_near, formats, noise, on_image, run, std, stored
from scipy import ndimage

import hisui

REPLICATE = {"borderType": cv2.BORDER_REPLICATE}
PLANE = {"mode": "nearest", "axes": (0, 1)}
BORDERS = {"mirror": "mirror", "wrap": "wrap", "90": "constant"}


def mean(image, r, **options):
    return ndimage.uniform_filter(image.astype(float), 2 * r + 1, **PLANE | options)


@formats(("int16", 1), ("float64", 1))
@pytest.mark.parametrize("r", [0, 1, 9])
def test_box(image, r):
    assert_near(std("Box", image, r), stored(mean(image, r), image.dtype))


@formats(("float64", 1))
@pytest.mark.parametrize("sigma", [0, 0.7, 2.1])
def test_gaussian(image, sigma):
    expected = stored(ndimage.gaussian_filter(image.astype(float), sigma, **PLANE), image.dtype)
    assert_near(std("Gaussian", image, sigma), expected, 1, 8 * np.spacing(image.dtype.type(1)))


@formats(("int16", 1))
@pytest.mark.parametrize("r", [0, 1, 2, 3])
def test_median(image, r):
    image = image[:5, :6]
    assert_near(std("Median", image, r), ndimage.median_filter(image, 2 * r + 1, **PLANE), real=0)


def test_median_of_infinities_and_neighbouring_floats():
    values = np.float32([-np.inf, np.inf, 1, np.nextafter(np.float32(1), 2), 1e-45, 0, 3e38])
    image = np.random.default_rng(1).choice(values, (4, 5))
    assert np.array_equal(std("Median", image, 3), ndimage.median_filter(image, 7, **PLANE))
    image[1, 1] = np.nan
    assert std("Median", image, 3).shape == image.shape


@formats()
@pytest.mark.parametrize(
    ("name", "operation"),
    [("Erode", cv2.MORPH_ERODE), ("Dilate", cv2.MORPH_DILATE), ("Open", cv2.MORPH_OPEN), ("Close", cv2.MORPH_CLOSE)],
)  # fmt: skip
def test_morphology(image, name, operation):
    assert_near(std(name, image, 2), cv2.morphologyEx(image, operation, np.ones((5, 5))), real=0)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("call", "peer"),
    [
        ("Box(a, 2)", lambda a, **options: ndimage.uniform_filter(a, 5, **options)),
        ("Gaussian(a, 1)", lambda a, **options: ndimage.gaussian_filter(a, 1, **options)),
        ("Median(a, 3)", lambda a, **options: ndimage.median_filter(a, 7, **options)),
        ("Open(a, 1)", lambda a, **options: ndimage.grey_opening(a, 3, **options)),
    ],
)
def test_the_image_s_border_is_followed_and_kept(call, peer, border):
    image = noise("uint8")
    expected = stored(peer(image.astype(float), mode=BORDERS[border], cval=90), "uint8")
    body = f"a.border = {border}; (int)i@range(1) {{ a = {call}; }}"  # a loop refuses a new border
    assert_near(on_image(body, image), expected)


@pytest.mark.parametrize(("dtype", "channels", "border"), [("uint8", 2, "clamp"), ("uint16", 1, "90"), ("float32", 1, "wrap")])  # fmt: skip
@pytest.mark.parametrize(
    ("call", "peer", "argument", "levels"),
    [
        ("Box3D(v, 2)", ndimage.uniform_filter, 5, 0),
        ("Gaussian3D(v, 0.6)", ndimage.gaussian_filter, 0.6, 1),
        ("Median3D(v, 1)", ndimage.median_filter, 3, 0),
        ("Erode3D(v, 1)", ndimage.minimum_filter, 3, 0),
        ("Dilate3D(v, 1)", ndimage.maximum_filter, 3, 0),
    ],
)
def test_volumes(call, peer, argument, levels, dtype, channels, border):
    volume = noise(dtype, channels, (3, 4, 5))
    source = f'import "std"; (volume)v > main > v {{ v.border = {border}; v = {call}; }}'
    mode = BORDERS.get(border, "nearest")
    expected = peer(volume.astype(float), argument, mode=mode, cval=90, axes=(0, 1, 2))
    assert_near(run(hisui.compile(source).main, volume), stored(expected, dtype), levels)


@formats()
def test_bilateral(image):
    sigma = 0.3 * WHITE[image.dtype.name]
    expected = cv2.bilateralFilter(image.astype("float32"), 5, sigma, 1.5, **REPLICATE)
    # OpenCV interpolates its exponentials in a table.
    assert_near(std("Bilateral", image, 2, sigma, 1.5), stored(expected, image.dtype), 1, 1e-5)


@formats()
@pytest.mark.parametrize("guide_channels", [1, 3])
def test_guided(image, guide_channels):
    """The paper's equations, in doubles. OpenCV has the filter only among its extra modules."""
    image = image[:5, :6]
    guide = noise(image.dtype, guide_channels, (5, 6), seed=1)
    epsilon = 0.01 * WHITE[image.dtype.name] ** 2
    g, p = np.atleast_3d(guide)[..., None] * 1.0, np.atleast_3d(image)[:, :, None] * 1.0
    variance = mean(g * g.mT, 1) - mean(g, 1) * mean(g, 1).mT + epsilon * np.eye(guide_channels)
    slope = np.linalg.solve(variance, mean(g * p, 1) - mean(g, 1) * mean(p, 1))
    offset = mean(p, 1) - mean(g, 1).mT @ slope
    expected = (g.mT @ mean(slope, 1) + mean(offset, 1)).reshape(image.shape)
    assert_near(std("Guided", image, guide, 1, epsilon), stored(expected, image.dtype), 1, 1e-5)


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
@pytest.mark.parametrize("channels", [1, 3])
def test_guided_keeps_a_small_variance_on_a_high_level(dtype, channels):
    """Adding a constant to the image and the guide adds it to the result."""
    detail = noise("uint8", channels, (4, 5)) // 16
    image = detail.astype(dtype) + 60000
    expected = std("Guided", detail * 1.0, detail * 1.0, 1, 4) + 60000
    assert abs(std("Guided", image, image, 1, 4) - expected).max() <= 0.501


@formats()
def test_sobel(image):
    dtype = {"uint8": "int16", "uint16": "int32", "float32": "float32"}[image.dtype.name]
    for found, orders in zip(std("Sobel", image), [(1, 0), (0, 1)], strict=True):
        assert_near(found, cv2.Sobel(image, cv2.CV_64F, *orders, **REPLICATE).astype(dtype))


@pytest.mark.parametrize(
    ("dtype", "channels"), [("uint8", 1), ("uint8", 3), ("uint16", 1), ("float32", 1)]
)
def test_canny(dtype, channels):
    image = cv2.blur(noise("uint8", channels, (16, 20)), (3, 3))
    expected = cv2.Canny(image, 150, 300)
    assert cv2.Canny(image, 300, 300).sum() < expected.sum() < cv2.Canny(image, 150, 150).sum()
    assert_near(std("Canny", image.astype(dtype), 150, 300), expected)


def test_hysteresis_follows_a_long_winding_edge():
    image = np.zeros((23, 30), np.uint8)
    image[3:7, 3:27] = image[3:20, 23:27] = image[16:20, 3:27] = 30
    image[17:19, 4:6] = 90
    expected = cv2.Canny(image, 50, 250)
    assert expected[:5, :8].any() and not cv2.Canny(image, 250, 250)[:14].any()
    assert_near(std("Canny", image, 50, 250), expected)
