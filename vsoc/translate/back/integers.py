"""Expressions on ASIP integers are compiled to the operand stack."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from vsoc.translate import ir
from vsoc.translate.back.code import BAD_INDEX, DIVISION_BY_ZERO, INLINE, Code, Slot
from vsoc.translate.storage import Storage, spec_of
from vsoc.translate.types import INT

_ALU = {"+": "add", "-": "sub", "&": "and", "|": "or", "^": "xor", "<<": "shl", ">>": "sar"}
_ALU |= {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge", "ltu": "ltu"}
_ALU |= {"min": "min", "max": "max", "neg": "neg", "~": "not", ">>>": "shr"}
_ROUTINES = {"*": "int_mul", "//": "int_div", "%": "int_mod"}


def signed_digits(factor: int, bits: int) -> Iterator[tuple[int, int]]:
    """Yield the positions of a factor's digits 1 and -1 with those digits, lowest first.

    A run of ones costs one addition and one subtraction.
    """
    for bit in range(bits):
        if factor & 1:
            digit = 2 - (factor & 3)
            yield bit, digit
            factor -= digit
        factor >>= 1


class StackCodegen:
    def __init__(self, code: Code, symbol_of: Callable[[Storage], str]) -> None:
        self._code = code
        self._symbol_of = symbol_of

    def push(self, expr: ir.Expr) -> None:
        """Emit code that leaves the value on the stack."""
        code = self._code
        assert not expr.type.per_column, f"{expr} is not an ASIP integer"
        match expr:
            case ir.Const(value):
                code.add("push", INT.wrap(value), pushes=1)
            case ir.Var(name):
                code.add("pick", Slot(name), pushes=1)
            case ir.Apply("iteration"):
                code.add("index", pushes=1)
            case ir.Apply("load", (index,), storage):
                self.access("load", storage, index)
            case ir.Apply("index", (index, ir.Const(length))):
                self._push_index(expr, index, length)
            case ir.Apply(str(operator), (a, b)):
                self._push_binary(expr, operator, a, b)
            case ir.Apply(operator, (a,)):
                self.push(a)
                if operator == "abs":
                    code.add("dup", pops=1, pushes=2)
                    self._operate("neg")
                    self._combine("max")
                elif isinstance(operator, str):
                    self._operate(_ALU[operator])
            case _:
                raise AssertionError(f"there is no code for {expr}")

    def access(self, mnemonic: str, storage: Storage, index: ir.Expr) -> None:
        """Emit a `load` or a `store`. The constant part of the index goes into the instruction."""
        rest: ir.Expr | None = None
        match index:
            case ir.Const(offset):
                pass
            case ir.Apply("+", (rest, ir.Const(offset))) if 0 <= offset < spec_of(storage).size:
                pass
            case _:
                offset, rest = 0, index
        if rest is not None:
            self.push(rest)
        self._code.add(
            mnemonic if rest is None else f"{mnemonic}.at",
            self._symbol_of(storage) + (f" + {offset}" if offset else ""),
            pops=(mnemonic == "store") + (rest is not None),
            pushes=int(mnemonic == "load"),
        )

    def _operate(self, mnemonic: str, *immediate: int) -> None:
        self._code.add(mnemonic, *immediate, pops=1, pushes=1)

    def _combine(self, mnemonic: str) -> None:
        self._code.add(mnemonic, pops=2, pushes=1)

    def _push_index(self, expr: ir.Expr, index: ir.Expr, length: int) -> None:
        self.push(index)
        check = ["dup", f"ltu {length}", "jnz inside"]
        from_the_end = [f"add {length}", *check] if index.bounds[0] < 0 else []
        text = "\n".join([*check, *from_the_end, f"trap {BAD_INDEX}", "[inside]"])
        self._code.add(INLINE, text, pops=1, pushes=1, span=expr.span)

    def _push_binary(self, expr: ir.Expr, operator: str, a: ir.Expr, b: ir.Expr) -> None:
        if operator in ("//", "%") and a.bounds == (0, 0) and not a.traps:
            self.push(b)
            self._code.trap_unless("jnz", DIVISION_BY_ZERO, expr.span)
            self.push(a)
            return
        self.push(a)
        if isinstance(b, ir.Const) and operator in _ALU:
            self._operate(_ALU[operator], INT.wrap(b.value))
        elif isinstance(b, ir.Const) and operator == "*":
            self._multiply(b.value)
        elif operator in _ALU:
            self.push(b)
            self._combine(_ALU[operator])
        else:
            self.push(b)
            self._code.add("call", _ROUTINES[operator], pops=2, pushes=1, span=expr.span)

    def _multiply(self, factor: int) -> None:
        """Multiply the top of the stack by a constant, with shifts and sums by Horner's rule."""
        digits = list(signed_digits(factor, 16))[::-1]
        if not digits:
            self._operate("and", 0)
            return
        (position, sign), *rest = digits
        if rest:
            self._code.add("dup", pops=1, pushes=2)
        if sign < 0:
            self._operate("neg")
        for number, (bit, digit) in enumerate(rest, 1):
            self._operate("shl", position - bit)
            if number < len(rest):
                self._code.add("pick", 1, pops=2, pushes=3)
            elif digit < 0:
                self._code.add("swap", pops=2, pushes=2)
            self._combine("add" if digit > 0 else "sub")
            position = bit
        if position:
            self._operate("shl", position)
