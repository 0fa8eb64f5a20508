"""Pipelines and groups of scans, each as one launch."""

from __future__ import annotations

from hisui.analysis.effects import effects
from hisui.analysis.recurrences import Form
from hisui.ir import statements as s
from hisui.loops.cpu.parallel import (
    AllocatePanel,
    DescribePipeline,
    MakePlan,
    OverPanels,
    OverTiles,
    Panel,
    RowKernel,
    RunParts,
    Sweep,
    Transpose,
)
from hisui.loops.cpu.stages import FINISH_STREAMING, StageLoops
from hisui.loops.nodes import Block
from hisui.schedule.cpu.panels import PanelSchedule
from hisui.schedule.cpu.pipeline import PipelineSchedule
from hisui.schedule.cpu.stage import StageSchedule
from hisui.schedule.line_buffers import copied_image


def lower_pipeline(schedule: PipelineSchedule) -> Block:
    """Lowers a pipeline to a table of its shape and a row kernel for each stage."""
    stages = [StageLoops(each, f"states{k}") for k, each in enumerate(schedule.members)]
    part: list[s.Statement] = []
    for stage in stages:
        part += [*stage.save_starts(), *stage.start_arrays(), _row_kernel(stage, schedule)]
    part.append(Sweep())
    for stage in stages:
        part += stage.finish_arrays()
    if any(each.vector for each in schedule.members):
        part.append(FINISH_STREAMING)
    shape = DescribePipeline(
        schedule.extents,
        schedule.buffers,
        tuple(each.outside for each in schedule.buffers),
        schedule.links,
        schedule.alignment,
    )
    body = (
        shape,
        MakePlan(schedule.bounds, schedule.workload),
        *(each for stage in stages for each in stage.before_parts()),
        RunParts(tuple(each for stage in stages for each in stage.states), tuple(part)),
        *(each for stage in stages for each in stage.join_parts()),
    )
    return Block(body, schedule.title)


def _row_kernel(stage: StageLoops, pipeline: PipelineSchedule) -> RowKernel:
    touched = effects(stage.stage).reads
    views = tuple((k, line) for k, line in enumerate(pipeline.buffers) if line.buffer in touched)
    grown = tuple(array for array, op in stage.pattern.arrays.items() if op == Form.APPEND)
    return RowKernel(stage.schedule.title, views, stage.states, grown, stage.resume())


def lower_panels(schedule: PanelSchedule) -> Block:
    """Lowers a group of scans: each part fills its panels, scans them, and drains the first."""
    is_transposed = schedule.transposed_rows > 0
    panels = [Panel(f"{each}_panel", each, is_transposed) for each in schedule.panels]
    part: list[s.Statement] = list(map(AllocatePanel, panels))
    for filler, panel in zip(schedule.fillers, panels, strict=True):
        part.append(_transfer(filler, panel, panels, fills=True))
    part += (_over_panels(scan, panels) for scan in schedule.scans)
    part.append(_transfer(schedule.drain, panels[0], panels, fills=False))
    if schedule.drain.vector:
        part.append(FINISH_STREAMING)
    plan = MakePlan(schedule.bounds, schedule.workload)
    return Block((plan, RunParts((), tuple(part))), schedule.title)


def _over_panels(member: StageSchedule, panels: list[Panel]) -> OverPanels:
    used = effects(member.stage).reads | effects(member.stage).writes
    in_view = tuple(each for each in panels if each.buffer in used)
    return OverPanels(member.title, in_view, StageLoops(member).resume())


def _transfer(
    member: StageSchedule, panel: Panel, panels: list[Panel], *, fills: bool
) -> s.Statement:
    """Lowers a stage that fills a panel or drains it."""
    if not panel.is_transposed:
        return _over_panels(member, panels)
    if source := copied_image(member.stage):
        (store,) = member.stage.body
        assert isinstance(store, s.Store)
        return Transpose(panel, fills, source if fills else store.buffer)
    return OverTiles(member.title, panel, fills, StageLoops(member).resume())
