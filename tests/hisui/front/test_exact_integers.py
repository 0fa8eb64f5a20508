"""Integers are exact, declared types are tested, and hashes and unsigned types wrap."""

import re
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from generators.random_integers import wrap
from helpers import opencl_device
from oracles.hisui_twin import InterpreterTarget, assert_same_bits, interpreted, narrowed

import hisui
import vsoc
from hisui.driver import definition

PAPER = Path(__file__).parents[3] / "examples/hisui/paper.hsi"
BYTES = np.random.default_rng(1).integers(0, 256, (5, 9), np.uint8)
WORDS = np.uint16([[1000, 40000], [50000, 60000]])
SUM = "(image)a > main > (int)s {\n (pixel)p@a {\n s += p.V; } }"


def run(source, *arguments):
    """The interpreter's results, which must be the same before and after widths are chosen."""
    main = hisui.compile(source).main
    plain, short = interpreted(main, *arguments), narrowed(main, *arguments)
    assert all(map(np.array_equal, plain, short))
    return plain[0] if len(plain) == 1 else plain


def value(expression, kind="long", n=0):
    return run(f"(int)n > main > ({kind})r {{ r = {expression}; }}", n)


def refusal(source, *arguments):
    """The line and the text of an error, which the choice of widths must not change."""
    texts = set()
    for way in (interpreted, narrowed):
        with pytest.raises(vsoc.Error) as caught:
            way(hisui.compile(source).main, *arguments)
        texts.add((caught.value.diagnostics[0].span.line, str(caught.value)))
    (found,) = texts
    return found


@pytest.fixture
def without_compiler(monkeypatch):
    monkeypatch.setattr(definition, "make_target", lambda name, options: InterpreterTarget(options))


# ---- Exact ----


def test_the_mean_and_the_centroid_of_twelve_megapixels():
    source = """(image)a > main > (int)mean, (float)cx {
      m = 0; mx = 0;
      (pixel)p@a { m += p.V; mx += p.V * p.x; }
      mean = m / (a.width * a.height);
      cx = (float)mx / m;
    }"""
    assert hisui.compile(source).main(np.full((3000, 4000), 200, np.uint8)) == (
        200,
        pytest.approx(1999.5),
    )


def test_squares_and_stretching_of_16_bit_pixels():
    source = """(image)a > main > a, (long)energy {
      top = 0;
      (pixel)p@a { top = max(top, p.V); energy += p.V * p.V; }
      (pixel)p@a { p = p * 65535 / top; }
    }"""
    stretched, energy = run(source, WORDS)
    wide = WORDS.astype(int)
    assert np.array_equal(stretched, wide * 65535 // 60000) and energy == (wide**2).sum()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("n * n", 2**62),
        ("-n", 2**31),
        ("abs(n)", 2**31),
        ("n - 1", -(2**31) - 1),
        ("n / -1", 2**31),
        ("1 << 40", 2**40),
        ("n >> 40", -1),
        ("100000 * 100000", 10**10),
        ("(long)n * n * 4 + 3", 3),
        ("popcount(n * 1 + 0 * n)", 1),
        ("popcount((1 << 40) - 1)", 40),
    ],
)
def test_expressions(expression, expected):
    assert value(expression, n=-(2**31)) == expected


def test_a_product_and_packed_bits_are_no_hashes():
    source = """(int)n > main > (long)factorial, (long)code, (long)residue {
      f = 1; bits = 0; h = 1;
      (int)i@range(1, n + 1) { f *= i; bits = bits << 3 | i & 7; h = (h * 48271 + i) % 2147483647; }
      factorial = f; code = bits; residue = h;
    }"""
    f, bits, h = 1, 0, 1
    for i in range(1, 21):
        f, bits, h = f * i, bits << 3 | i & 7, (h * 48271 + i) % 2147483647
    assert run(source, 20) == [f, bits, h]


def test_a_far_offset_reads_the_far_border():
    source = "(image)a, (int)n > main > a { (pixel)p@a { p = p[n, 0]; } }"
    assert (run(source, BYTES, 2**31 - 1) == BYTES[:, -1:]).all()


def test_an_int_meets_a_real_as_a_float_however_large():
    assert value("sqrt(n * n * 2)", "double", n=10**6) == np.sqrt(np.float32(2e12))
    assert value("sqrt((long)n * n * 2)", "double", n=10**6) == np.sqrt(2e12)


