"""Keeps Python's cycle collector from slowing a compiler down.

A compiler makes many small objects that live until it ends. Each few hundred would start a
collection, and some of those go through all the objects of the user's program too.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 200_003  # no round number, so that it is not the user's own


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Raise the collector's threshold for a while. Of nested uses, the outermost restores it."""
    usual = gc.get_threshold()[0]
    if not 0 < usual < _OBJECTS_BETWEEN_COLLECTIONS:
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        if gc.get_threshold()[0] == _OBJECTS_BETWEEN_COLLECTIONS:
            gc.set_threshold(usual)
