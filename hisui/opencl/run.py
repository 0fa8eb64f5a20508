"""Going through a plan.

The interpreter does the few statements between launches, such as those that work out a size.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hisui.errors import RunError
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, Buffer, Expr, Name
from hisui.ir.interpreter import Machine
from hisui.ir.rename import plain_name
from hisui.ir.types import Number
from hisui.opencl.device import Device
from hisui.opencl.host import OnHost
from hisui.opencl.kernel import Kernel
from hisui.opencl.memory import Array, Memory
from hisui.opencl.parts import later, length_of
from hisui.opencl.plan import Launch, Plan, source_of
from hisui.opencl.profile import Profile
from hisui.opencl.spelling import stored_as
from hisui.opencl.units import LONGEST_SIDE

Value = Memory | Number
_GROUPS_FOR_A_UNIT = 8  # of a kernel whose work-groups have state
_MOST_GROUPS = 1 << 20
_LEAST_LOCAL_BYTES = 256


class _GaveUp(Exception):
    """A check has failed in a kernel, or a `while` or a row is too long."""


class Runner:
    """A plan on a device."""

    def __init__(self, plan: Plan, device: Device) -> None:
        self.plan, self.device = plan, device
        self.orders: dict[s.Statement, Any] = {}
        self.kernels: dict[str, Any] = {}
        self.tables: Any = None
        """The buffer of those tables that are in global memory."""
        self._is_built = False

    def _build(self) -> None:
        """Only the driver knows what a kernel needs, so the plan is made again until all fit."""
        while self.plan.sources:
            source = source_of([self.plan], self.plan.profile)
            self.kernels = self.device.build(source, list(self.plan.sources))
            if (profile := self._narrowed()) == self.plan.profile:
                break
            self.plan = self.plan.again(profile)
        if content := self.plan.tables.in_global_memory:
            self.tables = self.device.allocate(len(content))
            self.device.write(self.tables, np.frombuffer(content, np.uint8))
        for reason in dict.fromkeys(e.reason for e in self.plan.obstacles if e.is_the_devices):
            text = f"a part of {self.plan.function.name} runs on the host, because {reason}"
            warnings.warn(text, RuntimeWarning, stacklevel=2)
        self._is_built = True

    def _narrowed(self) -> Profile:
        """The plan's profile, with less of whatever one of its kernels has too much of."""
        profile = self.plan.profile
        items, local_bytes = profile.items, profile.local_bytes
        for name, kernel in self.kernels.items():
            most_items, local_bytes_used = self.device.limits_of(kernel)
            if most_items < self.plan.items[name]:
                items = min(items, 1 << most_items.bit_length() - 1)
            if local_bytes_used > self.device.local_memory:
                local_bytes = profile.local_bytes // 2
                if local_bytes < _LEAST_LOCAL_BYTES:
                    raise RunError(
                        f"a kernel of {self.plan.function.name} needs {local_bytes_used:,} bytes "
                        f"of local memory, and {profile.name} has {self.device.local_memory:,}",
                        hint="use the CPU's target",
                    )
        return replace(profile, items=items, local_bytes=local_bytes)

    def run(
        self, arguments: Sequence[Value], places: Sequence[Array | None] | None = None
    ) -> tuple[list[Value], list[tuple[int, Memory]]]:
        """The results, and the items of streams. Call it within the device's turn.

        With `places` the results are meant for the host: in those arrays, where they are given.
        """
        if not self._is_built:
            self._build()
        function = self.plan.function
        for body in (function.body, (self.plan.all_on_host,)):
            call = _Call(self, places)
            for name, value in zip(function.inputs, arguments, strict=True):
                call.values[name] = value if isinstance(value, Memory) else name.type.wrap(value)
            try:
                call.run(body)
                break
            except _GaveUp:  # the host finds the first error in order, and stops on Ctrl-C
                continue
        return [call.values[name] for name in function.outputs], call.items


class _Values(dict[Name, Any]):
    """As in native code, a variable that no path has set yet is zero or empty."""

    def __init__(self, device: Device) -> None:
        self._device = device

    def __missing__(self, name: Name) -> Value:
        if isinstance(name, Buffer):
            return Memory(self._device, (0, 0, name.channels), name.type.name)
        return name.type.wrap(0)


def _called(buffer: Buffer) -> str:
    return f"'{plain_name(buffer)}'"


