"""A function as blocks of statements over named variables.

Expressions have no effects, apart from the trap of a division by zero: calls and inline assembler
are statements. Every node prints.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from vsoc.support.diagnostics import Span
from vsoc.translate.entries import Entry
from vsoc.translate.errors import TranslationError
from vsoc.translate.types import INT, Type

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
OPERATORS: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "min": min,
    "max": max,
    "neg": operator.neg,
    "~": operator.invert,
    "abs": abs,
}


@dataclass(frozen=True)
class Node:
    span: Span = field(compare=False, kw_only=True)


# ---- Expressions ----


@dataclass(frozen=True)
class Const(Node):
    """Whether it fits is checked where its type is known."""

    value: int

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True)
class Var(Node):
    """Names that start with $ are the translator's own."""

    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Pixel(Node):
    def __str__(self) -> str:
        return "pe.pixel"


@dataclass(frozen=True)
class Load(Node):
    """A word of data memory that the host sets."""

    symbol: str

    def __str__(self) -> str:
        return f"[{self.symbol}]"


@dataclass(frozen=True)
class Apply(Node):
    """One of OPERATORS, or a conversion to a type."""

    operator: str | Type
    operands: tuple[Expr, ...]

    def __str__(self) -> str:
        if str(self.operator)[0].isalpha() or len(self.operands) == 1:
            return f"{self.operator}({', '.join(map(str, self.operands))})"
        return f"({self.operands[0]} {self.operator} {self.operands[1]})"


Expr = Const | Var | Pixel | Load | Apply


def apply(name: str | Type, *operands: Expr, span: Span) -> Expr:
    """An operation, folded if its operands are constants."""
    numbers = [operand.value for operand in operands if isinstance(operand, Const)]
    last = operands[-1]
    if name in ("<<", ">>") and isinstance(last, Const) and last.value < 0:
        raise TranslationError("negative shift count", span)
    traps = name in ("//", "%") and last == Const(0, span=span)
    if isinstance(name, Type) or len(numbers) < len(operands) or traps:
        return Apply(name, operands, span=span)
    for number, operand in zip(numbers, operands, strict=True):
        INT.check_literal(number, operand.span)
    return Const(INT.wrap(OPERATORS[name](*numbers)), span=span)


def walk(expr: Expr) -> Iterator[Expr]:
    yield expr
    if isinstance(expr, Apply):
        for operand in expr.operands:
            yield from walk(operand)


def substitute(expr: Expr, replacement: Callable[[Var], Expr]) -> Expr:
    if isinstance(expr, Apply):
        operands = (substitute(operand, replacement) for operand in expr.operands)
        return apply(expr.operator, *operands, span=expr.span)
    return replacement(expr) if isinstance(expr, Var) else expr


# ---- Statements: each reads its `operands`, and then writes its `result`, if it has one ----


@dataclass(frozen=True)
class Assign(Node):
    result: Var | Pixel
    operands: tuple[Expr]

    def __str__(self) -> str:
        return f"{self.result} = {self.operands[0]}"


@dataclass(frozen=True)
class Call(Node):
    result: Var | None
    operands: tuple[Expr, ...]
    callee: Entry

    def __str__(self) -> str:
        return f"{self.result or '_'} = {self.callee.name}({', '.join(map(str, self.operands))})"


@dataclass(frozen=True)
class Asm(Node):
    """The operands are pushed before the text, and the result is popped after it."""

    result: Var | None
    operands: tuple[Expr, ...]
    text: str
    leaves: int
    """By how much all that changes the depth of the operand stack."""
    registers: frozenset[int]
    """The PE registers that the text names."""

    def __str__(self) -> str:
        arguments = ", ".join([repr(self.text), *map(str, self.operands)])
        return f"{self.result or '_'} = iasm({arguments})"


@dataclass(frozen=True)
class Exit(Node):
    """The end of a block.

    With no target it returns, with one it jumps, and with two it goes to the first if its operand
    is not zero.
    """

    operands: tuple[Expr, ...] = ()
    targets: tuple[int, ...] = ()
    result: None = None

    def __str__(self) -> str:
        verb = ("return", "jump", "branch")[len(self.targets)]
        return " ".join([verb, *map(str, self.operands), *(f"b{each}" for each in self.targets)])


Statement = Assign | Call | Asm
Step = TypeVar("Step", bound=Statement | Exit)


def rewrite(step: Step, replacement: Callable[[Var], Expr]) -> Step:
    """The step with other expressions in place of the variables that it reads."""
    operands = tuple(substitute(operand, replacement) for operand in step.operands)
    return replace(step, operands=operands)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Block:
    """One that branches has no statements."""

    statements: tuple[Statement, ...]
    exit: Exit
    depth: int = 0
    """How many values inline assembler has left on the operand stack when it starts."""

    @property
    def steps(self) -> tuple[Statement | Exit, ...]:
        return (*self.statements, self.exit)


@dataclass(frozen=True)
class Region:
    """Blocks in which columns take different paths, with one way in and one way out."""

    entry: int
    blocks: frozenset[int]
    join: int


@dataclass(frozen=True)
class Function:
    source: Entry
    parameters: tuple[str, ...]
    blocks: Mapping[int, Block]
    """In the order of the source. The first is the entry; the last, END, returns nothing."""
    types: Mapping[str, Type] = field(default_factory=dict)
    regions: tuple[Region, ...] = ()
    webs: Mapping[str, str] = field(default_factory=dict)
    """For each variable, one that all others with a common definition or use also name here."""

    @property
    def entry(self) -> int:
        return next(iter(self.blocks))

    def successors(self) -> dict[int, tuple[int, ...]]:
        return {number: block.exit.targets for number, block in self.blocks.items()}

    def __str__(self) -> str:
        lines = [f"def {self.source.name}({', '.join(self.parameters)}):"]
        lines += [f"  {name}: {kind}" for name, kind in self.types.items() if kind.per_column]
        for number, block in self.blocks.items():
            divergent = any(number in region.blocks for region in self.regions)
            lines.append(f" b{number}:" + "  # by activity" * divergent)
            lines += [f"  {step}" for step in block.steps]
        return "\n".join(lines)


END = 0
