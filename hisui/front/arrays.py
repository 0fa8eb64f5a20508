"""Arrays of any number of axes are made here.

An array's buffer has the axes in the IR's order, with the last index first, and at least two.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import TypeVar

from hisui.errors import SourceError
from hisui.front.context import Context
from hisui.front.values import Grid
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, ZERO, Buffer, Expr, cast, const, make, read
from hisui.ir.ops import Border, Op
from hisui.ir.types import I32, I64, Type
from hisui.signature import MAX_RANK
from vsoc.support.diagnostics import Span

_Item = TypeVar("_Item")


def _grid(context: Context, name: str, kind: Type, shape: Sequence[Expr]) -> Grid:
    """Return an array of that shape under a new buffer, which has no memory yet."""
    width, height, *outer = reversed(shape) if len(shape) > 1 else (*shape, const(1))
    buffer = context.buffer(name, kind, rank=2 + len(outer))
    return Grid(buffer, width, height, len(shape), outer=tuple(outer))


def _check_rank(rank: int, span: Span) -> None:
    if rank > MAX_RANK:
        raise SourceError(f"an array has at most {MAX_RANK} axes, not {rank}", span)


def zeros(context: Context, kind: Type, shape: Sequence[Expr], span: Span) -> Grid:
    """Make an array of zeros. Each length has been checked by itself."""
    _check_rank(len(shape), span)
    rows = cast(I64, shape[0])
    for length in shape[1:-1]:
        rows *= cast(I64, length)
        message = f"an array has at most {MAX_EXTENT} rows along all its axes, not {{0}}"
        context.check(rows <= MAX_EXTENT, message, span, rows)
    grid = _grid(context, "zeros", kind, shape)
    context.out.append(s.Allocate(grid.buffer, grid.sizes, zero=True))
    return grid


def flattened(
    root: _Item, items_of: Callable[[_Item], Sequence[_Item] | None], span: Span | None = None
) -> tuple[list[int], list[_Item]]:
    """Return the shape of nested lists, and their leaves in order. A leaf's items are None."""
    shape, level = [], [root]
    while any(lists := [items_of(each) for each in level]):
        if len({len(each or ()) for each in lists}) > 1:
            raise SourceError("the rows of an array must be equally long", span)
        level = [item for each in lists for item in each or ()]
        shape.append(len(level) // len(lists))
    if span:
        _check_rank(len(shape), span)
    return shape, level


def literal(context: Context, shape: Sequence[int], items: Sequence[Expr]) -> Grid:
    """Make an array of these elements, which are of one type. One of constants is a table."""
    grid = _grid(context, "table", items[0].type, list(map(const, shape)))
    if not all(item.is_const for item in items):
        context.out.append(s.Allocate(grid.buffer, grid.sizes, zero=False))
        for index, item in enumerate(items):
            at = position_of(const(index), grid)
            context.out.append(s.Store(grid.buffer, at, (item,), is_inside=True))
        return grid
    rows = tuple(tuple(items[at : at + shape[-1]]) for at in range(0, len(items), shape[-1]))
    table = context.buffer("table", grid.buffer.type) if grid.outer else grid.buffer
    out = context.block.before if context.block else context.out
    out.append(s.Table(table, tuple(tuple(item.value for item in row) for row in rows)))
    if grid.outer:
        out += _copy_of_table(context, grid, table, const(len(items)))
    context.literals.add(grid.buffer)
    return replace(grid, table=rows, flat_table=table if grid.outer else None)


def _copy_of_table(context: Context, grid: Grid, table: Buffer, count: Expr) -> s.Body:
    """Fill an array from a table of its rows. That is dead code if it is only indexed."""
    index = context.variable("i", I32, (0, count.value - 1))
    at = position_of(index, grid)
    item = read(table, (at[0], index / grid.width), 0, Border.INSIDE)
    fill = s.For(index, ZERO, count, (s.Store(grid.buffer, at, (item,), is_inside=True),))
    return s.Allocate(grid.buffer, grid.sizes, zero=False), fill


def element_count(grid: Grid) -> Expr:
    """Return the number of an array's elements, as an int if it is sure to be one."""
    count = reduce(operator.mul, (cast(I64, each) for each in grid.sizes))
    return cast(I32, count) if count.high <= I32.high else count


def position_of(index: Expr, grid: Grid) -> tuple[Expr, ...]:
    """Return where an array has the element of that number, counted in row-major order."""
    if grid.rank == 1:
        return cast(I32, index), ZERO
    position = []
    for size in (cast(index.type, each) for each in grid.sizes[:-1]):
        position.append(cast(I32, make(Op.MOD, index, size)))
        index /= size
    return *position, cast(I32, index)
