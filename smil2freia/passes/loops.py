"""Reshapes loops, so that runs of operators get longer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from smil2freia.ir.graph import apply, known
from smil2freia.ir.scalars import Op, Type, Var, const
from smil2freia.ir.statements import (
    Assign,
    Block,
    Comment,
    Define,
    For,
    If,
    Leave,
    Loop,
    Measure,
    Program,
    Statement,
    Write,
    transform,
)
from smil2freia.ops.shapes import MAX_SIZE
from smil2freia.passes.report import Report

_MAX_PEELED = 12


def reshape_loops(program: Program, report: Report) -> None:
    def reshaped(statement: Statement) -> Iterator[Statement]:
        if isinstance(statement, For) and (merged := _merged(statement)):
            report.count("merge a loop of steps")
            yield from merged
        elif isinstance(statement, Loop) and (peeled := _peeled(statement)):
            report.count("peel a loop's first turn")
            yield from peeled
        else:
            yield statement

    for function in program.functions:
        function.body = transform(function.body, reshaped)


def _merged(loop: For) -> list[Statement] | None:
    """Merge a loop of erosions or dilations into one, or return None.

    `for i in range(n): a = step(a, size)` is `a = step(a, n * size)`, while that size fits 32 bits.
    """
    match [each for each in loop.body if not isinstance(each, Comment)]:
        case [Write(image, node, False) as write] if node.primitive.laws.adds_sizes:
            shape, size = node.parameters
        case _:
            return None
    if node.inputs[0].var is not image or loop.target in write.reads():
        return None
    each, first, last = known(size), known(loop.start), known(loop.stop)
    if not each or first is None or known(loop.step) != 1 or abs(first) > MAX_SIZE:
        return None
    comments = [statement for statement in loop.body if isinstance(statement, Comment)]
    if last is not None:
        total = max(last - first, 0) * each
        whole = replace(write, value=apply(node.op, node.inputs[0], shape, total))
        return [*comments, whole] if total <= MAX_SIZE else None
    steps = Var("steps", Type.INT)
    trip_count = Op("-", (loop.stop, loop.start), Type.INT) if first else loop.stop
    count = Assign(steps, Op("*", (trip_count, size), Type.INT) if each > 1 else trip_count)
    whole = replace(write, value=apply(node.op, node.inputs[0], shape, steps))
    tests = (
        Op(">=", (loop.stop, loop.start), Type.BOOL),
        Op("<=", (loop.stop, const(first + MAX_SIZE // each)), Type.BOOL),
    )
    return [If(Op("and", tests, Type.BOOL), [*comments, count, whole], [loop])]


def _peeled(loop: Loop) -> list[Statement] | None:
    """Peel the statements before a loop's test, or return None.

    `loop { first; test; rest }` is `first; loop { test; rest; first }`.
    """
    for index, statement in enumerate(loop.body[: _MAX_PEELED + 1]):
        if isinstance(statement, If | Block | For | Loop | Leave):
            first = loop.body[:index]
            if not isinstance(statement, If) or not any(
                isinstance(e, Define | Write | Measure) for e in first
            ):
                return None
            again = [replace(each) for each in first if not isinstance(each, Comment)]
            return [*first, Loop(loop.label, [*loop.body[index:], *again])]
    return None
