"""The twelve pipelines of bench/, against their formulas in NumPy."""

import numpy as np
import pipelines
import pytest
from pipelines.plain import expected


@pytest.mark.parametrize("name", pipelines.PIPELINES)
def test_a_pipeline_gives_the_same_bits_as_numpy(name):
    function = pipelines.function(name)
    for size in [(1, 1), (2, 9), (67, 3), (256, 64), (701, 403)]:
        inputs = pipelines.inputs(name, *size)
        np.testing.assert_array_equal(function(*inputs), expected(name, *inputs), f"at {size}")
