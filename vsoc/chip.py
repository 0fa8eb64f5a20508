"""The host's handle on a chip."""

from __future__ import annotations

import numbers
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from vsoc.config import ChipConfig, ConfigError, check_type
from vsoc.figures import Noise, real
from vsoc.isa.program import Program, assemble
from vsoc.sim.driver import Driver
from vsoc.sim.faults import ChipError
from vsoc.sim.playback import Scene, Source
from vsoc.sim.simulator import Simulator
from vsoc.sim.stats import Stats
from vsoc.sim.transport import Words
from vsoc.translate.contents import Contents
from vsoc.translate.convert import Translation, bind_arguments, translate


@dataclass(frozen=True)
class Manifest:
    """What a translated program carries besides its code."""

    translation: Translation
    skeleton: object = None
    """What a skeleton recognises its own program by."""


class VSoC:
    """A simulated vision chip that looks at a scene. Its clock runs only while you wait for it.

    `scene` is an array, the path of an image or video, a function of simulated seconds, or a Scene;
    without one it is a test chart. `noise` takes the place of the configuration's. `max_cycles`
    bounds each frame, run or call. Methods raise vsoc.Error, may be used from several threads, and
    stop on Ctrl-C; after any of that the chip can be used again.
    """

    def __init__(
        self,
        scene: Scene | Source = None,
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
        self._lock = threading.RLock()
        self._contents = Contents()
        self._gpio_in = 0
        self.max_cycles = max_cycles

    @property
    def config(self) -> ChipConfig:
        return self._config

    @property
    def max_cycles(self) -> int:
        """Master cycles after which a frame, run or call is given up."""
        return self._max_cycles

    @max_cycles.setter
    def max_cycles(self, cycles: int) -> None:
        self._max_cycles = _integer("max_cycles", cycles, 1, 2**62)

    @property
    def stats(self) -> Stats:
        """Time, frames, output, stalls and energy since power-on."""
        with self._lock:
            return self._driver.stats()

    @property
    def gpio_in(self) -> int:
        """The levels that the host drives onto the 16 inputs."""
        return self._gpio_in

    @gpio_in.setter
    def gpio_in(self, levels: int) -> None:
        with self._lock:
            self._gpio_in = _integer("gpio_in", levels, 0, 0xFFFF)
            self._simulator.set_gpio_inputs(self._gpio_in)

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

    @contextmanager
    def _operation(self) -> Iterator[None]:
        """The chip to ourselves, for something that must not happen in the middle of a run."""
        with self._lock:
            self._simulator.require_free()
            yield

    def _manifest(self) -> Manifest | None:
        manifest = self._driver.program._made_for
        return manifest if isinstance(manifest, Manifest) else None

    def _run(self, arguments: Mapping[str, Sequence[int]]) -> Words:
        manifest, driver = self._manifest(), self._driver
        memory = manifest.translation.memory if manifest else {}
        places = [(asip, *place) for asip, layout in memory.items() for place in layout.items()]
        for asip, storage, address in places:
            driver.write_data(asip, address, self._contents.words_at_start(storage))
        try:
            return driver.run(self._max_cycles, arguments)
        finally:
            for asip, storage, address in places:
                if not storage._is_fixed:
                    self._contents.note_end(storage, driver.read_data(asip, address, storage._size))


def _integer(name: str, value: object, low: int, high: int) -> int:
    if not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise ConfigError(f"{name} must be an integer from {low} to {high}, not {value!r}")
    return int(value)
