"""A transport is the wires between a host and a chip. Real hardware could implement it as well."""

from __future__ import annotations

from typing import Literal, Protocol

import numpy as np
import numpy.typing as npt

Stop = Literal["idle", "deadlock", "fault", "cycle_limit"]
Words = npt.NDArray[np.uint16]


class Transport(Protocol):
    def exchange(self, request: bytes) -> bytes:
        """Carry out one SPI transaction on EGI. The reply is as long as the request."""

    def run(self, max_cycles: int) -> Stop:
        """Clock the chip until it stops by itself, or for at most that many master cycles."""

    def idle(self, cycles: int) -> None:
        """Let that many master cycles pass, while all ASIPs are idle."""

    def collect(self) -> Words:
        """Return the words that have left PARDOUT since the last call."""

    def set_gpio_inputs(self, levels: int) -> None: ...

    def gpio_outputs(self) -> int: ...
