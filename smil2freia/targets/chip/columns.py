"""A kernel's operators as lines of Python for the PE array.

A value takes one register for as long as it surely fits a byte, whatever its image's depth. Where
an image can have only a few levels they are followed too: one with two costs a bit a pixel.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from smil2freia.fusion.elements import Offset, Pass, as_box
from smil2freia.fusion.operators import Steps, steps_of
from smil2freia.ir.graph import Node, known
from smil2freia.ir.kernels import MEASURES, Kernel
from smil2freia.ir.scalars import Expr, Op
from smil2freia.ops import terms
from smil2freia.ops.arithmetic import ADD, CAST
from smil2freia.ops.filters import MEAN
from smil2freia.ops.primitives import Primitive
from smil2freia.ops.terms import Term

BYTE, WORD = 255, 65535
_MAX_LEVELS = 16
_TESTS = {"<": "{0} < {1}", "==": "{0} == {1}", "between": "({1} <= {0}) & ({0} <= {2})"}
_BITWISE = {"and": "&", "or": "|", "xor": "^"}


class DoesNotFit(Exception):
    """The chip cannot do it. The message says why."""


def type_for(high: int) -> str:
    return "pe.u8" if high <= BYTE else "pe.u16"


class Value(NamedTuple):
    text: str
    high: int
    levels: frozenset[int] | None = None

    @property
    def bytes(self) -> int:
        return 1 if self.high <= BYTE else 2

    @property
    def is_binary(self) -> bool:
        return self.levels is not None and len(self.levels) <= 2

    def holding(self, high: int) -> str:
        """Return its text in the type for `high`, which is at least as wide as its own."""
        if type_for(high) == type_for(self.high):
            return self.text
        return f"{type_for(high)}({self.text})"


def _literal(number: int) -> Value:
    return Value(f"{type_for(number)}({number})", number, frozenset([number]))


def _alike(*values: Value, high: int = 0) -> list[str]:
    high = max(high, *(each.high for each in values))
    return [each.holding(high) for each in values]


def _either(values: Iterable[Value]) -> frozenset[int] | None:
    levels = [each.levels for each in values]
    return None if None in levels else frozenset().union(*filter(None, levels))


def _loses_nothing_at_edges(taps: Sequence[Offset]) -> bool:
    """The chip repeats the edge. That is harmless if a tap then falls on another tap's pixel."""
    return all(
        nearer in taps
        for dx, dy in taps
        for nearer in ((dx - (dx > 0) + (dx < 0), dy), (dx, dy - (dy > 0) + (dy < 0)))
    )


