"""Expressions to values."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

from hisui.errors import SourceError
from hisui.front import builtins
from hisui.front.context import Context
from hisui.front.memory import Memory, coordinate, grid_of
from hisui.front.syntax import Node, root_name
from hisui.front.values import (
    DECLARED,
    TYPE_NAMES,
    Box,
    Cell,
    Frames,
    Grid,
    Numbers,
    Unit,
    Unset,
    Value,
    as_image,
    channelwise,
    common_type,
    converted,
    describe,
    number,
    promoted,
    type_name,
)
from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, TRUE, Expr, cast, const, make, select
from hisui.ir.printer import SYMBOLS
from hisui.ir.types import BOOL, F32, I32, I64, Type
from vsoc.support.diagnostics import Span, did_you_mean

BORDERS = ("clamp", "mirror", "wrap")
DIRECTIONS = ("down", "up", "left", "right")
PREDEFINED: dict[str, Value] = {
    "pi": Numbers((const(math.pi, F32),), literal=math.pi),
    "true": number(TRUE),
    "false": number(FALSE),
    **TYPE_NAMES,
    **{word: word for word in (*BORDERS, *DIRECTIONS)},
}
_OPS = {symbol: op for op, symbol in SYMBOLS.items()}
_CHANNELS = {1: "V", 2: "VA", 3: "RGB", 4: "RGBA"}


def channel_index(name: str, count: int, span: Span) -> int:
    if len(name) == 1 and name in _CHANNELS[count]:
        return _CHANNELS[count].index(name)
    have = " ".join(f".{letter}" for letter in _CHANNELS[count])
    if name in ("R", "G", "B", "A", "V"):
        raise SourceError(f"there is no channel .{name}: this has {count} channel(s), {have}", span)
    raise SourceError(f"a pixel has no member '{name}'", span, hint=f"it has {have} and .C[i]")


class Expressions:
    def __init__(self, context: Context, call: Callable[[Node, list[Value]], list[Value]]) -> None:
        self.context = context
        self.memory = Memory(context)
        self._call = call

    def value(self, node: Node) -> Value:
        result: Value = getattr(self, f"_{node.kind}")(node)
        return result

    # ---- Values of a required kind ----

    def to_numbers(self, value: Value, span: Span) -> Numbers:
        if isinstance(value, Unit):
            return self.memory.read_own(value, value.image)
        if not isinstance(value, Numbers):
            raise SourceError(f"a number or a pixel is needed here, not {describe(value)}", span)
        return value

    def numbers(self, node: Node) -> Numbers:
        return self.to_numbers(self.value(node), node.span)

    def scalar(self, node: Node) -> Numbers:
        value = self.numbers(node)
        if len(value.items) > 1:
            hint = "pick a channel, as in p.R"
            raise SourceError(
                f"one number is needed here, not {describe(value)}", node.span, hint=hint
            )
        return Numbers(value.items, literal=value.literal)

    def integer(self, node: Node) -> Expr:
        value = self.scalar(node)
        if value.type.is_real:
            problem = f"an integer is needed here, not a {type_name(value.type)}"
            raise SourceError(problem, node.span, hint="cast it, as in (int)x")
        return value.as_type(promoted(value.type))[0]

    def coordinate(self, node: Node) -> Expr:
        return coordinate(self.integer(node))

    def condition(self, node: Node) -> Expr:
        return self.scalar(node).as_type(BOOL)[0]

    def cell(self, node: Node) -> Cell | None:
        """The variable that the node names, if it is no more than that."""
        if node.kind in ("group", "cast"):
            return self.cell(node.parts[0])
        if node.kind == "index" and node.parts[0].kind == "name" and len(node.parts) == 2:
            return self.context.find(f"{node.parts[0].value}[{frame_key(node.parts[1])}]")
        return self.context.find(node.value) if node.kind == "name" else None

    def image(self, node: Node) -> tuple[Cell | None, Grid]:
        grid = as_image(self.value(node), node.span)
        return self.cell(node), grid

    def named_image(self, node: Node) -> tuple[Cell, Grid]:
        cell, grid = self.image(node)
        return cell or Cell("the image", grid, self.context.depth), grid

    # ---- Leaves ----

    def _number(self, node: Node) -> Value:
        return number(const(node.value, I32 if node.value <= I32.high else I64))

    def _real(self, node: Node) -> Value:
        return Numbers((const(node.value, F32),), literal=node.value)

    def _group(self, node: Node) -> Value:
        return self.value(node.parts[0])

    def _name(self, node: Node) -> Value:
        if cell := self.context.find(node.value):
            if isinstance(cell.value, Unset):
                example = "blank(...)" if cell.value.type == "image" else "zeros(...)"
                hint = f"give it one first, as in {cell.name} = {example};"
                raise SourceError(f"'{cell.name}' has no value yet", node.span, hint=hint)
            return cell.value
        if node.value in PREDEFINED:
            return PREDEFINED[node.value]
        known = [*(cell.name for cell in self.context.visible()), *PREDEFINED]
        raise SourceError(
            f"unknown name '{node.value}'", node.span, hint=did_you_mean(node.value, known)
        )

    def _list(self, node: Node) -> Value:
        is_nested = all(part.kind == "list" for part in node.parts)
        rows = [part.parts for part in node.parts] if is_nested else [node.parts]
        if len({len(row) for row in rows}) > 1:
            raise SourceError("the rows of an array must be equally long", node.span)
        values = [[self.scalar(item) for item in row] for row in rows]
        kind = common_type(*(value for row in values for value in row))
        table = tuple(tuple(value.as_type(kind)[0] for value in row) for row in values)
        width, height = len(table[0]), len(table)
        if all(item.is_const for row in table for item in row):
            numbers = tuple(tuple(item.data for item in row) for row in table)
            block, buffer = self.context.block, self.context.buffer("table", kind)
            (block.before if block else self.context.out).append(s.Table(buffer, numbers))
            self.context.literals.add(buffer)
            return Grid(buffer, const(width), const(height), 1 + is_nested, table=table)
        buffer = self.context.filled("table", table)
        return Grid(buffer, const(width), const(height), 1 + is_nested)

    # ---- Operators ----

    def _cast(self, node: Node) -> Value:
        if node.value in DECLARED:
            return converted(self.numbers(node.parts[0]), DECLARED[node.value])
        value = self.value(node.parts[0])
        require_kind(value, node.value, node.span)
        return value

    def _unary(self, node: Node) -> Value:
        value = self.numbers(node.parts[0])
        if node.value == "!":
            return channelwise(lambda a: ~a, node.span, converted(value, BOOL))
        if node.value == "~" and value.type.is_real:
            raise SourceError("~ needs an integer", node.span)
        if node.value == "+":
            return value
        result = channelwise(
            functools.partial(make, "neg" if node.value == "-" else "not"),
            node.span,
            converted(value, promoted(value.type)),
        )
        return Numbers(
            result.items, result.is_pixel, None if value.literal is None else -value.literal
        )

    def _binary(self, node: Node) -> Value:
        chain = []  # a long sum is walked, not recursed
        while node.kind == "binary":
            chain.append(node)
            node = node.parts[0]
        value = self.value(node)
        for node in reversed(chain):
            if node.value in ("&&", "||"):
                test = converted(self.to_numbers(value, node.span), BOOL)
                value = self._logical(test, node)
                continue
            other = self.value(node.parts[1])
            if isinstance(value, Type) and isinstance(other, Type) and node.value in ("==", "!="):
                value = number(const((value is other) == (node.value == "=="), BOOL))
            else:
                operands = (self.to_numbers(each, node.span) for each in (value, other))
                value = operate(node.value, *operands, span=node.span)
        return value

    def _logical(self, left: Numbers, node: Node) -> Numbers:
        right = functools.partial(self._truth, node.parts[1])
        if node.value == "&&":
            return self._choose(left, right, lambda: left, node.span)
        return self._choose(left, lambda: left, right, node.span)

    def _truth(self, node: Node) -> Numbers:
        return converted(self.numbers(node), BOOL)

    def _choice(self, node: Node) -> Value:
        yes, no = (functools.partial(self.numbers, part) for part in node.parts[1:])
        return self._choose(self._truth(node.parts[0]), yes, no, node.span, both=True)

    def _choose(
        self,
        test: Numbers,
        first: Callable[[], Numbers],
        second: Callable[[], Numbers],
        span: Span,
        both: bool = False,
    ) -> Numbers:
        """What an arm checks or calls happens only if that arm is taken."""
        context, arms, bodies = self.context, [], []
        if test.items[0].is_const and not test.is_pixel:
            taken, skipped = (first, second) if test.items[0].data else (second, first)
            value = taken()
            other = self._if_valid(skipped) if both else None
            if other is None or value.type is other.type:
                return value
            return converted(value, common_type(value, other))
        for evaluate in (first, second):
            with context.capture() as body:
                arms.append(evaluate())
            bodies.append(body)
        kind = BOOL if all(arm.type is BOOL for arm in arms) else common_type(*arms)
        arms = [converted(arm, kind) for arm in arms]
        result = channelwise(select, span, test, *arms)
        if not any(bodies) or len(test.items) > 1:
            context.out += [*bodies[0], *bodies[1]]
            return result
        targets = tuple(context.variable("chosen", kind) for _ in result.items)
        for arm, body in zip(arms, bodies, strict=True):
            body += map(s.Assign, targets, arm.items * (len(targets) // len(arm.items)))
        context.out.append(s.If(test.items[0], *map(tuple, bodies)))
        return Numbers(targets, result.is_pixel)

    def _if_valid(self, arm: Callable[[], Numbers]) -> Numbers | None:
        """An arm that a constant rules out gives its type, but need not suit these arguments."""
        context = self.context
        out, calls, scopes = context.out, len(context.calls), len(context.calls[-1].scopes)
        context.out = []
        try:
            return arm()
        except SourceError:
            return None
        finally:
            context.out = out
            del context.calls[calls:], context.calls[-1].scopes[scopes:]

    def _apply(self, node: Node) -> Value:
        functions = self.context.module.functions
        if node.value in functions:
            if len(functions[node.value].outputs) != 1:
                advice = f"write inputs > {node.value} > outputs;"
                raise SourceError(f"'{node.value}' has several outputs", node.span, hint=advice)
            return self._call(node, [self.value(part) for part in node.parts])[0]
        if node.value in builtins.ARITIES:
            return builtins.apply(self, node)
        if node.value in (*builtins.RANGES, "emit"):
            place = "as a statement" if node.value == "emit" else "after the @ of a block"
            raise SourceError(f"{node.value}() stands only {place}", node.span)
        hint = did_you_mean(node.value, [*functions, *builtins.ARITIES, *builtins.RANGES, "emit"])
        raise SourceError(f"unknown function '{node.value}'", node.span, hint=hint)

    # ---- Members and indices ----

    def _members(self, node: Node) -> Value:
        value = self.numbers(node.parts[0])
        indices = (channel_index(name, len(value.items), node.span) for name in node.value)
        return Numbers(tuple(value.items[index] for index in indices), is_pixel=True)

    def _member(self, node: Node) -> Value:
        row, name = node.parts[0], node.value
        array = self.cell(row.parts[0]) if row.kind == "index" and len(row.parts) == 2 else None
        if name == "length" and array and isinstance(array.value, Grid) and array.value.rank == 2:
            return number(array.value.width)
        owner = self.value(row)
        if node.parts[0].kind == "name" and (
            cell := self.context.find(f"{root_name(node)}.{name}")
        ):
            return cell.value  # a frame's index
        members = self._properties(owner)
        if name in members:
            found = members[name]
            return number(found) if isinstance(found, Expr) else found
        if isinstance(owner, Unit) or (isinstance(owner, Numbers) and owner.is_pixel):
            if name in ("x", "y", "dx", "dy"):
                need = "a window's pixel" if name[0] == "d" else "a block's pixel"
                raise SourceError(f"only {need} has .{name}", node.span)
            value = self.to_numbers(owner, node.span)
            return number(value.items[channel_index(name, len(value.items), node.span)])
        hint = did_you_mean(name, members) or (f"it has {', '.join(members)}" if members else None)
        raise SourceError(f"{describe(owner)} has no member '{name}'", node.span, hint=hint)

    def _properties(self, owner: Value) -> dict[str, Expr | Type]:
        match owner:
            case Grid(buffer, width, height, 0):
                sizes = {"width": width, "height": height, "channels": const(buffer.channels)}
                return {**sizes, "type": buffer.type}
            case Grid(buffer, width, height, rank):
                return {"length": width if rank == 1 else height, "type": buffer.type}
            case Box(_, x, y, width, height, _, centre):
                x, y = (centre.x + x, centre.y + y) if centre else (x, y)
                return {"x": x, "y": y, "width": width, "height": height}
            case Unit(image, x, y, offsets=offsets):
                steps = dict(zip(("dx", "dy"), offsets or (), strict=False))
                return {"x": x, "y": y, "channels": const(grid_of(image).buffer.channels), **steps}
            case Numbers(items, True):
                return {"channels": const(len(items))}
        return {}

    def channel_choice(self, node: Node, count: int) -> Expr:
        """The index in `p.C[i]`."""
        if len(node.parts) != 2:
            raise SourceError(".C takes one index", node.span)
        index = self.context.pin(self.integer(node.parts[1]), "channel")
        if index.is_const and not 0 <= index.data < count:
            raise SourceError(f"there is no channel {index.data}: this has {count}", node.span)
        message = f"there is no channel {{0}}: this has {count}"
        self.context.check((index >= 0) & (index < count), message, node.span, index)
        return index

    def array_indices(self, node: Node) -> tuple[Node, list[Node]]:
        """`a[i][j]` and `a[i, j]` as the array and its indices."""
        owner, indices = node.parts[0], list(node.parts[1:])
        cell = self.cell(owner.parts[0]) if owner.kind == "index" else None
        if cell and isinstance(cell.value, Grid) and cell.value.rank:
            return owner.parts[0], [*owner.parts[1:], *indices]
        return owner, indices

    def own_unit(self, indices: list[Node]) -> Unit | None:
        """The unit in `img[p]` or `img[tile]`."""
        cell = self.cell(indices[0]) if len(indices) == 1 else None
        unit = cell and (cell.value.tile if isinstance(cell.value, Box) else cell.value)
        return unit if isinstance(unit, Unit) else None

    def position(self, node: Node, indices: list[Node]) -> tuple[Expr, Expr]:
        if len(indices) != 2:
            for index in indices:
                self.value(index)
            hint = "img[x, y] is absolute, img[p] is at p, and p[dx, dy] is relative"
            raise SourceError("this needs two coordinates", node.span, hint=hint)
        return self.coordinate(indices[0]), self.coordinate(indices[1])

    def _index(self, node: Node) -> Value:
        if cell := self.cell(node):
            return cell.value
        base, indices = self.array_indices(node)
        if base.kind == "member" and base.value == "C":
            items = self.numbers(base.parts[0]).items
            index, chosen = self.channel_choice(node, len(items)), items[0]
            for channel in range(1, len(items)):
                chosen = select(index.eq(channel), items[channel], chosen)
            return number(chosen)
        owner = self.value(base)
        if isinstance(owner, Grid) and owner.rank:
            name = root_name(base) or "the array"
            where = self.memory.place(name, owner, list(map(self.integer, indices)), node.span)
            return number(cast(promoted(owner.buffer.type), self.memory.element(owner, *where)))
        if isinstance(owner, Grid):
            cell = self.cell(base)
            if unit := self.own_unit(indices):
                return self.memory.read_own(unit, cell or Cell("image", owner, self.context.depth))
            return self.memory.read_image(cell, owner, *self.position(node, indices))
        if isinstance(owner, Unit):
            dx, dy = self.position(node, indices)
            grid = grid_of(owner.image)
            return self.memory.read_image(owner.image, grid, owner.x + dx, owner.y + dy)
        hint = "a frame block has f[-k], st[0] and other[f]" if isinstance(owner, Frames) else None
        raise SourceError(f"{describe(owner)} cannot be indexed like this", node.span, hint=hint)


def frame_key(index: Node) -> str:
    """How a frame block's inputs are named: f[-1], st[0], other[f]."""
    if index.kind == "unary" and index.value == "-":
        return f"-{frame_key(index.parts[0])}"
    return str(index.value) if index.kind in ("number", "name") else "?"


def require_kind(value: Value, declared: str, span: Span) -> None:
    fits = {
        "image": isinstance(value, Grid) and not value.rank,
        "array": isinstance(value, Grid) and value.rank > 0,
        "pixel": isinstance(value, Unit | Numbers),
        "box": isinstance(value, Box),
        "stream": isinstance(value, Frames),
    }
    if not fits.get(declared, isinstance(value, Unit | Numbers)):
        raise SourceError(f"({declared}) is declared here, but this is {describe(value)}", span)


def operate(symbol: str, a: Numbers, b: Numbers, *, span: Span) -> Numbers:
    kind = promoted(a.type) if symbol in ("<<", ">>") else common_type(a, b)
    if symbol in ("%", "&", "|", "^", "<<", ">>") and (a.type.is_real or b.type.is_real):
        raise SourceError(f"{symbol} needs integers", span, hint="cast, as in (int)x")
    if symbol in (">", ">="):
        symbol, a, b = symbol.replace(">", "<"), b, a
    compute = functools.partial(make, _OPS[symbol])
    return channelwise(compute, span, converted(a, kind), converted(b, kind))
