"""These are the commands `vsoc asm`, `export`, `timing` and `disasm`."""

from __future__ import annotations

import struct
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vsoc.cli.options import AssemblerOptions, ChipOptions, integers_of
from vsoc.support.diagnostics import Error
from vsoc.support.outputs import check_outputs, messages_apart_from

if TYPE_CHECKING:
    from vsoc.asm.assembler import Assembler
    from vsoc.asm.link.image import Image
    from vsoc.config import ChipConfig
    from vsoc.isa.program import Program


class Asip(StrEnum):
    MATRIX = "matrix"
    SIMD = "simd"
    READOUT = "readout"


class Format(StrEnum):
    BIN = "bin"
    HEX = "hex"
    MEMH = "memh"
    C = "c"
    LST = "lst"
    SYM = "sym"
    MAP = "map"
    DOT = "dot"
    SVG = "svg"


Source = Annotated[Path, typer.Argument(metavar="FILE", help="Assembler source.")]
Optimize = Annotated[
    bool,
    typer.Option("--optimize", "-O", help="Move code across waits, where that is safe and pays."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="For timing: a word of data memory."),
]


def asm(
    file: Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")
    ],
    formats: Annotated[
        list[Format] | None,
        typer.Option("--format", "-f", help="What to write; may be repeated.  [default: bin]"),
    ] = None,
    optimize: Optimize = False,
    settings: Settings = None,
    *,
    sources: AssemblerOptions,
    chip_options: ChipOptions,
) -> None:
    """Assemble a file, and write the program of each namespace.

    Python in the file and in its libraries runs with your rights, unless you give --no-python.
    """
    from vsoc.asm.output.flow import unreachable_code
    from vsoc.asm.output.formats import files
    from vsoc.isa.program import executable_of
    from vsoc.support.files import write_together

    sizes, values = chip_options.chip_config(), integers_of(settings, "--set")
    assembler = sources.assembler()
    images, program = _assemble(file, assembler, sizes)
    if optimize:
        program = _for_timing(program, file).optimized(sizes, values)
    images |= executable_of(program).images
    contents = files(images, dict.fromkeys(formats or [Format.BIN]), file.stem)
    paths = [output / name for name in contents]
    inputs = [file, chip_options.config, *assembler.sources.paths()]
    check_outputs(paths, inputs, makes_folders=True)
    write_together(output, dict(zip(paths, contents.values(), strict=True)))
    for warning in unreachable_code(images):
        print(warning.render("warning"), file=sys.stderr)
    for note in executable_of(program).motion_notes:
        print(note.render("note"), file=sys.stderr)
    words = {f"{image.spelling}.bin": image.end - image.origin for image in images.values()}
    with messages_apart_from(paths):
        for name in contents:
            print(f"{output / name}" + (f": {words[name]} word(s)" if name in words else ""))


def export(
    file: Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The library to write: NAME.vlib")
    ],
    sources: AssemblerOptions,
) -> None:
    """Assemble a file and all that it needs into one library, for `.import`.

    Python in the file and in its libraries runs with your rights, unless you give --no-python.
    """
    from vsoc.asm.libraries.vlib import to_bytes
    from vsoc.asm.parse.sources import LIBRARY_SUFFIX
    from vsoc.support.files import format_of, read_text, replacing

    if (output.suffix or format_of(output, LIBRARY_SUFFIX)) != LIBRARY_SUFFIX:
        raise typer.BadParameter(f"a library's name ends in {LIBRARY_SUFFIX}", param_hint="-o")
    assembler = sources.assembler()
    with messages_apart_from([output]):
        content = to_bytes(assembler.export(read_text(file), str(file)))
        check_outputs([output], [file, *assembler.sources.paths()])
        with replacing(output) as library:
            library.write(content)
        print(f"{output}: {len(content):,} bytes")


def timing(
    file: Source,
    settings: Settings = None,
    optimize: Optimize = False,
    *,
    sources: AssemblerOptions,
    chip_options: ChipOptions,
) -> None:
    """Count a program's cycles between waits, and name the ASIP that holds a frame up.

    Python in the file and in its libraries runs with your rights, unless you give --no-python.
    """
    sizes, values = chip_options.chip_config(), integers_of(settings, "--set")
    _, program = _assemble(file, sources.assembler(), sizes)
    program = _for_timing(program, file)
    if optimize:
        program = program.optimized(sizes, values)
    for message in program.messages:
        print(message, file=sys.stderr)
    print(program.timing(sizes, values))


def disasm(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A binary from `vsoc asm`.")],
    asip: Annotated[
        Asip | None, typer.Option(help="Whose code it is; by default the file's name says.")
    ] = None,
) -> None:
    """Print a binary as assembler."""
    from vsoc.isa.disassemble import disassemble
    from vsoc.isa.table import ALIASES, ASIPS
    from vsoc.support.files import MAX_TEXT_BYTES, FileError, read_bytes

    data = read_bytes(file, MAX_TEXT_BYTES)
    name = asip or ALIASES.get(file.stem, file.stem)
    if name not in ASIPS:
        raise typer.BadParameter(f"needed, as '{file.stem}' names no ASIP", param_hint="--asip")
    if len(data) % 4:
        raise FileError(f"'{file}' is no program: {len(data)} bytes are not whole 32-bit words")
    print(disassemble((word for (word,) in struct.iter_unpack("<I", data)), name), end="")


def _assemble(
    file: Path, assembler: Assembler, config: ChipConfig
) -> tuple[dict[str, Image], Program]:
    """Return all processors' images, and the part of them that is for our chip."""
    from vsoc.isa.program import asips_of, executable_of, for_the_chip
    from vsoc.support.files import read_text

    source = read_text(file)
    images = assembler.assemble(source, str(file))
    images = {name: image for name, image in images.items() if image.placed}
    if not images:
        raise Error(f"'{file}' has no code")
    program = for_the_chip(source, {name: images[name] for name in asips_of(assembler, images)})
    executable_of(program).check_fits(config.program_words)
    return images, program


def _for_timing(program: Program, file: Path) -> Program:
    from vsoc.isa.program import executable_of

    if not executable_of(program).images:
        raise Error(
            f"'{file}' has no code for matrix, simd or readout, whose timing is all we know"
        )
    return program
