"""Merges stages over one rectangle, so that a value passes from one to the next in a register.

It assumes name_values and remove_dead_code, and leaves dead code.
"""

from __future__ import annotations

from dataclasses import replace

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.effects import around, effects
from hisui.analysis.facts import facts, reads_in_place
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, Name, name_text
from hisui.ir.ops import Op
from hisui.ir.rename import Namer, rename
from hisui.schedule.costs import vector_cost
from hisui.schedule.decisions import Cost, Fusion, Reason, Refusal, Scheduler, refuse, refuse_above
from hisui.schedule.legality import (
    adjacency_refusal,
    in_place_refusal,
    parallel_refusal,
    repeat_refusal,
)

_MAX_MERGED_COST = 1500  # operations; beyond it the compiler's time and the spills grow


def merge_stages(body: s.Body, scheduler: Scheduler) -> s.Body:
    """Make one stage of two over the same rectangle, if neither needs a neighbour of the other."""
    flow = Dataflow(body)
    todo = flow.stages[::-1]
    while todo:
        second = todo.pop()
        for first in _partners(second, flow):
            cost = Cost(facts(first).cost + facts(second).cost, _MAX_MERGED_COST, "operations")
            refusal = (
                _dependence_refusal(first, second, flow)
                or refuse_above(Reason.TOO_LONG, cost)
                or _speed_refusal(first, second, flow)
                or adjacency_refusal(body, (first, second))
            )
            passed = (each for each in flow.made_by(first) if each in facts(second).reads)
            if scheduler.decide(Fusion.MERGE, passed, first, second, refusal, cost):
                before, after = around(body, (first, second))
                merged = _merged(first, second, flow, scheduler.fresh)
                body = (*before, merged, *after)
                flow = Dataflow(body)
                todo.append(merged)
                break
    return body


def _partners(stage: s.Stage, flow: Dataflow) -> list[s.Stage]:
    """Return its producers and the earlier ends that share an input with it, the nearest first."""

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


def _dependence_refusal(first: s.Stage, second: s.Stage, flow: Dataflow) -> Refusal | None:
    """Tell why the units of the two stages cannot take turns."""
    if refusal := parallel_refusal(first) or parallel_refusal(second):
        return refusal
    a, b, made = effects(first), effects(second), flow.made_by(first)
    if a.may_fail:
        return refuse(Reason.MAY_FAIL, first)
    for image in made:
        if refusal := in_place_refusal(second, image):
            return refusal
    if shared := a.writes.difference(made) & (b.reads | b.writes) | a.reads & b.writes:
        return refuse(Reason.DEPENDS, second, min(shared, key=name_text))
    return None


def _speed_refusal(first: s.Stage, second: s.Stage, flow: Dataflow) -> Refusal | None:
    """Tell why the merged stage would be slower, or would prevent a pipeline."""
    if vector_cost(first).is_vector != vector_cost(second).is_vector:
        return refuse(Reason.SCALAR, second if vector_cost(first).is_vector else first)
    later = [
        (reader, image)
        for image in (*flow.made_by(first), *flow.made_by(second))
        for reader in flow.readers([image])
        if reader is not second
    ]
    feeds_only_stages = all(isinstance(reader, s.Stage) for reader, _ in later)
    if feeds_only_stages and not (repeat_refusal(first, flow) or repeat_refusal(second, flow)):
        return None
    for reader, image in later:
        if isinstance(reader, s.Stage) and not reads_in_place(reader, image):
            return refuse(Reason.FEEDS_STENCIL, reader, image)
    return None


def _merged(first: s.Stage, second: s.Stage, flow: Dataflow, fresh: Namer) -> s.Stage:
    """Return one stage that does the work of both, with variables for what passes between."""
    taken = set(_locals(second))
    names = {name: fresh(name) for name in _locals(first) if name in taken}
    made, pixels = flow.made_by(first), dict[tuple[Buffer, int], Expr]()
    body: list[s.Statement] = []
    stores: list[s.Statement] = []
    for each in rename(
        first.body, names | dict(zip(first.coordinates, second.coordinates, strict=True))
    ):
        if not (isinstance(each, s.Store) and each.buffer in made):
            body.append(each)
            continue
        values = tuple(fresh.variable(each.buffer) for _ in each.values)
        pixels |= {(each.buffer, channel): value for channel, value in enumerate(values)}
        body += map(s.Assign, values, each.values)
        if any(reader is not second for reader in flow.readers([each.buffer])):
            stores.append(replace(each, values=values))

    def rule(node: Expr) -> Expr:
        return pixels.get((node.buffer, node.channel), node) if node.op == Op.READ else node

    return replace(
        second,
        body=(*body, *rename(second.body, {}, rule), *stores),
        arrays=first.arrays | second.arrays,
        carried=first.carried | second.carried,
        merged=(*first.spans, *second.merged),
    )


def _locals(stage: s.Stage) -> list[Name]:
    names = (*s.written_in(stage.body), *s.counters_in(stage.body))
    return [name for name in names if name not in stage.carried]
