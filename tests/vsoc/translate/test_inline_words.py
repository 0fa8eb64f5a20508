"""Inline assembler that is given as bits, or that writes to data memory."""

import numpy as np
import pytest
from helpers import chip_for, programmed, refused

from vsoc import ChipConfig, VSoC, assemble, iasm, pe, readout, simd
from vsoc.isa.program import executable_of


def words_of(text):
    program = assemble(f'[:simd] .import "asip_simd"\n[main:simd] {{ {text} }}')
    return list(executable_of(program).images["simd"].words)


@pytest.mark.parametrize("form", ["{0}, {1}", "[{0}, {1}]"])
def test_words_have_the_stack_effect_of_their_instructions(chip, form):
    text = ".word " + form.format(*words_of("push 5\n sub"))

    @simd.assign()
    def f(a, b):
        return 100 * a + iasm(text, b, result=True)

    assert chip.call(f, 3, 9) == 304


def test_a_word_that_leaves_an_item_is_refused(chip):
    text = f".word {words_of('push 5')[0]}"

    @simd.assign()
    def f(a):
        iasm(text)
        return a  # here

    with refused("stack"):
        chip.call(f, 3)


def test_the_registers_of_a_word_are_left_to_it():
    text = ".word " + str(words_of("\n".join(f"pe.mov r{n}, 0" for n in range(1, 9))))

    @simd.assign()
    def proc():
        neighbour = pe.left(pe.pixel) + 1
        iasm(text)
        pe.pixel += neighbour

    scene = np.uint8([[1, 2, 3]])
    assert programmed(chip_for(scene), proc=proc).acquire_img().tolist() == [[3, 4, 6]]


def test_a_return_in_a_word_is_refused(chip):
    text = f".word {words_of('ret')[0]}"

    @simd.assign()
    def f():
        iasm(text)  # here

    with refused("write the instruction by its name"):
        chip.call(f)


def test_a_store_may_not_hit_a_variable():
    counts = readout.array([7] * 60, bits=16)

    @readout.assign()
    def scratch(n):
        iasm("store 63", n)
        return counts[n]

    @readout.assign()
    def clobber(n):
        iasm("store 59", n)  # here
        return counts[n]

    chip = VSoC(config=ChipConfig(rows=1, columns=1, data_words=64))
    assert chip.call(scratch, 59) == 7
    with refused("address 59, where the translator keeps 'counts'"):
        chip.call(clobber, 59)
