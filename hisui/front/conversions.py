"""Casts between the language's types, in the few conversions that every target has."""

from __future__ import annotations

from hisui.ir.exprs import Expr, cast, const, convert, make, select
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, F64, I32, I64, INT, U32, U64, Type


def cast_number(kind: Type, value: Expr) -> Expr:
    """Return the value in another type. An integer wraps; a real truncates and saturates."""
    source = value.type
    if source is kind or kind is BOOL or source.is_real == kind.is_real:
        return cast(kind, value)
    if source is U64:
        high, low = (cast(F64, cast(I64, half)) for half in (value >> 32, value & U32.high))
        return cast(kind, high * 2.0**32 + low)
    if source is INT:  # vectors have no conversion from 64 bits straight to a float
        return cast(kind, cast(F64, value))
    if kind.is_real:
        return cast(kind, cast(I64, value) if source is U32 else value)
    if kind is U64:
        return _to_uint64(cast(F64, value))
    return convert(Op.SAT, kind, cast(I32 if I32.holds(kind.low, kind.high) else I64, value))


def _to_uint64(real: Expr) -> Expr:
    lower = cast(U64, make(Op.MAX, cast(I64, real), const(0, I64)))
    upper = cast(U64, cast(I64, real - 2.0**63)) + (1 << 63)
    return select(real >= 2.0**63, upper, lower)
