"""This module creates and runs the Typer application of each command."""

from __future__ import annotations

import io
import os
import sys
from typing import Annotated

import typer

from vsoc.support.diagnostics import Error
from vsoc.support.files import ClosedPipeError, reason
from vsoc.support.temporary import handle_ending_signals, release_ending_signals


def new_app(summary: str) -> typer.Typer:
    # Rich's help would take a third of a second to load.
    app = typer.Typer(
        help=summary,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=False,
        no_args_is_help=True,
    )
    app.callback()(_common_options)
    return app


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"vsoc {version('vsoc')}")
        raise typer.Exit


def _common_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
        ),
    ] = False,
) -> None:
    """Typer reads the options from the signature."""


def run_app(app: typer.Typer, name: str) -> None:
    """Run a command, and turn a user's error into a message and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a path may not fit its encoding
    handle_ending_signals()
    try:
        try:
            app(prog_name=name)
        finally:
            release_ending_signals()
            _flush_output()
    except (BrokenPipeError, ClosedPipeError):
        sys.exit(1)
    except Error as error:
        _fail(error.render())
    except (OSError, MemoryError) as error:  # such as a full disk behind the standard output
        path = getattr(error, "filename", None)
        _fail(f"error: {reason(error)}" + (f": '{path}'" if path else ""))


def _fail(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(1)


def _flush_output() -> None:
    try:
        if sys.stdout and not sys.stdout.closed:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python tries again as it exits
        raise
