"""Palettes, tables of reals and `break` in a window work, and refusals say what to write."""

import numpy as np
import pytest
from helpers import opencl_device
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
from vsoc import Error

LABELS = np.uint8([[0, 2, 1], [1, 0, 2]])
PALETTE = np.uint8([[0, 0, 9], [255, 0, 0], [1, 2, 3]])
GREY = np.random.default_rng(1).integers(0, 256, (7, 70), np.uint8)


def paint(body, palette=PALETTE, labels=LABELS):
    source = f"(image)a, (array)t > main > (image)o {{ o = blank(a, 3, uint8); {body} }}"
    return interpreted(hisui.compile(source).main, labels, palette)[0]


@pytest.mark.parametrize(
    "body",
    [
        "(pixel)p@a { o[p] = t[p.V]; }",
        "(pixel)p@o { p = t[a[p]]; }",
        "(pixel)p@a { o[p] += t[p.V]; }",
        "k = {{0, 0, 9}, {255, 0, 0}, {1, 2, 3}}; (pixel)p@a { o[p] = k[p.V]; }",
        "k = {{0, 0, 18}, {510, 0, 0}, {2, 4, 6}}; (pixel)p@a { c = k[p] / 2; o[p] = c; }",
        "k = {{{9, 0, 0}, {0, 0, 255}, {3, 2, 1}}}; (pixel)p@a { o[p] = k[0][p.V].{B, G, R}; }",
    ],
)
def test_a_row_is_a_pixel(body):
    assert_same_bits(paint(body), PALETTE[LABELS])


def test_a_palette_that_does_not_fit():
    body = "(pixel)p@a { o[p] = t[p.V]; }"
    with pytest.raises(Error, match=r"the rows of 't' have 2 value\(s\), but the pixel has 3"):
        paint(body, PALETTE[:, :2])
    with pytest.raises(Error, match="index 2 is out of range for 't', whose length is 2"):
        paint(body, PALETTE[:2])
    with pytest.raises(Error, match=r"as in out\[p\] = t\[i\];"):
        paint("(pixel)p@a { o[p] = t[p.V] / 2; }")


@pytest.mark.parametrize("kind", ["uint8", "int8", "uint16", "int16", "uint32"])
def test_a_short_array_takes_a_real_as_a_pixel_does(kind):
    main = hisui.compile(f"""(image)a > main > (array)t {{
      t = zeros(a.width, {kind}); (pixel)p@a {{ t[p.x] = p.V; }} }}""").main
    reals, limits = np.float32([[0.5, 1.5, 15.97, -3.6, 1e12, np.nan]]), np.iinfo(kind)
    expected = np.array([0, 2, 16, max(-4, limits.min), limits.max, 0], kind)
    assert_same_bits(interpreted(main, reals)[0], expected)


@pytest.mark.parametrize("target", ["interpreter", "cpu", "opencl"])
def test_break_leaves_the_whole_window(target):
    if target == "opencl":
        opencl_device()
    source = """(image)a > main > a { (pixel)p@a {
      n = 0;
      (pixel)q@around(p, 1) { if (q.V < 30) continue; if (q.V > 200) break; n++; }
      p = n; } }"""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(GREY, 1, "edge"), (3, 3))
    windows = windows.reshape(*GREY.shape, 9)
    expected = ((windows >= 30) & ((windows > 200).cumsum(2) == 0)).sum(2)
    if target == "interpreter":
        (found,) = interpreted(hisui.compile(source).main, GREY)
    else:
        found = hisui.compile(source, target=target).main(GREY)
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("m = round(a.width * 0.3);", "(int)round(x)"),
        ("(pixel)p@a { if (p == {0, 0, 0}) m++; }", "c.R && c.G && c.B for all"),
        ("b = a - a; m = b.width;", "compute with its pixels in a block"),
        ("if (m == 2); { m = 1; }", "the whole body of the if"),
        ("(float)t@range(0, 1, 0.25) { m++; }", "a range has only whole numbers"),
        ("(pixel)p@a { if (p.R >= m) continue; m = p.R; }", "this minimum has no start"),
        ("(pixel)p@a { v = p.G; if (v == 0 || m < v) { continue; } m = v; }", "minimum has no"),
    ],
)
def test_what_a_refusal_says(body, text):
    with pytest.raises(Error) as caught:
        interpreted(hisui.compile(f"(image)a > main > (int)m {{ {body} }}").main, PALETTE[LABELS])
    assert text in str(caught.value)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("m = 255; (pixel)p@a { if (p.V >= m) continue; m = p.V; }", 1),
        ("(pixel)p@a { if (p.V <= m) continue; m = p.V; }", 3),
    ],
)
def test_extremes_by_continue_that_have_a_start(body, expected):
    main = hisui.compile(f"(image)a > main > (int)m {{ {body} }}").main
    assert interpreted(main, LABELS + 1)[0] == expected


def test_a_colour_that_starts_as_an_array_is_told_to_be_a_pixel():
    source = """(image)a > main > (pixel)found { best = -1;  START = {0, 0, 0};
      (pixel)p@a { if (p.G > best) { best = p.G;  light = {p.R, p.G, p.B}; } }  found = light; }"""
    image = np.uint8([[[1, 2, 3], [4, 5, 6]]])
    with pytest.raises(Error, match=r"\(pixel\)light = "):
        hisui.compile(source.replace("START", "light")).main(image)
    assert list(hisui.compile(source.replace("START", "(pixel)light")).main(image)) == [4, 5, 6]
