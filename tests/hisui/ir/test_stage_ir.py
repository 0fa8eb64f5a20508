"""Windows and scatters come from today's programs, and the IR has any number of axes."""

import numpy as np
import pytest
from oracles.hisui_twin import lowered_parts

import hisui
from hisui.analysis.facts import facts, window_taps
from hisui.analysis.footprints import Footprint, footprints
from hisui.driver.passes import ANALYSE, FINISH, MERGE, run_passes
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, Buffer, extents, read, var
from hisui.ir.interpreter import interpret
from hisui.ir.ops import Border, Op
from hisui.ir.printer import show
from hisui.ir.rename import plain_name
from hisui.ir.types import I32


def stage_of(body, channels=1):
    block = f"h = zeros(256, int); b = blank(a); (pixel)p@a {{ s = 0 * p; {body} b[p] = s; }}"
    main = hisui.compile(f"(image)a, (int)n > main > (image)b, (array)h {{ {block} }}").main
    (lowered,) = lowered_parts(main, (np.zeros((9, 9, channels), np.uint8), 1))
    function = run_passes(lowered.function, (*ANALYSE, *MERGE)).function
    (stage,) = (each for each in function.body if isinstance(each, s.Stage))
    return stage


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("body", "shape", "op"),
    [
        ("(pixel)q@around(p, 40, 1) { s += q; }", (81, 3), Op.ADD),
        ("(pixel)q@around(p, n) { s = max(s, q); }", None, Op.MAX),
        ("(int)j@range(3) { (int)i@range(5) { s += i * a[p.x + i, p.y - j]; } }", (5, 3), Op.ADD),
        ("(int)i@range(4) { d = abs(p - p[i, 0]); s -= d * d; }", (4,), Op.ADD),
    ],
)
def test_a_window_is_found_in_any_spelling(body, shape, op, channels):
    (window,) = facts(stage_of(body, channels)).windows
    assert window.shape == shape
    assert [(plain_name(name), join) for name, join in window.updates] == [("s", op)] * channels


@pytest.mark.parametrize(
    "body",
    [
        "(pixel)q@around(p, 1) { s = 2 * s + q; }",
        "(pixel)q@around(p, 1) { s = q; }",
        "(pixel)q@around(p, p.V & 3) { s += q; }",
        "(int)i@range(4) { s += p[i, 0]; if (s.V > 99) break; }",
        "t = 0 * p; (pixel)q@around(p, 1) { t += q; s += t; }",
        "t = 0 * p; (pixel)q@around(p, 1) { t = q; s += t; } s += t;",
        "(int)i@range(4) { s += a[i, 0]; }",
    ],
)
def test_other_loops_are_no_windows(body):
    assert not facts(stage_of(body)).windows


def test_a_window_counts_its_taps_without_being_unrolled():
    stage = stage_of("s = p[9, 9]; (pixel)q@around(p, 50) { s += q; }")
    (image,) = facts(stage).reads
    assert window_taps(stage, image) == 101 * 101 + 1


def test_an_update_of_an_array_is_a_scatter_and_makes_a_reduction():
    stage = stage_of("h[p.V] = max(h[p.V], p.x);")
    (scatter,) = (each for each in stage.body if isinstance(each, s.Scatter))
    assert facts(stage).pattern.arrays == {scatter.buffer: Op.MAX}


@pytest.mark.parametrize("rank", [1, 3, 4])
def test_any_number_of_axes(rank):
    """Each value becomes the sum of itself and its neighbours along the last axis, plus one."""
    source, middle, result = (Buffer(name, I32, rank=rank) for name in ("a_1", "t_1", "b_1"))
    unit = tuple(var(f"c{axis}_1", I32, (0, MAX_EXTENT)) for axis in range(rank))
    taps = [read(source, (*unit[:-1], unit[-1] + step), 0, Border.CLAMP) for step in (-1, 0, 1)]

    def make(image, value):
        store = s.Store(image, unit, (value,))
        sizes = extents(source)
        return s.Allocate(image, sizes, zero=False), s.Stage(unit, s.whole(sizes), (store,))

    body = make(middle, taps[0] + taps[1] + taps[2]) + make(
        result, read(middle, unit, 0, Border.WRAP) + 1
    )
    function = s.Function("f", (source,), (result,), body)
    assert footprints(unit, taps) == (*[Footprint()] * (rank - 1), Footprint(1, -1, 1))

    merged = run_passes(function, (*ANALYSE, *MERGE, *FINISH)).function
    assert show(merged).count("stage") == 1

    values = np.random.default_rng(0).integers(0, 99, (*(5, 4, 3, 2)[:rank], 1), np.int32)
    padded = np.concatenate([values[:1], values, values[-1:]])
    for each in (function, merged):
        assert np.array_equal(interpret(each, [values])[0], padded[:-2] + values + padded[2:] + 1)
