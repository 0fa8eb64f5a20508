"""A kernel's operators as lines of Python for the PE array.

A value takes one register for as long as it surely fits a byte, whatever its image's depth. Where
an image can have only a few levels they are followed too: one with two costs a bit a pixel.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from smil2freia.fusion.elements import Offset, Pass, as_box
from smil2freia.fusion.operators import Steps, steps_of
from smil2freia.ir.graph import Node, known
from smil2freia.ir.kernels import MEASURES, Kernel
from smil2freia.ir.scalars import Expr, Op
from smil2freia.passes.rewrites import PIXEL

BYTE, WORD = 255, 65535
_MOST_LEVELS = 16
_TESTS = {"less": "{0} < {1}", "equal": "{0} == {1}", "threshold": "({1} <= {0}) & ({0} <= {2})"}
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
        """In the type for that, which is at least as wide as its own."""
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
        if levels is None and high < _MOST_LEVELS:
            levels = frozenset(range(high + 1))
        least = min(high, max(levels)) if levels else high
        if type_for(max(high, held)) != type_for(least):
            text = f"{type_for(least)}({text})"
        if text not in self._made:
            self._made[text] = f"{stem}{len(self._made) + 1}"
            self.lines.append(f"{self._made[text]} = {text}")
        return Value(
            self._made[text], least, levels if levels and len(levels) <= _MOST_LEVELS else None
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
        if node.op == "mean":
            return self._mean(inputs[0], node.parameters[0].value.points)  # type: ignore[union-attr]
        return self._pixel(
            node.op, [*inputs, *(self._number(e, top) for e in node.parameters)], top
        )

    # ---- Single pixels ----

    def _pixel(self, op: str, operands: list[Value], top: int) -> Value:
        if op == "cast" and operands[0].high <= top:
            return operands[0]
        if op == "select":
            chooser, *arms = operands
            text = "{1} if {0} else {2}".format(chooser.text, *_alike(*arms))
            return self._let("chosen", text, max(each.high for each in arms), _either(arms))
        text, high, held = _formula(op, operands, top)
        levels = frozenset([0, top]) if op in _TESTS else None
        if op == "mask":
            levels = _either([operands[0], _literal(0)])
        if all(each.levels for each in operands):
            cases = itertools.product(*(each.levels or () for each in operands))
            levels = frozenset(PIXEL[op](top, *case) for case in cases)
        return self._let(f"{op}_" if op == "log2" else op, text, high, levels, held=held)

    # ---- Neighbourhoods ----

    def _shifted(self, image: Value, dx: int, dy: int) -> Value:
        """Rows first, so that the taps of a row share one delay."""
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
                image = self._pixel(
                    "inf" if steps.extreme == "max" else "sup", [image, inputs[1]], top
                )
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
        """Of the pixels that are inside the image."""
        if image.high * len(points) > WORD:
            raise DoesNotFit("its sum needs more than 16 bits")
        total, zero = _literal(0), _literal(0)
        for dx, dy in points:
            total = self._pixel("add", [total, self._tap(image, dx, dy, zero)], WORD)
        tests = (" & ".join(f"({e})" for e in _within(*point)) or "1" for point in points)
        count = " + ".join(f"pe.u8({test})" for test in tests)
        divisor = self._let("count", f"max({count}, 1)", len(points), None)
        text = "{} // {}".format(*_alike(total, divisor))
        return self._let("mean", text, image.high, None, held=total.high)


def _within(dx: int, dy: int) -> list[str]:
    """The conditions under which that offset is inside the image, whose corner is the matrix's."""
    return [
        f"{name} >= {-step}" if step < 0 else f"{name} < {size} - {step}"
        for name, step, size in (("pe.y", dy, "height"), ("pe.x", dx, "width"))
        if step
    ]


def _formula(op: str, operands: list[Value], top: int) -> tuple[str, int, int]:
    """Its text, its greatest result, and a number that has the text's type."""
    a, b, widest = operands[0], operands[-1], max(each.high for each in operands)
    p, q = _alike(a, b, high=widest)
    most, (full_p, full_q) = _literal(top).text, _alike(a, b, high=top)
    exact = a.high * b.high if op.startswith("mul") else a.high + b.high
    sign = "*" if op.startswith("mul") else "-" if op == "sub" else "+"
    match op:
        case "less" | "equal" | "threshold":
            return f"{type_for(top)}(-({_TESTS[op].format(*_alike(*operands))}))", top, top
        case "inf":
            return f"min({p}, {q})", min(a.high, b.high), widest
        case "sup":
            return f"max({p}, {q})", widest, widest
        case "and" | "or" | "xor":
            high = min(a.high, b.high) if op == "and" else (1 << widest.bit_length()) - 1
            return f"{p} {_BITWISE[op]} {q}", high, widest
        case "subsat":
            return f"pe.sub_sat({p}, {q})", a.high, widest
        case "absdiff":
            return f"pe.absdiff({p}, {q})", widest, widest
        case "add" | "addsat" | "mul" | "mulsat" if exact <= top:
            return f" {sign} ".join(_alike(a, b, high=exact)), exact, widest
        case "add" | "sub" | "mul":
            return f"{full_p} {sign} {full_q}", top, top
        case "addsat":
            return f"pe.add_sat({full_p}, {full_q})", top, top
        case "mulsat" if b.levels == frozenset([b.high]):
            limit = _literal(top // b.high).text
            return f"{most} if {a.text} > {limit} else {full_p} * {full_q}", top, top
        case "mulsat" if exact <= WORD:
            return f"min({' * '.join(_alike(a, b, high=WORD))}, {top})", top, WORD
        case "mulsat":
            is_over = f"{b.text} and {full_p} > {most} // {full_q}"
            return f"{most} if {is_over} else {full_p} * {full_q}", top, top
        case "div" if b.levels and 0 not in b.levels:
            return f"{p} // {q}", a.high // min(b.levels), widest
        case "div":
            return f"{full_p} // {full_q} if {b.text} else {most}", top, top
        case "mask":
            return f"{a.text} if {b.text} else {type_for(a.high)}(0)", a.high, a.high
        case "not":
            return f"~{full_p}", top, top
        case "cast":
            return f"pe.u8({a.text})", top, top
        case "log2":
            bits = range(1, max(a.high.bit_length(), 2))
            steps = (f"pe.u8({a.text} >= {_literal(1 << bit).text})" for bit in bits)
            return " + ".join(steps), len(bits), 0
    raise AssertionError(f"no kernel can hold {op}")
