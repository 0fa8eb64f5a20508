"""const parameters, defaults, and recursion that ends while compiling."""

import time

import dask.array as da
import numpy as np
import pytest
from oracles.hisui_twin import interpreted, lowered_parts
from scipy import ndimage

import hisui
from hisui.ir.printer import show
from vsoc import Error

GREY = np.random.default_rng(1).integers(0, 256, (13, 37), np.uint8)
SOURCE = """
(int)usual = 2;
(image)a, (const int)r = usual - 1, (int)offset = -3 > Sum > (image)b {
  b = blank(a, 1, int32);
  (pixel)p@a { s = offset; (pixel)q@around(p, r) { s += q.V; } b[p] = s; }
}
(image)a, (const array)k = {1, 2, 1} > Across > (image)b {
  b = blank(a, 1, double);
  (pixel)p@a { (int)i@range(k.length) { b[p] += k[i] * p[i - k.length / 2, 0]; } }
}
(const float)sigma > Radius > (int)r { r = (int)ceil(2 * sigma); }
(image)a, (const float)sigma > Derived > (image)b { b = Sum(a, Radius(sigma), 0); }
(image)a > Calls > (image)b, (image)c { a > Sum > b; c = Sum(a, 2); }
(stream)st, (const int)r = 2 > Frames > st { wider = r + 1; (image)f@st { f = Sum(f, wider, 0); } }
(stream)st, (const int)r > Outer > (stream)out { st, (r - 1) > Frames > Frames > out; }
"""
PROGRAM = hisui.compile(SOURCE)


def summed(image, r):
    return ndimage.correlate(image.astype(np.int32), np.ones((2 * r + 1,) * 2), mode="nearest")


def test_each_value_gets_its_own_code():
    for r in (1, 2, 1):
        assert np.array_equal(PROGRAM.Sum(GREY, r, 0), summed(GREY, r))
    texts = {
        show(lowered_parts(PROGRAM.Sum, (GREY, r, n))[0].function) for r in (1, 2) for n in (0, 5)
    }
    assert len(texts) == 2


def test_defaults_from_python_and_in_both_forms_of_call():
    assert np.array_equal(PROGRAM.Sum(GREY), summed(GREY, 1) - 3)
    assert np.array_equal(PROGRAM.Sum(GREY, offset=4), summed(GREY, 1) + 4)
    chained, called = interpreted(PROGRAM.Calls, GREY)
    assert np.array_equal(chained, summed(GREY, 1) - 3)
    assert np.array_equal(called, summed(GREY, 2) - 3)
    assert "(const int)r = 1, (int)offset = -3 > Sum" in repr(PROGRAM.Sum)
    assert "stencil" in PROGRAM.Sum.explain(GREY)


def test_a_const_array_is_read_anew_at_each_call():
    taps = np.array([1, 0, -1], np.int16)
    for _ in range(2):
        wanted = ndimage.correlate1d(GREY * 1.0, taps, mode="nearest")
        assert np.array_equal(PROGRAM.Across(GREY, taps), wanted)
        taps[1] = 7
    wanted = ndimage.correlate1d(GREY * 1.0, [1, 2, 1], mode="nearest")
    assert np.array_equal(interpreted(PROGRAM.Across, GREY)[0], wanted)


@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_a_const_table_of_a_narrow_type(dtype):
    source = "(image)a, (const array)k > F > (image)b { b = blank(a, 1, float); (pixel)p@a { b[p] = k[p.V & 3] + k[1]; } }"
    table = np.array([-3, 1.5, 100, 0.25]).astype(dtype)
    assert np.array_equal(hisui.compile(source).F(GREY, table), table[GREY & 3] + table[1])


def test_a_function_of_constants_gives_a_constant():
    assert np.array_equal(interpreted(PROGRAM.Derived, GREY, 0.8)[0], summed(GREY, 2))


@pytest.mark.parametrize(
    ("kind", "value"), [("bool", True), ("long", -(2**40)), ("double", 0.1), ("float", -np.inf)]
)
def test_each_type_of_number(kind, value):
    function = hisui.compile(f"(const {kind})x > F > ({kind})y {{ y = x; }}").F
    assert interpreted(function, value) == [value]


def test_a_default_has_the_same_type_from_python_as_in_a_program():
    program = hisui.compile("""
      (array)k = {0.1, 0.7}, (pixel)c = {1, 2, 3} > F > (double)y { y = k[0] * k[1] + c.G; }
      (int)x > G > (double)y { y = F(); }""")
    assert interpreted(program.F) == interpreted(program.G, 0)


def test_constants_cross_into_frame_blocks_and_called_stream_functions():
    (frame,) = PROGRAM.Frames([GREY], 0)
    assert np.array_equal(frame, summed(GREY, 1))
    (frame,) = PROGRAM.Outer([GREY], 1)
    assert np.array_equal(frame, summed(summed(GREY, 1), 3))


