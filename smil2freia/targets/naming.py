"""Names in generated code: the script's own, wherever the target language allows them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Hashable


class Namer:
    """Gives each key a name of its own. A function's namer avoids those of its file's, `outer`."""

    def __init__(self, is_reserved: Callable[[str], bool], outer: Namer | None = None) -> None:
        self._is_reserved, self._outer = is_reserved, outer
        self._names: dict[Hashable, str] = {}
        self._taken: set[str] = set()
        self._inside: set[str] = set()

    def find(self, key: Hashable) -> str | None:
        return self._names.get(key) or (self._outer.find(key) if self._outer else None)

    def __call__(self, key: Hashable, wish: str) -> str:
        """Return the key's name, which the first time is chosen as near to the wish as possible."""
        if found := self.find(key):
            return found
        stem, number = _in_ascii(wish).strip("_") or "unnamed", 1
        if self._is_reserved(stem):
            stem = f"my_{stem}" if self._is_reserved(f"{stem}_") else f"{stem}_"
        name = stem
        while not self._is_free(name):
            number += 1
            name = f"{stem.rstrip('_')}_{number}"
        self._names[key] = name
        self._taken.add(name)
        if self._outer:
            self._outer._inside.add(name)
        return name

    def _is_free(self, name: str) -> bool:
        outside = self._outer._taken if self._outer else self._inside
        return name not in self._taken and name not in outside


def _in_ascii(name: str) -> str:
    plain = "".join(e for e in unicodedata.normalize("NFKD", name) if not unicodedata.combining(e))
    return re.sub(r"[^\w]|[^\x00-\x7f]", lambda match: f"u{ord(match[0]):04x}", plain)
