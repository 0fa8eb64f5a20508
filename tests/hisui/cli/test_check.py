"""`hisui check` accepts a program that is valid for some types."""

import pytest
from typer.testing import CliRunner

from hisui.cli.commands import app
from vsoc import Error


def check(source, tmp_path, *options):
    (path := tmp_path / "p.hsi").write_text(source)
    return CliRunner().invoke(app, ["check", str(path), *options], catch_exceptions=False)


@pytest.mark.parametrize(
    "source",
    [
        "(pixel)p@(image)a { p.R = p.R * p.A / 255; }",
        "(pixel)p@(image)a { p.V = p.A; }",
        "(image)a, (image)b > main > a { (pixel)p@a { p = p + b[p] * p.R * p.A; } }",
        "(image)a, (image)b, (image)c, (image)d, (image)e > main > a { (pixel)p@a { p.A = p.R + b[p].V + c[p].V * c[p].A + d[p].V + e[p].V; } }",
        "(image)a > main > a { (int)i@range(2) { a = blank(a, 1, float32); } }",
        "(image)a, (array)t > main > a { (pixel)p@a { p.A = t[0][1]; } }",
        "(stream)s > main > s { (image)f@s { (pixel)p@f { p.A = p.G; } } }",
    ],
)
def test_valid_for_some_type(source, tmp_path):
    assert check(source, tmp_path).output.endswith(": ok\n")


@pytest.mark.parametrize(
    ("source", "options", "text"),
    [
        ("(pixel)p@(image)a { p.R = p.V; }", [], "no channel .V"),
        ("(pixel)p@(image)a { p.A = 0; p.G = a.widht; }", [], "did you mean 'width'"),
        ("(pixel)p@(image)a { p.A = 0; }", ["-t", "uint8x3"], "no channel .A"),
    ],
)
def test_valid_for_none(source, options, text, tmp_path):
    with pytest.raises(Error, match=text):
        check(source, tmp_path, *options)
