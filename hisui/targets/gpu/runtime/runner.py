"""Builds a function's kernels for a device, and goes through its schedule on each call.

The interpreter does the few statements between launches, such as those that work out a size.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hisui.driver.passes import schedule_for_gpu
from hisui.errors import RunError
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, Buffer, Name
from hisui.ir.interpreter import Machine
from hisui.ir.types import Number
from hisui.options import Options
from hisui.schedule.decisions import quoted
from hisui.schedule.gpu.host import HostPart
from hisui.schedule.gpu.kernels import MAX_SIDE
from hisui.schedule.gpu.launches import Launch
from hisui.schedule.gpu.profile import Profile
from hisui.targets.cpu.native import NativeKernel
from hisui.targets.gpu.compiler import emit
from hisui.targets.gpu.runtime.device import Device
from hisui.targets.gpu.runtime.host import compile_for_host
from hisui.targets.gpu.runtime.launch import GaveUp, Launcher
from hisui.targets.gpu.runtime.memory import Array, Memory
from hisui.targets.gpu.spelling import numpy_type
from vsoc.support.properties import cached_property

Value = Memory | Number
_MIN_LOCAL_BYTES = 256


class Runner:
    """A function on a device. Nothing is compiled before its first call."""

    def __init__(
        self, function: s.Function, device: Device, options: Options, prefix: str = "kernel"
    ) -> None:
        """`options` are for the host's parts, and the kernels' names begin with `prefix`."""
        self.device = device
        self.schedule = schedule_for_gpu(function, device.profile, prefix)
        self.orders: dict[s.Statement, Any] = {}
        """What the interpreter has worked out about each statement, for all calls."""
        self._function, self._options, self._prefix = function, options, prefix
        folded = self.schedule.folded
        self._all_on_host = HostPart(function, folded.inputs, folded.outputs)
        self._native: dict[HostPart, NativeKernel] = {}

    def run(
        self, arguments: Sequence[Value], destinations: Sequence[Array | None] | None = None
    ) -> tuple[list[Value], list[tuple[int, Memory]]]:
        """Return the results, and the items of streams. Call it within the device's turn.

        With `destinations` the results are meant for the host, in the arrays that it names.
        """
        launcher = self._launcher  # first, since building may change the schedule
        try:
            return _Call(self, launcher, destinations).call(self.schedule.program, arguments)
        except GaveUp:
            pass  # the host finds the first error in order, and stops on Ctrl-C
        return _Call(self, launcher, destinations).call((self._all_on_host,), arguments)

    def native_code(self, part: HostPart) -> NativeKernel:
        """Return the code of one of the host's parts. It is compiled on its first use."""
        if part not in self._native:
            self._native[part] = compile_for_host(part.function, self._options)
        return self._native[part]

    @cached_property
    def _launcher(self) -> Launcher:
        launcher = Launcher(self.device, self._build(), self._upload_tables())
        for refusal in dict.fromkeys(self.schedule.host_refusals):
            if refusal.depends_on_device:
                text = f"a part of {self._function.name} runs on the host, because {refusal}"
                warnings.warn(text, RuntimeWarning, stacklevel=3)
        return launcher

    def _build(self) -> dict[str, Any]:
        """Return the kernels. Only the driver knows their needs, so schedule until all fit."""
        while self.schedule.kernels:
            source = emit([self.schedule], self.schedule.profile)
            kernels = self.device.build(source, list(self.schedule.kernels))
            profile = self._reduced_profile(kernels)
            if profile == self.schedule.profile:
                return kernels
            self.schedule = schedule_for_gpu(self._function, profile, self._prefix)
        return {}

    def _reduced_profile(self, kernels: Mapping[str, Any]) -> Profile:
        """Return the schedule's profile, with less of whatever a kernel has too much of."""
        device, profile = self.device, self.schedule.profile
        items, local_bytes = profile.items, profile.local_bytes
        for name, kernel in kernels.items():
            most_items, local_bytes_used = device.limits_of(kernel)
            if most_items < self.schedule.kernels[name].items:
                items = min(items, 1 << most_items.bit_length() - 1)
            if local_bytes_used > device.local_memory:
                local_bytes = profile.local_bytes // 2
                if local_bytes < _MIN_LOCAL_BYTES:
                    raise RunError(
                        f"a kernel of {self._function.name} needs {local_bytes_used:,} bytes "
                        f"of local memory, and {profile.name} has {device.local_memory:,}",
                        hint="use the CPU's target",
                    )
        return replace(profile, items=items, local_bytes=local_bytes)

    def _upload_tables(self) -> Any:
        """Return the buffer of the tables that are in global memory, or None if there are none."""
        content = b""
        for table, offset in self.schedule.tables.items():
            if offset is not None:
                numbers = [each.value for row in table.rows for each in row]
                content = content.ljust(offset, b"\0")
                content += np.array(numbers, numpy_type(table.type)).tobytes()
        if not content:
            return None
        buffer = self.device.allocate(len(content))
        self.device.write(buffer, np.frombuffer(content, np.uint8))
        return buffer


