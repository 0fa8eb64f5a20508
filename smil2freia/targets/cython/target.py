"""The target `cython`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from smil2freia.driver import native
from smil2freia.driver.target import Schedule, Script, Target, compile_script
from smil2freia.targets.cython import extension
from vsoc.support.temporary import release_ending_signals

if TYPE_CHECKING:
    from smil2freia.driver.explain import Baseline
    from smil2freia.ir.statements import Program
    from smil2freia.passes.report import Report


class CythonTarget(Target[Schedule]):
    """Each operator is a call of FREIA's Python wrapper, in a module that Cython compiles."""

    def schedule(self, program: Program, report: Report) -> Schedule:
        from smil2freia.driver.passes import run_passes

        run_passes(program, report)
        return Schedule(program, report)

    def emit(self, schedule: Schedule, suffix: str = "") -> str:
        """Return the Python, or for a `.c` file what Cython makes of it."""
        from smil2freia.targets.cython.printer import python_source

        python = python_source(schedule.program)
        return extension.cythonise(python) if suffix == ".c" else python

    def explain(self, schedule: Schedule, baseline: Baseline) -> list[str]:
        return [baseline.summary()]

    def build(self, schedule: Schedule) -> bytes:
        return extension.zip_application(self.emit(schedule))

    def run(self, script: Script, arguments: list[str]) -> int:
        def module() -> bytes:
            return extension.compile_module(self.emit(compile_script(script, self)))

        path = native.cached(native.key_of(script, type(self).__name__) + ".bin", module)
        sys.argv = [script.path, *arguments]
        release_ending_signals()
        extension.run_module(path)
        return 0
