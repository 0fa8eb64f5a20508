"""The glue that the build generates around the engine's entries."""

import inspect

import numpy as np
import pytest

from smil2freia import _core, freia
from smil2freia.driver.native import prefix


def test_a_second_output_is_writable_in_c_and_is_no_source_in_cython():
    header = (prefix() / "include" / "smil-entries.h").read_text()
    assert "basins(freia_data2d* out, freia_data2d* out_basins, const freia_data2d* a" in header
    assert "with this image as `a`" in inspect.getdoc(freia.Data2D._smilEngineWatershedAndBasins)


@pytest.mark.parametrize("hidden", [-1, 3])
def test_entropy_leaves_out_only_zeros_that_are_there(hidden):
    pixels = np.array([[0, 0, 5, 6]], np.uint8)
    assert _core.entries.entropy(pixels, 2) == 1
    with pytest.raises(_core.Invalid, match="zeros"):
        _core.entries.entropy(pixels, hidden)
