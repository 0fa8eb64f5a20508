import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.hisui_twin import lowered_parts

import hisui
from vsoc import Error

GREY = np.arange(200, dtype=np.uint8).reshape(2, 100)
RGB = np.dstack([GREY] * 3)
HEAD = "(int)x > Two > (int)a, (int)b { a = x; b = x; }\n(image)grey, (image)rgb > main > grey {\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x = 1 y = 2;", "unexpected 'y'\n    x = 1 y = 2;\n          ^\nhint: is a ';' missing"),
        ("x = 1 $ 2;", "unexpected character '$'"),
        ("/* open", "comment is never closed"),
        ("(float[])x = {1};", "(array)name"),
        ("x = float(1);", "a cast is written (float)x"),
        ("grey.border = reflect;", "clamp, mirror, wrap or a number"),
        ("x = blank(grey, uint16);", "blank(like, channels, type)"),
        ("grey + 1;", "neither an assignment nor a call"),
        (
            "x = gray.width;",
            "unknown name 'gray'\n    x = gray.width;\n        ^~~~\nhint: did you mean 'grey'?",
        ),
        ("x = sqr(2);", "did you mean 'sqrt'?"),
        ("x = grey.widht;", "did you mean 'width'?"),
        ("if (grey.width) { x = 1; } y = x;", "unknown name 'x'"),
        ("grey, rgb > main > grey;", "recursion must end while compiling"),
        ("1 > Two > x;", "has 2 output(s), not 1"),
        ("1.5 > Two > x, y;", "a float needs a cast to become int"),
        ("(int)x = 1; x = 0.5;", "a float needs a cast"),
        ("x = grey[0.5, 1];", "an integer is needed here"),
        ("x = 1.5 % 2;", "% needs integers"),
        ("x = grey + 1;", "not an image"),
        ("(long)n = 1; (float)n = 2;", "already declared"),
        ("(int)i@range(4294967297) { grey[0, 0] = i; }", "needs a (long) unit"),
        ("break;", "break leaves only"),
        ("x = blank(grey, 257, uint8);", "1 to 256"),
        ("(pixel)p@grey { p.R = 1; }", "there is no channel .R"),
        ("(pixel)p@rgb { x = p.C[3]; }", "there is no channel 3"),
        ("(pixel)p@grey { p = rgb[p]; }", "unequal channel counts"),
        ("(pixel)p@rgb { if (p > 1) p = 0; }", "one number is needed"),
        ("(pixel)p@grey { p[1, 0] = 0; }", "only at its own unit's position"),
        ("(pixel)p@grey { grey[p.x, 0] = 0; }", "only at its own unit's position"),
        ("(pixel)p@grey { (pixel)q@around(p, 1) { q = 0; } }", "only at its own unit's position"),
        ("(pixel)p@grey { copy = rgb; }", "inside a pixel or tile block"),
        ("(int)i@range(3) { grey = rgb; }", "changes its type or border in this loop"),
        (f"x = {'(' * 500}1{')' * 500};", "nests more than"),
        # While it runs:
        (
            "a = zeros(150, int); (pixel)p@grey { p = a[p.V]; }",
            "index 150 is out of range for 'a', whose length is 150",
        ),
        (
            "a = {1, 2}; (pixel)p@grey { p = p * p / 3.0 + sqrt(p.V) + a[p.x / 20]; }",
            "index 2 is out of range",
        ),
        (
            "b = blank(70, 2, 1, uint8); (pixel)p@grey { b[p] = p; } grey = b;",
            "the write at (70, 0) is outside 'b'",
        ),
        ("grey[-1, 0] = 0;", "the write at (-1, 0) is outside 'grey'"),
        ("grey = blank(1 - grey.width, 1, 1, uint8);", "but is -99"),
        ("(box)b@tiles(grey, 0, 1) {}", "must be positive, but is 0"),
    ],
)
def test_refused_at_its_line(body, message):
    with pytest.raises(Error) as caught:
        hisui.compile(f"{HEAD}{body}\n}}").main(GREY, RGB)
    assert message in str(caught.value)
    assert caught.value.diagnostics[0].span.line == 3


