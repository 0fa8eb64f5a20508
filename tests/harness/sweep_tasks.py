"""What worker processes import in the tests of sweeps and of pickled programs."""

import os
from pathlib import Path

import numpy as np

from vsoc import Parameter, VSoC, adc, convert_and_asm, filters, pe, readout, simd, skeletons

SCENE = np.random.default_rng(5).integers(0, 200, (16, 64), np.uint8)
settings = {"offset": [Parameter(0)]}
rows_seen = readout.var()
threshold = filters.Threshold(10)


@simd.assign()
def add_offset():
    pe.pixel += pe.u8(settings["offset"][0])


@readout.assign()
def count_rows():
    rows_seen.value = skeletons.SimpleImgRead.roi.height


def camera(config, *proc):
    skeleton = skeletons.SimpleImgRead(VSoC(SCENE, config=config))
    skeleton.reg_slot("ADC", adc.sar(8))
    skeleton.reg_slot("PROC", *proc)
    skeleton.reg_slot("RESULT", count_rows)
    return skeleton


def measure(config):
    skeleton = camera(config)
    skeleton.chip.program(convert_and_asm(skeleton))
    frame = skeleton.acquire()
    return {"rms": np.std(frame.image - SCENE.astype(int)), "stats": frame.stats}


def use(program, config, element=None):
    """With the program of camera(config, add_offset, element or threshold)."""
    skeleton = camera(config, add_offset, element or threshold)
    skeleton.chip.program(program)
    skeleton.chip.write(settings["offset"][0], 50)
    skeleton.set("threshold", 120)
    skeleton.set("roi", (0, 2), (64, 9))
    return skeleton.acquire_img(), skeleton.chip.read(rows_seen)


def measure_or_die_once(marker, config):
    if config.noise.seed == 3 and not Path(marker).exists():
        Path(marker).touch()
        os._exit(1)
    return measure(config)
