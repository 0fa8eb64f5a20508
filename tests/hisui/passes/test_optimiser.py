"""Evidence that each optimisation fires, and the IR's use without Hisui's front end."""

import numpy as np
import pytest
from oracles.hisui_twin import lowered_parts

import hisui
from hisui import _core
from hisui.analysis.recurrences import classify
from hisui.driver.passes import schedule_for_cpu
from hisui.ir import statements as s
from hisui.ir.exprs import HEIGHT, WIDTH, ZERO, Buffer, const, extent, make, read, var
from hisui.ir.interpreter import interpret
from hisui.ir.ops import Border, Op
from hisui.ir.printer import show
from hisui.ir.types import I32, U8
from hisui.options import ISAS, checked
from hisui.signature import Port
from hisui.targets.cpu.compiler import emit, generate, make_schedule
from hisui.targets.cpu.native import NativeKernel, build_library

RGB = np.zeros((2400, 4096, 3), np.uint8)
MACHINE = {"threads": 12, "physical_cores": 6, "may_pin": 1}
MACHINE |= {"l1_bytes": 32 << 10, "l2_bytes": 256 << 10, "last_level_bytes": 12 << 20}


def lowered(body, image=RGB):
    source = f"(image)a, (int)n > main > (image)b, (long)r {{ b = blank(a); x = 0.0; (pixel)p@a {{ {body} }} r += (int)x; }}"
    return lowered_parts(hisui.compile(source).main, (image, 1))[0]


@pytest.mark.parametrize(
    ("update", "start", "form", "join"),
    [
        ("r = r || T;", "false", "or", np.any),
        ("r = T || r;", "false", "or", np.any),
        ("r |= T;", "false", "or", np.any),
        ("r = r && !T;", "true", "and", lambda hits: not hits.any()),
        ("r ^= T;", "false", "xor", lambda hits: hits.sum() % 2),
    ],
)
def test_a_truth_value_is_reduced_in_vectors(update, start, form, join):
    body = f"r = {start}; (pixel)p@a {{ {update.replace('T', '(p.V > n)')} }}"
    main = hisui.compile(f"(image)a, (int)n > main > (bool)r {{ {body} }}").main
    image = np.zeros((700, 1001), np.uint8)
    image[0, 0], image[350, 500], image[-1, -1] = 3, 2, 1
    assert [main(image, n) for n in range(4)] == [bool(join(image > n)) for n in range(4)]
    (launch,) = make_schedule(lowered_parts(main, (image, 0))[0], "avx2").launches.values()
    assert [each.op for each in launch.vector.accumulators] == [form]
    assert (launch.vector.step, launch.vector.body.lane_bits) == (32, (8,))


@pytest.mark.parametrize(
    "body",
    [
        "".join(f"v{k} = n; while (v{k} > 0) {{ v{k} -= 1; " for k in range(40))
        + "r += 1;"
        + "}" * 40,
        f"b = {'blank(' * 60}a{')' * 60}; r = b.width;",
    ],
    ids=["loops", "blanks"],
)
def test_nesting_does_not_multiply_the_compilers_work(body):
    main = hisui.compile(f"(image)a, (int)n > main > (long)r {{ {body} }}").main
    assert main(np.zeros((1, 1), np.uint8), 1) == 1


def test_long_statements_are_not_unrolled_a_thousand_times():
    body = "s = 0.0; (pixel)q@around(p, 15) { s += sin(q.R) * pow(q.G, 0.3); } b[p] = s;"
    assert generate(lowered(body), "avx2").source.count("\n") < 30_000


def test_blank_costs_nothing_and_the_result_goes_straight_to_out():
    function = make_schedule(lowered("if (p.R > n) b[p].G = 1;"), "avx2").function
    steps = [each for each in function.body if isinstance(each, s.Allocate | s.Unshare)]
    assert [(type(each), each.zero, each.output) for each in steps] == [(s.Allocate, False, 0)]


def test_the_users_names_survive_in_the_source():
    assert (
        "mean_1 =" in generate(lowered("mean = (p.R + p.G + p.B) / 3; b[p] = mean;"), "avx2").source
    )


def plan(policy, width, height, **changes):
    traits = {"pattern": 0, "split": "any", "few_parts": False, "may_block": True}
    traits |= {"window_rows": 1, "bytes": 6, "cycles": 1.0, **changes}
    found = _core.plan(width, height, traits, (0, -1, policy == "paper"), MACHINE)
    return found["threads"], found["pin"], found["block_width"]


