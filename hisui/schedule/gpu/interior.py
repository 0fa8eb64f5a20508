"""The interior of a stage: the units whose reads meet no border, and so need no border code."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from hisui.analysis.affine import AffineIndex, AffineIndices
from hisui.analysis.footprints import Footprint, offset_bounds, union
from hisui.analysis.linear import Linear
from hisui.ir import statements as s
from hisui.ir.exprs import WIDTH, Buffer, Expr, Gather, cast, const, extent, names_in, postorder
from hisui.ir.ops import Border, Op
from hisui.ir.types import I32, I64
from hisui.schedule.geometry import MAX_OFFSET
from hisui.schedule.gpu.tables import table_of

_MAX_FACTOR = 1 << 16  # so that the limits, which are longs, cannot overflow


class Limit(NamedTuple):
    """A coordinate c is in the interior if floor(c * scale) + low .. high lies within the size."""

    scale: Fraction
    low: Expr
    high: Expr
    size: Expr


@dataclass(frozen=True)
class Interior:
    """The limits of a stage's interior, and what holds within them."""

    limits: tuple[tuple[Limit, ...], ...]
    """The limits along each axis."""
    inside: Mapping[Expr, tuple[int, ...]]
    """For each read and each test of a position, the axes along which it is inside its image."""
    periodic: Mapping[Expr, AffineIndex]
    """The parts of those reads' columns that move in uneven steps, as x / 2 does."""

    @property
    def period(self) -> int:
        """The number of columns after which all those have moved evenly."""
        return max((each.period for each in self.periodic.values()), default=1)


def find_interior(
    stage: s.Stage, axes: Iterable[int], private: Collection[Buffer]
) -> Interior | None:
    """Return a stage's interior along these axes, or None if that would spare no border code."""
    nodes = [
        node for node in s.nodes_in(stage.body) if _has_border(node) and node.buffer not in private
    ]
    affine, offsets = list(map(AffineIndices, stage.coordinates)), _Offsets(stage)
    limits: list[tuple[Limit, ...]] = [() for _ in stage.coordinates]
    inside: dict[Expr, tuple[int, ...]] = {}
    for axis in axes:
        footprints: dict[Limit, list[Footprint]] = {}
        for node in nodes:
            if isinstance(node, Gather) and axis in node.axes:
                continue
            moving, offset = affine[axis].split(node.args[axis])
            if 0 < moving.advance < _MAX_FACTOR and (ends := offsets.bounds(offset)):
                limit = Limit(moving.scale, *ends, extent(node.buffer, axis))
                footprints.setdefault(limit, []).append(Footprint.of(moving))
                inside[node] = (*inside.get(node, ()), axis)
        limits[axis] = tuple(_widened(limit, each) for limit, each in footprints.items())
    if not inside:
        return None
    columns = postorder(node.args[WIDTH] for node, known in inside.items() if WIDTH in known)
    periodic = {
        node: index
        for node in columns
        if node.type is I32 and (index := affine[WIDTH].of(node)) and index.period > 1
    }
    return Interior(tuple(limits), inside, periodic)


def _has_border(node: Expr) -> bool:
    if node.op == Op.READ:
        return node.border != Border.INSIDE and not table_of(node)
    return node.op == Op.INSIDE


def _widened(limit: Limit, footprints: list[Footprint]) -> Limit:
    whole = union(footprints)
    assert whole is not None, "the footprints have the limit's scale"
    if whole.radius > I32.high:  # the index wraps, so nothing is inside for sure
        whole = Footprint(whole.scale, int(I32.low), int(I32.high))
    return limit._replace(low=limit.low + whole.low, high=limit.high + whole.high)


class _Offsets:
    """Bounds the offsets of a stage's indices by values that are known before its first unit."""

    def __init__(self, stage: s.Stage) -> None:
        self._changing = s.changing_in(stage)
        loops = [each for each in s.walk(stage.body) if isinstance(each, s.For)]
        counts = Counter(each.index for each in loops)
        self._loops = {each.index: each for each in loops if counts[each.index] == 1}

    def bounds(self, offset: Linear) -> tuple[Expr, Expr] | None:
        if any(abs(factor) > _MAX_FACTOR for factor in offset.terms.values()):
            return None
        return offset_bounds(offset, self._term_bounds)

    def _term_bounds(self, term: Expr) -> tuple[Expr, Expr] | None:
        if max(-term.low, term.high) <= MAX_OFFSET:
            return const(term.low, I64), const(term.high, I64)
        if self._is_invariant(term):
            return cast(I64, term), cast(I64, term)
        loop = self._loops.get(term)
        if loop and self._is_invariant(loop.start) and self._is_invariant(loop.stop):
            return cast(I64, loop.start), cast(I64, loop.stop) - 1
        return None

    def _is_invariant(self, value: Expr) -> bool:
        return (
            I32.holds(value.low, value.high)
            and self._changing.isdisjoint(names_in([value]))
            and all(node.op != Op.READ for node in postorder([value]))
        )
