"""An image that lies on the host, on the device or on both, and moves only when it must."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import numpy.typing as npt

from hisui.targets.gpu.runtime.device import Device

Array = npt.NDArray[Any]


def is_dense(array: Array) -> bool:
    return bool(array.flags.c_contiguous and array.flags.aligned)


class Memory:
    """An image of the shape (rows, columns, channels). It has no memory until one side asks."""

    def __init__(
        self, device: Device, shape: tuple[int, ...], dtype: npt.DTypeLike, is_zero: bool = False
    ) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.is_shared = False
        """Whether something outside the running function has it, so that it must not change."""
        self.destination: Array | None = None
        """The dense array of this shape in which the host wants the pixels."""
        self._device, self._is_zero = device, is_zero
        self._array: Array | None = None
        self._buffer: Any = None
        self._wrapped: Array | None = None

    @classmethod
    def of(cls, device: Device, array: Array, *, is_shared: bool) -> Memory:
        """Return an image that lies in an array of the host's."""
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

    def item(self, *index: int) -> Any:
        """Return one sample, for the interpreter's reads outside blocks."""
        return self.on_host().item(*index)

    def on_host(self, *, to_change: bool = False) -> Array:
        """Return the host's array. With `to_change`, the device's copy is dropped."""
        if self._array is None and self._wrapped is not None:
            self._device.unwrap(self._buffer)
            self._device.downloaded += self.size
            self._array = self._wrapped
        elif self._array is None:
            self._array = self.copy_into(self.destination)
        if to_change:
            if self._wrapped is not None:
                self._device.finish()
            self._buffer = self._wrapped = None
        return self._array

    def copy_into(self, destination: Array | None) -> Array:
        """Copy the pixels into an array, or into a new one, and return that."""
        if destination is None and self._is_zero and self._array is self._buffer is None:
            return np.zeros(self.shape, self.dtype)
        destination = np.empty(self.shape, self.dtype) if destination is None else destination
        if self._array is not None:
            destination[...] = self._array
        elif self._buffer is not None and self.size:
            self._device.read(destination, self._buffer)
            self._device.downloaded += self.size
        elif self._is_zero:
            destination[...] = 0
        return destination

    def on_device(self, name: str, *, to_change: bool = False) -> Any:
        """Return the device's buffer. With `to_change`, the host's copy is dropped.

        `name` is for the error if the image is too large.
        """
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
        home = self.destination if array is None else array
        if device.shares_memory and home is not None and self.size:
            self._buffer, self._wrapped = device.wrap(home), home
        else:
            self._buffer = device.allocate(size)
            if array is not None:
                device.write(self._buffer, array)
        if array is None and (self._is_zero or not self.size):
            device.zero(self._buffer, size)

    def copy(self, name: str, destination: Array | None = None, more_rows: int = 0) -> Memory:
        """Return a copy to change, on the side where this is. Further rows have any pixels."""
        shape = (len(self) + more_rows, *self.shape[1:])
        copy = Memory(self._device, shape, self.dtype, self._is_zero)
        copy.destination = destination
        if self._buffer is not None and self.size:
            self._device.copy(copy.on_device(name, to_change=True), self._buffer, self.size)
        elif self._array is not None and self.size:
            copy.on_host()[: len(self)] = self._array
        return copy
