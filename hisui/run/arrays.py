"""A function is called here on arrays and numbers that are in memory."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from hisui.arguments import check_destination
from hisui.driver.definition import Definition
from hisui.driver.target import Kernel
from hisui.errors import ArgumentError
from hisui.results import as_result
from hisui.signature import NUMBER_TYPES


def call_on_arrays(definition: Definition, arguments: Sequence[Any], out: Any = None) -> Any:
    """Run the function, and return its output, or a tuple of several."""
    ports, values = definition.prepare(arguments)
    kernel = definition.kernel(ports)
    results = kernel.call(values) if out is None else _call_into(definition, kernel, values, out)
    return as_result(definition.outputs, results)


def destinations_in(definition: Definition, out: Any) -> list[Any]:
    """Return for each output the array that `out=` has for it, or None."""
    outputs = definition.outputs
    destinations = list(out) if isinstance(out, tuple | list) else [out]
    if len(destinations) == len(outputs):
        return destinations
    grids = [index for index, each in enumerate(outputs) if each.type not in NUMBER_TYPES]
    if len(destinations) > len(grids):
        raise ArgumentError(
            f"{definition.name} has {len(grids)} image or array output(s), "
            f"but out= has {len(destinations)}"
        )
    by_index = dict(zip(grids, destinations, strict=False))
    return [by_index.get(index) for index in range(len(outputs))]


def _call_into(
    definition: Definition, kernel: Kernel, values: tuple[Any, ...], out: Any
) -> list[Any]:
    """Call a kernel with `out=`, and copy there the results that it could not write directly."""
    destinations = destinations_in(definition, out)
    for index, destination in enumerate(destinations):
        if destination is not None:
            check_destination(definition.outputs[index], kernel.outputs[index], destination)
    results = kernel.call(values, tuple(destinations))
    if all(map(operator.is_, results, destinations)):
        return results
    to_copy = [
        (index, destination)
        for index, destination in enumerate(destinations)
        if destination is not None and results[index] is not destination
    ]
    for index, destination in to_copy:
        output = definition.outputs[index]
        axes = {"image": 2, "volume": 3}.get(output.type)  # without the channels
        if destination.shape[:axes] != results[index].shape[:axes]:
            shape = results[index].shape
            problem = f"'{output.name}' has the shape {shape}, but out= has {destination.shape}"
            raise ArgumentError(problem, output.span)
    for index, destination in to_copy:
        destination[...] = results[index].reshape(destination.shape)
        results[index] = destination
    return results
