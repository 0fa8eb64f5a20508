"""The `vsoc` command. Each subcommand imports what it needs, so that `--help` is quick."""

from __future__ import annotations

import re
import struct
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vsoc.command_options import (
    Config,
    Defines,
    NoPython,
    Search,
    Sizes,
    config_of,
    integers_of,
    keep_sources,
    pairs_of,
)
from vsoc.library.translate_command import translate
from vsoc.run_commands import run, trace
from vsoc.support.command import new_app, run_app
from vsoc.support.diagnostics import Error

if TYPE_CHECKING:
    from vsoc.asm.assembler import Assembler
    from vsoc.asm.image import Image
    from vsoc.config import ChipConfig
    from vsoc.isa.program import Program

app = new_app("Program a vision chip and run it on a cycle-level simulator.")


class Converter(StrEnum):
    SINGLE_SLOPE = "single-slope"
    SAR = "sar"


class Shutter(StrEnum):
    GLOBAL_RESET = "global-reset"
    ROLLING = "rolling"
    GLOBAL = "global"


class Application(StrEnum):
    SOBEL = "sobel"
    CORNERS = "corners"
    LASER_LINE = "laser-line"
    PRESENCE = "presence"
    MOTION = "motion"
    HDR = "hdr"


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


@app.command()
def acquire(
    scene: Annotated[
        Path,
        typer.Argument(
            metavar="SCENE", help="An image, a .npy file, a video or a folder of images."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="An image, a video, or .npy for the numbers.")
    ],
    application: Annotated[
        Application | None, typer.Option("--app", help="What the chip does with the image.")
    ] = None,
    shutter: Annotated[
        Shutter | None, typer.Option(help="How the rows are exposed.  [default: global-reset]")
    ] = None,
    converter: Annotated[
        Converter | None,
        typer.Option("--adc", help="The converter.  [default: single-slope, or sar for an app]"),
    ] = None,
    bits: Annotated[
        int | None, typer.Option(help="The converter's precision, 1 to 10.  [default: 8]")
    ] = None,
    roi: Annotated[
        str | None, typer.Option(metavar="X,Y,WIDTH,HEIGHT", help="Read only this region.")
    ] = None,
    exposure: Annotated[
        str | None, typer.Option(metavar="TIME", help="Seconds, or as in 80us or 2ms.")
    ] = None,
    options: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="OPTION=VALUE", help="As in binning=2 or threshold=30."),
    ] = None,
    frames: Annotated[
        int | None,
        typer.Option(min=1, max=2**31, help="How many to take.  [default: 1, or all of a video]"),
    ] = None,
    noise: Annotated[bool, typer.Option("--noise", help="Make the pixels inexact.")] = False,
    seed: Annotated[int | None, typer.Option(help="Of the noise, which it turns on.")] = None,
    white: Annotated[
        float | None, typer.Option(help="The scene's value for white; others may be far above it.")
    ] = None,
    config: Config = None,
    chip: Sizes = None,
) -> None:
    """Show the chip a scene, save what it sends, and report what that cost."""
    region = roi and re.fullmatch(",".join([r"\s*(-?\d{1,9})\s*"] * 4), roi)
    if roi is not None and not region:
        raise typer.BadParameter("expected four integers, as in 0,0,640,480", param_hint="--roi")
    chosen: list[tuple[str, tuple[Any, ...]]] = []
    if region:
        chosen.append(("roi", tuple(map(int, region.groups()))))
    if exposure is not None:
        chosen.append(("exposure", (_quantity(exposure, "--exposure"),)))
    for name, _, values in (each.partition("=") for each in options or ()):
        chosen.append((name, tuple(_quantity(each, "--set") for each in values.split(","))))

    from dataclasses import replace

    from vsoc.apps import command
    from vsoc.figures import Noise
    from vsoc.sim.playback import Scene

    sizes = config_of(config, chip)
    if noise or seed is not None:
        figures = sizes.noise or Noise()
        sizes = replace(sizes, noise=figures if seed is None else replace(figures, seed=seed))
    request = command.Request(
        scene=scene,
        output=output,
        config=sizes,
        app=application,
        shutter=shutter,
        converter=converter,
        bits=bits,
        frames=frames,
        white=Scene(scene, white=white).white,
        options=chosen,
    )
    command.acquire(request)


app.command()(translate)
app.command()(run)
app.command()(trace)


