"""A debug session clocks a chip for its host code, and stops it at breakpoints."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from vsoc.debug.chip_view import Position, position_of
from vsoc.debug.errors import DebugError
from vsoc.debug.host_thread import HostThread
from vsoc.debug.source_map import Addresses, breakpoint_addresses
from vsoc.debug.watch import Watch
from vsoc.isa.executable import Executable
from vsoc.isa.table import ASIPS
from vsoc.sim.egi import Egi
from vsoc.sim.faults import explain

NEVER = 2**62


@dataclass(eq=False)
class Breakpoint:
    place: object
    line: int | None
    when: Callable[[], object] | None
    program: Executable | None = None
    addresses: Addresses = field(default_factory=dict)

    def addresses_in(self, program: Executable, asip: str) -> set[int]:
        if program is not self.program:
            self.program, self.addresses = program, {}
            with suppress(DebugError):  # the host code has loaded a program without that place
                self.addresses = breakpoint_addresses(program, self.place, self.line)
        return self.addresses.get(asip, set())


class DebugSession:
    """This is the state behind a public `Debugger`."""

    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.host = HostThread(watch.simulator, watch.lock)
        self.breakpoints: list[Breakpoint] = []
        self.last_stopped = "simd"
        self._native, self._egi = watch.simulator.native, Egi(watch.simulator)
        self._passed = dict.fromkeys(ASIPS, -1)  # the instruction at which each has last stopped
        self._watching = ExitStack()

    def close(self) -> None:
        with self.watch.lock, self._watching:
            self.host.abandon()

    def start(self, action: Callable[[], Any]) -> None:
        """Start the host code, and wait until it is about to clock the chip."""
        self._watching.enter_context(self.watch.watching_pixels())
        try:
            self.host.start(action)
        finally:
            self._note_end()
        running = [asip for asip in ASIPS if position_of(self.watch, asip).state != "idle"]
        self.last_stopped = (
            self.last_stopped if self.last_stopped in running or not running else running[0]
        )

    def after_restoring(self) -> None:
        """Keep each ASIP from stopping again at the instruction that it is in or before."""
        self._passed = dict.fromkeys(ASIPS, -1)
        with self._armed(None, ()):
            for index, asip in enumerate(ASIPS):
                is_waiting = position_of(self.watch, asip).state not in ("idle", "running")
                if is_waiting or self._native.is_at_breakpoint(index, self._native.now()):
                    self._pass(asip)

    @contextmanager
    def moving(self) -> Iterator[None]:
        """Lock the chip to move it on. Raises DebugError if the host code has ended."""
        with self.watch.lock:
            self.watch.simulator.require_not_sampling()
            try:
                self.host.wait()
                if self.host.has_ended:
                    raise DebugError("the debugger has ended", hint="chip.debug(...) starts anew")
                yield
            finally:
                self._note_end()

    def step(self, asip: str, stops: Iterable[int]) -> Position | None:
        """Run until the ASIP is before one of these addresses, or any is at a breakpoint."""
        if position_of(self.watch, asip).state != "idle":
            self._pass(asip)
        return self.run(NEVER, asip, set(stops))

    def run(self, until: int, stepped: str | None = None, stops: Any = ()) -> Position | None:
        """Clock the chip until a cycle, a breakpoint, or the end of the host code.

        The ASIP `stepped` also stops at `stops`. Return the position of an ASIP that has stopped,
        or None.
        """
        limit = self._native.now() + self.host.max_cycles
        while not self.host.has_ended:
            with self._armed(stepped, stops):
                stop = self.watch.simulator.advance(max(0, min(until, limit) - self._native.now()))
                due = [
                    a
                    for n, a in enumerate(ASIPS)
                    if self._native.is_at_breakpoint(n, self._native.now())
                ]
            self.watch.warn()
            if stop == "breakpoint":
                self._pass(asip := due[0])
                here = position_of(self.watch, asip)
                if (asip == stepped and here.address in stops) or self._is_wanted(here):
                    self.last_stopped = asip
                    return here
            elif stop == "idle":
                self.host.go_on()
                limit = self._native.now() + self.host.max_cycles
            elif stop == "cycle_limit" and until <= limit:
                return None
            else:
                raise explain(stop, self._egi, self.watch.driver.program, self.host.max_cycles)
        return None

    def _note_end(self) -> None:
        if self.host.has_ended:
            self._watching.close()

    @contextmanager
    def _armed(self, stepped: str | None, stops: Iterable[int]) -> Iterator[None]:
        """Set the native breakpoints for the length of the block."""
        for index, asip in enumerate(ASIPS):
            addresses = {*stops} if asip == stepped else set()
            addresses.update(
                *(a.addresses_in(self.watch.driver.program, asip) for a in self.breakpoints)
            )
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
            each.when is None or each.when()
            for each in self.breakpoints
            if here.address in each.addresses_in(self.watch.driver.program, here.asip)
        )
