"""Operations build control-flow graphs, which the linker turns into machine code."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from vsoc.asm.ir.values import Deferred, Moves, Number, Position, moved
from vsoc.asm.parse.syntax import AssemblyError
from vsoc.support.diagnostics import Span
from vsoc.support.properties import cached_property


class Misfit(AssemblyError):
    """A value is out of range. Where there is a choice of forms, that means: try the next."""


def shown(number: int) -> str:
    """Return a number as text for a message, or its length if it is too long to show."""
    return str(number) if number.bit_length() <= 1024 else f"of {number.bit_length()} bits"


class Field(NamedTuple):
    """A field is a number in a node's code, or with no bits, a condition on it."""

    value: Deferred
    end: int
    """How many bits of the code there are up to its last."""
    bits: int
    bottom: int
    """The lowest bit of the number that is taken."""
    low: int | None
    high: int | None
    step: int
    name: str
    message: str | None = None

    @staticmethod
    def condition(
        value: Deferred, low: int, high: int, step: int = 1, name: str = "the operand"
    ) -> Field:
        return Field(value, 0, 0, 0, low, high, step, name)

    def problem(self, number: int) -> str | None:
        problem = range_problem(number, self.low, self.high, self.step, self.name)
        return problem and (self.message or problem)


def range_problem(
    number: int, low: int | None, high: int | None, step: int, name: str
) -> str | None:
    """Return what is wrong with a number, or None if it is in range and a multiple of `step`."""
    if low is not None and high is not None and not low <= number <= high:
        return f"{name} {shown(number)} is not between {low} and {high}"
    return f"{name} {shown(number)} is not a multiple of {step}" if number % step else None


class Semantics:
    """This is a node's machine code, which is built from the most significant bit down."""

    __slots__ = ("bits", "code", "cuts", "late")

    def __init__(self) -> None:
        self.bits = 0
        self.code = 0
        """The bits so far, with zeros for the late fields."""
        self.late: tuple[Field, ...] = ()
        self.cuts: tuple[int, ...] = ()
        """Where `then` divides the bits."""

    def opc(self, pattern: str) -> Semantics:
        """Append literal bits, such as "1001 10". Spaces and underscores are ignored."""
        digits = "".join(pattern.replace("_", "").split())
        if digits.strip("01"):
            raise AssemblyError(f"the opcode {pattern!r} has characters other than 0 and 1")
        self.code = self.code << len(digits) | int(digits or "0", 2)
        self.bits += len(digits)
        return self

    def field(
        self,
        value: Number,
        bits: int,
        *,
        low: int = 0,
        high: int | None = None,
        name: str = "the operand",
    ) -> Semantics:
        """Append a number in two's complement. It must lie from `low` to `high`."""
        high = (1 << bits) - 1 if high is None else high
        if isinstance(value, Deferred):
            self.late += (Field(value, self.bits + bits, bits, 0, low, high, 1, name),)
            value = 0
        elif not low <= (value := operator.index(value)) <= high:
            raise Misfit(f"{name} {shown(value)} is not between {low} and {high}")
        self.code = self.code << bits | value & ((1 << bits) - 1)
        self.bits += bits
        return self

    def slice(self, value: Number, top: int, bottom: int) -> Semantics:
        """Append the bits of a number from `top` down to `bottom`, whatever its others are."""
        if not 0 <= bottom <= top:
            raise AssemblyError(f"there are no bits from {top} down to {bottom}")
        bits = top - bottom + 1
        if isinstance(value, Deferred):
            self.late += (Field(value, self.bits + bits, bits, bottom, None, None, 1, ""),)
            value = 0
        self.code = self.code << bits | operator.index(value) >> bottom & ((1 << bits) - 1)
        self.bits += bits
        return self

    def check(
        self, value: Number, low: int, high: int, *, step: int = 1, name: str = "the operand"
    ) -> Semantics:
        """Require a number to lie from `low` to `high`, and to be a multiple of `step`."""
        if step < 1:
            raise AssemblyError(f"the step {step} is not positive")
        if isinstance(value, Deferred):
            self.late += (Field.condition(value, low, high, step, name),)
        elif problem := range_problem(operator.index(value), low, high, step, name):
            raise Misfit(problem)
        return self

    def then(self) -> Semantics:
        """Start a new number, whose words are ordered by themselves."""
        self.cuts += (self.bits,)
        return self


