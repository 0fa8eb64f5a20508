"""How a SMIL call fails: by a message and a code if the script looks at it, or by an exception."""

from __future__ import annotations

import operator
import sys
from typing import Any

from smil2freia.smil._callers import is_result_ignored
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
    """A part of SMIL that we lack."""


class Failure(Error, ValueError):
    """Becomes a message and a code, in a call whose status the script looks at."""

    code = RES_ERR


class SizeFailure(Failure):
    code = RES_ERR_BAD_SIZE


class FileFailure(Failure):
    code = RES_ERR_IO


class MemoryFailure(Failure):
    code = RES_ERR_BAD_ALLOCATION


def report(function: str, failure: Exception) -> int:
    """Print the failure and return its code. If nothing would look at the code, raise instead."""
    if is_result_ignored():
        raise Failure(f"{function}: {failure}") from None
    print(f"smil.{function}: error: {failure}", file=sys.stderr)
    return failure.code if isinstance(failure, Failure) else RES_ERR


def unless_ignored(function: str, result: Any) -> Any:
    """The result of a compiled function, which may hand on the code of a call that has failed."""
    if type(result) is int and RES_ERR <= result <= RES_ERR_IO and is_result_ignored():
        raise Failure(f"{function}: a SMIL call has failed with the code {result}; see its message")
    return result


def whole_number(value: Any, low: int, high: int, what: str) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{what} must be an int, not {type(value).__name__}") from None
    if not low <= number <= high:
        raise RangeError(f"{what} must be between {low} and {high}, but is {number}")
    return number
