"""The meaning of the language, against NumPy, SciPy and values worked out by hand."""

import math

import numpy as np
import pytest
from helpers import ROOT
from oracles.hisui_twin import assert_same_bits, interpreted
from scipy import ndimage

import hisui

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (9, 75, 3), np.uint8)
GREY = RGB[:, :, 1].copy()
EXAMPLES = ROOT / "examples" / "hisui"


def both(function, *arguments):
    """The native result, once the interpreter has agreed."""
    found = function(*arguments)
    assert_same_bits(found, interpreted(function, *arguments))
    return found


def run(source, *arguments):
    return both(hisui.compile(source).main, *arguments)


def window_sum(image, weights, mode="nearest", **options):
    weights = np.reshape(weights, (*np.shape(weights), 1)[: image.ndim])
    return ndimage.correlate(image.astype(int), weights, mode=mode, **options)


def test_the_papers_programs():
    paper, original = hisui.load(EXAMPLES / "paper.hsi"), RGB.copy()
    grey = np.dstack([RGB.sum(axis=2) // 3] * 3)
    bare = "(pixel)p1@(image)img1{ ave=(p1.R + p1.G + p1.B)/3; p1.{R, G, B}={ave, ave, ave}; }"
    assert np.array_equal(run(bare, RGB), grey)
    assert np.array_equal(both(paper.Grayscale, RGB), grey)
    assert np.array_equal(both(paper.Blur, RGB), window_sum(RGB, np.ones((3, 3))) // 9)
    assert both(paper.main, RGB) == RGB.sum()
    assert both(paper.Recurrence, 6) == 57
    assert np.array_equal(RGB, original)


def test_the_examples():
    across = np.outer([1, 2, 1], [-1, 0, 1])
    edges = abs(window_sum(RGB, across)) + abs(window_sum(RGB, across.T))
    assert np.array_equal(both(hisui.load(EXAMPLES / "sobel.hsi").Sobel, RGB), edges.clip(0, 255))
    table = np.bincount(GREY.ravel(), minlength=256).cumsum() * 255 // GREY.size
    assert np.array_equal(both(hisui.load(EXAMPLES / "equalise.hsi").main, GREY), table[GREY])
    sums = both(hisui.load(EXAMPLES / "integral.hsi").Integral, RGB)
    assert np.array_equal(sums, RGB.astype(int).cumsum(0).cumsum(1))
    means = both(hisui.load(EXAMPLES / "block_means.hsi").BlockMeans, RGB, 4)
    assert means.shape == (3, 19, 3)
    assert np.array_equal(means[2, 18], RGB[8:, 72:].sum(axis=(0, 1)) // 3)
    assert np.array_equal(means[1, 1], RGB[4:8, 4:8].sum(axis=(0, 1)) // 16)


def test_numbers():
    cases = {
        "(int32)(2147483647 + one)": -(2**31),
        "2147483647 + one": 2**31,
        "-7 / (one + 1) * 10 + -7 % (one + 1)": -31,
        "5 / (one - 1) + 5 % (one - 1)": 0,
        "(long)((-2147483647 - one) / -one)": 2**31,
        "-8 >> one + 64": -4,
        "(int)(-2.9 * one) + (int)(0.0 / (one - 1))": -2,
        "(int)(1e30 * one)": 2**31 - 1,
        "round(2.5 * one) + round(3.5 * one) + floor(-0.5 * one)": 5,
        "1 + 2 * 3 == 7 && one | 2 ^ 3 ? 0xff : 0": 255,
        "clamp(300, one, 255) + min(3, one, 2) + max(one, 7, 4)": 263,
        "0.1 * one": float(np.float32(0.1)),
        "0.1 * (double)one": 0.1,
        "pi * (double)one": math.pi,
        "pow(2, 10 * one) + pow(-2.0, 3 * one)": 1016,
        "Twice(one + 1) + Twice(Twice(one))": 8,
    }
    source = "(int)x > Twice > (int)y { y = 2 * x; }\n"
    source += f"(int)one > main > {', '.join(f'(double)r{i}' for i in range(len(cases)))} {{\n"
    source += "".join(f"r{i} = {text};\n" for i, text in enumerate(cases)) + "}"
    assert dict(zip(cases, run(source, 1), strict=True)) == cases


@pytest.mark.parametrize("isa", ["scalar", None])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ceil(dtype, isa):
    main = hisui.compile("(image)a > main > a { (pixel)p@a { p = ceil(p); } }", isa=isa).main
    sizes = [
        0.0,
        1e-40,
        0.5,
        1,
        1.5,
        2.5,
        2**23 - 0.5,
        2**23 + 1,
        2**52 - 0.5,
        3e38,
        np.inf,
        np.nan,
    ]
    x = np.array([[*sizes, *np.negative(sizes), *RNG.normal(0, 9, 99)]], dtype)
    assert_same_bits(both(main, x), [np.ceil(x)])


def test_ceil_of_integers_and_constants_and_a_function_of_that_name():
    source = "(long)n > main > (long)a, (float)b { a = ceil(n); b = ceil(-2.5); }"
    assert run(source, 2**60 + 1) == (2**60 + 1, -2)
    assert run(f"(float)x > ceil > (int)y {{ y = 7; }} {source}", 1) == (7, 7)


@pytest.mark.parametrize(("dtype", "ulps"), [("float32", 1), ("float64", 4)])
def test_the_accuracy_of_built_ins(dtype, ulps):
    names = ["exp", "log", "sin", "cos", "atan2", "pow"]
    body = "".join(
        f"{name}s = blank(x); (pixel)p@x {{ {name}s[p] = {name}(p{', y[p]' * (name in names[4:])}); }}"
        for name in names
    )
    main = hisui.compile(
        f"(image)x, (image)y > main > {', '.join(f'(image){n}s' for n in names)} {{ {body} }}"
    ).main
    special = [0.0, -0.0, 1, -1, 2, 0.5, -3, np.inf, -np.inf, np.nan, 1e-40]
    x = np.concatenate(
        [np.repeat(special, 11), RNG.normal(0, 1, 9000) * 10.0 ** RNG.integers(-3, 6, 9000)]
    )
    y = np.concatenate([np.tile(special, 11), RNG.normal(0, 3, 9000)])
    x, y = x.astype(dtype)[None], y.astype(dtype)[None]
    both(main, x[:, :150], y[:, :150])
    wide = x.astype(np.longdouble), y.astype(np.longdouble)
    with np.errstate(all="ignore"):
        exact = [
            np.exp(wide[0]),
            np.log(wide[0]),
            np.sin(wide[0]),
            np.cos(wide[0]),
            np.arctan2(*wide),
            np.power(*wide),
        ]
        for name, found, wanted in zip(names, main(x, y), exact, strict=True):
            growth = 1 + abs(np.log(abs(wanted))) if (name, dtype) == ("pow", "float64") else 1
            wanted = wanted.astype(dtype)
            close = abs(found - wanted) <= ulps * growth * np.spacing(abs(wanted))
            good = close | (found == wanted) | (np.isnan(found) & np.isnan(wanted))
            assert good.all(), (
                name,
                x[~good][:3],
                y[~good][:3],
                found[~good][:3],
                wanted[~good][:3],
            )


def test_stores_round_and_saturate():
    values = np.array([[-1e9, -0.5, 0.5, 1.5, 2.5, 254.5, 255.5, 1e9, np.nan] * 9], np.float32)
    source = """(image)x > main > (image)a, (image)b {
        a = blank(x, 1, uint8); b = blank(x, 1, int16); (pixel)p@x { a[p] = p; b[p] = p; } }"""
    narrow, short = run(source, values)
    assert narrow[0].tolist() == [0, 0, 0, 2, 2, 254, 255, 255, 0] * 9
    assert short[0].tolist() == [-32768, 0, 0, 2, 2, 254, 256, 32767, 0] * 9


@pytest.mark.parametrize(
    ("border", "mode"),
    [("clamp", "nearest"), ("mirror", "mirror"), ("wrap", "wrap"), ("9", "constant")],
)
def test_borders_follow_copies_and_calls(border, mode):
    source = f"""
        (image)x > Sum > (image)y {{ y = blank(x, 3, int);
          (pixel)p@x {{ (pixel)q@around(p, 2, 3) {{ y[p] += (q.dx + 3) * (5 - q.dy) * q; }} }} }}
        (image)x > main > (image)y {{ x.border = {border}; copy = x; copy > Sum > y; }}"""
    expected = window_sum(RGB, np.outer(5 - np.arange(-3, 4), np.arange(1, 6)), mode, cval=9)
    assert np.array_equal(run(source, RGB), expected)


def test_a_block_sees_its_own_writes_and_old_neighbours():
    found = run(
        "(image)a > main > a { (pixel)p@a { p = p[-1, 0]; p.{R, G} = {p.G, p.R}; p.B = p.R - p[0, 0].R; } }",
        RGB,
    )
    left = np.concatenate([RGB[:, :1], RGB[:, :-1]], axis=1).astype(int)
    assert np.array_equal(
        found, np.dstack([left[..., 1], left[..., 0], (left[..., 1] - RGB[..., 0]).clip(0)])
    )


def test_arguments_are_values():
    source = """(image)a > Clear > a { (pixel)p@region(a, -2, 1, 5, 99) { p = p[1, 0] / 2; } a[0, 0] = 1; }
        (image)a > main > a, (image)b, (image)c { a > Clear > Clear > b; c = a; c[74, 8].V = 3; }"""
    same, cleared, marked = run(source, GREY)
    expected = GREY.copy()
    for _ in range(2):
        expected[1:, :3] = expected[1:, 1:4] // 2
    expected[0, 0] = 1
    assert np.array_equal(cleared, expected)
    assert np.array_equal(same, GREY) and not np.shares_memory(same, GREY)
    assert marked[8, 74] == 3 and np.array_equal(marked[:8], GREY[:8])


def test_loops_and_branches_around_blocks():
    source = """
        (image)a > Half > (image)b { b = blank(a.width / 2, a.height, 1, a.type); (pixel)p@b { p = a[2 * p.x, p.y]; } }
        (image)a, (int)limit > main > a, (int)steps, (int)sign {
          while (true) { if (a.width <= limit) break; a > Half > a; steps += 1; }
          if (steps > 1) { s = 1; extra = a; } else { s = -1; extra = blank(3, 2, 1, uint8); }
          if (a.channels == 3) { a[0, 0].R = 0; }
          sign = s * extra.width;
        }"""
    image, *numbers = run(source, GREY, 20)
    assert np.array_equal(image, GREY[:, :72:4]) and numbers == [2, 18]
    assert run(source, GREY, 99)[1:] == (0, -3)


def test_arrays_and_emit():
    source = """(int)radius = 1;
        (image)a, (array)weights > main > (array)hits, (array)table, (long)total, (pixel)corner {
          (pixel)p@a { if (p.V > 250 && weights[p.x % weights.length] > 0) emit(hits, p.x, p.y); }
          table = zeros(2, 3, double); m = {{1, 2, 3}, {4, 5, radius}};
          (int)i@range(m.length) { (int)j@range(m[0].length) { table[i][j] = m[i][j] / 2.0; } }
          (int)w@weights { total += w; }
          corner = a[-5, 99];
        }"""
    hits, table, total, corner = run(source, GREY, np.array([4, -1]))
    assert hits.tolist() == [[x, y] for y, x in np.argwhere(GREY > 250) if x % 2 == 0] != []
    assert (table.tolist(), total, corner.tolist()) == (
        [[0.5, 1, 1.5], [2, 2.5, 0.5]],
        3,
        [GREY[-1, 0]],
    )


def test_a_local_array_in_each_unit():
    source = """(image)a > main > a { (pixel)p@a {
          seen = zeros(256, int); (pixel)q@around(p, 1) { seen[q.V] += 1; }
          (int)level = 0; (int)count = seen[0];
          while (count < 5) { level += 1; count += seen[level]; }
          p = level; } }"""
    assert np.array_equal(
        run(source, GREY[:3, :20]), ndimage.median_filter(GREY[:3, :20], 3, mode="nearest")
    )


def test_a_small_local_array_is_vectorised(isa):
    main = hisui.compile("""(image)a > main > a { (pixel)p@a {
          v = zeros(9, int); k = 0; (pixel)q@around(p, 1) { v[k] += q.V; k += 1; }
          (int)pass@range(5) { (int)j@range(8) {
            if (v[j] > v[j + 1]) { pair = {v[j], v[j + 1]}; v[j] = pair[1]; v[j + 1] = pair[0]; } } }
          p = v[4]; } }""").main
    assert np.array_equal(both(main, GREY[:2]), ndimage.median_filter(GREY[:2], 3, mode="nearest"))
    assert isa == "scalar" or "in lanes of 8 bits" in main.explain(GREY)


def test_sample_is_bilinear():
    source = "(image)a > main > (image)b { b = blank(a, 1, float); (pixel)p@a { b[p] = sample(a, p.x * 0.75 - 1, p.y + 0.25); } }"
    y, x = np.indices(GREY.shape)
    assert np.array_equal(
        run(source, GREY),
        ndimage.map_coordinates(GREY / 1, [y + 0.25, x * 0.75 - 1], order=1, mode="nearest"),
    )


def test_a_line_scan():
    expected = RGB.astype(int)
    for y in range(len(RGB)):
        expected[y] = (3 * expected[max(y - 1, 0)] + expected[y]) // 4
    assert np.array_equal(
        run("(image)a > main > a { (pixel)p@scan(a, down) { p = (3 * p[0, -1] + p) / 4; } }", RGB),
        expected,
    )


def test_parallel_recurrences_are_exact():
    program = hisui.compile("""
        (int)n > Figure8 > (long)c { c = 0; (int)i@range(n) { c = 2 * c + i; } }
        (image)a > Hash > (long)h, (image)trail {
          trail = blank(a, 1, long); (pixel)p@a { h = (p.V | 1) * h + p.x; trail[p] = h; } }""")

    def wrapped(value):
        return (value + 2**63) % 2**64 - 2**63

    n, image = 3_000_000, RNG.integers(0, 256, (400, 500), np.uint8)
    assert program.Figure8(n) == wrapped(2**n - n - 1)
    trail = [0]
    for (_, x), value in np.ndenumerate(image):
        trail.append(wrapped((int(value) | 1) * trail[-1] + x))
    found = program.Hash(image)
    assert (found[0], found[1].ravel().tolist()) == (trail[-1], trail[1:])
    assert "reduction\n  'c' by linear" in program.Figure8.explain(n)
    assert "scan\n  'h' by linear\n  two passes" in program.Hash.explain(image)


def test_a_unit_that_notes_a_new_best_needs_the_order():
    main = hisui.compile("""(image)a > main > a {
      best = -1;
      (pixel)p@a { wins = 0; if (p.V > best) { best = p.V; wins = 1; } p = wins; }
    }""").main
    image = RNG.integers(0, 256, (1500, 2000), np.uint8)
    bests = np.maximum.accumulate(image.ravel().astype(int))
    assert np.array_equal(main(image).ravel(), np.diff(bests, prepend=-1) > 0)


def test_imports_and_files_as_windows_saves_them(tmp_path):
    folder = tmp_path / "mes données"
    folder.mkdir()
    (folder / "lib.hsi").write_text(
        "(int)gain = 2; /* größer */ (int)x > Größe > (int)y { y = gain * x; }"
    )
    (folder / "a.hsi").write_text(
        'import "lib.hsi";\n\t(int)x > main > x { x = Größe(x); } // end',
        "utf-8-sig",
        newline="\r\n",
    )
    assert hisui.load(folder / "a.hsi").main(4) == 8
    (folder / "lib.hsi").write_text("(int)x > Größe > x { x += 1; }")
    assert hisui.load(folder / "a.hsi").main(4) == 5


def test_a_box_does_not_let_a_callee_change_the_image():
    source = """(box)b > Clear > (long)n { (pixel)q@b { n += q.V; q = 0; } }
        (image)a > main > a, (long)n { (box)b = region(a, 1, 0, 2, 1); b > Clear > n; }"""
    image, total = run(source, GREY)
    assert np.array_equal(image, GREY) and total == GREY[0, 1:3].sum()


def test_lists_of_channels_lose_nothing():
    source = """(pixel)p > Flip > (pixel)o { if (p.R > 0) { o = {p.B, p.G, p.R}; } else { o = 0; } }
        (image)a > main > a { (pixel)p@a { p = {16777217, 0.1, 2}; p = Flip(p); } }"""
    assert run(source, np.zeros((1, 1, 3)))[0, 0].tolist() == [2, 0.1, 16777217]


def test_a_unit_may_pass_an_image_to_a_function_that_reads_it():
    main = hisui.compile("""
        (image)from, (int)x, (int)y > Pair > (int)sum {
          sum = from[x - 1, y].V; (pixel)q@region(from, x, y, 1, 1) { sum += q.V; } }
        (image)a, (int)n > main > a { a.border = 0; (pixel)p@a { p = 0; p = Pair(a, p.x, p.y) / n; } }""").main
    expected = window_sum(GREY, [[1, 1, 0]], "constant") // 2
    assert np.array_equal(both(main, GREY, 2), expected)
    assert np.array_equal(main(n=2, a=GREY), expected)
