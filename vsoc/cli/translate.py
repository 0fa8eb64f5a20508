"""This is the command `vsoc translate`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from vsoc.support.outputs import check_outputs


def translate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A Python script or module.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[ARGS]...", help="The script's own arguments.")
    ] = None,
    functions: Annotated[
        list[str] | None,
        typer.Option(
            "--function", "-f", metavar="NAME", help="Translate this assigned function instead."
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
    ] = None,
    plain: Annotated[bool, typer.Option("-O0", help="Do not optimise.")] = False,
) -> None:
    """Print a script's chip program as assembler, with the Python lines beside it.

    The script runs, with your rights, until it first calls convert() or convert_and_asm(). If it
    never does, its last skeleton is translated, or else its assigned functions.
    """
    from vsoc.cli.listing import listing
    from vsoc.cli.scripts import keeping_used_files
    from vsoc.support.files import replacing

    check_outputs([output], [file])
    with keeping_used_files([output] if output else []):
        text = listing(file, arguments or [], functions or [], optimize=not plain)
    if output is None:
        typer.echo(text, nl=False)
        return
    with replacing(output) as stream:
        stream.write(text.encode())
