"""The jobs of a batch are started a few ahead, and finished in order."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from hisui.arguments import prepare
from hisui.cli.batch.jobs import Job, make_jobs, split_inputs
from hisui.cli.batch.journal import Journal, Key, change_times, state_of
from hisui.cli.batch.workers import Done, Task, Workers, workers_at
from hisui.cli.files import output_paths, read_input, value_of
from hisui.driver.definition import Definition
from vsoc.support.diagnostics import Error
from vsoc.support.files import FileError, make_folder, read_bytes, write_together
from vsoc.support.outputs import OutputGuard

_PENDING_PER_WORKER = 4  # enough that a slow job holds up no other worker
_RECOUNT_INTERVAL = 64  # in jobs, since a cluster may grow


def run_batch(
    definition: Definition,
    texts: Sequence[str],
    outputs: Sequence[str],
    *,
    resume: bool,
    scheduler: str | None,
) -> None:
    """Run all jobs, and report each that fails. Raises Error at the end if any did."""
    files, fixed = split_inputs(definition, texts)
    varying = (file for each in files.values() for file, _ in each)
    guard = OutputGuard([*definition.sources.paths, *fixed.values(), *varying])
    jobs = make_jobs(files, output_paths(definition, outputs), guard)
    sources = definition.sources
    fixed_files, changes = state_of(fixed.values()), change_times(fixed.values())
    constants = {
        position: read_input(definition.inputs[position], text, definition.settings.order)
        for position, text in fixed.items()
    }
    for position, value in constants.items():
        prepare(definition.inputs[position], value_of(value))
    for folder in {output.path.parent for job in jobs for output in job.outputs.values()}:
        make_folder(folder)

    # The journal is named after these, so their values are part of its format.
    settings = sources.text, sources.import_digests, definition.name, fixed, fixed_files, outputs
    with (
        closing(
            Journal((*settings, *definition.settings.meaning), changes, resume=resume)
        ) as journal,
        workers_at(scheduler, definition.options.threads) as workers,
        _progress(definition.name, len(jobs)) as advance,
    ):
        run = _Run(definition, constants, workers, journal, guard)
        for _ in run.process(jobs):
            advance()
    if run.skipped:
        print(f"{run.skipped} of {len(jobs)} were already done", file=sys.stderr)
    if run.failed:
        hint = "the others are done; --resume tries only these again"
        raise Error(
            f"{run.failed} of {len(jobs)} failed", hint=hint if run.failed < len(jobs) else None
        )


@contextmanager
def _progress(title: str, total: int) -> Iterator[Callable[[], None]]:
    """Show a bar on a terminal, and give the function that advances it."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)


class _Run:
    """One run of a batch, with its counts of skipped and failed jobs."""

    def __init__(
        self,
        definition: Definition,
        constants: dict[int, Any],
        workers: Workers,
        journal: Journal,
        guard: OutputGuard,
    ) -> None:
        self.definition, self.constants = definition, constants
        self.workers, self.journal, self.guard = workers, journal, guard
        self.skipped = self.failed = 0
        self.reported: dict[str, Job] = {}

    def process(self, jobs: Sequence[Job]) -> Iterator[None]:
        """Run the jobs, and yield after each."""
        pending: deque[tuple[Job, Key, Any]] = deque()
        for number, job in enumerate(jobs):
            if number % _RECOUNT_INTERVAL == 0:
                limit = _PENDING_PER_WORKER * self.workers.count()
            key = self.journal.key_of(job)
            pending.append((job, key, self._start(job, key)))
            while len(pending) > limit:
                self._finish(*pending.popleft())
                yield
        while pending:
            self._finish(*pending.popleft())
            yield

    def _start(self, job: Job, key: Key) -> Any:
        """Return the lines that a job printed in an earlier run, an error, or its future."""
        if (printed := self.journal.recall(key, job)) is not None:
            return printed
        try:
            inputs = {
                position: (str(path), read_bytes(path)) for position, path in job.inputs.items()
            }
        except FileError as error:
            return error
        outputs = {parameter.name: output for parameter, output in job.outputs.items()}
        return self.workers.start(Task(self.definition, self.constants, inputs, outputs))

    def _finish(self, job: Job, key: Key, started: Any) -> None:
        """Wait for a job, and write and record its results."""
        if isinstance(started, list):
            self.skipped += 1
            return self._print(job, started)
        result = started if isinstance(started, Error) else self.workers.finish(started)
        if not isinstance(result, Done):
            return self._report(job, result)
        try:
            for output, (path, _) in zip(job.outputs.values(), result.files, strict=True):
                if path != output.path:  # the planned format could not hold it
                    self.guard.claim(path, job)
            write_together(None, files := dict(result.files))
        except FileError as error:
            return self._report(job, error)
        self.journal.record(key, files, result.printed)
        return self._print(job, result.printed)

    def _print(self, job: Job, lines: list[str]) -> None:
        """Print a job's lines, with escapes in a name that the output's encoding lacks."""
        for line in lines:
            try:
                print(f"{job}: {line}")
            except UnicodeEncodeError as error:
                name = str(job).encode(error.encoding, "backslashreplace").decode(error.encoding)
                print(f"{name}: {line}")

    def _report(self, job: Job, error: Error) -> None:
        """Report a failure. An error that repeats is shown in full only once."""
        self.failed += 1
        first = self.reported.setdefault(text := error.render(), job)
        print(
            f"{job}: {text}" if first is job else f"{job}: failed as {first} did", file=sys.stderr
        )
