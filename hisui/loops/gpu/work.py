"""The loops in which a kernel's items share its units: over tiles, or over one run each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from hisui.ir import statements as s
from hisui.ir.exprs import (
    DEPTH,
    HEIGHT,
    WIDTH,
    ZERO,
    Buffer,
    Expr,
    assume,
    cast,
    const,
    make,
    select,
    var,
)
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, I32, I64
from hisui.loops.gpu import nodes as g
from hisui.loops.gpu.nodes import Span, exact
from hisui.loops.gpu.units import lower_unit
from hisui.loops.nodes import Block, Let, Local, Range, While
from hisui.schedule.gpu.kernels import KernelSchedule, StageLoops
from hisui.schedule.gpu.tiles import Tiling
from hisui.schedule.gpu.variables import Size

RESULTS = COLUMNS, ROWS, PLANES = tuple(map(Span.called, ("columns", "rows", "planes")))
"""The bounds of the results. Only a tiled group of volumes has the third."""

_Part = tuple[Span, ...]
"""A span along each axis."""
_TILE: _Part = Span.called("xs"), Span.called("ys"), Span.called("zs")
_INTERIOR: _Part = Span.called("inner_xs"), Span.called("inner_ys")
_POSITION = tuple(var(name, I32, (0, g.ITEM.high)) for name in ("across", "down"))
"""Where the item is in its work-group's rectangle."""


def lower_work(kernel: KernelSchedule) -> Iterator[s.Statement]:
    """Yield the loops over the units of all of a kernel's stages."""
    tile = kernel.work_group.tile
    return _over_run(kernel) if tile is None else _over_tiles(kernel, tile)


def barrier(kernel: KernelSchedule) -> s.Body:
    """Return a barrier, unless the work-group has one item."""
    return (g.Barrier(),) if kernel.items > 1 else ()


def slot_array(tiling: Tiling, tile: Buffer) -> Buffer:
    """Return the local array that holds a tile."""
    return Buffer(f"tile{tiling.slots[tile]}", tile.type, rank=1)


# ---- One run for each item ----


def _over_run(kernel: KernelSchedule) -> Iterator[s.Statement]:
    """Go through the item's share of the units in order, a piece of a row at a time."""
    (loops,) = kernel.stages
    x, y = loops.stage.coordinates
    width = var("width", I64, (1, 1 << 32))
    at, stop = (var(name, I64, (g.WORK.low, g.WORK.high)) for name in ("at", "stop"))
    start, first, end = var("start", I64, (at.low, at.high)), var("first", I32), var("end", I32)
    left, right, top = (cast(I64, each) for each in (*COLUMNS, ROWS.begin))
    piece = (
        Let(y, cast(I32, top + at / width)),
        Let(first, cast(I32, left + make(Op.MOD, at, width))),
        Let(end, cast(I32, make(Op.MIN, right, cast(I64, first) + stop - at))),
        Range(x, first, end, lower_unit(kernel, loops)),
        s.Assign(at, at + (cast(I64, end) - cast(I64, first))),
    )
    yield Let(width, right - left)
    yield g.StartOfShare(start, g.WORK, g.GLOBAL_ID, g.GLOBAL_SIZE)
    yield g.StartOfShare(stop, g.WORK, g.GLOBAL_ID + 1, g.GLOBAL_SIZE)
    yield Local(at, start)
    yield While(at < stop, piece)


# ---- Tiles ----


def _over_tiles(kernel: KernelSchedule, size: Size) -> Iterator[s.Statement]:
    if kernel.items > 1:
        across = const(kernel.work_group.across)
        yield Let(_POSITION[WIDTH], make(Op.MOD, g.ITEM, across))
        yield Let(_POSITION[HEIGHT], g.ITEM / across)
    tile = var("tile", I64, (g.WORK.low, g.WORK.high))
    body: list[s.Statement] = []
    whole, rest = _TILE[: len(size)], tile
    for axis, name in enumerate(("tiles_across", "tiles_down")[: len(size) - 1]):
        count = var(name, I32, (1, int(I32.high)))
        last = exact(exact(RESULTS[axis].end - RESULTS[axis].begin) - 1)
        yield Let(count, last / size[axis] + 1)
        index, rest = make(Op.MOD, rest, cast(I64, count)), rest / cast(I64, count)
        body.append(g.NthTile(whole[axis], RESULTS[axis], index, size[axis]))
    body.append(g.NthTile(whole[-1], RESULTS[len(size) - 1], rest, size[-1]))
    if tiling := kernel.tiling:
        parts = _parts(tiling, whole)
        body += _bind_tiles(tiling, parts, whole)
        for stage, loops in zip(tiling.stages, kernel.stages, strict=True):
            body += (_StageLowering(kernel, loops).over(parts[stage]), *barrier(kernel))
    else:
        body += (_StageLowering(kernel, loops).over(whole) for loops in kernel.stages)
    yield g.ForEachTile(tile, g.WORK, tuple(body))


def _parts(tiling: Tiling, whole: _Part) -> dict[s.Stage, _Part]:
    """Name the part of each stage. A stage that makes no tile goes over that of the results."""
    parts = dict.fromkeys(tiling.stages, whole)
    for number, stage in enumerate(tiling.stages, 1):
        if stage in tiling.demands:
            parts[stage] = tuple(Span.called(f"{each}{number}") for each in whole)
    return parts


