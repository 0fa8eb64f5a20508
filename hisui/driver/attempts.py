"""A kernel that assumes small sizes and numbers, with the ones that take over if a guard fails."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from hisui.driver.target import Kernel
from hisui.errors import GUARD_FAILED, RunError


class Attempts:
    """Runs a function's attempts in turn. A kernel changes no input, so a call can start again."""

    def __init__(self, first: Kernel, next_attempt: Callable[[], Kernel]) -> None:
        self.outputs, self.streams = first.outputs, first.streams
        self._first, self._next = first, next_attempt

    def call(self, arguments: tuple[Any, ...], destinations: tuple[Any, ...] = (), /) -> list[Any]:
        try:
            return self._first.call(arguments, destinations)
        except RunError as error:
            if not _is_guard(error):
                raise
        return self._next().call(arguments, destinations)

    def call_many(self, calls: list[tuple[Any, ...]]) -> list[list[Any]]:
        try:
            return self._first.call_many(calls)
        except RunError as error:
            if not _is_guard(error):
                raise
        return self._next().call_many(calls)


def _is_guard(error: RunError) -> bool:
    return error.diagnostics[0].message == GUARD_FAILED
