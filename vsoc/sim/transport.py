"""The wires between a host and a chip. Real hardware could implement the same interface."""

from __future__ import annotations

import os
from typing import Literal, Protocol

import numpy as np
import numpy.typing as npt

from vsoc import _core
from vsoc.config import ChipConfig, ConfigError

Stop = Literal["idle", "deadlock", "fault", "cycle_limit"]
Words = npt.NDArray[np.uint16]


class Transport(Protocol):
    def exchange(self, request: bytes) -> bytes:
        """One SPI transaction on EGI. The reply is as long as the request."""

    def run(self, max_cycles: int) -> Stop:
        """Clock the chip until it stops by itself, or for at most that many master cycles."""

    def collect(self) -> Words:
        """The words that have left PARDOUT since the last call."""

    def set_gpio_inputs(self, levels: int) -> None: ...

    def gpio_outputs(self) -> int: ...


def simulator(config: ChipConfig) -> _core.Chip:
    """A simulated chip, which is a Transport and also takes a scene."""
    if _core.selected_isa() is None:
        raise ConfigError(
            f"VSOC_ISA={os.environ['VSOC_ISA']} is not an instruction set of this CPU",
            hint=f"unset it, or use one of {', '.join(_core.available_isas())}",
        )
    return _core.Chip(config)
