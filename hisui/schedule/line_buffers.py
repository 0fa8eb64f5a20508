"""Gives a pipeline its line buffers.

A line buffer is padded by one border rule, so that its readers need no border code. It has the
type in which they compute. An input is copied into one where that saves its readers work.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import (
    HEIGHT,
    Buffer,
    Expr,
    cast,
    extents,
    postorder,
    read,
    with_bounds,
)
from hisui.ir.ops import Border, Op
from hisui.ir.rename import Namer, rename
from hisui.ir.types import I16, INTEGERS, U16, Type
from hisui.schedule.costs import vector_cost
from hisui.schedule.geometry import Geometry, near_footprints
from hisui.schedule.legality import stream_refusal

Rule = tuple[Border, tuple[Expr, ...]]
"""A border, and its constant if it has one."""
_WORTH_A_COPY = 400  # scalar operations at the two ends of a row


def rule_of(node: Expr) -> Rule:
    return node.border, node.outside


def stays_interleaved(stages: Iterable[s.Stage], lines: Collection[Buffer]) -> bool:
    """Return whether line buffers keep a pixel's channels together, or else in rows apart."""
    return all(
        vector_cost(stage).keeps_channels or not vector_cost(stage).is_vector
        for stage in stages
        if any(
            each in lines and isinstance(each, Buffer) and each.channels > 1
            for each in effects(stage).reads | effects(stage).writes
        )
    )


def build_pipeline(
    stages: list[s.Stage],
    lines: list[Buffer],
    flow: Dataflow,
    fresh: Namer,
) -> tuple[s.Group, set[s.Statement]] | None:
    """Return the pipeline and the allocations that it spares, or None if it needs no lines."""
    wanted_outside = [each for each in lines if not set(flow.readers([each])) <= set(stages)]
    sizes = {each: flow.sizes[each] for each in lines}
    stages, lines = _with_copied_inputs(stages, lines, sizes, fresh)
    if not lines:
        return None
    stages += (copy_stage(each, each, flow.producers[each]) for each in wanted_outside)
    reads: dict[Buffer, list[Expr]] = {each: [] for each in lines}
    for stage in stages:
        for buffer in facts(stage).reads.keys() & reads.keys():
            reads[buffer] += facts(stage).reads[buffer]
    kept: dict[Buffer, dict[Rule, Buffer]] = {}
    for buffer, nodes in reads.items():
        rules = [rule_of(node) for node in nodes if node.border != Border.INSIDE]
        like = replace(buffer, type=_storage(buffer, nodes, stages))
        kept[buffer] = {
            rule: fresh.buffer(like) for rule in dict.fromkeys(rules or [(Border.INSIDE, ())])
        }

    def from_line(node: Expr) -> Expr:
        if node.op != Op.READ or node.buffer not in kept:
            return node
        choices = kept[node.buffer]
        line = choices.get(rule_of(node)) or next(iter(choices.values()))
        outside = [cast(line.type, each) for each in node.outside]
        found = read(line, node.indices, node.channel, node.border, *outside)
        return cast(node.type, with_bounds(found, node.low, node.high))

    def to_lines(each: s.Statement) -> s.Body:
        if not (isinstance(each, s.Store) and each.buffer in kept):
            return (each,)
        return tuple(
            replace(each, buffer=line, values=tuple(cast(line.type, v) for v in each.values))
            for line in kept[each.buffer].values()
        )

    body: list[s.Statement] = [
        s.Allocate(line, sizes[buffer], zero=False)
        for buffer, choices in kept.items()
        for line in choices.values()
    ]
    for index, stage in enumerate(stages):
        new = rename(stage.body, {}, from_line)
        if index < len(stages) - len(wanted_outside):
            new = s.transform(new, to_lines)
        stored = {each.buffer for each in new if isinstance(each, s.Store)}
        body.append(replace(stage, body=new, carried=stage.carried - kept.keys() | stored))
    unneeded = kept.keys() & flow.allocations.keys() - set(wanted_outside)
    return s.Group(tuple(body), s.GroupAxis.ROWS), {flow.allocations[each] for each in unneeded}


