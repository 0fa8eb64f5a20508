"""Blocks, `unit@domain { ... }`, over pixels, tiles, numbers and arrays become stages and loops."""

from __future__ import annotations

import operator
from collections.abc import Callable, Set
from dataclasses import replace
from functools import partial

from hisui.errors import SourceError
from hisui.front import arrays, builtins, lists, ranges, syntax
from hisui.front.assignments import Assignments
from hisui.front.calls import Expansion
from hisui.front.context import OpenBlock
from hisui.front.flow import ControlFlow
from hisui.front.guards.sizes import size_checks
from hisui.front.jumps import Label
from hisui.front.memory import grid_of
from hisui.front.real_sums import extract_real_sums
from hisui.front.syntax import ForEach
from hisui.front.values import (
    SCALAR_TYPES,
    Box,
    Grid,
    ImageList,
    Pixels,
    Range,
    Symbol,
    Tiles,
    Unit,
    Value,
    describe,
    number,
    promoted,
    require_kind,
)
from hisui.ir import statements as s
from hisui.ir.exprs import (
    AXES,
    MAX_EXTENT,
    TRUE,
    Expr,
    assume,
    cast,
    const,
    inside,
    make,
    select,
    substitute,
)
from hisui.ir.ops import Op
from hisui.ir.types import I32
from hisui.signature import RASTERS


