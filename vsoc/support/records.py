"""This module makes immutable dataclasses that cost little to define.

`dataclass` compiles several methods for each class. For an IR with dozens of kinds of node, that is
a noticeable part of a first call. A record has one generic set of methods instead.
"""

from __future__ import annotations

from dataclasses import FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, NoReturn, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Make a frozen dataclass whose objects are equal only to themselves.

    Defaults must be plain values, and a base class with fields must be a record too. Only the type
    checker looks at the names and the number of the constructor's arguments.
    """
    cls.__doc__ = cls.__doc__ or cls.__name__  # `dataclass` is slow to make one up
    dataclass(cls, init=False, repr=False, eq=False)
    for name, method in _METHODS.items():
        setattr(cls, name, method)
    return cls


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def value_record(cls: type[T]) -> type[T]:
    """Make a record whose objects are equal if their classes and their fields are."""
    made: Any = record(cls)
    values = attrgetter("__class__", *(each.name for each in fields(made)))
    made.__eq__ = lambda a, b: values(a) == values(b) if type(a) is type(b) else NotImplemented
    made.__hash__ = lambda self: hash(values(self)[1:])
    return cls


def _initialise(self: Any, *values: object, **named: object) -> None:
    own = self.__dict__
    if values:
        own.update(zip(self.__match_args__, values))  # noqa: B905 (a keyword doubles its cost)
    if named:
        own.update(named)


def _describe(self: Any) -> str:
    fields = (f"{name}={getattr(self, name)!r}" for name in self.__match_args__)
    return f"{type(self).__name__}({', '.join(fields)})"


def _refuse_change(self: object, name: str, *value: object) -> NoReturn:
    raise FrozenInstanceError(f"cannot change the field {name!r} of a {type(self).__name__}")


_METHODS = {
    "__init__": _initialise,
    "__repr__": _describe,
    "__setattr__": _refuse_change,
    "__delattr__": _refuse_change,
}
