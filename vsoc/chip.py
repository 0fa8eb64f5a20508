"""The host's handle on a chip."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

from vsoc.config import ChipConfig, check_type
from vsoc.debug import snapshot as snapshots
from vsoc.debug.debugger import Debugger
from vsoc.debug.profile import Profile
from vsoc.debug.snapshot import LastFrame, Layout, Snapshot
from vsoc.debug.trace import Trace
from vsoc.debug.watch import Watch
from vsoc.figures import Noise, integer, real
from vsoc.isa.host import NextRun
from vsoc.isa.program import Program, assemble
from vsoc.pickling import portable
from vsoc.sim.driver import Driver
from vsoc.sim.faults import ChipError
from vsoc.sim.playback import Scene, Source
from vsoc.sim.scene import TEST_CHART
from vsoc.sim.simulator import Simulator
from vsoc.sim.stats import Stats
from vsoc.sim.transport import Words
from vsoc.support.forks import StateLock
from vsoc.translate.contents import Contents
from vsoc.translate.convert import Translation, bind_arguments, translate

on_creation: list[Callable[[VSoC], None]] = []
"""Told of each new chip, on any thread. `vsoc run` watches a script's that way."""


@dataclass(frozen=True)
class Manifest:
    """What a translated program carries besides its code."""

    translation: Translation
    skeleton: object = None
    """What a skeleton recognises its own program by."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Manifest, (self.translation, portable(self.skeleton))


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
        self._simulator = Simulator(self._config, scene)
        self._driver = Driver(self._simulator, self._config)
        self._lock = StateLock("chip")
        self._contents = Contents()
        self._writes = WeakKeyDictionary[object, int]()  # how often the user has written each
        self._last_frame = LastFrame()
        self._watch = Watch(self._simulator, self._driver, self._lock)
        self._debugger: Debugger | None = None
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
        with self._lock:
            return self._driver.stats()

    @property
    def gpio_in(self) -> int:
        """The levels that the host drives onto the 16 inputs."""
        with self._lock:
            return self._simulator.native.gpio_inputs()

    @gpio_in.setter
    def gpio_in(self, levels: int) -> None:
        with self._lock:
            self._simulator.set_gpio_inputs(integer("gpio_in", levels, 0, 0xFFFF))

    @property
    def gpio_out(self) -> int:
        """The levels of the chip's 16 outputs."""
        with self._lock:
            return self._simulator.gpio_outputs()

    def set_scene(self, scene: Scene | Source) -> None:
        """Look at something else from now on. An array is copied, and a video starts now."""
        with self._operation():
            self._simulator.set_scene(scene)

    def wait(self, seconds: float) -> None:
        """Let simulated time pass, to the nearest cycle, with all ASIPs idle."""
        clock_hz = self._config.clock_hz
        cycles = round(real("seconds", seconds, 0, 2**56 / clock_hz) * clock_hz)
        with self._operation():
            self._driver.wait(cycles)

    def program(self, program: Program) -> None:
        """Load the result of `convert_and_asm` or `assemble` over EGI."""
        if not isinstance(program, Program):
            raise ChipError(
                f"program() takes machine code, not {type(program).__name__}",
                hint="pass the result of convert_and_asm() or assemble(text)",
            )
        with self._operation():
            self._driver.load(program)

    def run(self) -> Words:
        """Run the program's entries until all ASIPs are idle; return the words from PARDOUT."""
        with self._operation():
            if not self._driver.program._entries():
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
        program = replace(assemble(translation.text), _made_for=Manifest(translation))
        with self._operation(), self._driver.holding(program):
            self._run({entry.asip: values})
            return self._driver.pop_result(entry.asip)

    def read(self, place: Any) -> Any:
        """The value of a Parameter or an ASIP's `var`, or a copy of an `array`, as it is now."""
        with self._lock:
            return self._contents.read(place)

    def write(self, place: Any, value: Any) -> None:
        """Set the value that a Parameter, `var` or `array` has when the next runs start."""
        with self._lock:
            self._contents.write(place, value)
            self._writes[place] = self._writes.get(place, 0) + 1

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
        with self._lock:
            self._simulator.require_not_sampling()
            if self._debugger:
                self._debugger.close()
            self._debugger = Debugger(self._watch, self._layout)
            self._debugger._start(action or self.run)
            return self._debugger

    def profile(self) -> AbstractContextManager[Profile]:
        """Count cycles by line and stalls by cause, for as long as a `with` block lasts."""
        return self._watch.profiling()

    def trace(self, *, detail: bool = False) -> AbstractContextManager[Trace]:
        """Record signals for as long as a `with` block lasts; with `detail`, each instruction."""
        return self._watch.tracing(bool(detail))

    def snapshot(self) -> Snapshot:
        """The chip's state, between runs or wherever a debugger has stopped."""
        with self._lock:
            self._simulator.require_not_sampling()
            return snapshots.take(self._watch, self._layout(), self._contents, self._last_frame)

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot of the same configuration and program. The scene stays."""
        with self._lock:
            self._simulator.require_not_sampling()
            layout = self._layout()
            self._contents = snapshots.restore(snapshot, self._watch, layout, self._contents)
            self._last_frame = snapshot._last_frame
            if self._debugger:
                self._debugger._after_restoring()

    @contextmanager
    def _operation(self) -> Iterator[None]:
        """The chip to ourselves, for something that must not happen in the middle of a run."""
        with self._lock:
            self._simulator.require_free()
            yield

    def _manifest(self) -> Manifest | None:
        manifest = self._driver.program._made_for
        return manifest if isinstance(manifest, Manifest) else None

    def _layout(self) -> Layout:
        manifest = self._manifest()
        return manifest.translation.memory if manifest else {}

    def _next_run(self, made_for: object, options: Mapping[Any, int] | None = None) -> NextRun:
        """For static timing. `options` are a skeleton's values for its parameters."""
        memory = made_for.translation.memory if isinstance(made_for, Manifest) else {}
        words: list[tuple[str, int, int]] = []
        for asip, layout in memory.items():
            for storage, first in layout.items():
                values = self._contents.words_at_start(storage)
                if options and storage in options:
                    values = [options[storage]]
                words += ((asip, address, word) for address, word in enumerate(values, first))
        return NextRun(self._config, words)

    def _run(self, arguments: Mapping[str, Sequence[int]]) -> Words:
        memory, driver = self._layout(), self._driver
        self._watch.before_run()
        places = [(asip, *place) for asip, layout in memory.items() for place in layout.items()]
        for asip, storage, address in places:
            driver.write_data(asip, address, self._contents.words_at_start(storage))
        try:
            return driver.run(self._max_cycles, arguments)
        finally:
            for asip, storage, address in places:
                if not storage._is_fixed:
                    self._contents.note_end(storage, driver.read_data(asip, address, storage._size))
            if not self._is_model:
                self._watch.warn()


class Model(VSoC):
    """A chip on which the library tries something out. The user hears nothing of it."""

    _is_model = True