def _bind_tiles(
    tiling: Tiling, parts: Mapping[s.Stage, _Part], whole: _Part
) -> Iterator[s.Statement]:
    for stage, (reader, footprints) in tiling.demands.items():
        axes = zip(
            parts[stage], parts[reader] if reader else whole, footprints, stage.stops, strict=True
        )
        for span, source, footprint, size in axes:
            yield g.Needed(span, source, footprint.scale, footprint.low, footprint.high, size)
    for tile, producer in tiling.producers.items():
        has_other_size = tiling.demands[producer].reader is not None
        memory, layout = slot_array(tiling, tile), tiling.layout(tile)
        yield g.BindTile(tile, memory, layout, parts[producer], may_be_empty=has_other_size)


class _StageLowering:
    """Makes the loops over one stage's part of a tile."""

    def __init__(self, kernel: KernelSchedule, loops: StageLoops) -> None:
        self._kernel, self._loops, self._stage = kernel, loops, loops.stage

    def over(self, part: _Part) -> s.Statement:
        if self._stage.order.axis == WIDTH:
            return self._column_by_column(part)
        rows = tuple(self._row_by_row(part[:DEPTH]))
        if len(part) > DEPTH:
            return Range(self._stage.coordinates[DEPTH], *part[DEPTH], rows)
        return Block(rows)

    def _shared(self, axis: int, index: Expr, start: Expr, stop: Expr, body: s.Body) -> Range:
        """Return a loop whose iterations the items along an axis take in turn."""
        group = self._kernel.work_group
        if group.items == 1:
            return Range(index, start, stop, body)
        step = group.across if axis == WIDTH else group.down
        return Range(index, exact(start + _POSITION[axis]), stop, body, step)

    def _column_by_column(self, part: _Part) -> s.Statement:
        """Scan a few rows side by side, since each pixel must wait for the one before it."""
        (xs, ys), stage = part, self._stage
        rows = self._shared(
            HEIGHT, stage.y, ys.begin, ys.end, lower_unit(self._kernel, self._loops)
        )
        body = (g.Hint(g.Advice.KEEP_ROLLED, (rows,)),)
        return Range(stage.x, xs.begin, xs.end, body, is_backward=stage.order == s.Order.LEFT)

    def _row_by_row(self, part: _Part) -> Iterator[s.Statement]:
        """Go through the rows. An item keeps its columns from row to row, as a scan needs."""
        (xs, ys), stage, loops = part, self._stage, self._loops
        if loops.interior is None:
            row: s.Body = (self._columns(xs.begin, xs.end),)
        else:
            for inner, span, limits in zip(_INTERIOR, part, loops.interior.limits, strict=False):
                yield g.CopySpan(inner, span)
                yield from (g.Narrow(inner, *limit) for limit in limits)
            if loops.period > 1:
                yield g.Align(_INTERIOR[WIDTH], loops.period)
            row = tuple(self._interior_and_border(xs))
        if stage.order == s.Order.UP:
            yield Range(stage.y, ys.begin, ys.end, row, is_backward=True)
        else:
            yield self._shared(HEIGHT, stage.y, ys.begin, ys.end, row)

    def _interior_and_border(self, xs: Span) -> Iterator[s.Statement]:
        """Do a row's interior, and then in one loop the columns on both sides of it."""
        (inner_xs, inner_ys), x, y = _INTERIOR, self._stage.x, self._stage.y
        is_inner, inner, edge = var("is_inner", BOOL), var("inner", I32), var("edge", I32)
        yield Let(is_inner, (inner_ys.begin <= y) & (y < inner_ys.end))
        yield Let(inner, select(is_inner, exact(inner_xs.end - inner_xs.begin), ZERO))
        yield self._columns(inner_xs.begin, exact(inner_xs.begin + inner))
        column = Let(x, select(edge < inner_xs.begin, edge, exact(edge + inner)))
        unit = (column, *lower_unit(self._kernel, self._loops))
        border = self._shared(WIDTH, edge, xs.begin, exact(xs.end - inner), unit)
        yield g.Hint(g.Advice.KEEP_ROLLED, (border,))

    def _columns(self, start: Expr, stop: Expr) -> s.Statement:
        """Return the loop over a row's interior, or over the whole row if it has no borders."""
        loops, x = self._loops, self._stage.x
        if loops.period == 1:
            unit = lower_unit(self._kernel, loops, loops.interior)
            loop = self._shared(WIDTH, x, start, stop, unit)
        else:
            period = loops.period
            cycle = var("cycle", I32, (x.low // period, x.high // period))
            units = tuple(self._unit_of_period(cycle, phase) for phase in range(period))
            loop = self._shared(WIDTH, cycle, start / period, stop / period, units)
        return g.Hint(g.Advice.VECTORISE, (loop,), loops.lanes) if loops.lanes else loop

    def _unit_of_period(self, cycle: Expr, phase: int) -> s.Statement:
        """Return one unit of a period, in which an index such as x / 2 is linear in the cycle."""
        interior, period = self._loops.interior, self._loops.period
        assert interior is not None
        linear = {
            node: assume(
                cycle * (index.at(period) - index.at(0)) + index.at(phase), node.low, node.high
            )
            for node, index in interior.periodic.items()
        }
        unit = lower_unit(self._kernel, self._loops, interior, linear)
        return Block((Let(self._stage.x, cycle * period + phase), *unit))
