import numpy as np
import pytest
from helpers import chip_for, programmed, slow_but

from vsoc import (
    ChipConfig,
    Error,
    Scene,
    VSoC,
    adc,
    convert_and_asm,
    matrix,
    pe,
    readout,
    simd,
    skeletons,
)

SCENE = np.random.default_rng(3).integers(0, 256, (40, 37), np.uint8)
SHUTTERS = [skeletons.SimpleImgRead, skeletons.GlobalShutter, skeletons.RollingShutter]
every_shutter = pytest.mark.parametrize("shutter", SHUTTERS)


def camera(shutter, scene=SCENE, converter=adc.sar, changes=None, **slots):
    chip = chip_for(scene, **changes or {})
    return programmed(chip, converter, skeleton=shutter(chip), **slots)


@pytest.mark.parametrize("shutter", slow_but(SHUTTERS[-1:], SHUTTERS))
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"matrix_divider": 7, "mailbox_depth": 1, "clock_hz": 3e6},
        {"simd_divider": 5, "nominal_exposure": 65536, "pe_registers": 2},
        {"pardout_divider": 40, "bus_words": 1, "fifo_words": 2, "nominal_exposure": 16},
    ],
    ids=["usual", "slow matrix", "slow simd", "slow port"],
)
def test_a_still_scene_comes_back_in_every_frame(shutter, changes):
    skeleton = camera(shutter, changes=changes)
    for x, y, width, height in (0, 0, 37, 40), (3, 30, 9, 10), (36, 39, 1, 1), (0, 7, 2, 2):
        skeleton.set("roi", (x, y), (width, height))
        for frame in skeleton.acquire(), *skeleton.frames(3), skeleton.acquire():
            assert np.array_equal(frame.image, SCENE[y : y + height, x : x + width])


