"""The lists among a call's arguments and results are taken apart and put together here."""

from __future__ import annotations

from typing import Any

from hisui.driver.lists import Itemised
from hisui.errors import ArgumentError
from hisui.results import as_result
from hisui.signature import LISTS


def item_destinations(function: Itemised, out: Any) -> tuple[Any, ...] | Any:
    """Return `out=` with an array or None for each item. For a list output it has a list."""
    outputs = function.whole.outputs
    if out is None or not function.results:
        return out
    match out:
        case (list() | tuple() | None,):
            places = out
        case _:
            places = [out] if len(outputs) == 1 else out
    if not isinstance(places, list | tuple) or len(places) != len(outputs):
        raise ArgumentError(
            f"out= needs a list, an array or None for each output of {function.name}"
        )
    flat, lists = [], iter(function.results)
    for output, place in zip(outputs, places, strict=True):
        if output.type not in LISTS:
            flat.append(place)
            continue
        length = len(next(lists))
        if place is not None and not (isinstance(place, list | tuple) and len(place) == length):
            problem = f"out= for '{output.name}' must be a list of {length} array(s)"
            raise ArgumentError(problem, output.span)
        flat += place or [None] * length
    return tuple(flat)


def with_lists(function: Itemised, result: Any) -> Any:
    """Return the whole function's result, given that with an output for each item."""
    values = [result] if len(function.outputs) == 1 else result
    return as_result(function.whole.outputs, function.grouped(values))
