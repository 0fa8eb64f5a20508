"""Scenes that change: functions of time and videos."""

from fractions import Fraction

import numpy as np
import pytest
from helpers import programmed, refused
from PIL import Image

from vsoc import ChipConfig, Error, Scene, VSoC, assemble
from vsoc.chip import runtime_of
from vsoc.support.video import Frame, write_video

SMALL = ChipConfig(rows=8, columns=16)
ROLLING = """
[:matrix] .import "asip_matrix"
[main:matrix] {
  push 8
  loop {
    index
    push 1
    push 64
    row.expose.for
    wait 996
  }
  row.wait
  push 8
  loop {
    index
    row.pulse 1
  }
  ret
}
"""


def flat(level):
    return np.full((8, 16), level, np.uint8)


def levels_seen(chip, count, pause=0.04):
    skeleton, levels = programmed(chip), []
    for _ in range(count):
        levels.append(skeleton.acquire_img()[0, 0])
        chip.wait(pause)
    return levels


@pytest.fixture
def clip(tmp_path):
    write_video(tmp_path / "clip.mkv", [Frame(flat(level)) for level in (10, 20, 30)])
    return tmp_path / "clip.mkv"


def test_a_frame_is_the_mean_over_its_exposure():
    chip = VSoC(lambda t: flat(200 * (t < 1024e-8)), config=SMALL)
    assert (programmed(chip).acquire_img() == 49).all()  # the exposure starts a few cycles late


def test_each_row_sees_its_own_time_and_each_picture_is_made_once():
    times = []

    def moving_column(t):
        times.append(t)
        return np.where(np.arange(16) == int(t * 1e5), flat(4), 0)

    chip = VSoC(Scene(moving_column, rate=1e6), config=SMALL)
    chip.program(assemble(ROLLING))
    chip.run()
    cycles_lit = runtime_of(chip).simulator.native.look_inside()["charge"] * 4096 / (4 * 256)
    assert cycles_lit.tolist() == pytest.approx([995, *[1024] * 7, 29, *[0] * 7], abs=8)
    assert times == pytest.approx(np.arange(0.5, 81) * 1e-6)


def test_light_that_nobody_gathers_is_not_asked_for():
    times = []
    chip = VSoC(lambda t: times.append(t) or flat(9), config=SMALL)
    assert levels_seen(chip, 2, pause=1000) == [9, 9]
    assert len(times) <= 2 * (4096 // 128 + 1)


def test_time_follows_the_clock():
    config = ChipConfig(rows=8, columns=16, clock_hz=1e6)
    assert levels_seen(VSoC(lambda t: flat(int(t)), config=config), 3, pause=5) == [0, 5, 10]


def test_a_failing_function_is_named_and_the_chip_goes_on():
    def scene(t):
        return flat(6 // (t > 1))  # here

    chip = VSoC(scene, config=SMALL)
    skeleton = programmed(chip)
    with refused("the scene's function raised ZeroDivisionError at t = 6.4e-07 s"):
        skeleton.acquire_img()
    chip.wait(1)
    assert (skeleton.acquire_img() == 6).all()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda t: None, "returned None at t ="),
        (lambda t: 5, "must be an array or a file's path, not int"),
        (lambda t: np.full((2, 2), 7.0), r"the scene at t = \S+ s has values from 7.0"),
        (lambda: flat(1), "called with the simulated time"),
    ],
)
def test_bad_functions(function, message):
    with pytest.raises(Error, match=message):
        programmed(VSoC(function, config=SMALL)).acquire_img()


def test_a_scene_cannot_run_its_own_chip():
    chip = VSoC(lambda t: chip.run(), config=SMALL)
    with pytest.raises(Error, match="cannot operate the chip"):
        programmed(chip).acquire_img()


def test_a_video_plays_in_simulated_time_from_when_it_is_set(clip):
    chip = VSoC(config=SMALL)
    chip.wait(7)
    chip.set_scene(clip)
    assert levels_seen(chip, 6, pause=0.021) == [10, 10, 20, 20, 30, 30]


