"""Python evaluates from left to right, but a value here is an expression that is read later."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from smil2freia.front.context import Context
from smil2freia.front.values import Picture, Scalar, Value, map_atoms
from smil2freia.ir.graph import vars_of
from smil2freia.ir.scalars import Op, Type, Var, vars_in
from smil2freia.ir.statements import Body, Call, Exit, Load, Print, Save, Statement, Write, walk


def _with_callees(code: Body) -> Iterator[Statement]:
    for statement in walk(code):
        yield statement
        if isinstance(statement, Call):
            yield from _with_callees(statement.function.body)


def protected(context: Context, value: Value, since: int) -> Value:
    """Return a value from before the code at `since`, made safe from what that code does."""
    later = list(_with_callees(context.code[since:]))
    written = {var for statement in later for var in statement.writes()}
    acts = any(isinstance(each, Write | Load | Save | Print | Exit) for each in later)

    def protect(atom: Any, name: str) -> Value:
        if isinstance(atom, Scalar) and (
            (acts and isinstance(atom.expr, Op)) or vars_in([atom.expr]) & written
        ):
            return context.kept(atom, name)
        if isinstance(atom, Picture) and (
            (acts and atom.pending) or vars_of([atom.node]) & written
        ):
            return context.put(Var(name, Type.IMAGE), atom)
        return atom  # type: ignore[no-any-return]

    if not later:
        return value
    with context.writing([]) as earlier:
        value = map_atoms(value, "operand", protect)
    context.code[since:since] = earlier
    return value
