"""Random scatters, arrays and built-ins give the interpreter's bits on every target."""

import random

import pytest
from generators.random_scatters import RandomScatters
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
from hisui import _core

SIZES = [(0, 0), (1, 1), (2, 0), (2, 67), (11, 5)]


def seeds(quick, slow):
    return [*quick, *(pytest.param(each, marks=pytest.mark.slow) for each in slow)]


def compare(seed, **options):
    """The large case has several parts, so one thread without fusion stands in for it."""
    made = RandomScatters(random.Random(seed))
    main = hisui.compile(made.source, **options).main
    for case in (made.arguments(*size) for size in SIZES):
        assert_same_bits(main(*case), interpreted(main, *case), (case[0].shape, made.source))
    large = made.arguments(230, 500)
    plain = hisui.compile(made.source, isa="scalar", threads=1, policy="paper").main
    assert_same_bits(main(*large), plain(*large), made.source)


@pytest.mark.parametrize("seed", seeds([1], [0, *range(2, 9)]))
def test_on_the_cpu(seed):
    isas = _core.available_isas()
    compare(seed, isa=isas[-1 - seed % len(isas)])


@pytest.mark.parametrize("seed", seeds([], range(4)))
@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_on_opencl(seed, device):
    compare(seed, target="opencl")
