"""How a SMIL call fails: by a message and a code, or for wrong arguments by an exception."""

from __future__ import annotations

import operator
import sys
import warnings
from pathlib import Path
from typing import Any

from vsoc.support.diagnostics import Error

RES_OK = 1
RES_ERR = -100
RES_ERR_BAD_ALLOCATION = -99
RES_ERR_BAD_SIZE = -98
RES_ERR_IO = -97
RES_ERR_NOT_IMPLEMENTED = -96

CONVERSIONS = "`copy` converts an image and keeps its values; `cast` rescales them"
NUMBER_COMPARED = (
    "smil: `==` and `!=` with a number give one bool, as in SMIL; for an image use "
    "equ(a, value, out) or diff(a, value, out)"
)


class ArgumentError(Error, TypeError):
    """A call has arguments of the wrong kind."""


class RangeError(ArgumentError, OverflowError):
    """A number is out of range. SMIL raises either base, depending on the function."""


class MissingError(Error, NotImplementedError):
    """A part of SMIL that we lack."""


class Failure(Error, ValueError):
    """Becomes a message and a code, in the calls whose result can be a code."""

    code = RES_ERR


class SizeFailure(Failure):
    code = RES_ERR_BAD_SIZE


def report(function: str, message: object, code: int = RES_ERR) -> int:
    print(f"smil.{function}: error: {message}", file=sys.stderr)
    return code


def warn(message: str) -> None:
    """Of what SMIL does too, but hardly anyone wants. It names the script's line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def whole_number(value: Any, low: int, high: int, what: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{what} must be an int, not {type(value).__name__}") from None
    if not low <= number <= high:
        raise RangeError(f"{what} must be between {low} and {high}, but is {number}")
    return number
