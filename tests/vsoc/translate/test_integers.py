import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import define, programmed

from vsoc import convert, iasm, matrix, readout, simd
from vsoc.translate.analysis import Analysis
from vsoc.translate.context import MatrixInfo
from vsoc.translate.entries import entry_of
from vsoc.translate.ir import OPERATORS

EDGES = [-32768, -32767, -300, -7, -1, 0, 1, 2, 7, 15, 16, 255, 32767]


def wrapped(number):
    return (number + 32768) % 65536 - 32768


@pytest.mark.parametrize(
    "symbol", [each for each in OPERATORS if not each.isalpha() and each != "~"]
)
def test_operators_on_edge_values(chip, symbol):
    pairs = [
        (a, b)
        for a, b in itertools.product(EDGES, EDGES)
        if not (symbol in ("//", "%") and b == 0) and not (symbol in ("<<", ">>") and b < 0)
    ]
    send = "".join(f"    iasm('out', f({a}, {b}))\n" for a, b in pairs)
    send += "".join(f"    iasm('out', same({a}) {symbol} {b})\n" for a, b in pairs)
    scope = define(
        f"@readout.assign()\ndef f(a, b): return a {symbol} b\n"
        f"@readout.assign()\ndef same(a): return a\n@readout.assign()\ndef main():\n{send}"
    )
    chip.program(scope["convert_and_asm"]([scope["main"]]))
    expected = [wrapped(OPERATORS[symbol](a, b)) for a, b in pairs]
    assert chip.run().view(np.int16).tolist() == expected * 2


def test_recursion(chip):
    @simd.assign()
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    assert chip.call(fibonacci, 15) == fibonacci(15) == 610


def test_defaults_keywords_and_no_result(chip):
    @matrix.assign()
    def mix(a, b=2, *, c=3):
        return 100 * a + 10 * b + c

    @matrix.assign()
    def nothing():
        pass

    @matrix.assign()
    def f(x):
        nothing()
        return mix(c=x, a=1) + 1000 * (mix(4, 5) == 453)

    assert chip.call(f, np.int16(7)) == 1127
    assert chip.call(mix, 1) == 123
    assert chip.call(nothing) is None


@pytest.mark.parametrize("bounds", [(0, 5, 1), (5, 5, 1), (32760, 32767, 5), (9, -32768, -20000)])
def test_range_never_wraps(chip, bounds):
    start, stop, step = bounds

    @simd.assign()
    def f(a, b):
        total = 0
        for i in range(a, b, step):
            total = 3 * total + i
        return total

    assert chip.call(f, start, stop) == wrapped(f(start, stop))


def test_a_constant_range_is_known_to_run(chip):
    @simd.assign()
    def f():
        for i in range(4):
            last = i
        return last

    assert chip.call(f) == 3


def test_old_values_survive_assignments(chip):
    @simd.assign()
    def f(a, b, c, d):
        a, b, c, d = b, a + b, a, c
        return a + (a := 5) * 10 + b * 100 + c * 1000 + d * 10000

    assert chip.call(f, 1, 2, 3, 4) == f(1, 2, 3, 4)


def test_what_the_host_knows_leaves_no_code(chip):
    settings = SimpleNamespace(gain=np.uint8(3), taps=(1, 2, 4), debug=False, limit=None)
    large = 100_000

    @simd.assign()
    def f(x):
        chosen = settings
        if chosen.debug or chosen.limit is not None:
            print(x / 2)
        return x * chosen.gain + settings.taps[len(settings.taps) - 1] + large // 1000

    assert chip.call(f, 5) == 119
    settings.gain = 4
    assert chip.call(f, 5) == 124


def test_methods_see_their_own_object(chip):
    class Scaler:
        def __init__(self, factor):
            self.factor = factor

        @readout.assign()
        def scale(self, x):
            return x * self.factor

    twice, thrice = Scaler(2), Scaler(3)

    @readout.assign()
    def f(x):
        return twice.scale(x) * 100 + thrice.scale(x)

    assert chip.call(f, 5) == 1015
    assert chip.call(thrice.scale, 4) == 12


