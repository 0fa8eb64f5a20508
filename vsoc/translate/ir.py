"""In the IR, a function is blocks of statements over named variables.

Expressions have no effects, apart from the traps of a division by zero and of a bad index. From the
pass `elaborate` on, every variable and operation has a type, and an operation means: work out the
exact result, then wrap it to that type. Every node prints.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from vsoc.support.diagnostics import Span
from vsoc.support.properties import cached_property
from vsoc.translate.entries import Entry
from vsoc.translate.errors import TranslationError
from vsoc.translate.storage import spec_of
from vsoc.translate.types import INT, Bounds, Type

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
OPPOSITE_COMPARISON = dict(zip(COMPARISONS, ("!=", "==", ">=", ">", "<=", "<"), strict=True))
MIRRORED_COMPARISON = dict(zip(COMPARISONS, ("==", "!=", ">", ">=", "<", "<="), strict=True))
HORIZONTAL, VERTICAL = ("left", "right"), ("above", "below")
NEIGHBOURS = HORIZONTAL + VERTICAL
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
"""These operators are Python's own. An Apply may also have these:

    left right above below    the operand in a neighbour
    add_sat sub_sat absdiff   as in `pe`
    x y                       the column and the row; `y?` is -1 outside a loop over rows
    iteration                 of the hardware loop whose header is the subject
    index(i, n)               i as an index into n items: counts from the end if negative, or traps
    load(i)                   item i of the subject, a Storage
    n(a)                      a as a bound of a range: like int(a), but 32 bits are an error
    ltu >>>                   `<` and `>>` on the ASIP's unsigned words
    a Type                    a conversion
"""


@dataclass(frozen=True)
class Node:
    span: Span = field(compare=False, kw_only=True)


# ---- Expressions ----


@dataclass(frozen=True)
class Const(Node):
    """This is an integer. Whether it fits is checked where its type is known."""

    value: int

    operands = ()
    reads = frozenset[str]()
    type = INT
    size = 1
    traps = reads_memory = False

    @property
    def bounds(self) -> Bounds:
        return self.value, self.value

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True)
class Var(Node):
    """This is a variable. The first character of its name may class it:

    $  the translator's own
    #  the translator's own, and never split: a loop's counter
    !  a copy that neighbours read while its own column may be off, of which nothing is assumed
    @  in PE registers that all functions share: pe.pixel and each pe.var
    """

    name: str
    type: Type = field(default=INT, compare=False)
    known: Bounds | None = field(default=None, compare=False)

    operands = ()
    size = 1
    traps = reads_memory = False

    @property
    def reads(self) -> frozenset[str]:
        return frozenset([self.name])

    @property
    def bounds(self) -> Bounds:
        return self.known or self.type.range

    def __str__(self) -> str:
        return self.name


PIXEL = "@pe.pixel"


def is_shared(name: str) -> bool:
    return name[0] == "@"


def is_neighbour_copy(name: str) -> bool:
    return name[0] == "!"


def source_name(name: str) -> str | None:
    """Return the user's name for a variable, or None if it is the translator's own."""
    if name[0] in "$#!":
        return None
    return name.removeprefix("@").partition("'")[0]


@dataclass(frozen=True)
class Apply(Node):
    """This is an operator applied to operands. OPERATORS lists them."""

    operator: str | Type
    operands: tuple[Expr, ...]
    subject: Any = None
    type: Type = INT
    bounds: Bounds = field(default=INT.range, compare=False)

    @cached_property
    def reads(self) -> frozenset[str]:
        return frozenset[str]().union(*(operand.reads for operand in self.operands))

    @cached_property
    def size(self) -> int:
        return 1 + sum(operand.size for operand in self.operands)

    @cached_property
    def traps(self) -> bool:
        """Whether it might trap."""
        if self.operator in ("//", "%"):
            low, high = self.operands[1].bounds
            if low <= 0 <= high:
                return True
        return self.operator == "index" or any(operand.traps for operand in self.operands)

    @cached_property
    def reads_memory(self) -> bool:
        """Whether a store could change it."""
        own = self.operator == "load" and not spec_of(self.subject).is_fixed
        return own or any(operand.reads_memory for operand in self.operands)

    def __str__(self) -> str:
        if str(self.operator)[0].isalpha() or len(self.operands) == 1:
            return f"{self.operator}({', '.join(map(str, self.operands))})"
        return f"({self.operands[0]} {self.operator} {self.operands[1]})"


Expr = Const | Var | Apply


def apply(name: str | Type, *operands: Expr, span: Span, subject: Any = None) -> Expr:
    """Return an operation without a type, folded if it is Python's own and on constants."""
    numbers = [operand.value for operand in operands if isinstance(operand, Const)]
    if name in ("<<", ">>") and isinstance(operands[1], Const) and operands[1].value < 0:
        raise TranslationError("negative shift count", span)
    node = Apply(name, operands, subject, span=span)
    if not isinstance(name, str) or name not in OPERATORS or len(numbers) < len(operands):
        return node
    if node.traps:
        return node
    for number, operand in zip(numbers, operands, strict=True):
        INT.check_literal(number, operand.span)
    return Const(INT.wrap(OPERATORS[name](*numbers)), span=span)