def calling(count, body, first="x += 1;"):
    """F0 to Fcount, each of which has the one before as G."""
    others = (f"(int)x > F{k + 1} > x {{ {body.replace('G', f'F{k}')} }}" for k in range(count))
    return "\n".join([f"(int)x > F0 > x {{ {first} }}", *others])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (calling(25, "x = G(x);"), "26:.* calls nest more than 24 deep"),
        ("\n".join(calling(2000, "x = G(x);").split("\n")[::-1]), "nest more than 24 deep"),
        (calling(3, "x = G(x);", "x = F3(x);"), "'F0' calls itself"),
    ],
    ids=["depth", "depth from the top", "recursion"],
)
def test_deep_calls_are_refused_before_any_is_inlined(source, message):
    with pytest.raises(Error, match=message):
        hisui.compile(source)


@pytest.mark.parametrize(
    ("body", "first", "message"),
    [
        ("x = G(G(x));", "", "21:.* calls to more than 20000"),
        ("x = true ? x : G(G(x));", "", "21:.* calls to more than 20000"),
        ("x = G(G(x));", f"if (false) {{ {'x += 1;' * 200} }}", "21:.* more than 1048576 names"),
    ],
    ids=["calls", "calls in an arm that only gives a type", "size"],
)
def test_calls_that_multiply_are_refused_at_the_outermost(body, first, message):
    with pytest.raises(Error, match=message) as caught:
        hisui.compile(calling(20, body, first)).F20(1)
    assert not caught.value.diagnostics[0].notes


def test_calls_of_stream_functions_that_multiply():
    source = calling(20, "x > G > G > x;", "").replace("(int)", "(stream)")
    with pytest.raises(Error, match=r"21:.* calls to more than 20000"):
        hisui.compile(source).F20([GREY])


def test_a_long_line_is_not_cached_for_each_name_on_it(tmp_path, monkeypatch):
    monkeypatch.setenv("VSOC_CACHE", str(tmp_path))
    hisui.compile("".join(f"(int)x > F{k} > x {{}}" for k in range(300)))
    assert 0 < sum(each.stat().st_size for each in tmp_path.iterdir()) < 100_000


def test_calls_may_nest_24_deep():
    assert hisui.compile(calling(24, "x = G(x);")).F24(1) == 2


@pytest.mark.parametrize(
    ("body", "area", "message"),
    [
        ("a[0, 0] = 1;", "a", "only at its own unit's position"),
        ("(pixel)q@a { q = 1; }", "a", "only at its own unit's position"),
        ("a.border = 0;", "a", "a border cannot be set inside"),
        ("b = a;", "a", "an image cannot be assigned inside"),
        ("", "scan(a, down)", "cannot be passed inside a scan"),
    ],
)
def test_an_image_that_a_unit_passes_is_only_lent(body, area, message):
    source = f"(image)a > F > (int)n {{ {body} }} (image)a > main > a {{ (pixel)p@{area} {{ p = F(a); }} }}"
    with pytest.raises(Error, match=message):
        hisui.compile(source).main(GREY)


def test_an_output_without_a_value():
    with pytest.raises(Error, match="'b' has no value yet"):
        hisui.compile("(image)a > main > (image)b { (pixel)p@a { b[p] = p; } }").main(GREY)


def test_too_much_memory():
    main = hisui.compile("(int)n > main > (image)a { a = blank(n, n, 4, double); }").main
    with pytest.raises(Error, match="not enough memory"):
        main(2**29)


