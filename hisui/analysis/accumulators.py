"""Which integer variables and arrays a loop only adds to, and which it passes from turn to turn."""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Set

from hisui.ir import statements as s
from hisui.ir.exprs import Expr, Name, names_in
from hisui.ir.ops import Op

AnyLoop = s.For | s.Loop | s.Stage
Term = tuple[s.Statement, Expr, int]
"""A node of a statement that is added (1) or subtracted (-1). A copy of the sum has 0."""
Steps = dict[s.Statement, tuple[AnyLoop, ...]]
"""The statements that add to a name, each with the loops around it."""
_MAX_DEPTH = 64  # of copies and sums between a variable's old value and its new one


class Accumulators:
    """Answers for the statements of one body, and remembers the answers."""

    def __init__(self, body: s.Body) -> None:
        assignments = [each for each in s.walk(body) if isinstance(each, s.Assign)]
        counts = Counter(each.target for each in assignments)
        self._only = {each.target: each for each in assignments if counts[each.target] == 1}
        self._terms: dict[s.Statement, list[Term] | None] = {}
        self._loops: dict[s.Statement, dict[Name, Steps]] = {}

    def terms(self, statement: s.Statement) -> list[Term] | None:
        """Return what a statement adds to the name that it writes, or None if it is no sum."""
        if statement not in self._terms:
            found: list[Term] | None = None
            if isinstance(statement, s.Scatter):
                if statement.op is Op.ADD and not statement.buffer.type.is_real:
                    found = [(statement, value, 1) for value in statement.values]
            elif isinstance(statement, s.Assign):
                target = statement.target
                if not target.type.is_real and target not in self._only:
                    found = self._beside(target, statement, statement.value, _MAX_DEPTH)
            self._terms[statement] = found
        return self._terms[statement]

    def _beside(self, total: Expr, where: s.Statement, node: Expr, depth: int) -> list[Term] | None:
        """Return the terms that a node adds to `total`, looking through the copies of a pixel."""
        if node is total:
            return []
        if not depth or node.type is not total.type:
            return None
        if copy := self._only.get(node):
            is_near = total in copy.reads() and copy is not where
            found = self._beside(total, copy, copy.value, depth - 1) if is_near else None
            return None if found is None else [*found, (copy, total, 0)]
        if node.op is Op.SELECT and total in node.arms:
            other = node.arms[node.arms[0] is total]
            return self._beside(total, where, other, depth - 1)
        if node.op not in (Op.ADD, Op.SUB):
            return None
        left, right = node.args
        if node.op is Op.ADD and right is total:
            left, right = right, left
        found = self._beside(total, where, left, depth - 1)
        return None if found is None else [*found, (where, right, 1 if node.op is Op.ADD else -1)]

    def of(self, loop: AnyLoop) -> dict[Name, Steps]:
        """Return the names that a loop changes by nothing but sums."""
        if loop not in self._loops:
            sums: dict[Name, Steps] = {}
            others: set[Name] = set()
            inside = set(loop.descendants)

            def visit(body: s.Body, around: tuple[AnyLoop, ...]) -> None:
                for each in body:
                    terms = self.terms(each)
                    if terms is not None and all(where in inside for where, _, _ in terms):
                        sums.setdefault(each.writes()[0], {})[each] = around
                    elif not isinstance(each, s.Unshare):
                        others.update(each.writes())
                    visit(s.inner(each), (*around, each) if isinstance(each, AnyLoop) else around)

            visit(loop.body, (loop,))
            self._loops[loop] = {name: sums[name] for name in sums if name not in others}
        return self._loops[loop]


_exposed: weakref.WeakKeyDictionary[s.Statement, list[Name]] = weakref.WeakKeyDictionary()


def exposed_reads(loop: AnyLoop) -> list[Name]:
    """Return the names that an iteration may read as an earlier iteration has written them."""
    if loop not in _exposed:
        read = _read_before_set(loop.body, set())
        _exposed[loop] = [name for name in s.written_in(loop.body) if name in read]
    return _exposed[loop]


def _read_before_set(body: s.Body, settled: set[Name]) -> Set[Name]:
    found: set[Name] = set()
    for each in body:
        is_plain_store = type(each) is s.Store
        found |= (names_in(each.exprs()) if is_plain_store else each.reads()) - settled
        for part in (getattr(each, "body", ()), getattr(each, "otherwise", ())):
            found |= _read_before_set(part, set(settled)) if part else set()
        if isinstance(each, s.Assign | s.Defines):
            settled.update(each.writes())
    return found
