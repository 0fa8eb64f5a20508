"""A stage's recurrences as state that each work-item has, and that a tree joins in order.

A stage that uses a running value takes two passes: the first finds each item's effect on the
variables, and the second starts each item from the true values. Appending to a list is such a
stage, whose running value is the list's length.
"""

from __future__ import annotations

from dataclasses import replace

from hisui.analysis.facts import facts
from hisui.analysis.recurrences import Form, dependence, identity
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, cast, const, var
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, I32, I64
from hisui.passes.liveness import only_for
from hisui.passes.parts import flag, instrumented, joined, twin


def later(variable: Expr) -> Expr:
    """In the state that is being joined to this one."""
    return var(f"later.of_{variable.name}", variable.type)


def length_of(array: Buffer) -> Expr:
    return var(f"{array}_length", I64)


class Parts:
    def __init__(self, stage: s.Stage) -> None:
        pattern = facts(stage).pattern
        self._choices = pattern.choices
        self.lists = [array for array, form in pattern.arrays.items() if form == Form.APPEND]
        self.tallies = {
            array: form for array, form in pattern.arrays.items() if form != Form.APPEND
        }
        self._forms = pattern.forms | dict.fromkeys(map(length_of, self.lists), Op.ADD)
        self.is_ordered = not pattern.is_commutative
        self.chosen = [each for choice in self._choices for each in choice.variables]
        """They start from the values that they had before the stage."""
        linear = [each for each, form in self._forms.items() if form == Form.LINEAR]
        self.starts = {each: identity(form, each.type) for each, form in self._forms.items()}
        self.starts |= {twin(each): const(1, each.type) for each in linear}
        self.starts |= {flag(each.variables[0]): const(0, BOOL) for each in self._choices}
        self.variables = [*self._forms, *self.chosen]
        self.state = [*self.starts, *self.chosen]

        plain = replace(stage, body=s.transform(stage.body, self._as_stores))
        body = instrumented(plain.body, pattern)
        self.second: s.Stage | None = None
        if pattern.uses_running_value or self.lists:
            self.second, body = plain, only_for(body, self.state)
        self.first = replace(stage, body=body)
        lengths = set(map(length_of, self.lists))
        self.is_tangled = bool(self.second) and (
            any(lengths.intersection(dependence(plain.body, each)[0]) for each in pattern.forms)
            or any(isinstance(e, Buffer) and e in stage.carried for e in s.written_in(body))
        )
        """Whether the first pass would need running values, or would have to store."""

    def _as_stores(self, each: s.Statement) -> s.Body:
        if not (isinstance(each, s.Append) and each.buffer in self.lists):
            return (each,)
        length = length_of(each.buffer)
        stores = (
            s.Store(each.buffer, (const(x), cast(I32, length)), (value,), is_inside=True)
            for x, value in enumerate(each.values)
        )
        return (*stores, s.Assign(length, length + 1))

    def join(self) -> s.Body:
        """Gives the state the effect of the `later` one. On true values, it gives the next ones."""
        return joined(self._forms, self._choices, later, is_effect=True)
