"""Calls a kernel whose volumes passes/fold.py has folded into images."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from hisui.driver.target import Kernel
from hisui.signature import SIZES_STREAM, Port

_SIZE = Port("number", "int32")
_SIZES = Port("array", "int32", rank=1)

Streams = list[tuple[int, Port]]
Load = Callable[[list[Port], list[Port | None], Streams], Kernel]
"""Loads a kernel, given the types of its inputs, its outputs and its streams."""


def load_with_volumes(
    load: Load,
    inputs: Sequence[Port],
    outputs: Sequence[Port | None],
    streams: Sequence[tuple[int, Port]],
) -> Kernel:
    """Return a kernel with these types, from a target that has only images."""
    if any(map(_is_volume, (*inputs, *outputs, *(port for _, port in streams)))):
        return FoldedKernel(load, inputs, outputs, streams)
    return load(list(inputs), list(outputs), list(streams))


def _is_volume(port: Port | None) -> bool:
    return port is not None and port.kind == "volume"


def _image(port: Port) -> Port:
    return port._replace(kind="image") if _is_volume(port) else port


def _size_ports(ports: Iterable[Port | None]) -> list[Port]:
    return [_SIZE for _ in filter(_is_volume, ports) for _ in ("height", "depth")]


def _rows_shape(volume: np.ndarray) -> tuple[int, ...]:
    depth, height, *rest = volume.shape
    return depth * height, *rest


def _rows_in_place(volume: np.ndarray | None) -> np.ndarray | None:
    """Return a view of all of a volume's rows, or None unless they are evenly spaced."""
    if volume is None:
        return None
    (depth, height), (plane, row) = volume.shape[:2], volume.strides[:2]
    is_even = depth <= 1 or height <= 1 or plane == height * row
    return volume.reshape(_rows_shape(volume)) if is_even else None


def _unfolded(rows: Any, height: int, depth: int) -> np.ndarray:
    image = np.asarray(rows)
    return image.reshape(depth, height, *image.shape[1:])


class FoldedKernel:
    """A `Kernel` that hands each volume on as an image, with its height and depth as numbers."""

    def __init__(
        self,
        load: Load,
        inputs: Sequence[Port],
        outputs: Sequence[Port | None],
        streams: Sequence[tuple[int, Port]],
    ) -> None:
        self.outputs, self.streams = list(outputs), list(streams)
        self._inputs, self._results = inputs, list(filter(None, outputs))
        self._kernel = load(
            [*map(_image, inputs), *_size_ports(inputs)],
            [*map(_image, self._results), *_size_ports(outputs)],
            [*((slot, _image(port)) for slot, port in streams), (SIZES_STREAM, _SIZES)],
        )

    def call(self, arguments: tuple[Any, ...], destinations: tuple[Any, ...] = ()) -> list[Any]:
        places = tuple(
            _rows_in_place(each) if _is_volume(port) else each
            for port, each in zip(self._results, destinations, strict=False)
        )
        found = self._kernel.call(self._folded(arguments), places)
        results = list(self._with_volumes(found))
        for index, destination in enumerate(destinations):
            if found[index] is places[index] and results[index].shape[:3] == destination.shape[:3]:
                results[index] = destination
        return results

    def call_many(self, calls: list[tuple[Any, ...]]) -> list[list[Any]]:
        found = self._kernel.call_many(list(map(self._folded, calls)))
        return [list(self._with_volumes(each)) for each in found]

    def _folded(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        values, sizes = [], []
        for port, value in zip(self._inputs, arguments, strict=True):
            if _is_volume(port):
                sizes += [value.shape[1], value.shape[0]]
            values.append(value.reshape(_rows_shape(value)) if _is_volume(port) else value)
        return (*values, *sizes)

    def _with_volumes(self, found: list[Any]) -> Iterator[Any]:
        """Yield a call's outputs and then its streams' items, with each volume in its shape."""
        rest = iter(found[len(self._results) :])
        for port, value in zip(self._results, found, strict=False):
            yield _unfolded(value, *itertools.islice(rest, 2)) if _is_volume(port) else value
        for stream, item in rest:
            if stream == SIZES_STREAM:
                stream, rows = next(rest)
                item = _unfolded(rows, *item)
            yield stream, item
