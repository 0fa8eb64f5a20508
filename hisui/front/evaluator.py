"""The checker as built-ins and statements see it: it lowers an expression to a required kind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from hisui.errors import SourceError
from hisui.front import lists, syntax
from hisui.front.context import AlignedRead, Context
from hisui.front.guards.operators import check_condition
from hisui.front.memory import Memory, coordinate, grid_of
from hisui.front.syntax import Expression
from hisui.front.values import (
    Box,
    Grid,
    ImageList,
    Numbers,
    Symbol,
    Unit,
    Value,
    as_image,
    common_type,
    describe,
    promoted,
    type_name,
)
from hisui.ir.exprs import ZERO, Expr, convert
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, F32, F64
from hisui.signature import Parameter
from vsoc.support.diagnostics import Span


class Evaluator(ABC):
    """Each method raises SourceError at the expression if that is of another kind."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.memory = Memory(context)

    @abstractmethod
    def value(self, node: Expression) -> Value:
        """Lower an expression of any kind."""

    def to_numbers(self, value: Value, span: Span) -> Numbers:
        if isinstance(value, Unit):
            pixel = self.memory.read_own(value, value.image)
            if value.centre and value.centre.beside:
                self.aligned(AlignedRead(value.image, grid_of(value.image), value, pixel, span))
            return pixel
        if not isinstance(value, Numbers):
            is_short = isinstance(value, Grid) and value.rank == 1 and value.width.high <= 4
            hint = "a colour is declared as in (pixel)red = {255, 0, 0};" if is_short else None
            if isinstance(value, Grid) and not value.rank:
                hint = "compute with its pixels in a block, as in (pixel)p@a { p = p - b[p]; }"
            problem = f"a number or a pixel is needed here, not {describe(value)}"
            raise SourceError(problem, span, hint=hint)
        return value

    def aligned(self, read: AlignedRead) -> Numbers:
        """Return the pixel, and have the image's size checked before the block."""
        if self.context.block and not read.grid.is_border_set:
            self.context.block.aligned_reads.append(read)
        return read.value

    def numbers(self, node: Expression) -> Numbers:
        """Lower a number or a pixel value."""
        return self.to_numbers(self.operand(node), node.span)

    def operand(self, node: Expression) -> Value:
        """Lower an expression in a place where `{a, b, c}` is a pixel value, and no array."""
        node = syntax.unbracketed(node)
        if not isinstance(node, syntax.ListLiteral):
            return self.value(node)
        return self.pixel_literal(node, is_stored_by_channel=False)

    def argument(self, node: Expression, parameters: Sequence[Parameter]) -> Value:
        """Lower a value for the first of these parameters, if there is one."""
        is_pixel = bool(parameters) and parameters[0].type == "pixel"
        return self.operand(node) if is_pixel else self.value(node)

    def pixel_literal(self, node: syntax.ListLiteral, *, is_stored_by_channel: bool) -> Numbers:
        """Lower `{a, b, c}` as the channels of a pixel."""
        values = [self.scalar(item) for item in node.items]
        kind = common_type(*values)
        items = [each.items[0] for each in values]
        float_could_round = all(item.is_const for item in items) or any(
            not item.type.is_real and max(-item.low, item.high) > 1 << 24 for item in items
        )
        if kind is F32 and float_could_round and is_stored_by_channel:
            kind = F64  # each goes to its own channel, so none may narrow another
        quotient = next((each.quotient for each in values if each.quotient), None)
        if is_stored_by_channel:  # only the image's type says whether a quotient becomes a real
            values = [replace(each, quotient=None) for each in values]
        channels = tuple(each.as_type(kind)[0] for each in values)
        return Numbers(channels, is_pixel=True, quotient=quotient)

    def scalar(self, node: Expression, hint: str = "pick a channel, as in p.R") -> Numbers:
        """Lower a number, or a pixel of one channel."""
        value = self.numbers(node)
        if len(value.items) > 1:
            raise SourceError(
                f"one number is needed here, not {describe(value)}", node.span, hint=hint
            )
        return replace(value, is_pixel=False, is_variable=False, slot=None)

    def integer(self, node: Expression) -> Expr:
        return self._as_integers(self.scalar(node), node).items[0]

    def integers(self, node: Expression) -> Numbers:
        """Lower an integer, or a pixel value of several."""
        return self._as_integers(self.numbers(node), node)

    def _as_integers(self, value: Numbers, node: Expression) -> Numbers:
        if value.type.is_real:
            problem = f"an integer is needed here, not a {type_name(value.type)}"
            raise SourceError(problem, node.span, hint="cast it, as in (int)x")
        items = tuple(convert(Op.SAT, promoted(value.type), each) for each in value.items)
        return Numbers(items, is_pixel=len(items) > 1)

    def coordinate(self, node: Expression) -> Expr:
        return coordinate(self.integer(node))

    def condition(self, node: Expression) -> Expr:
        hint = (
            "pixels are compared channel by channel: with c = p == q; "
            "test c.R && c.G && c.B for all, or c.R || c.G || c.B for any"
        )
        check_condition(node, value := self.scalar(node, hint))
        return value.as_type(BOOL)[0]

    def symbol(self, node: Expression) -> Symbol | None:
        """Return the variable that the expression names, if it is no more than that."""
        if isinstance(node, syntax.Name):
            return self.context.find(node.name)
        if isinstance(node, syntax.Parenthesised):
            return self.symbol(node.inner)
        if isinstance(node, syntax.Cast):
            return self.symbol(node.operand)
        if not isinstance(node, syntax.Index):
            return None
        owner = self.context.find(node.owner.name) if isinstance(node.owner, syntax.Name) else None
        if owner and isinstance(owner.value, ImageList):
            return lists.item_of(self.context, owner, self.item_index(node, owner.value))
        return self.context.find(tap) if (tap := tap_name(node)) else None

    def item_index(self, node: syntax.Index, owner: ImageList) -> int:
        """Lower the index in `l[i]`, which is a constant."""
        if len(node.indices) != 1:
            raise SourceError("a list takes one index", node.span, hint="a pixel is l[i][x, y]")
        (index,) = node.indices
        return lists.checked_index(self.context, self.integer(index), owner, index.span)

    def unit_in_other(self, node: Expression) -> Unit | None:
        """Return `other[p]` as a pixel of that image, which has neighbours and is read-only."""
        if isinstance(node, syntax.Index):
            image = self.symbol(node.owner)
            grid = image.value if image else None
            if image and isinstance(grid, Grid) and not grid.rank:
                unit = self.own_unit(node.indices, grid)
                return Unit(image, unit.position, may_write=False, beside=unit) if unit else None
        return None

    @abstractmethod
    def own_unit(self, indices: Sequence[Expression], grid: Grid) -> Unit | None:
        """Return the unit in `img[p]` or `img[tile]`."""

    def image(self, node: Expression) -> tuple[Symbol | None, Grid]:
        grid = as_image(self.value(node), node.span)
        return self.symbol(node), grid

    def named_image(self, node: Expression) -> tuple[Symbol, Grid]:
        """Lower an image, and give it a variable if it has none."""
        symbol, grid = self.image(node)
        return symbol or Symbol("the image", grid, self.context.depth), grid

    def to_area(self, value: Value, node: Expression) -> Box:
        """Return the value of that expression as a box. An image is a box over all of itself."""
        if isinstance(value, Box):
            return value
        if not isinstance(value, Grid) or value.rank:
            raise SourceError(f"an image or a box is needed here, not {describe(value)}", node.span)
        symbol = self.symbol(node) or Symbol("image", value, self.context.depth)
        return Box(symbol, tuple(ZERO for _ in value.sizes), value.sizes, cut_to=value.sizes)

    def area(self, node: Expression) -> Box:
        return self.to_area(self.value(node), node)


def tap_name(node: syntax.Index | syntax.Member) -> str | None:
    """Return the name of the input that `f[-1]`, `st[0]`, `other[f]` or `f.index` would be.

    A fragment of a stream function takes each of those as an input, named by its spelling.
    """
    if not isinstance(node.owner, syntax.Name):
        return None
    if isinstance(node, syntax.Member):
        return f"{node.owner.name}.{node.name}"
    return f"{node.owner.name}[{_spelling(node.indices[0])}]" if len(node.indices) == 1 else None


def _spelling(index: Expression) -> str:
    match index:
        case syntax.Name(name=name):
            return name
        case syntax.Integer(value=value):
            return str(value)
        case syntax.Unary(operator="-", operand=operand):
            return f"-{_spelling(operand)}"
    return "?"
