"""Interval arithmetic in which an interval may be measured from one of the unit's coordinates.

The relative form is what bounds `min(x + 2, width - 1)` or `x / n * n` by a small distance from x,
where plain intervals would give the whole row.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from hisui.ir.exprs import Expr, const, is_exact, postorder, var, with_args
from hisui.ir.ops import Op


class Interval(NamedTuple):
    """The values from `low` to `high`, both included."""

    low: Any
    high: Any
    axis: int | None = None
    """The coordinate that is added to both ends, if there is one."""

    @classmethod
    def of(cls, node: Expr) -> Interval:
        """Return the interval that the node has in any run."""
        if node.is_const and math.isfinite(node.value):  # a real has no bounds, even if constant
            return cls(node.value, node.value)
        return cls(node.low, node.high)

    @property
    def exact(self) -> Any:
        """The only value in the interval, or else None."""
        return self.low if self.low == self.high and self.axis is None else None

    def measured_from(self, axis: int | None, size: Sequence[int]) -> Interval:
        """Return an interval with the same values, for coordinates that lie below `size`."""
        if axis == self.axis:
            return self
        old, new = (0 if each is None else max(size[each] - 1, 0) for each in (self.axis, axis))
        return Interval(self.low - new, self.high + old, axis)


Known = dict[Expr, Interval]
"""The intervals of variables and of buffers' extents. One that is missing may have any value."""


def intervals_of(
    roots: Iterable[Expr], known: Mapping[Expr, Interval], size: Sequence[int]
) -> Known:
    """Return the interval of each node under the roots. The coordinates lie below `size`."""
    found: Known = {}
    for node in postorder(roots):
        args = [found[arg] for arg in node.args]
        if not args:
            found[node] = known.get(node) or Interval.of(node)
        elif node.op in (Op.READ, Op.INSIDE):
            found[node] = Interval.of(node)
        else:
            found[node] = (
                _snapped(node, found, size)
                or _relative(node, args, size)
                or _absolute(node, args, size)
            )
    return found


def _snapped(node: Expr, found: Known, size: Sequence[int]) -> Interval | None:
    """Bound a coordinate that moves within its cell of a grid, as in a Bayer pattern.

    The forms are `x / 2 * 2`, `x >> 1 << 1`, `x & ~1`, `x | 1` and `x ^ 1`.
    """
    if node.type.is_real or node.op not in (Op.MUL, Op.SHL, Op.AND, Op.OR, Op.XOR):
        return None
    left, right = node.args
    if node.op != Op.SHL and found[left].exact is not None:
        left, right = right, left
    if (number := found[right].exact) is None:
        return None
    if inverse := {Op.MUL: Op.DIV, Op.SHL: Op.SHR}.get(node.op):
        if left.op is Op.CAST and is_exact(left):  # the product may need a longer type
            (left,) = left.args
        if left.op != inverse or found[left.args[1]].exact != number or number <= 0:
            return None
        left = left.args[0]
    start = found[left]
    least, most, _ = start.measured_from(None, size)
    match node.op:
        case Op.MUL:  # division truncates towards 0
            down, up = number - 1, number - 1 if least < 0 else 0
        case Op.SHL:
            down, up = (1 << number % node.type.bits) - 1, 0
        case Op.AND:
            down, up = ~number, 0
        case Op.XOR:
            down, up = number, number
        case _:
            down, up = 0, number
    if start.axis is None or min(down, up) < 0 or not node.type.holds(least - down, most + up):
        return None
    return Interval(start.low - down, start.high + up, start.axis)


def _relative(node: Expr, args: list[Interval], size: Sequence[int]) -> Interval | None:
    """Bound an operation that keeps in step with a coordinate, unless it may overflow."""
    args = args[1:] if node.op == Op.SELECT else args
    a, b = args[0], args[-1]
    axis = b.axis if a.axis is None else a.axis
    if axis is None or node.type.is_real:
        return None
    if node.op == Op.ADD and None in (a.axis, b.axis):
        result = Interval(a.low + b.low, a.high + b.high, axis)
    elif node.op == Op.SUB and b.axis in (None, a.axis):
        result = Interval(a.low - b.high, a.high - b.low, axis if b.axis is None else None)
    elif node.op in (Op.MIN, Op.MAX, Op.SELECT):
        a, b = a.measured_from(axis, size), b.measured_from(axis, size)
        low, high = (max if node.op == Op.MAX else min), (min if node.op == Op.MIN else max)
        result = Interval(low(a.low, b.low), high(a.high, b.high), axis)
    elif node.op in (Op.CAST, Op.SAT, Op.ASSUME):
        result = a
    else:
        return None
    return result if node.type.holds(*result.measured_from(None, size)[:2]) else None


def _absolute(node: Expr, args: list[Interval], size: Sequence[int]) -> Interval:
    """Apply the IR's own folding and bounds to stand-ins for the operands."""
    args = [each.measured_from(None, size) for each in args]
    if args == [Interval.of(arg) for arg in node.args]:
        return Interval.of(node)
    if node.op == Op.ASSUME:
        low, high = max(node.low, args[0].low), min(node.high, args[0].high)
        return Interval(low, high) if low <= high else Interval.of(node)
    operands = tuple(
        var(f"operand{index}", arg.type, it[:2]) if it.exact is None else const(it.exact, arg.type)
        for index, (arg, it) in enumerate(zip(node.args, args, strict=True))
    )
    return Interval.of(with_args(node, operands))
