"""A cached result depends on this installation of Hisui, as well as on the program."""

from __future__ import annotations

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
        Path(_core.__file__),
        *native_folder().rglob("*.h"),
        *Path(__file__).parents[1].rglob("*.py"),
    ]
    return key_of(
        [(each.name, (status := each.stat()).st_size, status.st_mtime_ns) for each in sorted(files)]
    )
