"""Expressions are checked and lowered to values."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import add

from hisui.errors import SourceError
from hisui.front import arrays, builtins, foreign, lists, syntax
from hisui.front.bit_patterns import apply_with_past
from hisui.front.calls import TooLarge
from hisui.front.channels import chosen_channel
from hisui.front.context import AlignedRead, Context
from hisui.front.evaluator import Evaluator, tap_name
from hisui.front.guards.operators import check_condition, check_operands, is_truth
from hisui.front.guards.spelling import spelled
from hisui.front.long_overflow import noted
from hisui.front.memory import coordinate, grid_of, pixel_value
from hisui.front.operators import apply_op, apply_operator
from hisui.front.overflow import checked
from hisui.front.syntax import Expression
from hisui.front.values import (
    BORDERS,
    DIRECTIONS,
    SCALAR_TYPES,
    TYPE_NAMES,
    Box,
    Grid,
    ImageList,
    Numbers,
    Past,
    StreamValue,
    Symbol,
    Unit,
    Unset,
    Value,
    array_type,
    channel_index,
    channelwise,
    common_type,
    converted,
    describe,
    number,
    operand_type,
    promoted,
    require_kind,
)
from hisui.ir import statements as s
from hisui.ir.exprs import AXES, FALSE, MAX_CHANNELS, TRUE, Expr, cast, const, extent_name, select
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, F32, I32, I64, U64, Type
from hisui.signature import LISTS, RASTERS
from vsoc.support.diagnostics import Span, did_you_mean

PREDEFINED: dict[str, Value] = {
    "pi": Numbers((const(math.pi, F32),), literal=math.pi),
    "true": number(TRUE),
    "false": number(FALSE),
    **TYPE_NAMES,
    **{word: word for word in (*BORDERS, *DIRECTIONS)},
}


Inline = Callable[[syntax.Call, list[Value]], list[Value]]
"""Lowers a call of one of the program's own functions, and returns its outputs."""


def _by_extent_name(sizes: Sequence[Expr]) -> dict[str, Expr]:
    return {extent_name(axis): size for axis, size in enumerate(sizes)}


