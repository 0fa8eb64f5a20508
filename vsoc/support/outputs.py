"""This module checks a command's outputs before the command does any work."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, redirect_stdout, suppress
from pathlib import Path

from vsoc.support.drafts import is_open_as
from vsoc.support.files import FileError, PathLike, as_path


class OutputGuard:
    """A guard knows the files that a command reads, and those that it has said it will write.

    Files are compared, and not their names. An input that is a folder or a pattern stands for its
    images. None stands for an option that was not given.
    """

    def __init__(self, inputs: Iterable[PathLike | None]) -> None:
        self._inputs: dict[Hashable, PathLike] = {}
        for path in _files_of(inputs):
            for key in _identities(path):
                self._inputs.setdefault(key, path)  # the first name is the one that the user wrote
        self._outputs: dict[Hashable, tuple[PathLike, object]] = {}

    def claim(self, output: PathLike, origin: object = None) -> None:
        """Raise FileError unless the file is free. `origin` is the input that it is made from."""
        if as_path(output).is_dir():
            raise FileError(f"cannot write '{output}': it is a folder")
        keys = _identities(output)
        for key in keys:
            if source := self._inputs.get(key):
                alias = "" if str(output) == str(source) else f" '{output}'"
                raise FileError(
                    f"the output{alias} would overwrite '{source}', which is an input",
                    hint="write to another name or folder",
                )
            if key in self._outputs:
                raise _shared(*self._outputs[key], output, origin)
        self._outputs |= dict.fromkeys(keys, (output, origin))


def _shared(first: PathLike, first_origin: object, second: PathLike, origin: object) -> FileError:
    """Return the error for two outputs that are one file."""
    if origin is None:
        what = "two outputs"
    elif origin is first_origin:
        what = f"two results of '{origin}'"
    else:
        what = f"results of '{first_origin}' and '{origin}'"
    alias = "" if str(first) == str(second) else f", which is also named '{second}'"
    hint = "give each a folder or a name of its own"
    return FileError(f"{what} would both be '{first}'{alias}", hint=hint)


def check_outputs(
    outputs: Iterable[PathLike | None],
    inputs: Iterable[PathLike | None],
    *,
    makes_folders: bool = False,
) -> None:
    """Raise FileError if an output is an input or another output, or has no folder to go in."""
    if paths := [as_path(each) for each in outputs if each is not None]:
        guard = OutputGuard(inputs)
        for path in paths:
            guard.claim(path)
            if not makes_folders and not path.parent.is_dir():
                raise FileError(f"cannot write '{path}': there is no folder '{path.parent}'")


def messages_apart_from(outputs: Iterable[PathLike | None]) -> AbstractContextManager[object]:
    """Send what is printed to the standard error, if an output is the standard output."""
    paths = map(as_path, filter(None, outputs))
    is_taken = any(is_open_as(path, 1) and not path.is_char_device() for path in paths)
    return redirect_stdout(sys.stderr) if is_taken else nullcontext()


def _identities(path: PathLike) -> list[Hashable]:
    """Return keys of which two names of one file share one, even a new file. A device has none."""
    real = os.path.realpath(path)  # "new/../a.png" will be a.png, once its folder is made
    # On macOS, names that differ only in case are usually one file.
    name = real.casefold() if sys.platform == "darwin" else real
    for each in (path, real):
        with suppress(OSError):
            status = Path(each).stat()
            return [] if stat.S_ISCHR(status.st_mode) else [name, (status.st_dev, status.st_ino)]
    return [name]


def _files_of(inputs: Iterable[PathLike | None]) -> Iterator[PathLike]:
    for source in filter(None, inputs):
        if os.path.isfile(source):  # noqa: PTH113
            yield source
            continue
        from vsoc.support.sequences import sequence_files

        with suppress(FileError, OSError):  # whoever reads it will say so
            yield from filter(os.path.isfile, sequence_files(source) or ())


def messages_apart_from_arguments(arguments: Iterable[str]) -> AbstractContextManager[object]:
    """Do `messages_apart_from` for a script, any of whose arguments may be an output."""
    names = ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
    return messages_apart_from(each for each in arguments if each in names)
