"""What the front end knows about a value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from smil2freia.ir.graph import Node
from smil2freia.ir.scalars import Const, Expr, Type, const
from smil2freia.ops.shapes import Shape
from vsoc.support.properties import cached_property

INT_RANGE = (-(2**63), 2**63 - 1)


@dataclass(frozen=True)
class Scalar:
    """A number, a bool, a string or a shape. `known` is its value, if all runs have the same."""

    expr: Expr
    known: Const | None = None
    bounds: tuple[Any, Any] | None = None
    """The least and the greatest value of a number. A float that has them is finite."""
    options: frozenset[Shape] | None = None
    """The shapes that it may be, if they are few."""

    @property
    def type(self) -> Type:
        return self.expr.type

    @property
    def range(self) -> tuple[Any, Any]:
        return self.bounds or ((0, 1) if self.type is Type.BOOL else INT_RANGE)

    def held_in(self, expr: Expr) -> Scalar:
        """Return the same scalar, as the value of another expression."""
        return replace(self, expr=expr)


def scalar(value: Any, label: str | None = None) -> Scalar:
    fixed = replace(const(value), label=label) if label else const(value)
    if isinstance(value, Shape):
        return Scalar(fixed, fixed, options=frozenset([value]))
    is_finite = not isinstance(value, str) and value - value == 0
    return Scalar(fixed, fixed, (value, value) if is_finite else None)


TRUE, FALSE = scalar(True), scalar(False)


@dataclass(frozen=True)
class Mixed:
    """A number that is an int on some paths, and a float on others."""

    real: Scalar
    is_int: Scalar


@dataclass(frozen=True)
class Traits:
    """What is known of an image. Equal tokens mean equal depths or sizes."""

    depth: object
    """It is 8, 16, or a token."""
    size: object
    origins: frozenset[object] = frozenset()
    """The places that may have made it."""


@dataclass(frozen=True)
class Picture:
    """An image that a variable names, whose traits the state has, or one that is still pending."""

    node: Node
    pending: Traits | None = None


@dataclass(frozen=True)
class Items:
    """A tuple, or the contents of a list."""

    items: tuple[Value, ...]
    is_list: bool = False

    @cached_property
    def weight(self) -> int:
        """How many items it has, with those of the tuples in it."""
        return sum(max(each.weight, 1) if isinstance(each, Items) else 1 for each in self.items)


@dataclass(frozen=True)
class Element:
    shape: Scalar
    size: Scalar


@dataclass(frozen=True, eq=False)
class Ref:
    """A list or an element that can change. The state has its contents."""


@dataclass(frozen=True)
class Maybe:
    """A value that on other paths is None, or whose variable has no value there."""

    value: Value
    is_present: Scalar
    or_none: bool


@dataclass(frozen=True)
class Static:
    """What exists only while compiling: None, a module, a function, pairs of elements."""

    thing: Any


@dataclass(frozen=True)
class Range:
    """A range, or with `is_argv` the program's arguments that have those indices."""

    start: Scalar
    stop: Scalar
    step: Scalar
    is_argv: bool = False


@dataclass(frozen=True)
class Conflict:
    """Paths have brought what cannot share a variable. With no reason, one had an error."""

    reason: str = ""


Value = Scalar | Mixed | Picture | Items | Element | Ref | Maybe | Static | Range | Conflict
NONE = Static(None)

_PARTS: dict[type, tuple[str, ...]] = {
    Mixed: ("real", "is_int"),
    Element: ("shape", "size"),
    Maybe: ("value", "is_present"),
    Range: ("start", "stop", "step"),
}


def named_parts(value: Value) -> list[tuple[str, Value]]:
    if isinstance(value, Items):
        return [(str(index), item) for index, item in enumerate(value.items)]
    return [(name, getattr(value, name)) for name in _PARTS.get(type(value), ())]


def with_parts(value: Value, new: list[Value]) -> Value:
    if isinstance(value, Items):
        return Items(tuple(new), value.is_list)
    changed: dict[str, Any] = dict(zip(_PARTS.get(type(value), ()), new, strict=True))
    return replace(value, **changed) if changed else value


def part_name(whole: str, part: str) -> str:
    return whole if part in ("real", "shape", "value") else f"{whole}_{part}"


def map_atoms(value: Value, name: str, rule: Callable[[Any, str], Value]) -> Value:
    """Replace each value that has no parts by `rule(atom, name)`, where the name describes it."""
    if not isinstance(value, (Items, *_PARTS)):
        return rule(value, name)
    new = [map_atoms(each, part_name(name, part), rule) for part, each in named_parts(value)]
    return with_parts(value, new)


def atoms(value: Value) -> Iterator[Value]:
    if isinstance(value, (Items, *_PARTS)):
        for _, part in named_parts(value):
            yield from atoms(part)
    else:
        yield value


def is_a(value: Value, *types: Type) -> bool:
    return isinstance(value, Scalar) and value.type in types


def is_whole(value: Value) -> bool:
    return is_a(value, Type.INT, Type.BOOL)


def is_number(value: Value) -> bool:
    return isinstance(value, Mixed) or is_a(value, Type.INT, Type.BOOL, Type.FLOAT)


def describe(value: Value) -> str:
    """Return the value's type as a message says it, such as "an int"."""
    match value:
        case Scalar():
            return str(value.type.value)
        case Items():
            return "a list" if value.is_list else "a tuple"
        case Maybe():
            return describe(value.value)
        case Static(None):
            return "None"
        case Static(thing):
            return getattr(thing, "description", "a function" if callable(thing) else "an object")
        case Range():
            return "a list of arguments" if value.is_argv else "a range"
    names = {Mixed: "a number", Picture: "an image", Element: "a structuring element"}
    return names.get(type(value), "an object")
