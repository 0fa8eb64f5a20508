"""`continue` and `return` become the branches that a program without them would have.

While a body is lowered, each is a `Jump` to a `Label` at that body's end. Then the statements that
a jump skips move into the other arm of its `if`. Only where that arm cannot hold them, because the
jump is in a loop or its arm may also go on, does a flag guard them. So no later pass meets a jump.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hisui.front.values import Value
from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, TRUE, Expr, make
from hisui.ir.ops import Op
from vsoc.support.records import record

MAX_JUMPS = 100
"""To one label. Each nests what follows it."""


class Path(NamedTuple):
    """One way to reach a label."""

    values: Sequence[Value]
    """Those of the variables that are needed after the label."""
    ending: list[s.Statement]
    """What moves them to where all paths have them."""


@dataclass(eq=False)
class Label:
    """The end of a function, of a loop's turn, or of an unrolled loop."""

    paths: list[Path] = field(default_factory=list)


@record
class Jump(s.Statement):
    """Runs `ending`, and goes on at the label."""

    label: Label
    ending: list[s.Statement]


def always_jumps(body: Iterable[s.Statement]) -> bool:
    """Tell whether no path reaches the end of these statements."""
    return any(
        isinstance(each, Jump)
        or (isinstance(each, s.If) and always_jumps(each.otherwise) and always_jumps(each.body))
        for each in body
    )


def may_jump(body: Iterable[s.Statement]) -> bool:
    return any(isinstance(each, Jump) for each in s.walk(body))


def never_ends(loop_body: Iterable[s.Statement]) -> bool:
    """Tell whether a loop with this body has no break that may be reached."""
    return not any(
        isinstance(each, s.Break)
        or (isinstance(each, s.If) and not each.condition.equals(0) and not never_ends(each.body))
        or (isinstance(each, s.If) and not never_ends(each.otherwise))
        for each in loop_body
    )


def without_jumps(body: Sequence[s.Statement], label: Label, flag: Expr) -> s.Body:
    """Return the statements without their jumps to the label. `flag` is an unused bool."""
    resolved = _Resolver(label, flag).straight(tuple(body), sets_flag=False)
    return (s.Assign(flag, FALSE), *resolved) if flag in s.read_in(resolved) else resolved


class _Resolver:
    def __init__(self, label: Label, flag: Expr) -> None:
        self._label, self._flag = label, flag

    def _jumps(self, statement: s.Statement) -> bool:
        return any(isinstance(it, Jump) and it.label is self._label for it in s.walk([statement]))

    def straight(self, body: s.Body, *, sets_flag: bool) -> s.Body:
        """Resolve statements outside loops. With `sets_flag`, later ones depend on the flag."""
        at = next((index for index, each in enumerate(body) if self._jumps(each)), None)
        if at is None:
            return body
        before, first, rest = body[:at], body[at], body[at + 1 :]
        if isinstance(first, Jump):
            return *before, *first.ending, *([s.Assign(self._flag, TRUE)] if sets_flag else [])
        if isinstance(first, s.If):
            if always_jumps(first.body):
                first, rest = replace(first, otherwise=first.otherwise + rest), ()
            elif always_jumps(first.otherwise):
                first, rest = replace(first, body=first.body + rest), ()
            then = self.straight(first.body, sets_flag=sets_flag or bool(rest))
            otherwise = self.straight(first.otherwise, sets_flag=sets_flag or bool(rest))
            test = first.condition
            first = s.If(test, then, otherwise) if then else s.If(_negated(test), otherwise)
        else:
            first = s.with_bodies(first, self._in_loop)
        guarded = [s.If(~self._flag, self.straight(rest, sets_flag=sets_flag))] if rest else []
        return *before, first, *guarded

    def _in_loop(self, body: s.Body) -> s.Body:
        """Resolve statements in a loop, which a jump leaves by setting the flag and breaking."""
        resolved: list[s.Statement] = []
        for each in body:
            if not self._jumps(each):
                resolved.append(each)
            elif isinstance(each, Jump):
                return *resolved, *each.ending, s.Assign(self._flag, TRUE), s.Break()
            else:
                resolved.append(s.with_bodies(each, self._in_loop))
                if not isinstance(each, s.If):
                    resolved.append(s.If(self._flag, (s.Break(),)))
        return tuple(resolved)


def _negated(test: Expr) -> Expr:
    """Return the opposite test as a user would write it, so that an arg-max is recognised."""
    if test.op == Op.NOT:
        return test.args[0]
    if test.op == Op.OR:
        return _negated(test.args[0]) & _negated(test.args[1])
    if test.op in (Op.LT, Op.LE) and not test.args[0].type.is_real:
        return make(Op.LE if test.op == Op.LT else Op.LT, *test.args[::-1])
    return ~test
