"""Fusion across neighbours: stages that pass each other tiles in local memory.

A work-group makes one tile of the results. Before that it makes what this tile needs of each
earlier stage, which overlaps what the next tile needs. Groups grow as the CPU's pipelines do, for
as long as their tiles fit at a size where that overlap costs little.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.analysis.footprints import Footprint
from hisui.ir import statements as s
from hisui.ir.exprs import HEIGHT, WIDTH, ZERO, Buffer, Expr, extent
from hisui.ir.rename import Namer, rename
from hisui.opencl.placement import has_room, obstacle
from hisui.opencl.profile import Profile
from hisui.opencl.units import Size
from hisui.schedule.costs import vector_cost
from hisui.schedule.decisions import Reason, Refusal, Scheduler, refuse
from hisui.schedule.geometry import Geometry, near_footprints
from hisui.schedule.legality import stream_refusal
from hisui.schedule.line_buffers import copy_stage
from hisui.schedule.pipelines import GroupBuilder

# A CPU wants long rows. A GPU wants a few units for each item, and room for several groups.
_SIZES_FOR_ONE_ITEM = ((512, 64), (512, 32), (256, 32), (128, 32), (64, 32))
_SIZES_FOR_MANY = ((64, 32), (32, 32), (32, 16), (32, 8))
_MOST_WORK = 1.6  # with the overlap, against without
_TAPS_WORTH_A_COPY = 9
_ALIGNMENT = 16

Reaches = tuple[Footprint, Footprint]
_HERE = Footprint(Fraction(1), 0, 0)


class Need(NamedTuple):
    """A stage's part, from that of a reader, or without one from the tile of the results."""

    reader: s.Stage | None
    reaches: Reaches


class DoesNotFit(Exception):
    pass


class Tiling:
    def __init__(self, stages: Sequence[s.Stage], tiles: Collection[Buffer], profile: Profile):
        """Raises DoesNotFit."""
        self.stages = stages
        self.makers = {name: each for each in stages for name in tiles if name in each.carried}
        self.needs: dict[s.Stage, Need] = {}
        """Of the stages that make tiles, each after its readers."""
        for stage in reversed(stages):
            if made := [name for name, maker in self.makers.items() if maker is stage]:
                self.needs[stage] = self._need(stage, made)
        self.slots = self._shared_slots()
        """Tiles that are never alive together share their memory."""
        for self.size in _SIZES_FOR_MANY if profile.items > 1 else _SIZES_FOR_ONE_ITEM:
            if self.local_bytes() <= profile.local_bytes // 2:
                break
        else:
            raise DoesNotFit
        if self.work() > _MOST_WORK or not has_room(stages, profile, tiles):
            raise DoesNotFit

    def _need(self, maker: s.Stage, made: list[Buffer]) -> Need:
        readers = {
            each: _reaches(each, maker, reads)
            for each in self.stages
            if (reads := [node for name in made for node in facts(each).reads.get(name, ())])
        }
        wholes = [self.needs.get(each, Need(None, (_HERE, _HERE))) for each in readers]
        if (
            maker.bounds == self.stages[-1].bounds
            and all(whole.reader is None for whole in wholes)
            and all(each.scale == 1 for both in readers.values() for each in both)
        ):
            pairs = list(zip(wholes, readers.values(), strict=True))
            across, down = (
                Footprint(
                    Fraction(1),
                    min(whole.reaches[axis].low + min(own[axis].low, 0) for whole, own in pairs),
                    max(whole.reaches[axis].high + max(own[axis].high, 0) for whole, own in pairs),
                )
                for axis in (0, 1)
            )
            return Need(None, (across, down))
        # Readers of other sizes stop at their own edges, so their needs could lie far apart.
        if len(readers) != 1:
            raise DoesNotFit
        return Need(*readers.popitem())

    def _shared_slots(self) -> dict[Buffer, int]:
        slots: dict[Buffer, int] = {}
        holders: list[Buffer] = []
        for tile, maker in self.makers.items():
            rest = self.stages[self.stages.index(maker) :]
            alive = set().union(*(facts(each).reads for each in rest), maker.carried)
            free = (
                k for k, old in enumerate(holders) if old.type is tile.type and old not in alive
            )
            slots[tile] = next(free, len(holders))
            holders[slots[tile] : slots[tile] + 1] = [tile]
        return slots

    def extent(self, stage: s.Stage | None) -> Size:
        """The most columns and rows that it makes for one tile."""
        if stage is None or stage not in self.needs:
            return self.size
        reader, reaches = self.needs[stage]
        width, height = (
            math.ceil((size - 1) * each.scale) + 1 + each.high - each.low
            for size, each in zip(self.extent(reader), reaches, strict=True)
        )
        return width, height

    def layout(self, tile: Buffer) -> Size:
        width, height = self.extent(self.makers[tile])
        unit = _ALIGNMENT if width > 4 * _ALIGNMENT + self.size[1] else 1
        return width + -width % unit, height

    def slot_lengths(self) -> dict[int, tuple[Buffer, int]]:
        """The largest tile of each, and its samples."""
        lengths = [(tile, math.prod(self.layout(tile)) * tile.channels) for tile in self.slots]
        return {self.slots[tile]: (tile, n) for tile, n in sorted(lengths, key=lambda e: e[1])}

    def local_bytes(self) -> int:
        return sum(tile.type.bytes * length for tile, length in self.slot_lengths().values())

    def work(self) -> float:
        def share(stage: s.Stage | None) -> Fraction:
            reader, (across, down) = self.needs.get(stage, Need(None, (_HERE, _HERE)))  # type: ignore[arg-type]
            return across.scale * down.scale * (share(reader) if reader else 1)

        done = sum(facts(each).cost * math.prod(self.extent(each)) for each in self.stages)
        useful = sum(facts(each).cost * share(each) for each in self.stages) * math.prod(self.size)
        return float(done / useful)


