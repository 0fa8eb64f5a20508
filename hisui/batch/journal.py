"""Which jobs are done, so that a run can be taken up again.

A line of JSON is added for each job once its files are whole. The file lies in the cache, as to
lose it loses only time.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from hisui.batch.jobs import Job
from vsoc.support import cache
from vsoc.support.files import PathLike

_VERSION = 1


def state_of(paths: Iterable[PathLike]) -> list[Any]:
    """What changes when one of these files does."""

    def state(path: PathLike) -> list[Any] | None:
        with suppress(OSError, ValueError):
            status = os.stat(path)  # noqa: PTH116
            return [os.path.abspath(path), status.st_size, status.st_mtime_ns]  # noqa: PTH100
        return None

    return list(map(state, paths))


class Journal:
    def __init__(self, *settings: object, resume: bool) -> None:
        """`settings` is all that the results depend on, besides each job's own files."""
        path = cache.folders()[0] / f"{cache.key_of(_VERSION, *settings)}.jsonl"
        self._done: dict[str, Any] = {}
        self._file = None
        with suppress(OSError):
            for line in path.read_bytes().splitlines() if resume else ():
                with suppress(ValueError, TypeError):  # cut short when a run was killed
                    key, outputs, printed = json.loads(line)
                    self._done[key] = outputs, printed
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file = path.open("ab", buffering=0)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def key_of(self, job: Job) -> str:
        """To be taken before the inputs are read."""
        return cache.key_of(state_of(job.inputs.values()))

    def recall(self, key: str, job: Job) -> list[str] | None:
        """What the job printed, if it is done and its results are still as it left them."""
        outputs, printed = self._done.get(key, (None, None))
        return (
            printed if printed is not None and outputs == state_of(job.outputs.values()) else None
        )

    def record(self, key: str, job: Job, printed: list[str]) -> None:
        with suppress(OSError):
            if self._file:
                line = json.dumps([key, state_of(job.outputs.values()), printed])
                self._file.write(f"\n{line}".encode())
