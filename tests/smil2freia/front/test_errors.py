"""What is refused when it is compiled, and what stops a compiled program."""

import re
import textwrap

import pytest
from oracles.scripts import HEAD, SANITIZED, built, c_of, executed
from PIL import Image

import vsoc
from smil2freia import smil
from smil2freia.front import limits
from smil2freia.front.source import Source

# Each line with a comment must get just that error, and no other line any.
WRONG = """
import numpy as np  # the module 'numpy' cannot be compiled
from os import path  # the module 'os'
a = smil.Image(sys.argv[1])
out = smil.Image(a)
print(np.zeros(3), path.join("a"))
n = 1
n = "one"  # `n` changes type: it was an int, and is now a string
x = 2
x = x / 2  # make both floats
smil.dilat(a, out)  # did you mean 'dilate'?
smil.skeleton(a, out)  # does not have SMIL's 'skeleton'
smil.histogram(a)  # SMIL's `histogram` cannot be compiled
smil.dilate(a)  # call it as dilate(a, out[, se][, border])
smil.dilate(a, out, se=smil.SquSE())  # takes no keyword arguments
smil.gradient(a, out, 2)  # gradient cannot take (image, image, int)
smil.add(a, 70000, out)  # must be between 0 and 65535, but is 70000
smil.add(a, 1.0, out)  # add cannot take
smil.add(smil.Image(), smil.Image("UINT16"), out)  # different types
smil.erode(a, out, smil.StrElt())  # the structuring element is empty
smil.compare(a, "=", 1, 2, 3, out)  # the comparison is not one of
a.sav("b.png")  # did you mean 'save'?
a.getNumpyArray()  # `getNumpyArray()` of an image cannot be compiled
a.save("b.tif")  # only PNG and PGM files, not '.tif'
smil.Image("b.JPG")  # not '.jpg'
b = 255 - a  # put the image first
c = a ^ a  # use smil.bitXOr
d = a * 1.5  # must be an int, not a float
print(a)  # an image cannot be shown
print(outt)  # did you mean 'out'?
print("%d %d" % (1,))  # not enough values
print(f"{1.5:d}")  # does not suit a float
print(2**10, 99999999999999999999)  # does not fit in 64 bits
print(smil.Images(len(sys.argv), a))  # the number of images must be known
table = {1: 2}  # a dict cannot be compiled
try:  # `try` cannot be compiled
    pass
finally:
    pass
def never_called():
    with a:  # `with` cannot be compiled
        pass
def nor_this():
    smil.dilat(a, out)  # did you mean 'dilate'?
def adder(k):
    return lambda v: v + k  # `k` belongs to a call that has ended
adder(1)(2)
print(len(sys.argv) > 3 and len(sys.argv))  # an int on one path and a bool on another
def factorial(k):
    return k * factorial(k - 1) if k else 1  # calls itself
factorial(len(sys.argv))
factorial(1, 2)  # too many positional arguments
if undefined > 1:  # `undefined` is not defined
    smil.erod(a, out)  # did you mean 'erode'?
grown = []
while smil.vol(a):
    grown.append(1)  # its length depends on the path taken
one, two = smil.SquSE(), smil.HexSE()
either = one if len(sys.argv) > 2 else two
either.size = 3  # share only on some paths
first, second = 1, 2, 3  # 3 values cannot be unpacked into 2
open("a.txt")  # `open` cannot be compiled
"""


@pytest.mark.parametrize("level", [0, 1])
def test_all_errors_come_in_one_run(level):
    text = HEAD + WRONG
    with pytest.raises(vsoc.Error) as caught:
        c_of(text, level)
    lines = enumerate(text.splitlines(), 1)
    wanted = {number: line.partition("  # ")[2] for number, line in lines if "  # " in line}
    found = caught.value.diagnostics
    assert [each.span.line for each in found] == list(wanted)
    for each in found:
        assert wanted[each.span.line] in f"{each.message} {each.hint}"


