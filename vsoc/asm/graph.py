"""Control-flow graphs: what operations build, and what the linker turns into machine code."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vsoc.asm.syntax import AssemblyError
from vsoc.support.diagnostics import Span


@dataclass(eq=False)
class Position:
    """Where a label stands: before node `index` of `graph`. Known by name before it is placed."""

    name: str
    span: Span
    graph: Graph | None = None
    index: int = 0


@dataclass(frozen=True, eq=False)
class Deferred:
    """A number that depends on addresses, and so has no value until they are settled."""

    span: Span
    find_labels: Callable[[], Mapping[str, Position]]
    """The labels that it names. Raises AssemblyError for one that does not exist."""
    compute: Callable[[Mapping[str, int]], int] | None = None
    """Its value from their addresses, or None if it is just the one label."""

    @staticmethod
    def of(position: Position) -> Deferred:
        return Deferred(position.span, lambda: {position.name: position})

    def label(self) -> Position | None:
        return None if self.compute else next(iter(self.find_labels().values()))

    def value(self, address_of: Callable[[Position], int]) -> int:
        addresses = {name: address_of(label) for name, label in self.find_labels().items()}
        return self.compute(addresses) if self.compute else next(iter(addresses.values()))


class Field(NamedTuple):
    value: int | Deferred
    bits: int
    low: int
    high: int
    name: str

    def encode(self, number: int, span: Span | None) -> int:
        if not self.low <= number <= self.high:
            raise AssemblyError(
                f"{self.name} {number} is not between {self.low} and {self.high}", span
            )
        return number & ((1 << self.bits) - 1)


class Semantics:
    """A node's machine code, as bit fields from the most significant down."""

    def __init__(self) -> None:
        self.fields: list[Field] = []

    @property
    def bits(self) -> int:
        return sum(part.bits for part in self.fields)

    def opc(self, pattern: str) -> Semantics:
        """Append literal bits, such as "1001 10". Spaces and underscores are ignored."""
        digits = "".join(pattern.replace("_", "").split())
        if set(digits) - {"0", "1"}:
            raise AssemblyError(f"the opcode {pattern!r} has characters other than 0 and 1")
        return self.field(int(digits or "0", 2), len(digits))

    def field(
        self,
        value: int | Deferred,
        bits: int,
        *,
        low: int = 0,
        high: int | None = None,
        name: str = "the operand",
    ) -> Semantics:
        """Append a number in two's complement. It must lie from `low` to `high`."""
        if not isinstance(value, Deferred):
            value = operator.index(value)
        part = Field(value, bits, low, (1 << bits) - 1 if high is None else high, name)
        if isinstance(value, int):
            part.encode(value, None)  # fail now, at the statement
        self.fields.append(part)
        return self


@dataclass(eq=False)
class Node:
    name: str
    span: Span
    """The line of the assembler source, or the one that `.loc` names in its place."""
    sem: Semantics = field(default_factory=Semantics)
    targets: list[int | Deferred] = field(default_factory=list)
    """Where control may jump from here."""
    falls_through: bool = True
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Graph:
    """One section. Its nodes are in program order, which implies the fall-through edges."""

    name: str
    from_library: bool = False
    nodes: list[Node] = field(default_factory=list)

    def references(self) -> Iterator[Deferred]:
        for node in self.nodes:
            for part in node.sem.fields:
                if isinstance(part.value, Deferred):
                    yield part.value