def _reaches(reader: s.Stage, maker: s.Stage, reads: list[Expr]) -> Reaches:
    both = near_footprints(reader, reads)
    if both is None:
        raise DoesNotFit
    if all(node.border != "mirror" for node in reads):
        return both
    # From inside the image, a mirrored read lands no farther away than it aimed.
    if reader.bounds != maker.bounds or any(each.scale != 1 for each in both):
        raise DoesNotFit
    across, down = (max(-each.low, each.high) for each in both)
    return Footprint(Fraction(1), -across, across), Footprint(Fraction(1), -down, down)


def _may_share_tiles(stage: s.Stage, profile: Profile) -> bool:
    known = facts(stage)
    return known.is_parallel and known.pattern.is_commutative and not obstacle(stage, profile)


class _TileGrowth(GroupBuilder):
    def __init__(self, body: s.Body, flow: Dataflow, last: s.Stage, profile: Profile, fresh: Namer):
        super().__init__(body, flow, last)
        self.profile, self.fresh = profile, fresh

    def add(self, stage: s.Stage) -> Refusal | None:
        # A unit may give up in a `while`, and would leave its tile with a hole.
        is_sure = not any(isinstance(each, s.Loop) for each in s.walk(stage.body))
        if is_sure and _may_share_tiles(stage, self.profile):
            return super().add(stage)
        return refuse(Reason.NO_TILES, stage)

    def size_refusal(
        self, members: list[s.Stage], streamed: list[Buffer], shape: Geometry
    ) -> Refusal | None:
        last = self.members[-1]
        is_sure = not any(isinstance(each, s.Loop) for each in s.walk(last.body))
        if not is_sure and members[-1] is not last:
            return refuse(Reason.NO_TILES, last)
        return (
            None if self.is_tiled(self.group(members, streamed)) else refuse(Reason.NO_TILES, last)
        )

    def is_tiled(self, group: s.Group) -> bool:
        try:
            Tiling(group.stages, group.own, self.profile)
        except DoesNotFit:
            return False
        return True

    def group(self, members: list[s.Stage], streamed: list[Buffer]) -> s.Group:
        """An image that others need too is copied out of a tile of its own."""
        flow = self.flow
        wanted = (each for each in streamed if not set(flow.readers([each])) <= set(members))
        own = {each: self.fresh.buffer(each) for each in wanted}
        stages = [
            rename([each], own)[0] if (effects(each).reads | each.carried) & own.keys() else each
            for each in members
        ]
        stages += (copy_stage(image, tile, flow.producers[image]) for image, tile in own.items())
        made = (s.Allocate(own.get(each, each), flow.sizes[each], zero=False) for each in streamed)
        return s.Group((*made, *stages), "tiles")

    def with_copied_inputs(self, group: s.Group) -> s.Group:
        """Many items read a window faster from local memory."""
        for position, image in list(self._windows(group)):
            stage, tile = group.stages[position], self.fresh.buffer(image)
            width, height = extent(image, WIDTH), extent(image, HEIGHT)
            width, height = self.flow.sizes.get(image, (width, height))
            copy = copy_stage(tile, image, replace(stage, bounds=(ZERO, width, ZERO, height)))
            body = [s.Allocate(tile, (width, height), zero=False)]
            for each in group.body:
                body += (copy, *rename([each], {image: tile})) if each is stage else (each,)  # type: ignore[arg-type]
            if self.is_tiled(trial := replace(group, body=tuple(body))):
                group = trial
        return group

    def _windows(self, group: s.Group) -> Iterator[tuple[int, Buffer]]:
        """Stages are counted from the end, as copies come before them."""
        for position, stage in enumerate(group.stages, -len(group.stages)):
            for image, reads in facts(stage).reads.items():
                if image not in group.own and not stream_refusal(stage, image):
                    window = math.prod(
                        e.high - e.low + 1 for e in near_footprints(stage, reads) or ()
                    )
                    if min(window, vector_cost(stage).taps(image)) >= _TAPS_WORTH_A_COPY:
                        yield position, image


def form_tile_groups(body: s.Body, scheduler: Scheduler, profile: Profile) -> s.Body:
    flow = Dataflow(body)
    for last in reversed(flow.stages):
        if last not in body or not _may_share_tiles(last, profile):
            continue
        growth = _TileGrowth(body, flow, last, profile, scheduler.fresh)
        growth.grow()
        group = growth.group(growth.members, growth.streamed)
        if profile.items > 1:
            group = growth.with_copied_inputs(group)
        if group.own:
            unneeded = {flow.allocations.get(each) for each in group.own}
            flow = Dataflow(body := growth.replaced_by(group, unneeded))
    return body
