"""Pixel expressions as expressions of Hisui's IR.

A value has the narrowest type that its range allows, whatever the depth of its image, so an 8-bit
picture that a script has widened still takes a byte a lane.
"""

from __future__ import annotations

from hisui.ir.exprs import Expr, assume, cast, const, convert, make, select
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, F32, I32, U8, U16, U32, Type
from smil2freia.ops.terms import Term

_WRAPPING = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL}
_AS_THEY_ARE = {"min": Op.MIN, "max": Op.MAX, "and": Op.AND, "or": Op.OR, "xor": Op.XOR}
_FLOAT_FRACTION_BITS, _FLOAT_BIAS = 23, 127


def narrowest(high: int) -> Type:
    return next(each for each in (U8, U16, U32) if high <= each.high)


def at_most(value: Expr, high: int) -> Expr:
    """Return the value, with a bound that interval arithmetic could not have found."""
    return assume(value, 0, high) if high < value.high else value


def _alike(*values: Expr) -> list[Expr]:
    kind = narrowest(max(each.high for each in values))
    return [cast(kind, each) for each in values]


def condition(term: Term, kind: Type, operands: list[Expr]) -> Expr | None:
    """If the term gives only 0 and the greatest pixel, return where it gives the latter."""
    if term.op != "indicator":
        return None
    (test,) = term.arguments
    match test.op, _alike(*(value(each, kind, operands) for each in test.arguments)):
        case "<", [a, b]:
            return a < b
        case "==", [a, b]:
            return a.eq(b)
        case "between", [a, low, high]:
            return (low <= a) & (a <= high)
    raise AssertionError(f"{test.op} is not a condition")


def value(term: Term, kind: Type, operands: list[Expr]) -> Expr:
    """Return the term's value in an image whose pixels are of that kind.

    An operand that only chooses between others may be given as a condition.
    """
    most = const(kind.high, kind)

    def narrow(*parts: Term) -> list[Expr]:
        return _alike(*(value(each, kind, operands) for each in parts))

    def full(*parts: Term) -> list[Expr]:
        return [cast(kind, value(each, kind, operands)) for each in parts]

    match term:
        case Term("operand"):
            return operands[term.value]
        case Term("number"):
            return const(term.value, U8)
        case Term("top"):
            return most
        case Term(op, parts) if op in _AS_THEY_ARE:
            return make(_AS_THEY_ARE[op], *narrow(*parts))
        case Term("-", parts):
            a, b = narrow(*parts)
            return at_most(a - b, a.high)
        case Term("wrap", [Term("+" | "-" | "*" as sign, parts)]):
            return make(_WRAPPING[sign], *full(*parts))
        case Term("wrap", parts):
            return full(*parts)[0]
        case Term("clamp", [Term("+", parts)]):
            a, b = full(*parts)
            return a + b if a.high + b.high <= kind.high else make(Op.ADD_SAT, a, b)
        case Term("clamp", [Term("-", parts)]):
            a, b = narrow(*parts)
            return at_most(make(Op.SUB_SAT, a, b), a.high)
        case Term("clamp", [Term("*", parts)]):
            a, b = full(*parts)
            return _clamped_product(a, b, most)
        case Term("quotient", parts):
            a, b = full(*parts)
            return _quotient(a, b, most)
        case Term("log2", parts):
            return _logarithm(*narrow(*parts))
        case Term("where", [chooser, *arms]):
            test, (yes, no) = value(chooser, kind, operands), narrow(*arms)
            return select(test, yes, no) if test.type is BOOL else select(test.eq(0), no, yes)
    holds = condition(term, kind, operands)
    assert holds is not None, f"{term.op} is not a value"
    return select(holds, most, const(0, kind))


def _clamped_product(a: Expr, b: Expr, most: Expr) -> Expr:
    if a.high * b.high <= most.value:
        return a * b
    a, b = (b, a) if _is_uniform(a) else (a, b)
    if _is_uniform(b):
        return select(most / make(Op.MAX, b, const(1, b.type)) < a, most, a * b)
    wide = narrowest(a.high * b.high)
    return convert(Op.SAT, most.type, cast(wide, a) * cast(wide, b))


def _is_uniform(pixel: Expr) -> bool:
    """Tell whether the pixel is that of a constant image."""
    return pixel.op in ("const", "var") or (pixel.op == "cast" and _is_uniform(pixel.args[0]))


def _quotient(a: Expr, b: Expr, most: Expr) -> Expr:
    if b.is_const and b.value:
        return a >> b.value.bit_length() - 1 if b.value.bit_count() == 1 else a / b
    # Vectors divide only reals. Below 2^16 no rounding can carry a quotient to the next integer.
    real = cast(F32, a) / cast(F32, make(Op.MAX, b, const(1, b.type)))
    return select(b.eq(0), most, cast(a.type, assume(convert(Op.TRUNCATE, I32, real), 0, a.high)))


def _logarithm(a: Expr) -> Expr:
    """Take the binary logarithm, which is the exponent of the same number as a float."""
    bits = convert(Op.BITS, I32, cast(F32, a | 1))
    exponent = (bits >> _FLOAT_FRACTION_BITS) - _FLOAT_BIAS
    return cast(U8, assume(exponent, 0, max(a.high.bit_length() - 1, 0)))
