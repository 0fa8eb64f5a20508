"""A call goes one of three ways, by its arguments: on arrays, on streams or in chunks."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from hisui.arguments import is_dask_array, placeholder
from hisui.driver.definition import Definition
from hisui.errors import ArgumentError
from hisui.run.arrays import call_on_arrays


def call(definition: Definition, arguments: Sequence[Any], out: Any = None) -> Any:
    """Run a function, as `Function.__call__` describes."""
    if definition.has_streams:
        from hisui.run.streams.calls import call_on_streams

        if out is not None:
            raise ArgumentError("a stream function takes no out=")
        definition.signature.check_count(arguments)
        return call_on_streams(definition, arguments)
    if "dask.array" in sys.modules and any(map(is_dask_array, arguments)):
        from hisui.run.chunks.graph import call_in_chunks

        if out is not None:
            raise ArgumentError("a call on Dask arrays takes no out=", hint="use dask.array.store")
        definition.signature.check_count(arguments)
        return call_in_chunks(definition, arguments)
    return call_on_arrays(definition, arguments, out)


def explain(definition: Definition, arguments: Sequence[Any]) -> str:
    """Tell how a call would run, as `Function.explain` describes."""
    definition.signature.check_count(arguments)
    if definition.has_streams:
        return _explain_streams(definition, arguments)
    plain = [placeholder(each) if is_dask_array(each) else each for each in arguments]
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
            images.append(to_source(parameter, value).first().pixels)
            value = images[-1:]
        elif parameter.type == "image":
            images.append(value)
        examples.append(value)
    target, parts = definition.target, lower_for_arguments(definition, examples)
    sizes = [images[:1] * len(each.function.inputs) for each in parts]
    return target.explain(target.schedule(parts), definition.name, sizes)
