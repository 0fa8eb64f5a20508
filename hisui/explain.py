"""What the compiler does with a function, found without compiling or running it."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from hisui import _core
from hisui.arguments import Parameter
from hisui.compiler import generate
from hisui.cpp.stage import Report
from hisui.errors import ArgumentError, SourceError
from hisui.frames import to_stream
from hisui.front import syntax
from hisui.front.lower import Lowered, lower
from hisui.options import Options
from hisui.program import Function
from hisui.signature import IMAGE_TYPES, NUMBER_TYPES, Port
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
                (index, np.asarray(example(port))) for index, (_, port) in enumerate(self.streams)
            ]
            return [[*map(example, filter(None, self.outputs)), *sent] for _ in calls]

    result = call_stream_function(function, arguments, Rehearsal)
    deque(result if isinstance(result, StreamResult) else (), maxlen=0)
    return parts


def example(port: Port) -> Any:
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
    value = example(Port(kind, dtype, int(channels or 1), rank))
    return [value] if parameter.type == "stream" else value


def explain(function: Function, arguments: Sequence[Any]) -> str:
    options = function._program._options
    arguments = [
        [to_stream(parameter, value).first().pixels] if parameter.type == "stream" else value
        for parameter, value in zip(function._inputs, arguments, strict=True)
    ]
    parts = lowered_parts(function, arguments)
    images = [
        value[0] if each.type == "stream" else value
        for each, value in zip(function._inputs, arguments, strict=True)
        if each.type in ("image", "stream")
    ]
    size = np.shape(images[0])[:2] if images else None
    lines = [f"{function._name}, for {options.isa}, by the policy '{options.policy}'"]
    for lowered in parts:
        for report in generate(lowered, options.isa).reports:
            lines += [f"line {report.line}: {report.pattern}"]
            lines += (f"  {note}" for note in (*report.notes, *_schedule(report, size, options)))
    return "\n".join(lines if len(lines) > 1 else [*lines, "no block has any effect"])


def _schedule(report: Report, size: tuple[int, ...] | None, options: Options) -> Iterator[str]:
    if report.traits is None:
        return
    if size is None or report.is_counted_loop:
        yield "split between threads when it is long enough"
        return
    height, width = size
    plan = _core.plan(width, height, report.traits, options.native(), _core.topology())
    why = (
        "by the paper's rule"
        if options.policy == "paper"
        else (
            f"for about {report.traits['cycles']:g} cycles "
            f"and {report.traits['bytes']} bytes a unit"
        )
    )
    pinned = ", pinned" if plan["pin"] else ""
    yield (
        f"over {width}x{height} units: {plan['threads']} thread(s){pinned}, "
        f"{plan['parts']} part(s), {why}"
    )
    if plan["block_width"]:
        yield f"blocked into strips {plan['block_width']} wide, to keep its rows in the cache"
    elif report.pattern == "stencil":
        fitting = "the image" if options.policy == "paper" else "its window"
        yield f"not blocked, as {fitting} fits in the cache"
