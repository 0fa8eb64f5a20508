"""Tables, variables, arrays, parameters and 32-bit integers."""

import itertools

import numpy as np
import pytest
from helpers import define, programmed, refused

from vsoc import (
    ChipConfig,
    Error,
    Parameter,
    VSoC,
    assemble,
    convert,
    convert_and_asm,
    matrix,
    pe,
    readout,
    simd,
)

both_ways = pytest.mark.parametrize("optimize", [True, False], ids=["optimised", "plain"])
LONGS = [-(2**31), -(2**31) + 1, -65536, -32769, -7, -1, 0, 1, 3, 32768, 65535, 99999, 2**31 - 1]


@both_ways
def test_constant_tables(chip, optimize):
    squares, grid, text = [n * n for n in range(9)], np.arange(12).reshape(3, 4) * -7, b"abc"

    @matrix.assign()
    def f(i, j):
        row = grid[j]
        return squares[i] + grid[j, i % 4] + row[-1] * len(row) + grid[1][j] + text[j]

    for i, j in [(0, 0), (8, 2), (-9, -3), (-1, 1)]:
        assert chip.call(f, i, j, optimize=optimize) == f(i, j)


@both_ways
@pytest.mark.parametrize("index", [3, -4, 32767, -32768])
def test_an_index_out_of_range_traps(chip, index, optimize):
    @simd.assign()
    def f(i):
        unused = (5, 6, 7)[i]  # here

    with refused("index out of range on simd"):
        chip.call(f, index, optimize=optimize)


@both_ways
def test_loops_over_tables(chip, optimize):
    taps, weights = ((-1, 3), (0, 5), (1, 7)), [2, 4, 8, 16]

    @readout.assign()
    def f(x):
        total = 0
        for offset, weight in taps:
            total += (x + offset) * weight
        for n, weight in enumerate(reversed(weights), 1):
            total ^= n * weight
        for a, b in zip(weights, range(30, 0, -10)):  # noqa: B905
            total = total * 3 + a - b
        for _ in ():
            total = 0
        return total + (x in weights) + 2 * (x not in range(3, 9)) + 4 * (x in {1, 5})

    for x in (1, 4, 9):
        assert chip.call(f, x, optimize=optimize) == f(x)


def test_variables_by_every_kind_of_name(chip):
    scope = define(
        "calls = simd.var(10)\n"
        "class Holder:\n"
        "    def __init__(self): self.last = simd.var()\n"
        "    @simd.assign()\n"
        "    def note(self, x):\n"
        "        global calls\n"
        "        calls += 1\n"
        "        self.last = x\n"
        "        return 100\n"
        "holder = Holder()\n"
    )
    calls, holder, total = scope["calls"], scope["holder"], simd.var(-1)

    @simd.assign()
    def f(x):
        nonlocal total
        own = simd.var(3)
        own += x
        calls.value += holder.note(own) if x else 0  # reads `calls` before the call changes it
        total = calls + holder.note(holder.last + 1)

    chip.call(f, 4)
    assert [chip.read(each) for each in (calls, holder.last, total)] == [111, 8, 210]


def test_each_run_starts_afresh_unless_kept(chip):
    fresh, kept = readout.array(2), readout.array([5, 6], bits=16, keep=True)

    @readout.assign()
    def count(array):
        for i in range(len(array)):
            array[i] += i + 1

    for _ in range(3):
        chip.call(count, fresh), chip.call(count, kept)
    assert (chip.read(fresh).tolist(), chip.read(kept).tolist()) == ([1, 2], [8, 12])
    assert (chip.read(fresh).dtype, chip.read(kept).dtype) == (np.int32, np.int16)
    chip.write(fresh, [65535, -2]), chip.write(kept, 0)
    chip.call(count, fresh), chip.call(count, kept)
    assert (chip.read(fresh).tolist(), chip.read(kept).tolist()) == ([65536, 0], [1, 2])


