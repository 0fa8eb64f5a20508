"""Assignments give values to names, channels, pixels and elements, and `emit` appends."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.evaluator import is_tap_frame
from hisui.front.expressions import Expressions
from hisui.front.memory import grid_of, saturated
from hisui.front.syntax import Expression
from hisui.front.values import (
    BORDERS,
    DECLARED,
    Box,
    Cell,
    Frames,
    Grid,
    Numbers,
    Unit,
    Unset,
    Value,
    channel_index,
    common_type,
    describe,
    implicitly,
    operate,
    promoted,
    require_kind,
    spread,
)
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, const, convert, extent, select
from hisui.ir.types import F32, F64, I32
from hisui.signature import Port
from vsoc.support.diagnostics import Span


class _Destination(NamedTuple):
    """A number variable or a pixel, which can be written channel by channel."""

    channels: int
    convert: Callable[[Numbers, int], tuple[Expr, ...]]
    """Converts a value for that many of its channels."""
    write: Callable[[dict[int, Expr]], None]


class Assignments:
    def __init__(self, lower: Expressions) -> None:
        self.lower, self.context, self.memory = lower, lower.context, lower.memory

    def run(self, node: syntax.Assign) -> None:
        target, source = node.target, node.value
        if isinstance(source, syntax.ListLiteral) and self._is_pixel(target):
            is_plain = not isinstance(target, syntax.Cast) and not node.operator
            value: Value = self._pixel_literal(source, is_stored_by_channel=is_plain)
        else:
            value = self.lower.value(source)
        if node.operator:
            operands = (self.lower.numbers(target), self.lower.to_numbers(value, source.span))
            value = operate(node.operator, *operands, span=node.span)
        self.store(target, value)

    def _pixel_literal(self, node: syntax.ListLiteral, *, is_stored_by_channel: bool) -> Numbers:
        values = [self.lower.scalar(item) for item in node.items]
        kind = common_type(*values)
        items = [each.items[0] for each in values]
        loses = all(item.is_const for item in items) or any(
            not item.type.is_real and max(-item.low, item.high) > 1 << 24 for item in items
        )
        if kind is F32 and loses and is_stored_by_channel:
            kind = F64  # each goes to its own channel, so none may narrow another
        return Numbers(tuple(each.as_type(kind)[0] for each in values), is_pixel=True)

    def _is_pixel(self, target: Expression) -> bool:
        """Tell whether `{a, b}` means a pixel for this target, and not an array."""
        if isinstance(target, syntax.Cast):
            return target.type == "pixel"
        cell = self.lower.cell(target)
        return not isinstance(target, syntax.Name) or (
            cell is not None
            and (isinstance(cell.value, Unit | Numbers) or cell.value == Unset("pixel"))
        )

    def store(self, target: Expression, value: Value) -> None:
        """Give the value to a variable, new or old, or to a part of one."""
        match target:
            case syntax.Cast(span, declared, syntax.Name(name=name)):
                self._declare(name, declared, value, span)
            case syntax.Name(span, name):
                cell = self.context.find(name)
                if cell is None:
                    self.bind(name, value, None, span)
                elif isinstance(cell.value, Unit | Numbers):
                    self._store_numbers(target, self.lower.to_numbers(value, span))
                else:
                    self._rebind(cell, value, span)
            case syntax.Member(name="border"):
                self._set_border(target, value)
            case _:
                self._store_numbers(target, self.lower.to_numbers(value, target.span))

    # ---- Whole variables ----

    def _declare(self, name: str, declared: str, value: Value, span: Span) -> None:
        earlier = self.context.calls[-1].scopes[-1].get(name)
        old = earlier.value if earlier else None
        if isinstance(old, Numbers) and DECLARED.get(declared, old.type) is not old.type:
            raise SourceError(f"'{name}' is already declared, with another type", span)
        if earlier and isinstance(value, Grid) and isinstance(old, Grid | Unset):
            require_kind(value, declared, span)
            self._rebind(earlier, value, span)
        else:
            self.bind(name, value, declared, span)

    def bind(
        self, name: str, value: Value, declared: str | None, span: Span, changes: int = 1
    ) -> Cell:
        """Make a variable. One with no more than that many changes is a name for its value.

        With none it is a parameter, and within a block an image is then only lent, to be read.
        """
        context = self.context
        is_fixed = context.calls[-1].changes[name] <= changes
        if declared:
            require_kind(value, declared, span)
        if isinstance(value, Unit | Numbers):
            value = self.lower.to_numbers(value, span)
            if declared in DECLARED:
                if len(value.items) > 1:
                    raise SourceError(
                        f"'{name}' is one number, but this is {describe(value)}", span
                    )
                value = Numbers(implicitly(value, DECLARED[declared], span))
            if not is_fixed:
                value = context.new_variables(name, value)
            else:  # only a variable that never changes has bounds, and sizes are known by theirs
                items = (
                    item
                    if item.op == "var" and item.type is I32 and item.low >= 0
                    else context.pin(item, name)
                    for item in value.items
                )
                value = Numbers(tuple(items), value.is_pixel)
        elif isinstance(value, Grid) and not value.rank and context.block and changes == 0:
            if context.block.order != "any":
                raise SourceError("an image cannot be passed inside a scan", span)
            return context.declare(Cell(name, value, context.depth, is_constant=True))
        elif isinstance(value, Grid) and not (is_fixed and value.buffer in context.literals):
            value = self._shared(name, value, span)
        return context.declare(Cell(name, value, context.depth, is_constant=is_tap_frame(name)))

    def _shared(self, name: str, grid: Grid, span: Span) -> Grid:
        if not grid.rank:
            self.context.refuse_in_block("an image cannot be assigned", span)
        buffer = self.context.buffer(name, grid.buffer.type, grid.buffer.channels)
        return self.context.share(buffer, grid)

    def _rebind(self, cell: Cell, value: Value, span: Span) -> None:
        """Replace an image or an array, or give an output its first value."""
        old = cell.value
        if cell.is_constant or not isinstance(old, Grid | Unset):
            hint = "declare a new one, as in (box)b = ...;" if isinstance(old, Box) else None
            raise SourceError(f"'{cell.name}' cannot be assigned", span, hint=hint)
        kind = old.type if isinstance(old, Unset) else "array" if old.rank else "image"
        if kind == "pixel":
            numbers = self.lower.to_numbers(value, span)
            cell.value = self.context.new_variables(cell.name, numbers)
            return
        if not isinstance(value, Grid) or (kind == "array") != (value.rank > 0):
            raise SourceError(f"'{cell.name}' is an {kind}, but this is {describe(value)}", span)
        if cell.depth < self.context.depth:
            self.context.refuse_in_block(f"'{cell.name}' cannot be replaced", span)
        if isinstance(old, Grid) and old.port()[:4] == value.port()[:4]:
            cell.value = self.context.share(old.buffer, value)
        else:
            cell.value = self._shared(cell.name, value, span)

    def _set_border(self, target: syntax.Member, value: Value) -> None:
        self.context.refuse_in_block("a border cannot be set", target.span)
        cell, grid = self.lower.named_image(target.owner)
        if value in BORDERS:
            cell.value = replace(grid, border=str(value), outside=None)
        elif isinstance(value, Numbers) and len(value.items) == 1:
            outside = saturated(value, grid.buffer, 1, target.span)[0]
            cell.value = replace(
                grid, border="constant", outside=self.context.pin(outside, "border")
            )
        else:
            raise SourceError("a border is clamp, mirror, wrap or a number", target.span)

    # ---- Channels and elements ----

    def _store_numbers(self, target: Expression, value: Numbers) -> None:
        lower, span = self.lower, target.span
        if isinstance(target, syntax.Index):
            base, indices = lower.array_indices(target)
            cell = lower.cell(base)
            if cell and isinstance(cell.value, Grid) and cell.value.rank:
                if len(value.items) > 1:
                    raise SourceError(f"an element is one number, not {describe(value)}", span)
                where = self.memory.checked_position(
                    cell.name, cell.value, list(map(lower.integer, indices)), span
                )
                self.memory.write_element(cell, *where, value, span)
                return
        match target:
            case syntax.Index(owner=syntax.Member(owner=owner, name="C")):
                self._store_chosen_channel(target, owner, value)
            case syntax.Member(owner=owner, name=name):
                self._store_channels(owner, (name,), value, span)
            case syntax.Swizzle(owner=owner, channels=names):
                self._store_channels(owner, names, value, span)
            case _:
                self._store_channels(target, None, value, span)

    def _store_channels(
        self, owner: Expression, names: tuple[str, ...] | None, value: Numbers, span: Span
    ) -> None:
        """Store to the channels of those names, or to all."""
        count, fit, write = self._destination(owner, span)
        indices = [channel_index(name, count, span) for name in names] if names else range(count)
        write(dict(zip(indices, fit(value, len(indices)), strict=True)))

    def _store_chosen_channel(
        self, target: syntax.Index, owner: Expression, value: Numbers
    ) -> None:
        """Store to `owner.C[i]`, by writing each channel with its old or its new value."""
        count, fit, write = self._destination(owner, target.span)
        index, (new,) = self.lower.channel_choice(target, count), fit(value, 1)
        old = self.lower.numbers(owner).items
        old = old if old[0].type is new.type else fit(Numbers(old, is_pixel=True), count)
        write({n: select(index.eq(n), new, old[n]) for n in range(count)})

    def _destination(self, node: Expression, span: Span) -> _Destination:
        lower, memory = self.lower, self.memory
        index = node if isinstance(node, syntax.Index) else None
        cell = lower.cell(node) or (lower.cell(index.owner) if index else None)
        owner = lower.value(index.owner if index and cell else node)
        is_name = isinstance(node, syntax.Name)
        if isinstance(owner, Numbers) and owner.is_variable and cell and is_name:
            items = owner.items

            def fit(value: Numbers, count: int) -> tuple[Expr, ...]:
                if len(value.items) > 1 and not owner.is_pixel:
                    hint = f"start it as a pixel value, as in {cell.name} = 0 * p;"
                    raise SourceError(
                        f"'{cell.name}' is one number, but this is {describe(value)}",
                        span,
                        hint=hint,
                    )
                return spread(implicitly(value, owner.type, span), count, span)

            return _Destination(
                len(items),
                fit,
                lambda new: self.context.assign((items[n] for n in new), new.values()),
            )
        if isinstance(owner, Unit) and not index:
            image, write = owner.image, partial(memory.write_own, owner, owner.image, span=span)
        elif isinstance(owner, Grid) and cell and index:
            image = cell
            if unit := lower.own_unit(index.indices):
                write = partial(memory.write_own, unit, cell, span=span)
            else:
                write = partial(memory.write_image, cell, *lower.position(index), span=span)
        elif isinstance(owner, Unit):
            hint = "let each pixel gather from its neighbours instead"
            raise SourceError(
                "a pixel block writes only at its own unit's position", span, hint=hint
            )
        else:
            raise SourceError(f"{f'{cell.name!r}' if cell else 'this'} cannot be assigned", span)
        buffer = grid_of(image).buffer
        return _Destination(
            buffer.channels, lambda value, count: saturated(value, buffer, count, span), write
        )

    # ---- emit ----

    def emit(self, node: syntax.Emit) -> None:
        cell = self.lower.cell(node.sink) if node.sink and node.values else None
        if cell and isinstance(cell.value, Frames):
            self._emit_to_stream(cell.value, node)
            return
        if (
            cell is None
            or cell.is_constant
            or not (cell.value == Unset("array") or isinstance(cell.value, Grid))
        ):
            raise SourceError(
                "emit() takes an array or stream output, and then the values", node.span
            )
        context, values = self.context, [self.lower.numbers(part) for part in node.values]
        width = sum(len(each.items) for each in values)
        if isinstance(cell.value, Unset):  # the first row decides the type; the list starts empty
            buffer = context.buffer(cell.name, common_type(*values))
            cell.value = Grid(buffer, const(width), extent(buffer, "height"), rank=2)
            context.calls[-1].start.append(s.Allocate(buffer, const(width), const(0), zero=True))
            context.calls[-1].lists.add(cell)
        grid = grid_of(cell)
        if grid.rank != 2 or (grid.width.is_const and grid.width.data != width):
            raise SourceError(f"'{cell.name}' does not have rows of {width} value(s)", node.span)
        message = f"the rows of '{cell.name}' have {{0}} value(s), not {width}"
        context.check(grid.width.eq(width), message, node.span, grid.width)
        kind = grid.buffer.type
        row = (item for each in values for item in implicitly(each, promoted(kind), node.span))
        if context.block and cell.depth == 0:
            context.block.arrays.add(grid.buffer)
        context.out.append(s.Append(grid.buffer, tuple(convert("sat", kind, item) for item in row)))
        cell.value = replace(grid, height=extent(grid.buffer, "height"), table=None)

    def _emit_to_stream(self, stream: Frames, node: syntax.Emit) -> None:
        context = self.context
        context.refuse_in_block("a stream cannot be added to", node.span)
        if stream.slot is None or len(node.values) != 1:
            raise SourceError("emit() takes an output stream and one value", node.span)
        value = self.lower.value(node.values[0])
        if isinstance(value, Grid):
            port, item = value.port(), value.buffer
        else:
            numbers = self.lower.to_numbers(value, node.span)
            count, item = len(numbers.items), context.filled("item", [numbers.items])
            port = Port("pixel" if count > 1 else "number", numbers.type.name, count, rank=1)
        context.out.append(s.Yield(len(context.streams), item))
        context.streams.append((stream.slot, port))
