"""What all our commands share."""

from __future__ import annotations

import sys

import typer

from vsoc.support.diagnostics import Error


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
    try:
        app(prog_name=name)
    except Error as error:
        print(error.render(), file=sys.stderr)
        sys.exit(1)
