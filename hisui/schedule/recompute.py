"""Computes a cheap map again in each stencil that reads it, so that its image need not exist.

It assumes name_values and remove_dead_code, and leaves dead code.
"""

from __future__ import annotations

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.facts import facts, reads_in_place
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, const, postorder, read, rewrite
from hisui.ir.ops import Border, Op
from hisui.ir.rename import rename
from hisui.schedule.costs import vector_cost
from hisui.schedule.decisions import Cost, Fusion, Reason, Refusal, Scheduler, refuse, refuse_above
from hisui.schedule.legality import repeat_refusal, stream_refusal

# These are cycles for one pixel. A vector operation takes half a cycle for 32 bytes.
_VECTOR_BYTE, _SCALAR_OPERATION = 1 / 64, 1 / 3
_LINE_BYTE, _MEMORY_BYTE = 3 / 64, 1 / 4  # to write it and read it again


def recompute_cheap_maps(body: s.Body, scheduler: Scheduler) -> s.Body:
    """Put a map into the stencils that read it, if repeating it costs less than keeping it."""
    flow = Dataflow(body)
    for position in [index for index, each in enumerate(body) if isinstance(each, s.Stage)]:
        producer = body[position]
        assert isinstance(producer, s.Stage)
        for image in () if repeat_refusal(producer, flow) else flow.made_by(producer):
            readers = [each for each in flow.readers([image]) if isinstance(each, s.Stage)]
            if all(reads_in_place(each, image) for each in readers):
                continue  # merging does better
            if not (values := _as_map(producer, image, flow)):
                continue
            refusal, cost = _refusal(producer, image, values, readers), None
            if not refusal:
                cost = _cost(image, values, readers)
                refusal = refuse_above(Reason.COSTS_MORE, cost)
            for reader in readers:
                scheduler.decide(Fusion.RECOMPUTE, [image], producer, reader, refusal, cost)
            if not refusal:
                body = tuple(_with_map(e, image, values) if e in readers else e for e in body)
                flow = Dataflow(body)
    return body


def _as_map(stage: s.Stage, image: Buffer, flow: Dataflow) -> tuple[Expr, ...] | None:
    """Return the channels, if they depend only on the same pixel of images of the stage's size."""
    flat = vector_cost(stage).flat if facts(stage).pattern.name == "map" else None
    if flat is None or flat.loops:
        return None
    values = next(each.values for each in flat.stores if each.buffer == image)
    reads = _reads_in(values)
    is_map = all(
        node.args == stage.coordinates and flow.sizes.get(node.buffer) == stage.stops
        for node in reads
    )
    return values if is_map and not set(stage.coordinates) & set(postorder(values, reads)) else None


def _reads_in(values: tuple[Expr, ...]) -> set[Expr]:
    return {node for node in postorder(values) if node.op == Op.READ}


def _refusal(
    producer: s.Stage, image: Buffer, values: tuple[Expr, ...], readers: list[s.Stage]
) -> Refusal | None:
    """Tell why the readers would not see the same pixels if they computed the map."""
    # An empty image reads as zero, whatever the map would have made of that.
    reads = _reads_in(values)
    zeros = rewrite(values, lambda node: node * 0 if node in reads else node)
    keeps_zero = all(each is const(0, each.type) for each in zeros)  # and not -0.0
    for reader in readers:
        known = facts(reader)
        if image in known.measured:
            return refuse(Reason.ASKS_SIZE, reader, image)
        if any(node.border == Border.CONSTANT for node in known.reads[image]):
            return refuse(Reason.CONSTANT_BORDER, reader, image)
        if reader.bounds != producer.bounds and not keeps_zero:
            return refuse(Reason.OTHER_SIZE, reader)
    return None


def _cost(image: Buffer, values: tuple[Expr, ...], readers: list[s.Stage]) -> Cost:
    """Compare the map at every tap of its readers with the map once and its image kept."""
    reads = _reads_in(values)
    work = [node for node in postorder(values, reads) if node.args]
    operations = len(reads) - image.channels
    operations += sum(node.op != Op.CAST or node.type.is_real for node in work)
    operations = max(operations, 0)  # a constant saves even the read
    again = keeping = 0.0
    for reader in readers:
        estimate = vector_cost(reader)
        cycles = _VECTOR_BYTE * image.type.bytes if estimate.is_vector else _SCALAR_OPERATION
        again += operations * cycles * estimate.taps(image)
        keeping = max(keeping, _MEMORY_BYTE if stream_refusal(reader, image) else _LINE_BYTE)
    once = operations * _VECTOR_BYTE + keeping * image.channels
    return Cost(again, once * image.type.bytes, "cycles a pixel")


def _with_map(reader: s.Statement, image: Buffer, values: tuple[Expr, ...]) -> s.Statement:
    """Return the reader with the map's expression in place of each read of its image."""

    def rule(tap: Expr) -> Expr:
        if tap.op != Op.READ or tap.buffer != image:
            return tap

        def moved(source: Expr) -> Expr:
            if source.op != Op.READ:
                return source
            return read(source.buffer, tap.indices, source.channel, tap.border)

        return rewrite([values[tap.channel]], moved)[0]

    return rename([reader], {}, rule)[0]
