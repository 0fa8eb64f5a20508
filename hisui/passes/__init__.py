"""Analyses and rewrites of the IR. None knows of a target."""

from __future__ import annotations

from hisui.ir.statements import Function
from hisui.passes.liveness import place_outputs, remove_dead_code
from hisui.passes.recurrences import loops_to_stages, name_extremes

PASSES = (
    name_extremes,
    loops_to_stages,
    remove_dead_code,  # after stages exist: it finds what each one carries from unit to unit
    place_outputs,  # last: it follows the copies that are left
)


def optimise(function: Function) -> Function:
    for run in PASSES:
        function = run(function)
    return function
