"""Tensors with DLPack go in without a copy."""

import numpy as np
import pytest

import hisui
import vsoc
from hisui.program import definition_of

SOURCE = """
(image)a, (int)n > Add > a { (pixel)p@a { p += n; } }
(stream)st > Total > (long)sum { (image)f@st { (pixel)p@f { sum += p.V; } } }
"""
IMAGE = np.arange(20, dtype=np.uint8).reshape(4, 5)


class Tensor:
    """Has DLPack and nothing else."""

    def __init__(self, array, device=1, requires_grad=False):
        self._array, self._device, self.requires_grad = array, device, requires_grad

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._device, 0


@pytest.fixture(scope="module")
def program():
    return hisui.compile(SOURCE)


def test_images_batches_numbers_and_frames(program):
    _, (taken, _) = definition_of(program.Add).prepare([Tensor(IMAGE), 1])
    assert np.shares_memory(taken, IMAGE)
    assert np.array_equal(program.Add(Tensor(IMAGE[::2]), Tensor(np.array(3))), IMAGE[::2] + 3)
    assert np.array_equal(program.Add(Tensor(IMAGE[None, ..., None]), 1), IMAGE[None] + 1)
    assert program.Total(Tensor(IMAGE) for _ in range(2)) == 2 * IMAGE.sum()


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.3.0", reason="its DLPack is read-only")
def test_out_is_written(program):
    out = np.zeros_like(IMAGE)
    program.Add(IMAGE, 1, out=Tensor(out))
    assert np.array_equal(out, IMAGE + 1)


def test_what_cannot_be_taken(program):
    with pytest.raises(
        vsoc.Error, match=r"(?s)<hisui>:2:\d+: error: 'a' is not on the CPU.*\.cpu\(\)"
    ):
        program.Add(Tensor(IMAGE, device=2), 1)
    with pytest.raises(vsoc.Error, match=r"(?s)'a' needs a gradient.*\.detach\(\)"):
        program.Add(Tensor(IMAGE, requires_grad=True), 1)
    with pytest.raises(vsoc.Error, match="'a' cannot be taken through DLPack"):
        program.Add(Tensor(IMAGE.astype(">u2")), 1)
    with pytest.raises(vsoc.Error, match="out= is not on the CPU"):
        program.Add(IMAGE, 1, out=Tensor(IMAGE.copy(), device=2))


@pytest.mark.slow
def test_pytorch(program):
    torch = pytest.importorskip("torch")
    batch = torch.arange(120, dtype=torch.float16).reshape(2, 3, 4, 5).permute(0, 2, 3, 1)
    _, (taken, _) = definition_of(program.Add).prepare([batch[0], 1])
    assert taken.ctypes.data == batch.data_ptr()
    assert torch.equal(torch.from_dlpack(program.Add(batch, torch.tensor(2))), batch + 2)
    program.Add(batch, 1, out=(out := torch.zeros_like(batch)))
    assert torch.equal(out, batch + 1)
    negated = torch.full((2, 2), 1 + 3j).conj().imag
    assert program.Add(negated, 1).tolist() == [[-2, -2]] * 2
    with pytest.raises(vsoc.Error, match="needs a gradient"):
        program.Add(torch.ones(2, 2, requires_grad=True), 1)
    for odd in (torch.ones(2, 2, dtype=torch.bfloat16), torch.ones(2, 2, device="meta")):
        with pytest.raises(vsoc.Error, match="a dense tensor on the CPU, of a type that NumPy has"):
            program.Add(odd, 1)
