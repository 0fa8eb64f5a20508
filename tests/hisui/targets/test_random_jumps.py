"""Random programs with jumps and lists give what their twins in Python give, on every target."""

import random

import pytest
from generators.random_jumps import RandomJumps
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui

SLOW = pytest.mark.slow


def seeds(quick, slow):
    return [*quick, *(pytest.param(each, marks=SLOW) for each in slow)]


def compare(seed, run, sizes):
    made = RandomJumps(random.Random(seed))
    function = run(made.source)
    for size in sizes:
        arguments = made.arguments(*size)
        assert_same_bits(tuple(function(*arguments)), made.expected(*arguments), made.source)


@pytest.mark.parametrize("seed", seeds(range(12), range(12, 40)))
def test_in_the_interpreter(seed):
    def run(source):
        return lambda *arguments: interpreted(hisui.compile(source).main, *arguments)

    compare(seed, run, [(2, 5), (1, 8)])


@pytest.mark.parametrize("seed", seeds([6], range(4)))
def test_on_the_cpu(seed):
    compare(seed, lambda source: hisui.compile(source).main, [(1, 1), (2, 5), (3, 70), (5, 133)])


@pytest.mark.parametrize("seed", seeds([], range(2)))
def test_on_opencl(seed, device):
    compare(seed, lambda source: hisui.compile(source, target="opencl").main, [(2, 5), (5, 133)])
