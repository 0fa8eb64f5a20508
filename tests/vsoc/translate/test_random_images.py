"""Random programs for the PE array give what NumPy gives, with optimisation and without."""

import random

import numpy as np
import pytest
from helpers import define, programmed, seed_batches
from oracles.numpy_columns import TABLE, Generator, Interpreter

from vsoc import ChipConfig, Error, Parameter, VSoC, simd

pytestmark = pytest.mark.filterwarnings("ignore:this comparison is always false")
SCENE = np.random.default_rng(0).integers(0, 256, (9, 21), np.uint8)


def check(chip, source, seed):
    rng, level = random.Random(seed), Parameter(0, low=0, high=127)
    scope = define(source, level=level, TABLE=TABLE)
    for name in ("blur", "slope", "proc"):
        simd.assign()(scope[name])
    for optimize in (True, False):
        skeleton = programmed(chip, proc=scope["proc"], optimize=optimize)
        for x, y, width, height in [(1, 1, 19, 8), (5, 3, rng.randint(1, 3), rng.randint(1, 3))]:
            chip.write(level, rng.randrange(128))
            skeleton.set("roi", (x, y), (width, height))
            image = SCENE[y : y + height, x : x + width]
            twin = Interpreter(source, image, (x, y), level=chip.read(level)).run("proc")
            emitted = twin.emitted or [(0, np.ones_like(image, bool), twin.names["pixel"])]
            expected = [
                (tag, y + row, x + column, values[row, column])
                for tag, mask, values in emitted
                for row, column in np.argwhere(mask)
            ]
            got = skeleton.acquire()
            found = zip(got.tags, got.y, got.x, got.values, strict=True)
            assert sorted(found) == sorted(expected), (seed, optimize, source)


@pytest.mark.parametrize("seeds", seed_batches(8, slow=100))
def test_images(seeds):
    chip = VSoC(SCENE, config=ChipConfig(rows=9, columns=21, pe_registers=32, program_words=60000))
    refused = []
    for seed in seeds:
        try:
            check(chip, Generator(random.Random(seed)).source(), seed)
        except Error as error:
            assert "out of PE registers" in str(error), (seed, str(error))
            refused.append(seed)
    assert len(refused) <= len(seeds) // 8
