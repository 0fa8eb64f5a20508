"""This module reads users' files with clear errors, and writes files whole or not at all."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from vsoc.support.diagnostics import Error, Span
from vsoc.support.drafts import draft_of, is_stream
from vsoc.support.private import temporary_root
from vsoc.support.temporary import temporary, unique_name

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 32 << 20


class FileError(Error):
    """A file cannot be read or written."""


class ClosedPipeError(FileError):
    """A reader such as `head` has had enough, which a command does not report."""


def reason(error: Exception) -> str:
    """Return a system's or a decoder's complaint, without the path that it may repeat."""
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return str(getattr(error, "strerror", None) or error) or type(error).__name__


def as_path(path: object) -> Path:
    """Turn a user's argument into a path. Raises FileError."""
    name = path.__fspath__() if isinstance(path, os.PathLike) else path
    if not isinstance(name, str):
        raise FileError(f"a file's path is a string or a Path, not {type(name).__name__}")
    if "\0" in name:
        raise FileError(f"a file's path cannot hold a null character, as {name[:200]!r} does")
    return Path(name)


def suffix_of(path: PathLike) -> str:
    return as_path(path).suffix.lower()


def is_nameless_stream(path: PathLike) -> bool:
    """Return whether this is a pipe or the like, with no extension to choose its format."""
    return not suffix_of(path) and is_stream(as_path(path))


def format_of(path: PathLike, usual: str) -> str:
    """Return an output's extension, or the usual one if it is a name like /dev/stdout."""
    return usual if is_nameless_stream(path) else suffix_of(path)


def read_bytes(path: PathLike, limit: int | None = None) -> bytes:
    try:
        with as_path(path).open("rb") as file:
            data = file.read(-1 if limit is None else limit + 1)
    except (OSError, ValueError, MemoryError) as error:
        raise FileError(f"cannot read '{path}': {reason(error)}") from None
    if limit is not None:
        check_length(data, path, limit)
    return data


def check_length(content: str | bytes, name: PathLike, limit: int) -> None:
    if len(content) > limit:
        size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise FileError(f"'{name}' is longer than the limit of {size}")


def read_text(path: PathLike, limit: int = MAX_TEXT_BYTES) -> str:
    return decode_text(read_bytes(path, limit), path)


def decode_text(data: bytes, path: PathLike) -> str:
    """Decode a source, with Unix line ends. It is UTF-8 unless a byte-order mark says UTF-16."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise FileError(
            f"this line is not valid {'UTF-16' if wide else 'UTF-8'}",
            Span(str(path), data.count(b"\n", 0, error.start) + 1, text=""),
            hint="save the file as UTF-8",
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(
    path: PathLike, *, executable: bool = False, streaming: bool = False
) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block ends without an exception.

    The file can seek, and a library can open it again by its `name`. An older file's permissions
    are kept, and a link stays a link. A pipe or /dev/stdout gets the content at the end; with
    `streaming` a pipe gets it as it is written, and the file then cannot seek.
    """
    try:
        with draft_of(as_path(path), executable=executable, streaming=streaming) as file:
            yield file
    except BrokenPipeError:
        raise ClosedPipeError(f"cannot write '{path}': its reader has closed the pipe") from None
    except OSError as error:
        raise FileError(f"cannot write '{path}': {reason(error)}") from None


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Make a temporary folder. Failing to write there, as on a full disk, is a FileError."""
    try:
        with temporary(temporary_root() / f"vsoc-{unique_name()}") as folder:
            folder.mkdir(0o700)
            yield folder
    except OSError as error:
        raise no_scratch_space(error) from None


def no_scratch_space(error: OSError) -> FileError:
    return FileError(
        f"cannot write a temporary file: {reason(error)}",
        hint="make room, or name another folder in TMPDIR",
    )


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"cannot make the folder '{folder}': {reason(error)}") from None


def write_together(folder: Path | None, files: Mapping[Path, bytes]) -> None:
    """Make the folder, and then the files, of which none appears until all are written."""
    if folder:
        make_folder(folder)
    with ExitStack() as stack:
        for path, content in files.items():
            file = stack.enter_context(replacing(path))
            file.write(content)
            file.flush()
