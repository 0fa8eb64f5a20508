"""A program checks its arguments by assert(), and may ask an image for its border."""

import numpy as np
import pytest
from oracles.hisui_twin import interpreted

import hisui
import vsoc

GREY = np.uint8([[1, 2, 3]])


def main(body):
    return hisui.compile(f"(image)a, (int)n > main > a {{\n{body}\n}}").main


def test_a_failed_assertion_shows_its_numbers_at_its_line():
    function = main('(pixel)p@a { assert(p.V < n, "{} at column {}", p.V, p.x); p += 1; }')
    assert function(GREY, 4).tolist() == [[2, 3, 4]]
    with pytest.raises(vsoc.Error, match="<hisui>:2:14: error: 3 at column 2"):
        function(GREY, 3)


def test_a_constant_condition_fails_before_what_it_guards_is_checked():
    function = main('assert(a.channels == 3, "it has {}", a.channels); (pixel)p@a { p.B = 0; }')
    with pytest.raises(vsoc.Error, match="error: it has 1"):
        function.explain(GREY, 0)


def test_a_plain_false_fails_only_when_it_is_reached():
    function = main('if (n < 0) { assert(false, "negative"); }')
    interpreted(function, GREY, 0)
    with pytest.raises(vsoc.Error, match="negative"):
        interpreted(function, GREY, -1)


def test_assert_is_no_keyword():
    assert interpreted(main("assert = n; a[0, 0] = assert;"), GREY, 7)[0][0, 0] == 7


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("assert(n > 0);", "takes a condition and a message"),
        ('assert(n > 0, "{}");', r"has 1 \{\}, but 0 number"),
        ('assert(n > 0, "{n}");', "no other braces"),
        ('assert(n > 0, "{} {} {}", n, n, n);', "at most two"),
        ('assert(n > 0, "{}", 0.5);', "an integer is needed"),
        ('n = "seven";', "text stands only as the message"),
    ],
)
def test_bad_assertions(body, message):
    with pytest.raises(vsoc.Error, match=f"<hisui>:2:.*{message}"):
        main(body).explain(GREY, 0)


@pytest.mark.parametrize(
    ("border", "read", "wraps"), [("clamp", 1, 0), ("mirror", 2, 0), ("wrap", 3, 1), ("n", 9, 0)]
)
def test_a_border_can_be_read_and_compared(border, read, wraps):
    body = f"b = a; b.border = {border}; a.border = b.border; a[0, 0] = a[-1, 0]; a[1, 0] = b.border == wrap;"
    assert interpreted(main(body), GREY, 9)[0].tolist() == [[read, wraps, 3]]
