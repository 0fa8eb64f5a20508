import numpy as np
import pytest
from helpers import chip_for, programmed, refused, slow_but

from vsoc import Error, VSoC, adc, pe, readout, simd, skeletons

RANDOM = np.random.default_rng(2)


def sending(chip, output, converter=adc.sar, **slots):
    return programmed(
        chip, converter, skeleton=skeletons.SimpleImgRead(chip, output=output), **slots
    )


def test_a_binary_result_is_small():
    chip, raw = VSoC(), 1024 * 1024
    scattered, clustered = np.zeros((2, 1024, 1024), np.uint8)
    scattered.flat[RANDOM.choice(raw, 1049, replace=False)] = 255
    clustered.flat[5000:6049] = 255
    one_a_row = 255 * np.eye(1024, dtype=np.uint8)  # the dearest case
    for output, share in ("packed", 8), ("sparse", 100):
        skeleton = sending(chip, output)
        for scene in scattered, clustered, one_a_row:
            chip.set_scene(scene)
            frame = skeleton.acquire()
            assert np.array_equal(frame.image, scene) and frame.image.dtype == np.uint8
            assert np.array_equal(np.c_[frame.y, frame.x], np.argwhere(scene))
            assert frame.stats.bytes_out <= raw / share


@pytest.mark.parametrize("output", slow_but(["sparse"], ["dense", "packed", "sparse"]))
@pytest.mark.parametrize(
    "converter", [adc.sar, adc.sar(10), adc.sar(signed=True)], ids=["u8", "u16", "i8"]
)
def test_every_density_and_width(output, converter):
    scene = RANDOM.integers(1, 128, (12, 70), np.uint8)
    scene[RANDOM.random(scene.shape) >= np.linspace(0, 1, 12)[:, None]] = 0
    negate = simd.assign()(lambda v: -v if converter.signed else v)
    result = readout.assign()(lambda: readout.send(-1))
    skeleton = sending(chip_for(scene), output, converter, proc=negate, RESULT=result)
    image = (scene.astype(int) << converter.bits - 8) * (-1 if converter.signed else 1)
    image = 255 * (image != 0) if output == "packed" else image
    for x, y, width, height in (0, 0, 70, 12), (3, 2, 33, 10), (69, 11, 1, 1), (5, 0, 16, 3):
        skeleton.set("roi", (x, y), (width, height))
        frame = skeleton.acquire()
        assert np.array_equal(frame.image, image[y : y + height, x : x + width])
        assert np.array_equal(frame.values, image[frame.y, frame.x])
        assert len(frame.values) == (
            frame.image.size if output == "dense" else (frame.image != 0).sum()
        )
        assert frame.sent.tolist() == [-1]


def test_sparse_frames_with_no_hit_and_with_nothing_else():
    chip = chip_for(np.zeros((5, 40), np.uint8))
    skeleton = sending(chip, "sparse")
    empty = skeleton.acquire()
    assert not empty.image.any() and empty.image.shape == (5, 40) and empty.stats.bytes_out == 2
    assert empty.x.size == empty.y.size == empty.values.size == 0
    chip.set_scene(np.full((5, 40), 7, np.uint8))
    full = skeleton.acquire()
    assert (full.image == 7).all() and full.stats.bytes_out == 5 * (4 + 40) + 2


def test_the_slot_row_sees_the_flags():
    scene = RANDOM.integers(0, 3, (6, 50), np.uint8)
    count = readout.assign()(lambda: readout.send(readout.hits(0, 50)))
    frame = sending(chip_for(scene), "sparse", ROW=count).acquire()
    assert frame.image is None and np.array_equal(frame.sent, (scene > 0).sum(axis=1))


def test_what_a_format_cannot_do(chip):
    @simd.assign()
    def emit():
        pe.emit(pe.pixel)  # here

    with refused("there is none to send packed"):
        sending(chip, "packed", proc=emit)
    with pytest.raises(Error, match="no output format 'bits'; there are dense, packed, sparse"):
        sending(chip, "bits")
    skeleton = sending(chip, "sparse")
    skeleton.set("binning", 2, 1)
    with pytest.raises(Error, match="columns can be binned only in a dense image"):
        skeleton.acquire()
