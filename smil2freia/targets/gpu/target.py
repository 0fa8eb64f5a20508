"""The target `opencl`."""

from __future__ import annotations

from smil2freia.driver.explain import Baseline, list_kernels
from smil2freia.driver.passes import run_passes
from smil2freia.driver.target import FusedSchedule, LoadedFunction, Script, Target, compile_script
from smil2freia.fusion.costs import Costs
from smil2freia.fusion.groups import Fusion
from smil2freia.ir.statements import Program
from smil2freia.passes.report import Report
from smil2freia.targets.gpu.kernels import device_lines, kernel_lines, kernel_source

_COSTS = Costs(call=1000)  # a call takes its images off the device


class OpenClTarget(Target[FusedSchedule]):
    """Runs of operators are kernels on a device, which Python drives for the program."""

    def schedule(self, program: Program, report: Report) -> FusedSchedule:
        fusion = Fusion(_COSTS)
        run_passes(program, report, fusion)
        return FusedSchedule(program, report, fusion)

    def emit(self, schedule: FusedSchedule, suffix: str = "") -> str:
        return kernel_source(schedule.program)

    def explain(self, schedule: FusedSchedule, baseline: Baseline) -> list[str]:
        if baseline.optimised is None:
            return [baseline.summary()]
        kernels = list_kernels(
            schedule.program, schedule.fusion, kernel_lines, device_lines(), "Calls, on the host:"
        )
        return [baseline.summary(), kernels]

    def load(self, schedule: FusedSchedule) -> LoadedFunction:
        from smil2freia.targets.gpu.device import DeviceFunction  # only running needs a driver

        return DeviceFunction(schedule.program)

    def run(self, script: Script, arguments: list[str]) -> int:
        from smil2freia.targets.gpu.device import DeviceProgram

        return DeviceProgram(compile_script(script, self).program).run([script.path, *arguments])
