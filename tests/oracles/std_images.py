"""Images for the tests of Hisui's standard library, and a way to call it without a compiler."""

import numpy as np
import pytest

import hisui
from oracles.hisui_twin import interpreted

WHITE = {"uint8": 255, "uint16": 65535, "float32": 1, "float64": 1}
TYPES = ["uint8", "uint16", "float32"]


def formats(*extra):
    """Run a test on grey and colour bytes, grey 16 bits, colour floats, and any others."""
    pairs = [("uint8", 1), ("uint8", 3), ("uint16", 1), ("float32", 3), *extra]
    images = [noise(*pair) for pair in pairs]
    return pytest.mark.parametrize("image", images, ids=[f"{a}x{b}" for a, b in pairs])


def noise(dtype, channels=1, shape=(7, 10), seed=0):
    """Return random pixels over the type's whole range, which for reals is 0 to 1."""
    generator, shape = np.random.default_rng(seed), shape if channels == 1 else (*shape, channels)
    if np.dtype(dtype).kind == "f":
        return generator.random(shape).astype(dtype)
    return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)


def run(function, *arguments):
    results = interpreted(function, *arguments)
    return results[0] if len(results) == 1 else results


def std(name, *arguments):
    return run(getattr(hisui.std, name), *arguments)


def on_image(body, image):
    """Return what these statements make of the image `a`."""
    return run(hisui.compile(f'import "std"; (image)a > main > a {{ {body} }}').main, image)


def assert_near(found, expected, levels=0, real=2e-6):
    """Integers may differ by so many levels, and reals by `real`."""
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    tolerance = real if found.dtype.kind == "f" else levels
    np.testing.assert_allclose(found.astype(float), expected.astype(float), 0, tolerance)


def stored(values, dtype):
    """Round and saturate reals as a store to that type does."""
    if np.dtype(dtype).kind != "f":
        values = np.clip(np.rint(values), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)
