"""Finds which variables are still read later, and removes what only feeds the others."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from smil2freia.ir.graph import Node
from smil2freia.ir.scalars import Var, may_fail, vars_in
from smil2freia.ir.statements import (
    Assign,
    Bind,
    Block,
    Body,
    Compose,
    Define,
    Exit,
    For,
    Function,
    If,
    Label,
    Leave,
    Load,
    Loop,
    Measure,
    Program,
    Statement,
    Write,
    transform,
    walk,
    with_bodies,
)
from smil2freia.passes.report import Report

Live = frozenset[Var]


class Liveness:
    """A backward analysis that gives the live variables after each statement.

    An unread assignment keeps nothing alive, unless its variable is among the `kept`. A write to
    one of the `values`, which nothing else names, is an assignment too.
    """

    def __init__(
        self,
        function: Function,
        always: Iterable[Var],
        kept: Iterable[Var] = (),
        values: Iterable[Var] = (),
    ) -> None:
        self.after: dict[Statement, Live] = {}
        self._always = frozenset(always)
        self._kept = frozenset(kept)
        self._values = frozenset(values)
        self._at_label: dict[Label, Live] = {}
        self._at_head: dict[Statement, Live] = {}
        self._reads: dict[Statement, Live] = {}
        self._before(function.body, self._always | vars_in(function.results))

    def is_dead(self, statement: Statement) -> bool:
        if isinstance(statement, Write) and statement.image in self._values:
            return statement.image not in self.after[statement]
        if not isinstance(statement, Assign | Bind | Compose | Define | Measure):
            return False
        if statement.target in self.after[statement] or statement.target in self._kept:
            return False
        return not any(
            may_fail(each) for each in statement.operands() if not isinstance(each, Node)
        )

    def _before(self, body: Body, live: Live) -> Live:
        """Return what is live before a body, from what is live after it."""
        for statement in reversed(body):
            self.after[statement] = live
            if not self.is_dead(statement):
                live = self._through(statement, live) | self._always
        return live

    def _read_by(self, statement: Statement) -> Live:
        if statement not in self._reads:
            is_assignment = isinstance(statement, Write) and statement.image in self._values
            source = (
                Define(statement.image, statement.value)
                if isinstance(statement, Write) and is_assignment
                else statement
            )
            self._reads[statement] = source.reads()
        return self._reads[statement]

    def _through(self, statement: Statement, live: Live) -> Live:
        match statement:
            case Leave(label):
                return self._at_label[label]
            case Exit():
                live = frozenset()
            case If(_, body, otherwise):
                live = self._before(body, live) | self._before(otherwise, live)
            case Block(label, body):
                self._at_label[label] = live
                live = self._before(body, live)
            case Loop(label, body) | For(label, body=body):
                self._at_label[label] = live
                head = self._at_head.get(statement, frozenset())
                if isinstance(statement, For):  # it may end before any iteration
                    head |= live | self._read_by(statement)
                while not (more := self._before(body, head) - set(statement.writes())) <= head:
                    head |= more
                live = self._at_head[statement] = head
            case Write(image) if image in self._values:
                live -= {image}
            case Load(status=Var() as status):  # the image may stay as it was
                live -= {status}
            case _:
                live = live.difference(statement.writes())
        return live | self._read_by(statement)


def remove_dead_code(program: Program, report: Report) -> None:
    """Remove unread assignments. Without optimisation, those of the script itself stay."""
    shared = program.globals()
    for function in program.functions:
        written = (var for each in walk(function.body) for var in each.writes())
        kept = [var for var in written if var.is_users and not report.optimising]
        liveness = Liveness(function, shared, kept)
        function.body = _pruned(function.body, liveness, report)


def _pruned(body: Body, liveness: Liveness, report: Report) -> Body:
    result: Body = []
    for statement in body:
        if liveness.is_dead(statement):
            is_computed = isinstance(statement, Define) and statement.value.inputs
            if is_computed or isinstance(statement, Measure):
                report.count("drop an unused operation")
            continue
        after = liveness.after[statement]
        statement = with_bodies(statement, lambda inner: _pruned(inner, liveness, report))
        result.append(
            _with_own_counter(statement, after) if isinstance(statement, For) else statement
        )
    return result


def _with_own_counter(loop: For, after: Live) -> For:
    """Count in the script's variable, if the body leaves it alone and it is dead afterwards."""
    body = (
        loop.body[0].body if len(loop.body) == 1 and isinstance(loop.body[0], Block) else loop.body
    )
    match body:
        case [Assign(target, source) as first, *_] if source is loop.target and target not in after:
            others = [each for each in walk(loop.body) if each is not first]
            if target not in loop.reads() and not any(
                target in e.writes() or source in e.reads() for e in others
            ):
                shorter = transform(loop.body, lambda each: [] if each is first else [each])
                return replace(loop, target=target, body=shorter)
    return loop
