"""Finds the hashes and generators among the `int` variables, since those wrap as they do in C.

A variable is one if its next value comes from its last by scaling (`*` or `<<`) and by mixing:
with `^`, or from one turn of a loop to the next with `+` or `-`. A way through `/`, `%` or `>>`
does not count, as that scales back. In a loop, a large odd factor both scales and mixes. A variable
that only ever feeds a hash is part of it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from enum import IntFlag

from hisui.ir import statements as s
from hisui.ir.exprs import Expr, Name, postorder
from hisui.ir.ops import Op
from hisui.ir.types import I32, I64, INT


class _Way(IntFlag):
    """The operations between a variable's earlier value and another value."""

    PLAIN = 0
    SCALED = 1
    ADDED = 2
    XORED = 4


_WAYS = {
    **dict.fromkeys((Op.AND, Op.OR, Op.NEG, Op.NOT, Op.CAST, Op.SELECT), _Way.PLAIN),
    Op.MUL: _Way.SCALED,
    Op.SHL: _Way.SCALED,
    Op.XOR: _Way.XORED,
    Op.ADD: _Way.ADDED,
    Op.SUB: _Way.ADDED,
}
_Origins = frozenset[tuple[Expr, object, int]]
"""Each variable that a value comes from, with the loop at whose head it was read, and the way."""
_NOTHING: _Origins = frozenset()


def find_hashes(body: s.Body, variables: Collection[Expr], repeated: Collection[Expr]) -> set[Expr]:
    """Return the hashes, which start from `variables`. The caller's loop carries `repeated`."""
    if not variables or not any(node.op in (Op.MUL, Op.SHL) for node in s.nodes_in(body)):
        return set()
    tracker = _Tracker(variables)
    tracker.run(body)
    tracker.test(repeated, None, _Way.ADDED | _Way.XORED)
    return _with_their_parts(body, tracker.hashes) if tracker.hashes else set()


def is_hash_update(old: Expr, new: Expr) -> bool:
    """Tell whether the new value of an array's element scales and mixes its old one."""
    origins = _origins_of(new, {old: frozenset([(old, None, _Way.PLAIN)])})
    return any(_is_scaled_and(way, _Way.ADDED | _Way.XORED) for _, _, way in origins)


def _is_scaled_and(way: int, mixing: _Way) -> bool:
    return bool(way & _Way.SCALED and way & mixing)


def _is_multiplier(node: Expr) -> bool:
    """Tell whether a node is the step of a generator that only multiplies, as by 16807."""
    factor = node.args[-1]
    return node.op is Op.MUL and factor.is_const and factor.value % 2 and factor.value > 10_000


def _origins_of(root: Expr, leaves: dict[Expr, _Origins]) -> _Origins:
    known: dict[Expr, _Origins] = {}
    for node in postorder([root]):
        found = leaves.get(node, _NOTHING)
        if node.op in _WAYS and node.type in (I32, INT, I64):
            operands = node.args[:1] if node.op is Op.SHL else node.args
            step = _WAYS[node.op] | (_Way.ADDED if _is_multiplier(node) else _Way.PLAIN)
            found = frozenset((v, at, way | step) for e in operands for v, at, way in known[e])
        known[node] = found
    return known[root]


class _Tracker:
    """Follows each variable's value forward through the statements."""

    def __init__(self, variables: Collection[Expr]) -> None:
        self.hashes: set[Expr] = set()
        self._variables = variables
        self._origins: dict[Expr, _Origins] = {}

    def test(self, variables: Iterable[Name], loop: object, mixing: _Way) -> None:
        """Note the variables that come from their own value at that loop's head by such a way."""
        for each in variables:
            for origin, at, way in self._origins.get(each, ()) if isinstance(each, Expr) else ():
                if origin is each and at is loop and _is_scaled_and(way, mixing):
                    self.hashes.add(origin)

    def _start_from(self, variable: Expr, loop: object) -> None:
        if variable in self._variables:
            self._origins[variable] |= {(variable, loop, _Way.PLAIN)}

    def run(self, body: s.Body) -> None:
        for each in body:
            if isinstance(each, s.Assign) and each.target.type in (I32, INT):
                self._origins[each.target] = _origins_of(each.value, self._origins)
                self.test([each.target], None, _Way.XORED)
                self._start_from(each.target, None)
            elif isinstance(each, s.If):
                self._either(each.body, each.otherwise)
            elif inner := s.inner(each):
                carried = [e for e in s.written_in(inner) if e in self._origins]
                for variable in carried:
                    assert isinstance(variable, Expr)
                    self._start_from(variable, each)
                self._either(inner, ())
                self.test(carried, each, _Way.ADDED | _Way.XORED)

    def _either(self, first: s.Body, second: s.Body) -> None:
        written = [e for e in s.written_in((*first, *second)) if isinstance(e, Expr)]
        before = {each: self._origins.get(each, _NOTHING) for each in written}
        self.run(first)
        after_first = {each: self._origins.get(each, _NOTHING) for each in written}
        self._origins |= before
        self.run(second)
        self._origins |= {each: self._origins[each] | after_first[each] for each in written}


def _with_their_parts(body: s.Body, hashes: set[Expr]) -> set[Expr]:
    """Add the integer variables that nothing but hashes and their parts read."""
    readers: dict[Name, set[Expr | None]] = defaultdict(set)
    for each in s.walk(body):
        for name in each.reads() if not isinstance(each, s.Check) else ():
            readers[name].add(each.target if isinstance(each, s.Assign) else None)
    others = {e for e in readers if isinstance(e, Expr) and e.type in (I32, INT)} - hashes
    while parts := {e for e in others if readers[e] - {e} and readers[e] - {e} <= hashes}:
        hashes, others = hashes | parts, others - parts
    return hashes
