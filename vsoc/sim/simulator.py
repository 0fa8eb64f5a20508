"""The simulator puts the native chip and the scene before it behind a Transport."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from vsoc import _core
from vsoc.arguments import ConfigError
from vsoc.config import ChipConfig
from vsoc.sim.faults import ChipError
from vsoc.sim.playback import Playback, Scene, Source, playback
from vsoc.sim.scene import SceneError
from vsoc.sim.transport import Stop, Words
from vsoc.support.diagnostics import Error


class Simulator:
    """The native chip never calls Python: it stops when it needs a picture, and is given one."""

    def __init__(self, config: ChipConfig, scene: Scene | Source) -> None:
        if _core.selected_isa() is None:
            raise ConfigError(
                f"VSOC_ISA={os.environ['VSOC_ISA']} is not an instruction set of this CPU",
                hint=f"unset it, or use one of {', '.join(_core.available_isas())}",
            )
        self.config = config
        self.native = _core.Chip(config)
        self.tracer: _core.Tracer | None = None
        self.lent_to: tuple[threading.Thread, Callable[[int], Stop]] | None = None
        """A debugger's thread, and what takes the place of `run` there."""
        self.is_held = False
        """Whether that thread stands within a run."""
        self.scene_start = 0
        self._starting = playback(scene, config)
        self._playback: Playback = self._starting(0)
        self._is_sampling = False
        self.native.begin_scene()

    def set_scene(self, scene: Scene | Source) -> None:
        starting = playback(scene, self.config)
        self.show_missing_light()
        self._starting, self.scene_start = starting, self.native.now()
        self._playback = starting(self.scene_start)
        self.native.begin_scene()

    def show_missing_light(self) -> None:
        """Show the chip all light that its rows have gathered, as far as the scene has it.

        If the scene has failed or ended, the next run will say so.
        """
        with suppress(Error):
            while (tick := self.native.missing_light()) is not None:
                self._show(tick)

    def save(self) -> bytes:
        self.show_missing_light()
        return self.native.save()

    def restore(self, state: bytes, scene_start: int) -> None:
        """Go back to a saved state. Raises ValueError if the bytes are no state of this chip."""
        self.native.restore(state)
        self._playback, self.scene_start = self._starting(scene_start), scene_start

    def advance(self, max_cycles: int) -> Stop | Literal["breakpoint"]:
        """Clock the chip until it stops, showing it each picture that it asks for."""
        native = self.native
        limit = native.now() + max_cycles
        while (stop := native.run(limit - native.now(), self.tracer)) == "light":
            try:
                self._show(native.light_wanted())
            except Error:
                native.begin_scene()
                raise
        return stop

    def require_not_sampling(self) -> None:
        if self._is_sampling:
            raise SceneError("a scene's function cannot operate the chip that looks at it")

    def require_free(self) -> None:
        self.require_not_sampling()
        if self.lent_to and self.lent_to[0] is not threading.current_thread():
            raise ChipError(
                "the chip is stopped in a debugger", hint="resume() it to its end, or close() it"
            )

    def _show(self, tick: int) -> None:
        self._is_sampling = True
        try:
            self.native.show(*self._playback.at(tick))
        finally:
            self._is_sampling = False

    # ---- Transport ----

    def exchange(self, request: bytes) -> bytes:
        return self.native.exchange(request)

    def run(self, max_cycles: int) -> Stop:
        stop = self.lent_to[1](max_cycles) if self.lent_to else self.advance(max_cycles)
        assert stop != "breakpoint"  # they are set only while a debugger clocks the chip
        return stop

    def idle(self, cycles: int) -> None:
        if self.tracer:
            self.tracer.sample(self.native)
        self.native.idle(cycles)

    def collect(self) -> Words:
        return self.native.collect()

    def set_gpio_inputs(self, levels: int) -> None:
        self.native.set_gpio_inputs(levels)
        if self.tracer:
            self.tracer.sample(self.native)

    def gpio_outputs(self) -> int:
        return self.native.gpio_outputs()
