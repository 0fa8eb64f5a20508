"""A deferred number depends on addresses, and so has no value until all input has been read.

Each is a tree of data and never a closure, so that it can be copied and written to a library.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any

from vsoc.asm.parse.syntax import AssemblyError
from vsoc.support.diagnostics import Span

MAX_BITS = 1 << 16
TOO_DEEP = "this operand's definitions nest too deeply"
_MAX_TERMS = 10_000
OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


class Position:
    """A label stands before node `index` of `graph`. Its name is known before it is placed."""

    __slots__ = ("graph", "index", "name", "span")

    def __init__(self, name: str, span: Span, graph: Any = None, index: int = 0) -> None:
        self.name = name
        self.span = span
        self.graph = graph
        """Its `graph.Graph`, or None until it is placed. Values never look inside a graph."""
        self.index = index


AddressOf = Callable[[Position], int]
Moves = Callable[[Position], Position]


def _both_ways(symbol: str) -> tuple[Callable[[Any, Any], Deferred], ...]:
    return lambda a, b: Binary(symbol, a, b), lambda a, b: Binary(symbol, b, a)


class Deferred:
    """This is a number that depends on labels. Python's integer operators on it give another."""

    __slots__ = ("span",)
    span: Span | None
    """The operand that it was written as."""
    terms = 1
    """The number of its terms, with the formulas that it names written out as far as they are
    known."""

    def label(self) -> Position | None:
        """Return the label that it is, if it is nothing more."""
        return None

    def labels(self) -> tuple[Position, ...]:
        """Return the labels that it depends on.

        Raises AssemblyError for one that does not exist.
        """
        raise NotImplementedError

    def value(self, address_of: AddressOf) -> int:
        raise NotImplementedError

    def moved(self, moves: Moves) -> Deferred:
        """Return the same number with its labels moved to a copy of their graph."""
        raise NotImplementedError

    __add__, __radd__ = _both_ways("+")
    __sub__, __rsub__ = _both_ways("-")
    __mul__, __rmul__ = _both_ways("*")
    __floordiv__, __rfloordiv__ = _both_ways("//")
    __mod__, __rmod__ = _both_ways("%")
    __lshift__, __rlshift__ = _both_ways("<<")
    __rshift__, __rrshift__ = _both_ways(">>")
    __and__, __rand__ = _both_ways("&")
    __or__, __ror__ = _both_ways("|")
    __xor__, __rxor__ = _both_ways("^")

    def __neg__(self) -> Deferred:
        return Binary("-", 0, self)

    def __invert__(self) -> Deferred:
        return Binary("-", -1, self)

    def _not_yet(self, *_: object) -> Any:
        raise AssemblyError(
            "this depends on an address, which is not known until all input has been read",
            self.span,
            hint="encode it with sem.field, test it with sem.check, or pass it to cdfg.asm by name",
        )

    __lt__ = __le__ = __gt__ = __ge__ = __bool__ = __format__ = _not_yet
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        if other is not self and isinstance(other, int | Deferred):
            self._not_yet()
        return other is self


Number = int | Deferred


def value_of(number: Number, address_of: AddressOf) -> int:
    return number.value(address_of) if isinstance(number, Deferred) else number


def labels_of(number: Number) -> tuple[Position, ...]:
    return number.labels() if isinstance(number, Deferred) else ()


def moved(thing: Any, moves: Moves) -> Any:
    """Return any value with the labels in it moved to a copy of their graph."""
    if type(thing) in (list, tuple):
        return type(thing)(moved(each, moves) for each in thing)
    return thing.moved(moves) if isinstance(thing, Deferred) else thing


class Address(Deferred):
    """This is the address of a label."""

    __slots__ = ("position",)

    def __init__(self, position: Position, span: Span | None = None) -> None:
        self.position = position
        self.span = span

    def __repr__(self) -> str:
        return f"<label {self.position.name}{'' if self.position.graph else ', not placed'}>"

    def label(self) -> Position:
        return self.position

    def labels(self) -> tuple[Position, ...]:
        return (self.position,)

    def value(self, address_of: AddressOf) -> int:
        return address_of(self.position)

    def moved(self, moves: Moves) -> Deferred:
        return Address(moves(self.position), self.span)