class Blocks:
    """Lowers each kind of block, which its domain and the type of its unit decide."""

    def __init__(
        self,
        assignments: Assignments,
        flow: ControlFlow,
        expansion: Expansion,
        unrolled: Set[ForEach],
    ) -> None:
        """`unrolled` are the loops whose units must be constants."""
        self._expansion, self._unrolled = expansion, unrolled
        self.assignments, self.flow, self.evaluator = assignments, flow, assignments.evaluator
        self.context, self.memory = self.evaluator.context, self.evaluator.memory

    def run(self, node: ForEach) -> None:
        where = node.domain
        if isinstance(where, syntax.Call) and where.function in builtins.DOMAINS:
            match builtins.domain(self.evaluator, where, node):
                case Range() as numbers:
                    self._numbers(node, numbers)
                case Pixels() as pixels:
                    self._pixels(node, pixels)
                case Tiles() as tiles:
                    self._tiles(node, tiles)
                case None if where.function == "range" and node.unit_type in ("float", "double"):
                    hint = "count the steps, as in (int)i@range(4) { t = i * 0.25; ... }"
                    raise SourceError("a range has only whole numbers", node.span, hint=hint)
                case None:
                    raise _mismatch(node, f"{where.function}()")
            return
        subject = self.evaluator.value(where)
        if isinstance(subject, Grid) and subject.rank:
            if node.unit_type not in SCALAR_TYPES:
                raise _mismatch(node, describe(subject))
            self._elements(node, subject)
        elif isinstance(subject, ImageList) and node.unit_type in RASTERS:
            self._items(node, subject)
        elif isinstance(subject, Grid | Box) and node.unit_type == "pixel":
            self._pixels(node, Pixels(self.evaluator.to_area(subject, where)))
        else:
            raise _mismatch(node, describe(subject))

    # ---- In order ----

    def _loop(self, node: ForEach, index: Expr, bounds: Range, unit: Expr) -> None:
        """Add a counted loop, in which the block's unit has the value of that expression."""

        def bind_unit(value: Expr) -> None:
            name = node.unit.name
            # Changes to that name outside the loop are to another variable.
            outside = self.context.calls[-1].changes[name] - node.body.uses.changed[name]
            self.assignments.bind(name, number(value), node.unit_type, node.span, max(outside, 0))

        context, start, stop = self.context, bounds.start, bounds.stop
        if start.is_const and stop.is_const:
            if node in self._unrolled:
                turns = range(start.value, stop.value)
                self._expansion.unroll(node, stop.value - start.value)
                units = (substitute(unit, {index: const(turn, index.type)}) for turn in turns)
                self.flow.unrolled(node.body, (partial(bind_unit, each) for each in units))
                return
            context.counted[index] = node
        context.origins[index] = start, stop
        body = self.flow.loop_body(node.body, partial(bind_unit, unit), may_break=True)
        context.counted.pop(index, None)
        self.context.out.append(s.For(index, bounds.start, bounds.stop, body, node.span))
        self.flow.after_loop(node.body)

    def _numbers(self, node: ForEach, bounds: Range) -> None:
        start, stop = bounds.start, bounds.stop
        if bounds.step is not None:
            start, stop = const(0, start.type), ranges.turn_count(self.context, bounds, node.span)
        index = self.context.variable("i", start.type, (start.low, max(start.low, stop.high - 1)))
        unit = index if bounds.step is None else ranges.number_at(bounds, index)
        self._loop(node, index, Range(start, stop), unit)

    def _elements(self, node: ForEach, array: Grid) -> None:
        """Add a loop over an array's elements, as they are when it starts."""
        context = self.context
        if array.buffer not in context.literals:
            array = context.share(context.buffer_like("items", array.buffer), array)
        count = arrays.element_count(array)
        index = context.variable("i", count.type, (0, max(count.high - 1, 0)))
        stored = self.memory.element(array, *arrays.position_of(index, array))
        element = cast(promoted(array.buffer.type), stored)
        self._loop(node, index, Range(const(0, count.type), count), element)

    def _items(self, node: ForEach, items: ImageList) -> None:
        """Unroll a loop over a list. Its unit is another name for each item in turn."""
        context, owner = self.context, self.evaluator.symbol(node.domain)

        def name_item(owner: Symbol, index: int) -> None:
            item = lists.item_of(context, owner, index)
            require_kind(lists.given(item.value, item.name, node.span), node.unit_type, node.span)
            context.calls[-1].scopes[-1][node.unit.name] = item

        self._expansion.unroll(node, len(items.items))
        with context.scope():
            owner = owner or self.assignments.bind("the list", items, None, node.span)
            turns = (partial(name_item, owner, index) for index in range(len(items.items)))
            self.flow.unrolled(node.body, turns)

    # ---- Pixels and tiles ----

    def _coordinates(self, name: str, box: Box) -> tuple[Expr, ...]:
        axes = AXES[: len(box.sizes)]
        return tuple(self.context.variable(f"{name}_{axis}", I32, (0, MAX_EXTENT)) for axis in axes)

    def _pixels(self, node: ForEach, pixels: Pixels) -> None:
        """Add a stage, or a loop for each axis if this block is inside another."""
        context, name, box = self.context, node.unit.name, pixels.area
        starts, stops = box.starts, box.bounds[1::2]
        if box.centre:
            counters = tuple(
                context.variable(f"{name}_d{axis}", I32, (start.low, max(start.low, end.high - 1)))
                for axis, start, end in zip(AXES, starts, stops, strict=False)
            )
            position = tuple(map(operator.add, box.centre.position, counters))
            unit = Unit(box.image, position, False, box.centre, counters)
        else:
            counters = self._coordinates(name, box)
            may_write = context.block is None or box.tile is context.block.unit
            unit = Unit(box.image, counters, may_write, size=box.cut_to, area=box)
        if context.block is None:
            self._stage(node, unit, box.bounds, pixels.order, lambda: unit)
            return
        end = Label() if box.centre else None  # only a window's pixels have an order
        body = self._unit_body(node, lambda: unit, end)
        body = self._with_own_pixels(unit, body, in_place=set(unit.own))
        context.block.in_place |= set(unit.own)
        for counter, start, stop in zip(counters, starts, stops, strict=True):
            body = (s.For(counter, start, stop, body),)
        self.flow.arrive(end or Label(), list(body), (), node.span)
        self.flow.after_loop(node.body)

    def _tiles(self, node: ForEach, tiles: Tiles) -> None:
        """Add a stage with one unit for each tile."""
        context, area = self.context, tiles.area
        unit = Unit(
            area.image, self._coordinates(node.unit.name, area), True, is_tile=True, area=area
        )

        def tile() -> Box:
            starts, sizes = [], []
            axes = zip(unit.position, tiles.size, area.starts, area.sizes, strict=True)
            for index, step, start, size in axes:
                offset = assume(index * step, 0, MAX_EXTENT)
                starts.append(start + offset)
                sizes.append(assume(make(Op.MIN, step, size - offset), 0, step.high))
            edges = (tuple(context.temporary(e, "tile") for e in each) for each in (starts, sizes))
            return Box(area.image, next(edges), next(edges), tile=unit, cut_to=area.cut_to)

        self._stage(node, unit, s.whole(tiles.counts), s.Order.ANY, tile)

    def _unit_body(
        self, node: ForEach, value: Callable[[], Value], end: Label | None = None
    ) -> s.Body:
        """Lower a pixel or tile block's body, whose unit has that value. `break` goes to `end`."""
        context = self.context
        context.depth += 1
        body = self.flow.loop_body(
            node.body,
            lambda: context.declare(Symbol(node.unit.name, value(), context.depth)),
            may_break=end is not None,
            end=end,
        )
        context.depth -= 1
        return body

    def _with_own_pixels(self, unit: Unit, body: s.Body, in_place: set[Symbol]) -> s.Body:
        """Load the pixels at the unit's position before the body, and store them after it."""
        loads: list[s.Statement] = []
        stores: list[s.Statement] = []
        for symbol, variables in unit.own.items():
            grid, covers = grid_of(symbol), self.memory.covers(unit, symbol)
            values = self.memory.channels(grid, *unit.position, is_inside=covers)
            if symbol in in_place:
                grid = replace(grid, buffer=self.memory.store_buffer(symbol), is_zero=False)
                ours = self.memory.channels(grid, *unit.position, is_inside=covers)
                # Beyond the image a written pixel is an error. One that is only read follows the
                # border, to a pixel that another unit may have stored.
                here = TRUE if covers else inside(grid.buffer, unit.position)
                values = tuple(select(here, *pair) for pair in zip(ours, values, strict=True))
            loads += map(s.Assign, variables, values)
            if symbol in unit.written:
                stores.append(
                    s.Store(self.memory.store_buffer(symbol), unit.position, variables, covers)
                )
        return (*loads, *body, *stores)

    def _stage(
        self,
        node: ForEach,
        unit: Unit,
        bounds: tuple[Expr, ...],
        order: s.Order,
        value: Callable[[], Value],
    ) -> None:
        """Add an outermost pixel or tile block, with the buffers that take its stores."""
        context = self.context
        outer = [symbol.value for symbol in context.visible()]
        block = context.block = OpenBlock(unit, order)
        body = self._unit_body(node, value)
        for symbol, span in block.written.items():
            if len(block.users[symbol]) > 1:
                problem = f"'{symbol.name}' is written here, and used both by tile and by pixel"
                raise SourceError(problem, span, hint="use two images")
        # An image that the block covers is made anew. Any other is changed where it lies.
        whole = {
            symbol
            for symbol in unit.written
            if self.memory.covers(unit, symbol)
            and bounds == s.whole(grid_of(symbol).sizes)
            and symbol not in block.in_place
        }
        context.out += size_checks(block, body)
        body = self._with_own_pixels(unit, body, in_place=set(unit.written) - whole)
        context.block = None
        context.out += block.before
        for symbol, buffer in block.store_buffers.items():
            grid = grid_of(symbol)
            if symbol in whole:
                context.out.append(s.Allocate(buffer, grid.sizes, zero=False))
            else:
                context.out.append(s.Share(buffer, grid.buffer))
                if symbol in block.written:
                    context.out.append(s.Unshare(buffer))
        self.assignments.scatters.start(block)
        arrays = frozenset(block.arrays)
        stage = s.Stage(
            unit.position, bounds, body, order, arrays, node.span, over_tiles=unit.is_tile
        )
        context.out += extract_real_sums(stage, outer, context)
        for symbol in block.written:
            context.out.append(s.Share(grid_of(symbol).buffer, block.store_buffers[symbol]))
            symbol.value = replace(grid_of(symbol), is_zero=False)
        self.assignments.scatters.finish(block)


def _mismatch(node: ForEach, domain: str) -> SourceError:
    hint = (
        "there are (pixel)p@image, (box)b@tiles(...), (int)i@range(...), (int)v@array, "
        "(image)a@list, and at the top of a function (image)f@stream"
    )
    article = "an" if node.unit_type[0] in "aeio" else "a"
    problem = f"{article} ({node.unit_type}) block cannot go over {domain} here"
    return SourceError(problem, node.span, hint=hint)
