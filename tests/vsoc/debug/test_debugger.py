import inspect
import os
import signal
import threading

import numpy as np
import pytest
from helpers import chip_for, programmed

from vsoc import Error, Noise, Parameter, VSoC, adc, assemble, filters, pe, readout, simd, skeletons

SCENE = np.random.default_rng(5).integers(0, 256, (12, 70), np.uint8)
SOLARISED = np.where(SCENE > 128, 255 - SCENE, SCENE)
COUNTDOWN = """
[:matrix] .import "asip_matrix"
[:readout] .import "asip_readout"
[main:matrix] {
  push 3
[again]
  dup
  post readout
  sub 1
  dup
  jnz again
  ret
}
[main:readout] {
  push 3
  loop done
[next]
  fetch matrix
  out
[done]
  gpio.rise 1
  ret
}
"""


@simd.assign()
def solarise():
    if pe.pixel > 128:
        pe.pixel = 255 - pe.pixel


IF, SUBTRACT = (inspect.getsourcelines(solarise)[1] + n for n in (2, 3))


@pytest.fixture
def skeleton():
    return programmed(chip_for(SCENE), adc.single_slope, solarise)


@pytest.fixture
def countdown(chip):
    chip.program(assemble(COUNTDOWN, file="countdown.asm"))
    return chip


@pytest.mark.parametrize(
    "place", [(solarise, SUBTRACT), (f"test_debugger.py:{SUBTRACT}",), (__file__, SUBTRACT)]
)
def test_a_line_stops_once_a_row(skeleton, place):
    debugger = skeleton.chip.debug(skeleton.acquire_img)
    debugger.break_at(*place)
    for row in SCENE:
        stop = debugger.resume()
        assert (stop.asip, stop.line, stop.source) == (
            "simd",
            SUBTRACT,
            "pe.pixel = 255 - pe.pixel",
        )
        assert np.array_equal(debugger.registers[0], row)
        assert np.array_equal(debugger.active, row > 128)
        assert np.array_equal(debugger.flags["C"], row < 128)
    assert np.array_equal(debugger.latch, SOLARISED[-2])
    assert np.array_equal(debugger.output.view(np.uint8)[:700], SOLARISED[:10].ravel())
    assert debugger.resume() is None
    assert debugger.finished
    assert np.array_equal(debugger.result, SOLARISED)
    with pytest.raises(Error, match="has ended"):
        debugger.resume()


def test_stepping_by_line(skeleton):
    with skeleton.chip.debug(skeleton.acquire_img) as debugger:
        debugger.break_at(solarise)
        assert [debugger.resume().line, debugger.step().line] == [IF, SUBTRACT]
        assert debugger.step().file.endswith("row_pipeline.py")
        assert np.array_equal(debugger.registers[0], SOLARISED[0])
        assert repr(debugger).splitlines()[2].startswith("simd     running")


