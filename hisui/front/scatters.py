"""Scatters, such as `img[x, y] += e` in a pixel or tile block, are lowered here.

The units never touch the image. Each channel's terms go to a tally of the image's size, in which
nothing saturates and integers may come in any order: sums are longs or doubles, and extremes are
integer keys. A map after the block joins the tallies to the pixels. The tallies of an image of many
channels are stacked in one buffer, whose last axis is the channel.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace
from functools import reduce
from typing import NamedTuple

from hisui.analysis.recurrences import identity
from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.context import OpenBlock, Tally
from hisui.front.expressions import Expressions
from hisui.front.memory import grid_of
from hisui.front.order_keys import from_key, key_type, to_key
from hisui.front.overflow import fits
from hisui.front.syntax import Expression, unbracketed
from hisui.front.values import Grid, Numbers, Symbol, Unit, channel_index, promoted
from hisui.ir import statements as s
from hisui.ir.exprs import (
    AXES,
    FEW_CHANNELS,
    MAX_EXTENT,
    ZERO,
    Expr,
    cast,
    const,
    convert,
    make,
    read,
    select,
)
from hisui.ir.ops import Border, Op
from hisui.ir.types import F64, I32, I64, Type
from vsoc.support.diagnostics import Diagnostic, Span

_EXTREMES = {"min": Op.MIN, "max": Op.MAX}


class _Term(NamedTuple):
    node: Expression
    is_subtracted: bool = False


class Scatters:
    """Lowers the scatters of a block, and what must run before and after it."""

    def __init__(self, evaluator: Expressions) -> None:
        self.evaluator, self.context, self.memory = evaluator, evaluator.context, evaluator.memory

    # ---- In the block ----

    def run(self, node: syntax.Assign) -> bool:
        """Lower an assignment if it is a scatter, and tell whether it is."""
        pixel, _ = split_channels(node.target)
        if not self.context.block or not isinstance(pixel, syntax.Index):
            return False
        update = self._update(node)
        if not (update and (destination := self._destination(pixel))):
            return False
        (op, terms), (symbol, position) = update, destination
        if symbol.is_constant:
            raise SourceError(f"'{symbol.name}' cannot be changed", node.span)
        at = tuple(self.context.temporary(each, "at") for each in position)
        channels = named_channels(self.evaluator, node.target, grid_of(symbol).buffer.channels)
        values = [self._values(each.node, len(channels)) for each in terms]
        self.memory.check_inside(symbol, grid_of(symbol).buffer, at, node.target.span)
        for term, items in zip(terms, values, strict=True):
            for channel, item in zip(channels, items, strict=True):
                value = _prepared(op, item, grid_of(symbol).buffer.type)
                self._add(
                    symbol, at, channel, op, -value if term.is_subtracted else value, node.span
                )
        return True

    def _add(
        self, symbol: Symbol, at: tuple[Expr, ...], channel: Expr, op: Op, term: Expr, span: Span
    ) -> None:
        """Add the scatter of one term to the tally of a channel, whose index has been checked."""
        count, out = grid_of(symbol).buffer.channels, self.context.out
        possible = range(max(channel.low, 0), min(channel.high + 1, count))
        for index in possible:
            buffer = self._tally(symbol, index, op, term, span).buffer
            place = (*at, cast(I32, channel))[: buffer.rank]
            scatter = s.Scatter(buffer, place, (term,), is_inside=True, op=op, may_be_large=True)
            if buffer.rank == len(at):
                out.append(scatter if channel.is_const else s.If(channel.eq(index), (scatter,)))
            elif index == possible[-1]:
                out.append(scatter)

    def _update(self, node: syntax.Assign) -> tuple[Op, list[_Term]] | None:
        """Return the operation and the terms, if the assignment only joins those to its target."""
        value = unbracketed(node.value)
        if node.operator:
            is_sum = node.operator in ("+", "-")
            return (Op.ADD, [_Term(value, node.operator == "-")]) if is_sum else None
        if isinstance(value, syntax.Call) and value.function in _EXTREMES:
            if value.function in self.context.module.functions:
                return None
            op, terms = _EXTREMES[value.function], list(map(_Term, value.arguments))
        else:
            op, terms = Op.ADD, []
            while isinstance(value, syntax.Binary) and value.operator in ("+", "-"):
                terms.insert(0, _Term(value.right, value.operator == "-"))
                value = value.left
            terms.insert(0, _Term(value))
        target = self._spelling(node.target)
        others = [
            e for e in terms if e.is_subtracted or self._spelling(unbracketed(e.node)) != target
        ]
        return (op, others) if others and len(others) == len(terms) - 1 else None

    def _spelling(self, node: Expression) -> list[object]:
        """Return an expression without its spans. `a[x, y].V` of a grey image is `a[x, y]`."""
        match node:
            case syntax.Member(name="V", owner=syntax.Index(owner=image) as pixel):
                symbol = self.evaluator.symbol(image)
                if symbol and isinstance(symbol.value, Grid) and symbol.value.buffer.channels == 1:
                    node = pixel
        return list(_without_spans(node))

    def _destination(self, pixel: syntax.Index) -> tuple[Symbol, Sequence[Expr]] | None:
        """Return the image and the position, unless that is the unit's own or no pixel's."""
        evaluator, symbol = self.evaluator, self.evaluator.symbol(pixel.owner)
        owner = symbol.value if symbol else evaluator.unit_in_other(pixel.owner)
        if isinstance(owner, Unit):
            offsets = evaluator.position(pixel, grid_of(owner.image))
            return owner.image, tuple(map(operator.add, owner.position, offsets))
        if not (symbol and isinstance(owner, Grid)) or owner.rank:
            return None
        if unit := evaluator.own_unit(pixel.indices, owner):
            return None if unit.may_write else (symbol, unit.position)
        return symbol, evaluator.position(pixel, owner)

    def _values(self, node: Expression, count: int) -> list[Numbers]:
        """Lower a term for each of that many channels. Those of `{a, b}` keep their own types."""
        if isinstance(node, syntax.ListLiteral):
            values = [self.evaluator.scalar(item) for item in node.items]
        else:
            value = self.evaluator.numbers(node)
            channels = (
                replace(value, items=(each,), is_pixel=False, powers=value.powers[at : at + 1])
                for at, each in enumerate(value.items)
            )
            values = list(channels) if value.is_pixel else [value] * count
        if len(values) != count:
            raise SourceError(f"unequal channel counts: {len(values)} and {count}", node.span)
        return values

    def _tally(self, symbol: Symbol, channel: int, op: Op, term: Expr, span: Span) -> Tally:
        """Return the tally that takes such a term, which the first of them makes."""
        block, grid = self.context.block, grid_of(symbol)
        assert block is not None
        tallies = block.tallies.setdefault(symbol, [])
        for each in (each for each in tallies if each.channel == channel):
            if each.op != op:
                raise SourceError(
                    f"this scatters into '{symbol.name}' by {op}, and its block also by {each.op}",
                    span,
                    notes=[Diagnostic(f"this is the scatter by {each.op}", each.span)],
                    hint="use another channel, or a block for each",
                )
            if each.buffer.type is term.type:
                return each
        is_stacked = grid.buffer.channels > FEW_CHANNELS
        alike = [
            e.buffer for e in tallies if is_stacked and (e.op, e.buffer.type) == (op, term.type)
        ]
        rank = grid.buffer.rank + is_stacked
        buffer = alike[0] if alike else self.context.buffer(symbol.name, term.type, 1, rank)
        block.arrays.add(buffer)
        tallies.append(Tally(buffer, channel, op, span))
        return tallies[-1]

    # ---- Around the block ----

    def start(self, block: OpenBlock) -> None:
        """Check a block whose body has been lowered, and add the making of its tallies."""
        for symbol, tallies in block.tallies.items():
            _refuse_other_uses(block, symbol)
            for each in {each.buffer: each for each in tallies}.values():
                self._allocate(each, grid_of(symbol))

    def finish(self, block: OpenBlock) -> None:
        """Add the maps that join a block's tallies to their images."""
        for symbol, tallies in block.tallies.items():
            self._join(symbol, tallies)

    def _allocate(self, tally: Tally, grid: Grid) -> None:
        context, buffer, start = self.context, tally.buffer, identity(tally.op, tally.buffer.type)
        layers = (const(grid.buffer.channels),) if buffer.rank > grid.buffer.rank else ()
        if layers:
            rows = reduce(operator.mul, (cast(I64, each) for each in (*grid.sizes[1:], *layers)))
            message = f"a scatter's image has at most {MAX_EXTENT} rows in all channels, not {{0}}"
            context.check(rows <= MAX_EXTENT, message, tally.span, rows)
        context.out.append(s.Allocate(buffer, (*grid.sizes, *layers), zero=start.equals(0)))

        def fill(at: tuple[Expr, ...]) -> s.Body:
            if not layers:
                return (s.Store(buffer, at, (start,), is_inside=True),)
            layer = context.variable("channel", I32, (0, grid.buffer.channels - 1))
            store = s.Store(buffer, (*at, layer), (start,), is_inside=True)
            return (s.For(layer, ZERO, layers[0], (store,)),)

        if not start.equals(0):
            self._map(grid.sizes, tally.span, fill)

    def _join(self, symbol: Symbol, tallies: list[Tally]) -> None:
        grid, out = grid_of(symbol), self.context.out
        result = self.context.buffer_like(symbol.name, grid.buffer)

        def store(at: tuple[Expr, ...]) -> s.Body:
            totals = [
                _joined(old, [each for each in tallies if each.channel == channel], at)
                for channel, old in enumerate(self.memory.channels(grid, *at, is_inside=True))
            ]
            message = f"a pixel of '{symbol.name}' would be {{0}}, beyond int32: make it int64"
            checks = (
                s.Check(fits(each, I32), message, tallies[0].span, (each,))
                for each in totals
                if result.type is I32 and each.type is I64
            )
            pixel = tuple(convert(Op.SAT, result.type, each) for each in totals)
            return *checks, s.Store(result, at, pixel, is_inside=True)

        out.append(s.Allocate(result, grid.sizes, zero=False))
        self._map(grid.sizes, tallies[0].span, store)
        out.append(s.Share(grid.buffer, result))
        symbol.value = replace(grid, is_zero=False)

    def _map(
        self, sizes: Sequence[Expr], span: Span, store: Callable[[tuple[Expr, ...]], s.Body]
    ) -> None:
        at = tuple(self.context.variable(axis, I32, (0, MAX_EXTENT)) for axis in AXES[: len(sizes)])
        self.context.out.append(s.Stage(at, s.whole(sizes), store(at), span=span))


