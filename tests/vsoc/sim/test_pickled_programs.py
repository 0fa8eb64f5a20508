import copy
import pickle
import runpy
import sys

import cloudpickle
import numpy as np
import pytest
from harness import sweep_tasks
from harness.sweep_tasks import SCENE, add_offset, camera, threshold, use
from helpers import ROOT, define, programmed, run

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
    script = """import pathlib, pickle, sys
from harness import sweep_tasks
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


@pytest.mark.parametrize(
    "send", [again, copy.deepcopy, lambda a: pickle.loads(cloudpickle.dumps(a))]
)
def test_a_declaration_that_is_sent_alone_is_itself(send):
    for each in Parameter(1), readout.var(), readout.array(3), pe.var(pe.u8):
        assert send(each) is each
    own = filters.Threshold(3)
    program = convert_and_asm(camera(CONFIG, add_offset, own))
    assert np.array_equal(use(send(program), CONFIG, send(own))[0], EXPECTED)
    with pytest.raises(Error, match="does not hold the program"):
        use(send(program), CONFIG, filters.Threshold(3))


WORKERS = """import multiprocessing, os
from vsoc import ChipConfig, Parameter, VSoC, readout

def closure():
    gain = Parameter(1)
    return lambda: gain

hidden = closure()
named = {name: Parameter(1) for name in set("abcdefgh")}
row = [Parameter(1) for _ in range(2)]

@readout.assign()
def digits():
    return 1000 * inner + 100 * named["a"] + 10 * row[0] + row[1]

inner = hidden()

def work(parameter):
    chip = VSoC(config=ChipConfig(rows=1, columns=1))
    chip.write(parameter, 2)
    return chip.call(digits), parameter

def fresh():
    global kept
    kept = Parameter(1)
    return kept

def is_kept(parameter):
    return parameter is kept

if __name__ == "__main__":
    os.environ["PYTHONHASHSEED"] = "2"
    for method in "fork", "spawn":
        context = multiprocessing.get_context(method)
        with context.Pool(1) as pool:
            sent = [hidden(), named["a"], named["b"], *row, Parameter(1)]
            results, back = zip(*pool.map(work, sent))
            print(*results, all(a is b for a, b in zip(sent, back)))
    pools = [multiprocessing.get_context("fork").Pool(1) for _ in range(2)]
    made = [pool.apply(fresh) for pool in pools]
    print(*(pool.apply(is_kept, [each]) for pool in pools for each in made))
"""


def test_a_parameter_is_the_same_in_a_worker_however_that_was_started(tmp_path, monkeypatch):
    (tmp_path / "script.py").write_text(WORKERS)
    monkeypatch.setenv("PYTHONHASHSEED", "1")
    assert run(sys.executable, tmp_path / "script.py").splitlines() == [
        *["2111 1211 1111 1121 1112 1111 True"] * 2,
        "True False False True",
    ]


CELL = """
gain, total = Parameter(1), pe.var(pe.u8)

@simd.assign()
def proc():
    total.value += 1
    pe.pixel = pe.u8(gain) + total

def camera():
    skeleton = skeletons.SimpleImgRead(VSoC(config=ChipConfig(rows=2, columns=1)))
    skeleton.reg_slot("ADC", adc.sar)
    skeleton.reg_slot("PROC", proc)
    return skeleton

def work(program, parameter):
    skeleton = camera()
    skeleton.chip.program(program or convert_and_asm(skeleton))
    skeleton.chip.write(parameter, 40)
    return skeleton.acquire_img().ravel().tolist()
"""


def test_a_notebooks_function_program_and_parameter_in_pickles_of_their_own(tmp_path):
    cell = define(CELL, __name__="__main__")
    parts = cell["work"], convert_and_asm(cell["camera"]()), cell["gain"]
    (path := tmp_path / "parts").write_bytes(pickle.dumps(list(map(cloudpickle.dumps, parts))))
    script = """import pathlib, pickle, sys
work, program, gain = map(pickle.loads, pickle.loads(pathlib.Path(sys.argv[1]).read_bytes()))
print(work(program, gain), work(None, gain))"""
    assert run(sys.executable, "-c", script, path) == "[41, 42] [41, 42]\n"


def test_a_function_that_was_edited_does_not_take_the_old_program(monkeypatch):
    source = "@simd.assign()\ndef add_offset():\n    pe.pixel += {}"
    old, new = (
        define(source.format(n), __name__=sweep_tasks.__name__)["add_offset"] for n in (1, 2)
    )
    monkeypatch.setattr(sweep_tasks, "add_offset", old)
    sent = pickle.dumps(convert_and_asm(camera(CONFIG, old)))
    monkeypatch.setattr(sweep_tasks, "add_offset", new)
    skeleton = camera(CONFIG, new)
    skeleton.chip.program(pickle.loads(sent))
    with pytest.raises(Error, match="does not hold the program"):
        skeleton.acquire_img()


def test_a_module_that_is_loaded_twice_declares_twice(tmp_path):
    (path := tmp_path / "twice.py").write_text("import vsoc\ngain = vsoc.Parameter(1)")
    first, second = (runpy.run_path(path)["gain"] for _ in range(2))
    assert first is not second and again(first) is first and again(second) is second
