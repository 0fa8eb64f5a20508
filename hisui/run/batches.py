"""A function of images is called here on a batch, [n, y, x, channel], and its results stacked.

Small images run side by side, a group in each native call. Large ones take turns, each on all the
threads, and are written straight into their places in the stack.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hisui.arguments import Resident, check_destination, prepare
from hisui.driver.definition import Definition
from hisui.driver.target import Kernel
from hisui.errors import ArgumentError, RunError
from hisui.run.arrays import destinations_in
from hisui.signature import Parameter, Port
from vsoc.support.diagnostics import Diagnostic

_SMALL_IMAGE = 1 << 19  # samples; threads gain more from whole images than from parts of these
_GROUP_SAMPLES = 1 << 21  # a group's results are copied while they are still in the cache
_MAX_GROUP = 1024


def call_on_batch(
    definition: Definition, arguments: Sequence[Any], positions: Sequence[int], out: Any
) -> list[Any]:
    """Return each output's results. The arguments at those positions are the batches."""
    count = _common_length(definition, arguments, positions)
    ports, shared = definition.prepare(first_of_batch(arguments, positions))
    kernel = definition.kernel(ports)
    targets = [None] * len(definition.outputs) if out is None else destinations_in(definition, out)
    outputs = zip(definition.outputs, kernel.outputs, targets, strict=True)
    stacks = [_Stack(*each, count) for each in outputs]

    columns: list[Any] = [[_apart_from(each, targets)] * count for each in shared]
    for position in positions:
        batch = _converted(definition.inputs[position], arguments[position], ports[position])
        columns[position] = _apart_from(batch, targets, may_be_same=True)
    group = _group_size(arguments, positions)
    for start in range(0, count, group):
        calls = list(zip(*(each[start : start + group] for each in columns), strict=True))
        results = _run(kernel, calls, start, [each.place(start) for each in stacks])
        for stack, items in zip(stacks, zip(*results, strict=True), strict=True):
            stack.add(start, items)
    if not count:  # only a run shows the sizes of the results
        for stack, item in zip(stacks, _results_for_zeros(kernel, shared), strict=True):
            stack.begin(np.shape(item))
    return [each.results for each in stacks]


