"""A program is the same however Python was started, and whatever has become of its source."""

import functools
import importlib
import inspect
import sys

import numpy as np
import pytest
from helpers import chip_for, define, programmed, run

from vsoc import Error, VSoC, convert, readout

ROW = np.uint8([[5, 2, 7, 4, 1, 6, 3, 0, 7, 6]])

PROGRAMS = """
import numpy as np
from vsoc import *

@simd.assign()
def double(v):
    return v + v

@simd.assign()
def halve(v):
    return v >> 1

@simd.assign()
def either(v):
    return double(v) if v & 1 else halve(v)

@simd.assign()
def proc():
    v, total = pe.pixel & 7, pe.u8(0)
    while v > 0:
        v -= 1
        if v & 1:
            continue
        total += pe.left(v)
    pe.pixel = either(total) + (1 if total > 3 else 0)

chip = VSoC(np.uint8([[5, 2, 7, 4, 1, 6, 3, 0, 7, 6]]), config=ChipConfig(rows=1, columns=10))
skeleton = skeletons.SimpleImgRead(chip)
skeleton.reg_slot("ADC", adc.sar)
skeleton.reg_slot("PROC", proc)
chip.program(convert_and_asm(skeleton))
print(skeleton.acquire_img()[0].tolist())
try:
    assemble("[:simd] <?python assert 300 < 256, 'too wide' ?>")
except Error as error:
    print(error.diagnostics[0].message)
"""


def sums_of_left_neighbours(row):
    """All columns take each turn of the loop together."""
    v, total = row.astype(int), np.zeros(row.size, int)
    while (active := v > 0).any():
        v -= active
        total += np.where(active & (v % 2 == 0), np.r_[v[0], v[:-1]], 0)
    return total


@pytest.mark.parametrize("flag", ["-Xno_debug_ranges", pytest.param("-OO", marks=pytest.mark.slow)])
def test_pythons_flags_change_nothing(flag):
    total = sums_of_left_neighbours(ROW[0])
    wanted = np.where(total & 1, 2 * total, total >> 1) + (total > 3)
    pixels, failure = run(sys.executable, "-B", flag, "-c", PROGRAMS).splitlines()
    assert pixels == str(wanted.tolist())
    assert "too wide" in failure


@pytest.mark.parametrize("test", ["v > 0", "v", "0 < v < 9", "not (v == 0 or v > 9)"])
def test_columns_stay_in_step_through_a_loop_that_ends_its_function(test):
    source = f"""@simd.assign()
def proc():
    v = pe.pixel
    pe.pixel = 0
    while {test}:
        v -= 1
        if v & 1:
            continue
        pe.pixel += pe.left(v)"""
    skeleton = programmed(chip_for(ROW), proc=define(source)["proc"])
    assert np.array_equal(skeleton.acquire_img()[0], sums_of_left_neighbours(ROW[0]))


def test_a_wrapper_is_translated_with_its_own_defaults():
    @readout.assign()
    def scaled(a, k=5):
        return a * k

    @functools.wraps(scaled)
    def wrapper(a, k=2):
        return scaled(a, k) + 1

    with pytest.raises(Error, match="not assigned"):
        VSoC().call(wrapper, 10)
    wrapper.__signature__ = inspect.signature(scaled)
    assert VSoC().call(readout.assign(wrapper), 10) == 21


def test_an_edit_counts_once_it_is_loaded(tmp_path, monkeypatch):
    source = "from vsoc import readout\n@readout.assign()\ndef answer():\n    return {}\n"
    (path := tmp_path / "edited_for_the_chip.py").write_text(source.format(1))
    monkeypatch.syspath_prepend(tmp_path)
    module, chip = importlib.import_module(path.stem), VSoC()
    old = module.answer
    assert chip.call(old) == 1
    path.write_text(source.format(1000))
    assert chip.call(old) == 1
    new = importlib.reload(module).answer
    assert (chip.call(old), chip.call(new)) == (1, 1000)
    assert "return 1000" in convert([new])
    old.__code__, old.__dict__ = new.__code__, new.__dict__  # as IPython's autoreload does
    assert chip.call(old) == 1000
