"""Puts into words what the optimiser has done to a script, as far as all targets share that."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from smil2freia.driver.number_names import NumberNames
from smil2freia.driver.passes import run_passes
from smil2freia.front.script import translate_script
from smil2freia.front.source import Source
from smil2freia.fusion.groups import Fusion
from smil2freia.ir.graph import known
from smil2freia.ir.kernels import Kernel, plain_name
from smil2freia.ir.scalars import Type
from smil2freia.ir.statements import (
    Apply,
    Bind,
    Body,
    Call,
    For,
    Launch,
    Measure,
    Program,
    Statement,
    Swap,
)
from smil2freia.ops.primitives import Library
from smil2freia.passes.report import FAMILIES, Report

KernelDescriber = Callable[[Launch, str], Iterable[str]]
"""Gives the lines that say what a target makes of a launch's kernel, which has this name."""


class Counts(NamedTuple):
    operators: int
    buffers: int


def with_run_counts(body: Body, times: int = 1) -> Iterator[tuple[Statement, int]]:
    """Yield each statement, also of called functions, with how often it runs.

    A loop of unknown length counts once, as does each branch.
    """
    for statement in body:
        yield statement, times
        trips = _trip_count(statement) if isinstance(statement, For) else 1
        bodies = [statement.function.body] if isinstance(statement, Call) else statement.bodies()
        for inner in bodies:
            yield from with_run_counts(inner, times * trips)


def _trip_count(loop: For) -> int:
    start, stop, step = known(loop.start), known(loop.stop), known(loop.step)
    if start is None or stop is None or step is None:
        return 1
    return max(0, math.ceil(Fraction(stop - start, step)))


def counts(program: Program) -> Counts:
    """Count the operators that a run of the program executes, and the buffers that it has."""
    operators, buffers = 0, set()
    for statement, times in with_run_counts(program.entry.body):
        if isinstance(statement, Apply | Measure):
            operators += times * statement.primitive.parts
        if not isinstance(statement, Bind | Call | Swap):
            buffers |= {var for var in statement.writes() if var.type is Type.IMAGE}
    return Counts(operators, len(buffers))


def _helpers(program: Program) -> list[str]:
    """Return the called functions that a FREIA back end does not have."""
    calls = (
        each.primitive
        for each, _ in with_run_counts(program.entry.body)
        if isinstance(each, Apply | Measure)
    )
    return sorted({each.name for each in calls if each.library is Library.ENGINE})


@dataclass
class Baseline:
    """A script as calls alone, before and after optimisation. `explain` compares with these."""

    plain: Program
    optimised: Program | None
    """It is None when the optimiser is off."""
    report: Report

    @staticmethod
    def of(source: Source, *, optimising: bool) -> Baseline:
        plain, report = _as_calls(source, optimising=False)
        if not optimising:
            return Baseline(plain, None, report)
        return Baseline(plain, *_as_calls(source, optimising=True))

    def summary(self) -> str:
        """Return the counts of operators and buffers, the rewrites, and the helpers."""
        columns = {"-O0": self.plain}
        if self.optimised:
            columns["optimised"] = self.optimised
        lines = [self.plain.file, "", f"{'':12}" + "".join(f"{title:>11}" for title in columns)]
        figures = [counts(each) for each in columns.values()]
        for index, name in enumerate(Counts._fields):
            lines.append(f"{name:12}" + "".join(f"{each[index]:11}" for each in figures))
        if self.optimised:
            applied = [
                f"{times:6}  {name} ({family})"
                for family, names in FAMILIES.items()
                for name in names
                if (times := self.report.rewrites[name])
            ]
            lines += ["", "Rewrites:" if applied else "No rewrite applies.", *applied]
        lines.append("")
        for title, program in columns.items():
            called = ", ".join(_helpers(program)) or "none; only FREIA is called"
            lines.append(f"Helpers of smil-freia.h, {title}: {called}")
        return "\n".join(lines)


def _as_calls(source: Source, *, optimising: bool) -> tuple[Program, Report]:
    program, report = translate_script(source, optimising=optimising)
    run_passes(program, report)
    return program, report


def list_kernels(
    program: Program,
    fusion: Fusion,
    describe: KernelDescriber,
    remarks: Sequence[str] = (),
    calls_title: str = "Calls:",
) -> str:
    """Return the section that shows each fused kernel, and why each other operator is a call."""
    launches = [
        each
        for each, _ in with_run_counts(program.entry.body)
        if isinstance(each, Launch) and each.kernel.launcher == Kernel.launcher
    ]
    calls, buffers = counts(program)
    lines = [f"Fused: {len(launches)} launch(es), {calls} operator(s) called, {buffers} buffer(s)"]
    lines += remarks
    first_launches = {each.kernel: each for each in reversed(launches)}
    numbers = NumberNames(program)
    for kernel, name in program.kernel_names().items():
        if launch := first_launches.get(kernel):
            lines += ["", *_launch_lines(launch, name, numbers)]
            lines += (f"  {line}" for line in describe(launch, name))
    if fusion.calls:
        lines += ["", calls_title]
        lines += (f"{n:6}  {plain_name(op)}: {reason}" for (op, reason), n in fusion.calls.items())
    return "\n".join(lines)


def _launch_lines(launch: Launch, name: str, numbers: NumberNames) -> Iterator[str]:
    kernel = launch.kernel
    title = f"{name.removeprefix('smil_').replace('_', ' ').capitalize()}: {kernel.summary()}"
    yield textwrap.fill(title, 100, subsequent_indent="    ")
    for verb, images in (("reads", launch.names.inputs), ("writes", launch.names.outputs)):
        if images:
            yield f"  {verb} {', '.join(images)}"
    if kernel.parameters:
        yield f"  takes {', '.join(map(numbers, launch.parameters))}"
    if len(kernel.depths) > 1:
        yield "  has code for 8 bits, shown here, and for 16"
