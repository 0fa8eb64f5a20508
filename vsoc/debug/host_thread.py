"""The host thread runs host code that can be held in the middle of a run.

`acquire_img()` returns only with its frame, so a debugger runs it on a thread of its own. That
thread and the user's take turns: it sleeps wherever it would clock the chip, and the debugger does
that instead.
"""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable
from typing import Any

from vsoc.sim.simulator import Simulator
from vsoc.sim.transport import Stop
from vsoc.support.forks import StateLock


class _Abandoned(BaseException):
    """This ends host code that is given up. It is no Exception, so that the code lets it pass."""


class HostThread:
    """All methods are called with the chip's lock, which they let go of while they wait."""

    def __init__(self, simulator: Simulator, lock: StateLock) -> None:
        self.has_ended = False
        self.result: Any = None
        self.max_cycles = 0
        self._simulator, self._turn = simulator, threading.Condition(lock)
        self._lock = lock
        self._error: BaseException | None = None
        self._is_abandoned = False

    def start(self, action: Callable[[], Any]) -> None:
        context = contextvars.copy_context()
        thread = threading.Thread(target=context.run, args=(self._main, action), daemon=True)
        self._simulator.lent_to = thread, self._hold
        self._lock.is_lent = True
        thread.start()
        self.wait()

    def wait(self) -> None:
        """Wait until the host code starts a run or ends, and raise what it has raised."""
        self._turn.wait_for(lambda: self.has_ended or self._simulator.is_held)
        error, self._error = self._error, None
        if error:
            raise error

    def go_on(self) -> None:
        """Tell the host code that its run is over, and wait for its next."""
        self._simulator.is_held = False
        self._turn.notify_all()
        self.wait()

    def abandon(self) -> None:
        self._is_abandoned = True
        if not self.has_ended:
            self.go_on()

    def _main(self, action: Callable[[], Any]) -> None:
        try:
            self.result = action()
        except _Abandoned:
            pass
        except BaseException as error:
            self._error = error
        with self._turn:
            self.has_ended, self._simulator.lent_to = True, None
            self._lock.is_lent = False
            self._turn.notify_all()

    def _hold(self, max_cycles: int) -> Stop:
        """Take the place of a run on the host thread: sleep until the debugger has done it."""
        if not self._is_abandoned:
            self.max_cycles, self._simulator.is_held = max_cycles, True
            self._turn.notify_all()
            self._turn.wait_for(lambda: not self._simulator.is_held)
        if self._is_abandoned:
            raise _Abandoned
        return "idle"
