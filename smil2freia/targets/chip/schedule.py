"""A program that is divided between the chip and the host."""

from __future__ import annotations

from dataclasses import dataclass

from smil2freia.driver import native
from smil2freia.driver.target import Schedule
from smil2freia.ir.kernels import Kernel
from smil2freia.targets.chip.cut import RAW, ChipKernel, Split
from smil2freia.targets.chip.runtime import raw_skeleton
from smil2freia.targets.chip.skeleton import Skeleton
from smil2freia.targets.fused.kernels import fused_code


@dataclass
class ChipSchedule(Schedule):
    split: Split

    @property
    def kernels(self) -> list[Kernel]:
        """The chip's kernels, by the index that the C gives them. The first sends the raw frame."""
        launched = self.program.kernel_names()
        return [RAW, *(each for each in launched if isinstance(each, ChipKernel))]

    def skeleton(self) -> Skeleton:
        """Return the first skeleton that is used, for 8 bits unless the script says otherwise."""
        config = self.split.config
        if len(self.kernels) == 1:
            return raw_skeleton(8, config)
        return Skeleton(self.kernels[1], 8, config)

    def host_code(self) -> native.Code:
        names = self.program.kernel_names()
        lines = ['#include "smil-chip.h"']
        for index, kernel in enumerate(self.kernels[1:], 1):
            lines.append(f"static const int {names[kernel]} = {index};")
        return fused_code(self.program, [native.this_isa()], lines)
