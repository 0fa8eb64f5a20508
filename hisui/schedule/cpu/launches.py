"""The schedules of all of a function's launches: the stages and groups that threads share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from hisui.ir import statements as s
from hisui.schedule.cpu.panels import PanelSchedule, schedule_panels
from hisui.schedule.cpu.pipeline import PipelineSchedule, schedule_pipeline
from hisui.schedule.cpu.stage import StageSchedule, schedule_stage
from hisui.schedule.schedule import Schedule

Launch = StageSchedule | PipelineSchedule | PanelSchedule
"""Each has a `kind`, `lines`, a `title`, `bounds`, `members` and a `workload`."""


@dataclass(frozen=True)
class CpuSchedule(Schedule):
    """A function's fused stages, with every choice about their loops."""

    vector_bytes: int
    launches: Mapping[s.Statement, Launch]


def schedule_launches(function: s.Function, vector_bytes: int) -> dict[s.Statement, Launch]:
    """Schedules each group, and each stage that is in none, in the order of the program."""
    return {each: _schedule(each, vector_bytes) for each in _outermost(function.body)}


def _outermost(body: s.Body) -> Iterator[s.Stage | s.Group]:
    for each in body:
        if isinstance(each, s.Stage | s.Group):
            yield each
        else:
            yield from _outermost(s.inner(each))


def _schedule(statement: s.Stage | s.Group, vector_bytes: int) -> Launch:
    if isinstance(statement, s.Stage):
        return schedule_stage(statement, vector_bytes)
    if statement.axis == s.GroupAxis.ROWS:
        return schedule_pipeline(statement, vector_bytes)
    return schedule_panels(statement, vector_bytes)
