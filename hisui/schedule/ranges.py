"""Carries the range of a stage's integer pixels to their readers, so that lanes stay narrow."""

from __future__ import annotations

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, with_bounds
from hisui.ir.ops import Border, Op
from hisui.ir.rename import rename
from hisui.schedule.costs import vector_cost
from hisui.schedule.decisions import Scheduler


def propagate_ranges(body: s.Body, _: Scheduler) -> s.Body:
    """Give each read of an image that this body makes the range of what was stored."""
    flow = Dataflow(body)
    ranges: dict[tuple[Buffer, int], Expr] = {}

    def rule(node: Expr) -> Expr:
        value = ranges.get((node.buffer, node.channel)) if node.op == Op.READ else None
        if value is None:
            return node
        others = [(each.low, each.high) for each in (value, *node.outside)]
        if node.border not in (Border.INSIDE, Border.CONSTANT):
            others.append((0, 0))  # an empty image reads as zero
        return with_bounds(node, min(each[0] for each in others), max(each[1] for each in others))

    result = []
    for each in body:
        if isinstance(each, s.Stage):
            made = flow.made_by(each)
            known = {buffer for buffer, _ in ranges}
            (each,) = rename([each], {}, rule) if known & facts(each).reads.keys() else (each,)
            assert isinstance(each, s.Stage)
            flat = vector_cost(each).flat if flow.readers(made) else None
            for store in flat.stores if flat else ():
                if store.buffer in made and not store.buffer.type.is_real:
                    ranges |= {(store.buffer, k): value for k, value in enumerate(store.values)}
        result.append(each)
    return tuple(result)
