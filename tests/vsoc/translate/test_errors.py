import sys

import pytest
from helpers import define, refused

from vsoc import ChipConfig, Error, convert, convert_and_asm, iasm, matrix, pe, simd

PRELUDE = """\
WIDE = 1024
level, own, foreign, wide = Parameter(), simd.array(4), matrix.var(), simd.array(2, bits=32)
ragged, reals = ((1, 2), (3,)), [0.5, 1.5]
def on_host(): return 1
@matrix.assign()
def elsewhere(): return 1
@simd.assign()
def takes(x): return x
@simd.assign()
def gives_nothing(): pass
@simd.assign()
def f(n):
"""


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x = 1.5", "the float 1.5 is not supported"),
        ("pe.pixel = pe.pixel * 0.5", "the float 0.5 is not supported"),
        ("x = 'a'", "a string is not supported"),
        ("x = n / 2", "`/` is not supported"),
        ("x = n ** 2", "`**` is not supported"),
        ("x = [n, n]", "a list is not supported"),
        ("x = {n: n}", "a dictionary is not supported"),
        ("x = (n, 2)[n]", "indexing is not supported"),
        ("x = 1 in n", "`in` is not supported"),
        ("return n, n", "a tuple is not supported"),
        ("x = [i for i in range(3)]", "comprehension is not supported"),
        ("x = lambda: 1", "nested function"),
        ("for i in (1, n): pass", "only over range()"),
        ("for i in range(0, 9, 0): pass", "must not be"),
        ("try:\n        n += 1\n    except Exception:\n        pass", "`try` is not supported"),
        ("with n: pass", "`with` is not supported"),
        ("raise ValueError", "`raise` is not supported"),
        ("assert n", "`assert` is not supported"),
        ("import os", "`import` is not supported"),
        ("global g; g = n", "global variable"),
        ("print(n)", "print() is a host function"),
        ("on_host()", "on_host() is a host function"),
        ("elsewhere()", "belongs to matrix, but this code runs on simd"),
        ("takes()", "wrong arguments for takes(): missing"),
        ("f(pe.pixel)", "an argument must be one ASIP integer"),
        ("return pe.pixel", "a result must be one ASIP integer"),
        ("return 1 if pe.pixel else 2", "one ASIP integer"),
        ("x = gives_nothing() + n", "None is not supported"),
        ("x = takse(1)", "'takse' is not defined"),
        ("x = pe.pixle", "did you mean 'pixel'"),
        ("x = n + 32768", "32768 does not fit in a 16-bit ASIP integer"),
        ("return 0xFFFF", "the same bits are -1"),
        ("pe.pixel += 256", "256 does not fit in pe.u8"),
        ("pe.pixel *= 256 if pe.pixel else 512", "256 does not fit in pe.u8"),
        ("x = (pe.pixel > 9) * 1000 + pe.pixel; pe.pixel = x", "1000 does not fit in pe.u8"),
        ("a = 40000; return a // 2", "40000 does not fit"),
        ("return WIDE * WIDE", "1048576 does not fit"),
        ("pe.pixel = -1", "-1 does not fit in pe.u8"),
        ("x = pe.u16(n) + pe.i8(n)", "no PE type holds both"),
        ("x = n >> -1", "negative shift count"),
        ("x = x + 1", "'x' is unset here"),
        ("takes.x = 1", "assigning to the attribute 'x'"),
        ("(takes if n else on_host)(1)", "a function is not supported here"),
        ("iasm(f'push {n}')", "cannot be put into a string"),
        ("level.value = 1", "only the host can set a parameter"),
        ("x = foreign", "this variable exists only on matrix"),
        ("own[4] = 1", "the index 4 is out of range for 4 item(s)"),
        ("own[n] = pe.pixel", "a value in data memory must be one ASIP integer"),
        ("x = own[pe.pixel]", "needs a constant table"),
        ("x = own[wide[0]]", "this has 32 bits, but an index has 16"),
        ("x = pe.pixel + wide[0]", "int(v) gives its low 16 bits"),
        ("x = ragged[n][0]", "differ in length"),
        ("x = reals[n]", "holds only integers, not 0.5"),
        ("reals[0] = n", "assigning to an item"),
        ("x = pe.y", "pe.y has a meaning only in a row"),
        ("pe.pixel = pe.above(pe.pixel)", "pe.above has a meaning only in a row"),
        ("pe.emit(1)", "needs a skeleton of the library"),
        ("pe.emit(1, tag=n)", "a tag must be an integer from 0 to 255"),
        ("readout.send(n)", "readout.send exists only on readout, but this code runs on simd"),
        ("simd.snyc()", "did you mean 'sync'"),
        ("simd.sync(simd)", "another ASIP, matrix or readout"),
        ("simd.post(matrix, pe.pixel)", "must be one ASIP integer"),
        ("simd.start(elsewhere)", "neither parameters nor a result"),
        ("x = pe.left()", "wrong arguments for pe.left(value): missing"),
        (
            "x = pe.pixel and pe.left(1 if pe.x else pe.pixel)",
            "no value in the columns that are off",
        ),
        (
            "while pe.pixel: pe.pixel = pe.left(pe.left(pe.pixel))",
            "has been changed under a condition",
        ),
        ("pe.pixel = pe.left(pe.pixel); f(n)", "f() is recursive"),
        ("x = pe.pixel + 1; f(n); pe.pixel = x", "cannot be kept in variables across it"),
        ("iasm('index', result=True)", "`index` has no loop in the same text"),
        ("iasm('psuh 1')", "did you mean 'push'"),
        ("iasm('add')", "needs 2 item(s) on it, and there are 0"),
        ("iasm('pick 0')", "needs 1 item(s)"),
        ("iasm('push 1')", "1 item(s) are left"),
        ("iasm('loop { push 1 }', n)", "different numbers of stack items"),
        ("iasm('pe.if c')", "has no pe.end"),
        ("iasm('jmp main')", "unknown label 'main'"),
        ("iasm('ret')", "skip the clean-up"),
        ("iasm('} [x:simd] { nop')", "inline assembler is wrong"),
    ],
)
def test_refused_with_its_line(body, message):
    with pytest.raises(Error) as caught:
        convert_and_asm([define(f"{PRELUDE}    {body}\n")["f"]])
    assert message in str(caught.value)
    assert caught.value.diagnostics[0].span.line == PRELUDE.count("\n") + 1


