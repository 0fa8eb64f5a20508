"""Programs that would run and give a wrong value, and the right ones that look like them."""

import numpy as np
import pytest
from oracles.hisui_twin import interpreted, lowered_parts

import hisui
from vsoc import Error

GREY = np.uint8([[10, 70, 201], [3, 8, 90]])
HELPER = "(image)a > Half > a { (pixel)p@a { p = p / 2; } }\n"


def refusal(source, *arguments):
    """Return the error's text. Its line must be the one that ends in `//`."""
    with pytest.raises(Error) as caught:
        lowered_parts(hisui.compile(source).main, arguments)
    assert caught.value.diagnostics[0].span.source_line().endswith("//"), str(caught.value)
    return str(caught.value)


def results(source, *arguments):
    found = interpreted(hisui.compile(source).main, *arguments)
    return [np.asarray(each).tolist() for each in found]


def in_block(statements):
    return f"(image)a, (int)m > main > a {{ (pixel)p@a {{ v = p.V;\n{statements}\n}} }}"


@pytest.mark.parametrize(
    ("statements", "text"),
    [
        ("p = 50 < v < 100 ? 255 : 0;", "write 50 < v && v < 100"),
        ("p = 9 >= p.x + 1 > m;", "write 9 >= p.x + 1 && p.x + 1 > m"),
        ("p = v == m == p.x;", "write v == m && m == p.x"),
        ("p = v != m != 0;", "write v != m && m != 0"),
        ("p = v & 1 == 0;", "write (v & 1) == 0"),
        ("p = v & 0x80 > 0;", "write (v & 0x80) > 0"),
        ("p = v & m != 0;", "write (v & m) != 0"),
        ("p = v & m == m;", "write (v & m) == m"),
        ("p = !v == 70;", "write !(v == 70)"),
        ("if (v == 1 || 2) p = 0;", "write v == 1 || v == 2"),
        ("p = v / (2 ^ 8);", "pow(x, y)"),
        ("p = 10 ^ m;", "not a power"),
        ("p = v ^ 0.5;", "not a power"),
        ("p = (v - m) ^ 2;", "not a power"),
        ("p = v^2 + m^2;", "not a power"),
        ("p = (v ^ 2) + (m ^ 2);", "not a power"),
        ("p = sqrt(v ^ 2);", "not a power"),
        ("p += v ^ 2;", "not a power"),
        ("dark = (v < 9) & (m < 9); if (~dark) p = 0;", "write !dark"),
        ("if (~v) p = 0;", "write !v"),
        ("p = ~p;", "write 255 - p"),
        ("a[p].V = ~v;", "write 255 - v"),
        ("p = 9 / 5 * v + 32;", "write 9 * v / 5"),
        ("low = 0 * p; (pixel)q@around(p, 1) { low = min(low, q); } p = low;", "start 'low' with"),
        ("s = 0; (int)i@range(3) { (int)s = s + i; } p = s;", "leave out the type"),
        ("f = 0; (int)i@range(1, 4) { f *= i; } p = f;", "start 'f' with 1"),
        ("if (v = 1) p = 0;", "write == to compare"),
        ("if (v > 9); { p = 0; }", "leave it out"),
        ("p =+ v;", "write +="),
        ("p = clamp(0, 255, v);", "clamp(x, 0, 255)"),
        ("p = clamp(v, 255, -1);", "clamp(x, 0, 255)"),
        ("n = v > 9; n += v > 99; p = n;", "write n = (int)(v > 9);"),
        ("n = v > 9; n = n * 255; p = n;", "holds only 0 and 1"),
        ("n = v > 9; n *= 255; p = n;", "holds only 0 and 1"),
        ("n = v > 9; n = n << 1 | v > 99; p = n;", "holds only 0 and 1"),
        ("total = 0; totl = total + v; p = total;", "did you mean 'total'?"),
        ("sum = 0; if (v > 9) smu = v; p = sum;", "did you mean 'sum'?"),
        ("bestValue = 0; bestvalue = v; p = bestValue;", "did you mean 'bestValue'?"),
        ("t = {1, 2}; (int)e@t { e = 2 * e; } p = t[0];", "t[i] = ...;"),
        ("(int)i@range(4) { p += i; i += 1; }", "give range a step"),
        ("max(v, 9);", "which is not used"),
    ],
)
def test_a_slip_is_refused_with_the_right_spelling(statements, text):
    found = refusal(in_block(statements + " //"), GREY, 3)
    assert text in found.replace(statements, "")


