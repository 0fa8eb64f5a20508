import os
import signal
import threading

import pytest
from helpers import programmed, refused

from vsoc import ChipConfig, Error, VSoC, convert_and_asm, iasm, matrix, pe, readout, simd


def test_endless_recursion(chip):
    @readout.assign()
    def down(n):
        return down(n + 1)  # here

    with refused("return stack overflow (calls and loops nest too deeply) on readout (ASIP 3)"):
        chip.call(down, 0)


def test_operand_stack_overflow():
    @matrix.assign()
    def f(a):
        return a + (a + (a + (a + a)))  # here

    with refused("operand stack overflow on matrix (ASIP 1)"):
        VSoC(config=ChipConfig(stack_depth=4)).call(f, 1)


@pytest.mark.parametrize("word", ["0xff000007", "0x01000001", "0x80000000"])
def test_an_illegal_instruction(chip, word):
    @simd.assign()
    def proc():
        iasm(f".word {word}")  # here

    with refused(f"illegal instruction {word} on simd (ASIP 2)"):
        programmed(chip, proc=proc).acquire_img()
    assert programmed(chip).acquire_img().tolist() == [list(range(256))]


def test_division_by_zero_names_the_callers_line(chip):
    @simd.assign()
    def f(a, b):
        a += 1
        return a % b  # here

    with refused("division by zero on simd"):
        chip.call(f, 1, 0)


def test_rows_outside_the_matrix(chip):
    @matrix.assign()
    def f():
        iasm("row.reset", -1, 2)  # here

    with refused("the rows from -1, 2 in number, are not all in the matrix"):
        chip.call(f)


def test_a_deadlock_says_what_each_asip_waits_for(chip):
    @matrix.assign()
    def one():
        iasm("sync")

    @simd.assign()
    def two():
        iasm("fetch readout\n drop 1")

    chip.program(convert_and_asm([one, two]))
    with pytest.raises(Error, match="deadlock") as caught:
        chip.run()
    notes = caught.value.diagnostics[0].notes
    assert [note.message for note in notes] == [
        "matrix (ASIP 1) waits at a barrier for simd and readout",
        "simd (ASIP 2) waits for a message from readout",
        "readout (ASIP 3) is idle",
    ]
    assert notes[0].span.source_line().strip() == 'iasm("sync")'


def test_an_endless_program_meets_the_cycle_limit(chip):
    @simd.assign()
    def proc():
        while pe.pixel >= 0:
            pe.pixel += 1

    chip.max_cycles = 50_000
    with pytest.raises(Error, match=r"(?s)cycle limit of 50,000.*simd \(ASIP 2\) is running"):
        programmed(chip, proc=proc).acquire_img()
    assert chip.stats.cycles == 50_000


@pytest.mark.parametrize("work", ["nop", "push 0\n push 1024\n push 1\n row.pulse"])
def test_ctrl_c(work):
    @matrix.assign()
    def forever():
        iasm("row.expose", 0, 1024)
        while True:
            iasm(work)

    chip = VSoC(max_cycles=2**62)
    skeleton = programmed(chip)
    expected = skeleton.acquire_img()
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            chip.call(forever)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert (skeleton.acquire_img() == expected).all()


def test_a_full_program_memory(chip):
    @simd.macro()
    def pad(count):
        iasm(f".repeat {count} {{ nop }}")

    @simd.assign()
    def proc():
        pad(3000)
        pad(3000)  # here

    with refused("the program memory of simd is full"):
        programmed(chip, proc=proc)


def test_a_refused_program_leaves_the_old_one():
    chip = VSoC(config=ChipConfig(rows=1, columns=1, program_words=100))
    skeleton = programmed(chip)
    with pytest.raises(Error, match="has 101 words, and 100 fit"):
        chip.program(convert_and_asm([simd.assign()(lambda: nops())]))
    assert skeleton.acquire_img().shape == (1, 1)


@simd.macro()
def nops():
    iasm(".repeat 99 { nop }")
    return 0


def test_running_without_a_program(chip):
    with pytest.raises(Error, match="no program"):
        chip.run()
