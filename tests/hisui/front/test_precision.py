"""Doubles keep their digits, and an integer that ends beyond 64 bits is an error."""

import math

import numpy as np
import pytest
from helpers import opencl_device
from oracles.hisui_twin import assert_same_bits, interpreted, lowered_parts, narrowed

import hisui
from hisui.ir import statements as s
from vsoc import Error

THIRDS = np.random.default_rng(1).integers(1, 9000, (5, 37)) / 3
WORDS = np.uint16([[65535, 65533], [60001, 3]])


def run(outputs, body, a=WORDS, n=2**31 - 1):
    main = hisui.compile(f"(image)a, (int)n > main > {outputs} {{ {body} }}").main
    (plain,), (short,) = interpreted(main, a, n), narrowed(main, a, n)
    assert np.array_equal(plain, short)
    return plain


@pytest.mark.parametrize(
    "body",
    [
        "s = 0.0; (pixel)p@a { s += p.V; } r = s;",
        "s = 0.0; (pixel)p@a { s = s + p; } r = s;",
        "s = 0.1; (pixel)p@a { s += p.V; } r = s - 0.1;",
        "s = 0.0; (int)y@range(a.height) { (int)x@range(a.width) { s += a[x, y].V; } } r = s;",
    ],
)
def test_a_float_without_a_type_becomes_a_double(body):
    assert run("(double)r", body, THIRDS) == pytest.approx(THIRDS.sum(), 1e-14)


@pytest.mark.parametrize(
    "body",
    [
        "s += p.V;",
        "s = p.V + s;",
        "s += 2 * p.V; s -= p.V;",
        "s += p.V; s = s + 1.5 - p.x; s += p.x - 1.5;",
    ],
)
def test_a_declared_float_with_double_terms_is_rounded_once(body):
    a = np.ones((3, 20))
    a[0, 0] = 2**24
    assert run("(float)s", f"s = 1; (pixel)p@a {{ {body} }}", a) == 2**24 + 60


def test_a_declared_float_that_is_not_just_summed_is_rounded_each_time():
    a = np.float64([[2**24, 1, 1]])
    assert run("(float)s", "(pixel)p@a { if (s >= 0) s += p.V; }", a) == 2**24


def test_large_sums_on_the_cpu():
    main = hisui.compile("""(image)a > main > (double)r, (float)t {
      s = 0.0; (pixel)p@a { s += p.V; t += p.V; } r = s; }""").main
    assert main(np.full((1000, 1200), 100.5)) == (120_600_000, 120_600_000)


def test_a_sum_over_frames_becomes_a_double():
    main = hisui.compile("""(stream)st > main > (double)r {
      s = 0.0; (image)f@st { (pixel)p@f { s += p.V; } } r = s; }""").main
    assert main([THIRDS, THIRDS]) == pytest.approx(2 * THIRDS.sum(), 1e-14)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("r = x * (pi / 180);", 3 * (math.pi / 180)),
        ("r = 2 * pi * x;", 2 * math.pi * 3),
        ("k = 0.1; r = x * k;", 3 * 0.1),
        ("k = -1 / 3.0; h = k / 2; r = x + h;", 3 + -1 / 3 / 2),
        ("r = x * sqrt(2);", 3 * math.sqrt(2)),
        ("k = 0.1; k *= x; r = k;", 0.1 * 3),
        ("(float)k = 0.1; r = x * k;", 3 * float(np.float32(0.1))),
        ("r = x * (float)(0.1 * 1);", 3 * float(np.float32(0.1))),
        ("r = n * (pi / 180);", float(3 * (np.float32(math.pi) / 180))),
    ],
)
def test_constants_are_doubles_where_they_meet_one(body, expected):
    assert run("(double)r", f"(double)x = n; {body}", n=3) == expected


@pytest.mark.parametrize(
    "body",
    [
        "(pixel)p@a { r += (long)pow(p.V, 2); }",
        "(pixel)p@a { r += (long)round(pow(p, 2)); }",
        "(pixel)p@a { d = pow(p.V, 2) - 1; r += (long)d + 1; }",
        "s = 0; (pixel)p@a { s += pow(p.V, 2); } r = (long)s;",
        "(double)s = 0; (pixel)p@a { s += pow(p.V, 2); } r = (long)s;",
        "b = blank(a, 1, uint32); (pixel)p@a { b[p] = pow(p, 2); } (pixel)p@b { r += p.V; }",
        "b = blank(1, 1, 2, int64); (pixel)p@a { b[0, 0] += pow({1, p.V}, 2); } r = b[0, 0].A;",
    ],
)
def test_powers_of_integers_keep_their_digits(body):
    assert run("(long)r", body) == (WORDS.astype(int) ** 2).sum()