class _Call(Machine):
    def __init__(self, runner: Runner, places: Sequence[Array | None] | None) -> None:
        super().__init__()
        self._runner, self._device, self._places = runner, runner.device, places
        self.values, self.orders = _Values(runner.device), runner.orders
        self.items: list[tuple[int, Memory]] = []

    def step(self, statement: s.Statement, operands: list[Any]) -> None:
        match statement:
            case Launch():
                self._launch(statement)
            case OnHost():
                self._on_host(statement)
            case s.TreeSum(target, terms):
                self.values[target] = self._tree_sum(terms)
            case s.Release(buffer):
                self.values.pop(buffer, None)
            case s.Yield(stream, item):
                self.values[item].is_shared = True
                self.items.append((stream, self.values[item]))
            case _:
                super().step(statement, operands)

    # ---- Buffers ----

    def change_buffer(self, statement: s.Defines | s.Changes, operands: list[Any]) -> None:
        values, buffer, device = self.values, statement.buffer, self._device
        match statement:
            case s.Allocate(zero=zero, output=output):
                values[buffer] = self._allocate(buffer, operands[1], operands[0], zero, output)
            case s.Share(_, source):
                values[buffer] = values[source]
            case s.Unshare():
                old = values[buffer]
                if old.is_shared or sum(each is old for each in values.values()) > 1:
                    values[buffer] = old.copy(_called(buffer))
            case _:  # on the host's pixels
                old = values[buffer]
                if not isinstance(statement, s.Table):
                    values[buffer] = old.on_host(to_change=isinstance(statement, s.Store))
                super().change_buffer(statement, operands)
                is_new = not isinstance(statement, s.Store)
                values[buffer] = (
                    Memory.of(device, values[buffer], is_shared=False) if is_new else old
                )

    def _allocate(
        self, buffer: Buffer, height: int, width: int, zero: bool, output: int | None
    ) -> Memory:
        made = Memory(self._device, (height, width, buffer.channels), buffer.type.name, zero)
        if max(width, height) > MAX_EXTENT or made.size > sys.maxsize:
            raise MemoryError
        if output is not None and self._places is not None:
            place = self._places[output]
            if place is not None and place.shape == made.shape:
                made.place = place
            elif made.size <= self._device.largest_buffer:
                made.place = np.empty(made.shape, made.dtype)
        return made

    def _on_host(self, part: OnHost) -> None:
        arguments = [
            self.values[each].on_host() if isinstance(each, Buffer) else self.evaluate([each])[0]
            for each in part.arguments
        ]
        results = part.kernel.call(tuple(arguments))

        def owned(array: Array) -> Memory:
            return Memory.of(self._device, np.atleast_3d(array), is_shared=False)

        for name, value in zip(part.results, results, strict=False):
            self.values[name] = owned(value) if isinstance(name, Buffer) else name.type.wrap(value)
        self.items += ((stream, owned(item)) for stream, item in results[len(part.results) :])

    # ---- Kernels ----

    def _launch(self, launch: Launch) -> None:
        device, kernel, values = self._device, launch.first, self.values
        x0, x1, y0, y1 = self.evaluate(launch.stages[-1].bounds)
        if x0 >= x1 or y0 >= y1:
            return
        if launch.far_edges and max(self.evaluate(launch.far_edges)) > LONGEST_SIDE:
            raise _GaveUp
        columns, rows = kernel.tile or (1, 1)
        work = -((x0 - x1) // columns) * -((y0 - y1) // rows)
        state = [variable for each in launch.parts for variable in each.state]
        groups = min(work if kernel.tile else -(-work // kernel.items), _MOST_GROUPS)
        if state or kernel.has_tallies or not kernel.tile:
            groups = min(groups, device.units * _GROUPS_FOR_A_UNIT)
        own = {"work": np.int64(work), "parts": np.int32(0), "tables": self._runner.tables}
        if not state:
            self._run_kernel(kernel, groups, own)
            return

        layout = np.dtype([("", stored_as(each.type)) for each in state], align=True)
        own["partials"] = device.allocate((groups + 1) * layout.itemsize)
        if launch.second:
            own["effects"] = device.allocate(groups * kernel.items * layout.itemsize)
        self._run_kernel(kernel, groups, own)
        if groups > 1:
            self._run_kernel(kernel, 1, own | {"work": np.int64(0), "parts": np.int32(groups)})
        total = np.empty(1, layout)
        device.read(total, own["partials"], (groups if groups > 1 else 0) * layout.itemsize)
        values.update(zip(map(later, state), total[0].item(), strict=True))
        if launch.second:
            for array in launch.parts[-1].lists:
                self._make_room(array)
            self._run_kernel(launch.second, groups, own)
        self.run(launch.join)

    def _make_room(self, array: Buffer) -> None:
        old, length = self.values[array], length_of(array)
        self.values[length] = len(old)
        if len(old) + (more := self.values[later(length)]) > MAX_EXTENT:
            raise MemoryError
        self.values[array] = old.copy(_called(array), more_rows=more)

    def _run_kernel(self, kernel: Kernel, groups: int, own: dict[str, Any]) -> None:
        device, arguments = self._device, list[Any]()
        for name in kernel.given:
            value = self.values[name]
            if isinstance(name, Expr):
                arguments.append(np.dtype(stored_as(name.type)).type(value))
                continue
            if name.channels:
                arguments.append(value.on_device(_called(name), to_change=name in kernel.written))
            arguments += np.int32(value.shape[1]), np.int32(value.shape[0])
        if may_give_up := "failed" in kernel.own:
            own = own | {"failed": device.allocate(4)}
            device.zero(own["failed"], 4)
        arguments += (own[each] for each in kernel.own)
        device.launch(self._runner.kernels[kernel.name], groups, kernel.items, arguments)
        if may_give_up:  # at once, as what follows relies on this stage's checks
            device.read(failed := np.empty(1, np.int32), own["failed"])
            if failed[0]:
                raise _GaveUp

    def _tree_sum(self, terms: Buffer) -> Number:
        device, memory = self._device, self.values[terms]
        height, width, _ = memory.shape
        if not memory.size:
            return 0.0
        name = self._runner.plan.sums[terms.type]
        kernel, items = self._runner.kernels[name], self._runner.plan.items[name]
        source = memory.on_device("a sum's terms")
        for columns, rows in ((width, height), (height, 1)):
            sums = device.allocate(rows * terms.type.bytes)
            arguments = [source, np.int32(columns), np.int32(rows), sums]
            device.launch(kernel, -(-rows // items), items, arguments)
            source = sums
        device.read(total := np.empty(1, terms.type.name), source)
        return float(total[0])
