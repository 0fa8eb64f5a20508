"""This module writes tables as CSV files that are safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
import numbers
import re
import sys
from collections.abc import Iterable

import numpy as np

from vsoc.support.files import PathLike, replacing

# Some spreadsheets trim spaces first, and East Asian ones also take the full-width signs.
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def write_csv(path: PathLike, rows: Iterable[Iterable[object]]) -> None:
    """Write rows, marking text that would be a formula with an apostrophe. Raises FileError."""
    text = io.StringIO()
    with np.printoptions(threshold=sys.maxsize):  # an array inside a list is not cut short
        csv.writer(text).writerows(map(_cell, row) for row in rows)
    with replacing(path) as file:
        file.write(text.getvalue().encode(errors="backslashreplace"))


def _cell(value: object) -> str:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    text = "" if value is None else str(value)
    is_number = isinstance(value, numbers.Number) or _NUMBER.fullmatch(text)
    return f"'{text}" if _FORMULA.match(text) and not is_number else text
