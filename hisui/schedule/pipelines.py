"""Groups stencils into pipelines, whose stages pass each other rows instead of whole images.

A pipeline grows backward from a stage whose result must exist, for as long as its line buffers fit
in the core's own cache at a width where the strips' overlap costs little. It assumes name_values
and remove_dead_code.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.effects import around, effects
from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import DEPTH, Buffer, name_text
from hisui.schedule.costs import Caches
from hisui.schedule.decisions import Cost, Fusion, Reason, Refusal, Scheduler, refuse, refuse_above
from hisui.schedule.geometry import Geometry, Mismatch
from hisui.schedule.legality import (
    adjacency_refusal,
    parallel_refusal,
    repeat_refusal,
    stream_refusal,
)
from hisui.schedule.line_buffers import build_pipeline

_MAX_STAGES = 64
_NARROWEST_STRIP, _STRIP_IN_HALOS = 256, 4
_ROWS_OF_A_PLANE = 32  # as they count here: it has more, but they may lie in the last cache


def form_pipelines(body: s.Body, scheduler: Scheduler, caches: Caches) -> s.Body:
    """Replace each chain of stencils by a group with line buffers."""
    flow = Dataflow(body)
    for panels in [each for each in body if isinstance(each, s.Group)]:
        refuse_inputs(panels, flow, scheduler, refuse(Reason.IN_PANELS, panels))
    for last in reversed(flow.stages):
        if last not in body:
            continue
        if refusal := parallel_refusal(last):
            refuse_inputs(last, flow, scheduler, refusal)
            continue
        builder = _PipelineBuilder(body, flow, last, caches)
        builder.grow()
        builder.record(scheduler, builder.cost)
        if found := build_pipeline(builder.members, builder.streamed, flow, scheduler.fresh):
            body = builder.replaced_by(*found)
            flow = Dataflow(body)
    return body


def refuse_inputs(
    consumer: s.Statement, flow: Dataflow, scheduler: Scheduler, refusal: Refusal
) -> None:
    """Record why a stage or a group is in no pipeline with any of its producers."""
    for image, writer in _inputs(consumer, flow):
        scheduler.decide(Fusion.PIPELINE, [image], writer, consumer, refusal)


def _inputs(consumer: s.Statement, flow: Dataflow) -> Iterator[tuple[Buffer, s.Stage | s.Group]]:
    """Yield each image that a stage or a group reads, with the other one that writes it."""
    stages = (each for each in s.walk([consumer]) if isinstance(each, s.Stage))
    for image in dict.fromkeys(image for each in stages for image in facts(each).reads):
        for writer in flow.writers.get(image, ()):
            if isinstance(writer, s.Stage | s.Group) and writer is not consumer:
                yield image, writer


class GroupBuilder(ABC):
    """Grows a group of stages backward from its last one. A subclass says how large it may be."""

    def __init__(self, body: s.Body, flow: Dataflow, last: s.Stage) -> None:
        self.body, self.flow, self.bounds = body, flow, last.bounds
        self.members = [last]
        self.streamed: list[Buffer] = []
        """The images that pass between members, and so need not exist whole."""
        self._refusals: dict[s.Statement, Refusal] = {}
        """The latest answer for each stage that could not join."""
        self._too_large: set[s.Stage] = set()
        self._repeatable: dict[s.Stage, bool] = {}

    @abstractmethod
    def size_refusal(
        self, members: list[s.Stage], streamed: list[Buffer], shape: Geometry
    ) -> Refusal | None:
        """Tell why the target has no room for such a group."""

    def grow(self) -> None:
        """Add the best candidate that can join, until none can."""
        while any(map(self._try, self._candidates())):
            pass

    def replaced_by(self, group: s.Group, unneeded: Collection[s.Statement | None]) -> s.Body:
        """Return the body with the group in place of the members."""
        before, after = around(self.body, self.members)
        return (*(each for each in before if each not in unneeded), group, *after)

    def _try(self, stage: s.Stage) -> bool:
        if stage in self._too_large:
            return False
        if refusal := self.add(stage):
            self._refusals[stage] = refusal
        return refusal is None

    def _may_repeat(self, stage: s.Stage) -> bool:
        if stage not in self._repeatable:
            self._repeatable[stage] = repeat_refusal(stage, self.flow) is None
        return self._repeatable[stage]

    def _candidates(self) -> Iterator[s.Stage]:
        """Yield producers that nothing else needs, then their other readers, then the rest."""
        flow, members = self.flow, self.members
        read = {buffer for each in members for buffer in facts(each).reads}
        producers = [
            each
            for each in reversed(flow.stages)
            if each not in members and read & set(flow.made_by(each)) and self._may_repeat(each)
        ]
        yield from (
            each for each in producers if set(flow.readers(flow.made_by(each))) <= {*members}
        )
        ends = flow.readers(buffer for each in producers for buffer in flow.made_by(each))
        for each in (*ends, *producers):
            if isinstance(each, s.Stage) and each not in members and each.bounds == self.bounds:
                yield each

    def add(self, stage: s.Stage) -> Refusal | None:
        """Make a stage a member, or tell why it cannot be one."""
        flow = self.flow
        if refusal := parallel_refusal(stage):
            return refusal
        members = [each for each in flow.stages if each is stage or each in self.members]
        streamed = [
            buffer
            for each in members
            if self._may_repeat(each) and set(flow.readers(flow.made_by(each))) & set(members)
            for buffer in flow.made_by(each)
        ]
        refusal = (
            refuse_above(Reason.TOO_MANY_STAGES, Cost(len(members), _MAX_STAGES, "stages"))
            or _dependence_refusal(members, streamed)
            or adjacency_refusal(self.body, members)
        )
        if refusal:
            return refusal
        try:
            shape = Geometry(members, streamed)
        except Mismatch as mismatch:
            return Refusal(Reason.TWO_SCALES, name=mismatch.image)
        if refusal := self.size_refusal(members, streamed, shape):
            self._too_large.add(stage)
            return refusal
        # An image that others need too is copied out, a part of it with each part of the results.
        for buffer in streamed:
            producer = flow.producers[buffer]
            others = [each for each in flow.readers([buffer]) if each not in members]
            is_scaled = any(each.scale != 1 for each in shape.positions[producer])
            if others and (producer.bounds != self.bounds or is_scaled):
                return refuse(Reason.SHARED_AT_OTHER_SIZE, others[0], buffer)
        self.members, self.streamed = members, streamed
        return None

    def record(self, scheduler: Scheduler, cost: Cost | None = None) -> None:
        """Record a decision for each image that a member reads, or makes for a stage outside."""
        flow = self.flow
        for reader in self.members:
            for image, writer in _inputs(reader, flow):
                refusal = None if image in self.streamed else self._why_outside(writer)
                scheduler.decide(Fusion.PIPELINE, [image], writer, reader, refusal, cost)
        for image in self.streamed:
            producer = flow.producers[image]
            for other in flow.readers([image]):
                if not isinstance(other, s.Stage) or other in self.members:
                    continue
                refusal = self._refusals.get(other)
                if other.bounds != self.bounds:
                    refusal = refuse(Reason.OTHER_SIZE, other)
                if refusal:
                    scheduler.decide(Fusion.PIPELINE, [image], producer, other, refusal)

    def _why_outside(self, writer: s.Stage | s.Group) -> Refusal:
        """Return the refusal of a member's producer, or the test that made it no candidate."""
        if isinstance(writer, s.Group):
            return refuse(Reason.IN_OTHER_GROUP, writer)
        if refusal := repeat_refusal(writer, self.flow) or self._refusals.get(writer):
            return refusal
        return next(
            refuse(Reason.SHARED_AT_OTHER_SIZE, reader, image)
            for image in self.flow.made_by(writer)
            for reader in self.flow.readers([image])
            if reader not in self.members
        )


