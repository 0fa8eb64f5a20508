import gc
import threading

import cv2
import numpy as np
import pytest
from helpers import programmed, slow_but
from PIL import Image

from vsoc import (
    ChipConfig,
    Error,
    VSoC,
    adc,
    convert,
    convert_and_asm,
    iasm,
    matrix,
    pe,
    simd,
    skeletons,
)

both_adcs = pytest.mark.parametrize("converter", [adc.single_slope, adc.sar], ids=lambda a: a.name)


def frame_cost(skeleton):
    before = skeleton.chip.stats
    skeleton.acquire_img()
    return skeleton.chip.stats - before


def test_figure_8(photograph, tmp_path):
    Image.fromarray(photograph).save(tmp_path / "photo.png")
    chip = VSoC(scene=str(tmp_path / "photo.png"))

    @simd.assign()
    def my_proc():
        if pe.pixel > 128:
            pe.pixel = 255 - pe.pixel

    skel = skeletons.SimpleImgRead(chip)
    skel.reg_slot("ADC", adc.single_slope)
    skel.reg_slot("PROC", my_proc)
    chip.program(convert_and_asm())
    skel.set("roi", (0, 0), (1024, 1024))
    img = cv2.erode(skel.acquire_img(), np.ones((5, 5), np.uint8))

    assert (photograph > 128).any()
    solarised = np.where(photograph > 128, 255 - photograph, photograph)
    assert np.array_equal(img, cv2.erode(solarised, np.ones((5, 5), np.uint8)))
    assert chip.stats.bytes_out == 1024 * 1024
    assert chip.stats.seconds == chip.stats.cycles / 100e6
    assert 0 < chip.stats.stalls["readout"] < chip.stats.cycles
    assert "1,048,576 bytes out" in str(chip.stats)


@both_adcs
def test_every_grey_level(isa, chip, converter):
    assert programmed(chip, converter).acquire_img().tolist() == [list(range(256))]


@both_adcs
def test_a_photograph_bit_for_bit(photograph, converter):
    skeleton = programmed(VSoC(photograph), converter)
    first, second = skeleton.acquire_img(), skeleton.acquire_img()
    assert first.dtype == np.uint8 and first.flags.writeable and first.flags.c_contiguous
    assert np.array_equal(first, photograph) and np.array_equal(second, photograph)
    assert not np.shares_memory(first, second)


@both_adcs
@pytest.mark.parametrize("bits", slow_but([1, 10], range(1, 11)))
def test_precision(converter, bits):
    scene = np.arange(65536, dtype=np.uint16).reshape(16, 4096)
    chip = VSoC(scene, config=ChipConfig(rows=16, columns=4096))
    frame = programmed(chip, converter(bits=bits)).acquire_img()
    assert frame.dtype == (np.uint8 if bits <= 8 else np.uint16)
    assert np.array_equal(frame, scene >> 16 - bits)


def test_cycles_on_the_chip():
    def cycles_a_row(
        converter,
    ):  # with all that the skeleton adds, and too narrow to wait for output
        skeleton = programmed(VSoC(config=ChipConfig(rows=2, columns=8)), converter)
        two = frame_cost(skeleton).cycles
        skeleton.set("roi", (0, 0), (8, 1))
        return two - frame_cost(skeleton).cycles

    assert cycles_a_row(adc.single_slope) - cycles_a_row(adc.single_slope(7)) == 3 * 128
    assert cycles_a_row(adc.single_slope) <= 4 * 255
    assert cycles_a_row(adc.single_slope(10)) - cycles_a_row(adc.single_slope(9)) == 4 * 512
    assert cycles_a_row(adc.sar) <= 64


def test_conversion_overlaps_readout():
    chip = VSoC()
    slope, sar = (frame_cost(programmed(chip, each)) for each in (adc.single_slope, adc.sar))
    on_the_wire = 1024 * 1024 // 4
    assert on_the_wire < sar.cycles < on_the_wire + 4096 + 200
    assert 2.9 * sar.cycles < slope.cycles < 1024 * 780


def test_the_adc_is_only_a_program(chip):
    @simd.assign()
    def uneven_steps():
        pe.pixel = 0
        for step in range(1, 20):
            iasm("col.drain\n col.compare\n pe.adc r0, r0, 0", step * 16)

    thresholds = np.cumsum(range(1, 20))
    row = programmed(chip, uneven_steps).acquire_img()[0]
    assert np.array_equal(row, np.searchsorted(thresholds, range(256), side="right"))


