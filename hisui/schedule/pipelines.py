"""Fusion across neighbours: stages that pass each other rows instead of whole images.

A pipeline grows backward from a stage whose result must exist, for as long as its line buffers fit
in the core's own cache at a width where the strips' overlap costs little. Assumes name_values and
remove_dead_code.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.effects import around, effects
from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, names_in
from hisui.ir.rename import Namer
from hisui.schedule.costs import Caches
from hisui.schedule.geometry import Geometry, Mismatch, link
from hisui.schedule.line_buffers import with_lines

_MOST_STAGES = 64
_NARROWEST_STRIP, _STRIP_IN_HALOS = 256, 4


def can_stream(reader: s.Stage, buffer: Buffer) -> bool:
    """Whether a few rows of the buffer at a time are enough for it."""
    known = facts(reader)
    reads = known.reads.get(buffer, [])
    return (
        known.is_parallel
        and bool(reads)
        and buffer not in known.measured | effects(reader).writes
        and all(node.data.border != "wrap" for node in reads)
        and s.changing_in(reader).isdisjoint(
            names_in(each for node in reads for each in node.args[2:])
        )
        and link(reader, reads) is not None
    )


def form_pipelines(body: s.Body, fresh: Namer, caches: Caches) -> s.Body:
    flow = Dataflow(body)
    for last in reversed(flow.stages):
        if last not in body or not facts(last).is_parallel:
            continue
        growth = Growth(body, flow, last, caches)
        growth.grow()
        if found := with_lines(growth.members, growth.lines, flow, fresh, can_stream):
            group, unneeded = found
            flow = Dataflow(body := growth.replaced_by(group, unneeded))
    return body


class Growth:
    def __init__(self, body: s.Body, flow: Dataflow, last: s.Stage, caches: Caches) -> None:
        self.body, self.flow, self.bounds, self.caches = body, flow, last.bounds, caches
        self.members = [last]
        self.lines: list[Buffer] = []
        self.refused: set[s.Stage] = set()

    def grow(self) -> None:
        while any(map(self.add, self.candidates())):
            pass

    def replaced_by(self, group: s.Group, unneeded: Collection[s.Statement | None]) -> s.Body:
        """The body, with the group in place of the members."""
        before, after = around(self.body, self.members) or ([], [])
        return (*(each for each in before if each not in unneeded), group, *after)

    def candidates(self) -> Iterator[s.Stage]:
        """The best come first: producers that nothing else needs, other ends, other producers."""
        flow, members = self.flow, self.members
        read = {buffer for each in members for buffer in facts(each).reads}
        producers = [
            each
            for each in reversed(flow.stages)
            if each not in members and read & set(flow.made_by(each)) and flow.is_function(each)
        ]
        yield from (
            each for each in producers if set(flow.readers(flow.made_by(each))) <= {*members}
        )
        ends = flow.readers(buffer for each in producers for buffer in flow.made_by(each))
        for each in (*ends, *producers):
            if isinstance(each, s.Stage) and each not in members and each.bounds == self.bounds:
                yield each

    def add(self, stage: s.Stage) -> bool:
        flow = self.flow
        if stage in self.refused or not facts(stage).is_parallel:
            return False
        members = [each for each in flow.stages if each is stage or each in self.members]
        lines = [
            buffer
            for each in members
            if flow.is_function(each) and set(flow.readers(flow.made_by(each))) & set(members)
            for buffer in flow.made_by(each)
        ]
        if not (len(members) <= _MOST_STAGES and self.is_sound(members, lines)):
            return False
        try:
            shape = Geometry(members, lines)
        except Mismatch:
            return False
        if not self.fits(members, lines, shape):
            self.refused.add(stage)
            return False
        # An image that others need too is copied out, a part of it with each part of the results.
        for buffer in lines:
            producer = flow.producers[buffer]
            if not set(flow.readers([buffer])) <= set(members) and (
                producer.bounds != self.bounds
                or any(each.scale != 1 for each in shape.places[producer])
            ):
                return False
        self.members, self.lines = members, lines
        return True

    def fits(self, members: list[s.Stage], lines: list[Buffer], shape: Geometry) -> bool:
        strip = max(_NARROWEST_STRIP, _STRIP_IN_HALOS * shape.halo(0))
        return shape.column_bytes() * strip <= self.caches.second

    def is_sound(self, members: list[s.Stage], lines: list[Buffer]) -> bool:
        """Whether the members meet only in line buffers, and no other statement comes between."""
        for index, first in enumerate(members):
            a = effects(first)
            for second in members[index + 1 :]:
                b = effects(second)
                shared = a.writes & (b.reads | b.writes) | a.reads & b.writes
                if a.may_fail or not all(
                    each in lines and isinstance(each, Buffer) and can_stream(second, each)
                    for each in shared
                ):
                    return False
        return around(self.body, members) is not None
