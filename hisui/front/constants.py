"""Values that are known while compiling: const parameters, and what is computed from them."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from hisui.errors import SourceError
from hisui.front import arrays
from hisui.front.context import Context
from hisui.front.syntax import ForEach
from hisui.front.values import Grid, Numbers, Value, number
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, const, substitute
from hisui.ir.types import BOOL, BY_NAME
from hisui.signature import Port
from vsoc.support.diagnostics import Span


class MustUnroll(Exception):
    """A constant is needed that depends on these loops' units, so lowering starts anew."""

    def __init__(self, loops: set[ForEach]) -> None:
        self.loops = loops


def is_known(value: Value) -> bool:
    if isinstance(value, Numbers):
        return all(item.is_const for item in value.items)
    table = value.table if isinstance(value, Grid) else None
    return table is not None and all(item.is_const for row in table for item in row)


def require_known(context: Context, value: Value, what: str, span: Span) -> None:
    """Refuse a value that is not known while compiling. `what` starts the message."""
    if not is_known(value):
        if isinstance(value, Numbers) and (loops := _loops_behind(context, value.items)):
            raise MustUnroll(loops)
        hint = (
            "compute it from literals, const parameters such as (const int)r, the unit of a range "
            "with constant bounds, and variables that are assigned only once"
        )
        raise SourceError(f"{what}, but this is known only at run time", span, hint=hint)


def _loops_behind(context: Context, values: Iterable[Expr]) -> set[ForEach]:
    """Return the loops with constant bounds whose units the values are computed from."""
    todo, seen = list(values), set[Expr]()
    while todo:
        if (each := todo.pop()) not in seen:
            seen.add(each)
            todo += (*each.args, *context.origins.get(each, ()))
    return {loop for index, loop in context.counted.items() if index in seen}


def to_python(value: Value) -> Any:
    """Return a known value as a number, or as tuples of numbers."""

    def plain(item: Expr) -> Any:
        return bool(item.value) if item.type is BOOL else item.value

    if isinstance(value, Numbers):
        return tuple(map(plain, value.items)) if value.is_pixel else plain(value.items[0])
    assert isinstance(value, Grid) and value.table is not None
    items: list[Any] = [plain(item) for row in value.table for item in row]
    for length in (each.value for each in reversed(value.shape)):
        items = [tuple(items[at : at + length]) for at in range(0, len(items), length)]
    return items[0]


def with_value(port: Port, value: Value) -> Port:
    """Return the port of a result, which holds the result itself if that is known."""
    is_kept = is_known(value) and port.kind != "pixel"
    return port._replace(value=json.dumps(to_python(value))) if is_kept else port


def from_port(context: Context, port: Port) -> Value:
    """Return the value of a const argument."""
    kind, content = BY_NAME[port.dtype], json.loads(port.value)
    if port.kind == "number":
        return number(const(content, kind))
    shape, items = arrays.flattened(content, lambda each: each if isinstance(each, list) else None)
    return arrays.literal(context, shape, [const(item, kind) for item in items])


def folded(results: list[Value], statements: Iterable[s.Statement]) -> list[Value]:
    """Replace each result to which the statements give a constant, on every path, with that."""
    known: dict[Expr, Expr] = {}
    for statement in statements:
        if not isinstance(statement, s.Assign):
            changed = set(s.written_in([statement]))
            known = {name: value for name, value in known.items() if name not in changed}
        elif (value := substitute(statement.value, known)).is_const:
            known[statement.target] = value
        else:
            known.pop(statement.target, None)
    return [
        Numbers(tuple(known[item] for item in each.items), each.is_pixel)
        if isinstance(each, Numbers) and all(item in known for item in each.items)
        else each
        for each in results
    ]
