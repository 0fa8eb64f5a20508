"""Launches the kernels of a schedule: their arguments, their work-groups and their results."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np

from hisui.ir.exprs import MAX_EXTENT, Buffer, Expr, Name
from hisui.ir.types import Number
from hisui.schedule.decisions import quoted
from hisui.schedule.gpu.kernels import Control, KernelSchedule, SumSchedule
from hisui.schedule.gpu.launches import Launch
from hisui.schedule.gpu.state import later, length_of
from hisui.targets.gpu.runtime.device import Device
from hisui.targets.gpu.runtime.memory import Memory
from hisui.targets.gpu.spelling import numpy_type
from vsoc.support.arithmetic import ceil_div

_GROUPS_PER_COMPUTE_UNIT = 8  # of a kernel whose work-groups have state
_MAX_GROUPS = 1 << 20

_Values = MutableMapping[Name, Any]


class GaveUp(Exception):
    """A check has failed in a kernel, or a `while` or a row is too long for one."""


class Launcher:
    """A program that has been built for a device. Use it within the device's turn."""

    def __init__(self, device: Device, kernels: Mapping[str, Any], tables: Any) -> None:
        """`kernels` are the driver's, by name, and `tables` is the buffer of global tables."""
        self._device, self._kernels, self._tables = device, kernels, tables

    def launch(self, launch: Launch, bounds: Sequence[int], values: _Values) -> None:
        """Run the kernels over bounds that are not empty. Raises GaveUp.

        It leaves their effect on the state in the `later` variables, for the caller to join.
        """
        device, kernel, state = self._device, launch.first, launch.first.state
        work, groups = self._work_and_groups(kernel, bounds)
        controls = {
            Control.WORK: np.int64(work),
            Control.PARTS: np.int32(0),
            Control.TABLES: self._tables,
        }
        if not state:
            self._enqueue(kernel, groups, controls, values)
            return

        record = np.dtype([("", numpy_type(each.type)) for each in state], align=True)
        partials = controls[Control.PARTIALS] = device.allocate((groups + 1) * record.itemsize)
        if launch.second:
            controls[Control.EFFECTS] = device.allocate(groups * kernel.items * record.itemsize)
        self._enqueue(kernel, groups, controls, values)
        if groups > 1:
            joining = controls | {Control.WORK: np.int64(0), Control.PARTS: np.int32(groups)}
            self._enqueue(kernel, 1, joining, values)
        total = np.empty(1, record)
        device.read(total, partials, groups * record.itemsize if groups > 1 else 0)
        values.update(zip(map(later, state), total[0].item(), strict=True))
        if launch.second:
            for array in kernel.states[-1].lists:
                _grow_list(array, values)
            self._enqueue(launch.second, groups, controls, values)

    def sum(self, kernel: SumSchedule, terms: Memory) -> Number:
        """Return the sum of some reals: first that of each row, and then that of those."""
        device, (height, width, _) = self._device, terms.shape
        if not terms.size:
            return 0.0
        source = terms.on_device("a sum's terms")
        for columns, rows in ((width, height), (height, 1)):
            sums = device.allocate(rows * kernel.type.bytes)
            arguments = [source, np.int32(columns), np.int32(rows), sums, np.int32(rows)]
            groups = ceil_div(rows, kernel.items)
            device.launch(self._kernels[kernel.name], groups, kernel.items, arguments)
            source = sums
        device.read(total := np.empty(1, kernel.type.name), source)
        return float(total[0])

    def _work_and_groups(self, kernel: KernelSchedule, bounds: Sequence[int]) -> tuple[int, int]:
        tile = kernel.work_group.tile
        sizes = list(map(operator.sub, bounds[1::2], bounds[::2]))
        work = math.prod(map(ceil_div, sizes, tile) if tile else sizes)
        groups = min(work if tile else ceil_div(work, kernel.items), _MAX_GROUPS)
        if kernel.state or kernel.histograms or not tile:
            groups = min(groups, self._device.compute_units * _GROUPS_PER_COMPUTE_UNIT)
        return work, groups

    def _enqueue(
        self, kernel: KernelSchedule, groups: int, controls: dict[Control, Any], values: _Values
    ) -> None:
        device, arguments = self._device, list[Any]()
        for name in kernel.parameters:
            value = values[name]
            if isinstance(name, Expr):
                arguments.append(np.dtype(numpy_type(name.type)).type(value))
                continue
            if name.channels:
                arguments.append(value.on_device(quoted([name]), to_change=name in kernel.written))
            arguments += np.int32(value.shape[1]), np.int32(value.shape[0])
        failed = np.empty(1, np.int32)
        if may_give_up := Control.FAILED in kernel.controls:
            controls = controls | {Control.FAILED: device.allocate(failed.nbytes)}
            device.zero(controls[Control.FAILED], failed.nbytes)
        arguments += (controls[each] for each in kernel.controls)
        device.launch(self._kernels[kernel.name], groups, kernel.items, arguments)
        if may_give_up:  # read it at once, since what follows relies on this stage's checks
            device.read(failed, controls[Control.FAILED])
            if failed[0]:
                raise GaveUp


def _grow_list(array: Buffer, values: _Values) -> None:
    """Make room for the rows that the first pass has counted."""
    old, length = values[array], length_of(array)
    values[length], more = len(old), values[later(length)]
    if len(old) + more > MAX_EXTENT:
        raise MemoryError
    values[array] = old.copy(quoted([array]), more_rows=more)
