"""Python's arithmetic. Bounds decide where C's own operator is exact, and where a helper checks."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

from smil2freia.front.context import Context
from smil2freia.front.state import as_mixed, as_real
from smil2freia.front.values import (
    FALSE,
    INT_RANGE,
    TRUE,
    Mixed,
    Scalar,
    Value,
    describe,
    is_a,
    is_whole,
    scalar,
)
from smil2freia.ir.scalars import Const, Op, Type, may_fail, negated
from smil2freia.ir.statements import Field

Number = Scalar | Mixed
ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_CHECKED = {
    "+": "py_add",
    "-": "py_subtract",
    "*": "py_multiply",
    "//": "py_floor_divide",
    "%": "py_modulo",
    "**": "py_power",
    "<<": "py_shift_left",
    ">>": "py_shift_right",
}
_CHECKED_REAL = {
    "/": "py_divide",
    "//": "py_floor_divide_real",
    "%": "py_modulo_real",
    "**": "py_power_real",
}
_EXACT_IN_A_FLOAT = 2**53


def call(name: str, kind: Type, *arguments: Scalar, line: int = 0, bounds: Any = None) -> Scalar:
    return Scalar(Op(name, tuple(each.expr for each in arguments), kind, line), bounds=bounds)


def fits(value: Any) -> bool:
    """Return whether a value is anything but an int of more than 64 bits."""
    return not isinstance(value, int) or INT_RANGE[0] <= value <= INT_RANGE[1]


def as_int(value: Scalar) -> Scalar:
    if value.type is Type.INT:
        return value
    return (
        scalar(int(value.known.value))
        if value.known
        else call("int", Type.INT, value, bounds=(0, 1))
    )


def _computed(op: str, a: Any, b: Any) -> Scalar | None:
    """Fold an operation on constants, or return None if the program must stop there instead."""
    is_far = isinstance(a, int) and isinstance(b, int) and b > 64
    if is_far and ((op == "**" and abs(a) > 1) or (op == "<<" and a != 0)):
        return None  # it cannot fit, and Python might take long to find that out
    try:
        value = ARITHMETIC[op](a, b)
    except (ArithmeticError, ValueError):
        return None
    return scalar(value) if fits(value) and not isinstance(value, complex) else None


def _corners(
    op: str, a: tuple[Any, Any] | None, b: tuple[Any, Any] | None
) -> tuple[Any, Any] | None:
    """Return the bounds of an operation that is monotonic in each operand, if they are finite."""
    if not a or not b:
        return None
    values = list(itertools.starmap(ARITHMETIC[op], itertools.product(a, b)))
    return (min(values), max(values)) if all(fits(e) and math.isfinite(e) for e in values) else None


def _is_sometimes_negative(exponent: Scalar) -> bool:
    """Return whether an exponent makes the power an int or a float, by its sign.

    One about which nothing is known counts as never negative, so that the power has all 64 bits.
    """
    is_negated = isinstance(exponent.expr, Op) and exponent.expr.arguments[:1] == (scalar(0).expr,)
    low, high = exponent.range
    return low < 0 <= high and (high < 64 or is_negated)


def arithmetic(context: Context, op: str, a: Number, b: Number) -> Number:
    """Translate a binary operator on numbers, with Python's result and its failures."""
    if op == "**" and isinstance(b, Scalar) and is_whole(b) and _is_sometimes_negative(b):
        b = as_mixed(b)
    if isinstance(a, Scalar) and isinstance(b, Scalar):
        if op in ("<<", ">>", "&", "|", "^") and not (is_whole(a) and is_whole(b)):
            context.refuse(f"`{op}` needs ints")
        folded = a.known and b.known and _computed(op, a.known.value, b.known.value)
        if folded and all(isinstance(each.expr, Const) for each in (a, b)):
            return folded
        result = (
            _of_ints(context, op, a, b)
            if is_whole(a) and is_whole(b)
            else _of_reals(context, op, a, b)
        )
        if not folded:
            return result
        return (
            folded if context.optimising or may_fail(result.expr) else folded.held_in(result.expr)
        )
    if op in ("<<", ">>", "&", "|", "^"):
        return arithmetic(
            context, op, whole(context, a, "an operand"), whole(context, b, "an operand")
        )
    if op == "/" or is_a(a, Type.FLOAT) or is_a(b, Type.FLOAT):
        return _of_reals(context, op, a, b)
    x, y = as_mixed(a), as_mixed(b)
    is_int = both(x.is_int, y.is_int)
    if op == "**":
        y = Mixed(context.simple(y.real), y.is_int)
        is_int = both(is_int, compare(">=", y.real, scalar(0.0)))
    real = _of_reals(context, op, x, y)
    return Mixed(call("py_either", Type.FLOAT, real, is_int, line=context.line), is_int)


