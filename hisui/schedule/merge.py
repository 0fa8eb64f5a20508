"""Fusion within a unit: a value that is needed only at its own place never leaves the registers.

Assumes name_values and remove_dead_code, and leaves dead code.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.effects import around, effects
from hisui.analysis.facts import facts, reads_in_place
from hisui.analysis.linear import linear
from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, Buffer, Expr, Name, const, names_in, postorder, read, rewrite
from hisui.ir.rename import Namer, rename
from hisui.schedule.costs import vector_cost
from hisui.schedule.pipelines import can_stream

_MOST_MERGED_COST = 1500  # operations; beyond it the compiler's time and the spills grow
_MOST_INLINED_READS = 81  # for a channel; the scalar code has them all

# Cycles for one pixel. A vector operation takes half a cycle for 32 bytes.
_VECTOR_BYTE, _SCALAR_OPERATION = 1 / 64, 1 / 3
_LINE_BYTE, _MEMORY_BYTE = 3 / 64, 1 / 4  # to write it and read it again


def hoist_checks(body: s.Body, fresh: Namer) -> s.Body:
    """A check that all units pass or fail together is made once, so that the stage cannot fail."""

    def without(body: s.Body, kind: type[s.Statement], kept: frozenset[Name]) -> s.Body:
        def rule(each: s.Statement) -> s.Body:
            return () if isinstance(each, kind) and kept.issuperset(each.writes()) else (each,)

        return s.transform(body, rule)

    def hoisted(stage: s.Statement) -> Iterator[s.Statement]:
        if not (isinstance(stage, s.Stage) and effects(stage).may_fail):
            yield stage
            return
        flat = vector_cost(stage).flat
        varying = {stage.x, stage.y, *stage.carried}
        if flat is None or flat.loops or varying & names_in([flat.failed]):
            yield stage
            return
        if flat.failed is not FALSE:
            x0, x1, y0, y1 = stage.bounds
            first = without(stage.body, s.Store, stage.carried)
            own = {name: fresh(name) for name in s.written_in(first)}
            names = {name: own[name] for name in own.keys() & stage.carried}
            starts = tuple(s.copy(new, old) for old, new in names.items())
            place = {stage.x: x0, stage.y: y1 - 1 if stage.order == "up" else y0}
            yield s.If((x0 < x1) & (y0 < y1), starts + rename(first, own | place))
        yield replace(stage, body=without(stage.body, s.Check, frozenset()))

    return tuple(part for each in body for part in hoisted(each))


def recompute_cheap_maps(body: s.Body, _: Namer) -> s.Body:
    """A map goes into the stencils that read it, if repeating it costs less than keeping it."""
    flow = Dataflow(body)
    for position in [index for index, each in enumerate(body) if isinstance(each, s.Stage)]:
        producer = body[position]
        assert isinstance(producer, s.Stage)
        for buffer in flow.made_by(producer) if flow.is_function(producer) else ():
            values = _as_map(producer, buffer, flow)
            readers = [each for each in flow.readers([buffer]) if isinstance(each, s.Stage)]
            if values and _is_worth_recomputing(producer, buffer, values, readers):
                new = {each: _with_map(each, buffer, values) for each in readers}
                flow = Dataflow(body := tuple(new.get(each, each) for each in body))  # type: ignore[call-overload]
    return body


def _as_map(stage: s.Stage, buffer: Buffer, flow: Dataflow) -> tuple[Expr, ...] | None:
    """The channels, if they depend only on the same pixel of images of the stage's size."""
    flat = vector_cost(stage).flat if facts(stage).pattern.name == "map" else None
    if flat is None or flat.loops:
        return None
    values = next(each.values for each in flat.stores if each.buffer == buffer)
    reads = {node for node in postorder(values) if node.op == "read"}
    size = stage.bounds[1::2]
    is_map = all(
        node.args == (stage.x, stage.y) and flow.sizes.get(node.data.buffer) == size
        for node in reads
    )
    return values if is_map and not {stage.x, stage.y} & set(postorder(values, reads)) else None


