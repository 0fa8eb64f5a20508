"""SMIL's status codes, and the exceptions that stand for them."""

from __future__ import annotations

import operator
from typing import Any

from vsoc.support.diagnostics import Error

RES_OK = 1
RES_ERR = -100
RES_ERR_BAD_ALLOCATION = -99
RES_ERR_BAD_SIZE = -98
RES_ERR_IO = -97
RES_ERR_NOT_IMPLEMENTED = -96

CONVERSIONS = "`copy` converts an image and keeps its values; `cast` rescales them"


class ArgumentError(Error, TypeError):
    """A call has arguments of the wrong kind."""


class RangeError(ArgumentError, OverflowError):
    """A number is out of range. SMIL raises either base, depending on the function."""


class MissingError(Error, NotImplementedError):
    """A script has used a part of SMIL that we lack."""


class Failure(Error, ValueError):
    """A call has failed. If the script looks at its status, this becomes a message and a code."""

    code = RES_ERR


class SizeFailure(Failure):
    code = RES_ERR_BAD_SIZE


class FileFailure(Failure):
    code = RES_ERR_IO


class MemoryFailure(Failure):
    code = RES_ERR_BAD_ALLOCATION


def whole_number(value: Any, low: int, high: int, what: str) -> int:
    """Return the value as an int between the bounds, or raise an error that calls it `what`."""
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{what} must be an int, not {type(value).__name__}") from None
    if not low <= number <= high:
        raise RangeError(f"{what} must be between {low} and {high}, but is {number}")
    return number
