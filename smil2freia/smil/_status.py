"""How a SMIL call fails: by a message and a code if the script looks at it, or by an exception."""

from __future__ import annotations

import sys
from typing import Any

from smil2freia.ops.status import RES_ERR, RES_ERR_IO, Failure
from smil2freia.smil._callers import is_result_ignored


def report(function: str, failure: Exception) -> int:
    """Print the failure and return its code. If nothing would look at the code, raise instead."""
    if is_result_ignored():
        raise Failure(f"{function}: {failure}") from None
    print(f"smil.{function}: error: {failure}", file=sys.stderr)
    return failure.code if isinstance(failure, Failure) else RES_ERR


def unless_ignored(function: str, result: Any) -> Any:
    """Return a compiled function's result, but raise if it is a failure that nothing looks at."""
    if type(result) is int and RES_ERR <= result <= RES_ERR_IO and is_result_ignored():
        raise Failure(f"{function}: a SMIL call has failed with the code {result}; see its message")
    return result
