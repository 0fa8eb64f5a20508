"""What all our commands share."""

from __future__ import annotations

import io
import os
import sys

import typer

from vsoc.support.diagnostics import Error
from vsoc.support.files import reason


def new_app(summary: str) -> typer.Typer:
    # Rich's help would take a third of a second to load.
    return typer.Typer(
        help=summary,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=False,
        no_args_is_help=True,
    )


def run_app(app: typer.Typer, name: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # a path may not fit its encoding
    try:
        try:
            app(prog_name=name)
        finally:
            _flush_output()
    except Error as error:
        _fail(error.render())
    except BrokenPipeError:
        sys.exit(1)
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
