"""This module shows progress bars, and leaves pipes and files alone."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def with_progress(items: Iterable[T], title: str, count: Callable[[], int | None]) -> Iterable[T]:
    """Return the items, with a bar if standard error is a terminal. Only then is `count` run."""
    if not sys.stderr or not sys.stderr.isatty():
        return items

    from rich.console import Console
    from rich.progress import track

    return track(items, title, count(), console=Console(stderr=True), transient=True)
