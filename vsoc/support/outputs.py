"""What every command checks about its outputs, before it does any work."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, redirect_stdout, suppress
from pathlib import Path

from vsoc.support.drafts import is_open_as
from vsoc.support.files import FileError, PathLike, as_path


class SharedOutputError(FileError):
    """Two outputs are one file."""

    def __init__(self, first: PathLike, second: PathLike) -> None:
        is_repeated = str(first) == str(second)
        super().__init__(
            f"two outputs would both be '{second}'"
            if is_repeated
            else f"the outputs '{first}' and '{second}' are one file",
            hint="give each output a name of its own",
        )
        self.paths = first, second


def check_outputs(
    outputs: Iterable[PathLike | None],
    inputs: Iterable[PathLike | None],
    *,
    makes_folders: bool = False,
) -> None:
    """Raise FileError if an output is an input or another output, or has no folder to go in.

    Files are compared, and not their names. An input that is a folder or a pattern stands for its
    images. None stands for an option that was not given.
    """
    taken: dict[Hashable, PathLike] = {}
    for output in filter(None, outputs):
        _check_place(as_path(output), makes_folders)
        if (identity := _identity(output)) is None:
            continue
        if identity in taken:
            raise SharedOutputError(taken[identity], output)
        taken[identity] = output
    for source in _files_of(inputs) if taken else ():
        if (clash := taken.get(_identity(source))) and Path(source).is_file():
            alias = "" if str(clash) == str(source) else f" '{clash}'"
            raise FileError(
                f"the output{alias} would overwrite '{source}', which is an input",
                hint="write to another name or folder",
            )


def messages_apart_from(outputs: Iterable[PathLike | None]) -> AbstractContextManager[object]:
    """While an output is the standard output, what is printed goes to the standard error."""
    paths = map(as_path, filter(None, outputs))
    is_taken = any(is_open_as(path, 1) and not path.is_char_device() for path in paths)
    return redirect_stdout(sys.stderr) if is_taken else nullcontext()


def _check_place(output: Path, makes_folders: bool) -> None:
    if output.is_dir():
        raise FileError(f"cannot write '{output}': it is a folder")
    if not makes_folders and not output.parent.is_dir():
        raise FileError(f"cannot write '{output}': there is no folder '{output.parent}'")


def _identity(path: PathLike) -> Hashable:
    """What is equal for all names of a file, also of one to come. None for the null device."""
    real = os.path.realpath
    for name in (os.fspath, real):  # "new/../a.png" will be a.png, once its folder is made
        with suppress(OSError, ValueError):
            status = os.stat(name(path))  # noqa: PTH116
            return None if stat.S_ISCHR(status.st_mode) else (status.st_dev, status.st_ino)
    # On macOS, names that differ only in case are usually one file.
    return real(path).casefold() if sys.platform == "darwin" else real(path)


def _files_of(inputs: Iterable[PathLike | None]) -> Iterator[PathLike]:
    for source in filter(None, inputs):
        if os.path.isfile(source):  # noqa: PTH113
            yield source
            continue
        from vsoc.support.sequences import sequence_files

        with suppress(FileError, OSError):  # whoever reads it will say so
            yield from sequence_files(source) or ()
