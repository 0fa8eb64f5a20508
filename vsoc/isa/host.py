"""What this package asks of the classes above it, which it cannot import."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable


@runtime_checkable
class Machine(Protocol):
    """A ChipConfig."""

    @property
    def rows(self) -> int: ...
    @property
    def columns(self) -> int: ...
    @property
    def program_words(self) -> int: ...
    @property
    def data_words(self) -> int: ...
    @property
    def stack_depth(self) -> int: ...
    @property
    def return_depth(self) -> int: ...
    @property
    def mailbox_depth(self) -> int: ...
    @property
    def bus_words(self) -> int: ...
    @property
    def fifo_words(self) -> int: ...
    @property
    def matrix_divider(self) -> int: ...
    @property
    def simd_divider(self) -> int: ...
    @property
    def readout_divider(self) -> int: ...
    @property
    def pardout_divider(self) -> int: ...


class NextRun(NamedTuple):
    machine: Machine
    words: Sequence[tuple[str, int, int]] = ()
    """What the host puts into data memory first, each with its ASIP and address."""


@runtime_checkable
class Host(Protocol):
    """A VSoC or a skeleton."""

    def _next_run(self, made_for: object) -> NextRun:
        """How it would run a program that was made for this."""
