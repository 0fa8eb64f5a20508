"""Calls a kernel whose volumes passes/fold.py has folded into images."""

from __future__ import annotations

import itertools
import math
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
    """Tell whether it is folded, as an array of three or more axes is too."""
    return port is not None and port.axes > 2


def _image(port: Port) -> Port:
    if not _is_volume(port):
        return port
    return port._replace(rank=2) if port.kind == "array" else port._replace(kind="image")


def _size_ports(ports: Iterable[Port | None]) -> list[Port]:
    return [_SIZE for each in ports if each and _is_volume(each) for _ in range(1, each.axes)]


def _rows(port: Port, volume: np.ndarray) -> np.ndarray:
    return volume.reshape(math.prod(volume.shape[: port.axes - 1]), *volume.shape[port.axes - 1 :])


def _rows_in_place(port: Port, volume: np.ndarray | None) -> np.ndarray | None:
    """Return a view of all of a volume's rows, or None unless they are evenly spaced."""
    if volume is None:
        return None
    axes = zip(volume.shape[: port.axes - 1], volume.strides, strict=False)
    pairs = itertools.pairwise((size, stride) for size, stride in axes if size > 1)
    is_even = all(outer == size * inner for (_, outer), (size, inner) in pairs)
    return _rows(port, volume) if is_even else None


def _unfolded(rows: Any, *sizes: int) -> np.ndarray:
    """Return the volume, given its extents from the height on."""
    image = np.asarray(rows)
    return image.reshape(*reversed(sizes), *image.shape[1:])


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
            _rows_in_place(port, each) if _is_volume(port) else each
            for port, each in zip(self._results, destinations, strict=False)
        )
        found = self._kernel.call(self._folded(arguments), places)
        results = list(self._with_volumes(found))
        for index, destination in enumerate(destinations):
            own = slice(self._results[index].axes)
            if (
                found[index] is places[index]
                and results[index].shape[own] == destination.shape[own]
            ):
                results[index] = destination
        return results

    def call_many(self, calls: list[tuple[Any, ...]]) -> list[list[Any]]:
        found = self._kernel.call_many(list(map(self._folded, calls)))
        return [list(self._with_volumes(each)) for each in found]

    def _folded(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        values, sizes = [], []
        for port, value in zip(self._inputs, arguments, strict=True):
            if _is_volume(port):
                sizes += reversed(value.shape[: port.axes - 1])
            values.append(_rows(port, value) if _is_volume(port) else value)
        return (*values, *sizes)

    def _with_volumes(self, found: list[Any]) -> Iterator[Any]:
        """Yield a call's outputs and then its streams' items, with each volume in its shape."""
        rest = iter(found[len(self._results) :])
        for port, value in zip(self._results, found, strict=False):
            sizes = itertools.islice(rest, port.axes - 1)
            yield _unfolded(value, *sizes) if _is_volume(port) else value
        for stream, item in rest:
            if stream == SIZES_STREAM:
                stream, rows = next(rest)
                item = _unfolded(rows, *item)
            yield stream, item