@every_shutter
def test_options_change_between_frames(shutter):
    skeleton = camera(shutter, SCENE // 4, adc.sar(10))
    frames, nominal = skeleton.frames(), skeleton.exposure
    assert nominal == pytest.approx(40.96e-6)
    for times in 1, 3, 3, 0.25, 0.25, 255, 255:
        skeleton.set("exposure", times * nominal)
        assert np.array_equal(next(frames).image, np.minimum(SCENE // 4 * 4.0 * times, 1023))
    skeleton.set("exposure", None)
    for columns, rows in (2, 2), (1, 4), (16, 1), (1, 1):
        skeleton.set("binning", columns, rows)
        kept = (SCENE // 4 * 4)[: 40 // rows * rows, : 37 // columns * columns]
        charge = kept.reshape(40 // rows, rows, -1, columns).sum(axis=1) // rows
        for _ in range(2):
            assert np.array_equal(next(frames).image, np.floor(charge.mean(axis=2) + 0.5))


def test_positions_of_bins_are_in_the_matrix():
    @simd.assign()
    def emit():
        pe.emit(pe.pixel)

    for slots, columns in ({}, 2), ({"PROC": emit}, 1):
        skeleton = camera(skeletons.SimpleImgRead, **slots)
        skeleton.set("roi", (3, 5), (6, 13))
        skeleton.set("binning", columns, 4)
        frame = skeleton.acquire()
        assert sorted(set(frame.x)) == list(range(3, 9, columns))
        assert sorted(set(frame.y)) == [5, 9, 13]


@pytest.mark.parametrize("kind", [pe.u8, pe.i8, pe.u16, pe.i16], ids=repr)
def test_binned_columns_of_each_type(kind):
    @simd.assign()
    def stretched():
        return kind(pe.u16(adc.sar.convert()) * 255)

    skeleton = camera(skeletons.SimpleImgRead, converter=stretched)
    image = skeleton.acquire_img()
    skeleton.set("binning", 4, 1)
    binned = skeleton.acquire_img()
    assert binned.dtype == image.dtype
    assert np.array_equal(binned, np.floor(image[:, :36].reshape(40, 9, 4).mean(axis=2) + 0.5))


@every_shutter
def test_all_slots_work_alike(shutter):
    offset = pe.var(pe.i16)

    @matrix.assign()
    def read(y):
        matrix.pulse(min(y + 5, 39))
        matrix.pulse(max(y - 8, 0), -1)

    @simd.assign()
    def start():
        offset.value = pe.x

    @simd.assign()
    def proc():
        pe.emit(pe.below(pe.pixel) + offset)

    slots = {
        "READ": read,
        "FRAME_START": start,
        "FRAME_END": simd.assign()(lambda: pe.emit(offset, tag=1)),
        "ROW": readout.assign()(lambda y: readout.send(y)),
        "RESULT": readout.assign()(lambda: readout.send(-1)),
    }
    skeleton = camera(shutter, SCENE // 2, adc.sar(signed=True), proc=proc, **slots)
    half, y = (SCENE // 2).astype(int), np.arange(40)
    difference = half[np.minimum(y + 5, 39)] - half[np.maximum(y - 8, 0)]
    for top, height in (0, 40), (11, 20), (38, 2):
        skeleton.set("roi", (0, top), (37, height))
        rows = np.arange(top, top + height)
        for frame in skeleton.frames(3):
            expected = difference[np.minimum(rows + 1, rows[-1])] + np.arange(37)
            assert np.array_equal(frame.values[frame.tags == 0], expected.ravel())
            assert np.array_equal(frame.values[frame.tags == 1], range(37))
            assert frame.sent.tolist() == [*rows, -1]


def test_rolling_frames_overlap():
    scene = np.tile(SCENE // 64, (5, 1))
    periods = {}
    for shutter in SHUTTERS:
        skeleton = camera(shutter, scene, adc.single_slope)
        skeleton.set("exposure", 32 * skeleton.exposure)
        frames = list(skeleton.frames(3))
        assert all(np.array_equal(each.image, scene * 32) for each in frames)
        assert frames[1].stats.cycles == frames[2].stats.cycles
        periods[shutter.__name__] = frames[2].stats.seconds
    reading = 200 * skeleton.line_time
    assert skeleton.exposure > 0.8 * reading
    assert periods["RollingShutter"] == pytest.approx(reading, rel=0.01)
    assert periods["SimpleImgRead"] == pytest.approx(reading + skeleton.exposure, rel=0.01)
    assert periods["GlobalShutter"] < periods["SimpleImgRead"] - 0.9 * skeleton.line_time


@every_shutter
def test_a_frame_rate(shutter):
    skeleton = camera(shutter, changes={"matrix_divider": 3})
    skeleton.set("frame_rate", 0.3)  # a pause is no reason for the cycle limit
    first, *others = skeleton.frames(4)
    assert sum(each.stats.seconds for each in others) == pytest.approx(10, abs=1e-7)
    assert first.stats.seconds < 1e-3 and np.array_equal(others[-1].image, SCENE)


@every_shutter
def test_a_trigger(shutter):
    chip = chip_for(SCENE)
    skeleton = programmed(chip, skeleton=shutter(chip, trigger=15))
    frames = skeleton.frames()
    for _ in range(2):
        chip.gpio_in = 1
        with pytest.raises(Error, match="waits for a rising edge on pin 15"):
            skeleton.acquire()
        chip.gpio_in = 1 << 15
        assert np.array_equal(next(frames).image, SCENE)


def test_frame_difference():
    skeleton = camera(skeletons.FrameDifference, converter=adc.sar(signed=True))
    assert not skeleton.acquire_img().any()
    skeleton.chip.set_scene(SCENE[::-1])
    assert np.array_equal(
        skeleton.acquire_img(), np.clip(SCENE[::-1] - SCENE.astype(int), -128, 127)
    )
    assert not skeleton.acquire_img().any()
    skeleton.set("roi", (0, 0), (37, 20))
    skeleton.chip.set_scene(SCENE)
    assert not skeleton.acquire_img().any()


def test_the_static_timing_of_a_rolling_frame():
    skeleton = camera(skeletons.RollingShutter)
    cycles = convert_and_asm(skeleton).timing(skeleton).cycles
    assert cycles.low == cycles.high == skeleton.acquire().stats.cycles


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (
            ("line_time", 1e-5),
            "has no option 'line_time'; it has roi, exposure, binning, frame_rate",
        ),
        (("exposure", 4096), "must be from 1.6e-07 to 0.0104856 seconds, not 4096"),
        (("exposure", float("nan")), "not nan"),
        (("exposure", "long"), "not 'long'"),
        (("binning", 3), "1, 2, 4, 8 or 16 pixels, not 3"),
        (("binning", 16), "smaller than a bin of 16x16"),
        (("frame_rate", 0), "frames a second, not 0"),
    ],
)
def test_a_bad_option_changes_nothing(chip, option, message):
    skeleton = skeletons.GlobalShutter(chip)
    before = skeleton._settings
    with pytest.raises(Error, match=message):
        skeleton.set(*option)
    assert skeleton._settings == before


@every_shutter
@pytest.mark.parametrize("line_time", [None, 4e-6])
def test_a_moving_bar_shears_only_under_the_rolling_shutter(shutter, line_time):
    speed, columns = 2e5, np.arange(200)  # in columns a second

    def bar(seconds):
        return np.tile(np.clip(6 - abs(columns - 20 - speed * seconds), 0, 1), (48, 1))

    chip = VSoC(Scene(bar, rate=2e6), config=ChipConfig(rows=48, columns=200))
    skeleton, predicted = programmed(chip, skeleton=shutter(chip)), 0
    if shutter is skeletons.RollingShutter:
        skeleton.set("line_time", line_time)
        assert line_time is None or skeleton.line_time == pytest.approx(line_time)
        predicted = speed * skeleton.line_time
        assert predicted * 48 > 5
    for frame in skeleton.frames(2):  # the bar moves 0.1 columns from one picture to the next
        middles = frame.image @ columns / frame.image.sum(axis=1)
        assert middles - middles[0] == pytest.approx(predicted * np.arange(48), abs=0.1)