V = GREY.astype(int)


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("p = ~(v > 9) ? 7 : 1;", np.where(V > 9, 1, 7)),
        ("p = ~((v > 9) & (v < 99));", ~((V > 9) & (V < 99))),
        ("p = (v > 9) & ~(v > 99);", (V > 9) & ~(V > 99)),
        ("p = (uint8)~v;", 255 - V),
        ("p = ~-v;", V - 1),
        ("p = (9 / 5) * v + 6 / 2 * m;", V + 9),
        ("low = 0; (int)i@range(2) { low = min(low, v - 9); } p = -low;", np.maximum(9 - V, 0)),
        ("low = 0; low = 99; (int)i@range(2) { low = min(low, v); } p = low;", np.minimum(V, 99)),
        ("{ (int)v = v + 1; p = v; }", V + 1),
        ("p = ~v & 15;", ~V & 15),
        ("p = v & ~(v & 1);", V & ~1),
        ("p = (50 < v) < 100;", V >= 0),
        ("p = v > 9 == v < 99;", (V > 9) == (V < 99)),
        ("odd = v % 2 == 1; p = v == 3 == odd;", (V == 3) == (V % 2 == 1)),
        ("p = v > 9 & v != 0;", V > 9),
        ("p = v & 1 & m != 0;", V & 1),
        ("p = m << 1 | v > 9;", 6 | (V > 9)),
        ("p = v ^ 2;", V ^ 2),
        ("p = 0x2 ^ 8;", 0 * V + 10),
        ("p = 2 ^ 0xF0;", 0 * V + 0xF2),
        ("n=-v; p = -n;", V),
        ("p = clamp(9, v, 99);", np.clip(V, 9, 99)),
        ("n = v > 9; n = n && v < 99; p = n;", (V > 9) & (V < 99)),
        ("(bool)n = v > 9; n += v < 4; p = n;", (V > 9) | (V < 4)),
        ("{ n = v > 9; } n = 1; n += 1; p = n;", 0 * V + 2),
        ("min_x = 1; min_y = 2; xmax = 3; ymax = 4; sum1 = 5; sum2 = 6; m12 = 7; m21 = 8; p = min_x + xmax + sum1;", 0 * V + 9),
        ("height = a.height; weight = v; p = height;", 0 * V + 2),
        ("p = 0; (int)i@range(3) { i *= 2; p += i; }", 0 * V + 6),
    ],
)  # fmt: skip
def test_what_only_looks_like_a_slip_keeps_its_value(statements, expected):
    assert results(in_block(statements), GREY, 3) == [expected.astype(int).tolist()]


@pytest.mark.parametrize(
    ("outputs", "update", "text"),
    [
        ("(int)r", "r = min(r, p.V);", "write r = 2147483647; before it"),
        ("(float)r", "r = min(min(p.V, 99), r);", "write r = 1e38;"),
        ("(int)r", "r = p.V < r ? p.V : r;", "this minimum has no start"),
        ("(int)r", "r = p.V > r ? r : p.V;", "this minimum has no start"),
        ("(int)r, (int)x", "if (p.x > 0 && r > p) { r = p.V; x = p.x; }", "this minimum"),
        ("(long)r", "r *= p.V;", "write r = 1;"),
        ("(long)r", "r = p.V * r;", "write r = 1;"),
        ("(bool)r", "r = r && p.V > 0;", "write r = true;"),
        ("(bool)r", "if (p.V == 0) r = false;", "write r = true;"),
        ("(int)r", "r &= p.V;", "write r = -1;"),
    ],
)
def test_an_output_that_needs_a_start(outputs, update, text):
    source = f"(image)a > main > {outputs} {{ START (pixel)p@a {{\n{update} //\n}} }}"
    assert text in refusal(source.replace("START", ""), GREY)
    assert lowered_parts(hisui.compile(source.replace("START", "r = 0;")).main, [GREY])


@pytest.mark.parametrize(
    "update",
    [
        "top = max(top, p.V);",
        "v = p.V; if (v > top) top = v;",
        "if (p.V > top) { top = p.V; }",
        "top = max((double)a[p].C[0] * 1, top);",
    ],
)
def test_a_maximum_needs_a_start_if_all_its_pixels_are_negative(update):
    source = f"(image)a > main > (double)top {{ (pixel)p@a {{\n{update} //\n}} }}"
    assert results(source, GREY) == [201]
    for dtype in ("int16", "float32"):
        signed = GREY.astype(dtype)
        assert [results(source, each) for each in (signed, 3 - signed, signed[:0])] == [
            [201],
            [0],
            [0],
        ]
        with pytest.raises(Error, match=r":2:.*write top = -1e38;"):
            results(source, -signed)


