"""The other pixel types, and many channels, give the interpreter's bits on every target."""

import random

import pytest
from generators.random_hisui import RandomPipeline, RandomProgram
from generators.random_pixels import WithManyChannels, WithOtherTypes
from helpers import slow_but
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
from hisui import _core

PLACES = [{"target": "opencl"}, *({"isa": it} for it in (*_core.available_isas(), "_generic64"))]
SIZES = [(0, 0), (1, 1), (5, 3), (2, 141)]


def compare(variant, seed, options):
    made = variant((RandomProgram, RandomPipeline)[seed % 2], random.Random(seed))
    main = hisui.compile(made.source, **options).main
    for case in (made.arguments(*size) for size in SIZES):
        assert_same_bits(main(*case), interpreted(main, *case), (options, made.source))


@pytest.mark.parametrize("variant", [WithOtherTypes, WithManyChannels])
@pytest.mark.parametrize("seed", slow_but([3], range(len(PLACES))))
def test_random_programs(variant, seed, request):
    options = PLACES[seed % len(PLACES)]
    if "target" in options:
        request.getfixturevalue("device")
    compare(variant, seed, options)
