"""Reads and writes of images and arrays are lowered here.

A unit keeps the pixels at its own position in variables, which are loaded first and stored last.
Every other read goes to the image as it was before the block, because stores go to another buffer.
"""

from __future__ import annotations

from dataclasses import replace

from hisui.errors import SourceError
from hisui.front.context import Context
from hisui.front.overflow import updated_element
from hisui.front.values import Grid, Numbers, Past, Symbol, Unit, broadcast, promoted
from hisui.ir import statements as s
from hisui.ir.exprs import (
    AXES,
    DEPTH,
    TRUE,
    ZERO,
    Buffer,
    Expr,
    cast,
    const,
    convert,
    inside,
    make,
    read,
    read_table,
    select,
)
from hisui.ir.ops import COMMUTATIVE, Border, Op
from hisui.ir.types import F64, I32, I64, INT
from vsoc.support.diagnostics import Span


def grid_of(symbol: Symbol) -> Grid:
    assert isinstance(symbol.value, Grid)
    return symbol.value


def pixel_value(channels: tuple[Expr, ...]) -> Numbers:
    """Promote stored channels to the value that a program reads."""
    return Numbers(tuple(cast(promoted(each.type), each) for each in channels), is_pixel=True)


def saturated(value: Numbers, buffer: Buffer, count: int, span: Span) -> tuple[Expr, ...]:
    """Convert a value as a store to `count` channels of the buffer does."""
    if value.is_pixel and len(value.items) != count:
        raise SourceError(f"unequal channel counts: {len(value.items)} and {count}", span)
    if value.quotient and buffer.type.is_real:
        raise value.quotient.error()
    items = value.items
    if buffer.type is F64 or (buffer.type.is_real and not value.type.is_real):
        items = value.as_type(promoted(buffer.type))
    elif value.powers and not buffer.type.is_real and buffer.type.bytes >= I32.bytes:
        items = value.powers
    elif buffer.type is I32 and value.type is INT and Past.PACKED in value.past:
        items = value.as_type(I32)  # bits that saturated would all be lost
    return broadcast(tuple(convert(Op.SAT, buffer.type, each) for each in items), count, span)


def coordinate(value: Expr) -> Expr:
    """Narrow an integer to a coordinate. A long that is too large is outside every image."""
    return convert(Op.SAT, I32, value)