def walk(expr: Expr) -> Iterator[Expr]:
    yield expr
    for operand in expr.operands:
        yield from walk(operand)


def operations(expr: Expr, names: tuple[str, ...]) -> Iterator[Apply]:
    return (part for part in walk(expr) if isinstance(part, Apply) and part.operator in names)


def substitute(expr: Expr, replacement: Callable[[Var], Expr]) -> Expr:
    """Replace the variables of an untyped expression. algebra.substitute is for typed ones."""
    if isinstance(expr, Apply):
        operands = (substitute(operand, replacement) for operand in expr.operands)
        return apply(expr.operator, *operands, span=expr.span, subject=expr.subject)
    return replacement(expr) if isinstance(expr, Var) else expr


# ---- Statements: each reads its `operands`, and then writes its `results` ----


@dataclass(frozen=True)
class _Statement(Node):
    results: tuple[Var, ...]
    operands: tuple[Expr, ...]
    shared: tuple[Var, ...] = field(default=(), kw_only=True)
    """The shared variables that it may also read and change."""

    @cached_property
    def reads(self) -> frozenset[str]:
        return frozenset[str]().union(*(each.reads for each in self.operands + self.shared))

    @cached_property
    def writes(self) -> frozenset[str]:
        return frozenset(each.name for each in self.results + self.shared)

    def _as_call(self, name: str) -> str:
        results = ", ".join(map(str, self.results))
        call = f"{name}({', '.join(map(str, self.operands))})"
        return f"{results} = {call}" if results else call


@dataclass(frozen=True)
class Assign(_Statement):
    def __str__(self) -> str:
        return f"{self.results[0]} = {self.operands[0]}"


def assign(target: Var, value: Expr, span: Span | None = None) -> Assign:
    return Assign((target,), (value,), span=span or value.span)


@dataclass(frozen=True)
class Call(_Statement):
    callee: Entry

    def __str__(self) -> str:
        return self._as_call(self.callee.name)


@dataclass(frozen=True)
class Asm(_Statement):
    """This is inline assembler.

    The operands are pushed before it, and the result is popped after it.
    """

    text: str
    leaves: int
    """By how much all that changes the depth of the operand stack."""
    registers: frozenset[int]
    """The PE registers that the text names."""
    uses_memory: bool
    words: int

    def __str__(self) -> str:
        return self._as_call(f"iasm[{self.text!r}]")


@dataclass(frozen=True)
class Intrinsic(_Statement):
    """This is an instruction that takes its operands from the stack, or else one of these:

    store(value, i)    to item i of the subject, a Storage
    send(value)        readout.send; after the pass `split_longs`, of one word or two
    start()            the subject, an Entry
    compare() any(condition) latch(value, flag)    as in `pe`
    emit(value, y)     the subject is the tag; once there are types, the record's header
    keep(variable)     no code, but counts as reading it
    """

    name: str
    subject: Any = None

    def __str__(self) -> str:
        return self._as_call(self.name)


