"""The passes over the loop IR, in their order."""

from __future__ import annotations

from hisui.loops.cpu.vectorise.rows import vectorise_loops
from hisui.loops.scalar import add_polls, expand_updates, legalise_operations
from hisui.loops.unroll import unroll_loops

LOOP_PASSES = (
    unroll_loops,
    expand_updates,  # after unrolling, which chooses the copy of an array that each one goes to
    legalise_operations,
    add_polls,
    vectorise_loops,  # last: what it adds is legal and polls already, and is most of the code
)
