"""A function with lists among its parameters is called as one that has a parameter for each item.

So kernels, batches, chunks and C libraries know nothing of lists.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from hisui.driver.definition import Definition
from hisui.errors import ArgumentError
from hisui.signature import LISTS, MAX_LIST, Parameter, Port
from vsoc.support import cache

if TYPE_CHECKING:
    from hisui.ir.lowered import Lowered

_Kinds = tuple[tuple[str, ...], ...]
"""For each list on one side of a header, whether each item is an image or a volume."""


class Itemised(Definition):
    """A function for lists of given lengths. Its outputs stay lists until `results` are given."""

    def __init__(self, whole: Definition, taken: _Kinds, results: _Kinds | None) -> None:
        inputs = _items(whole.inputs, taken)
        outputs = whole.outputs if results is None else _items(whole.outputs, results)
        signature = whole.signature._replace(inputs=inputs, outputs=outputs)
        super().__init__(whole.sources, signature, whole.settings, whole.options)
        self.whole, self.taken, self.results = whole, taken, results
        self.list_lengths = tuple(map(len, taken))
        self._for_ports: dict[tuple[Port, ...], Itemised] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _itemised, (self.whole, self.taken, self.results)

    def with_results(self, ports: tuple[Port, ...]) -> Itemised:
        """Return the function with an output for each item that it gives for such arguments."""
        if ports not in self._for_ports:
            self._for_ports[ports] = _itemised(self.whole, self.taken, self._result_kinds(ports))
        return self._for_ports[ports]

    def _result_kinds(self, ports: tuple[Port, ...]) -> _Kinds:
        """Only lowering shows them, so they are cached: a cached call never loads the checker."""
        if not any(each.type in LISTS for each in self.whole.outputs):
            return ()
        name = cache.key_of(self.sources.key, self.name, self.taken, ports) + ".json"
        if entry := cache.find(name):
            return tuple(map(tuple, json.loads(entry[1])))
        lowered: Lowered = self.lower(ports)
        cache.store(name, json.dumps(lowered.lists).encode())
        return lowered.lists

    def grouped(self, values: Sequence[Any]) -> list[Any]:
        """Return a value for each output of the whole function, given one for each of this one."""
        rest, lists = iter(values), iter(self.results or ())
        return [
            [next(rest) for _ in next(lists)] if each.type in LISTS else next(rest)
            for each in self.whole.outputs
        ]


@lru_cache(256)
def _itemised(whole: Definition, taken: _Kinds, results: _Kinds | None) -> Itemised:
    return Itemised(whole, taken, results)


def _items(parameters: Sequence[Parameter], kinds: _Kinds) -> tuple[Parameter, ...]:
    lists = iter(kinds)

    def items(whole: Parameter) -> Iterator[Parameter]:
        for index, kind in enumerate(next(lists)):
            yield Parameter(f"{whole.name}[{index}]", kind, whole.span)

    return tuple(
        it for each in parameters for it in (items(each) if each.type in LISTS else [each])
    )


def itemise(definition: Definition, arguments: Sequence[Any]) -> tuple[Itemised, list[Any]]:
    """Return the function for these arguments' lists, and the arguments with the items in place."""
    if isinstance(definition, Itemised):
        return definition, list(arguments)
    flat, kinds = [], []
    pairs = zip(definition.inputs, definition.signature.with_defaults(arguments), strict=True)
    for parameter, value in pairs:
        if parameter.type not in LISTS:
            flat.append(value)
            continue
        kind = LISTS[parameter.type]
        if not isinstance(value, list | tuple) or len(value) > MAX_LIST:
            found = f"of {len(value)}" if isinstance(value, list | tuple) else type(value).__name__
            problem = f"'{parameter.name}' must be a list of up to {MAX_LIST} {kind}s, not {found}"
            raise ArgumentError(
                problem, parameter.span, hint="list(array) splits off the first axis"
            )
        flat += value
        kinds.append(tuple(kind for _ in value))
    return _itemised(definition, tuple(kinds), None), flat


def without_lists(
    definition: Definition, arguments: Sequence[Any]
) -> tuple[Definition, Sequence[Any]]:
    """Return a function and plain arguments that have no lists, on either side."""
    if not definition.has_lists:
        return definition, arguments
    itemised, flat = itemise(definition, arguments)
    return itemised.with_results(itemised.prepare(flat)[0]), flat
