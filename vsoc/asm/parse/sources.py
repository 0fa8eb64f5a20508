"""The source files of a run are found, read once, and known to be the user's or ours."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from vsoc.asm.parse import syntax
from vsoc.asm.parse.syntax import AssemblyError
from vsoc.support.diagnostics import did_you_mean
from vsoc.support.files import MAX_TEXT_BYTES, check_length, read_bytes, read_text
from vsoc.support.properties import cached_property

LIBRARY_SUFFIX = ".vlib"
_MAX_BYTES = 256 << 20  # of data, or of an exported library
Use = Literal["import", "include", "incbin"]


@dataclass(eq=False)
class Source:
    """A source is one text or data file, or a text that is no file of its own."""

    name: str
    """The name that messages and spans give it."""
    text: str = ""
    data: bytes = b""
    path: Path | None = None
    """The resolved path, or None for a text that is no file of its own."""
    is_shipped: bool = False
    links: dict[str, Source] = field(default_factory=dict)
    """What its directives have found, by use and name."""
    library: Any = None
    """What an exported library knows of it beforehand: a `vlib.Contents`."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode(errors="backslashreplace")).hexdigest()

    @cached_property
    def lines(self) -> list[str]:
        return syntax.normalised(self.text).split("\n")

    @cached_property
    def sections(self) -> list[syntax.Section | syntax.Statement]:
        return syntax.parse(self.text, self.name)

    @cached_property
    def block(self) -> syntax.Block:
        """Its content, if it has no sections."""
        return syntax.parse_block(self.text, self.name)


class Sources:
    """This finds the sources of one run, and keeps those that it has read."""

    def __init__(
        self,
        search: Sequence[Path],
        shipped: Sequence[Path],
        open_library: Callable[[Source], Source],
    ) -> None:
        self.by_name: dict[str, Source] = {}
        self._search = search
        self._shipped = [folder.resolve() for folder in shipped]
        self._open_library = open_library
        self._opened: dict[tuple[Use, Path, Path], Source] = {}

    def add(self, text: str, file: str) -> Source:
        check_length(text, file, MAX_TEXT_BYTES)
        path = Path(file).resolve() if _is_file(Path(file)) else None
        self.by_name[file] = Source(file, text, path=path)
        return self.by_name[file]

    def find(self, use: Use, name: str, user: Source) -> Source:
        """Look beside the file that asks, then in the search folders, and then among ours."""
        link = f"{use} {name}"
        if link not in user.links:
            user.links[link] = self._open(use, self._locate(use, name, user))
        source = user.links[link]
        self.by_name[source.name] = source
        return source

    def paths(self) -> list[Path]:
        """Return the paths of all files that were read."""
        main = (source.path for source in self.by_name.values() if source.path)
        return [*main, *(path for _, path, _ in self._opened)]

    def shipped(self, name: str) -> Source:
        """Return the standard library with this file name."""
        for folder in self._shipped:
            if name in (path.name for path in folder.iterdir()):
                return self._open("import", folder / name)
        raise AssemblyError(f"it needs the standard library '{name}', which this vsoc lacks")

    def _locate(self, use: Use, name: str, user: Source) -> Path:
        """Return the path that a directive's name stands for, or raise AssemblyError."""
        names = [name]
        if use == "import" and not name.endswith(LIBRARY_SUFFIX):
            names = [f"{name.removesuffix('.asm')}.asm", f"{name}{LIBRARY_SUFFIX}"]
        beside = [Path(user.name).parent] if user.path else []
        folders = [*beside, *self._search, *self._shipped]
        places = [Path()] if Path(name).is_absolute() else folders
        for path in (folder / each for folder in places for each in names):
            if _is_file(path):
                return path
        if use != "import":
            looked = ", ".join(f"'{folder}'" for folder in (*beside, *self._search))
            advice = f"it is not in {looked}" if looked else "give its whole path"
            raise AssemblyError(f"there is no file '{name}'", hint=advice)
        known = sorted(path.stem for folder in self._shipped for path in folder.glob("*.asm"))
        near = (path.stem for folder in folders for path in folder.glob("*.asm"))
        standard = f"the standard ones are {', '.join(known)}" if known else None
        hint = did_you_mean(name, near) or standard
        raise AssemblyError(f"there is no library '{name}'", hint=hint)

    def _open(self, use: Use, found: Path) -> Source:
        """Read a file once for each use, and unpack it if it is a library."""
        path = found.resolve()
        key = use, path, found.parent.resolve()  # what it includes is found beside each link to it
        if key not in self._opened:
            source = Source(str(found), path=path, is_shipped=path.parent in self._shipped)
            if use == "incbin":
                source.name, source.data = f"<bytes of {found}>", read_bytes(found, _MAX_BYTES)
            elif use == "import" and found.suffix == LIBRARY_SUFFIX:  # its checksum finds damage
                source.text = read_bytes(found, _MAX_BYTES).decode("utf-8-sig", "replace")
            else:
                source.text = read_text(found)
            if use == "import" and (source.is_shipped or found.suffix == LIBRARY_SUFFIX):
                source = self._open_library(source)
            self._opened[key] = source
        return self._opened[key]


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # such as a name that is too long
        return False
