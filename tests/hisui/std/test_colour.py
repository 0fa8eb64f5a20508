"""The library's colour spaces and camera formats, against OpenCV and scikit-image."""

import cv2
import numpy as np
import pytest
from oracles.std_images import TYPES, WHITE, assert_near, noise, std, stored
from skimage import color

each_type = pytest.mark.parametrize("dtype", TYPES)


def colours(dtype):
    """Random ones, and the corners of the colour cube."""
    image = noise(dtype, 3, (6, 8))
    image[0] = np.indices((2, 2, 2)).reshape(3, 8).T * WHITE[dtype]
    return image


@each_type
def test_grey(dtype):
    grey = std("RgbToGrey", rgba := noise(dtype, 4))
    assert_near(grey, cv2.cvtColor(rgba, cv2.COLOR_RGBA2GRAY))
    assert_near(std("RgbToGrey", grey), grey, real=0)
    assert_near(std("GreyToRgb", grey), cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), real=0)


@pytest.mark.parametrize(("dtype", "turn"), [("uint8", 180), ("uint16", 65536), ("float32", 360)])
def test_hsv(dtype, turn):
    rgb, white = colours(dtype), WHITE[dtype]
    scale, hsv = np.array([turn / 360, white, white]), std("RgbToHsv", rgb)
    expected = stored(cv2.cvtColor(np.float32(rgb / white), cv2.COLOR_RGB2HSV) * scale, dtype)
    expected[..., 0] = expected[..., 0] % np.float64(turn)
    assert_near(hsv, expected, 1, 2e-4)
    expected = cv2.cvtColor(np.float32(hsv / scale), cv2.COLOR_HSV2RGB) * white
    assert_near(std("HsvToRgb", hsv), stored(expected, dtype), 1)


@each_type
def test_ycbcr(dtype):
    """OpenCV cuts the coefficients to three decimals."""
    rgb, tolerance = colours(dtype), {"levels": 1 + WHITE[dtype] // 2000, "real": 5e-4}
    ycbcr = std("RgbToYCbCr", rgb)
    assert_near(ycbcr[..., [0, 2, 1]], cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb), **tolerance)
    assert_near(std("YCbCrToRgb", ycbcr), rgb, 1)


@each_type
def test_lab(dtype):
    """OpenCV interpolates this in a table, so scikit-image is the finer measure."""
    rgb, white = colours(dtype), WHITE[dtype]
    lab = std("RgbToLab", rgb)
    units = lab if white == 1 else (lab * (255 / white) - [0, 128, 128]) / [2.55, 1, 1]
    np.testing.assert_allclose(units, color.rgb2lab(rgb), 0, 0.52 if white == 255 else 0.02)
    if dtype == "uint8":
        assert_near(lab, cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), 2)
        assert_near(std("LabToRgb", lab), cv2.cvtColor(lab, cv2.COLOR_Lab2RGB), 2)
    else:
        assert_near(std("LabToRgb", lab), rgb, 65, 1e-4)  # near black, sRGB is steep


@each_type
def test_nv12(dtype):
    """OpenCV takes only bytes, so the other types are scaled to and from them."""
    white = WHITE[dtype]
    step = 256 if dtype == "uint16" else white / 255
    frame = np.clip(noise("uint8", shape=(9, 8)), 16, 235)
    rgb = std("Nv12ToRgb", stored(frame * np.float64(step), dtype))
    assert rgb.dtype == dtype
    assert_near(
        stored(rgb * (255 / white), "uint8"), cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12), 1
    )

    picture = noise("uint8", 3, (4, 6))
    found = std("RgbToNv12", stored(picture * (white / 255), dtype)) / step
    means = cv2.resize(picture, (3, 2), interpolation=cv2.INTER_AREA).repeat(2, 0).repeat(2, 1)
    luma = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)[:4]
    chroma = cv2.cvtColor(means, cv2.COLOR_RGB2YUV_I420)[4:].reshape(2, 6).T.reshape(2, 6)
    assert_near(stored(found, "uint8"), np.vstack([luma, chroma]), 1)


@each_type
@pytest.mark.parametrize(("pattern", "red"), [("RGGB", (0, 0)), ("GRBG", (1, 0)), ("GBRG", (0, 1)), ("BGGR", (1, 1))])  # fmt: skip
def test_demosaic(dtype, pattern, red):
    raw = noise("uint16" if dtype == "float32" else dtype, shape=(5, 6))
    padded = np.pad(raw, 2, "reflect")  # OpenCV copies the result's edge from further in
    expected = cv2.cvtColor(padded, getattr(cv2, f"COLOR_Bayer{pattern}2RGB"))[2:-2, 2:-2]
    assert_near(std("Demosaic", raw.astype(dtype), *red), expected.astype(dtype), real=0.5)
