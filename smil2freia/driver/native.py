"""Builds generated C and C++ against the installed libfreia, and runs the result."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from smil2freia import _core
from vsoc.support import cache as file_cache
from vsoc.support.compiler import Language, compiler_identity, run_compiler
from vsoc.support.files import FileError, reason, scratch_folder

CACHE_HINT = "VSOC_CACHE must be a folder from which programs may run"
_C_FLAGS = ("-std=c99", "-O2", "-ffp-contract=off", "-fno-math-errno", "-w")


def prefix() -> Path:
    """Return the folder that holds include/ and lib/, which is found beside the extension."""
    return Path(_core.__file__).parents[1] / "vsoc"


def link_flags() -> list[str]:
    library = prefix() / "lib"
    return [f"-I{prefix() / 'include'}", f"-L{library}", f"-Wl,-rpath,{library}", "-lfreia", "-lm"]


@cache
def build_identity() -> str:
    """Return a key that changes with any of our files that a compiled program depends on."""
    files = sorted(
        [
            *prefix().glob("include/*.h"),
            *prefix().glob("lib/libfreia.*"),
            *Path(__file__).parents[1].rglob("*.py"),
        ]
    )
    states = [(str(each), (status := each.stat()).st_size, status.st_mtime_ns) for each in files]
    return file_cache.key_of(states, sys.version)


def key_of(*parts: object) -> str:
    """Return a key for the cache, of these parts, this build and the C compiler."""
    return file_cache.key_of(*parts, build_identity(), compiler_identity("C"))


# ---- Kernels ----


class Code(NamedTuple):
    """The text of a program: its C, and the C++ of its kernels."""

    main: str
    """In C."""
    kernels: Sequence[tuple[str, str]] = ()
    """Each is an instruction set, and C++ for it."""

    def one_file(self) -> str:
        """Return a text that is the program to a C compiler, and the kernels to a C++ compiler."""
        if not self.kernels:
            return self.main
        kernels = "\n".join(source for _, source in self.kernels)
        return (
            f"/* Its kernels are for {self.kernels[0][0]}. Compile this file twice:\n"
            "     c++ -c -x c++ FILE.c $(smil2freia flags --kernels) -o kernels.o\n"
            "     cc FILE.c kernels.o $(smil2freia flags) */\n"
            f"#ifndef __cplusplus\n\n{self.main}\n#else\n\n{kernels}\n#endif\n"
        )


def this_isa() -> str:
    """Return the instruction set to compile for. If VSOC_ISA is wrong, the program says so."""
    return _core.selected_isa() or _core.available_isas()[-1]


def all_isas() -> list[str]:
    """Return the instruction sets that together serve any CPU of this architecture."""
    here = _core.available_isas()
    return ["sse2", "avx2", "avx512"] if "sse2" in here else here[-1:]


def kernel_flags(isa: str) -> list[str]:
    from hisui.driver.cache import native_folder
    from hisui.options import ISAS
    from hisui.targets.cpu.native import FLAGS

    return [*FLAGS, *ISAS[isa][1], f"-I{native_folder()}"]


def kernel_identity() -> tuple[object, ...]:
    """Return a value that changes whenever a script's kernels would."""
    from hisui.driver.cache import build_identity

    return build_identity(), compiler_identity(), this_isa()


def _units(kernels: Sequence[tuple[str, str]], workers: int) -> list[tuple[str, str]]:
    """Pack kernels into files of about equal length, just enough to keep the workers busy.

    More files would be slower, since each has to read the headers.
    """
    isas = list(dict.fromkeys(isa for isa, _ in kernels))
    units = []
    for isa in isas:
        texts = [""] * workers
        for source in sorted((text for its, text in kernels if its == isa), key=len, reverse=True):
            texts[texts.index(min(texts, key=len))] += source
        units += [(isa, text) for text in texts if text]
    return sorted(units, key=lambda unit: -len(unit[1]))


def _object(isa: str, source: str) -> bytes:
    """Compile kernels through the cache, so that a change to a script leaves the others alone."""
    name = file_cache.key_of(source, kernel_flags(isa), kernel_identity()[:2]) + ".o"
    if found := file_cache.find(name):
        return found[1]
    with scratch_folder() as folder:
        code, output = Path(folder, "kernels.cpp"), Path(folder, "kernels.o")
        code.write_text(source, "utf-8")
        run_compiler([*kernel_flags(isa), "-pipe", "-c", code, "-o", output])
        file_cache.store(name, content := output.read_bytes())
    return content


def _kernel_objects(code: Code, folder: Path) -> list[Path]:
    from concurrent.futures import ThreadPoolExecutor

    count = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with ThreadPoolExecutor(count) as workers:
        contents = list(workers.map(lambda unit: _object(*unit), _units(code.kernels, count)))
    paths = [folder / f"kernels{index}.o" for index in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return paths


# ---- Programs ----


def link(
    code: Code, flags: Sequence[str], linking: Sequence[str | Path], linker: Language = "C"
) -> bytes:
    """Compile the code with these flags for its C, and return the linked file."""
    from concurrent.futures import ThreadPoolExecutor

    with scratch_folder() as folder, ThreadPoolExecutor(1) as beside_the_kernels:
        source, main, output = (Path(folder, f"program{end}") for end in (".c", ".o", ""))
        source.write_text(code.main, "utf-8")
        options = [*_C_FLAGS, *flags, f"-I{prefix() / 'include'}", "-c"]
        compiling = beside_the_kernels.submit(run_compiler, [*options, source, "-o", main], "C")
        kernels = _kernel_objects(code, folder)
        compiling.result()
        run_compiler([main, *kernels, *linking, "-o", output], linker)
        return output.read_bytes()


def executable(code: Code) -> bytes:
    """Return an executable that uses the installed libfreia."""
    return link(code, [], link_flags())


def library(code: Code) -> bytes:
    return link(code, ["-fPIC", "-fvisibility=hidden"], ["-shared", *link_flags()])


def library_name(code: Code) -> str:
    """Return the name that the code's library has in the cache."""
    return key_of(code, code.kernels and kernel_identity()) + ".so"


def cached(name: str, make: Callable[[], bytes]) -> Path:
    """Return the path of a file in the cache, which is made first if it is not there."""
    found = file_cache.find(name)
    return found[0] if found else file_cache.store(name, make())


def cached_library(code: Code) -> Path:
    return cached(library_name(code), lambda: library(code))


def standalone(code: Code) -> bytes:
    """Return an executable that has the runtime inside it."""
    archives = prefix() / "lib" / "standalone"
    libraries: list[str | Path] = [archives / "libfreia_standalone.a"]
    for name in ("png", "z") if _core.HAS_PNG else ():
        archive = archives / f"lib{name}.a"
        libraries.append(archive if archive.exists() else f"-l{name}")
    return link(code, ["-fPIE"], [*libraries, "-pthread", "-lm"], "C++")


def become(program: Path, arguments: list[str]) -> int:
    """Run a program in this process's place, or else as a child, whose status is returned."""
    import signal

    try:
        if not os.access(program, os.X_OK):  # a copied cache may have lost its modes
            program.chmod(0o700)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        if program.parent == file_cache.lasting_folder():
            os.execv(program, arguments)
        import subprocess  # a temporary folder must be removed afterwards

        return subprocess.run(arguments, executable=program).returncode
    except OSError as error:
        raise FileError(f"cannot run '{program}': {reason(error)}", hint=CACHE_HINT) from None
