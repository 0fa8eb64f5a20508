"""Code for expressions: on the ASIP's stack, or in PE registers."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from vsoc.support.diagnostics import Span
from vsoc.translate import ir
from vsoc.translate.code import PIXEL, Instruction, Location, Operand, Register, Slot
from vsoc.translate.divergence import type_of
from vsoc.translate.errors import TranslationError
from vsoc.translate.pe_arithmetic import Bytes, PeArithmetic, constant
from vsoc.translate.types import INT, Type

_ALU = {"+": "add", "-": "sub", "&": "and", "|": "or", "^": "xor", "<<": "shl", ">>": "sar"}
_ALU |= {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_ALU |= {"min": "min", "max": "max", "neg": "neg", "~": "not"}
_ROUTINES = {"*": "int_mul", "//": "int_div", "%": "int_mod"}
_COMMUTES = ("+", "*", "&", "|", "^", "==", "!=", "min", "max")


class Expressions:
    """Appends to `code`, and keeps count of the items above the frame in `depth`."""

    def __init__(self, function: ir.Function, pixel: Type) -> None:
        self.code: list[Instruction] = []
        self.depth = 0
        self.span = function.source.span
        self.pes = PeArithmetic(self.emit)
        self._types = function.types
        self._pixel = pixel

    def emit(
        self,
        mnemonic: str,
        *operands: Operand,
        stack: int = 0,
        reads: Iterable[Location] = (),
        writes: Iterable[Location] = (),
        removable: bool = False,
        span: Span | None = None,
    ) -> None:
        self.depth += stack
        self.code.append(
            Instruction(
                mnemonic,
                operands,
                span or self.span,
                frozenset(reads),
                frozenset(writes),
                removable,
            )
        )

    def type_of(self, expr: ir.Expr) -> Type:
        return type_of(expr, self._types, self._pixel)

    def registers(self, variable: ir.Var | ir.Pixel) -> list[Register]:
        size = self.type_of(variable).bytes
        if isinstance(variable, ir.Pixel):
            return list(PIXEL[:size])
        return [Register(variable.name, byte) for byte in range(size)]

    # ---- On the stack ----

    def push(self, expr: ir.Expr) -> None:
        match expr:
            case ir.Const(value):
                INT.check_literal(value, expr.span)
                self.emit("push", value, stack=1)
            case ir.Var(name):
                self.push_slot(name)
            case ir.Load(symbol):
                self.emit("load", symbol, stack=1)
            case ir.Apply(str(operator), (a, b)):
                swap = operator in _COMMUTES and isinstance(a, ir.Const)
                self._push_binary(operator, *((b, a) if swap else (a, b)), expr.span)
            case ir.Apply(operator, (a,)):
                self.push(a)
                if operator == "abs":
                    for mnemonic in ("dup", "neg", "max"):
                        self.emit(mnemonic)
                elif isinstance(operator, str):
                    self.emit(_ALU[operator])

    def push_slot(self, name: str) -> None:
        self.emit("pick", Slot(name, self.depth), stack=1, reads=[Slot(name)])

    def _push_binary(self, operator: str, a: ir.Expr, b: ir.Expr, span: Span) -> None:
        self.push(a)
        if isinstance(b, ir.Const):
            INT.check_literal(b.value, b.span)
            if operator in _ALU:
                self.emit(_ALU[operator], b.value)
                return
            if b.value > 0 and b.value.bit_count() == 1:
                bit = b.value.bit_length() - 1
                by_bits = {"*": ("shl", bit), "//": ("sar", bit), "%": ("and", b.value - 1)}
                self.emit(*by_bits[operator])
                return
        self.push(b)
        if operator in _ALU:
            self.emit(_ALU[operator], stack=-1)
        else:
            self.emit("call", _ROUTINES[operator], stack=-1, span=span)

    def pop_to_columns(self, registers: list[Register]) -> None:
        self.emit("pe.load", *registers, stack=-1, writes=registers)

    # ---- In the columns ----

    def columns(self, expr: ir.Expr, target: Type) -> Bytes:
        """The value converted to a type, which a literal must fit."""
        for bound in self.type_of(expr).bounds or ():
            # Of a choice between literals only the bits must fit: x + (1 if c else -1) is fine.
            if (
                isinstance(expr, ir.Const)
                or not -(1 << 8 * target.bytes - 1) <= bound < 1 << 8 * target.bytes
            ):
                target.check_literal(bound, expr.span)
        return self._sized(expr, target.bytes)

    def _sized(self, expr: ir.Expr, size: int) -> Bytes:
        if isinstance(expr, ir.Const):
            return constant(expr.value, size)
        kind = self.type_of(expr)
        if kind.per_column:
            return self.pes.resize(self._compute(expr, kind), kind.signed, size)
        self.push(expr)
        registers = self.pes.fresh(min(size, INT.bytes))
        self.pop_to_columns(registers)
        return self.pes.resize(list(registers), True, size)

    def _compute(self, expr: ir.Expr, kind: Type) -> Bytes:
        pes = self.pes
        match expr:
            case ir.Var() | ir.Pixel():
                return list(self.registers(expr))
            case ir.Apply(Type(), (a,)):
                return self._sized(a, kind.bytes)
            case ir.Apply("neg", (a,)):
                return pes.subtract(constant(0, kind.bytes), self.columns(a, kind))
            case ir.Apply("~", (a,)):
                return pes.logic("^", self.columns(a, kind), constant(-1, kind.bytes))
            case ir.Apply("abs", (a,)):
                value = self.columns(a, kind)
                return pes.absolute(value) if kind.signed else value
            case ir.Apply(operator, _) if operator in ir.COMPARISONS:
                return [pes.truth(self.condition(expr)), 0]
            case ir.Apply(str(operator), (a, b)):
                return self._compute_binary(operator, a, b, kind)
        raise AssertionError(f"{expr} is not a per-column expression")

    def _compute_binary(self, operator: str, a: ir.Expr, b: ir.Expr, kind: Type) -> Bytes:
        pes = self.pes
        if operator in ("min", "max"):
            for operand in (a, b):
                for bound in self.type_of(operand).bounds or ():
                    kind.check_literal(bound, operand.span)
            x, y, signed = self._comparable(a, b)
            first, second = (pes.resize(value, signed, kind.bytes) for value in (x, y))
            second_wins = pes.compare("<" if operator == "min" else ">", y, x, signed)
            return pes.choose(second_wins, second, first)
        x = self.columns(a, kind)
        if operator in ("<<", ">>"):
            shift = (
                pes.shift_left if operator == "<<" else partial(pes.shift_right, signed=kind.signed)
            )
            if isinstance(b, ir.Const):
                return shift(x, b.value)
            return pes.shift_by(x, self._sized(b, self.type_of(b).bytes), shift)
        if operator in ("//", "%"):
            if not isinstance(b, ir.Const) or b.value <= 0:
                raise TranslationError(
                    "a per-column value can be divided only by a positive constant", b.span
                )
            kind.check_literal(b.value, b.span)
            return pes.divide(x, b.value, kind.signed)[operator == "%"]
        y = self.columns(b, kind)
        arithmetic = {"+": pes.add, "-": pes.subtract, "*": pes.multiply}
        return arithmetic[operator](x, y) if operator in arithmetic else pes.logic(operator, x, y)

    def condition(self, expr: ir.Expr) -> str:
        """Set the PE flags, and return the condition that holds where the value is not zero."""
        match expr:
            case ir.Apply(str(operator), (a, b)) if (
                operator in ir.COMPARISONS and self.type_of(expr).per_column
            ):
                return self.pes.compare(operator, *self._comparable(a, b))
        return self.pes.compare("!=", *self._comparable(expr, ir.Const(0, span=expr.span)))

    def _comparable(self, a: ir.Expr, b: ir.Expr) -> tuple[Bytes, Bytes, bool]:
        """Both values in the fewest bytes that hold them exactly, and whether those are signed."""
        bounds = [*self._bounds(a), *self._bounds(b)]
        signed = min(bounds) < 0
        bits = max((~bound if bound < 0 else bound).bit_length() for bound in bounds) + signed
        size = max(1, -(-bits // 8))
        return self._sized(a, size), self._sized(b, size), signed

    def _bounds(self, expr: ir.Expr) -> tuple[int, int]:
        kind = self.type_of(expr)
        return kind.bounds or (kind.low, kind.high)
