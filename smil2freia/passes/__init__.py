"""From the front end's program to one of FREIA calls and kernels on buffers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from smil2freia.ir.statements import Program
from smil2freia.passes import atomise, duplicates, liveness, loops, runs, tidy
from smil2freia.passes.buffers import Regrouping
from smil2freia.passes.report import Report

Passes = tuple[Callable[[Program, Report], None], ...]

_PLAIN: Passes = (
    tidy.run,
    liveness.remove_dead_code,  # the front end copies much at joins, just in case
    tidy.run,
    atomise.run,
    duplicates.run,  # last: its functions are now in their final form
)


def _optimising(regroup: Regrouping | None) -> Passes:
    return (
        tidy.run,
        liveness.remove_dead_code,  # before the aliases are found: a dead name is no alias
        tidy.run,
        loops.run,  # before the runs, which it lengthens
        partial(runs.run, regroup=regroup),
        liveness.remove_dead_code,  # sizes that only a dropped check needed
        tidy.run,
    )


def lower(program: Program, report: Report, regroup: Regrouping | None = None) -> None:
    for each in _optimising(regroup) if report.optimising else _PLAIN:
        each(program, report)