def test_a_video_s_own_times_count(tmp_path):
    frames = [Frame(flat(tenths), Fraction(tenths, 10)) for tenths in (5, 6, 9)]
    write_video(tmp_path / "uneven.mkv", frames)
    assert levels_seen(VSoC(tmp_path / "uneven.mkv", config=SMALL), 5, 0.1) == [5, 6, 6, 6, 9]


def test_the_end_of_a_video(clip):
    assert levels_seen(VSoC(Scene(clip, end="hold"), config=SMALL), 5) == [10, 20, 30, 30, 30]
    looping = VSoC(Scene(clip, end="loop", rate=1), config=SMALL)
    assert levels_seen(looping, 5, pause=2) == [10, 30, 20, 10, 30]
    chip = VSoC(clip, config=SMALL)
    assert levels_seen(chip, 3) == [10, 20, 30]
    for _ in range(2):
        with pytest.raises(Error, match=r"clip.mkv' has ended, after 0.12 s") as caught:
            levels_seen(chip, 1)
        assert isinstance(caught.value, EOFError)
    chip.set_scene(clip)
    assert levels_seen(chip, 1) == [10]


def test_a_folder_is_a_video(tmp_path):
    for level in (2, 9, 10):
        Image.fromarray(flat(level)).save(tmp_path / f"{level}.png")
    assert levels_seen(VSoC(tmp_path, config=SMALL), 3) == [2, 9, 10]


def test_a_bad_video_leaves_the_old_scene(tmp_path):
    (tmp_path / "bad.mp4").write_text("no video")
    chip = VSoC(flat(3), config=SMALL)
    with pytest.raises(Error, match=r"cannot read the video .*bad.mp4"):
        chip.set_scene(tmp_path / "bad.mp4")
    assert levels_seen(chip, 1) == [3]


def test_light_beyond_white():
    radiance = np.tile(2.0 ** np.arange(-1, 15), (8, 1))
    chip = VSoC(Scene(radiance, white=1), config=SMALL)
    chip.program(assemble(ROLLING.replace("push 64", "push 1")))
    chip.run()
    assert np.array_equal(
        runtime_of(chip).simulator.native.look_inside()["charge"] // 8, 255 * radiance[0] // 1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"white": 0}, "white must be a number"),
        ({"white": 1e-3}, "must lie from 0 to 32768 times white"),
        ({"rate": -1}, "rate must be a number"),
        ({"rate": 25}, "a still scene has no rate"),
        ({"end": "stop"}, "'error', 'hold' or 'loop', not 'stop'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(Error, match=message):
        VSoC(Scene(flat(99), **options), config=SMALL)


@pytest.mark.parametrize("name", ["stack.tif", "animation.png", "animation.gif"])
def test_a_file_of_several_pictures_is_a_video(tmp_path, name):
    first, *rest = (Image.fromarray(flat(level)) for level in (2, 9, 10))
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=40)
    assert levels_seen(VSoC(tmp_path / name, config=SMALL), 3) == [2, 9, 10]


def test_the_last_frame_lasts_as_long_as_it_states(tmp_path):
    frames = [Frame(flat(1), Fraction(0)), Frame(flat(2), Fraction(1, 25), duration=Fraction(1))]
    write_video(tmp_path / "a.mkv", frames)
    assert levels_seen(VSoC(tmp_path / "a.mkv", config=SMALL), 3, 0.5) == [1, 2, 2]


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (None, "cv2.imread"),
        (Scene(None, white=1), "cv2.imread"),
        (np.ma.masked_equal([[1, 2]], 2), "mask"),
        ([np.ma.masked_equal([1, 2], 2)], "mask"),
        (iter([np.zeros((2, 2))]), "must be an array"),
    ],
)
def test_what_is_no_picture_is_no_scene(scene, message):
    with pytest.raises(Error, match=message):
        VSoC(scene, config=SMALL)
    with pytest.raises(Error, match=message):
        VSoC(config=SMALL).set_scene(scene)
