"""Rewrites that bring reductions into the forms which analysis/recurrences.py recognises."""

from __future__ import annotations

from dataclasses import replace

from hisui.analysis.recurrences import conjuncts
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Expr, const, make, select, var
from hisui.ir.ops import Op
from hisui.ir.types import I32


def name_extremes(function: s.Function) -> s.Function:
    """Rewrite `if (t > v) v = t` on integers as `v = max(v, t)`; likewise `?:` and min."""

    def rule(statement: s.Statement) -> s.Body:
        match statement:
            case s.If(condition, (s.Assign(target, value),), ()):
                pass
            case s.Assign(target, Expr(op="select", args=(condition, value, old))) if old is target:
                pass
            case _:
                return (statement,)
        tests = [
            each
            for each in conjuncts(condition)
            if each.op in (Op.LT, Op.LE) and set(each.args) == {target, value}
        ]
        if not tests or target.type.is_real:
            return (statement,)
        extreme = make(Op.MAX if tests[0].args[0] is target else Op.MIN, target, value)
        for other in conjuncts(condition):
            extreme = extreme if other is tests[0] else select(other, extreme, target)
        return (s.Assign(target, extreme),)

    return replace(function, body=s.transform(function.body, rule))


def loops_to_stages(function: s.Function) -> s.Function:
    """Make a counted loop that only updates numbers a stage of one row, so that it may reduce."""

    def convert(body: s.Body) -> s.Body:
        return tuple(map(convert_one, body))

    def convert_one(each: s.Statement) -> s.Statement:
        if isinstance(each, s.For) and each.index.type is I32 and each.span:
            simple = all(
                isinstance(inner, s.Assign | s.If | s.Check | s.For) for inner in s.walk(each.body)
            )
            if simple:
                bounds = (each.start, each.stop, ZERO, const(1))
                return s.Stage(
                    (each.index, var(f"{each.index.name}_row", I32)),
                    bounds,
                    each.body,
                    span=each.span,
                )
        if isinstance(each, s.If):
            return replace(each, body=convert(each.body), otherwise=convert(each.otherwise))
        return replace(each, body=convert(each.body)) if isinstance(each, s.For | s.Loop) else each

    return replace(function, body=convert(function.body))
