"""`VSoC` is the host's handle on a chip."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, NoReturn

from vsoc.arguments import integer, real
from vsoc.config import ChipConfig, check_type
from vsoc.debug import snapshot as snapshots
from vsoc.debug.debugger import Debugger
from vsoc.debug.profile import Profile
from vsoc.debug.session import DebugSession
from vsoc.debug.snapshot import Snapshot
from vsoc.debug.trace import Trace
from vsoc.isa.host import NextRun, next_run
from vsoc.isa.program import Program, assemble, executable_of
from vsoc.noise_and_energy import Noise
from vsoc.runtime import Manifest, Runtime
from vsoc.sim.faults import ChipError
from vsoc.sim.playback import Scene, Source
from vsoc.sim.scene import TEST_CHART
from vsoc.sim.stats import Stats
from vsoc.sim.transport import Words
from vsoc.translate.convert import bind_arguments, translate

on_creation: list[Callable[[VSoC], None]] = []
"""These are told of each new chip, on any thread. `vsoc run` watches a script's that way."""


class VSoC:
    """A simulated vision chip that looks at a scene. Its clock runs only while you wait for it.

    `scene` is an array, the path of an image or video, a function of simulated seconds, or a Scene;
    without one it is a test chart. `noise` takes the place of the configuration's. `max_cycles`
    bounds each frame, run or call. Methods raise vsoc.Error, may be used from several threads, and
    stop on Ctrl-C; after any of that the chip can be used again.
    """

    _is_model = False

    def __init__(
        self,
        scene: Scene | Source = TEST_CHART,
        *,
        config: ChipConfig | None = None,
        noise: Noise | None = None,
        max_cycles: int = 100_000_000,
    ) -> None:
        check_type(config)
        self._config = config or ChipConfig()
        if noise is not None:
            self._config = replace(self._config, noise=noise)
        self._runtime = Runtime(self._config, scene)
        self._debug_session: DebugSession | None = None
        self.max_cycles = max_cycles
        for tell in () if self._is_model else on_creation:
            tell(self)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a VSoC cannot be pickled; send its config, program and snapshot instead")

    @property
    def config(self) -> ChipConfig:
        """The chip's ChipConfig, with its noise."""
        return self._config

    @property
    def max_cycles(self) -> int:
        """Master cycles after which a frame, run or call is given up."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, cycles: int) -> None:
        self._max_cycles = integer("max_cycles", cycles, 1, 2**62)

    @property
    def stats(self) -> Stats:
        """Time, frames, output, stalls and energy since power-on."""
        with self._runtime.lock:
            return self._runtime.driver.stats()

    @property
    def gpio_in(self) -> int:
        """The levels that the host drives onto the 16 inputs."""
        with self._runtime.lock:
            return self._runtime.simulator.native.gpio_inputs()

    @gpio_in.setter
    def gpio_in(self, levels: int) -> None:
        with self._runtime.lock:
            self._runtime.simulator.set_gpio_inputs(integer("gpio_in", levels, 0, 0xFFFF))

    @property
    def gpio_out(self) -> int:
        """The levels of the chip's 16 outputs."""
        with self._runtime.lock:
            return self._runtime.simulator.gpio_outputs()

    def set_scene(self, scene: Scene | Source) -> None:
        """Look at something else from now on. An array is copied, and a video starts now."""
        with self._runtime.between_runs():
            self._runtime.simulator.set_scene(scene)

    def wait(self, seconds: float) -> None:
        """Let simulated time pass, to the nearest cycle, with all ASIPs idle."""
        clock_hz = self._config.clock_hz
        cycles = round(real("seconds", seconds, 0, 2**56 / clock_hz) * clock_hz)
        with self._runtime.between_runs():
            self._runtime.driver.wait(cycles)

    def program(self, program: Program) -> None:
        """Load the result of `convert_and_asm` or `assemble` over EGI."""
        if not isinstance(program, Program):
            raise ChipError(
                f"program() takes machine code, not {type(program).__name__}",
                hint="pass the result of convert_and_asm() or assemble(text)",
            )
        with self._runtime.between_runs():
            self._runtime.driver.load(executable_of(program))

    def run(self) -> Words:
        """Run the program's entries until all ASIPs are idle; return the words from PARDOUT."""
        with self._runtime.between_runs():
            if not self._runtime.driver.program.entries():
                raise ChipError(
                    "the chip has no program with an entry",
                    hint="call chip.program(convert_and_asm()) first; in assembler, the entry of "
                    "an ASIP is its section [main:...]",
                )
            return self._run({})

    def call(
        self, function: Callable[..., Any], *arguments: Any, optimize: bool = True
    ) -> int | None:
        """Translate an assigned function, run it on its ASIP and return its result.

        The loaded program is put back afterwards.
        """
        entry, values = bind_arguments(function, arguments)
        translation = translate([entry], self._config, optimize=optimize)
        program = replace(executable_of(assemble(translation.text)), manifest=Manifest(translation))
        with self._runtime.between_runs(), self._runtime.driver.holding(program):
            self._run({entry.asip: values})
            return self._runtime.driver.pop_result(entry.asip)

    def read(self, place: Any) -> Any:
        """Return the value of a Parameter or an ASIP's `var`, or a copy of an `array`, as it is
        now."""
        with self._runtime.lock:
            return self._runtime.contents.read(place)

    def write(self, place: Any, value: Any) -> None:
        """Set the value that a Parameter, `var` or `array` has when the next runs start."""
        with self._runtime.lock:
            self._runtime.contents.write(place, value)
            counts = self._runtime.write_counts
            counts[place] = counts.get(place, 0) + 1

    # ---- Seeing inside ----

    def debug(self, action: Callable[[], Any] | None = None) -> Debugger:
        """Start host code, such as `skeleton.acquire_img`, and hold it before its first cycle.

        The default is `self.run`. An earlier debugger of this chip is closed.
        """
        if not (action is None or callable(action)):
            raise ChipError(
                f"debug() takes a function that runs the chip, not {type(action).__name__}",
                hint="write chip.debug(skeleton.acquire_img), without calling it",
            )
        with self._runtime.lock:
            self._runtime.simulator.require_not_sampling()
            if self._debug_session:
                self._debug_session.close()
            self._debug_session = DebugSession(self._runtime.watch)
            self._debug_session.start(action or self.run)
            return Debugger(self._debug_session, self._runtime.layout)

    def profile(self) -> AbstractContextManager[Profile]:
        """Count cycles by line and stalls by cause, for as long as a `with` block lasts."""
        return self._runtime.watch.profiling()

    def trace(self, *, detail: bool = False) -> AbstractContextManager[Trace]:
        """Record signals for as long as a `with` block lasts; with `detail`, each instruction."""
        return self._runtime.watch.tracing(bool(detail))

    def snapshot(self) -> Snapshot:
        """Return the chip's state, between runs or wherever a debugger has stopped."""
        with self._runtime.lock:
            self._runtime.simulator.require_not_sampling()
            runtime = self._runtime
            return snapshots.take(
                runtime.watch, runtime.layout(), runtime.contents, runtime.last_frame
            )

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot of the same configuration and program. The scene stays."""
        with self._runtime.lock:
            self._runtime.simulator.require_not_sampling()
            runtime = self._runtime
            runtime.contents, runtime.last_frame = snapshots.restore(
                snapshot, runtime.watch, runtime.layout(), runtime.contents
            )
            if self._debug_session:
                self._debug_session.after_restoring()

    def _run(self, arguments: Mapping[str, Sequence[int]]) -> Words:
        try:
            return self._runtime.run(self._max_cycles, arguments)
        finally:
            if not self._is_model:
                self._runtime.watch.warn()


class Model(VSoC):
    """The library tries things out on a model, of which the user hears nothing."""

    _is_model = True


def runtime_of(chip: VSoC) -> Runtime:
    """Return the state behind a chip, for use within vsoc."""
    return chip._runtime


@next_run.register
def _next_run_of_chip(chip: VSoC, manifest: object) -> NextRun:
    return chip._runtime.next_run(manifest, {})
