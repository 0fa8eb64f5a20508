"""This module makes temporary files and folders that do not outlive the process, however it ends.

A library must leave its user's signal handlers alone, and a thread cannot set any. So a shell waits
beside each temporary name, and removes it if our end of a pipe closes, as it does even on SIGKILL.
The commands own their process, and remove the names before they die, so that whoever waits for them
finds none.
"""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
# A compiler that has outlived us may add a file while the folder is emptied, hence the second try.
_WATCHER = 'trap "" HUP INT TERM; read -r _ || rm -rf -- "$1" 2>/dev/null || rm -rf -- "$1"'

_in_use: set[Path] = set()


def unique_name() -> str:
    """Return a random name, because containers that share a folder have the same process ids."""
    return os.urandom(6).hex()


@contextmanager
def _removing(path: Path) -> Iterator[Path]:
    _in_use.add(path)
    try:
        yield path
    finally:
        if path in _in_use:  # a child of fork leaves it to its parent
            _remove(path)
            _in_use.discard(path)


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    """Remove what the block creates under this absolute path, even if the process is killed."""
    import subprocess

    owner = os.getpid()
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHER, "vsoc-watcher", path],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={"PATH": os.pathsep.join([os.defpath, *os.get_exec_path()])},
        start_new_session=True,  # out of reach of a signal to our process group
    )
    try:
        with _removing(path):
            yield path
    finally:
        if os.getpid() == owner:
            watcher.communicate(b"removed\n")


def momentary(path: Path) -> AbstractContextManager[Path]:
    """Do as `temporary` does, for a name that lasts microseconds. A command needs no watcher."""
    is_command = signal.getsignal(signal.SIGTERM) is _remove_all_and_die
    return _removing(path) if is_command else temporary(path)


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            import shutil

            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def _remove_all_and_die(number: int, _frame: object) -> None:
    for path in list(_in_use):
        _remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # a container's first process survives a signal that it does not handle


def handle_ending_signals() -> None:
    """Make a command clean up on SIGTERM and SIGHUP, unless they are ignored, as under nohup."""
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _remove_all_and_die)


def release_ending_signals() -> None:
    """Undo `handle_ending_signals`, at the end or before native code that would block handlers."""
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) is _remove_all_and_die:
            signal.signal(number, signal.SIG_DFL)


def _forget_parent() -> None:
    _in_use.clear()
    release_ending_signals()  # a pool stops its workers with SIGTERM, and expects that at once


os.register_at_fork(after_in_child=_forget_parent)