def _of_ints(context: Context, op: str, a: Scalar, b: Scalar) -> Scalar:
    if op in "&|^" and a.type is b.type is Type.BOOL:
        return call(op, Type.BOOL, a, b)
    a, b, line = as_int(a), as_int(b), context.line
    (low, high), (least, most) = a.range, b.range
    if op == "/":
        if max(-low, high, -least, most) <= _EXACT_IN_A_FLOAT and not least <= 0 <= most:
            return _of_reals(context, op, a, b)
        return call("py_divide_ints", Type.FLOAT, a, b, line=line, bounds=(-(2.0**63), 2.0**63))
    if op == "**" and most < 0:
        return _of_reals(context, op, a, b)
    if op in "&|^":
        limits = [each for bottom, each in (a.range, b.range) if bottom >= 0]
        is_bounded = len(limits) >= (1 if op == "&" else 2)
        limit = (
            min(limits, default=0) if op == "&" else 2 ** max(limits, default=0).bit_length() - 1
        )
        return call(op, Type.INT, a, b, bounds=(0, limit) if is_bounded else None)
    if op in ("+", "-", "*") and (bounds := _corners(op, a.range, b.range)):
        return call(op, Type.INT, a, b, bounds=bounds)
    bounds = None
    if op in ("//", "%") and least > 0:
        bounds = (0, most - 1) if op == "%" else _corners(op, a.range, b.range)
        if low >= 0:
            return call(op, Type.INT, a, b, bounds=bounds)
    elif op == "//" and a.bounds and fits(-low):
        bounds = (-max(-low, high), max(-low, high))
    return call(_CHECKED[op], Type.INT, a, b, line=line, bounds=bounds)


def _of_reals(context: Context, op: str, first: Number, second: Number) -> Scalar:
    a, b = as_real(first), as_real(second)
    is_safe = op == "/" and b.bounds and not b.bounds[0] <= 0 <= b.bounds[1]
    if op in ("+", "-", "*") or is_safe:
        return call(op, Type.FLOAT, a, b, bounds=_corners(op, a.bounds, b.bounds))
    bounds = None
    if op == "/" and a.bounds and is_whole(second):
        bounds = (-max(map(abs, a.bounds)), max(map(abs, a.bounds)))
    return call(_CHECKED_REAL[op], Type.FLOAT, a, b, line=context.line, bounds=bounds)


def negative(context: Context, a: Number) -> Number:
    if isinstance(a, Mixed):
        real = call("negate", Type.FLOAT, a.real)
        return Mixed(call("py_either", Type.FLOAT, real, a.is_int, line=context.line), a.is_int)
    if a.type is Type.FLOAT and a.known:
        return scalar(-a.known.value)
    if is_whole(a) and (a.known or a.range[0] == INT_RANGE[0]):
        return arithmetic(context, "-", scalar(0), a)
    a = as_int(a) if is_whole(a) else a
    return call("negate", a.type, a, bounds=a.bounds and (-a.bounds[1], -a.bounds[0]))


def compare(op: str, first: Number, second: Number) -> Scalar:
    a, b = (each.real if isinstance(each, Mixed) else each for each in (first, second))
    if a.known and b.known:
        return scalar(COMPARISONS[op](a.known.value, b.known.value))
    if a.type is Type.STR:
        return call(op, Type.BOOL, call("strcmp", Type.INT, a, b), scalar(0))
    ranges = [each.range if is_whole(each) else each.bounds for each in (a, b)]
    if ranges[0] and ranges[1] and not (may_fail(a.expr) or may_fail(b.expr)):
        outcomes = {COMPARISONS[op](x, y) for x in ranges[0] for y in ranges[1]}
        are_apart = ranges[0][1] < ranges[1][0] or ranges[1][1] < ranges[0][0]
        if len(outcomes) == 1 and (op not in ("==", "!=") or are_apart):
            return scalar(outcomes.pop())
        if a.expr == b.expr:
            return scalar(COMPARISONS[op](0, 0))
    if is_whole(a) and is_whole(b):
        return call(op, Type.BOOL, as_int(a), as_int(b))
    for index, (each, other) in enumerate(((a, b), (b, a))):
        if is_whole(each) and max(map(abs, each.range)) > _EXACT_IN_A_FLOAT:
            sides = [call("py_compare", Type.FLOAT, each, other), scalar(0.0)]
            return call(op, Type.BOOL, *(sides[::-1] if index else sides))
    return call(op, Type.BOOL, as_real(a), as_real(b))


def negation(a: Scalar) -> Scalar:
    return scalar(not a.known.value) if a.known else Scalar(negated(a.expr))


