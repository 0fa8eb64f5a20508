"""A script to a program of FREIA calls, and that to the text of a target."""

from __future__ import annotations

from smil2freia import passes
from smil2freia.front.context import Context
from smil2freia.front.script import deep_recursion, translate_script
from smil2freia.front.source import Source
from smil2freia.ir.statements import Program
from smil2freia.passes.report import Report
from smil2freia.targets.c_program import c_source
from smil2freia.targets.cython import python_source


def lowered(program: Program, context: Context) -> Report:
    report = Report(context.optimising, context.rewrites)
    passes.lower(program, report)
    return report


def compile_script(source: Source, *, optimising: bool) -> tuple[Program, Report]:
    """Raises SourceError."""
    with deep_recursion():
        program, context = translate_script(source, optimising=optimising)
        return program, lowered(program, context)


def emit(source: Source, target: str, *, optimising: bool) -> str:
    program, _ = compile_script(source, optimising=optimising)
    with deep_recursion():
        return python_source(program) if target == "cython" else c_source(program)