def _is_worth_recomputing(
    producer: s.Stage, buffer: Buffer, values: tuple[Expr, ...], readers: list[s.Stage]
) -> bool:
    reads = {node for node in postorder(values) if node.op == "read"}
    work = [node for node in postorder(values, reads) if node.args]
    operations = len(reads) - buffer.channels
    operations += sum(node.op != "cast" or node.type.is_real for node in work)
    # An empty image reads as zero, whatever the map would have made of that.
    zeros = rewrite(values, lambda node: node * 0 if node in reads else node)
    keeps_zero = all(each is const(0, each.type) for each in zeros)  # and not -0.0
    again = kept = 0.0
    for reader in readers:
        known = facts(reader)
        if buffer in known.measured or any(
            node.data.border == "constant" for node in known.reads[buffer]
        ):
            return False
        if reader.bounds != producer.bounds and not keeps_zero:
            return False
        each = (
            _VECTOR_BYTE * buffer.type.bytes if vector_cost(reader).is_vector else _SCALAR_OPERATION
        )
        again += operations * each * vector_cost(reader).taps(buffer)
        kept = max(kept, _LINE_BYTE if can_stream(reader, buffer) else _MEMORY_BYTE)
    once = operations * _VECTOR_BYTE + kept * buffer.channels
    is_stencil = not all(reads_in_place(each, buffer) for each in readers)
    return is_stencil and again <= once * buffer.type.bytes


def _with_map(reader: s.Stage, buffer: Buffer, values: tuple[Expr, ...]) -> s.Statement:
    def rule(node: Expr) -> Expr:
        if node.op != "read" or node.data.buffer != buffer:
            return node

        def moved(source: Expr) -> Expr:
            if source.op != "read":
                return source
            x, y = node.args
            return read(source.data.buffer, x, y, source.data.channel, node.data.border)

        return rewrite([values[node.data.channel]], moved)[0]

    return rename([reader], {}, rule)[0]


def inline_crossing_stencils(body: s.Body, _: Namer) -> s.Body:
    """A stencil along one axis goes into its only reader, along the other, if that is less work.

    It often is, because the two then share columns, and no rows pass through the cache.
    """
    flow = Dataflow(body)
    for position in [index for index, each in enumerate(body) if isinstance(each, s.Stage)]:
        producer = body[position]
        assert isinstance(producer, s.Stage)
        made = flow.made_by(producer) if flow.is_function(producer) else []
        match flow.readers(made):
            case [s.Stage() as reader] if new := _with_crossing(producer, reader, made, flow):
                if vector_cost(new).work < vector_cost(producer).work + vector_cost(reader).work:
                    flow = Dataflow(body := tuple(new if each is reader else each for each in body))
    return body


def _with_crossing(
    producer: s.Stage, reader: s.Stage, made: list[Buffer], flow: Dataflow
) -> s.Stage | None:
    """Under one border rule, the two axes land independently, so their offsets add up."""
    second, flat = facts(reader), vector_cost(producer).flat
    if producer.bounds != reader.bounds or not (second.is_parallel and flat):
        return None
    values = {each.buffer: each.values for each in flat.stores}
    roots = [value for each in values.values() for value in each]
    sources = {node for node in postorder(roots) if node.op == "read"}
    taps = [node for each in made for node in second.reads.get(each, ())]
    borders = {node.data.border for node in (*sources, *taps)} - {"inside"}
    moved = [_moved_axes(producer, sources), _moved_axes(reader, taps)]
    if (
        flat.loops
        or moved not in ([{0}, {1}], [{1}, {0}])
        or len(borders) != 1
        or borders == {"constant"}
        or len(sources) * len(taps) > _MOST_INLINED_READS * made[0].channels ** 2
        or second.measured & set(made)
        or {producer.x, producer.y} & set(postorder(roots, sources))
        or any(flow.sizes.get(node.data.buffer) != producer.bounds[1::2] for node in sources)
        or any(node.data.buffer in effects(reader).writes for node in sources)
        or not (vector_cost(producer).is_vector and vector_cost(reader).is_vector)
    ):
        return None
    (border,), axis = borders, int(moved[0] == {1})

    def rule(tap: Expr) -> Expr:
        if tap.op != "read" or tap.data.buffer not in values:
            return tap

        def placed(source: Expr) -> Expr:
            if source.op != "read":
                return source
            place = list(tap.args)
            place[axis] += linear(source.args[axis]).constant
            return read(source.data.buffer, place[0], place[1], source.data.channel, border)

        return rewrite([values[tap.data.buffer][tap.data.channel]], placed)[0]

    merged = (*producer.merged, *filter(None, [producer.span]), *reader.merged)
    return replace(reader, body=rename(reader.body, {}, rule), merged=merged)


