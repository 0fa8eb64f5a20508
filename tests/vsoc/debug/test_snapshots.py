import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest
from generators.random_loops import random_chip
from helpers import chip_for, programmed
from oracles.chip_states import native_state

from vsoc import Error, Noise, Scene, Snapshot, VSoC, _core, adc, assemble, readout, skeletons
from vsoc.sim.egi import Egi
from vsoc.support.video import Frame, write_video

SCENE = np.random.default_rng(5).integers(0, 256, (12, 70), np.uint8)
frames_so_far = readout.var(keep=True)


@readout.assign()
def count_frame():
    frames_so_far.value += 1


def moving(seconds):
    return np.roll(SCENE, int(seconds * 1e6), axis=1)


def camera(scene, config, shutter=skeletons.RollingShutter):
    chip = VSoC(scene, config=config)
    return programmed(chip, adc.single_slope, skeleton=shutter(chip), RESULT=count_frame)


@pytest.mark.parametrize("noise", [None, Noise(2)])
@pytest.mark.parametrize("scene", [SCENE, moving], ids=["still", "moving"])
def test_a_file_from_within_a_frame_ends_it_on_another_chip(tmp_path, scene, noise):
    first, plain = (camera(scene, chip_for(SCENE, noise).config) for _ in range(2))
    expected = [plain.acquire_img() for _ in range(3)]
    first.acquire_img()
    debugger = first.chip.debug(first.acquire_img)
    debugger.advance(7777)
    first.chip.snapshot().save(tmp_path / "a.snapshot")
    debugger.resume()
    assert np.array_equal(debugger.result, expected[1])

    snapshot = Snapshot.load(tmp_path / "a.snapshot")
    second = camera(scene, snapshot.config)
    debugger = second.chip.debug(second.acquire_img)
    second.chip.restore(snapshot)
    assert debugger.cycle == snapshot.cycle
    debugger.resume()
    assert np.array_equal([debugger.result, second.acquire_img()], expected[1:])
    assert (second.chip.stats, second.chip.read(frames_so_far)) == (plain.chip.stats, 3)


def test_going_back_between_frames_of_a_video(tmp_path):
    write_video(tmp_path / "a.mkv", (Frame(np.roll(SCENE, n)) for n in range(20)))
    skeleton = camera(SCENE, chip_for(SCENE, Noise(1)).config, skeletons.SimpleImgRead)
    chip = skeleton.chip
    skeleton.acquire_img()
    chip.set_scene(Scene(tmp_path / "a.mkv", rate=1e4))
    chip.gpio_in = 5
    snapshot = chip.snapshot()
    frames = [skeleton.run() for _ in range(3)]
    chip.gpio_in = 0
    chip.restore(snapshot)
    assert (chip.read(frames_so_far), chip.gpio_in) == (1, 5)
    assert np.array_equal([skeleton.run() for _ in range(3)], frames)


@pytest.mark.parametrize("rate", [None, 3000])
@pytest.mark.parametrize(
    "shutter", [skeletons.GlobalShutter, skeletons.RollingShutter, skeletons.FrameDifference]
)
@pytest.mark.parametrize("is_streaming", [False, True], ids=["single", "streaming"])
def test_going_back_several_frames_repeats_them(tmp_path, shutter, rate, is_streaming):
    chip = VSoC(moving, config=chip_for(SCENE, Noise(3)).config)
    converter = adc.sar(signed=shutter is skeletons.FrameDifference)
    skeleton = programmed(chip, converter, skeleton=shutter(chip))
    skeleton.set("frame_rate", rate)
    frames = skeleton.frames() if is_streaming else iter(skeleton.acquire, None)
    next(frames)
    chip.snapshot().save(tmp_path / "a")
    first = [next(frames) for _ in range(3)]
    chip.restore(Snapshot.load(tmp_path / "a"))
    again = [next(frames) for _ in range(3)]
    assert [each.stats for each in again] == [each.stats for each in first]
    assert np.array_equal([each.image for each in again], [each.image for each in first])


def test_a_frame_that_is_finished_again_has_its_own_cost(tmp_path):
    skeleton = camera(SCENE, chip_for(SCENE).config)
    skeleton.acquire()
    with skeleton.chip.debug(skeleton.acquire) as first:
        first.advance(5000)
        skeleton.chip.snapshot().save(tmp_path / "a")
        first.resume()
    skeleton.acquire()
    with skeleton.chip.debug(skeleton.acquire) as again:
        skeleton.chip.restore(Snapshot.load(tmp_path / "a"))
        again.resume()
    assert again.result.stats == first.result.stats


