"""What the scheduler merges, recomputes and groups, at what cost, and why it refuses."""

import random

import numpy as np
import pytest
from generators.random_hisui import RandomPipeline
from oracles.hisui_twin import lowered_parts

import hisui
from hisui.driver import passes
from hisui.ir.rename import plain_name
from hisui.schedule.costs import Caches
from hisui.schedule.decisions import Fusion, Reason

GREY = np.zeros((100, 200), np.uint8)
MAKE = "t = blank(a); (pixel)p@t { p = a[p.x - 1, p.y - 1] / 3 + a[p]; }"
READ = "b = blank(a); (pixel)p@t { b[p] = p[-1, 1] - p[1, -1]; }"
SCAN = "(pixel)p@scan(t, down) { p += p[0, -1]; }"


def main_of(*lines):
    return hisui.compile("(image)a, (int)n > main > (image)b { " + "\n".join(lines) + "}").main


def schedule_of(*lines, caches=None):
    (lowered,) = lowered_parts(main_of(*lines), (GREY, 1))
    return passes.schedule_for_cpu(lowered.function, 32, caches)


def stored(schedule):
    return [(plain_name(image), why.reason, why.lines) for image, why in schedule.stored]


def reader(value):
    return f"b = blank(a); (pixel)p@b {{ p = {value}; }}"


def test_a_pipeline_is_recorded_with_the_bytes_of_its_lines():
    schedule = schedule_of(MAKE, READ)
    (pipeline,) = schedule.taken(Fusion.PIPELINE)
    assert (pipeline.producer, pipeline.consumer, schedule.stored) == ((1,), (2,), [])
    assert pipeline.cost[:2] == (3 * 256, Caches().second)
    assert [e.refusal.reason for e in schedule.refused(Fusion.MERGE)] == [Reason.READS_NEIGHBOURS]


def test_lines_that_exceed_the_cache_are_refused():
    ((_, refusal),) = schedule_of(MAKE, READ, caches=Caches(second=700)).stored
    assert (refusal.reason, refusal.cost[:2]) == (Reason.TOO_LARGE, (3 * 256, 700))


@pytest.mark.parametrize(
    ("lines", "reason", "culprit"),
    [
        ([MAKE, "t.border = wrap;" + READ], Reason.WRAPS, (2,)),
        ([MAKE, reader("t[p.y, p.x]")], Reason.GATHERS, (2,)),
        ([MAKE, reader("t[a[p].V, p.y]")], Reason.GATHERS, (2,)),
        ([MAKE, reader("t[p.x, p.y + 129]")], Reason.TOO_FAR, (2,)),
        ([MAKE, reader("t[p.x, p.y + n]")], Reason.UNBOUNDED, (2,)),
        ([MAKE, reader("t[p.x + a.width, p.y]")], Reason.UNBOUNDED, (2,)),
        ([MAKE, reader("t[p.x * 5, p.y]")], Reason.TOO_COARSE, (2,)),
        (
            [MAKE, "b = a; (box)c@tiles(a, 8, 8) { (pixel)p@c { b[p] = t[p.x + 1, p.y]; } }"],
            Reason.BY_TILE,
            (2,),
        ),
        (
            [MAKE, "b = a; k = 0; (pixel)p@b { k = k * k + t[p.x + 1, p.y].V; p = k; }"],
            Reason.ORDERED,
            (2,),
        ),
        (
            ["w = {1, 2}; t = blank(a); (pixel)p@t { p = w[a[p].V]; }", READ],
            Reason.MAY_FAIL,
            (1,),
        ),
        (["t = a; (pixel)p@region(t, 1, 1, 9, 9) { p += 1; }", READ], Reason.WRITES_PART, (1,)),
        (
            ["m = 0; t = blank(a); (pixel)p@a { t[p] = p[1, 1]; m += p.V; }", reader("t[p] + m")],
            Reason.REDUCES,
            (1,),
        ),
        ([f"t = a; {SCAN}", READ], Reason.READS_NEIGHBOURS, (2,)),
        (
            [f"t = a; {SCAN}", "(pixel)p@scan(t, left) { p += p[1, 0]; } b = t;"],
            Reason.OTHER_AXIS,
            (2,),
        ),
        ([MAKE, f"b = a; if (n) {{ {READ} }}"], Reason.CONTROL_FLOW, (2,)),
        ([f"t = a; if (n) {{ {MAKE} }}", READ], Reason.CONTROL_FLOW, (2,)),
        ([f"t = a; b = a; (int)i@range(n) {{ {READ}", MAKE + "}"], Reason.CONTROL_FLOW, (1,)),
    ],
)
def test_why_an_image_stays_whole(lines, reason, culprit):
    found = [each for each in stored(schedule_of(*lines)) if each[0] == "t"]
    assert found == [("t", reason, culprit)]