def _refuse_other_uses(block: OpenBlock, symbol: Symbol) -> None:
    """Refuse a block that reads an image or stores to it, beside scattering into it."""
    notes = [Diagnostic("this is the scatter", block.tallies[symbol][0].span)]
    if span := block.written.get(symbol):
        problem = f"this stores to '{symbol.name}', which its block also scatters into"
        raise SourceError(problem, span, notes=notes, hint="store in a block before or after it")
    if span := block.reads.get(grid_of(symbol).buffer):
        raise SourceError(
            f"this reads '{symbol.name}' while its block scatters into it",
            span,
            notes=notes,
            hint=f"read the result in a later block, or the old pixels from a copy: "
            f"before = {symbol.name};",
        )


# ---- Arithmetic ----


def _prepared(op: Op, term: Numbers, kind: Type) -> Expr:
    """Return a term as its tally takes it, for pixels of that type. NaN never is an extreme."""
    if term.quotient and kind.is_real:
        raise term.quotient.error()
    if op == Op.ADD:
        return term.as_type(F64 if term.type.is_real else I64)[0]
    wide = promoted(kind)
    (value,) = (
        term.as_type(wide)
        if kind is F64 or (kind.is_real and not term.type.is_real)
        else term.items
    )
    key = cast(key_type(wide), to_key(cast(wide, convert(Op.SAT, kind, value))))
    return select(value.eq(value), key, identity(op, key.type))


