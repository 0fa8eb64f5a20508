"""This module writes an output as a draft, and delivers it only when it is whole.

A regular file is replaced by a rename. A stream cannot be: that is a pipe, a device, or a file that
the shell has opened for us. It gets a copy of the draft. Everything here raises OSError.
"""

from __future__ import annotations

import errno
import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from vsoc.support.temporary import momentary, temporary, unique_name

_MAX_LINKS = 40
_ACCESS_LIST = "system.posix_acl_access"


def draft_of(path: Path, *, executable: bool, streaming: bool) -> AbstractContextManager[BinaryIO]:
    """Open a draft that is delivered to `path` if its `with` block ends without an exception."""
    if not is_stream(path):
        return _replacement(Path(os.path.realpath(path)), executable)
    if streaming and (path.is_fifo() or path.is_char_device()):
        return path.open("wb")
    return _copied_to_stream(path, executable)


# ---- Streams ----


def is_stream(path: Path) -> bool:
    """Return whether the path leads to something that is written to and never replaced."""
    try:
        mode = path.stat().st_mode
    except OSError:
        return False
    return not stat.S_ISDIR(mode) and (not stat.S_ISREG(mode) or _descriptor_of(path) is not None)


def is_open_as(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def _descriptor_of(path: Path) -> int | None:
    """Return the descriptor behind a name like /dev/stdout. Reopening it would undo a `>>`."""
    for descriptor in (1, 2):
        if is_open_as(path, descriptor):
            return descriptor
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextmanager
def _copied_to_stream(path: Path, executable: bool) -> Iterator[BinaryIO]:
    """Spool through a file: encoders seek, and a reader should get nothing of a failed run."""
    import shutil
    import tempfile

    descriptor = _descriptor_of(path)
    # Opened first, so that the reader of a FIFO sees its end even if we fail.
    with (
        open(path if descriptor is None else os.dup(descriptor), "wb") as stream,  # noqa: PTH123
        tempfile.TemporaryFile() as spool,
    ):
        with _writer(os.dup(spool.fileno()), f"/dev/fd/{spool.fileno()}") as file:
            yield file
        for text in (sys.__stdout__, sys.__stderr__):  # what was printed earlier comes first
            if text and not text.closed:
                text.flush()
        spool.seek(0)
        shutil.copyfileobj(spool, stream)
        if executable and path.is_file():
            _allow_execution(stream.fileno())


# ---- Regular files ----


@contextmanager
def _replacement(target: Path, executable: bool) -> Iterator[BinaryIO]:
    """Open a draft that replaces a regular file, and inherits its permissions."""
    try:
        old = target.stat()
    except FileNotFoundError:
        old = None
    if old and stat.S_ISDIR(old.st_mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR))
    with _draft_beside(target, 0o600 if old else 0o666) as file:
        yield file
        if old:
            _inherit_access(file.fileno(), target, old)
        if executable:
            _allow_execution(file.fileno())


def _draft_beside(target: Path, mode: int) -> AbstractContextManager[BinaryIO]:
    """Open a draft in the target's folder. On Linux it has no name, so it ends with the process."""
    if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return _unnamed_draft(target, os.open(target.parent, os.O_TMPFILE | os.O_RDWR, mode))
    return _named_draft(target, mode)


@contextmanager
def _unnamed_draft(target: Path, descriptor: int) -> Iterator[BinaryIO]:
    """Write to a file without a name, and link it as the target at the end."""
    handle = f"/proc/self/fd/{descriptor}"

    def link_as(name: Path) -> None:
        # Only with a descriptor, which the absolute path overrides, does os.link follow the handle.
        os.link(handle, name, src_dir_fd=descriptor)

    try:
        with _writer(os.dup(descriptor), handle) as file:
            yield file
        try:
            link_as(target)
        except FileExistsError:
            with momentary(_draft_name(target)) as draft:
                link_as(draft)
                draft.replace(target)
        except PermissionError:  # the file system, or a sandbox, allows no hard links
            _copy_into_place(descriptor, target)
    finally:
        os.close(descriptor)


def _copy_into_place(descriptor: int, target: Path) -> None:
    import shutil

    with _named_draft(target, 0o600) as file, io.FileIO(descriptor, closefd=False) as source:
        source.seek(0)
        shutil.copyfileobj(source, file)
        _inherit_access(file.fileno(), descriptor, os.fstat(descriptor))


@contextmanager
def _named_draft(target: Path, mode: int) -> Iterator[BinaryIO]:
    with temporary(_draft_name(target)) as draft:
        with _writer(os.open(draft, os.O_CREAT | os.O_EXCL | os.O_RDWR, mode), str(draft)) as file:
            yield file
        draft.replace(target)


def _draft_name(target: Path) -> Path:
    return target.parent / f".{unique_name()}.part"


def _writer(descriptor: int, name: str) -> BinaryIO:
    raw = io.FileIO(descriptor, "wb")
    raw.name = name
    return io.BufferedWriter(raw)


def _inherit_access(descriptor: int, model: Path | int, status: os.stat_result) -> None:
    """Give a draft the owner, the group and the permissions of another file, as far as we may."""
    mode = status.st_mode & 0o777
    with suppress(OSError):
        os.fchown(descriptor, -1, status.st_gid)
    if os.fstat(descriptor).st_gid != status.st_gid:  # our own group gains nothing
        mode &= ~0o070 | (mode & 0o007) << 3
    if sys.platform == "linux":
        with suppress(OSError):  # the folder's default list
            os.removexattr(descriptor, _ACCESS_LIST)
        with suppress(OSError):
            os.setxattr(descriptor, _ACCESS_LIST, os.getxattr(model, _ACCESS_LIST))
    with suppress(OSError):  # some file systems have no modes
        os.fchmod(descriptor, mode)
    with suppress(OSError):
        os.fchown(descriptor, status.st_uid, -1)


def _allow_execution(descriptor: int) -> None:
    mode = os.fstat(descriptor).st_mode
    with suppress(OSError):
        os.fchmod(descriptor, mode | (mode & 0o444) >> 2)
