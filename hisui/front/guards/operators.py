"""Operators that mean one thing in C, and another in Python or in mathematics."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeGuard

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.guards.spelling import bare, spelled, terms
from hisui.front.syntax import Binary, Expression, unbracketed
from hisui.front.values import Numbers
from hisui.ir.exprs import Expr
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, Type

ORDERINGS = ("<", "<=", ">", ">=")
EQUALITIES = ("==", "!=")
_ARITHMETIC = ("+", "-", "*", "/")


def has_operator(node: syntax.Node, *operators: str) -> TypeGuard[Binary]:
    return isinstance(node, Binary) and node.operator in operators


# ---- What the text shows ----


def check_spelling(module: syntax.Module) -> None:
    """Refuse the slips that show without any argument's type."""
    bodies: list[Iterable[syntax.Node]] = [each.nodes for each in module.own_functions.values()]
    for body in (module.constants, *bodies):
        among_bits: set[Expression] = set()
        for node in syntax.walk(body):
            if has_operator(node, "|"):  # beside it, as in `a | 2 ^ 3`, bits are meant
                among_bits |= {node.left, node.right}
            if isinstance(node, Binary):
                if node.operator == "^" and node not in among_bits and _is_power(node):
                    raise _power(node)
                _check_binary(node)
            elif isinstance(node, syntax.Assign):
                _check_assignment(node)
            elif isinstance(node, syntax.Call) and node.function not in module.functions:
                _check_call(node)


def _check_binary(node: Binary) -> None:
    left, right = node.left, node.right
    if node.operator in ORDERINGS and has_operator(left, *ORDERINGS):
        raise _chained(node, left)
    if node.operator in ("+", "-") and _is_square(left) and _is_square(right):
        raise _power(unbracketed(left))
    if node.operator == "*" and has_operator(left, "/") and _is_lost_fraction(left, right):
        fraction, factor = spelled(left), spelled(right)
        hint = f"write {spelled(left.left)} * {factor} / {spelled(left.right)}, or divide reals"
        raise SourceError(
            f"{fraction} divides integers, and drops its fraction", left.span, hint=hint
        )
    if node.operator == "||" and has_operator(left, "==") and isinstance(right, syntax.Integer):
        hint = f"write {spelled(left)} || {spelled(left.left)} == {spelled(right)}"
        problem = f"{spelled(right)} is a condition of its own here, and is compared with nothing"
        raise SourceError(problem, right.span, hint=hint)


def _check_assignment(node: syntax.Assign) -> None:
    if node.operator in ("+", "-") and _is_square(node.value):
        raise _power(unbracketed(node.value))
    first = node.value
    while isinstance(first, Binary):
        first = first.left
    if isinstance(first, syntax.Unary) and not node.operator and first.span.text:
        at, sign = first.span.column - 1, first.operator
        if sign in "+-" and first.span.text[max(at - 2, 0) : at + 2] == f" ={sign} ":
            hint = f"write {sign}= to update it, or = {sign}{spelled(first.operand)}"
            problem = f"={sign} gives '{spelled(node.target)}' a new value, and drops its old one"
            raise SourceError(problem, first.span, hint=hint)


def _check_call(node: syntax.Call) -> None:
    if node.function == "sqrt" and node.arguments:
        for term in filter(_is_square, terms(node.arguments[0], "+", "-")):
            raise _power(term)
    if node.function == "clamp" and len(node.arguments) == 3:
        value, low, high = map(_literal, node.arguments)
        is_value_last = value is not None and low is not None and high is None and value < low
        if is_value_last or (low is not None and high is not None and low > high):
            problem = "clamp takes the value, then the lower limit, then the upper"
            raise SourceError(problem, node.span, hint="write it as in clamp(x, 0, 255)")


def _is_lost_fraction(quotient: Binary, factor: Expression) -> bool:
    """Tell whether it is like `1 / 2 * x` or `9 / 5 * x`."""
    top, bottom = quotient.left, quotient.right
    if not (isinstance(top, syntax.Integer) and isinstance(bottom, syntax.Integer)):
        return False
    return (
        0 < top.value < 2 * bottom.value and top.value != bottom.value and _literal(factor) is None
    )


def _literal(node: Expression) -> float | None:
    if isinstance(node, syntax.Unary) and node.operator == "-":
        return None if (value := _literal(node.operand)) is None else -value
    return node.value if isinstance(node, syntax.Integer | syntax.Real) else None


def _is_decimal(node: Expression, *digits: str) -> bool:
    return isinstance(node, syntax.Integer) and spelled(node) in digits