def test_in_chunks():
    chunked = da.from_array(GREY, chunks=(7, 20))
    assert np.array_equal(PROGRAM.Sum(chunked, 2).compute(), summed(GREY, 2) - 3)
    assert np.array_equal(PROGRAM.Across(chunked).compute(), interpreted(PROGRAM.Across, GREY)[0])
    with pytest.raises(Error, match="'k' must be known while compiling"):
        PROGRAM.Across(chunked, da.ones(3))


def test_recursion():
    program = hisui.compile("""
      (float)x, (const int)n > Power > (float)y { y = n == 0 ? 1 : x * Power(x, n - 1); }
      (const int)n > Even > (bool)y { if (n == 0) y = true; else y = Odd(n - 1); }
      (const int)n > Odd > (bool)y { y = n != 0 && Even(n - 1); }""")
    assert interpreted(program.Power, 2, 30) == [2**30]
    assert [interpreted(program.Even, n)[0] for n in range(4)] == [True, False, True, False]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "(image)a > F > a { a = Sum(a, a.width); }",
            "'r' of 'Sum' is const, but this is known only",
        ),
        ("(image)a > F > a { r = 1; r += 1; a, r > Sum > a; }", "assigned only once"),
        ("(image)a > F > a { a = Across(a, zeros(3, int)); }", "'k' of 'Across' is const"),
        ("(image)a > F > a { a = Across(a, a); }", r"\(array\) is declared here"),
        ("(image)a > F > a { a = Sum(a, 1.5); }", "needs a cast"),
        ("(image)a > F > a { a = Sum(a, 1, 2, 3); }", r"takes 1 to 3 input\(s\), not 4"),
        ("(image)a, (const int)r = 1 > F > a { r += 1; }", "'r' cannot be assigned"),
        ("(image)a, (const array)k = {1} > F > a { k[0] = 2; }", "'k' is a constant"),
        ("(image)a > F > a { (const int)n = a.width; }", "known only at run time"),
        ("(const image)a > F > a {}", "only a number or an array can be const"),
        ("(image)a > F > (const int)n {}", "only an input can be const"),
        ("(image)a > F > (int)n = 1 {}", "only an input can be const or have a default"),
        ("(int)n = 1, (image)a > F > a {}", "follows one with a default"),
        ("(image)a, (int)n = a.width > F > a {}", "unknown name 'a'"),
        ("(image)a, (int)n = 0.5 > F > a {}", "needs a cast"),
        ("(image)a, (image)b = blank(1, 1, 1, int) > F > a {}", "a default is a constant"),
        (
            "(image)a, (int)n = 3 > F > a { if (n > 0) a = F(a, n - 1); }",
            "must end while compiling",
        ),
        ("(image)a, (const int)n = 3 > F > a { a = F(F(a, n + 1), n); }", "has not ended after"),
        ("(image)a, (const int)n = 3 > F > a { if (a.width > 1) a = F(a, n); }", "has not ended"),
        ("(image)a, (const int)n = F(0) > F > (int)m {}", "has not ended"),
        ("(stream)s, (const int)n > F > s { s, n > F > s; }", "a stream function cannot"),
        ("(stream)s, (int)n = 1 > F > s { s, n > Frames > s; }", "known only at run time"),
        ("(stream)s, (const int)n = 1 > F > s { (image)f@s { n += 1; } }", "cannot be assigned"),
    ],
)
def test_refused_at_its_line(source, message):
    start = time.process_time()
    with pytest.raises(Error, match=message) as caught:
        argument = [GREY] if "stream" in source else GREY
        lowered_parts(hisui.compile(SOURCE + source).F, [argument])
    assert caught.value.diagnostics[0].span.line == SOURCE.count("\n") + 1
    assert time.process_time() - start < 5


def test_an_error_deep_in_a_recursion_names_the_call_once():
    source = "(const int)n > F > (int)y { if (n > 0) y = F(n - 1); else y = 0.5; }"
    with pytest.raises(Error, match="needs a cast") as caught:
        hisui.compile(source).F(9)
    assert len(caught.value.diagnostics[0].notes) == 1


def test_wrong_arguments():
    with pytest.raises(Error, match=r"takes 1 to 3 argument\(s\)"):
        PROGRAM.Sum()
    with pytest.raises(Error, match=r"of 1 to 65536 elements.* not of shape \(0,\)"):
        PROGRAM.Across(GREY, [])


def test_a_default_colour_means_the_same_in_either_order():
    source = "(pixel)colour = {9, 5, 1} > F > (int)red { red = colour.R; }"
    assert [interpreted(hisui.compile(source, order=it).F) for it in ("rgb", "bgr")] == [[9], [9]]


def test_in_a_batch():
    found = PROGRAM.Sum(np.stack([GREY, GREY // 2])[..., None], 2)
    assert np.array_equal(found, [summed(GREY, 2) - 3, summed(GREY // 2, 2) - 3])


def test_on_opencl(device):
    across = hisui.compile(SOURCE, target="opencl").Across
    wanted = ndimage.correlate1d(GREY * 1.0, [3, 0, -1], mode="nearest")
    assert np.array_equal(across(GREY, [3, 0, -1]), wanted)
