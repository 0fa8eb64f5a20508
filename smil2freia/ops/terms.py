"""Pixel expressions: the arithmetic of a pointwise primitive, which no target has shaped yet.

`evaluate` defines them. Fusion and the chip choose their instructions by matching the terms.

A value is a whole number from 0 to TOP. So a sum or a product stands directly inside `wrap` or
`clamp`, and so does a difference, unless it cannot be negative. A condition stands directly inside
`indicator`.
"""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence


class Term:
    """An operation on other terms. A leaf, "operand" or "number", has a `value` instead."""

    __match_args__ = ("op", "arguments")

    def __init__(self, op: str, *arguments: Term, value: int = 0) -> None:
        self.op, self.arguments, self.value = op, arguments, value

    def __add__(self, other: Term) -> Term:
        return Term("+", self, other)

    def __sub__(self, other: Term) -> Term:
        return Term("-", self, other)

    def __mul__(self, other: Term) -> Term:
        return Term("*", self, other)

    def __and__(self, other: Term) -> Term:
        return Term("and", self, other)

    def __or__(self, other: Term) -> Term:
        return Term("or", self, other)

    def __xor__(self, other: Term) -> Term:
        return Term("xor", self, other)

    def __lt__(self, other: Term) -> Term:
        return Term("<", self, other)

    def parts(self) -> Iterator[Term]:
        """Yield this term and all that are inside it."""
        yield self
        for each in self.arguments:
            yield from each.parts()


def operand(index: int) -> Term:
    """Stand for one of the primitive's inputs, or for one of the parameters that follow them."""
    return Term("operand", value=index)


def number(value: int) -> Term:
    """Stand for a constant that fits every pixel type."""
    return Term("number", value=value)


TOP = Term("top")
"""The greatest value of the result's type."""
ZERO = number(0)


def wrap(value: Term) -> Term:
    """Keep the low bits that the result's type has."""
    return Term("wrap", value)


def clamp(value: Term) -> Term:
    """Take the nearest value that the result's type has."""
    return Term("clamp", value)


def minimum(a: Term, b: Term) -> Term:
    return Term("min", a, b)


def maximum(a: Term, b: Term) -> Term:
    return Term("max", a, b)


def quotient(a: Term, b: Term) -> Term:
    """Divide and round down. Anything over 0 is TOP."""
    return Term("quotient", a, b)


def log2(a: Term) -> Term:
    """Take the binary logarithm and round down. That of 0 is 0."""
    return Term("log2", a)


def equal(a: Term, b: Term) -> Term:
    return Term("==", a, b)


def between(a: Term, low: Term, high: Term) -> Term:
    """State the condition low <= a <= high."""
    return Term("between", a, low, high)


def indicator(condition: Term) -> Term:
    """Give TOP where the condition holds, and 0 elsewhere."""
    return Term("indicator", condition)


def where(chooser: Term, yes: Term, no: Term) -> Term:
    """Give `yes` where the chooser is not 0, and `no` elsewhere."""
    return Term("where", chooser, yes, no)


def choosers(term: Term) -> set[int]:
    """Return the places of the operands of which it only matters whether they are 0."""
    uses = Counter(each.value for each in term.parts() if each.op == "operand")
    tested = (each.arguments[0] for each in term.parts() if each.op == "where")
    uses.subtract(each.value for each in tested if each.op == "operand")
    return {place for place, others in uses.items() if not others}


_ALIKE_IN_ALL_TYPES: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "min": min,
    "max": max,
    "<": operator.lt,
    "==": operator.eq,
    "between": lambda a, low, high: low <= a <= high,
    "where": lambda chooser, yes, no: yes if chooser else no,
    "log2": lambda a: max(a.bit_length() - 1, 0),
}


def evaluate(term: Term, top: int, operands: Sequence[int]) -> int:
    """Return the term's value for these operands, in the pixel type whose maximum is `top`."""
    values = [evaluate(each, top, operands) for each in term.arguments]
    match term.op, values:
        case "operand", []:
            return operands[term.value]
        case "number", []:
            return term.value
        case "top", []:
            return top
        case "wrap", [value]:
            return value & top
        case "clamp", [value]:
            return min(max(value, 0), top)
        case "quotient", [a, b]:
            return a // b if b else top
        case "indicator", [holds]:
            return top if holds else 0
    return _ALIKE_IN_ALL_TYPES[term.op](*values)