class Late(Deferred):
    """This is a name that meant nothing yet where it stood, or one of the form `name:namespace`."""

    __slots__ = ("_busy", "_find", "_found", "inner", "name", "namespace", "terms")

    def __init__(
        self, name: str, namespace: str | None, span: Span | None, find: Callable[[Late], Number]
    ) -> None:
        self.name = name
        self.namespace = namespace
        self.span = span
        self.inner: tuple[Position, ...] = ()
        """The labels of that name in other blocks of its section, once that has been read."""
        self._find = find
        self._found: Number | None = None
        self._busy = False
        self.terms = 1

    def _meaning(self) -> Number:
        """Look the name up once, and refuse one that is defined in terms of itself."""
        if self._found is None:
            if self._busy:
                raise AssemblyError(f"'{self.name}' is defined in terms of itself", self.span)
            self._busy = True
            try:
                found = self._find(self)
                if isinstance(found, Deferred):
                    found.labels()
                    self.terms = found.terms
                self._found = found
            finally:
                self._busy = False
        return self._found

    def label(self) -> Position | None:
        meaning = self._meaning()
        return meaning.label() if isinstance(meaning, Deferred) else None

    def labels(self) -> tuple[Position, ...]:
        return labels_of(self._meaning())

    def value(self, address_of: AddressOf) -> int:
        return value_of(self._meaning(), address_of)

    def moved(self, moves: Moves) -> Deferred:
        return Address(moves(self.inner[0]), self.span) if len(self.inner) == 1 else self


class Binary(Deferred):
    """This is an operator on two numbers, of which at least one is deferred."""

    __slots__ = ("_labels", "left", "right", "symbol")

    def __init__(self, symbol: str, left: Number, right: Number) -> None:
        self.symbol = symbol
        self._labels: tuple[Position, ...] | None = None
        self.left = left if isinstance(left, Deferred) else operator.index(left)
        self.right = right if isinstance(right, Deferred) else operator.index(right)
        self.span = getattr(left, "span", None) or getattr(right, "span", None)

    def labels(self) -> tuple[Position, ...]:
        if self._labels is None:
            self._labels = labels_of(self.left) + labels_of(self.right)
        return self._labels

    def value(self, address_of: AddressOf) -> int:
        left, right = self.left, self.right
        left = left if isinstance(left, int) else left.value(address_of)
        right = right if isinstance(right, int) else right.value(address_of)
        if self.symbol == "<<" and right > MAX_BITS:
            raise AssemblyError(f"the result would have more than {MAX_BITS} bits", self.span)
        try:
            return OPERATORS[self.symbol](left, right)
        except (ArithmeticError, ValueError, MemoryError) as error:
            raise AssemblyError(f"{type(error).__name__}: {error}", self.span) from None

    def moved(self, moves: Moves) -> Deferred:
        return Binary(self.symbol, moved(self.left, moves), moved(self.right, moves))


class Formula(Deferred):
    """A formula is an operand's Python expression, with what its names meant where it stood."""

    __slots__ = ("_labels", "_run", "names", "terms", "text")

    def __init__(
        self,
        text: str,
        names: Mapping[str, Any],
        span: Span | None,
        run: Callable[[str, dict[str, Any], Span | None], Any],
    ) -> None:
        self.text = text
        self.names = names
        self.span = span
        self._run = run
        self._labels: tuple[Position, ...] | None = None
        self._count_terms()

    def _count_terms(self) -> None:
        """Refuse a formula with too many terms.

        Formulas that each use two earlier ones take exponential time to work out.
        """
        parts = (each.terms for each in self.names.values() if isinstance(each, Deferred))
        self.terms = 1 + sum(parts)
        if self.terms > _MAX_TERMS:
            problem = f"with its definitions written out, this has more than {_MAX_TERMS:,} terms"
            raise AssemblyError(problem, self.span)

    def labels(self) -> tuple[Position, ...]:
        if self._labels is None:
            labels = [label for meaning in self.names.values() for label in labels_of(meaning)]
            self._count_terms()
            self._labels = tuple(labels)
        return self._labels

    def value(self, address_of: AddressOf) -> int:
        try:
            names = {name: value_of(meaning, address_of) for name, meaning in self.names.items()}
        except RecursionError:
            raise AssemblyError(TOO_DEEP, self.span) from None
        number = as_integer(self._run(self.text, names, self.span))
        if number is None:
            raise AssemblyError(f"'{self.text}' is not an integer", self.span)
        return number

    def moved(self, moves: Moves) -> Deferred:
        names = {name: moved(meaning, moves) for name, meaning in self.names.items()}
        return Formula(self.text, names, self.span, self._run)


def as_integer(value: Any) -> int | None:
    """Return the value as an integer, or None. A single character stands for its code."""
    if isinstance(value, str):
        return ord(value) if len(value) == 1 else None
    try:
        return operator.index(value)
    except TypeError:
        return None
