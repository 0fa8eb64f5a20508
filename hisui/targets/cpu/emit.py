"""The CPU's back end: from optimised stages, by way of a schedule and the loop IR, to C++."""

from __future__ import annotations

from hisui.ir.statements import Function
from hisui.loops.cpu.lower import lower_to_loops
from hisui.loops.cpu.passes import LOOP_PASSES
from hisui.schedule.cpu.launches import schedule_launches
from hisui.targets.cpu.printer import Emitted, print_kernel


def emit(function: Function, vector_bytes: int, symbol: str = "hisui_kernel") -> Emitted:
    """Returns the C++ of a function that has been through `optimise`."""
    function = lower_to_loops(function, schedule_launches(function, vector_bytes))
    for run in LOOP_PASSES:
        function = run(function)
    return print_kernel(function, vector_bytes, symbol)
