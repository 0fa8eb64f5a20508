"""Integer expressions as sums of terms with constant factors."""

from __future__ import annotations

from hisui.ir.exprs import Expr, cast, const
from hisui.ir.ops import Op
from hisui.ir.types import Type
from vsoc.support.records import value_record


@value_record
class Linear:
    """A constant, plus each term times its factor."""

    terms: dict[Expr, int]
    constant: int

    def build(self, kind: Type) -> Expr:
        """Return the sum as an expression, in which terms with one factor share a product."""
        groups: dict[int, list[Expr]] = {}
        for term, factor in self.terms.items():
            groups.setdefault(factor, []).append(cast(kind, term))
        total = const(self.constant, kind)
        for factor in sorted(groups, key=lambda each: each < 0):
            terms = groups[factor]
            while len(terms) > 1:  # in pairs, which keeps the early sums narrow
                sums = [a + b for a, b in zip(terms[::2], terms[1::2], strict=False)]
                terms = sums + terms[2 * len(sums) :]
            total = total + terms[0] * factor if factor > 0 else total - terms[0] * -factor
        return total


def linear(root: Expr) -> Linear:
    """Return an integer expression as a sum, which is exact modulo the root's width.

    It looks through a widening where nothing under it wraps.
    """
    factors = {root: 1}
    terms: dict[Expr, int] = {}
    constant = 0
    for node in _sum_nodes_parents_first(root):
        factor = factors.pop(node)
        parts = _parts(node, root)
        if node.is_const:
            constant += factor * node.value
        elif parts is None and factor:
            terms[node] = factor
        for part, scale in parts or ():
            factors[part] = factors.get(part, 0) + factor * scale
    return Linear(terms, constant)


def _parts(node: Expr, root: Expr) -> list[tuple[Expr, int]] | None:
    """Return the operands of a node that is a weighted sum of them, each with its weight."""
    if node.type.is_real or not node.args:
        return None
    a, b = node.args[0], node.args[-1]
    if node.op == Op.CAST and not a.type.is_real and node.type.holds(a.low, a.high):
        return [(a, 1)]
    if node.type is not root.type and (node.low, node.high) == (node.type.low, node.type.high):
        return None
    if node.op in (Op.ADD, Op.SUB):
        return [(a, 1), (b, 1 if node.op == Op.ADD else -1)]
    if node.op in (Op.MUL, Op.SHL) and b.is_const:
        return [(a, b.value if node.op == Op.MUL else 1 << (b.value & node.type.bits - 1))]
    return [(a, -1)] if node.op == Op.NEG else None


def _sum_nodes_parents_first(root: Expr) -> list[Expr]:
    order: list[Expr] = []
    seen: set[Expr] = set()
    todo = [(root, False)]
    while todo:
        node, is_done = todo.pop()
        if is_done:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            todo += [(node, True), *((part, False) for part, _ in _parts(node, root) or ())]
    return order[::-1]
