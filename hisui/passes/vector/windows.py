"""Carries out the sharing of a window's columns, which schedule/windows.py has chosen.

A shared column joins the taps of one column once, and each neighbour in the row takes that result
shifted. A window of w x h taps then costs w + h operations.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

from hisui.analysis.linear import Linear
from hisui.analysis.stencils import Reduction, Taps, chained, is_order_free, reduction_of
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, assume, make, opaque, postorder, rewrite, var, with_args
from hisui.ir.ops import Op
from hisui.passes.vector.columns import column
from hisui.passes.vector.flatten import Flat, column_of
from hisui.passes.vector.uniformity import Uniformity

_FEWEST_TAPS = 6  # 2 x 3: no smaller window has more taps than rows and columns


class SharedColumn(NamedTuple):
    """Some taps of a reduction, as the product of a column and a row."""

    down: Mapping[Expr, int]
    """The taps in the unit's own column, with their weights."""
    across: Mapping[int, int]
    """The distances at which the column is used, with their weights."""
    replaces: Sequence[Expr]
    """The reduction's terms that it stands for."""


def with_columns(reduction: Reduction, columns: Sequence[SharedColumn]) -> Expr:
    """Return a reduction's value, with SHIFT nodes in place of the taps that the columns cover."""
    terms = dict(reduction.terms)
    for each in columns:
        down = _joined(Reduction(reduction.op, reduction.type, each.down))
        for term in each.replaces:
            del terms[term]
        for dx, weight in each.across.items():
            shifted = opaque(Op.SHIFT, down.type, (down,), dx, down)
            terms[shifted] = terms.get(shifted, 0) + weight
    return _joined(reduction._replace(terms=terms))


def _joined(reduction: Reduction) -> Expr:
    if reduction.op == Op.ADD:
        return Linear(dict(reduction.terms), reduction.constant).build(reduction.type)
    return reduce(partial(make, reduction.op), reduction.terms)


def replace_windows(body: s.Body, values: Mapping[s.Statement, Mapping[Expr, Expr]]) -> s.Body:
    """Join to these accumulators of these windows a given value, in place of their terms."""
    result: list[s.Statement] = []
    for each in body:
        if not (isinstance(each, s.Window) and each in values):
            result.append(s.with_bodies(each, lambda part: replace_windows(part, values)))
            continue
        ops, before = dict(each.updates), {name: name for name in values[each]}
        if len(before) < len(ops):  # the loops stay for the other accumulators
            before = {name: var(f"{name.name}_before", name.type) for name in before}
            result += [*(s.Assign(copy, name) for name, copy in before.items()), each]
        for name, value in values[each].items():
            result.append(s.Assign(name, make(ops[name], before[name], value)))
    return tuple(result)


def raise_stencils(flat: Flat, choose: Callable[[Reduction], Sequence[SharedColumn]]) -> Flat:
    """Offer each chain of one operation to `choose` as a window, and turn each SHIFT into a COLUMN.

    That finds the stencils which a program writes out by hand.
    """
    roots, lanes, taps = flat.roots(), Uniformity(flat), flat.taps()
    nodes, done = list(postorder(roots)), dict[Expr, Expr]()
    ops = {node: Op.ADD if node.op == Op.SUB else node.op for node in nodes}
    chains = {node: op for node, op in ops.items() if is_order_free(op, node.type)}
    ends = {arg for node in nodes for arg in node.args if chains.get(arg) != chains.get(node)}
    ends.update(roots)
    may_have_stencil = sum(node.op == Op.READ for node in nodes) >= _FEWEST_TAPS
    holds_column: set[Expr] = set()
    for node in nodes:
        new = done[node] = _as_column(with_args(node, tuple(done[arg] for arg in node.args)))
        if (op := chains.get(node)) is None:
            continue
        if any(e.op == Op.SHIFT or (e in holds_column and chains[e] == op) for e in node.args):
            holds_column.add(node)
        if node in ends and (may_have_stencil or node in holds_column) and lanes.varies(node):
            reduction = reduction_of(new, op)
            if node in holds_column:  # a window's result, to be regrouped with its first value
                reduction = _without_covered_taps(reduction, taps)
            if (columns := choose(reduction)) or node in holds_column:
                (shared,) = rewrite([with_columns(reduction, columns)], _as_column)
                is_wider = shared.low < new.low or new.high < shared.high
                needs_range = op == Op.ADD and (columns or is_wider)
                done[node] = assume(shared, new.low, new.high) if needs_range else shared
    return flat.with_values(done)


def _as_column(node: Expr) -> Expr:
    if node.op != Op.SHIFT:
        return node
    assert isinstance(node.data, int)
    return column(node.args[0], node.data)


def _without_covered_taps(reduction: Reduction, taps: Taps) -> Reduction:
    """Drop the taps of a minimum, or the like, that one of its columns has too."""
    if reduction.op == Op.ADD:
        return reduction
    columns = {each: column_of(each) for each in reduction.terms if each.op == Op.COLUMN}
    covered = {(tap, e.dx) for e in columns.values() for tap in chained(e.value, reduction.op)}
    others = dict.fromkeys(each for each in reduction.terms if each not in columns)
    for stencil in taps.stencils(others):
        for (dx, *_), tap in stencil.items():
            if (taps.at_own_column(tap), dx) in covered:
                del others[tap]
    from_the_left = sorted(columns, key=lambda each: columns[each].dx)
    return reduction._replace(terms=dict.fromkeys([*others, *from_the_left], 1))
