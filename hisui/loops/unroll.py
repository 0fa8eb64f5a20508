"""Unrolls the loops that ask for it."""

from __future__ import annotations

from dataclasses import replace

from hisui.ir import statements as s
from hisui.loops.nodes import Local, Range, Unrolling, While


def unroll_loops(function: s.Function) -> s.Function:
    """Turns each Range that requests an Unrolling into a loop of repeated bodies, and its rest."""
    return replace(function, body=s.transform(function.body, _unrolled))


def _unrolled(loop: s.Statement) -> s.Body:
    if not (isinstance(loop, Range) and isinstance(request := loop.request, Unrolling)):
        return (loop,)
    first = _repetition(loop.body, request, 0)
    if request.factor == 1:
        return (replace(loop, body=first, request=None),)
    assert loop.step == 1 and not loop.is_backward
    index = loop.index
    advance = s.Assign(index, index + 1)
    repeated: list[s.Statement] = []
    for number in range(request.factor):
        repeated += [*_repetition(loop.body, request, number), advance]
    return (
        Local(index, loop.start),
        While(index <= loop.stop - request.factor, tuple(repeated)),
        While(index < loop.stop, (*first, advance)),
    )


def _repetition(body: s.Body, request: Unrolling, number: int) -> s.Body:
    """The body, with its stores going to the copies whose turn it is."""

    def rule(each: s.Statement) -> s.Body:
        if isinstance(each, s.Store) and (copies := request.rotated.get(each.buffer)):
            return (replace(each, buffer=copies[number % len(copies)]),)
        return (each,)

    return s.transform(body, rule)