def test_a_breakpoint_within_a_loop_that_is_otherwise_skipped(skeleton):
    skeleton.acquire_img()
    debugger = skeleton.chip.debug(skeleton.acquire_img)
    lines, first = inspect.getsourcelines(adc._single_slope)
    debugger.break_at("adc.py", first + next(n for n, a in enumerate(lines) if "drain" in a))
    for turn in range(300):
        debugger.resume()
        assert np.array_equal(debugger.charge, SCENE[turn // 255].astype(int) - turn % 255)
    debugger.close()


@pytest.mark.parametrize("noise", [None, Noise(3)])
def test_looking_changes_nothing(noise):
    plain, watched = (programmed(chip_for(SCENE, noise), adc.single_slope) for _ in range(2))
    debugger, rng = watched.chip.debug(lambda: list(watched.frames(2))), np.random.default_rng(1)
    moves = [
        debugger.step,
        lambda: debugger.step_instruction("readout"),
        lambda: debugger.advance(300),
    ]
    while not debugger.finished:
        assert debugger.photo.shape == SCENE.shape
        moves[rng.integers(3)]()
    for ours, theirs in zip(debugger.result, plain.frames(2), strict=True):
        assert np.array_equal(ours.image, theirs.image)
        assert ours.stats == theirs.stats


def test_pixels_as_arrays():
    chip = chip_for(SCENE)
    skeleton = programmed(chip, adc.sar, solarise, skeleton=skeletons.GlobalShutter(chip))
    with chip.debug(skeleton.acquire_img) as debugger:
        debugger.advance(1024 + 100)
        assert debugger.cycle == chip.stats.cycles == 1124
        assert np.allclose(debugger.photo, SCENE / 4, rtol=0.1)
        debugger.break_at(solarise)
        debugger.resume()
        assert np.array_equal(debugger.stored, SCENE)
        assert not debugger.photo.any()


def test_labels_stacks_and_a_deadlock_that_the_host_ends(countdown):
    debugger = countdown.debug()
    debugger.break_at("again")
    for count in 3, 2, 1:
        assert (debugger.resume().instruction, debugger.stack().tolist()) == ("dup", [count])
    assert debugger.step_instruction().instruction == "post readout"
    with pytest.raises(Error, match="waits for a rising edge"):
        debugger.resume()
    assert debugger.position("asip3").state == "rising_edge"
    countdown.gpio_in = 1
    debugger.resume()
    assert debugger.result.tolist() == [3, 2, 1]


def test_a_wait_stops_once_and_two_asips_can_stop_in_one_cycle(countdown):
    countdown.gpio_in = 1
    debugger, stops = countdown.debug(), []
    debugger.break_at("main")
    debugger.break_at("next:readout")
    while stop := debugger.resume():
        stops.append((stop.asip, stop.address))
    assert stops == [("matrix", 0), ("readout", 0), *[("readout", 2)] * 3]


def test_variables_conditions_and_a_fault(chip):
    total, divisor = readout.var(bits=32), Parameter(5)

    @readout.assign()
    def add_up():
        for index in range(10):
            total.value += 30_000
            readout.send(100 // (divisor - index))

    with chip.debug(lambda: chip.call(add_up, optimize=False)) as debugger:
        line = add_up.__code__.co_firstlineno + 4
        debugger.break_at(add_up, line, when=lambda each: each.read(total) > 100_000)
        assert (debugger.resume().line, debugger.read(total)) == (line, 120_000)
        debugger.clear_breakpoints()
        with pytest.raises(Error, match="division by zero"):
            debugger.resume()
        assert (debugger.position().state, debugger.read(total)) == ("faulted", 180_000)
        assert debugger.read(divisor) == 5


def test_the_chip_is_refused_to_others_until_the_debugger_is_closed(skeleton):
    threads = threading.active_count()
    first = skeleton.chip.debug(skeleton.acquire_img)
    first.advance(5000)
    with pytest.raises(Error, match="stopped in a debugger"):
        skeleton.acquire_img()
    second = skeleton.chip.debug(skeleton.acquire_img)
    assert first.finished and not second.finished
    first.close()
    second.advance(5000)
    second.close()
    assert np.array_equal(skeleton.acquire_img(), SOLARISED)
    for thread in threading.enumerate()[threads:]:
        thread.join()


def test_the_host_s_errors_come_out(skeleton):
    with pytest.raises(Error, match="no program with an entry"):
        VSoC().debug()
    debugger = skeleton.chip.debug(lambda: skeleton.acquire_img().nothing)
    with pytest.raises(AttributeError, match="nothing"):
        debugger.resume()
    with pytest.raises(Error, match="without calling it"):
        skeleton.chip.debug(skeleton.acquire_img())


def test_ctrl_c_and_the_cycle_limit_leave_the_chip_where_it_is(chip):
    chip.program(assemble('[:simd] .import "asip_simd"\n[main:simd] { jmp main }'))
    with chip.debug() as debugger, pytest.raises(Error, match="cycle limit of 2,000,000"):
        debugger.resume()
    chip.max_cycles = 2**60
    with chip.debug() as debugger:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            debugger.resume()
        assert debugger.step_instruction().instruction == "jmp 0"


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ((solarise, 1), f"line 1 of .* has no code on the chip; the nearest that has is {IF}"),
        (("other.py:3",), "no code comes from 'other.py', only from adc.py, "),
        (("mian",), "no label 'mian'\nhint: did you mean 'main'"),
        (("main:alu",), "there is no ASIP 'alu'"),
        ((chip_for,), r"has no code of chip_for\(\)"),
        ((7,), "at a function, at 'file:line' or at a label, not at 7"),
        ((solarise, "3"), "line is an integer"),
    ],
)
def test_bad_breakpoints(skeleton, place, message):
    with skeleton.chip.debug(skeleton.acquire_img) as debugger, pytest.raises(Error, match=message):
        debugger.break_at(*place)


class Halve:
    @simd.assign()
    def __call__(self, v):
        return v >> 1


@pytest.mark.parametrize(
    ("slot", "element", "file"),
    [
        ("PROC", filters.Threshold(9), "digital.py"),
        ("PROC", filters.Linear(np.eye(3)), "digital.py"),
        ("PROC", filters.Corners(), "corners.py"),
        ("PROC", filters.erode, "digital.py"),
        ("PROC", filters.sobel, "digital.py"),
        ("READ", filters.AnalogKernel([0, 1, 0]), "analog.py"),
        ("PROC", Halve(), "test_debugger.py"),
    ],
)
def test_a_breakpoint_on_what_fills_a_slot(slot, element, file):
    skeleton = programmed(chip_for(SCENE, pe_registers=32), optimize=False, **{slot: element})
    with skeleton.chip.debug(skeleton.acquire_img) as debugger:
        debugger.break_at(element)
        stop = debugger.resume()
    assert stop.file.endswith(file) and stop.asip == ("matrix" if slot == "READ" else "simd")
