"""Describes what a loop or a comprehension goes over."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import NamedTuple

from smil2freia.front import names, numbers, operators, sequences
from smil2freia.front.context import Context
from smil2freia.front.values import Items, Range, Scalar, Value, scalar

Evaluate = Callable[[Context, ast.expr], Value]


class Iteration(NamedTuple):
    """The items that a loop goes over."""

    length: Callable[[], int]
    """Unrolling asks it before each `item`, since the loop may change a list."""
    item: Callable[[int], Value]
    as_range: Range | None = None
    """A loop need not be unrolled if it has this range, whose numbers `member` turns into items."""
    member: Callable[[Scalar], Value] = lambda number: number

    def unrolled(self, context: Context, run: Callable[[Value], object]) -> None:
        index = 0
        while index < (length := self.length()):
            context.counters.count_iteration(len(context.calls))
            sequences.require_few(context, length)
            run(context.held(self.item(index), "item"))
            index += 1


def iteration_of(context: Context, node: ast.expr, evaluate: Evaluate) -> Iteration:
    """Return the items of an expression, which may use `enumerate`, `zip` and `reversed`."""
    match node:
        case ast.Call(ast.Name(name), [first, *others], keywords):
            wrapper = getattr(names.load(context, name), "thing", None)
            given = [*others, *(each.value for each in keywords)]
            options = [each.arg for each in keywords]
            if wrapper is enumerate and len(given) <= 1 and options in ([], ["start"]):
                inner = iteration_of(context, first, evaluate)
                return _numbered(context, inner, evaluate(context, given[0]) if given else None)
            if wrapper is zip and options in ([], ["strict"]):
                parts = [iteration_of(context, each, evaluate) for each in node.args]
                flags = (operators.truth(context, evaluate(context, e.value)) for e in keywords)
                return _zipped(context, parts, any(context.constant(e, "`strict`") for e in flags))
            if wrapper is reversed and not given:
                return _over(context, evaluate(context, first), is_reversed=True)
    return _over(context, evaluate(context, node), is_reversed=False)


def _numbered(context: Context, inner: Iteration, given: Value | None) -> Iteration:
    start = given and numbers.whole(context, context.held(given, "start"), "start")

    def pair(number: Value, value: Value) -> Items:
        return Items((operators.binary(context, "+", number, start) if start else number, value))

    def member(number: Scalar) -> Items:
        assert inner.as_range
        before = Range(inner.as_range.start, number, inner.as_range.step)
        return pair(sequences.length(context, before), inner.member(number))

    return inner._replace(item=lambda index: pair(scalar(index), inner.item(index)), member=member)


def _zipped(context: Context, parts: list[Iteration], is_strict: bool) -> Iteration:
    def count() -> int:
        counts = {each.length() for each in parts}
        if is_strict and len(counts) > 1:
            context.refuse("zip()'s arguments differ in length")
        return min(counts)

    return Iteration(count, lambda index: Items(tuple(each.item(index) for each in parts)))


def _over(context: Context, given: Value, *, is_reversed: bool) -> Iteration:
    whole = context.held(given, "item")
    contents = context.usable(whole)
    if not isinstance(contents, Range):
        first = sequences.items_of(context, contents, "what a loop goes over")

        def items() -> Sequence[Value]:
            now = context.usable(whole)  # the loop may have changed a list
            return now.items if isinstance(now, Items) else first

        return Iteration(
            lambda: len(items()), lambda index: items()[-1 - index if is_reversed else index]
        )
    values = contents
    if is_reversed:
        values = context.frozen(sequences.backwards(context, contents), "range")

    def known() -> range:
        return sequences.constant_range(context, values, "the number of turns")

    return Iteration(
        lambda: len(known()),
        lambda index: scalar(known()[index]),
        values,
        lambda number: sequences.member_at(context, values, number),
    )
