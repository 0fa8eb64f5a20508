"""Passes that bring a kernel's statements down to what a device does directly."""

from __future__ import annotations

from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Expr, const, convert, make, select, var
from hisui.ir.ops import Op
from hisui.ir.rename import rename
from hisui.ir.types import F32, F64, I32
from hisui.loops.gpu import nodes as g
from hisui.loops.nodes import Local
from hisui.passes.legalise import legalise
from hisui.schedule.gpu.kernels import MAX_ITERATIONS

_BUDGET = var("budget", I32, (-1, MAX_ITERATIONS))
"""The iterations that a unit has left."""


def _give_up_if(condition: Expr) -> s.Statement:
    return s.If(condition, (g.GiveUp(g.FAILED),))


def expand_checks(function: s.Function) -> s.Function:
    """Make a unit give up where a check fails. The host then finds the first error in order."""

    def rule(each: s.Statement) -> s.Body:
        return (_give_up_if(~each.condition) if isinstance(each, s.Check) else each,)

    return replace(function, body=s.transform(function.body, rule))


def limit_loops(function: s.Function) -> s.Function:
    """Make a unit give up once its `while` loops have run for long, or if another one has."""

    def rule(each: s.Statement) -> s.Body:
        if isinstance(each, s.Loop):
            count = s.Assign(_BUDGET, _BUDGET - 1), _give_up_if(_BUDGET < 0)
            return (s.Loop((*count, *each.body)),)
        if isinstance(each, g.MayGiveUp) and _BUDGET in s.written_in(each.body):
            return Local(_BUDGET, select(g.HAS_FAILED, ZERO, const(MAX_ITERATIONS))), each
        return (each,)

    return replace(function, body=s.transform(function.body, rule))


def legalise_without_doubles(function: s.Function) -> s.Function:
    """Spell out saturation and rounding as for a CPU, but bring in no doubles to do so."""
    return replace(function, body=rename(function.body, {}, _legalised))


def _legalised(node: Expr) -> Expr:
    if node.op not in (Op.CAST, Op.SAT) or F64 in (node.type, node.args[0].type):
        return legalise(node)
    (value,), kind = node.args, node.type
    if kind is F32:
        return node
    if value.type is not F32 or kind.bytes < 8:
        return legalise(node)
    if node.op == Op.SAT:
        value = legalise(make(Op.ROUND, value))
    safe = select(value < kind.high + 1, make(Op.MAX, const(kind.low, F32), value), const(0, F32))
    return select(value >= kind.high + 1, const(kind.high, kind), convert(Op.TRUNCATE, kind, safe))
