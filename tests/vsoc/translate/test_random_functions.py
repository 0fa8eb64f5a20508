"""Random functions give the same results on the chip as in CPython with the chip's integers."""

import random

import numpy as np
import pytest
from generators.random_python import (
    TABLE,
    Column,
    Value,
    column_functions,
    reference,
    scalar_functions,
)
from helpers import define, programmed, seed_batches

from vsoc import ChipConfig, Error, VSoC, adc, matrix, simd

pytestmark = pytest.mark.filterwarnings(
    "ignore:this comparison is always false", r"ignore:abs\(\) of"
)
ROOMY = {"program_words": 60000, "pe_registers": 32, "rows": 1}


@pytest.mark.parametrize("seeds", seed_batches(14, slow=200))
def test_scalar_functions(seeds):
    chip = VSoC(config=ChipConfig(columns=1, **ROOMY))
    memory = matrix.array(range(5))
    for seed in seeds:
        rng = random.Random(seed)
        source = scalar_functions(rng)
        scope, twin = define(source, TABLE=TABLE, MEMORY=memory), reference(source)
        matrix.assign()(scope["helper"])
        for size, optimize in [(4, True), (32767, True), (rng.choice([4, 32767]), False)]:
            a, b = rng.randint(-size, size), rng.randint(-size, size)
            chip.write(memory, range(5))
            result = chip.call(matrix.assign()(scope["f"]), a, b, optimize=optimize)
            twin["MEMORY"] = list(map(Value, range(5)))
            expected = [int(twin["f"](Value(a), Value(b))), *map(int, twin["MEMORY"])]
            assert [result, *chip.read(memory)] == expected, (seed, a, b, optimize, source)


@pytest.mark.parametrize("seeds", seed_batches(14, slow=150))
def test_column_functions(seeds):
    refused = 0
    codes = np.random.default_rng(0).permutation(1024)[:70]
    chip = VSoC(np.uint16(codes * 64)[None], config=ChipConfig(columns=70, **ROOMY))
    for seed in seeds:
        bits, kind = (8, "u8") if seed % 4 else (10, "u16")
        source = column_functions(random.Random(seed), kind)
        scope, expected = define(source), reference(source)
        for name in ("three", "g", "f"):
            simd.assign()(scope[name])
        wanted = []
        for code in codes >> 10 - bits:
            expected["pe"] = Column(code, kind)
            expected["f"]()
            wanted.append(int(expected["pe"].pixel))
        for optimize in (True, False):
            try:
                skeleton = programmed(chip, adc.sar(bits), scope["f"], optimize=optimize)
            except Error as error:  # a few outgrow their types or the registers
                refused += 1
                assert "does not fit" in str(error) or "out of PE registers" in str(error), source
                continue
            assert skeleton.acquire_img()[0].tolist() == wanted, (seed, optimize, source)
    assert refused <= 2 * len(seeds) // 6