class Columns:
    """The lines take `pixel`, `width`, `height` and `number0`, `number1` and so on."""

    def __init__(self, kernel: Kernel, depth: int) -> None:
        """`depth` is the value of DEPTH."""
        self._depth = depth
        self.lines: list[str] = []
        self._made: dict[str, str] = {}
        (scene,) = kernel.inputs
        self.values = {scene: Value("pixel", self.top(scene))}
        for node in kernel.operators():
            if node.op not in MEASURES:
                self.values[node] = self._operator(node)

    def top(self, node: Node) -> int:
        return (1 << (known(node.format.bpp) or self._depth)) - 1

    def _let(
        self, stem: str, text: str, high: int, levels: frozenset[int] | None, *, held: int = 0
    ) -> Value:
        """The text has the type for `held`, if that is wider than the one for `high`."""
        if levels is None and high < _MAX_LEVELS:
            levels = frozenset(range(high + 1))
        least = min(high, max(levels)) if levels else high
        if type_for(max(high, held)) != type_for(least):
            text = f"{type_for(least)}({text})"
        if text not in self._made:
            self._made[text] = f"{stem}{len(self._made) + 1}"
            self.lines.append(f"{self._made[text]} = {text}")
        return Value(
            self._made[text], least, levels if levels and len(levels) <= _MAX_LEVELS else None
        )

    def _number(self, expr: Expr, top: int) -> Value:
        if isinstance(expr, Op) and expr.name == "parameter":
            return Value(f"{type_for(top)}(number{known(expr.arguments[0])})", top)
        number = known(expr)
        return _literal(((1 << self._depth) - 1 if number is None else number) & top)

    def _operator(self, node: Node) -> Value:
        top = self.top(node)
        inputs = [
            self._number(each.parameters[0], top) if each.op == "constant" else self.values[each]
            for each in node.inputs
        ]
        if steps := steps_of(node):
            return self._steps(steps, inputs, top)
        if node.primitive is MEAN:
            return self._mean(inputs[0], node.parameters[0].value.points)  # type: ignore[union-attr]
        return self._pixel(
            node.primitive, [*inputs, *(self._number(e, top) for e in node.parameters)], top
        )

    # ---- Single pixels ----

    def _pixel(self, primitive: Primitive, operands: list[Value], top: int) -> Value:
        if primitive is CAST and operands[0].high <= top:
            return operands[0]
        stem = f"{primitive.name}_" if primitive.name[-1].isdigit() else primitive.name

        def value(term: Term) -> Value:
            match term:
                case Term("operand"):
                    return operands[term.value]
                case Term("number" | "top"):
                    return _literal(terms.evaluate(term, top, ()))
                case Term("where", [chooser, yes, no]) if no is not terms.ZERO:
                    arms = value(yes), value(no)
                    text = "{1} if {0} else {2}".format(value(chooser).text, *_alike(*arms))
                    return self._let("chosen", text, max(e.high for e in arms), _either(arms))
            text, high, held, levels = _formula(term, value, top)
            if all(each.levels for each in operands):
                cases = itertools.product(*(each.levels or () for each in operands))
                levels = frozenset(terms.evaluate(term, top, case) for case in cases)
            return self._let(stem, text, high, levels, held=held)

        assert primitive.expression
        return value(primitive.expression)

    # ---- Neighbourhoods ----

    def _shifted(self, image: Value, dx: int, dy: int) -> Value:
        """Shift the image, by rows first, so that the taps of a row share one delay."""
        for name in ["above" if dy < 0 else "below"] * abs(dy):
            image = self._let(name, f"pe.{name}({image.text})", image.high, image.levels)
        for name in ["left" if dx < 0 else "right"] * abs(dx):
            image = self._let(name, f"pe.{name}({image.text})", image.high, image.levels)
        return image

    def _inside(self, tests: list[str], value: Value, outside: Value) -> Value:
        if not tests:
            return value
        text = "{1} if {0} else {2}".format(" and ".join(tests), *_alike(value, outside))
        return self._let("tap", text, max(value.high, outside.high), _either([value, outside]))

    def _tap(self, image: Value, dx: int, dy: int, outside: Value) -> Value:
        return self._inside(_within(dx, dy), self._shifted(image, dx, dy), outside)

    def _steps(self, steps: Steps, inputs: list[Value], top: int) -> Value:
        image = inputs[0]
        neutral = _literal(top if steps.extreme == "min" else 0)
        border = self._number(steps.border, top) if steps.border else neutral
        is_box = as_box(steps.shape, steps.size) is not None
        for _ in range(steps.size if steps.is_limited else 1):
            for each in steps.passes(may_clamp=False) or []:
                is_plain = is_box or (not each.is_hexagonal and _loses_nothing_at_edges(each.taps))
                outside = None if is_plain and border == neutral else border
                image = self._pass(steps.extreme, image, each, outside)
            if steps.is_limited:
                image = self._pixel(steps.clip, [image, inputs[1]], top)
        return image

    def _pass(self, extreme: str, image: Value, step: Pass, outside: Value | None) -> Value:
        total = None
        for dx, dy in step.taps:
            tap = self._tap(image, dx, dy, outside) if outside else self._shifted(image, dx, dy)
            if outside and step.is_hexagonal and dy & 1:
                tap = self._inside(["pe.y & 1"], self._tap(image, dx + 1, dy, outside), tap)
            total = self._extreme(extreme, total, tap) if total else tap
        assert total
        return total

    def _extreme(self, extreme: str, a: Value, b: Value) -> Value:
        levels, (p, q) = _either([a, b]), _alike(a, b)
        text = f"{extreme}({p}, {q})"
        if levels and len(levels - {0}) == 1:  # a cycle instead of three
            text = f"{p} {'&' if extreme == 'min' else '|'} {q}"
        high = min(a.high, b.high) if extreme == "min" else max(a.high, b.high)
        return self._let(extreme, text, high, levels, held=max(a.high, b.high))

    def _mean(self, image: Value, points: Sequence[Offset]) -> Value:
        """Take the mean of the neighbours that are inside the image."""
        if image.high * len(points) > WORD:
            raise DoesNotFit("its sum needs more than 16 bits")
        total, zero = _literal(0), _literal(0)
        for dx, dy in points:
            total = self._pixel(ADD, [total, self._tap(image, dx, dy, zero)], WORD)
        tests = (" & ".join(f"({e})" for e in _within(*point)) or "1" for point in points)
        count = " + ".join(f"pe.u8({test})" for test in tests)
        divisor = self._let("count", f"max({count}, 1)", len(points), None)
        text = "{} // {}".format(*_alike(total, divisor))
        return self._let("mean", text, image.high, None, held=total.high)