def _with_copied_inputs(
    stages: list[s.Stage],
    lines: list[Buffer],
    sizes: dict[Buffer, tuple[Expr, ...]],
    fresh: Namer,
) -> tuple[list[s.Stage], list[Buffer]]:
    """Add a stage that copies an input into a line buffer, wherever its readers gain by that."""
    positions, result = Geometry(stages, lines).positions, list[s.Stage]()
    is_interleaved = stays_interleaved(stages, lines)
    copies: dict[object, Buffer] = {}
    for stage in stages:
        known, names = facts(stage), {}
        for image, reads in known.reads.items():
            both = (
                near_footprints(stage, reads)
                if image not in lines and image not in stage.arrays
                else None
            )
            if both is None or stream_refusal(stage, image) or not vector_cost(stage).is_vector:
                continue
            is_apart = image.channels > 1 and not (
                is_interleaved and vector_cost(stage).keeps_channels
            )
            leaves_rows = any(each.low < 0 or each.high > 0 for each in both[HEIGHT:])
            scalar_ends = (  # otherwise vector code patches the two ends of each row
                both[0].scale != 1
                or not known.is_pure
                or not vector_cost(stage).is_unrolled
                or any(node.border == Border.CONSTANT for node in reads)
            )
            if not (
                (leaves_rows and any(node.border == Border.CONSTANT for node in reads))
                or (is_apart and vector_cost(stage).taps(image) > 1)
                or (scalar_ends and (both[0].high - both[0].low) * known.cost > _WORTH_A_COPY)
            ):
                continue
            pace = tuple(a.scale * b.scale for a, b in zip(positions[stage], both, strict=True))
            if (image, pace) not in copies:
                line = copies[image, pace] = fresh.buffer(image)
                sizes[line] = extents(image)
                result.append(copy_stage(line, image, replace(stage, bounds=s.whole(sizes[line]))))
            names[image] = copies[image, pace]
        result.append(replace(stage, body=rename(stage.body, names)) if names else stage)
    return result, [*lines, *copies.values()]


def copy_stage(to: Buffer, source: Buffer, like: s.Stage) -> s.Stage:
    """Return a stage that copies an image over the rectangle of another stage."""
    values = tuple(read(source, like.coordinates, k, Border.INSIDE) for k in range(source.channels))
    store = s.Store(to, like.coordinates, values, is_inside=True)
    return s.Stage(like.coordinates, like.bounds, (store,), carried=frozenset([to]))


def copied_image(stage: s.Stage) -> Buffer | None:
    """Return the source of a stage that does no more than copy it, or else None."""
    match stage.body, list(facts(stage).reads):
        case [s.Store(to) as store], [source] if source.channels == to.channels:
            plain = copy_stage(to, source, stage).body[0]
            return source if store.exprs() == plain.exprs() else None
    return None


def _storage(buffer: Buffer, reads: list[Expr], stages: list[s.Stage]) -> Type:
    """Return the type for a line buffer: the narrowest, unless its readers all widen bytes."""
    if buffer.type.is_real or not reads:
        return buffer.type
    low, high = min(each.low for each in reads), max(each.high for each in reads)
    kind = next(each for each in INTEGERS if each.holds(low, high))
    if kind.bytes == 1 and all(_widens(each, buffer) for each in stages):
        return U16 if low >= 0 else I16
    return kind if kind.bytes < buffer.type.bytes else buffer.type


def _widens(stage: s.Stage, buffer: Buffer) -> bool:
    """Return whether all that a stage does with these bytes needs more than eight bits."""
    flat = vector_cost(stage).flat if buffer in facts(stage).reads else None
    ours: set[Expr] = set()
    for node in postorder(flat.roots()) if flat else ():
        if (node.op == Op.READ and node.buffer == buffer) or (
            node.op == Op.CAST and node.args[0] in ours and not node.type.is_real
        ):
            ours.add(node)
        elif ours.intersection(node.args) and node.high - node.low < 256:
            return False
    stored = (value for each in (flat.stores if flat else ()) for value in each.values)
    return not any(value in ours and value.type.bytes == 1 for value in stored)