def _is_square(node: Expression) -> bool:
    node = unbracketed(node)
    return has_operator(node, "^") and _is_decimal(node.right, "2")


def _is_power(node: Binary) -> bool:
    """Tell whether it is like `2 ^ 8`, `x ^ 0.5`, `(a - b) ^ 2` or `x ^ 2 + y`."""
    base, exponent = node.left, node.right
    while has_operator(exponent, *_ARITHMETIC):
        exponent = exponent.left
    if isinstance(exponent, syntax.Real):
        return True
    if _is_decimal(base, "2", "10"):
        is_mask = spelled(exponent).lower().startswith("0x")
        return isinstance(exponent, syntax.Integer | syntax.Name) and not is_mask
    is_in_formula = exponent is not node.right or has_operator(base, *_ARITHMETIC)
    return _is_decimal(exponent, "2") and (is_in_formula or has_operator(bare(base), "-"))


def _power(node: Expression) -> SourceError:
    hint = (
        "a power is pow(x, y), a square x * x, and a power of two 1 << n; "
        "to flip bits, write the number in hexadecimal, as in x ^ 0x2"
    )
    return SourceError("^ is the exclusive or, not a power", node.span, hint=hint)


def _chained(node: Binary, first: Binary) -> SourceError:
    hint = f"write {spelled(first)} && {spelled(first.right)} {node.operator} {spelled(node.right)}"
    problem = f"comparisons do not chain: this compares the 0 or 1 of {spelled(first)}"
    return SourceError(problem, node.span, hint=hint)


# ---- What only the types show ----


def check_operands(node: Binary, left: Numbers, right: Numbers) -> None:
    """Refuse an operator that takes a truth value and a number, for want of brackets."""
    if _is_bit(left) and right.type is not BOOL and node.operator in EQUALITIES:
        if has_operator(node.left, *EQUALITIES):
            raise _chained(node, node.left)
        is_negation = isinstance(node.left, syntax.Unary) and node.left.operator == "!"
        if is_negation and not _is_bit(right):
            hint = f"write !({spelled(node)[1:]})"
            raise SourceError(f"! goes before {node.operator}", node.left.span, hint=hint)
    test = node.right
    is_bitwise = node.operator in ("&", "|", "^")
    if not (is_bitwise and has_operator(test, *EQUALITIES, *ORDERINGS)) or _is_bit(left):
        return
    # `code << 1 | a > b` collects bits, so only a test of a mask is refused.
    is_of_literals = _literal(test.left) is not None and _literal(test.right) is not None
    is_of_mask = (
        node.operator == "&"
        and test.operator in EQUALITIES
        and (_is_decimal(test.right, "0") or spelled(test.left) == spelled(test.right))
    )
    if is_of_literals or is_of_mask:
        masked = f"{spelled(node.left)} {node.operator} {spelled(test.left)}"
        raise SourceError(
            f"{test.operator} goes before {node.operator}, so this first tests {spelled(test)}",
            test.span,
            hint=f"write ({masked}) {test.operator} {spelled(test.right)}",
        )


def check_condition(node: Expression, value: Numbers) -> None:
    """Refuse `~x` as a condition if x is never negative, since it then always holds."""
    if (operand := complemented(node)) and _is_negative(value):
        hint = f"write !{spelled(operand)}"
        raise SourceError("~ flips all the bits, so this is never 0", node.span, hint=hint)


def check_stored_complement(node: syntax.Assign, value: Numbers, stored: Type) -> None:
    """Refuse `p = ~p;` for unsigned pixels, where the negative result saturates to 0."""
    if (operand := complemented(node.value)) and _is_negative(value) and not stored.is_signed:
        problem = f"~ gives a negative number here, which a {stored.name} pixel stores as 0"
        raise SourceError(
            problem, node.value.span, hint=f"write {stored.high} - {spelled(operand)}"
        )


def complemented(node: Expression) -> Expression | None:
    """Return the x of `~x`."""
    node = unbracketed(node)
    return node.operand if isinstance(node, syntax.Unary) and node.operator == "~" else None


def _is_negative(value: Numbers) -> bool:
    return all(each.high < 0 for each in value.items)


def _is_bit(value: Numbers) -> bool:
    return not value.type.is_real and all(each.low >= 0 and each.high <= 1 for each in value.items)


def is_truth(value: Numbers) -> bool:
    """Tell whether the value is a bool, or bools that are joined by &, | and ^."""
    todo: list[Expr] = list(value.items)
    for each in todo:
        if each.type is not BOOL:
            if each.op not in (Op.CAST, Op.AND, Op.OR, Op.XOR):
                return False
            todo += each.args
    return True
