"""A footprint holds every index that a read takes, and is tight for the usual forms."""

from fractions import Fraction

import numpy as np
import pytest
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
from hisui.analysis.footprints import Footprint, footprints
from hisui.ir.exprs import MAX_EXTENT, ZERO, Buffer, const, make, read, substitute, var
from hisui.ir.ops import Border, Op
from hisui.ir.types import I32, U8

X, Y = (var(name, I32, (0, MAX_EXTENT)) for name in "xy")
IMAGE = Buffer("image", U8)


@pytest.mark.parametrize(
    ("indices", "expected"),
    [
        ([X - 2, X + 1], (1, -2, 1)),
        ([X * 2 - 1, X * 2 + 1], (2, -1, 1)),
        ([X / 2 + (X & 1)], (Fraction(1, 2), 0, 1)),
        ([X + (Y & 1) - 1], (1, -1, 0)),
        ([X / 8 * 8], (1, -7, 0)),
        ([make(Op.XOR, X, const(1))], (1, -1, 1)),
        ([make(Op.MAX, X - 3, ZERO)], (1, -3, 0)),
        ([X, X * 2], None),
        ([const(9) - X], None),
        ([Y], None),
    ],
)
def test_the_footprint_of_an_index(indices, expected):
    found = footprints((X, Y), [read(IMAGE, (index, Y), 0, Border.CLAMP) for index in indices])
    assert found == (expected and (Footprint(*expected), Footprint()))
    for x, y in np.ndindex(40, 2) if found else ():
        for index in indices:
            offset = substitute(index, {X: const(x), Y: const(y)}).value - int(x * found[0].scale)
            assert found[0].low <= offset <= found[0].high


@pytest.mark.parametrize("border", ["mirror", "7"])
def test_reads_within_a_cell_are_fused(border):
    main = hisui.compile(f"""(image)a > main > (image)b {{
        t = blank(a); (pixel)p@t {{ p = a[p.x - 1, p.y - 1] + a[p.x + 1, p.y + 1] / 2; }}
        t.border = {border};
        b = blank(a); (pixel)p@b {{
            p = t[p.x ^ 1, p.y / 8 * 8] - t[max(p.x - 2, 0), p.y | 2] + t[p.x + 1, p.y ^ 3];
        }} }}""").main
    image = np.random.default_rng(0).integers(0, 256, (21, 139), np.uint8)
    assert "pipeline" in main.explain(image)
    assert_same_bits(main(image), interpreted(main, image))
