"""Which jobs are done, so that a run can be taken up again.

A line of JSON is added for each job once its files are whole. The file lies in the cache, as to
lose it loses only time. A line of version 1 is `[key, outputs, printed]`. Version 2 adds its number
and the times at which the inputs last changed, which a copy cannot set back as it can the time of
modification.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hisui.cli.batch.jobs import Job
from vsoc.support import cache
from vsoc.support.files import PathLike
from vsoc.support.private import can_hold_private_folder, is_private, make_private_folder

_NAME_VERSION = 1
_LINE_VERSION = 2


def state_of(paths: Iterable[PathLike]) -> list[Any]:
    """Return the path, size and time of modification of each file, or None if it is missing."""

    def state(path: PathLike) -> list[Any] | None:
        with suppress(OSError, ValueError):
            status = os.stat(path)  # noqa: PTH116
            return [os.path.abspath(path), status.st_size, status.st_mtime_ns]  # noqa: PTH100
        return None

    return list(map(state, paths))


def change_times(paths: Iterable[PathLike]) -> list[int]:
    """Return when each existing file, or its status, last changed."""
    times = []
    for path in paths:
        with suppress(OSError, ValueError):
            times.append(Path(path).stat().st_ctime_ns)
    return times


def _is_ours_alone(file: Path) -> bool:
    """Tell whether only this user can change a journal, and so what a resumed run trusts."""
    return can_hold_private_folder(file.parent) and is_private(file.lstat())


class Key(NamedTuple):
    """The state of a job's inputs."""

    digest: str
    changes: list[int]


class _Record(NamedTuple):
    outputs: list[list[Any]]
    printed: list[str]
    changes: list[int] | None = None


class Journal:
    """The finished jobs of all runs with the same settings."""

    def __init__(self, settings: Sequence[object], changes: list[int], *, resume: bool) -> None:
        """`settings` is all that the results depend on, besides each job's own files.

        `changes` are the change times of the inputs that all jobs share.
        """
        name = f"{cache.key_of(_NAME_VERSION, *settings)}.jsonl"
        folder = cache.lasting_folder()
        self._changes = changes
        self._done: dict[str, _Record] = {}
        self._file = None
        path = cache.path_in(folder, name) if folder else None
        # Version 1 lay in the first folder even if that is shared, and had no prefix.
        old = Path(os.path.realpath(cache.folders()[0]), name)
        for each in filter(None, (old, path) if resume else ()):
            with suppress(OSError):
                if _is_ours_alone(each):
                    self._read(each.read_bytes())
        with suppress(OSError):
            if path:
                make_private_folder(path.parent)
                self._file = path.open("ab", buffering=0)
                os.fchmod(self._file.fileno(), 0o600)

    def _read(self, content: bytes) -> None:
        for line in content.splitlines():
            with suppress(ValueError, RecursionError):  # cut short when a run was killed
                match json.loads(line):
                    case [str(digest), list(outputs), list(printed)]:
                        self._done[digest] = _Record(outputs, printed)
                    case [2, str(digest), list(outputs), list(printed), list(changes)]:
                        self._done[digest] = _Record(outputs, printed, changes)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def key_of(self, job: Job) -> Key:
        """Return the state of a job's inputs. Call this before they are read."""
        inputs = job.inputs.values()
        return Key(cache.key_of(state_of(inputs)), self._changes + change_times(inputs))

    def recall(self, key: Key, job: Job) -> list[str] | None:
        """Return what the job printed, if it is done and its results are as it left them."""
        record = self._done.get(key.digest)
        if record is None or record.changes not in (None, key.changes):
            return None
        is_intact = len(record.outputs) == len(job.outputs) and all(
            state and state in state_of(output.possible_paths())
            for state, output in zip(record.outputs, job.outputs.values(), strict=True)
        )
        return record.printed if is_intact else None

    def record(self, key: Key, written: Iterable[Path], printed: list[str]) -> None:
        """Note that a job is done. A journal that cannot be written is no error."""
        with suppress(OSError):
            if self._file:
                line = [_LINE_VERSION, key.digest, state_of(written), printed, key.changes]
                self._file.write(f"\n{json.dumps(line)}".encode())