def test_starts_in_streams_and_in_arrays():
    source = "(stream)s > main > (float)r { (image)f@s { (pixel)p@f {\nr = min(r, p.V); //\n} } }"
    assert "minimum has no start" in refusal(source, [GREY])
    assert lowered_parts(hisui.compile(source.replace("min", "max")).main, [[np.float32(GREY)]])
    source = "(array)t > main > (float)r { (float)v@t {\nr = max(r, v); //\n} }"
    with pytest.raises(Error, match="maximum has no start"):
        results(source, np.float32([-1, -2]))
    source = """(image)a > main > (array)r { r = zeros(a.height, int); (pixel)p@a {
      r[p.y] = min(r[p.y], p.V); //
    } }"""
    assert "first fill 'r'" in refusal(source, GREY)


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ("r = max(r, abs(p.V));", 201),
        ("d = p.V * p.V; if (d > r) r = d;", 201**2),
        ("if (p.x + p.y == 0 || -p.V < r) r = -p.V;", 3),
        ("if (p.x + p.y == 0) r = -p.V; r = min(r, -p.V);", 3),
        ("if (r < 4) r = r + 1;", 4),
    ],
)
def test_a_start_of_zero_that_is_right(update, expected):
    source = f"(image)a > main > (float)r {{ (pixel)p@a {{ {update} }} }}"
    assert results(source, -GREY.astype("float32")) == [expected]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("(image)a > main > (image)b { //\nc = blank(a); (pixel)p@a { c[p] = 255 - p; } }", "nothing writes the output 'b'"),
        ("(image)a > main > (image)b { //\na.border = 0; (pixel)p@a { v = p[1, 0]; } }", "change 'a' in place"),
        ("(image)a > main > (long)n { //\nk = 0; (pixel)p@a { k += 1; } }", "nothing writes the output 'n'"),
        ("(image)a > main > (int)n { //\nif (a.width) { (int)n = 1; } }", "declares another 'n'"),
        ("(image)a > main > (long)count { (pixel)p@a {\ncuont = count + 1; //\n} }", "did you mean 'count'?"),
        ("(image)a > main > (image)b { b = blank(a);\n(pixel)p@a { p = 255 - p; } //\n}", "b = a;"),
        ("(image)a > main > (image)b { b = a;\n(pixel)p@a { p.V = 0; } //\n}", "'a' is never used"),
        ("(image)a > main > a { c = blank(a);\n(pixel)p@a { c[p] = p; } //\n}", "a = c;"),
        ("(image)a > main > a { (pixel)p@a { v = p.V;\nv = 255 - v; //\n} }", "end with p.V = v;"),
        ("(image)a > main > (image)b { b = blank(a);\na > Half > a; //\n}", "b = a;"),
        ("(image)a > main > (array)h { h = zeros(256, int); k = h;\n(pixel)p@a { k[p.V]++; } //\n}", "h = k;"),
        ("(image)a > main > a {\nsoft = Half(a); //\n}", "a = soft;"),
        ("(image)a > main > a {\na > Half > soft; //\n}", "a = soft;"),
    ],
)  # fmt: skip
def test_a_result_that_goes_nowhere(source, text):
    assert text in refusal(HELPER + source, GREY)


def test_a_stream_that_nothing_writes():
    source = "(stream)s > main > (stream)t { //\n(image)f@s { half = Half(f); } }"
    assert "nothing writes the output 't'" in refusal(HELPER + source, [GREY])
    assert lowered_parts(hisui.compile(HELPER + source.replace("half", "f")).main, [[GREY]])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("(pixel)p@a { p = p / 2; }", V // 2),
        ("a > Half > a;", V // 2),
        ("(box)r = region(a, 0, 0, 9, 9); (box)t@tiles(r, 2, 2) { (pixel)p@t { p /= 2; } }", V // 2),
        ("(pixel)p@scan(a, down) { p /= 2; }", V // 2),
        ("if (a.channels == 3) { (pixel)p@a { p.R = 0; } }", V),
        ("a.border = mirror;", V),
        ("b = blank(a);", 0 * V),
        ("(pixel)p@a { p /= 2; } b = a;", V // 2),
        ("b = Half(a); spare = Half(b);", V // 2),
    ],
)  # fmt: skip
def test_outputs_by_the_rules(body, expected):
    source = f"{HELPER}(image)a > main > (image)b {{ {body} }}"
    assert results(source, GREY) == [expected.tolist()]


def test_a_function_that_is_not_called_may_be_unfinished():
    assert results(HELPER.replace("Half", "main") + "(int)x > Later > (int)y {}", GREY)
