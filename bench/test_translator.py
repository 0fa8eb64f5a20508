"""The cycles of translated Python against hand-written assembler, and the time to translate.

Cycles are counted in 64 columns, where PARDOUT keeps up and so hides nothing. Both versions are
checked against NumPy or OpenCV first.
"""

from functools import partial

import by_hand
import cv2
import numpy as np
import pytest
from skimage import data

from vsoc import ChipConfig, VSoC, adc, convert_and_asm, pe, simd, skeletons

WIDTH, HEIGHTS = 64, (1024, 724)
SCENE = np.ascontiguousarray(data.retina()[193:1217, 500 : 500 + WIDTH, 1])
TARGET = 1.1
HEAD = (
    "Program",
    "ADC",
    "Python",
    "By hand",
    "Ratio",
    "Frame ratio",
    "Not optimised",
    "Translation, ms",
)


@simd.assign()
def erosion():
    row = min(pe.left(pe.pixel), pe.pixel, pe.right(pe.pixel))
    pe.pixel = min(pe.above(row), row, pe.below(row))


@simd.assign()
def binary_pattern():
    centre = pe.pixel
    up, down = pe.above(centre), pe.below(centre)
    pe.pixel = (
        (pe.left(up) >= centre) << 7
        | (up >= centre) << 6
        | (pe.right(up) >= centre) << 5
        | (pe.right(centre) >= centre) << 4
        | (pe.right(down) >= centre) << 3
        | (down >= centre) << 2
        | (pe.left(down) >= centre) << 1
        | (pe.left(centre) >= centre)
    )


brightest, brightest_y = pe.var(pe.u8), pe.var(pe.i16)


@simd.assign()
def find_brightest():
    global brightest, brightest_y
    if pe.pixel > brightest:
        brightest, brightest_y = pe.pixel, pe.y


@simd.assign()
def send_brightest():
    pe.emit(brightest_y)


def expected_pattern(image):
    padded, (height, width) = np.pad(image, 1, "edge"), image.shape
    ring = [(1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1), (0, 0)]
    return sum(
        (padded[y : y + height, x : x + width] >= image) << bit for bit, (y, x) in enumerate(ring)
    )


PROGRAMS = {
    "Single-slope ADC": (
        {"ADC": adc.single_slope},
        partial(by_hand.image, converter=by_hand.single_slope),
        np.copy,
    ),
    "SAR ADC": ({"ADC": adc.sar}, partial(by_hand.image, converter=by_hand.sar), np.copy),
    "3x3 erosion": (
        {"ADC": adc.sar, "PROC": erosion},
        by_hand.erosion,
        lambda image: cv2.erode(image, np.ones((3, 3), np.uint8)),
    ),
    "Local binary pattern": (
        {"ADC": adc.sar, "PROC": binary_pattern},
        by_hand.binary_pattern,
        expected_pattern,
    ),
    "Brightest row": (
        {"ADC": adc.sar, "PROC": find_brightest, "FRAME_END": send_brightest},
        by_hand.brightest_row,
        lambda image: image.argmax(0),
    ),
}


def new_chip():
    return VSoC(SCENE, config=ChipConfig(columns=WIDTH))


def skeleton_with(slots, chip):
    skeleton = skeletons.SimpleImgRead(chip)
    for slot, function in slots.items():
        skeleton.reg_slot(slot, function)
    return skeleton


def translated(slots, expected, height, optimize=True):
    skeleton = skeleton_with(slots, chip := new_chip())
    chip.program(convert_and_asm(skeleton, optimize=optimize))
    skeleton.set("roi", (0, 0), (WIDTH, height))
    assert np.array_equal(skeleton.acquire().values, expected(SCENE[:height]).ravel())
    return chip.stats.cycles


def written_by_hand(code, expected, height):
    chip, wanted = new_chip(), expected(SCENE[:height])
    output = (height, "out.bytes", np.uint8) if wanted.ndim == 2 else (1, "out.words", np.uint16)
    chip.program(by_hand.program(code(height), WIDTH, height, rows_out=output[0], burst=output[1]))
    assert np.array_equal(chip.run().view(output[2]), wanted.ravel())
    return chip.stats.cycles


def cycles(measure):
    """Of one more row, and of a whole frame."""
    tall, short = map(measure, HEIGHTS)
    return (tall - short) / (HEIGHTS[0] - HEIGHTS[1]), tall


@pytest.mark.parametrize("name", PROGRAMS)
def test_cycles(benchmark, add_row, name):
    slots, code, expected = PROGRAMS[name]
    row, frame = cycles(partial(translated, slots, expected))
    plain_row, _ = cycles(partial(translated, slots, expected, optimize=False))
    best_row, best_frame = cycles(partial(written_by_hand, code, expected))
    benchmark.pedantic(convert_and_asm, [skeleton_with(slots, new_chip())], rounds=7)
    figures = [f"{row:g}", f"{best_row:g}", f"{row / best_row:.3f}", f"{frame / best_frame:.3f}"]
    milliseconds = f"{benchmark.stats.stats.median * 1e3:.0f}"
    add_row(HEAD, [name, slots["ADC"].name, *figures, f"{plain_row:g}", milliseconds])
    assert row <= TARGET * best_row and frame <= TARGET * best_frame
