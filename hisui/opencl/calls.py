"""A Hisui function on the device, as a `Kernel`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from hisui.arguments import Resident
from hisui.errors import argument_too_large
from hisui.ir.exprs import MAX_EXTENT
from hisui.ir.lowered import Lowered
from hisui.opencl.device import Device, the_device
from hisui.opencl.memory import Array, Memory, is_dense
from hisui.opencl.plan import Plan
from hisui.opencl.run import Runner, Value
from hisui.options import Options
from hisui.signature import Port


def _as_grid(array: Array) -> Array:
    return np.atleast_3d(array if array.ndim > 1 else array[None])


def _shape_for(port: Port, memory: Memory) -> tuple[int, ...]:
    rank = port.native()[1]
    return memory.shape[:rank] if rank > 1 else (memory.shape[0] * memory.shape[1],)


class Kept(Resident):
    """Between the frames of a stream, an image stays where it is."""

    def __init__(self, device: Device, memory: Memory, port: Port) -> None:
        self.device, self.memory, self.port = device, memory, port
        self.shape = _shape_for(port, memory)
        memory.is_shared = True

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        with self.device.turn():
            return self.memory.copy_into(None).reshape(self.shape)


def keep_on_device(port: Port, value: Any) -> Any:
    """A frame that is sent to the device once, however many calls take it."""
    if isinstance(value, Resident):
        return value
    return Kept(the_device(), _borrowed(the_device(), value), port)


def _borrowed(device: Device, array: Array) -> Memory:
    if max(array.shape[:2]) > MAX_EXTENT:
        raise argument_too_large()
    return Memory.of(device, _as_grid(array), is_shared=True)


class DeviceKernel:
    def __init__(self, lowered: Lowered, inputs: Sequence[Port], options: Options) -> None:
        self.outputs, self.streams = list(lowered.outputs), list(lowered.streams)
        self._inputs, self._given = inputs, list(filter(None, self.outputs))
        self._device = the_device()
        self._runner = Runner(Plan(lowered.function, self._device.profile, options), self._device)

    def _values(self, arguments: tuple[Any, ...]) -> list[Value]:
        return [
            value.memory
            if isinstance(value, Kept)
            else value
            if port.kind == "number"
            else _borrowed(self._device, np.asarray(value))
            for port, value in zip(self._inputs, arguments, strict=True)
        ]

    def call(self, arguments: tuple[Any, ...], places: tuple[Any, ...] = ()) -> list[Any]:
        """A result is the array in `places` only if that could be written directly."""
        taken = [each for each in arguments if isinstance(each, np.ndarray)]
        grids: list[Array | None] = [None] * len(self._given)
        for index, place in enumerate(places):
            is_direct = place is not None and is_dense(place)
            if is_direct and not any(np.may_share_memory(place, each) for each in taken):
                grids[index] = _as_grid(place)
                taken.append(place)
        results: list[Any] = []
        with self._device.turn():
            values, _ = self._runner.run(self._values(arguments), grids)
            for index, (port, value) in enumerate(zip(self._given, values, strict=True)):
                if not isinstance(value, Memory):
                    results.append(_number(port, value))
                    continue
                array = self._fetched(value, grids[index])
                is_placed = array is grids[index]
                results.append(
                    places[index] if is_placed else array.reshape(_shape_for(port, value))
                )
        return results

    def _fetched(self, memory: Memory, place: Array | None) -> Array:
        place = place if place is not None and place.shape == memory.shape else None
        if memory.is_shared or (place is not None and memory.place is not place):
            return memory.copy_into(place)
        memory.is_shared = True  # so a second result with these pixels gets a copy
        return memory.on_host()

    def call_many(self, calls: list[tuple[Any, ...]]) -> list[list[Any]]:
        """For streams: the images among the results stay on the device."""
        device, found = self._device, list[list[Any]]()
        with device.turn():
            for arguments in calls:
                values, items = self._runner.run(self._values(arguments))
                results: list[Any] = [
                    Kept(device, value, port) if isinstance(value, Memory) else _number(port, value)
                    for port, value in zip(self._given, values, strict=True)
                ]
                for stream, item in items:
                    port = self.streams[stream][1]
                    is_image = port.kind == "image"
                    kept = Kept(device, item, port)
                    results.append((stream, kept if is_image else np.array(kept)))
                found.append(results)
        return found


def _number(port: Port, value: Any) -> Any:
    return bool(value) if port.dtype == "bool" else value
