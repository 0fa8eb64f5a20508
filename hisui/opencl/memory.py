"""An image that lies on the host, on the device or on both, and moves only when it must."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from hisui.opencl.device import Device

Array = npt.NDArray[Any]


def is_dense(array: Array) -> bool:
    return bool(array.flags.c_contiguous and array.flags.aligned)


class Memory:
    """Its shape is (rows, columns, channels). It has no memory until one side asks."""

    def __init__(
        self, device: Device, shape: tuple[int, ...], dtype: npt.DTypeLike, is_zero: bool = False
    ) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.is_shared = False
        """Whether something outside the running function has it, so that it must not change."""
        self.place: Array | None = None
        """Where the host wants its pixels: a dense array of this shape."""
        self._device, self._is_zero = device, is_zero
        self._array: Array | None = None
        self._buffer: Any = None
        self._under_buffer: Array | None = None

    @classmethod
    def of(cls, device: Device, array: Array, *, is_shared: bool) -> Memory:
        memory = cls(device, array.shape, array.dtype)
        memory._array, memory.is_shared = array, is_shared
        return memory

    @property
    def size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        return self.on_host()[index]

    def on_host(self, *, to_change: bool = False) -> Array:
        if self._array is None and self._under_buffer is not None:
            self._device.unwrap(self._buffer)
            self._device.downloaded += self.size
            self._array = self._under_buffer
        elif self._array is None:
            self._array = self.copy_into(self.place)
        if to_change:
            if self._under_buffer is not None:
                self._device.finish()
            self._buffer = self._under_buffer = None
        return self._array

    def copy_into(self, place: Array | None) -> Array:
        """Without a place, into a new array."""
        if place is None and self._is_zero and self._array is self._buffer is None:
            return np.zeros(self.shape, self.dtype)
        place = np.empty(self.shape, self.dtype) if place is None else place
        if self._array is not None:
            place[...] = self._array
        elif self._buffer is not None and self.size:
            self._device.read(place, self._buffer)
            self._device.downloaded += self.size
        elif self._is_zero:
            place[...] = 0
        return place

    def on_device(self, name: str, *, to_change: bool = False) -> Any:
        if self._buffer is None:
            self._make_buffer(name)
        if to_change and self.size:
            self._array = None
        return self._buffer

    def _make_buffer(self, name: str) -> None:
        device, (height, width, channels) = self._device, self.shape
        # An empty image has a row of zeros, in which a clamped read lands.
        size = self.size or max(width, 1) * channels * self.dtype.itemsize
        device.check_size(size, f"{name} ({width}x{height})")
        array = self._array if self.size else None
        if array is not None:
            array = array if is_dense(array) else array.copy()
            device.uploaded += size
        home = self.place if array is None else array
        if device.shares_memory and home is not None and self.size:
            self._buffer, self._under_buffer = device.wrap(home), home
        else:
            self._buffer = device.allocate(size)
            if array is not None:
                device.write(self._buffer, array)
        if array is None and (self._is_zero or not self.size):
            device.zero(self._buffer, size)

    def copy(self, name: str, place: Array | None = None, more_rows: int = 0) -> Memory:
        """One that may be changed, on the side where this is. Further rows have any pixels."""
        shape = (len(self) + more_rows, *self.shape[1:])
        copy = Memory(self._device, shape, self.dtype, self._is_zero)
        copy.place = place
        if self._buffer is not None and self.size:
            self._device.copy(copy.on_device(name, to_change=True), self._buffer, self.size)
        elif self._array is not None and self.size:
            copy.on_host()[: len(self)] = self._array
        return copy
