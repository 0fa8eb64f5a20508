"""How a kernel starts the state of its recurrences, and joins that of its items in order."""

from __future__ import annotations

from collections.abc import Iterator

from hisui.ir import statements as s
from hisui.ir.exprs import Expr, cast, const, make, var
from hisui.ir.ops import Op
from hisui.ir.types import I32, I64
from hisui.loops.gpu import nodes as g
from hisui.loops.nodes import Local, Range, Symbol, While
from hisui.schedule.gpu.kernels import KernelSchedule, Phase
from hisui.schedule.gpu.state import later

TREE = Symbol("tree")
"""The records in local memory through which a work-group's items join their states."""


def start_state(kernel: KernelSchedule) -> Iterator[s.Statement]:
    """Yield the definitions of the variables that are no parameters.

    A second pass then joins the effects of all earlier work-groups, and of the earlier items of its
    own, which gives each item its true values.
    """
    for state in kernel.states:
        for variable, identity in state.identities.items():
            if variable not in kernel.parameters:
                yield Local(variable, identity)
    if kernel.phase is Phase.SECOND:
        yield _join_each(kernel, g.PARTIALS, const(0, I64), g.GROUP_ID)
        yield _join_each(kernel, g.EFFECTS, g.GLOBAL_ID - cast(I64, g.ITEM), g.GLOBAL_ID)


def join_states(kernel: KernelSchedule) -> Iterator[s.Statement]:
    """Yield the statements that leave the work-group's state in PARTIALS, after the PARTS there.

    In the launch that has no work, each item first joins its share of those parts.
    """
    parts = cast(I64, g.PARTS)
    if kernel.phase is Phase.FIRST:
        has_work = make(Op.NE, g.WORK, const(0, I64))
        yield s.If(has_work, (g.StoreState(g.EFFECTS, g.GLOBAL_ID, kernel.state),))
    start, stop, items = var("first_part", I64), var("end_part", I64), const(kernel.items)
    yield g.StartOfShare(start, g.PARTS, g.ITEM, items)
    yield g.StartOfShare(stop, g.PARTS, g.ITEM + 1, items)
    yield _join_each(kernel, g.PARTIALS, start, stop)
    if kernel.items > 1:
        yield from _join_in_tree(kernel)
    yield s.If(g.ITEM.eq(0), (g.StoreState(g.PARTIALS, parts + g.GROUP_ID, kernel.state),))


def _join_in_tree(kernel: KernelSchedule) -> Iterator[s.Statement]:
    """Join neighbours in pairs, which keeps the order, until the first item has the whole."""
    step = var("step", I32, (1, kernel.items))
    position = make(Op.MOD, g.ITEM, step * 2)
    level = (
        s.If(position.eq(step), (g.StoreState(TREE, g.ITEM, kernel.state),)),
        g.Barrier(),
        s.If(position.eq(0), _join_one(kernel, TREE, g.ITEM + step)),
        s.Assign(step, step * 2),
    )
    yield Local(step, const(1))
    yield While(step < kernel.items, level)


def _join_one(kernel: KernelSchedule, states: Symbol, index: Expr) -> s.Body:
    return (g.LoadState(tuple(map(later, kernel.state)), states, index), *kernel.join)


def _join_each(kernel: KernelSchedule, states: Symbol, start: Expr, stop: Expr) -> s.Statement:
    index = var("k", I64)
    loop = Range(index, start, stop, _join_one(kernel, states, index))
    return g.Hint(g.Advice.KEEP_ROLLED, (loop,))
