"""What the CPU's schedule chooses for a stage, and why it refuses vectors."""

import numpy as np
import pytest
from oracles.hisui_twin import lowered_parts

import hisui
from hisui.driver.passes import schedule_for_cpu
from hisui.ir.rename import plain_name
from hisui.passes.vector.obstacles import Obstacle
from hisui.schedule.cpu.columns import InArrays, InRegisters
from hisui.schedule.cpu.notes import notes
from hisui.schedule.cpu.vector import Tail

RGB = np.zeros((48, 64, 3), np.uint8)
GREY = RGB[:, :, 0]
BOX = "s = 0 * p; (pixel)q@around(p, RADIUS) { s += q; } b[p] = s / 49;"
BINOMIAL = """w = {1, 2, 1}; s = 0 * p;
    (pixel)q@around(p, 1) { s += w[q.dx + 1] * w[q.dy + 1] * q; } b[p] = s / 16;"""


def launches(body, image=RGB, policy="paper", vector_bytes=32):
    source = f"(image)a, (int)n > main > (image)b, (long)r {{ b = blank(a); r = 0; {body} }}"
    (lowered,) = lowered_parts(hisui.compile(source).main, (image, 1))
    schedule = schedule_for_cpu(lowered.function, vector_bytes, fuse=policy != "paper")
    return list(schedule.launches.values())


def block(body, image=RGB, **options):
    """Return the schedule of one pixel block, which may use the real `x`."""
    (launch,) = launches(f"x = 0.0; (pixel)p@a {{ {body} }} r += (int)x;", image, **options)
    return launch


@pytest.mark.parametrize(
    ("body", "kind", "lane_bits", "channels", "columns"),
    [
        ("b[p] = max(p, 7) & 12;", "map", (8,), 3, 0),
        ("b[p] = abs(p - p[1, 0]);", "stencil", (8,), 3, 0),
        ("if (p.R > n) b[p] = p;", "map", (8,), 1, 0),
        ("b[p] = (p.R + 2 * p.G) / 3;", "map", (8, 16), 1, 0),
        ("b[p] = p * p * p >> 16;", "map", (8, 16, 32), 3, 0),
        (BOX.replace("RADIUS", "3"), "stencil", (8, 16), 3, 1),
        (BOX.replace("RADIUS", "n"), "stencil", (8, 32), 1, 0),
        (BINOMIAL, "stencil", (8, 16), 3, 1),
        ("r += p.R + p.G + p.B;", "reduction", (8,), 3, 0),
        ("if (p.R > r) r = p.R;", "reduction", (8,), 1, 0),
        ("x += p.R;", "map", (8, 32), 1, 0),
    ],
)
def test_lanes_channels_and_shared_columns(body, kind, lane_bits, channels, columns):
    launch = block(body)
    vector = launch.vector
    assert (launch.kind, launch.obstacle, vector.step) == (kind, None, 32)
    assert vector.body.lane_bits == lane_bits
    assert (vector.body.flat.channels, len(vector.body.shifts)) == (channels, columns)


@pytest.mark.parametrize(("vector_bytes", "step"), [(16, 8), (32, 16), (64, 32)])
def test_a_step_is_one_vector_of_the_narrowest_lanes(vector_bytes, step):
    launch = block("b[p] = p * p >> 9;", GREY.astype(np.int16), vector_bytes=vector_bytes)
    assert launch.vector.step == step


@pytest.mark.parametrize(
    ("body", "obstacle"),
    [
        ("if (p.R > x) { x = p.R; r = p.x; }", Obstacle.CHOICE),
        ("r += p.R; b[p] = r;", Obstacle.RUNNING_VALUE),
        ("r = 3 * r + p.R;", Obstacle.LINEAR_RECURRENCE),
        ("t = zeros(99, int); t[0] = p.R; b[p] = t[0];", Obstacle.LOCAL_ARRAY),
        ("t = zeros(4, int); t[p.G & 3] = p.R; b[p] = t[0];", Obstacle.VARIABLE_INDEX),
        ("b[p] = a[p.R, p.G];", Obstacle.GATHERS),
        ("s = 0; (int)k@range(p.R) { s += k * p.G; } b[p] = s;", Obstacle.DIVERGENT_LOOP),
    ],
)
def test_the_reason_for_scalar_code(body, obstacle):
    launch = block(body)
    assert (launch.vector, launch.obstacle) == (None, obstacle)
    assert notes(launch)[-1] == f"scalar, because {obstacle.value}"


