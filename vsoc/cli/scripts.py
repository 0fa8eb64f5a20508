"""This module runs a user's script, and watches the chips that it creates."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

from vsoc.chip import VSoC, on_creation
from vsoc.support.diagnostics import Error
from vsoc.support.files import read_bytes
from vsoc.support.forks import ProcessLock
from vsoc.support.main_module import run_as_main
from vsoc.support.outputs import check_outputs

T = TypeVar("T")
_MAX_CHIPS = 8  # a sweep may create thousands


class Chips(Generic[T]):
    """This keeps the last few chips that were created, each with what its watcher gave."""

    def __init__(self, watch: Callable[[VSoC], AbstractContextManager[T]]) -> None:
        self._watch = watch
        self._all: list[tuple[VSoC, T, ExitStack]] = []
        self._lock = ProcessLock()

    def add(self, chip: VSoC) -> None:
        stack = ExitStack()
        with self._lock.own:
            self._all.append((chip, stack.enter_context(self._watch(chip)), stack))
            dropped, self._all = self._all[:-_MAX_CHIPS], self._all[-_MAX_CHIPS:]
        for *_, stack in dropped:  # outside the lock, as it waits for that chip's frame
            stack.close()

    def close(self) -> None:
        for *_, stack in self._all:
            stack.close()

    @property
    def have_run(self) -> bool:
        return bool(self._busy())

    @property
    def are_several(self) -> bool:
        return len(self._busy()) > 1

    def that_ran(self, file: Path) -> list[tuple[VSoC, T]]:
        if not self.have_run:
            raise Error(
                f"'{file}' has run nothing on a chip",
                hint="a script has to create a VSoC in its own process, program it and run it",
            )
        return self._busy()

    def _busy(self) -> list[tuple[VSoC, T]]:
        return [(chip, report) for chip, report, _ in self._all if chip.stats.cycles]


@contextmanager
def watching(watch: Callable[[VSoC], AbstractContextManager[T]]) -> Iterator[Chips[T]]:
    """Enter `watch(chip)` for each chip that is created during the block."""
    chips = Chips(watch)
    on_creation.append(chips.add)
    try:
        yield chips
    finally:
        on_creation.remove(chips.add)
        chips.close()


@contextmanager
def as_script(file: Path, arguments: Sequence[str]) -> Iterator[None]:
    """Give the block the arguments and the import path of `python FILE ARGS`."""
    saved, folder = (sys.argv, sys.path[:]), Path.cwd()
    sys.argv = [str(file), *arguments]
    sys.path.insert(0, str(file.resolve().parent))
    try:
        yield
    finally:
        sys.argv, sys.path[:] = saved
        os.chdir(folder)  # the command's own paths start there


@contextmanager
def keeping_used_files(outputs: Sequence[Path]) -> Iterator[None]:
    """Raise FileError at the end if the block has opened or imported one of the outputs.

    Only running a script shows which files it takes.
    """
    opened: set[str] = set()
    is_watching = True

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if is_watching and event == "open" and not isinstance(arguments[0], int):
            opened.add(os.path.abspath(os.fsdecode(arguments[0])))  # noqa: PTH100

    if outputs:
        sys.addaudithook(note)
    try:
        yield
    finally:
        is_watching = False  # a hook cannot be removed
    modules = (each for each in list(sys.modules.values()) if type(each) is ModuleType)
    names = (*opened, *(vars(each).get("__file__") for each in modules))
    check_outputs(outputs, (name for name in names if name and os.path.isfile(name)))  # noqa: PTH113


def run_script(file: Path, arguments: Sequence[str]) -> None:
    """Run a script as `python FILE ARGS` would. Only a vsoc.Error or a failing exit comes out."""
    source = read_bytes(file)
    try:
        with as_script(file, arguments):
            run_as_main(source, str(file))
    except SystemExit as exit:
        if exit.code:
            raise
    except Error:
        raise
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != str(file):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)
