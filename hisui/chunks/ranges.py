"""What is known of a number once the sizes and the arguments are: an interval, perhaps measured
from the unit's own x or y."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from hisui.ir.exprs import Buffer, Expr, const, postorder, var, with_args


class Range(NamedTuple):
    low: Any
    high: Any
    axis: int | None = None
    """0 if x is to be added, and 1 if y is."""

    @property
    def exact(self) -> Any:
        return self.low if self.low == self.high and self.axis is None else None

    def measured_from(self, axis: int | None, size: Sequence[int]) -> Range:
        """The same values, given that the unit lies in an image of that size."""
        if axis == self.axis:
            return self
        old, new = (0 if each is None else max(size[each] - 1, 0) for each in (self.axis, axis))
        return Range(self.low - new, self.high + old, axis)


Key = Expr | tuple[Buffer, str]
"""A variable, or a buffer with "width" or "height"."""
Known = dict[Key, Range]
"""What is missing here may have any value."""


def in_common(states: Sequence[Known]) -> Known:
    first, *others = states
    return {key: it for key, it in first.items() if all(each.get(key) == it for each in others)}


def ranges_of(
    roots: Sequence[Expr], known: Mapping[Key, Range], size: Sequence[int]
) -> dict[Expr, Range]:
    """For each node under the roots."""
    found: dict[Expr, Range] = {}
    for node in postorder(roots):
        args, widest = [found[arg] for arg in node.args], Range(node.low, node.high)
        if node.op == "var":
            found[node] = known.get(node, widest)
        elif node.op in ("width", "height"):
            found[node] = known.get((node.data, node.op), widest)
        elif node.op in ("const", "read", "inside"):
            found[node] = widest
        elif snapped := _snapped(node, found, size):
            found[node] = snapped
        else:
            found[node] = _moving(node, args, size) or _standing(node, args, size)
    return found


def _snapped(node: Expr, found: Mapping[Expr, Range], size: Sequence[int]) -> Range | None:
    """A coordinate that moves within its cell of a grid, as in a Bayer pattern: `x / 2 * 2`,
    `x >> 1 << 1`, `x & ~1`, `x | 1` or `x ^ 1`."""
    if node.type.is_real or node.op not in ("mul", "shl", "and", "or", "xor"):
        return None
    left, right = node.args
    if node.op != "shl" and found[left].exact is not None:
        left, right = right, left
    if (number := found[right].exact) is None:
        return None
    if undone := {"mul": "div", "shl": "shr"}.get(node.op):
        if left.op != undone or found[left.args[1]].exact != number or number <= 0:
            return None
        left = left.args[0]
    start = found[left]
    least, most, _ = start.measured_from(None, size)
    match node.op:
        case "mul":  # division truncates towards 0
            down, up = number - 1, (number - 1) * (least < 0)
        case "shl":
            down, up = (1 << number % node.type.bits) - 1, 0
        case "and":
            down, up = ~number, 0
        case _:
            down, up = number * (node.op == "xor"), number
    if start.axis is None or min(down, up) < 0 or not node.type.holds(least - down, most + up):
        return None
    return Range(start.low - down, start.high + up, start.axis)


def _moving(node: Expr, args: list[Range], size: Sequence[int]) -> Range | None:
    """The result of an operation that keeps in step with the unit, unless it may overflow."""
    args = args[1:] if node.op == "select" else args
    a, b = args[0], args[-1]
    axis = b.axis if a.axis is None else a.axis
    if axis is None or node.type.is_real:
        return None
    if node.op == "add" and None in (a.axis, b.axis):
        result = Range(a.low + b.low, a.high + b.high, axis)
    elif node.op == "sub" and b.axis in (None, a.axis):
        result = Range(a.low - b.high, a.high - b.low, axis if b.axis is None else None)
    elif node.op in ("min", "max", "select"):
        a, b = a.measured_from(axis, size), b.measured_from(axis, size)
        low, high = (max if node.op == "max" else min), (min if node.op == "min" else max)
        result = Range(low(a.low, b.low), high(a.high, b.high), axis)
    elif node.op in ("cast", "sat", "assume"):
        result = a
    else:
        return None
    return result if node.type.holds(*result.measured_from(None, size)[:2]) else None


def _standing(node: Expr, args: list[Range], size: Sequence[int]) -> Range:
    """The IR's own folding and intervals, on stand-ins for the operands."""
    ranges = (each.measured_from(None, size) for each in args)
    operands = tuple(
        var(f"operand{index}", arg.type, it[:2]) if it.exact is None else const(it.exact, arg.type)
        for index, (arg, it) in enumerate(zip(node.args, ranges, strict=True))
    )
    result = with_args(node, operands)
    return Range(result.low, result.high)
