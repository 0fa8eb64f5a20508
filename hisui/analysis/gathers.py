"""Decides which reads are gathers. No other module makes that node.

An index is gathered if it differs from unit to unit, and no footprint bounds it: `table[p.V]`,
`a[p.y, p.x]` or a warp. `p.x / 2 + 1` and `p.x + (p.V & 3)` have footprints, and `p.x + n` is off
by the same amount for all units.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from hisui.analysis.affine import AffineIndices
from hisui.analysis.footprints import is_bounded
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, Name, postorder, with_gathered
from hisui.ir.folded import is_folded_coordinate
from hisui.ir.ops import Op

Axes = frozenset[int]
_NO_AXES: Axes = frozenset()
_SMALL = 1 << 16


def has_footprint(node: Expr, coordinates: Sequence[Expr]) -> bool:
    """Return whether a read is no gather, whatever its variables hold."""
    indices = node.indices
    return len(indices) <= len(coordinates) and all(map(_follows, indices, coordinates))


def _follows(index: Expr, coordinate: Expr) -> bool:
    """Return whether an index is constant or has a footprint. The usual forms are tried first."""
    if index is coordinate or index.is_const:
        return True
    start, offset = index.args if index.op is Op.ADD else (None, index)
    is_near = start is coordinate and max(-offset.low, offset.high) < _SMALL
    return is_near or is_bounded(coordinate, index)


class Gathers:
    """Marks the reads of one unit. `varying` has the names that may differ between units."""

    def __init__(self, coordinates: Sequence[Expr], varying: Iterable[Name] = ()) -> None:
        self._coordinates, self._all_axes = coordinates, frozenset(range(len(coordinates)))
        self._names: dict[Name, Axes] = {e: frozenset([k]) for k, e in enumerate(coordinates)}
        self._nodes: dict[Expr, Axes] = {}
        self._indices: dict[tuple[Expr, int], tuple[int, ...]] = {}
        self.add_varying(varying)

    @classmethod
    def in_stage(cls, stage: s.Stage) -> Gathers:
        """Look through each variable of a stage that is set in only one place."""
        writes = Counter([*(e for each in stage.descendants for e in each.writes())])
        writes.update(s.counters_in(stage.body))
        gathers = cls(stage.coordinates, writes)
        for each in stage.descendants:
            if isinstance(each, s.Assign | s.For):
                name = each.target if isinstance(each, s.Assign) else each.index
                if writes[name] == 1 and name not in stage.carried:
                    gathers._names[name] = gathers._dependence(each.exprs())
        return gathers

    def add_varying(self, names: Iterable[Name]) -> None:
        self._names.update(dict.fromkeys(names, self._all_axes))

    def marked(self, node: Expr) -> Expr:
        """Return a read as a Gather or a plain one, whichever it is. `rewrite` can apply it."""
        if node.op is not Op.READ:
            return node
        along = tuple(self._along(index, axis) for axis, index in enumerate(node.indices))
        return with_gathered(node, along if any(along) else ())

    def _along(self, index: Expr, axis: int) -> tuple[int, ...]:
        """Return the unit's axes along which an index jumps, or none if it is not gathered."""
        if (index, axis) not in self._indices:
            self._indices[index, axis] = tuple(sorted(self._dependence(self._jumps(index, axis))))
        return self._indices[index, axis]

    def _jumps(self, index: Expr, axis: int) -> Iterable[Expr]:
        """Return the parts of an index that no footprint describes."""
        if axis >= len(self._coordinates):
            return [index]
        own = self._coordinates[axis]
        if _follows(index, own):
            return ()
        moving, offset = AffineIndices(own).split(index)
        return offset.terms if moving.advance > 0 else [index]

    def _dependence(self, roots: Iterable[Expr]) -> Axes:
        """Return the unit's axes along which some values may change."""
        roots, known = list(roots), self._nodes
        for node in postorder(roots, known):
            own = self._all_axes if node.op is Op.COLUMN else self._names.get(node, _NO_AXES)
            if node.op is Op.READ:
                own = self._names.get(node.buffer, _NO_AXES)
            operands = () if is_folded_coordinate(node) else node.args
            known[node] = own.union(*(known[arg] for arg in operands))
        return _NO_AXES.union(*(known[root] for root in roots))