@pytest.mark.parametrize("bits", [8, 10])
def test_regions_need_no_reprogramming(photograph, bits):
    skeleton = programmed(VSoC(photograph), adc.sar(bits))
    for x, y, width, height in [
        (1023, 1023, 1, 1),
        (3, 500, 129, 7),
        (64, 0, 128, 2),
        (0, 9, 1, 5),
    ]:
        skeleton.set("roi", (x, y), np.array([width, height]))
        expected = photograph[y : y + height, x : x + width].astype(int) << bits - 8
        assert np.array_equal(skeleton.acquire_img(), expected)
    assert frame_cost(skeleton).bytes_out == 2 * 5


def test_a_bad_region_changes_nothing(chip):
    skeleton = programmed(chip)
    for values, message in [
        (((1, 0), (256, 1)), "outside the 256x1 matrix"),
        (((0, -1), (5, 1)), "outside the 256x1 matrix"),
        (((0, 0), (0, 1)), "is empty"),
        (((0, 0), (1.5, 1)), "in integers"),
        ((0, 0), "in integers"),
        ((0, 0, 5, 1), "takes origin, size"),
    ]:
        with pytest.raises(Error, match=message):
            skeleton.set("roi", *values)
        assert skeleton.acquire_img().shape == (1, 256)


@pytest.mark.parametrize(
    "changes",
    [
        {"matrix_divider": 7},
        {"simd_divider": 3, "readout_divider": 2},
        {"pardout_divider": 5, "bus_words": 1, "fifo_words": 2},
        {"nominal_exposure": 16, "pe_registers": 2},
    ],
)
@pytest.mark.slow
def test_other_chips_give_the_same_pixels(photograph, changes):
    scene = photograph[500:509, 300:401]
    standard, changed = (
        VSoC(scene, config=ChipConfig(rows=9, columns=101, **each)) for each in ({}, changes)
    )
    for each in (standard, changed):
        assert np.array_equal(programmed(each).acquire_img(), scene)
    assert standard.stats.cycles != changed.stats.cycles


def test_a_new_scene(chip):
    skeleton = programmed(chip)
    skeleton.acquire_img()
    chip.set_scene(np.full((1, 256), 9, np.uint8))
    assert (skeleton.acquire_img() == 9).all()


def test_two_chips_and_many_threads(photograph):
    scenes = [photograph, photograph[::-1]]
    both = [programmed(VSoC(scene)) for scene in scenes]
    right = []

    def work(index):
        right.append(np.array_equal(both[index].acquire_img(), scenes[index]))

    threads = [threading.Thread(target=work, args=(index % 2,)) for index in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert right == [True] * 8


@pytest.mark.slow
def test_the_last_skeleton_is_the_default(chip):
    first = programmed(chip)
    skeletons.SimpleImgRead(chip).reg_slot("ADC", adc.single_slope)
    gc.collect()
    assert "push 255" in convert() and "push 255" not in convert(first)
    assert all(f"[main:{name}]" in convert() for name in ("matrix", "simd", "readout"))


def test_a_stale_program_is_refused(chip):
    skeleton = skeletons.SimpleImgRead(chip)
    skeleton.reg_slot("ADC", adc.sar)
    with pytest.raises(Error, match="does not hold the program"):
        skeleton.acquire_img()
    chip.program(convert_and_asm())
    skeleton.reg_slot("ADC", adc.sar(bits=6))
    with pytest.raises(Error, match="does not hold the program"):
        skeleton.acquire_img()


def test_a_missing_mandatory_slot(chip):
    skeletons.SimpleImgRead(chip)
    with pytest.raises(Error, match="the mandatory slot 'ADC' of SimpleImgRead is empty"):
        convert_and_asm()


def test_misuse_of_slots_and_options(chip):
    skeleton = skeletons.SimpleImgRead(chip)
    for action, message in [
        (
            lambda: skeleton.reg_slot("proc", print),
            "it has ADC, PROC, .*\nhint: did you mean 'PROC'",
        ),
        (lambda: skeleton.reg_slot("PROC", print), "print is not assigned"),
        (lambda: skeleton.reg_slot("PROC", matrix.assign()(lambda: 0)), "assigned to matrix"),
        (lambda: skeleton.reg_slot("PROC", simd.assign()(lambda x, y: x)), "only pe.pixel"),
        (lambda: skeleton.reg_slot("PROC", adc.sar), "belongs in the slot 'ADC'"),
        (lambda: skeleton.set("gain", 2), "no option 'gain'; it has roi"),
        (lambda: adc.sar(bits=11), "1 to 10 bits, not 11"),
        (lambda: skeletons.SimpleImgRead(None), "needs a VSoC"),
        (lambda: chip.program(convert([simd.assign()(lambda: 0)])), "machine code, not str"),
    ]:
        with pytest.raises(Error, match=message):
            action()
