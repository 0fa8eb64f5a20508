"""What a statement needs and changes, and so which statements can change places."""

from __future__ import annotations

import weakref
from collections.abc import Collection, Iterable, Sequence

from hisui.ir import statements as s
from hisui.ir.exprs import TRUE, Name
from vsoc.support.records import value_record


@value_record
class Effects:
    """What a statement reads and writes as seen from outside, and whether it may leave early."""

    reads: frozenset[Name]
    writes: frozenset[Name]
    may_fail: bool
    is_barrier: bool


_known: weakref.WeakKeyDictionary[s.Statement, Effects] = weakref.WeakKeyDictionary()


def lasting_writes(body: Iterable[s.Statement]) -> list[Name]:
    """Return the names that a body writes, without those that a stage's units keep private.

    It assumes that remove_dead_code has filled in `carried`.
    """
    names: list[Name] = []
    for each in body:
        if isinstance(each, s.Stage):
            names += [name for name in s.written_in(each.body) if name in each.carried]
        else:
            names += [*each.writes(), *lasting_writes(s.inner(each))]
    return list(dict.fromkeys(names))


def leaves_loop(statement: s.Statement) -> bool:
    """Return whether a statement may break out of the loop around it."""
    if isinstance(statement, s.If):
        return any(map(leaves_loop, s.inner(statement)))
    return isinstance(statement, s.Break)


def effects(statement: s.Statement) -> Effects:
    if statement not in _known:
        writes = frozenset(lasting_writes([statement]))
        own = set(s.written_in([statement])) - writes
        parts = list(s.walk([statement]))
        _known[statement] = Effects(
            frozenset(s.read_in([statement]) - own),
            writes,
            any(isinstance(each, s.Check) and each.condition is not TRUE for each in parts),
            leaves_loop(statement) or any(isinstance(each, s.Yield) for each in parts),
        )
    return _known[statement]


def must_precede(first: s.Statement, second: s.Statement) -> bool:
    """Return whether two statements must stay in this order.

    One that may fail stays before all that follow it, so that the first error remains the first.
    """
    a, b = effects(first), effects(second)
    return (
        a.may_fail
        or a.is_barrier
        or b.is_barrier
        or not a.writes.isdisjoint(b.reads | b.writes)
        or not a.reads.isdisjoint(b.writes)
    )


def around(
    body: Sequence[s.Statement], members: Collection[s.Statement]
) -> tuple[list[s.Statement], list[s.Statement]]:
    """Return the statements that go before the members and after them, once those are adjacent.

    It assumes that `statement_between` finds nothing.
    """
    before, after, between = _partition(body, members)
    assert between is None
    return before, after


def statement_between(
    body: Sequence[s.Statement], members: Collection[s.Statement]
) -> s.Statement | None:
    """Return a statement that must run after one of the members and before another, if any."""
    return _partition(body, members)[2]


def _partition(
    body: Sequence[s.Statement], members: Collection[s.Statement]
) -> tuple[list[s.Statement], list[s.Statement], s.Statement | None]:
    """Sort the other statements into before and after, or find one that can be neither."""
    positions = [index for index, each in enumerate(body) if each in members]
    before, after = list(body[: positions[0]]), list[s.Statement]()
    passed: list[s.Statement] = []
    for each in body[positions[0] : positions[-1] + 1]:
        if each in members:
            if between := next((other for other in after if must_precede(other, each)), None):
                return [], [], between
            passed.append(each)
        elif any(must_precede(other, each) for other in (*passed, *after)):
            after.append(each)
        else:
            before.append(each)
    return before, [*after, *body[positions[-1] + 1 :]], None
