"""Assignments give values to names, channels, pixels and elements, and `emit` appends."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hisui.errors import SourceError
from hisui.front import lists, syntax, variables
from hisui.front.channels import for_channel
from hisui.front.constants import require_known
from hisui.front.context import Activation
from hisui.front.expressions import Expressions
from hisui.front.memory import grid_of, saturated
from hisui.front.overflow import as_element
from hisui.front.scatters import Scatters
from hisui.front.syntax import Expression
from hisui.front.values import (
    BORDERS,
    SCALAR_TYPES,
    Box,
    Grid,
    ImageList,
    Numbers,
    StreamValue,
    Symbol,
    Unit,
    Unset,
    Value,
    array_type,
    channel_index,
    converted,
    describe,
    require_kind,
    with_article,
)
from hisui.ir import statements as s
from hisui.ir.exprs import FEW_CHANNELS, HEIGHT, Expr, const, extent, select
from hisui.ir.ops import Border
from hisui.ir.types import I64, INT
from hisui.signature import LISTS, Parameter, Port
from vsoc.support.diagnostics import Span


class _Destination(NamedTuple):
    """A number variable or a pixel, which can be written channel by channel."""

    channels: int
    convert: Callable[[Numbers, int], tuple[Expr, ...]]
    """Converts a value for that many of its channels."""
    write: Callable[[dict[int, Expr]], None]


class Assignments:
    """Lowers the statements that change variables, images, arrays and streams."""

    def __init__(self, evaluator: Expressions) -> None:
        self.evaluator, self.context, self.memory = evaluator, evaluator.context, evaluator.memory
        self.scatters = Scatters(evaluator)

    def run(self, node: syntax.Assign) -> None:
        if self.scatters.run(node):
            return
        target, source = node.target, node.value
        if isinstance(source, syntax.ListLiteral) and self._is_pixel(target):
            is_plain = not isinstance(target, syntax.Cast) and not node.operator
            value: Value = self.evaluator.pixel_literal(source, is_stored_by_channel=is_plain)
        elif isinstance(source, syntax.Index) and (row := self._row_for(target, source)):
            value = row
        else:
            value = self.evaluator.value(source)
        if node.operator:
            operands = (
                self.evaluator.numbers(target),
                self.evaluator.to_numbers(value, source.span),
            )
            value = self.evaluator.apply(node.operator, *operands, node.span)
        self.store(target, value)

    def default(self, parameter: Parameter, node: Expression) -> Value:
        """Lower a parameter's default, which sees only the constants of the file."""
        context = self.context
        context.calls.append(Activation(Counter(), [context.globals, {}]))
        target = syntax.Cast(node.span, parameter.type, syntax.Name(node.span, parameter.name))
        self.run(syntax.Assign(node.span, target, node))
        value = context.calls.pop().scopes[-1][parameter.name].value
        require_known(context, value, "a default is a constant", node.span)
        return value

    def _row_for(self, target: Expression, source: syntax.Index) -> Numbers | None:
        """Lower the source if it is an array's row, whose length the target's channels give."""
        if isinstance(target, syntax.Cast) or not self._is_pixel(target):
            return None

        def channels() -> int:
            value = self.evaluator.value(target)
            is_pixel = isinstance(value, Unit | Numbers)
            return len(self.evaluator.to_numbers(value, target.span).items) if is_pixel else 0

        return self.evaluator.row(source, channels)

    def _is_pixel(self, target: Expression) -> bool:
        """Tell whether `{a, b}` means a pixel for this target, and not an array."""
        if isinstance(target, syntax.Cast):
            return target.type == "pixel"
        symbol = self.evaluator.symbol(target)
        return not isinstance(target, syntax.Name) or (
            symbol is not None
            and (isinstance(symbol.value, Unit | Numbers) or symbol.value == Unset("pixel"))
        )

    def store(self, target: Expression, value: Value) -> None:
        """Give the value to a variable, new or old, or to a part of one."""
        match target:
            case syntax.Cast(span, declared, syntax.Name(name=name), is_const=True):
                require_known(self.context, value, f"a (const {declared}) is needed", span)
                self.bind_constant(name, value, declared, span)
            case syntax.Cast(span, declared, syntax.Name(name=name)):
                self._declare(name, declared, value, span)
            case syntax.Name(span, name):
                symbol = self.context.find(name)
                if symbol is None:
                    self.bind(name, value, None, span)
                elif isinstance(symbol.value, Unit | Numbers):
                    self._store_numbers(target, self.evaluator.to_numbers(value, span))
                else:
                    self._rebind(symbol, value, span)
            case syntax.Index(span) if isinstance(
                item := self.evaluator.symbol(target), lists.Item
            ):
                self._set_item(item, lists.as_item(value, span), span)
            case syntax.Member(name="border"):
                self._set_border(target, value)
            case syntax.Index(owner=syntax.Name() as owner) if isinstance(value, Grid):
                self.evaluator.value(owner)  # a list that has no value yet is the likelier mistake
                self.evaluator.to_numbers(value, target.span)
            case _:
                self._store_numbers(target, self.evaluator.to_numbers(value, target.span))

    # ---- Whole variables ----

    def _declare(self, name: str, declared: str, value: Value, span: Span) -> None:
        """Lower `(declared)name = value;`, which may repeat an earlier declaration."""
        earlier = self.context.calls[-1].scopes[-1].get(name)
        old = earlier.value if earlier else None
        if isinstance(old, Numbers) and not variables.may_redeclare(
            old, SCALAR_TYPES.get(declared)
        ):
            raise SourceError(f"'{name}' is already declared, with another type", span)
        if (
            earlier
            and isinstance(value, Grid | ImageList)
            and isinstance(old, Grid | ImageList | Unset)
        ):
            require_kind(value, declared, span)
            self._rebind(earlier, value, span)
        else:
            self.bind(name, value, declared, span)

    def bind(
        self, name: str, value: Value, declared: str | None, span: Span, changes: int = 1
    ) -> Symbol:
        """Make a variable, which becomes a mere name for its value if it never changes.

        `changes` is how many assignments this binding stands for: one, or none for a parameter.
        Within a block, an image that is a parameter is not copied, and can only be read.
        """
        context = self.context
        is_fixed = context.calls[-1].changes[name] <= changes
        is_lent = context.block is not None and changes == 0
        if declared:
            require_kind(value, declared, span)
        if isinstance(value, Unit | Numbers):
            value = self.evaluator.to_numbers(value, span)
            slot = variables.slot_for(context, name, SCALAR_TYPES.get(declared or ""), span)
            if slot.declared:
                variables.require_one_number(name, value, span)
            make = variables.name_value if is_fixed else variables.define
            value = make(context, slot, value, span)
        elif is_lent and (
            isinstance(value, ImageList) or (isinstance(value, Grid) and not value.rank)
        ):
            assert context.block is not None
            if context.block.order != s.Order.ANY:
                raise SourceError("an image cannot be passed inside a scan", span)
            return context.declare(Symbol(name, value, context.depth, is_constant=True))
        elif isinstance(value, ImageList):
            value = lists.copied(context, name, value, span)
        elif isinstance(value, Grid) and not (is_fixed and value.buffer in context.literals):
            value = self._shared(name, value, span)
        return context.declare(Symbol(name, value, context.depth))

    def bind_constant(self, name: str, value: Value, declared: str | None, span: Span) -> Symbol:
        """Make a name for a value that is known while compiling. Nothing can change it."""
        symbol = self.bind(name, value, declared, span, self.context.calls[-1].changes[name] + 1)
        symbol.is_constant = True
        return symbol

    def bind_result(self, output: Parameter, value: Value, span: Span) -> Symbol:
        """Make a variable for what `return` gives to an output."""
        if isinstance(value, Grid):
            require_kind(value, output.type, span)
            return Symbol(output.name, self._shared(output.name, value, span), self.context.depth)
        return self.bind_constant(output.name, value, output.type, span)

    def _shared(self, name: str, grid: Grid, span: Span) -> Grid:
        """Return the grid under a new buffer, which shares its memory until either changes."""
        if not grid.rank:
            self.context.refuse_in_block("an image cannot be assigned", span)
        buffer = self.context.buffer_like(name, grid.buffer)
        return self.context.share(buffer, grid)

    def _rebind(self, symbol: Symbol, value: Value, span: Span) -> None:
        """Replace an image or an array, or give an output its first value."""
        old = symbol.value
        if symbol.is_constant or not isinstance(old, Grid | ImageList | Unset):
            hint = "declare a new one, as in (box)b = ...;" if isinstance(old, Box) else None
            raise SourceError(f"'{symbol.name}' cannot be assigned", span, hint=hint)
        if isinstance(old, ImageList) or (isinstance(old, Unset) and old.type in LISTS):
            self._rebind_list(symbol, value, span)
            return
        kind = old.type if isinstance(old, Unset) else old.kind
        if kind == "pixel":
            numbers = self.evaluator.to_numbers(value, span)
            slot = variables.slot_for(self.context, symbol.name, None, span)
            symbol.value = variables.define(self.context, slot, numbers, span)
            return
        if not isinstance(value, Grid) or value.kind != kind:
            problem = f"'{symbol.name}' is {with_article(kind)}, but this is {describe(value)}"
            raise SourceError(problem, span)
        if symbol.depth < self.context.depth:
            advice = f"set its elements, or for a colour start with (pixel){symbol.name} = {{...}};"
            hint = advice if kind == "array" else None
            self.context.refuse_in_block(f"'{symbol.name}' cannot be replaced", span, hint)
        if isinstance(old, Grid) and old.has_type_of(value):
            symbol.value = self.context.share(old.buffer, value)
        else:
            symbol.value = self._shared(symbol.name, value, span)

    def _rebind_list(self, symbol: Symbol, value: Value, span: Span) -> None:
        if not isinstance(value, ImageList):
            raise SourceError(f"'{symbol.name}' is a list, but this is {describe(value)}", span)
        lists.check_replaceable(self.context, symbol, span)
        symbol.value = lists.copied(self.context, symbol.name, value, span)

    def _set_item(self, item: Symbol, grid: Grid, span: Span) -> None:
        """Replace an item of a list, or give it its first value, which may be of either kind."""
        if isinstance(item.value, Unset) and not item.is_constant:
            item.value = self._shared(item.name, grid, span)
        else:
            self._rebind(item, grid, span)

    def _set_border(self, target: syntax.Member, value: Value) -> None:
        self.context.refuse_in_block("a border cannot be set", target.span)
        symbol, grid = self.evaluator.named_image(target.owner)
        grid = replace(grid, is_border_set=True)
        if value in BORDERS:
            symbol.value = replace(grid, border=Border(str(value)), outside=None)
        elif isinstance(value, Numbers) and len(value.items) == 1:
            outside = saturated(value, grid.buffer, 1, target.span)[0]
            symbol.value = replace(
                grid, border=Border.CONSTANT, outside=self.context.temporary(outside, "border")
            )
        else:
            raise SourceError("a border is clamp, mirror, wrap or a number", target.span)

    # ---- Channels and elements ----

    def _store_numbers(self, target: Expression, value: Numbers) -> None:
        evaluator, span = self.evaluator, target.span
        if isinstance(target, syntax.Index):
            base, indices = evaluator.array_indices(target)
            symbol = evaluator.symbol(base)
            if symbol and isinstance(symbol.value, Grid) and symbol.value.rank:
                if len(value.items) > 1:
                    raise SourceError(f"an element is one number, not {describe(value)}", span)
                where = self.memory.checked_position(
                    symbol.name, symbol.value, list(map(evaluator.integer, indices)), span
                )
                self.memory.write_element(symbol, where, value, span)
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
        """Store to `owner.C[i]`: find the channel, or write each with its old or its new value."""
        count, fit, write = self._destination(owner, target.span)
        index, (new,) = self.evaluator.channel_subscript(target, count), fit(value, 1)
        is_memory = isinstance(owner, syntax.Index) and not self.context.block
        if count > FEW_CHANNELS and not is_memory:
            new = self.context.temporary(new)
            for_channel(self.context, index, count, lambda at: write({at: new}))
            return
        old = self.evaluator.numbers(owner).items
        old = old if old[0].type is new.type else fit(Numbers(old, is_pixel=True), count)
        write({n: select(index.eq(n), new, old[n]) for n in range(count)})

    def _destination(self, node: Expression, span: Span) -> _Destination:
        """Return the number variable or the pixel that an assignment's target names."""
        evaluator, memory = self.evaluator, self.memory
        index = node if isinstance(node, syntax.Index) else None
        symbol = evaluator.symbol(node) or (evaluator.symbol(index.owner) if index else None)
        owner = evaluator.value(index.owner if index and symbol else node)
        is_name = isinstance(node, syntax.Name)
        if isinstance(owner, Numbers) and owner.is_variable and symbol and is_name:
            return _Destination(
                len(owner.items),
                partial(variables.for_store, self.context, owner, span=span),
                partial(variables.store, self.context, owner, span=span),
            )
        if isinstance(owner, Unit) and not index:
            image, write = owner.image, partial(memory.write_own, owner, owner.image, span=span)
        elif isinstance(owner, Grid) and symbol and index:
            image = symbol
            if unit := evaluator.own_unit(index.indices, owner):
                write = partial(memory.write_own, unit, symbol, span=span)
            else:
                write = partial(
                    memory.write_image, symbol, evaluator.position(index, owner), span=span
                )
        elif isinstance(owner, Unit) or (index and evaluator.unit_in_other(index.owner)):
            hint = "let each pixel gather from its neighbours instead"
            raise SourceError(
                "a pixel block writes only at its own unit's position", span, hint=hint
            )
        else:
            advice = (
                "it is a constant; copy it to a new name" if symbol and symbol.is_constant else None
            )
            name = repr(symbol.name) if symbol else "this"
            raise SourceError(f"{name} cannot be assigned", span, hint=advice)
        buffer = grid_of(image).buffer
        return _Destination(
            buffer.channels, lambda value, count: saturated(value, buffer, count, span), write
        )

    # ---- emit ----

    def emit(self, node: syntax.Emit) -> None:
        """Append a row to an array, or an item to a stream."""
        symbol = self.evaluator.symbol(node.sink) if node.sink and node.values else None
        if symbol and isinstance(symbol.value, StreamValue):
            self._emit_to_stream(symbol.value, node)
            return
        if (
            symbol is None
            or symbol.is_constant
            or not (symbol.value == Unset("array") or isinstance(symbol.value, Grid))
        ):
            raise SourceError(
                "emit() takes an array or stream output, and then the values", node.span
            )
        context, values = self.context, [self.evaluator.numbers(part) for part in node.values]
        width = sum(len(each.items) for each in values)
        if isinstance(symbol.value, Unset):  # the first row decides the type; the list starts empty
            buffer = context.buffer(symbol.name, array_type(*values))
            symbol.value = Grid(buffer, const(width), extent(buffer, HEIGHT), rank=2)
            context.calls[-1].start.append(s.Allocate(buffer, (const(width), const(0)), zero=True))
            context.calls[-1].emitted.add(symbol)
        grid = grid_of(symbol)
        if grid.rank != 2 or (grid.width.is_const and grid.width.value != width):
            raise SourceError(f"'{symbol.name}' does not have rows of {width} value(s)", node.span)
        message = f"the rows of '{symbol.name}' have {{0}} value(s), not {width}"
        context.check(grid.width.eq(width), message, node.span, grid.width)
        kind = grid.buffer.type
        row = [
            e for each in values for e in as_element(context, each, kind, symbol.name, node.span)
        ]
        if context.block and symbol.depth == 0:
            context.block.arrays.add(grid.buffer)
        context.out.append(s.Append(grid.buffer, tuple(row)))
        symbol.value = replace(grid, height=extent(grid.buffer, HEIGHT), table=None)

    def _emit_to_stream(self, stream: StreamValue, node: syntax.Emit) -> None:
        context = self.context
        context.refuse_in_block("a stream cannot be added to", node.span)
        if stream.slot is None or len(node.values) != 1:
            raise SourceError("emit() takes an output stream and one value", node.span)
        value = self.evaluator.value(node.values[0])
        if isinstance(value, Grid):
            port, item = value.port(), value.buffer
        else:
            numbers = self.evaluator.to_numbers(value, node.span)
            numbers = converted(numbers, I64) if numbers.type is INT else numbers
            count, item = len(numbers.items), context.new_array("item", [numbers.items])
            port = Port("pixel" if count > 1 else "number", numbers.type.name, count, rank=1)
        context.out.append(s.Yield(len(context.streams), item))
        context.streams.append((stream.slot, port))
