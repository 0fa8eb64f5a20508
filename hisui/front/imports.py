"""The files that a program imports. Each is read once, so all steps see one and the same text."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hisui.front import library
from vsoc.support.cache import key_of
from vsoc.support.files import FileError, read_text


class Imported(NamedTuple):
    text: str
    path: str
    """Absolute, and without links; or what stands for the standard library."""


class Imports:
    """The imported files of one program, each read when it is first asked for."""

    def __init__(self, files: Iterable[tuple[str, Imported]] = ()) -> None:
        self.files = dict(files)
        """By the name under which an import looked for each, in the order of the imports."""

    def read(self, name: str) -> Imported:
        """Return a file, or the standard library for its name where no file has that."""
        if name not in self.files:
            path = Path(name)
            if path.name == library.NAME and not os.path.isfile(path):  # noqa: PTH113 (never raises)
                self.files[name] = Imported(library.read(), library.PATH)
            else:
                self.files[name] = Imported(read_text(name), str(path.resolve()))
        return self.files[name]

    def digests(self) -> dict[str, str]:
        """Return a key for each file, which changes with its text and its real path."""
        return {name: key_of(*file) for name, file in self.files.items()}

    def match(self, digests: dict[str, str]) -> bool:
        """Read what an earlier parse of the program imported, up to the first file that differs."""
        try:
            return all(key_of(*self.read(name)) == digest for name, digest in digests.items())
        except FileError:
            return False
