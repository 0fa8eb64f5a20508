"""Expressions are compiled to PE registers. Only the bytes that bounds leave open are computed."""

from __future__ import annotations

from functools import partial

from vsoc.support.arithmetic import ceil_div
from vsoc.translate import algebra, ir
from vsoc.translate.back.code import (
    BAD_INDEX,
    CARRY,
    DIVISION_BY_ZERO,
    NO_CARRY,
    OPPOSITE,
    Code,
    Register,
)
from vsoc.translate.back.integers import StackCodegen
from vsoc.translate.back.pe_arithmetic import Bytes, PeArithmetic, constant
from vsoc.translate.storage import spec_of
from vsoc.translate.types import I16, INT, Bounds, Type, hull, size_of


def registers(variable: ir.Var) -> list[Register]:
    return [Register(variable.name, byte) for byte in range(variable.type.bytes)]


def _bits(bounds: Bounds) -> int:
    return max((~bound if bound < 0 else bound).bit_length() for bound in bounds)


def _is_bit(expr: ir.Expr) -> bool:
    """Return whether a value is 0 or 1, and worth having in the carry flag."""
    is_test = isinstance(expr, ir.Var) or getattr(expr, "operator", "") in ir.COMPARISONS
    return is_test and expr.type.per_column and algebra.is_boolean(expr)


def _terms(expr: ir.Expr, size: int, shift: int = 0) -> list[tuple[int, ir.Expr]]:
    """Return the expression as values that are shifted left and then added or joined with `|`."""
    if isinstance(expr, ir.Apply) and expr.type.per_column and expr.type.bytes >= size:
        match expr:
            case ir.Apply("|" | "+", (a, b)):
                return _terms(a, size, shift) + _terms(b, size, shift)
            case ir.Apply("<<", (a, ir.Const(count))) if 0 <= count < 16:
                return _terms(a, size, shift + count)
            case ir.Apply(Type(), (a,)):
                return _terms(a, size, shift)
    return [(shift, expr)]


