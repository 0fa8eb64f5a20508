"""The simulated chip and the scene before it, behind a Transport."""

from __future__ import annotations

import os
from contextlib import suppress

from vsoc import _core
from vsoc.config import ChipConfig, ConfigError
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
        self._playback: Playback = playback(scene, config)(0)
        self._is_sampling = False
        self.native.begin_scene()

    def set_scene(self, scene: Scene | Source) -> None:
        starting = playback(scene, self.config)
        with suppress(Error):  # the old scene may have failed or ended, and is then dark
            self.show_missing_light()
        self._playback = starting(self.native.now())
        self.native.begin_scene()

    def show_missing_light(self) -> None:
        while (tick := self.native.missing_light()) is not None:
            self._show(tick)

    def require_free(self) -> None:
        if self._is_sampling:
            raise SceneError("a scene's function cannot operate the chip that looks at it")

    def _show(self, tick: int) -> None:
        self._is_sampling = True
        try:
            self.native.show(*self._playback.at(tick))
        except Error:
            self.native.begin_scene()
            raise
        finally:
            self._is_sampling = False

    # ---- Transport ----

    def exchange(self, request: bytes) -> bytes:
        return self.native.exchange(request)

    def run(self, max_cycles: int) -> Stop:
        native = self.native
        limit = native.now() + max_cycles
        while (stop := native.run(limit - native.now())) == "light":
            self._show(native.light_wanted())
        return stop

    def idle(self, cycles: int) -> None:
        self.native.idle(cycles)

    def collect(self) -> Words:
        return self.native.collect()

    def set_gpio_inputs(self, levels: int) -> None:
        self.native.set_gpio_inputs(levels)

    def gpio_outputs(self) -> int:
        return self.native.gpio_outputs()
