"""++, continue, return and the step of a range."""

import itertools

import numpy as np
import pytest
from oracles.hisui_twin import assert_same_bits, interpreted, lowered_parts

import hisui
from vsoc import Error

GREY = np.random.default_rng(2).integers(0, 256, (9, 70), np.uint8)


def value_of(body, *arguments, head="(int)x"):
    return interpreted(hisui.compile(f"{head} > F > (int)y {{ {body} }}").F, *arguments)[0]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("x++; ++x; x--; y = x; --y; y++;", 6),
        ("a = {1, 2}; a[1]++; if (x) --a[0]; else a[0]++; y = 10 * a[1] + a[0];", 30),
        ("y = x--2;", 7),
        ("y = x++x - (x)--(x) + --3;", 13),
        ("return = 1; continue = 2; return += continue; continue++; y = return * continue;", 9),
        ("list = x; const = 2; if (list) y = abs(list) - (list) + (const);", 2),
    ],
)
def test_steps_and_the_older_meanings_of_the_same_text(body, wanted):
    assert value_of(body, 5) == wanted


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("if (x < 0) return -1; if (x == 0) return 0; return 1;", np.sign),
        ("y = 7; if (x > 2) return; y = 8;", lambda x: 7 if x > 2 else 8),
        ("if (x > 0) { if (x > 3) return 9; x *= 2; } return x;", lambda x: 9 if x > 3 else x + max(x, 0)),
        ("if (x > 3) t = 1; else if (x > 0) t = 2; else return 5; return 10 * t;", lambda x: 10 if x > 3 else 20 if x > 0 else 5),
        ("(int)i@range(9) { (int)j@range(9) { if (i * j == x) return 10 * i + j; } } return -1;", lambda x: -1 if x < 0 else x and 10 + x),
        ("while (true) { if (x > 20) return x; x += 7; }", lambda x: 21 + x % 7),
        ("(int)i@range(x) { if (i % 2) continue; if (i > 2) break; y += i + 1; }", lambda x: sum(i + 1 for i in (0, 2) if i < x)),
        ("while (x > 0) { x--; if (x == 2) continue; y += x; }", lambda x: sum(i for i in range(x) if i != 2)),
        ("(int)v@{1, 2, 3} { if (v < 3) { if (v == x) continue; y += 10; } y += v; }", lambda x: 26 - (10 + x) * (x in (1, 2))),
    ],
)  # fmt: skip
def test_jumps_among_numbers(body, wanted):
    assert [value_of(body, x) for x in range(-2, 7)] == [wanted(x) for x in range(-2, 7)]


def test_a_constant_return_ends_a_recursion_and_hides_what_follows():
    program = hisui.compile("""
      (const int)n > Factorial > (int)f { if (n == 0) return 1; return n * Factorial(n - 1); }
      (image)a > Red > (int)r { if (a.channels == 1) return a[0, 0].V; return a[0, 0].R; }""")
    assert interpreted(program.Factorial, 6) == [720]
    assert interpreted(program.Red, GREY) == [GREY[0, 0]]


def test_returning_images_arrays_and_pixels():
    program = hisui.compile("""
      (image)a > Half > (image)h {
        h = blank(a.width / 2, a.height, 1, uint8);
        (pixel)p@h { p = a[2 * p.x, p.y]; }
      }
      (image)a, (int)most > Fit > (image)b {
        if (most == 0) return blank(1, 1, 1, uint8);
        while (true) { if (a.width <= most) return a; a = Half(a); }
      }
      (array)k, (int)n > Taps > k { if (n == 0) return; if (n == 1) return {7}; return {8, 9}; }
      (int)n > Both > (array)a, (array)b { k = {1, 2, 3}; a = Taps(k, n); b = k; }
      (int)n > Colour > (pixel)c { if (n) return {1, 2, 3}; c = {4, 5, 6}; }
      (int)n > Rows > (array)rows { if (n == 0) return; emit(rows, n); if (n > 1) return; emit(rows, 0); }
    """)
    for most, wanted in [(0, np.zeros((1, 1), np.uint8)), (99, GREY), (20, GREY[:, :68:4])]:
        assert_same_bits(program.Fit(GREY, most), [wanted])
    for n, wanted in enumerate([[1, 2, 3], [7], [8, 9]]):
        assert [each.tolist() for each in interpreted(program.Both, n)] == [wanted, [1, 2, 3]]
    assert [interpreted(program.Colour, n)[0].tolist() for n in (1, 0)] == [[1, 2, 3], [4, 5, 6]]
    assert [program.Rows(n).tolist() for n in range(3)] == [[], [[1], [0]], [[2]]]


