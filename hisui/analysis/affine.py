"""Quasi-affine indices in one coordinate: x + 1, 2 * x - 1, x / 2 + (x & 1) and their like.

Such an index repeats its steps with a short period, so a few values describe it whole. That tells
fusion which rows and columns a stage needs, and the vector code which elements its lanes get.
"""

from __future__ import annotations

from fractions import Fraction

from hisui.analysis.linear import Linear, linear
from hisui.ir.arithmetic import evaluate
from hisui.ir.exprs import Expr, postorder
from hisui.ir.ops import Op
from vsoc.support.records import value_record

PERIOD = 4
_LARGEST = 1 << 20


@value_record
class AffineIndex:
    """An index as a function of one coordinate, which repeats its steps every PERIOD."""

    advance: int
    """How far it moves in PERIOD steps of the coordinate."""
    firsts: tuple[int, ...]
    """The values at 0 .. PERIOD - 1."""

    def at(self, coordinate: int) -> int:
        return coordinate // PERIOD * self.advance + self.firsts[coordinate % PERIOD]

    @property
    def scale(self) -> Fraction:
        return Fraction(self.advance, PERIOD)

    @property
    def period(self) -> int:
        """The fewest steps after which it has always moved by the same amount."""
        return next(
            steps
            for steps in (1, 2, PERIOD)
            if len({self.at(k + steps) - self.at(k) for k in range(PERIOD)}) == 1
        )

    @property
    def is_unit(self) -> bool:
        return self.advance == PERIOD and self.period == 1


class AffineIndices:
    """Finds the affine form of expressions in one coordinate."""

    def __init__(self, coordinate: Expr) -> None:
        self._splits: dict[Expr, tuple[AffineIndex, Linear]] = {}
        self._may_be_negative = coordinate.low < 0
        self._known: dict[Expr, AffineIndex | None] = {
            coordinate: AffineIndex(PERIOD, tuple(range(PERIOD)))
        }

    def of(self, root: Expr) -> AffineIndex | None:
        """Return the affine form, or None if it has none or depends on anything else."""
        for node in postorder([root], self._known):
            args = [form for arg in node.args if (form := self._known[arg])]
            is_plain = node.op not in (Op.READ, Op.INSIDE) and not node.type.is_real
            found = None
            if is_plain and node.is_const:
                found = AffineIndex(0, (node.value,) * PERIOD)
            elif is_plain and args and len(args) == len(node.args):
                found = self._combine(node, args)
            self._known[node] = found
        return self._known[root]

    def split(self, index: Expr) -> tuple[AffineIndex, Linear]:
        """Return the affine part of an index, with its constant, and the sum of the other terms."""
        if index not in self._splits:
            self._splits[index] = self._split(index)
        return self._splits[index]

    def _split(self, index: Expr) -> tuple[AffineIndex, Linear]:
        total = linear(index)
        advance, firsts, rest = 0, [total.constant] * PERIOD, {}
        for term, factor in total.terms.items():
            if form := self.of(term):
                advance += factor * form.advance
                firsts = [a + factor * b for a, b in zip(firsts, form.firsts, strict=True)]
            else:
                rest[term] = factor
        return AffineIndex(advance, tuple(firsts)), Linear(rest, 0)

    def _combine(self, node: Expr, args: list[AffineIndex]) -> AffineIndex | None:
        """Return the form of an operation on affine operands, if it is affine too."""
        a, b = args[0], args[-1]
        by = b.firsts[0] if node.args[-1].is_const else 0
        by = 1 << (by & node.type.bits - 1) if node.op in (Op.SHL, Op.SHR) and not b.advance else by
        is_exact = node.args[-1].is_const and by > 0
        is_positive = min(a.advance, *a.firsts) >= 0 and not self._may_be_negative
        advance: int | None = None
        if not any(each.advance for each in args):
            advance = 0
        elif node.type.bytes < 4 or not node.type.is_signed:
            return None
        elif node.op in (Op.ADD, Op.SUB):
            advance = a.advance + (b.advance if node.op == Op.ADD else -b.advance)
        elif node.op in (Op.CAST, Op.SAT, Op.ASSUME) or (
            node.op == Op.SELECT and not a.advance and args[1].advance == b.advance
        ):
            advance = b.advance
        elif node.op in (Op.MUL, Op.SHL) and is_exact:
            advance = a.advance * by
        elif is_exact and (node.op == Op.SHR or (node.op in (Op.DIV, Op.MOD) and is_positive)):
            advance = None if a.advance % by else 0 if node.op == Op.MOD else a.advance // by
        elif node.op == Op.AND and is_exact and a.advance % (1 << by.bit_length()) == 0:
            advance = 0
        # An index that may leave 32 bits on the way would not come back by the same steps.
        may_wrap = node.op in (Op.SHR, Op.DIV, Op.MOD, Op.CAST, Op.SAT) and abs(a.advance) > PERIOD
        if advance is None or may_wrap:
            return None
        phases = zip(*(each.firsts for each in args), strict=True)
        firsts = tuple(int(evaluate(node.op, node.type, each)) for each in phases)
        is_tame = not advance or max(map(abs, (advance, *firsts))) < _LARGEST
        return AffineIndex(advance, firsts) if is_tame else None
