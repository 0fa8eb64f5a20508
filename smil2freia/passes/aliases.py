"""Which image variables can be taken for plain values.

`b = a` gives one image two names. That differs from a copy only if the image is changed through one
name while the other is still going to be read. Where that never happens, the optimiser is free.
"""

from __future__ import annotations

from dataclasses import dataclass

from smil2freia.ir.scalars import Type, Var, vars_in
from smil2freia.ir.statements import (
    Bind,
    Block,
    Body,
    For,
    Function,
    If,
    Label,
    Leave,
    Load,
    Loop,
    Statement,
    Write,
    mentioned_in,
    walk,
)
from smil2freia.passes.liveness import Liveness


@dataclass(frozen=True)
class _Facts:
    """What may hold at a point of the function. `unset` variables may be without an image."""

    pairs: frozenset[frozenset[Var]] = frozenset()
    """Each is two variables that may name one image."""
    unset: frozenset[Var] = frozenset()

    def __or__(self, other: _Facts) -> _Facts:
        return _Facts(self.pairs | other.pairs, self.unset | other.unset)

    def others(self, var: Var) -> set[Var]:
        """Return the other variables that may name this one's image."""
        return {other for pair in self.pairs if var in pair for other in pair} - {var}

    def assigned(self, var: Var, aliases: set[Var], *, may_be_unset: bool) -> _Facts:
        """Return the facts after a variable has become another name for the aliases' image."""
        pairs = {pair for pair in self.pairs if var not in pair}
        pairs |= {frozenset((var, other)) for other in aliases - {var}}
        return _Facts(frozenset(pairs), self.unset | {var} if may_be_unset else self.unset - {var})


class _Search:
    """A forward analysis that collects the variables whose sharing can be observed."""

    def __init__(self, liveness: Liveness) -> None:
        self.observed: set[Var] = set()
        self._liveness = liveness
        self._at_label: dict[Label, _Facts] = {}
        self._at_head: dict[Statement, _Facts] = {}

    def after(self, body: Body, facts: _Facts) -> _Facts:
        for statement in body:
            facts = self._step(statement, facts)
        return facts

    def _step(self, statement: Statement, facts: _Facts) -> _Facts:
        match statement:
            case Leave(label):
                self._at_label[label] = self._at_label.get(label, _Facts()) | facts
                return _Facts()
            case If(_, body, otherwise):
                return self.after(body, facts) | self.after(otherwise, facts)
            case Block(label, body):
                return self.after(body, facts) | self._at_label.get(label, _Facts())
            case Loop(label, body) | For(label, body=body):
                facts |= self._at_head.get(statement, _Facts())
                while (more := facts | self.after(body, facts)) != facts:
                    facts = more
                self._at_head[statement] = facts
                return self._at_label.get(label, _Facts()) | (
                    facts if isinstance(statement, For) else _Facts()
                )
            case Bind(target, source):
                if source in facts.unset:  # which cannot be copied
                    self.observed.add(source)
                return facts.assigned(
                    target, {source, *facts.others(source)}, may_be_unset=source in facts.unset
                )
            case Write(image) | Load(into=Var() as image):
                if facts.others(image) & self._liveness.after[statement]:
                    self.observed.add(image)
        for var in statement.writes():
            if var.type is Type.IMAGE:
                facts = facts.assigned(
                    var, set(), may_be_unset=bool(getattr(statement, "status", None))
                )
        return facts


def shared_images(function: Function) -> set[Var]:
    """Return the image variables whose identity matters, so that they are not plain values."""
    lent = {var for var in function.parameters if var.type is Type.IMAGE}
    images = {var for var in mentioned_in(function.body) if var.type is Type.IMAGE}
    search = _Search(Liveness(function, lent))
    facts = search.after(function.body, _Facts(unset=frozenset(images - lent)))
    returned = vars_in(function.results) | lent
    shared = search.observed | {var for var in returned if facts.others(var) & returned}
    links = [{each.target, each.source} for each in walk(function.body) if isinstance(each, Bind)]
    while joined := [link for link in links if link & shared and not link <= shared]:
        shared = shared.union(*joined)
    return shared
