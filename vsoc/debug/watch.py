"""The watch hands what the native chip has recorded to the profiles and the trace that are open.

It records by address, so all is collected before another program runs.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from vsoc import _core
from vsoc.debug.errors import DebugError
from vsoc.debug.hazards import Hazard
from vsoc.debug.profile import CycleCounts, Profile
from vsoc.debug.trace import MAX_CHANGES, Trace, TraceBuffer
from vsoc.isa.table import ASIPS
from vsoc.sim.driver import Driver
from vsoc.sim.simulator import Simulator
from vsoc.support.forks import StateLock


class Watch:
    def __init__(self, simulator: Simulator, driver: Driver, lock: StateLock) -> None:
        self.simulator, self.driver, self.lock = simulator, driver, lock
        self._native = simulator.native
        self._program = driver.program
        self._profiles: list[CycleCounts] = []
        self._trace: TraceBuffer | None = None
        self._collected_until = 0
        self._watchers = 0
        self._warned: set[tuple[str, int]] = set()

    def before_run(self) -> None:
        if self._program is not self.driver.program:
            self._collect()
            self._program = self.driver.program
            self._warned.clear()

    def warn(self) -> None:
        """Warn of new hazards, once for each kind and pulse instruction of a program."""
        for hazard in map(Hazard._make, self._native.take_hazards()):
            if (hazard.kind, hazard.matrix_pc) not in self._warned:
                self._warned.add((hazard.kind, hazard.matrix_pc))
                hazard.warn(self._program, self.simulator.config)

    @contextmanager
    def watching_pixels(self) -> Iterator[None]:
        """Have the chip report clipped pixels during the block.

        Highlights clip in many good frames, so only those who look closely are told.
        """
        self._count_watchers(+1)
        try:
            yield
        finally:
            self._count_watchers(-1)

    @contextmanager
    def profiling(self) -> Iterator[Profile]:
        counts = CycleCounts(self._collect)
        with self.lock:
            self._collect()
            self._profiles.append(counts)
            self._native.set_profiling(True)
        try:
            with self.watching_pixels():
                yield Profile(counts)
        finally:
            with self.lock:
                counts.close()
                self._profiles.remove(counts)
                self._native.set_profiling(bool(self._profiles))

    @contextmanager
    def tracing(self, detail: bool) -> Iterator[Trace]:
        with self.lock:
            if self._trace:
                raise DebugError("this chip is being traced already")
            buffer = self._trace = TraceBuffer(self._native.now(), detail, self._collect)
            self.simulator.tracer = _core.Tracer(detail, MAX_CHANGES)
            self.simulator.tracer.sample(self._native)
        try:
            with self.watching_pixels():
                yield Trace(buffer, self.simulator.config.clock_hz)
        finally:
            with self.lock:
                buffer.close()
                self._trace = self.simulator.tracer = None

    @contextmanager
    def restoring(self) -> Iterator[None]:
        """Collect what has been recorded, before a block that moves the chip to another time."""
        if self._trace:
            raise DebugError("a snapshot cannot be restored during a trace")
        self._collect()
        yield
        self._collected_until = self._native.now()

    def _count_watchers(self, change: int) -> None:
        with self.lock:
            self._watchers += change
            self._native.watch_pixels(self._watchers > 0)

    def _collect(self) -> None:
        with self.lock:
            now, tracer = self._native.now(), self.simulator.tracer
            if self._profiles:
                costs = {asip: self._native.take_costs(n) for n, asip in enumerate(ASIPS)}
                for counts in self._profiles:
                    counts.add(self._program, costs, now - self._collected_until)
            if self._trace and tracer:
                tracer.sample(self._native)
                self._trace.add(self._program, tracer.take(), now, tracer.full_at())
            self._collected_until = now
