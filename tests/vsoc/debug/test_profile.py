import random

import numpy as np
import pytest
from generators.random_loops import random_chip
from helpers import chip_for, programmed

from vsoc import _core, adc, pe, readout, simd
from vsoc.isa.table import ASIPS
from vsoc.sim.egi import Egi

SCENE = np.random.default_rng(5).integers(0, 256, (12, 700), np.uint8)


@simd.assign()
def slope():
    code = pe.u8(0)
    for _ in range(255):
        pe.drain(16)
        code += pe.compare()
    return code


def cycles_by_source(profile):
    return {each.source: each.cycles for each in profile.lines}


@pytest.mark.parametrize("divider", [1, 3])
def test_cycles_by_line_and_stalls_by_asip(divider):
    skeleton = programmed(chip := chip_for(SCENE, simd_divider=divider), slope)
    skeleton.acquire_img()
    with chip.profile() as profile:
        stats = skeleton.acquire().stats
    skeleton.acquire_img()
    assert profile.lines[0][::3] == ("simd", "code += pe.compare()")
    assert cycles_by_source(profile)["code += pe.compare()"] == 12 * 255 * 2 * divider
    assert cycles_by_source(profile)["pe.drain(16)"] == 12 * 255 * divider
    assert profile.cycles == stats.cycles
    for asip, parts in profile.asips.items():
        assert parts["barrier"] + parts["FIFO"] == stats.stalls[asip]
        assert 0 <= parts["idle"] < 300
    assert profile.asips["readout"]["FIFO"] > 0 == profile.asips["simd"]["FIFO"]
    assert f"{12 * 255 * divider:,}" in str(profile)


def test_nested_profiles_over_several_programs_and_a_pause():
    @readout.assign()
    def square(n):
        return n * n

    with (chip := chip_for(SCENE)).profile() as outer:
        programmed(chip, slope).acquire_img()
        with chip.profile() as inner:
            programmed(chip, adc.sar).acquire_img()
            assert chip.call(square, 9) == 81
        chip.wait(1e-3)
        assert outer.cycles == chip.stats.cycles
    assert "pe.drain(16)" not in cycles_by_source(inner)
    assert cycles_by_source(outer)["pe.drain(16)"] == 12 * 255
    assert "<int_mul>" in {each.file for each in inner.lines}
    assert outer.asips["simd"]["idle"] > 100_000


@pytest.mark.parametrize("seed", range(40))
def test_skipped_loops_are_counted_as_stepped_ones(seed):
    config, programs = random_chip(random.Random(seed))
    light = np.random.default_rng(seed).integers(0, 65536, (config.rows, config.columns), np.uint32)
    costs = []
    for is_fast in True, False:
        chip = _core.Chip(config)
        chip.set_fast_forward(is_fast)
        chip.set_profiling(True)
        chip.show(light, 0, None)
        for asip, words in programs.items():
            Egi(chip).write(asip, "program", *words)
        Egi(chip).write(None, "start", 7)
        while chip.run(900) == "cycle_limit":
            pass
        costs.append([chip.take_costs(index) for index in range(3)])
        for asip, own in zip(ASIPS, costs[-1], strict=True):
            assert sum(stalls for *_, stalls in own) == Egi(chip).read_counter(asip, "stalls")
    assert costs[0] == costs[1]
