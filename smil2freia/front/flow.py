"""Loops. The body is translated again until what is known at its head stops changing."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from smil2freia.front import numbers
from smil2freia.front.context import Context, Exit
from smil2freia.front.state import Edge, Join, Name
from smil2freia.front.values import Counting, Scalar, scalar
from smil2freia.ir.scalars import Type, Var
from smil2freia.ir.statements import Block, Body, For, Label, Loop, Statement

_MOST_ROUNDS = 100


class Attempt:
    """A place to which the translation can go back."""

    def __init__(self, context: Context) -> None:
        self._context, self._state, self._code = context, context.state.copy(), context.code
        self._rewrites = context.rewrites.copy()
        exits = [each for pair in context.loops for each in pair]
        exits += [context.returns[0]] if context.returns else []
        lists: list[list[Any]] = [context.code, context.diagnostics, context.functions]
        lists += [end.edges for end in exits]
        self._lengths = [(each, len(each)) for each in lists]

    def undo(self) -> None:
        for items, length in self._lengths:
            del items[length:]
        self._context.state, self._context.code = self._state.copy(), self._code
        self._context.rewrites = self._rewrites.copy()


@contextmanager
def inside(context: Context, end: Exit, again: Exit) -> Iterator[None]:
    context.loops.append((end, again))
    try:
        yield
    finally:
        context.loops.pop()


def _loop(
    context: Context,
    turn: Callable[[], object],
    make: Callable[[Label, Body], Statement],
    private: Collection[Name],
) -> tuple[Edge, Exit]:
    """The edge from the loop's head, and its breaks."""
    entry, join = context.state, Join(widens=True)
    head = entry.copy()
    node = context.node
    for _ in range(_MOST_ROUNDS):
        attempt, end, again = Attempt(context), Exit(), Exit()
        before: Body = []
        body = Block(again.label, [])
        context.state = head.copy()
        with inside(context, end, again):
            back = [*context.path(turn, body.body), *again.edges]
        for edge in (*back, *end.edges):
            for name in private:
                edge.state.values.pop(name, None)
        wider = join([Edge(head, []), Edge(entry, before), *back])
        assert wider is not None
        if wider.fingerprint() == head.fingerprint():
            for statement in (*before, make(end.label, [body])):
                context.emit(statement)
            return Edge(head, []), end
        head = wider
        attempt.undo()
    context.node = node
    context.refuse(
        "what this loop does to its lists and elements is too varied to compile",
        "a list's length must be known when it is compiled; use each value within its turn",
    )


def repeat(context: Context, turn: Callable[[], object], private: Collection[Name] = ()) -> None:
    """Until a turn jumps to context.loops[-1][0]."""
    _, end = _loop(context, turn, Loop, private)
    context.join(end.edges)


def count(
    context: Context,
    values: Counting,
    turn: Callable[[Scalar], object],
    private: Collection[Name] = (),
    otherwise: Callable[[], object] = lambda: None,
) -> None:
    """turn(number) for each number of the range, and then `otherwise` unless one has left."""
    values = context.frozen(values, "range")
    start, stop, step = values.start, values.stop, values.step
    rises, falls = (numbers.compare(op, step, scalar(0)).known for op in "><")
    bounds = min(start.range[0], stop.range[0]), max(start.range[1], stop.range[1])
    if rises and rises.value:
        bounds = start.range[0], max(start.range[0], stop.range[1] - 1)
    elif falls and falls.value:
        bounds = min(start.range[1], stop.range[0] + 1), start.range[1]
    counter, outer = Var("count", Type.INT, is_fixed=False), Block(Label(), [])
    context.emit(outer)
    with context.writing(outer.body):
        # A break leaves the outer block, and so skips what runs when the range ends.
        ended, end = _loop(
            context,
            lambda: turn(Scalar(counter, bounds=bounds)),
            lambda _, body: For(Label(), counter, start.expr, stop.expr, step.expr, body),
            private,
        )
    outer.label, context.state = end.label, ended.state
    context.join(end.edges + context.path(otherwise, outer.body))