def _joined(old: Expr, tallies: Sequence[Tally], at: tuple[Expr, ...]) -> Expr:
    """Return a channel's new value, given its tallies. A sum of integers is still a long."""
    if not tallies:
        return old
    kind, op = old.type, tallies[0].op
    totals = [
        read(each.buffer, (*at, const(each.channel))[: each.buffer.rank], 0, Border.INSIDE)
        for each in tallies
    ]
    if op != Op.ADD:
        wide = promoted(kind)
        return convert(Op.SAT, kind, make(op, cast(wide, old), from_key(totals[0], wide)))
    if not any(each.type.is_real for each in (old, *totals)):
        return cast(I64, old) + totals[0]
    total = sum((cast(F64, each) for each in totals[1:]), cast(F64, totals[0]))
    new = convert(Op.SAT, kind, cast(F64, old) + total)
    return select(total.eq(0), old, new) if kind is I64 else new  # a double rounds a large long


# ---- Syntax ----


def split_channels(target: Expression) -> tuple[Expression, Sequence[str] | syntax.Index]:
    """Split a target into its pixel, and the names of channels or the `.C[i]` after it."""
    match target:
        case syntax.Index(owner=syntax.Member(owner=pixel, name="C")):
            return pixel, target
        case syntax.Member(owner=pixel, name=name):
            return pixel, (name,)
        case syntax.Swizzle(owner=pixel, channels=names):
            return pixel, names
    return target, ()


def named_channels(evaluator: Expressions, target: Expression, count: int) -> list[Expr]:
    """Return the index of each channel that a target names."""
    _, names = split_channels(target)
    if isinstance(names, syntax.Index):
        return [evaluator.channel_subscript(names, count)]
    indices = [channel_index(each, count, target.span) for each in names] or range(count)
    return list(map(const, indices))


def _without_spans(root: Expression) -> Iterator[object]:
    for node in syntax.walk([root]):
        parts = (getattr(node, each.name) for each in fields(node) if each.name != "span")
        yield type(node), len(node.children())
        for part in parts:
            items = part if isinstance(part, tuple) else (part,)
            yield from (each for each in items if not isinstance(each, syntax.Node))
