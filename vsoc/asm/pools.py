"""A processor's namespace: its T-pool of types, F-pool of operations and C-pool of graphs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from vsoc.asm.graph import Graph, Position
from vsoc.asm.syntax import AssemblyError
from vsoc.support.diagnostics import Diagnostic, Span, did_you_mean

# Most specific first: where two overloads fit, the one with the earlier types wins.
BUILT_IN_TYPES = ("block", "str", "int", "expr", "name")


@dataclass(frozen=True)
class Operation:
    mnemonic: str
    types: tuple[str, ...]
    function: Callable[..., object]
    repeats: bool
    """Whether the last type stands for one or more operands."""

    def __str__(self) -> str:
        return f"{self.mnemonic} {', '.join(self.types)}{'...' * self.repeats}".strip()

    def types_for(self, count: int) -> tuple[str, ...] | None:
        extra = count - len(self.types)
        if extra == 0 or (extra > 0 and self.repeats):
            return self.types + self.types[-1:] * extra
        return None

    def generality(self) -> list[int]:
        return [BUILT_IN_TYPES.index(name) if name in BUILT_IN_TYPES else -1 for name in self.types]


@dataclass(eq=False)
class Namespace:
    name: str
    spelling: str
    """What the source first called it, which may be an alias."""
    word_bits: int = 8
    types: dict[str, dict[str, Any]] = field(default_factory=dict)
    operations: dict[str, list[Operation]] = field(default_factory=dict)
    graphs: list[Graph] = field(default_factory=list)
    labels: dict[str, Position] = field(default_factory=dict)
    constants: dict[str, int] = field(default_factory=dict)
    python: dict[str, Any] = field(default_factory=dict)
    """The globals of its Python segments."""
    imported: set[str] = field(default_factory=set)

    def regtype(self, name: str, symbols: Mapping[str, Any] | Iterable[str]) -> None:
        """Register an operand type. Given only the spellings, their values count from 0."""
        if name in BUILT_IN_TYPES:
            raise AssemblyError(f"the type '{name}' is built in")
        if not isinstance(symbols, Mapping):
            symbols = {symbol: number for number, symbol in enumerate(symbols)}
        self.types[name] = dict(symbols)

    def regmn(self, mnemonic: str, types: str, function: Callable[..., object]) -> None:
        """Register an operation, such as regmn("add", "reg, reg", f). It replaces its equal."""
        names = tuple(types.removesuffix("...").replace(",", " ").split())
        known = [*self.types, *BUILT_IN_TYPES]
        for name in names:
            if name not in known:
                hint = did_you_mean(name, known) or f'declare it with regtype("{name}", ...)'
                raise AssemblyError(f"unknown operand type '{name}'", hint=hint)
        if not callable(function):
            raise AssemblyError(f"the operation '{mnemonic}' needs a function, not {function!r}")
        overloads = [old for old in self.operations.get(mnemonic, []) if old.types != names]
        overloads.append(Operation(mnemonic, names, function, types.endswith("...")))
        self.operations[mnemonic] = sorted(overloads, key=Operation.generality)


@dataclass(eq=False)
class Scope:
    """The labels of one block. Those of the sections are the outermost scope."""

    labels: dict[str, Position]
    outer: Scope | None = None

    def declare(self, name: str, span: Span) -> Position:
        if name in self.labels:
            first = Diagnostic("it first stands here", self.labels[name].span)
            raise AssemblyError(f"the label '{name}' is defined twice", span, notes=[first])
        self.labels[name] = Position(name, span)
        return self.labels[name]

    def find(self, name: str) -> Position | None:
        return self.labels.get(name) or (self.outer.find(name) if self.outer else None)

    def require(self, name: str, span: Span) -> Position:
        if position := self.find(name):
            return position
        raise AssemblyError(f"unknown label '{name}'", span, hint=did_you_mean(name, self.names()))

    def names(self) -> list[str]:
        return [*self.labels, *(self.outer.names() if self.outer else [])]