@dataclass(frozen=True)
class Exit(Node):
    """An exit is the end of a block.

    A plain one with no target returns its operands, with one it jumps, and with two it goes to the
    first if its operand is not zero. The others go to a loop's body or past it:

    rows(first, count), next_row    before and after each iteration of a loop over `pe.rows`
    loop(count), repeat             the same for the hardware loop
    leave                           out of that; its first target, the `repeat`, is never taken
    """

    operands: tuple[Expr, ...] = ()
    targets: tuple[int, ...] = ()
    kind: Literal["plain", "rows", "next_row", "loop", "repeat", "leave"] = "plain"

    results = shared = ()
    writes = frozenset[str]()

    @cached_property
    def reads(self) -> frozenset[str]:
        return frozenset[str]().union(*(operand.reads for operand in self.operands))

    @property
    def condition(self) -> Expr | None:
        return self.operands[0] if self.kind == "plain" and len(self.targets) == 2 else None

    def __str__(self) -> str:
        plain = ("return", "jump", "branch")[len(self.targets)]
        verb = plain if self.kind == "plain" else self.kind
        return " ".join([verb, *map(str, self.operands), *(f"b{each}" for each in self.targets)])


def jump(target: int, span: Span) -> Exit:
    return Exit((), (target,), span=span)


Statement = Assign | Call | Asm | Intrinsic
Step = TypeVar("Step", bound=Statement | Exit)


def with_operands(step: Step, change: Callable[[Expr], Expr]) -> Step:
    operands = tuple(map(change, step.operands))
    if all(map(operator.is_, operands, step.operands)):
        return step
    return replace(step, operands=operands)


def is_pure(step: Statement | Exit) -> bool:
    """Return whether all that a step does is to give its result a value."""
    return isinstance(step, Assign) and not step.operands[0].traps


@dataclass(frozen=True)
class Block:
    statements: tuple[Statement, ...]
    exit: Exit
    depth: int = 0
    """How many values inline assembler has left on the operand stack when it starts."""

    @property
    def steps(self) -> tuple[Statement | Exit, ...]:
        return (*self.statements, self.exit)

    @property
    def final_depth(self) -> int:
        return self.depth + sum(each.leaves for each in self.statements if isinstance(each, Asm))

    def with_operands(self, change: Callable[[Expr], Expr]) -> Block:
        statements = tuple(with_operands(statement, change) for statement in self.statements)
        return Block(statements, with_operands(self.exit, change), self.depth)

    def redirected(self, new_targets: Mapping[int, int]) -> Block:
        targets = tuple(new_targets.get(target, target) for target in self.exit.targets)
        if targets == self.exit.targets:
            return self
        return replace(self, exit=replace(self.exit, targets=targets))


@dataclass(frozen=True)
class Region:
    """In a region columns take different paths. It has one way in and one way out."""

    entry: int
    blocks: frozenset[int]
    join: int
    reenters: bool
    """Whether the entry heads a loop in it. If not, its statements still see all columns on."""

    @property
    def divergent(self) -> frozenset[int]:
        return self.blocks if self.reenters else self.blocks - {self.entry}


@dataclass(frozen=True)
class Function:
    source: Entry
    parameters: tuple[str, ...]
    blocks: Mapping[int, Block]
    """The blocks, in the order of the source.

    The first is the entry, which no loop leads back to; the last, END, returns nothing.
    """
    numbers: Iterator[int] = field(compare=False)
    """Numbers for new blocks and variables, which no function of the translation has used."""
    outputs: tuple[Var, ...] = ()
    """The shared variables whose values matter after it returns."""

    @property
    def entry(self) -> int:
        return next(iter(self.blocks))

    def successors(self) -> dict[int, tuple[int, ...]]:
        return {number: block.exit.targets for number, block in self.blocks.items()}

    def new_variable(self, kind: Type, span: Span, stem: str = "$") -> Var:
        return Var(f"{stem}'{next(self.numbers)}", kind, span=span)

    def steps(self) -> Iterator[Statement | Exit]:
        return (step for block in self.blocks.values() for step in block.steps)

    def calls(self) -> Iterator[Call]:
        return (step for step in self.steps() if isinstance(step, Call))

    def intrinsics(self, name: str) -> Iterator[Intrinsic]:
        return (step for step in self.steps() if isinstance(step, Intrinsic) and step.name == name)

    def operations(self, *names: str) -> Iterator[Apply]:
        operands = (operand for step in self.steps() for operand in step.operands)
        return itertools.chain.from_iterable(operations(operand, names) for operand in operands)

    def __str__(self) -> str:
        lines = [f"def {self.source.name}({', '.join(self.parameters)}):"]
        results = {each.name: each.type for step in self.steps() for each in step.results}
        lines += [f"  {name}: {kind}" for name, kind in results.items() if kind != INT]
        for number, block in self.blocks.items():
            lines += [f" b{number}:", *(f"  {step}" for step in block.steps)]
        return "\n".join(lines)


END = 0
