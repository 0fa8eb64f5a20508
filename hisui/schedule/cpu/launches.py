"""The schedules of all of a function's launches: the stages and groups that threads share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from hisui.ir import statements as s
from hisui.ir.folded import Folded, Origins
from hisui.schedule.cpu.panels import PanelSchedule, schedule_panels
from hisui.schedule.cpu.pipeline import PipelineSchedule, schedule_pipeline
from hisui.schedule.cpu.stage import StageSchedule, schedule_stage
from hisui.schedule.schedule import Schedule
from vsoc.support.records import value_record

Launch = StageSchedule | PipelineSchedule | PanelSchedule
"""Each has a `kind`, `lines`, a `title`, `bounds`, `members` and a `workload`."""
_Scans = TypeVar("_Scans", StageSchedule, PanelSchedule)


@value_record
class CpuSchedule(Schedule):
    """A function's fused stages, with every choice about their loops."""

    vector_bytes: int
    launches: Mapping[s.Statement, Launch]
    """For each of the function's groups, and each stage that is in none, in order."""
    folded: s.Function
    """The function as it runs, with its volumes as images. The launches have its stages."""


def schedule_launches(
    function: s.Function, folded: Folded, vector_bytes: int
) -> dict[s.Statement, Launch]:
    """Schedules each group, and each stage that is in none, in the order of the program."""
    pairs = zip(outermost(function.body), outermost(folded.function.body), strict=True)
    return {old: _schedule(new, vector_bytes, folded.origins) for old, new in pairs}


def outermost(body: s.Body) -> Iterator[s.Stage | s.Group]:
    """Yields the statements that become launches."""
    for each in body:
        if isinstance(each, s.Stage | s.Group):
            yield each
        else:
            yield from outermost(s.inner(each))


def _schedule(statement: s.Stage | s.Group, vector_bytes: int, origins: Origins) -> Launch:
    if isinstance(statement, s.Stage):
        return _in_runs(schedule_stage(statement, vector_bytes), [statement], origins)
    if statement.axis == s.GroupAxis.ROWS:
        return schedule_pipeline(statement, vector_bytes, origins)
    return _in_runs(schedule_panels(statement, vector_bytes), statement.stages, origins)


def _in_runs(launch: _Scans, stages: Sequence[s.Stage], origins: Origins) -> _Scans:
    """Lets threads share scans across a volume's rows by their runs, which are independent."""
    scans = (origins[e] for e in stages if e.order is s.Order.DOWN and e in origins)
    if launch.workload is None or (origin := next(scans, None)) is None:
        return launch
    return replace(launch, workload=launch.workload._replace(run_rows=origin.run_rows))
