"""Python values are checked and converted here, to become the arguments of a kernel."""

from __future__ import annotations

import functools
import json
import math
import numbers
import os
import sys
from typing import Any

import numpy as np

from hisui.errors import ArgumentError
from hisui.signature import IMAGE_TYPES, NUMBER_TYPES, RASTERS, Parameter, Port
from vsoc.support.arrays import ArrayError, as_array, is_masked

_MAX_ROWS = 1 << 30
_LARGEST_CONSTANT = 1 << 16
_RANGES = {
    "bool": (0, 1),
    **{e: (np.iinfo(e).min, np.iinfo(e).max) for e in NUMBER_TYPES.values() if "int" in e},
}
_LAYOUT_HINT = (
    "the channels come last, and a batch is [n, y, x, channel]: for a grey one, add [..., None]; "
    "for [z, y, x], declare a (volume)"
)
_ITEM_HINT = "the channels come last; for items that are [z, y, x], declare a (volume list)"
_SERIES_HINT = (
    "the channels come last; for [t, z, y, x], declare a (stream) and go over it with (volume)f@..."
)


class Resident:
    """A stream's image or array that a device keeps. NumPy fetches a copy, by `__array__`."""

    port: Port
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def prepare(parameter: Parameter, value: Any) -> tuple[Port, Any]:
    """Return the type of an argument, and its value as a kernel takes it. Raises ArgumentError."""
    if parameter.is_const:
        return _constant(parameter, value)
    if isinstance(value, Resident) and value.port.kind == parameter.type:
        return value.port._replace(border="clamp", is_border_set=False), value
    if parameter.type in NUMBER_TYPES:
        return _number(parameter, value)
    if parameter.type not in (*RASTERS, "array", "pixel"):
        raise ArgumentError(f"a {parameter.type} cannot be passed from Python", parameter.span)
    array = _supported_array(parameter, value)
    shape, dtype = array.shape, array.dtype.name
    if parameter.type == "image":
        check_layout(parameter, shape)
        return Port("image", dtype, shape[2] if len(shape) == 3 else 1), array
    if parameter.type == "volume":
        return _volume(parameter, array), array
    if parameter.type == "array":
        if not shape:
            raise _refusal(parameter, "an array of one or more dimensions", "a single number")
        if len(shape) > 2 and max(*shape, math.prod(shape[:-1])) > _MAX_ROWS:
            wanted = f"an array of at most {_MAX_ROWS} rows, with at most as many elements each"
            raise _refusal(parameter, wanted, f"of shape {shape}")
        return Port("array", dtype, rank=len(shape)), array
    if len(shape) > 1 or not 1 <= array.size <= 4:
        raise _refusal(parameter, "a pixel of 1 to 4 channels", f"of shape {shape}")
    return Port("pixel", dtype, array.size), array.reshape(-1)


def check_layout(parameter: Parameter, shape: tuple[int, ...]) -> None:
    """Refuse a shape that is not that of the parameter's image or volume."""
    axes = 2 if parameter.type == "image" else 3
    if len(shape) == axes or (len(shape) == axes + 1 and 1 <= shape[-1] <= 4):
        return
    if parameter.type == "image":
        wanted = "an image: (rows, columns) or (rows, columns, 1 to 4)"
        hint = _ITEM_HINT if parameter.name.endswith("]") else _LAYOUT_HINT
        raise _refusal(parameter, wanted, f"of shape {shape}", hint if len(shape) > 2 else None)
    wanted = "a volume: (planes, rows, columns) or (planes, rows, columns, 1 to 4)"
    hint = "for a volume of one plane, write image[None]" if len(shape) < 3 else _SERIES_HINT
    raise _refusal(parameter, wanted, f"of shape {shape}", hint if len(shape) > 1 else None)


def _volume(parameter: Parameter, array: np.ndarray) -> Port:
    shape = array.shape
    check_layout(parameter, shape)
    channels = shape[3] if len(shape) == 4 else 1
    if max(*shape[:3], shape[0] * shape[1]) > _MAX_ROWS:
        wanted = f"a volume of at most {_MAX_ROWS} columns, and as many rows in all its planes"
        raise _refusal(parameter, wanted, f"of shape {shape}")
    return Port("volume", array.dtype.name, channels)


