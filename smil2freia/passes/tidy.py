"""Removes the scaffolding of the front end: needless blocks, jumps, branches and temporaries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from smil2freia.ir.scalars import Const, Type, Var, may_fail, negated, vars_in
from smil2freia.ir.statements import (
    Assign,
    Bind,
    Block,
    Body,
    Call,
    Compose,
    Define,
    Exit,
    Field,
    For,
    If,
    Label,
    Leave,
    Load,
    Loop,
    Measure,
    Print,
    Program,
    Require,
    Save,
    Statement,
    count_jumps,
    transform,
    walk,
    with_bodies,
)
from smil2freia.passes.report import Report


def tidy(program: Program, report: Report) -> None:
    for function in program.functions:
        function.body = transform(function.body, _simplified)
    uses = Counter(var for function in program.functions for var in vars_in(function.results))
    for statement in (each for function in program.functions for each in walk(function.body)):
        uses.update(statement.reads())
        uses.update(statement.writes())
    for function in program.functions:
        function.body = _coalesced(function.body, uses)


def ends_abruptly(body: Body) -> bool:
    """Return whether the body always jumps or stops before its end."""
    last = body[-1] if body else None
    if isinstance(last, If):
        return ends_abruptly(last.body) and ends_abruptly(last.otherwise)
    return isinstance(last, Leave | Exit) or (
        isinstance(last, Require) and isinstance(last.condition, Const)
    )


def _without_last_jumps(body: Body, label: Label) -> Body:
    """Drop the jumps to a block's end that are already at its end."""
    if body and isinstance(last := body[-1], Leave) and last.label is label:
        return body[:-1]
    if body and isinstance(last, If):
        return [
            *body[:-1],
            *_simplified(with_bodies(last, lambda side: _without_last_jumps(side, label))),
        ]
    return body


def _simplified(statement: Statement) -> Iterator[Statement]:
    match statement:
        case Block(label, body):
            body = _without_last_jumps(body, label)
            if (
                body
                and isinstance(last := body[-1], For | Loop)
                and not count_jumps(body[:-1], label)
            ):
                inner = transform([last], lambda each: [_redirected(each, label, last.label)])
                yield from (*body[:-1], *inner)
            else:
                yield from [Block(label, body)] if count_jumps(body, label) else body
        case If(condition, [], []):
            if may_fail(condition):
                yield Assign(Var("unused", Type.BOOL), condition)
        case If(condition, [], otherwise):
            yield from _simplified(If(negated(condition), otherwise))
        case If(condition, [Require(Const(), kind, pieces, line)], []):
            yield Require(negated(condition), kind, pieces, line)
        case If(condition, body, [_, *_] as otherwise) if ends_abruptly(body):
            yield from (*_simplified(If(condition, body)), *otherwise)
        case _:
            yield statement


def _redirected(statement: Statement, old: Label, new: Label) -> Statement:
    return Leave(new) if isinstance(statement, Leave) and statement.label is old else statement


def _coalesced(body: Body, uses: Counter[Var]) -> Body:
    """Remove each temporary that is made only for the next statement."""
    result: Body = []
    for statement in body:
        statement = with_bodies(statement, lambda inner: _coalesced(inner, uses))
        while result and (merged := _merged(result[-1], statement, uses)):
            statement = merged
            result.pop()
        result.append(statement)
    return result


def _merged(first: Statement, second: Statement, uses: Counter[Var]) -> Statement | None:
    """Return one statement that does what these two do, or None."""
    match second:
        case Assign(target, Var() as source) | Bind(target, source):
            if source.is_users or uses[source] != 2 or source not in first.writes():
                return None
            if isinstance(first, Call):
                results = tuple(target if each is source else each for each in first.results)
                return None if target in first.results else replace(first, results=results)
            if isinstance(first, Load | Save) and first.status is source:
                return replace(first, status=target)
            if isinstance(first, Assign | Bind | Compose | Define | Load | Measure):
                return replace(first, target=target)
        case Print(pieces) | Compose(_, pieces) if isinstance(first, Compose):
            inner = Field(first.target)
            if (
                not first.target.is_users
                and uses[first.target] == 2
                and _is_only_use(inner, pieces)
            ):
                at = pieces.index(inner)
                return replace(second, pieces=(*pieces[:at], *first.pieces, *pieces[at + 1 :]))
    return None


def _is_only_use(field: Field, pieces: tuple[str | Field, ...]) -> bool:
    users = [e for e in pieces if isinstance(e, Field) and field.value in vars_in([e.value])]
    return users == [field]
