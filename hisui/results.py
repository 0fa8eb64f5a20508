"""Several outputs make a named tuple."""

from __future__ import annotations

import functools
from collections import namedtuple
from collections.abc import Sequence
from typing import Any

from hisui.signature import Parameter, python_name


def as_result(outputs: Sequence[Parameter], values: Sequence[Any]) -> Any:
    """Return the value of a single output, or a named tuple of those of several."""
    if len(values) == 1:
        return values[0]
    return _named(tuple([each.name for each in outputs]), values)


def _named(names: tuple[str, ...], values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple.__new__(_tuple_type(names), values)


@functools.lru_cache(256)
def _tuple_type(names: tuple[str, ...]) -> type[tuple[Any, ...]]:
    """Make a type whose objects can be pickled, though no module holds it."""
    fields = [python_name(each, names) for each in names]

    def reduce(self: tuple[Any, ...]) -> tuple[Any, ...]:
        return _named, (names, tuple(self))

    plain = namedtuple("Outputs", fields, rename=True)  # type: ignore[misc]
    return type("Outputs", (plain,), {"__slots__": (), "__reduce__": reduce})