def test_a_pixel_output_is_long_only_if_it_may_have_to_be():
    source = "(image)a > main > (pixel)s, (pixel)m { s = 0; m = 0; (pixel)p@a { s += p; m = max(m, p); } }"
    image = np.full((2, 2, 3), 2**31 - 1, np.int32)
    total, most = run(source, image)
    assert total.tolist() == [4 * (2**31 - 1)] * 3 and most.dtype == np.int32


# ---- Declared types ----


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 2}, {"target": "opencl"}], ids=str)
def test_a_sum_that_does_not_fit_is_an_error_at_its_line(options):
    if "target" in options:
        opencl_device()
    main = hisui.compile(SUM, **options).main
    assert main(np.full((1000, 4000), 200, np.uint8)) == 8 * 10**8
    with pytest.raises(
        vsoc.Error, match=r":3:.*'s' would be 2400000000, which does not fit \(int\)"
    ):
        main(np.full((3000, 4000), 200, np.uint8))


def test_a_sum_is_tested_only_at_its_end():
    assert run(SUM, np.int32([[2**31 - 1, 2**31 - 1, -(2**31)]])) == 2**31 - 2


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("(int)v = n * n; r = v;", "'v' would be 4900000000"),
        ("(int16)v = 0; v = n; r = v;", "does not fit (int16)"),
        ("(int)v = 0; (int)i@range(n) { v = max(v, i * i); } r = v;", "'v' would be 4899860001"),
        ("r = Same(n * n);", "'x' would be"),
        ("r = Square(n);", "'y' would be"),
        ("(int)v = (long)n << 20; r = v;", "cast to (int32)"),
        ("(long)v = (uint64)-n; r = v;", "too large for (long)"),
        ("t = zeros(2, int); t[0] = n * n; r = t[0];", "an element of 't' would be"),
        ("t = zeros(2, int); (int)i@range(n) { t[1] += n; } r = t[1];", "an element of 't'"),
        ("t = {n * n, 1}; r = t[0];", "an element would be"),
    ],
)
def test_any_other_store_that_does_not_fit_is_an_error(statement, words):
    helpers = " (int)x > Same > (long)y { y = x; } (int)x > Square > (int)y { y = x * x; }"
    line, text = refusal(f"(int)n > main > (long)r {{\n{statement} }}{helpers}", 70000)
    assert line == 2 and words in text


def test_a_list_of_ints_takes_no_long():
    source = "(image)a > main > (array)rows { (pixel)p@a { emit(rows, p.V * p.V); } }"
    assert run(source, BYTES).dtype == np.int32
    assert "an element of 'rows' would be 2500000000" in refusal(source, WORDS)[1]


def test_tallies_of_int32_are_tested_after_their_block():
    source = "(image)a > main > (array)t { t = zeros(2, int); t[0] = 5;\n (pixel)p@a { t[p.x] += p.V; } }"
    assert run(source, np.int32([[2**31 - 1, 1], [-9, 2]])).tolist() == [2**31 - 5, 3]
    line, text = refusal(source, np.int32([[2**31 - 1, 1], [-4, 2]]))
    assert line == 2 and "would be 2147483648" in text


def test_stores_into_pixels_and_short_arrays_saturate():
    source = """(image)a > main > (image)b, (array)t {
      b = blank(a, 1, int32); (pixel)p@a { b[p] = p * p; }
      t = zeros(1, uint8); t[0] = a[1, 1].V * 65536;
    }"""
    image, table = run(source, WORDS)
    assert image.tolist() == [[10**6, 16 * 10**8], [2**31 - 1] * 2] and table == 255


# ---- Wrapping ----


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
@pytest.mark.parametrize("sign", ["", "u"])
def test_casts_wrap_integers_and_saturate_reals(sign, bits):
    kind, limits = f"{sign}int{bits}", np.iinfo(f"{sign}int{bits}")
    assert value(f"({kind})(n * 1234567)", kind, -987654321) == wrap(
        -987654321 * 1234567, bits, not sign
    )
    reals = [value(f"({kind})(n * {scale})", kind, 1) for scale in ("1e30", "-1e30", "99.9")]
    assert reals == [limits.max, limits.min, 99]


