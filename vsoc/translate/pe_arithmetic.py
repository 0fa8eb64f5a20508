"""Integer operations of any width on the 8-bit PEs.

A value is a list of bytes, the lowest first, each a register or a constant. All bytes are computed,
and those that nobody reads are removed later.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from vsoc.translate import ir
from vsoc.translate.code import FLAGS, Operand, Register

Byte = Register | int
Bytes = list[Byte]

_LOGIC = {"&": "pe.and", "|": "pe.or", "^": "pe.xor"}
_SIGNED = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_UNSIGNED = _SIGNED | {"<": "ltu", "<=": "leu", ">": "gtu", ">=": "geu"}


def constant(number: int, size: int) -> Bytes:
    return [number >> 8 * index & 0xFF for index in range(size)]


def _number(value: Bytes) -> int | None:
    known = [byte for byte in value if isinstance(byte, int)]
    return int.from_bytes(known, "little") if len(known) == len(value) else None


class PeArithmetic:
    def __init__(self, emit: Callable[..., None]) -> None:
        self._emit = emit
        self._numbers = itertools.count()
        self._conditional = False

    # ---- Single instructions ----

    def fresh(self, size: int) -> list[Register]:
        owner = f"$r{next(self._numbers)}"
        return [Register(owner, byte) for byte in range(size)]

    def _op(self, mnemonic: str, out: Register | None, *sources: Operand) -> None:
        reads = [source for source in sources if isinstance(source, Register)]
        writes = [out] if out else []
        if mnemonic in ("pe.adc", "pe.sbc", "pe.cmpc", "pe.set"):
            reads.append(FLAGS)
        if mnemonic not in ("pe.mov", "pe.set"):
            writes.append(FLAGS)
        if self._conditional:  # the other columns keep what they had
            reads += writes[: bool(out)]
        operands = (out, *sources) if out else sources
        self._emit(mnemonic, *operands, reads=reads, writes=writes, removable=True)

    def _new(self, mnemonic: str, *sources: Operand) -> Register:
        (out,) = self.fresh(1)
        conditional, self._conditional = self._conditional, False
        self._op(mnemonic, out, *sources)
        self._conditional = conditional
        return out

    @contextmanager
    def _where(self, condition: str) -> Iterator[None]:
        self._emit("pe.if", condition, reads=[FLAGS])
        self._conditional = True
        yield
        self._conditional = False
        self._emit("pe.end")

    # ---- Moving ----

    def move(self, to: Sequence[Register], value: Sequence[Byte]) -> None:
        # A byte that moves up within one variable must leave before its place is overwritten.
        safe = [
            self._new("pe.mov", byte) if byte in to[:index] else byte
            for index, byte in enumerate(value)
        ]
        for out, byte in zip(to, safe, strict=True):
            self._op("pe.mov", out, byte)

    def copy(self, value: Sequence[Byte]) -> list[Register]:
        return [self._new("pe.mov", byte) for byte in value]

    def sign(self, value: Bytes) -> Byte:
        """255 where the value is negative, else 0."""
        top = value[-1]
        return 255 * (top >> 7) if isinstance(top, int) else self._new("pe.sar", top, 7)

    def resize(self, value: Bytes, signed: bool, size: int) -> Bytes:
        if size <= len(value):
            return value[:size]
        return value + [self.sign(value) if signed else 0] * (size - len(value))

    # ---- Adding and comparing ----

    def _chain(self, first: str, rest: str, outs: Sequence[Register], a: Bytes, b: Bytes) -> None:
        for index, (x, y) in enumerate(zip(a, b, strict=True)):
            self._op(rest if index else first, outs[index] if outs else None, x, y)

    def add(self, a: Bytes, b: Bytes) -> Bytes:
        if _number(a) == 0 or _number(b) == 0:
            return a if _number(b) == 0 else b
        out = self.fresh(len(a))
        self._chain("pe.add", "pe.adc", out, a, b)
        return list(out)

    def subtract(self, a: Bytes, b: Bytes) -> Bytes:
        out = self.fresh(len(a))
        self._chain("pe.sub", "pe.sbc", out, a, b)
        return list(out)

    def compare(self, operator: str, a: Bytes, b: Bytes, signed: bool) -> str:
        """Set the flags, and return the condition that stands for the comparison."""
        self._chain("pe.cmp", "pe.cmpc", (), a, b)
        return (_SIGNED if signed else _UNSIGNED)[operator]

    def truth(self, condition: str) -> Byte:
        return self._new("pe.set", condition)

    def choose(self, condition: str, yes: Bytes, no: Bytes) -> Bytes:
        out = self.copy(no)
        with self._where(condition):
            self.move(out, yes)
        return list(out)

    def absolute(self, value: Bytes) -> Bytes:
        signs = [self.sign(value)] * len(value)
        return self.subtract(self.logic("^", value, signs), signs)

    # ---- Bits ----

    def logic(self, operator: str, a: Bytes, b: Bytes) -> Bytes:
        return [self._logic_byte(operator, x, y) for x, y in zip(a, b, strict=True)]

    def _logic_byte(self, operator: str, a: Byte, b: Byte) -> Byte:
        if isinstance(a, int) and isinstance(b, int):
            return ir.OPERATORS[operator](a, b)
        neutral = 255 if operator == "&" else 0
        if neutral in (a, b):
            return a if b == neutral else b
        return 0 if operator == "&" and 0 in (a, b) else self._new(_LOGIC[operator], a, b)

    def _shift_byte(self, mnemonic: str, byte: Byte, count: int) -> Byte:
        if count == 0 or byte == 0:
            return byte
        return 0 if count == 8 else self._new(mnemonic, byte, count)

    def shift_left(self, value: Bytes, count: int) -> Bytes:
        whole, bits = divmod(min(count, 8 * len(value)), 8)
        padded = (constant(0, whole + 1) + value)[: len(value) + 1]
        return [
            self._logic_byte(
                "|",
                self._shift_byte("pe.shl", byte, bits),
                self._shift_byte("pe.shr", low, 8 - bits),
            )
            for low, byte in itertools.pairwise(padded)
        ]

    def shift_right(self, value: Bytes, count: int, signed: bool) -> Bytes:
        whole, bits = divmod(min(count, 8 * len(value)), 8)
        kept = value[whole:]
        result = [
            self._logic_byte(
                "|",
                self._shift_byte("pe.shr", byte, bits),
                self._shift_byte("pe.shl", up, 8 - bits),
            )
            for byte, up in itertools.pairwise(kept)
        ]
        result += [
            self._shift_byte("pe.sar" if signed else "pe.shr", top, bits) for top in kept[-1:]
        ]
        return result + [self.sign(value) if signed else 0] * whole

    def shift_by(self, value: Bytes, count: Bytes, shift: Callable[[Bytes, int], Bytes]) -> Bytes:
        """One conditional step for each bit of the count, which is taken as unsigned."""
        bits = 8 * len(value)
        for step in (1, 2, 4, 8)[: bits.bit_length() - 1]:
            shifted = shift(value, step)
            self._new("pe.and", count[0], step)
            value = self.choose("ne", shifted, value)
        emptied = shift(value, bits)
        too_far = self.compare(">=", count, constant(bits, len(count)), signed=False)
        return self.choose(too_far, emptied, value)

    # ---- Multiplying and dividing ----

    def multiply(self, a: Bytes, b: Bytes) -> Bytes:
        for value, factor in ((a, _number(b)), (b, _number(a))):
            if factor is not None:
                return self._multiply_by(value, factor)
        if b.count(0) < a.count(0):
            a, b = b, a
        product = self.copy(constant(0, len(a)))
        for bit in range(8 * len(b)):
            if b[bit // 8] != 0:
                term = self.shift_left(a, bit)
                self._new("pe.and", b[bit // 8], 1 << bit % 8)
                with self._where("ne"):
                    self._chain("pe.add", "pe.adc", product, list(product), term)
        return list(product)

    def _multiply_by(self, value: Bytes, factor: int) -> Bytes:
        """With signed digits, so that a run of ones costs one addition and one subtraction."""
        product = constant(0, len(value))
        for bit in range(8 * len(value)):
            if factor & 1:
                digit = 2 - (factor & 3)
                combine = self.add if digit > 0 else self.subtract
                product = combine(product, self.shift_left(value, bit))
                factor -= digit
            factor >>= 1
        return product

    def divide(self, value: Bytes, divisor: int, signed: bool) -> tuple[Bytes, Bytes]:
        """Quotient and remainder for a positive divisor, rounding down."""
        size = len(value)
        if divisor.bit_count() == 1:
            quotient = self.shift_right(value, divisor.bit_length() - 1, signed)
            return quotient, self.logic("&", value, constant(divisor - 1, size))
        # For a < 0, a // d is ~(~a // d).
        signs = [self.sign(value) if signed else 0] * size
        rest = self.copy(self.logic("^", value, signs))
        digits = self.copy(constant(0, size))
        for bit in reversed(range(8 * size - signed - divisor.bit_length() + 1)):
            part = constant(divisor << bit, size)
            with self._where(self.compare(">=", list(rest), part, signed=False)):
                self._chain("pe.sub", "pe.sbc", rest, list(rest), part)
                self._op("pe.or", digits[bit // 8], digits[bit // 8], 1 << bit % 8)
        correction = self.logic("&", constant(divisor, size), signs)
        remainder = self.add(self.logic("^", list(rest), signs), correction)
        return self.logic("^", list(digits), signs), remainder
