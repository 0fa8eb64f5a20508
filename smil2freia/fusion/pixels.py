"""The operators of single pixels, as expressions of Hisui's IR.

A value has the narrowest type that its range allows, whatever the depth of its image, so an 8-bit
picture that a script has widened still takes a byte a lane.
"""

from __future__ import annotations

from hisui.ir.exprs import Expr, assume, cast, const, convert, make, select
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, F32, I32, U8, U16, U32, Type

_AS_THEY_ARE = {"inf": "min", "sup": "max", "and": "and", "or": "or", "xor": "xor"}
_FLOAT_FRACTION_BITS, _FLOAT_BIAS = 23, 127


def narrowest(high: int) -> Type:
    return next(each for each in (U8, U16, U32) if high <= each.high)


def at_most(value: Expr, high: int) -> Expr:
    """With a promise that the intervals could not have made."""
    return assume(value, 0, high) if high < value.high else value


def _alike(*values: Expr) -> list[Expr]:
    kind = narrowest(max(each.high for each in values))
    return [cast(kind, each) for each in values]


def _difference(a: Expr, b: Expr) -> Expr:
    """Clamped at zero."""
    return at_most(make(Op.SUB_SAT, a, b), a.high)


def truth(op: str, operands: list[Expr]) -> Expr | None:
    """If the operator gives only 0 and the greatest pixel, where it gives the latter."""
    match op, _alike(*operands):
        case "less", [a, b]:
            return a < b
        case "equal", [a, b]:
            return a.eq(b)
        case "threshold", [a, low, high]:
            return (low <= a) & (a <= high)
    return None


def value(op: str, kind: Type, operands: list[Expr]) -> Expr:
    """For an image of pixels of that kind. The operands are the inputs and then the parameters.
    An image that only chooses between others may be given as a condition."""
    if op in ("mask", "select"):
        chooser, *arms = operands if op == "select" else (operands[1], operands[0], const(0, U8))
        yes, no = _alike(*arms)
        return select(chooser, yes, no) if chooser.type is BOOL else select(chooser.eq(0), no, yes)
    most = const(kind.high, kind)
    if (condition := truth(op, operands)) is not None:
        return select(condition, most, const(0, kind))
    a, b = (cast(kind, each) for each in (operands[0], operands[-1]))
    match op, _alike(*operands):
        case _, [p, q] if op in _AS_THEY_ARE:
            return make(Op(_AS_THEY_ARE[op]), p, q)
        case "subsat", [p, q]:
            return _difference(p, q)
        case "absdiff", [p, q]:
            return at_most(make(Op.MAX, p, q) - make(Op.MIN, p, q), max(p.high, q.high))
        case (("add" | "sub" | "mul"), _):
            return make(Op(op), a, b)
        case "addsat", _:
            return a + b if a.high + b.high <= kind.high else make(Op.ADD_SAT, a, b)
        case "mulsat", _:
            return _clamped_product(a, b, most)
        case "div", _:
            return _quotient(a, b, most)
        case "not", _:
            return most - a
        case "log2", [p]:
            return _logarithm(p)
        case "cast", _:
            return a
    raise AssertionError(f"no kernel can hold {op}")


def _clamped_product(a: Expr, b: Expr, most: Expr) -> Expr:
    if a.high * b.high <= most.value:
        return a * b
    a, b = (b, a) if _is_uniform(a) else (a, b)
    if _is_uniform(b):
        return select(most / make(Op.MAX, b, const(1, b.type)) < a, most, a * b)
    wide = narrowest(a.high * b.high)
    return convert(Op.SAT, most.type, cast(wide, a) * cast(wide, b))


def _is_uniform(pixel: Expr) -> bool:
    """Whether it is that of a constant image."""
    return pixel.op in ("const", "var") or (pixel.op == "cast" and _is_uniform(pixel.args[0]))


def _quotient(a: Expr, b: Expr, most: Expr) -> Expr:
    if b.is_const and b.value:
        return a >> b.value.bit_length() - 1 if b.value.bit_count() == 1 else a / b
    # Vectors divide only reals. Below 2^16 no rounding can carry a quotient to the next integer.
    real = cast(F32, a) / cast(F32, make(Op.MAX, b, const(1, b.type)))
    return select(b.eq(0), most, cast(a.type, assume(convert(Op.TRUNCATE, I32, real), 0, a.high)))


def _logarithm(a: Expr) -> Expr:
    """It is the exponent of the same number as a float."""
    bits = convert(Op.BITS, I32, cast(F32, a | 1))
    exponent = (bits >> _FLOAT_FRACTION_BITS) - _FLOAT_BIAS
    return cast(U8, assume(exponent, 0, max(a.high.bit_length() - 1, 0)))
