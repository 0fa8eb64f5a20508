"""Any warning that a test does not expect fails it."""

import numpy as np
import pytest
from helpers import chip_for, programmed

from vsoc import ChipConfig, ChipWarning, Noise, Scene, VSoC, assemble, matrix


def one_spot(level):
    scene = np.full((8, 100), 20.0)
    scene[5, 80] = level
    return Scene(scene, white=255)


def camera(level, noise, **slots):
    chip = VSoC(one_spot(level), config=ChipConfig(rows=8, columns=100), noise=noise)
    return programmed(chip, **slots)


@matrix.assign()
def up_and_down(y):
    matrix.pulse(y, 3)
    matrix.pulse(y, -2)


def test_a_clipped_column_is_named_once_though_it_comes_back():
    skeleton = camera(200, Noise(column_limit=500), READ=up_and_down)
    skeleton.set("roi", (0, 0), (80, 8))
    skeleton.acquire_img()
    skeleton.set("roi", (70, 0), (30, 8))
    with pytest.warns(ChipWarning, match="row 5 clips the charge of column 80") as caught:
        skeleton.acquire_img()
        skeleton.acquire_img()
    (warning,) = caught
    assert (warning.filename, warning.lineno) == (__file__, up_and_down.__code__.co_firstlineno + 2)


@pytest.mark.parametrize(
    ("noise", "fits", "clips"),
    [
        (None, 32_000, 33_000),
        (Noise(), 280, 320),
        (Noise(response="logarithmic"), 65_000, None),
        (Noise(response="logarithmic", knee=100), 1_800, 2_000),
    ],
)
def test_a_full_pixel_is_named_to_those_who_look_closely(noise, fits, clips):
    with (skeleton := camera(fits, noise)).chip.profile():
        skeleton.acquire_img()
    if clips:
        (skeleton := camera(clips, noise)).acquire_img()
        with skeleton.chip.profile(), pytest.warns(ChipWarning, match="x = 80, y = 5 has clipped"):
            skeleton.acquire_img()


def test_a_pulse_during_a_conversion():
    text = """[:matrix] .import "asip_matrix"
    [:simd] .import "asip_simd"
    [main:matrix] {
      wait 50
      push 1
      row.pulse 1
      ret
    }
    [main:simd] {
      col.clear
      wait %d
      col.compare
      wait 100
      ret
    }"""
    chip = chip_for(np.zeros((2, 4), np.uint8))
    chip.program(assemble(text % 60, file="race.asm"))
    chip.run()
    chip.program(assemble(text % 40, file="race.asm"))
    with pytest.warns(ChipWarning, match="row 1 is pulsed during a conv.* race.asm:14") as caught:
        chip.run()
    assert (caught[0].filename, caught[0].lineno) == ("race.asm", 6)
