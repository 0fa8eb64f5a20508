"""Each processor has a namespace, with a T-pool of types, an F-pool of operations and a C-pool of
graphs."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from vsoc.asm.ir.graph import Graph
from vsoc.asm.ir.values import Deferred, Number, Position
from vsoc.asm.parse.patterns import Pattern, parse_patterns
from vsoc.asm.parse.syntax import AssemblyError, Block, Operand, Statement
from vsoc.support.diagnostics import Diagnostic, Span, did_you_mean

# Most specific first: where two overloads fit, the one with the earlier types wins. Registered
# types come before these, and ranges such as u8 just before int, the narrowest first.
_BUILT_IN = ("block", "str", "int", "expr", "name", "any", "text")
_RESERVED = _BUILT_IN[:5]
_RANGE = re.compile(r"([usi])([1-9]\d{0,3})")


class Undefined(AssemblyError):
    """The pools have no operation or type of this name."""


@cache
def range_of(type_name: str) -> tuple[int, int] | None:
    """Return the range of a type such as u8, or None. uN is unsigned, sN signed, and iN either."""
    if not (found := _RANGE.fullmatch(type_name)):
        return None
    kind, half = found[1], 1 << int(found[2]) - 1
    return 0 if kind == "u" else -half, (half if kind == "s" else 2 * half) - 1


@dataclass
class Type:
    symbols: dict[str, Any] = field(default_factory=dict)
    forms: list[tuple[Pattern, Callable[..., Any]]] = field(default_factory=list)


class Operation(NamedTuple):
    """An operation is one overload of a mnemonic."""

    mnemonic: str
    patterns: tuple[Pattern, ...]
    function: Callable[..., object]
    repeats: bool
    """Whether the last pattern stands for one or more operands."""
    weight: int
    is_macro: bool
    """A macro is given Parameters, and any other operation their values."""

    def shape(self) -> list[object]:
        return [(pattern.types, pattern.marks) for pattern in self.patterns]

    def __str__(self) -> str:
        operands = ", ".join(pattern.text for pattern in self.patterns)
        return f"{self.mnemonic} {operands}{'...' if self.repeats else ''}".strip()


@dataclass(eq=False)
class Namespace:
    """A namespace holds all that the sources have said about one processor."""

    name: str
    spelling: str
    """What the source first called it, which may be an alias."""
    word_bits: int = 8
    endian: str | None = None
    capacity: int | None = None
    ignores_case: bool = False
    radixes: dict[str, int] = field(default_factory=dict)
    types: dict[str, Type] = field(default_factory=dict)
    operations: dict[str, list[Operation]] = field(default_factory=dict)
    special: dict[str, Callable[[Statement], None]] = field(default_factory=dict)
    """Directives that take a statement whole, as its operands are no values."""
    graphs: list[Graph] = field(default_factory=list)
    labels: dict[str, Position | Parameter] = field(default_factory=dict)
    constants: dict[str, Number] = field(default_factory=dict)
    own_constants: list[Deferred] = field(default_factory=list)
    """The user's deferred constants, which must have a value even if nothing uses them."""
    python: dict[str, Any] = field(default_factory=dict)
    """The globals of its Python segments."""
    imported: set[object] = field(default_factory=set)
    has_shipped: bool = False
    """Whether it has imported one of our libraries."""
    revision: int = 0
    """A count of the changes to anything but the graphs."""
    author: str = ""
    """The digest of the source that is being read; empty for vsoc's own definitions."""
    _authors: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    _coauthors: set[frozenset[str]] = field(default_factory=set)

    def is_amended(self, digests: set[str]) -> bool:
        """Return whether another source has added to a type or operation of these, or of ours."""
        own = digests | {""}
        return any(group & own and group - own for group in self._coauthors)

    def _sign(self, pool: str, name: str) -> None:
        """Record that the source being read has defined part of a type or an operation."""
        self.revision += 1
        authors = self._authors.setdefault((pool, name), {self.author})
        if self.author not in authors:
            authors.add(self.author)
            self._coauthors.add(frozenset(authors))

    def folded(self, word: str) -> str:
        return word.lower() if self.ignores_case else word

    def regtype(self, name: str, symbols: Mapping[str, Any] | Iterable[str]) -> None:
        """Register an operand type. Given only the spellings, their values count from 0."""
        if not isinstance(symbols, Mapping):
            symbols = {symbol: number for number, symbol in enumerate(symbols)}
        self._type(name).symbols = {self.folded(each): value for each, value in symbols.items()}

    def regform(self, name: str, pattern: str, function: Callable[..., Any] | None = None) -> None:
        """Let a type also be written as a pattern. `function` makes its value from the parts'."""
        patterns = self._patterns(pattern)
        if len(patterns) != 1 or "block" in patterns[0].types:
            raise AssemblyError(f"the form {pattern!r} is not a single operand")
        if function is None and len(patterns[0].types) != 1:
            raise AssemblyError(f"the form {pattern!r} needs a function to make its value")
        forms = self._type(name).forms
        form = patterns[0], function or (lambda value: value)
        bisect.insort(forms, form, key=lambda each: self._generality(each[:1]))

    def regmn(self, mnemonic: str, types: str, function: Callable[..., object]) -> None:
        """Register an operation, such as regmn("add", "reg, reg", f). It replaces its equal."""
        self.register(mnemonic, types, function, is_macro=False)

    def register(
        self, mnemonic: str, types: str, function: Callable[..., object], *, is_macro: bool
    ) -> None:
        """Add an overload in order of specificity. It replaces one of the same shape."""
        patterns = self._patterns(types.removesuffix("..."))
        if not callable(function):
            raise AssemblyError(f"the operation '{mnemonic}' needs a function, not {function!r}")
        repeats = types.endswith("...") and bool(patterns)
        weight = sum(pattern.weight for pattern in patterns)
        new = Operation(mnemonic, patterns, function, repeats, weight, is_macro)
        overloads = self.operations.setdefault(self.folded(mnemonic), [])
        overloads[:] = [*(old for old in overloads if old.shape() != new.shape()), new]
        if len(overloads) > 1:
            overloads.sort(key=lambda each: self._generality(each.patterns))
        self._sign("F", self.folded(mnemonic))

    def _type(self, name: str) -> Type:
        if name in _RESERVED:
            raise AssemblyError(f"the type '{name}' is built in")
        self._sign("T", name)
        return self.types.setdefault(name, Type())

    def _patterns(self, text: str) -> tuple[Pattern, ...]:
        """Parse the patterns of operands, and check that their types exist."""
        patterns = parse_patterns(text, self.ignores_case)
        for pattern in patterns:
            for name in pattern.types:
                if name not in self.types and name not in _BUILT_IN and not range_of(name):
                    hint = did_you_mean(name, [*self.types, *_BUILT_IN]) or (
                        f"declare it with regtype(\"{name}\", ...), or write '{name}' for the word"
                    )
                    raise Undefined(f"unknown operand type '{name}'", hint=hint)
            if pattern.weight and "block" in pattern.types:
                raise AssemblyError(f"a block cannot be part of the operand {pattern.text!r}")
        return patterns

    def _generality(self, patterns: tuple[Pattern, ...]) -> tuple[int, list[tuple[int, int]]]:
        """Return a key by which more specific patterns sort first."""

        def rank(name: str) -> tuple[int, int]:
            if name in self.types:
                return -1, 0
            if limits := range_of(name):
                return _BUILT_IN.index("int") - 1, limits[1] - limits[0]
            return _BUILT_IN.index(name), 0

        weight = sum(pattern.weight for pattern in patterns)
        return -weight, [rank(name) for pattern in patterns for name in pattern.types]


