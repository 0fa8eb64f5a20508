"""What a loop or a comprehension goes over."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import NamedTuple

from smil2freia.front import names, numbers, operators, sequences
from smil2freia.front.context import Context
from smil2freia.front.values import Counting, Items, Scalar, Value, scalar

Evaluate = Callable[[Context, ast.expr], Value]


class Turns(NamedTuple):
    length: Callable[[], int]
    """For unrolling, as is `item`. It is asked before each turn, as the loop may change a list."""
    item: Callable[[int], Value]
    counting: Counting | None = None
    """For a loop that need not be unrolled: a range, whose numbers `member` turns into items."""
    member: Callable[[Scalar], Value] = lambda number: number

    def unrolled(self, context: Context, run: Callable[[Value], object]) -> None:
        turn = 0
        while turn < (length := self.length()):
            context.counters.count_statement()
            sequences.require_few(context, length)
            run(context.held(self.item(turn), "item"))
            turn += 1


def turns_of(context: Context, node: ast.expr, evaluate: Evaluate) -> Turns:
    match node:
        case ast.Call(ast.Name(name), [first, *others], keywords):
            wrapper = getattr(names.load(context, name), "thing", None)
            given = [*others, *(each.value for each in keywords)]
            options = [each.arg for each in keywords]
            if wrapper is enumerate and len(given) <= 1 and options in ([], ["start"]):
                inner = turns_of(context, first, evaluate)
                return _numbered(context, inner, evaluate(context, given[0]) if given else None)
            if wrapper is zip and options in ([], ["strict"]):
                parts = [turns_of(context, each, evaluate) for each in node.args]
                flags = (operators.truth(context, evaluate(context, e.value)) for e in keywords)
                return _zipped(context, parts, any(context.constant(e, "`strict`") for e in flags))
            if wrapper is reversed and not given:
                return _over(context, evaluate(context, first), is_reversed=True)
    return _over(context, evaluate(context, node), is_reversed=False)


def _numbered(context: Context, inner: Turns, given: Value | None) -> Turns:
    start = given and numbers.whole(context, context.held(given, "start"), "start")

    def pair(index: Value, value: Value) -> Items:
        return Items((operators.binary(context, "+", index, start) if start else index, value))

    def member(number: Scalar) -> Items:
        assert inner.counting
        before = Counting(inner.counting.start, number, inner.counting.step)
        return pair(sequences.length(context, before), inner.member(number))

    return inner._replace(item=lambda turn: pair(scalar(turn), inner.item(turn)), member=member)


def _zipped(context: Context, parts: list[Turns], is_strict: bool) -> Turns:
    def count() -> int:
        counts = {each.length() for each in parts}
        if is_strict and len(counts) > 1:
            context.refuse("zip()'s arguments differ in length")
        return min(counts)

    return Turns(count, lambda turn: Items(tuple(each.item(turn) for each in parts)))


def _over(context: Context, given: Value, *, is_reversed: bool) -> Turns:
    whole = context.held(given, "item")
    contents = context.usable(whole)
    if not isinstance(contents, Counting):
        first = sequences.items_of(context, contents, "what a loop goes over")

        def items() -> Sequence[Value]:
            now = context.usable(whole)  # the loop may have changed a list
            return now.items if isinstance(now, Items) else first

        return Turns(lambda: len(items()), lambda turn: items()[~turn if is_reversed else turn])
    values = contents
    if is_reversed:
        values = context.frozen(sequences.backwards(context, contents), "range")

    def known() -> range:
        return sequences.constant_range(context, values, "the number of turns")

    return Turns(
        lambda: len(known()),
        lambda turn: scalar(known()[turn]),
        values,
        lambda number: sequences.member_at(context, values, number),
    )
