"""The list of passes, from the front end's program to one of FREIA calls and kernels on buffers.

With SMIL2FREIA_VERIFY=1 in the environment, as in the tests, the IR is verified after each pass.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from smil2freia.ir.printer import show
from smil2freia.ir.recursion import deep_recursion
from smil2freia.ir.statements import Program
from smil2freia.ir.verifier import InvalidIR, verify
from smil2freia.passes.atomise import atomise
from smil2freia.passes.buffers import Partitioner
from smil2freia.passes.duplicates import merge_duplicate_functions
from smil2freia.passes.liveness import remove_dead_code
from smil2freia.passes.loops import reshape_loops
from smil2freia.passes.report import Report
from smil2freia.passes.runs import optimise_runs
from smil2freia.passes.tidy import tidy


class Pass(NamedTuple):
    """A change that is made to a program in place."""

    name: str
    run: Callable[[Program, Report], None]
    lowers: bool = False
    """Whether it turns the graphs of images into calls on buffers."""


_TIDY = Pass("tidy", tidy)
_REMOVE_DEAD_CODE = Pass("remove dead code", remove_dead_code)
# The front end copies much at joins. Later passes would take a dead name for an alias or a reader.
_CLEAN_UP = (_TIDY, _REMOVE_DEAD_CODE, _TIDY)


def list_passes(
    optimising: bool, partition: Partitioner | None = None, own: Sequence[Pass] = ()
) -> list[Pass]:
    """Return the passes in order. A target may bring a partitioner, and passes of its own."""
    passes = list(_CLEAN_UP)
    if own:
        passes += [*own, *_CLEAN_UP]
    if not optimising:
        return [
            *passes,
            Pass("atomise", atomise, lowers=True),
            Pass("merge functions", merge_duplicate_functions),  # last: their form is now final
        ]
    return [
        *passes,
        Pass("reshape loops", reshape_loops),  # before the runs, which it lengthens
        Pass("optimise runs", partial(optimise_runs, partition=partition), lowers=True),
        _REMOVE_DEAD_CODE,  # sizes that only a dropped check needed
        _TIDY,
    ]


@deep_recursion()
def run_passes(
    program: Program, report: Report, partition: Partitioner | None = None, own: Sequence[Pass] = ()
) -> None:
    """Turn the front end's program, in place, into one that a target can print."""
    is_lowered = False
    _verify_if_asked(program, "the front end", is_lowered)
    for each in list_passes(report.optimising, partition, own):
        each.run(program, report)
        is_lowered |= each.lowers
        _verify_if_asked(program, f"the pass '{each.name}'", is_lowered)


def _verify_if_asked(program: Program, step: str, is_lowered: bool) -> None:
    if os.environ.get("SMIL2FREIA_VERIFY") == "1":
        try:
            verify(program, is_lowered=is_lowered)
        except InvalidIR as error:
            raise InvalidIR(f"after {step}: {error}\n\n{show(program)}") from None
