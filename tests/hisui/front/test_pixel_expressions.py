"""Pixel literals in expressions, tables on colour, and the neighbours of `other[p]`."""

import numpy as np
import pytest
from oracles.hisui_twin import interpreted
from scipy import ndimage

import hisui
from vsoc import Error

RGB = np.random.default_rng(3).integers(0, 256, (7, 70, 3), np.uint8)
OTHER = RGB[::-1, ::-1].copy()
TABLE = np.random.default_rng(4).permutation(256).astype(np.uint8)
PRELUDE = """(pixel)green = {0, 255, 0};
(pixel)a, (pixel)b > Mean > (pixel)m { return (a + b) / 2; }
(image)a, (image)other, (array)table > F > a { (pixel)p@a {"""


def function(body):
    return hisui.compile(f"{PRELUDE}\n{body}\n}} }}").F


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("p = p * {1, 0, 0};", RGB * [1, 0, 0]),
        ("p = {255, 255, 9} - p;", np.maximum([255, 255, 9] - RGB, 0)),
        ("p = p.x > 9 ? {255, 0, 0} : p;", np.where(np.arange(70)[:, None] > 9, [255, 0, 0], RGB)),
        ("(pixel)red = {255, 0, 0}; p = red + green;", np.broadcast_to([255, 255, 0], RGB.shape)),
        ("p = min(p, {9, 99, 199});", np.minimum(RGB, [9, 99, 199])),
        ("p = Mean(p, {p.B, 0, 2});", (RGB + RGB[..., ::-1] * [1, 0, 0] + [0, 0, 2]) // 2),
        ("{0, 0, 0}, p > Mean > p;", RGB // 2),
        ("p = table[p];", TABLE[RGB]),
        ("p = table[other[p] / 2];", TABLE[OTHER // 2]),
        ("t = {{0, 1}, {2, 3}, {4, 5}}; p = t[{0, 1, 2}][p / 128];", RGB // 128 + [0, 2, 4]),
        ("p = other[p][1, -2];", ndimage.shift(OTHER, (2, -1, 0), order=0, mode="nearest")),
        ("p = 0; p = a[p][0, 0];", RGB),
        (
            "p = 0; (pixel)q@around(other[p], 1) { p = max(p, q); }",
            ndimage.maximum_filter(OTHER, (3, 3, 1)),
        ),
    ],
)
def test_against_numpy(body, wanted):
    assert np.array_equal(interpreted(function(body), RGB, OTHER, TABLE)[0], wanted)


def test_together_in_native_code():
    body = "p = p.R > 99 ? table[other[p][1, 0]] * {1, 0, 1} : green;"
    shifted = ndimage.shift(OTHER, (0, -1, 0), order=0, mode="nearest")
    wanted = np.where(RGB[..., :1] > 99, TABLE[shifted] * [1, 0, 1], [0, 255, 0])
    assert np.array_equal(function(body)(RGB, OTHER, TABLE), wanted)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("p = p * {1, 0};", "unequal channel counts"),
        ("red = {255, 0, 0}; p = p * red;", r"as in \(pixel\)red = "),
        ("p = table[p / 2.0];", "an integer is needed"),
        ("p = table[p + {0, 0, 256}];", "out of range for 'table'"),
        ("table[p] = 1;", "one number is needed"),
        ("other[p][1, 0] = 0;", "only at its own unit's position"),
        ("p = other[p][1];", "two coordinates"),
    ],
)
def test_refused_at_its_line(body, message):
    with pytest.raises(Error, match=message) as caught:
        interpreted(function(body), RGB, OTHER, TABLE)
    assert caught.value.diagnostics[0].span.line == 4
