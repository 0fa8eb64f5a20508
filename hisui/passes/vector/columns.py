"""Work that neighbours in a row share: it is done once, as a column, and then shifted.

This module finds equal values of any kind, such as the sorted columns of a median. The columns of a
window's reduction need its terms to be regrouped first, which is the job of windows.py.
"""

from __future__ import annotations

from collections import defaultdict

from hisui.ir.exprs import WIDTH, Buffer, Expr, opaque, postorder, rewrite, with_args, with_bounds
from hisui.ir.ops import Border, Op
from hisui.passes.vector.flatten import Column, Flat
from hisui.passes.vector.uniformity import Uniformity

WIDEST_COLUMN_USE = 64
"""The most pixels between a column's first use and its last."""


def column(value: Expr, dx: int) -> Expr:
    """Return a COLUMN node: the value as the unit `dx` pixels to the right has it."""
    return opaque(Op.COLUMN, value.type, (), Column(value, dx), value)


def respell_taps(flat: Flat) -> Flat:
    """Spell equal reads alike, and the unit's own pixel as its neighbours are."""
    roots, lanes, taps = flat.roots(), Uniformity(flat), flat.taps()
    reads: dict[tuple[Buffer, int], list[Expr]] = defaultdict(list)
    for node in postorder(roots):
        if taps.distance(node, WIDTH) is not None and not any(map(lanes.varies, node.args[1:])):
            reads[node.buffer, node.channel].append(node)

    bounds = {key: (min(e.low for e in it), max(e.high for e in it)) for key, it in reads.items()}
    bordered = {key: [e for e in it if e.border != Border.INSIDE] for key, it in reads.items()}

    def rule(node: Expr) -> Expr:
        if taps.offset(node) is None:
            return node
        key, like = (node.buffer, node.channel), node
        if node.border == Border.INSIDE and bordered.get(key):
            like = bordered[key][0]
        moved = with_args(like, (*taps.plain_indices(node), *like.outside))
        return with_bounds(moved, *bounds.get(key, (node.low, node.high)))

    done: dict[Expr, Expr] = {}
    rewrite(roots, rule, done)
    return flat.with_values(done)


def share_shifted_values(flat: Flat) -> Flat:
    """Replace the values that are equal but for a shift along the row by COLUMN nodes."""
    roots, lanes, taps = flat.roots(), Uniformity(flat), flat.taps()
    columns: dict[Expr, Column] = {}
    for node in postorder(roots):
        moving = [arg for arg in node.args if lanes.varies(arg)]
        if (dx := taps.distance(node, WIDTH)) is not None and moving == [node.args[0]]:
            columns[node] = Column(taps.at_own_column(node), dx)
        elif node.op not in (Op.READ, Op.INSIDE) and moving and set(moving) <= columns.keys():
            dx, *others = {columns[arg].dx for arg in moving}
            if not others:
                args = tuple(columns[arg].value if arg in moving else arg for arg in node.args)
                columns[node] = Column(with_args(node, args), dx)
    shifts: dict[Expr, set[int]] = defaultdict(set)
    for each in columns.values():
        shifts[each.value].add(each.dx)
    done = {
        node: column(each.value, each.dx)
        for node, each in columns.items()
        if 0 < max(shifts[each.value]) - min(shifts[each.value]) <= WIDEST_COLUMN_USE
        and sum(part.op == Op.READ for part in postorder([each.value])) > 1
    }
    rewrite(roots, lambda node: node, done)
    return flat.with_values(done)
