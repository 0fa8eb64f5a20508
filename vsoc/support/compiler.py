"""This module finds and runs the C and C++ compilers on the user's machine."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from vsoc.support.diagnostics import Error
from vsoc.support.files import reason, scratch_folder

Language = Literal["C", "C++"]
# The variable that names a compiler, and else where to look.
_COMPILERS = {"C": ("CC", ("cc", "gcc", "clang")), "C++": ("CXX", ("c++", "g++", "clang++"))}


class CompilerError(Error):
    """There is no working compiler."""


def find_compiler(language: Language = "C++") -> list[str]:
    """Return the command that CC or CXX names, or else the system's."""
    variable, candidates = _COMPILERS[language]
    try:
        chosen = shlex.split(os.environ.get(variable, ""))
    except ValueError as error:
        raise CompilerError(f"{variable} is not a command: {error}") from None
    for name, *options in [chosen] if chosen else ([each] for each in candidates):
        if path := shutil.which(name):
            return [path, *options]
    raise CompilerError(
        f"the {language} compiler '{chosen[0]}' that {variable} names was not found"
        if chosen
        else f"no {language} compiler was found",
        hint="install GCC 12 or Clang 15, or later: `apt install g++`, `dnf install gcc-c++`, "
        f"or on macOS `xcode-select --install`; {variable} chooses one",
    )


def compiler_identity(language: Language = "C++") -> tuple[object, ...]:
    """Return a value that changes when the compiler does, without running it."""
    command = find_compiler(language)
    path = Path(command[0]).resolve()
    return *command, str(path), path.stat().st_size, path.stat().st_mtime_ns


def run_compiler(arguments: Sequence[str | Path], language: Language = "C++") -> None:
    """Run the compiler with these arguments. Raises CompilerError, with its first messages."""
    import subprocess

    command = [*find_compiler(language), *map(str, arguments)]
    # A compiler that is killed leaves its own temporary files, so they go into a folder of ours.
    with scratch_folder() as folder:
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                env=os.environ | {"TMPDIR": str(folder)},
            )
        except OSError as error:
            problem = f"cannot run the {language} compiler '{command[0]}': {reason(error)}"
            raise CompilerError(problem) from None
    if done.returncode < 0:
        import signal

        cause = signal.strsignal(-done.returncode)
        raise CompilerError(f"the {language} compiler '{command[0]}' was stopped: {cause}")
    if done.returncode != 0:
        details = "\n".join(done.stderr.splitlines()[:30])
        raise CompilerError(f"the {language} compiler '{command[0]}' failed:\n{details}")
