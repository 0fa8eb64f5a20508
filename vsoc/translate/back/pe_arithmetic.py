"""Integer operations of any width are built from the instructions of the 8-bit PEs.

A value is a list of bytes, the lowest first, each a source of a PE instruction. Bytes
that nobody reads are removed later.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from vsoc.support.diagnostics import Span
from vsoc.translate import ir
from vsoc.translate.back.code import (
    CARRY,
    FLAGS,
    NO_CARRY,
    SELECT,
    TEST,
    Code,
    Operand,
    Register,
    Side,
    location_of,
)
from vsoc.translate.back.integers import signed_digits
from vsoc.translate.types import Bounds

Byte = Register | Side | int | str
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
    def __init__(self, code: Code) -> None:
        self._code = code
        self._numbers = itertools.count()
        self._conditional = False

    # ---- Single instructions ----

    def fresh(self, size: int) -> list[Register]:
        owner = f"$r{next(self._numbers)}"
        return [Register(owner, byte) for byte in range(size)]

    def _op(self, mnemonic: str, out: Register | None, *sources: Operand) -> None:
        self._code.add(
            mnemonic,
            *((out, *sources) if out else sources),
            outs=int(out is not None),
            also_reads=(FLAGS,) if mnemonic in ("pe.adc", "pe.sbc", "pe.cmpc", "pe.set") else (),
            also_writes=(FLAGS,) if mnemonic not in ("pe.mov", "pe.set") else (),
            removable=True,
            conditional=self._conditional,
        )

    def _new(self, mnemonic: str, *sources: Operand) -> Register:
        """Emit an instruction into a fresh register, and return that."""
        (out,) = self.fresh(1)
        conditional, self._conditional = self._conditional, False
        self._op(mnemonic, out, *sources)
        self._conditional = conditional
        return out

    @contextmanager
    def where(self, condition: str) -> Iterator[None]:
        """Run the block's instructions only in the columns where the condition holds."""
        self._code.add("pe.if", condition, also_reads=(FLAGS,) if condition != "always" else ())
        self._conditional = True
        yield
        self._conditional = False
        self._code.add("pe.end")

    # ---- Moving ----

    def move(self, to: Sequence[Register], value: Sequence[Byte]) -> None:
        # A byte that moves up within one variable must leave before its place is overwritten.
        safe = [
            self._new("pe.mov", byte) if location_of(byte) in to[:index] else byte
            for index, byte in enumerate(value)
        ]
        for out, byte in zip(to, safe, strict=True):
            self._op("pe.mov", out, byte)

    def copy(self, value: Sequence[Byte]) -> list[Register]:
        return [self._new("pe.mov", byte) for byte in value]

    def beside(self, value: Bytes, side: str) -> Bytes:
        """Return a value as the neighbour on that side holds it."""

        def of_neighbour(byte: Byte) -> Byte:
            if isinstance(byte, int):
                return byte
            return Side(byte if isinstance(byte, Register) else self._new("pe.mov", byte), side)

        return list(map(of_neighbour, value))

    def sign(self, value: Bytes) -> Byte:
        """Return a byte that is 255 where the value is negative, else 0."""
        top = value[-1]
        return 255 * (top >> 7) if isinstance(top, int) else self._new("pe.sar", top, 7)

    def resize(self, value: Bytes, signed: bool, size: int) -> Bytes:
        if size <= len(value):
            return value[:size]
        return value + [self.sign(value) if signed else 0] * (size - len(value))

    # ---- Adding and comparing ----

    def _chain(self, first: str, rest: str, outs: Sequence[Register], a: Bytes, b: Bytes) -> None:
        """Emit one instruction for the lowest byte, and another with carry for each higher one."""
        for index, (x, y) in enumerate(zip(a, b, strict=True)):
            self._op(rest if index else first, outs[index] if outs else None, x, y)

    def _sum(self, first: str, rest: str, a: Bytes, b: Bytes) -> Bytes:
        out = self.fresh(len(a))
        self._chain(first, rest, out, a, b)
        return list(out)

    def add(self, a: Bytes, b: Bytes) -> Bytes:
        if not a or 0 not in (a[0], b[0]):
            return self._sum("pe.add", "pe.adc", a, b)
        return [b[0] if a[0] == 0 else a[0], *self.add(a[1:], b[1:])]

    def subtract(self, a: Bytes, b: Bytes) -> Bytes:
        if a and b[0] == 0:
            return [a[0], *self.subtract(a[1:], b[1:])]
        return self._sum("pe.sub", "pe.sbc", a, b)

    def count(self, value: Bytes, condition: str, direction: int) -> Bytes:
        """Add the direction, 1 or -1, where CARRY or NO_CARRY holds."""
        mnemonic = "pe.adc" if (condition == CARRY) == (direction > 0) else "pe.sbc"
        return self._sum(mnemonic, mnemonic, value, constant(-(condition == NO_CARRY), len(value)))

    def shift_in_carry(self, value: Bytes) -> Bytes:
        return self._sum("pe.adc", "pe.adc", value, value)

    def add_saturating(self, a: Bytes, b: Bytes) -> Bytes:
        total = self._sum("pe.add", "pe.adc", a, b)
        return self.logic("|", total, [self._new("pe.sbc", 0, 0)] * len(a))

    def subtract_saturating(self, a: Bytes, b: Bytes) -> Bytes:
        difference = self._sum("pe.sub", "pe.sbc", a, b)
        return self.logic("&", difference, [self._new("pe.adc", 255, 0)] * len(a))

    def distance(self, a: Bytes, b: Bytes) -> Bytes:
        difference = self._sum("pe.sub", "pe.sbc", a, b)
        return self.negated_where(difference, self._new("pe.sbc", 0, 0))

    def compare(self, operator: str, a: Bytes, b: Bytes, signed: bool) -> str:
        """Set the flags, and return the condition that stands for the comparison."""
        self._chain("pe.cmp", "pe.cmpc", (), a, b)
        return (_SIGNED if signed else _UNSIGNED)[operator]

    def test(self, bit: Byte) -> str:
        self._op(TEST, None, bit)
        return CARRY

    def has_zero_flag(self, value: Bytes) -> bool:
        """Return whether the instruction that has just computed the value has also tested it."""
        last = self._code.instructions[-1:]
        return any(
            each.mnemonic in _LOGIC.values()
            and not each.conditional
            and value == [each.operands[0]]
            for each in last
        )

    def truth(self, condition: str) -> Byte:
        return self._new("pe.set", condition)

    def choose(self, condition: str, yes: Bytes, no: Bytes) -> Bytes:
        """Return `yes` in the columns where the condition holds, and `no` in the others."""
        differing = [index for index, byte in enumerate(yes) if byte != no[index]]
        outs, result = self.fresh(len(differing)), list(yes)
        sources = [value[index] for value in (yes, no) for index in differing]
        self._code.add(
            SELECT, *outs, *sources, condition, outs=len(outs), also_reads=(FLAGS,), removable=True
        )
        for index, out in zip(differing, outs, strict=True):
            result[index] = out
        return result

    def push_any(self, condition: str) -> None:
        with self.where(condition):
            self._code.add("pe.any", pushes=1)

    def trap_where(self, condition: str, number: int, span: Span) -> None:
        self.push_any(condition)
        self._code.trap_unless("jz", number, span)

    def look_up(self, index: Bytes, first: int, values: Sequence[int], size: int) -> Bytes:
        """Look a table up.

        Each column goes along the values from `first` on, and stops at its own.
        """
        held = constant(values[0], size)
        out = self.copy(held)
        with self.where("always"):
            for position, number in enumerate(values, first):
                wanted = constant(number, size)
                if wanted != held:
                    stop = self.compare("<", index, constant(position, len(index)), signed=False)
                    self._code.add("pe.exit", stop, 0, also_reads=(FLAGS,))
                for register, old, new in zip(out, held, wanted, strict=True):
                    if old != new:
                        self._op("pe.mov", register, new)
                held = wanted
        return list(out)

    def negated_where(self, value: Bytes, mask: Byte) -> Bytes:
        masks = [mask] * len(value)
        return self.subtract(self.logic("^", value, masks), masks)

    def absolute(self, value: Bytes) -> Bytes:
        return self.negated_where(value, self.sign(value))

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

    def _doubled(self, value: Bytes) -> Bytes:
        return self._sum("pe.add", "pe.adc", value, value)

    def shift_left(self, value: Bytes, count: int) -> Bytes:
        whole, bits = divmod(min(count, 8 * len(value)), 8)
        if bits == 1 and len(value) - whole > 1:
            return constant(0, whole) + self._doubled(value[: len(value) - whole])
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

    def shift_by(
        self, value: Bytes, count: Bytes, shift: Callable[[Bytes, int], Bytes], counts: Bounds
    ) -> Bytes:
        """Shift by a variable count, one conditional step for each bit.

        A negative count is very large.
        """
        bits = 8 * len(value)
        steps = [step for step in (1, 2, 4, 8, 16) if step < bits and step <= counts[1]]
        for step in steps:
            shifted = shift(value, step)
            self._new("pe.and", count[0], step)
            value = self.choose("ne", shifted, value)
        if counts[0] >= 0 and counts[1] < bits:
            return value
        emptied = shift(value, bits)
        too_far = self.compare(">=", count, constant(bits, len(count)), signed=False)
        return self.choose(too_far, emptied, value)

    # ---- Multiplying and dividing ----

    def multiply(self, a: Bytes, b: Bytes) -> Bytes:
        """Multiply by shifting and adding, without tests if a factor is constant."""
        for value, factor in ((a, _number(b)), (b, _number(a))):
            if factor is not None:
                return self._multiply_by(value, factor)
        if b.count(0) < a.count(0):
            a, b = b, a
        product, term = self.copy(constant(0, len(a))), a
        for bit in range(8 * len(b)):
            if b[bit // 8] != 0:
                term = self.shift_left(term, 1) if bit % 8 else self.shift_left(a, bit)
                self._new("pe.and", b[bit // 8], 1 << bit % 8)
                with self.where("ne"):
                    low = bit // 8
                    self._chain("pe.add", "pe.adc", product[low:], [*product[low:]], term[low:])
        return list(product)

    def _multiply_by(self, value: Bytes, factor: int) -> Bytes:
        product = constant(0, len(value))
        for bit, digit in sorted(signed_digits(factor, 8 * len(value)), key=lambda each: -each[1]):
            combine = self.add if digit > 0 else self.subtract
            product = combine(product, self.shift_left(value, bit))
        return product

    def divide_by(self, value: Bytes, divisor: int, signed: bool, bits: int) -> tuple[Bytes, Bytes]:
        """Return the quotient and the remainder for a positive constant divisor.

        The value has `bits` besides its sign.
        """
        size = len(value)
        # For a < 0, a // d is ~(~a // d).
        signs = [self.sign(value) if signed else 0] * size
        rest = self.copy(self.logic("^", value, signs))
        digits = self.copy(constant(0, size))
        for bit in reversed(range(bits - divisor.bit_length() + 1)):
            part = constant(divisor << bit, size)
            with self.where(self.compare(">=", list(rest), part, signed=False)):
                self._chain("pe.sub", "pe.sbc", rest, list(rest), part)
                self._op("pe.or", digits[bit // 8], digits[bit // 8], 1 << bit % 8)
        correction = self.logic("&", constant(divisor, size), signs)
        remainder = self.add(self.logic("^", list(rest), signs), correction)
        return self.logic("^", list(digits), signs), remainder

    def divide_unsigned(self, value: Bytes, divisor: Bytes) -> tuple[Bytes, Bytes]:
        """Return the quotient and the remainder, by restoring division.

        The divisor must leave its top bit free. The value goes out as the quotient comes in.
        """
        digits, rest = self.copy(value), self.copy(constant(0, len(divisor)))
        both = [*digits, *rest]
        for _ in range(8 * len(value)):
            self._chain("pe.add", "pe.adc", both, list(both), list(both))
            with self.where(self.compare(">=", list(rest), divisor, signed=False)):
                self._chain("pe.sub", "pe.sbc", rest, list(rest), divisor)
                self._op("pe.or", digits[0], digits[0], 1)
        return list(digits), list(rest)