class _Values(dict[Name, Any]):
    """A call's variables. As in native code, one that no path has set yet is zero or empty."""

    def __init__(self, device: Device) -> None:
        self._device = device

    def __missing__(self, name: Name) -> Value:
        if isinstance(name, Buffer):
            return Memory(self._device, (0, 0, name.channels), name.type.name)
        return name.type.wrap(0)


class _Call(Machine):
    """An interpreter whose images are Memory, and which hands on launches and the host's parts."""

    def __init__(
        self, runner: Runner, launcher: Launcher, destinations: Sequence[Array | None] | None
    ) -> None:
        super().__init__()
        self._runner, self._launcher, self._device = runner, launcher, runner.device
        self._destinations = destinations
        self.values, self.orders = _Values(runner.device), runner.orders
        self._items: list[tuple[int, Memory]] = []

    def call(
        self, body: s.Body, arguments: Sequence[Value]
    ) -> tuple[list[Value], list[tuple[int, Memory]]]:
        function = self._runner.schedule.folded
        for name, value in zip(function.inputs, arguments, strict=True):
            self.values[name] = value if isinstance(value, Memory) else name.type.wrap(value)
        self.run(body)
        return [self.values[name] for name in function.outputs], self._items

    def step(self, statement: s.Statement, operands: list[Any]) -> None:
        match statement:
            case Launch():
                self._launch(statement)
            case HostPart():
                self._on_host(statement)
            case s.TreeSum(target, terms):
                kernel = self._runner.schedule.sums[terms.type]
                self.values[target] = self._launcher.sum(kernel, self.values[terms])
            case s.Release(buffer):
                self.values.pop(buffer, None)
            case s.Yield(stream, item):
                self.values[item].is_shared = True
                self._items.append((stream, self.values[item]))
            case _:
                super().step(statement, operands)

    def _launch(self, launch: Launch) -> None:
        bounds = self.evaluate(launch.stages[-1].bounds)
        if any(start >= stop for start, stop in zip(bounds[::2], bounds[1::2], strict=True)):
            return
        if any(stop > MAX_SIDE for stop in self.evaluate(launch.narrowed_stops)):
            raise GaveUp
        self._launcher.launch(launch, bounds, self.values)
        self.run(launch.first.join)

    def _on_host(self, part: HostPart) -> None:
        arguments = [
            self.values[each].on_host() if isinstance(each, Buffer) else self.evaluate([each])[0]
            for each in part.arguments
        ]
        results = self._runner.native_code(part).call(tuple(arguments))

        def owned(array: Array) -> Memory:
            return Memory.of(self._device, np.atleast_3d(array), is_shared=False)

        for name, value in zip(part.results, results, strict=False):
            self.values[name] = owned(value) if isinstance(name, Buffer) else name.type.wrap(value)
        self._items += ((stream, owned(item)) for stream, item in results[len(part.results) :])

    # ---- Buffers ----

    def change_buffer(self, statement: s.Defines | s.Changes, operands: list[Any]) -> None:
        values, buffer = self.values, statement.buffer
        match statement:
            case s.Allocate():
                values[buffer] = self._allocate(statement, *operands)
            case s.Share(_, source):
                values[buffer] = values[source]
            case s.Unshare():
                old = values[buffer]
                if old.is_shared or sum(each is old for each in values.values()) > 1:
                    values[buffer] = old.copy(quoted([buffer]))
            case s.Store():
                memory = values[buffer]
                values[buffer] = memory.on_host(to_change=True)
                super().change_buffer(statement, operands)
                values[buffer] = memory
            case _:  # a Table or an Append, which makes a new array on the host
                if isinstance(statement, s.Append):
                    values[buffer] = values[buffer].on_host()
                super().change_buffer(statement, operands)
                values[buffer] = Memory.of(self._device, values[buffer], is_shared=False)

    def _allocate(self, allocation: s.Allocate, width: int, height: int) -> Memory:
        buffer = allocation.buffer
        shape = (height, width, buffer.channels)
        memory = Memory(self._device, shape, buffer.type.name, allocation.zero)
        if max(width, height) > MAX_EXTENT or memory.size > sys.maxsize:
            raise MemoryError
        if allocation.output is not None and self._destinations is not None:
            destination = self._destinations[allocation.output]
            if destination is not None and destination.shape == shape:
                memory.destination = destination
            elif memory.size <= self._device.largest_buffer:
                memory.destination = np.empty(shape, memory.dtype)
        return memory