def test_wrong_arguments():
    program = hisui.compile(
        "(image)a, (int)n > Add > a, (long)count { (pixel)p@a { p += n; count += 1; } }"
    )
    frozen = np.zeros_like(GREY)
    frozen.flags.writeable = False
    for action, message in [
        (lambda: program.Add(GREY), r"takes 2 argument\(s\) \(a, n\), not 1"),
        (lambda: program.Add(GREY * 1j, 1), "1:8: error: 'a' must be .* not complex128"),
        (lambda: program.Add(np.zeros((2, 2, 5)), 1), r"not of shape \(2, 2, 5\)"),
        (lambda: program.Add("photo.png", 1), "not str(.|\n)*read the file first"),
        (lambda: program.Add(GREY, m=1), "Add has no input 'm'"),
        (lambda: program.Add(GREY, 1, a=GREY), "'a' is given twice"),
        (lambda: program.Add(n=1), "'a' is not given"),
        (lambda: program.Add(GREY, 1.5), r"fits \(int\), not 1.5"),
        (lambda: program.Add(GREY, 2**31), "not 2147483648"),
        (
            lambda: program.Add(GREY, 1, out=RGB),
            "1-channel uint8 image, but out= is uint8 of shape",
        ),
        (lambda: program.Add(GREY, 1, out=GREY[:1].copy()), r"shape \(2, 100\), but out= has"),
        (lambda: program.Add(GREY, 1, out=frozen), "writable"),
        (lambda: program.add, "did you mean 'Add'"),
        (lambda: hisui.compile("", policy="fast"), "'auto', 'paper'"),
        (lambda: hisui.compile("", isa="mmx"), "not an instruction set of this CPU"),
        (lambda: hisui.compile("", threads=0), "positive integer"),
        (lambda: hisui.load("missing.hsi"), "No such file"),
        (lambda: hisui.compile('import "missing.hsi";'), "1:8: error: cannot read"),
    ]:
        with pytest.raises(Error, match=message):
            action()


ATOMS = [
    "p",
    "q",
    "a",
    "v",
    "grey",
    "rgb",
    "b",
    "1",
    "0.5",
    "uint8",
    "down",
    "p.R",
    "a.length",
    "Two",
]
FORMS = [
    "{}[{}]",
    "{}[{}, {}]",
    "{}.V",
    "{}.x",
    "{}.C[{}]",
    "({} + {})",
    "min({}, {})",
    "blank({})",
    "-{}",
]
FORMS += [
    "({} ? {} : {})",
    "around({}, {})",
    "zeros({}, {})",
    "(image){}",
    "(int){}",
    "sample({}, {}, {})",
]
STATEMENTS = [
    "{} = {};",
    "{} += {};",
    "{} = {{{}, {}}};",
    "emit({}, {});",
    "(pixel)r@{} {{ r = {}; }}",
    "{}.border = {};",
]
STATEMENTS += [
    "(int)r@{} {{ {} = r; }}",
    "{} > Two > {}, {};",
    "if ({}) {} = {};",
    "(box)r@tiles({}, 2, {}) {{ {}[r] = 1; }}",
]


def filled(forms, parts):
    return st.builds(lambda form, *texts: form.format(*texts), st.sampled_from(forms), *[parts] * 3)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(
    filled(
        STATEMENTS,
        st.recursive(st.sampled_from(ATOMS), lambda inner: filled(FORMS, inner), max_leaves=4),
    ),
    st.booleans(),
)
def test_any_statement_lowers_or_is_refused(statement, in_block):
    names = "a = zeros(3, int); v = 1; b = region(grey, 0, 0, 1, 1); q = rgb[0, 0];"
    body = f"(pixel)p@rgb {{ {statement} }}" if in_block else f"p = q; {statement}"
    try:
        function = hisui.compile(f"{HEAD}{names}\n{body} }}").main
        assert lowered_parts(function, (GREY, RGB))
        assert function.explain(GREY, RGB)
    except Error as error:
        assert error.diagnostics[0].span.line == 4
