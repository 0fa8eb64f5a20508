"""Each `for` loop is a counter, and a rule that makes the loop's value from it.

The first test is apart from the later ones, so that a constant range that is not empty is known to
run its body.
"""

from __future__ import annotations

import functools
from dataclasses import replace

from vsoc.translate import ir
from vsoc.translate.errors import TranslationError
from vsoc.translate.front.builder import Builder
from vsoc.translate.front.emitter import Emitter
from vsoc.translate.front.values import (
    Host,
    Item,
    Range,
    RowLoop,
    Tuple,
    from_host,
    is_known,
    is_sequence,
    to_expr,
    to_host,
)
from vsoc.translate.pe import Rows
from vsoc.translate.types import INT, Type


class Iteration:
    def __init__(self, builder: Builder, emitter: Emitter) -> None:
        self._builder = builder
        self._emitter = emitter

    def _apply(self, name: str | Type, *operands: ir.Expr | int) -> ir.Expr:
        return ir.apply(name, *map(self._expr, operands), span=self._builder.span)

    def _expr(self, value: ir.Expr | int) -> ir.Expr:
        return ir.Const(value, span=self._builder.span) if isinstance(value, int) else value

    def _bound(self, value: ir.Expr) -> ir.Expr:
        return (
            value
            if isinstance(value, ir.Const)
            else self._builder.materialise_expr(self._apply("n", value))
        )

    # ---- What can be iterated over ----

    def range(self, *arguments: Item) -> Range:
        given = [self._bound(to_expr(argument)) for argument in arguments]
        if len(given) == 1:
            given.insert(0, self._expr(0))
        start, stop, step = [*given, self._expr(1)][:3]
        if step == self._expr(0):
            raise TranslationError("the step of range() must not be 0", self._builder.span)
        if not isinstance(step, ir.Const):
            self._builder.temporary(self._apply("//", 0, step))  # traps if it is 0
            return Range(start, stop, step, self._builder.span)
        INT.check_literal(step.value, step.span)
        last_step_fits = isinstance(stop, ir.Const) and INT.holds(stop.value + step.value)
        may_wrap = abs(step.value) != 1 and not last_step_fits
        return Range(start, stop, step, self._builder.span, may_wrap=may_wrap)

    def enumerate(self, source: Item, first: Item | None = None) -> Range:
        loop = self._numbered(source)
        offset = self._builder.materialise_expr(to_expr(first)) if first else self._expr(0)
        return replace(
            loop, item=lambda n: self._tuple(self._apply("+", n, offset), self._value(loop, n))
        )

    def reversed(self, source: Item) -> Range:
        loop = self._numbered(source)
        last = self._apply("-", loop.stop, 1)
        return replace(loop, item=lambda n: self._value(loop, self._apply("-", last, n)))

    def zip(self, *sources: Item) -> Range:
        loops = [self._numbered(source) for source in sources]
        stop = functools.reduce(functools.partial(self._apply, "min"), (a.stop for a in loops))
        return replace(
            self._counting(stop), item=lambda n: self._tuple(*(self._value(a, n) for a in loops))
        )

    def _tuple(self, *items: Item) -> Tuple:
        return Tuple(tuple(map(self._builder.materialise, items)), self._builder.span)

    def _counting(self, count: ir.Expr | int) -> Range:
        start, stop, step = map(self._expr, (0, count, 1))
        return Range(start, stop, step, self._builder.span, may_wrap=False)

    def _loop_over(self, source: Item) -> Range:
        """Return the loop over a range, an array or a table."""
        if isinstance(source, Tuple) and is_known(source):
            source = Host(to_host(source), source.span)
        if isinstance(source, Range):
            return source
        if isinstance(source, Host) and isinstance(source.value, range):
            ends = source.value.start, source.value.stop, source.value.step
            return self.range(*map(self._expr, ends))
        if isinstance(source, Host) and is_sequence(source.value) and not len(source.value):
            return self._counting(0)
        if view := self._emitter.view(source):
            loop = self._counting(view.shape[0])
            return replace(loop, item=lambda n: self._emitter.item(view, n, is_valid=True))
        raise TranslationError(
            "`for` is supported only over range(), arrays and constant tables",
            self._builder.span,
            hint="a macro can loop over anything",
        )

    def _numbered(self, source: Item) -> Range:
        """Return a loop with the same values, whose counter goes 0, 1, 2..."""
        loop = self._loop_over(source)
        if (loop.start, loop.step) == (self._expr(0), self._expr(1)):
            return loop
        ends = [
            end.value for end in (loop.start, loop.stop, loop.step) if isinstance(end, ir.Const)
        ]
        if len(ends) < 3:
            raise TranslationError(
                "enumerate, reversed and zip take range(n), or a range with constant bounds",
                self._builder.span,
                hint="write the range that you need directly",
            )
        return replace(
            self._counting(len(range(*ends))),
            item=lambda n: self._apply("+", self._apply("*", n, loop.step), loop.start),
        )

    def _value(self, loop: Range, counter: ir.Expr) -> Item:
        return loop.item(counter) if loop.item else counter

    # ---- The three operations. `body` and `done` are where they go on. ----

    def start(self, body: int, done: int) -> None:
        """Replace the iterable on the stack by its iterator, and test for a first value."""
        builder = self._builder
        (source,) = builder.pop(1)
        if isinstance(source, Host) and isinstance(source.value, Rows):
            ends = (
                from_host(end, builder.span) for end in (source.value.first, source.value.count)
            )
            builder.push(RowLoop(builder.span))
            end = ir.Exit(tuple(map(to_expr, ends)), kind="rows", span=builder.span)
            builder.fork(end, body, done, dropped_by_no=1)
            return
        loop = self._loop_over(source)
        builder.push(replace(loop, start=builder.temporary(loop.start, "#")))
        builder.branch(self._has_more(loop), body, done, dropped_by_no=1)

    def advance(self, body: int, done: int) -> None:
        """Step the counter, and test for another value."""
        builder = self._builder
        loop = builder.istack[-1]
        if isinstance(loop, RowLoop):
            builder.fork(ir.Exit(kind="next_row", span=builder.span), body, done, dropped_by_no=1)
            return
        assert isinstance(loop, Range) and isinstance(loop.start, ir.Var)
        step = self._step_to_the_bound(loop) if loop.may_wrap else loop.step
        builder.assign(loop.start, self._apply("+", loop.start, step))
        builder.branch(self._has_more(loop), body, done, dropped_by_no=1)

    def value(self) -> Item:
        loop = self._builder.istack[-1]
        if isinstance(loop, RowLoop):
            self._emitter.write(None, 0)  # so that no row depends on the last one's pe.pixel
            return self._apply("y")
        assert isinstance(loop, Range)
        return self._value(loop, loop.start)

    def _has_more(self, loop: Range) -> ir.Expr:
        if isinstance(loop.step, ir.Const):
            return self._apply("<" if loop.step.value > 0 else ">", loop.start, loop.stop)
        flip = self._apply(">>", loop.step, 15)  # ~ reverses the order of integers
        return self._apply("<", *(self._apply("^", end, flip) for end in (loop.start, loop.stop)))

    def _step_to_the_bound(self, loop: Range) -> ir.Expr:
        """Return the step, or the way to `stop` if that is shorter. Distances are unsigned."""
        apply, flip = self._apply, self._apply(">>", loop.step, 15)

        def directed(value: ir.Expr) -> ir.Expr:
            return apply("-", apply("^", value, flip), flip)

        ways = (directed(apply("-", loop.stop, loop.start)), directed(loop.step))
        shorter = apply("min", *(apply("^", way, INT.low) for way in ways))
        return directed(apply("^", shorter, INT.low))
