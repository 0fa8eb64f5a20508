"""What each operation computes. Nothing is undefined."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from hisui.ir.ops import Border, Op
from hisui.ir.types import BOOL, Number, Type

_PLAIN: dict[Op, Callable[..., Any]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.NEG: operator.neg,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.EQ: operator.eq,
    Op.NE: operator.ne,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.ABS: abs,
    Op.MIN: lambda a, b: b if b < a else a,  # so the first wins a tie, and against NaN
    Op.MAX: lambda a, b: b if b > a else a,
    Op.SELECT: lambda condition, yes, no: yes if condition else no,
    Op.SQRT: lambda a: math.sqrt(a) if a >= 0 else math.nan,
    Op.FLOOR: lambda a: math.copysign(math.floor(a), a) if math.isfinite(a) else a,
    Op.ROUND: lambda a: math.copysign(round(a), a) if math.isfinite(a) else a,
    Op.ASSUME: lambda a: a,
    Op.TRUNCATE: lambda a: math.trunc(a) if math.isfinite(a) else 0,
}


def evaluate(op: Op, result: Type, args: Sequence[Any]) -> Number:
    """Return an operation's result. Integers wrap unless it saturates, and reals are IEEE."""
    if op in _PLAIN:
        return result.wrap(_PLAIN[op](*args))
    a = args[0]
    match op:
        case Op.NOT:
            return result.wrap(~a)
        case Op.SHL | Op.SHR:
            count = args[1] & (result.bits - 1)
            return result.wrap(a << count if op == Op.SHL else a >> count)
        case Op.FMA:
            return _fused_multiply_add(a, args[1], args[2], result)
        case Op.DIV if result.is_real:
            return result.wrap(_divide_reals(a, args[1]))
        case Op.DIV | Op.MOD:
            b = args[1]
            quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if b else 0
            return result.wrap(quotient if op == Op.DIV or not b else a - quotient * b)
        case Op.ADD_SAT | Op.SUB_SAT:
            return _saturate(a + args[1] if op == Op.ADD_SAT else a - args[1], result)
        case Op.CAST | Op.SAT if result is BOOL:
            return int(a != 0)
        case Op.CAST | Op.SAT if result.is_real:
            return result.wrap(a)
        case Op.CAST:  # a real is truncated and saturates
            return int(_saturate(a, result)) if isinstance(a, float) else result.wrap(a)
        case Op.SAT:  # a real is rounded, ties to even
            return round(_saturate(a, result))
        case Op.BITS:  # between a real and the signed integer of its size
            real, integer = ("<f", "<i") if result.bytes == 4 else ("<d", "<q")
            source, target = (integer, real) if result.is_real else (real, integer)
            return result.wrap(struct.unpack(target, struct.pack(source, a))[0])
    raise AssertionError(f"unknown operation {op}")


def _saturate(a: Number, result: Type) -> Number:
    return 0 if a != a else min(max(a, result.low), result.high)


def _fused_multiply_add(a: float, b: float, c: float, result: Type) -> Number:
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return a * b + c  # the product is exact
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        nearest = float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf
    if result.bytes < 8 and nearest != exact and nearest / math.ulp(nearest) % 2 == 0:
        # Rounding to an odd double first keeps the second rounding from meeting a false tie.
        nearest = math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
    return result.wrap(nearest)


def _divide_reals(a: float, b: float) -> float:
    if b != 0:
        return a / b
    return math.nan if a == 0 or a != a else math.copysign(math.inf, a) * math.copysign(1, b)


def apply_border(at: int, size: int, border: Border) -> int | None:
    """Return the index that a border rule gives for any index, or None for no pixel."""
    if 0 <= at < size:
        return at
    if size == 0 or border in (Border.CONSTANT, Border.INSIDE):
        return None
    if border == Border.WRAP:
        return at % size
    if border == Border.CLAMP or size == 1:
        return min(max(at, 0), size - 1)
    folded = at % (2 * size - 2)
    return min(folded, 2 * size - 2 - folded)