def test_the_papers_policy_to_the_letter():
    assert plan("paper", 1024, 600) == plan("paper", 8192, 4800) == (3, True, 0)
    assert plan("paper", 2048, 1200, pattern=1) == (3, True, 0)
    assert plan("paper", 4096, 2400, pattern=1) == (3, True, 2048)
    assert plan("paper", 2048, 1200, pattern=2) == (1, False, 0)
    assert plan("paper", 2048, 1201, pattern=2) == (6, False, 0)


def test_the_automatic_policy():
    assert plan("auto", 64, 64) == (1, False, 0)
    assert plan("auto", 4096, 2400, pattern=1, window_rows=3) == (12, True, 0)
    assert plan("auto", 8192, 2400, pattern=1, window_rows=15) == (12, True, 2560)


@pytest.mark.parametrize("order", ["right", "left"])
def test_threads_never_share_the_only_row_of_a_scan(order):
    source = (
        f"(image)a > main > a {{ (pixel)p@scan(a, {order}) {{ p += p[-1, 0] + p[1, 0] & 7; }} }}"
    )
    row = np.random.default_rng(0).integers(0, 9, (1, 1 << 21), np.int32)
    alone = hisui.compile(source, threads=1, policy="paper").main(row)
    assert np.array_equal(hisui.compile(source).main(row), alone)


def test_blocked_and_streamed_rows_give_the_same_pixels():
    source = "(image)a > main > a { (pixel)p@a { p = (p[-1, -9] + p[2, 9] + p[0, 0]) / 3; } }"
    image = np.random.default_rng(0).integers(0, 256, (700, 30001, 3), np.uint8)
    assert "blocked into strips" in hisui.compile(source).main.explain(image)
    assert np.array_equal(
        hisui.compile(source).main(image),
        hisui.compile(source, isa="scalar", policy="paper").main(image),
    )


def hexagonal_erosion(passes):
    """Odd rows lie half a pixel to the right, and the outside is white."""
    image, eroded = Buffer("image", U8), Buffer("eroded", U8)
    x, y, size = var("x_1", I32), var("y_1", I32), (extent(image, WIDTH), extent(image, HEIGHT))
    places = [(x + dx, y) for dx in (-1, 1)] + [
        (x + dx + (y & 1), y + dy) for dx in (-1, 0) for dy in (-1, 1)
    ]
    least = read(image, (x, y), 0, Border.INSIDE)
    for place in places:
        least = make(Op.MIN, least, read(image, place, 0, Border.CONSTANT, const(255, U8)))
    darker = make(Op.SUB_SAT, make(Op.ADD_SAT, least, const(9, U8)), const(20, U8))
    step = (
        s.Allocate(eroded, size, zero=False),
        s.Stage(
            (x, y), (ZERO, size[0], ZERO, size[1]), (s.Store(eroded, (x, y), (darker,), True),)
        ),
        s.Share(image, eroded),
    )
    return s.Function(
        "erode", (image,), (image,), (s.For(var("pass_1", I32), ZERO, const(passes), step),)
    )


def test_hand_built_ir_for_two_passes_of_a_hexagonal_erosion(isa):
    image = np.random.default_rng(0).integers(0, 256, (7, 90), np.uint8) | 64
    image[5:, 50:] = 250
    expected = image.astype(int)
    for _ in range(2):
        around, expected = np.pad(expected, 1, constant_values=255), expected.copy()
        for y, x in np.ndindex(image.shape):
            left = x + y % 2
            least = min(*around[y + 1, x : x + 3], *around[y : y + 3 : 2, left : left + 2].ravel())
            expected[y, x] = max(min(least + 9, 255) - 20, 0)

    schedule = schedule_for_cpu(hexagonal_erosion(2), ISAS[isa][0])
    assert "order any:  # stencil" in show(schedule.function, lambda stage: classify(stage).name)
    assert np.array_equal(
        interpret(hexagonal_erosion(2), [image[:, :, None]])[0][:, :, 0], expected
    )
    emitted, port = emit(schedule), Port("image", "uint8")
    first, *_ = schedule.launches.values()
    assert isa == "scalar" or first.members[-1].vector.body.lane_bits == (8,)
    library = build_library(emitted.source, isa)
    kernel = NativeKernel(
        {"outputs": [port], "streams": []}, library, [port], checked(None, isa, None, "auto")
    )
    assert np.array_equal(kernel.call((image,))[0], expected)


@pytest.mark.skipif("sse2" not in _core.available_isas(), reason="needs a compiler for x86")
def test_code_for_avx512_compiles():
    body = "x += sqrt(p.R); r += p.G; b[p].{R, G} = {floor(p.B / 3), p.R * 0.5};"
    assert build_library(generate(lowered(body), "avx512").source, "avx512").exists()
