"""A cached result depends on this installation of Hisui, as well as on the program."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from hisui import _core
from vsoc.support.cache import key_of


def native_folder() -> Path:
    """Return where the headers and the runtime's archive are installed: beside the extension."""
    return Path(_core.__file__).with_name("native")


@cache
def build_identity() -> str:
    """Return a key that changes with any of our own files that a kernel depends on."""
    files = [
        _core.__file__,
        *_files_below(native_folder(), ".h"),
        *_files_below(Path(__file__).parents[1], ".py"),
    ]
    statuses = map(os.stat, sorted(files))
    return key_of([(each.st_size, each.st_mtime_ns) for each in statuses])


def _files_below(root: Path, suffix: str) -> Iterator[str]:
    """Yield their paths. `Path.rglob` would cost every process several milliseconds more."""
    for folder, below, names in os.walk(root):
        below[:] = [each for each in below if each != "__pycache__"]
        yield from (f"{folder}/{each}" for each in names if each.endswith(suffix))
