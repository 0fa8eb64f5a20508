"""From the command line to a list of jobs, with every mistake found before the first one runs."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import typer

from hisui.files import check_count
from hisui.program import Function
from hisui.signature import Parameter
from vsoc.support.files import FileError, reason
from vsoc.support.images import check_writable, is_image_name, is_writable_name
from vsoc.support.sequences import in_number_order
from vsoc.support.video import is_video_name

_WILDCARD = re.compile(r"[*?\[]")


class Job(NamedTuple):
    inputs: dict[int, Path]
    """By the place of the parameter. The other arguments are the same in every job."""
    outputs: dict[Parameter, Path]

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
        try:
            files = [e for e in base.iterdir() if e.name[0] != "." and is_image_name(e)]
        except OSError as error:
            raise FileError(f"cannot read '{text}': {reason(error)}") from None
    else:
        base = Path(_WILDCARD.split(text)[0] + "*").parent
        files = list(map(Path, glob.glob(text, recursive=True)))  # noqa: PTH207
    if not (files := in_number_order(each for each in files if not each.is_dir())):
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
    if len({len(each) for each in files.values()}) > 1:
        counts = ", ".join(f"'{groups[at][0]}' has {len(each)}" for at, each in files.items())
        raise FileError(f"the images cannot be paired: {counts}")
    return files, {at: group[0] for at, group in enumerate(groups) if at not in files}


def _output_path(parameter: Parameter, text: str, name: Path, is_alone: bool) -> Path:
    if "{}" in text:
        return Path(text.replace("{}", str(name.with_suffix(""))))
    if not text or (is_video_name(text) and not _takes_many(text)):
        problem = f"each image gives a file of its own, so give a folder and not '{text}'"
        raise typer.BadParameter(problem, param_hint="-o")
    if _takes_many(text) or not is_image_name(text):
        usual = name.suffix if is_writable_name(name) else ".png"
        return Path(text, name.with_suffix(usual if parameter.type == "image" else ".npy"))
    if is_alone:
        return Path(text)
    problem = f"'{text}' is one file; give a folder, or a name with {{}} for the input's"
    raise typer.BadParameter(problem, param_hint="-o")


def make_jobs(
    files: dict[int, list[tuple[Path, Path]]], places: dict[Parameter, str], others: Sequence[str]
) -> list[Job]:
    """`others` are further inputs, which no output may replace either."""
    jobs, rows = [], list(zip(*files.values(), strict=True))
    for row in rows:
        outputs = {it: _output_path(it, to, row[0][1], len(rows) == 1) for it, to in places.items()}
        jobs.append(Job({at: file for at, (file, _) in zip(files, row, strict=True)}, outputs))

    inputs = {os.path.realpath(each) for each in (*others, *(f for row in rows for f, _ in row))}
    taken: dict[str, Job] = {}
    for job in jobs:
        for path in job.outputs.values():
            check_writable(path)
            if (real := os.path.realpath(path)) in inputs:
                problem = f"the result of '{job}' would replace the input '{path}'"
                raise FileError(problem, hint="write to another folder")
            if taken.get(real) is job:
                hint = "give each output a folder or a name of its own"
                raise FileError(f"two results of '{job}' would both be '{path}'", hint=hint)
            if real in taken:
                raise FileError(f"results of '{taken[real]}' and '{job}' would both be '{path}'")
            taken[real] = job
    return jobs
