"""The sizes and clocks of a chip."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass, fields

from vsoc import _core
from vsoc.support.diagnostics import Error


class ConfigError(Error):
    """No chip can be built to this configuration."""


@dataclass(frozen=True, kw_only=True)
class ChipConfig:
    """Every size and clock of the chip. Raises vsoc.Error for an impossible value."""

    rows: int = 1024
    columns: int = 1024
    """Also the number of PEs."""
    pe_registers: int = 24
    activity_depth: int = 32
    """How deeply conditions on PE values can nest."""

    program_words: int = 4096
    """Of each ASIP, as are the next three."""
    data_words: int = 1024
    stack_depth: int = 256
    return_depth: int = 64
    mailbox_depth: int = 4
    """Words that can wait between one ASIP and another."""

    bus_words: int = 4
    """16-bit words that a burst moves from the latch to the FIFO in one cycle."""
    fifo_words: int = 64

    clock_hz: float = 100e6
    """The master clock, which the four dividers divide."""
    matrix_divider: int = 1
    simd_divider: int = 1
    readout_divider: int = 1
    pardout_divider: int = 1

    nominal_exposure: int = 4096
    """Master cycles in which a pixel gathers the scene's grey level; a power of two."""

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self) if field.type == "int"):
            value = getattr(self, name)
            if not isinstance(value, numbers.Integral):
                raise ConfigError(f"{name} must be an integer, not {value!r}")
            object.__setattr__(self, name, int(value))
        if not isinstance(self.clock_hz, numbers.Real) or not 0 < self.clock_hz < math.inf:
            raise ConfigError(f"clock_hz must be a positive number, not {self.clock_hz!r}")
        try:
            _core.check_config(self)
        except ValueError as error:
            raise ConfigError(str(error)) from None


def check_type(config: object) -> None:
    if not isinstance(config, ChipConfig | None):
        raise ConfigError(f"config must be a ChipConfig, not {type(config).__name__}")
