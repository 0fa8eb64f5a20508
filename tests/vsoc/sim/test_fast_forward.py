"""Skipping loops changes nothing but the time that the host takes."""

import random

import numpy as np
import pytest
from generators.random_loops import random_chip
from helpers import programmed
from oracles.chip_states import native_state, twin_state
from oracles.numpy_chip import NumpyChip

from vsoc import ChipConfig, Noise, VSoC, _core, adc, pe, simd
from vsoc.chip import runtime_of
from vsoc.isa.table import ASIPS
from vsoc.sim.egi import Egi


def run_random(seed, with_twin):
    """Returns how many of `simd`'s instructions were skipped, and how many there were."""
    rng = random.Random(seed)
    config, programs = random_chip(rng)
    fast, stepped, twin = _core.Chip(config), _core.Chip(config), NumpyChip(config)
    stepped.set_fast_forward(False)
    for asip, words in programs.items():
        twin.cores[asip].program[: len(words)] = words
        for chip in fast, stepped:
            Egi(chip).write(asip, "program", *words)
    for frame in range(2 if with_twin else 4):
        top = rng.choice([3000, 30_000, 65_536, 2**24])
        light = np.random.default_rng([seed, frame]).integers(0, top, twin.photo.shape, np.uint32)
        light &= rng.choice([2**32 - 1, 2**32 - 256])  # also exactly on the comparator's thresholds
        twin.scene = lambda tick, light=light: light
        twin.reset()
        for chip in fast, stepped:
            chip.show(light, chip.now(), None)
            Egi(chip).write(None, "reset", 0)
            for asip in ASIPS:
                Egi(chip).write(asip, "pc", 0)
                twin.start(asip, 0)
            Egi(chip).write(None, "start", 7)
        stop = "cycle_limit"
        while stop == "cycle_limit":
            cycles = rng.choice([5, 100, 700, 700, 3000])
            stop = stepped.run(cycles)
            assert fast.run(cycles) == stop, seed
            assert np.array_equal(fast.collect(), stepped.collect()), seed
            state = native_state(fast, config)
            assert state == native_state(stepped, config), seed
            assert np.array_equal(fast.look_inside()["off"], stepped.look_inside()["off"]), seed
            if with_twin:
                assert (twin.run(cycles), twin_state(twin)) == (stop, state), seed
    assert stepped.instructions_skipped() == 0
    return fast.instructions_skipped(), state["simd"]["instructions"]


def check_seeds(seeds, with_twin=False):
    skipped, total = np.array([run_random(seed, with_twin) for seed in seeds]).T
    assert np.mean(skipped > 0) > 0.5
    assert np.mean(skipped / total) > 0.15


def test_random_loops_equal_stepping(isa):
    first = 100 * _core.available_isas().index(isa)
    check_seeds(range(first, first + 60))


def test_random_loops_equal_the_numpy_chip():
    skipped = [run_random(seed, with_twin=True)[0] for seed in range(500, 503)]
    assert all(skipped)


@pytest.mark.slow
def test_many_random_loops():
    check_seeds(range(1000, 2500))
    check_seeds(range(3000, 3030), with_twin=True)


@simd.assign()
def counts_under_if():
    code = pe.u8(0)
    for _ in range(255):
        pe.drain(16)
        if pe.compare():
            code += 1
    return code


@simd.assign()
def latches_a_counter():
    code = pe.u8(255)
    for step in range(255):
        pe.drain(16)
        if not pe.compare():
            code = pe.u8(step)
            break
    return code


@simd.assign()
def runs_while_charged():
    code = pe.u8(0)
    pe.drain(16)
    while pe.compare():
        code += 1
        pe.drain(16)
    return code


@simd.assign()
def stops_early():
    code = pe.u8(0)
    for _ in range(255):
        pe.drain(16)
        above = pe.compare()
        if not pe.any(above):
            break
        code += above
    return code


@simd.assign()
def counts_on_from_a_column_s_own_value():
    count = pe.u16(pe.x) << 3
    for _ in range(255):
        pe.drain(16)
        count += pe.compare()
    return pe.u8(count - (pe.u16(pe.x) << 3))


@simd.assign()
def coarse_then_fine():
    code = pe.u8(0)
    for step in (256, 16):
        for _ in range(15):
            pe.drain(step)
            if pe.compare():
                code += step // 16
            else:
                pe.drain(-step)
    return code


@pytest.mark.parametrize(
    "converter",
    [
        adc.single_slope,
        adc.sar,
        counts_under_if,
        latches_a_counter,
        runs_while_charged,
        stops_early,
        counts_on_from_a_column_s_own_value,
        coarse_then_fine,
    ],
    ids=lambda each: getattr(each, "__name__", None) or each.name,
)
@pytest.mark.parametrize("optimize", [True, False])
def test_converters_of_many_shapes_gain(photograph, converter, optimize):
    scene, config = photograph[::16, ::8], ChipConfig(rows=64, columns=128)
    chip = VSoC(scene, config=config)
    assert np.array_equal(programmed(chip, converter, optimize=optimize).acquire_img(), scene)
    assert (
        runtime_of(chip).simulator.native.instructions_skipped()
        > 0.7 * chip.stats.instructions["simd"]
    )

    fast, stepped = (VSoC(scene, config=config, noise=Noise()) for _ in range(2))
    runtime_of(stepped).simulator.native.set_fast_forward(False)
    frames = [programmed(a, converter, optimize=optimize).acquire_img() for a in (fast, stepped)]
    assert np.array_equal(*frames)
    assert fast.stats == stepped.stats


def test_a_new_program_does_not_inherit_shortcuts(photograph):
    scene = photograph[::64, ::8]
    chip = VSoC(scene, config=ChipConfig(rows=16, columns=128))
    for bits in 8, 7, 6:
        frame = programmed(chip, adc.single_slope(bits)).acquire_img()
        assert np.array_equal(frame, scene >> 8 - bits)
