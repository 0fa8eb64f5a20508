"""Overlapped tiling: the shape of a group whose stages pass each other tiles in local memory.

A work-group makes one tile of the results. Before that it makes what this tile needs of each
earlier stage, which overlaps what the next tile needs.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from hisui.analysis.facts import facts
from hisui.analysis.footprints import Footprint
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer
from hisui.ir.ops import Border
from hisui.schedule.decisions import Cost, Reason, Refusal, refuse, refuse_above
from hisui.schedule.geometry import near_footprints
from hisui.schedule.gpu.placement import variable_excess
from hisui.schedule.gpu.profile import Profile
from hisui.schedule.gpu.variables import Size

# A CPU wants long rows. A GPU wants a few units for each item, and room for several work-groups.
# These are by the number of axes.
_SIZES_FOR_ONE_ITEM: dict[int, Sequence[Size]] = {
    2: ((512, 64), (512, 32), (256, 32), (128, 32), (64, 32)),
    3: ((256, 32, 16), (256, 16, 16), (128, 16, 16), (64, 16, 16), (64, 16, 8)),
}
_SIZES_FOR_MANY: dict[int, Sequence[Size]] = {
    2: ((64, 32), (32, 32), (32, 16), (32, 8)),
    3: ((32, 16, 16), (32, 16, 8), (32, 8, 8), (32, 8, 4)),
}
_MAX_WORK = 1.6  # with the overlap, against without
_ROW_ALIGNMENT = 16


class Demand(NamedTuple):
    """Which part of a stage is needed: these footprints around a reader's part."""

    reader: s.Stage | None
    """None stands for the tile of the results."""
    footprints: tuple[Footprint, ...]


@dataclass(frozen=True)
class Tiling:
    """A group's stages and their tiles, for one size of the tile of the results."""

    stages: Sequence[s.Stage]
    size: Size
    producers: Mapping[Buffer, s.Stage]
    """The stage that makes each tile."""
    demands: Mapping[s.Stage, Demand]
    """The part of each such stage, after those of its readers."""
    slots: Mapping[Buffer, int]
    """Each tile's array in local memory. Tiles that are never alive together share one."""

    def extent(self, stage: s.Stage | None) -> Size:
        """Return the most units along each axis that a stage makes for one tile of the results."""
        if stage is None or stage not in self.demands:
            return self.size
        reader, footprints = self.demands[stage]
        return tuple(map(Footprint.length, footprints, self.extent(reader)))

    def layout(self, tile: Buffer) -> Size:
        """Return a tile's row stride, and then the other extents of a channel. Long rows align."""
        width, *others = self.extent(self.producers[tile])
        if width > 4 * _ROW_ALIGNMENT + self.size[1]:
            width += -width % _ROW_ALIGNMENT
        return width, *others

    def slot_lengths(self) -> dict[int, tuple[Buffer, int]]:
        """Return the largest tile of each slot, with the number of its samples."""
        lengths = {tile: math.prod(self.layout(tile)) * tile.channels for tile in self.slots}
        ascending = sorted(lengths, key=lengths.__getitem__)
        return {self.slots[tile]: (tile, lengths[tile]) for tile in ascending}

    @property
    def local_bytes(self) -> int:
        return sum(tile.type.bytes * length for tile, length in self.slot_lengths().values())

    @property
    def work(self) -> float:
        """The operations with the overlap, as a multiple of those without it."""
        done = sum(facts(each).cost * math.prod(self.extent(each)) for each in self.stages)
        useful = sum(facts(each).cost * self._area(each) for each in self.stages)
        return float(done / (useful * math.prod(self.size)))

    @property
    def cost(self) -> Cost:
        return Cost(self.work, _MAX_WORK, "times the work")

    def _area(self, stage: s.Stage | None) -> Fraction:
        """Return a stage's units for each unit of the results."""
        if stage is None or stage not in self.demands:
            return Fraction(1)
        reader, footprints = self.demands[stage]
        return math.prod((each.scale for each in footprints), start=self._area(reader))


def plan_tiling(group: s.Group, profile: Profile) -> Tiling | Refusal:
    """Return the largest tiling that fits the device, or tell why there is none."""
    tiling = largest_tiling(group, profile)
    if isinstance(tiling, Refusal):
        return tiling
    if refusal := refuse_above(Reason.TILES_OVERLAP, tiling.cost):
        return refusal
    if excess := variable_excess(group.stages, profile, group.own):
        return Refusal(Reason.TOO_MANY_VARIABLES, cost=excess)
    return tiling


