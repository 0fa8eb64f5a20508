"""What the scheduler chooses for a GPU, and the loop IR that follows. No device is needed."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from oracles.hisui_twin import lowered_parts

import hisui
from hisui.driver.passes import lower_for_gpu, schedule_for_gpu, with_passes
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT
from hisui.ir.ops import Op
from hisui.ir.rename import plain_name
from hisui.ir.verifier import InvalidIR
from hisui.loops.gpu import nodes as g
from hisui.loops.verifier import verify_loops
from hisui.schedule.decisions import Fusion, Reason
from hisui.schedule.gpu.kernels import Control, Phase
from hisui.schedule.gpu.notes import outline
from hisui.schedule.gpu.placement import HostReason
from hisui.schedule.gpu.profile import Contraction, Profile
from hisui.schedule.notes import fusion_notes
from hisui.targets.gpu.compiler import emit, schedule_program

GREY = np.zeros((100, 200), np.uint8)
GPU, CPU = Profile(), Profile(items=1, local_bytes=512 << 10)
MAKE = "t = blank(a); (pixel)p@t { p = a[p.x - 1, p.y - 1] / 3 + a[p]; }"
READ = "b = blank(a); (pixel)p@t { b[p] = p[-1, 1] - p[1, -1]; }"
COUNT = "b = a; bins = zeros(n, int); (pixel)p@a { bins[p.V] += 1; } c = bins[0];"


def function_of(*lines):
    source = "(image)a, (int)n > main > (image)b, (long)c { c = 0; " + "\n".join(lines) + "}"
    (lowered,) = lowered_parts(hisui.compile(source).main, (GREY, 1))
    return lowered.function


def schedule_of(*lines, profile=GPU, **limits):
    return schedule_for_gpu(function_of(*lines), replace(profile, **limits))


def kernel_of(*lines, **options):
    (kernel,) = schedule_of(*lines, **options).kernels.values()
    return kernel


def each_pixel(statements):
    return f"b = blank(a); (pixel)p@a {{ {statements} }}"


def stored(schedule):
    return [(plain_name(image), why.reason) for image, why in schedule.stored]


def nodes_of(schedule, kind):
    return [each for each in s.walk(lower_for_gpu(schedule).body) if type(each) is kind]


# ---- Placement ----


@pytest.mark.parametrize(
    ("line", "limits", "reason", "detail"),
    [
        (each_pixel("c = c / 2 + p.V;"), {}, HostReason.ORDERED, "'c'"),
        (each_pixel("w = zeros(n, int); w[0] = p.V; b[p] = w[p.x];"), {}, HostReason.UNSIZED_ARRAY, "'w'"),
        (each_pixel("w = zeros(1025, int); w[p.V] = 1; b[p] = w[n];"), {}, HostReason.LARGE_ARRAYS, "'w'"),
        ("b = a; (pixel)p@scan(b, right) { p += p[-1, 0]; c = 3 * c + p.x; }", {}, HostReason.ORDERED_LINES, ""),
        (each_pixel("b[p] = (double)p.V / 7;"), {"has_doubles": False}, HostReason.MISSING_FEATURE, "doubles"),
        (each_pixel("b[p] = p * 0.3;"), {"contraction": Contraction.ALWAYS}, HostReason.MISSING_FEATURE, "unfused"),
        (each_pixel("b[p] = p + n;"), {"parameter_bytes": 64}, HostReason.TOO_MANY_VARIABLES, "64 bytes of parameters"),
        (each_pixel("c += p.V;"), {"local_bytes": 512}, HostReason.TOO_MANY_VARIABLES, "256 against 128 bytes of local"),
    ],
)  # fmt: skip
def test_why_a_block_stays_on_the_host(line, limits, reason, detail):
    schedule = schedule_of(line, **limits)
    (refusal,) = schedule.host_refusals
    assert (refusal.reason, schedule.launches) == (reason, [])
    assert detail in refusal.detail and refusal.depends_on_device == bool(limits)
    assert list(outline(schedule)) == [f"line 1: on the host, because {refusal}"]
    if limits:
        assert not schedule_of(line).host_parts


def test_a_loop_has_work_for_both_sides():
    schedule = schedule_of(
        "b = a; (int)k@range(n) {",
        "(pixel)p@b { p = p[1, 0] + c % 7; }",
        "(int)i@range(n) { c += i * k; } }",
    )
    ((launch,), (part,)) = schedule.launches, schedule.host_parts
    assert launch.stages[0].lines == [2]
    assert [(each.statement.lines, each.refusal.reason) for each in part.refused] == [
        ([3], HostReason.ROW_IN_LOOP)
    ]


# ---- Work-groups ----


@pytest.mark.parametrize(
    ("line", "on_gpu", "on_cpu"),
    [
        (each_pixel("b[p] = p + 1;"), (32, 8, (64, 16)), (4096, 16)),
        (each_pixel("c = 3 * c + p.V;"), (32, 8, None), None),
        ("b = a; (pixel)p@scan(b, up) { p += p[0, 1]; }", (64, 1, (64, MAX_EXTENT)), (512, MAX_EXTENT)),
        ("b = a; (pixel)p@scan(b, right) { p += p[-1, 0]; }", (1, 64, (MAX_EXTENT, 64)), (MAX_EXTENT, 4)),
    ],
)  # fmt: skip
def test_the_shape_of_a_work_group(line, on_gpu, on_cpu):
    assert kernel_of(line).work_group == on_gpu
    assert kernel_of(line, profile=CPU).work_group == (1, 1, on_cpu)


def test_a_large_state_gets_fewer_items():
    assert kernel_of(each_pixel("c += p.V;"), local_bytes=2048).items == 64


def test_a_running_value_takes_two_passes():
    (launch,) = schedule_of(each_pixel("c += p.V; b[p] = c % 256;")).launches
    first, second = launch.kernels
    assert (first.phase, second.phase) == (Phase.FIRST, Phase.SECOND)
    assert not first.written and list(map(plain_name, second.written)) == ["b"]
    assert Control.EFFECTS in first.controls and Control.PARTS not in second.controls


def test_a_histogram_has_a_quarter_of_the_local_memory():
    assert list(kernel_of(COUNT).histograms.values()) == [(Op.ADD, 2048)]


# ---- Tiles ----


def test_stencils_share_a_kernel():
    schedule = schedule_of(MAKE, READ)
    ((launch,), (decision,)) = schedule.launches, schedule.taken(Fusion.PIPELINE)
    tiling = launch.first.tiling
    assert (tiling.size, tiling.local_bytes, schedule.stored) == ((64, 32), 66 * 34, [])
    assert (decision.producer, decision.consumer, decision.cost) == ((1,), (2,), tiling.cost)


def test_tiles_shrink_to_fit_and_then_are_refused():
    assert kernel_of(MAKE, READ, local_bytes=2048).tiling.size == (32, 16)
    schedule = schedule_of(MAKE, READ, local_bytes=512)
    ((_, refusal),) = schedule.stored
    assert (refusal.reason, refusal.cost[:2]) == (Reason.TILES_TOO_LARGE, (34 * 10, 256))
    assert fusion_notes(schedule)[-1] == (
        "'t' is a whole image, because the tiles would not fit in local memory (340 against 256 bytes)"
    )


@pytest.mark.parametrize(
    ("reader", "reason"),
    [
        ("b = blank(a); (pixel)p@t { b[p] = p[-30, 30] - p[30, -30]; }", Reason.TILES_OVERLAP),
        ("b = a; (pixel)p@t { c = c / 2 + p[1, 1].V; }", Reason.ORDERED),
        ("b = a; (pixel)p@t { c = 3 * c + p[1, 1].V - p[0, -1].V; }", Reason.ORDERED_REDUCTION),
        ("b = blank(a); (pixel)p@t { w = zeros(n, int); w[p.x] = 1; b[p] = p[w[0] & 1, 1]; }", Reason.ON_HOST),
        ("t.border = wrap; " + READ, Reason.WRAPS),
        ("t.border = mirror; b = blank(n, n, 1, uint8); (pixel)p@b { p = t[2 * p.x + 1, p.y] - t[2 * p.x, p.y + 1]; }", Reason.MIRRORS_RESIZED),
    ],
)  # fmt: skip
def test_why_an_image_is_stored_whole(reader, reason):
    assert stored(schedule_of(MAKE, reader)) == [("t", reason)]


def test_a_producer_with_a_while_makes_no_tile():
    make = "t = blank(a); (pixel)p@t { k = a[p].V; while (k > n) k /= 2; p = k; }"
    assert stored(schedule_of(make, READ)) == [("t", Reason.HAS_WHILE)]


def test_an_image_between_blocks_on_the_host_is_left_to_the_cpu_s_schedule():
    lines = MAKE.replace("/ 3", "/ 3.0"), READ.replace("- p", "- 0.5 * p")
    schedule = schedule_of(*lines, keeps_subnormals=False)
    assert len(schedule.host_refusals) == 2 and not schedule.stored


def test_many_items_copy_the_input_of_a_window():
    line = each_pixel("m = 0; (pixel)q@around(p, 2) { m = max(m, q.V); } b[p] = m;")
    assert list(map(plain_name, kernel_of(line).tiling.producers)) == ["a"]
    assert kernel_of(line, profile=CPU).tiling is None


# ---- The interior ----


def test_the_interior_follows_the_footprint():
    (loops,) = kernel_of(each_pixel("b[p] = p[-2, 1] + p[3, 1];")).stages
    (across,), (down,) = loops.interior.limits
    assert [(each.low.value, each.high.value) for each in (across, down)] == [(-2, 3), (1, 1)]


def test_a_gather_has_an_interior_along_its_other_axis():
    schedule = schedule_of(each_pixel("b[p] = a[p.x + 1, p.V];"))
    (loops,) = schedule.launches[0].first.stages
    assert list(loops.interior.inside.values()) == [(0,)]
    text = emit([schedule], GPU).partition("// line 1")[2]
    assert text.count("clamped(") == 3  # the row in the interior, and both axes at the border


def test_one_item_takes_a_period_of_an_enlargement_at_a_time():
    line = "b = blank(n, n, 1, uint8); (pixel)p@b { p = a[p.x / 2, p.y / 2]; }"
    (on_cpu,), (on_gpu,) = kernel_of(line, profile=CPU).stages, kernel_of(line).stages
    assert (on_cpu.period, on_cpu.lanes, on_gpu.period, on_gpu.lanes) == (2, 16, 1, None)
    assert on_cpu.interior.limits[0][0].scale == Fraction(1, 2)


# ---- Tables ----

TABLES = "(array)u = {3, 1, 4}; (array)v = {2, 7, 1, 8, 2};" + each_pixel(
    "b[p] = u[p.V % 3] + v[p.V % 5];"
)


@pytest.mark.parametrize(
    ("limits", "offsets"),
    [({}, [None, None]), ({"constant_count": 1}, [None, 0]), ({"constant_bytes": 16}, [0, 16])],
)
def test_tables_that_exceed_constant_memory_are_global(limits, offsets):
    schedule = schedule_of(TABLES, **limits)
    assert list(schedule.tables.values()) == offsets
    assert (Control.TABLES in schedule.launches[0].first.controls) == bool(limits)


def test_the_functions_of_a_program_share_its_tables():
    function = function_of(TABLES)
    text = emit(schedule_program({"first": function, "second": function}, GPU), GPU)
    assert text.count("\nconstant ") == 2 and "void first1(" in text and "void second1(" in text


# ---- The loop IR ----


def test_one_item_needs_no_barrier_and_no_atomics_on_its_own_copy():
    on_gpu, on_cpu = schedule_of(COUNT), schedule_of(COUNT, profile=CPU)
    kinds = (g.Barrier, g.AtomicUpdate, g.Update)
    assert [len(nodes_of(on_gpu, each)) for each in kinds] == [2, 3, 0]
    assert [len(nodes_of(on_cpu, each)) for each in kinds] == [0, 2, 1]


def test_a_kernel_that_lacks_a_parameter_is_invalid():
    function = lower_for_gpu(schedule_of(each_pixel("b[p] = p + n;")))
    (kernel,) = function.body
    without_work = replace(kernel, parameters=kernel.parameters[:-1])
    with pytest.raises(InvalidIR, match="work is used outside its scope"):
        verify_loops(replace(function, body=(without_work,)))


def test_every_pass_is_listed():
    listing = with_passes(lambda: emit([schedule_of(MAKE, READ)], GPU))
    steps = ["merge_stages", "form_tile_groups", "schedule_launches", "lower_to_kernels", "limit_loops"]  # fmt: skip
    positions = [listing.index(f"==== after {each}") for each in steps]
    assert positions == sorted(positions)
