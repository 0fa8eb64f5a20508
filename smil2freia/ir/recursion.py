"""Room on Python's stack for the compiler's recursive walks."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

_MAX_STACK_DEPTH = 12_000


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Raise the recursion limit, since a chain of `elif` or of operators is a deep tree."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _MAX_STACK_DEPTH))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
