"""`unit@range { ... }` over pixels, tiles, numbers and arrays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from hisui.errors import SourceError
from hisui.front.builtins import RANGES, check_arity
from hisui.front.context import OpenBlock
from hisui.front.expressions import DIRECTIONS
from hisui.front.memory import grid_of
from hisui.front.real_sums import extract_real_sums
from hisui.front.syntax import Node
from hisui.front.values import DECLARED, Box, Cell, Grid, Unit, Value, describe, number, promoted
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, TRUE, ZERO, Expr, assume, cast, const, inside, make, select
from hisui.ir.types import I32, I64

if TYPE_CHECKING:
    from hisui.front.lower import Lowering


class Blocks:
    def __init__(self, lowering: Lowering) -> None:
        self.lowering, self.context = lowering, lowering.context
        self.lower, self.memory = lowering.expressions, lowering.expressions.memory

    def run(self, node: Node) -> None:
        declared, where = node.parts[0].value, node.parts[1]
        special = where.value if where.kind == "apply" and where.value in RANGES else None
        if special:
            check_arity(where, RANGES[special])
        subject = None if special else self.lower.value(where)
        if special == "range" and declared in ("int", "long"):
            self._numbers(node)
        elif isinstance(subject, Grid) and subject.rank and declared in DECLARED:
            self._elements(node, subject)
        elif special == "tiles" and declared == "box":
            self._tiles(node)
        elif special == "scan" and declared == "pixel":
            self.context.refuse_in_block("a scan cannot stand", node)
            order = self.lower.value(where.parts[1])
            if order not in DIRECTIONS:
                raise SourceError("a scan goes down, up, left or right", where.parts[1].span)
            area = self.lower.value(where.parts[0])
            self._pixels(node, self._area(where.parts[0], area), str(order))
        elif (
            isinstance(subject, Grid | Box)
            and not getattr(subject, "rank", 0)
            and declared == "pixel"
        ):
            self._pixels(node, self._area(where, subject), "any")
        else:
            over = f"{special}()" if subject is None else describe(subject)
            hint = "there are (pixel)p@image, (box)b@tiles(...), (int)i@range(...), (int)v@array, "
            problem = f"a ({declared}) block cannot go over {over} here"
            raise SourceError(
                problem, node.span, hint=hint + "and at the top of a function (image)f@stream"
            )

    def _area(self, node: Node, value: Value) -> Box:
        if isinstance(value, Box):
            return value
        cell = self.lower.cell(node) or Cell("image", value, self.context.depth)
        if not isinstance(value, Grid) or value.rank:
            raise SourceError(f"an image or a box is needed here, not {describe(value)}", node.span)
        return Box(cell, ZERO, ZERO, value.width, value.height, size=(value.width, value.height))

    def _body(self, node: Node, unit: Callable[[str], object], may_break: bool) -> s.Body:
        name = node.parts[0].parts[0].value
        return self.lowering.loop_body(node.parts[2], lambda: unit(name), may_break)

    def _bind_number(self, node: Node, name: str, value: Expr) -> None:
        self.lowering.assignments.bind(name, number(value), node.parts[0].value, node, changes=0)

    # ---- In order ----

    def _numbers(self, node: Node) -> None:
        kind = DECLARED[node.parts[0].value]
        bounds = []
        for part in node.parts[1].parts:
            bounds.append(cast(kind, bound := self.lower.integer(part)))
            fits = cast(bound.type, bounds[-1]).eq(bound)
            self.context.check(fits, "the bound {0} needs a (long) unit", part.span, bound)
        start, stop = [const(0, kind), *bounds][-2:]
        index = self.context.variable("i", kind, (start.low, max(start.low, stop.high - 1)))
        body = self._body(node, lambda name: self._bind_number(node, name, index), True)
        self.context.out.append(s.For(index, start, stop, body, node.span))
        self.lowering.after_loop(node.parts[2])

    def _elements(self, node: Node, array: Grid) -> None:
        context = self.context
        if array.buffer not in context.literals:
            array = context.share(context.buffer("items", array.buffer.type), array)
        count = cast(I64, array.width) * cast(I64, array.height)
        count = cast(I32, count) if count.high <= I32.high else count
        index = context.variable("i", count.type, (0, max(count.high - 1, 0)))
        x, y = cast(I32, index), ZERO
        if array.rank == 2:
            width = cast(count.type, array.width)
            x, y = cast(I32, make("mod", index, width)), cast(I32, index / width)
        element = cast(promoted(array.buffer.type), self.memory.element(array, x, y))
        body = self._body(node, lambda name: self._bind_number(node, name, element), True)
        context.out.append(s.For(index, const(0, count.type), count, body, node.span))
        self.lowering.after_loop(node.parts[2])

    # ---- Pixels and tiles ----

    def _coordinates(self, name: str) -> tuple[Expr, Expr]:
        x, y = (self.context.variable(f"{name}_{axis}", I32, (0, MAX_EXTENT)) for axis in "xy")
        return x, y

    def _pixels(self, node: Node, box: Box, order: str) -> None:
        context, name = self.context, node.parts[0].parts[0].value
        x1, y1 = box.x + box.width, box.y + box.height
        if box.centre:
            dx, dy = (
                context.variable(f"{name}_d{axis}", I32, (start.low, max(start.low, end.high - 1)))
                for axis, start, end in (("x", box.x, x1), ("y", box.y, y1))
            )
            unit = Unit(
                box.image, box.centre.x + dx, box.centre.y + dy, False, box.centre, (dx, dy)
            )
            x, y = dx, dy
        else:
            x, y = self._coordinates(name)
            may_write = context.block is None or box.tile is context.block.unit
            unit = Unit(box.image, x, y, may_write, size=box.size)
        if context.block is None:
            self._stage(node, unit, (box.x, x1, box.y, y1), order, lambda: unit)
            return
        body = self._unit_body(node, unit, lambda: unit)
        body = self._with_own_pixels(unit, body, in_place=set(unit.own))
        context.block.in_place |= set(unit.own)
        rows = s.For(y, box.y, y1, (s.For(x, box.x, x1, body),))
        context.out.append(rows)
        self.lowering.after_loop(node.parts[2])

    def _tiles(self, node: Node) -> None:
        context, where = self.context, node.parts[1]
        context.refuse_in_block("tiles() cannot stand", node)
        area = self._area(where.parts[0], self.lower.value(where.parts[0]))
        steps, counts = [], []
        for part, size in zip(where.parts[1:], (area.width, area.height), strict=True):
            step = self.lower.coordinate(part)
            context.check(step > 0, "a tile's size must be positive, but is {0}", part.span, step)
            step = make("min", make("max", step, const(1)), const(MAX_EXTENT))
            steps.append(context.pin(step, "tile_size"))
            counts.append((size - 1 + steps[-1]) / steps[-1])
        unit = Unit(
            area.image, *self._coordinates(node.parts[0].parts[0].value), True, is_tile=True
        )

        def tile() -> Box:
            left, top = (
                assume(at * step, 0, MAX_EXTENT)
                for at, step in zip((unit.x, unit.y), steps, strict=True)
            )
            width, height = (
                make("min", steps[0], area.width - left),
                make("min", steps[1], area.height - top),
            )
            edges = (
                area.x + left,
                area.y + top,
                assume(width, 0, steps[0].high),
                assume(height, 0, steps[1].high),
            )
            x, y, width, height = (context.pin(edge, "tile") for edge in edges)
            return Box(area.image, x, y, width, height, tile=unit, size=area.size)

        self._stage(node, unit, (ZERO, counts[0], ZERO, counts[1]), "any", tile)

    def _unit_body(self, node: Node, unit: Unit, value: Callable[[], Value]) -> s.Body:
        context = self.context
        context.depth += 1
        body = self._body(
            node, lambda name: context.declare(Cell(name, value(), context.depth)), False
        )
        context.depth -= 1
        return body

    def _with_own_pixels(self, unit: Unit, body: s.Body, in_place: set[Cell]) -> s.Body:
        loads: list[s.Statement] = []
        stores: list[s.Statement] = []
        for cell, variables in unit.own.items():
            grid, covers = grid_of(cell), self.memory.covers(unit, cell)
            values = self.memory.channels(grid, unit.x, unit.y, is_inside=covers)
            if cell in in_place:
                grid = replace(grid, buffer=self.memory.working(cell), is_zero=False)
                ours = self.memory.channels(grid, unit.x, unit.y, is_inside=covers)
                # Beyond the image a written pixel is an error. One that is only read follows the
                # border, to a pixel that another unit may have stored.
                here = TRUE if covers else inside(grid.buffer, unit.x, unit.y)
                values = tuple(select(here, *pair) for pair in zip(ours, values, strict=True))
            loads += map(s.Assign, variables, values)
            if cell in unit.written:
                stores.append(s.Store(self.memory.working(cell), unit.x, unit.y, variables, covers))
        return (*loads, *body, *stores)

    def _stage(
        self,
        node: Node,
        unit: Unit,
        bounds: tuple[Expr, Expr, Expr, Expr],
        order: str,
        value: Callable[[], Value],
    ) -> None:
        context = self.context
        outer = [cell.value for cell in context.visible()]
        block = context.block = OpenBlock(unit, order)
        body = self._unit_body(node, unit, value)
        for cell, span in block.written.items():
            if len(block.users[cell]) > 1:
                problem = f"'{cell.name}' is written here, and used both by tile and by pixel"
                raise SourceError(problem, span, hint="use two images")
        # An image that the block covers is made anew. Any other is changed where it lies.
        whole = {
            cell
            for cell in unit.written
            if self.memory.covers(unit, cell)
            and bounds == (ZERO, grid_of(cell).width, ZERO, grid_of(cell).height)
            and cell not in block.in_place
        }
        body = self._with_own_pixels(unit, body, in_place=set(unit.written) - whole)
        context.block = None
        context.out += block.before
        for cell, buffer in block.working.items():
            grid = grid_of(cell)
            if cell in whole:
                context.out.append(s.Allocate(buffer, grid.width, grid.height, zero=False))
            else:
                context.out += [
                    s.Share(buffer, grid.buffer),
                    *[s.Unshare(buffer)] * (cell in block.written),
                ]
        arrays = frozenset(block.arrays)
        stage = s.Stage(
            unit.x, unit.y, bounds, body, order, arrays, node.span, over_tiles=unit.is_tile
        )
        context.out += extract_real_sums(stage, outer, context)
        for cell in block.written:
            context.out.append(s.Share(grid_of(cell).buffer, block.working[cell]))
            cell.value = replace(grid_of(cell), is_zero=False)
