"""Random programs over volumes give the interpreter's bits, on the CPU and on OpenCL."""

import random

import pytest
from generators.random_volumes import RandomVolumes
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
from hisui import _core

ISAS = [*_core.available_isas(), "_generic64"]
SIZES = [(0, 0, 0), (1, 1, 1), (0, 2, 3), (2, 0, 3), (2, 2, 0), (5, 4, 3), (3, 2, 70)]
LARGE = [(37, 29, 300), (2, 50, 1400)]  # for several threads, which share planes or columns


def seeds(quick, slow):
    return [*quick, *(pytest.param(each, marks=pytest.mark.slow) for each in slow)]


def compare(seed, with_large=False, **options):
    """Odd seeds give pipelines. On large volumes, unfused scalar code stands in for the interpreter."""
    made = RandomVolumes(random.Random(seed), fusible=seed % 2)
    main = hisui.compile(made.source, **options).main
    for size in SIZES:
        case = made.arguments(*size)
        assert_same_bits(main(*case), interpreted(main, *case), (size, made.dtypes, made.source))
    if with_large:
        plain = hisui.compile(made.source, isa="scalar", threads=1, policy="paper").main
        for case in (made.arguments(*size) for size in LARGE):
            assert_same_bits(main(*case), plain(*case), (case[0].shape, made.dtypes, made.source))


@pytest.mark.parametrize("seed", seeds(range(2), range(10, 18)))
def test_on_the_cpu(seed):
    compare(seed, with_large=True, isa=ISAS[1 + seed // 2 % (len(ISAS) - 1)])


@pytest.mark.parametrize("seed", seeds([2], [20, 23]))
@pytest.mark.parametrize("device", ["own", "gpu"], indirect=True)
def test_on_opencl(seed, device):
    compare(seed, target="opencl")
