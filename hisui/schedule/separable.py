"""Inlines a stencil along one axis into its only reader, which is a stencil along the other.

That is often less work, because neighbouring lanes then share each column's result and no rows pass
through the cache. It assumes name_values and remove_dead_code, and leaves dead code.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.analysis.linear import linear
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, postorder, read, rewrite
from hisui.ir.ops import Border, Op
from hisui.ir.rename import rename
from hisui.schedule.costs import vector_cost
from hisui.schedule.decisions import Cost, Fusion, Reason, Refusal, Scheduler, refuse, refuse_above
from hisui.schedule.legality import repeat_refusal
from vsoc.support.records import value_record

_MAX_INLINED_READS = 81  # for a channel; the scalar code has them all


def inline_separable_stencils(body: s.Body, scheduler: Scheduler) -> s.Body:
    """Make one stencil of two that go along different axes, if that is less work."""
    flow = Dataflow(body)
    for position in [index for index, each in enumerate(body) if isinstance(each, s.Stage)]:
        producer = body[position]
        assert isinstance(producer, s.Stage)
        if not (pair := _find_pair(producer, flow)):
            continue
        reader, cost = pair.reader, None
        if not (refusal := pair.refusal(flow)):
            inlined = pair.inlined()
            apart = vector_cost(producer).work + vector_cost(reader).work
            cost = Cost(vector_cost(inlined).work, apart, "weighted operations")
            refusal = None if cost.estimate < apart else Refusal(Reason.COSTS_MORE, cost=cost)
        if scheduler.decide(Fusion.INLINE, flow.made_by(producer), producer, reader, refusal, cost):
            body = tuple(inlined if each is reader else each for each in body)
            flow = Dataflow(body)
    return body


@value_record
class _Pair:
    """Two stencils over one rectangle, of which the first goes along `axis`."""

    producer: s.Stage
    reader: s.Stage
    axis: int
    values: dict[Buffer, tuple[Expr, ...]]
    """The channels of each image that the producer makes."""
    sources: set[Expr]
    """The producer's reads."""
    taps: list[Expr]
    """The reader's reads of those images."""

    @property
    def borders(self) -> set[Border]:
        return {node.border for node in (*self.sources, *self.taps)} - {Border.INSIDE}

    def refusal(self, flow: Dataflow) -> Refusal | None:
        """Tell why the two cannot become one stencil."""
        producer, reader = self.producer, self.reader
        if len(self.borders) != 1:
            return Refusal(Reason.BORDERS_DIFFER)
        if self.borders == {Border.CONSTANT}:
            return refuse(Reason.CONSTANT_BORDER, reader)
        if facts(reader).measured & self.values.keys():
            return refuse(Reason.ASKS_SIZE, reader)
        roots = (value for each in self.values.values() for value in each)
        if set(producer.coordinates) & set(postorder(roots, self.sources)):
            return refuse(Reason.USES_COORDINATES, producer)
        for image in facts(producer).reads:
            if not any(node.buffer == image for node in self.sources):
                continue
            if flow.sizes.get(image) != producer.stops:
                return refuse(Reason.OTHER_SIZE, producer, image)
            if image in effects(reader).writes:
                return refuse(Reason.DEPENDS, reader, image)
        reads = len(self.sources) * len(self.taps) / flow.made_by(producer)[0].channels ** 2
        if refusal := refuse_above(Reason.TOO_LONG, Cost(reads, _MAX_INLINED_READS, "reads")):
            return refusal
        scalar = (each for each in (producer, reader) if not vector_cost(each).is_vector)
        return next((refuse(Reason.SCALAR, each) for each in scalar), None)

    def inlined(self) -> s.Stage:
        """Return the one stencil. Under a single border rule, the offsets of the two add up."""
        (border,), axis = self.borders, self.axis

        def rule(tap: Expr) -> Expr:
            if tap.op != Op.READ or tap.buffer not in self.values:
                return tap

            def moved(source: Expr) -> Expr:
                if source.op != Op.READ:
                    return source
                indices = list(tap.args)
                indices[axis] += linear(source.args[axis]).constant
                return read(source.buffer, indices, source.channel, border)

            return rewrite([self.values[tap.buffer][tap.channel]], moved)[0]

        merged = (*self.producer.spans, *self.reader.merged)
        return replace(self.reader, body=rename(self.reader.body, {}, rule), merged=merged)


def _find_pair(producer: s.Stage, flow: Dataflow) -> _Pair | None:
    """Return a stage and its only reader, if they are stencils along different axes."""
    made = [] if repeat_refusal(producer, flow) else flow.made_by(producer)
    match flow.readers(made):
        case [s.Stage() as reader] if reader.bounds == producer.bounds:
            taps = [node for each in made for node in facts(reader).reads.get(each, ())]
        case _:
            return None
    second = _only_axis(reader, taps)
    if second is None or not facts(reader).is_parallel:
        return None
    flat = vector_cost(producer).flat  # last, since it unrolls the stage
    if flat is None or flat.loops:
        return None
    values = {each.buffer: each.values for each in flat.stores}
    nodes = postorder(value for each in values.values() for value in each)
    sources = {node for node in nodes if node.op == Op.READ}
    first = _only_axis(producer, sources)
    if first is None or first == second:
        return None
    return _Pair(producer, reader, first, values, sources, taps)


def _only_axis(stage: s.Stage, reads: Collection[Expr]) -> int | None:
    """Return the one axis along which the reads leave the unit, if they do so by constants."""
    if any(node.buffer.rank != len(stage.coordinates) for node in reads):
        return None
    axes = {
        axis if linear(node.args[axis]).terms == {coordinate: 1} else None
        for node in reads
        for axis, coordinate in enumerate(stage.coordinates)
        if linear(node.args[axis]) != linear(coordinate)
    }
    return axes.pop() if len(axes) == 1 else None
