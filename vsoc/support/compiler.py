"""The C++ compiler on the user's machine."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from vsoc.support.diagnostics import Error

_CANDIDATES = ("c++", "g++", "clang++")


class CompilerError(Error):
    """There is no working C++ compiler."""


def find_compiler() -> list[str]:
    """The command that CXX names, or else the system's."""
    try:
        chosen = shlex.split(os.environ.get("CXX", ""))
    except ValueError as error:
        raise CompilerError(f"CXX is not a command: {error}") from None
    for name, *options in [chosen] if chosen else ([each] for each in _CANDIDATES):
        if path := shutil.which(name):
            return [path, *options]
    raise CompilerError(
        f"the C++ compiler '{chosen[0]}' that CXX names was not found"
        if chosen
        else "no C++ compiler was found",
        hint="install GCC 12 or Clang 15, or later: `apt install g++`, `dnf install gcc-c++`, "
        "or on macOS `xcode-select --install`; CXX chooses one",
    )


def compiler_identity() -> tuple[object, ...]:
    """Changes when the compiler does, without running it."""
    command = find_compiler()
    path = Path(command[0]).resolve()
    return *command, str(path), path.stat().st_size, path.stat().st_mtime_ns


def run_compiler(arguments: Sequence[str | Path]) -> None:
    import subprocess

    command = [*find_compiler(), *map(str, arguments)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    if done.returncode != 0:
        details = "\n".join(done.stderr.splitlines()[:30])
        raise CompilerError(f"the C++ compiler '{command[0]}' failed:\n{details}")
