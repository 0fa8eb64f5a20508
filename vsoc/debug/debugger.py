"""The debugger sets breakpoints and steps through a chip's code."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Self

from vsoc.arguments import is_integer
from vsoc.debug.chip_view import ChipView, Position
from vsoc.debug.errors import DebugError
from vsoc.debug.session import NEVER, Breakpoint, DebugSession
from vsoc.debug.snapshot import Layout
from vsoc.debug.source_map import asip_named, breakpoint_addresses, other_lines


class Debugger(ChipView):
    """From `VSoC.debug`. The chip stands between two master cycles until you move it on.

    The methods that do return the position at which an ASIP has stopped, or else None. If the chip
    faults, deadlocks or reaches its cycle limit, they raise vsoc.Error and leave it as it is.
    """

    def __init__(self, session: DebugSession, layout: Callable[[], Layout]) -> None:
        super().__init__(session.watch, layout, lambda: session.last_stopped)
        self._session = session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def finished(self) -> bool:
        """Whether the host code has ended."""
        return self._session.host.has_ended

    @property
    def result(self) -> Any:
        """What the host code has returned, or None."""
        return self._session.host.result

    def break_at(
        self,
        place: object,
        line: int | None = None,
        *,
        when: Callable[[Debugger], object] | None = None,
    ) -> None:
        """Stop before a function or element, a line of its file, "file:line", or a label.

        With `when`, only if that gives true for this debugger.
        """
        if not (line is None or is_integer(line)) or not (when is None or callable(when)):
            raise DebugError("a breakpoint's line is an integer, and its `when` a function")
        with self._session.watch.lock:
            breakpoint_addresses(self._session.watch.driver.program, place, line)
            condition = None if when is None else partial(when, self)
            self._session.breakpoints.append(Breakpoint(place, line, condition))

    def clear_breakpoints(self) -> None:
        """Remove all breakpoints."""
        self._session.breakpoints.clear()

    def resume(self) -> Position | None:
        """Run to the next breakpoint, or to the end of the host code."""
        with self._session.moving():
            return self._session.run(NEVER)

    def advance(self, cycles: int = 1) -> Position | None:
        """Run for that many master cycles, or to a breakpoint."""
        if not is_integer(cycles) or not 0 <= cycles < NEVER:
            raise DebugError(f"cycles must be an integer of at least 0, not {cycles!r}")
        with self._session.moving():
            return self._session.run(self.cycle + int(cycles))

    def step(self, asip: str | None = None) -> Position | None:
        """Run until an ASIP, by default the last to stop, is before another line."""
        with self._session.moving():
            here = self.position(asip)
            program = self._session.watch.driver.program
            return self._session.step(here.asip, other_lines(program, here.asip, here.address))

    def step_instruction(self, asip: str | None = None) -> Position | None:
        """Run until an ASIP, by default the last to stop, is before its next instruction."""
        with self._session.moving():
            everywhere = range(self._session.watch.simulator.config.program_words + 1)
            return self._session.step(asip_named(asip or self._session.last_stopped), everywhere)

    def close(self) -> None:
        """Give up the host code if it has not ended, and leave the chip to other use."""
        self._session.close()