def test_a_result_is_no_intermediate_image():
    assert schedule_of(f"b = a; if (n) {{ {MAKE} b = t; }}").stored == []


def test_the_terms_of_a_real_sum_are_stored():
    schedule = schedule_of("x = 0.0; (pixel)p@a { x += p.V; }", reader("x"))
    assert [each[1:] for each in stored(schedule)] == [(Reason.REAL_SUM, (1,))]


@pytest.mark.parametrize("seed", range(12))
def test_control_flow_is_never_blamed_where_there_is_none(seed):
    class Straight(RandomPipeline):
        repeat = RandomPipeline.stencil

    made = Straight(random.Random(seed))
    (lowered,) = lowered_parts(hisui.compile(made.source).main, made.arguments(9, 9))
    schedule = passes.schedule_for_cpu(lowered.function, 32)
    assert Reason.CONTROL_FLOW not in [each.refusal.reason for each in schedule.stored]


@pytest.mark.parametrize(("value", "is_taken"), [("a[p] >> 1", True), ("sqrt(a[p] * 99)", False)])
def test_a_cheap_map_is_recomputed_and_a_dear_one_kept(value, is_taken):
    schedule = schedule_of(f"t = blank(a); (pixel)p@t {{ p = {value}; }}", READ)
    (decision,) = (each for each in schedule.decisions if each.fusion is Fusion.RECOMPUTE)
    assert (decision.refusal is None, decision.cost.is_acceptable) == (is_taken, is_taken)
    kinds = [each.kind for each in schedule.launches.values()]
    assert kinds == (["stencil"] if is_taken else ["pipeline"])


@pytest.mark.parametrize(("border", "reason"), [("clamp", None), ("mirror", Reason.BORDERS_DIFFER)])
def test_a_separable_pair_is_inlined_under_one_border(border, reason):
    schedule = schedule_of(
        "t = blank(a); (pixel)p@a { t[p] = max(p[0, -1], p, p[0, 1]); }",
        f"t.border = {border}; b = blank(a); (pixel)p@t {{ b[p] = max(p[-1, 0], p, p[1, 0]); }}",
    )
    (decision,) = (each for each in schedule.decisions if each.fusion is Fusion.INLINE)
    assert (decision.refusal and decision.refusal.reason) == reason


def test_maps_merge_and_a_scan_takes_its_neighbours_into_panels():
    schedule = schedule_of(MAKE, "(pixel)p@t { p /= 3; }", SCAN, reader("t[p] + 1"))
    assert [(e.producer, e.consumer) for e in schedule.taken(Fusion.MERGE)] == [((1,), (2,))]
    panels = [(e.producer, e.consumer) for e in schedule.taken(Fusion.PANELS) if e.images]
    assert (panels, schedule.stored) == ([((1, 2), (3,)), ((3,), (4,))], [])


def test_explain_uses_the_users_names_and_generates_no_code(monkeypatch):
    monkeypatch.delattr(passes, "lower_to_loops")
    text = main_of(
        "total_2 = 0 * a[0, 0]; edge_map = blank(a);",
        "(pixel)p@a { edge_map[p] = p[1, 1]; total_2 += p; }",
        reader("edge_map[p] + total_2"),
    ).explain(np.zeros((9, 9, 3), np.uint8), 1)
    assert text.count("'total_2' by add") == 1
    assert "'edge_map' is a whole image, because line 2 also reduces to 'total_2'" in text


@pytest.mark.parametrize("name", ["_t", "_", "t_", "a__b", "größe", "画像", "t_utf8x5f74"])
def test_explain_keeps_a_name_that_no_target_can_spell(name):
    text = main_of(
        f"{name} = blank(a); (pixel)p@{name} {{ p = a[p.x - 1, p.y]; }} {name}.border = wrap;",
        reader(f"{name}[p.x + 1, p.y]"),
    ).explain(GREY, 1)
    assert f"'{name}' is a whole image, because line 2 reads it with the border 'wrap'" in text


def test_explain_calls_a_real_sum_by_its_name():
    text = main_of(
        "light = 0.0; (pixel)p@a { (pixel)q@around(p, 1) { light += q.V; } }", reader("light")
    ).explain(GREY, 1)
    assert "'light' by add over a window of 3x3" in text


def test_a_constant_map_costs_nothing_to_recompute():
    schedule = schedule_of("t = blank(a); (pixel)p@t { p = 3; }", READ)
    assert [each.cost.estimate for each in schedule.taken(Fusion.RECOMPUTE)] == [0]


def test_explain_gives_no_cycles_for_panels_that_count_none():
    text = main_of(MAKE, SCAN, reader("t[p] + 1")).explain(GREY, 1)
    assert "part(s), for about 2 bytes a unit" in text
