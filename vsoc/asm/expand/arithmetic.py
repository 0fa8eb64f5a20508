"""With Python off, this evaluates operands: bounded integers, operators and a few functions."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

from vsoc.asm.ir.values import MAX_BITS
from vsoc.asm.parse.syntax import AssemblyError
from vsoc.support.diagnostics import Span

FUNCTIONS = ("abs", "defined", "max", "min", "ord")
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Invert: operator.invert,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def check(tree: ast.expr, span: Span | None = None) -> None:
    """Refuse an expression that has anything else, even in a branch that is not taken."""
    plain = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Name, ast.Tuple)
    for node in ast.walk(tree):
        if not (
            isinstance(node, (*plain, ast.boolop, ast.Load, *_OPERATORS))
            or (isinstance(node, ast.Constant) and isinstance(node.value, int | str))
            or (isinstance(node, ast.Call) and getattr(node.func, "id", None) in FUNCTIONS)
        ):
            raise _refusal(tree, span)


def calculate(node: ast.expr, names: Mapping[str, Any], functions: Mapping[str, Any]) -> Any:
    """Return the value of an expression that `check` has passed."""

    def value(node: ast.expr) -> Any:
        return calculate(node, names, functions)

    def number(node: ast.expr) -> int:
        if not isinstance(result := value(node), int):
            raise _refusal(node)
        return int(result)

    match node:
        case ast.Constant(constant):
            return constant
        case ast.Name(name) if isinstance(names[name], int | str):
            return names[name]
        case ast.Tuple(items):
            return tuple(map(number, items))
        case ast.UnaryOp(op, operand):
            return _OPERATORS[type(op)](number(operand))
        case ast.BinOp(left, op, right):
            return _bounded(op, number(left), number(right))
        case ast.IfExp(test, body, otherwise):
            return value(body if value(test) else otherwise)
        case ast.BoolOp(op, parts):
            for part in parts:
                if bool(result := value(part)) == isinstance(op, ast.Or):
                    break
            return result
        case ast.Compare(first, ops, others):
            left_side = value(first)
            for comparison, other in zip(ops, others, strict=True):
                if not _OPERATORS[type(comparison)](left_side, right_side := value(other)):
                    return False
                left_side = right_side
            return True
        case ast.Call(ast.Name(name), arguments):
            return functions[name](*map(value, arguments))
    raise _refusal(node)


def _bounded(op: ast.operator, a: int, b: int) -> Any:
    """Apply an operator, unless its result would have too many bits."""
    bits = a.bit_length()
    estimates = {ast.Pow: (bits - 1) * b, ast.LShift: bits + b, ast.Mult: bits + b.bit_length()}
    if estimates.get(type(op), 0) > MAX_BITS:
        raise AssemblyError(f"the result would have more than {MAX_BITS} bits")
    return _OPERATORS[type(op)](a, b)


def _refusal(node: ast.expr, span: Span | None = None) -> AssemblyError:
    try:
        what = f"'{ast.unparse(node)}'"
    except (RecursionError, ValueError):  # too deep, or a number too long, to print
        what = "this"
    return AssemblyError(
        f"{what} is more than arithmetic, and Python is turned off",
        span,
        hint=f"there are integers, operators, and the functions {', '.join(FUNCTIONS)}",
    )
