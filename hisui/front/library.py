"""The text of the standard library.

The library's files are read as one text, which is then treated like an imported file's: it is part
of cache keys, and travels in pickles. The text is cut into functions without the parser, so that a
program pays only for parsing those that it uses. That relies on the files' layout: a function
follows its comment, starts in the first column, and ends with a brace there. A function whose name
starts with `_` is private.
"""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import NamedTuple

NAME = "std"
"""What a program imports."""
PATH = "<std>"
"""Stands for the library among the paths of a program's imports."""
FOLDER = Path(__file__).resolve().parents[1] / NAME

_FILE_MARK = "\f"
_FUNCTION = re.compile(
    r"^(?P<comment>(?://.*\n)+)"
    r"(?P<code>(?P<header>\([^{]*?> (?P<name>\w+) >[^{]*) \{\n(?s:.*?)^\})",
    re.MULTILINE,
)


class Entry(NamedTuple):
    """One function of the library, as text."""

    file: str
    source: str
    """Its code, after as many empty lines as put it at its place in the file."""
    header: str
    comment: str


@functools.cache
def read() -> str:
    """Return all files as one text, in which each follows a mark and its name."""
    files = sorted(FOLDER.glob("*.hsi"))
    return "".join(f"{_FILE_MARK}{each.name}\n{each.read_text('utf-8')}" for each in files)


@functools.cache
def entries(text: str) -> dict[str, Entry]:
    """Return the functions in such a text by name, with the private ones."""
    found = {}
    for part in text.split(_FILE_MARK)[1:]:
        name, _, code = part.partition("\n")
        for match in _FUNCTION.finditer(code):
            source = "\n" * code.count("\n", 0, match.start("code")) + match["code"]
            comment = re.sub(r"(?m)^// ?", "", match["comment"]).strip()
            header = " ".join(match["header"].split())
            found[match["name"]] = Entry(str(FOLDER / name), source, header, comment)
    return found


def is_public(name: str) -> bool:
    return not name.startswith("_")


def public_names() -> list[str]:
    return list(filter(is_public, entries(read())))


def holds(file: str) -> bool:
    """Tell whether that file is one of the library's own, which may call its private functions."""
    return Path(file).resolve().parent == FOLDER
