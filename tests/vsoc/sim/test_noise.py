"""Each source of noise alone, against its distribution. Charges are read before any ADC."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from helpers import programmed
from scipy import stats

from vsoc import ChipConfig, ChipWarning, Error, Noise, Scene, VSoC, _core, adc, assemble
from vsoc.chip import runtime_of

COLUMNS = 16384
QUIET = Noise(
    shot=False,
    **dict.fromkeys(["read_noise", "dark_current", "prnu", "dsnu", "offset", "droop"], 0),
    comparator_noise=0,
    column_offset=0,
)
RESET = "push 0; push 2; row.reset"
MEM = "push 0; push 2; row.mem"
EXPOSE = "push 0; push 2; push 256; row.expose.for; row.wait"
FRAME = f"{RESET}; {MEM}; {EXPOSE}"


def sensor(level, **sources):
    """A function that runs `matrix` code on cleared columns, and gives their grey levels."""
    scene = Scene(np.full((2, COLUMNS), level), white=255)
    config = ChipConfig(rows=2, columns=COLUMNS)
    chip = VSoC(scene, config=config, noise=replace(QUIET, **sources))

    def levels(before=FRAME, pulses="push 0; row.pulse 1"):
        source = f"""[:matrix] .import "asip_matrix"
            [:simd] .import "asip_simd"
            [main:simd] {{ col.clear; ret }}
            [main:matrix] {{ nop; {before}; {pulses}; ret }}"""
        chip.program(assemble(source.replace("; ", "\n").replace("{ ", "{\n").replace(" }", "\n}")))
        chip.run()
        return runtime_of(chip).simulator.native.look_inside()["charge"] / 256

    levels.chip = chip
    return levels


def assert_normal(values, mean, deviation):
    assert stats.kstest(values, "norm", (mean, deviation)).pvalue > 1e-3
    assert values.std() == pytest.approx(deviation, rel=0.02)
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.03


def assert_independent(a, b):
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.03


def test_without_sources_a_frame_is_exact(photograph):
    assert np.array_equal(programmed(VSoC(photograph, noise=QUIET)).acquire_img(), photograph)


@pytest.mark.parametrize("mean", [0.0625, 1, 4, 9.75, 10, 14, 60, 250])
def test_shot_noise_is_poisson(mean):
    levels = sensor(mean, shot=True, gain=1)
    electrons = np.concatenate([levels() for _ in range(4)])
    assert np.array_equal(electrons, np.rint(electrons))
    counts = np.arange(electrons.max() + 1)
    found = np.cumsum(np.bincount(electrons.astype(int))) / len(electrons)
    assert np.abs(found - stats.poisson.cdf(counts, mean)).max() < 0.008
    assert electrons.var() == pytest.approx(mean, rel=0.04)


def test_reading_again_sees_the_same_photons_and_new_read_noise():
    levels = sensor(100, shot=True)
    first = levels()
    assert np.array_equal(levels("nop"), first)
    assert_independent(levels(), first)
    levels = sensor(100, read_noise=80)
    assert_normal(first := levels(), 100, 2)
    assert_independent(levels("nop"), first)
    assert_independent(levels("nop", "push 1; row.pulse 1"), first)
    assert_normal(levels("nop", "push 0; row.pulse -3"), -300, 6)


def test_a_difference_has_the_shot_noise_of_the_light_between():
    values = sensor(100, shot=True)(f"{RESET}; {EXPOSE}; {MEM}; {EXPOSE}")
    assert (values.mean(), values.var()) == pytest.approx((100, 100 * QUIET.gain), rel=0.03)


@pytest.mark.parametrize(
    ("source", "deviation"), [({"prnu": 0.02}, 2), ({"dsnu": 40}, 1), ({"column_offset": 3}, 3)]
)
def test_fixed_patterns_stay(source, deviation):
    levels = sensor(100, **source)
    assert_normal(first := levels(), 100, deviation)
    assert np.array_equal(levels(), first)
    other_row = levels(pulses="push 1; row.pulse 1")
    assert np.array_equal(other_row, first) == ("column_offset" in source)
    assert_independent(sensor(100, seed=1, **source)(), first)


def test_mem_cancels_the_offset():
    levels = sensor(100, offset=200)
    assert_normal(levels(f"{RESET}; {EXPOSE}"), 100, 5)
    assert (levels() == 100).all()


def test_the_comparator_errs_once_a_conversion():
    levels = sensor(10, comparator_noise=2, black_level=7)
    assert_normal(first := levels(pulses="push 0; row.pulse 5; push 1; row.pulse 1"), 67, 2)
    assert_independent(levels(), first)


def test_dark_current():
    values = sensor(0, dark_current=50 / 40.96e-6, gain=1, shot=True)()
    assert (values.mean(), values.var()) == pytest.approx((50, 50), rel=0.03)


def test_memory_droops():
    levels = sensor(100, droop=2)
    levels(f"{FRAME}; {MEM}; {RESET}")
    levels.chip.wait(0.25)
    assert levels("nop") == pytest.approx(-100 * np.exp(-0.5), abs=0.01)


def test_clipping():
    assert (sensor(1000, full_well=8000)() == 200).all()
    with pytest.warns(ChipWarning, match="clips the charge of column 0"):
        assert (sensor(100, column_limit=250)(pulses="push 0; row.pulse -3") == -250).all()


@pytest.mark.parametrize("level", [0, 1, 30, 255, 9000, 32000])
def test_the_logarithmic_response(level):
    values = sensor(level, response="logarithmic", knee=35)()
    assert values == pytest.approx(35 * np.log1p(level / 35), abs=1 / 256)


def test_a_seed_gives_the_same_frames_everywhere(photograph, monkeypatch):
    def frames(isa, converter=adc.sar, seed=5):
        monkeypatch.setenv("VSOC_ISA", isa)
        noise = pickle.loads(pickle.dumps(Noise(seed=seed, response="logarithmic")))
        chip = VSoC(photograph, config=ChipConfig(rows=20, columns=333), noise=noise)
        skeleton = programmed(chip, converter)
        return np.array([skeleton.acquire_img() for _ in range(2)])

    expected = frames("scalar")
    assert not np.array_equal(*expected)
    assert not np.array_equal(frames("scalar", seed=6), expected)
    for isa in _core.available_isas():
        assert np.array_equal(frames(isa), expected)


def test_a_region_has_the_noise_of_the_whole(photograph):
    config = ChipConfig(rows=40, columns=200, noise=Noise(droop=0))
    whole, part = (programmed(VSoC(photograph, config=config)) for _ in range(2))
    part.set("roi", (70, 9), (50, 20))
    assert np.array_equal(part.acquire_img(), whole.acquire_img()[9:29, 70:120])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": -1}, "seed must be an integer from 0"),
        ({"seed": 1.5}, "seed must be an integer"),
        ({"gain": 0}, "gain must be a number from 1e-06"),
        ({"read_noise": -1}, "read_noise must be a number from 0"),
        ({"prnu": float("nan")}, "prnu must be a number from 0 to 1, not nan"),
        ({"dsnu": "3"}, "dsnu must be a number"),
        ({"response": "log"}, "'linear' or 'logarithmic', not 'log'"),
        ({"shot": 1}, "shot must be true or false"),
    ],
)
def test_impossible_noise(changes, message):
    with pytest.raises(Error, match=message):
        Noise(**changes)
