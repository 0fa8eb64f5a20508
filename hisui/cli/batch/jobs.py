"""The command line becomes a list of jobs, and its mistakes are found before any of them runs."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import typer

from hisui.cli.results import Output, named_output, unnamed_output
from hisui.driver.definition import Definition
from hisui.signature import RASTERS, Parameter
from vsoc.support.files import FileError
from vsoc.support.images import is_image_name, is_lossy_name, is_writable_name
from vsoc.support.outputs import OutputGuard
from vsoc.support.pairing import Folder, partners
from vsoc.support.sequences import images_in, in_number_order, matching_files
from vsoc.support.video import is_video_name

_WILDCARD = re.compile(r"[*?\[]")


class Job(NamedTuple):
    """One call of the function, with the files that it reads and writes."""

    inputs: dict[int, Path]
    """The files, by their parameters' positions. The other arguments are the same in every job."""
    outputs: dict[Parameter, Output]

    def __str__(self) -> str:
        return str(next(iter(self.inputs.values())))


def _is_folder_or_pattern(text: str) -> bool:
    return os.path.isdir(text) or (bool(_WILDCARD.search(text)) and not os.path.exists(text))  # noqa: PTH110, PTH112


def _is_folder_or_template(output: str) -> bool:
    return "{}" in output or output.endswith(os.sep) or os.path.isdir(output)  # noqa: PTH112


def _image_positions(definition: Definition) -> list[int]:
    return [position for position, each in enumerate(definition.inputs) if each.type in RASTERS]


def is_batch(
    definition: Definition, texts: Sequence[str], outputs: Sequence[str], *, is_asked: bool
) -> bool:
    """Tell whether the command makes many calls. A stream function takes a folder as frames."""
    images = _image_positions(definition)
    if not images or definition.has_streams or definition.has_lists:
        if is_asked:
            problem = (
                "they are for functions of images, without streams or lists; "
                f"{definition.name} is none"
            )
            raise typer.BadParameter(problem, param_hint="--resume and --scheduler")
        return False
    return (
        is_asked
        or (len(texts) > len(definition.inputs) and len(images) == 1)
        or any(
            _is_folder_or_pattern(texts[position]) for position in images if position < len(texts)
        )
        or any(map(_is_folder_or_template, outputs))
    )


def _files_in(text: str) -> list[tuple[Path, Path]]:
    """Return each file with the name for its results: its path below the pattern's fixed part."""
    if not _is_folder_or_pattern(text):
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
    definition: Definition, texts: Sequence[str]
) -> tuple[dict[int, list[tuple[Path, Path]]], dict[int, str]]:
    """Return the files of each input that changes from job to job, and the texts of the others."""
    images, surplus = _image_positions(definition), len(texts) - len(definition.inputs)
    groups = [[each] for each in texts]
    if surplus > 0 and len(images) == 1:  # the shell has expanded a pattern
        own = slice(images[0], images[0] + surplus + 1)
        groups[own] = [list(texts[own])]
    varying = [
        position
        for position in images
        if len(groups[position]) > 1 or _is_folder_or_pattern(groups[position][0])
    ] or images[:1]
    files = {
        position: [each for text in groups[position] for each in _files_in(text)]
        for position in varying
    }
    first, *others = (
        Folder(groups[position][0], *zip(*files[position], strict=True)) for position in varying
    )
    for position, folder in zip(varying[1:], others, strict=True):
        files[position] = [files[position][index] for index in partners(first, folder)]
    return files, {
        position: group[0] for position, group in enumerate(groups) if position not in files
    }


def _output(parameter: Parameter, text: str, name: Path, is_alone: bool) -> Output:
    """Return where a job writes one output, given the text of `-o` and its input's name."""
    if "{}" in text:
        return named_output(text.replace("{}", str(_without_extension(name))), parameter.type)
    if not text or (is_video_name(text) and not _is_folder_or_template(text)):
        problem = f"each image gives a file of its own, so give a folder and not '{text}'"
        raise typer.BadParameter(problem, param_hint="-o")
    if _is_folder_or_template(text) or not is_image_name(text):
        suffix = name.suffix if is_writable_name(name) and not is_lossy_name(name) else ".png"
        return unnamed_output(Path(text, f"{_without_extension(name)}{suffix}"), parameter.type)
    if is_alone:
        return named_output(text, parameter.type)
    problem = f"'{text}' is one file; give a folder, or a name with {{}} for the input's"
    raise typer.BadParameter(problem, param_hint="-o")


def _without_extension(name: Path) -> Path:
    """Remove a name's extension. The end of `frame.001` is a number, and stays."""
    return name if name.suffix[1:].isdigit() else name.with_suffix("")


def make_jobs(
    files: dict[int, list[tuple[Path, Path]]], path_of: dict[Parameter, str], guard: OutputGuard
) -> list[Job]:
    """Return a job for each row of input files. The guard refuses outputs that collide."""
    jobs, rows = [], list(zip(*files.values(), strict=True))
    names = [row[0][1] for row in rows]
    stems = Counter(map(_without_extension, names))
    for row, name in zip(rows, names, strict=True):
        job = Job({position: file for position, (file, _) in zip(files, row, strict=True)}, {})
        for parameter, text in path_of.items():
            output = _output(parameter, text, name, len(rows) == 1)
            is_converted = not output.is_named and output.path.suffix != name.suffix
            if is_converted and stems[_without_extension(name)] > 1:  # a.jpg beside a.png
                output = output._replace(path=Path(text, f"{name}{output.path.suffix}"))
            guard.claim(output.path, job)
            job.outputs[parameter] = output
        jobs.append(job)
    return jobs
