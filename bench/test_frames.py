"""Whole 1024x1024 frames, what the counters cost, and memory over many frames."""

import statistics
import timeit
from pathlib import Path

import numpy as np
import pytest
from skimage import data

from vsoc import ChipConfig, Noise, Scene, VSoC, _core, adc, convert_and_asm, pe, simd, skeletons
from vsoc.chip import runtime_of
from vsoc.support.video import Frame, write_video

PHOTOGRAPH = np.ascontiguousarray(data.retina()[193:1217, 193:1217, 1])
SOLARISED = np.where(PHOTOGRAPH > 128, 255 - PHOTOGRAPH, PHOTOGRAPH)
VECTOR_ISAS = _core.available_isas()[:0:-1] or ["scalar"]  # the default first


@simd.assign()
def solarise():
    if pe.pixel > 128:
        pe.pixel = 255 - pe.pixel


@simd.assign()
def own_adc():
    code = pe.u8(0)
    pe.drain(16)
    while pe.compare() and code < 255:
        code += 1
        pe.drain(16)
    return code


FRAMES = {
    "single-slope": ({"ADC": adc.single_slope}, PHOTOGRAPH, 60),
    "SAR": ({"ADC": adc.sar}, PHOTOGRAPH, 60),
    "SAR and solarising": ({"ADC": adc.sar, "PROC": solarise}, SOLARISED, None),
    "a user's `while` ADC": ({"ADC": own_adc}, PHOTOGRAPH, None),
    "single-slope with noise": ({"ADC": adc.single_slope}, PHOTOGRAPH, 250),
    "SAR with noise": ({"ADC": adc.sar}, PHOTOGRAPH, 250),
    "single-slope, stepped": ({"ADC": adc.single_slope}, PHOTOGRAPH, None),
}


def programmed(chip, slots):
    skeleton = skeletons.SimpleImgRead(chip)
    for slot, function in slots.items():
        skeleton.reg_slot(slot, function)
    chip.program(convert_and_asm(skeleton))
    return skeleton


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.parametrize("isa", VECTOR_ISAS)
def test_frame(in_yardsticks, monkeypatch, isa, name):
    slots, expected, target = FRAMES[name]
    if isa != VECTOR_ISAS[0] and not target:
        pytest.skip("shown for the default vectors only")
    monkeypatch.setenv("VSOC_ISA", isa)
    chip = VSoC(PHOTOGRAPH, noise=Noise(seed=1) if "noise" in name else None)
    runtime_of(chip).simulator.native.set_fast_forward("stepped" not in name)
    skeleton = programmed(chip, slots)
    error = np.std(skeleton.acquire_img() - expected.astype(int))
    assert 1 < error < 3 if chip.config.noise else error == 0
    assert abs(skeleton.acquire_img().mean() - expected.mean()) <= 0.6 * bool(chip.config.noise)
    in_yardsticks(
        skeleton.acquire_img,
        PHOTOGRAPH,
        rounds=40,
        labels=[name, isa, f"{chip.stats.cycles // 2:,}"],
        target=target if isa == VECTOR_ISAS[0] else None,
    )


@pytest.mark.parametrize("name", ["single-slope", "SAR"])
def test_counters(benchmark, add_row, name):
    """The counts behind `stats` are always kept. This is the cost of reading them, and of more."""
    chip = VSoC(PHOTOGRAPH)
    skeleton = programmed(chip, FRAMES[name][0])

    def time(frame=skeleton.acquire_img):
        return timeit.timeit(frame, number=2)

    def time_within(watching):
        with watching:
            skeleton.acquire_img()
            return time()

    contenders = {
        "plain": time,
        "stats": lambda: time(lambda: (skeleton.acquire_img(), chip.stats)),
        "profile": lambda: time_within(chip.profile()),
    }
    rounds = []
    benchmark.pedantic(lambda: rounds.append([each() for each in contenders.values()]), rounds=150)
    extras = [statistics.median(each[i] / each[0] - 1 for each in rounds) for i in (1, 2)]
    head = "Frame", "Target", "Reading `stats`", "`profile()`"
    add_row(head, [name, "under 5%", *(f"{extra:+.1%}" for extra in extras)])


def resident_megabytes():
    status = Path("/proc/self/status")
    if not status.exists():
        pytest.skip("needs Linux")
    return int(status.read_text().partition("VmRSS:")[2].split()[0]) / 1024


@pytest.mark.parametrize("kind", ["still", "video", "function"])
def test_memory(benchmark, add_row, tmp_path, kind):
    pictures = [np.roll(PHOTOGRAPH[::8, ::8], shift, axis=1) for shift in range(50)]
    write_video(tmp_path / "clip.mkv", map(Frame, pictures))
    scene = {
        "still": pictures[0],
        "video": Scene(tmp_path / "clip.mkv", rate=200, end="loop"),
        "function": Scene(lambda seconds: pictures[int(seconds * 1e5) % 50], rate=1e5),
    }[kind]
    chip = VSoC(scene, config=ChipConfig(rows=128, columns=128), noise=Noise())
    skeleton = programmed(chip, {"ADC": adc.single_slope})

    def after(frames):
        timeit.timeit(skeleton.acquire_img, setup="import gc; gc.enable()", number=frames)
        return resident_megabytes()

    before = after(200)
    growth = benchmark.pedantic(after, (10_000,), rounds=1) - before
    assert chip.stats.frames == 10_200
    add_row(("Scene", "Frames", "Growth of the process, MB"), [kind, "10,000", f"{growth:.1f}"])
