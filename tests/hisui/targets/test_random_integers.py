"""Random integer programs give what Python's own integers give, however their widths are chosen."""

import random

import pytest
from generators.random_integers import RandomIntegers
from helpers import slow_but
from oracles.hisui_twin import assert_same_bits, interpreted, narrowed

import hisui
from hisui import _core

SIZES = [(1, 1), (3, 5), (2, 7), (2, 70)]


def cases_of(seed, sizes=SIZES):
    made = RandomIntegers(random.Random(seed))
    arguments = [made.arguments(*size) for size in sizes]
    return made, [(each, made.expected(*each)) for each in arguments]


@pytest.mark.parametrize("seed", slow_but(range(30), range(150)))
def test_interpreted(seed):
    made, cases = cases_of(seed, SIZES[:3])
    main = hisui.compile(made.source).main
    for arguments, expected in cases:
        assert_same_bits(tuple(interpreted(main, *arguments)), expected, made.source)
        assert_same_bits(tuple(narrowed(main, *arguments)), expected, (arguments[2:], made.source))


def compare(seed, **options):
    made, cases = cases_of(seed)
    main = hisui.compile(made.source, **options).main
    for arguments, expected in cases:
        assert_same_bits(main(*arguments), expected, (arguments[2:], made.dtypes, made.source))


@pytest.mark.parametrize("seed", slow_but([0], range(8)))
def test_on_the_cpu(seed):
    isas = _core.available_isas()
    compare(seed, isa=isas[-1 - seed % len(isas)])


@pytest.mark.parametrize("seed", slow_but([20], range(20, 24)))
@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_on_opencl(seed, device):
    compare(seed, target="opencl")
