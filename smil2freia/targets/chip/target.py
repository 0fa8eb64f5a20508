"""The target `vsoc`."""

from __future__ import annotations

import pickle
import sys
from pathlib import Path

import vsoc
from smil2freia.driver import native
from smil2freia.driver.explain import Baseline, list_kernels
from smil2freia.driver.loading import load_function, print_error, run_main
from smil2freia.driver.passes import Pass, run_passes
from smil2freia.driver.target import LoadedFunction, Script, Target, compile_script
from smil2freia.ir.kernels import Kernel
from smil2freia.ir.recursion import deep_recursion
from smil2freia.ir.statements import Program
from smil2freia.passes.report import Report
from smil2freia.targets.c import syntax
from smil2freia.targets.chip.cut import Split
from smil2freia.targets.chip.explain import explain_cut
from smil2freia.targets.chip.runtime import ChipFunction, Sensor
from smil2freia.targets.chip.scene import flatten_thresholds, mark_scene
from smil2freia.targets.chip.schedule import ChipSchedule
from smil2freia.targets.fused.explain import describe_kernel
from vsoc import ChipConfig, VSoC
from vsoc.support import cache

_PASSES = (Pass("flatten thresholds", flatten_thresholds), Pass("mark the scene", mark_scene))


class ChipTarget(Target[ChipSchedule]):
    """The chip computes the front of the graph, and the host the rest, with the CPU's kernels."""

    def __init__(
        self,
        *,
        chip: VSoC | None = None,
        config: ChipConfig | Path | None = None,
        stats: bool = False,
        scene: Path | None = None,
    ) -> None:
        """`chip` is the option of `jit`, and the others are those of the commands."""
        if isinstance(config, Path):
            config = ChipConfig.from_toml(config)
        self._config = chip.config if chip else config or ChipConfig()
        self._chip, self._prints_stats, self._scene = chip, stats, scene

    def schedule(self, program: Program, report: Report) -> ChipSchedule:
        """Without optimisation the chip sends the raw image."""
        split = Split(self._config)
        run_passes(program, report, split, _PASSES)
        return ChipSchedule(program, report, split)

    def emit(self, schedule: ChipSchedule, suffix: str = "") -> str:
        """Return the chip's Python or assembler, or else the host's C under that Python."""
        skeleton = schedule.skeleton()
        if suffix.lower() == ".py":
            return skeleton.source
        if suffix.lower() == ".asm":
            return skeleton.program.source
        comment = "".join(f"{line}\n" for line in syntax.comment(skeleton.source))
        return comment + schedule.host_code().one_file()

    def explain(self, schedule: ChipSchedule, baseline: Baseline) -> list[str]:
        sections = [explain_cut(schedule, self._scene), baseline.summary()]
        if baseline.optimised is not None:
            sections.append(list_kernels(schedule.program, schedule.split.fusion, describe_kernel))
        return sections

    def load(self, schedule: ChipSchedule) -> LoadedFunction:
        library = native.cached_library(schedule.host_code())
        function = load_function(library, schedule.program)
        return ChipFunction(function, Sensor(library, schedule.kernels, self._chip_to_use()))

    def run(self, script: Script, arguments: list[str]) -> int:
        chip = self._chip_to_use()
        sensor = Sensor(*self._library_and_kernels(script), chip)
        if self._prints_stats:
            sensor.on_frame = _print_frame
        with sensor.serving(print_error):
            return run_main(sensor.library.main, [script.path, *arguments])

    def _chip_to_use(self) -> VSoC:
        return self._chip or VSoC(config=self._config, max_cycles=2**40)

    @deep_recursion()  # for the pickles
    def _library_and_kernels(self, script: Script) -> tuple[Path, list[Kernel]]:
        """Return the host's library and the chip's kernels. The search for the cut is cached."""
        identity = repr(self._config), native.kernel_identity(), _translator_identity()
        name = native.key_of(script, *identity) + ".cut"
        if entry := cache.find(name):
            library_name, kernels = pickle.loads(entry[1])
            if library := cache.find(library_name):
                return library[0], kernels
        schedule = compile_script(script, self)
        code = schedule.host_code()
        path = native.cached_library(code)
        cache.store(name, pickle.dumps((native.library_name(code), schedule.kernels)))
        return path, schedule.kernels


def _translator_identity() -> list[int]:
    return [each.stat().st_mtime_ns for each in sorted(Path(vsoc.__file__).parent.rglob("*.py"))]


def _print_frame(description: str) -> None:
    print(f"On the chip: {description}", file=sys.stderr, flush=True)
