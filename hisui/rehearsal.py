"""A function's IR for given or made-up arguments, found without compiling or running it."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hisui.errors import ArgumentError, SourceError
from hisui.front import syntax
from hisui.front.lower import Lowered, lower
from hisui.program import Function
from hisui.signature import IMAGE_TYPES, NUMBER_TYPES, Parameter, Port
from hisui.streams import StreamResult, call_stream_function

_USUAL_SIZE = (1080, 1920)
_GUESSES = {
    "image": ("uint8x3", "uint8x1"),
    "array": ("int32[]", "int32[][]"),
    "pixel": ("uint8x3", "uint8x1"),
}


def lowered_parts(function: Function, arguments: Sequence[Any]) -> list[Lowered]:
    """The function's IR; for a stream function, that of each fragment, from the frames given."""
    module, parts = function._program._module, []
    if not function._has_streams:
        return [
            lower(module, module.functions[function._name], function._prepare(tuple(arguments))[0])
        ]

    class Rehearsal:
        def __init__(
            self, _: object, build: Callable[[], syntax.Function], ports: Sequence[Port]
        ) -> None:
            parts.append(lowered := lower(module, build(), ports))
            self.outputs, self.streams = list(lowered.outputs), list(lowered.streams)

        def call_many(self, calls: list[tuple[Any, ...]]) -> list[list[Any]]:
            sent = [
                (index, np.asarray(_example(port))) for index, (_, port) in enumerate(self.streams)
            ]
            return [[*map(_example, filter(None, self.outputs)), *sent] for _ in calls]

    result = call_stream_function(function, arguments, Rehearsal)
    deque(result if isinstance(result, StreamResult) else (), maxlen=0)
    return parts


def _example(port: Port) -> Any:
    """A value of that type which takes no memory."""
    shapes = {
        "image": (*_USUAL_SIZE, port.channels),
        "array": (1,) * port.rank,
        "pixel": (port.channels,),
    }
    zero = np.zeros((), port.dtype)
    return zero.item() if port.kind == "number" else np.broadcast_to(zero, shapes[port.kind])


def examples(function: Function, types: Sequence[str]) -> list[Any]:
    """Arguments of types such as uint8x3 and int32[]. Without any, the first guess that suits."""
    typed = [each for each in function._inputs if each.type not in NUMBER_TYPES]
    if types and len(types) != len(typed):
        names = ", ".join(each.name for each in typed)
        raise ArgumentError(
            f"{function._name} needs {len(typed)} type(s) ({names}), not {len(types)}"
        )
    guesses = itertools.product(*(_GUESSES.get(each.type, _GUESSES["image"]) for each in typed))
    errors = []
    for choice in [types] if types else itertools.islice(guesses, 16):
        texts = iter(choice)
        arguments = [
            0 if each.type in NUMBER_TYPES else _example_of(each, next(texts))
            for each in function._inputs
        ]
        try:
            lowered_parts(function, arguments)
        except SourceError as error:
            errors.append(error)
        else:
            return arguments
    # A guess with the wrong channels fails early, which would hide the real mistake.
    raise min(errors, key=lambda error: "channel" in error.diagnostics[0].message)


def _example_of(parameter: Parameter, text: str) -> Any:
    dtype, _, channels = text.replace("[]", "").partition("x")
    rank = text.count("[]")
    if (
        dtype not in IMAGE_TYPES
        or channels not in ("", "1", "2", "3", "4")
        or (parameter.type == "array") != (rank in (1, 2))
    ):
        hint = "images are as uint8x3 or float32, and arrays as int32[] or int32[][]"
        raise ArgumentError(
            f"'{text}' is no type for ({parameter.type}){parameter.name}", hint=hint
        )
    kind = parameter.type if parameter.type in _GUESSES else "image"
    value = _example(Port(kind, dtype, int(channels or 1), rank))
    return [value] if parameter.type == "stream" else value