def test_without_vector_instructions_a_map_is_scalar():
    assert block("b[p] = p + 1;", vector_bytes=8).obstacle is Obstacle.NO_VECTORS


def test_recurrences_that_run_in_parts():
    pattern = block("if (p.R > r) r = p.R;").pattern
    assert {plain_name(each): op for each, op in pattern.forms.items()} == {"r": "max"}
    (choice,) = block("if (p.R > x) { x = p.R; r = p.x; }").pattern.choices
    assert [plain_name(each) for each in choice.variables] == ["x", "r"] and choice.test
    scan = block("r += p.R; b[p] = r;")
    assert scan.kind == "scan" and scan.pattern.uses_running_value and scan.workload.few_parts


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("r = r * r + p.R;", "the update of 'r' has no exact parallel form"),
        ("x = x / 2 + p.R;", "'x' is a real that is not just summed"),
    ],
)
def test_a_recurrence_without_a_parallel_form_runs_on_one_thread(body, reason):
    launch = block(body)
    assert (launch.kind, launch.workload, launch.vector) == ("ordered", None, None)
    assert reason in launch.pattern.reason


@pytest.mark.parametrize(
    ("dtype", "body", "reason"),
    [
        ("uint16", "h[p.R] += 1;", "holds uint16, and only int32 and int64"),
        ("int32", "h[p.R] = p.G;", "is stored to"),
        ("int32", "h[0] += 1; h[1] = max(h[1], p.G);", "is updated in several ways (add, max)"),
        ("int32", "h[p.R] += h[0];", "is read while it is updated"),
    ],
)
def test_why_the_updates_of_an_array_run_in_order(dtype, body, reason):
    *_, launch = launches(f"h = zeros(256, {dtype}); (pixel)p@a {{ {body} }} r = h[n];")
    assert f"the array 'h' {reason}" in launch.pattern.reason


def test_what_becomes_of_the_end_of_a_row():
    assert block("b[p] = p + 1;").vector.tail is Tail.OVERLAP
    *_, scan = launches("b = a; (pixel)p@scan(b, down) { p += p[0, -1]; }")
    assert scan.vector.tail is Tail.SCALAR  # a pixel that is done twice would be added twice
    body = """t = blank(a); (pixel)p@t { p = sqrt(a[p] * 99); }
        u = blank(a); (pixel)p@t { u[p] = sqrt(p[0, -1] * p[1, 1]); }
        (pixel)p@u { b[p] = max(p[0, -1], p[1, 1]); }"""
    (pipeline,) = launches(body, GREY, policy="auto")
    tails = [each.vector.tail for each in pipeline.members]
    assert tails == [Tail.OVERLAP, Tail.OVERRUN, Tail.OVERLAP]


@pytest.mark.parametrize(("radius", "storage"), [(2, InRegisters), (7, InArrays)])
def test_columns_stay_in_registers_while_their_shifts_are_within_a_step(radius, storage):
    assert isinstance(block(BOX.replace("RADIUS", str(radius))).vector.columns, storage)


def test_only_a_short_step_is_unrolled():
    short, long = block("b[p] = p + 1;").vector, block("b[p] = sqrt(p * 1.5) / (p + 0.5);").vector
    assert short.operations < long.operations and (short.unroll, long.unroll) == (2, 1)


def test_stores_are_non_temporal_unless_a_pixel_is_also_counted():
    assert block("b[p] = p + 1;").vector.is_non_temporal
    assert not block("b[p] = p + 1; r += p.R;").vector.is_non_temporal


def test_a_histogram_is_kept_in_several_copies():
    (launch,) = launches("h = zeros(256, int); (pixel)p@a { h[p.V] += 1; } r = h[n];", GREY)
    assert [(plain_name(each), op) for each, op in launch.tallies.ops.items()] == [("h", "add")]
    assert launch.obstacle is Obstacle.TALLY
    assert launch.tallies.unroll == 2 * launch.tallies.copies
