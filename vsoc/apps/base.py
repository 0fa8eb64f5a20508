"""What the applications share."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from vsoc import convert_and_asm, skeletons

if TYPE_CHECKING:
    from vsoc.library.imager import Imager
    from vsoc.sim.stats import Stats

Array = npt.NDArray[Any]


@dataclass(frozen=True, eq=False)
class Result:
    data: Array
    """What the application has found; its class says what that is."""
    summary: str
    stats: Stats
    """What the frame cost."""


class App:
    """A skeleton with its slots filled, and the meaning of what it sends."""

    def __init__(self, skeleton: Imager, **slots: Any) -> None:
        self.skeleton = skeleton
        """For its options."""
        for name, functions in slots.items():
            skeleton.reg_slot(name, *functions if isinstance(functions, list) else [functions])
        skeleton.chip.program(convert_and_asm(skeleton))

    def acquire(self) -> Result:
        """Take one frame."""
        return self._result(self.skeleton.acquire())

    def frames(self, count: int | None = None) -> Iterator[Result]:
        """Take frames continuously; by default for ever."""
        return map(self._result, self.skeleton.frames(count))

    def draw(self, data: Array, backdrop: Array | None = None) -> Array:
        """A result's data as a picture. `backdrop` is a grey uint8 image of the whole matrix."""
        return data

    def _result(self, frame: skeletons.Acquisition) -> Result:
        assert frame.image is not None
        return Result(frame.image, f"{frame.image.shape[1]}x{frame.image.shape[0]}", frame.stats)

    def _joined(self, data: list[Array]) -> Array:
        """The data of several frames."""
        return np.stack(data)

    def _canvas(self, backdrop: Array | None) -> Array:
        """The backdrop, dimmed, in colour."""
        config = self.skeleton.chip.config
        grey = np.zeros((config.rows, config.columns), np.uint8) if backdrop is None else backdrop
        return np.repeat(grey[:, :, None] - grey[:, :, None] // 3, 3, axis=2)

    def _in_matrix(self, rows: Array) -> Array:
        """The chip counts bins from the region's top; this is the row at their middle."""
        top, side = self.skeleton.region.y, self.skeleton.binning[1]
        return np.asarray(top + (rows - top) * side + (side - 1) / 2)
