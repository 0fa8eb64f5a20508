"""What a part of a stage must report, so that parts can run side by side and be joined."""

from __future__ import annotations

from hisui.ir import statements as s
from hisui.ir.exprs import TRUE, Expr, substitute, var
from hisui.ir.types import BOOL
from hisui.passes.recurrences import Pattern, dependence


def twin(variable: Expr) -> Expr:
    return var(f"{variable.data}_from_one", variable.type)


def flag(variable: Expr) -> Expr:
    return var(f"{variable.data}_is_set", BOOL)


def instrumented(body: s.Body, pattern: Pattern) -> s.Body:
    """A linear update also runs on a twin from the value 1, and a choice sets a flag."""
    twins = {
        each: twin(each)
        for variable, kind in pattern.forms.items()
        if kind == "linear"
        for each, form in dependence(body, variable)[0].items()
        if isinstance(each, Expr) and form != "other"
    }
    keys = {choice.variables[0] for choice in pattern.choices}

    def rule(each: s.Statement) -> s.Body:
        if isinstance(each, s.Assign) and each.target in twins:
            return s.Assign(twins[each.target], substitute(each.value, twins)), each
        if isinstance(each, s.Assign) and each.target in keys:
            return each, s.Assign(flag(each.target), TRUE)
        return (each,)

    return s.transform(body, rule)
