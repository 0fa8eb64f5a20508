"""A job is computed here, on a thread or on a Dask cluster."""

from __future__ import annotations

import io
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hisui import _core
from hisui.cli.files import read_pixels, result_line, value_of
from hisui.cli.results import Output
from hisui.driver.definition import Definition
from hisui.errors import ArgumentError
from hisui.run.calls import call
from vsoc.support.diagnostics import Error
from vsoc.support.files import reason
from vsoc.support.images import Picture


class Done(NamedTuple):
    """The files that a job has encoded, and the lines that it prints."""

    files: list[tuple[Path, bytes]]
    printed: list[str]


@dataclass(frozen=True)
class Task:
    """A job with the contents of its inputs, so that any machine can compute it."""

    definition: Definition
    constants: dict[int, Any]
    inputs: dict[int, tuple[str, bytes]]
    """The names and contents of files. Both kinds of argument go by their positions."""
    outputs: dict[str, Output]
    """By the names of the parameters that are written."""

    def run(self) -> Done | Error:
        """Compute the job. An error is returned, so that no worker logs it as its own fault."""
        try:
            order = self.definition.settings.order
            decoded = {
                position: read_pixels(self.definition.inputs[position], name, order, data)
                for position, (name, data) in self.inputs.items()
            }
            arguments = [each for _, each in sorted((self.constants | decoded).items())]
            results = call(self.definition, list(map(value_of, arguments)))
            sources = [each for each in arguments if isinstance(each, Picture)]
            done, parameters = Done([], []), self.definition.outputs
            for parameter, value in zip(
                parameters, [results] if len(parameters) == 1 else results, strict=True
            ):
                if output := self.outputs.get(parameter.name):
                    path = output.encode(value, file := io.BytesIO(), sources, order)
                    done.files.append((path, file.getvalue()))
                else:
                    done.printed.append(result_line(parameter, value))
        except Error as error:
            return error.with_traceback(None)
        except MemoryError:
            return Error("there is not enough memory for it")
        return done


class Workers(Protocol):
    """What computes the tasks of a batch."""

    def count(self) -> int:
        """Return how many tasks can run at once."""

    def start(self, task: Task) -> Any: ...

    def finish(self, started: Any) -> Done | Error:
        """Wait for a task. Raises Error if no other task can finish either."""


def workers_at(scheduler: str | None, threads: int | None) -> AbstractContextManager[Workers]:
    return _threads(threads) if scheduler is None else _cluster(scheduler)


@dataclass
class _Threads:
    """Workers in this process. Decoders, kernels and encoders all release the GIL."""

    pool: ThreadPoolExecutor
    size: int

    def count(self) -> int:
        return self.size

    def start(self, task: Task) -> Any:
        return self.pool.submit(task.run)

    def finish(self, started: Any) -> Any:
        return started.result()


@contextmanager
def _threads(limit: int | None) -> Iterator[Workers]:
    count = min(_core.topology()["threads"], limit or sys.maxsize)
    pool = ThreadPoolExecutor(count, "hisui")
    try:
        yield _Threads(pool, count)
    finally:
        pool.shutdown(cancel_futures=True)


class _Cluster:
    """Workers on a Dask cluster, whose scheduler gives a task to another if one dies."""

    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address

    def count(self) -> int:
        with self._connected():
            return max(sum(self.client.nthreads().values()), 1)

    def start(self, task: Task) -> Any:
        with self._connected(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # scattered data can be lost
            return self.client.submit(task.run, pure=False)

    def finish(self, started: Any) -> Any:
        from distributed import KilledWorker

        try:
            with self._connected():
                return started.result()
        except KilledWorker:
            return Error(
                "each worker that took it died", hint="it may need more memory than they have"
            )

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """Turn a failure of the cluster as a whole into an Error."""
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker:
            raise
        except Exception as error:  # a lost scheduler, or workers with other packages
            problem = f"the cluster at '{self.address}' failed: {reason(error)}"
            hint = "all its processes need this version of vsoc; --resume keeps what is done"
            raise Error(problem, hint=hint) from None


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise ArgumentError("--scheduler needs Dask", hint="pip install 'vsoc[dask]'") from None
    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("the address is empty")
        client = Client(address, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise ArgumentError(f"cannot reach a scheduler at '{address}': {reason(error)}") from None
    try:
        if not client.nthreads():
            print(f"waiting for a worker to join '{address}'", file=sys.stderr)
        yield _Cluster(client, address)
    finally:
        client.close()
