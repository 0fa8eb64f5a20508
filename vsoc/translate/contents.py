"""Each chip has its own values for the variables, arrays and parameters of storage.py."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from vsoc.translate.errors import TranslationError
from vsoc.translate.storage import Array, Parameter, Storage, Variable, checked_values, spec_of

_Values = tuple[int, ...]


class Contents:
    """The values are kept on the host between runs, so they outlast a change of program."""

    def __init__(self) -> None:
        self._at_start: WeakKeyDictionary[Storage, _Values] = WeakKeyDictionary()
        self._at_end: WeakKeyDictionary[Storage, _Values] = WeakKeyDictionary()

    def copy(self) -> Contents:
        other = Contents()
        other._at_start, other._at_end = self._at_start.copy(), self._at_end.copy()
        return other

    def words_at_start(self, storage: Storage) -> list[int]:
        return spec_of(storage).to_words(self._at_start.get(storage, spec_of(storage).initial))

    def note_end(self, storage: Storage, words: Iterable[int]) -> None:
        """Keep the words that a run has left, and start the next run with them if `keep` is set."""
        self._at_end[storage] = spec_of(storage).from_words(list(words))
        if spec_of(storage).keep:
            self._at_start[storage] = self._at_end[storage]

    def read(self, declaration: object) -> Any:
        storage = _checked(declaration, "read")
        values = self._at_end.get(storage, spec_of(storage).initial)
        is_array = isinstance(storage, Array)
        return np.array(values, f"i{spec_of(storage).type.bytes}") if is_array else values[0]

    def write(self, declaration: object, value: Any) -> None:
        """Set the values for the next run. A single value fills a whole array."""
        storage = _checked(declaration, "write")
        count = len(spec_of(storage).initial)
        is_several = isinstance(storage, Array) and isinstance(value, Iterable)
        values = checked_values(
            storage, value if is_several else [value] * count, spec_of(storage).bounds
        )
        if len(values) != count:
            raise TranslationError(f"this array has {count} item(s), not {len(values)}")
        self._at_start[storage] = self._at_end[storage] = values


def _checked(declaration: object, method: str) -> Storage:
    if not isinstance(declaration, Array | Parameter | Variable):
        raise TranslationError(
            f"{method}() takes a Parameter, or an ASIP's var() or array(), not a "
            f"{type(declaration).__name__}",
            hint="the host cannot reach PE registers; pe.emit() sends their values",
        )
    return declaration
