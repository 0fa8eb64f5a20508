"""These classes describe a chip's noise, and the energy of its operations."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Literal

from vsoc.arguments import ConfigError, is_integer, real

_RESPONSES = ("linear", "logarithmic")
_INFINITY = float("inf")
# The simulator computes in single precision, which these bounds keep from overflowing.
_NOISE_RANGES = {
    "gain": (1e-6, 1e3),
    "full_well": (1, _INFINITY),
    "knee": (1e-3, 1e6),
    "prnu": (0, 1),
    "black_level": (-1e6, 1e6),
    "column_limit": (1, _INFINITY),
}


@dataclass(frozen=True)
class Noise:
    """What makes pixels inexact. The defaults are illustrative, and zero turns a source off.

    Spreads are standard deviations. Raises vsoc.Error for an impossible value.
    """

    seed: int = 0
    """Chooses the chip's fixed patterns, and all that is random in time."""
    _: KW_ONLY
    gain: float = 0.025
    """Grey levels for each electron."""
    shot: bool = True
    """Whether electrons arrive at random, in Poisson's distribution."""
    read_noise: float = 10.0
    """Electrons, drawn for each read pulse."""
    dark_current: float = 1000.0
    """Electrons in a second of exposure."""
    prnu: float = 0.01
    """The spread of the pixels' sensitivity, as a fraction."""
    dsnu: float = 8.0
    """Electrons: each pixel's fixed offset that MEM does not cancel."""
    offset: float = 200.0
    """Electrons: each pixel's fixed offset that MEM does cancel."""
    droop: float = 1.0
    """After t seconds a memory cell holds exp(-droop x t) of its value."""
    comparator_noise: float = 0.1
    """Grey levels, drawn for each conversion."""
    column_offset: float = 0.1
    """Grey levels: each comparator's fixed offset."""
    black_level: float = 0.0
    """Grey levels added to each conversion, so that an ADC does not cut off the noise of black."""
    response: Literal["linear", "logarithmic"] = "linear"
    """How a pixel's value follows its light: "linear" or "logarithmic"."""
    knee: float = 40.0
    """The logarithmic response to a grey level v is knee x ln(1 + v / knee)."""
    full_well: float = 12_000.0
    """Electrons. With either response, a pixel's value clips at gain x full_well."""
    column_limit: float = _INFINITY
    """Grey levels, of either sign, at which read pulses clip a column's charge."""

    def __post_init__(self) -> None:
        if not is_integer(self.seed) or not 0 <= self.seed < 2**64:
            raise ConfigError(f"seed must be an integer from 0 to 2^64 - 1, not {self.seed!r}")
        object.__setattr__(self, "seed", int(self.seed))
        if not isinstance(self.shot, bool):
            raise ConfigError(f"shot must be true or false, not {self.shot!r}")
        if not isinstance(self.response, str) or self.response not in _RESPONSES:
            raise ConfigError(f"response must be 'linear' or 'logarithmic', not {self.response!r}")
        _check_reals(self, _NOISE_RANGES, (0, 1e12))


@dataclass(frozen=True, kw_only=True)
class Energy:
    """Joules for each operation. The defaults are illustrative: no real chip was measured."""

    instruction: float = 5e-12
    """One instruction of an ASIP."""
    pe_operation: float = 0.2e-12
    """A digital instruction in one column of the window, whether its PE is on or not."""
    column_step: float = 0.05e-12
    """An analog step in one column of the window: clear, drain or compare."""
    pixel_read: float = 1e-12
    """A read pulse on one pixel."""
    pixel_write: float = 0.1e-12
    """RESET or MEM of one pixel."""
    byte_out: float = 40e-12
    """A byte over PARDOUT."""
    static_watts: float = 0.01
    """Drawn all the time."""

    def __post_init__(self) -> None:
        _check_reals(self, {}, (0, 1e12))


def _check_reals(
    figures: Any, ranges: dict[str, tuple[float, float]], usual: tuple[float, float]
) -> None:
    """Check each real field against its range or the usual one, and make it a float."""
    for name in (field.name for field in fields(figures) if field.type == "float"):
        value = real(name, getattr(figures, name), *ranges.get(name, usual))
        object.__setattr__(figures, name, value)
