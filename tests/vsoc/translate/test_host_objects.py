"""Where the host's Python meets the chip's values, it gives the chip's answer or an error."""

import numpy as np
import pytest
from helpers import define, programmed, refused

from vsoc import Error, pe, readout, simd

PRELUDE = """\
level, count, items = Parameter(3), readout.var(1), readout.array([5, -2, 9], bits=16)
places = (level, count)
@readout.macro()
def total(): return sum(item for item in items)
"""
TABLES = {"BYTES": np.array([200, 100], np.uint8), "LOWEST": np.int8(-128)}


def function(value, in_macro="0"):
    source = f"@readout.macro()\ndef m(a): return {in_macro}\n"
    source += f"@readout.assign()\ndef f(a): return {value}\n"
    return define(PRELUDE + source, **TABLES)["f"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("3 in places", 1),
        ("2 not in places", 1),
        ("a in items", 1),
        ("4 in items", 0),
        ("max(places) * 10 + sum(places)", 34),
        ("sum(items) * min(items)", -24),
        ("total()", 12),
        ("sum(BYTES)", 300),
        ("sum((BYTES[0], BYTES[0]))", 400),
        ("pow(BYTES[1], 2)", 10000),
        ("abs(LOWEST)", 128),
    ],
)
def test_built_ins_see_values(chip, value, expected):
    assert chip.call(function(value), 9) == expected


@pytest.mark.parametrize(
    ("value", "in_macro", "text"),
    [
        ("m(a)", "a in {9}", "a macro runs on the host"),
        ("m(a)", "{9: 1}.get(a, 0)", "a macro runs on the host"),
        ("m(a)", "1 if level else 0", "cannot test a variable or parameter"),
        ("m(a)", "level == 3", "cannot test a variable or parameter"),
        ("m(a)", "level != count", "cannot test a variable or parameter"),
        ("places == (3, 1)", "0", "cannot test a variable or parameter"),
    ],
)
def test_the_host_does_not_answer_for_the_chip(chip, value, in_macro, text):
    with pytest.raises(Error, match=text):
        chip.call(function(value, in_macro), 9)


def test_a_handle_stays_in_its_function(chip):
    kept = []

    @readout.macro()
    def first_seen(value):
        kept.append(value)
        return kept[0]

    @readout.assign()
    def inner(n):
        return first_seen(n)  # here

    @readout.assign()
    def outer(n):
        first_seen(n)
        return inner(n + 1)

    with refused("kept this value from another function"):
        chip.call(outer, 1)


def test_an_object_can_be_called_but_not_its_class(chip):
    class Gain:
        factor = 3

        @readout.assign()
        def __call__(self, n=1):
            return self.factor * n

    gain = Gain()

    @readout.assign()
    def scaled(n):
        return gain(n)

    @readout.assign()
    def made():
        return Gain(gain)  # here

    assert chip.call(scaled, 5) == 15
    with refused("host function"):
        chip.call(made)


def test_a_mask_negated_as_in_numpy_gets_a_warning(chip):
    @simd.assign()
    def always():
        if ~(pe.pixel > 9) | (pe.pixel == 99):
            pe.pixel = 0

    @simd.assign()
    def band():
        if (pe.pixel > 3) & ~(pe.pixel > 5):
            pe.pixel = 0

    with pytest.warns(Warning, match="always true; use `not`"):
        assert not programmed(chip, proc=always).acquire_img().any()
    assert programmed(chip, proc=band).acquire_img()[0, :8].tolist() == [0, 1, 2, 3, 0, 0, 6, 7]


def test_rows_keep_the_bounds_that_they_were_given(chip):
    @simd.assign()
    def f(first):
        rows = pe.rows(first, 2)
        first = 100
        for y in rows:
            first += y
        return first

    assert chip.call(f, 3) == 107
