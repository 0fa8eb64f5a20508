"""Arithmetic, logic and comparisons of the pixels at one place."""

from __future__ import annotations

from functools import partial
from typing import Any

from smil2freia import _core
from smil2freia._core import Op
from smil2freia.ops import freia, terms
from smil2freia.ops.arrays import Pixels, top
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import Canvas, In, Operand, Operator, Out, Out2, Value, operator
from smil2freia.ops.primitives import Laws, Primitive, in_engine
from smil2freia.ops.terms import TOP, ZERO, clamp, indicator, maximum, minimum, wrap

ONE = terms.number(1)


def binary(name: str, op: Op, **properties: Any) -> Primitive:
    """Define a pointwise primitive of two inputs, which the engine has as this `Op`."""
    engine = partial(_core.combine, op)
    return Primitive(name, inputs=2, engine=engine, is_pointwise=True, **properties)


# ---- Primitives ----

CONSTANT = Primitive("constant", inputs=0, engine=_core.fill, recipe=freia.call_of(freia.FILL))
COPY = Primitive("copy", engine=_core.convert, recipe=freia.call_of(freia.COPY))
CAST = Primitive(
    "cast",
    engine=_core.convert,
    pixel=lambda a: wrap(a),
    converts=True,
    recipe=freia.call_of(freia.pointwise("cast", converts=True)),
)
NOT = Primitive(
    "not",
    engine=lambda out, a: _core.combine(Op.BIT_XOR, out, a, top(a)),
    pixel=lambda a: TOP - a,
    laws=Laws(involution=True),
    recipe=freia.inverse,
)
ADD = binary(
    "add",
    Op.ADD,
    pixel=lambda a, b: wrap(a + b),
    laws=Laws(commutative=True, associative=True, neutral=ZERO),
    recipe=freia.atomic("add"),
)
SUB = binary(
    "sub",
    Op.SUBTRACT,
    pixel=lambda a, b: wrap(a - b),
    laws=Laws(neutral=ZERO, with_itself=ZERO),
    recipe=freia.atomic("sub", has_mirror=True),
)
MUL = binary(
    "mul",
    Op.MULTIPLY,
    pixel=lambda a, b: wrap(a * b),
    laws=Laws(commutative=True, associative=True, neutral=ONE, absorbing=(ZERO, ZERO)),
    cost=2,
    recipe=freia.product,
)
ADDSAT = binary(
    "addsat",
    Op.ADD_CLAMPED,
    pixel=lambda a, b: clamp(a + b),
    laws=Laws(commutative=True, associative=True, neutral=ZERO, absorbing=(TOP, TOP)),
    recipe=freia.atomic("addsat"),
)
SUBSAT = binary(
    "subsat",
    Op.SUBTRACT_CLAMPED,
    pixel=lambda a, b: clamp(a - b),
    laws=Laws(neutral=ZERO, absorbing=(TOP, ZERO), with_itself=ZERO, keeps_zero=True),
    recipe=freia.difference,
)
MULSAT = binary(
    "mulsat",
    Op.MULTIPLY_CLAMPED,
    pixel=lambda a, b: clamp(a * b),
    laws=Laws(commutative=True, associative=True, neutral=ONE, absorbing=(ZERO, ZERO)),
    cost=3,
    recipe=freia.clamped_product,
)
DIV = binary(
    "div",
    Op.DIVIDE,
    pixel=terms.quotient,
    laws=Laws(neutral=ONE, absorbing=(ZERO, TOP)),  # a / a is not always 1, since a may be 0
    cost=4,
    recipe=freia.ratio,
)
ABSDIFF = binary(
    "absdiff",
    Op.DIFFERENCE,
    pixel=lambda a, b: maximum(a, b) - minimum(a, b),
    laws=Laws(commutative=True, neutral=ZERO, with_itself=ZERO),
    recipe=freia.distance,
)

_SEMILATTICE = Laws(commutative=True, associative=True, idempotent=True)
_MEET = _SEMILATTICE._replace(neutral=TOP, absorbing=(ZERO, ZERO))
_JOIN = _SEMILATTICE._replace(neutral=ZERO, absorbing=(TOP, TOP))
INF = binary("inf", Op.LEAST, pixel=minimum, laws=_MEET, recipe=freia.atomic("inf"))
SUP = binary("sup", Op.GREATEST, pixel=maximum, laws=_JOIN, recipe=freia.atomic("sup"))
AND = binary("and", Op.BIT_AND, pixel=lambda a, b: a & b, laws=_MEET, recipe=freia.bit_and)
OR = binary("or", Op.BIT_OR, pixel=lambda a, b: a | b, laws=_JOIN, recipe=freia.bit_or)
XOR = binary(
    "xor",
    Op.BIT_XOR,
    pixel=lambda a, b: a ^ b,
    laws=Laws(commutative=True, associative=True, neutral=ZERO, with_itself=ZERO),
    recipe=freia.atomic("xor"),
)

LESS = binary(
    "less",
    Op.LESS,
    pixel=lambda a, b: indicator(a < b),
    laws=Laws(absorbing=(ZERO, ZERO), with_itself=ZERO),
    recipe=freia.less,
)
EQUAL = binary(
    "equal",
    Op.EQUAL,
    pixel=lambda a, b: indicator(terms.equal(a, b)),
    laws=Laws(commutative=True, with_itself=TOP),
    recipe=freia.equal,
)
UNEQUAL = binary("unequal", Op.UNEQUAL, composition=lambda do, a, b: do(NOT, do(EQUAL, a, b)))
AT_MOST = binary("at_most", Op.LESS_OR_EQUAL, composition=lambda do, a, b: do(NOT, do(LESS, b, a)))

