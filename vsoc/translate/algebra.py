"""Typed expressions are simplified as they are built.

Each one knows bounds on its value. They decide comparisons and index checks, and tell the PE code
which bytes it need not compute. No law here drops an operand that might trap.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from vsoc.support.diagnostics import Span
from vsoc.translate import ir
from vsoc.translate.ir import Apply, Const, Expr
from vsoc.translate.storage import Table, spec_of
from vsoc.translate.types import INT, Bounds, Type

_COMMUTES = ("+", "*", "&", "|", "^", "min", "max")
_NEUTRAL = {"+": 0, "|": 0, "^": 0, "<<": 0, ">>": 0, ">>>": 0, "*": 1, "//": 1, "&": -1}
_FAR = 64  # a shift by this empties every type
_LAST_POSITION = 16383  # of a row or column


def _count(number: int) -> int:
    """Return a shift count limited to _FAR. A negative count acts as a very large one."""
    return number if 0 <= number < _FAR else _FAR


_EXACT: dict[str, Callable[..., int]] = {
    **ir.OPERATORS,
    "<<": lambda a, b: a << _count(b),
    ">>": lambda a, b: a >> _count(b),
    ">>>": lambda a, b: (a & 0xFFFF) >> _count(b),
    "ltu": lambda a, b: a & 0xFFFF < b & 0xFFFF,
    "absdiff": lambda a, b: abs(a - b),
}


def make(
    name: str | Type, kind: Type, *operands: Expr | int, span: Span, subject: Any = None
) -> Expr:
    """Return a typed operation with its bounds, folded or simplified where a law applies."""
    exprs = tuple(Const(each, span=span) if isinstance(each, int) else each for each in operands)
    if len(exprs) == 2 and isinstance(exprs[0], Const) and not isinstance(exprs[1], Const):
        if name in _COMMUTES:
            exprs = exprs[::-1]
        elif name in ir.COMPARISONS:
            name, exprs = ir.MIRRORED_COMPARISON[str(name)], exprs[::-1]
    exact = _bounds(name, kind, exprs, subject)
    if exact and exact[0] == exact[1]:
        exact = (kind.wrap(exact[0]),) * 2
    bounds = exact if exact and kind.holds_all(exact) else kind.range
    node = Apply(name, exprs, subject, kind, bounds, span=span)
    if bounds[0] == bounds[1] and not node.traps:
        return Const(bounds[0], span=span)
    laws = (law(node) for law in (_LAWS_OF_TWO if len(exprs) == 2 else _LAWS_OF_ONE) if exprs)
    return next((simpler for simpler in laws if simpler is not None), node)


def convert(expr: Expr, kind: Type) -> Expr:
    return expr if kind.holds_all(expr.bounds) else make(kind, kind, expr, span=expr.span)


def rebuilt(node: Apply, operands: tuple[Expr, ...]) -> Expr:
    """Return an operation with other operands, simplified again."""
    if all(map(operator.is_, operands, node.operands)):
        return node
    return make(node.operator, node.type, *operands, span=node.span, subject=node.subject)


def transform(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to each node, after its operands."""
    if isinstance(expr, Apply):
        expr = rebuilt(expr, tuple(transform(operand, change) for operand in expr.operands))
    return change(expr)


def substitute(expr: Expr, replacement: Callable[[ir.Var], Expr]) -> Expr:
    return transform(expr, lambda node: replacement(node) if isinstance(node, ir.Var) else node)


def is_boolean(expr: Expr) -> bool:
    return expr.bounds[0] >= 0 and expr.bounds[1] <= 1


def constant_of(expr: Expr) -> int | None:
    return expr.value if isinstance(expr, Const) else None


# ---- Bounds of the exact result; None if nothing is known ----