def test_unsigned_types_wrap_as_in_c():
    source = """(uint8)a, (uint32)b, (uint64)c > main > (uint8)x, (uint32)y, (uint64)z, (double)r, (int)t {
      x = a + 10;  y = b * 0x9E3779B9 >> 4;  z = (c ^ 0xcbf29ce484222325) * 1099511628211 / 3;
      r = c;  t = (b > -1) + 2 * (c > -1) + 4 * (a + 10 > 255);
    }"""
    main, big = hisui.compile(source).main, 2**64 - 5
    z = (big ^ 0xCBF29CE484222325) * 1099511628211 % 2**64 // 3
    assert main(250, 2**32 - 2, big) == (4, (2**32 - 2) * 0x9E3779B9 % 2**32 >> 4, z, 2.0**64, 7)
    with pytest.raises(vsoc.Error, match=r"fits \(uint8\)"):
        main(256, 0, 0)


def test_vectors_convert_unsigned_types_as_the_interpreter_does():
    source = """(image)a > main > (image)b {
      b = blank(a, 3, float64);
      (pixel)p@a { b[p] = {(double)(uint64)p.V, (float)(uint32)p.V, (uint32)(p.V * 0.5) / 7 * 7 + 0}; }
    }"""
    reals = np.float64([[-1, 0.9, 3e9, 5e9, 1e19, 2e19, np.nan, 2**63] * 9])
    main = hisui.compile(source).main
    assert_same_bits(main(reals), interpreted(main, reals))
    assert main(reals)[0, :8, 0].tolist() == [0, 0, 3e9, 5e9, 1e19, 2.0**64, 0, 2**63]


def test_figure_8_of_the_paper():
    c = 0
    for i in range(100):
        c = wrap(2 * c + i)
    assert interpreted(hisui.load(PAPER).Recurrence, 100) == [c]


def test_a_linear_hash_stays_parallel():
    main = hisui.compile("(image)a > main > (int)h { (pixel)p@a { h = 31 * h + p.V; } }").main
    assert "'h' by linear" in main.explain(BYTES)


# ---- The type of a variable ----


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("start", "update", "reduce"),
    [
        ("0", "s += q", np.sum),
        ("0", "s = s + q", np.sum),
        ("999", "s = min(s, q)", np.min),
        ("0", "t = q; s = max(t, s)", np.max),
    ],
)
def test_a_variable_takes_the_type_of_its_later_values(dtype, channels, start, update, reduce):
    source = f"(image)a > main > a {{ (pixel)p@a {{ s = {start}; (pixel)q@around(p, 1) {{ {update}; }} p = s; }} }}"
    image = (np.arange(9 * channels).reshape(3, 3, channels) / 4 + 1).astype(dtype)
    assert np.array_equal(np.atleast_3d(run(source, image))[1, 1], reduce(image, axis=(0, 1)))


def test_a_type_passes_from_variable_to_variable_and_differs_between_calls():
    source = """(image)a > Total > (pixel)t { s = 0; u = 0; (pixel)p@a { s += p.V; } u += s; t = u / 2; }
      (image)a, (image)b > main > (double)x, (double)y { x = Total(b); y = (long)Total(a); }"""
    assert run(source, np.uint8([[3]]), np.float64([[0.1, 0.2]])) == [(0.1 + 0.2) / 2, 1]


def test_a_sum_of_grey_pixels_has_their_channel():
    source = "(image)a > main > (long)r { s = 0; (pixel)p@a { s += p; } r = s.V; }"
    assert run(source, BYTES) == BYTES.sum()


def test_a_declared_type_stays():
    source = "(image)a > main > (int)s { (pixel)p@a { s += p; } }"
    assert "needs a cast" in refusal(source, np.float32([[1]]))[1]
    assert "leave its type out" in refusal(source, np.ones((1, 1, 3), np.uint8))[1]


# ---- Whole quotients ----


