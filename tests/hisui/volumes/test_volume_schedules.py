"""What the schedule does with volumes."""

import numpy as np
import pytest
from oracles.hisui_twin import lowered_parts

import hisui
from hisui import _core
from hisui.driver.passes import schedule_for_cpu, schedule_for_gpu
from hisui.schedule.decisions import Fusion, Reason
from hisui.schedule.gpu.profile import Profile

BOX = """(volume)v > Box > (volume)o {
  o = blank(v);
  (pixel)p@v { s = 0; (pixel)q@around(p, 1) { s += q.V; } o[p] = s / 27; }
}"""
MACHINE = {"threads": 8, "physical_cores": 8, "may_pin": 0}
MACHINE |= {"l1_bytes": 32 << 10, "l2_bytes": 1 << 20, "last_level_bytes": 32 << 20}


def lowered(body):
    main = hisui.compile(f"{BOX} (volume)v > main > v {{ {body} }}").main
    (part,) = lowered_parts(main, [np.zeros((1, 1, 1), np.uint8)])
    return part.function


def scheduled(body):
    return schedule_for_cpu(lowered(body), 32)


def test_a_chain_of_stencils_keeps_three_planes_of_each():
    schedule = scheduled("v > Box > Box > Box > v;")
    (pipeline,) = schedule.launches.values()
    assert [(line.rows, line.is_volume) for line in pipeline.buffers] == [(3, True)] * 2
    assert not schedule.stored
    for member in pipeline.members:  # nine rows are summed once, and three neighbours share that
        assert len(member.vector.reads) == 9
        assert list(member.vector.body.shifts.values()) == [{-1, 0, 1}]


def test_maps_are_merged_and_recomputed():
    invert = "(pixel)p@v { p = 255 - p; }"
    schedule = scheduled(f"{invert} (pixel)p@v {{ p = max(p, p[0, 0, 1]); }} {invert}")
    assert len(schedule.launches) == 1 and not schedule.stored
    assert schedule.taken(Fusion.MERGE)


def test_a_stencil_along_z_is_inlined_into_one_along_x():
    schedule = scheduled("""
      (pixel)p@v { p = max(p[0, 0, -1], p, p[0, 0, 1]); }
      (pixel)p@v { p = max(p[-1, 0, 0], p, p[1, 0, 0]); }""")
    assert schedule.taken(Fusion.INLINE) and len(schedule.launches) == 1


@pytest.mark.parametrize(
    ("there", "back", "step"),
    [("right", "left", "1, 0, 0"), ("down", "up", "0, 1, 0"), ("forward", "backward", "0, 0, 1")],
)
def test_scans_along_each_axis_share_a_panel(there, back, step):
    schedule = scheduled(f"""
      (pixel)p@scan(v, {there}) {{ p = max(p, p[{step.replace("1", "-1")}] - 1); }}
      (pixel)p@scan(v, {back}) {{ p = max(p, p[{step}] - 1); }}""")
    (panels,) = schedule.launches.values()
    assert [bool(each.vector) for each in panels.scans] == [True, True]


@pytest.mark.parametrize(("width", "runs", "parts"), [(64, 512, 8), (4096, 1, 8), (64, 3, 3)])
def test_threads_share_a_scan_by_its_runs_or_by_its_columns(width, runs, parts):
    (scan,) = scheduled("(pixel)p@scan(v, forward) { p += p[0, 0, -1]; }").launches.values()
    assert scan.workload.run_rows is not None
    traits = scan.workload._asdict() | {"run_rows": 100_000}
    assert _core.plan(width, runs * 100_000, traits, (0, 0, False), MACHINE)["threads"] == parts


def test_why_a_volume_stays_whole():
    projected = scheduled("""
      v > Box > w; top = blank(v.width, v.height, 1, uint8);
      (pixel)p@top { p = w[p.x, p.y, 0] + w[p.x, p.y, 1]; }
      v[0, 0, 0] = top[0, 0];""")
    assert [each.refusal.reason for each in projected.stored] == [Reason.OTHER_RANK]


def test_a_gpu_keeps_boxes_of_a_volume_in_local_memory():
    schedule = schedule_for_gpu(lowered("v > Box > Box > v;"), Profile())
    (launch,) = schedule.launches
    assert len(launch.first.tiling.size) == 3 and not schedule.stored and not schedule.host_parts


def test_a_gpu_takes_each_line_of_a_scan_as_a_unit():
    function = lowered("(pixel)p@scan(v, forward) { p += p[0, 0, -1]; }")
    (launch,) = schedule_for_gpu(function, Profile()).launches
    assert launch.stages[0].order == "any" and launch.first.work_group.down > 1


def test_explain_has_the_three_sizes():
    text = hisui.compile(f"{BOX} (volume)v > main > v {{ v > Box > Box > v; }}").main.explain(
        np.zeros((30, 20, 100), np.uint8)
    )
    assert "over 100x20x30 units" in text and "is 3 plane(s) of uint" in text
    assert "gathered" not in text
