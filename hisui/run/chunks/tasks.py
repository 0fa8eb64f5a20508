"""What runs on a worker."""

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


def analysed(definition: Definition, ports: Sequence[Port]) -> Lowered:
    """The same on every machine, as nothing here depends on the CPU."""
    lowered = definition.lower(ports)
    return replace(lowered, function=remove_dead_code(name_extremes(lowered.function)))


def assembled(*rows: Sequence[Array]) -> Array:
    if len(rows) == len(rows[0]) == 1:
        return rows[0][0]
    pieces = [[[each] if each.ndim == 3 else each for each in row] for row in rows]
    return np.block(pieces)


class Runner(NamedTuple):
    """One step of a function. Each process compiles it when it first runs it."""

    definition: Definition
    ports: tuple[Port, ...]
    more_ports: tuple[Port, ...]
    division: Division
    number: int

    def _lowered(self) -> Lowered:
        return make_step(analysed(self.definition, self.ports), self.division, self.number).lowered

    def run(
        self,
        crops: tuple[Crop, Crop],
        arguments: Sequence[Any],
        totals: Sequence[Sequence[Array]],
        *,
        state: Sequence[Any] = (),
    ) -> list[Any]:
        definition = self.definition
        name = definition.name, self.division, self.number
        kernel = definition.part_kernel(name, self._lowered, self.ports + self.more_ports)
        values = [prepare(*pair)[1] for pair in zip(definition.inputs, arguments, strict=True)]
        more: list[Any] = [
            *crops[0],
            *crops[1],
            *(each for total in totals for each in total),
            *state,
        ]
        values += (each if np.ndim(each) else np.asarray(each).item() for each in more)
        results = zip(kernel.call(tuple(values)), kernel.outputs, strict=True)
        return [np.asarray(value, port and port.dtype) for value, port in results]

    def images(self, crops: tuple[Crop, Crop], *inputs: Any) -> list[Array]:
        own = tuple(slice(each.start, each.stop) for each in reversed(crops))
        return [image[own] for image in self.run(crops, *inputs)]

    def first(self, crops: tuple[Crop, Crop], count: int, *inputs: Any) -> Partial:
        """The `count` values of the state with which the function reaches this reduction."""
        ports = self.more_ports[len(self.more_ports) - count :]
        unused = [np.zeros((0,) * each.rank, each.dtype) for each in ports]
        results = self.run(crops, *inputs, state=(True, *unused))
        return Partial(results[:count], [tree_sums(terms) for terms in results[count:]])

    def reduce(self, crops: tuple[Crop, Crop], before: Partial, *inputs: Any) -> Partial:
        results, count = self.run(crops, *inputs, state=(False, *before.state)), len(before.state)
        sums = zip(before.rows, results[count:], strict=True)
        return Partial(results[:count], [np.append(rows, tree_sums(terms)) for rows, terms in sums])
