"""measEntropy against scikit-image, in Python and compiled."""

import numpy as np
import pytest
from skimage.measure import shannon_entropy

from smil2freia import jit, smil


def entropies(a, mask):
    return smil.measEntropy(a), smil.measEntropy(a, mask)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("prepare", [lambda function: function, jit], ids=["python", "compiled"])
def test_entropy(dtype, prepare):
    a = np.random.default_rng(0).poisson(np.iinfo(dtype).max // 2, (40, 70)).astype(dtype)
    mask = (a % 3 == 0).astype(dtype)
    measure = prepare(entropies)
    wanted = shannon_entropy(a), shannon_entropy(a[mask != 0])
    assert measure(smil.Image(a), smil.Image(mask)) == pytest.approx(wanted, rel=1e-12)
    assert measure(smil.Image(a * 0 + 7), smil.Image(mask * 0)) == (0, 0)
