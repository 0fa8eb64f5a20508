"""The target `fused`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from smil2freia.driver import native
from smil2freia.driver.target import FusedSchedule, Script
from smil2freia.targets.c.target import NativeTarget

if TYPE_CHECKING:
    from smil2freia.driver.explain import Baseline
    from smil2freia.fusion.groups import Fusion
    from smil2freia.ir.statements import Program
    from smil2freia.passes.report import Report


class FusedTarget(NativeTarget[FusedSchedule]):
    """Runs of operators are kernels for the CPU, where that is faster than calls."""

    def new_fusion(self) -> Fusion:
        from smil2freia.fusion.costs import Costs
        from smil2freia.fusion.groups import Fusion

        return Fusion(Costs())

    def schedule(self, program: Program, report: Report) -> FusedSchedule:
        from smil2freia.driver.passes import run_passes

        fusion = self.new_fusion()
        run_passes(program, report, fusion)
        return FusedSchedule(program, report, fusion)

    def code(self, schedule: FusedSchedule, isas: Sequence[str]) -> native.Code:
        if not schedule.program.kernel_names():
            return super().code(schedule, isas)
        from smil2freia.targets.fused.kernels import fused_code  # which loads Hisui's compiler

        return fused_code(schedule.program, isas)

    def identity(self, script: Script) -> tuple[object, ...]:
        kernels = native.kernel_identity() if script.optimising else ()
        return *super().identity(script), *kernels

    def explain(self, schedule: FusedSchedule, baseline: Baseline) -> list[str]:
        from smil2freia.driver.explain import list_kernels
        from smil2freia.targets.fused.explain import compare_traffic, describe_kernel

        if baseline.optimised is None:
            return [baseline.summary()]
        return [
            baseline.summary(),
            list_kernels(schedule.program, schedule.fusion, describe_kernel),
            compare_traffic(schedule.program, baseline.optimised),
        ]
