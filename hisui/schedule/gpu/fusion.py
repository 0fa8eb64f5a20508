"""Groups stencils into one kernel, whose stages pass each other tiles in local memory.

A group grows as the CPU's pipelines do, for as long as its tiles fit at a size where their overlap
costs little. It assumes name_values and remove_dead_code.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, extents
from hisui.ir.rename import Namer, rename
from hisui.schedule.costs import vector_cost
from hisui.schedule.decisions import Cost, Reason, Refusal, Scheduler, refuse
from hisui.schedule.geometry import Geometry, near_footprints
from hisui.schedule.gpu.placement import device_refusal
from hisui.schedule.gpu.profile import Profile
from hisui.schedule.gpu.tiles import Tiling, plan_tiling
from hisui.schedule.legality import parallel_refusal, stream_refusal
from hisui.schedule.line_buffers import copy_stage
from hisui.schedule.pipelines import GroupBuilder, refuse_inputs

_TAPS_WORTH_A_COPY = 9


def form_tile_groups(body: s.Body, scheduler: Scheduler, profile: Profile) -> s.Body:
    """Replace each chain of stencils by a group with tiles."""
    flow = Dataflow(body)
    for last in reversed(flow.stages):
        if last not in body:
            continue
        if refusal := _member_refusal(last, profile):
            refuse_inputs(last, flow, scheduler, refusal)
            continue
        builder = _TileGroupBuilder(body, flow, last, profile, scheduler.fresh)
        builder.grow()
        builder.record(scheduler, builder.cost)
        group = builder.group(builder.members, builder.streamed)
        if profile.items > 1:
            group = builder.with_input_tiles(group)
        if group.own:
            body = builder.replaced_by(group, {flow.allocations.get(each) for each in group.own})
            flow = Dataflow(body)
    return body


def _member_refusal(stage: s.Stage, profile: Profile) -> Refusal | None:
    """Tell why a stage cannot be in any group."""
    if refusal := parallel_refusal(stage):
        return refusal
    if not facts(stage).pattern.is_commutative:
        return refuse(Reason.ORDERED_REDUCTION, stage)
    return refuse(Reason.ON_HOST, stage) if device_refusal(stage, profile) else None


def _while_refusal(stage: s.Stage) -> Refusal | None:
    """Refuse a stage whose units may give up in a long loop, and so leave a hole in a tile."""
    has_while = any(isinstance(each, s.Loop) for each in s.walk(stage.body))
    return refuse(Reason.HAS_WHILE, stage) if has_while else None


class _TileGroupBuilder(GroupBuilder):
    """Builds a group whose tiles fit in local memory."""

    def __init__(
        self, body: s.Body, flow: Dataflow, last: s.Stage, profile: Profile, fresh: Namer
    ) -> None:
        super().__init__(body, flow, last)
        self._profile, self._fresh = profile, fresh
        self._tilings: dict[tuple[s.Stage, ...], Tiling] = {}

    @property
    def cost(self) -> Cost | None:
        return self._tilings[tuple(self.members)].cost if self.streamed else None

    def add(self, stage: s.Stage) -> Refusal | None:
        refusal = _member_refusal(stage, self._profile) or _while_refusal(stage)
        return refusal or super().add(stage)

    def size_refusal(
        self, members: list[s.Stage], streamed: list[Buffer], shape: Geometry
    ) -> Refusal | None:
        last = self.members[-1]
        if members[-1] is not last and (refusal := _while_refusal(last)):
            return refusal
        tiling = plan_tiling(self.group(members, streamed), self._profile)
        if isinstance(tiling, Refusal):
            return tiling
        self._tilings[tuple(members)] = tiling
        return None

    def group(self, members: list[s.Stage], streamed: list[Buffer]) -> s.Group:
        """Return the members as a group. An image that others need too is copied out of a tile."""
        flow = self.flow
        shared = (each for each in streamed if not set(flow.readers([each])) <= set(members))
        tiles = {each: self._fresh.buffer(each) for each in shared}
        stages: list[s.Statement] = []
        for each in members:
            uses_them = (effects(each).reads | each.carried) & tiles.keys()
            stages += rename([each], tiles) if uses_them else [each]
        stages += (copy_stage(image, tile, flow.producers[image]) for image, tile in tiles.items())
        made = (
            s.Allocate(tiles.get(each, each), flow.sizes[each], zero=False) for each in streamed
        )
        return s.Group((*made, *stages), s.GroupAxis.TILES)

    def with_input_tiles(self, group: s.Group) -> s.Group:
        """Copy each input that is read in windows to local memory first, if there is room."""
        for position, image in list(_window_inputs(group)):
            reader, tile = group.stages[position], self._fresh.buffer(image)
            sizes = self.flow.sizes.get(image, extents(image))
            copy = copy_stage(tile, image, replace(reader, bounds=s.whole(sizes)))
            body: list[s.Statement] = [s.Allocate(tile, sizes, zero=False)]
            for each in group.body:
                body += (copy, *rename([each], {image: tile})) if each is reader else (each,)
            trial = replace(group, body=tuple(body))
            if isinstance(plan_tiling(trial, self._profile), Tiling):
                group = trial
        return group


def _window_inputs(group: s.Group) -> Iterator[tuple[int, Buffer]]:
    """Yield each image from outside that a stage reads in windows, with that stage's position.

    Positions count from the end, since copies are put before the stages.
    """
    for position, stage in enumerate(group.stages, -len(group.stages)):
        for image, reads in facts(stage).reads.items():
            if image not in group.own and not stream_refusal(stage, image):
                area = math.prod(each.length() for each in near_footprints(stage, reads) or ())
                if min(area, vector_cost(stage).taps(image)) >= _TAPS_WORTH_A_COPY:
                    yield position, image
