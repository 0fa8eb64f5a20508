"""The medians take float16, int8 and uint32, in compiled code."""

import numpy as np
import pytest
from scipy import ndimage

import hisui

SLOW = pytest.mark.slow


@pytest.mark.parametrize("name", ["Median", pytest.param("Median3D", marks=SLOW)])
@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("float16", -1, 1),
        pytest.param("int8", -128, 127, marks=SLOW),
        pytest.param("uint32", 0, 2**32 - 1, marks=SLOW),
    ],
)
def test_medians(name, dtype, low, high):
    shape = (4, 5, 37) if name.endswith("3D") else (5, 37)
    pixels = np.random.default_rng(0).uniform(low, high, shape).astype(dtype)
    wanted = ndimage.median_filter(pixels.astype(float), 3, mode="nearest")
    assert np.array_equal(getattr(hisui.std, name)(pixels, 1), wanted)
