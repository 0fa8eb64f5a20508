"""Where paths meet, a variable gets one value that holds for all of them."""

from __future__ import annotations

from dataclasses import replace

from hisui.errors import SourceError
from hisui.front import variables
from hisui.front.context import Context
from hisui.front.values import (
    Grid,
    ImageList,
    Numbers,
    Unset,
    Value,
    broadcast,
    common_type,
    describe,
)
from hisui.ir import statements as s
from hisui.ir.exprs import const
from vsoc.support.diagnostics import Span


def joined_value(
    context: Context, name: str, values: list[Value], bodies: list[list[s.Statement]], span: Span
) -> Value:
    """Return a variable's value where paths meet, and add to each path what gives it that."""
    first = values[0]
    if unset := [each for each in values if isinstance(each, Unset)]:
        return unset[0]
    if odd := [each for each in values if not all(may_join(it, each) for it in values)]:
        pair = odd[0], next(each for each in values if not may_join(odd[0], each))
        kinds = (each.port() if isinstance(each, Grid) else describe(each) for each in pair)
        problem = "'{}' differs in kind or border between the arms: {} and {}"
        raise SourceError(problem.format(name, *kinds), span)
    if isinstance(first, ImageList):
        return _joined_lists(
            context, name, [it for it in values if isinstance(it, ImageList)], bodies, span
        )
    if isinstance(first, Grid):
        return _joined_grids(context, name, [it for it in values if isinstance(it, Grid)], bodies)
    numbers = [each for each in values if isinstance(each, Numbers)]
    return _joined_numbers(context, name, numbers, bodies, span)


def _joined_lists(
    context: Context,
    name: str,
    values: list[ImageList],
    bodies: list[list[s.Statement]],
    span: Span,
) -> ImageList:
    items: list[Grid | Unset] = []
    for index, column in enumerate(zip(*(each.items for each in values), strict=True)):
        item = joined_value(context, f"{name}[{index}]", list(column), bodies, span)
        assert isinstance(item, Grid | Unset)
        items.append(item)
    return ImageList(tuple(items))


def _joined_grids(
    context: Context, name: str, grids: list[Grid], bodies: list[list[s.Statement]]
) -> Grid:
    buffer = grids[0].buffer
    if buffer in context.literals:
        buffer = context.buffer_like(name, buffer)
    for grid, body in zip(grids, bodies, strict=True):
        if grid.buffer != buffer:
            body.append(s.Share(buffer, grid.buffer))
    is_zero = all(each.is_zero for each in grids)
    result = replace(grids[0], buffer=buffer, is_zero=is_zero, table=None)
    if all(each.sizes == result.sizes for each in grids):
        return result
    with context.capture() as measuring:
        result = context.with_current_size(result)
    for body in bodies:
        body += measuring
    return result


def _joined_numbers(
    context: Context, name: str, numbers: list[Numbers], bodies: list[list[s.Statement]], span: Span
) -> Numbers:
    """Return a variable that takes the value of each path, and the type that all declare."""
    types, count = {each.type for each in numbers}, max(len(each.items) for each in numbers)
    kind = numbers[0].type if len(types) == 1 else common_type(*numbers)
    like = Numbers((const(0, kind),) * count, any(each.is_pixel for each in numbers))
    declarations = {each.slot.declared if each.slot else None for each in numbers}
    declared = declarations.pop() if len(declarations) == 1 else None
    slot = variables.slot_for(context, name, declared, span)
    joined = variables.declare(context, slot, like)
    for value, body in zip(numbers, bodies, strict=True):
        items = broadcast(value.as_type(joined.type), len(joined.items), span)
        body += map(s.Assign, joined.items, items)
    return joined


def may_join(first: Value, second: Value) -> bool:
    if isinstance(first, Numbers) and isinstance(second, Numbers):
        return not (first.is_pixel and second.is_pixel) or len(first.items) == len(second.items)
    if isinstance(first, ImageList) and isinstance(second, ImageList):
        return len(first.items) == len(second.items)
    return isinstance(first, Grid) and isinstance(second, Grid) and first.is_like(second)
