"""Each rewrite fires where it should, as the calls that are left show, and changes no result."""

import re

import pytest
from helpers import ROOT
from oracles.scripts import HEAD, agreed, c_of

from smil2freia.driver.explain import counts
from smil2freia.driver.target import compile_source
from smil2freia.front.source import Source
from smil2freia.targets.c.target import FreiaTarget

START = """\
a, b = smil.Image("a.png", "UINT8"), smil.Image("b.png", "UINT8")
o, t = smil.Images(2, a)
n = int(sys.argv[1])
"""
# The code, the rewrite that it shows, and the calls that remain.
CASES = [
    ("def f(x):\n  return ~x\no = f(f(a)) + 1", "inline a function", "addsat_const"),
    (
        "smil.dilate(a, t, 9)\nsmil.gradient(a, o, smil.SquSE(9))\no |= t",
        "expand a composed operator",
        "dilate erode subsat sup",
    ),
    (
        "for i in range(3):\n  o += a / (i + 1)",
        "unroll a loop",
        "div_const addsat div_const addsat",
    ),
    (
        "o << a\nwhile True:\n  o = o / 2\n  if smil.maxVal(o) < 9:\n    break",
        "peel a loop's first turn",
        "div_const global_max div_const global_max",
    ),
    ("o = (a | b) - (b | a) + a", "order the operands", ""),
    ("smil.subNoSat(a, 3, o)\nsmil.addNoSat(a, 253, t)\no &= t", "subtract by adding", "add_const"),
    ("smil.addNoSat(a, a, o)", "double by multiplying", "mul_const"),
    ("o = ((a & a) * 1 / 1 - 0 | 0) & 255", "drop an identity", ""),
    ("smil.bitXOr(a, a, t)\no = t + 7 - b", "find a constant", "const_subsat"),
    ("smil.dilate(t + 7, t)\no = a + t * 2", "fold constant images", "addsat_const"),
    ("t << 9\nsmil.sup(a, t, o)", "make an image a scalar operand", "sup_const"),
    ("smil.erode(a, o)\nsmil.erode(a, t)\no = o + t", "reuse an operation", "erode addsat"),
    ("print(smil.minVal(a), smil.rangeVal(a))\no = a", "reuse a measure", "global_min global_max"),
    ("smil.open(a, t, 5)\nv = smil.vol(t)\nsmil.inv(a, o)", "drop an unused operation", "not"),
    ("smil.erode(a, t)\nsmil.copy(t, o)", "drop a copy", "erode"),
    ("o = ~((a + 1) / 3 - 2)", "reuse an image", "addsat_const div_const subsat_const not"),
    ("o << a\nfor i in range(20):\n  smil.erode(o, t)\n  o << t", "merge repeated steps", "erode"),
    (
        "o << a\nfor i in range(500):\n  smil.dilate(o, o, smil.HexSE(2))",
        "merge a loop of steps",
        "dilate",
    ),
    # What looks like a law, and is none.
    ("o = a / a", None, "div"),
    ("smil.erode(t + 7, o, smil.StrElt(False, (1,)))", None, "set_constant erode"),
    ("o = (a + b) - b", None, "addsat subsat"),
    ("smil.erode(a, t, 2)\nsmil.erode(t, o, 3)\no += t", None, "erode erode addsat"),
    ("o << a\nfor i in range(n):\n  smil.erode(o, o)", "merge a loop of steps", "erode erode"),
]


def calls(text):
    return " ".join(re.findall(r"freia_(?:aipo|cipo|ecipo)_(\w+?)(?:_generic_8c)?\(", text))


@pytest.mark.parametrize(("code", "rewrite", "left"), CASES, ids=range(len(CASES)))
def test_what_is_left(code, rewrite, left):
    text = f"{HEAD}{START}{code}\no.save('out.png')\n"
    report = compile_source(Source("script.py", text), FreiaTarget(), optimising=True).report
    assert calls(c_of(text, 1)) == left
    assert rewrite is None or report.rewrites[rewrite] > 0


def test_no_rewrite_changes_a_pixel(folder):
    bodies = (
        f"{START}{code}\no.save('out{n}.png')".replace("\n", "\n  ")
        for n, (code, _, _) in enumerate(CASES)
    )
    agreed(
        "".join(f"def case():\n  {body}\ncase()\n" for body in bodies),
        folder,
        ["2"],
        ["-1"],
        levels=[1, "greedy", "unfused"],
    )


@pytest.mark.parametrize(("name", "fewer"), [("anr999", 1), ("retina", 17), ("deblocking", 3)])
def test_the_applications_lose_operators_and_buffers(name, fewer):
    source = Source.read(ROOT / "examples" / "smil" / f"{name}.py")
    before, after = (
        counts(compile_source(source, FreiaTarget(), optimising=each).program)
        for each in (False, True)
    )
    assert after.operators <= before.operators - fewer and after.buffers <= before.buffers
