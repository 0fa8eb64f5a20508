"""A call goes one of four ways, by its arguments: on arrays, batches or streams, or in chunks."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hisui.arguments import check_layout, is_dask_array, placeholder, plain_array
from hisui.driver.definition import Definition
from hisui.errors import ArgumentError
from hisui.results import as_result
from hisui.run.arrays import call_on_arrays
from hisui.signature import RASTERS
from vsoc.support.arrays import from_tensor, is_tensor

if TYPE_CHECKING:
    from hisui.driver.lists import Itemised


def call(definition: Definition, arguments: Sequence[Any], out: Any = None) -> Any:
    """Run a function, as `Function.__call__` describes."""
    if definition.has_lists:
        from hisui.run.lists import item_destinations, with_lists

        itemised, arguments = _itemised(definition, arguments)
        return with_lists(itemised, call(itemised, arguments, item_destinations(itemised, out)))
    if not definition.has_streams and _are_plain(arguments, out):
        return call_on_arrays(definition, arguments, out)
    arguments, batches = _with_batches(definition, arguments)
    if definition.has_streams:
        from hisui.run.streams.calls import call_on_streams

        if out is not None:
            raise ArgumentError("a stream function takes no out=")
        return call_on_streams(definition, definition.signature.with_defaults(arguments))
    if "dask.array" in sys.modules and any(map(is_dask_array, arguments)):
        from hisui.run.chunks.graph import call_in_chunks

        if out is not None:
            raise ArgumentError("a call on Dask arrays takes no out=", hint="use dask.array.store")
        return call_in_chunks(definition, definition.signature.with_defaults(arguments))
    if out is not None and type(out) is not np.ndarray:
        out = _without_tensors(out)
    if batches:
        from hisui.run.batches import call_on_batch

        results = call_on_batch(definition, arguments, batches, out)
        return as_result(definition.outputs, results)
    return call_on_arrays(definition, arguments, out)


def _are_plain(arguments: Sequence[Any], out: Any) -> bool:
    """Tell quickly that a call has only numbers and NumPy's arrays, none of them a batch."""
    for each in arguments:
        kind = type(each)
        if each.ndim == 4 if kind is np.ndarray else kind is not int and kind is not float:
            return False
    return out is None or type(out) is np.ndarray


def _itemised(definition: Definition, arguments: Sequence[Any]) -> tuple[Itemised, list[Any]]:
    """Return the function with a parameter for each item of its lists, and its arguments."""
    from hisui.driver.lists import itemise

    itemised, flat = itemise(definition, arguments)
    flat, batches = _with_batches(itemised, flat)
    examples = _without_chunks(itemised, flat)
    if batches:
        from hisui.run.batches import first_of_batch

        examples = first_of_batch(examples, batches)
    return itemised.with_results(itemised.prepare(examples)[0]), flat


def _without_chunks(definition: Definition, arguments: Sequence[Any]) -> list[Any]:
    """Return the arguments with zeros of the same type and shape for each Dask array."""
    return [
        placeholder(each) if is_dask_array(each) and not parameter.is_const else each
        for parameter, each in zip(definition.inputs, arguments, strict=True)
    ]


def _with_batches(definition: Definition, arguments: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """Return the arguments with arrays for tensors, and the positions of those that are batches."""
    plain, batches = list(arguments), []
    for position, (parameter, value) in enumerate(zip(definition.inputs, plain, strict=False)):
        is_image = parameter.type == "image"
        if type(value) not in (np.ndarray, int, float):
            may_be_batch = isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 4
            if is_tensor(value) or (is_image and may_be_batch and not is_dask_array(value)):
                value = plain[position] = plain_array(parameter, value)
        if is_image and getattr(value, "ndim", 0) == 4:
            if is_dask_array(value):
                problem = f"'{parameter.name}' is a batch, which cannot be a Dask array"
                hint = "call the function on each of its chunks, with map_blocks"
                raise ArgumentError(problem, parameter.span, hint=hint)
            if definition.has_streams or any(map(is_dask_array, arguments)):
                other = "a stream" if definition.has_streams else "a Dask array"
                problem = f"'{parameter.name}' is a batch, which cannot go with {other}"
                hint = "call the function for each of its images"
                raise ArgumentError(problem, parameter.span, hint=hint)
            if not 1 <= value.shape[3] <= 4:
                check_layout(parameter, value.shape)
            batches.append(position)
    return plain, batches


def _without_tensors(out: Any) -> Any:
    """Return `out=` with an array over the memory of each tensor."""
    if isinstance(out, tuple | list):
        return tuple(map(_without_tensors, out))
    return from_tensor(out, "out=", may_copy=False) if is_tensor(out) else out


def explain(definition: Definition, arguments: Sequence[Any]) -> str:
    """Tell how a call would run, as `Function.explain` describes."""
    if definition.has_lists:
        return explain(*_itemised(definition, arguments))
    arguments = definition.signature.with_defaults(arguments)
    arguments, batches = _with_batches(definition, arguments)
    if definition.has_streams:
        return _explain_streams(definition, arguments)
    if batches:
        from hisui.run.batches import describe_batch, first_of_batch

        first = first_of_batch(arguments, batches)
        return f"{explain(definition, first)}\n{describe_batch(arguments, batches)}"
    plain = _without_chunks(definition, arguments)
    target, lowered = definition.target, definition.lower(definition.prepare(plain)[0])
    text = target.explain(target.schedule([lowered]), definition.name, [plain])
    if not any(map(is_dask_array, arguments)):
        return text
    from hisui.run.chunks.graph import explain_chunks

    return "\n".join([text, *explain_chunks(definition, arguments)])


def _explain_streams(definition: Definition, arguments: Sequence[Any]) -> str:
    """Each stream's first frame gives its types, and all images are taken to be like the first."""
    from hisui.driver.specialise import lower_for_arguments
    from hisui.run.streams.frames import to_source

    examples, images = [], []
    for parameter, value in zip(definition.inputs, arguments, strict=True):
        if parameter.type == "stream":
            images.append(to_source(definition, parameter, value).first().pixels)
            value = images[-1:]
        elif parameter.type in RASTERS:
            images.append(value)
        examples.append(value)
    target, parts = definition.target, lower_for_arguments(definition, examples)
    sizes = [images[:1] * len(each.function.inputs) for each in parts]
    return target.explain(target.schedule(parts), definition.name, sizes)
