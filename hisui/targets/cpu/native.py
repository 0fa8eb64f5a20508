"""Generated C++ is compiled, through the cache, and loaded as a kernel."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hisui import _core
from hisui.driver.cache import native_folder
from hisui.errors import RunError, argument_too_large, out_of_memory
from hisui.options import ISAS, Options
from hisui.signature import Port
from vsoc.support import cache
from vsoc.support.compiler import CompilerError, compiler_identity, run_compiler
from vsoc.support.diagnostics import Error, Span
from vsoc.support.files import scratch_folder

FLAGS = (
    *("-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-fno-rtti", "-w"),
    *("-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno"),
)
_OUT_OF_MEMORY = -2
_LONG_SOURCE = 3000  # lines; -O1 saves a third of the wait, and costs explicit vector code little


def flags_for_this_cpu(isa: str) -> tuple[str, ...]:
    """Return the compiler's flags. Most CPUs with AVX-512 can shuffle bytes across a register."""
    flags = ISAS[isa][1]
    return (*flags, "-mavx512vbmi") if isa == "avx512" and _core.has_vbmi() else flags


def build_library(source: str, isa: str) -> Path:
    """Return the path of the source's shared library, which is compiled unless it is cached."""
    flags = [*FLAGS, *flags_for_this_cpu(isa)]
    if source.count("\n") > _LONG_SOURCE:
        flags.append("-O1")
    headers = [path.read_bytes() for path in sorted(native_folder().rglob("*.h"))]
    name = cache.key_of(source, flags, headers, compiler_identity(), os.uname().machine) + ".so"
    if entry := cache.find(name):
        return entry[0]
    with scratch_folder() as folder:
        code, library = Path(folder, "kernel.cpp"), Path(folder, "kernel.so")
        code.write_text(source, "utf-8")
        link = ["-nodefaultlibs"] if os.uname().sysname == "Linux" else []  # much quicker
        # On ARM, atomic updates are calls into the compiler's own library.
        libraries = ["-lgcc"] if os.uname().machine == "aarch64" else []
        run_compiler(
            [
                *flags,
                "-pipe",
                f"-I{native_folder()}",
                "-shared",
                *link,
                code,
                *libraries,
                "-o",
                library,
            ]
        )
        return cache.store(name, library.read_bytes())


def interface_in(facts: dict[str, Any]) -> tuple[list[Port | None], list[tuple[int, Port]]]:
    """Return the types of a kernel's outputs and streams, from what the compiler stored."""
    outputs = [Port(*each) if each else None for each in facts["outputs"]]
    return outputs, [(slot, Port(*port)) for slot, port in facts["streams"]]


class NativeKernel:
    """A function for one set of argument types. `facts` is what the compiler stored about it."""

    def __init__(
        self, facts: dict[str, Any], library: Path, inputs: Sequence[Port], options: Options
    ) -> None:
        self.facts = facts
        self.outputs, self.streams = interface_in(facts)
        ports = (inputs, filter(None, self.outputs), (port for _, port in self.streams))
        taken, given, sent = ([each.native() for each in group] for group in ports)
        try:
            self._native = _core.Kernel(os.fsencode(library), taken, given, sent, options.native())
        except RuntimeError as error:
            hint = "VSOC_CACHE must be a folder from which programs may run"
            raise CompilerError(f"cannot load the compiled kernel: {error}", hint=hint) from None

    def call(self, arguments: tuple[Any, ...], destinations: tuple[Any, ...] = ()) -> list[Any]:
        try:
            return self._native.call(arguments, destinations)
        except (_core.Stopped, OverflowError) as error:
            raise self._explained(error) from None

    def call_many(self, calls: list[tuple[Any, ...]]) -> list[list[Any]]:
        try:
            return self._native.call_many(calls) if len(calls) > 1 else [self.call(*calls)]
        except (_core.Stopped, OverflowError) as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> Error:
        if isinstance(error, OverflowError):
            return argument_too_large()
        status, *numbers = error.args
        if status == _OUT_OF_MEMORY:
            return out_of_memory()
        message, span = self.facts["checks"][status - 1]
        return RunError(message.format(*numbers), Span(*span))
