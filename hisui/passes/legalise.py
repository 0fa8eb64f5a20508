"""Saturation and rounding in plain arithmetic, for targets that have no instruction for them."""

from __future__ import annotations

from hisui.ir.exprs import Expr, assume, cast, const, convert, make, select
from hisui.ir.ops import Op
from hisui.ir.types import F32, F64, I32, I64


def legalise(node: Expr) -> Expr:
    """Return a node in plain arithmetic. This is a rule for `rewrite`."""
    if not node.args:
        return node
    a, kind = node.args[0], node.type
    match node.op:
        case Op.ABS if kind.is_real:
            return _magnitude(a)
        case Op.ROUND:
            return _round(a)
        case Op.FLOOR:
            return select(_round(a) > a, _round(a) - 1, _round(a))
        case Op.ADD_SAT if not kind.is_signed:  # a + min(b, what is left above a)
            return a + make(Op.MIN, node.args[1], ~a)
        case Op.SUB_SAT if not kind.is_signed:
            return make(Op.MAX, *node.args) - node.args[1]
        case Op.ADD_SAT | Op.SUB_SAT:
            wide = (cast(I64, each) for each in node.args)
            assert kind.bytes < 8, "there is nothing wider to saturate from"
            return legalise(
                convert(Op.SAT, kind, make(Op.ADD if node.op == Op.ADD_SAT else Op.SUB, *wide))
            )
        case Op.SAT if a.type.is_real:
            return _round_to_short(node) if kind.bytes < 4 else _truncate(_round(a), node)
        case Op.SAT:
            low, high = max(kind.low, a.type.low), min(kind.high, a.type.high)
            return cast(
                kind, make(Op.MIN, make(Op.MAX, a, const(low, a.type)), const(high, a.type))
            )
        case Op.CAST if a.type.is_real and not kind.is_real:
            return _truncate(a, node)
        case Op.CAST if kind is F32 and not a.type.is_real and not I32.holds(a.low, a.high):
            return cast(F32, cast(F64, a)) if max(-a.low, a.high) < 2**53 else node
    return node


def _bits(real: Expr) -> Expr:
    return convert(Op.BITS, I32 if real.type is F32 else I64, real)


def _magnitude(real: Expr) -> Expr:
    return convert(Op.BITS, real.type, _bits(real) & _bits(real).type.high)


def _first_without_fraction(real: Expr) -> float:
    return 2.0**23 if real.type is F32 else 2.0**52


def _round(real: Expr) -> Expr:
    """Round to nearest, ties to even, by adding a number that has no room for a fraction."""
    size, large = _magnitude(real), _first_without_fraction(real)
    whole = select(size < large, size + large - large, size)
    return convert(Op.BITS, real.type, _bits(whole) | _bits(real) & _bits(real).type.low)


def _round_to_short(node: Expr) -> Expr:
    (real,), kind = node.args, node.type
    if kind.is_signed:
        real = select(real.eq(real), real, const(0, real.type))
    held = make(Op.MIN, const(kind.high, real.type), make(Op.MAX, const(kind.low, real.type), real))
    shifter = const(1.5 * _first_without_fraction(real), real.type)
    return cast(kind, assume(_bits(held + shifter) - _bits(shifter), int(kind.low), int(kind.high)))


def _truncate(real: Expr, node: Expr) -> Expr:
    kind = node.type
    real = cast(F64, real) if kind.high > I32.high else real
    safe = select(
        real < kind.high + 1, make(Op.MAX, const(kind.low, real.type), real), const(0, real.type)
    )
    return select(real >= kind.high + 1, const(kind.high, kind), convert(Op.TRUNCATE, kind, safe))