def test_an_error_shows_its_place_and_the_call():
    with pytest.raises(vsoc.Error) as caught:
        c_of(HEAD + "def f(é):\n    return é + 'x'\nf(2)\n", 0)
    assert caught.value.render() == textwrap.dedent("""\
        script.py:4:12: error: `+` cannot take an int and a string
            return é + 'x'
                   ^~~~~~~
        script.py:5:1: note: called from here
            f(2)
            ^~~~""")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = (1,\n", "script.py:1:5: error: '(' was never closed"),
        ("break", "'break' outside loop"),
        ("x = 'a\\0'", "null character"),
        ("x = [0] * 10**9", "at most 20000 items"),
        ("x = []\nfor i in range(10**9):\n    x.append(i)", "its length depends"),
        ("x = " + "-" * 100_000 + "1", "nested too deeply"),
        ("x = 'ab'" + "; x += x" * 40, "at most 1,048,576 characters"),
        ("x = 'a'.center(10**12)", "at most 1,048,576 characters"),
        ("x = 'a' * 9999; x = x.replace('a', x)", "at most 1,048,576 characters"),
        ("x = '\\t'.expandtabs(10**9)", "at most 1,048,576 characters"),
        ("x = f'{1.5:z99999999999}'", "at most 10000"),
        ("x = (1, 2)" + "; x += x" * 40, "at most 20000 items"),
        ("x = (1, 2)" + "; x = x, x" * 40, "at most 20000 items"),
        ("x = round(5, -10**18)", "ndigits of a compiled round()"),
        (HEAD + "smil.SquSE().homothety('a')", "its size must be an int"),
        (HEAD + "smil.LineSE(999, 1).homothety(99)", "spans at most 4,194,304 pixels"),
        (HEAD + "x = smil.HMT_hL()" + "; x = x | x" * 40, "at most 20000 items"),
        ("x = 'a'.encode('unknown')", "no method `encode`"),
        ("for x in enumerate((1, 2), 3, 4): pass", "`enumerate` cannot be compiled"),
        ("for x in reversed((1, 2), 3): pass", "`reversed` cannot be compiled"),
        ("for x in zip((1,), (), strict=True): pass", "differ in length"),
    ],
    ids=lambda each: each[:24],
)
def test_unusable_sources(text, message):
    with pytest.raises(vsoc.Error, match=re.escape(message)):
        c_of(text, 1)


def test_a_script_s_encoding_must_be_one_of_text(tmp_path):
    (tmp_path / "a.py").write_bytes(b"# coding: hex\nprint('\xff')")
    with pytest.raises(vsoc.Error, match="UTF-8"):
        Source.read(tmp_path / "a.py")


each_runaway = pytest.mark.parametrize(
    "text",
    [
        "def f0(): print(0)\n"
        + "".join(f"def f{n + 1}(): f{n}(); f{n}(); f{n}()\n" for n in range(20))
        + "f20()",
        "t = tuple(range(999))\nfor i in t:\n for j in t: print(i + j)",
        "".join(f"{' ' * n}for i in 1, 2, 3:\n" for n in range(15)) + " " * 15 + "pass",
        "x = [[0 for i in range(9999)] for j in range(9999)]",
    ],
    ids=["calls", "long loops", "deep loops", "comprehensions"],
)
LONG_EXPRESSIONS = "t = tuple(range(999))\nfor i in t:\n for j in t: i" + " + j" * 200


