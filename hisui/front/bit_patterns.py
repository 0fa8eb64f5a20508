"""Tells which integers are patterns of bits and no quantities, as each operator is applied.

A hash wraps at 32 bits, and packed bits fill an int32 up to its sign. What shows only in a
variable's course through a function is left to hashes.py.
"""

from __future__ import annotations

from dataclasses import replace

from hisui.front.context import Findings
from hisui.front.hashes import is_hash_multiplier
from hisui.front.operators import apply_operator
from hisui.front.values import Numbers, Past
from hisui.ir.exprs import Expr, cast, make, names_in, select
from hisui.ir.ops import Op
from hisui.ir.types import I32, INT, U32, Type
from vsoc.support.diagnostics import Span

_KEEPING_LOW_BITS = ("+", "-", "*", "<<", "|", "^")
_MIXING = Past.MULTIPLIED | Past.XORED


def apply_with_past(
    findings: Findings, operator: str, a: Numbers, b: Numbers, span: Span
) -> Numbers:
    """Apply a binary operator, so that it wraps if it is a step of a hash."""
    if operator not in _KEEPING_LOW_BITS or a.type.is_real or b.type.is_real:
        return apply_operator(operator, a, b, span=span)
    past = (a.past if operator == "<<" else a.past | b.past) & _MIXING
    if operator == "^":
        a, b = (_as_hash(findings, it) if Past.MULTIPLIED in it.past else it for it in (a, b))
        if _is_shifted(a, b) or _is_shifted(b, a):
            a = replace(a, is_hash=True)
        past |= Past.XORED
    elif operator == "*" and any(is_hash_multiplier(each.items[0]) for each in (a, b)):
        if Past.XORED in past:
            a = replace(a, is_hash=True)
        past |= Past.MULTIPLIED
    if _packs(operator, a, b):
        past |= Past.PACKED
    result = apply_operator(operator, a, b, span=span)
    return replace(result, past=past) if past and result.type in (I32, INT) else result


def with_sign_bit(value: Numbers, kind: Type, variable: Expr | None = None) -> Numbers:
    """Return a value for a store to that type. In an int32, the 32nd packed bit is the sign.

    An update of `variable` keeps its form, by which a parallel reduction is known.
    """
    if kind is not I32 or Past.PACKED not in value.past or value.type is I32:
        return value

    def signed(bits: Expr) -> Expr:
        if bits.high <= I32.high or (bits.op is Op.ADD and variable in names_in([bits])):
            return bits
        if bits.op in (Op.OR, Op.XOR) and variable in bits.args:
            return make(bits.op, *(it if it is variable else signed(it) for it in bits.args))
        fills_32 = (bits >= 0) & (bits <= U32.high)
        return select(fills_32, cast(bits.type, cast(I32, bits)), bits)

    return Numbers(tuple(map(signed, value.items)), value.is_pixel)


def _as_hash(findings: Findings, value: Numbers) -> Numbers:
    """Mark an operand, and its variable, which other operators may have taken for exact."""
    if value.slot and value.type is INT and value.slot.site not in findings.hashes:
        findings.hashes.add(value.slot.site)
        findings.are_new = True
    return replace(value, is_hash=True)


def _is_shifted(value: Numbers, other: Numbers) -> bool:
    """Tell whether the two are like `x << 13` and `x`."""
    shift, plain = value.items[0], other.items[0]
    return shift.op is Op.SHL and shift.args[0] is cast(shift.type, plain)


def _packs(operator: str, a: Numbers, b: Numbers) -> bool:
    """Tell whether an operator joins fields of bits, as in `256 * a + byte` and `a + (1 << i)`."""
    first, second = a.items[0], b.items[0]
    if operator == "<<":
        return bool(first.low >= 0 and first.high <= 1 and not second.is_const)
    if operator != "+":
        return operator in ("|", "^")
    if a.is_variable:  # a running sum, unless it sets one bit
        return Past.PACKED in b.past and second.op is Op.SHL
    if Past.PACKED in a.past | b.past and not b.is_variable:
        return True
    if first.op not in (Op.MUL, Op.SHL) or not first.args[1].is_const:
        return False
    by = first.args[1].value
    radix = by if first.op is Op.MUL else 1 << by % INT.bits
    return bool(radix.bit_count() == 1 and second.low >= 0 and second.high < radix)
