import pickle
import sys

import numpy as np
import pytest
import sweep_tasks
from helpers import ROOT, programmed, run
from sweep_tasks import SCENE, add_offset, camera, threshold, use

from vsoc import (
    ChipConfig,
    Error,
    Parameter,
    VSoC,
    adc,
    assemble,
    convert_and_asm,
    filters,
    pe,
    readout,
    simd,
    skeletons,
)

CONFIG = ChipConfig(rows=16, columns=64)
EXPECTED = 255 * (SCENE[2:11] > 70)


def again(value):
    return pickle.loads(pickle.dumps(value))


def test_assembler(chip):
    text = '[:readout] .import "asip_readout"\n[main:readout] { push 7\n out\n ret }'
    chip.program(program := again(assemble(text)))
    assert (chip.run().tolist(), program.source) == ([7], text)


def test_in_the_same_process_even_with_closures_and_a_skeleton_of_one_s_own():
    class Own(skeletons.SimpleImgRead):
        @simd.assign()
        def halve(self):
            pe.pixel >>= 1

    @simd.assign()
    def invert():
        pe.pixel = 255 - pe.pixel

    chip = VSoC(SCENE, config=CONFIG)
    skeleton = Own(chip)
    programmed(chip, adc.sar, [invert, skeleton.halve, filters.Threshold(0)], skeleton=skeleton)
    chip.program(again(again(convert_and_asm(skeleton))))
    skeleton.set("threshold", 60)
    assert np.array_equal(skeleton.acquire_img(), 255 * (255 - SCENE >> 1 > 60))
    skeleton.reg_slot("PROC", invert)
    with pytest.raises(Error, match="does not hold the program"):
        skeleton.acquire_img()


def test_in_another_process(tmp_path):
    own = filters.Threshold(3)
    calls = [
        (convert_and_asm(camera(CONFIG, add_offset, threshold)), CONFIG),
        (convert_and_asm(camera(CONFIG, add_offset, own)), CONFIG, own),
    ]
    (path := tmp_path / "calls").write_bytes(pickle.dumps(calls))
    script = """import pathlib, pickle, sweep_tasks, sys
path = pathlib.Path(sys.argv[1])
path.write_bytes(pickle.dumps([sweep_tasks.use(*a) for a in pickle.loads(path.read_bytes())]))"""
    run(sys.executable, "-c", script, path, cwd=ROOT / "tests")
    for frame, rows in [*pickle.loads(path.read_bytes()), use(*again(calls[0]))]:
        assert np.array_equal(frame, EXPECTED)
        assert rows == 9


SCRIPT = """import multiprocessing, pickle, cloudpickle
from vsoc import ChipConfig, Parameter, VSoC, convert_and_asm, readout

gain = Parameter(1)

@readout.assign()
def send():
    readout.send(7 * gain)

def work(program):
    chip = VSoC(config=ChipConfig(rows=1, columns=1))
    chip.program(program)
    chip.write(gain, 6)
    return int(chip.run()[0])

def copied(data):
    function, program = pickle.loads(data)
    return function(program)

if __name__ == "__main__":
    program = convert_and_asm([send])
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(work, [program]), pool.apply(copied, [cloudpickle.dumps((work, program))]))
"""


def test_a_script_s_own_parameter_with_either_pickler(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    assert run(sys.executable, tmp_path / "script.py") == "42 42\n"


def test_a_chip_says_what_to_send_instead():
    with pytest.raises(TypeError, match="send its config, program and snapshot"):
        pickle.dumps(sweep_tasks.camera(CONFIG))


def test_what_is_pickled_beside_a_program_reaches_it():
    gain, count = Parameter(1), readout.var()

    @readout.assign()
    def send():
        count.value = gain + 1
        readout.send(7 * gain)

    program, gain_copy, count_copy = again(again((convert_and_asm([send]), gain, count)))
    chip = VSoC(SCENE, config=CONFIG)
    chip.write(gain_copy, 6)
    chip.program(program)
    assert (chip.run().tolist(), chip.read(count_copy)) == ([42], 7)
    with chip.debug() as debugger:
        assert debugger.read(gain_copy) == 6

    own = filters.Threshold(3)
    frame, _ = use(*again((convert_and_asm(camera(CONFIG, add_offset, own)), CONFIG, own)))
    assert np.array_equal(frame, EXPECTED)
