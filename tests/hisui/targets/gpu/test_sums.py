"""The kernel for sums of reals keeps the order of the interpreter's tree."""

import numpy as np
import pytest
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui


@pytest.mark.parametrize(("kind", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_rows_of_whole_steps_and_of_any_rest(device, kind, dtype):
    source = f"(image)a > main > ({kind})s {{ (pixel)p@a {{ s += p.V; }} }}"
    main, rng = hisui.compile(source, target="opencl").main, np.random.default_rng(0)
    for shape in [(1, 1), (2, 15), (3, 16), (17, 33), (70, 47)]:
        terms = (rng.normal(size=shape) * 10.0 ** rng.integers(0, 9, shape)).astype(dtype)
        assert_same_bits(main(terms), interpreted(main, terms), shape)
