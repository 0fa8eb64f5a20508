"""This module provides locks that a child of `fork` cannot hang on.

A child has only the thread that forked, so nobody there releases what the other threads held.
"""

from __future__ import annotations

import _thread
import os
import sys
import time
import weakref
from types import FrameType

from vsoc.support.diagnostics import Error

_PACKAGES = ("vsoc", "hisui", "smil2freia")
_MAX_IMPORT_SECONDS = 10  # an import may itself be waiting for the thread that forks


class ProcessLock:
    """This lock is free in a child. It guards what stays valid if a thread stops half-way.

    Write `with lock.own:`.
    """

    def __init__(self) -> None:
        self.own = _thread.RLock()
        _locks.add(self)

    def _after_fork(self) -> None:
        self.own = _thread.RLock()


class StateLock(_thread.RLock):  # type: ignore[misc]
    """This reentrant lock guards what a thread may leave half changed; a child then refuses it."""

    def __init__(self, owner: str) -> None:
        self._owner, self._is_lost = owner, False
        self.is_lent = False
        """Whether a thread is in the midst of its work, though it has let go of the lock."""
        _locks.add(self)

    def __new__(cls, owner: str) -> StateLock:
        return super().__new__(cls)

    def __enter__(self) -> bool:  # type: ignore[override]
        if self._is_lost:
            raise Error(
                f"another thread was using this {self._owner} when the process was forked",
                hint=f"create a {self._owner} in the child, or fork before that thread starts",
            )
        return self.acquire()

    def _after_fork(self) -> None:
        if not self.is_lent and self.acquire(blocking=False):
            self.release()
        else:
            self._is_lost = True


_locks: weakref.WeakSet[ProcessLock | StateLock] = weakref.WeakSet()


def _after_fork() -> None:
    for lock in _locks:
        lock._after_fork()


def _imports_for_us(frame: FrameType | None) -> bool:
    """Return whether a thread's stack shows an import that one of our packages began."""
    is_importing = False
    while frame:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if is_importing and package in _PACKAGES:
            return True
        is_importing |= frame.f_code.co_filename == "<frozen importlib._bootstrap>"
        frame = frame.f_back
    return False


def _wait_for_imports() -> None:
    """Let other threads finish importing our modules, which Python locks meanwhile."""
    me, deadline = _thread.get_ident(), time.monotonic() + _MAX_IMPORT_SECONDS
    while time.monotonic() < deadline and any(
        _imports_for_us(frame) for thread, frame in sys._current_frames().items() if thread != me
    ):
        time.sleep(0.001)


os.register_at_fork(before=_wait_for_imports, after_in_child=_after_fork)
