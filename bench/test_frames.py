"""Whole 1024x1024 frames, with every instruction stepped."""

import numpy as np
import pytest
from skimage import data

from vsoc import VSoC, _core, adc, convert_and_asm, pe, simd, skeletons

PHOTOGRAPH = np.ascontiguousarray(data.retina()[193:1217, 193:1217, 1])
SOLARISED = np.where(PHOTOGRAPH > 128, 255 - PHOTOGRAPH, PHOTOGRAPH)
VECTOR_ISAS = _core.available_isas()[:0:-1] or ["scalar"]  # the default first


@simd.assign()
def solarise():
    if pe.pixel > 128:
        pe.pixel = 255 - pe.pixel


FRAMES = {
    "single-slope": ({"ADC": adc.single_slope}, PHOTOGRAPH, 600),
    "SAR": ({"ADC": adc.sar}, PHOTOGRAPH, 100),
    "SAR and solarising": ({"ADC": adc.sar, "PROC": solarise}, SOLARISED, None),
}


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.parametrize("isa", VECTOR_ISAS)
def test_frame(in_yardsticks, monkeypatch, isa, name):
    slots, expected, target = FRAMES[name]
    monkeypatch.setenv("VSOC_ISA", isa)
    chip = VSoC(PHOTOGRAPH)
    skeleton = skeletons.SimpleImgRead(chip)
    for slot, function in slots.items():
        skeleton.reg_slot(slot, function)
    chip.program(convert_and_asm(skeleton))
    assert np.array_equal(skeleton.acquire_img(), expected)
    in_yardsticks(
        skeleton.acquire_img,
        PHOTOGRAPH,
        rounds=60,
        labels=[name, isa, f"{chip.stats.cycles:,}"],
        target=target if isa == VECTOR_ISAS[0] else None,
    )
