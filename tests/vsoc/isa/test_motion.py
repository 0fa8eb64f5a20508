"""Code motion shortens frames, and never changes what they send."""

import numpy as np
import pytest
from generators.random_frames import COLUMNS, Frame
from harness.timed import SMALL, frame_of, program
from helpers import programmed

from vsoc import VSoC, adc, convert_and_asm
from vsoc.isa.disassemble import disassemble_word
from vsoc.isa.program import executable_of


def optimized(**code):
    return program(**code).optimized(SMALL)


def text_of(moved, asip):
    return "; ".join(
        disassemble_word(word, asip) for word in executable_of(moved).images[asip].words[:-1]
    )


@pytest.mark.parametrize("converter", [adc.single_slope, adc.sar])
def test_the_stock_skeleton_gets_faster(converter, photograph):
    chip = VSoC(photograph)
    skeleton = programmed(chip, converter)
    skeleton.set("roi", (5, 9), (48, 64))
    image, before = frame_of(skeleton)
    moved = convert_and_asm(skeleton).optimized(skeleton)
    chip.program(moved)
    same, after = frame_of(skeleton)
    assert np.array_equal(image, photograph[9:73, 5:53])
    assert np.array_equal(same, image)
    assert after.cycles < before.cycles
    assert f"{after.cycles:,} cycles in place of {before.cycles:,}" in "".join(moved.messages)
    skeleton.set("roi", (0, 0), (1024, 1024))
    assert np.array_equal(skeleton.acquire_img(), photograph)


def check(seed):
    """Whether code moved."""
    frame = Frame(seed, data=seed % 3 == 1, races=seed % 3 == 2)
    moved = frame.program.optimized(frame.config, frame.settings)
    for settings in {"turns": 3, "width": COLUMNS}, frame.settings:
        (words, before), (same, after) = (frame.run(p, settings) for p in (frame.program, moved))
        assert same == words
    has_moved = executable_of(moved).images != executable_of(frame.program).images
    if not frame.data:
        assert (after.cycles < before.cycles) == has_moved
    return has_moved


def test_random_frames():
    assert sum(map(check, range(15))) >= 5


@pytest.mark.slow
@pytest.mark.parametrize("first", range(100, 400, 60))
def test_many_random_frames(first):
    assert sum(map(check, range(first, first + 60))) >= 20


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("sync matrix; push 1; store 0", "push 1; store 0; sync matrix"),
        (
            "sync matrix; col.clear; push 1; pe.mov r0, 1",
            "push 1; sync matrix; col.clear; pe.mov r0, 1",
        ),
        ("sync matrix; nop; [entered] nop; nop", "nop; sync matrix; nop; nop"),
        ("sync matrix; nop; wait 2; nop", "nop; sync matrix; wait 2; nop"),
        ("fetch matrix; pe.mov r0, 1; drop 1", "pe.mov r0, 1; fetch matrix; drop 1"),
        ("push 2; loop { sync matrix }; nop", "push 2; loop 3; sync matrix; nop"),
    ],
)
def test_what_moves_up(before, after):
    waits = "push 0; post simd" if "fetch" in before else "sync simd"
    moved = optimized(matrix=f"wait 9; {waits}; " * (1 + ("loop" in before)), simd=before)
    assert text_of(moved, "simd") == after


def test_work_moves_down_to_let_a_peer_go_sooner():
    moved = optimized(matrix="sync simd; wait 9", simd="nop; pe.mov r0, 1; sync matrix")
    assert text_of(moved, "simd") == "sync matrix; nop; pe.mov r0, 1"
    assert "2 instruction(s) of simd now run after this sync matrix" in moved.messages[-1]


def test_a_mailbox_orders_the_use_of_the_latch():
    simd = "wait 9; pe.latch r0, 0; push 0; post readout"
    moved = optimized(simd=simd, readout="fetch simd; nop; bus.read")
    assert text_of(moved, "readout") == "nop; fetch simd; bus.read"
    early = optimized(simd=f"push 0; post readout; {simd}", readout="fetch simd; nop; bus.read")
    assert "simd may use the latch" in early.messages[-1]


def test_work_moves_into_an_exposure():
    moved = optimized(matrix="push 0; push 4; push 9; row.expose.for; row.wait; push 1")
    assert text_of(moved, "matrix").endswith("row.expose.for; push 1; row.wait")


def test_nothing_moves_out_of_the_time_between_two_row_operations():
    shutter = "row.expose; nop; row.shut"
    rows = "push 0; push 4"
    moved = optimized(matrix=f"{rows}; {rows}; sync simd; {shutter}", simd="wait 9; sync matrix")
    assert text_of(moved, "matrix").endswith(f"sync simd; {shutter}")
    assert "no move shortens the frame" in moved.messages[-1]


@pytest.mark.parametrize(
    ("matrix", "simd", "readout", "reason"),
    [
        ("push 0; row.pulse 1", "col.compare", "nop", "matrix may use the columns' charge"),
        ("nop", "pe.latch r0, 0", "push 0; bus.read", "simd may use the latch"),
        ("push 0; push 4; row.expose", "nop", "nop", "rows may still be gathering light"),
        ("push 0; push 4; push 1; row.expose.for", "nop", "nop", "rows may still be gathering"),
        ("nop", "nop", "push 1; gpio.out", "the GPIO pins are used"),
        ("push 0; start readout", "nop", "nop", "a routine that is started"),
        ("nop", "load 0; call", "nop", "this calls an unknown address"),
        ("nop", "load 0; loop { sync simd }", "nop", "depends on data or on a setting"),
        # Only with other settings do they collide.
        ("load 0; jz on; push 0; row.pulse 1; [on]", "col.clear", "nop", "the columns' charge"),
    ],
)
def test_what_cannot_be_proved_is_refused(matrix, simd, readout, reason):
    moved = optimized(
        matrix=f"{matrix}; wait 30; sync simd", simd=f"{simd}; sync matrix; nop", readout=readout
    )
    assert text_of(moved, "simd").endswith("sync matrix; nop")
    assert "no code is moved: " in moved.messages[-1]
    assert reason in moved.messages[-1]