class Memory:
    """Adds loads, stores and their checks to the statements of a context."""

    def __init__(self, context: Context) -> None:
        self.context = context

    # ---- Images ----

    def channels(self, grid: Grid, *at: Expr, is_inside: bool = False) -> tuple[Expr, ...]:
        """Return the stored channels at a position, by the border rule unless it is inside."""
        buffer = grid.buffer
        if block := self.context.block:
            block.reads.setdefault(buffer, self.context.span)
        if grid.is_zero and (is_inside or grid.outside is None):
            return (const(0, buffer.type),) * buffer.channels
        rule = (Border.INSIDE, None) if is_inside else (grid.border, grid.outside)
        return tuple(read(buffer, at, channel, *rule) for channel in range(buffer.channels))

    def read_image(self, symbol: Symbol | None, grid: Grid, *at: Expr) -> Numbers:
        """Read a pixel at any position."""
        old, block = self.channels(grid, *at), self.context.block
        if symbol is None or block is None or len(at) != len(block.unit.position):
            return pixel_value(old)
        if block.order == s.Order.ANY:
            return pixel_value(old)
        # In a scan, the earlier pixels of the unit's own line read as written.
        is_own_line = TRUE
        for axis, (ours, theirs) in enumerate(zip(block.unit.position, at, strict=True)):
            if axis == block.order.axis:
                continue
            is_offset = theirs.op in (Op.ADD, Op.SUB) and theirs.args[0] is ours
            if is_offset and theirs.args[1].is_const:
                return pixel_value(old)
            is_own_line &= ours.eq(theirs)
        block.in_place.add(symbol)
        new = self.channels(replace(grid, buffer=self.store_buffer(symbol), is_zero=False), *at)
        return pixel_value(tuple(select(is_own_line, *pair) for pair in zip(new, old, strict=True)))

    def store_buffer(self, symbol: Symbol) -> Buffer:
        """Return the buffer that takes the open block's stores to an image."""
        block, buffer = self.context.block, grid_of(symbol).buffer
        assert block is not None
        if symbol not in block.store_buffers:
            block.store_buffers[symbol] = self.context.buffer_like(symbol.name, buffer)
        return block.store_buffers[symbol]

    def covers(self, unit: Unit, symbol: Symbol) -> bool:
        """Tell whether the unit is sure to lie in that image."""
        return unit.size == grid_of(symbol).sizes

    def own(self, unit: Unit, symbol: Symbol) -> tuple[Expr, ...]:
        """Return an image's channels at the unit's own position: variables, if it may write."""
        grid, block = grid_of(symbol), self.context.block
        if not unit.may_write:
            return self.channels(grid, *unit.position, is_inside=self.covers(unit, symbol))
        if symbol not in unit.own:
            assert block is not None
            block.reads.setdefault(grid.buffer, self.context.span)
            block.users.setdefault(symbol, set()).add(unit.is_tile)
            kind, count = grid.buffer.type, grid.buffer.channels
            unit.own[symbol] = self.context.channel_variables(symbol.name, kind, count)
        return unit.own[symbol]

    def read_own(self, unit: Unit, symbol: Symbol) -> Numbers:
        """Read an image at the unit's own position, with what the unit has written there."""
        if unit.may_write or self.covers(unit, symbol):
            return pixel_value(self.own(unit, symbol))
        return self.read_image(symbol, grid_of(symbol), *unit.position)

    def write_own(self, unit: Unit, symbol: Symbol, channels: dict[int, Expr], span: Span) -> None:
        """Write some channels, given by index, at the unit's own position."""
        context, block = self.context, self.context.block
        if not unit.may_write or block is None:
            raise SourceError(
                "a block writes only at its own unit's position, and this is another's",
                span,
                hint="let each pixel gather from its neighbours; a window is read-only",
            )
        if symbol.is_constant:
            raise SourceError(f"'{symbol.name}' cannot be changed", span)
        variables = self.own(unit, symbol)
        if not self.covers(unit, symbol):
            self.check_inside(symbol, self.store_buffer(symbol), unit.position, span)
        if symbol not in unit.written:
            unit.written.append(symbol)
        block.written.setdefault(symbol, span)
        context.assign((variables[index] for index in channels), channels.values())

    def check_inside(
        self, symbol: Symbol, buffer: Buffer, at: tuple[Expr, ...], span: Span
    ) -> None:
        """Stop the program if a write lies outside. A message has room for two numbers."""
        is_inside, where = inside(buffer, at), f"outside '{symbol.name}'"
        if len(at) <= DEPTH:
            self.context.check(is_inside, f"the write at ({{0}}, {{1}}) is {where}", span, *at)
            return
        sides = zip(AXES, ("width", "height", "depth"), at, grid_of(symbol).sizes, strict=True)
        for axis, side, index, size in sides:
            message = f"the write at {axis} = {{0}} is {where}, whose {side} is {{1}}"
            is_within = is_inside | (index >= 0) & (index < size)
            self.context.check(is_within, message, span, index, size)

    def write_image(
        self, symbol: Symbol, at: tuple[Expr, ...], channels: dict[int, Expr], span: Span
    ) -> None:
        """Write some channels at any position, which is allowed only outside blocks."""
        if self.context.block:
            element = f"{symbol.name}[{', '.join(AXES[: len(at)])}]"
            is_alike = len(at) == len(self.context.block.unit.position)
            gather = f"write {symbol.name}[p]" if is_alike else f"go over '{symbol.name}'"
            raise SourceError(
                "a pixel block writes only at its own unit's position",
                span,
                hint=f"{gather} and let each pixel gather what it needs, or scatter: "
                f"with +=, -= or as in {element} = max({element}, e);",
            )
        grid = grid_of(symbol)
        self.check_inside(symbol, grid.buffer, at, span)
        old = self.channels(grid, *at, is_inside=True)
        values = tuple(channels.get(index, value) for index, value in enumerate(old))
        self.prepare_change(symbol, span)
        self.context.out.append(s.Store(grid.buffer, at, values, is_inside=True))

    def prepare_change(self, symbol: Symbol, span: Span) -> None:
        """Give a variable memory of its own before a store, and forget its content."""
        if symbol.is_constant:
            raise SourceError(f"'{symbol.name}' is a constant", span)
        grid, block = grid_of(symbol), self.context.block
        symbol.value = replace(grid, is_zero=False, table=None)
        if block and symbol.depth == 0:
            if grid.buffer not in block.arrays:
                block.before.append(s.Unshare(grid.buffer))
            block.arrays.add(grid.buffer)
        else:
            self.context.out.append(s.Unshare(grid.buffer))

    # ---- Arrays ----

    def checked_position(
        self, name: str, grid: Grid, indices: list[Expr], span: Span
    ) -> tuple[Expr, ...]:
        """Check an array's indices, and return them as a position: x, y and so on."""
        if len(indices) != grid.rank:
            problem = f"'{name}' has {grid.rank} dimension(s), but {len(indices)} index(es) here"
            hint = f"a row can be stored in a colour pixel, as in out[p] = {name}[i];"
            raise SourceError(problem, span, hint=hint if len(indices) == grid.rank - 1 else None)
        for axis, (index, size) in reversed(list(enumerate(zip(indices, grid.shape, strict=True)))):
            along = f" along axis {axis}" if grid.outer else ""
            message = f"index {{0}} is out of range for '{name}', whose length{along} is {{1}}"
            fits = (index >= 0) & (index < cast(index.type, size))
            self.context.check(fits, message, span, index, size)
        position = tuple(map(coordinate, reversed(indices)))
        return position if grid.rank > 1 else (*position, ZERO)

    def element(self, grid: Grid, *at: Expr) -> Expr:
        """Read an array's element, whose position has been checked."""
        x, row = at[0], at[-1]
        for index, size in zip(at[-2:0:-1], grid.sizes[-2:0:-1], strict=True):
            row = row * size + index
        if grid.table and all(item.is_const for each in grid.table for item in each):
            return read_table(grid.flat_table or grid.buffer, x, row, grid.table)
        if grid.table:  # a sorted row, whose elements a choice keeps in variables
            (items,), chosen = grid.table, grid.table[0][0]
            for place, item in enumerate(items):
                chosen = select(x.eq(place), item, chosen)
            return chosen
        pairs = zip(at, grid.sizes, strict=True)
        is_inside = all(index.low >= 0 and index.high < size.low for index, size in pairs)
        return read(grid.buffer, at, 0, Border.INSIDE if is_inside else Border.CLAMP)

    def write_element(
        self, symbol: Symbol, at: tuple[Expr, ...], value: Numbers, span: Span
    ) -> None:
        """Store to an array. An integer update such as `a[i] += 1` becomes a scatter."""
        buffer = grid_of(symbol).buffer
        old = self.element(replace(grid_of(symbol), table=None), *at)
        stored, combine = updated_element(self.context, old, value, symbol.name, span), None
        if buffer.type in (I32, I64) and old in stored.args:
            if stored.op in COMMUTATIVE:
                left, right = stored.args
                combine, stored = stored.op, right if left is old else left
            elif stored.op == Op.SUB and stored.args[0] is old:
                combine, stored = Op.ADD, make(Op.NEG, stored.args[1])
        self.prepare_change(symbol, span)
        operands = buffer, at, (stored,), True
        if combine:
            self.context.out.append(s.Scatter(*operands, op=combine, may_be_large=len(at) > DEPTH))
        else:
            self.context.out.append(s.Store(*operands))