def test_one_function_on_two_asips(chip):
    def f(x):
        return x + 1

    on_matrix, on_simd = matrix.assign()(f), simd.assign()(f)
    assert (chip.call(on_matrix, 1), chip.call(on_simd, 2), chip.call(on_simd, 3)) == (2, 3, 4)
    assert chip.stats.instructions["simd"] == 2 * chip.stats.instructions["matrix"] > 0


def test_a_cell_run_twice_and_awkward_names(chip):
    cell = (
        "@simd.assign()\ndef int_mul(x): return x * x\n"
        '@simd.assign()\ndef größe(x): return main(x) + 1  # ; } ?> "\n'
        "@simd.assign()\ndef main(x): return int_mul(x) + {}\n"
        "@simd.assign()\ndef never_reached(): return 1.5\n"
    )
    first, second = (define(cell.replace("{}", number)) for number in "12")
    assert (chip.call(first["größe"], 3), chip.call(second["größe"], 3)) == (11, 12)


def test_a_file_name_stays_text(chip):
    scope = {}
    exec(compile("def f(): return 4", "a\"b'\n} <?python 1/0 ?> é.py", "exec"), scope)
    assert chip.call(simd.assign()(scope["f"])) == 4


def test_long_functions_and_long_expressions(chip):
    steps = "    x = next_one(x)\n" * 300
    scope = define(
        "@simd.assign()\ndef next_one(x): return x + 1\n"
        f"@simd.assign()\ndef f(x):\n{steps}    return {' + '.join('x' * 400)}\n"
    )
    assert chip.call(scope["f"], 1) == wrapped(301 * 400)


def test_a_call_leaves_the_loaded_program(chip):
    skeleton = programmed(chip)
    assert chip.call(simd.assign()(lambda x: x * 3), 5) == 15
    assert skeleton.acquire_img().tolist() == [list(range(256))]


def test_macros_run_on_the_host(chip):
    @simd.macro()
    def shift(count):
        iasm(f"shl {count}")

    @simd.macro()
    def times(x, factor):
        iasm("", x)
        shift(int(np.log2(factor)))
        return iasm("", result=True)

    @simd.macro()
    def root(n):
        return round(n**0.5)

    @simd.assign()
    def f(x):
        return times(x + 1, factor=8) + root(1e4)

    assert chip.call(f, 2) == 124
    assert "call" not in convert([f])


def test_inline_assembler_leaves_values_for_later(chip):
    @simd.assign()
    def f(x):
        iasm("push 40")
        if x > 0:
            iasm("add", x)
        else:
            x = iasm("[again] add 1\n dup\n lt 0\n jnz again", x, result=True)
        return x * 100 + iasm("call int_mul", 2, result=True)

    assert (chip.call(f, 2), chip.call(f, -5)) == (284, 80)


def test_the_ir_prints():
    @simd.assign()
    def f(a):
        b = 2
        return a + b * 3

    text = str(Analysis(MatrixInfo(1)).typed(entry_of(f), ()))
    assert text.splitlines()[:3] == ["def f(a):", " b1:", "  jump b2"]
    assert "  return (a + 6)" in text


def test_host_arithmetic_is_exact(chip):
    side = 1024
    assert chip.call(simd.assign()(lambda: side * side // 4096)) == 256


def test_a_function_that_starts_with_its_loop(chip):
    @simd.assign()
    def f(n):
        while True:
            half = n >> 1
            n -= 1
            if n == 0:
                return half

    assert chip.call(f, 1000) == 0


def test_a_macro_may_keep_its_argument(chip):
    @simd.macro()
    def pair(a, b):
        return a, b

    @simd.assign()
    def f(a):
        kept = pair(a, 2)
        a = 50
        return kept[0] + a

    assert chip.call(f, 1) == 51
