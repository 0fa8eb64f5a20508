"""Defines variables, and expressions over everything but pixels."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from smil2freia.ops.shapes import Shape


class Type(Enum):
    BOOL = "a bool"
    INT = "an int"
    FLOAT = "a float"
    STR = "a string"
    SHAPE = "a structuring element"  # its offsets, without its size
    IMAGE = "an image"


_serials = itertools.count()


@dataclass(frozen=True, eq=False)
class Var:
    """A variable. Two with the same name are different. `is_users` if the script has named it."""

    name: str
    type: Type
    is_users: bool = False
    is_fixed: bool = True
    """Nothing assigns it again while a value refers to it."""
    serial: int = field(default_factory=lambda: next(_serials), repr=False)

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Const:
    """A constant. Floats are compared by their bits, so that 0.0 is not -0.0."""

    value: Any
    type: Type
    label: str | None = None
    """The script's name for it."""

    def _key(self) -> tuple[Type, Any]:
        return self.type, self.value.hex() if self.type is Type.FLOAT else self.value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return self.label or repr(self.value)


@dataclass(frozen=True)
class Op:
    """An operator of C, or a function of the runtime, applied to its arguments."""

    name: str
    arguments: tuple[Expr, ...]
    type: Type
    line: int = 0
    """If this is not 0, the operation can stop the program. A positive one is the script's line."""

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.arguments))})"


Expr = Var | Const | Op
_TYPES = {bool: Type.BOOL, int: Type.INT, float: Type.FLOAT, str: Type.STR, Shape: Type.SHAPE}


def const(value: Any) -> Const:
    return Const(value, _TYPES[type(value)])


def is_constant(value: object) -> bool:
    """Return whether a Python value has a type that a Const can hold."""
    return type(value) in _TYPES


def attribute(name: str, image: Var) -> Op:
    """Return the expression for an image's `bpp`, `width` or `height`."""
    return Op(name, (image,), Type.INT)


def top(bpp: Expr) -> Expr:
    """Return the greatest value that a pixel of this depth can have."""
    return const(2**bpp.value - 1) if isinstance(bpp, Const) else Op("top", (bpp,), Type.INT)


_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def negated(condition: Expr) -> Expr:
    match condition:
        case Op("not", (inner,)):
            return inner
        case Op(name, (left, _) as operands) if name in _OPPOSITE:
            if left.type is not Type.FLOAT or name in ("==", "!="):  # a NaN is in no order
                return Op(_OPPOSITE[name], operands, Type.BOOL)
    return Op("not", (condition,), Type.BOOL)


def parts(expr: Expr) -> Iterator[Expr]:
    """Yield an expression and all that are inside it."""
    yield expr
    if isinstance(expr, Op):
        for argument in expr.arguments:
            yield from parts(argument)


def vars_in(exprs: Iterable[Expr]) -> set[Var]:
    return {part for expr in exprs for part in parts(expr) if isinstance(part, Var)}


def may_fail(expr: Expr) -> bool:
    """Return whether evaluating the expression can stop the program."""
    return any(isinstance(part, Op) and part.line for part in parts(expr))


def substituted(expr: Expr, rule: Callable[[Expr], Expr | None]) -> Expr:
    """Replace each outermost subexpression for which the rule gives something."""
    if (found := rule(expr)) is not None:
        return found
    if not isinstance(expr, Op):
        return expr
    arguments = tuple(substituted(each, rule) for each in expr.arguments)
    return top(arguments[0]) if expr.name == "top" else replace(expr, arguments=arguments)
