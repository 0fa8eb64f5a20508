"""The kinds of expression. arithmetic.py and interpreter.py say what each one computes."""

from __future__ import annotations

from enum import Flag, StrEnum, auto


class Op(StrEnum):
    """An operation. Its value is its name in lower case, which is how printers show it."""

    # These have fields of their own, which the class Expr lists.
    CONST = auto()
    VAR = auto()
    EXTENT = auto()
    READ = auto()
    INSIDE = auto()
    """Whether the indices lie within the buffer."""
    SELECT = auto()
    ASSUME = auto()
    """Its operand, with a promise about the range."""
    COLUMN = auto()
    """A value that neighbouring lanes share. Only vector code has it: passes/vector/columns.py."""
    SHIFT = auto()
    """Its operand as a neighbour in the row has it. Vector passes turn it into a COLUMN."""

    # These convert their operand to the node's type.
    CAST = auto()
    """Wraps an integer, and truncates and saturates a real."""
    SAT = auto()
    """Saturates, and rounds a real to nearest."""
    BITS = auto()
    """Keeps the bits, between a real and the signed integer of its size."""
    TRUNCATE = auto()
    """Truncates a real that is promised to fit."""

    # The operands of these have one type, which is also the result's, except in a comparison.
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    MOD = auto()
    ADD_SAT = auto()
    SUB_SAT = auto()
    MIN = auto()
    MAX = auto()
    AND = auto()
    OR = auto()
    XOR = auto()
    SHL = auto()
    SHR = auto()
    NEG = auto()
    NOT = auto()
    ABS = auto()
    SQRT = auto()
    FMA = auto()
    """The product of two reals plus a third, rounded once."""
    FLOOR = auto()
    ROUND = auto()
    EQ = auto()
    NE = auto()
    LT = auto()
    LE = auto()


class Guard(Flag):
    """What a printer must add to an operator. Only the loop IR has these: loops/guards.py."""

    NONE = 0
    DIVISOR = auto()
    """The divisor may be 0 or -1."""
    SHIFT_COUNT = auto()
    """The count may be negative, or reach the number of bits."""
    OVERFLOW = auto()
    """The result may wrap, which OpenCL C defines only without a sign."""
    ROUNDING = auto()
    """The result goes through memory, so that no sum is fused with it."""


class Border(StrEnum):
    """What a read gives where an index lies outside its buffer."""

    CLAMP = auto()
    MIRROR = auto()
    WRAP = auto()
    CONSTANT = auto()
    """The read's last operand."""
    INSIDE = auto()
    """No rule is needed, as the indices are promised to lie inside."""


LANDING_BORDERS = (Border.CLAMP, Border.MIRROR, Border.WRAP)
"""The rules that take any index to a pixel."""
CONVERSIONS = (Op.CAST, Op.SAT, Op.BITS, Op.TRUNCATE)
COMPARISONS = (Op.EQ, Op.NE, Op.LT, Op.LE)
IDEMPOTENT = (Op.MIN, Op.MAX, Op.AND, Op.OR)
COMMUTATIVE = (Op.ADD, Op.XOR, *IDEMPOTENT)
"""On integers these are associative too, so a reduction by one of them may go in any order."""
