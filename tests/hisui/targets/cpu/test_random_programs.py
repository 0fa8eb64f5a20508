"""Random programs give the same bits in the interpreter and in native code."""

import random

import pytest
from generators.random_hisui import RandomPipeline, RandomProgram
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
from hisui import _core

ISAS = [*_core.available_isas(), "_generic32", "_generic64"]
ISAS += ["_avx512bw"] * ("avx512" in ISAS)
SIZES = [(0, 0), (1, 1), (0, 5), (2, 0), (5, 3), (3, 141), (21, 9)]


def compare(seed, isas, kind=RandomProgram):
    """The policy `auto` fuses, and `paper` does not."""
    made = kind(random.Random(seed))
    cases = [made.arguments(*size) for size in SIZES]
    expected = [interpreted(hisui.compile(made.source).main, *case) for case in cases]
    large = made.arguments(131, 2500)  # for several threads, parts and segments
    one_thread = hisui.compile(made.source, isa=isas[0], threads=1, policy="paper").main(*large)
    for isa in isas:
        for policy in ("auto", "paper")[: 1 + (isa in (isas[0], isas[-1]))]:
            main = hisui.compile(made.source, isa=isa, policy=policy).main
            for case, wanted in zip(cases, expected, strict=True):
                assert_same_bits(
                    main(*case), wanted, (isa, case[0].shape, made.dtypes, made.source)
                )
            assert_same_bits(main(*large), one_thread, (isa, policy, made.dtypes, made.source))


@pytest.mark.parametrize("seed", range(10))
def test_a_few(seed):
    compare(seed, ["scalar", ISAS[1 + seed % (len(ISAS) - 1)]])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 130))
def test_many(seed):
    compare(seed, ["scalar", _core.available_isas()[-1], ISAS[1 + seed % (len(ISAS) - 1)]])


@pytest.mark.parametrize("seed", range(8))
def test_a_few_pipelines(seed):
    compare(seed, [ISAS[seed % len(ISAS)]], RandomPipeline)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 140))
def test_many_pipelines(seed):
    compare(seed, [ISAS[seed % len(ISAS)]], RandomPipeline)
