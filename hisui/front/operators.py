"""The arithmetic operators. Signed integers are exact, and unsigned ones and hashes wrap.

An `int` has the IR type I32 where its bounds show that this holds it, and otherwise INT.
"""

from __future__ import annotations

import functools
from dataclasses import replace

from hisui.errors import SourceError
from hisui.front.values import (
    Numbers,
    Quotient,
    channelwise,
    common_type,
    converted,
    operand_type,
    shortened,
    with_doubles,
)
from hisui.ir.exprs import MAX_EXTENT, Expr, cast, make, postorder
from hisui.ir.ops import COMPARISONS, Op
from hisui.ir.printer import SYMBOLS
from hisui.ir.types import I32, I64, INT, U32, U64, Type
from vsoc.support.diagnostics import Span

_OPS = {operator: op for op, operator in SYMBOLS.items()}
_SHIFTS = (Op.SHL, Op.SHR)
_ON_INTEGERS = (Op.MOD, Op.AND, Op.OR, Op.XOR, *_SHIFTS)
_WRAPPING = (Op.ADD, Op.SUB, Op.MUL, Op.OR, Op.XOR, Op.SHL, Op.NEG, Op.NOT)


def apply_operator(operator: str, a: Numbers, b: Numbers, *, span: Span) -> Numbers:
    """Apply a binary operator, other than && and ||."""
    if operator in (">", ">="):
        operator, a, b = operator.replace(">", "<"), b, a
    op = _OPS[operator]
    if op in _ON_INTEGERS and (a.type.is_real or b.type.is_real):
        raise SourceError(f"{operator} needs integers", span, hint="cast, as in (int)x")
    if op in (Op.ADD, Op.SUB, *COMPARISONS):
        a, b = a.as_position(), b.as_position()
    if op in COMPARISONS and U64 in (a.type, b.type) and common_type(a, b) is U64:
        return channelwise(functools.partial(_compare_with_uint64, op), span, a, b)
    result = apply_op(op, _working_type(op, a, b), span, a, b)
    if op is Op.DIV and not result.type.is_real and not _divides(b, a):
        is_position = _is_position(a, b)
        is_fraction = not is_position and all(max(-e.low, e.high) <= 1 for e in result.items)
        return replace(result, quotient=Quotient(span, is_position, is_fraction))
    if op is Op.MUL and a.quotient and _is_percentage(a, b):
        return replace(result, quotient=a.quotient)
    return with_fraction(result, a, b) if op in (Op.ADD, Op.SUB, Op.MUL) else result


def with_fraction(result: Numbers, *operands: Numbers) -> Numbers:
    """Mark an integer that is computed from a quotient such as `p / 255`."""
    marks = (each.quotient for each in operands if each.quotient and each.quotient.is_fraction)
    return replace(result, quotient=mark) if (mark := next(marks, None)) else result


def apply_op(op: Op, kind: Type, span: Span, *operands: Numbers) -> Numbers:
    """Apply an operation in that type, or in a longer one if an `int` would overflow."""

    def compute(kind: Type) -> Numbers:
        arguments = (converted(each, kind) for each in operands)
        return channelwise(functools.partial(make, op), span, *arguments)

    if kind not in (I32, INT) or op in COMPARISONS:
        return with_doubles(compute(kind), compute, *operands, keeps_whole=op is not Op.DIV)
    if op in _WRAPPING and any(each.is_hash for each in operands):
        return replace(compute(I32), is_hash=True)
    counts = operands[-1].items if op in _SHIFTS else ()
    if kind is INT or not all(each.low >= 0 and each.high < I32.bits for each in counts):
        return shortened(compute(INT))
    short = compute(I32)
    if all(each.op is op and each.high < I32.high for each in short.items):
        return short  # a node that may wrap has all of its type's range
    exact = compute(INT)
    return short if all(I32.holds(each.low, each.high) for each in exact.items) else exact


def _working_type(op: Op, a: Numbers, b: Numbers) -> Type:
    """Return the type in which a binary operation is done."""
    first, second = operand_type(a.type), operand_type(b.type)
    if op in _SHIFTS:
        is_beyond_int = op is Op.SHL and all(each.low >= I32.bits for each in b.items)
        return I64 if is_beyond_int and first in (I32, INT) else first
    if U32 in (first, second) and op in (*_WRAPPING, Op.AND):
        other = b if first is U32 else a
        is_short = all(each.is_const and U32.holds(each.low, each.high) for each in other.items)
        if operand_type(other.type) in (I32, INT) or (is_short and not other.type.is_real):
            return U32
    return common_type(a, b)


def _compare_with_uint64(op: Op, a: Expr, b: Expr) -> Expr:
    """Compare by value, so that a negative number lies below every unsigned one."""
    result = make(op, cast(U64, a), cast(U64, b))
    for signed, truths in ((a, (Op.NE, Op.LT, Op.LE)), (b, (Op.NE,))):
        if signed.type.is_signed:
            result = (signed < 0) | result if op in truths else (signed >= 0) & result
    return result


def _divides(divisor: Numbers, dividend: Numbers) -> bool:
    """Tell whether a division is known to leave no remainder."""
    by = divisor.items[0]
    if len(divisor.items) > 1 or not by.is_const or by.value == 0:
        return False
    return abs(by.value) == 1 or all(e.is_const and e.value % by.value == 0 for e in dividend.items)


def _is_percentage(quotient: Numbers, factor: Numbers) -> bool:
    """Tell whether a product is like `count / total * 100`, and not like `x / 100 * 100`."""
    divisions = (e for e in postorder(quotient.items[:1]) if e.op is Op.DIV)
    return factor.items[0].equals(100) and any(not each.args[1].is_const for each in divisions)


def _is_position(dividend: Numbers, divisor: Numbers) -> bool:
    """Tell whether a quotient looks like a centre or a cell, as `n / 2` and `p.x / 8` do."""
    top, by = dividend.items[0], divisor.items[0]
    if dividend.is_pixel or not by.is_const:
        return False
    nodes = list(postorder([top]))
    if by.value == 2:
        return not top.equals(1)
    leaves = [each for each in nodes if not each.args and not each.is_const]
    return bool(leaves) and all((each.low, each.high) == (0, MAX_EXTENT) for each in leaves)
