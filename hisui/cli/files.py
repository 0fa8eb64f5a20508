"""The command runs a function on files here, and writes or prints its results."""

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

from hisui.cli.results import output_at
from hisui.cli.settings import named_inputs
from hisui.driver.definition import Definition
from hisui.errors import ArgumentError
from hisui.run.calls import call
from hisui.run.file_order import reordered, reordered_frame
from hisui.run.streams.frames import PixelIterator, file_frames, frames_of, prefetched
from hisui.signature import LISTS, RASTERS, Parameter
from vsoc.support.drafts import is_stream
from vsoc.support.files import replacing
from vsoc.support.images import Picture, decode_image, decode_volume, read_image, read_volume
from vsoc.support.outputs import check_outputs
from vsoc.support.progress import with_progress
from vsoc.support.video import count_frames, is_read_once, read_frames, write_video


def read_inputs(definition: Definition, texts: Sequence[str]) -> list[Any]:
    if len(texts) > len(definition.inputs):
        raise typer.BadParameter(
            "only `hisui run` takes several images for one input", param_hint="INPUT"
        )
    order = definition.settings.order
    return [read_input(*pair, order) for pair in zip(definition.inputs, texts, strict=True)]


def read_settings(definition: Definition, settings: Sequence[str]) -> dict[str, Any]:
    """Return the values of `--set`, by the names of their inputs."""
    texts = named_inputs(definition.signature, settings)
    given = [each for each in definition.inputs if each.name in texts]
    if any(each.type in ("stream", *LISTS) for each in given):
        raise typer.BadParameter(
            "the type of a stream or a list is given by -t", param_hint="--set"
        )
    return {
        each.name: value_of(read_input(each, texts[each.name], definition.settings.order))
        for each in given
    }


def value_of(argument: Any) -> Any:
    """Return what a function takes for a result of `read_input`."""
    return argument.pixels if isinstance(argument, Picture) else argument


def read_pixels(parameter: Parameter, path: str, order: str, data: bytes | None = None) -> Picture:
    """Read an image or a volume, from the file's content if that is given."""
    if parameter.type == "volume":
        picture, axes = read_volume(path) if data is None else decode_volume(data, path), 3
    else:
        picture, axes = read_image(path) if data is None else decode_image(data, path), 2
    return picture._replace(pixels=reordered(picture.pixels, path, order, axes))


def read_input(parameter: Parameter, text: str, order: str) -> Any:
    """Read one argument of the command. An image comes as a Picture, which knows its white."""
    if parameter.type == "stream":
        return text
    if parameter.type in RASTERS:
        return read_pixels(parameter, text, order)
    if parameter.default is not None and text == repr(parameter.default):
        return parameter.default_argument()
    if text.lower().endswith(".npy") or (parameter.type == "array" and os.path.exists(text)):  # noqa: PTH110
        return read_image(text).pixels
    try:
        listed = text.replace("{", "[").replace("}", "]")
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text, listed))
    except (ValueError, SyntaxError):
        raise ArgumentError(
            f"'{text}' is no value for ({parameter.type}){parameter.name}"
        ) from None
    return value


def _with_progress(definition: Definition, parameter: Parameter, path: str) -> PixelIterator:
    """Return a stream that shows on the terminal how far it has been read."""
    frames = with_progress(
        prefetched(file_frames(definition, parameter, path)),
        Path(path).name,
        lambda: None if definition.takes_volumes(parameter) else count_frames(path),
    )
    return PixelIterator(iter(frames), is_read_once(path))


def output_paths(definition: Definition, paths: Sequence[str]) -> dict[Parameter, str]:
    """Pair the paths of `-o` with the outputs. Each image and volume must get one."""
    writable = [each for each in definition.outputs if each.type in (*RASTERS, "array", "stream")]
    path_of = dict(zip(writable, paths, strict=False))
    if len(paths) > len(writable) or any(
        each.type in RASTERS and each not in path_of for each in writable
    ):
        names = " ".join(each.name for each in writable) or "none"
        raise typer.BadParameter(
            f"give one for each of {definition.name}'s images and volumes; it can write: {names}",
            param_hint="-o",
        )
    return path_of


def result_line(output: Parameter, value: Any) -> str:
    return f"{output.name} = {np.asarray(value).tolist()}"


def run_on_files(
    definition: Definition,
    texts: Sequence[str],
    paths: Sequence[str],
    arguments: list[Any] | None = None,
) -> None:
    """Run a function once, and print the outputs without a path. The inputs may have been read."""
    path_of, order = output_paths(definition, paths), definition.settings.order
    streams = [each for each in definition.outputs if each.type == "stream"]
    if len(streams) > 1:
        raise ArgumentError("the command handles one output stream; for more, call from Python")
    files = {
        output: output_at(path, output.type)
        for output, path in path_of.items()
        if output.type != "stream"
    }
    check_outputs(paths, [*definition.sources.paths, *texts])
    arguments = arguments or read_inputs(definition, texts)
    sources = list(_sources(definition, arguments)) if files else []
    watched = next(
        (index for index, each in enumerate(definition.inputs) if each.type == "stream"), None
    )
    if watched is not None and sys.stderr.isatty():
        arguments[watched] = _with_progress(
            definition, definition.inputs[watched], arguments[watched]
        )

    result = call(definition, list(map(value_of, arguments)))
    if streams and streams[0] in path_of:
        frames = (reordered_frame(each, path_of[streams[0]], order) for each in frames_of(result))
        write_video(path_of[streams[0]], prefetched(frames))
    elif streams:
        for item in result:
            if np.ndim(item) > 1:
                raise typer.BadParameter("give a video file for the frames", param_hint="-o")
            print(item)
    others = [each for each in definition.outputs if each.type != "stream"]
    result = result.result if streams else result
    values = dict(zip(others, [result] if len(others) == 1 else result or (), strict=True))
    with ExitStack() as stack:  # none appears until all are written
        drafts = {each: stack.enter_context(replacing(path_of[each])) for each in reversed(files)}
        for output, draft in drafts.items():
            files[output].encode(values[output], draft, sources, order)
            draft.flush()
    for output, value in values.items():
        if output not in files:
            print(result_line(output, value))


def _sources(definition: Definition, arguments: Sequence[Any]) -> Iterator[Picture]:
    """Yield the image arguments, and the first frame of each stream that can be read twice."""
    for parameter, argument in zip(definition.inputs, arguments, strict=True):
        if isinstance(argument, Picture):
            yield argument
        elif parameter.type == "stream" and not is_stream(Path(argument)):
            for frame in itertools.islice(read_frames(argument), 1):
                yield Picture(frame.pixels, frame.white)
