"""Where a stage's reads meet no border, so that its units there need no border code."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from hisui.analysis.affine import PERIOD, AffineIndices
from hisui.analysis.linear import Linear
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, cast, const, extent, names_in, postorder
from hisui.ir.ops import Op
from hisui.ir.types import I32, I64
from hisui.opencl.units import is_baked
from hisui.schedule.geometry import MAX_OFFSET

_LARGEST_FACTOR = 1 << 16


class Limit(NamedTuple):
    """At the coordinate c, (c * quarters >> 2) + low .. high must lie within the size."""

    quarters: int
    low: Expr
    high: Expr
    size: Expr


class Interior:
    def __init__(self, stage: s.Stage, axes: Iterable[int], private: Iterable[Buffer]) -> None:
        self.safe: set[tuple[Expr, int]] = set()
        """The reads and tests that hold there, each with an axis."""
        self.limits: tuple[list[Limit], list[Limit]] = [], []
        self._changing = s.changing_in(stage)
        loops = [each for each in s.walk(stage.body) if isinstance(each, s.For)]
        counts = Counter(each.index for each in loops)
        self._loops = {each.index: each for each in loops if counts[each.index] == 1}
        tests = {
            node: node.buffer
            for node in s.nodes_in(stage.body)
            if node.op == Op.INSIDE
            or (node.op == Op.READ and node.border != "inside" and not is_baked(node))
        }
        walks = AffineIndices(stage.x), AffineIndices(stage.y)
        for axis in axes:
            self._find(walks[axis], axis, tests, set(private))
        columns = postorder(node.args[0] for node, axis in self.safe if axis == 0)
        self.periodic = {
            node: walk
            for node in columns
            if node.type is I32 and (walk := walks[0].of(node)) and walk.period > 1
        }
        """The parts of those reads' columns that move in uneven steps."""
        self.period = max((each.period for each in self.periodic.values()), default=1)

    def _find(
        self, walks: AffineIndices, axis: int, tests: dict[Expr, Buffer], own: set[Buffer]
    ) -> None:
        found: dict[Limit, list[int]] = {}
        for node, buffer in tests.items():
            walk, rest = walks.split(node.args[axis])
            if buffer in own or not 0 < walk.advance < _LARGEST_FACTOR:
                continue
            if ends := self._ends(rest):
                limit = Limit(walk.advance, *ends, extent(buffer, axis))
                offsets = (walk.at(k) - math.floor(k * walk.scale) for k in range(PERIOD))
                found.setdefault(limit, []).extend(offsets)
                self.safe.add((node, axis))
        for limit, moves in found.items():
            if max(map(abs, moves)) > I32.high:  # it wraps, so nothing is inside for sure
                moves = [int(I32.low), int(I32.high)]
            low, high = limit.low + min(moves), limit.high + max(moves)
            self.limits[axis].append(limit._replace(low=low, high=high))

    def _is_fixed(self, value: Expr) -> bool:
        return (
            I32.holds(value.low, value.high)
            and self._changing.isdisjoint(names_in([value]))
            and all(node.op != Op.READ for node in postorder([value]))
        )

    def _ends(self, offset: Linear) -> tuple[Expr, Expr] | None:
        """The lowest and the highest value, if they are known before the first unit."""
        lowest = highest = const(0, I64)
        for term, factor in offset.terms.items():
            loop = self._loops.get(term)
            if abs(factor) > _LARGEST_FACTOR:
                return None
            if max(-term.low, term.high) <= MAX_OFFSET:
                low, high = const(term.low, I64), const(term.high, I64)
            elif self._is_fixed(term):
                low = high = cast(I64, term)
            elif loop and self._is_fixed(loop.start) and self._is_fixed(loop.stop):
                low, high = cast(I64, loop.start), cast(I64, loop.stop) - 1
            else:
                return None
            low, high = (low, high) if factor > 0 else (high, low)
            lowest, highest = lowest + low * factor, highest + high * factor
        return lowest, highest
