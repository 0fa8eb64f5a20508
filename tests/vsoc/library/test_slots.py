import numpy as np
import pytest
from helpers import programmed, refused

from vsoc import (
    ChipConfig,
    Error,
    Parameter,
    VSoC,
    adc,
    filters,
    iasm,
    matrix,
    pe,
    readout,
    simd,
    skeletons,
)

SCENE = np.random.default_rng(1).integers(0, 256, (10, 33), np.uint8)
ROI = skeletons.SimpleImgRead.roi


@pytest.fixture
def chip():
    return VSoC(SCENE, config=ChipConfig(rows=10, columns=33))


@pytest.mark.parametrize("limit", [-1, 200, 255], ids=["all", "some", "none"])
def test_emitted_values_have_their_positions(chip, limit):
    @simd.assign()
    def proc():
        if int(pe.pixel) > limit:
            pe.emit(pe.i8(pe.pixel))

    skeleton = programmed(chip, proc=proc)
    skeleton.set("roi", (2, 1), (31, 8))
    found = skeleton.acquire()
    rows, columns = np.nonzero(SCENE[1:9, 2:].astype(int) > limit)
    assert np.array_equal(found.y, rows + 1) and np.array_equal(found.x, columns + 2)
    assert found.values.dtype == np.int8
    assert np.array_equal(found.values, SCENE[found.y, found.x].view(np.int8))
    sparse = 6 * len(set(rows)) + 4 * len(rows)
    assert chip.stats.bytes_out == (8 * (4 + 32) if limit < 0 else sparse)
    with pytest.raises(Error, match=r"(?s)sends no image, because pe.emit.*acquire\(\)"):
        skeleton.acquire_img()


def test_a_histogram_of_a_whole_frame():
    scene = np.zeros((300, 300), np.uint8)
    scene[:10, :33] = SCENE
    chip, counts = (
        VSoC(scene, config=ChipConfig(rows=300, columns=300)),
        readout.array(256, bits=32),
    )

    @readout.assign()
    def row():
        for x in range(ROI.x, ROI.x + ROI.width):
            counts[readout.column(x)] += 1

    @readout.assign()
    def result():
        for count in counts:
            readout.send(count)

    skeleton, expected = (
        programmed(chip, ROW=row, RESULT=result),
        np.bincount(scene.flat, minlength=256),
    )
    for _ in range(2):
        found = skeleton.acquire()
        assert np.array_equal(found.sent, expected) and not found.values.size
    assert np.array_equal(chip.read(counts), expected) and expected[0] > 65536
    assert chip.stats.bytes_out == 2 * 4 * 256


def test_all_slots_at_once(chip):
    offset = pe.var(pe.u8)

    @simd.macro()
    def start():
        offset.value = pe.x

    @simd.assign()
    def proc():
        pe.pixel += offset
        if pe.x == pe.y:
            pe.emit(pe.below(pe.pixel), tag=255)

    @readout.assign()
    def row(y):
        readout.send(readout.column(y) - 300)

    @readout.assign()
    def result():
        readout.send(readout.i32(1) << 20)

    found = programmed(chip, proc=proc, FRAME_START=start, ROW=row, RESULT=result).acquire()
    image, diagonal = SCENE + np.arange(33, dtype=np.uint8), np.arange(10)
    assert found.sent.tolist() == [*image.diagonal().astype(int) - 300, 1 << 20]
    assert np.array_equal(found.values, image[np.minimum(diagonal + 1, 9), diagonal])
    assert found.x.tolist() == found.y.tolist() == list(range(10)) and set(found.tags) == {255}


def test_a_result_follows_the_image(chip):
    skeleton = programmed(chip, RESULT=readout.assign()(lambda: readout.send(-5)))
    found = skeleton.acquire()
    assert np.array_equal(skeleton.acquire_img(), SCENE)
    assert np.array_equal(found.values, SCENE[found.y, found.x]) and found.values.size == SCENE.size
    assert found.sent.tolist() == [-5]


@pytest.mark.parametrize("converter", [adc.sar, adc.single_slope], ids=lambda each: each.name)
@pytest.mark.parametrize("bits", [8, 9])
def test_a_signed_convolution(chip, converter, bits):
    @matrix.assign()
    def read(y):
        matrix.pulse(y + 1)
        matrix.pulse(y - 1, -1)

    skeleton = programmed(chip, converter(bits, signed=True), READ=read)
    skeleton.set("roi", (0, 1), (33, 8))
    frame, half = skeleton.acquire_img(), 1 << bits - 1
    assert frame.dtype == (np.int8 if bits == 8 else np.int16)
    assert np.array_equal(
        frame, np.clip(SCENE[2:].astype(int) - SCENE[:-2] << bits - 8, -half, half - 1)
    )


def test_the_pixel_has_the_type_that_the_adc_returns(chip):
    @simd.assign()
    def negative():
        return -pe.i16(adc.sar.convert())

    assert np.array_equal(programmed(chip, negative).acquire_img(), -SCENE.astype(np.int16))


def test_output_that_the_host_could_not_tell_apart(chip):
    emit = simd.assign()(lambda: pe.emit(pe.pixel))

    @readout.assign()
    def row():
        readout.send_bytes(0, 4)  # here

    with refused("could not tell this burst from what pe.emit()"):
        programmed(chip, proc=emit, ROW=row)
    with pytest.raises(Error, match="not what this skeleton sends"):
        programmed(chip, proc=emit, RESULT=readout.assign()(lambda: iasm("out", 1))).acquire()


def test_a_returned_pe_value_is_not_dropped(chip):
    with pytest.raises(Error, match="'PROC' has no use for the PE value"):
        programmed(chip, proc=simd.assign()(lambda: pe.pixel + 1))


def test_row_finds_the_pixels_that_are_not_zero_with_any_output(chip):
    @readout.assign()
    def count():
        readout.send(readout.hits(0, 33))
        readout.send(readout.next_hit(0, 33))

    sent = programmed(chip, proc=filters.Threshold(200), ROW=count).acquire().sent
    assert np.array_equal(sent[::2], (SCENE > 200).sum(axis=1))
    assert np.array_equal(sent[1::2], (SCENE > 200).argmax(axis=1))


def test_the_later_of_an_option_and_a_write_counts(chip):
    level = Parameter(1)

    @readout.assign()
    def send():
        readout.send(level)

    skeleton = programmed(chip, RESULT=send)
    skeleton.add_option("level", level)
    for _ in range(2):
        skeleton.set("level", 200)
        assert [frame.sent[0] for frame in skeleton.frames(2)] == [200, 200]
        chip.write(level, 10)
        assert [frame.sent[0] for frame in skeleton.frames(2)] == [10, 10]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("roi", (0, 0, 4, 4)), r'write set\("roi", \(x, y\), \(width, height\)\)'),
        (("exposure", 0.02), "a lower ChipConfig.clock_hz allows more"),
        (("exposure", "80us"), "must be a number, in seconds, not '80us'"),
    ],
)
def test_a_refused_option_says_what_to_try(chip, arguments, message):
    with pytest.raises(Error, match=message):
        skeletons.SimpleImgRead(chip).set(*arguments)
