"""The runtime is the host's state for one chip, which `VSoC` and the skeletons work on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from vsoc.config import ChipConfig
from vsoc.debug.snapshot import LastFrame, Layout
from vsoc.debug.watch import Watch
from vsoc.isa.host import NextRun
from vsoc.pickling import portable
from vsoc.sim.driver import Driver
from vsoc.sim.playback import Scene, Source
from vsoc.sim.simulator import Simulator
from vsoc.sim.transport import Words
from vsoc.support.forks import StateLock
from vsoc.translate.contents import Contents
from vsoc.translate.convert import Translation
from vsoc.translate.storage import spec_of


@dataclass(frozen=True)
class Manifest:
    """A manifest is what a translated program carries besides its code."""

    translation: Translation
    skeleton: object = None
    """What a skeleton recognises its own program by."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Manifest, (self.translation, portable(self.skeleton))


class Runtime:
    """A runtime joins a simulator, its driver, and the values that the host keeps between runs."""

    def __init__(self, config: ChipConfig, scene: Scene | Source) -> None:
        self.simulator = Simulator(config, scene)
        self.driver = Driver(self.simulator, config)
        self.lock = StateLock("chip")
        self.watch = Watch(self.simulator, self.driver, self.lock)
        self.contents = Contents()
        self.write_counts = WeakKeyDictionary[object, int]()
        """This counts how often the user has written each parameter, variable and array."""
        self.last_frame = LastFrame()

    @contextmanager
    def between_runs(self) -> Iterator[None]:
        """Lock the chip for something that must not happen in the middle of a run."""
        with self.lock:
            self.simulator.require_free()
            yield

    def manifest(self) -> Manifest | None:
        """Return the manifest of the loaded program, if that was translated."""
        manifest = self.driver.program.manifest
        return manifest if isinstance(manifest, Manifest) else None

    def layout(self) -> Layout:
        """Return the addresses of the loaded program's data, for each ASIP."""
        manifest = self.manifest()
        return manifest.translation.memory if manifest else {}

    def next_run(self, manifest: object, options: Mapping[Any, int]) -> NextRun:
        """Describe a run for static timing. `options` are a skeleton's values for parameters."""
        memory = manifest.translation.memory if isinstance(manifest, Manifest) else {}
        words: list[tuple[str, int, int]] = []
        for asip, layout in memory.items():
            for storage, first in layout.items():
                values = self.contents.words_at_start(storage)
                if storage in options:
                    values = [options[storage]]
                words += ((asip, address, word) for address, word in enumerate(values, first))
        return NextRun(self.simulator.config, words)

    def run(self, max_cycles: int, arguments: Mapping[str, Sequence[int]]) -> Words:
        """Fill data memory, run the loaded program, and keep what it leaves in its variables."""
        self.watch.before_run()
        data = [
            (asip, storage, address)
            for asip, layout in self.layout().items()
            for storage, address in layout.items()
        ]
        for asip, storage, address in data:
            self.driver.write_data(asip, address, self.contents.words_at_start(storage))
        try:
            return self.driver.run(max_cycles, arguments)
        finally:
            for asip, storage, address in data:
                if not (spec := spec_of(storage)).is_fixed:
                    self.contents.note_end(storage, self.driver.read_data(asip, address, spec.size))
