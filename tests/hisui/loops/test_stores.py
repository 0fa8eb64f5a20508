"""A write of several samples takes all of its operands from before the first is written."""

import numpy as np
import pytest

import hisui
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Buffer, extent, read, var
from hisui.ir.ops import Border
from hisui.ir.types import I32
from hisui.loops.nodes import LetAll
from hisui.loops.stores import name_stored_values

PAIRS, X = Buffer("pairs", I32, 2), var("x", I32)
FIRST, SECOND = (read(PAIRS, (ZERO, ZERO), channel, Border.INSIDE) for channel in (0, 1))


def after(statement):
    return name_stored_values(s.Function("f", (PAIRS, X), (), (statement,))).body


def test_what_reads_memory_is_named_first():
    let, store = after(s.Store(PAIRS, (FIRST + 1, X), (SECOND, X + 1)))
    assert isinstance(let, LetAll) and let.values == (FIRST + 1, SECOND)
    assert (store.indices, store.values) == ((let.targets[0], X), (let.targets[1], X + 1))


def test_an_append_takes_the_length_from_before():
    let, append = after(s.Append(PAIRS, (extent(PAIRS, 1), X)))
    assert let.values == (extent(PAIRS, 1),) and append.values == (*let.targets, X)


def test_a_store_of_one_sample_needs_nothing():
    assert len(after(s.Store(Buffer("b", I32), (FIRST, X), (SECOND,)))) == 1


@pytest.mark.parametrize("value", ["{2, 8, 9}", "a[0, 0]"])
def test_a_store_does_not_move_by_changing_its_own_position(value):
    source = f"(image)a > main > a {{ a[a[1, 0].R, 0] = {value}; }}"
    image = np.array([[[2, 8, 9], [1, 0, 0], [0, 0, 0]]], np.uint8)
    assert hisui.compile(source).main(image).tolist() == [[[2, 8, 9], [2, 8, 9], [0, 0, 0]]]
