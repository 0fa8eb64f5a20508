"""What each operation computes. Nothing is undefined."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from hisui.ir.types import BOOL, Number, Type

COMPARISONS = ("eq", "ne", "lt", "le")

_PLAIN: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "xor", *COMPARISONS)},
    "and": operator.and_,
    "or": operator.or_,
    "abs": abs,
    "min": lambda a, b: b if b < a else a,  # so the first wins a tie, and against NaN
    "max": lambda a, b: b if b > a else a,
    "select": lambda condition, yes, no: yes if condition else no,
    "sqrt": lambda a: math.sqrt(a) if a >= 0 else math.nan,
    "floor": lambda a: math.copysign(math.floor(a), a) if math.isfinite(a) else a,
    "round": lambda a: math.copysign(round(a), a) if math.isfinite(a) else a,
    "assume": lambda a: a,
    "truncate": lambda a: math.trunc(a) if math.isfinite(a) else 0,
}


def evaluate(op: str, result: Type, args: Sequence[Any]) -> Number:
    """Integers wrap unless the name says that they saturate, and reals are IEEE."""
    if op in _PLAIN:
        return result.wrap(_PLAIN[op](*args))
    a = args[0]
    match op:
        case "not":
            return result.wrap(~a)
        case "shl" | "shr":
            count = args[1] & (result.bits - 1)
            return result.wrap(a << count if op == "shl" else a >> count)
        case "div" if result.is_real:
            return result.wrap(_divide_reals(a, args[1]))
        case "div" | "mod":
            b = args[1]
            quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0
            return result.wrap(quotient if op == "div" or not b else a - quotient * b)
        case "add_sat" | "sub_sat":
            return _saturate(a + args[1] if op == "add_sat" else a - args[1], result)
        case "cast" | "sat" if result is BOOL:
            return int(a != 0)
        case "cast" | "sat" if result.is_real:
            return result.wrap(a)
        case "cast":  # a real is truncated and saturates
            return int(_saturate(a, result)) if isinstance(a, float) else result.wrap(a)
        case "sat":  # a real is rounded, ties to even
            return round(_saturate(a, result))
        case "bits":  # between a real and the signed integer of its size
            real, integer = ("<f", "<i") if result.bytes == 4 else ("<d", "<q")
            source, target = (integer, real) if result.is_real else (real, integer)
            return result.wrap(struct.unpack(target, struct.pack(source, a))[0])
    raise AssertionError(f"unknown operation {op}")


def _saturate(a: Number, result: Type) -> Number:
    return 0 if a != a else min(max(a, result.low), result.high)


def _divide_reals(a: float, b: float) -> float:
    if b != 0:
        return a / b
    return math.nan if a == 0 or a != a else math.copysign(math.inf, a) * math.copysign(1, b)


def land(at: int, size: int, border: str) -> int | None:
    """Where a coordinate lands under a border rule; None for no pixel."""
    if 0 <= at < size:
        return at
    if size == 0 or border in ("constant", "inside"):
        return None
    if border == "wrap":
        return at % size
    if border == "clamp" or size == 1:
        return min(max(at, 0), size - 1)
    folded = at % (2 * size - 2)
    return min(folded, 2 * size - 2 - folded)
