"""From the command line to a list of jobs, with every mistake found before the first one runs."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import typer

from hisui.files import check_count
from hisui.program import Function
from hisui.results import Output
from hisui.signature import Parameter
from vsoc.support.files import FileError
from vsoc.support.images import check_writable, is_image_name, is_lossy_name, is_writable_name
from vsoc.support.outputs import OutputGuard
from vsoc.support.pairing import Folder, partners
from vsoc.support.sequences import images_in, in_number_order, matching_files
from vsoc.support.video import is_video_name

_WILDCARD = re.compile(r"[*?\[]")


class Job(NamedTuple):
    inputs: dict[int, Path]
    """By the place of the parameter. The other arguments are the same in every job."""
    outputs: dict[Parameter, Output]

    def __str__(self) -> str:
        return str(next(iter(self.inputs.values())))


def _is_many(text: str) -> bool:
    return os.path.isdir(text) or (bool(_WILDCARD.search(text)) and not os.path.exists(text))  # noqa: PTH110, PTH112


def _takes_many(output: str) -> bool:
    return "{}" in output or output.endswith(os.sep) or os.path.isdir(output)  # noqa: PTH112


def _images(function: Function) -> list[int]:
    return [at for at, each in enumerate(function._inputs) if each.type == "image"]


def is_batch(
    function: Function, texts: Sequence[str], outputs: Sequence[str], *, is_asked: bool
) -> bool:
    """A stream function takes a folder as its frames."""
    images = _images(function)
    if not images or function._has_streams:
        if is_asked:
            problem = f"they are for functions of images, without streams; {function._name} is none"
            raise typer.BadParameter(problem, param_hint="--resume and --scheduler")
        return False
    return (
        is_asked
        or (len(texts) > len(function._inputs) and len(images) == 1)
        or any(_is_many(texts[at]) for at in images if at < len(texts))
        or any(map(_takes_many, outputs))
    )


def _found(text: str) -> list[tuple[Path, Path]]:
    """Each file, with the name that its results take: its path below the pattern's fixed part."""
    if not _is_many(text):
        return [(Path(text), Path(Path(text).name))]
    if Path(text).is_dir():
        base = Path(text)
        files = images_in(base)
    else:
        base = Path(_WILDCARD.split(text)[0] + "*").parent
        files = in_number_order(matching_files(text))
    if not files:
        raise FileError(f"there are no images in '{text}'")
    names = (Path(os.path.relpath(each, base)) for each in files)
    return [
        (file, Path(file.name) if os.pardir in name.parts else name)
        for file, name in zip(files, names, strict=True)
    ]


def split_inputs(
    function: Function, texts: Sequence[str]
) -> tuple[dict[int, list[tuple[Path, Path]]], dict[int, str]]:
    """The files of each input that changes from job to job, and the texts of the others."""
    images, surplus = _images(function), len(texts) - len(function._inputs)
    groups = [[each] for each in texts]
    if surplus > 0 and len(images) == 1:  # the shell has expanded a pattern
        own = slice(images[0], images[0] + surplus + 1)
        groups[own] = [list(texts[own])]
    if unknown := [each for each in texts if each.startswith("--")]:
        raise typer.BadParameter(f"there is no option {unknown[0]}")
    check_count(function, len(groups))
    varying = [at for at in images if len(groups[at]) > 1 or _is_many(groups[at][0])] or images[:1]
    files = {at: [each for text in groups[at] for each in _found(text)] for at in varying}
    first, *others = (Folder(groups[at][0], *zip(*files[at], strict=True)) for at in varying)
    for at, folder in zip(varying[1:], others, strict=True):
        files[at] = [files[at][index] for index in partners(first, folder)]
    return files, {at: group[0] for at, group in enumerate(groups) if at not in files}


def _output(parameter: Parameter, text: str, name: Path, is_alone: bool) -> Output:
    if "{}" in text:
        check_writable(path := Path(text.replace("{}", str(_without_extension(name)))))
        return Output(path)
    if not text or (is_video_name(text) and not _takes_many(text)):
        problem = f"each image gives a file of its own, so give a folder and not '{text}'"
        raise typer.BadParameter(problem, param_hint="-o")
    if _takes_many(text) or not is_image_name(text):
        suffix = name.suffix if is_writable_name(name) and not is_lossy_name(name) else ".png"
        suffix = suffix if parameter.type == "image" else ".npy"
        return Output(Path(text, f"{_without_extension(name)}{suffix}"), is_named=False)
    if is_alone:
        check_writable(text)
        return Output(Path(text))
    problem = f"'{text}' is one file; give a folder, or a name with {{}} for the input's"
    raise typer.BadParameter(problem, param_hint="-o")


def _without_extension(name: Path) -> Path:
    """The end of `frame.001` is its number."""
    return name if name.suffix[1:].isdigit() else name.with_suffix("")


def make_jobs(
    files: dict[int, list[tuple[Path, Path]]], places: dict[Parameter, str], guard: OutputGuard
) -> list[Job]:
    jobs, rows = [], list(zip(*files.values(), strict=True))
    names = [row[0][1] for row in rows]
    stems = Counter(map(_without_extension, names))
    for row, name in zip(rows, names, strict=True):
        job = Job({at: file for at, (file, _) in zip(files, row, strict=True)}, {})
        for parameter, text in places.items():
            output = _output(parameter, text, name, len(rows) == 1)
            is_converted = not output.is_named and output.path.suffix != name.suffix
            if is_converted and stems[_without_extension(name)] > 1:  # a.jpg beside a.png
                output = output._replace(path=Path(text, f"{name}{output.path.suffix}"))
            guard.claim(output.path, job)
            job.outputs[parameter] = output
        jobs.append(job)
    return jobs
