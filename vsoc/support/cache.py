"""A bounded cache of files, safe between processes.

An entry appears by an atomic rename, and carries a digest of its content, so a damaged one is seen
and made again. Trailing bytes do not disturb a shared library, so entries can be loaded in place.
"""

from __future__ import annotations

import atexit
import hashlib
import os
import re
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from vsoc.support.files import DRAFT_SUFFIX, FileError, no_scratch_space, replacing

MAX_BYTES = 256 << 20
_DIGEST_BYTES = 32
_DRAFT_SECONDS = 3600  # after which its writer must have been killed


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:40]


def folders() -> list[Path]:
    """Where entries are looked for; the later ones stand in if the first cannot be written."""
    chosen = os.environ.get("VSOC_CACHE")
    if not chosen:
        import platformdirs

        chosen = platformdirs.user_cache_dir("vsoc")
    spare = [_private_folder()] if _private_folder.cache_info().currsize else []
    return [Path(chosen).absolute(), *spare]


@cache
def _private_folder() -> Path:
    import shutil
    import tempfile

    try:
        folder, owner = tempfile.mkdtemp(prefix="vsoc-"), os.getpid()
    except OSError as error:
        raise no_scratch_space(error) from None

    @atexit.register
    def remove() -> None:
        if os.getpid() == owner:  # not in a child of fork
            shutil.rmtree(folder, ignore_errors=True)

    return Path(folder)


def find(name: str) -> tuple[Path, bytes] | None:
    """The entry's file and content, if it is there and whole."""
    for path in (folder / name for folder in folders()):
        with suppress(OSError):
            data = path.read_bytes()
            content = data[:-_DIGEST_BYTES]
            if hashlib.sha256(content).digest() == data[-_DIGEST_BYTES:]:
                with suppress(OSError):
                    os.utime(path)  # the oldest go first
                return path, content
    return None


def store(name: str, content: bytes) -> Path:
    try:
        return _store_in(folders()[0], name, content)
    except (OSError, FileError):
        return _store_in(_private_folder(), name, content)


def _store_in(folder: Path, name: str, content: bytes) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _trim(folder, MAX_BYTES - len(content))
    with replacing(folder / name) as file:
        # Before the rename, or another process could run an entry that is not yet a program.
        with suppress(OSError):
            os.fchmod(file.fileno(), os.fstat(file.fileno()).st_mode | 0o100)
        file.write(content + hashlib.sha256(content).digest())
    return folder / name


def _trim(folder: Path, limit: int) -> None:
    entries = []
    for path in folder.iterdir():
        # The folder is the user's choice, so touch only what is named as ours are.
        if len(path.stem) == len(key_of()) and not path.stem.strip("0123456789abcdef"):
            with suppress(OSError):
                status = path.stat()
                entries.append((status.st_mtime, status.st_size, path))
        elif re.fullmatch(rf"\.[0-9a-f]{{12}}\{DRAFT_SUFFIX}", path.name):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _DRAFT_SECONDS:
                    path.unlink()
    total = sum(size for _, size, _ in entries)
    for _, size, path in sorted(entries):
        if total > limit:
            path.unlink(missing_ok=True)
            total -= size