class ColumnCodegen:
    """This emits the code for expressions that differ from column to column."""

    def __init__(self, code: Code, integers: StackCodegen) -> None:
        self.pes = PeArithmetic(code)
        self.is_divergent = False
        """Whether some columns may be off."""
        self._code = code
        self._integers = integers

    def pop_to(self, targets: list[Register]) -> None:
        self._code.add("pe.load", *targets, outs=len(targets), pops=1)

    def bytes(self, expr: ir.Expr, size: int) -> Bytes:
        """Return the low bytes of the value."""
        if isinstance(expr, ir.Const):
            return constant(expr.value, size)
        needed = min(size, size_of(expr.bounds))
        if expr.type.per_column:
            value = self._compute(expr, needed)
        else:
            self._integers.push(expr)
            self.pop_to(loaded := self.pes.fresh(needed))
            value = list(loaded)
        return self.pes.resize(value, expr.bounds[0] < 0, size)

    def _whole(self, expr: ir.Expr) -> Bytes:
        return self.bytes(expr, size_of(expr.bounds))

    def _both(self, a: ir.Expr, b: ir.Expr, size: int) -> tuple[Bytes, Bytes]:
        """Compute two values, the larger expression first, so that fewer registers wait."""
        if b.size > a.size:
            second = self.bytes(b, size)
            return self.bytes(a, size), second
        return self.bytes(a, size), self.bytes(b, size)

    def _compute(self, expr: ir.Expr, size: int) -> Bytes:
        """Compute the low bytes of a per-column expression."""
        pes = self.pes
        match expr:
            case ir.Var():
                return list(registers(expr)[:size])
            case ir.Apply(Type(), (a,)):
                return self.bytes(a, size)
            case ir.Apply("x"):
                return ["x.low", "x.high"][:size]  # type: ignore[return-value]
            case ir.Apply("left" | "right" as side, (a,)):
                assert not self.is_divergent or ir.is_neighbour_copy(str(a)), (
                    f"{expr} with columns off"
                )
                return pes.beside(self.bytes(a, size), side)
            case ir.Apply("neg", (a,)):
                return pes.subtract(constant(0, size), self.bytes(a, size))
            case ir.Apply("~", (a,)):
                return pes.logic("^", self.bytes(a, size), constant(-1, size))
            case ir.Apply("abs", (a,)):
                return pes.resize(pes.absolute(self._whole(a)), False, size)
            case ir.Apply("load", (index,), table):
                first, last = max(index.bounds[0], 0), index.bounds[1]
                return pes.look_up(
                    self._whole(index), first, spec_of(table).initial[first : last + 1], size
                )
            case ir.Apply("index", (index, ir.Const(length))):
                return self._index(expr, index, length)[:size]
            case ir.Apply(operator, _) if operator in ir.COMPARISONS:
                return [pes.truth(self.condition(expr))]
            case ir.Apply(str(operator), (a, b)):
                return self._bit_field(expr, size) or self._binary(expr, operator, a, b, size)
        raise AssertionError(f"there is no code for {expr}")

    def _binary(self, expr: ir.Expr, operator: str, a: ir.Expr, b: ir.Expr, size: int) -> Bytes:
        pes = self.pes
        if operator in ("min", "max"):
            x, y, signed = self._comparable(a, b)
            first, second = (pes.resize(value, signed, size) for value in (x, y))
            second_wins = pes.compare("<" if operator == "min" else ">", y, x, signed)
            return pes.choose(second_wins, second, first)
        if operator in ("<<", ">>"):
            return self._shift(operator, a, b, size)
        if operator in ("//", "%"):
            quotient, remainder = self._divide(expr, a, b, size)
            return remainder if operator == "%" else quotient
        exact = {"add_sat": pes.add_saturating, "sub_sat": pes.subtract_saturating}
        exact["absdiff"] = pes.distance
        if operator in exact:
            return exact[operator](*self._both(a, b, expr.type.bytes))[:size]
        if operator == "+" and _is_bit(a):
            a, b = b, a
        if operator in ("+", "-") and _is_bit(b):
            value = self.bytes(a, size)
            return pes.count(value, self._carry(b), 1 if operator == "+" else -1)
        x, y = self._both(a, b, size)
        arithmetic = {"+": pes.add, "-": pes.subtract, "*": pes.multiply}
        return arithmetic[operator](x, y) if operator in arithmetic else pes.logic(operator, x, y)

    def _shift(self, operator: str, a: ir.Expr, b: ir.Expr, size: int) -> Bytes:
        pes, signed = self.pes, a.bounds[0] < 0
        value = self.bytes(a, size) if operator == "<<" else self._whole(a)
        shift = pes.shift_left if operator == "<<" else partial(pes.shift_right, signed=signed)
        if isinstance(b, ir.Const):
            shifted = shift(value, b.value if b.value >= 0 else INT.high)
        else:
            shifted = pes.shift_by(value, self._whole(b), shift, b.bounds)
        return pes.resize(shifted, signed, size)

    def _divide(self, expr: ir.Expr, a: ir.Expr, b: ir.Expr, size: int) -> tuple[Bytes, Bytes]:
        """Return the quotient and the remainder, rounded down as in Python."""
        pes = self.pes
        if isinstance(b, ir.Const) and b.value > 0:
            signed = a.bounds[0] < 0
            value = self.bytes(a, size_of(hull(a.bounds, b.bounds)))
            parts = pes.divide_by(value, b.value, signed, _bits(a.bounds))
            return pes.resize(parts[0], signed, size), pes.resize(parts[1], False, size)
        x, y = self._whole(a), self._whole(b)
        if b.bounds[0] <= 0 <= b.bounds[1]:
            is_zero = pes.compare("==", y, constant(0, len(y)), signed=False)
            pes.trap_where(is_zero, DIVISION_BY_ZERO, expr.span)
        x_sign, y_sign = (pes.sign(v) if e.bounds[0] < 0 else 0 for v, e in ((x, a), (y, b)))
        room = size_of((0, 2 * max(map(abs, b.bounds)) + 1))
        divisor = pes.resize(pes.negated_where(y, y_sign), False, max(room, size))
        quotient, rest = pes.divide_unsigned(pes.negated_where(x, x_sign), divisor[:room])
        quotient, rest = pes.resize(quotient, False, size), pes.resize(rest, False, len(divisor))
        (differ,) = pes.logic("^", [x_sign], [y_sign])
        if differ != 0:  # round down
            inexact = pes.truth(pes.compare("!=", rest, constant(0, len(rest)), signed=False))
            further = pes.logic("&", [inexact], [differ])
            beyond = pes.subtract(divisor, rest)
            rest = pes.choose(pes.test(further[0]), beyond, rest)
            quotient = pes.negated_where(
                pes.add(quotient, pes.resize(further, False, size)), differ
            )
        return quotient, pes.negated_where(rest[:size], y_sign)

    def _index(self, expr: ir.Expr, index: ir.Expr, length: int) -> Bytes:
        """Count a negative index from the end, and trap on one that is out of range."""
        pes = self.pes
        value = self.bytes(index, 2)
        if index.bounds[0] < 0:
            value = pes.add(value, pes.logic("&", constant(length, 2), [pes.sign(value)] * 2))
        outside = pes.compare(">=", value, constant(length, 2), signed=False)
        pes.trap_where(outside, BAD_INDEX, expr.span)
        return value

    def _bit_field(self, expr: ir.Expr, size: int) -> Bytes | None:
        """Build a value whose bits are tests by shifting each in through the carry, or return None.

        Those for which the carry is the opposite are put right together at the end.
        """
        pes = self.pes
        (position, top), *lower = terms = sorted(_terms(expr, size), key=lambda term: -term[0])
        if not lower or not all(_is_bit(bit) for _, bit in lower) or len(dict(terms)) < len(terms):
            return None
        value, wrong = self.bytes(top, size), 0
        used = _bits(top.bounds) if top.bounds[0] >= 0 else 8 * size
        for bit, test in lower:
            used += position - bit
            value = pes.shift_left(value, position - bit - 1)
            filled = min(size, ceil_div(used, 8))
            wrong |= (self._carry(test) == NO_CARRY) << bit
            value[:filled] = pes.shift_in_carry(value[:filled])
            position = bit
        return pes.logic("^", pes.shift_left(value, position), constant(wrong, size))

    # ---- Conditions ----

    def condition(self, expr: ir.Expr) -> str:
        """Set the PE flags, and return the condition that holds where the value is not zero."""
        match expr:
            case ir.Const(value):
                return "always" if value else "never"
            case ir.Apply("==", (a, ir.Const(0))) if algebra.is_boolean(a):
                return OPPOSITE[self.condition(a)]
            case ir.Apply(str(operator), (a, b)) if operator in ir.COMPARISONS and (
                expr.type.per_column
            ):
                return self._compare(operator, a, b)
        if not algebra.is_boolean(expr):
            return self._compare("!=", expr, ir.Const(0, span=expr.span))
        bit = self.bytes(expr, 1)
        return "ne" if self.pes.has_zero_flag(bit) else self.pes.test(bit[0])

    def _compare(self, operator: str, a: ir.Expr, b: ir.Expr) -> str:
        x, y, signed = self._comparable(a, b)
        if operator in ("==", "!=") and y == [0] and self.pes.has_zero_flag(x):
            return "eq" if operator == "==" else "ne"
        return self.pes.compare(operator, x, y, signed)

    def _carry(self, bit: ir.Expr) -> str:
        """Set the flags as `condition` does, but return CARRY or NO_CARRY."""
        match bit:
            case ir.Apply(">=", (a, ir.Const(limit))) if limit > 0:
                bit = ir.Apply("<", (ir.Const(limit - 1, span=a.span), a), type=I16, span=a.span)
            case ir.Apply(">" | "<=" as operator, (a, b)):
                bit = ir.Apply(ir.MIRRORED_COMPARISON[operator], (b, a), type=I16, span=a.span)
        condition = self.condition(bit)
        if condition in (CARRY, NO_CARRY):
            return condition
        return self.pes.test(self.pes.truth(condition))

    def _comparable(self, a: ir.Expr, b: ir.Expr) -> tuple[Bytes, Bytes, bool]:
        """Return both values in the fewest bytes that hold them exactly, and whether those are
        signed."""
        bounds = hull(a.bounds, b.bounds)
        return *self._both(a, b, size_of(bounds)), bounds[0] < 0
