"""What stands on the translator's stack (the paper's istack), besides run-time expressions."""

from __future__ import annotations

import numbers
import sys
from dataclasses import dataclass, field
from types import MethodType
from typing import Any, NoReturn

from vsoc.support.diagnostics import Span
from vsoc.translate import ir
from vsoc.translate.errors import TranslationError


@dataclass(frozen=True)
class Setting:
    """A word in the data memory of each ASIP that reads it, which the host writes before a run."""

    name: str

    @property
    def symbol(self) -> str:
        return f"_{self.name}"


@dataclass(frozen=True, eq=False)
class Host:
    """A Python object that is known during translation."""

    value: Any
    span: Span

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Host) and _identity(self.value) == _identity(other.value)

    def __hash__(self) -> int:
        return hash(_identity(self.value))


def _identity(value: Any) -> tuple[int, int]:
    """Each look-up of a method makes a new object."""
    is_method = isinstance(value, MethodType)
    return (id(value.__func__), id(value.__self__)) if is_method else (id(value), 0)


@dataclass(frozen=True)
class Tuple:
    items: tuple[Item, ...]
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Range:
    """range(...), and then the iterator over it, whose `start` is the loop's counter."""

    start: ir.Expr
    stop: ir.Expr
    step: int
    span: Span = field(compare=False)


Item = ir.Expr | Host | Tuple | Range


class RunTimeValue:
    """How a macro sees a value that exists only on the chip."""

    def __init__(self, expr: ir.Expr) -> None:
        self._expr = expr

    def _refuse(self, *_: object) -> NoReturn:
        raise TranslationError(
            "a macro cannot compute with a value that exists only on the chip",
            hint='pass it to iasm("...", value), which pushes it on the stack, or return it',
        )

    __bool__ = __index__ = __str__ = __format__ = __eq__ = __lt__ = __gt__ = _refuse
    __le__ = __ge__ = __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _refuse


def is_integer(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return isinstance(value, numbers.Integral) or bool(numpy and isinstance(value, numpy.bool_))


def is_number(item: Item) -> bool:
    """Whether the item can be a value on the chip."""
    return isinstance(item, ir.Node) or (isinstance(item, Host) and is_integer(item.value))


def from_host(value: object, span: Span) -> Item:
    if isinstance(value, RunTimeValue):
        return value._expr
    if isinstance(value, Setting):
        return ir.Load(value.symbol, span=span)
    return Host(value, span)


def to_host(item: Item) -> Any:
    if isinstance(item, Host):
        return item.value
    if isinstance(item, Tuple):
        return tuple(map(to_host, item.items))
    if isinstance(item, Range):
        if isinstance(item.start, ir.Const) and isinstance(item.stop, ir.Const):
            return range(item.start.value, item.stop.value, item.step)
        return RunTimeValue(to_expr(item))
    return RunTimeValue(item)


def is_known(item: Item) -> bool:
    """Whether the host has the item's value."""
    return isinstance(item, Host) or (isinstance(item, Tuple) and all(map(is_known, item.items)))


def to_expr(item: Item) -> ir.Expr:
    if isinstance(item, Host) and is_integer(item.value):
        return ir.Const(int(item.value), span=item.span)
    if not isinstance(item, Host | Tuple | Range):
        return item
    hint = None
    if not isinstance(item, Host):
        what = f"a {type(item).__name__.lower()}"
    elif item.value is None:
        what, hint = "None", "a function or macro without `return` gives no value"
    elif isinstance(item.value, numbers.Number):
        what = f"the {type(item.value).__name__} {item.value}"
        hint = "scale to integers, as in x * 3 // 4 for x * 0.75"
    else:
        what = "a string" if isinstance(item.value, str) else f"a {type(item.value).__name__}"
    raise TranslationError(
        f"{what} is not supported here: the chip has only integers", item.span, hint=hint
    )
