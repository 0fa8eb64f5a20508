"""This module decides which image of one folder belongs to which of another."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vsoc.support.files import FileError
from vsoc.support.sequences import sequence_files

_WORD = re.compile(r"(\d+)|[^\W\d_]+")
_LETTER = re.compile(r"(\d+)|[^\W\d_]")
_SHOWN_NAMES = 5


class Folder(NamedTuple):
    """This is a folder or a pattern as the user wrote it, with its files in order."""

    title: str
    files: Sequence[Path]
    names: Sequence[Path]
    """Each file's path within the folder."""


def partners(first: Folder, second: Folder) -> list[int]:
    """Return, for each file of the first folder, the index of its partner in the second.

    Files go by their names, or by what tells them from the rest of their folder, as the 7 of
    left_7.png and right_7.png does. Only names that have nothing in common go by order. Raises
    FileError where some match and others do not: by order, one missing file would shift the rest.
    """
    # Two ranges of one folder, such as each frame and the next, are shifted on purpose.
    are_ranges = not set(first.files).isdisjoint(second.files)
    for keys_of in () if are_ranges else _KEYS:
        ours, theirs = (_numbered(keys_of(each.names)) for each in (first, second))
        if ours.keys() == theirs.keys():
            return [theirs[key] for key in ours]
        if keys_of is not _whole_names and not ours.keys().isdisjoint(theirs):
            odd = [first.files[index] for key, index in ours.items() if key not in theirs]
            odd += [second.files[index] for key, index in theirs.items() if key not in ours]
            raise _mismatch(first, second, odd)
    if len(first.files) != len(second.files):
        counts = ", ".join(f"'{each.title}' has {len(each.files)}" for each in (first, second))
        raise FileError(f"the images cannot be paired: {counts}")
    return list(range(len(first.files)))


def check_in_step(first: Path, second: Path) -> None:
    """Raise FileError if two streams are folders whose files, taken in order, are no partners."""
    ours, theirs = (sequence_files(each) or [] for each in (first, second))
    if not (count := min(len(ours), len(theirs))):  # one stream may go on after the other
        return
    folders = (
        Folder(str(title), files[:count], [Path(each.name) for each in files[:count]])
        for title, files in ((first, ours), (second, theirs))
    )
    for index, partner in enumerate(partners(*folders)):
        if partner != index:
            raise FileError(
                f"'{ours[index]}' belongs to '{theirs[partner]}', "
                f"but their order would pair it with '{theirs[index]}'",
                hint="number the frames of both folders alike",
            )


def _whole_names(names: Sequence[Path]) -> Sequence[Hashable]:
    return names


def _stems(names: Sequence[Path]) -> Sequence[str]:
    """Return the names without their extensions; the end of `frame.001` is none."""
    return [str(each if each.suffix[1:].isdigit() else each.with_suffix("")) for each in names]


def _varying_words(
    names: Sequence[Path], ends: Sequence[int] = (0, -1), words: re.Pattern[str] = _WORD
) -> Sequence[tuple[int | str, ...]]:
    """Return the words and numbers of each name, without those that all begin or end with."""
    rows = [
        tuple(int(word[0]) if word[1] else word[0].casefold() for word in words.finditer(stem))
        for stem in _stems(names)
    ]
    for end in ends:
        while all(rows) and len({row[end] for row in rows}) == 1:
            rows = [row[:-1] if end else row[1:] for row in rows]
    return rows


def _counters(names: Sequence[Path]) -> Sequence[Hashable]:
    """Return the first number that differs in every name, as the 7 of left_7_120001.png may."""
    numbers = ([each for each in row if isinstance(each, int)] for row in _varying_words(names))
    columns = (each for each in zip(*numbers, strict=False) if len(set(each)) == len(names))
    return next(columns, None) or [object() for _ in names]


_KEYS: Sequence[Callable[[Sequence[Path]], Sequence[Hashable]]] = (
    _whole_names,
    _stems,
    _varying_words,
    partial(_varying_words, ends=[-1]),  # all the names of just one folder may begin alike
    partial(_varying_words, ends=[0]),
    _counters,
    # A word may be joined to the name, as in catmask.png.
    *(partial(_varying_words, ends=ends, words=_LETTER) for ends in ([0, -1], [-1], [0])),
)


def _numbered(keys: Sequence[Hashable]) -> dict[Hashable, int]:
    """Return the index of each key. One that repeats is told apart by its count."""
    seen: Counter[Hashable] = Counter()
    indices: dict[Hashable, int] = {}
    for index, key in enumerate(keys):
        indices[key, seen[key]] = index
        seen[key] += 1
    return indices


def _mismatch(first: Folder, second: Folder, odd: Sequence[Path]) -> FileError:
    shown = ", ".join(f"'{each}'" for each in odd[:_SHOWN_NAMES])
    if len(odd) > _SHOWN_NAMES:
        shown += f" and {len(odd) - _SHOWN_NAMES:,} more"
    return FileError(
        f"the images of '{first.title}' and '{second.title}' cannot be paired: "
        f"their names match only in part, and there is no partner for {shown}",
        hint="add the missing images, or leave these out with a pattern",
    )
