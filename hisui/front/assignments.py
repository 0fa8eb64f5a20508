"""Giving values to names, channels, pixels and elements."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from hisui.errors import SourceError
from hisui.front.expressions import BORDERS, Expressions, channel_index, operate, require_kind
from hisui.front.memory import grid_of, saturated
from hisui.front.syntax import Node
from hisui.front.values import (
    DECLARED,
    Box,
    Cell,
    Frames,
    Grid,
    Numbers,
    Unit,
    Unset,
    Value,
    common_type,
    describe,
    implicitly,
    promoted,
    spread,
)
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, const, convert, extent, select
from hisui.ir.types import F32, F64, I32
from hisui.signature import Port
from vsoc.support.diagnostics import Span

_Write = Callable[[dict[int, Expr]], None]
_Convert = Callable[[Numbers, int], tuple[Expr, ...]]


class Assignments:
    def __init__(self, lower: Expressions) -> None:
        self.lower, self.context, self.memory = lower, lower.context, lower.memory

    def run(self, node: Node) -> None:
        target, source = node.parts
        if source.kind == "list" and self._is_pixel(target):
            values = [self.lower.scalar(part) for part in source.parts]
            kind = common_type(*values)
            items = [each.items[0] for each in values]
            loses = all(item.is_const for item in items) or any(
                not item.type.is_real and max(-item.low, item.high) > 1 << 24 for item in items
            )
            if kind is F32 and loses and target.kind != "cast" and not node.value:
                kind = F64  # each goes to its own channel, so none may narrow another
            value: Value = Numbers(tuple(each.as_type(kind)[0] for each in values), is_pixel=True)
        else:
            value = self.lower.value(source)
        if node.value:
            operands = (self.lower.numbers(target), self.lower.to_numbers(value, source.span))
            value = operate(node.value, *operands, span=node.span)
        self.store(target, value)

    def _is_pixel(self, target: Node) -> bool:
        if target.kind == "cast":
            return bool(target.value == "pixel")
        cell = self.lower.cell(target)
        return target.kind != "name" or (
            cell is not None
            and (isinstance(cell.value, Unit | Numbers) or cell.value == Unset("pixel"))
        )

    def store(self, target: Node, value: Value) -> None:
        name = target.parts[0] if target.kind == "cast" else target
        cell = self.context.find(name.value) if name.kind == "name" else None
        if name.kind == "name" and (target.kind == "cast" or cell is None):
            own = self.context.calls[-1].scopes[-1].get(name.value)
            if (
                own
                and isinstance(own.value, Numbers)
                and DECLARED.get(target.value, own.value.type) is not own.value.type
            ):
                raise SourceError(f"'{own.name}' is already declared, with another type", name.span)
            if own and isinstance(value, Grid) and isinstance(own.value, Grid | Unset):
                require_kind(value, target.value, target.span)
                self.rebind(own, value, target)
            else:
                self.bind(name.value, value, target.value if target.kind == "cast" else None, name)
        elif cell and not isinstance(cell.value, Unit | Numbers):
            self.rebind(cell, value, target)
        elif target.kind == "member" and target.value == "border":
            self._set_border(target, value)
        else:
            self._store_numbers(target, self.lower.to_numbers(value, target.span))

    # ---- Whole variables ----

    def bind(
        self, name: str, value: Value, declared: str | None, node: Node, changes: int = 1
    ) -> Cell:
        """Make a variable. One with no more than that many changes is a name for its value.

        With none it is a parameter, and within a block an image is then only lent, to be read.
        """
        context = self.context
        is_fixed = context.calls[-1].changes[name] <= changes
        if declared:
            require_kind(value, declared, node.span)
        if isinstance(value, Unit | Numbers):
            value = self.lower.to_numbers(value, node.span)
            if declared in DECLARED:
                if len(value.items) > 1:
                    raise SourceError(
                        f"'{name}' is one number, but this is {describe(value)}", node.span
                    )
                value = Numbers(implicitly(value, DECLARED[declared], node.span))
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
                raise SourceError("an image cannot be passed inside a scan", node.span)
            return context.declare(Cell(name, value, context.depth, is_constant=True))
        elif isinstance(value, Grid) and not (is_fixed and value.buffer in context.literals):
            value = self._shared(name, value, node)
        return context.declare(Cell(name, value, context.depth, is_constant="[" in name))

    def _shared(self, name: str, grid: Grid, node: Node) -> Grid:
        if not grid.rank:
            self.context.refuse_in_block("an image cannot be assigned", node)
        buffer = self.context.buffer(name, grid.buffer.type, grid.buffer.channels)
        return self.context.share(buffer, grid)

    def rebind(self, cell: Cell, value: Value, node: Node) -> None:
        old = cell.value
        if cell.is_constant or not isinstance(old, Grid | Unset):
            hint = "declare a new one, as in (box)b = ...;" if isinstance(old, Box) else None
            raise SourceError(f"'{cell.name}' cannot be assigned", node.span, hint=hint)
        kind = old.type if isinstance(old, Unset) else "array" if old.rank else "image"
        if kind == "pixel":
            numbers = self.lower.to_numbers(value, node.span)
            cell.value = self.context.new_variables(cell.name, numbers)
            return
        if not isinstance(value, Grid) or (kind == "array") != (value.rank > 0):
            raise SourceError(
                f"'{cell.name}' is an {kind}, but this is {describe(value)}", node.span
            )
        if cell.depth < self.context.depth:
            self.context.refuse_in_block(f"'{cell.name}' cannot be replaced", node)
        if isinstance(old, Grid) and old.port()[:4] == value.port()[:4]:
            cell.value = self.context.share(old.buffer, value)
        else:
            cell.value = self._shared(cell.name, value, node)

    def _set_border(self, target: Node, value: Value) -> None:
        self.context.refuse_in_block("a border cannot be set", target)
        cell, grid = self.lower.named_image(target.parts[0])
        if value in BORDERS:
            cell.value = replace(grid, border=str(value), outside=None)
        elif isinstance(value, Numbers) and len(value.items) == 1:
            outside = saturated(value, grid.buffer, 1, target.span)[0]
            cell.value = replace(
                grid, border="constant", outside=self.context.pin(outside, "border")
            )
        else:
            raise SourceError("a border is clamp, mirror, wrap or a number", target.span)

    # ---- Numbers into places ----

    def _store_numbers(self, target: Node, value: Numbers) -> None:
        lower, span = self.lower, target.span
        if target.kind == "index":
            base, indices = lower.array_indices(target)
            cell = lower.cell(base)
            if cell and isinstance(cell.value, Grid) and cell.value.rank:
                if len(value.items) > 1:
                    raise SourceError(f"an element is one number, not {describe(value)}", span)
                where = self.memory.place(
                    cell.name, cell.value, list(map(lower.integer, indices)), span
                )
                self.memory.write_element(cell, *where, value, span)
                return
        is_chosen = (
            target.kind == "index"
            and target.parts[0].kind == "member"
            and target.parts[0].value == "C"
        )
        owner = target.parts[0] if is_chosen else target
        owner = owner.parts[0] if owner.kind in ("member", "members") else owner
        count, fit, write = self._pixel_place(owner, span)
        if is_chosen:
            index, (new,) = lower.channel_choice(target, count), fit(value, 1)
            old = lower.numbers(owner).items
            old = old if old[0].type is new.type else fit(Numbers(old, is_pixel=True), count)
            write({n: select(index.eq(n), new, old[n]) for n in range(count)})
            return
        names = {"member": [target.value], "members": target.value}.get(target.kind)
        indices_written = (
            [channel_index(name, count, span) for name in names] if names else range(count)
        )
        write(dict(zip(indices_written, fit(value, len(indices_written)), strict=True)))

    def _pixel_place(self, node: Node, span: Span) -> tuple[int, _Convert, _Write]:
        """Its channel count, how values are fitted for it, and how they are written."""
        lower, memory = self.lower, self.memory
        cell = lower.cell(node) or (lower.cell(node.parts[0]) if node.kind == "index" else None)
        owner = lower.value(node.parts[0] if node.kind == "index" and cell else node)
        if isinstance(owner, Numbers) and owner.is_variable and cell and node.kind == "name":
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

            return (
                len(items),
                fit,
                lambda new: self.context.assign((items[n] for n in new), new.values()),
            )
        write: _Write
        if isinstance(owner, Unit) and node.kind != "index":
            image, write = owner.image, lambda new: memory.write_own(owner, owner.image, new, span)
        elif isinstance(owner, Grid) and cell and node.kind == "index":
            image, indices = cell, list(node.parts[1:])
            if unit := lower.own_unit(indices):
                write = lambda new: memory.write_own(unit, cell, new, span)  # noqa: E731
            else:
                x, y = lower.position(node, indices)
                write = lambda new: memory.write_image(cell, x, y, new, span)  # noqa: E731
        elif isinstance(owner, Unit):
            hint = "let each pixel gather from its neighbours instead"
            raise SourceError(
                "a pixel block writes only at its own unit's position", span, hint=hint
            )
        else:
            raise SourceError(f"{f'{cell.name!r}' if cell else 'this'} cannot be assigned", span)
        buffer = grid_of(image).buffer
        return buffer.channels, lambda value, count: saturated(value, buffer, count, span), write

    # ---- emit ----

    def emit(self, node: Node) -> None:
        cell = self.lower.cell(node.parts[0]) if len(node.parts) > 1 else None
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
        context, values = self.context, [self.lower.numbers(part) for part in node.parts[1:]]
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

    def _emit_to_stream(self, stream: Frames, node: Node) -> None:
        context = self.context
        context.refuse_in_block("a stream cannot be added to", node)
        if stream.slot is None or len(node.parts) != 2:
            raise SourceError("emit() takes an output stream and one value", node.span)
        value = self.lower.value(node.parts[1])
        if isinstance(value, Grid):
            port, item = value.port(), value.buffer
        else:
            numbers = self.lower.to_numbers(value, node.span)
            count, item = len(numbers.items), context.filled("item", [numbers.items])
            port = Port("pixel" if count > 1 else "number", numbers.type.name, count, rank=1)
        context.out.append(s.Yield(len(context.streams), item))
        context.streams.append((stream.slot, port))
