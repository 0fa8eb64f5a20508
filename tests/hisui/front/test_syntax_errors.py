"""What users of C and NumPy write by habit is named, with what to write instead."""

import numpy as np
import pytest

import hisui
from vsoc import Error

# The statement, with ‸ where the error points; a part of the message; a part of the hint.
IN_A_BODY = [
    ("‸for (int i = 0; i < 3; i++) { x += i; }", "no for loop", "(int)i@range("),
    ("‸for (i = 0; i < 3; i++) x += i;", "no for loop", "range"),
    ("if (x) ‸for (;;) {}", "no for loop", "range"),
    ("‸for i in range(3):\n    x += i", "no for loop", "range"),
    ("‸do { x++; } while (x < 3);", "no do loop", "while (true)"),
    ("‸switch (x) { case 1: break; }", "no switch", "else if"),
    ("if (x) { x = 1; } ‸elif (x > 1) { x = 2; }", "no elif", "else if"),
    ("‸goto done;", "no goto", "break;"),
    ("‸if x > 0:\n    x = 1", "needs brackets", "if (condition)"),
    ("‸while x > 0 { x--; }", "needs brackets", "while (condition)"),
    ("‸if (x > 0):\n    x = 1;", "not started by ':'", "braces"),
    ("‸if (x = 1) x = 2;", "= assigns", "=="),
    ("if (x) x = 1; x = 2; ‸else x = 3;", "follows no if", "braces"),
    ("if (x) { x = 1; }‸;", "ends no statement", "leave it out"),
    ("‸assert x > 0;", "needs brackets", "assert("),
    ("‸return x, 2;", "one value", "each output"),
    ("‸pass;", "neither", "write {}"),
    ("‸int y = 0;", "type in brackets", "(int)y"),
    ("‸const float y = 1;", "type in brackets", "(const float)y"),
    ("‸unsigned char y = 0;", "start with unsigned", "(int)x = 0"),
    ("‸uint8_t y = 0;", "start with uint8_t", "(int)x = 0"),
    ("‸auto y = 0;", "start with auto", "x = 0"),
    ("‸y: int = 0;", "type in brackets", "(int)x = 0"),
    ("‸float k[3] = {1, 2, 1};", "array is not declared", "zeros("),
    ("(int)‸y;", "needs a value", "(int)y = 0;"),
    ("x = ‸(unsigned char)x;", "no such type", "uint8"),
    ("(‸pixle)p@a {}", "no type 'pixle'", "'pixel'"),
    ("x = x ‸** 2;", "no **", "pow("),
    ("x = x ‸// 2;\n  y = 1;", "does not divide", "a / b"),
    ("x ‸//= 2;\n  (pixel)p@a { p = 0; }", "does not divide", "a / b"),
    ("if (x ‸// 2 > 1) {\n  x = 1; }", "does not divide", "a / b"),
    ("if (x > 1 ‸and x < 3) x = 0;", "no 'and'", "&&"),
    ("y = x ‸or 1;", "no 'or'", "||"),
    ("if (‸not x) x = 1;", "no 'not'", "!"),
    ("if (‸not (x)) x = 1;", "unknown function", "write !"),
    ("y = 1 ‸if x else 2;", "a if c else b", "c ? a : b"),
    ("y = x‸++;", "statements of their own", "i++;"),
    ("k = {1}; k[x‸++] = 1;", "statements of their own", "i++;"),
    ("y = ‸--x;", "statements of their own", "i++;"),
    ("while (x‸-- > 0) {}", "statements of their own", "i++;"),
    ("x‸++, y++;", "statements of their own", "i++;"),
    ("(pixel)p@a { x = p‸->x; }", "no ->", "p.x"),
    ("x = np‸.sqrt(2);", "no modules or methods", "sqrt(x)"),
    ("x = std‸::max(1, 2);", "no modules or methods", "bare name"),
    ("y ‸= x = 0;", "gives no value", "a = 0; b = 0;"),
    ("x, ‸y = 1, 2;", "one target and one value", "inputs > Name > a, b"),
    ("x = max(1‸, b=2);", "no names", "in order"),
    ("if (x ‸=== 1) {}", "no ===", "=="),
    ("x ‸||= 1;", "no ||=", "a = a || b"),
    ("‸*x = 1;", "no pointers", "outputs"),
    ("x = ‸1.0f;", "no suffix f", "0.5 is a float"),
    ("x = ‸1.f;", "no suffix f", "0.5 is a float"),
    ("x = ‸255u;", "no suffix", "(long)1"),
    ("x = ‸0b101;", "binary", "0xff"),
    ("x = ‸1_000;", "no _", "digits"),
    ("b = a‸[1:3];", "no slices", "region("),
    ("b = a‸[:, 0];", "no slices", "region("),
    ("b = a‸[..., 0];", "no slices", "p.R"),
    ("k = ‸[1, 2, 1];", "square brackets", "{1, 2, 1}"),
    ("(pixel)p@a { p ‸= (255, 0, 0); }", "no tuples", "{255, 0, 0}"),
    ("k ‸= {};", "cannot be empty", "zeros("),
    ("a.border = ‸'mirror';", "single quotes", "bare word"),
    ("x = 1; ‸# one", "does not start a comment", "//"),
    ("‸(pixel)p in a { p = 0; }", "has @", "(pixel)p@img"),
    ("(pixel)p@a ‸p = 0;", "needs braces", "{ ... }"),
    ("x = ‸True;", "unknown name", "true"),
    ("x = ‸len(a);", "unknown function", ".length"),
    ("x = ‸sqrtf(2);", "unknown function", "sqrt"),
    ("x = a.‸shape[0];", "no member", ".width"),
    ("x = ‸1\n  y = 2;", "';' is missing", "every statement"),
    ("x = ‸a\n  (pixel)p@a { p = 0; }", "';' is missing", "every statement"),
    ("x‸++\n  y = 2;", "';' is missing", "every statement"),
    ("x = ‸1\n  if (x) x = 2; else x = 3;", "';' is missing", "every statement"),
    ("if (x) { x = ‸1 }", "';' is missing", "every statement"),
    ("x = abs‸(x + 1;", "'(' is never closed", ""),
    ("if ‸(abs(x) > 1 { x = 0; }", "'(' is never closed", ""),
    ("x = a‸[1, 2).V;", "'[' is never closed", ""),
    ("x = x + 1‸);", "closes nothing", "'('"),
    ("x = x ‸+ ;", "value is missing", ""),
    ("x = x ‸? 1;", "has no ':'", "c ? a : b"),
    ("(pixel)p@a ‸{\n    if (x) { p = 0; }\n  x = 1;", "'{' is never closed", "add a '}'"),
]
IN_A_FILE = [
    ("‸#include <stdio.h>", "no #include", "import"),
    ("‸#define N 3", "no #define", "constant"),
    ("‸import numpy as np", "in quotes", 'import "std";'),
    ("‸from std import Box", "in quotes", 'import "std";'),
    ("‸def blur(a):\n    return a", "start with def", "inputs > Name > outputs"),
    ("‸void blur(image a) {}", "start with void", "inputs > Name > outputs"),
    ("‸int twice(int x) { return 2 * x; }", "not declared as in C", "inputs > Name > outputs"),
    ("‸Blur((image)a) {}", "no header", "inputs > Name > outputs"),
    ("(image)‸a > Blur {}", "no header", "inputs > Name > outputs"),
    ("‸image a > F > image b {}", "type in brackets", "(image)a"),
    ("(image)a ‸-> F -> (image)b {}", "has no ->", "inputs > Name"),
    ("‸struct P { int x; };", "no struct", "functions"),
    ('‸"""Blur."""', "docstrings", "comment"),
    ("(image)a > F > a\n  ‸x = 1;\n}", "body needs braces", "{ ... }"),
    ("(image)a > F > a {\n  x = 1;\n  }\n‸}", "closes nothing", "'{'"),
    ("(image)a > F > a ‸{\n  x = 1;\n(image)a > G > a {}", "'{' is never closed", "add a '}'"),
    ("(image)a > F > a {\n  if (true) ‸{\n    x = 1;\n}\n(image)a > G > a {}", "never closed", ""),
]


