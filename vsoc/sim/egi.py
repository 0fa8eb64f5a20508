"""The chip's registers and memories are reached by name, over SPI frames."""

from __future__ import annotations

import struct
from collections.abc import Sequence

from vsoc.isa.table import ASIPS, table
from vsoc.sim.transport import Transport

_WRITE, _READ = 0x02, 0x03
_ASIP_STRIDE = 0x100000


class Egi:
    """This reads and writes registers.

    In each method, `asip` is None for those of the whole chip.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def read(self, asip: str | None, register: str) -> int:
        return self.read_words(asip, register, 1)[0]

    def read_counter(self, asip: str | None, register: str) -> int:
        low, high = self.read_words(asip, register, 2)
        return high << 32 | low

    def read_words(
        self, asip: str | None, register: str, count: int, *, offset: int = 0
    ) -> tuple[int, ...]:
        return self._exchange(_READ, _address(asip, register) + offset, [0] * count)

    def write(self, asip: str | None, register: str, *words: int, offset: int = 0) -> None:
        self._exchange(_WRITE, _address(asip, register) + offset, words)

    def _exchange(self, command: int, address: int, words: Sequence[int]) -> tuple[int, ...]:
        layout = f">{len(words) + 1}I"
        request = struct.pack(layout, command << 24 | address, *words)
        return struct.unpack(layout, self._transport.exchange(request))[1:]


def _address(asip: str | None, register: str) -> int:
    if asip is None:
        return table().chip_registers[register].address
    return (ASIPS.index(asip) + 1) * _ASIP_STRIDE + table().asip_registers[register].address


def signed(word: int) -> int:
    """Return a 16-bit word as the ASIPs understand it."""
    return ((word + 0x8000) & 0xFFFF) - 0x8000
