"""Reading users' files with clear errors, and writing files whole or not at all."""

from __future__ import annotations

import codecs
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from vsoc.support.diagnostics import Error, Span

PathLike = str | os.PathLike[str]


class FileError(Error):
    """A file cannot be read or written."""


def reason(error: Exception) -> str:
    """An operating system's or a decoder's complaint, without the path that it may repeat."""
    return str(getattr(error, "strerror", None) or error or type(error).__name__)


def read_bytes(path: PathLike) -> bytes:
    try:
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        raise FileError(f"cannot read '{path}': {reason(error)}") from None


def read_text(path: PathLike) -> str:
    """A source file, with Unix line ends. It is UTF-8 unless a byte-order mark says UTF-16."""
    data = read_bytes(path)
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
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends without an exception."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{os.urandom(6).hex()}.part")
    try:
        if target.exists() and not target.is_file():  # a device or a pipe must stay what it is
            with target.open("wb") as file:
                yield file
            return
        try:
            with draft.open("xb") as file:
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"cannot write '{path}': {reason(error)}") from None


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
