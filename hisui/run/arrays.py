"""A call on arrays and numbers that are in memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from hisui.arguments import check_place
from hisui.driver.definition import Definition
from hisui.driver.target import Kernel
from hisui.errors import ArgumentError
from hisui.signature import NUMBER_TYPES


def call_on_arrays(definition: Definition, arguments: Sequence[Any], out: Any = None) -> Any:
    """Run the function, and return its output, or a tuple of several."""
    ports, values = definition.prepare(arguments)
    kernel = definition.kernel(ports)
    results = kernel.call(values) if out is None else _call_into(definition, kernel, values, out)
    return results[0] if len(results) == 1 else tuple(results)


def _places(definition: Definition, out: Any) -> list[Any]:
    """Return for each output the array that `out=` has for it, or None."""
    outputs = definition.outputs
    places = list(out) if isinstance(out, tuple | list) else [out]
    if len(places) == len(outputs):
        return places
    grids = [index for index, each in enumerate(outputs) if each.type not in NUMBER_TYPES]
    if len(places) > len(grids):
        raise ArgumentError(
            f"{definition.name} has {len(grids)} image or array output(s), "
            f"but out= has {len(places)}"
        )
    by_index = dict(zip(grids, places, strict=False))
    return [by_index.get(index) for index in range(len(outputs))]


def _call_into(
    definition: Definition, kernel: Kernel, values: tuple[Any, ...], out: Any
) -> list[Any]:
    places = _places(definition, out)
    for parameter, port, place in zip(definition.outputs, kernel.outputs, places, strict=True):
        if place is not None:
            check_place(parameter, port, place)
    results = kernel.call(values, tuple(places))
    to_copy = [
        (index, place)
        for index, place in enumerate(places)
        if place is not None and results[index] is not place
    ]
    for index, place in to_copy:
        if place.shape[:2] != results[index].shape[:2]:
            output = definition.outputs[index]
            problem = (
                f"'{output.name}' has the shape {results[index].shape}, but out= has {place.shape}"
            )
            raise ArgumentError(problem, output.span)
    for index, place in to_copy:
        place[...] = results[index].reshape(place.shape)
        results[index] = place
    return results