HELPERS = """
(int)v > Early > (int)r { if (v < 50) return 0; if (v > 99) { if (v & 1) return 1; v /= 2; } return v; }
(int)v > Late > (int)r { if (v >= 50) { if (v > 99) { r = v & 1 ? 1 : v / 2; } else r = v; } }
(int)v > First > (int)r { (int)i@range(8) { if (v >> i & 1) return i; } return 8; }
(int)v > Last > (int)r { r = 8; (int)i@range(8) { if (v >> i & 1) { r = i; break; } } }
"""


@pytest.mark.parametrize(
    ("domain", "jumping", "plain"),
    [
        ("a", "if (p.V < 9) continue; p = 255 - p; n++;", "if (p.V >= 9) { p = 255 - p; n++; }"),
        (
            "a",
            "if (p.x > 3) { if (p.V < 99) continue; p = 7; } n += p.V;",
            "if (p.x > 3) { if (p.V >= 99) { p = 7; n += p.V; } } else n += p.V;",
        ),
        (
            "a",
            "if (p.x < 2) t = 1; else if (p.V > 9) t = 2; else continue; p = t; n++;",
            "if (p.x < 2 || p.V > 9) { p = p.x < 2 ? 1 : 2; n++; }",
        ),
        ("a", "if (p.x < 2 || p.V <= m) continue; m = p.V; n = p.x;", "if (p.x >= 2 && p.V > m) { m = p.V; n = p.x; }"),
        ("a", "if (p.V <= m) continue; m = p.V;", "if (p.V > m) m = p.V;"),
        (
            "a",
            "s = 0; (pixel)q@around(p, 1) { if (q.dx == q.dy) continue; s += q.V; } p = s / 6;",
            "s = 0; (pixel)q@around(p, 1) { if (q.dx != q.dy) s += q.V; } p = s / 6;",
        ),
        ("scan(a, down)", "if (p.V > 99) continue; p = p[0, -1];", "if (p.V <= 99) p = p[0, -1];"),
        ("a", "p = Early(p.V);", "p = Late(p.V);"),
        ("a", "p = First(p.V);", "p = Last(p.V);"),
    ],
)  # fmt: skip
def test_a_block_with_jumps_is_scheduled_as_its_plain_spelling(domain, jumping, plain):
    head = f"{HELPERS}(image)a > F > a, (int)n, (int)m {{ n = 0; m = 0; (pixel)p@{domain}"
    ours, twin = (hisui.compile(f"{head} {{ {body} }} }}").F for body in (jumping, plain))
    assert_same_bits(tuple(interpreted(ours, GREY)), interpreted(twin, GREY))
    large = np.zeros((2000, 2000), np.uint8)
    schedules = [[word in each.explain(large) for word in WORDS] for each in (ours, twin)]
    assert schedules[0] == schedules[1]


WORDS = ("lanes", "scalar", "threads", "ordered", "reduction", "stencil", "scan", "window")


def test_continue_in_tile_and_frame_blocks():
    program = hisui.compile("""
      (image)a > Tiles > a {
        (box)b@tiles(a, 10, 9) { if (b.x == 10) continue; (pixel)p@b { if (p.y) continue; p = 0; } }
      }
      (stream)st > Frames > (stream)out, (int)n {
        (image)f@st { if (f.index % 2) continue; n++; (pixel)p@f { p = n; } emit(out, f); }
      }""")
    wanted = GREY.copy()
    wanted[0, :10] = wanted[0, 20:] = 0
    assert_same_bits(tuple(interpreted(program.Tiles, GREY)), [wanted])
    assert [frame[0, 0] for frame in program.Frames([GREY] * 5)] == [1, 2, 3]