class Region(NamedTuple):
    """A region is an attribute that the nodes of a block share."""

    name: str
    value: Any
    span: Span


class Placement(NamedTuple):
    """`org` goes to an address, `align` pads to a multiple, and `reserve` leaves words out."""

    kind: Literal["org", "align", "reserve"]
    amount: int
    fill: int = 0


class Node:
    """A node is one instruction, a piece of data, or a change of address."""

    # What few nodes have is a default of the class, and takes no memory in the others.
    falls_through = True
    is_data = False
    table: tuple[int, ...] = ()
    """Words as they are, in place of code."""
    placement: Placement | None = None
    load_attributes: Callable[[], dict[str, Any]] | None = None
    """A function that decodes a library's attributes on demand, as linking does not need them."""

    def __init__(
        self, name: str, span: Span, source: Span, text: str, regions: tuple[Region, ...] = ()
    ) -> None:
        self.name = name
        self.span = span
        """The line of the assembler source, or the one that `.loc` names in its place."""
        self.source = source
        self.text = text
        """The statement that made it, as the user wrote it."""
        self.regions = regions
        self.sem = Semantics()
        self.targets: list[Number] = []
        """Where control may jump from here."""
        self.calls: list[Number] = []

    @cached_property
    def attributes(self) -> dict[str, Any]:
        return self.load_attributes() if self.load_attributes else {}

    def references(self) -> list[Deferred]:
        """Return the distinct deferred numbers in the node's code, jumps and calls."""
        numbers = [field.value for field in self.sem.late] + self.targets + self.calls
        return [*{each: None for each in numbers if isinstance(each, Deferred)}]

    def moved(self, moves: Moves) -> Node:
        """Return a copy of the node whose labels are those of a copy of its graph."""
        node = copy.copy(self)
        node.sem = copy.copy(self.sem)
        node.sem.late = tuple(
            each._replace(value=each.value.moved(moves)) for each in self.sem.late
        )
        node.targets, node.calls = moved(self.targets, moves), moved(self.calls, moves)
        node.attributes = {name: moved(value, moves) for name, value in self.attributes.items()}
        return node


class Graph:
    """A graph is one section.

    Its nodes are in program order, which implies the fall-through edges.
    """

    def __init__(self, name: str, *, from_library: bool = False) -> None:
        self.name = name
        self.from_library = from_library
        self.is_embedded = False
        self.head: Position | None = None
        """The section's own label."""
        self.labels: list[Position] = []
        """The named labels inside the section."""
        self.choices: list[tuple[int, ...]] = []
        """Runs of nodes of which one is kept, each choice as the indices between its runs. A
        choice within another comes before it."""
        self.load: Callable[[], list[Node]] = list
        """A function that gives the nodes, so that a library's section is decoded only if it is
        used."""

    @cached_property
    def nodes(self) -> list[Node]:
        return self.load()

    def append_copy(self, other: Graph, regions: tuple[Region, ...]) -> None:
        """Embed another graph. Its jumps, also those to its own start, stay within the copy."""
        offset = len(self.nodes)

        def moves(position: Position) -> Position:
            if position.graph is not other:
                return position
            return Position(position.name, position.span, self, position.index + offset)

        for original in other.nodes:
            node = original.moved(moves)
            node.regions = regions + node.regions
            self.nodes.append(node)
        self.choices += [tuple(index + offset for index in choice) for choice in other.choices]