def _group_size(arguments: Sequence[Any], positions: Sequence[int]) -> int:
    """Return how many images one native call takes."""
    samples = max(math.prod(arguments[position].shape[1:]) for position in positions)
    return 1 if samples >= _SMALL_IMAGE else min(_GROUP_SAMPLES // max(samples, 1), _MAX_GROUP)


def describe_batch(arguments: Sequence[Any], positions: Sequence[int]) -> str:
    """Return the line that `explain` adds for a batch."""
    how = "one after another" if _group_size(arguments, positions) == 1 else "side by side"
    return f"a batch of {len(arguments[positions[0]])}, whose images run {how}"


def first_of_batch(arguments: Sequence[Any], positions: Sequence[int]) -> list[Any]:
    """Return the arguments of a batch's first call. An empty batch gives an image of zeros."""
    first = list(arguments)
    for position in positions:
        batch = arguments[position]
        first[position] = batch[0] if len(batch) else np.zeros(batch.shape[1:], batch.dtype)
    return first


def _common_length(
    definition: Definition, arguments: Sequence[Any], positions: Sequence[int]
) -> int:
    first, count = definition.inputs[positions[0]], len(arguments[positions[0]])
    for position in positions:
        if (length := len(arguments[position])) != count:
            other = definition.inputs[position]
            problem = f"'{other.name}' is a batch of {length}, but '{first.name}' of {count}"
            hint = "an image without the batch's axis goes to every call"
            raise ArgumentError(problem, other.span, hint=hint)
    return count


def _converted(parameter: Parameter, batch: np.ndarray, port: Port) -> np.ndarray:
    """Return a batch with the type of pixel that the kernel takes."""
    if batch.dtype == port.dtype:
        return batch
    count, rows, *rest = batch.shape
    return np.reshape(prepare(parameter, batch.reshape(count * rows, *rest))[1], batch.shape)


def _apart_from(value: Any, targets: Sequence[Any], *, may_be_same: bool = False) -> Any:
    """Return an argument, copied if a result in `out=` could change it before its last use.

    With `may_be_same`, `out=` may be this very batch, as each image is read before it is written.
    """
    if not isinstance(value, np.ndarray):
        return value
    for target in targets:
        if target is not None and np.may_share_memory(value, target):
            is_same = value.__array_interface__ == target.__array_interface__
            if not (may_be_same and is_same):
                return value.copy()
    return value


def _run(
    kernel: Kernel, calls: list[tuple[Any, ...]], start: int, places: list[Any]
) -> list[list[Any]]:
    """Run the calls from number `start` on. A single one writes to `places` where it can."""
    if len(calls) > 1:
        try:
            return kernel.call_many(calls)
        except RunError:  # one by one, they show which image it was
            return [_run(kernel, [each], start + at, [])[0] for at, each in enumerate(calls)]
    try:
        return [kernel.call(calls[0], tuple(places))]
    except RunError as error:
        note = Diagnostic(f"in image {start} of the batch")
        raise RunError(replace(it, notes=(*it.notes, note)) for it in error.diagnostics) from None


def _results_for_zeros(kernel: Kernel, arguments: tuple[Any, ...]) -> Iterator[Any]:
    """Yield a result for each output. If the function refuses zeros, they are empty."""
    try:
        yield from kernel.call(arguments)
    except RunError:
        for port in filter(None, kernel.outputs):
            _, rank, channels = port.native()
            yield np.empty((0,) * (rank - 1) + (channels,) if channels > 1 else (0,) * rank)


class _Stack:
    """One output's results: an array with the batch's axis first, or a list if sizes differ."""

    def __init__(self, parameter: Parameter, port: Port | None, out: Any, count: int) -> None:
        assert port is not None
        self._parameter, self._port, self._count = parameter, port, count
        self.results: Any = out
        self._is_given = out is not None
        if self._is_given:
            self._check(out)

    def _check(self, out: Any) -> None:
        is_array = isinstance(out, np.ndarray)
        if is_array and out.shape[:1] != (self._count,):
            problem = f"out= for a batch of {self._count} cannot have the shape {out.shape}"
            raise ArgumentError(problem, self._parameter.span)
        if self._count or not is_array:
            check_destination(self._parameter, self._port, out[0, ...] if is_array else out)

    def begin(self, shape: tuple[int, ...]) -> None:
        """Make the stack for results of this shape, unless it exists."""
        if self.results is None:
            self.results = np.empty((self._count, *shape), self._port.dtype)

    def place(self, index: int) -> np.ndarray | None:
        """Return where a kernel may write the result of that number."""
        is_known = isinstance(self.results, np.ndarray) and self._port.kind != "number"
        return self.results[index] if is_known else None

    def add(self, start: int, items: Sequence[Any]) -> None:
        """Take the results from number `start` on."""
        stop = start + len(items)
        if self._port.kind == "number":
            self.begin(())
            self.results[start:stop] = items
            return
        if isinstance(items[0], Resident):
            items = list(map(np.asarray, items))
        self.begin(items[0].shape)
        if isinstance(self.results, np.ndarray):
            shape = self.results.shape[1:]
            odd = next((it for it in items if shape not in (it.shape, (*it.shape, 1))), None)
            if odd is None:
                places = self.results[start:stop]
                places = places if items[0].shape == shape else places[..., 0]
                if len(items) > 1:
                    np.stack(items, out=places)
                else:
                    places[0] = items[0]  # NumPy skips this if the kernel wrote there
                return
            if self._is_given:
                name = self._parameter.name
                problem = f"'{name}' has the shape {odd.shape}, but out= has {shape} for each"
                raise ArgumentError(problem, self._parameter.span)
            self.results = [each.copy() for each in self.results[:start]]
        self.results += items