@pytest.mark.parametrize(
    ("marked", "message", "hint"),
    [(f"(image)a > F > a {{\n  x = a.width;\n  {body}\n}}\n", *rest) for body, *rest in IN_A_BODY]
    + IN_A_FILE,
    ids=[each[0].replace("‸", "")[:30] for each in IN_A_BODY + IN_A_FILE],
)
def test_the_construct_is_named(marked, message, hint):
    with pytest.raises(Error) as caught:
        hisui.compile(marked.replace("‸", "")).F.explain(np.zeros((2, 2), np.uint8))
    found, lines = caught.value.diagnostics[0], marked.split("‸")[0].split("\n")
    assert message in found.message and hint in (found.hint or ""), str(caught.value)
    assert (found.span.line, found.span.column) == (len(lines), len(lines[-1]) + 1)


def test_every_start_of_a_program_and_every_gap_in_it_gives_a_located_error_or_none():
    source = """import "std"; /* all */ (array)k = {{1, 2}, {3, 4}};
(image)a, (const int)r = 1 > F > a { // each
  (pixel)p@a { if (p[1, 0].V > r) { p.{V} = r ? 1 : k[0][1]; continue; } else p++; }
}"""
    for at in range(len(source)):
        for text in (source[:at], source[:at] + source[at + 1 :]):
            try:
                hisui.compile(text)
            except Error as error:
                assert error.diagnostics[0].span, text
