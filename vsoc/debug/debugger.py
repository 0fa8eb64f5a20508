"""Breakpoints and stepping."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Self

from vsoc.debug.host_thread import HostThread
from vsoc.debug.inside import Inside, Position
from vsoc.debug.places import Addresses, DebugError, asip_named, other_lines, resolve
from vsoc.debug.snapshot import Layout
from vsoc.debug.watch import Watch
from vsoc.figures import is_integer
from vsoc.isa.program import Program
from vsoc.isa.table import ASIPS
from vsoc.sim.faults import explain

_NEVER = 2**62


@dataclass(eq=False)
class _Breakpoint:
    place: object
    line: int | None
    when: Callable[[Debugger], object] | None
    program: Program | None = None
    addresses: Addresses = field(default_factory=dict)

    def addresses_in(self, program: Program, asip: str) -> set[int]:
        if program is not self.program:
            self.program, self.addresses = program, {}
            with suppress(DebugError):  # the host code has loaded a program without that place
                self.addresses = resolve(program, self.place, self.line)
        return self.addresses.get(asip, set())


class Debugger(Inside):
    """From `VSoC.debug`. The chip stands between two master cycles until you move it on.

    The methods that do return the position at which an ASIP has stopped, or else None. If the chip
    faults, deadlocks or reaches its cycle limit, they raise vsoc.Error and leave it as it is.
    """

    def __init__(self, watch: Watch, layout: Callable[[], Layout]) -> None:
        super().__init__(watch, layout)
        self._host = HostThread(watch.simulator, watch.lock)
        self._breakpoints: list[_Breakpoint] = []
        self._passed = dict.fromkeys(ASIPS, -1)  # the instruction at which each has last stopped
        self._watching = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def finished(self) -> bool:
        """Whether the host code has ended."""
        return self._host.has_ended

    @property
    def result(self) -> Any:
        """What the host code has returned, or None."""
        return self._host.result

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
        with self._watch.lock:
            resolve(self._watch.driver.program, place, line)
            self._breakpoints.append(_Breakpoint(place, line, when))

    def clear_breakpoints(self) -> None:
        """Remove all breakpoints."""
        self._breakpoints.clear()

    def resume(self) -> Position | None:
        """Run to the next breakpoint, or to the end of the host code."""
        with self._moving():
            return self._run(_NEVER)

    def advance(self, cycles: int = 1) -> Position | None:
        """Run for that many master cycles, or to a breakpoint."""
        if not is_integer(cycles) or not 0 <= cycles < _NEVER:
            raise DebugError(f"cycles must be an integer of at least 0, not {cycles!r}")
        with self._moving():
            return self._run(self.cycle + int(cycles))

    def step(self, asip: str | None = None) -> Position | None:
        """Run until an ASIP, by default the last to stop, is before another line."""
        with self._moving():
            here = self.position(asip)
            return self._step(here.asip, other_lines(self._program, here.asip, here.address))

    def step_instruction(self, asip: str | None = None) -> Position | None:
        """Run until an ASIP, by default the last to stop, is before its next instruction."""
        with self._moving():
            everywhere = range(self._watch.simulator.config.program_words + 1)
            return self._step(asip_named(asip or self._asip), everywhere)

    def close(self) -> None:
        """Give up the host code if it has not ended, and leave the chip to other use."""
        with self._watch.lock, self._watching:
            self._host.abandon()

    # ---- For VSoC ----

    def _start(self, action: Callable[[], Any]) -> None:
        self._watching.enter_context(self._watch.closely())
        try:
            self._host.start(action)
        finally:
            self._note_end()
        running = [asip for asip in ASIPS if self.position(asip).state != "idle"]
        self._asip = self._asip if self._asip in running or not running else running[0]

    def _after_restoring(self) -> None:
        """What an ASIP is at, or about to begin, does not stop it again."""
        self._passed = dict.fromkeys(ASIPS, -1)
        with self._armed(None, ()):
            for index, asip in enumerate(ASIPS):
                is_waiting = self.position(asip).state not in ("idle", "running")
                if is_waiting or self._native.is_at_breakpoint(index, self.cycle):
                    self._pass(asip)

    # ---- Running ----

    @contextmanager
    def _moving(self) -> Iterator[None]:
        with self._watch.lock:
            self._watch.simulator.require_not_sampling()
            try:
                self._host.wait()
                if self.finished:
                    raise DebugError("the debugger has ended", hint="chip.debug(...) starts anew")
                yield
            finally:
                self._note_end()

    def _note_end(self) -> None:
        if self.finished:
            self._watching.close()

    def _step(self, asip: str, stops: Iterable[int]) -> Position | None:
        if self.position(asip).state != "idle":
            self._pass(asip)
        return self._run(_NEVER, asip, set(stops))

    def _run(self, until: int, stepped: str | None = None, stops: Any = ()) -> Position | None:
        limit = self.cycle + self._host.max_cycles
        while not self.finished:
            with self._armed(stepped, stops):
                stop = self._watch.simulator.advance(max(0, min(until, limit) - self.cycle))
                due = [
                    a for n, a in enumerate(ASIPS) if self._native.is_at_breakpoint(n, self.cycle)
                ]
            self._watch.warn()
            if stop == "breakpoint":
                self._pass(asip := due[0])
                here = self.position(asip)
                if (asip == stepped and here.address in stops) or self._is_wanted(here):
                    self._asip = asip
                    return here
            elif stop == "idle":
                self._host.go_on()
                limit = self.cycle + self._host.max_cycles
            elif stop == "cycle_limit" and until <= limit:
                return None
            else:
                raise explain(stop, self._egi, self._program, self._host.max_cycles)
        return None

    @contextmanager
    def _armed(self, stepped: str | None, stops: Iterable[int]) -> Iterator[None]:
        for index, asip in enumerate(ASIPS):
            addresses = {*stops} if asip == stepped else set()
            addresses.update(*(a.addresses_in(self._program, asip) for a in self._breakpoints))
            self._native.set_breakpoints(index, list(addresses), self._passed[asip] + 1)
        try:
            yield
        finally:
            for index in range(len(ASIPS)):
                self._native.set_breakpoints(index, [], 0)

    def _pass(self, asip: str) -> None:
        self._passed[asip] = self._egi.read_counter(asip, "instructions")

    def _is_wanted(self, here: Position) -> bool:
        return any(
            each.when is None or each.when(self)
            for each in self._breakpoints
            if here.address in each.addresses_in(self._program, here.asip)
        )
