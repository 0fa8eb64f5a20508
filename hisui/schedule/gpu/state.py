"""A stage's recurrences, as state that each work-item keeps and that a tree joins in order.

A stage that uses a running value takes two passes: the first finds each item's effect on the
variables, and the second starts each item from the true values. A stage that appends to a list is
one of these, and its running value is the list's length.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from hisui.analysis.facts import facts
from hisui.analysis.recurrences import Form, identity
from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, Buffer, Expr, cast, const, var
from hisui.ir.ops import Op
from hisui.ir.types import I32, I64
from hisui.passes.liveness import only_for
from hisui.passes.parts import flag, instrumented, joined, twin
from hisui.schedule.gpu.profile import Profile

BYTES_PER_VARIABLE = 8
"""The most that a variable of the state takes, with its padding."""
_FEWEST_ITEMS = 32


@dataclass(frozen=True)
class State:
    """What each item keeps of one stage's recurrences, and the passes that compute it."""

    first_pass: s.Stage
    second_pass: s.Stage | None
    identities: Mapping[Expr, Expr]
    """The value from which each variable starts, where the state holds an item's effect."""
    reduced: tuple[Expr, ...]
    """The variables that an operation or a linear function updates."""
    chosen: tuple[Expr, ...]
    """The variables that keep a best or a last value. They start from the host's values."""
    lists: tuple[Buffer, ...]
    """The arrays that the units append to."""
    histograms: Mapping[Buffer, Op]
    """The arrays that the units scatter to, each with its operation."""
    join: s.Body
    """Gives the state the effect of the `later` one. On true values, it gives the next ones."""

    @property
    def variables(self) -> tuple[Expr, ...]:
        return (*self.identities, *self.chosen)


def later(variable: Expr) -> Expr:
    """Return a variable's counterpart in the state that is being joined to this one."""
    return var(f"later.{variable.name}", variable.type)


def length_of(array: Buffer) -> Expr:
    """Return the variable that counts a list's rows."""
    return var(f"{array}_length", I64)


def state_of(stage: s.Stage) -> State:
    """Split a stage's recurrences into the effect of each item, and a way to join those."""
    pattern = facts(stage).pattern
    lists = tuple(array for array, form in pattern.arrays.items() if form == Form.APPEND)
    histograms = {array: form for array, form in pattern.arrays.items() if isinstance(form, Op)}
    forms = pattern.forms | dict.fromkeys(map(length_of, lists), Op.ADD)
    chosen = tuple(each for choice in pattern.choices for each in choice.variables)
    identities = {each: identity(form, each.type) for each, form in forms.items()}
    identities |= {twin(each): const(1, each.type) for each in forms if forms[each] == Form.LINEAR}
    identities |= {flag(choice.variables[0]): FALSE for choice in pattern.choices}

    body = s.transform(stage.body, lambda each: _append_as_stores(each, lists))
    effect, second_pass = instrumented(body, pattern), None
    if pattern.uses_running_value or lists:
        effect, second_pass = only_for(effect, [*identities, *chosen]), replace(stage, body=body)
    join = joined(forms, pattern.choices, later, is_effect=True)
    first_pass = replace(stage, body=effect)
    return State(first_pass, second_pass, identities, tuple(forms), chosen, lists, histograms, join)


def _append_as_stores(statement: s.Statement, lists: tuple[Buffer, ...]) -> s.Body:
    if not (isinstance(statement, s.Append) and statement.buffer in lists):
        return (statement,)
    length = length_of(statement.buffer)
    stores = (
        s.Store(statement.buffer, (const(x), cast(I32, length)), (value,), is_inside=True)
        for x, value in enumerate(statement.values)
    )
    return (*stores, s.Assign(length, length + 1))


def items_for(state_bytes: int, profile: Profile) -> int:
    """Return the size of a work-group. Fewer items make room for a larger state in the tree."""
    items = profile.items
    while items > _FEWEST_ITEMS and items * state_bytes > profile.tree_bytes:
        items //= 2
    return items
