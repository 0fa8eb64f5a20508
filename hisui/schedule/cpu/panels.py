"""The schedule of a group of scans, which run on one panel of lines at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence

from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr
from hisui.ir.printer import titled
from hisui.schedule.cpu.body import VectorBody, vector_body
from hisui.schedule.cpu.stage import StageSchedule, schedule_member
from hisui.schedule.cpu.vector import RowsAhead, Surroundings
from hisui.schedule.cpu.workload import Workload, WorkPattern
from hisui.schedule.panels import transposed
from vsoc.support.records import record

_VECTORS_IN_FLIGHT = 4  # each step of a scan waits for the last, so several must run side by side
_ROWS_AHEAD = 24
_CYCLES_TO_TRANSPOSE = 1.5


@record
class PanelSchedule:
    """Scans along one axis, with the stages that fill their panels and drain the first one."""

    panels: tuple[Buffer, ...]
    fillers: tuple[StageSchedule, ...]
    """One for each panel."""
    scans: tuple[StageSchedule, ...]
    drain: StageSchedule
    workload: Workload

    @property
    def transposed_rows(self) -> int:
        """The rows of a panel that is held transposed, or 0 for a panel of columns."""
        return self.workload.panel_rows

    @property
    def kind(self) -> str:
        return "panels"

    @property
    def members(self) -> tuple[StageSchedule, ...]:
        """The stages that come from the program's own blocks."""
        return tuple(each for each in (*self.fillers, *self.scans, self.drain) if each.lines)

    @property
    def lines(self) -> list[int]:
        """The source lines of the blocks that it is made of."""
        return sorted({line for each in self.members for line in each.lines})

    @property
    def title(self) -> str:
        return titled(self.lines, self.kind)

    @property
    def bounds(self) -> tuple[Expr, ...]:
        return self.fillers[0].bounds


def schedule_panels(group: s.Group, vector_bytes: int) -> PanelSchedule:
    """Schedules a group along x or y. Along x it is transposed, so that vectors can run across."""
    panels, is_transposed = tuple(group.own), group.axis == s.GroupAxis.X
    stages = [
        transposed(each, panels) if is_transposed and each.order != s.Order.ANY else each
        for each in group.stages
    ]
    bodies = [vector_body(each, facts(each).pattern, vector_bytes) for each in stages]
    scans = slice(len(panels), -1)
    rows = 0
    if is_transposed:  # a panel has whole vectors for every scan
        steps = (vector_bytes // e.narrowest for e in bodies[scans] if isinstance(e, VectorBody))
        unit = math.lcm(16, *steps)
        rows = unit * math.ceil(_VECTORS_IN_FLIGHT * vector_bytes / panels[0].pixel_bytes / unit)
    members = []
    for stage, body in zip(stages, bodies, strict=True):
        ahead = dict.fromkeys(_prefetched(stage, panels), RowsAhead(rows or _ROWS_AHEAD))
        surroundings = Surroundings(may_stream=stage is stages[-1], rows_ahead=ahead)
        members.append(schedule_member(stage, body, vector_bytes, surroundings))
    fillers, workload = tuple(members[: len(panels)]), _workload(members, panels, rows)
    return PanelSchedule(panels, fillers, tuple(members[scans]), members[-1], workload)


def _prefetched(stage: s.Stage, panels: Sequence[Buffer]) -> list[Buffer]:
    """The images whose rows it goes through in pieces too short for the processor to notice."""
    return [
        image
        for image, reads in facts(stage).reads.items()
        if image not in panels and stage.order in (s.Order.ANY, s.Order.DOWN)
        if any(node.args == (stage.x, stage.y) for node in reads)
    ]


def _workload(members: Sequence[StageSchedule], panels: Sequence[Buffer], rows: int) -> Workload:
    images = {image for each in members for image in each.images}.difference(panels)
    # Straight vector code is left out: the runtime then cuts its parts by the traffic to memory.
    slow = (each for each in members if not each.vector or each.vector.body.flat.loops)
    cycles = sum(each.workload.cycles for each in slow if each.workload)
    if rows:
        cycles += _CYCLES_TO_TRANSPOSE * (len(panels) + 1)
    return Workload(
        pattern=WorkPattern.MAP,
        split="rows" if rows else "columns",
        few_parts=False,
        may_block=False,
        window_rows=1,
        bytes=sum(each.pixel_bytes for each in images),
        cycles=round(float(cycles), 2),
        panel_bytes=sum(each.pixel_bytes for each in panels),
        panel_rows=rows,
    )