def _bounds(
    name: str | Type, kind: Type, operands: tuple[Expr, ...], subject: Any
) -> Bounds | None:
    """Return the bounds of an operation's exact result, or None if nothing is known."""
    each = [operand.bounds for operand in operands]
    if isinstance(name, Type) or name in ir.NEIGHBOURS:
        return each[0]
    if name in _EXACT and all(low == high for low, high in each):
        numbers = [low for low, _ in each]
        if name not in ("//", "%") or numbers[1]:
            return (int(_EXACT[name](*numbers)),) * 2
    if len(each) == 2:
        return _bounds_of_two(name, kind, *each)
    match name:
        case "neg" | "~":
            return _corners(name, *each)
        case "abs":
            low, high = _corners(name, *each)
            return 0 if each[0][0] < 0 < each[0][1] else low, high
        case "load" if isinstance(subject, Table) and each[0][0] >= 0:
            reached = [kind.wrap(n) for n in spec_of(subject).initial[each[0][0] : each[0][1] + 1]]
            if reached and each[0][1] < len(spec_of(subject).initial):
                return min(reached), max(reached)
        case "load":
            return spec_of(subject).bounds
        case "x":
            return 0, _LAST_POSITION
    return None


def _corners(name: str, *each: Bounds) -> Bounds:
    """Return the bounds of an operation that is monotonic in each operand."""
    values = [int(_EXACT[name](*corner)) for corner in itertools.product(*each)]
    return min(values), max(values)


def _bounds_of_two(name: str, kind: Type, a: Bounds, b: Bounds) -> Bounds | None:
    match name:
        case "+" | "-" | "*" | "min" | "max" | "<" | "<=" | ">" | ">=":
            return _corners(name, a, b)
        case "==" | "!=":
            return (int(name == "!="),) * 2 if a[1] < b[0] or b[1] < a[0] else (0, 1)
        case "ltu":
            return _corners("<", a, b) if min(a[0], b[0]) >= 0 else (0, 1)
        case "<<" | ">>":
            return _corners(name, a, b if b[0] >= 0 else (0, _FAR))
        case ">>>" if b[0] > 0:
            return 0, (a[1] if a[0] >= 0 else 0xFFFF) >> _count(b[0])
        case "//" if b[0] > 0 or b[1] < 0:
            return _corners(name, a, b)
        case "//" if min(a[0], b[0]) >= 0:
            return 0, a[1]
        case "%":
            return min(b[0] + 1, 0), max(b[1] - 1, 0)
        case "&" if a[0] >= 0 or b[0] >= 0:
            return 0, min(high for low, high in (a, b) if low >= 0)
        case "|" | "^" if min(a[0], b[0]) >= 0:
            return 0, (1 << max(a[1], b[1]).bit_length()) - 1
        case "index":
            return 0, b[1] - 1
        case "add_sat" | "sub_sat":
            low, high = _corners("+" if name == "add_sat" else "-", a, b)
            return max(min(low, kind.high), kind.low), min(max(high, kind.low), kind.high)
        case "absdiff":
            return 0, max(a[1] - b[0], b[1] - a[0])
    return None


# ---- Laws. Each gives something simpler, or None. ----


def _needless_conversion(node: Apply) -> Expr | None:
    """T(a) = a, if T holds a"""
    (a,) = node.operands
    return a if isinstance(node.operator, Type) and node.type.holds_all(a.bounds) else None


def _abs_of_positive(node: Apply) -> Expr | None:
    """abs(a) = a, if a >= 0"""
    (a,) = node.operands
    return convert(a, node.type) if node.operator == "abs" and a.bounds[0] >= 0 else None


def _same_in_each_column(node: Apply) -> Expr | None:
    """left(a) = a, if a is the ASIP's"""
    (a,) = node.operands
    return a if node.operator in ir.HORIZONTAL and not a.type.per_column else None