def _dependence_refusal(members: list[s.Stage], streamed: list[Buffer]) -> Refusal | None:
    """Tell where the members meet other than in a line buffer."""
    for index, first in enumerate(members[:-1]):
        a = effects(first)
        if a.may_fail:
            return refuse(Reason.MAY_FAIL, first)
        for second in members[index + 1 :]:
            b = effects(second)
            for name in sorted(a.writes & (b.reads | b.writes) | a.reads & b.writes, key=name_text):
                if not (isinstance(name, Buffer) and name in streamed):
                    return refuse(Reason.DEPENDS, second, name)
                if refusal := stream_refusal(second, name):
                    return refusal
    return None


class _PipelineBuilder(GroupBuilder):
    """Builds a group whose line buffers fit in the second-level cache."""

    def __init__(self, body: s.Body, flow: Dataflow, last: s.Stage, caches: Caches) -> None:
        super().__init__(body, flow, last)
        self._caches = caches

    @property
    def cost(self) -> Cost | None:
        return self._cost(Geometry(self.members, self.streamed)) if self.streamed else None

    def size_refusal(
        self, members: list[s.Stage], streamed: list[Buffer], shape: Geometry
    ) -> Refusal | None:
        return refuse_above(Reason.TOO_LARGE, self._cost(shape))

    def _cost(self, shape: Geometry) -> Cost:
        strip = max(_NARROWEST_STRIP, _STRIP_IN_HALOS * shape.halo(0))
        if len(self.members[-1].coordinates) > DEPTH:
            strip *= _ROWS_OF_A_PLANE
        return Cost(shape.column_bytes() * strip, self._caches.second, "bytes of lines")
