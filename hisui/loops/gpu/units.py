"""The body of one unit in a kernel: its own variables, its reads, its stores and its loops."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import (
    TRUE,
    Expr,
    cast,
    const,
    extent,
    inside,
    var,
    with_args,
    without_border,
    without_border_along,
)
from hisui.ir.ops import Op
from hisui.ir.rename import rename
from hisui.ir.types import I64, U32
from hisui.loops.gpu import nodes as g
from hisui.loops.gpu.histograms import update_histogram
from hisui.loops.nodes import Block, Declare, Let
from hisui.schedule.gpu.interior import Interior
from hisui.schedule.gpu.kernels import KernelSchedule, StageLoops


def lower_unit(
    kernel: KernelSchedule,
    loops: StageLoops,
    interior: Interior | None = None,
    equal: Mapping[Expr, Expr] | None = None,
) -> s.Body:
    """Return the statements of a unit, which is in the interior if that is given.

    `equal` has simpler forms of some of its expressions.
    """
    body = _with_unroll_hints(loops.stage.body, loops)
    if interior:
        body = rename(body, {}, replaced=_in_interior(body, interior, equal or {}))
    may_give_up = any(isinstance(each, s.Check | s.Loop) for each in s.walk(body))
    written = (each for each in s.written_in(body) if isinstance(each, Expr))
    own = tuple(each for each in written if each not in kernel.state)
    body = s.transform(body, lambda each: _lower_change(each, kernel, loops))
    return (
        *([Declare(own)] if own else []),
        *(g.PrivateArray(array, size) for array, size in loops.private.items()),
        *([g.MayGiveUp(body)] if may_give_up else body),
    )


def _with_unroll_hints(body: s.Body, loops: StageLoops) -> s.Body:
    """Put a hint around each loop that is to be unrolled. Windows become plain loops."""
    hinted: list[s.Statement] = []
    for each in body:
        new = s.with_bodies(each, lambda inner: _with_unroll_hints(inner, loops))
        if isinstance(new, s.Window):
            new = s.For(new.index, new.start, new.stop, new.body, new.span)
        hinted.append(g.Hint(g.Advice.UNROLL, (new,)) if each in loops.unrolled else new)
    return tuple(hinted)


def _in_interior(body: s.Body, interior: Interior, equal: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
    """Return what each of a body's nodes becomes where the interior's promises hold."""
    new: dict[Expr, Expr] = {}
    for node in s.nodes_in(body):
        new[node] = equal.get(node) or with_args(node, tuple(new[arg] for arg in node.args))
        if new[node].op is node.op and (axes := interior.inside.get(node)):
            new[node] = _without_border_code(new[node], axes)
    return new


def _without_border_code(node: Expr, axes: tuple[int, ...]) -> Expr:
    """Simplify a read or a test of a position, given the axes along which it is inside."""
    others = [axis for axis in range(node.buffer.rank) if axis not in axes]
    if node.op is Op.READ:
        return without_border_along(node, axes) if others else without_border(node)
    result = TRUE
    for axis in others:
        result &= cast(U32, node.args[axis]) < cast(U32, extent(node.buffer, axis))
    return result


def _lower_change(statement: s.Statement, kernel: KernelSchedule, loops: StageLoops) -> s.Body:
    if isinstance(statement, s.Unshare):  # a unit's arrays are copies already
        return ()
    if isinstance(statement, s.Store) and statement.buffer in loops.private:
        # The first of two passes has no checks, so nothing promises that these are inside.
        statement = replace(statement, is_inside=False)
    if isinstance(statement, s.Scatter):
        return (Block(tuple(_lower_scatter(statement, kernel, loops))),)
    return (statement,)


def _lower_scatter(
    scatter: s.Scatter, kernel: KernelSchedule, loops: StageLoops
) -> Iterator[s.Statement]:
    array, (term,) = scatter.buffer, scatter.values
    indices = []
    for name, index in zip(("column", "row"), scatter.indices, strict=True):
        indices.append(var(name, index.type, (index.low, index.high)) if index.args else index)
        if index.args:
            yield Let(indices[-1], index)
    x, y = indices
    if size := loops.private.get(array):
        offset = cast(I64, g.exact(g.exact(y * const(size[0])) + x))
    else:
        offset = cast(I64, y) * cast(I64, extent(array, 0)) + cast(I64, x)
    at, value = var("offset", I64), var("value", array.type)
    update: s.Statement = g.Update(array, at, scatter.op, value)
    if array in kernel.histograms:
        update = update_histogram(kernel, array, at, value)
    body = (Let(at, offset), Let(value, term), update)
    yield from body if scatter.is_inside else [s.If(inside(array, indices), body)]
