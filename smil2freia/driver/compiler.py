"""A script to a program of FREIA calls and kernels, and that to the text of a target."""

from __future__ import annotations

from collections.abc import Sequence

from smil2freia import passes
from smil2freia.driver import native
from smil2freia.front.context import Context
from smil2freia.front.script import deep_recursion, translate_script
from smil2freia.front.source import Source
from smil2freia.fusion.costs import Costs
from smil2freia.fusion.groups import Fusion
from smil2freia.ir.statements import Program
from smil2freia.passes.report import Report
from smil2freia.targets.c.program import c_source, kernel_names
from smil2freia.targets.cython.printer import python_source


def fusion_for(target: str) -> Fusion | None:
    if target == "opencl":  # a call takes its images off the device
        return Fusion(Costs(call=1000))
    return Fusion(Costs()) if target == "fused" else None


def lowered(program: Program, context: Context, fusion: Fusion | None = None) -> Report:
    report = Report(context.optimising, context.rewrites)
    passes.lower(program, report, fusion)
    return report


def compile_script(
    source: Source, *, optimising: bool, fusion: Fusion | None = None
) -> tuple[Program, Report]:
    """Raises SourceError."""
    with deep_recursion():
        program, context = translate_script(source, optimising=optimising)
        return program, lowered(program, context, fusion)


def code_of(program: Program, isas: Sequence[str]) -> native.Code:
    with deep_recursion():
        if not kernel_names(program):
            return native.Code(c_source(program))
        from smil2freia.targets.fused.kernels import fused_code  # which loads Hisui's compiler

        return fused_code(program, isas)


def native_code(
    source: Source, target: str, isas: Sequence[str], *, optimising: bool
) -> native.Code:
    program, _ = compile_script(source, optimising=optimising, fusion=fusion_for(target))
    return code_of(program, isas)


def emit(source: Source, target: str, *, optimising: bool) -> str:
    if target == "opencl":
        from smil2freia.targets.gpu.kernels import kernel_source

        fusion = fusion_for(target)
        return kernel_source(compile_script(source, optimising=optimising, fusion=fusion)[0])
    if target != "cython":
        return native_code(source, target, [native.this_isa()], optimising=optimising).one_file()
    program, _ = compile_script(source, optimising=optimising)
    with deep_recursion():
        return python_source(program)
