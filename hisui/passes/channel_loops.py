"""A loop over many channels is unrolled, so that each iteration finds its channel at no cost.

It assumes the front end's IR. A loop stays if its length is not constant, if it does not decide
any channel, or if its copies would take too long to compile.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from hisui.analysis.effects import leaves_loop
from hisui.ir import statements as s
from hisui.ir.exprs import TRUE, Expr, const, substitute
from hisui.ir.rename import rename

_MAX_NODES = 12_000  # in all copies of one loop

_Constants = dict[Expr, Expr]


def unroll_channel_loops(function: s.Function) -> s.Function:
    if not _searches(function.body):
        return function
    writes = Counter(name for each in s.walk(function.body) for name in each.writes())
    unroller = _Unroller({name for name, count in writes.items() if count == 1})
    return replace(function, body=unroller.specialised(function.body, {}))


def _searches(body: s.Body) -> int:
    return sum(isinstance(each, s.ChannelSearch) for each in s.walk(body))


class _Unroller:
    def __init__(self, set_once: set[object]) -> None:
        self._set_once = set_once

    def specialised(self, body: s.Body, constants: _Constants) -> s.Body:
        """Return a body with those values for variables, without the arms that they rule out."""
        constants, result = dict(constants), list[s.Statement]()
        for each in body:
            if isinstance(each, s.If) and (test := substitute(each.condition, constants)).is_const:
                result += self.specialised(each.body if test.value else each.otherwise, constants)
                continue
            (head,) = rename([s.with_bodies(each, lambda _: ())], constants)
            match head:
                case s.Assign(target, value) if value.is_const and target in self._set_once:
                    constants[target] = value
                case s.Check(condition) if condition is TRUE:
                    continue
                case s.If() if isinstance(each, s.If):
                    arms = (self.specialised(it, constants) for it in (each.body, each.otherwise))
                    head = replace(head, body=next(arms), otherwise=next(arms))
                case s.For() | s.Loop() | s.Stage():
                    head = replace(head, body=self.specialised(s.inner(each), constants))
            copies = isinstance(head, s.For) and self._copies(head)
            result += copies or (head,)
        return tuple(result)

    def _copies(self, loop: s.For) -> s.Body | None:
        """Return a loop's iterations one after another, if that pays."""
        if not (loop.start.is_const and loop.stop.is_const and (searches := _searches(loop.body))):
            return None
        if any(isinstance(each, s.Stage) for each in loop.descendants):
            return None
        indices, copies = range(loop.start.value, loop.stop.value), list[s.Statement]()
        budget = _MAX_NODES
        for index in indices:
            copy = self.specialised(loop.body, {loop.index: const(index, loop.index.type)})
            size = sum(1 + each.node_count for each in s.walk(copy))
            if _searches(copy) >= searches or size * (indices.stop - index) > budget:
                return None
            budget -= size
            copies += copy
        leaves = any(map(leaves_loop, copies))
        return (s.Loop((*copies, s.Break())),) if leaves else tuple(copies)