def _rows_first(node: Apply) -> Expr | None:
    """above(left(a)) = left(above(a)), so that one delayed row serves three columns"""
    (a,) = node.operands
    if node.operator in ir.VERTICAL and isinstance(a, Apply) and a.operator in ir.HORIZONTAL:
        return rebuilt(a, (rebuilt(node, a.operands),))
    return None


def _neutral_operand(node: Apply) -> Expr | None:
    """a + 0 = a, and its like"""
    a, b = node.operands
    neutral = isinstance(b, Const) and b.value == _NEUTRAL.get(str(node.operator))
    return convert(a, node.type) if neutral else None


def _needless_mask(node: Apply) -> Expr | None:
    """a & m = a, if m has all the bits that a can have"""
    a, b = node.operands
    if node.operator != "&" or not isinstance(b, Const) or a.bounds[0] < 0:
        return None
    return None if ~b.value & (1 << a.bounds[1].bit_length()) - 1 else convert(a, node.type)


def _gathered_constants(node: Apply) -> Expr | None:
    """a - m = a + -m, and (a + m) + n = a + (m + n) where both sums wrap alike"""
    a, b = node.operands
    if not isinstance(b, Const):
        return None
    if node.operator == "-":
        return make("+", node.type, a, -b.value, span=node.span)
    if node.operator == "+" and isinstance(a, Apply) and (a.operator, a.type) == ("+", node.type):
        inner, m = a.operands
        if isinstance(m, Const):
            return make("+", node.type, inner, m.value + b.value, span=node.span)
    return None


def _power_of_two(node: Apply) -> Expr | None:
    """a * 2^n = a << n, a // 2^n = a >> n, a % 2^n = a & 2^n - 1"""
    a, b = node.operands
    if not isinstance(b, Const) or b.value <= 0 or b.value.bit_count() != 1:
        return None
    n = b.value.bit_length() - 1
    by_bits = {"*": ("<<", n), "//": (">>", n), "%": ("&", b.value - 1)}.get(str(node.operator))
    return by_bits and make(by_bits[0], node.type, a, by_bits[1], span=node.span)


def _decided_choice(node: Apply) -> Expr | None:
    """min(a, b) = a, if a <= b throughout"""
    if node.operator not in ("min", "max") or node.traps:
        return None
    for a, b in (node.operands, node.operands[::-1]):
        if a.bounds[1] <= b.bounds[0]:
            return convert(a if node.operator == "min" else b, node.type)
    return None


def _test_of_a_test(node: Apply) -> Expr | None:
    """(a != 0) = a, if a is 0 or 1; and ((a < b) == 0) = (a >= b)"""
    a, b = node.operands
    if constant_of(b) != 0 or not is_boolean(a):
        return None
    if node.operator == "==" and isinstance(a, Apply) and a.operator in ir.COMPARISONS:
        return replace(a, operator=ir.OPPOSITE_COMPARISON[str(a.operator)], bounds=(0, 1))
    return a if node.operator == "!=" else None


def _index_in_range(node: Apply) -> Expr | None:
    """index(i, n) = i if 0 <= i < n, and i + n if -n <= i < 0"""
    i, n = node.operands
    if node.operator != "index" or not isinstance(n, Const):
        return None
    if i.bounds[0] >= 0 and i.bounds[1] < n.value:
        return i
    if i.bounds[0] >= -n.value and i.bounds[1] < 0:
        return make("+", node.type, i, n, span=node.span)
    return None


_LAWS_OF_ONE = (_needless_conversion, _abs_of_positive, _same_in_each_column, _rows_first)
_LAWS_OF_TWO = (
    _neutral_operand,
    _needless_mask,
    _gathered_constants,
    _power_of_two,
    _decided_choice,
    _test_of_a_test,
    _index_in_range,
)


class IntBuilder:
    """Calling this builds an operation on ASIP integers, at one span."""

    def __init__(self, span: Span) -> None:
        self.span = span

    def __call__(self, name: str, *operands: Expr | int) -> Expr:
        return make(name, INT, *operands, span=self.span)
