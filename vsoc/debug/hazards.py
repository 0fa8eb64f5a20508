"""The user is warned of read pulses that probably do not give what their programmer expects."""

from __future__ import annotations

import warnings
from typing import NamedTuple

from vsoc.config import ChipConfig
from vsoc.debug.source_map import line_at
from vsoc.isa.executable import Executable


class ChipWarning(RuntimeWarning):
    """An analog value has clipped, or a row was pulsed during a conversion."""

    __module__ = "vsoc"


class Hazard(NamedTuple):
    """A hazard is one such pulse, as the native chip reports it."""

    kind: str
    cycle: int
    matrix_pc: int
    simd_pc: int
    x: int
    y: int

    def warn(self, program: Executable, config: ChipConfig) -> None:
        line = line_at(program, "matrix", self.matrix_pc)
        message = f"in cycle {self.cycle:,}, {self._problem(program, config)}"
        warnings.warn_explicit(message, ChipWarning, line.file, line.number)

    def _problem(self, program: Executable, config: ChipConfig) -> str:
        if self.kind == "pulse":
            return (
                f"row {self.y} is pulsed during a conversion: simd, now at "
                f"{line_at(program, 'simd', self.simd_pc)}, has compared the columns' charge and "
                "not cleared it since; let matrix wait at a barrier that follows pe.clear()"
            )
        if self.kind == "column":
            return (
                f"the pulse on row {self.y} clips the charge of column {self.x} at "
                "Noise.column_limit; use narrower pulses, or alternate their signs"
            )
        limit = "Noise.full_well" if config.noise else "128 times white"
        return f"the pixel at x = {self.x}, y = {self.y} has clipped at {limit}; expose it for less"
