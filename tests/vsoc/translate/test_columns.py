import numpy as np
import pytest
from helpers import define, programmed

from vsoc import ChipConfig, VSoC, adc, convert, iasm, pe, simd

pytestmark = pytest.mark.filterwarnings(
    "ignore:this comparison is always false", r"ignore:abs\(\) of"
)
LEVELS = np.arange(256, dtype=np.uint8)
DTYPES = {"u8": np.uint8, "i8": np.int8, "u16": np.uint16, "i16": np.int16}


def row(chip, proc):
    return programmed(chip, proc=proc).acquire_img()[0].tolist()


@pytest.mark.parametrize(
    ("first", "second"),
    [*zip(DTYPES, DTYPES, strict=True), ("u8", "i8"), ("u16", "u8"), ("i8", "i16")],
)
def test_operators_against_numpy(first, second):
    codes = np.arange(1024, dtype=np.uint16)
    chip = VSoC(codes[None] * 64, config=ChipConfig(rows=1))
    names = {"min": np.minimum, "max": np.maximum}
    names |= {
        "a": (codes * 12345).astype(DTYPES[first]),
        "b": (codes // 3 * 771).astype(DTYPES[second]),
    }
    binary = ["+", "-", "*", "&", "|", "^", "<", "<=", ">", ">=", "==", "!="]
    expressions = [f"a {symbol} b" for symbol in binary] + ["min(a, b)", "max(a, b)"]
    expressions += ["a << (b & 15)", "a >> (b & 15)"]
    if first == second:
        expressions += ["-a", "~a", "abs(a)", "a > -5", "a < 300", "100 - a"]
        expressions += [f"a {symbol} {n}" for symbol in ("*", "//", "%") for n in (7, 64)]
        expressions += [f"a {symbol} {n}" for symbol in ("<<", ">>") for n in (3, 8, 9)]
    emits = "".join(f"    pe.emit(pe.u16({a}), tag={n})\n" for n, a in enumerate(expressions))
    proc = define(
        f"@simd.assign()\ndef proc():\n    a = pe.{first}(pe.pixel * 12345)\n"
        f"    b = pe.{second}(pe.pixel // 3 * 771)\n{emits}"
    )["proc"]
    rows = programmed(chip, adc.sar(10), proc).acquire().values.reshape(len(expressions), -1)
    for expression, found in zip(expressions, rows, strict=True):
        assert np.array_equal(found, eval(expression, names).astype(np.uint16)), expression


def test_a_simple_branch_is_as_short_as_by_hand():
    @simd.assign()
    def proc():
        if pe.pixel > 128:
            pe.pixel = 255 - pe.pixel
        else:
            pe.pixel <<= 1

    lines = [line.strip() for line in convert([proc]).splitlines() if line.startswith("    ")]
    assert lines == [
        *("pe.cmp r0, 128", "pe.if gtu", "pe.sub r0, 255, r0"),
        *("pe.else", "pe.shl r0, r0, 1", "pe.end", "ret"),
    ]


def test_a_long_elif_chain_needs_no_deep_stack(chip):
    arms = "".join(f"    elif pe.pixel < {4 * n}: pe.pixel = {n}\n" for n in range(1, 60))
    proc = define(f"@simd.assign()\ndef proc():\n    if not pe.pixel: pass\n{arms}")["proc"]
    assert row(chip, proc) == [0] + [v // 4 + 1 if v < 236 else v for v in range(1, 256)]


def test_plain_integers_become_per_column(chip):
    @simd.assign()
    def proc():
        count = 0
        while pe.pixel:
            count += 100 if pe.pixel & 1 else 0
            pe.pixel >>= 1
        pe.pixel = count // 100 if count < 700 else 255

    assert row(chip, proc) == [n if (n := v.bit_count()) < 7 else 255 for v in range(256)]


@pytest.mark.parametrize("limit", [-1, 100, 300])
def test_comparing_with_an_asip_integer_is_exact(chip, limit):
    @simd.assign()
    def above(n):
        pe.pixel = pe.pixel > n

    @simd.assign()
    def proc():
        above(limit)

    assert row(chip, proc) == (LEVELS.astype(int) > limit).tolist()


def test_a_callee_works_on_the_columns_that_are_on(chip):
    @simd.assign()
    def scramble():
        low = pe.pixel & 15
        pe.pixel = (pe.pixel >> 4) + low

    @simd.assign()
    def proc():
        kept = pe.pixel & 0xC0
        iasm("pe.mov r2, 0")
        if pe.pixel & 1:
            scramble()
        pe.pixel |= kept

    assert row(chip, proc) == [v // 16 + v % 16 | v & 0xC0 if v & 1 else v for v in range(256)]


def test_asip_statements_run_once_if_any_column_reaches_them(chip):
    @simd.assign()
    def proc():
        zero = iasm("push 0", result=True)
        iasm("store 100", 0)
        if pe.pixel > 200:
            iasm("load 100\n add 1\n store 100")
            if zero:
                pe.pixel = 5 // zero
        if pe.pixel > 255:
            iasm("trap 1")
        pe.pixel = iasm("load 100", result=True)

    assert row(chip, proc) == [1] * 256


def test_an_endless_loop_on_a_path_that_nobody_takes(chip):
    @simd.assign()
    def proc():
        if pe.pixel > 255:
            while True:
                pass
        pe.pixel += 1

    assert row(chip, proc) == (LEVELS + 1).tolist()


def test_branches_in_an_endless_loop(chip):
    @simd.assign()
    def proc():
        turn = 0
        while True:
            if pe.pixel < 100:
                pe.pixel += 7
            turn += 1
            if turn == 3:
                iasm("sync readout\n pe.latch r0, 0\n sync readout\n halt")

    assert row(chip, proc) == [
        next(w for w in range(v, 300, 7) if w >= min(100, v + 21)) for v in range(256)
    ]


def test_a_value_keeps_its_own_type_until_paths_join(chip):
    @simd.assign()
    def clamp(limit):
        if pe.pixel < limit:
            limit = pe.pixel
        v = pe.pixel
        wrapped = (v + 100) >> 1
        if pe.pixel == 7:
            v = pe.u16(v)
        pe.pixel = limit ^ wrapped ^ pe.u8((v + 100) >> 8)

    @simd.assign()
    def proc():
        clamp(300)

    assert row(chip, proc) == [v ^ (v + 100) % 256 >> 1 ^ (v + 100) >> 8 for v in range(256)]


def test_a_join_holds_negative_literals(chip):
    @simd.assign()
    def proc():
        x = -1 if pe.pixel > 200 else 1
        if pe.pixel < 100:
            x = pe.pixel
        pe.pixel = x < 0

    assert row(chip, proc) == [v > 200 for v in range(256)]


def test_int_widens_and_conversions_wrap(chip):
    @simd.assign()
    def proc():
        pe.pixel = int(pe.pixel) * 3 // 4 + pe.u8(257)

    assert row(chip, proc) == [v * 3 // 4 + 1 for v in range(256)]


def test_int_stays_wide_beside_a_narrow_value(chip):
    @simd.assign()
    def proc():
        pe.pixel = (int(pe.pixel) + pe.pixel + pe.pixel) // 3 + (
            int(pe.pixel > 9) + pe.u8(255)
        ) // 2

    assert row(chip, proc) == [v + 127 * (v <= 9) for v in range(256)]


def test_paths_meet_before_a_short_last_statement(chip):
    @simd.assign()
    def shift():
        iasm("pe.mov r0, r0.left")

    @simd.assign()
    def change(n):
        if pe.pixel > 3:
            pe.pixel += 10
        else:
            pe.pixel += 100
        return n

    @simd.assign()
    def proc():
        if pe.pixel > 3:
            pe.pixel += change(1)
        else:
            pe.pixel += 100
        shift()

    assert row(chip, proc)[:7] == [100, 100, 101, 102, 103, 5, 6]