def largest_tiling(group: s.Group, profile: Profile) -> Tiling | Refusal:
    """Return the largest tiling that fits in local memory, whatever else it costs."""
    stages, tiles = group.stages, group.own
    producers = {tile: stage for stage in stages for tile in tiles if tile in stage.carried}
    demands: dict[s.Stage, Demand] = {}
    for stage in reversed(stages):
        if made := [tile for tile, producer in producers.items() if producer is stage]:
            demand = _demand(stage, made, stages, demands)
            if isinstance(demand, Refusal):
                return demand
            demands[stage] = demand
    slots = _assign_slots(stages, producers)
    sizes = _SIZES_FOR_MANY if profile.items > 1 else _SIZES_FOR_ONE_ITEM
    for size in sizes[len(stages[-1].coordinates)]:
        tiling = Tiling(stages, size, producers, demands, slots)
        memory = Cost(tiling.local_bytes, profile.tile_bytes, "bytes")
        if memory.is_acceptable:
            return tiling
    return Refusal(Reason.TILES_TOO_LARGE, cost=memory)


def _demand(
    producer: s.Stage,
    made: list[Buffer],
    stages: Sequence[s.Stage],
    demands: Mapping[s.Stage, Demand],
) -> Demand | Refusal:
    """Return the part of a producer that its readers need, given the parts of the later stages."""
    readers: dict[s.Stage, tuple[Footprint, ...]] = {}
    for reader in stages:
        if read := [tile for tile in made if tile in facts(reader).reads]:
            found = _footprints(reader, producer, read)
            if isinstance(found, Refusal):
                return found
            readers[reader] = found
    whole_tile = Demand(None, tuple(Footprint() for _ in producer.coordinates))
    parts = [demands.get(each, whole_tile) for each in readers]
    if (
        producer.bounds == stages[-1].bounds
        and all(part.reader is None for part in parts)
        and all(each.scale == 1 for both in readers.values() for each in both)
    ):
        pairs = list(zip(parts, readers.values(), strict=True))
        around_results = (
            Footprint(
                low=min(part.footprints[axis].low + min(own[axis].low, 0) for part, own in pairs),
                high=max(
                    part.footprints[axis].high + max(own[axis].high, 0) for part, own in pairs
                ),
            )
            for axis in range(len(producer.coordinates))
        )
        return Demand(None, tuple(around_results))
    # Readers of other sizes stop at their own edges, so their parts could lie far apart.
    if len(readers) != 1:
        return Refusal(Reason.RESIZED_FOR_SEVERAL, name=made[0])
    return Demand(*readers.popitem())


def _footprints(
    reader: s.Stage, producer: s.Stage, tiles: list[Buffer]
) -> tuple[Footprint, ...] | Refusal:
    """Return where a reader's units land in a producer's tiles, after the border's rule."""
    reads = [node for tile in tiles for node in facts(reader).reads[tile]]
    both = near_footprints(reader, reads)
    if both is None:
        return refuse(Reason.GATHERS, reader, tiles[0])
    mirrored = next((node.buffer for node in reads if node.border == Border.MIRROR), None)
    if mirrored is None:
        return both
    # From inside the image, a mirrored read lands no farther away than it aimed.
    if reader.bounds != producer.bounds or any(each.scale != 1 for each in both):
        return refuse(Reason.MIRRORS_RESIZED, reader, mirrored)
    return tuple(Footprint(low=-each.radius, high=each.radius) for each in both)


def _assign_slots(
    stages: Sequence[s.Stage], producers: Mapping[Buffer, s.Stage]
) -> dict[Buffer, int]:
    """Give each tile the first slot of its type whose latest tile is not read again."""
    slots: dict[Buffer, int] = {}
    latest: dict[int, Buffer] = {}
    for tile, producer in producers.items():
        rest = stages[stages.index(producer) :]
        alive = set().union(*(facts(each).reads for each in rest), producer.carried)
        free = (slot for slot, old in latest.items() if old.type is tile.type and old not in alive)
        slots[tile] = next(free, len(latest))
        latest[slots[tile]] = tile
    return slots
