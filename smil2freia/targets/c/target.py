"""The target `freia`, which `fused` extends with kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from smil2freia.driver import native
from smil2freia.driver.target import LoadedFunction, Schedule, Script, Target, compile_script

if TYPE_CHECKING:
    from smil2freia.driver.explain import Baseline
    from smil2freia.ir.statements import Program
    from smil2freia.passes.report import Report

ScheduleT = TypeVar("ScheduleT", bound=Schedule)


class NativeTarget(Target[ScheduleT], Generic[ScheduleT]):
    """A target whose programs are C that runs on this machine without Python's help."""

    def code(self, schedule: ScheduleT, isas: Sequence[str]) -> native.Code:
        """Return the C, and any kernels for each of these instruction sets."""
        from smil2freia.targets.c.program import c_source

        return native.Code(c_source(schedule.program))

    def identity(self, script: Script) -> tuple[object, ...]:
        """Return what a cached program depends on, besides its script and the C toolchain."""
        return (type(self).__name__,)

    def emit(self, schedule: ScheduleT, suffix: str = "") -> str:
        return self.code(schedule, [native.this_isa()]).one_file()

    def build(self, schedule: ScheduleT) -> bytes:
        return native.standalone(self.code(schedule, native.all_isas()))

    def load(self, schedule: ScheduleT) -> LoadedFunction:
        from smil2freia.driver.loading import load_function

        library = native.cached_library(self.code(schedule, [native.this_isa()]))
        return load_function(library, schedule.program)

    def run(self, script: Script, arguments: list[str]) -> int:
        def executable() -> bytes:
            return native.executable(self.code(compile_script(script, self), [native.this_isa()]))

        program = native.cached(native.key_of(script, self.identity(script)) + ".bin", executable)
        return native.become(program, [script.path, *arguments])


class FreiaTarget(NativeTarget[Schedule]):
    """Each operator is a call of FREIA."""

    def schedule(self, program: Program, report: Report) -> Schedule:
        from smil2freia.driver.passes import run_passes

        run_passes(program, report)
        return Schedule(program, report)

    def explain(self, schedule: Schedule, baseline: Baseline) -> list[str]:
        return [baseline.summary()]
