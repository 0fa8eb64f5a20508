"""Work that neighbours in a row share: it is done once, as a column, and then shifted."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import partial, reduce

from hisui.analysis.linear import Linear, linear
from hisui.ir.exprs import (
    Access,
    Buffer,
    Expr,
    assume,
    is_exact,
    make,
    opaque,
    postorder,
    rewrite,
    with_args,
    with_bounds,
)
from hisui.ir.ops import IDEMPOTENT, Border, Op
from hisui.passes.vector.channels import chained
from hisui.passes.vector.flatten import Column, Flat
from hisui.passes.vector.uniformity import Uniformity

_WIDEST = 64  # pixels between a column's first use and its last
_SMALLEST_WINDOW = 6  # 2 x 3: none smaller has more taps than rows and columns

Windows = dict[tuple[Access, tuple[Expr, ...]], dict[tuple[int, int], Expr]]
"""The terms that are plain reads, by their image and border, and then by their offsets."""


def share_columns(flat: Flat) -> Flat:
    """Replaces each value that is needed at several distances by "column" nodes."""
    if flat.loops:
        return flat
    sharing = _Sharing(flat)
    for step in (sharing.plain_reads, sharing.separated, sharing.repeated):
        flat = flat.with_values(step(flat.roots()))
    return flat


def _column(value: Expr, dx: int) -> Expr:
    return opaque(Op.COLUMN, value.type, (), Column(value, dx), value)


class _Sharing:
    def __init__(self, flat: Flat) -> None:
        self.x, self.y, self.stored, self.lanes = flat.x, flat.y, flat.stored(), Uniformity(flat)

    def _offset(self, node: Expr, axis: int) -> int | None:
        """The distance of a read from the unit along an axis, if that is a constant."""
        if node.op != Op.READ or node.content or node.buffer in self.stored:
            return None
        form = linear(node.args[axis])
        return form.constant if form.terms == {(self.x, self.y)[axis]: 1} else None

    def plain_reads(self, roots: list[Expr]) -> dict[Expr, Expr]:
        """Spells equal reads alike, and the unit's own pixel as its neighbours are."""
        reads: dict[tuple[Buffer, int], list[Expr]] = defaultdict(list)
        for node in postorder(roots):
            if self._offset(node, 0) is not None and not any(map(self.lanes.varies, node.args[1:])):
                reads[node.buffer, node.channel].append(node)

        bounds = {
            key: (min(e.low for e in it), max(e.high for e in it)) for key, it in reads.items()
        }
        bordered = {key: [e for e in it if e.border != Border.INSIDE] for key, it in reads.items()}

        def rule(node: Expr) -> Expr:
            if (dx := self._offset(node, 0)) is None or (dy := self._offset(node, 1)) is None:
                return node
            key, like = (node.buffer, node.channel), node
            if node.border == Border.INSIDE and bordered.get(key):
                like = bordered[key][0]
            moved = with_args(like, (self.x + dx, self.y + dy, *like.args[2:]))
            return with_bounds(moved, *bounds.get(key, (node.low, node.high)))

        done: dict[Expr, Expr] = {}
        rewrite(roots, rule, done)
        return done

    # ---- Windows that are a product of a column and a row ----

    def separated(self, roots: list[Expr]) -> dict[Expr, Expr]:
        """Splits each separable window into a pass down and a pass across."""
        nodes, done = list(postorder(roots)), dict[Expr, Expr]()
        chains = {
            node: Op.ADD if node.op == Op.SUB else node.op
            for node in nodes
            if node.op in (Op.ADD, Op.SUB, *IDEMPOTENT) and not node.type.is_real
        }
        ends = {arg for node in nodes for arg in node.args if chains.get(arg) != chains.get(node)}
        ends.update(roots)
        has_window = sum(node.op == Op.READ for node in nodes) >= _SMALLEST_WINDOW
        for node in nodes:
            done[node] = with_args(node, tuple(done[arg] for arg in node.args))
            if has_window and node in chains and node in ends and self.lanes.varies(node):
                split = self._split_sum if chains[node] == Op.ADD else self._split_extreme
                done[node] = split(done[node])
        return done

    def _windows(self, terms: Iterable[Expr]) -> Windows:
        windows: Windows = defaultdict(dict)
        for term in terms:
            node = term.args[0] if term.op == Op.CAST and is_exact(term) else term
            dx, dy = self._offset(node, 0), self._offset(node, 1)
            if dx is not None and dy is not None:
                windows[node.access, node.outside].setdefault((dx, dy), term)
        return windows

    def _at_own_column(self, term: Expr) -> Expr:
        if term.op == Op.CAST:
            return with_args(term, (self._at_own_column(term.args[0]),))
        return with_args(term, (self.x, *term.args[1:]))

    def _split_sum(self, total: Expr) -> Expr:
        """A weighted window whose rows are multiples of one another is summed down, then across."""
        form = linear(total)
        terms = dict(form.terms)
        for taps in self._windows(form.terms).values():
            xs, ys = (sorted({tap[axis] for tap in taps}) for axis in (0, 1))
            weights = {tap: form.terms[term] for tap, term in taps.items()}
            if not len(xs) + len(ys) < len(taps) == len(xs) * len(ys) or xs[-1] - xs[0] > _WIDEST:
                continue
            common = math.gcd(*(weights[xs[0], y] for y in ys))
            common *= -1 if weights[xs[0], ys[0]] < 0 else 1
            rows = {y: weights[xs[0], y] // common for y in ys}
            columns = {x: weights[x, ys[0]] // rows[ys[0]] for x in xs}
            if any(weight != columns[x] * rows[y] for (x, y), weight in weights.items()):
                continue
            samples = {self._at_own_column(taps[xs[0], y]): rows[y] for y in ys}
            down = Linear(samples, 0).build(total.type)
            for term in taps.values():
                del terms[term]
            for x in xs:
                terms[_column(down, x)] = terms.get(_column(down, x), 0) + columns[x]
        if terms == form.terms:
            return total
        return assume(Linear(terms, form.constant).build(total.type), total.low, total.high)

    def _split_extreme(self, root: Expr) -> Expr:
        """Columns of a window that cover the same rows share their minimum, or the like."""
        if root.op not in IDEMPOTENT:
            return root
        join, terms = partial(make, root.op), chained(root, root.op)
        kept = dict.fromkeys(terms)
        for taps in self._windows(terms).values():
            alike: dict[tuple[int, ...], list[int]] = defaultdict(list)
            for x in sorted({x for x, _ in taps}):
                alike[tuple(sorted(y for other, y in taps if other == x))].append(x)
            for ys, xs in alike.items():
                if len(xs) + len(ys) < len(xs) * len(ys) and xs[-1] - xs[0] <= _WIDEST:
                    down = reduce(join, (self._at_own_column(taps[xs[0], y]) for y in ys))
                    kept |= dict.fromkeys(_column(down, x) for x in xs)
                    for tap in ((x, y) for x in xs for y in ys):
                        del kept[taps[tap]]
        return root if list(kept) == terms else reduce(join, kept)

    # ---- Any value that is needed at several columns ----

    def repeated(self, roots: list[Expr]) -> dict[Expr, Expr]:
        """Finds values that are equal but for a shift along the row."""
        columns: dict[Expr, Column] = {}
        for node in postorder(roots):
            moving = [arg for arg in node.args if self.lanes.varies(arg)]
            if (dx := self._offset(node, 0)) is not None and moving == [node.args[0]]:
                columns[node] = Column(self._at_own_column(node), dx)
            elif node.op not in (Op.READ, Op.INSIDE) and moving and set(moving) <= columns.keys():
                dx, *others = {columns[arg].dx for arg in moving}
                if not others:
                    args = tuple(columns[arg].value if arg in moving else arg for arg in node.args)
                    columns[node] = Column(with_args(node, args), dx)
        shifts: dict[Expr, set[int]] = defaultdict(set)
        for column in columns.values():
            shifts[column.value].add(column.dx)
        done = {
            node: _column(column.value, column.dx)
            for node, column in columns.items()
            if 0 < max(shifts[column.value]) - min(shifts[column.value]) <= _WIDEST
            and sum(each.op == Op.READ for each in postorder([column.value])) > 1
        }
        rewrite(roots, lambda node: node, done)
        return done
