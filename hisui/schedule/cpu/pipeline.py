"""The schedule of a pipeline: the layout of its line buffers, and who prefetches its images."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.analysis.footprints import Footprint
from hisui.ir import statements as s
from hisui.ir.exprs import DEPTH, ZERO, Buffer, Expr, without_border
from hisui.ir.folded import Origins
from hisui.ir.ops import Border, Op
from hisui.ir.printer import titled
from hisui.ir.rename import rename
from hisui.schedule.cpu.accesses import Layout
from hisui.schedule.cpu.body import VectorBody, vector_body
from hisui.schedule.cpu.stage import StageSchedule, schedule_member
from hisui.schedule.cpu.vector import RowsAhead, Surroundings
from hisui.schedule.cpu.workload import Workload, WorkPattern
from hisui.schedule.geometry import Geometry, near_footprints
from hisui.schedule.line_buffers import stays_interleaved
from vsoc.support.records import record


class LineBuffer(NamedTuple):
    """The few rows of an image that exist at one time."""

    buffer: Buffer
    producer: int
    """The number of the stage that makes it."""
    layout: Layout
    rows: int
    scale: Fraction
    """Its width over that of the pipeline's results."""
    slack: int
    """The pixels on each side that vectors may run into."""
    border: Border
    outside: Expr | None
    """The value of a constant border."""
    is_volume: bool = False
    """Whether it holds whole planes, which `rows` then counts."""

    def __str__(self) -> str:
        planes, is_interleaved = self.layout
        order = "interleaved" if is_interleaved else "planar"
        return f"{self.buffer}: {self.rows} rows, {planes} planes, {order}, border {self.border}"


class Link(NamedTuple):
    """What a stage reads of a line buffer. Both are given by their numbers."""

    reader: int
    line: int
    across: Footprint
    down: Footprint
    """In a pipeline of volumes, this is along z."""


@record
class PipelineSchedule:
    """Stages that make rows as their readers need them. csrc/hisui/sweep.cpp drives them."""

    members: tuple[StageSchedule, ...]
    buffers: tuple[LineBuffer, ...]
    """In the order of their producers."""
    links: tuple[Link, ...]
    alignment: int
    """Vector code starts at multiples of this column."""
    bounds: tuple[Expr, ...]
    """The rectangle of its results."""
    workload: Workload
    extents: tuple[tuple[Expr, ...], ...]
    """Each member's rectangle, and over a volume also the rows of a plane and the first plane."""

    @property
    def kind(self) -> str:
        return "pipeline"

    @property
    def lines(self) -> list[int]:
        """The source lines of the blocks that it is made of."""
        return sorted({line for each in self.members for line in each.lines})

    @property
    def title(self) -> str:
        return titled(self.lines, self.kind)


def schedule_pipeline(group: s.Group, vector_bytes: int, origins: Origins) -> PipelineSchedule:
    """Schedules the stages of a group by rows, so that they agree on how lines are laid out."""
    stages = group.stages
    unfolded = {each: origins[each].stage for each in stages if each in origins}
    geometry = Geometry(stages, group.own, unfolded)
    lines = sorted(group.own, key=lambda each: stages.index(geometry.producers[each]))
    is_interleaved = stays_interleaved(stages, lines)
    padded = {stage: _without_borders(stage, lines) for stage in stages}
    attempts = {}
    for stage, runs in padded.items():
        is_grey = all(each.channels == 1 for each in lines if each in effects(stage).reads)
        attempts[stage] = vector_body(
            runs, facts(runs).pattern, vector_bytes, may_interleave=is_interleaved or is_grey
        )
    bodies = {stage: each for stage, each in attempts.items() if isinstance(each, VectorBody)}

    # All stages agree on how many vectors a wide value takes, so lines need no shuffles.
    narrowest = min((each.narrowest for each in bodies.values()), default=8)
    layouts = {}
    for line in lines:
        has_planes = geometry.producers[line] in bodies and not _is_shifted(line, bodies)
        planes = line.type.bytes // narrowest if has_planes else 1
        layouts[line] = Layout(planes, is_interleaved or line.channels == 1)
    ahead = {} if unfolded else _share_prefetches(list(bodies), lines, geometry)
    members = {
        stage: schedule_member(
            padded[stage],
            attempts[stage],
            vector_bytes,
            Surroundings(narrowest, layouts, rows_ahead=ahead.get(stage)),
        )
        for stage in stages
    }

    links = (
        Link(index, lines.index(line), across, down)
        for index, stage in enumerate(stages)
        for line, (across, *_, down) in geometry.footprints[stage].items()
    )
    alignments = [each.vector.alignment for each in members.values() if each.vector]
    last = next(each for each in stages if each not in geometry.producers.values())
    stacking = {each: (origins[each].run_rows, origins[each].first_plane) for each in unfolded}
    run_rows = origins[last].run_rows if unfolded else None
    return PipelineSchedule(
        members=tuple(members.values()),
        buffers=tuple(_line_buffer(line, layouts[line], members, geometry) for line in lines),
        links=tuple(links),
        alignment=max(alignments + [each.planes for each in layouts.values()]),
        bounds=last.bounds,
        workload=_workload(members, lines, geometry, unfolded)._replace(run_rows=run_rows),
        extents=tuple((*each.bounds, *stacking.get(each, ())) for each in stages),
    )