def _within(dx: int, dy: int) -> list[str]:
    """Return the conditions for an offset to be in the image, whose corner is the matrix's."""
    return [
        f"{name} >= {-step}" if step < 0 else f"{name} < {size} - {step}"
        for name, step, size in (("pe.y", dy, "height"), ("pe.x", dx, "width"))
        if step
    ]


class _Formula(NamedTuple):
    text: str
    high: int
    """Its greatest result."""
    held: int
    """A number that has the text's type."""
    levels: frozenset[int] | None = None


def _formula(term: Term, value: Callable[[Term], Value], top: int) -> _Formula:
    """Choose the PE's operation for a term. `value` computes the terms that are its operands."""
    match term:
        case Term("indicator", [Term(test, parts)]):
            text = _TESTS[test].format(*_alike(*map(value, parts)))
            return _Formula(f"{type_for(top)}(-({text}))", top, top, frozenset([0, top]))
        case Term("where", [chooser, kept, terms.ZERO]):
            a, mask = value(kept), value(chooser)
            text = f"{a.text} if {mask.text} else {type_for(a.high)}(0)"
            return _Formula(text, a.high, a.high, _either([a, _literal(0)]))
        case Term("-", [terms.TOP, part]):
            return _Formula(f"~{value(part).holding(top)}", top, top)
        case Term("-", [Term("max", parts), Term("min", others)]) if parts == others:
            return _of_two("absdiff", value(parts[0]), value(parts[1]), top)
        case Term("wrap" | "clamp", [Term("+" | "-" | "*" as sign, [left, right])]):
            return _arithmetic(sign, value(left), value(right), top, clamps=term.op == "clamp")
        case Term("wrap", [part]):
            return _Formula(f"{type_for(top)}({value(part).text})", top, top)
        case Term("log2", [part]):
            a = value(part)
            bits = range(1, max(a.high.bit_length(), 2))
            steps = (f"pe.u8({a.text} >= {_literal(1 << bit).text})" for bit in bits)
            return _Formula(" + ".join(steps), len(bits), 0)
    left, right = term.arguments
    return _of_two(term.op, value(left), value(right), top)


def _of_two(op: str, a: Value, b: Value, top: int) -> _Formula:
    """Write an operation whose result cannot overflow."""
    widest, (p, q) = max(a.high, b.high), _alike(a, b)
    match op:
        case "min":
            return _Formula(f"min({p}, {q})", min(a.high, b.high), widest)
        case "max":
            return _Formula(f"max({p}, {q})", widest, widest)
        case "and" | "or" | "xor":
            high = min(a.high, b.high) if op == "and" else (1 << widest.bit_length()) - 1
            return _Formula(f"{p} {_BITWISE[op]} {q}", high, widest)
        case "-":
            return _Formula(f"{p} - {q}", a.high, widest)
        case "absdiff":
            return _Formula(f"pe.absdiff({p}, {q})", widest, widest)
        case "quotient" if b.levels and 0 not in b.levels:
            return _Formula(f"{p} // {q}", a.high // min(b.levels), widest)
        case "quotient":
            p, q = _alike(a, b, high=top)
            return _Formula(f"{p} // {q} if {b.text} else {_literal(top).text}", top, top)
    raise AssertionError(f"{op} is not a value")


def _arithmetic(sign: str, a: Value, b: Value, top: int, *, clamps: bool) -> _Formula:
    """Write a sum, a difference or a product, which wraps unless it `clamps`."""
    widest, exact = max(a.high, b.high), a.high * b.high if sign == "*" else a.high + b.high
    most, (p, q) = _literal(top).text, _alike(a, b, high=top)
    if sign == "-" and clamps:
        return _Formula("pe.sub_sat({}, {})".format(*_alike(a, b)), a.high, widest)
    if sign != "-" and exact <= top:
        return _Formula(f" {sign} ".join(_alike(a, b, high=exact)), exact, widest)
    if not clamps:
        return _Formula(f"{p} {sign} {q}", top, top)
    if sign == "+":
        return _Formula(f"pe.add_sat({p}, {q})", top, top)
    if b.levels == frozenset([b.high]):
        limit = _literal(top // b.high).text
        return _Formula(f"{most} if {a.text} > {limit} else {p} * {q}", top, top)
    if exact <= WORD:
        return _Formula(f"min({' * '.join(_alike(a, b, high=WORD))}, {top})", top, WORD)
    return _Formula(f"{most} if {b.text} and {p} > {most} // {q} else {p} * {q}", top, top)
