"""The checker as built-ins and statements see it: it lowers an expression to a required kind."""

from __future__ import annotations

from abc import ABC, abstractmethod

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.context import Context
from hisui.front.guards.operators import check_condition
from hisui.front.memory import Memory, coordinate
from hisui.front.syntax import Expression
from hisui.front.values import (
    Box,
    Grid,
    Numbers,
    Symbol,
    Unit,
    Value,
    as_image,
    describe,
    promoted,
    type_name,
)
from hisui.ir.exprs import ZERO, Expr
from hisui.ir.types import BOOL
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
            return self.memory.read_own(value, value.image)
        if not isinstance(value, Numbers):
            raise SourceError(f"a number or a pixel is needed here, not {describe(value)}", span)
        return value

    def numbers(self, node: Expression) -> Numbers:
        """Lower a number or a pixel value."""
        return self.to_numbers(self.value(node), node.span)

    def scalar(self, node: Expression) -> Numbers:
        """Lower a number, or a pixel of one channel."""
        value = self.numbers(node)
        if len(value.items) > 1:
            hint = "pick a channel, as in p.R"
            raise SourceError(
                f"one number is needed here, not {describe(value)}", node.span, hint=hint
            )
        return Numbers(value.items, literal=value.literal)

    def integer(self, node: Expression) -> Expr:
        value = self.scalar(node)
        if value.type.is_real:
            problem = f"an integer is needed here, not a {type_name(value.type)}"
            raise SourceError(problem, node.span, hint="cast it, as in (int)x")
        return value.as_type(promoted(value.type))[0]

    def coordinate(self, node: Expression) -> Expr:
        return coordinate(self.integer(node))

    def condition(self, node: Expression) -> Expr:
        check_condition(node, value := self.scalar(node))
        return value.as_type(BOOL)[0]

    def symbol(self, node: Expression) -> Symbol | None:
        """Return the variable that the expression names, if it is no more than that."""
        if isinstance(node, syntax.Name):
            return self.context.find(node.name)
        if isinstance(node, syntax.Parenthesised):
            return self.symbol(node.inner)
        if isinstance(node, syntax.Cast):
            return self.symbol(node.operand)
        if isinstance(node, syntax.Index) and (tap := tap_name(node)):
            return self.context.find(tap)
        return None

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