@pytest.mark.parametrize(
    "statement",
    [
        "b[p] = p / 255;",
        "b[p] = min(p / 255 * 2 - 1, 1);",
        "b[p] = p.V / n * 100;",
        "b[p] = {p.V / 255};",
        "v = p / 255; b[p] = pow(v, 0.5);",
        "(float)m = p.V / n; b[p] = m;",
        "b[p] = sqrt(p.V / n);",
        "b[p] = 1 / 3 * 1.5;",
        "b[p] = 1 / 2 + 0.5;",
        "b[p] = (float)(p.V / n);",
        "b[p] = sin(p.x / 10);",
        "b[p] = p.V / 255 > 0.5;",
        "b[p] = n > 0 ? -(p.V / n) : 0;",
        "b[p] = Half(p.V / n);",
        "b[p.x, 0] += p.V / n;",
    ],
)
def test_a_whole_quotient_does_not_become_a_real(statement):
    source = f"""(image)a, (int)n > main > (image)b {{ b = blank(a, 1, float32); (pixel)p@a {{
      {statement} }} }} (float)x > Half > (float)y {{ y = x / 2; }}"""
    line, text = refusal(source, BYTES, 7)
    assert line == 2 and "(float)a / b" in text


def test_a_quotient_beside_a_real_channel_is_judged_by_the_image():
    source = "(image)a, (int)n > main > a { (pixel)p@a { p = {n / 2, 1.75, 3}; } }"
    assert run(source, np.zeros((1, 1, 3), np.uint8), 7).tolist() == [[[3, 2, 3]]]
    assert "(float)a / b" in refusal(source, np.zeros((1, 1, 3), np.float32), 7)[1]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("(float)p.V / 2", 3.5),
        ("(int)(p.V / 2) * 1.5", 4.5),
        ("floor(p.V / 2)", 3),
        ("6 / 3 * 1.5", 3),
        ("p.V / 4 * 4", 4),
        ("sample(a, p.x / 2, 0)", 5),
        ("0.5 - a.width / 2", -0.5),
        ("p.x / 2 + 0.5", 0.5),
    ],
)
def test_what_is_plainly_meant_stays(expression, expected):
    source = f"(image)a > main > (image)b {{ b = blank(a, 1, float32); (pixel)p@a {{ b[p] = {expression}; }} }}"
    assert run(source, np.uint8([[5, 7, 9]]))[0, 1] == expected


# ---- Streams and chunks ----


@pytest.mark.usefixtures("without_compiler")
def test_a_stream_carries_numbers_with_the_same_meaning():
    source = """(stream)st > main > (long)total, (long)hash, (pixel)colour, (double)root {
      s = 0; h = 7; colour = 0; k = 2;
      (image)f@st { s += f[0, 0].R * f[0, 0].G; h = 31 * h + f[0, 0].B; colour += f[0, 0] * 0.5; }
      total = s; hash = h; root = sqrt(k);
    }"""
    h = 7
    for _ in range(9):
        h = wrap(31 * h + 60000, 32)
    total, found, colour, root = hisui.compile(source).main(
        [np.full((1, 1, 3), 60000, np.uint16)] * 9
    )
    assert (total, found, root) == (9 * 60000**2, h, np.sqrt(np.float32(2)))
    assert colour.tolist() == [270000] * 3


@pytest.mark.usefixtures("without_compiler")
@pytest.mark.parametrize("head", ["(int)s {", "(long)t { (int)s = 0;"])
def test_a_stream_keeps_a_declared_type(head):
    ending = "t = s;" if "long" in head else ""
    main = hisui.compile(
        f"(stream)st > main > {head}\n (image)f@st {{ s += f[0, 0].V; }} {ending} }}"
    ).main
    assert main([np.int32([[2**30]])]) == 2**30
    with pytest.raises(vsoc.Error, match=r":2:.*'s' would be 2147483648"):
        main([np.int32([[2**30]])] * 2)


@pytest.mark.usefixtures("without_compiler")
def test_the_totals_of_chunks_are_exact_and_tested():
    chunked = da.full((4, 4), 2**29, dtype=np.int32, chunks=(1, 2))
    exact = "(image)a > main > (long)t { s = 0; (pixel)p@a { s += p.V; } t = s; }"
    assert hisui.compile(exact).main(chunked).compute(scheduler="synchronous") == 2**33
    tally = "(image)a > main > (array)t { t = zeros(1, int); (pixel)p@a { t[0] += p.V; } }"
    for source in (SUM, tally):
        with pytest.raises(vsoc.Error, match=re.escape(f"would be {2**33}")):
            hisui.compile(source).main(chunked).compute(scheduler="synchronous")
