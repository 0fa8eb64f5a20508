"""Translates loops. A body is translated again until what is known at its head stops changing."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from smil2freia.front import numbers
from smil2freia.front.context import Context, JumpTarget, LoopTargets
from smil2freia.front.state import Edge, Join, Name
from smil2freia.front.values import Range, Scalar, scalar
from smil2freia.ir.scalars import Type, Var
from smil2freia.ir.statements import Block, Body, For, Label, Loop, Statement

_MAX_ROUNDS = 100


class Checkpoint:
    """A state of the translation to which it can go back."""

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
def inside(context: Context, end: JumpTarget, again: JumpTarget) -> Iterator[None]:
    """Make these the targets of `break` and `continue` within the block."""
    context.loops.append(LoopTargets(end, again))
    try:
        yield
    finally:
        context.loops.pop()


def _loop(
    context: Context,
    iterate: Callable[[], object],
    make: Callable[[Label, Body], Statement],
    loop_locals: Collection[Name],
) -> tuple[Edge, JumpTarget]:
    """Translate a loop to its fixed point, and return the edge from its head and its breaks."""
    entry, join = context.state, Join(widens=True)
    head = entry.copy()
    node = context.node
    for _ in range(_MAX_ROUNDS):
        checkpoint, end, again = Checkpoint(context), JumpTarget(), JumpTarget()
        before: Body = []
        body = Block(again.label, [])
        context.state = head.copy()
        with inside(context, end, again):
            back = [*context.path(iterate, body.body), *again.edges]
        for edge in (*back, *end.edges):
            for name in loop_locals:
                edge.state.values.pop(name, None)
        wider = join([Edge(head, []), Edge(entry, before), *back])
        assert wider is not None
        if wider.fingerprint() == head.fingerprint():
            for statement in (*before, make(end.label, [body])):
                context.emit(statement)
            return Edge(head, []), end
        head = wider
        checkpoint.undo()
    context.node = node
    context.refuse(
        "what this loop does to its lists and elements is too varied to compile",
        "a list's length must be known when it is compiled; use each value within its turn",
    )


def repeat(
    context: Context, iterate: Callable[[], object], loop_locals: Collection[Name] = ()
) -> None:
    """Translate a loop that goes on until its body jumps to the target of `break`."""
    _, end = _loop(context, iterate, Loop, loop_locals)
    context.join(end.edges)


def count(
    context: Context,
    values: Range,
    iterate: Callable[[Scalar], object],
    loop_locals: Collection[Name] = (),
    otherwise: Callable[[], object] = lambda: None,
) -> None:
    """Translate a loop over a range, and then `otherwise`, which a `break` skips."""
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
            lambda: iterate(Scalar(counter, bounds=bounds)),
            lambda _, body: For(Label(), counter, start.expr, stop.expr, step.expr, body),
            loop_locals,
        )
    outer.label, context.state = end.label, ended.state
    context.join(end.edges + context.path(otherwise, outer.body))
