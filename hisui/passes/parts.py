"""What a part of a stage must report, so that parts can run side by side and be joined."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from hisui.analysis.recurrences import Choice, Form, Pattern, Update, dependence
from hisui.ir import statements as s
from hisui.ir.exprs import TRUE, Expr, make, substitute, var
from hisui.ir.ops import Op
from hisui.ir.types import BOOL


def twin(variable: Expr) -> Expr:
    """Return the variable that runs a linear update from 1, to find the update's slope."""
    return var(f"{variable.name}_from_one", variable.type)


def flag(variable: Expr) -> Expr:
    """Return the variable that says whether a part has set this one."""
    return var(f"{variable.name}_is_set", BOOL)


def joined(
    forms: Mapping[Expr, Update],
    choices: Iterable[Choice],
    later: Callable[[Expr], Expr],
    *,
    is_effect: bool,
) -> s.Body:
    """Return statements that give the variables the effect of a part whose state is `later`.

    With `is_effect` the variables hold the effect of earlier parts rather than true values, so
    their twins and flags are joined too.
    """
    body: list[s.Statement] = []
    for variable, form in forms.items():
        if isinstance(form, Op):
            body.append(s.Assign(variable, make(form, variable, later(variable))))
            continue
        slope = later(twin(variable)) - later(variable)
        for each in (variable, twin(variable)) if is_effect else (variable,):
            body.append(s.Assign(each, slope * each + later(variable)))
    for choice in choices:
        key = choice.variables[0]
        wins, taken = later(flag(key)), choice.variables
        if is_effect:
            taken += (flag(key),)
        if choice.test:
            wins &= make(
                choice.test.op, *(key if e is key else later(key) for e in choice.test.args)
            )
        body.append(s.If(wins, tuple(s.Assign(each, later(each)) for each in taken)))
    return tuple(body)


def instrumented(body: s.Body, pattern: Pattern) -> s.Body:
    """Return a body that also runs each linear update on its twin, and flags each choice."""
    twins = {
        each: twin(each)
        for variable, kind in pattern.forms.items()
        if kind == Form.LINEAR
        for each, form in dependence(body, variable)[0].items()
        if isinstance(each, Expr) and form != Form.OTHER
    }
    keys = {choice.variables[0] for choice in pattern.choices}

    def rule(each: s.Statement) -> s.Body:
        if isinstance(each, s.Assign) and each.target in twins:
            return s.Assign(twins[each.target], substitute(each.value, twins)), each
        if isinstance(each, s.Assign) and each.target in keys:
            return each, s.Assign(flag(each.target), TRUE)
        return (each,)

    return s.transform(body, rule)
