"""This module sets the assembler up for our chip, and holds its result as a `Program`."""

from __future__ import annotations

import numbers
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from vsoc.asm.assembler import Assembler
from vsoc.asm.link.image import Image
from vsoc.asm.options import Options
from vsoc.asm.output.flow import unreachable_code
from vsoc.asm.parse.syntax import AssemblyError
from vsoc.isa.executable import Executable
from vsoc.isa.host import next_run
from vsoc.isa.table import ALIASES, ASIPS, WORD_BITS, table
from vsoc.support.files import PathLike

if TYPE_CHECKING:
    from vsoc.isa.timing.report import Timing
    from vsoc.isa.timing.traces import Job

_LIBRARIES = Path(__file__).with_name("libraries")


@dataclass(frozen=True, repr=False)
class Program:
    """Machine code for up to three ASIPs, ready for `VSoC.program`."""

    source: str
    """The assembler text that it was made from."""
    _executable: Executable

    def __repr__(self) -> str:
        sizes = ", ".join(f"{asip} {image.end}" for asip, image in self._executable.images.items())
        return f"<Program, in words: {sizes or 'none'}>"

    @property
    def messages(self) -> tuple[str, ...]:
        """Warnings about unreachable code, and what `optimized` did or why it could not."""
        warnings = [each.render("warning") for each in unreachable_code(self._executable.images)]
        return *warnings, *(each.render("note") for each in self._executable.motion_notes)

    def timing(self, on: object, /, settings: Mapping[str, int] | None = None) -> Timing:
        """Return the cycles of the next run, worked out without running it.

        `on` is a skeleton, whose options count; a VSoC, with what `write` has set; or a ChipConfig.
        `settings` gives more words of data memory, each by its address or a constant for that, as
        "rows" or "rows:simd". Raises vsoc.Error if the program must fault or deadlock.
        """
        from vsoc.isa.timing.report import analyse

        return analyse(self._job(on, settings))

    def optimized(self, on: object, /, settings: Mapping[str, int] | None = None) -> Program:
        """Return the program with instructions moved across waits, where that shortens a run.

        It sends the same words with any settings. The arguments, which are those of `timing`,
        decide which moves pay.
        """
        from vsoc.isa.timing.motion import move_code

        moved = move_code(self._job(on, settings))
        images = self._executable.images | moved.images
        return Program(
            self.source, replace(self._executable, images=images, motion_notes=moved.notes)
        )

    def _job(self, on: object, settings: object) -> Job:
        from vsoc.isa.timing.initial_state import job_of

        run = next_run(on, self._executable.manifest)
        self._executable.check_fits(run.machine.program_words)
        return job_of(self._executable.images, run, settings)


def executable_of(program: Program) -> Executable:
    """Return what a program holds, for use within vsoc."""
    return program._executable


def new_assembler(
    *,
    defines: Mapping[str, int | str] | None = None,
    search: Iterable[PathLike] = (),
    python: bool = True,
    any_namespace: bool = False,
) -> Assembler:
    """Return an assembler that knows our libraries, and the names of our ASIPs."""
    checked: dict[str, int | str] = {}
    for name, value in (defines or {}).items():
        if not isinstance(name, str) or not name.isidentifier():
            raise AssemblyError(f"{name!r} cannot be defined, as it is not a name")
        if not isinstance(value, numbers.Integral | str):
            raise AssemblyError(f"'{name}' must be an integer or a string, not {value!r}")
        checked[name] = value if isinstance(value, str) else int(value)
    folders = [search] if isinstance(search, str | os.PathLike) else search
    options = Options(
        shipped=[_LIBRARIES],
        search=[Path(folder) for folder in folders],
        names={name: name for name in ASIPS} | ALIASES,
        only_these_names=not any_namespace,
        defines=checked,
        python=python,
        target=f"{table().hash:08x}",
    )
    return Assembler(options)


def assemble(
    source: str,
    *,
    file: str = "<assembler>",
    defines: Mapping[str, int | str] | None = None,
    search: Iterable[PathLike] = (),
    python: bool = True,
) -> Program:
    """Assemble a text with sections for `matrix`, `simd` and `readout`.

    `file` is its name in error messages. Other files are looked for beside it, and then in the
    folders of `search`. `defines` are constants of every namespace. Python in the text and in its
    libraries runs with your rights, or is refused if `python` is false. Raises vsoc.Error.
    """
    if not isinstance(source, str):
        raise AssemblyError(f"assemble() takes the source as text, not {type(source).__name__}")
    assembler = new_assembler(defines=defines, search=search, python=python)
    return for_the_chip(source, assembler.assemble(source, str(file)))


def asips_of(assembler: Assembler, names: Iterable[str]) -> list[str]:
    """Return those of the namespaces that are our ASIPs, not other processors of the same names."""
    return [name for name in names if name in ASIPS and assembler.namespaces[name].has_shipped]


def for_the_chip(source: str, images: Mapping[str, Image]) -> Program:
    """Return the images of ASIPs as a program: their words have the chip's size, and start at 0."""
    for asip, image in images.items():
        if image.placed and image.word_bits != WORD_BITS:
            raise AssemblyError(
                f"the words of {asip} have {WORD_BITS} bits, not {image.word_bits}",
                next((each.span for each in image.placed if not each.from_library), None),
                hint=f'start with [:{image.spelling}] .import "asip_{asip}"',
            )
    used = {asip: replace(image, origin=0) for asip, image in images.items() if image.placed}
    return Program(source, Executable(used))
