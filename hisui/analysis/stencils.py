"""Reductions over the pixels around a unit, as weighted taps at constant offsets.

This is the form on which the schedule chooses how to compute a window. A Window node gives it from
its loops, and an expression that is written out by hand gives it from its chain of operations.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from hisui.analysis.linear import linear
from hisui.analysis.recurrences import identity
from hisui.ir import statements as s
from hisui.ir.exprs import WIDTH, Expr, const, is_exact, postorder, substitute, with_args
from hisui.ir.ops import IDEMPOTENT, Op
from hisui.ir.types import Type

Offset = tuple[int, ...]
"""The distance of a tap from the unit, along each axis. A row at no constant distance, as a folded
volume has them, gets a number of its own instead."""
_FIRST_ROW_NUMBER = 1 << 32
Stencil = Mapping[Offset, Expr]
"""The terms that read one channel of one image by one border rule, each at its offset."""


class Reduction(NamedTuple):
    """Terms that one operation joins: ADD, or an idempotent one such as MIN."""

    op: Op
    type: Type
    terms: Mapping[Expr, int]
    """Each term with its weight, which is 1 unless they are added."""
    constant: int = 0
    """What a sum has besides its terms."""


class Taps:
    """Recognises taps: reads at a constant distance from the unit, of images not stored to."""

    def __init__(self, coordinates: Sequence[Expr], stored: Container[object]) -> None:
        self._coordinates, self._stored = coordinates, stored
        self._row_numbers: dict[Expr, int | None] = {}

    def distance(self, node: Expr, axis: int) -> int | None:
        """Return how far a read lies from the unit along an axis, if that is a constant."""
        if node.op != Op.READ or node.content or node.buffer in self._stored:
            return None
        form = linear(node.args[axis])
        return form.constant if form.terms == {self._coordinates[axis]: 1} else None

    def offset(self, node: Expr) -> Offset | None:
        """Return a read's distances along all of its axes, if they are constants."""
        if node.op != Op.READ or node.buffer.rank > len(self._coordinates):
            return None
        distances = []
        for axis in range(node.buffer.rank):
            distance = self.distance(node, axis)
            if distance is None and axis != WIDTH:
                distance = self._row_number(node.args[axis])
            if distance is None:
                return None
            distances.append(distance)
        return tuple(distances)

    def _row_number(self, row: Expr) -> int | None:
        """Number the indices that are the same for all of a row's units."""
        if row not in self._row_numbers:
            is_uniform = not any(
                node.op in (Op.READ, Op.COLUMN)
                or node is self._coordinates[WIDTH]
                or node in self._stored
                for node in postorder([row])
            )
            number = _FIRST_ROW_NUMBER + len(self._row_numbers)
            self._row_numbers[row] = number if is_uniform else None
        return self._row_numbers[row]

    def plain_indices(self, tap: Expr) -> Iterator[Expr]:
        """Yield a tap's indices, each as a coordinate plus a constant where it is one."""
        for axis, index in enumerate(tap.indices):
            distance = self.distance(tap, axis)
            yield index if distance is None else self._coordinates[axis] + distance

    def is_tap(self, term: Expr) -> bool:
        return self.offset(read_under(term)) is not None

    def stencils(self, terms: Iterable[Expr]) -> list[Stencil]:
        """Sort those of the terms that are taps into stencils."""
        found: dict[object, dict[Offset, Expr]] = defaultdict(dict)
        for term in terms:
            node = read_under(term)
            if (offset := self.offset(node)) is not None:
                found[node.access, node.outside].setdefault(offset, term)
        return list(found.values())

    def at_own_column(self, tap: Expr) -> Expr:
        """Return a tap as it would be if it lay in the unit's own column."""
        if tap.op == Op.CAST:
            return with_args(tap, (self.at_own_column(tap.args[0]),))
        return with_args(tap, (self._coordinates[WIDTH], *tap.args[1:]))


def read_under(term: Expr) -> Expr:
    """Return a term without the cast that only widens it, if it has one."""
    return term.args[0] if term.op == Op.CAST and is_exact(term) else term


def chained(root: Expr, op: Op) -> list[Expr]:
    """Return the values that a chain of one operation joins. With xor, a repeated one counts."""
    todo, seen = [root], {root}
    for node in todo:
        if node.op == op != Op.XOR:
            todo += [arg for arg in node.args if arg not in seen]
            seen.update(node.args)
    return [node for node in todo if node.op != op or op == Op.XOR]


def is_order_free(op: Op, kind: Type) -> bool:
    """Return whether a Reduction can describe this operation on this type."""
    return not kind.is_real and (op == Op.ADD or op in IDEMPOTENT)


def reduction_of(root: Expr, op: Op) -> Reduction:
    """Return the terms that an expression joins by an operation."""
    if op == Op.ADD:
        total = linear(root)
        return Reduction(op, root.type, total.terms, total.constant)
    return Reduction(op, root.type, dict.fromkeys(chained(root, op), 1))


def window_reductions(window: s.Window, taps: Taps) -> dict[Expr, Reduction]:
    """Return what a window of constant shape joins to each accumulator whose terms are all taps.

    The node promises that no term depends on an accumulator. So an iteration's term is what the
    body makes of the operation's identity.
    """
    ops = {name: op for name, op in window.updates if is_order_free(op, name.type)}
    identities = {name: identity(op, name.type) for name, op in window.updates}
    weights = {name: Counter[Expr]() for name in ops}
    constants = dict.fromkeys(ops, 0)
    loops, shape = window.loops, window.shape
    assert shape is not None
    for steps in itertools.product(*map(range, reversed(shape))):
        if not ops:
            break
        values = identities | {
            loop.index: loop.start + const(step, loop.index.type)
            for loop, step in zip(loops, steps, strict=True)
        }
        _evaluate(loops[-1].body, values)
        for name in [each for each in ops if values[each] is not identities[each]]:
            part = reduction_of(values[name], ops[name])
            if all(map(taps.is_tap, part.terms)):
                weights[name].update(part.terms)
                constants[name] += part.constant
            else:
                del ops[name]
    return {
        name: Reduction(op, name.type, _net(weights[name], op), constants[name])
        for name, op in ops.items()
    }


def _net(weights: Mapping[Expr, int], op: Op) -> dict[Expr, int]:
    """Drop the terms of a sum that cancel, and count each of another reduction once."""
    if op == Op.ADD:
        return {term: weight for term, weight in weights.items() if weight}
    return dict.fromkeys(weights, 1)


def _evaluate(body: s.Body, values: dict[Expr, Expr]) -> None:
    """Run a window's body on expressions. What an undecided `if` sets stands for itself again."""
    for each in body:
        value = substitute(each.exprs()[0], values)
        match each:
            case s.Assign(target):
                values[target] = value
            case s.If(_, yes, no) if value.is_const:
                _evaluate(yes if value.value else no, values)
            case _:
                values.update((e, e) for e in s.written_in([each]) if isinstance(e, Expr))
