"""The mathematical built-ins, `sort` and `fma`, against NumPy and exact fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from oracles.hisui_twin import assert_same_bits, interpreted
from scipy import ndimage

import hisui
from hisui import _core
from hisui.errors import RunError, SourceError
from hisui.front.sorting import merge_exchange

REALS = [np.float32, np.float64]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.0, -2.0, np.inf, -np.inf, np.nan]
TWINS = {"tan": np.tan, "tanh": np.tanh, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan}
TWINS |= {"log2": np.log2, "log10": np.log10, "hypot": np.hypot}


def mapping(formula, **options):
    """A function of three images that stores a formula of their pixels x, y and z."""
    body = f"x = p.V; y = b[p].V; z = c[p].V; p = {formula};"
    source = f"(image)a, (image)b, (image)c > main > a {{ (pixel)p@a {{ {body} }} }}"
    return hisui.compile(source, **options).main


def evaluate(formula, *rows):
    arguments = [np.asarray(each)[None] for each in (*rows, *rows, *rows)[:3]]
    return interpreted(mapping(formula), *arguments)[0][0]


def arguments_for(name, dtype, count, seed=0):
    rng, top = np.random.default_rng(seed), np.finfo(dtype).maxexp - 1
    powers = {"tan": (-20, 19), "tanh": (-20, 5), "asin": (-9, 0), "acos": (-9, 0)}
    near = 2 ** rng.uniform(*powers.get(name, (-2, 2)), count)
    far = 2 ** rng.uniform(*powers.get(name, (-top, top)), count)
    signs = 1 if name.startswith("log") else rng.choice([-1, 1], count)
    x = (np.where(rng.random(count) < 0.5, near, far) * signs).astype(dtype)
    return [x, (x * rng.random(count)).astype(dtype)] if name == "hypot" else [x]


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("name", TWINS)
def test_accuracy_and_special_values(name, dtype):
    formula = "hypot(x, y)" if name == "hypot" else f"{name}(x)"
    arguments = arguments_for(name, dtype, 80)
    exact = TWINS[name](*(each.astype(np.longdouble) for each in arguments))
    error = abs(evaluate(formula, *arguments) - exact) / np.spacing(abs(exact).astype(dtype))
    assert error.max() <= (1 if dtype is np.float32 else 2 if name == "hypot" else 4)
    special = dtype(list(itertools.product(SPECIAL, repeat=len(arguments)))).T
    with np.errstate(all="ignore"):
        expected = TWINS[name](*special)
    found = evaluate(formula, *special)
    np.testing.assert_allclose(found, expected, rtol=4 * np.finfo(dtype).eps)
    assert (np.signbit(found) == np.signbit(expected))[expected == 0].all()


@pytest.mark.parametrize("dtype", REALS)
def test_logarithms_of_powers_are_whole(dtype):
    info = np.finfo(dtype)
    twos = np.arange(info.minexp - info.nmant, info.maxexp, 23)
    assert (evaluate("log2(x)", np.ldexp(dtype(1), twos)) == twos).all()
    tens = np.arange(-37, 39)
    assert (evaluate("log10(x)", dtype([f"1e{each}" for each in tens])) == tens).all()


def test_hypot_neither_overflows_nor_underflows():
    scales = np.float64([2.0**1021, 1, 2.0**-1074])
    assert (evaluate("hypot(x, y)", 3 * scales, -4 * scales) == 5 * scales).all()


def test_sign_and_isnan():
    x = np.float32(SPECIAL)
    assert_same_bits(evaluate("sign(x)", x), np.where(x == 0, x, np.sign(x)))
    assert (evaluate("isnan(x)", x) == np.isnan(x)).all()
    assert evaluate("sign(x) + isnan(x)", np.int32([-(2**31), 0, 9])).tolist() == [-1, 0, 1]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.int64])
def test_popcount_counts_the_bits_of_twos_complement(dtype):
    info = np.iinfo(dtype)
    x = np.random.default_rng(0).integers(info.min, info.max, 40, dtype)
    x[:4] = 0, 1, info.min, info.max
    expected = [(int(each) % 2**info.bits).bit_count() for each in x]
    assert evaluate("popcount(x)", x).tolist() == expected


def fma_cases(dtype):
    """Products that nearly cancel, a tie that rounding twice would break, and special values."""
    x, y = np.random.default_rng(1).standard_normal((2, 60)).astype(dtype)
    eps, top = np.finfo(dtype).eps, np.finfo(dtype).max
    hard = [(1 + eps, 1.5, -(2.0**-120)), (top, 2, -top), (top, top, 1), (top, top, -np.inf)]
    hard += itertools.product([0.0, -0.0, 1.0, -1.0, np.inf], repeat=3)
    return np.concatenate([[x, y, -x * y], dtype(hard).T], axis=1)


@pytest.mark.parametrize("dtype", REALS)
def test_fma_rounds_once(dtype):
    cases = fma_cases(dtype)
    found, info = evaluate("fma(x, y, z)", *cases), np.finfo(dtype)
    for (x, y, z), result in zip(cases.T[:60].tolist(), found.tolist(), strict=False):
        assert Fraction(result) == Fraction(x) * Fraction(y) + Fraction(z)
    assert found[60:64].tolist() == [1.5 + float(info.eps), info.max, math.inf, -math.inf]
    with np.errstate(all="ignore"):
        assert_same_bits(found[64:], cases[0, 64:] * cases[1, 64:] + cases[2, 64:])


@pytest.mark.parametrize("isa", _core.available_isas())
def test_fma_has_the_same_bits_on_each_instruction_set(isa):
    source = """(image)a, (image)b > main > a, b {
      (pixel)p@a { p.R = fma(p.R, p.G, p.B); b[p].R = fma(b[p].R, b[p].G, b[p].B); } }"""
    function = hisui.compile(source, isa=isa).main
    arguments = [fma_cases(dtype).T[None].copy() for dtype in REALS]
    assert_same_bits(function(*arguments), interpreted(function, *arguments))


@pytest.mark.parametrize("count", range(1, 13))
def test_the_network_sorts_all_zeros_and_ones(count):
    rows = list(np.array(list(itertools.product([0, 1], repeat=count))).T)
    for low, high in merge_exchange(count):
        rows[low], rows[high] = rows[low] & rows[high], rows[low] | rows[high]
    assert (np.diff(rows, axis=0) >= 0).all()


@pytest.mark.parametrize("length", ["12", "81", "100", "a.length", "0"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, *REALS])
def test_sort_puts_nan_last_and_leaves_its_argument(length, dtype):
    source = f"""(array)a > main > (array)b, (array)c {{ b = zeros({length}, a.type);
      (int)i@range(b.length) {{ b[i] = a[i]; }} c = sort(b); }}"""
    data = (np.random.default_rng(2).integers(-99, 99, 120) | 1).astype(dtype)
    if dtype in REALS:
        data[:10] = *SPECIAL, -np.nan
    copy, found = interpreted(hisui.compile(source).main, data)
    assert_same_bits(copy, data[: len(copy)])
    assert_same_bits(found, dtype(sorted(copy, key=lambda v: (v != v, v, ~np.signbit(v)))))


MEDIAN = """(image)a > main > a {{ (pixel)p@a {{
  w = zeros({0} * {0}, a.type); n = 0;
  (pixel)q@around(p, {0} / 2) {{ w[n] = q.V; n += 1; }}
  p = sort(w)[w.length / 2]; }} }}"""


@pytest.mark.parametrize(("side", "dtype"), [(3, np.float32), (5, np.uint8)])
def test_a_median_is_vectorised(side, dtype):
    function = hisui.compile(MEDIAN.format(side)).main
    image = np.random.default_rng(3).normal(99, 20, (7, 131)).astype(dtype)
    assert "scalar" not in function.explain(image)
    assert (function(image) == ndimage.median_filter(image, side, mode="nearest")).all()


def test_a_rank_given_at_run_time_is_vectorised():
    source = MEDIAN.format(3).replace("a > main", "a, (int)k > main").replace("w.length / 2", "k")
    function = hisui.compile(source).main
    image = np.random.default_rng(3).integers(0, 256, (4, 70), np.uint8)
    assert "scalar" not in function.explain(image, 2)
    assert (function(image, 2) == ndimage.rank_filter(image, 2, 3, mode="nearest")).all()
    with pytest.raises(RunError, match="index 9 is out of range"):
        function(image, 9)


def test_a_sorted_array_can_be_changed_and_indexed_by_a_value():
    source = """(int)k > main > (int)n { s = sort({k, 9, 0 - k}); n = s[k]; t = s;
      (int)i@range(2) { n = 10 * n + s[2]; s[2] = 4; } n = 10 * n + t[2]; }"""
    assert interpreted(hisui.compile(source).main, 1) == [1949]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("sort(x)[0]", "sort.. needs an array with one axis, not a number"),
        ("sort({{1}, {2}})[0]", "one axis"),
        ("popcount(1.5)", "popcount.. needs an integer"),
    ],
)
def test_bad_arguments(formula, message):
    with pytest.raises(SourceError, match=message):
        evaluate(formula, np.uint8([1]))


def test_a_programs_own_names_hide_the_built_ins():
    source = """(int)v > sign > (int)r { r = v + 1; }
      (int)tan > main > (int)sort { fma = 2; sort = sign(tan) * fma; }"""
    assert interpreted(hisui.compile(source).main, 4) == [10]


@pytest.mark.parametrize(("border", "expected"), [("7", [7] * 4), ("clamp", [10, 20, 10, 20])])
def test_sampling_far_away_gives_the_border(border, expected):
    source = f"""(image)a, (image)m > main > m {{
      a.border = {border}; (pixel)p@m {{ p = sample(a, p.V, 0.25); }} }}"""
    function = hisui.compile(source).main
    arguments = np.uint8([[10, 20]]), np.float32([[np.nan, np.inf, -np.inf, 3e9] * 20])
    assert function(*arguments).tolist() == [expected * 20]


@pytest.mark.parametrize("border", [np.inf, -np.inf, np.nan])
def test_sampling_beside_a_border_that_is_not_finite(border):
    source = """(image)a, (image)m, (float)outside > main > m {
      a.border = outside; (pixel)p@m { p = sample(a, p.V, 0); } }"""
    image, places = np.float32([[10, 20]]), np.float32([[-3, -0.5, 0, 0.5, 1, 1.5]])
    found = interpreted(hisui.compile(source).main, image, places, border)
    assert_same_bits(found[0], [np.float32([[border, border, 10, 15, 20, border]])])


@pytest.mark.parametrize("length", ["12", "a.length"])
def test_float16_is_sorted(length):
    source = f"""(array)a > main > (array)b {{ b = zeros({length}, a.type);
      (int)i@range(b.length) {{ b[i] = a[i]; }} b = sort(b); }}"""
    data = np.float16([3, np.nan, -7.5, np.inf, 6e-8, -np.inf, 0, 65504, -1, 2.5, -6e-8, 1])
    assert_same_bits(hisui.compile(source).main(data), [np.sort(data)])
