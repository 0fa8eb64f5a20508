"""The `smil2freia` command. Each subcommand imports what it needs, so that `--help` is quick."""

from __future__ import annotations

import shlex
from typing import Annotated

import typer

from vsoc.support.command import new_app, run_app

app = new_app("Build FREIA C programs.")


@app.callback()
def _group() -> None:
    pass


@app.command()
def flags(
    prefix: Annotated[
        bool, typer.Option("--prefix", help="Print the folder for CMake and pkg-config instead.")
    ] = False,
) -> None:
    """Print what `cc app.c $(smil2freia flags)` needs to build a FREIA program."""
    from smil2freia import native

    print(native.prefix() if prefix else shlex.join(native.link_flags()))


def main() -> None:
    run_app(app, "smil2freia")