def test_a_power_is_still_a_float():
    assert_same_bits(run("(array)r", "r = {pow(n, 2) / 2};", n=3), np.float32([4.5]))


@pytest.mark.parametrize(
    "body",
    [
        "r = n * n * n;",
        "r = (double)(n * n * 3 - 1) / 2;",
        "m = n * n; r = m + m + m;",
        "m = -n * n; r = m - n * n - n * n;",
        "r = sqrt((n * n - 1) * (n * n - 1));",
        "f = 1; (int)i@range(1, 26) { f *= i; } r = f;",
        "s = 0; (int)i@range(3) { s += n * n; } r = s;",
        "k = 100000; r = k * k * k * k;",
        "if (n * n * n > 0) r = 1;",
        "r = n > 0 ? n * n * n : 0;",
        "s = 0; (pixel)p@a { s += p.V * p.V; } r = s * s;",
    ],
)
def test_beyond_64_bits_is_an_error_at_its_line(body):
    for way in (interpreted, narrowed):
        main = hisui.compile(f"(image)a, (int)n > main > (double)r {{\n{body}\n}}").main
        with pytest.raises(Error, match=r"2:\d+: error: .* more than 64 bits.*\(double\)a \* b"):
            way(main, WORDS, 2**31 - 1)


N = 2**31 - 1


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("r = n * n * 2 + 4 * n + 1;", 2**63 - 1),
        ("r = -n * n * 2 - 4 * n - 2;", -(2**63)),
        ("r = n * n * n - n * n * (n - 1);", N * N),
        ("r = n < 9 ? n * n * n : 1;", 1),
        ("r = n < 9 && n * n * n > 5;", 0),
        ("r = n > 9 || n * n * n > 5;", 1),
        ("r = (n * n * n) & 255;", N**3 & 255),
        ("r = (n * n * n >> 8) & 255;", N**3 >> 8 & 255),
        ("x = n; (int)i@range(3) { x = x * x; } r = (uint16)x;", N**8 & 65535),
        ("r = (uint64)(n * n * n) >> 8;", N**3 % 2**64 >> 8),
        ("r = (long)n * n * n;", (N**3 + 2**63) % 2**64 - 2**63),
        ("k = 100001; r = (k * k * k * k) & 255;", 100001**4 & 255),
    ],
)
def test_what_fits_or_wraps_on_purpose_is_no_error(body, expected):
    assert run("(long)r", body) == expected


def test_what_cannot_overflow_has_no_test():
    main = hisui.compile("""(image)a, (int)n > main > (long)r {
      k = 0; while (k < n) { k++; } m = n; m += 1; r = a.width * a.height + m * 8; }""").main
    function = lowered_parts(main, (WORDS, 1))[0].function
    assert not any(isinstance(each, s.Check) for each in s.walk(function.body))


@pytest.mark.parametrize("target", ["cpu", "opencl"])
def test_compiled_variance_and_scatter(target):
    if target == "opencl":
        opencl_device()
    source = """(image)a > main > (double)v, (image)t {
      s = 0; ss = 0; n = a.width * a.height; t = blank(1, 1, 1, int32);
      (pixel)p@a { s += p.V; ss += p.V * p.V; t[0, 0] += p.V == 65535 ? p.V : 0; }
      v = (double)(n * ss - s * s) / (n * n); }"""
    main = hisui.compile(source, target=target).main
    a = np.random.default_rng(1).integers(0, 65535, (480, 640), np.uint16)
    assert main(a[:90]).v == pytest.approx(a[:90].var(), 1e-14)
    with pytest.raises(Error, match=r"4:\d+: error: this integer needs more than 64 bits"):
        main(a)
    with pytest.raises(Error, match=r"3:\d+: error: a pixel of 't' would be 2621400000"):
        main(np.full((200, 200), 65535, np.uint16))
