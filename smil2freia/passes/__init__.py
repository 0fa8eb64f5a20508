"""From the front end's program to one of FREIA calls on buffers."""

from __future__ import annotations

from smil2freia.ir.statements import Program
from smil2freia.passes import atomise, duplicates, liveness, loops, runs, tidy
from smil2freia.passes.report import Report

_PLAIN = (
    tidy.run,
    liveness.remove_dead_code,  # the front end copies much at joins, just in case
    tidy.run,
    atomise.run,
    duplicates.run,  # last: its functions are now in their final form
)
_OPTIMISING = (
    tidy.run,
    liveness.remove_dead_code,  # before the aliases are found: a dead name is no alias
    tidy.run,
    loops.run,  # before the runs, which it lengthens
    runs.run,
    liveness.remove_dead_code,  # sizes that only a dropped check needed
    tidy.run,
)


def lower(program: Program, report: Report) -> None:
    for each in _OPTIMISING if report.optimising else _PLAIN:
        each(program, report)