SCALE = in_engine("scale")


def _logical(name: str, op: Op, bitwise: Primitive) -> Primitive:
    return binary(name, op, composition=lambda do, a, b: do(bitwise, do(INF, a, 1), do(INF, b, 1)))


LOGIC_AND = _logical("logic_and", Op.LOGICAL_AND, AND)
LOGIC_OR = _logical("logic_or", Op.LOGICAL_OR, OR)
LOGIC_XOR = _logical("logic_xor", Op.LOGICAL_XOR, XOR)

INFIX = {
    "+": (ADDSAT, False),
    "-": (SUBSAT, False),
    "*": (MULSAT, False),
    "/": (DIV, False),
    "&": (INF, False),
    "|": (SUP, False),
    "==": (EQUAL, False),
    "!=": (UNEQUAL, False),
    "<": (LESS, False),
    "<=": (AT_MOST, False),
    ">": (LESS, True),
    ">=": (AT_MOST, True),
}
"""Python's operators on images: the primitive, and whether the operands change places."""


def infix(do: Evaluator, a: Pixels, symbol: str, b: Pixels | int) -> Pixels:
    """Return what one of Python's operators gives for these images."""
    primitive, is_swapped = INFIX[symbol]
    return do(primitive, b, a) if is_swapped else do(primitive, a, b)


# ---- Operators ----


def with_operand(name: str, doc: str, primitive: Primitive) -> Operator:
    """Define name(a, b, out), where b is an image or a number."""

    def body(do: Evaluator, a: In, b: Operand, out: Out) -> Pixels:
        return do(primitive, a, b)

    return operator(name, doc)(body)


def of_two_images(name: str, doc: str, primitive: Primitive) -> Operator:
    """Define name(a, b, out), where b is an image."""

    def body(do: Evaluator, a: In, b: In, out: Out) -> Pixels:
        return do(primitive, a, b)

    return operator(name, doc)(body)


def _subtraction(name: str, doc: str, primitive: Primitive) -> None:
    @with_operand(name, doc, primitive).form()
    def from_constant(do: Evaluator, value: Value, a: In, out: Out) -> Pixels:
        return do(primitive, value, a)


def _extreme(name: str, doc: str, primitive: Primitive) -> None:
    @with_operand(name, doc, primitive).form()
    def to_new_image(do: Evaluator, a: In, b: In) -> Pixels:
        return do(primitive, a, b)


def _comparison(name: str, doc: str, symbol: str) -> Operator:
    def body(do: Evaluator, a: In, b: Operand, out: Out) -> Pixels:
        return infix(do, a, symbol, b)

    return operator(name, doc)(body)


with_operand("add", "Add b to a, and clamp.", ADDSAT)
with_operand("addNoSat", "Add b to a, and wrap.", ADD)
_subtraction("sub", "Subtract b from a, and clamp at 0.", SUBSAT)
_subtraction("subNoSat", "Subtract b from a, and wrap.", SUB)
mul = with_operand("mul", "Multiply a by b, and clamp. b may be a float.", MULSAT)
with_operand("mulNoSat", "Multiply a by b, and clamp, despite the name.", MULSAT)
with_operand("div", "Divide a by b, rounding down. Where b is 0, give the maximum.", DIV)
of_two_images("absDiff", "Take the absolute difference of a and b.", ABSDIFF)
_extreme("inf", "Take the lesser of a and b.", INF)
_extreme("sup", "Take the greater of a and b.", SUP)
of_two_images("bitAnd", "Keep the bits that both a and b have.", AND)
of_two_images("bitOr", "Keep the bits that a or b has.", OR)
of_two_images("bitXOr", "Keep the bits in which a and b differ.", XOR)
of_two_images("logicAnd", "Give 1 where neither a nor b is 0.", LOGIC_AND)
of_two_images("logicOr", "Give 1 where a or b is not 0.", LOGIC_OR)
of_two_images("logicXOr", "Give 1 where exactly one of a and b is 0.", LOGIC_XOR)
equ = _comparison("equ", "Mark where a == b. Without an output, tell whether all are equal.", "==")
_comparison("diff", "Mark where a != b.", "!=")
_comparison("low", "Mark where a < b.", "<")
_comparison("lowOrEqu", "Mark where a <= b.", "<=")
_comparison("grt", "Mark where a > b.", ">")
_comparison("grtOrEqu", "Mark where a >= b.", ">=")


@mul.form()
def _mul_by_real(do: Evaluator, a: In, factor: float, out: Out) -> Pixels:
    whole = do.as_whole(factor)
    if whole is None:
        return do(SCALE, a, factor)
    return do(MULSAT, a, do.named(do.greatest(do.least(whole, do.top(a)), 0), "factor"))


@operator()
def inv(do: Evaluator, a: In, out: Out) -> Pixels:
    """Subtract a from the type's maximum."""
    return do(NOT, a)


@operator()
def fill(do: Evaluator, out: Canvas, value: Value) -> Pixels:
    """Set every pixel to the value."""
    return do.constant(value, out)


@operator()
def clone(do: Evaluator, a: In, out: Out) -> Pixels:
    """Copy a, and its size, to an image of its type."""
    return a


@operator()
def cast(do: Evaluator, a: In, out: Out2) -> Pixels:
    """Convert to the output's type, and rescale: 255 is 65535."""
    if do.converted(a, out) is a:
        return a
    divisor = do.choose(do.bits(a) > do.bits(out), 257, 1)
    factor = do.choose(do.bits(out) > do.bits(a), 257, 1)
    result = do.converted(a if do.known(divisor) == 1 else do(DIV, a, divisor), out)
    return result if do.known(factor) == 1 else do(MUL, result, factor)