def _moved_axes(stage: s.Stage, reads: Iterable[Expr]) -> set[int | None]:
    """With None among them if an offset is no constant."""
    return {
        axis if linear(node.args[axis]).terms == {here: 1} else None
        for node in reads
        for axis, here in enumerate((stage.x, stage.y))
        if linear(node.args[axis]) != linear(here)
    }


def merge_stages(body: s.Body, fresh: Namer) -> s.Body:
    """Stages over one rectangle become one, if neither needs a neighbour from the other."""
    flow = Dataflow(body)
    todo = flow.stages[::-1]
    while todo:
        second = todo.pop()
        for first in _partners(second, flow):
            if _may_merge(first, second, flow) and (rest := around(body, (first, second))):
                merged = _merged(first, second, flow, fresh)
                flow = Dataflow(body := (*rest[0], merged, *rest[1]))
                todo.append(merged)
                break
    return body


def _partners(stage: s.Stage, flow: Dataflow) -> list[s.Stage]:
    """Earlier stages, the nearest first: its producers, and those that end with the same inputs."""

    def is_end(each: s.Stage) -> bool:
        return not any(isinstance(other, s.Stage) for other in flow.readers(flow.made_by(each)))

    reads = facts(stage).reads.keys()
    producers = {flow.producers.get(each) for each in reads}
    return [
        each
        for each in reversed(flow.stages[: flow.stages.index(stage)])
        if each.bounds == stage.bounds
        and (
            each in producers
            or (reads & facts(each).reads.keys() and is_end(each) and is_end(stage))
        )
    ]


def _may_merge(first: s.Stage, second: s.Stage, flow: Dataflow) -> bool:
    a, b, made = facts(first), facts(second), flow.made_by(first)
    if (
        not (a.is_parallel and b.is_parallel)
        or effects(first).may_fail
        or a.cost + b.cost > _MOST_MERGED_COST
        or not all(reads_in_place(second, each) for each in made)
        or (effects(first).writes - set(made)) & (effects(second).reads | effects(second).writes)
        or effects(first).reads & effects(second).writes
        or vector_cost(first).is_vector != vector_cost(second).is_vector
    ):
        return False
    # A stage whose rows are still wanted by a stencil must stay free to compute them twice.
    later = [
        (reader, buffer)
        for buffer in (*made, *flow.made_by(second))
        for reader in flow.readers([buffer])
        if reader is not second
    ]
    feeds_stencil = any(
        isinstance(reader, s.Stage) and not reads_in_place(reader, buffer)
        for reader, buffer in later
    )
    only_feeds = all(isinstance(reader, s.Stage) for reader, _ in later)
    return not feeds_stencil or (only_feeds and all(map(flow.is_function, (first, second))))


def _merged(first: s.Stage, second: s.Stage, flow: Dataflow, fresh: Namer) -> s.Stage:
    taken = set(_locals(second))
    names = {name: fresh(name) for name in _locals(first) if name in taken}
    made, pixels = flow.made_by(first), dict[tuple[Buffer, int], Expr]()
    body: list[s.Statement] = []
    stores: list[s.Statement] = []
    for each in rename(first.body, names | {first.x: second.x, first.y: second.y}):
        if not (isinstance(each, s.Store) and each.buffer in made):
            body.append(each)
            continue
        values = tuple(fresh.variable(each.buffer) for _ in each.values)
        pixels |= {(each.buffer, channel): value for channel, value in enumerate(values)}
        body += map(s.Assign, values, each.values)
        if any(reader is not second for reader in flow.readers([each.buffer])):
            stores.append(replace(each, values=values))

    def rule(node: Expr) -> Expr:
        return (
            pixels.get((node.data.buffer, node.data.channel), node) if node.op == "read" else node
        )

    return replace(
        second,
        body=(*body, *rename(second.body, {}, rule), *stores),
        arrays=first.arrays | second.arrays,
        carried=first.carried | second.carried,
        merged=(*first.merged, *filter(None, [first.span]), *second.merged),
    )


def _locals(stage: s.Stage) -> list[Name]:
    names = (*s.written_in(stage.body), *s.counters_in(stage.body))
    return [name for name in names if name not in stage.carried]
