"""SMIL scripts, through the front end and the passes to each target's text. None is ever run."""

import zlib
from unittest import mock

from helpers import ROOT
from oracles.scripts import emitted

from smil2freia.front import limits
from smil2freia.front.source import Source
from vsoc import Error

PACKAGES = ["smil2freia"]
MAX_BYTES = 2100
MUTANTS = 60
HEAD = b"import sys\nimport smilPython as smil\na = smil.Image(sys.argv[1])\nb = smil.Image(a)\n"
SHORT = b"""\
n = len(sys.argv); x = n / 2 if n > 1 else n; print(f"{x:>8.2f} {n:#x}", "%5s" % x, sep="-")
s = "a,b".split(","); t = s[0].center(4) * 2 + str(b.getWidth()); print(t.endswith(s[-1]), t in s)
e = smil.StrElt(True, (0, 1)).merge(smil.LineSE(2, 0.5)).homothety(2); smil.open(a, b, e(2))
smil.thin(a, smil.HMT_hL(2) | smil.HMT_sM(), b); b <<= a; b >> "out.png"
v = [k * k for k in range(4) if k % 2]; v += [3]; v[0], w = v[len(sys.argv)], max(v); print(v, w)
f = lambda i, *r, k=2: i + k if r else None; c = f(a, 1) or b; c[3] = c[0] // 2; c.save("out.pgm")
smil.threshold((a - b) * 2 & (a > 9), 10, 200, b); smil.dilate(b, b); exit(smil.vol(b) > 0)
smil.compare(a, ">=", 3, a, 0, b); smil.convolve(b, [0.5, 1, 0.5], a); smil.write(a, sys.argv[2])
for k, i in enumerate(reversed(smil.Images(2, a)), 1): smil.gradient(a, i, smil.HexSE(k)); a |= i
while smil.maxVal(a) > 9 and not smil.read("a.png", b) < 0: smil.hMaxima(a, 2, a); print(a[0])
print(round(float(sys.argv[2]), 1), divmod(-7, len(sys.argv)), 2 ** a.getHeight(), sys.argv[1:][0])
"""


def seeds():
    paths = [*ROOT.glob("examples/smil/*.py"), *ROOT.glob("tests/smil2freia/targets/scripts/*.py")]
    return [
        *(path.read_bytes() for path in sorted(paths)),
        *(HEAD + line for line in SHORT.splitlines(keepends=True)),
    ]


def check(data, folder):
    (path := folder / "script.py").write_bytes(data)
    turn = zlib.crc32(data)  # the targets that take long take turns
    with mock.patch.object(limits, "MAX_STATEMENTS", 3000):  # to keep large programs quick
        try:
            source = Source.read(path)
            plain = emitted(source, "freia", optimising=False)
            optimised = emitted(source, "freia", optimising=True)
            python = emitted(source, "cython", optimising=bool(turn & 1))
            if turn % 8 == 0:
                emitted(source, ("fused", "opencl")[turn >> 3 & 1], optimising=True)
            if turn % 32 == 1:
                emitted(source, "vsoc", optimising=True)
        except Error as error:
            assert all(each.span or path.name in each.message for each in error.diagnostics)
            error.render()
            return
    assert all("int main(" in each for each in (plain, optimised))
    compile(python, "program.py", "exec")
    assert list(folder.iterdir()) == [path], "compiling has touched a file"
