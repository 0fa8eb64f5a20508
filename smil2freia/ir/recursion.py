"""Room on Python's stack for the compiler's recursive walks."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from vsoc.support.forks import ProcessLock

_MAX_STACK_DEPTH = 12_000
_lock = ProcessLock()
_limits: list[int] = []
"""The limit that each open use has found. All threads share one, so only the last restores it."""


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Raise the recursion limit, since a chain of `elif` or of operators is a deep tree."""
    with _lock.own:
        _limits.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_limits[-1], _MAX_STACK_DEPTH))
    try:
        yield
    finally:
        with _lock.own:
            sys.setrecursionlimit(_limits.pop())
