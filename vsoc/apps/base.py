"""The applications share this base class and these helpers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from vsoc.chip import VSoC
from vsoc.library import adc, skeletons
from vsoc.library.build import convert_and_asm
from vsoc.library.imager import Imager
from vsoc.sim.stats import Stats
from vsoc.support.arrays import as_array
from vsoc.support.diagnostics import Error

Array = npt.NDArray[Any]


def check_parts(chip: object, converter: object, shutter: object = skeletons.SimpleImgRead) -> None:
    """Raise vsoc.Error unless the arguments are a chip, a library ADC and a shutter's class."""
    if not isinstance(chip, VSoC):
        raise Error(f"an application needs a VSoC, not {type(chip).__name__}")
    if converter not in (adc.sar, adc.single_slope):
        hint = "pass it as it is: an application chooses its own precision"
        raise Error("an application's converter is adc.sar or adc.single_slope", hint=hint)
    if not (isinstance(shutter, type) and issubclass(shutter, Imager)):
        raise Error(f"a shutter is a class such as skeletons.RollingShutter, not {shutter!r}")


@dataclass(frozen=True, eq=False)
class Result:
    """What an application makes of one frame."""

    data: Array
    """What the application has found; its class says what that is."""
    summary: str
    """The data in one line of text."""
    stats: Stats
    """What the frame cost."""


class App:
    """A skeleton with its slots filled, and the meaning of what it sends."""

    def __init__(self, skeleton: Imager, **slots: Any) -> None:
        self.skeleton = skeleton
        """The skeleton that takes the frames, for its options."""
        for name, functions in slots.items():
            skeleton.reg_slot(name, *functions if isinstance(functions, list) else [functions])
        skeleton.chip.program(convert_and_asm(skeleton))

    def acquire(self) -> Result:
        """Take one frame."""
        return self._result(self.skeleton.acquire())

    def frames(self, count: int | None = None) -> Iterator[Result]:
        """Take frames continuously; by default for ever."""
        return map(self._result, self.skeleton.frames(count))

    def draw(self, data: Array, *, backdrop: Array | None = None) -> Array:
        """Draw a result's data. `backdrop` is a grey uint8 image of the whole matrix."""
        return data

    def _result(self, frame: skeletons.Acquisition) -> Result:
        assert frame.image is not None
        return Result(frame.image, f"{frame.image.shape[1]}x{frame.image.shape[0]}", frame.stats)

    def _joined(self, data: list[Array]) -> Array:
        """Join the data of several frames."""
        return np.stack(data)


def canvas(chip: VSoC, backdrop: Array | None) -> Array:
    """Return the backdrop, dimmed, in colour."""
    config = chip.config
    shape = config.rows, config.columns
    grey = np.zeros(shape, np.uint8) if backdrop is None else as_array(backdrop, "the backdrop")
    if grey.shape != shape or grey.dtype != np.uint8:
        raise Error(f"a backdrop is uint8 of the shape {shape}, not {grey.dtype} {grey.shape}")
    return np.repeat(grey[:, :, None] - grey[:, :, None] // 3, 3, axis=2)


def join_frames(app: App, data: list[Array]) -> Array:
    """Return the data of several of an application's frames as one array."""
    return app._joined(data)