@app.command()
def asm(
    file: Source,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")],
    formats: Annotated[
        list[Format] | None,
        typer.Option("--format", "-f", help="What to write; may be repeated.  [default: bin]"),
    ] = None,
    define: Defines = None,
    search: Search = None,
    no_python: NoPython = False,
    optimize: Optimize = False,
    settings: Settings = None,
    config: Config = None,
    chip: Sizes = None,
) -> None:
    """Assemble a file, and write the program of each namespace.

    Python in the file and in its libraries runs with your rights, unless you give --no-python.
    """
    from vsoc.asm.flow import unreachable_code
    from vsoc.asm.output import files
    from vsoc.support.files import write_together

    sizes, values = config_of(config, chip), integers_of(settings, "--set")
    assembler = _assembler(define, search, no_python)
    images, program = _assemble(file, assembler, sizes)
    if optimize:
        program = _for_timing(program, file).optimized(sizes, values)
    images |= program._images
    contents = files(images, dict.fromkeys(formats or [Format.BIN]), file.stem)
    keep_sources(assembler, [output / name for name in contents])
    write_together(output, {output / name: content for name, content in contents.items()})
    for warning in unreachable_code(images):
        print(warning.render("warning"), file=sys.stderr)
    for note in program._motion:
        print(note.render("note"), file=sys.stderr)
    words = {f"{image.spelling}.bin": image.end - image.origin for image in images.values()}
    for name in contents:
        print(f"{output / name}" + (f": {words[name]} word(s)" if name in words else ""))


@app.command()
def export(
    file: Source,
    output: Annotated[Path, typer.Option("--output", "-o", help="The library to write: NAME.vlib")],
    define: Defines = None,
    search: Search = None,
    no_python: NoPython = False,
) -> None:
    """Assemble a file and all that it needs into one library, for `.import`.

    Python in the file and in its libraries runs with your rights, unless you give --no-python.
    """
    from vsoc.asm.library import to_bytes
    from vsoc.asm.sources import LIBRARY_SUFFIX
    from vsoc.support.files import read_text, replacing

    if output.suffix != LIBRARY_SUFFIX:
        raise typer.BadParameter(f"a library's name ends in {LIBRARY_SUFFIX}", param_hint="-o")
    assembler = _assembler(define, search, no_python)
    content = to_bytes(assembler.loader.export(read_text(file), str(file)))
    keep_sources(assembler, [output])
    with replacing(output) as library:
        library.write(content)
    print(f"{output}: {len(content):,} bytes")


@app.command()
def timing(
    file: Source,
    settings: Settings = None,
    config: Config = None,
    chip: Sizes = None,
    optimize: Optimize = False,
    define: Defines = None,
    search: Search = None,
    no_python: NoPython = False,
) -> None:
    """Count a program's cycles between waits, and name the ASIP that holds a frame up.

    Python in the file and in its libraries runs with your rights, unless you give --no-python.
    """
    sizes, values = config_of(config, chip), integers_of(settings, "--set")
    _, program = _assemble(file, _assembler(define, search, no_python), sizes)
    program = _for_timing(program, file)
    if optimize:
        program = program.optimized(sizes, values)
    for message in program.messages:
        print(message, file=sys.stderr)
    print(program.timing(sizes, values))


@app.command()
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


def _quantity(text: str, option: str) -> int | float:
    """A number, or a time with a unit."""
    parts = re.fullmatch(r"\s*(.*?)\s*(?:([mu\u00b5\u03bcn]?)s)?\s*", text, re.S)
    assert parts
    try:
        if parts[2] is None and re.fullmatch(r"[-+]?\d+", parts[1]):
            return int(parts[1])
        return float(parts[1]) / {None: 1, "": 1, "m": 1e3, "n": 1e9}.get(parts[2], 1e6)
    except ValueError:
        problem = f"expected a number, or a time such as 80us, not '{text}'"
        raise typer.BadParameter(problem, param_hint=option) from None


def _assembler(define: list[str] | None, search: list[Path] | None, no_python: bool) -> Assembler:
    from vsoc.isa.program import new_assembler

    defines = pairs_of(define, "-D")
    return new_assembler(
        defines=defines, search=search or (), python=not no_python, any_namespace=True
    )


def _assemble(
    file: Path, assembler: Assembler, config: ChipConfig
) -> tuple[dict[str, Image], Program]:
    """All processors' images, and the part of them that is for our chip."""
    from vsoc.isa.program import asips_of, for_the_chip
    from vsoc.support.files import read_text

    source = read_text(file)
    images = assembler.assemble(source, str(file))
    images = {name: image for name, image in images.items() if image.placed}
    if not images:
        raise Error(f"'{file}' has no code")
    program = for_the_chip(source, {name: images[name] for name in asips_of(assembler, images)})
    program._check_fits(config.program_words)
    return images, program


def _for_timing(program: Program, file: Path) -> Program:
    if not program._images:
        raise Error(
            f"'{file}' has no code for matrix, simd or readout, whose timing is all we know"
        )
    return program


def main() -> None:
    run_app(app, "vsoc")
