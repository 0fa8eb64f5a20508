"""A Hisui function on the device, as a `Kernel`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from hisui.arguments import Resident
from hisui.errors import argument_too_large
from hisui.ir.exprs import MAX_EXTENT
from hisui.ir.lowered import Lowered
from hisui.options import Options
from hisui.signature import Port
from hisui.targets.gpu.runtime.device import Device, the_device
from hisui.targets.gpu.runtime.memory import Array, Memory, is_dense
from hisui.targets.gpu.runtime.runner import Runner, Value


def _as_grid(array: Array) -> Array:
    """Return a view with the axes rows, columns and channels. Kernels take float16 as its bits."""
    array = array.view(np.uint16) if array.dtype == np.float16 else array
    return np.atleast_3d(array if array.ndim > 1 else array[None])


def _shape_for(port: Port, memory: Memory) -> tuple[int, ...]:
    rank = port.native()[1]
    return memory.shape[:rank] if rank > 1 else (memory.shape[0] * memory.shape[1],)


class DeviceImage(Resident):
    """An image that stays on the device between the frames of a stream."""

    def __init__(self, device: Device, memory: Memory, port: Port) -> None:
        self.device, self.memory, self.port = device, memory, port
        self.shape = _shape_for(port, memory)
        memory.is_shared = True

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        with self.device.turn():
            return self.memory.copy_into(None).reshape(self.shape).view(self.port.dtype)


def keep_on_device(port: Port, value: Any) -> Any:
    """Return a frame that is sent to the device once, however many calls take it."""
    if isinstance(value, Resident):
        return value
    return DeviceImage(the_device(), _borrowed(the_device(), value), port)


def _borrowed(device: Device, array: Array) -> Memory:
    if max(array.shape[:2]) > MAX_EXTENT:
        raise argument_too_large()
    return Memory.of(device, _as_grid(array), is_shared=True)


class DeviceKernel:
    """Turns the arrays of a call into images on either side, and its results back."""

    def __init__(self, lowered: Lowered, inputs: Sequence[Port], options: Options) -> None:
        self.outputs, self.streams = list(lowered.outputs), list(lowered.streams)
        self._inputs, self._result_ports = inputs, list(filter(None, self.outputs))
        self._device = the_device()
        self._runner = Runner(lowered.function, self._device, options)

    def _values(self, arguments: tuple[Any, ...]) -> list[Value]:
        return [self._value(*pair) for pair in zip(self._inputs, arguments, strict=True)]

    def _value(self, port: Port, argument: Any) -> Value:
        if isinstance(argument, DeviceImage):
            return argument.memory
        return argument if port.kind == "number" else _borrowed(self._device, np.asarray(argument))

    def call(self, arguments: tuple[Any, ...], destinations: tuple[Any, ...] = ()) -> list[Any]:
        """Run it. A result is its destination array, if that could be written directly."""
        taken = [each for each in arguments if isinstance(each, np.ndarray)]
        grids: list[Array | None] = [None] * len(self._result_ports)
        for index, destination in enumerate(destinations):
            is_direct = destination is not None and is_dense(destination)
            if is_direct and not any(np.may_share_memory(destination, each) for each in taken):
                grids[index] = _as_grid(destination)
                taken.append(destination)
        results: list[Any] = []
        with self._device.turn():
            values, _ = self._runner.run(self._values(arguments), grids)
            for index, (port, value) in enumerate(zip(self._result_ports, values, strict=True)):
                if not isinstance(value, Memory):
                    results.append(_number(port, value))
                    continue
                array = self._fetched(value, grids[index])
                is_direct = array is grids[index]
                array = array.reshape(_shape_for(port, value)).view(port.dtype)
                results.append(destinations[index] if is_direct else array)
        return results

    def _fetched(self, memory: Memory, destination: Array | None) -> Array:
        """Return a result on the host, as an array that nothing else has."""
        if destination is not None and destination.shape != memory.shape:
            destination = None
        if memory.is_shared or (destination is not None and memory.destination is not destination):
            return memory.copy_into(destination)
        memory.is_shared = True  # so a second result with these pixels gets a copy
        return memory.on_host()

    def call_many(self, calls: list[tuple[Any, ...]]) -> list[list[Any]]:
        """Run it on several frames. The images among the results stay on the device."""
        device, found = self._device, list[list[Any]]()
        with device.turn():
            for arguments in calls:
                values, items = self._runner.run(self._values(arguments))
                results: list[Any] = [
                    DeviceImage(device, value, port)
                    if isinstance(value, Memory)
                    else _number(port, value)
                    for port, value in zip(self._result_ports, values, strict=True)
                ]
                for stream, item in items:
                    port = self.streams[stream][1]
                    is_image = port.kind == "image"
                    kept = DeviceImage(device, item, port)
                    results.append((stream, kept if is_image else np.array(kept)))
                found.append(results)
        return found


def _number(port: Port, value: Any) -> Any:
    return bool(value) if port.dtype == "bool" else value