def test_a_parameter_needs_no_reprogramming_and_belongs_to_its_chip(chip):
    limit = Parameter(100, low=0, high=255)

    @simd.assign()
    def proc():
        pe.pixel = pe.pixel > limit

    other = VSoC(np.full((1, 4), 150, np.uint8), config=ChipConfig(rows=1, columns=4))
    skeletons = [programmed(each, proc=proc) for each in (chip, other)]
    assert skeletons[0].acquire_img().sum() == 155
    chip.write(limit, 200)
    assert chip.call(matrix.assign()(lambda: limit + 1)) == 201
    assert [each.acquire_img().sum() for each in skeletons] == [55, 4]


def test_the_text_alone_carries_its_tables(chip):
    table = tuple(range(-20, 20))

    @readout.assign()
    def main():
        for value in table:
            readout.send(value)

    chip.program(assemble(convert([main])))
    chip.call(readout.assign()(lambda i: (9, 9, 9)[i] + (1, 2)[i]), 1)
    assert tuple(chip.run().view(np.int16)) == table


def test_a_full_data_memory(chip):
    counts = readout.array(600)

    @readout.assign()  # here
    def main():
        counts[0] = 1

    with refused("needs 1200 words, and 1024 fit; counts has 1200"):
        convert([main])
    with pytest.raises(Error, match="data memory of readout is full"):
        chip.program(convert_and_asm([main], config=ChipConfig(data_words=2000)))


@both_ways
def test_32_bit_operators(chip, optimize):
    forms = [f"a {symbol} b" for symbol in ("+", "-", "*", "//", "%", "&", "|", "^")]
    forms += [f"a {symbol} b" for symbol in ("<", "<=", ">", ">=", "==", "!=")]
    forms += ["a << (b & 63)", "a >> (b & 63)", "a << 5", "a << 17", "a >> 3", "a >> 19"]
    forms += ["min(a, b)", "max(a, 70000)", "abs(a) - ~b", "-a + int(b)"]
    sends = "".join(f"            readout.send(readout.i32({form}))\n" for form in forms)
    source = f"@readout.assign()\ndef main():\n    for a in A:\n        for b in B:\n{sends}"
    divisors = [n for n in LONGS if n]
    chip.program(convert_and_asm([define(source, A=LONGS, B=divisors)["main"]], optimize=optimize))
    expected = [
        (eval(form, {"a": a, "b": b, "int": lambda n: (n + 2**15) % 2**16 - 2**15}) + 2**31) % 2**32
        for a, b, form in itertools.product(LONGS, divisors, forms)
    ]
    assert (chip.run().view(np.int32).astype(int) + 2**31).tolist() == expected


def test_32_bit_arguments_and_results(chip):
    @simd.assign()
    def square(v):
        return v * v

    @simd.assign()
    def f(x):
        total = 0
        for _ in range(3):
            total += square(simd.i32(x))
        return total - square(x) if x else 0

    assert chip.call(f, -20000) == 3 * 20000**2 - int(np.int16(20000**2 % 65536 - 65536))
    assert chip.call(f, 0) == 0


def test_a_32_bit_division_by_zero_names_its_line(chip):
    @readout.assign()
    def f(n):
        return readout.i32(5) // n  # here

    with refused("division by zero"):
        chip.call(f, 0)


def test_misuse_on_the_host(chip):
    array, level = simd.array(3), Parameter(low=0, high=9)
    for action, message in [
        (lambda: array[0], "(?s)not on the host.*chip.read"),
        (lambda: level.value, "not on the host"),
        (lambda: chip.write(level, 10), "from 0 to 9, not 10"),
        (lambda: chip.write(level, 1.0), "must be an integer"),
        (lambda: chip.write(array, [1, 2]), "has 3 item"),
        (lambda: chip.write(array, np.zeros((3, 3), int)), "must be an integer"),
        (lambda: chip.read(pe.var(pe.u8)), "cannot reach PE registers"),
        (lambda: Parameter(5, high=4), "not 5"),
        (lambda: simd.array(0), "length must be an integer from 1"),
        (lambda: simd.array(4, bits=8), "16 or 32 bits"),
        (lambda: simd.var(40000), "not 40000"),
        (lambda: pe.var(float), "float is not a PE type"),
        (lambda: pe.var(np.uint8, 256), "from 0 to 255"),
    ]:
        with pytest.raises(Error, match=message):
            action()