class Expressions(Evaluator):
    """Lowers each kind of expression."""

    def __init__(self, context: Context, inline: Inline) -> None:
        super().__init__(context)
        self._inline = inline

    def value(self, node: Expression) -> Value:
        match node:
            case syntax.Name():
                return self._name(node)
            case syntax.Integer(value=integer):
                literal = const(integer, next(e for e in (I32, I64, U64) if integer <= e.high))
                is_mask = literal.type is I64 and spelled(node).lower().startswith("0x")
                return Numbers((literal,), past=Past.PACKED if is_mask else Past.NONE)
            case syntax.Binary():
                return self._binary(node)
            case syntax.Index():
                return self._index(node)
            case syntax.Member():
                return self._member(node)
            case syntax.Parenthesised():
                return self.value(node.inner)
            case syntax.Real(value=real):
                return Numbers((const(real, F32),), literal=real)
            case syntax.Call():
                return self._call(node)
            case syntax.Unary():
                return self._unary(node)
            case syntax.Cast():
                return self._cast(node)
            case syntax.Conditional():
                return self._conditional(node)
            case syntax.Text():
                raise SourceError("text stands only as the message of an assert()", node.span)
            case syntax.Swizzle():
                return self._swizzle(node)
            case syntax.ListLiteral() if self._holds_images(node):
                return self._list(node)
            case syntax.ListLiteral():
                return self._array(node)
        raise AssertionError(f"{type(node).__name__} is no expression")

    # ---- Leaves ----

    def _name(self, node: syntax.Name) -> Value:
        if symbol := self.context.find(node.name):
            if isinstance(symbol.value, Unset):
                example = "blank(...)" if symbol.value.type in RASTERS else "zeros(...)"
                example = "0" if symbol.value.type == "pixel" else example
                example = "list(n)" if symbol.value.type in LISTS else example
                hint = f"give it one first, as in {symbol.name} = {example};"
                raise SourceError(f"'{symbol.name}' has no value yet", node.span, hint=hint)
            return symbol.value
        if node.name in PREDEFINED:
            return PREDEFINED[node.name]
        known = [*(symbol.name for symbol in self.context.visible()), *PREDEFINED]
        raise SourceError(
            f"unknown name '{node.name}'", node.span, hint=did_you_mean(node.name, known)
        )

    def _array(self, node: syntax.ListLiteral) -> Grid:
        """Lower `{...}` as an array. One of constants becomes a table."""

        def items_of(each: Expression) -> Sequence[Expression] | None:
            return each.items if isinstance(each, syntax.ListLiteral) else None

        root: Expression = node
        shape, leaves = arrays.flattened(root, items_of, node.span)
        values = list(map(self.scalar, leaves))
        kind = array_type(*values)
        items = [checked(self.context, each, kind, "an element", node.span)[0] for each in values]
        return arrays.literal(self.context, shape, items)

    def _holds_images(self, node: syntax.ListLiteral) -> bool:
        taps = (
            self.context.find(tap_name(it) or "")
            for it in node.items
            if isinstance(it, syntax.Index)
        )
        return any(taps) or lists.is_list_literal(self.context, node)

    def _list(self, node: syntax.ListLiteral) -> ImageList:
        self.context.refuse_in_block("a list cannot be made", node.span)
        lists.checked_length(self.context, const(len(node.items)), node.span)
        return ImageList(tuple(lists.as_item(self.value(each), each.span) for each in node.items))

    # ---- Operators ----

    def _cast(self, node: syntax.Cast) -> Value:
        if node.type in SCALAR_TYPES:
            return converted(self.numbers(node.operand), SCALAR_TYPES[node.type])
        value = (self.operand if node.type == "pixel" else self.value)(node.operand)
        require_kind(value, node.type, node.span)
        return value

    def _unary(self, node: syntax.Unary) -> Value:
        value = self.numbers(node.operand)
        if node.operator == "!" or (node.operator == "~" and is_truth(value)):
            return channelwise(lambda a: ~a, node.span, converted(value, BOOL))
        if node.operator == "~" and value.type.is_real:
            raise SourceError("~ needs an integer", node.span)
        if node.operator == "+":
            return value
        if node.operator == "~":
            return apply_op(Op.NOT, operand_type(value.type), node.span, value)
        result = apply_op(Op.NEG, operand_type(value.type), node.span, value)
        return replace(result, quotient=value.quotient)

    def _binary(self, last: syntax.Binary) -> Value:
        operations = [last]  # a long sum is walked, not recursed
        while isinstance(first := operations[-1].left, syntax.Binary):
            operations.append(first)
        value = self.operand(first)
        for node in reversed(operations):
            operator = node.operator
            if operator in ("&&", "||"):
                test = converted(self.to_numbers(value, node.span), BOOL)
                value = self._logical(test, node)
                continue
            other = self.operand(node.right)
            if isinstance(value, Type) and isinstance(other, Type) and operator in ("==", "!="):
                value = number(const((value is other) == (operator == "=="), BOOL))
            elif operator in ("==", "!=") and _are_borders(value, other):
                value = number(const((value == other) == (operator == "=="), BOOL))
            else:
                left, right = (self.to_numbers(each, node.span) for each in (value, other))
                check_operands(node, left, right)
                value = self.apply(operator, left, right, node.span)
        return value

    def apply(self, operator: str, left: Numbers, right: Numbers, span: Span) -> Numbers:
        """Apply a binary operator of the program, other than && and ||."""
        result = apply_with_past(self.context.findings, operator, left, right, span)
        return noted(self.context, operator, left, right, result, span)

    def _logical(self, left: Numbers, node: syntax.Binary) -> Numbers:
        right = functools.partial(self._truth, node.right)
        if node.operator == "&&":
            return self._choose(left, right, lambda: left, node.span)
        return self._choose(left, lambda: left, right, node.span)

    def _truth(self, node: Expression) -> Numbers:
        check_condition(node, value := self.numbers(node))
        return converted(value, BOOL)

    def _conditional(self, node: syntax.Conditional) -> Value:
        then, otherwise = (functools.partial(self.numbers, e) for e in (node.then, node.otherwise))
        test = self._truth(node.condition)
        if test.items[0].is_const and not test.is_pixel:
            is_first = bool(test.items[0].value)
            arm = node.then if is_first else node.otherwise
            if isinstance(value := self.operand(arm), Grid | ImageList):
                return value
            taken = functools.partial(self.to_numbers, value, arm.span)
            then, otherwise = (taken, otherwise) if is_first else (then, taken)
        return self._choose(test, then, otherwise, node.span, type_from_both=True)

    def _choose(
        self,
        test: Numbers,
        first: Callable[[], Numbers],
        second: Callable[[], Numbers],
        span: Span,
        type_from_both: bool = False,
    ) -> Numbers:
        """Select an arm. What it checks or calls happens only if it is taken.

        With `both`, an arm that a constant rules out still has a say in the result's type.
        """
        context, arms, bodies = self.context, [], []
        if test.items[0].is_const and not test.is_pixel:
            taken, skipped = (first, second) if test.items[0].value else (second, first)
            value = taken()
            other = self._lower_for_type(skipped) if type_from_both else None
            if other is None or value.type is other.type:
                return value
            return converted(value, common_type(value, other))
        for evaluate in (first, second):
            with context.capture() as body:
                arms.append(evaluate())
            bodies.append(body)
        kind = BOOL if all(arm.type is BOOL for arm in arms) else common_type(*arms)
        quotient = None if kind.is_real else arms[0].quotient or arms[1].quotient
        past = arms[0].past | arms[1].past
        arms = [converted(arm, kind) for arm in arms]
        result = replace(channelwise(select, span, test, *arms), quotient=quotient, past=past)
        if not any(bodies) or len(test.items) > 1:
            context.out += [*bodies[0], *bodies[1]]
            return result
        targets = tuple(context.variable("chosen", kind) for _ in result.items)
        for arm, body in zip(arms, bodies, strict=True):
            body += map(s.Assign, targets, arm.items * (len(targets) // len(arm.items)))
        context.out.append(s.If(test.items[0], *map(tuple, bodies)))
        return replace(result, items=targets)

    def _lower_for_type(self, arm: Callable[[], Numbers]) -> Numbers | None:
        """Lower an arm only for its type, or return None if it does not suit these arguments."""
        context = self.context
        out, calls, scopes = context.out, len(context.calls), len(context.calls[-1].scopes)
        wanted_only_type, context.wants_only_type, context.out = context.wants_only_type, True, []
        try:
            return arm()
        except TooLarge:
            raise
        except SourceError:
            return None
        finally:
            context.out, context.wants_only_type = out, wanted_only_type
            del context.calls[calls:], context.calls[-1].scopes[scopes:]

    def _call(self, node: syntax.Call) -> Value:
        name = node.function
        function = self.context.module.functions.get(name)
        if function is None:
            return builtins.call(self, node)
        if len(function.outputs) != 1:
            advice = f"write inputs > {name} > outputs;"
            raise SourceError(f"'{name}' has several outputs", node.span, hint=advice)
        inputs = function.inputs
        arguments = [self.argument(each, inputs[at:]) for at, each in enumerate(node.arguments)]
        return self._inline(node, arguments)[0]

    # ---- Members and indices ----

    def _swizzle(self, node: syntax.Swizzle) -> Value:
        value = self.numbers(node.owner)
        indices = (channel_index(name, len(value.items), node.span) for name in node.channels)
        return Numbers(tuple(value.items[index] for index in indices), is_pixel=True)

    def _member(self, node: syntax.Member) -> Value:
        name = node.name
        if name == "length" and isinstance(node.owner, syntax.Index):
            base, indices = self.array_indices(node.owner)
            array = self.symbol(base)
            if array and isinstance(array.value, Grid) and len(indices) < array.value.rank:
                return number(array.value.shape[len(indices)])
            if array and isinstance(array.value, Grid) and len(indices) == array.value.rank:
                problem = (
                    f"'{array.name}' needs {len(indices) + 1} axes here, but has {len(indices)}"
                )
                raise SourceError(problem, node.span)
        owner = self.value(node.owner)
        if (tap := tap_name(node)) and (symbol := self.context.find(tap)):
            return symbol.value
        members = self._properties(owner)
        if name in members:
            found = members[name]
            return number(found) if isinstance(found, Expr) else found
        if isinstance(owner, Numbers) and owner.is_variable and name == "V":
            owner = replace(owner, is_pixel=True)  # as `s = 0; s += q` leaves it for a grey q
        if isinstance(owner, Unit) or (isinstance(owner, Numbers) and owner.is_pixel):
            if isinstance(owner, Unit) and name in ("z", "dz") and "z" not in members:
                raise SourceError(f"only a volume's pixel has .{name}", node.span)
            if name in ("x", "y", "z", "dx", "dy", "dz"):
                need = "a window's pixel" if name[0] == "d" else "a block's pixel"
                raise SourceError(f"only {need} has .{name}", node.span)
            value = self.to_numbers(owner, node.span)
            return number(value.items[channel_index(name, len(value.items), node.span)])
        hint = did_you_mean(name, members) or (f"it has {', '.join(members)}" if members else None)
        hint = foreign.member_hint(name) or hint
        raise SourceError(f"{describe(owner)} has no member '{name}'", node.span, hint=hint)

    def _properties(self, owner: Value) -> dict[str, Expr | Type | str]:
        """Return the members of a value, apart from its channels."""
        match owner:
            case Grid(buffer, rank=0):
                sizes = {**_by_extent_name(owner.sizes), "channels": const(buffer.channels)}
                border = owner.border.value if owner.outside is None else owner.outside
                return {**sizes, "type": buffer.type, "border": border}
            case Grid(buffer):
                return {"length": owner.shape[0], "type": buffer.type}
            case Box(_, starts, _, _, centre):
                corner = map(add, centre.position, starts) if centre else starts
                return {**dict(zip(AXES, corner, strict=False)), **_by_extent_name(owner.sizes)}
            case Unit(image, position, offsets=offsets):
                steps = {f"d{axis}": step for axis, step in zip(AXES, offsets or (), strict=False)}
                channels = const(grid_of(image).buffer.channels)
                return {**dict(zip(AXES, position, strict=False)), "channels": channels, **steps}
            case ImageList(items):
                return {"length": const(len(items))}
            case Numbers(items, True):
                return {"channels": const(len(items))}
        return {}

    def channel_subscript(self, node: syntax.Index, count: int) -> Expr:
        """Lower and check the index in `p.C[i]`."""
        if len(node.indices) != 1:
            raise SourceError(".C takes one index", node.span)
        index = self.context.temporary(self.integer(node.indices[0]), "channel")
        if index.is_const and not 0 <= index.value < count:
            raise SourceError(f"there is no channel {index.value}: this has {count}", node.span)
        message = f"there is no channel {{0}}: this has {count}"
        self.context.check((index >= 0) & (index < count), message, node.span, index)
        return index

    def array_indices(self, node: syntax.Index) -> tuple[Expression, Sequence[Expression]]:
        """Split `a[i][j]` or `a[i, j]` into the array and its indices."""
        base, indices = node.owner, node.indices
        while isinstance(base, syntax.Index):
            indices, base = (*base.indices, *indices), base.owner
            symbol = self.symbol(base)
            if symbol and isinstance(symbol.value, Grid) and symbol.value.rank:
                return base, indices
        return node.owner, node.indices

    def own_unit(self, indices: Sequence[Expression], grid: Grid) -> Unit | None:
        """Return the unit in `img[p]` or `img[tile]`, which must have the axes of the grid."""
        symbol = self.symbol(indices[0]) if len(indices) == 1 else None
        unit = symbol and (symbol.value.tile if isinstance(symbol.value, Box) else symbol.value)
        if not (symbol and isinstance(unit, Unit)):
            return None
        if len(unit.position) != len(grid.sizes):
            name, home = symbol.name, describe(unit.image.value)
            z = ", z" if grid.depth else ""
            raise SourceError(
                f"'{name}' lies in {home}, so it is no position in {describe(grid)}",
                indices[0].span,
                hint=f"give the coordinates, as in [{name}.x, {name}.y{z}]",
            )
        return unit

    def position(self, node: syntax.Index, grid: Grid) -> tuple[Expr, ...]:
        """Lower the coordinates in `img[x, y]` or `p[dx, dy]`, one for each of the grid's axes."""
        return tuple(map(coordinate, self._coordinates(node, grid)))

    def _coordinates(self, node: syntax.Index, grid: Grid) -> tuple[Expr, ...]:
        indices = node.indices
        if len(indices) == len(grid.sizes):
            return tuple(map(self.integer, indices))
        for index in indices:
            self.value(index)
        if grid.depth:
            hint = "v[x, y, z] is absolute, v[p] is at p, and p[dx, dy, dz] is relative"
            raise SourceError("a volume needs three coordinates", node.span, hint=hint)
        hint = "img[x, y] is absolute, img[p] is at p, and p[dx, dy] is relative"
        raise SourceError("this needs two coordinates", node.span, hint=hint)

    def _look_up(
        self, name: str, array: Grid, indices: Sequence[Expression], span: Span
    ) -> Numbers:
        """Read an array. An index of several channels gives an element for each."""

        def element(*at: Expr) -> Expr:
            where = self.memory.checked_position(name, array, list(at), span)
            return cast(promoted(array.buffer.type), self.memory.element(array, *where))

        return channelwise(element, span, *map(self.integers, indices))

    def row(self, node: syntax.Index, channels: Callable[[], int] | None = None) -> Numbers | None:
        """Lower `palette[i]` as a pixel value, or return None if it is no row of an array.

        `channels` tells how many are needed, if the rows' length is not a constant.
        """
        base, indices = self.array_indices(node)
        symbol = None if self.symbol(node) else self.symbol(base)  # f[-1] is a frame
        array = symbol.value if symbol else None
        if not (symbol and indices and isinstance(array, Grid) and array.rank == len(indices) + 1):
            return None
        count = array.width.value if array.width.is_const else channels() if channels else 0
        if not 1 < count <= MAX_CHANNELS:
            return None
        message = f"the rows of '{symbol.name}' have {{0}} value(s), but the pixel has {count}"
        self.context.check(array.width.eq(count), message, node.span, array.width)
        at = [*map(self.integer, indices), const(0)]
        _, *outer = self.memory.checked_position(symbol.name, array, at, node.span)
        items = (self.memory.element(array, const(x), *outer) for x in range(count))
        return pixel_value(tuple(items))

    def _index(self, node: syntax.Index) -> Value:
        if symbol := self.symbol(node):
            return lists.given(symbol.value, symbol.name, node.span)
        base, indices = self.array_indices(node)
        if isinstance(base, syntax.Member) and base.name == "C":
            items = self.numbers(base.owner).items
            index = self.channel_subscript(node, len(items))
            return number(chosen_channel(self.context, index, items))
        owner = self.unit_in_other(base) or self.value(base)
        if isinstance(owner, ImageList):
            item = self.item_index(node, owner)
            return lists.given(owner.items[item], f"item {item}", node.span)
        if isinstance(owner, Grid) and owner.rank:
            name = syntax.root_name(base) or "the array"
            return self.row(node) or self._look_up(name, owner, indices, node.span)
        if isinstance(owner, Grid):
            symbol = self.symbol(base)
            if unit := self.own_unit(indices, owner):
                symbol = symbol or Symbol("image", owner, self.context.depth)
                pixel = self.memory.read_own(unit, symbol)
                return self.aligned(AlignedRead(symbol, owner, unit, pixel, node.span))
            return self.memory.read_image(symbol, owner, *self.position(node, owner))
        if isinstance(owner, Unit):
            grid = grid_of(owner.image)
            steps = self._coordinates(node, grid)
            moved = (
                apply_operator("+", number(start), number(step), span=node.span)
                for start, step in zip(owner.position, steps, strict=True)
            )
            at = (coordinate(each.items[0]) for each in moved)
            pixel = self.memory.read_image(owner.image, grid, *at)
            if isinstance(base, syntax.Index) and (unit := self.own_unit(base.indices, grid)):
                return self.aligned(AlignedRead(owner.image, grid, unit, pixel, node.span))
            return pixel
        hint = (
            "a frame block has f[-k], st[0] and other[f]"
            if isinstance(owner, StreamValue)
            else None
        )
        raise SourceError(f"{describe(owner)} cannot be indexed like this", node.span, hint=hint)


def _are_borders(*values: Value) -> bool:
    """Tell whether a border's rule is compared with another, or with a number."""
    rules = [each for each in values if each in BORDERS]
    return bool(rules) and all(each in rules or isinstance(each, Numbers) for each in values)
