"""This is the ASIPs' 16-bit arithmetic on ranges. A known value is a range of one."""

from __future__ import annotations

import operator
from collections.abc import Callable

Range = tuple[int, int]
ANY: Range = (-32768, 32767)
_TRUTH: Range = (0, 1)


def signed(number: int) -> int:
    return (number + 0x8000 & 0xFFFF) - 0x8000


def exactly(number: int) -> Range:
    return signed(number), signed(number)


def hull(a: Range, b: Range) -> Range:
    return a if a == b else (min(a[0], b[0]), max(a[1], b[1]))


def widened(old: Range, new: Range) -> Range:
    """Return the old range with each bound that has moved at its limit, so that loops converge."""
    return old[0] if old[0] <= new[0] else ANY[0], old[1] if new[1] <= old[1] else ANY[1]


def unsigned(a: Range) -> Range:
    return (a[0] & 0xFFFF, a[1] & 0xFFFF) if a[0] >= 0 or a[1] < 0 else (0, 0xFFFF)


def _wrapped(low: int, high: int) -> Range:
    """Return exact bounds as 16-bit ones, or ANY if they wrap to different sides."""
    return (signed(low), signed(high)) if signed(high) - signed(low) == high - low else ANY


def _counts(b: Range) -> Range:
    low, high = unsigned(b)
    return min(low, 16), min(high, 16)


def _shift(function: Callable[[int, int], int], a: Range, b: Range) -> Range:
    corners = [function(value, count) for value in a for count in _counts(b)]
    return _wrapped(min(corners), max(corners))


def _less(a: Range, b: Range) -> Range:
    return int(a[1] < b[0]), int(a[0] < b[1])


def _equal(a: Range, b: Range) -> Range:
    return (0, 0) if a[1] < b[0] or b[1] < a[0] else (1, 1) if len({*a, *b}) == 1 else _TRUTH


def _negated(truth: Range) -> Range:
    return 1 - truth[1], 1 - truth[0]


def _bitwise(function: Callable[[int, int], int], a: Range, b: Range) -> Range:
    if a[0] == a[1] and b[0] == b[1]:
        return exactly(function(a[0], b[0]))
    highs = [each[1] for each in (a, b) if each[0] >= 0]
    if function is operator.and_ and highs:
        return 0, min(highs)
    return (0, (1 << max(highs).bit_length()) - 1) if len(highs) == 2 else ANY


UNARY: dict[str, Callable[[Range], Range]] = {
    "neg": lambda a: _wrapped(-a[1], -a[0]),
    "not": lambda a: (~a[1], ~a[0]),
}
BINARY: dict[str, Callable[[Range, Range], Range]] = {
    "add": lambda a, b: _wrapped(a[0] + b[0], a[1] + b[1]),
    "sub": lambda a, b: _wrapped(a[0] - b[1], a[1] - b[0]),
    "and": lambda a, b: _bitwise(operator.and_, a, b),
    "or": lambda a, b: _bitwise(operator.or_, a, b),
    "xor": lambda a, b: _bitwise(operator.xor, a, b),
    "shl": lambda a, b: _shift(operator.lshift, a, b),
    "shr": lambda a, b: _shift(operator.rshift, unsigned(a), b),
    "sar": lambda a, b: _shift(operator.rshift, a, b),
    "eq": _equal,
    "ne": lambda a, b: _negated(_equal(a, b)),
    "lt": _less,
    "le": lambda a, b: _negated(_less(b, a)),
    "gt": lambda a, b: _less(b, a),
    "ge": lambda a, b: _negated(_less(a, b)),
    "ltu": lambda a, b: _less(unsigned(a), unsigned(b)),
    "geu": lambda a, b: _negated(_less(unsigned(a), unsigned(b))),
    "min": lambda a, b: (min(a[0], b[0]), min(a[1], b[1])),
    "max": lambda a, b: (max(a[0], b[0]), max(a[1], b[1])),
}
