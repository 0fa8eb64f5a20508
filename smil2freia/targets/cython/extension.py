"""Compiling the emitted Python to an extension module, and running or packing that."""

from __future__ import annotations

import sys
import sysconfig
from pathlib import Path

from smil2freia.driver.native import Code, link
from vsoc.support.compiler import CompilerError
from vsoc.support.files import scratch_folder

_MODULE = "smil_program"


def cythonise(python: str) -> str:
    """Return the C of an extension module whose import runs the program."""
    import importlib.util
    import subprocess

    if not importlib.util.find_spec("Cython"):
        raise CompilerError("the target `cython` needs Cython", hint="pip install cython")
    with scratch_folder() as folder:
        Path(folder, f"{_MODULE}.py").write_text(python, "utf-8")
        command = [sys.executable, "-m", "cython", f"{_MODULE}.py"]
        done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        if done.returncode != 0:
            raise CompilerError(f"Cython failed:\n{done.stderr[-3000:]}")
        return Path(folder, f"{_MODULE}.c").read_text("utf-8")


def compile_module(python: str) -> bytes:
    lazily = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    flags = ["-O1", "-std=gnu11", "-fPIC", f"-I{sysconfig.get_path('include')}"]
    return link(Code(cythonise(python)), flags, ["-shared", *lazily])


def run_module(path: Path) -> None:
    import importlib.machinery
    import importlib.util

    loader = importlib.machinery.ExtensionFileLoader(_MODULE, str(path))
    spec = importlib.machinery.ModuleSpec(_MODULE, loader, origin=str(path))
    loader.exec_module(importlib.util.module_from_spec(spec))


_LAUNCHER = f"""\
import importlib.util, sys, tempfile, zipfile

# The folder is gone before the program starts, so that a signal cannot leave it behind.
with tempfile.TemporaryDirectory() as folder:
    path = zipfile.ZipFile(sys.argv[0]).extract("{_MODULE}.so", folder)
    spec = importlib.util.spec_from_file_location("{_MODULE}", path)
    module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
"""


def zip_application(python: str) -> bytes:
    """Return a zip application for this interpreter."""
    import io
    import zipfile

    file = io.BytesIO()
    file.write(f"#!{sys.executable}\n".encode())
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("__main__.py", _LAUNCHER)
        archive.writestr(f"{_MODULE}.so", compile_module(python))
    return file.getvalue()