def test_a_step_visits_what_python_visits():
    emits = "{ (int)i@range(lo, hi, step) { emit(seen, i); } }"
    program = hisui.compile(f"""
      (int)lo, (int)hi, (int)step > Late > (array)seen {emits}
      (const int)lo, (int)hi, (const int)step > Early > (array)seen {emits}""")
    cases = [*itertools.product((-7, 0, 5), (-8, 0, 6), (-3, -1, 1, 2))]
    cases += [(-(2**31), 2**31 - 1, 2**30), (2**31 - 1, -(2**31), -(2**31))]
    for case in cases:
        assert program.Late(*case).ravel().tolist() == list(range(*case))
        assert interpreted(program.Early, *case)[0].ravel().tolist() == list(range(*case))
    with pytest.raises(Error, match="step of a range cannot be 0"):
        program.Late(0, 1, 0)


def test_the_bounds_and_the_step_are_read_once():
    assert value_of("s = 2; n = 9; (int)i@range(x, n, s) { s++; n--; x++; y += i; }", 1) == 16


def test_a_window_with_a_step_is_vectorised():
    source = "(image)a, (int)r > F > a { (pixel)p@a { s = 0; (int)d@range(-r, r + 1, 2) { s += p[d, 0].V; } p = s; } }"
    assert "lanes" in hisui.compile(source).F.explain(GREY, 4)


def test_a_loop_is_unrolled_where_its_unit_is_needed_as_a_constant():
    program = hisui.compile("""
      (const int)n > Square > (int)s { s = n * n; }
      (int)x > F > (int)y {
        (int)i@range(4, 0, -1) {
          if (i == x) continue;
          if (i + 4 == x) break;
          (int)j@range(i) { k = j + 1; y += Square(k); }
          (int)many@range(1000) { y += Square(i) * (many == 7); }
        }
        (int)v@{10, 20} { if (x == v) return -1; y += Square(v); }
      }""")

    def wanted(x):
        turns = [i for i in range(4, max(x - 4, 0) if x < 9 else 0, -1) if i != x]
        return 500 + sum(i * i + sum(k * k for k in range(i + 1)) for i in turns)

    assert [interpreted(program.F, x)[0] for x in (0, 2, 6, 8, 20)] == [
        *map(wanted, (0, 2, 6, 8)),
        -1,
    ]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "(pixel)p@a { if (p.V) return; }",
            "return cannot leave a pixel or tile block(.|\n)*continue;",
        ),
        ("(box)b@tiles(a, 2, 2) { (int)i@range(2) { return; } }", "cannot leave a pixel or tile"),
        ("continue;", "continue stands only in a loop"),
        ("(pixel)p@a { break; }", "continue; ends the present one"),
        ("return 1;", r"several outputs(.|\n)*write a = ...; n = ...; return;"),
        ("(int)i@range(0, 5, 0) {}", "cannot be 0"),
        ("(int)i@range(0, 5, 0.5) {}", "an integer is needed"),
        ("(int)i@range(300) { (const int)k = i; }", "more than 256 turns"),
        ("(int)i@range(a.width) { (const int)k = i; }", "known only at run time"),
        ("a++;", "not an image"),
        ("".join(f"if (n == {k}) return;" for k in range(101)), "more than 100 jumps"),
    ],
    ids=range(11),
)
def test_refused_at_its_line(body, message):
    with pytest.raises(Error, match=message) as caught:
        interpreted(hisui.compile(f"(image)a > F > a, (int)n {{ n = a.width;\n{body}\n}}").F, GREY)
    assert caught.value.diagnostics[0].span.line == 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("(image)a > F > (int)n { return 0.5; }", "needs a cast"),
        ("(image)a > F > (int)n { return a; }", r"\(int\) is declared here, but this is an image"),
        (
            "(image)a > F > (image)b { if (a.width) return; b = a; }",
            "not given a value on every path",
        ),
        (
            "(image)a > F > (image)b { if (a.width) return a; return blank(a, 1, float); }",
            "differs in",
        ),
        ("(stream)a > F > a { (image)f@a { return; } }", "a stream function has no return"),
    ],
)
def test_wrong_returns(source, message):
    with pytest.raises(Error, match=message):
        lowered_parts(hisui.compile(source).F, [[GREY] if "stream" in source else GREY])


def test_the_most_returns_that_are_allowed_can_be_scheduled():
    cases = "".join(f"if (v == {k}) return {k * 7 % 100};" for k in range(100))
    source = (
        f"(int)v > G > (int)r {{ {cases} }} (image)a > F > a {{ (pixel)p@a {{ p = G(p.V); }} }}"
    )
    assert "lanes" in hisui.compile(source).F.explain(GREY)
