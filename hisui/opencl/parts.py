"""A stage's recurrences as state that each work-item has, and that a tree joins in order.

A stage that uses a running value takes two passes: the first finds each item's effect on the
variables, and the second starts each item from the true values. Appending to a list is such a
stage, whose running value is the list's length.
"""

from __future__ import annotations

from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import TRUE, Buffer, Expr, cast, const, make, substitute, var
from hisui.ir.types import BOOL, I32, I64
from hisui.passes.facts import facts
from hisui.passes.liveness import only_for
from hisui.passes.recurrences import dependence, identity


def later(variable: Expr) -> Expr:
    """In the state that is being joined to this one."""
    return var(f"later.of_{variable.data}", variable.type)


def length_of(array: Buffer) -> Expr:
    return var(f"{array}_length", I64)


def _twin(variable: Expr) -> Expr:
    return var(f"{variable.data}_from_one", variable.type)


def _flag(variable: Expr) -> Expr:
    return var(f"{variable.data}_is_set", BOOL)


class Parts:
    def __init__(self, stage: s.Stage) -> None:
        pattern = facts(stage).pattern
        self._choices = pattern.choices
        self.lists = [array for array, form in pattern.arrays.items() if form == "append"]
        self.tallies = {array: form for array, form in pattern.arrays.items() if form != "append"}
        self._forms = pattern.forms | dict.fromkeys(map(length_of, self.lists), "add")
        self.is_ordered = not pattern.is_commutative
        self.chosen = [each for choice in self._choices for each in choice.variables]
        """They start from the values that they had before the stage."""
        linear = [each for each, form in self._forms.items() if form == "linear"]
        self.starts = {each: identity(form, each.type) for each, form in self._forms.items()}
        self.starts |= {_twin(each): const(1, each.type) for each in linear}
        self.starts |= {_flag(each.variables[0]): const(0, BOOL) for each in self._choices}
        self.variables = [*self._forms, *self.chosen]
        self.state = [*self.starts, *self.chosen]

        plain = replace(stage, body=s.transform(stage.body, self._as_stores))
        body = self._instrumented(plain.body, linear)
        self.second: s.Stage | None = None
        if pattern.uses_running_value or self.lists:
            self.second, body = plain, only_for(body, self.state)
        self.first = replace(stage, body=body)

    def _as_stores(self, each: s.Statement) -> s.Body:
        if not (isinstance(each, s.Append) and each.buffer in self.lists):
            return (each,)
        length = length_of(each.buffer)
        stores = (
            s.Store(each.buffer, const(x), cast(I32, length), (value,), is_inside=True)
            for x, value in enumerate(each.values)
        )
        return (*stores, s.Assign(length, length + 1))

    def _instrumented(self, body: s.Body, linear: list[Expr]) -> s.Body:
        """A linear update also runs from the value 1, and a choice notes that it was made."""
        twins = {
            each: _twin(each)
            for variable in linear
            for each, form in dependence(body, variable)[0].items()
            if isinstance(each, Expr) and form != "other"
        }
        keys = {choice.variables[0] for choice in self._choices}

        def rule(each: s.Statement) -> s.Body:
            if isinstance(each, s.Assign) and each.target in twins:
                return s.Assign(twins[each.target], substitute(each.value, twins)), each
            if isinstance(each, s.Assign) and each.target in keys:
                return each, s.Assign(_flag(each.target), TRUE)
            return (each,)

        return s.transform(body, rule)

    def join(self) -> s.Body:
        """Gives the state the effect of the `later` one. On true values, it gives the next ones."""
        body: list[s.Statement] = []
        for variable, form in self._forms.items():
            if form != "linear":
                body.append(s.Assign(variable, make(form, variable, later(variable))))
                continue
            slope = later(_twin(variable)) - later(variable)
            for each in (variable, _twin(variable)):
                body.append(s.Assign(each, slope * each + later(variable)))
        for choice in self._choices:
            key, flag = choice.variables[0], _flag(choice.variables[0])
            wins = later(flag)
            if choice.test:
                operands = (key if each is key else later(key) for each in choice.test.args)
                wins &= make(choice.test.op, *operands)
            body.append(s.If(wins, tuple(s.Assign(e, later(e)) for e in (*choice.variables, flag))))
        return tuple(body)
