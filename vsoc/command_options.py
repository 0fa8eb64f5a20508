"""Options that several of the `vsoc` commands take."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vsoc.support.diagnostics import Error, did_you_mean

if TYPE_CHECKING:
    from vsoc.asm.assembler import Assembler
    from vsoc.config import ChipConfig

Defines = Annotated[
    list[str] | None,
    typer.Option("-D", metavar="NAME[=VALUE]", help="Define a constant in every namespace."),
]
Search = Annotated[
    list[Path] | None,
    typer.Option("-I", metavar="DIR", help="Also look here for libraries and included files."),
]
NoPython = Annotated[
    bool,
    typer.Option("--no-python", help="Run no Python but vsoc's own; allow only arithmetic."),
]
Sizes = Annotated[
    list[str] | None,
    typer.Option("--chip", metavar="FIELD=VALUE", help="A field of ChipConfig."),
]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The chip's configuration, in TOML.")
]


def pairs_of(texts: list[str] | None, option: str) -> dict[str, int | str]:
    """NAME=VALUE, where a value that is no integer is a string, and none is 1."""
    pairs: dict[str, int | str] = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not (name.isidentifier() or (option == "--set" and name)):
            raise typer.BadParameter(f"'{text}' is not NAME=VALUE", param_hint=option)
        try:
            pairs[name] = int(value, 10 if value.lstrip("-").isdigit() else 0) if equals else 1
        except ValueError:
            pairs[name] = value
    return pairs


def integers_of(texts: list[str] | None, option: str) -> dict[str, int]:
    pairs = pairs_of(texts, option)
    for name, value in pairs.items():
        if isinstance(value, str):
            raise typer.BadParameter(f"{name} needs an integer, not '{value}'", param_hint=option)
    return {name: int(value) for name, value in pairs.items()}


def config_of(file: Path | None, changes: list[str] | None) -> ChipConfig:
    from dataclasses import fields, replace

    from vsoc.config import ChipConfig

    known = [field.name for field in fields(ChipConfig) if field.type in ("int", "float")]
    values: dict[str, Any] = pairs_of(changes, "--chip")
    for name in values.keys() - set(known):
        problem = f"there is no '{name}'; {did_you_mean(name, known) or ', '.join(known)}"
        raise typer.BadParameter(problem, param_hint="--chip")
    with suppress(KeyError, ValueError):  # ChipConfig refuses what is no number
        values["clock_hz"] = float(str(values["clock_hz"]))
    return replace(ChipConfig.from_toml(file) if file else ChipConfig(), **values)


def keep_sources(assembler: Assembler, outputs: list[Path]) -> None:
    sources = assembler.loader.sources.paths()
    for path in outputs:
        if Path(os.path.realpath(path)) in sources:
            raise Error(f"the output would overwrite '{path}'", hint="choose another with -o")
