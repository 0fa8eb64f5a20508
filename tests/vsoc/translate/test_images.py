"""PE code on whole images: neighbours, values that last, helpers, and what leaves the columns."""

import cv2
import numpy as np
import pytest
from helpers import define, programmed, refused
from oracles.numpy_columns import DTYPES, shifted

from vsoc import (
    ChipConfig,
    Parameter,
    VSoC,
    convert,
    convert_and_asm,
    iasm,
    matrix,
    pe,
    readout,
    simd,
)

SCENE = np.random.default_rng(7).integers(0, 256, (12, 37), np.uint8)
WIDE = SCENE.astype(int)


@pytest.fixture
def chip():
    return VSoC(SCENE, config=ChipConfig(rows=12, columns=37), max_cycles=2_000_000)


@pytest.fixture(params=[True, False], ids=["optimised", "plain"])
def loaded(request, chip):
    return lambda proc, **slots: programmed(chip, proc=proc, optimize=request.param, **slots)


@simd.assign()
def extreme(choose, v):
    row = choose(pe.left(v), v, pe.right(v))
    return choose(pe.above(row), row, pe.below(row))


def test_an_opening_in_every_small_region(loaded):
    @simd.assign()
    def proc():
        pe.pixel = extreme(max, extreme(min, pe.pixel))

    skeleton = loaded(proc)
    for width, height in [(30, 9), (1, 1), (2, 2), (1, 3), (5, 4), (3, 1)]:
        skeleton.set("roi", (4, 2), (width, height))
        region = SCENE[2 : 2 + height, 4 : 4 + width].copy()
        expected = cv2.morphologyEx(region, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        assert np.array_equal(skeleton.acquire_img(), expected)


def test_a_constant_loop_stands_for_its_turns(loaded):
    @simd.assign()
    def proc():
        for _ in range(3):
            pe.pixel = extreme(min, pe.pixel)

    assert np.array_equal(loaded(proc).acquire_img(), cv2.erode(SCENE, np.ones((7, 7), np.uint8)))


def test_helpers_take_and_give_pe_values(loaded):
    @simd.assign()
    def gradients(v):
        v = pe.i16(v)
        down, smooth = pe.below(v) - pe.above(v), pe.above(v) + 2 * v + pe.below(v)
        return pe.right(smooth) - pe.left(smooth), pe.left(down) + 2 * down + pe.right(down)

    @simd.assign()
    def clamp(v, high=255):
        if v > high:
            return high
        return v

    @simd.assign()
    def proc():
        across, down = gradients(pe.pixel)
        pe.pixel = clamp(abs(across) + abs(down) >> 2)

    sobel = (
        cv2.Sobel(SCENE, cv2.CV_16S, *d, borderType=cv2.BORDER_REPLICATE) for d in [(1, 0), (0, 1)]
    )
    assert np.array_equal(loaded(proc).acquire_img(), np.minimum(sum(map(abs, sobel)) >> 2, 255))


def test_a_macro_computes_with_pe_values(loaded):
    kernel = np.array([[1, -2, 0], [3, 5, -1], [0, 7, 2]])

    @simd.macro()
    def convolved(v):
        rows = (pe.above(v), v, pe.below(v))
        taps = [tap for row in rows for tap in (pe.left(row), row, pe.right(row))]
        return sum(weight * tap for weight, tap in zip(kernel.flat, taps, strict=True) if weight)

    @simd.assign()
    def proc():
        pe.emit(convolved(pe.i16(pe.pixel)))

    expected = cv2.filter2D(SCENE, cv2.CV_16S, kernel, borderType=cv2.BORDER_REPLICATE)
    values = loaded(proc).acquire().values
    assert values.dtype == np.int16 and np.array_equal(values, expected.ravel())


def test_neighbours_that_are_switched_off(loaded):
    @simd.assign()
    def proc():
        if pe.pixel & 1:
            pe.pixel = pe.left(pe.left(pe.pixel + 1)) ^ pe.below(pe.pixel >> 1)

    changed = shifted(shifted(SCENE + 1, 0, -1), 0, -1) ^ shifted(SCENE >> 1, 1, 0)
    assert np.array_equal(loaded(proc).acquire_img(), np.where(SCENE & 1, changed, SCENE))


@pytest.mark.parametrize("loop", ["while pe.any(far > near(far)):", "while far > near(far):"])
def test_a_value_spreads_through_a_loop(loaded, loop):
    scope = define(
        "@simd.assign()\ndef near(v): return min(pe.left(v), pe.right(v)) + 1\n"
        "@simd.assign()\ndef proc():\n    far = pe.u8(0 if pe.pixel > 200 else 99)\n"
        f"    {loop}\n        far = min(far, near(far))\n    pe.pixel = far\n"
    )
    far, on = np.where(SCENE > 200, 0, 99), np.ones(SCENE.shape, bool)
    for _ in range(37):
        near = np.minimum(shifted(far, 0, -1), shifted(far, 0, 1)) + 1
        on &= "any" in loop or far > near
        far = np.where(on, np.minimum(far, near), far)
    assert np.array_equal(loaded(scope["proc"]).acquire_img(), far)


def test_each_columns_brightest_row(loaded):
    best, where = pe.var(np.uint8), pe.var(pe.i16, -1)

    @simd.assign()
    def proc():
        nonlocal best
        if pe.pixel > best:
            best, where.value = pe.pixel, pe.y

    @simd.assign()
    def end():
        pe.emit(where)
        pe.emit(best, tag=7)

    skeleton = loaded(proc, FRAME_END=end)
    for top, height in [(0, 12), (5, 3)]:  # the second frame starts afresh
        skeleton.set("roi", (0, top), (37, height))
        region, found = SCENE[top : top + height], skeleton.acquire()
        assert np.array_equal(found.values[found.tags == 0], top + region.argmax(0))
        assert np.array_equal(found.values[found.tags == 7], region.max(0))
        assert set(found.y) == {-1}


def test_what_lasts_keeps_step_with_delayed_rows(loaded):
    rows = simd.var()

    @simd.assign()
    def proc():
        rises = pe.var(pe.u8, 1)
        before = rises
        rows.value += 1
        if pe.below(pe.pixel) > pe.pixel:
            rises += 1
        pe.pixel = before * 16 + rows + pe.any(pe.pixel > 250) * 100

    counts = 1 + np.cumsum(shifted(SCENE, 1, 0) > SCENE, 0) - (shifted(SCENE, 1, 0) > SCENE)
    by_row = np.arange(1, 13) + 100 * (SCENE > 250).any(1)
    assert np.array_equal(loaded(proc).acquire_img(), (counts * 16 + by_row[:, None]) % 256)


def test_a_result_that_needs_its_own_future(chip):
    @simd.assign()
    def proc():
        total = pe.var(pe.u8)
        total = pe.below(total + pe.pixel)  # here
        pe.pixel = total

    with refused("needs the row below, which in turn needs this row's result"):
        programmed(chip, proc=proc)


@pytest.mark.parametrize("kind", DTYPES)
def test_arithmetic_that_does_not_wrap_and_division(chip, kind):
    forms = ["pe.add_sat(a, b)", "pe.sub_sat(a, b)", "pe.absdiff(a, b)", "pe.sub_sat(a, -300)"]
    forms += ["a // (b | 1)", "a % (b | 1)"]
    emits = "".join(f"    pe.emit({form}, tag={tag})\n" for tag, form in enumerate(forms))
    scope = define(
        f"@simd.assign()\ndef proc():\n    a = pe.{kind}(pe.u16(pe.pixel) * 257)\n"
        f"    b = pe.{kind}(pe.u16(pe.x + pe.y) * 1999)\n{emits}"
    )
    found, limits = programmed(chip, proc=scope["proc"]).acquire(), np.iinfo(DTYPES[kind])
    a, b = (
        v.astype(DTYPES[kind]).astype(int) for v in (WIDE * 257, sum(np.indices((12, 37))) * 1999)
    )
    expected = [np.clip(v, limits.min, limits.max) for v in (a + b, a - b)]
    expected += [abs(a - b), np.clip(a + 300, limits.min, limits.max)]
    expected += [(a // (b | 1)).astype(DTYPES[kind]), a % (b | 1)]
    for tag, image in enumerate(expected):
        assert np.array_equal(found.values[found.tags == tag], image.ravel()), forms[tag]


def test_only_a_column_that_is_on_can_divide_by_zero(chip):
    @simd.assign()
    def guarded():
        if pe.x:
            pe.pixel //= pe.x

    @simd.assign()
    def unguarded():
        pe.pixel //= pe.x  # here

    assert np.array_equal(programmed(chip, proc=guarded).acquire_img(), SCENE // [1, *range(1, 37)])
    with refused("division by zero on simd"):
        programmed(chip, proc=unguarded).acquire_img()


def test_a_table_for_each_column(chip):
    gamma = np.round(255 * np.linspace(0, 1, 256) ** 0.5).astype(np.uint8)

    @simd.assign()
    def proc():
        pe.pixel = gamma[pe.pixel] ^ (1, 2, 4)[pe.x % 3 - 2]

    @simd.assign()
    def too_far():
        pe.pixel = (1, 2, 4)[pe.x]  # here

    expected = gamma[SCENE] ^ np.array([1, 2, 4])[np.arange(37) % 3 - 2]
    assert np.array_equal(programmed(chip, proc=proc).acquire_img(), expected)
    with refused("index out of range"):
        programmed(chip, proc=too_far).acquire_img()


def test_a_counter_stays_an_asip_integer_while_columns_leave(loaded):
    limits, turns = simd.array([40, 90, 250, 255]), simd.var()

    @simd.assign()
    def proc():
        if pe.x > 3:
            for i in range(len(limits)):
                turns.value += 1
                if pe.pixel <= limits[i]:
                    break
            pe.pixel = i

    skeleton, classes = loaded(proc), np.searchsorted([40, 90, 250, 255], SCENE[:, 4:])
    assert np.array_equal(skeleton.acquire_img()[:, 4:], classes)
    assert skeleton.chip.read(turns) == (classes.max(1) + 1).sum()


def test_a_skeleton_without_inline_assembler(chip):
    @simd.assign()
    def convert_row():
        code = pe.u8(0)
        for _ in range(15):
            pe.drain(256)
            code += pe.compare()
        pe.clear()
        return code

    @readout.assign()
    def send():
        readout.wait_rise(4)
        readout.post(matrix, readout.gpio_in())
        for _ in range(12):
            readout.sync(simd)
            readout.send(readout.hits(0, 37))
            readout.send(readout.next_hit(0, 37))
            readout.send_hits(0, 37)
            readout.post(simd, 0)
        readout.gpio_out(0x8001)

    @matrix.assign()
    def drive():
        matrix.start(send)
        matrix.reset(0, matrix.fetch(readout))
        matrix.expose(0, 12)
        matrix.wait(4096 - 3)
        matrix.shut(0, 12)
        for y in range(12):
            matrix.pulse(y)
            matrix.sync(simd)
            matrix.sync(simd)

    @simd.assign()
    def process():
        for _ in pe.rows(0, 12):
            simd.sync(matrix)
            code = convert_row()
            simd.sync(matrix)
            pe.latch(code, flag=code > pe.below(code))
            simd.sync(readout)
            simd.fetch(readout)

    chip.program(convert_and_asm([drive, process]))
    chip.gpio_in = 12
    expected = []
    for row, below in zip(SCENE >> 4, shifted(SCENE >> 4, 1, 0), strict=True):
        hits = np.flatnonzero(row > below)
        expected += [len(hits), hits[0] if len(hits) else -1, *np.c_[hits, row[hits]].flat]
    assert chip.run().view(np.int16).tolist() == expected
    assert chip.gpio_out == 0x8001


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pe.pixel = pe.pixel - pe.left(pe.pixel) < 0", "always false: a pe.u8 goes from 0 to 255"),
        ("pe.pixel = pe.i8(pe.pixel) == 200", "always false: a pe.i8"),
        ("pe.pixel = abs(pe.pixel - 5)", "abs.. of a pe.u8 changes nothing.*pe.absdiff"),
    ],
)
def test_warnings(line, message):
    with pytest.warns(UserWarning, match=message) as caught:
        convert([define(f"@simd.assign()\ndef proc():\n    {line}\n")["proc"]])
    assert [warning.lineno for warning in caught] == [3]


def test_rows_under_a_condition_of_the_asip(loaded, chip):
    opens = Parameter(0)

    @simd.assign()
    def proc():
        if opens and pe.y != 4:
            pe.pixel = extreme(max, extreme(min, pe.pixel))

    skeleton = loaded(proc)
    assert np.array_equal(skeleton.acquire_img(), SCENE)
    chip.write(opens, 1)
    opened = cv2.morphologyEx(SCENE, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    assert np.array_equal(skeleton.acquire_img(), np.where(np.c_[:12] == 4, SCENE, opened))


def test_a_register_of_inline_assembler_stays_in_its_row(loaded):
    @simd.assign()
    def proc():
        first = pe.pixel
        iasm("pe.mov r2, r0")
        pe.pixel = pe.below(first)
        iasm("pe.add r0, r0, r2")

    assert np.array_equal(loaded(proc).acquire_img(), SCENE + shifted(SCENE, 1, 0))


@pytest.mark.parametrize(("name", "down"), [("above", -1), ("below", 1)])
def test_the_edge_repeats_for_a_value_that_nothing_else_reads(loaded, name, down):
    proc = define(f"@simd.assign()\ndef proc(): pe.pixel = pe.{name}(pe.pixel + 1)")["proc"]
    assert np.array_equal(loaded(proc).acquire_img(), shifted(SCENE + 1, down, 0))


def test_a_path_that_no_column_takes_reads_no_memory(loaded):
    table = simd.array([1, 2, 4, 8])

    @simd.assign()
    def proc():
        for i in range(1100):
            if pe.x > 9 and i < 4:
                pe.pixel ^= table[i]

    assert np.array_equal(loaded(proc).acquire_img(), SCENE ^ 15 * (np.arange(37) > 9))


@pytest.mark.parametrize("optimize", [True, False])
def test_rows_far_above_and_below_share_one_delay_line(optimize):
    @simd.assign()
    def proc():
        up, down = pe.above(pe.above(pe.pixel)), pe.below(pe.below(pe.below(pe.pixel)))
        pe.pixel = pe.above(up) + 3 * down ^ pe.below(up) - pe.above(pe.below(down))

    scene = np.random.default_rng(5).integers(0, 256, (13, 4), np.uint8)
    skeleton = programmed(
        VSoC(scene, config=ChipConfig(rows=13, columns=4)), proc=proc, optimize=optimize
    )
    for height in range(1, 14):
        skeleton.set("roi", (0, 0), (4, height))

        def moved(image, rows, height=height):
            return image[np.clip(np.arange(height) + rows, 0, height - 1)]

        up, down = moved(scene, -2), moved(scene, 3)
        expected = moved(up, -1) + 3 * down ^ moved(up, 1) - moved(moved(down, 1), -1)
        assert np.array_equal(skeleton.acquire_img(), expected)
