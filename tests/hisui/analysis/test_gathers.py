"""Which reads are gathers, and what the verifier, the printer and the schedules make of them."""

import random

import numpy as np
import pytest
from generators.random_hisui import RandomPipeline, RandomProgram
from oracles.hisui_twin import lowered_parts

import hisui
from hisui.analysis.facts import facts
from hisui.driver.passes import schedule_for_cpu, schedule_for_gpu
from hisui.ir import statements as s
from hisui.ir.exprs import HEIGHT, WIDTH, ZERO, Buffer, Gather, read, var, with_gathered
from hisui.ir.ops import Border
from hisui.ir.printer import show
from hisui.ir.types import I32, U8
from hisui.ir.verifier import InvalidIR, verify
from hisui.passes.gathers import find_gathers
from hisui.schedule.cpu.notes import notes
from hisui.schedule.decisions import Reason
from hisui.schedule.gpu.notes import outline
from hisui.schedule.gpu.profile import Profile

RGB = np.zeros((48, 64, 3), np.uint8)
X, Y, XY = (WIDTH,), (HEIGHT,), (WIDTH, HEIGHT)


def lowered(body):
    source = f"(image)a, (int)n > main > (image)b {{ b = blank(a); {body} }}"
    (part,) = lowered_parts(hisui.compile(source).main, (RGB, 1))
    return part.function


def launch_of(block):
    (launch,) = schedule_for_cpu(lowered(f"(pixel)p@a {{ {block} }}"), 32).launches.values()
    return launch


@pytest.mark.parametrize(
    ("block", "gathered"),
    [
        ("b[p] = p[1, -1];", None),
        ("b[p] = a[p.x / 2, 2 * p.y];", None),
        ("b[p] = a[p.x + (p.R & 3), p.y];", None),
        ("b[p] = a[p.x + n, 0];", None),
        ("t = 0 * p; (int)k@range(n) { t += a[k, p.y + k]; } b[p] = t;", None),
        ("b[p] = a[p.R, p.y];", (XY, ())),
        ("b[p] = a[p.y, p.x];", (Y, X)),
        ("b[p] = a[p.x, a.height - 1 - p.y];", ((), Y)),
        ("b[p] = a[p.x + p.y, p.y];", (Y, ())),
        ("u = (int)(0.7 * p.x); b[p] = a[u, n];", (X, ())),
    ],
)
def test_what_is_gathered_and_along_which_axes(block, gathered):
    gathers = facts(launch_of(block).stage).gathers
    assert [each[0].access.gathered for each in gathers.values()] == (
        [gathered] if gathered else []
    )


def test_the_channels_of_a_pixel_have_one_address():
    launch = launch_of("b[p] = a[p.y, p.x] + a[p.R, 0];")
    gathers = facts(launch.stage).gathers
    assert [[node.channel for node in each] for each in gathers.values()] == [[0, 1, 2]] * 2
    assert "'a' is gathered, at 2 address(es)" in notes(launch)


def test_a_gather_of_whole_rows_is_loaded_in_vectors():
    body = launch_of("b[p] = a[p.x, a.height - 1 - p.y];").vector.body
    assert [type(each) for each in body.loads] == [Gather]


def test_a_gather_that_unrolling_bounds_becomes_a_plain_load():
    launch = launch_of("u = p.x; t = 0; (int)k@range(3) { u += 1; t += a[u, p.y].R; } b[p] = t;")
    assert facts(launch.stage).gathers
    assert len(launch.vector.body.loads) == 3
    assert not any(isinstance(each, Gather) for each in launch.vector.body.nodes)


def test_the_printer_and_the_gpu_show_it():
    schedule = schedule_for_gpu(lowered("(pixel)p@a { b[p] = a[p.y, p.x]; }"), Profile())
    assert "gather<width by y; height by x>(a" in show(schedule.function)
    assert "  'a' is gathered, at 1 address(es)" in outline(schedule)


@pytest.mark.parametrize(
    ("tap", "reason"),
    [
        ("t[p.x + t[p].R * n, p.y]", Reason.GATHERS),
        ("t[p.x + n, p.y]", Reason.UNBOUNDED),
        ("t[p] + t[p.x / 2, p.y]", Reason.OTHER_PACE),
    ],
)
def test_fusion_tells_a_gather_from_other_far_reads(tap, reason):
    make = "t = blank(a); (pixel)p@a { t[p] = p[1, 0] - p[0, 1]; }"
    schedule = schedule_for_cpu(lowered(f"{make} (pixel)p@a {{ b[p] = {tap}; }}"), 32)
    assert [refusal.reason for _, refusal in schedule.stored] == [reason]


@pytest.mark.parametrize(
    ("index", "gathered", "is_in_stage", "problem"),
    [
        ("x", (X, ()), False, "outside any stage"),
        ("n", (X, ()), True, "the same for all units"),
        ("x", ((2,), ()), True, "the wrong axes"),
        ("x", (X,), True, "the wrong axes"),
    ],
)
def test_the_verifier_refuses_a_false_gather(index, gathered, is_in_stage, problem):
    image, (x, y, n) = Buffer("image", U8), (var(name, I32) for name in "xyn")
    pixel = with_gathered(read(image, (var(index, I32), ZERO), 0, Border.CLAMP), gathered)
    use = s.Assign(var("v", U8), pixel)
    body = s.Stage((x, y), (ZERO, n, ZERO, n), (use,)) if is_in_stage else use
    inputs = (image, n) if is_in_stage else (image, x)
    with pytest.raises(InvalidIR, match=problem):
        verify(s.Function("f", inputs, (), (body,)))


@pytest.mark.parametrize("kind", [RandomPipeline, RandomProgram])
def test_the_marks_are_still_true_after_all_passes(kind):
    for seed in range(6):
        made = kind(random.Random(seed))
        (part,) = lowered_parts(hisui.compile(made.source).main, made.arguments(5, 3))
        function = schedule_for_gpu(part.function, Profile()).function
        assert show(find_gathers(function)) == show(function)
