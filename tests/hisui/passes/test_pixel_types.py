"""int8, uint32 and float16 pixels go in and come out as they are."""

import ctypes
import sys

import numpy as np
import pytest
from helpers import run
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
from hisui import _core

SOURCE = """
(image)a > Twice > (image)b { b = blank(a); (pixel)p@a { b[p] = 2 * p + 1; } }
(image)halves, (image)floats, (image)doubles, (image)longs
> Halves > (image)wide, (image)a, (image)b, (image)c {
  wide = blank(halves, 1, float32);  (pixel)p@halves { wide[p] = p; }
  a = blank(floats, 1, float16);     (pixel)p@floats { a[p] = p; }
  b = blank(doubles, 1, float16);    (pixel)p@doubles { b[p] = p; }
  c = blank(longs, 1, float16);      (pixel)p@longs { c[p] = p; }
}
(image)reals, (image)whole > Integers > (image)a, (image)b, (image)c, (image)d, (long)sum {
  a = blank(reals, 1, uint32);  b = blank(reals, 1, int8);
  (pixel)p@reals { a[p] = p;  b[p] = p; }
  c = blank(whole);  d = blank(whole, 1, float32);
  (pixel)p@whole { c[p] = p + p[1, 0] - 5;  d[p] = p;  sum += p.V; }
}
(array)a, (float)edge > Mixed > (array)b, (image)c, (bool)isHalf {
  b = zeros(a.length, a.type);
  (int)i@range(a.length) { b[i] += a[i] / 3; }
  c = blank(3, 1, 1, float16);
  c.border = edge;
  (pixel)p@c { p = p[-1, 0] + 0.1; }
  isHalf = a.type == float16;
}
"""
PLACES = [
    *({"isa": each} for each in _core.available_isas()),
    pytest.param({"isa": "_generic64"}, marks=pytest.mark.slow),
    {"target": "opencl"},
]


@pytest.fixture(params=PLACES, ids=lambda options: next(iter(options.values())))
def program(request):
    if "target" in request.param:
        request.getfixturevalue("device")
    return hisui.compile(SOURCE, **request.param)


def around_the_ties(dtype):
    """Each finite float16, each point halfway to the next, and the nearest reals beside that."""
    exact = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(dtype)
    ties = (exact + np.append(exact[1:], dtype(65536))) / 2
    rows = [exact, ties, np.nextafter(ties, dtype(0)), np.nextafter(ties, dtype(np.inf))]
    rows.append(np.resize(np.array([np.nan, np.inf, 1e30, 1e-40, 65536], dtype), len(exact)))
    return np.concatenate([rows, np.negative(rows)])


def half_cases():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(64, -1)
    longs = np.append(np.arange(-70000, 70000), [2**40, -(2**63)])[None]
    return halves, around_the_ties(np.float32), around_the_ties(np.float64), longs


def rounded_by_numpy(halves, *others):
    with np.errstate(all="ignore"):
        return [halves.astype(np.float32), *(each.astype(np.float16) for each in others)]


def test_every_float16_is_read_exactly_and_stores_round_to_nearest_even(program):
    cases = half_cases()
    found = program.Halves(*cases)
    assert_same_bits(found, rounded_by_numpy(*cases))
    assert set(found[1].view(np.uint16)[np.isnan(found[1])]) == {0x7E00}


def test_the_interpreter_rounds_as_numpy_does():
    cases = [each[:, ::-397] for each in half_cases()]
    found = interpreted(hisui.compile(SOURCE).Halves, *cases)
    assert_same_bits(tuple(found), rounded_by_numpy(*cases))


def test_uint32_and_int8_saturate(program):
    values = [np.nan, -1e9, -128.5, -0.5, 2.5, 127.5, 2**31, 3e9, 2**32 - 256, 2**32, np.inf]
    reals = np.resize(np.float32(values), (2, 150))
    whole = np.resize(np.uint32([0, 1, 2**31 - 1, 7, 2**31, 2**32 - 1, 2**24 + 1]), (2, 150))
    rounded, wide = np.nan_to_num(reals).astype(float).round(), whole.astype(np.int64)
    sums = wide + np.pad(wide, ((0, 0), (0, 1)), "edge")[:, 1:] - 5
    wanted = [
        rounded.clip(0, 2**32 - 1).astype(np.uint32),
        rounded.clip(-128, 127).astype(np.int8),
        sums.clip(0, 2**32 - 1).astype(np.uint32),
        whole.astype(np.float32),
        wide.sum(),
    ]
    assert_same_bits(program.Integers(reals, whole), wanted)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "float16"])
def test_a_result_has_the_type_of_its_input_and_out_takes_it(dtype):
    image = np.arange(60, dtype=dtype).reshape(4, 5, 3)
    out = np.zeros_like(image)
    assert hisui.compile(SOURCE).Twice(image, out=out) is out
    assert np.array_equal(out, 2 * image + 1)


@pytest.mark.parametrize("target", ["cpu", "opencl"])
def test_arrays_and_borders_of_float16(target, request):
    if target == "opencl":
        request.getfixturevalue("device")
    values = np.float16([1, 2, -1000, 6e-8])
    tenth = np.float32(0.1)
    wanted = [
        (values.astype(np.float32) / 3).astype(np.float16),
        np.float16([[np.float32(np.float16(0.3)) + tenth, tenth, tenth]]),
        True,
    ]
    assert_same_bits(hisui.compile(SOURCE, target=target).Mixed(values, 0.3), wanted)


def test_a_double_is_rounded_once_on_its_way_into_an_array():
    source = "(double)x > F > (array)a { a = zeros(1, float16);  a[0] = x; }"
    (found,) = interpreted(hisui.compile(source).F, above_a_tie := 1 + 2**-11 + 2**-40)
    assert found[0] == np.float16(above_a_tie) > 1


def test_the_new_types_run_in_vectors():
    twice = hisui.compile(SOURCE, isa="_generic32").Twice
    for dtype in ("int8", "uint32", "float16"):
        assert "scalar" not in twice.explain(np.zeros((99, 99, 3), dtype))


class Buffer(ctypes.Structure):
    _fields_ = (
        *(("data", ctypes.c_void_p), ("stride", ctypes.c_int64)),
        *(("width", ctypes.c_int32), ("height", ctypes.c_int32)),
    )


@pytest.mark.slow
def test_a_built_library_takes_the_types_and_the_order(tmp_path):
    (tmp_path / "mix.hsi").write_text(
        "(image)a, (image)b, (image)c > Mix > a { (pixel)p@a { p.R += b[p].V * c[p].V; } }"
    )
    options = ["-t", "float16x3", "-t", "int8", "-t", "uint32", "--order", "bgr", "-o", tmp_path]
    run(sys.executable, "-m", "hisui", "build", tmp_path / "mix.hsi", *options)
    assert "in_a: 3-channel float16 image" in (tmp_path / "mix.h").read_text()
    a, out = np.full((2, 99, 3), 0.5, np.float16), np.zeros((2, 99, 3), np.float16)
    images = a, np.full((2, 99), -3, np.int8), np.full((2, 99), 7, np.uint32), out
    (library,) = tmp_path.glob("libmix.*")
    buffers = (ctypes.byref(Buffer(each.ctypes.data, 0, 99, 2)) for each in images)
    assert ctypes.CDLL(library).mix_Mix(*buffers) == 0
    assert (out == [0.5, 0.5, -20.5]).all()
