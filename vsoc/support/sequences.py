"""This module lists the images of a folder or a pattern, in the order of their numbers."""

from __future__ import annotations

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from vsoc.support.files import FileError, PathLike, as_path, reason
from vsoc.support.images import is_image_content, is_image_name

_NUMBER = re.compile(r"([-+\N{MINUS SIGN}]?)(\d+(?:[.,]\d+)*)(e[-+]\d{1,3}(?!\d))?", re.IGNORECASE)


def sequence_files(path: PathLike) -> list[Path] | None:
    """List the images of a folder or a pattern, or return None for a file. Raises FileError."""
    if as_path(path).is_dir():
        files = images_in(Path(path))
    elif not os.path.lexists(path) and re.search(r"[*?\[]", os.fspath(path)):
        matches = matching_files(path)
        files = in_number_order(list(filter(_is_image, matches)) or matches)
    else:
        return None
    if not files:
        raise FileError(f"there are no images in '{path}'")
    return files


def matching_files(pattern: PathLike) -> list[Path]:
    matches = map(Path, glob.glob(os.fspath(pattern), recursive=True))  # noqa: PTH207
    return [each for each in matches if not each.is_dir()]


def images_in(folder: Path) -> list[Path]:
    """List a folder's images in order. Refused formats count, so that none is lost in silence."""
    try:
        files = [each for each in folder.iterdir() if not (each.is_dir() or _is_hidden(each))]
    except OSError as error:
        raise FileError(f"cannot read the folder '{folder}': {reason(error)}") from None
    return in_number_order(list(filter(_is_image, files)) or filter(is_image_content, files))


def _is_hidden(file: Path) -> bool:
    return file.name.startswith(".") and not (file.stem[1:].isdigit() and is_image_name(file))


def _is_image(file: Path) -> bool:
    """Judge by the extension, so that `a.png.bak` is no image, or by content for `frame.001`."""
    return is_image_name(file) or (not _has_extension(file) and is_image_content(file))


def _has_extension(file: Path) -> bool:
    return bool(file.suffix) and not file.suffix[1].isdigit()


class _Number(NamedTuple):
    prefix: str
    """The name up to here, without its numbers. Names with the same prefix number one thing."""
    text: str
    """What stands between the number before and this one."""
    sign: str
    parts: list[str]
    """The digits between points or commas."""
    exponent: str


def in_number_order(files: Iterable[Path]) -> list[Path]:
    """Sort files, comparing their names as text and the numbers in them by their values.

    One name cannot tell whether `z-1` is negative or `1.10` a fraction, but the others can: the
    first is if some `z` is followed by no dash, and the second is not beside a shorter `1.9`.
    """
    names = {file: _split(file) for file in files}
    by_prefix: defaultdict[str, list[_Number]] = defaultdict(list)
    for numbers, _ in names.values():
        for number in numbers:
            by_prefix[number.prefix].append(number)
    signed = {prefix for prefix, numbers in by_prefix.items() if _are_signed(numbers)}
    counted = {prefix for prefix, numbers in by_prefix.items() if _are_counters(numbers)}

    def key(file: Path) -> tuple[list[tuple[str, list[Decimal]]], str]:
        numbers, rest = names[file]
        values = [
            (each.text, _value(each, each.prefix in signed, each.prefix in counted))
            for each in numbers
        ]
        return [*values, (rest, [])], str(file)

    return sorted(names, key=key)


def _split(file: Path) -> tuple[list[_Number], str]:
    """Return the numbers of a name, and the text after the last, without the extension."""
    name = str(file).removesuffix(file.suffix if _has_extension(file) else "")
    name = re.sub(r"(?<![^/])(-?)\.(?=\d[^/]*$)", r"\g<1>0.", name)  # `.5` is `0.5`
    numbers, prefix, end = [], "", 0
    for found in _NUMBER.finditer(name):
        text, end = name[end : found.start()], found.end()
        prefix += f"{text}\0"
        numbers.append(_Number(prefix, text, found[1], re.split("[.,]", found[2]), found[3] or ""))
    return numbers, name[end:]


def _are_signed(numbers: list[_Number]) -> bool:
    """Return whether the dashes before these numbers are signs.

    A dash after a digit, as in a date, is no sign, nor is one that all have after a word.
    """
    prefix, text = numbers[0][:2]
    if not text and prefix != "\0":
        return False
    if any(each.sign != "-" for each in numbers):
        return True
    has_zero = any(not int("".join(each.parts)) for each in numbers)
    return not has_zero and (not text or text[-1] in "/_ =([-")


def _are_counters(numbers: list[_Number]) -> bool:
    """Return whether the parts of these numbers count on their own, and are no fractions.

    Whoever writes fractions at several lengths does not end the longer ones with a zero.
    """
    if any(len(each.parts) > 2 for each in numbers):
        return True
    fractions = [each.parts[1] for each in numbers if len(each.parts) == 2]
    shortest = min(map(len, fractions), default=0)
    return any(len(each) > shortest and each.endswith("0") for each in fractions)


def _value(number: _Number, is_signed: bool, is_counted: bool) -> list[Decimal]:
    sign = "-" if is_signed and number.sign not in ("", "+") else ""
    parts = number.parts if is_counted else [".".join(number.parts) + number.exponent]
    return [Decimal(sign + each) for each in parts]
