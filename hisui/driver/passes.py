"""Analyses and rewrites of the IR. None knows of a target."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from hisui.ir import statements as s
from hisui.ir.rename import Namer
from hisui.passes.liveness import place_outputs, release_buffers, remove_dead_code
from hisui.passes.reductions import loops_to_stages, name_extremes
from hisui.passes.values import name_values, unroll_stage_loops
from hisui.schedule.costs import Caches
from hisui.schedule.merge import (
    hoist_checks,
    inline_crossing_stencils,
    merge_stages,
    recompute_cheap_maps,
)
from hisui.schedule.panels import form_panels
from hisui.schedule.pipelines import form_pipelines
from hisui.schedule.ranges import propagate_ranges

Pass = Callable[[s.Function], s.Function]


def on_stages(change: Callable[[s.Body, Namer], s.Body], letter: str) -> Pass:
    """For a pass over each body that has stages directly in it."""

    def run(function: s.Function) -> s.Function:
        fresh = Namer(letter)

        def visit(body: s.Body) -> s.Body:
            body = tuple(
                each if isinstance(each, s.Stage | s.Group) else s.with_bodies(each, visit)
                for each in body
            )
            return change(body, fresh) if any(isinstance(each, s.Stage) for each in body) else body

        return remove_dead_code(replace(function, body=visit(function.body)))

    return run


ANALYSE: tuple[Pass, ...] = (
    name_extremes,
    loops_to_stages,
    remove_dead_code,  # after stages exist: it finds what each one carries from unit to unit
)
FOR_SHARED_COLUMNS = on_stages(inline_crossing_stencils, "i")
"""It pays only where neighbouring lanes share their work, as in the C++."""
MERGE: tuple[Pass, ...] = (
    unroll_stage_loops,
    name_values,
    remove_dead_code,
    on_stages(hoist_checks, "c"),  # first: a stage that may fail must run whole, and in its turn
    on_stages(recompute_cheap_maps, "r"),  # before merging ties a map to one of its readers
    FOR_SHARED_COLUMNS,
    on_stages(merge_stages, "m"),
    on_stages(propagate_ranges, "b"),  # after merging, which leaves fewer stages to look into
)
FINISH: tuple[Pass, ...] = (
    release_buffers,
    place_outputs,  # last: it follows the copies that are left
)


def optimise(function: s.Function, caches: Caches | None = None, fuse: bool = True) -> s.Function:
    group = (
        on_stages(form_panels, "p"),  # first: a pipeline would take the blocks next to a scan
        on_stages(partial(form_pipelines, caches=caches or Caches()), "l"),
    )
    for run in (*ANALYSE, *((*MERGE, *group) if fuse else ()), *FINISH):
        function = run(function)
    return function
