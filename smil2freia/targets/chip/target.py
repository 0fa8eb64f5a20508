"""Compiling for the chip and the host together, and running the result."""

from __future__ import annotations

import pickle
import sys
from pathlib import Path
from typing import NamedTuple, NoReturn

import vsoc
from smil2freia import _core, passes
from smil2freia.driver import native
from smil2freia.driver.loading import complain, run_main
from smil2freia.front.context import Context
from smil2freia.front.script import deep_recursion, translate_script
from smil2freia.front.source import Source
from smil2freia.ir.kernels import Kernel
from smil2freia.ir.statements import Program
from smil2freia.passes import liveness, tidy
from smil2freia.passes.report import Report
from smil2freia.targets.c import syntax
from smil2freia.targets.c.program import kernel_names
from smil2freia.targets.chip.cut import RAW, ChipKernel, Split
from smil2freia.targets.chip.runtime import Sensor, Served, raw_skeleton
from smil2freia.targets.chip.scene import mark_scene, without_branching_thresholds
from smil2freia.targets.chip.skeleton import Skeleton
from smil2freia.targets.fused.kernels import fused_code
from vsoc import ChipConfig, VSoC
from vsoc.support import cache
from vsoc.support.files import MAX_TEXT_BYTES, read_bytes


class Compiled(NamedTuple):
    program: Program
    report: Report
    split: Split

    @property
    def kernels(self) -> list[Kernel]:
        """The chip's, by the index that the C gives them."""
        return [RAW, *(e for e in kernel_names(self.program) if isinstance(e, ChipKernel))]

    def skeleton(self) -> Skeleton:
        """The first that is used, for an image of 8 bits unless the script says otherwise."""
        config = self.split.config
        return Skeleton(self.kernels[1], 8, config) if self.kernels[1:] else raw_skeleton(8, config)

    def code(self) -> native.Code:
        names = kernel_names(self.program)
        lines = ['#include "smil-chip.h"']
        lines += (f"static const int {names[e]} = {n};" for n, e in enumerate(self.kernels) if n)
        with deep_recursion():
            return fused_code(self.program, [native.this_isa()], lines)

    def served(self, library: Path, chip: VSoC, function: _core.Compiled) -> Served:
        return Served(function, Sensor(library, self.kernels, chip))


def lowered(program: Program, context: Context, config: ChipConfig) -> Compiled:
    """Without optimisation the chip sends the raw image."""
    report, split = Report(context.optimising, context.rewrites), Split(config)
    for each in (tidy.run, liveness.remove_dead_code, tidy.run):  # copies would count as readers
        each(program, report)
    if context.optimising:
        program.entry.body = without_branching_thresholds(program.entry.body)
    mark_scene(program)
    passes.lower(program, report, split)
    return Compiled(program, report, split)


def compile_script(source: Source, config: ChipConfig, *, optimising: bool = True) -> Compiled:
    with deep_recursion():
        return lowered(*translate_script(source, optimising=optimising), config)


def emit(compiled: Compiled, suffix: str) -> str:
    """The chip's Python or assembler; or else the host's C, with the former as a comment."""
    skeleton = compiled.skeleton()
    if suffix in (".py", ".asm"):
        return skeleton.source if suffix == ".py" else skeleton.program.source
    comment = "".join(f"{line}\n" for line in syntax.comment(skeleton.source))
    return comment + compiled.code().one_file()


def _prepared(script: str, config: ChipConfig, optimising: bool) -> tuple[Path, list[Kernel]]:
    """The host's library and the chip's kernels. The search for the cut is worth caching."""
    data = read_bytes(script, MAX_TEXT_BYTES)
    parts = script, data, optimising, repr(config), native.kernel_identity()
    name = native.key_of(*parts, _chip_identity()) + ".cut"
    with deep_recursion():
        if entry := cache.find(name):
            library, kernels = pickle.loads(entry[1])
            if found := cache.find(library):
                return found[0], kernels
        compiled = compile_script(Source.decode(data, script), config, optimising=optimising)
        path = native.cached_library(code := compiled.code())
        cache.store(name, pickle.dumps((native.library_name(code), compiled.kernels)))
    return path, compiled.kernels


def _chip_identity() -> list[int]:
    return [each.stat().st_mtime_ns for each in sorted(Path(vsoc.__file__).parent.rglob("*.py"))]


def run(arguments: list[str], config: ChipConfig, *, optimising: bool, reports: bool) -> NoReturn:
    """The first argument is the script. It runs in this process, which it ends if it fails."""
    chip = VSoC(config=config, max_cycles=2**40)
    sensor = Sensor(*_prepared(arguments[0], config, optimising), chip)
    if reports:
        sensor.on_frame = lambda what: print(f"On the chip: {what}", file=sys.stderr, flush=True)
    with sensor.serving(complain):
        sys.exit(run_main(sensor.library.main, arguments))
