"""These are the tasks that Dask's workers run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hisui.arguments import prepare
from hisui.driver.definition import Definition
from hisui.ir.lowered import Lowered
from hisui.passes.liveness import remove_dead_code
from hisui.passes.reductions import name_extremes
from hisui.run.chunks.crops import Crop
from hisui.run.chunks.plan import Division
from hisui.run.chunks.steps import make_step
from hisui.run.chunks.totals import Array, Partial, tree_sums
from hisui.signature import Port


def lower_for_chunks(definition: Definition, ports: Sequence[Port]) -> Lowered:
    """Return the IR that chunks are planned on, which is the same on every machine."""
    lowered = definition.lower(ports)
    return replace(lowered, function=remove_dead_code(name_extremes(lowered.function)))


def assembled(pieces: list[Any]) -> Array:
    """Join the pieces of a crop, which are in nested lists with a level for each axis."""
    only: Any = pieces
    while isinstance(only, list) and len(only) == 1:
        (only,) = only
    return np.block(pieces) if isinstance(only, list) else only


def _empty(port: Port) -> Array:
    _, rank, channels = port.native()
    return np.zeros((*[0] * port.axes, channels)[:rank], port.dtype)


class Runner(NamedTuple):
    """One step of a function. Each process compiles it when it first runs it."""

    definition: Definition
    ports: tuple[Port, ...]
    extra_ports: tuple[Port, ...]
    division: Division
    number: int

    def _lowered(self) -> Lowered:
        return make_step(
            lower_for_chunks(self.definition, self.ports), self.division, self.number
        ).lowered

    def run(
        self,
        crops: tuple[Crop, ...],
        arguments: Sequence[Any],
        totals: Sequence[Sequence[Array]],
        *,
        state: Sequence[Any] = (),
    ) -> list[Any]:
        """Run the step on a crop, and return all its results as arrays."""
        definition = self.definition
        name = definition.name, self.division, self.number
        kernel = definition.part_kernel(name, self._lowered, self.ports + self.extra_ports)
        values = [prepare(*pair)[1] for pair in zip(definition.inputs, arguments, strict=True)]
        extra: list[Any] = [
            *(number for crop in crops for number in crop),
            *(each for total in totals for each in total),
            *state,
        ]
        values += (each if np.ndim(each) else np.asarray(each).item() for each in extra)
        results = zip(kernel.call(tuple(values)), kernel.outputs, strict=True)
        return [np.asarray(value, port and port.dtype) for value, port in results]

    def images(self, crops: tuple[Crop, ...], *inputs: Any) -> list[Array]:
        """Return the images for one chunk, without their halos."""
        own = tuple(slice(each.start, each.stop) for each in reversed(crops))
        return [image[own] for image in self.run(crops, *inputs)]

    def first(self, crops: tuple[Crop, ...], count: int, *inputs: Any) -> Partial:
        """Return the `count` values of the state with which the function reaches a reduction."""
        ports = self.extra_ports[len(self.extra_ports) - count :]
        results = self.run(crops, *inputs, state=(True, *map(_empty, ports)))
        return Partial(results[:count], [tree_sums(terms) for terms in results[count:]])

    def reduce(self, crops: tuple[Crop, ...], before: Partial, *inputs: Any) -> Partial:
        """Carry a reduction on over one chunk."""
        results, count = self.run(crops, *inputs, state=(False, *before.state)), len(before.state)
        sums = zip(before.rows, results[count:], strict=True)
        return Partial(results[:count], [np.append(rows, tree_sums(terms)) for rows, terms in sums])
