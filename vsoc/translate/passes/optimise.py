"""The optimiser runs these passes in order. Each takes a function with types and gives one."""

from __future__ import annotations

from collections.abc import Callable

from vsoc.translate import ir
from vsoc.translate.passes.eliminate import eliminate_variables, remove_dead_code, reuse_values
from vsoc.translate.passes.jumps import merge_blocks, thread_jumps
from vsoc.translate.passes.loops import (
    check_unrolling,
    rotate_loops,
    unroll_loop,
    use_hardware_loops,
)
from vsoc.translate.passes.propagate import propagate
from vsoc.translate.passes.variables import unite_variables

_ROUNDS = 4
_CLEAN_UP = (
    remove_dead_code,
    thread_jumps,
    merge_blocks,  # the next three and the last look at one block at a time
    unite_variables,
    reuse_values,
    propagate,  # after reuse, which leaves copies
    remove_dead_code,  # a value that is read once must look it
    eliminate_variables,
)


def clean_up(function: ir.Function) -> ir.Function:
    """Repeat the clean-up passes until they change nothing, or for a few rounds."""
    for _ in range(_ROUNDS):
        before = function.blocks
        for run in _CLEAN_UP:
            function = run(function)
        if function.blocks == before:
            break
    return function


def improve(function: ir.Function, *, may_grow: bool) -> ir.Function:
    """Clean up, rotate and unroll. The result can still be inlined and improved again."""
    function = clean_up(function)
    rotated = rotate_loops(function)
    if rotated is not function:
        function = clean_up(rotated)
    while may_grow and (unrolled := unroll_loop(function)):
        function = clean_up(unrolled)
    return function


def finish(function: ir.Function, is_recursive: Callable[[ir.Call], bool]) -> ir.Function:
    """Use hardware loops. This comes last, after all inlining."""
    looped = use_hardware_loops(function, is_recursive)
    return function if looped is function else clean_up(looped)


def unroll_for_rows(function: ir.Function) -> ir.Function:
    """Unroll the constant loops that have `above` or `below` in them.

    This is part of the language, and not an optimisation.
    """
    while True:
        function = remove_dead_code(function)
        counted = merge_blocks(thread_jumps(function))
        check_unrolling(counted)
        unrolled = unroll_loop(counted, only_vertical=True)
        if unrolled is None:
            return function
        function = propagate(unrolled)