def _without_borders(stage: s.Stage, lines: Sequence[Buffer]) -> s.Stage:
    """Lines are padded by their border rule, so every read of them is inside."""

    def rule(node: Expr) -> Expr:
        if node.op != Op.READ or node.buffer not in lines:
            return node
        return without_border(node)

    return replace(stage, body=rename(stage.body, {}, rule))


def _is_shifted(line: Buffer, bodies: Mapping[s.Stage, VectorBody]) -> bool:
    """Whether vectors read the line at a distance that only the running program knows."""
    return any(
        node.buffer == line and offset is not ZERO
        for body in bodies.values()
        for node, (_, offset) in body.loads.items()
    )


def _share_prefetches(
    stages: Sequence[s.Stage], lines: Sequence[Buffer], geometry: Geometry
) -> dict[s.Stage, dict[Buffer, RowsAhead]]:
    """The stages with most to compute fetch the images' next rows, so the bus is never idle."""
    wanted: dict[Buffer, tuple[list[Fraction], Fraction]] = {}
    for stage in stages:
        positions = geometry.positions[stage]
        for image, reads in facts(stage).reads.items():
            if image not in lines and (both := near_footprints(stage, reads)):
                pace = [a.scale * b.scale for a, b in zip(positions, both, strict=True)]
                newest = positions[1].newest * both[1].scale + both[1].high
                if image not in wanted or newest > wanted[image][1]:
                    wanted[image] = pace, newest
    spare = {stage: float(facts(stage).cost) for stage in stages}
    ahead: dict[s.Stage, dict[Buffer, RowsAhead]] = {stage: {} for stage in stages}
    for image, (pace, newest) in wanted.items():
        hosts = [each for each in stages if [at.scale for at in geometry.positions[each]] == pace]
        if host := max(hosts, key=spare.__getitem__, default=None):
            spare[host] /= 2
            lead = math.ceil(newest - geometry.positions[host][1].newest)
            ahead[host][image] = RowsAhead(lead, after_batch=True)
    return ahead


def _line_buffer(
    line: Buffer, layout: Layout, members: Mapping[s.Stage, StageSchedule], geometry: Geometry
) -> LineBuffer:
    producer = geometry.producers[line]
    reads = (node for stage in members for node in facts(stage).reads.get(line, ()))
    outer = next((node for node in reads if node.border != Border.INSIDE), None)
    slack = 0
    for stage, member in members.items():
        if (vector := member.vector) and line in effects(stage).reads:
            scale = 1 if stage is producer else math.ceil(geometry.footprints[stage][line][0].scale)
            slack = max(slack, (2 * vector.step + 4 * vector.alignment + 16) * scale)
    return LineBuffer(
        buffer=line,
        producer=list(members).index(producer),
        layout=layout,
        rows=geometry.rows[line],
        scale=geometry.positions[producer][0].scale,
        slack=slack,
        border=outer.border if outer else Border.CLAMP,
        outside=outer.args[2] if outer and outer.border == Border.CONSTANT else None,
        is_volume=len(geometry.positions[producer]) > DEPTH,
    )


def _workload(
    members: Mapping[s.Stage, StageSchedule],
    lines: Sequence[Buffer],
    geometry: Geometry,
    unfolded: Mapping[s.Stage, s.Stage],
) -> Workload:
    own = {stage: each.workload for stage, each in members.items() if each.workload}
    areas: dict[Buffer, float] = {}
    for stage, member in members.items():
        source = unfolded.get(stage, stage)
        reads = {image.name: nodes for image, nodes in facts(source).reads.items()}
        for image in member.images.difference(lines):
            near = near_footprints(source, reads[image.name]) if image.name in reads else None
            area = geometry.area(stage) * float(math.prod(each.scale for each in near or ()))
            areas[image] = max(area, areas.get(image, 0))
    is_in_order = any(
        not each.pattern.is_commutative or effects(stage).may_fail
        for stage, each in members.items()
    )
    line_bytes = geometry.column_bytes()
    return Workload(
        pattern=max(WorkPattern.STENCIL, *(each.pattern for each in own.values())),
        split="any",
        few_parts=any(each.few_parts for each in own.values()),
        may_block=not is_in_order,
        window_rows=1,
        bytes=round(sum(area * image.pixel_bytes for image, area in areas.items())),
        cycles=round(sum(each.cycles * geometry.area(stage) for stage, each in own.items()), 2),
        line_bytes=round(line_bytes, 2),
        batch_bytes=round(geometry.column_bytes(2) - line_bytes, 2),
        halo_columns=round(geometry.halo(0), 2),
        halo_rows=round(geometry.halo(-1), 2),
    )