def _constant(parameter: Parameter, value: Any) -> tuple[Port, Any]:
    """Prepare a const argument, whose value is part of its type. The kernel does not read it."""
    if is_dask_array(value):
        hint = "call its compute() first"
        raise _refusal(parameter, "known while compiling", "a Dask array", hint)
    port, ready = prepare(parameter._replace(is_const=False), value)
    if port.kind == "number":
        return port._replace(value=json.dumps(ready)), ready
    if not 1 <= ready.size <= _LARGEST_CONSTANT:
        wanted = f"of 1 to {_LARGEST_CONSTANT} elements"
        raise _refusal(parameter, wanted, f"of shape {ready.shape}", "declare it without const")
    return port._replace(value=json.dumps(ready.tolist())), ready


def _refusal(
    parameter: Parameter, wanted: str, found: str, hint: str | None = None
) -> ArgumentError:
    problem = f"'{parameter.name}' must be {wanted}, not {found}"
    return ArgumentError(problem, parameter.span, hint=hint)


def _number(parameter: Parameter, value: Any) -> tuple[Port, int | float]:
    dtype = NUMBER_TYPES[parameter.type]
    if is_masked(value):
        raise _refusal(parameter, "a number", "a masked value")
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    if (
        dtype.startswith("float")
        and isinstance(value, numbers.Real)
        and not (isinstance(value, int) and value.bit_length() > 1023)
    ):
        return Port("number", dtype), float(value)
    low, high = _RANGES.get(dtype, _RANGES["int64"])
    is_in_range = isinstance(value, numbers.Real) and not value < low and value <= high
    if not is_in_range or value != int(value):
        raise _refusal(
            parameter,
            f"a number that fits ({parameter.type})",
            repr(value)[:40] if np.isscalar(value) else type(value).__name__,
            f"round it, or declare (float){parameter.name}" if is_in_range else None,
        )
    return Port("number", dtype), int(value)


def plain_array(parameter: Parameter, value: Any) -> np.ndarray:
    """Return a value as a NumPy array of any type. Raises ArgumentError."""
    try:
        return as_array(value, f"'{parameter.name}'")
    except ArrayError as error:
        (problem,) = error.diagnostics
        raise ArgumentError(problem.message, parameter.span, hint=problem.hint) from None


def _supported_array(parameter: Parameter, value: Any) -> np.ndarray:
    """Convert a value to an array whose element type an image can have."""
    array = plain_array(parameter, value)
    if array.dtype == bool:
        array = array * np.uint8(255 if parameter.type in RASTERS else 1)
    elif array.dtype.name == "uint64":
        if array.max(initial=0) >> 63:
            raise _refusal(
                parameter, "an array whose values fit int64", f"one that holds {array.max()}"
            )
        array = array.astype(np.int64)
    if array.dtype.name not in IMAGE_TYPES:
        found = array.dtype.name if isinstance(value, np.ndarray) else type(value).__name__
        is_path = isinstance(value, str | os.PathLike)
        hint = (
            "read the file first, or use `hisui run`" if is_path else "convert it with .astype(...)"
        )
        raise _refusal(parameter, f"an array of {', '.join(IMAGE_TYPES)} or bool", found, hint)
    return array.astype(array.dtype.name, copy=False)  # in this machine's byte order


def is_dask_array(value: object) -> bool:
    """Tell whether the value is a Dask array, without importing Dask."""
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def placeholder(value: Any, longest_side: int = 1 << 30) -> Any:
    """Return zeros of a Dask array's type and shape, which take no memory."""
    shape = [min(side, longest_side) if isinstance(side, int) else 1 for side in value.shape]
    return np.broadcast_to(np.zeros((), value.dtype), shape)


@functools.lru_cache(256)
def _suits(port: Port, dtype: np.dtype[Any], ndim: int, later_sides: tuple[int, ...]) -> bool:
    """Tell whether an array can take a result, given its sides after the first two."""
    ranks = (port.axes, port.axes + 1) if port.kind in RASTERS else (port.native()[1],)
    channels = later_sides[port.axes - 2 :] or (1,)
    return dtype == port.dtype and ndim in ranks and channels == (port.native()[2],)


def check_destination(parameter: Parameter, port: Port | None, destination: Any) -> None:
    """Refuse an array in `out=` whose type does not suit this output."""
    if port is None or port.kind == "number":
        raise ArgumentError(
            f"'{parameter.name}' is a number, so its place in out= must be None", parameter.span
        )
    if not isinstance(destination, np.ndarray) or not destination.flags.writeable:
        raise ArgumentError(f"out= for '{parameter.name}' must be a writable array", parameter.span)
    if is_masked(destination):
        raise ArgumentError(f"out= for '{parameter.name}' has masked values", parameter.span)
    if not _suits(port, destination.dtype, destination.ndim, destination.shape[2:]):
        found = f"{destination.dtype} of shape {destination.shape}"
        raise ArgumentError(f"'{parameter.name}' is a {port}, but out= is {found}", parameter.span)