UNEVALUATED = object()


class Parameter(NamedTuple):
    """A macro's parameter stands for an operand in the scope of the caller, and its value."""

    operand: Operand | Block | None
    scope: Scope
    value: Any = UNEVALUATED


class Scope:
    """A scope holds a block's labels or a macro's parameters.

    The outermost has the sections' labels.
    """

    __slots__ = ("condition", "in_macro", "names", "outer")

    def __init__(
        self,
        names: dict[str, Position | Parameter],
        outer: Scope | None = None,
        *,
        in_macro: bool = False,
    ) -> None:
        self.names = names
        self.outer = outer
        self.in_macro: bool = in_macro or bool(outer and outer.in_macro)
        self.condition: list[bool] | None = None
        """Whether the `.if` just before was taken, in a list that is that statement's own."""

    def declare(self, name: str, span: Span) -> Position:
        if isinstance(first := self.names.get(name), Position):
            note = Diagnostic("it first stands here", first.span)
            raise AssemblyError(f"the label '{name}' is defined twice", span, notes=[note])
        self.names[name] = position = Position(name, span)
        return position

    def find(self, name: str) -> Position | Parameter | None:
        scope: Scope | None = self
        while scope is not None:
            if name in scope.names:
                return scope.names[name]
            scope = scope.outer
        return None

    def visible(self) -> list[str]:
        return [*self.names, *(self.outer.visible() if self.outer else [])]
