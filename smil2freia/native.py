"""Where libfreia is installed, and building generated code against it."""

from __future__ import annotations

import os
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from smil2freia import _core
from vsoc.support import cache as file_cache
from vsoc.support.compiler import CompilerError, compiler_identity, run_compiler

_C_FLAGS = ("-std=c99", "-O2", "-ffp-contract=off", "-fno-math-errno", "-w")


def prefix() -> Path:
    """The folder that holds include/ and lib/. An editable install has it beside the extension."""
    return Path(_core.__file__).parents[1] / "vsoc"


def link_flags() -> list[str]:
    library = prefix() / "lib"
    return [f"-I{prefix() / 'include'}", f"-L{library}", f"-Wl,-rpath,{library}", "-lfreia", "-lm"]


@cache
def build_identity() -> str:
    """Changes with any of our own files that a compiled program depends on."""
    files = sorted(
        [
            *prefix().glob("include/*.h"),
            *prefix().glob("lib/libfreia.*"),
            *Path(__file__).parent.rglob("*.py"),
        ]
    )
    states = [(str(each), (status := each.stat()).st_size, status.st_mtime_ns) for each in files]
    return file_cache.key_of(states, sys.version)


def key_of(*parts: object) -> str:
    return file_cache.key_of(*parts, build_identity(), compiler_identity("C"))


def _built(source: str, flags: Sequence[str | Path]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="vsoc-") as folder:
        code, output = Path(folder, "program.c"), Path(folder, "program")
        code.write_text(source, "utf-8")
        run_compiler([code, *flags, "-o", output], "C")
        return output.read_bytes()


def executable(source: str) -> bytes:
    """That uses the installed libfreia."""
    return _built(source, [*_C_FLAGS, *link_flags()])


def library(source: str) -> bytes:
    return _built(source, [*_C_FLAGS, "-shared", "-fPIC", "-fvisibility=hidden", *link_flags()])


def standalone(source: str) -> bytes:
    """An executable with the runtime inside it."""
    archives = prefix() / "lib" / "standalone"
    libraries: list[str | Path] = [archives / "libfreia_standalone.a"]
    for name in ("png", "z") if _core.HAS_PNG else ():
        archive = archives / f"lib{name}.a"
        libraries.append(archive if archive.exists() else f"-l{name}")
    with tempfile.TemporaryDirectory(prefix="vsoc-") as folder:
        main, output = Path(folder, "program.o"), Path(folder, "program")
        main.write_bytes(_built(source, [*_C_FLAGS, "-c", "-fPIE", f"-I{prefix() / 'include'}"]))
        run_compiler([main, *libraries, "-pthread", "-lm", "-o", output])
        return output.read_bytes()


def become(program: Path, arguments: list[str]) -> None:
    """Run it in this process's place."""
    import signal

    program.chmod(0o700)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if program.parent == file_cache.folders()[0]:
        os.execv(program, arguments)
    import subprocess  # a private folder must be removed afterwards

    sys.exit(subprocess.run(arguments, executable=program).returncode)


# ---- The Cython target ----

CYTHON_MODULE = "smil_program"


def cythonised(python: str) -> str:
    """The C of an extension module whose import runs the program."""
    import importlib.util
    import subprocess

    if not importlib.util.find_spec("Cython"):
        raise CompilerError("the target `cython` needs Cython", hint="pip install cython")
    with tempfile.TemporaryDirectory(prefix="vsoc-") as folder:
        Path(folder, f"{CYTHON_MODULE}.py").write_text(python, "utf-8")
        command = [sys.executable, "-m", "cython", f"{CYTHON_MODULE}.py"]
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        if done.returncode != 0:
            raise CompilerError(f"Cython failed:\n{done.stderr[-3000:]}")
        return Path(folder, f"{CYTHON_MODULE}.c").read_text("utf-8")


def extension(python: str) -> bytes:
    lazily = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    headers = f"-I{sysconfig.get_path('include')}"
    return _built(
        cythonised(python), ["-O1", "-w", "-ffp-contract=off", "-shared", "-fPIC", headers, *lazily]
    )


def run_extension(path: Path) -> None:
    import importlib.machinery
    import importlib.util

    loader = importlib.machinery.ExtensionFileLoader(CYTHON_MODULE, str(path))
    spec = importlib.machinery.ModuleSpec(CYTHON_MODULE, loader, origin=str(path))
    loader.exec_module(importlib.util.module_from_spec(spec))


_LAUNCHER = f"""\
import importlib, sys, tempfile, zipfile

with tempfile.TemporaryDirectory() as folder:
    zipfile.ZipFile(sys.argv[0]).extract("{CYTHON_MODULE}.so", folder)
    sys.path.insert(0, folder)
    importlib.import_module("{CYTHON_MODULE}")
"""


def python_application(python: str) -> bytes:
    """A zip application for this interpreter."""
    import io
    import zipfile

    file = io.BytesIO()
    file.write(f"#!{sys.executable}\n".encode())
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("__main__.py", _LAUNCHER)
        archive.writestr(f"{CYTHON_MODULE}.so", extension(python))
    return file.getvalue()
