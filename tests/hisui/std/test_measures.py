"""The library's thresholds, histograms, integral images and moments, against OpenCV and NumPy."""

import cv2
import numpy as np
import pytest
from oracles.std_images import TYPES, WHITE, assert_near, formats, noise, run, std
from skimage.filters import threshold_otsu

import hisui


def channels(image):
    return np.moveaxis(np.atleast_3d(image), 2, 0)


def mask(condition):
    return np.uint8(255) * condition


@formats()
def test_threshold(image):
    level = image.flat[0].item()
    expected = mask(cv2.threshold(image, level, 1, cv2.THRESH_BINARY)[1] > 0)
    assert_near(std("Threshold", image, level), expected)


def test_a_level_is_rounded_to_the_image_s_precision():
    assert std("Threshold", np.float32([[0.1]]), 0.1).tolist() == [[0]]
    assert std("Threshold", np.float64([[0.1 + 1e-12]]), 0.1).tolist() == [[255]]


@formats()
def test_adaptive_threshold(image):
    offset = 0.04 if image.dtype == "float32" else 10
    found = std("ThresholdAdaptive", image, 2, offset)
    means = cv2.blur(image, (5, 5), borderType=cv2.BORDER_REPLICATE)
    assert_near(found, mask(image > means - np.float64(offset)))
    if (image.dtype, image.ndim) == ("uint8", 2):
        methods = cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY
        assert_near(found, cv2.adaptiveThreshold(image, 255, *methods, 5, 10))


@pytest.mark.parametrize("dtype", TYPES)
def test_otsu(dtype):
    """The interpreter would take too long over 65536 bins, so this is compiled."""
    image = noise(dtype, shape=(40, 50))
    image[:10] = image[:10] / 3
    source = 'import "std"; (image)a > main > (double)t, (image)m { t = OtsuLevel(a); m = ThresholdOtsu(a); }'
    main = hisui.compile(source).main
    level, found = main(image) if dtype == "uint16" else run(main, image[::4, ::4])
    image = image if dtype == "uint16" else image[::4, ::4].copy()
    if dtype == "float32":
        assert level == pytest.approx(threshold_otsu(image), abs=1e-6)
    else:
        assert level == cv2.threshold(image, 0, 1, cv2.THRESH_OTSU)[0]
    assert_near(found, mask(image > level))


@formats()
def test_histograms(image):
    white = WHITE[image.dtype.name]
    bins, high = (256, 1) if white == 1 else (white + 1, white + 1)
    for found, options in [
        (std("Histogram", image), (bins, (0, high))),
        (std("HistogramBetween", image, 7, 0.25 * white, float(image.max())), (7, (0.25 * white, image.max()))),
    ]:  # fmt: skip
        expected = [np.histogram(each, *options)[0] for each in channels(image)]
        assert_near(found, np.squeeze(expected))


def test_a_histogram_leaves_out_what_is_no_number():
    assert std("Histogram", np.float32([[np.nan, np.inf, -0.001, 1]])).nonzero()[0].tolist() == [
        255
    ]


@pytest.mark.parametrize("image", [noise("uint8") // 3 + 9, noise("uint8", 3), np.full((2, 3), 7, np.uint8)])  # fmt: skip
def test_equalise_bytes(image):
    expected = np.dstack([cv2.equalizeHist(each.copy()) for each in channels(image)])
    assert_near(std("Equalise", image), expected.reshape(image.shape))


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_equalise_spreads_distinct_values_by_their_rank(dtype):
    image = noise(dtype)
    ranks = image.ravel().argsort().argsort().reshape(image.shape)
    expected = ranks / ranks.max() * WHITE[dtype]
    np.testing.assert_allclose(hisui.std.Equalise(image), expected, 0, WHITE[dtype] / 65535)


@formats()
def test_integral(image):
    dtype = "float64" if image.dtype.kind == "f" else "int64"
    expected = cv2.integral(image, sdepth=cv2.CV_64F).astype(dtype)
    assert_near(std("Integral", image), expected, real=1e-12)


@pytest.mark.parametrize("dtype", TYPES)
def test_moments(dtype):
    expected = cv2.moments((image := noise(dtype)).astype("float64"))
    found = {"m": std("Moments", image, 0, 0), "mu": std("CentralMoments", image)}
    for name, value in expected.items():
        if name[:-2] in found:
            assert found[name[:-2]][int(name[-2]), int(name[-1])] == pytest.approx(value, rel=1e-9)
    centroid = [expected[name] / expected["m00"] for name in ("m10", "m01")]
    assert std("Centroid", image) == pytest.approx(centroid, rel=1e-12)
