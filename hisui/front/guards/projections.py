"""Minima and maxima into the elements of `blank` or `zeros` are tested here, in the call.

The 0 that an element starts from is wrong if it beats all of that element's terms. So each term
leaves a mark, the highest mark of each element is kept, and the marks are looked at afterwards.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce

from hisui.front import syntax
from hisui.front.expressions import Expressions
from hisui.front.guards.spelling import bare, spelled
from hisui.front.guards.starts import Accumulator, deciding_statement, own_block
from hisui.front.guards.variables import Write
from hisui.front.scatters import named_channels, split_channels
from hisui.front.syntax import Expression, ForEach, Statement
from hisui.front.values import Grid, ImageList, Symbol, Unit
from hisui.ir import statements as s
from hisui.ir.exprs import (
    AXES,
    FEW_CHANNELS,
    MAX_EXTENT,
    ZERO,
    Buffer,
    Expr,
    const,
    make,
    read,
    select,
)
from hisui.ir.ops import Border, Op
from hisui.ir.types import I32

_NO_TERM, _BEATEN, _COUNTS = map(const, range(3))


def may_be_beaten(symbol: Symbol, operation: str) -> bool:
    """Tell whether a variable holds zeros, in a type that has values which 0 beats."""
    grid = symbol.value
    if not (isinstance(grid, Grid) and (grid.is_zero or grid.rank)):
        return False
    return operation == "min" or grid.buffer.type.low < 0


class ProjectionWatch:
    """Follows the writes that join terms to one image or array, from the statement that makes it.

    A block that joins terms to its own pixel keeps its marks in variables, and other writes in a
    buffer for each channel. Over images, such a block may well mean 0 as a floor, so there all
    pixels share their marks, and only a result that is 0 throughout is refused.
    """

    def __init__(self, evaluator: Expressions, joins: Sequence[Accumulator], symbol: Symbol):
        assert isinstance(symbol.value, Grid)
        self._evaluator, self._context = evaluator, evaluator.context
        self._joins, self._symbol, self._grid = joins, symbol, symbol.value
        self._variables: Sequence[Expr] = ()
        self._buffers: Sequence[Buffer] = ()
        self._is_marked = False

        paths = [self._after_origin(each.write) for each in joins]
        blocks = {own_block(each.write, path) for each, path in zip(joins, paths, strict=True)}
        is_own = None not in blocks and not self._grid.rank
        is_floor = is_own and not any(map(_is_stack, self._context.visible()))
        is_local = is_own and len(blocks) == 1 and paths[0][0] in blocks and not is_floor
        self._has_variables = is_floor or is_local
        self._first, self._last = paths[0][is_local], paths[-1][is_local]

    def _after_origin(self, write: Write) -> Sequence[Statement]:
        origin = self._joins[0].variable.origin
        assert isinstance(origin, Statement)
        return [each for each in write.path if origin not in syntax.walk([each])]

    def before(self, node: Statement) -> None:
        """Add what goes before a statement: the start of the marks, or the mark of a term."""
        if node is self._first:
            self._start()
        for join in self._joins:
            if node is deciding_statement(join.write) and (self._variables or self._buffers):
                self._mark(join)

    def after(self, node: Statement) -> None:
        if node is self._last and self._is_marked:
            self._check()

    def _start(self) -> None:
        context, grid = self._context, self._grid
        count, self._is_marked = grid.buffer.channels, False
        if self._has_variables:
            self._variables = context.channel_variables("marks", I32, count)
            context.out += (s.Assign(each, _NO_TERM) for each in self._variables)
        elif count <= FEW_CHANNELS:
            self._buffers = [context.buffer("marks", I32, 1, len(grid.sizes)) for _ in range(count)]
            context.out += (s.Allocate(each, grid.sizes, zero=True) for each in self._buffers)

    def _mark(self, join: Accumulator) -> None:
        context, grid = self._context, self._grid
        element, _ = split_channels(join.write.target)
        if len(self._joins) == 1 and not self._repeats(join.write, element):
            return
        with context.capture() as steps:
            values = [self._evaluator.numbers(each) for each in join.terms]
            at = () if self._variables else self._position(element)
            channels = [ZERO] if grid.rank else self._channels(join.write.target)
        if at is None or any(len(each.items) not in (1, len(channels)) for each in values):
            return
        if join.operation == "max" and not all(
            each.type.is_real or any(item.low < 0 for item in each.items) for each in values
        ):
            return
        context.out += steps
        self._is_marked = True
        for value in values:
            for channel, term in zip(channels, value.items * len(channels), strict=False):
                zero = const(0, term.type)
                is_beaten = term < zero if join.operation == "max" else zero < term
                for index in range(grid.buffer.channels):
                    if not channel.is_const or channel.value == index:
                        mark = select(is_beaten, _BEATEN, _COUNTS)
                        self._keep(index, at, select(channel.eq(index), mark, _NO_TERM))

    def _channels(self, target: Expression) -> list[Expr]:
        return named_channels(self._evaluator, target, self._grid.buffer.channels)

    def _keep(self, channel: int, at: tuple[Expr, ...], mark: Expr) -> None:
        context = self._context
        if self._variables:
            highest = self._variables[channel]
            context.out.append(s.Assign(highest, make(Op.MAX, highest, mark)))
            return
        buffer = self._buffers[channel]
        highest = make(Op.MAX, read(buffer, at, 0, Border.CLAMP), mark)
        store = s.Store(buffer, at, (highest,), is_inside=True)
        if context.block and self._symbol.depth == 0:
            context.block.arrays.add(buffer)
            store = s.Scatter(buffer, at, (mark,), is_inside=True, op=Op.MAX, may_be_large=True)
        # A test of the buffer itself would count as a read, and make the block run in order.
        tests = ((it >= 0) & (it < size) for it, size in zip(at, self._grid.sizes, strict=True))
        context.out.append(s.If(reduce(operator.and_, tests), (store,)))

    def _position(self, element: Expression) -> tuple[Expr, ...] | None:
        """Return where a target lies, from x on; None if it has a form that is not followed."""
        evaluator, grid = self._evaluator, self._grid
        symbol = evaluator.symbol(element)
        unit = symbol.value if symbol else evaluator.unit_in_other(element)
        if isinstance(unit, Unit):
            return unit.position
        if not isinstance(element, syntax.Index):
            return None
        if not grid.rank:
            is_absolute = evaluator.symbol(element.owner) is self._symbol
            return evaluator.position(element, grid) if is_absolute else None
        _, indices = evaluator.array_indices(element)
        if len(indices) != grid.rank or any(evaluator.numbers(it).is_pixel for it in indices):
            return None
        return (*map(evaluator.coordinate, reversed(indices)), ZERO)[: len(grid.sizes)]

    def _repeats(self, write: Write, element: Expression) -> bool:
        """Tell whether an element may get several terms. With one, 0 is meant as the other."""
        indices = {spelled(bare(each)) for each in _indices(write.target)} | {spelled(element)}
        for loop in self._after_origin(write):
            if isinstance(loop, syntax.While):
                return True
            if isinstance(loop, ForEach) and loop.unit_type != "box":
                name, symbol = loop.unit.name, self._context.find(loop.unit.name)
                unit = symbol and symbol.value
                axes = AXES[: len(unit.position)] if isinstance(unit, Unit) else ()
                if not (name in indices or (axes and all(f"{name}.{e}" in indices for e in axes))):
                    return True
        return False

    def _check(self) -> None:
        context, sizes, join = self._context, self._grid.sizes, self._joins[0]
        span, is_max = join.write.target.span, join.operation == "max"
        kind, side = ("maximum", "above") if is_max else ("minimum", "below")
        message = (
            f"this {kind} starts from 0, which is {side} all its terms: first fill "
            f"'{self._symbol.name}' with one of the terms, or with 0 if that is meant"
        )
        at = tuple(context.variable("at", I32, (0, MAX_EXTENT)) for _ in sizes)
        marks = self._variables or [read(each, at, 0, Border.INSIDE) for each in self._buffers]
        checks: s.Body = tuple(s.Check(~each.eq(_BEATEN), message, span, ()) for each in marks)
        if self._buffers and not context.block and len(sizes) <= len(AXES):
            checks = (s.Stage(at, s.whole(sizes), checks, span=span),)
        elif self._buffers:
            for index, size in zip(at, sizes, strict=True):
                checks = (s.For(index, ZERO, size, checks),)
        context.out += checks


def _indices(target: Expression) -> list[Expression]:
    nodes = syntax.walk([target])
    return [index for each in nodes if isinstance(each, syntax.Index) for index in each.indices]


def _is_stack(symbol: Symbol) -> bool:
    value = symbol.value
    return isinstance(value, ImageList) or (isinstance(value, Grid) and value.kind == "volume")
