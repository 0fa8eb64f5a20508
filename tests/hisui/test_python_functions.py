"""A Hisui function behaves as a Python function does: its signature, its help and its results."""

import copy
import inspect
import pickle
import pydoc

import dask
import dask.array as da
import numpy as np
import pytest
from oracles.hisui_twin import InterpreterTarget

import hisui
from hisui.targets.cpu.target import CpuTarget
from vsoc import Error

GREY = np.uint8([[10, 203, 204], [250, 0, 7]])
SOURCE = """
// Not about Above.

// Marks what is brighter than the limit,
//   and counts it.
(image)grey, (int)limit = 128
    > Above > (image)mask, (long)count {
  mask = blank(grey);
  (pixel)p@grey { if (p.V > limit) { mask[p] = 255; count += 1; } }
}
/** Names that Python
 *  keeps for itself.
 */
(int)in, (int)in_, (float)out > Odd > (int)class, (float)_x { class = in - in_; _x = out; }
(stream)st > Split > (stream)left, (stream)right, (int)n, (int)sum {
  (image)f@st { emit(left, f[0, 0].V); emit(right, f[2, 0].V); n += 1; sum += f[1, 0].V; }
}
"""


@pytest.fixture
def program(monkeypatch):
    monkeypatch.setattr(CpuTarget, "load", InterpreterTarget.load)
    hisui.compile(SOURCE)  # the second takes its signatures from the cache
    return hisui.compile(SOURCE)


def test_the_signature(program):
    found = inspect.signature(program.Above)
    assert str(found) == "(grey: numpy.ndarray, limit: int = 128, *, out=None)"
    bound = found.bind(limit=203, grey=GREY)
    assert program.Above(*bound.args, **bound.kwargs).count == 2
    assert list(inspect.signature(program.Split).parameters) == ["st"]


def test_help_shows_the_comment_above(program):
    assert program.Above.__name__ == "Above"
    comment = "Marks what is brighter than the limit,\n  and counts it."
    header = "(image)grey, (int)limit = 128 > Above > (image)mask, (long)count"
    assert program.Above.__doc__ == f"{comment}\n\n{header}"
    text = pydoc.render_doc(program.Above, renderer=pydoc.plaintext)
    assert "Above(grey: numpy.ndarray, limit: int = 128, *, out=None)\n    Marks what" in text
    assert program.Odd.__doc__.startswith("Names that Python\nkeeps for itself.\n\n(int)in,")
    assert program.Split.__doc__.startswith("(stream)st > Split")


def test_the_comment_in_an_imported_file(tmp_path):
    (tmp_path / "a.hsi").write_text('import "b.hsi";')
    (tmp_path / "b.hsi").write_bytes(b"// Twice.\r\n(int)x > F > x { x *= 2; } (int)x > G > x {}")
    program = pickle.loads(pickle.dumps(hisui.load(tmp_path / "a.hsi")))
    assert program.F.__doc__.startswith("Twice.\n")
    assert program.G.__doc__ == "(int)x > G > (int)x"


def test_names_that_python_cannot_spell(program):
    assert list(inspect.signature(program.Odd).parameters) == ["in__", "in_", "out_", "out"]
    found = program.Odd(in__=5, in_=2, out_=0.5)
    assert found == (3, 0.5) == program.Odd(**{"in": 5}, in_=2, out_=0.5)
    assert found.class_ == 3


def test_several_outputs_make_a_named_tuple(program):
    mask, count = found = program.Above(GREY)
    assert found.mask is mask and found.count == count == 3
    assert repr(program.Odd(1, 1, 0)).startswith("Outputs(class_=0")
    for twin in (pickle.loads(pickle.dumps(found)), copy.deepcopy(found)):
        assert twin._fields == ("mask", "count") and twin.mask.tolist() == mask.tolist()
    assert program.Above(np.stack([GREY, GREY // 2])[..., None]).count.tolist() == [3, 0]
    (computed,) = dask.compute(program.Above(da.from_array(GREY, 2)), scheduler="sync")
    assert computed.count == 3


def test_streams_make_named_tuples(program):
    frames = program.Split([GREY, GREY[::-1]])
    assert [(each.left, each.right) for each in frames] == [(10, 204), (250, 7)]
    assert frames.result._asdict() == {"n": 2, "sum": 203}


@pytest.mark.parametrize(
    "limit", [203.0, np.float32(203), np.float64(203), np.longdouble(203), np.array(203.0)]
)
def test_a_whole_float_is_an_int(program, limit):
    assert program.Above(GREY, limit).count == 2


@pytest.mark.parametrize(
    ("limit", "text"),
    [
        (203.5, r"'limit' must be a number that fits \(int\), not 203.5"),
        (np.float32(203.5), r"round it, or declare \(float\)limit"),
        (2.0**31, r"fits \(int\)"),
        (np.nan, r"fits \(int\), not nan"),
        (-np.inf, r"fits \(int\)"),
    ],
)
def test_another_float_is_not(program, limit, text):
    with pytest.raises(Error, match=text):
        program.Above(GREY, limit)


def test_a_float_that_dask_computes(program):
    limits = da.from_array(np.array([203.0, 203.5]))
    assert program.Above(da.from_array(GREY), limits[0]).count.compute(scheduler="sync") == 2
    with pytest.raises(Error, match=r"not 203\.5"):
        program.Above(da.from_array(GREY), limits[1]).count.compute(scheduler="sync")
