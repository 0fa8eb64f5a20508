"""This module runs a user's script as `__main__`. runpy reads it twice, which empties a pipe."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any


@contextmanager
def main_module(file: str) -> Iterator[dict[str, Any]]:
    """Install a new `__main__` for a `with` block, and yield its globals."""
    module = ModuleType("__main__")
    module.__file__ = file
    saved, sys.modules["__main__"] = sys.modules["__main__"], module
    try:
        yield vars(module)
    finally:
        sys.modules["__main__"] = saved


def run_as_main(source: bytes, file: str) -> None:
    with main_module(file) as scope:
        exec(compile(source, file, "exec", dont_inherit=True), scope)
