"""The `vsoc` command. Each subcommand imports what it needs, so that `--help` is quick."""

from __future__ import annotations

import re
import struct
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from vsoc.support.command import new_app, run_app
from vsoc.support.diagnostics import Error

app = new_app("Program a vision chip and run it on a cycle-level simulator.")


class Converter(StrEnum):
    SINGLE_SLOPE = "single-slope"
    SAR = "sar"


class Asip(StrEnum):
    MATRIX = "matrix"
    SIMD = "simd"
    READOUT = "readout"


@app.command()
def acquire(
    scene: Annotated[Path, typer.Argument(metavar="SCENE", help="An image or a .npy file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The image to write.")],
    converter: Annotated[
        Converter, typer.Option("--adc", help="The converter's program.")
    ] = Converter.SINGLE_SLOPE,
    bits: Annotated[int, typer.Option(help="The converter's precision, 1 to 10.")] = 8,
    roi: Annotated[
        str | None, typer.Option(metavar="X,Y,WIDTH,HEIGHT", help="Read only this region.")
    ] = None,
) -> None:
    """Show the chip a scene, and save the frame that it sends."""
    region = roi and re.fullmatch(",".join([r"\s*(-?\d{1,9})\s*"] * 4), roi)
    if roi is not None and not region:
        raise typer.BadParameter("expected four integers, as in 0,0,640,480", param_hint="--roi")

    from vsoc.chip import VSoC
    from vsoc.library import adc, skeletons
    from vsoc.library.build import convert_and_asm
    from vsoc.support.images import check_writable, write_image

    check_writable(output)
    chip = VSoC(scene)
    skeleton = skeletons.SimpleImgRead(chip)
    skeleton.reg_slot("ADC", (adc.sar if converter is Converter.SAR else adc.single_slope)(bits))
    if region:
        x, y, width, height = map(int, region.groups())
        skeleton.set("roi", (x, y), (width, height))
    chip.program(convert_and_asm(skeleton))
    frame = skeleton.acquire_img()
    write_image(output, frame)
    stats = chip.stats
    print(f"{output}: {frame.shape[1]}x{frame.shape[0]}, {1 / stats.seconds:,.1f} frames/s")
    print(stats)


@app.command()
def asm(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Assembler source.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")],
) -> None:
    """Assemble a file into one binary for each namespace.

    Python in the file runs with your rights.
    """
    from vsoc.config import ChipConfig
    from vsoc.isa.program import assemble
    from vsoc.support.files import read_text, write_together

    program = assemble(read_text(file), file=str(file))
    program._check_fits(ChipConfig().program_words)
    if not program._images:
        raise Error(f"'{file}' has no code")
    images = {output / f"{image.spelling}.bin": image for image in program._images.values()}
    write_together(output, {path: image.to_bytes() for path, image in images.items()})
    for path, image in images.items():
        print(f"{path}: {len(image.words)} word(s)")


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
    from vsoc.support.files import FileError, read_bytes

    data = read_bytes(file)
    name = asip or ALIASES.get(file.stem, file.stem)
    if name not in ASIPS:
        raise typer.BadParameter(f"needed, as '{file.stem}' names no ASIP", param_hint="--asip")
    if len(data) % 4:
        raise FileError(f"'{file}' is no program: {len(data)} bytes are not whole 32-bit words")
    print(disassemble((word for (word,) in struct.iter_unpack("<I", data)), name), end="")


def main() -> None:
    run_app(app, "vsoc")
