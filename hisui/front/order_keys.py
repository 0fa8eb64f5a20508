"""Integers that order as reals do, so that integer minima and maxima can stand in for real ones."""

from __future__ import annotations

import math

from hisui.ir.exprs import Expr, cast, const, convert, make, select
from hisui.ir.ops import Op
from hisui.ir.types import F16, F32, Type, integer_type


def key_type(kind: Type) -> Type:
    return integer_type(kind.bytes, signed=True) if kind.is_real else kind


def to_key(value: Expr) -> Expr:
    """Return an integer that orders as the value does, with -0.0 before 0.0 and NaN last."""
    if not value.type.is_real:
        return value
    if value.type is F16:  # it is only loaded and stored
        return to_key(cast(F32, value))
    nan, bits = (
        convert(Op.BITS, key_type(value.type), each)
        for each in (const(math.nan, value.type), value)
    )
    return select(value.eq(value), _reverse_negatives(bits), nan)


def from_key(key: Expr, kind: Type) -> Expr:
    """Return the value that has this key. The lowest and the highest key give a real NaN."""
    if kind is F16:
        return cast(F16, from_key(key, F32))
    return convert(Op.BITS, kind, _reverse_negatives(key)) if kind.is_real else key


def _reverse_negatives(bits: Expr) -> Expr:
    """Turn a sign and a magnitude into two's complement, or back."""
    return make(Op.XOR, bits, bits >> bits.type.bits - 1 & bits.type.high)
