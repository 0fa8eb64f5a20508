"""Running a function on files, for the command."""

from __future__ import annotations

import ast
import itertools
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import typer

from hisui.errors import ArgumentError
from hisui.frames import ahead
from hisui.program import Function
from hisui.results import output_at
from hisui.signature import Parameter
from vsoc.support.drafts import is_stream
from vsoc.support.files import replacing
from vsoc.support.images import Picture, read_image
from vsoc.support.outputs import check_outputs
from vsoc.support.progress import with_progress
from vsoc.support.video import Frame, count_frames, read_frames, write_video


def check_count(function: Function, count: int) -> None:
    if count != len(function._inputs):
        names = " ".join(each.name for each in function._inputs)
        raise typer.BadParameter(
            f"{function._name} takes {len(function._inputs)} input(s): {names}", param_hint="INPUT"
        )


def sources_of(function: Function) -> list[str]:
    """The program's file, and those that it imports."""
    return [function._program._file, *function._program._imported]


def read_inputs(function: Function, texts: Sequence[str]) -> list[Any]:
    check_count(function, len(texts))
    return list(map(read_input, function._inputs, texts))


def value_of(argument: Any) -> Any:
    """What a function takes for a result of `read_input`."""
    return argument.pixels if isinstance(argument, Picture) else argument


def read_input(parameter: Parameter, text: str) -> Any:
    """An image comes as a Picture, which remembers its white."""
    if parameter.type == "stream":
        return text
    if parameter.type == "image":
        return read_image(text)
    if text.lower().endswith(".npy") or (parameter.type == "array" and os.path.exists(text)):  # noqa: PTH110
        return read_image(text).pixels
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        raise ArgumentError(
            f"'{text}' is no value for ({parameter.type}){parameter.name}"
        ) from None
    return value


class _WithProgress:
    """A stream that shows how far it has been read, if there is a terminal to show it on."""

    def __init__(self, path: str) -> None:
        frames = with_progress(
            ahead(read_frames(path)), Path(path).name, lambda: count_frames(path)
        )
        self._frames: Iterator[Frame] = iter(frames)


def places_for(function: Function, paths: Sequence[str]) -> dict[Parameter, str]:
    writable = [each for each in function._outputs if each.type in ("image", "array", "stream")]
    places = dict(zip(writable, paths, strict=False))
    if len(paths) > len(writable) or any(
        each.type == "image" and each not in places for each in writable
    ):
        names = " ".join(each.name for each in writable) or "none"
        raise typer.BadParameter(
            f"give one for each of {function._name}'s images; it can write: {names}",
            param_hint="-o",
        )
    return places


def printed(output: Parameter, value: Any) -> str:
    return f"{output.name} = {np.asarray(value).tolist()}"


def run_on_files(function: Function, texts: Sequence[str], paths: Sequence[str]) -> None:
    places = places_for(function, paths)
    streams = [each for each in function._outputs if each.type == "stream"]
    if len(streams) > 1:
        raise ArgumentError("the command handles one output stream; for more, call from Python")
    files = {
        output: output_at(path, is_image=output.type == "image")
        for output, path in places.items()
        if output.type != "stream"
    }
    check_outputs(paths, [*sources_of(function), *texts])
    arguments = read_inputs(function, texts)
    sources = list(_sources(function, arguments)) if files else []
    watched = next(
        (index for index, each in enumerate(function._inputs) if each.type == "stream"), None
    )
    if watched is not None and sys.stderr.isatty():
        arguments[watched] = _WithProgress(arguments[watched])

    result = function(*map(value_of, arguments))
    if streams and streams[0] in places:
        write_video(places[streams[0]], ahead(result._frames))
    elif streams:
        for item in result:
            if np.ndim(item) > 1:
                raise typer.BadParameter("give a video file for the frames", param_hint="-o")
            print(item)
    others = [each for each in function._outputs if each.type != "stream"]
    result = result.result if streams else result
    values = dict(zip(others, [result] if len(others) == 1 else result or (), strict=True))
    with ExitStack() as stack:  # none appears until all are written
        drafts = {each: stack.enter_context(replacing(places[each])) for each in reversed(files)}
        for output, draft in drafts.items():
            files[output].encode(values[output], draft, sources)
            draft.flush()
    for output, value in values.items():
        if output not in files:
            print(printed(output, value))


def _sources(function: Function, arguments: Sequence[Any]) -> Iterator[Picture]:
    """The images among the arguments, and the first frame of each stream that can be read twice."""
    for parameter, argument in zip(function._inputs, arguments, strict=True):
        if isinstance(argument, Picture):
            yield argument
        elif parameter.type == "stream" and not is_stream(Path(argument)):
            for frame in itertools.islice(read_frames(argument), 1):
                yield Picture(frame.pixels, frame.white)