@pytest.mark.parametrize("level", [0, 1])
@each_runaway
def test_what_multiplies_is_counted(text, level, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STATEMENTS", 4000)
    with pytest.raises(vsoc.Error, match="exceeds 4,000 statements"):
        c_of(text, level)


def test_long_expressions_are_counted(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXPRESSIONS", 4000)
    with pytest.raises(vsoc.Error, match="exceeds 4,000 expressions"):
        c_of(LONG_EXPRESSIONS, 1)


@pytest.mark.slow
@each_runaway
def test_what_multiplies_is_refused_at_the_real_limits(text):
    with pytest.raises(vsoc.Error, match=r"exceeds (400,000 statements|20,000 calls)"):
        c_of(text, 1)


def test_deep_calls_are_counted_anew_in_each_turn_of_an_outer_loop(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DEEP_CALLS", 10)
    helpers = "def f0(x): return x\n" + "".join(
        f"def f{n + 1}(x): return f{n}(x) + 1\n" for n in range(6)
    )
    assert "1525" in c_of(helpers + "print(sum([f6(i) for i in range(50)]))", 1)
    with pytest.raises(vsoc.Error, match="exceeds 10 calls"):
        c_of(helpers + "print(f6(1) + f6(2) + f6(3) + f6(4))", 1)


def test_a_loop_is_not_judged_by_a_turn_that_differs():
    heavy = "  for j in tuple(range(2000)): pass\n"
    assert "printf" in c_of(f"for i in tuple(range(500)):\n if i == 0:\n{heavy}print(i)", 1)


def test_compiling_runs_nothing_of_a_script(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    effects = "smil.setDefaultSE(smil.HexSE()); smil.Image(2, 2).save('a.png'); print('a'); exit(1)"
    assert "a.png" in c_of(HEAD + effects, 1)
    for call in ("open('a', 'w')", "smil.os.mkdir('a')", "exec('print(1)')", "__import__('this')"):
        with pytest.raises(vsoc.Error, match="cannot be compiled"):
            c_of(HEAD + call, 1)
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")
    assert not smil.getDefaultSE().odd


STOPS = {
    "smil.Image('absent.png')": "cannot read 'absent.png': No such file",
    "smil.Image('colour.png')": "it is a colour image",
    "smil.Image('jpeg.png')": "it is a JPEG file",
    "smil.read('w.png', a)": "as UINT8: it has 16 bits",
    "a.save('absent/a.png')": "cannot write 'absent/a.png'",
    "a.save(f'a{zero}.gif')": "the format '.gif' is not .png or .pgm",
    "zero or a.save('absent/a.png')": "cannot write 'absent/a.png'",
    "None if zero else a.save('absent/a.png')": "cannot write 'absent/a.png'",
    "[a.save(each) for each in ('absent/a.png',)]": "cannot write 'absent/a.png'",
    "a.setPixel(zero + 37, 0, 1)": "the pixel is outside the image",
    "smil.threshold(a > 99, a)": "Otsu's level is 0",
    "a[zero + 481] = 1": "the pixel is outside the image",
    "print(smil.label(a, smil.Image(a), smil.HorizSE()))": "cannot hold more than 255",
    "smil.label(a, a, smil.HorizSE()); print(smil.vol(a))": "cannot hold more than 255",
    "smil.labelWithArea(a > 0, a); print(smil.vol(a))": "cannot hold more than 255",
    "print(1 // zero)": "ZeroDivisionError: division by zero",
    "print(1.5 % zero)": "ZeroDivisionError",
    "unused = 1 / zero": "ZeroDivisionError",
    "ignore(1 // zero)": "ZeroDivisionError",
    "print(0.0 ** (zero - 1))": "ZeroDivisionError",
    "print((zero + 3) ** 40)": "an integer has outgrown 64 bits",
    "print(-(zero - 2**62 - 2**62))": "outgrown 64 bits",
    "print((zero + 1) << 63)": "outgrown 64 bits",
    "print(int(zero + 1e19))": "outgrown 64 bits",
    "print(int(sys.argv[0]))": "invalid literal for int()",
    "print(float(f'0x{zero}'))": "could not convert string to float",
    "print(sys.argv[2])": "IndexError",
    "print((1, 2)[zero + 2])": "IndexError",
    "a + smil.Image('small.png')": "the images differ in size: 37x13 and 5x4",
    "smil.add(a, smil.Image('small.png'), a)": "the images differ in size",
    "smil.add(a, smil.Image('w.png'), a)": "TypeError: the images have different types",
    "a << 0; a[1] = 9; smil.geoBuild(a, a >= 0, a, smil.StrElt(False, (1, 5)))": "runs in a cycle",
    "a += 256": "a pixel's value must be between 0 and 255, but is 256",
    "smil.dilate(a, a, zero - 1)": "an element's size must be between 0",
    "a.getPixel(zero - 1, 0)": "a coordinate must be between 0",
    "raise ValueError(f'100% {zero}')": "ValueError: 100% 0",
    "status = smil.read('absent.png', a)": "cannot read 'absent.png'",
    "(lambda: smil.write(a, 'absent/a.png'))()": "cannot write 'absent/a.png'",
    "print(late)": "NameError: 'late' has no value yet",
    "nothing.getWidth()": "is None",
}


@pytest.mark.parametrize("level", [0, 1, "greedy", pytest.param("cython", marks=pytest.mark.slow)])
def test_a_compiled_program_stops_with_a_message(level, folder):
    Image.new("RGB", (2, 2), "red").save(folder / "colour.png")
    Image.new("L", (2, 2)).save(folder / "jpeg.png", "JPEG")
    text = HEAD + "def ignore(value):\n    pass\n"
    text += (
        "a, zero, which, nothing = smil.Image('a.png'), len(sys.argv) - 2, int(sys.argv[1]), None\n"
    )
    text += "if zero:\n    late = 1\n    nothing = a\nprint('before')\n"
    first_line = text.count("\n") + 2
    text += "".join(f"if which == {number}:\n    {code}\n" for number, code in enumerate(STOPS))
    command = built(text + "print('after')", folder, level, SANITIZED)
    for number, (code, message) in enumerate(STOPS.items()):
        outcome = executed(command, folder, [str(number)])
        assert (outcome.status, outcome.printed) == (1, "before\n"), code
        if level != "cython":  # which has Python's own words
            assert message in outcome.complaint, code
            assert (
                "cannot" in outcome.complaint
                or f"script.py:{first_line + 2 * number}: " in outcome.complaint
            )


@pytest.mark.slow
def test_a_constant_loop_over_every_pair_of_bytes_builds():
    term = "(i - 128) * (i - 128) + (j - 128) * (j - 128)"
    text = f"t = tuple(range(256))\ns = 0\nfor i in t:\n for j in t: s = s + {term} + 1\nprint(s)"
    assert str(2 * 256 * sum((i - 128) ** 2 for i in range(256)) + 256 * 256) in c_of(text, 1)
