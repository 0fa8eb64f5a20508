"""These items stand on the translator's stack (the paper's istack), beside run-time expressions."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from dataclasses import dataclass, field
from types import MethodType
from typing import Any, NoReturn

from vsoc.support.diagnostics import Span
from vsoc.translate import ir
from vsoc.translate.context import current, emitter
from vsoc.translate.errors import TranslationError
from vsoc.translate.storage import Array, Scalar, Storage, is_integer


@dataclass(frozen=True, eq=False)
class Host:
    """This is a Python object that is known during translation."""

    value: Any
    span: Span

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Host) and _identity(self.value) == _identity(other.value)

    def __hash__(self) -> int:
        return hash(_identity(self.value))


def _identity(value: Any) -> tuple[int, int]:
    """Return a key for an object that is the same for each look-up of a method."""
    is_method = isinstance(value, MethodType)
    return (id(value.__func__), id(value.__self__)) if is_method else (id(value), 0)


@dataclass(frozen=True)
class Tuple:
    items: tuple[Item, ...]
    span: Span = field(compare=False)


@dataclass(frozen=True)
class View:
    """A view is a table or an array, or a row of one that was chosen at run time."""

    storage: Storage
    shape: tuple[int, ...]
    offset: ir.Expr
    span: Span = field(compare=False)


@dataclass(frozen=True)
class Range:
    """This is a range(...), and then the iterator over it, whose `start` is the loop's counter."""

    start: ir.Expr
    stop: ir.Expr
    step: ir.Expr
    span: Span = field(compare=False)
    item: Callable[[ir.Expr], Item] | None = None
    """What the loop gives for a value of the counter, if not that itself."""
    may_wrap: bool = True
    """Whether a step past `stop` might leave the 16 bits."""


@dataclass(frozen=True)
class RowLoop:
    span: Span = field(compare=False)


Item = ir.Expr | Host | Tuple | View | Range | RowLoop


class RunTimeValue:
    """A macro gets this handle for a value that exists only on the chip.

    Operators on it emit code.
    """

    __array_ufunc__ = None  # so that NumPy's integers leave the operation to this class

    def __init__(self, item: Item) -> None:
        self._item = item
        self._emitter = current.get(None)

    def __repr__(self) -> str:
        return "a value that exists only on the chip"

    def _refuse(self, *_: object) -> NoReturn:
        raise TranslationError(
            "a macro runs on the host, which does not know a value that exists only on the chip",
            hint='use operators on it, return it, or pass it to iasm("...", value), which pushes '
            "it on the stack; `if`, loops, min and max on it belong in an assigned function",
        )

    __bool__ = __index__ = __float__ = __str__ = __format__ = __hash__ = _refuse


def _operator(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        return emitter(f"`{name}`").apply(name, *(operands[::-1] if reflected else operands))

    return method


for _name, _function in ir.OPERATORS.items():
    if _name not in ("min", "max"):
        _stem = _function.__name__.rstrip("_")
        setattr(RunTimeValue, f"__{_stem}__", _operator(_name))
        if _name not in (*ir.COMPARISONS, "neg", "~", "abs"):
            setattr(RunTimeValue, f"__r{_stem}__", _operator(_name, reflected=True))


def is_number(item: Item) -> bool:
    """Return whether the item can be a value on the chip."""
    return isinstance(item, ir.Node) or (isinstance(item, Host) and is_integer(item.value))


def from_host(value: object, span: Span) -> Item:
    """Return the item for a host object, a handle, or a declared variable, which is read."""
    if isinstance(value, Scalar):
        value = value.value
    if isinstance(value, RunTimeValue):
        if value._emitter is not current.get(None):
            raise TranslationError(
                "a macro has kept this value from another function, or an earlier translation",
                span,
                hint="pass it as an argument, or keep it in a variable in data memory",
            )
        return value._item
    if type(value) in (tuple, list) and _holds_handle(value):
        return Tuple(tuple(from_host(each, span) for each in value), span)  # type: ignore[attr-defined]
    return Host(value, span)


def _holds_handle(value: Any) -> bool:
    if type(value) in (tuple, list):
        return any(map(_holds_handle, value))
    return isinstance(value, RunTimeValue)


def to_host(item: Item) -> Any:
    """Return an item's value if the host knows it, or else a handle."""
    if isinstance(item, Host | ir.Const):
        return item.value
    if isinstance(item, Tuple):
        return tuple(map(to_host, item.items))
    return RunTimeValue(item)


def is_known(item: Item) -> bool:
    """Return whether the host has the item's value."""
    if isinstance(item, Tuple):
        return all(map(is_known, item.items))
    return isinstance(item, Host | ir.Const)


def stored_members(item: Item) -> tuple[Item, ...] | None:
    """Read an array in data memory, or a host's sequence with variables or parameters in it."""
    value = item.value if isinstance(item, Host) else None
    if isinstance(value, Array) or (
        isinstance(value, tuple | list) and any(isinstance(each, Scalar) for each in value)
    ):
        return tuple(from_host(each, item.span) for each in value)
    return None


def members(item: Item) -> tuple[Item, ...] | None:
    """Return the items of a tuple or of a host's sequence, or None for anything else."""
    if isinstance(item, Host) and is_sequence(item.value):
        return tuple(from_host(value, item.span) for value in item.value)
    return item.items if isinstance(item, Tuple) else None


def is_sequence(value: object) -> bool:
    is_array = hasattr(value, "__array__") and getattr(value, "ndim", 0) > 0
    return is_array or isinstance(value, tuple | list | range | bytes | bytearray)


def to_expr(item: Item) -> ir.Expr:
    """Return an item as an expression, or raise TranslationError if it is no integer."""
    if isinstance(item, Host) and is_integer(item.value):
        return ir.Const(int(item.value), span=item.span)
    if isinstance(item, ir.Expr):
        return item
    hint = "use its items or attributes one at a time, or work with it in a macro"
    if not isinstance(item, Host):
        what = {Tuple: "a tuple", View: "a row of a table"}.get(type(item), "a range")
    elif item.value is None:
        what, hint = "None", "a function or macro without `return` gives no value"
    elif isinstance(item.value, numbers.Number):
        what = f"the {type(item.value).__name__} {item.value}"
        hint = "scale to integers, as in x * 3 // 4 for x * 0.75"
    elif isinstance(item.value, str):
        what, hint = "a string", "number the cases, or work with the text in a macro"
    else:
        what = f"a {type(item.value).__name__}"
    raise TranslationError(
        f"{what} is not supported here: the chip has only integers", item.span, hint=hint
    )
