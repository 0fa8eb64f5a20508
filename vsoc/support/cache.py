"""This module keeps a bounded cache of files, which is safe between processes.

An entry appears by an atomic rename, and carries a digest of its content, so a damaged one is seen
and made again. Trailing bytes do not disturb a shared library, so entries can be loaded in place.
Entries are code that we run, so they lie only where no other user can change them.
"""

from __future__ import annotations

import atexit
import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from vsoc.support.files import no_scratch_space, scratch_folder
from vsoc.support.private import is_private, is_private_folder, make_private_folder
from vsoc.support.temporary import temporary

MAX_BYTES = 256 << 20
_DIGEST_BYTES = 32
_DRAFT_SECONDS = 3600  # after which its writer must have been killed
_PREFIX = "vsoc-"
_OUR_FILES = re.compile(rf"{_PREFIX}[0-9a-f]{{40}}(\.(so|o|jsonl?|bin|cut|part))?")
"""The folder is the user's choice and may hold anything, so no other name is ever deleted."""

_temporary_folders: list[Path] = []


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:40]


def path_in(folder: Path, name: str) -> Path:
    """Return an entry's path. A file there counts towards the limit; the oldest is deleted."""
    return folder / f"{_PREFIX}{name}"


def name_of(entry: Path) -> str:
    """Return the name by which `find` gives this file."""
    return entry.name.removeprefix(_PREFIX)


# ---- Folders ----


def folders() -> list[Path]:
    """Return where the cache may lie, best first. Others may be able to write to these."""
    return list(_candidates())


def _candidates() -> Iterator[Path]:
    if chosen := os.environ.get("VSOC_CACHE"):
        yield Path(chosen).absolute()
    import platformdirs

    yield platformdirs.user_cache_path("vsoc").absolute()


def lasting_folder() -> Path | None:
    """Return the first folder that is private. In a shared one, each user has a subfolder."""
    for folder in _candidates():
        real = Path(os.path.realpath(folder))
        for each in (real, real / f"{_PREFIX}{os.geteuid()}"):
            if is_private_folder(each):
                return each
    return None


def _temporary_folder() -> Path:
    """Return a folder that stands in for the lasting one until the process ends."""
    if not _temporary_folders or not _temporary_folders[-1].exists():  # a parent's ends with it
        stack = ExitStack()
        _temporary_folders.append(stack.enter_context(scratch_folder()))
        atexit.register(stack.close)
    return _temporary_folders[-1]


# ---- Entries ----


def find(name: str) -> tuple[Path, bytes] | None:
    """Return the entry's file and content, if it is there, whole and this user's own."""
    for folder in filter(None, (lasting_folder(), *_temporary_folders)):
        path = path_in(folder, name)
        with suppress(OSError):
            if not is_private(path.lstat()) or path.is_symlink():
                continue
            data = path.read_bytes()
            content = data[:-_DIGEST_BYTES]
            if hashlib.sha256(content).digest() == data[-_DIGEST_BYTES:]:
                with suppress(OSError):
                    os.utime(path)  # the oldest go first
                return path, content
    return None


def store(name: str, content: bytes) -> Path:
    """Add an entry and return its file, which is temporary if the cache cannot be written."""
    if folder := lasting_folder():
        with suppress(OSError):
            make_private_folder(folder)
            if is_private_folder(folder):  # someone else may have made it just before us
                return _store_in(folder, name, content)
    try:
        return _store_in(_temporary_folder(), name, content)
    except OSError as error:
        raise no_scratch_space(error) from None


def _store_in(folder: Path, name: str, content: bytes) -> Path:
    _trim(folder, MAX_BYTES - len(content))
    with temporary(folder / f"{_PREFIX}{os.urandom(20).hex()}.part") as draft:
        # Executable before the rename, or another process could run what is not yet a program.
        with os.fdopen(os.open(draft, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o755), "wb") as file:
            file.write(content + hashlib.sha256(content).digest())
        return draft.replace(path_in(folder, name))


def _trim(folder: Path, limit: int) -> None:
    """Delete abandoned drafts, and the oldest entries until the rest fit in `limit` bytes."""
    entries = []
    for path in folder.iterdir():
        if _OUR_FILES.fullmatch(path.name):
            with suppress(OSError):
                status = path.lstat()
                if path.suffix != ".part":
                    entries.append((status.st_mtime, status.st_size, path))
                elif status.st_mtime < time.time() - _DRAFT_SECONDS:
                    path.unlink()
    total = sum(size for _, size, _ in entries)
    for _, size, path in sorted(entries):
        if total > limit:
            path.unlink(missing_ok=True)
            total -= size