def test_going_back_to_a_breakpoint_and_on_to_the_next():
    skeleton = camera(SCENE, chip_for(SCENE).config)
    with skeleton.chip.debug(skeleton.acquire_img) as debugger:
        debugger.break_at(adc.single_slope)
        debugger.resume()
        snapshot = skeleton.chip.snapshot()
        onwards = debugger.resume(), debugger.cycle
        skeleton.chip.restore(snapshot)
        assert np.array_equal(debugger.charge, SCENE[0])
        assert (debugger.resume(), debugger.cycle) == onwards


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_go_on_in_a_new_chip(seed):
    config, programs = random_chip(random.Random(seed))
    light = np.random.default_rng(seed).integers(0, 65536, (config.rows, config.columns), np.uint32)

    def new_chip():
        chip = _core.Chip(config)
        for asip, words in programs.items():
            Egi(chip).write(asip, "program", *words)
        return chip

    chip, stop = new_chip(), "cycle_limit"
    chip.show(light, 0, None)
    Egi(chip).write(None, "start", 7)
    while stop == "cycle_limit":
        other = new_chip()
        other.restore(chip.save())
        other.show(light, 0, None)
        cycles = 37 + chip.now() // 2
        stop = chip.run(cycles)
        assert other.run(cycles) == stop
        assert native_state(chip, config) == native_state(other, config)
        assert np.array_equal(chip.collect(), other.collect())


def test_a_snapshot_that_does_not_fit_changes_nothing():
    skeleton = programmed(chip := chip_for(SCENE))
    between = chip.snapshot()
    with chip.debug(skeleton.acquire_img):
        within = chip.snapshot()
        with pytest.raises(Error, match="between runs"):
            chip.restore(between)
    for target, snapshot, message in [
        (chip, within, "within a run"),
        (chip, "a.snapshot", "Snapshot.load"),
        (chip_for(SCENE, fifo_words=8), between, "differs in fifo_words"),
        (chip_for(SCENE), between, "another program"),
    ]:
        with pytest.raises(Error, match=message):
            target.restore(snapshot)
    with chip.trace(), pytest.raises(Error, match="during a trace"):
        chip.restore(between)
    assert np.array_equal(skeleton.acquire_img(), SCENE)


def with_head(**changes):
    return {"snapshot.json": lambda old: json.dumps(json.loads(old) | changes)}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (with_head(version=2), "of version 2, and this vsoc reads version 1"),
        (with_head(format="other"), "another format"),
        (with_head(scene_start=-1), "its scene_start is -1"),
        (with_head(last_frame=[1e18, None, ""]), "its last_frame is"),
        (with_head(last_frame=[None, [1, 2], ""]), "its last_frame is"),
        (with_head(last_frame=3), "its last_frame is 3"),
        (with_head(variables={"readout:0": [["a"], 1]}), "damaged: impossible variable"),
        ({"snapshot.json": lambda old: "{"}, "is no snapshot"),
        ({"state.bin": lambda old: old[:-1]}, "damaged: impossible length"),
        ({"state.bin": lambda old: old + b"0"}, "damaged: impossible length"),
        ({"state.bin": lambda old: old[:80] + b"\xff" * 4 + old[84:]}, "program counter"),
    ],
)
def test_damaged_files(tmp_path, changes, message):
    skeleton = camera(SCENE, chip_for(SCENE).config)
    skeleton.chip.snapshot().save(tmp_path / "good")
    skeleton.acquire_img()
    with zipfile.ZipFile(tmp_path / "good") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        for name in good.namelist():
            bad.writestr(name, changes.get(name, bytes)(good.read(name)))
    before = skeleton.chip.snapshot()
    with pytest.raises(Error, match=message):
        skeleton.chip.restore(Snapshot.load(tmp_path / "bad"))
    assert skeleton.chip.snapshot() == before


def test_a_file_that_is_cut_short(tmp_path, chip):
    chip.snapshot().save(path := tmp_path / "a")
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(Error, match="is no snapshot, or is damaged"):
        Snapshot.load(path)


STORED_PROGRAM = """[:matrix] .import "asip_matrix"
[:simd] .import "asip_simd"
[main:matrix] {
  push 0; push 2; push 128; row.expose.for
  row.wait
  push 1; row.pulse 2
  sync simd
  ret
}
[main:simd] {
  pe.mov r3, 77
  sync matrix
  ret
}""".replace("; ", "\n")


def test_a_stored_file_of_version_1():
    """It was saved in cycle 2,052, between the exposure and the pulse, of SCENE[:2, :5]."""
    snapshot = Snapshot.load(Path(__file__).with_name("version-1.snapshot"))
    chip = VSoC(np.zeros((2, 5)), config=snapshot.config)
    chip.program(assemble(STORED_PROGRAM))
    debugger = chip.debug()
    chip.restore(snapshot)
    assert (debugger.cycle, debugger.position("simd").state) == (2052, "barrier")
    debugger.resume()
    assert np.array_equal(debugger.charge, SCENE[1, :5])
    assert debugger.registers[3].tolist() == [77] * 5