def both(*conditions: Scalar) -> Scalar:
    """Return the `and` of conditions, from left to right."""
    result = TRUE
    for each in conditions:
        if result.known:
            result = each if result.known.value else FALSE
        elif each.known and not each.known.value and not may_fail(result.expr):
            result = FALSE
        elif not (each.known and each.known.value):
            result = call("and", Type.BOOL, result, each)
    return result


def either(a: Scalar, b: Scalar) -> Scalar:
    if a.known or (b.known and not b.known.value):
        return b if a.known and not a.known.value else a
    return call("or", Type.BOOL, a, b)


def choice(condition: Scalar, yes: Scalar, no: Scalar) -> Scalar:
    """Return the conditional expression of two scalars that have one type."""
    if condition.known:
        return yes if condition.known.value else no
    bounds = None
    if yes.bounds and no.bounds:
        bounds = min(yes.bounds[0], no.bounds[0]), max(yes.bounds[1], no.bounds[1])
    return call("choose", yes.type, condition, yes, no, bounds=bounds)


def number_choice(condition: Scalar, yes: Number, no: Number) -> Number:
    """Choose between two numbers of any types. The condition must be simple."""
    if condition.known:
        return yes if condition.known.value else no
    if isinstance(yes, Scalar) and isinstance(no, Scalar) and yes.type is no.type:
        return choice(condition, yes, no)
    a, b = as_mixed(yes), as_mixed(no)
    return Mixed(choice(condition, a.real, b.real), choice(condition, a.is_int, b.is_int))


def extreme(context: Context, op: str, a: Number, b: Number) -> Number:
    """Return the minimum for "<" and the maximum for ">". Of equal numbers it is the first."""
    a, b = (
        context.simple(e) if isinstance(e, Scalar) else context.frozen(e, "value") for e in (a, b)
    )
    if is_a(a, Type.BOOL) != is_a(b, Type.BOOL):
        context.refuse("this may give a bool or a number", "convert the bool with int()")
    result = number_choice(compare(op, b, a), b, a)
    if (
        isinstance(a, Scalar)
        and isinstance(b, Scalar)
        and isinstance(result, Scalar)
        and is_whole(result)
    ):
        pick = min if op == "<" else max
        bounds = pick(a.range[0], b.range[0]), pick(a.range[1], b.range[1])
        return Scalar(result.expr, result.known, bounds)
    return result


def truncated(context: Context, value: Number) -> Scalar:
    """Translate `int(value)`."""
    if isinstance(value, Scalar) and is_whole(value):
        return as_int(value)
    real = as_real(value)
    if real.bounds and fits(int(real.bounds[0])) and fits(int(real.bounds[1])):
        bounds = int(real.bounds[0]), int(real.bounds[1])
        return scalar(bounds[0]) if real.known else call("int", Type.INT, real, bounds=bounds)
    return call("py_int", Type.INT, real, line=context.line)


def whole(context: Context, value: Value, what: str) -> Scalar:
    """Return the value as an int, where Python takes nothing else."""
    if isinstance(value, Mixed):
        context.require(value.is_int, "TypeError", f"{what} must be an int, not a float")
        return truncated(context, value)
    if not (isinstance(value, Scalar) and is_whole(value)):
        context.refuse(f"{what} must be an int, not {describe(value)}")
    return as_int(value)


def within(context: Context, value: Value, low: int, high: Scalar | int, what: str) -> Scalar:
    """Return an int that is checked to lie in a range: now if it is known, or else at run time."""
    number = context.simple(whole(context, value, what))
    limit = scalar(high) if isinstance(high, int) else high
    inside = both(compare(">=", number, scalar(low)), compare("<=", number, limit))
    if inside.known and not inside.known.value and isinstance(number.expr, Const):
        context.refuse(
            f"{what} must be between {low} and {limit.range[1]}, but is {number.expr.value}"
        )
    words = (
        f"{what} must be between {low} and ",
        Field(limit.expr),
        ", but is ",
        Field(number.expr),
    )
    context.require(inside, "OverflowError", *words)
    bounds = max(number.range[0], low), min(number.range[1], limit.range[1])
    return Scalar(number.expr, number.known, bounds)


def choose(
    context: Context, condition: Scalar, yes: Callable[[], Value], no: Callable[[], Value]
) -> Value:
    """Do as `context.branch`, but give one expression where neither side needs a statement."""

    def merge(a: Value, b: Value) -> Value | None:
        if not (isinstance(a, Scalar) and isinstance(b, Scalar) and a.type is b.type):
            return None
        if b == FALSE and a.type is Type.BOOL:
            return both(condition, a)
        return (
            either(condition, b) if a == TRUE and a.type is Type.BOOL else choice(condition, a, b)
        )

    return context.branch(condition, yes, no, merge)
