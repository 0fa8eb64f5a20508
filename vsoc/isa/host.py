"""This package cannot import the classes above it, so it states here what it asks of them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import singledispatch
from typing import NamedTuple, Protocol, runtime_checkable

from vsoc.support.diagnostics import Error


@runtime_checkable
class Machine(Protocol):
    """These are the fields of a ChipConfig that timing needs."""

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


@singledispatch
def next_run(on: object, manifest: object) -> NextRun:
    """Return how `on` would run the program that has this manifest.

    This is the case of a ChipConfig. VSoC and BaseSkeleton register their own.
    """
    if isinstance(on, type) or not isinstance(on, Machine):
        given = f"the class {on.__name__}" if isinstance(on, type) else type(on).__name__
        raise Error(f"timing needs a skeleton, a VSoC or a ChipConfig, not {given}")
    return NextRun(on)