def test_the_whole_message():
    with pytest.raises(Error) as caught:
        convert([define("@simd.assign()\ndef f(größe):\n    return größe / 2\n")["f"]])
    assert str(caught.value).split(">", 1)[1].splitlines() == [
        ":3:12: error: `/` is not supported for values on the chip",
        "    return größe / 2",
        "           ^~~~~~~~~",
        "hint: the chip has only integers: use //",
    ]


def test_a_variable_that_may_be_unset():
    @simd.assign()
    def f(n):
        if n:
            x = 1
        return x  # here

    with refused("'x' may be unset"):
        convert([f])


def test_a_host_object_that_may_be_unset():
    taps = (1, 2)

    @simd.assign()
    def f(n):
        if n:
            chosen = taps
        return chosen[1]  # here

    with refused("'chosen' may be unset"):
        convert([f])


def test_a_path_without_a_result():
    @simd.assign()
    def f(n):
        if n:  # here
            return 1

    with refused("returns None here"):
        convert([f])


def test_paths_that_disagree_about_the_stack():
    @simd.assign()
    def f(n):
        while n:
            iasm("push 1")
            n -= 1

    with pytest.raises(Error, match="this path leaves 1 item"):
        convert([f])


def test_pe_values_on_another_asip():
    @matrix.assign()
    def f():
        pe.pixel = 0  # here

    with refused("pe.pixel exists only on simd, but this code runs on matrix"):
        convert([f])


def test_running_out_of_pe_registers():
    @simd.assign()
    def f():
        a, b, c = pe.pixel + 1, pe.pixel + 2, pe.pixel + 3  # here
        iasm("nop")
        pe.pixel ^= a ^ b ^ c

    with refused("this needs 4, and there are 3. Live here are a, b, c, pe.pixel"):
        convert([f], config=ChipConfig(pe_registers=3))


def test_a_macro_that_fails():
    @simd.macro()
    def unroll(count):
        for _ in range(count):
            iasm("nop")

    @simd.assign()
    def f(n):
        unroll(n)  # here

    with refused("the host, which does not know a value that exists only on the chip"):
        convert([f])


def test_a_generator():
    @simd.assign()  # here
    def f():
        yield 1

    with refused("a generator or coroutine is not supported"):
        convert([f])


def test_misuse_on_the_host(chip):
    f = simd.assign()(lambda x: x)
    for action, message in [
        (lambda: pe.pixel, "exists on the chip, not on the host"),
        (lambda: iasm("nop"), "outside a translation"),
        (lambda: simd.assign(5), "only Python functions can be assigned"),
        (lambda: chip.call(len), "len is not assigned"),
        (lambda: chip.call(f), "missing a required argument"),
        (lambda: chip.call(f, 40000), "40000 does not fit"),
        (lambda: chip.call(f, 1.0), "the float 1.0"),
        (lambda: convert([f, simd.assign()(lambda: 1)]), "simd has two entries"),
        (lambda: convert([f], config=chip), "must be a ChipConfig, not VSoC"),
        (lambda: chip.call(type("K", (), {"m": simd.assign()(lambda: 1)})().m), "lacks `self`"),
        (lambda: convert([]), "nothing to translate"),
    ]:
        with pytest.raises(Error, match=message):
            action()


def test_an_unknown_python_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "version_info", (3, 15, 0))
    with pytest.raises(Error, match=r"bytecode of CPython 3\.11, .* only"):
        convert([simd.assign()(lambda: 1)])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("if y > n: return pe.any(pe.below(pe.pixel))", "cannot be left early"),
        ("for _ in range(n): pe.pixel = pe.above(pe.pixel)", "whose count is not constant"),
        ("for _ in pe.rows(0, 2): pass", "cannot nest"),
    ],
)
def test_refused_in_a_loop_over_rows(body, message):
    source = (
        f"@simd.assign()\ndef f(n):\n    for y in pe.rows(0, 9):\n        {body}\n    return 0\n"
    )
    with pytest.raises(Error, match=message) as caught:
        convert([define(source)["f"]])
    assert caught.value.diagnostics[0].span.line == 4


def test_columns_cannot_leave_the_rows_apart():
    @simd.assign()
    def f():
        for _ in pe.rows(0, 9):  # here
            if pe.compare():
                break

    with refused("all columns must go through a loop over pe.rows() together"):
        convert([f])
