"""Computes the operands of a write before its first sample is written.

A Store or an Append is one step in the IR, but a printer writes it one sample at a time. Without
this pass, a later sample's value or position could read what an earlier one has just changed.
"""

from __future__ import annotations

import itertools
from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import Expr, postorder, var
from hisui.ir.ops import Op
from hisui.loops.nodes import LetAll


def name_stored_values(function: s.Function) -> s.Function:
    """Give a constant to each operand of such a write that the write itself could change."""
    numbers = itertools.count(1)

    def rule(each: s.Statement) -> s.Body:
        if isinstance(each, s.Append):  # growing changes the array's length, and may move it
            early = [e for e in each.values if e.op not in (Op.VAR, Op.CONST)]
        elif isinstance(each, s.Store) and len(each.values) > 1:
            early = [e for e in each.exprs() if _reads_memory(e)]
        else:
            early = []
        if not early:
            return (each,)
        names = {
            e: var(f"stored_w{next(numbers)}", e.type, None if e.type.is_real else (e.low, e.high))
            for e in dict.fromkeys(early)
        }
        assert isinstance(each, s.Append | s.Store)
        write = replace(each, values=tuple(names.get(e, e) for e in each.values))
        if isinstance(write, s.Store):
            write = replace(write, indices=tuple(names.get(e, e) for e in write.indices))
        return LetAll(tuple(names.values()), tuple(names)), write

    return replace(function, body=s.transform(function.body, rule))


def _reads_memory(value: Expr) -> bool:
    return any(node.op is Op.READ for node in postorder([value]))
