"""That each optimisation fires. The random tests show that none changes a result."""

import re

import numpy as np
import pytest
from helpers import define, programmed, refused

from vsoc import ChipConfig, VSoC, convert, iasm, matrix, pe, readout, simd
from vsoc.chip import runtime_of


def instructions(source, **options):
    text = convert([define(source)["f"]], **options)
    return "; ".join(line.strip() for line in text.splitlines() if line.startswith("    "))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("k = 3\nif k > 2: k += 4\nreturn a + k * 2", "add 14; ret"),
        ("b = a + 1\nc = b << 2\nunused = c * c\nreturn c", "add 1; shl 2; ret"),
        ("return twice(a) ^ twice(4)", "shl 1; xor 8; ret"),
        ("return a * 10", "dup; shl 2; add; shl 1; ret"),
        ("return (7, 8, 9, 10)[a & 3]", "and 3; load.at _at_tuple; ret"),
        ("readout.send(readout.column(a) + 1)", "pick 0; bus.read; add 1; out; drop 1; ret"),
        ("for i in range(a): readout.send(i)", "pick 0; loop _end; index; out; drop 1; ret"),
        ("while a > 0:\n    iasm('nop')\n    a -= 1", "pick 0; loop _end; nop; drop 1; ret"),
        (
            "for i in range(3): readout.send(i * 5)",
            "push 0; out; push 5; out; push 10; out; drop 1; ret",
        ),
        (
            "found = 1 if a else 0\nif found: iasm('nop')",
            "pick 0; jz _; nop; drop 1; ret",
        ),
    ],
)
def test_integer_code(body, expected):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    source = f"@readout.assign()\ndef twice(x): return 2 * x\n@readout.assign()\ndef f(a):\n{lines}"
    assert re.sub(r"_\d+_?", "_", instructions(source)) == expected
    assert instructions(source, optimize=False).count(";") > expected.count(";")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("pe.left(p) + pe.right(p)", "pe.add r0, r0.left, r0.right"),
        ("p + (p > 9)", "pe.cmp 9, r0; pe.adc r0, r0, 0"),
        ("max(p, 7)", "pe.cmp 7, r0; pe.if gtu; pe.mov r0, 7; pe.end"),
        ("pe.add_sat(p, 9)", "pe.add r0, r0, 9; pe.sbc r1, 0, 0; pe.or r0, r0, r1"),
        ("pe.u16(p) * 4 >> 8", "pe.shr r0, r0, 6"),
        ("(p < 5) << 1 | (p > 9)", "pe.cmp r0, 5; pe.set r1, ltu; pe.cmp 9, r0; pe.adc r0, r1, r1"),
    ],
)
def test_column_code(value, expected):
    source = f"@simd.assign()\ndef f():\n    p = pe.pixel\n    pe.pixel = {value}\n"
    assert instructions(source) == f"{expected}; ret"


@pytest.mark.parametrize("optimize", [True, False])
def test_every_way_out_of_a_hardware_loop(chip, optimize):
    @matrix.assign()
    def f(n, wanted):
        total = 0
        for i in range(n):
            for j in range(i):
                if j == 3:
                    continue
                if i * j == wanted:
                    return total
                if i + j == wanted:
                    break
                total += i ^ j
            else:
                total += 100
                continue
            if i > 6:
                break
        return -total

    assert convert([f], optimize=optimize).count(" loop ") == 2 * optimize
    for n, wanted in [(-32768, 0), (0, 0), (1, 0), (9, 0), (9, 13), (9, 20), (12, 99), (9, 7)]:
        assert chip.call(f, n, wanted, optimize=optimize) == f(n, wanted)


@pytest.mark.parametrize(
    "bounds",
    [(-20000, 20000, 1), (20000, -20000, -1), (32760, 32767, 5), (9, -32768, -20000), (3, 3, -1)],
)
def test_ranges_that_the_hardware_loop_cannot_count(chip, bounds):
    @simd.assign()
    def f(start, stop, step):
        turns = simd.i32(0)
        for _ in range(start, stop, step):
            turns += 1
        for _ in range(start, stop, bounds[2]):
            turns += 1
        for _ in range(bounds[0], bounds[1], bounds[2]):
            turns += 1
        return turns

    chip.max_cycles = 10**7
    assert chip.call(f, *bounds) == 3 * len(range(*bounds))


def test_a_division_by_zero_traps_even_if_nobody_wants_its_result(chip):
    @readout.assign()
    def f(n):
        return 0 * (7 // n)  # here

    with refused("division by zero"):
        chip.call(f, 0)


def test_a_small_program_memory_gets_smaller_code():
    @simd.assign()
    def proc():
        for i in range(30):
            pe.pixel = (pe.pixel << 1) + i
        iasm("nop")

    sizes = []
    for words in (4096, 90):
        chip = VSoC(
            np.zeros((1, 2), np.uint8), config=ChipConfig(rows=1, columns=2, program_words=words)
        )
        assert programmed(chip, proc=proc).acquire_img().tolist() == [
            [sum(i << 29 - i for i in range(30)) % 256] * 2
        ]
        sizes.append(len(runtime_of(chip).driver.program.images["simd"].words))
    assert sizes[0] > 90 > sizes[1]


@pytest.mark.parametrize("depth", [1, 2, 5])
def test_unrolled_rows_are_right_for_every_remainder(depth):
    @simd.assign()
    def proc():
        up = down = pe.pixel
        for _ in range(depth):
            up, down = pe.above(up), pe.below(down)
        pe.pixel += 2 * up + 4 * down + pe.y

    scene = np.random.default_rng(depth).integers(0, 256, (24, 4), np.uint8)
    skeleton = programmed(VSoC(scene, config=ChipConfig(rows=24, columns=4)), proc=proc)
    for height in range(1, 22):
        skeleton.set("roi", (0, 3), (4, height))
        rows = np.pad(scene[3 : 3 + height].astype(int), ((depth, depth), (0, 0)), "edge")
        y = np.arange(3, 3 + height)[:, None]
        expected = rows[depth:-depth] + 2 * rows[:height] + 4 * rows[-height:] + y
        assert np.array_equal(skeleton.acquire_img(), expected % 256), height


def test_delayed_rows_stay_in_their_registers():
    @simd.assign()
    def proc():
        pe.pixel = pe.above(pe.pixel) + pe.below(pe.pixel)

    def cycles(proc, height):
        chip = VSoC(np.zeros((height, 2), np.uint8), config=ChipConfig(rows=height, columns=2))
        programmed(chip, proc=proc).acquire_img()
        return chip.stats.cycles

    added = (cycles(proc, 48) - cycles(proc, 8)) - (cycles(None, 48) - cycles(None, 8))
    assert added == 40  # one addition a row
