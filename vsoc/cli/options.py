"""Several of the `vsoc` commands take these groups of options."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vsoc.support.diagnostics import did_you_mean

if TYPE_CHECKING:
    from vsoc.asm.assembler import Assembler
    from vsoc.config import ChipConfig


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is a dataclass by its fields, since Typer has no groups."""

    def parameters_of(function: Any) -> list[inspect.Parameter]:
        parameters = inspect.signature(function, eval_str=True).parameters.values()
        return [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]

    own = parameters_of(command)
    groups: dict[str, Any] = {a.name: a.annotation for a in own if is_dataclass(a.annotation)}
    flat = [b for a in own for b in (parameters_of(a.annotation) if a.name in groups else [a])]

    @functools.wraps(command)
    def flattened(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{each.name: values.pop(each.name) for each in fields(group)})
        command(**values)

    flattened.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    flattened.__annotations__ = {each.name: each.annotation for each in flat}
    return flattened


@dataclass(frozen=True)
class AssemblerOptions:
    define: Annotated[
        list[str] | None,
        typer.Option("-D", metavar="NAME[=VALUE]", help="Define a constant in every namespace."),
    ] = None
    search: Annotated[
        list[Path] | None,
        typer.Option("-I", metavar="DIR", help="Also look here for libraries and included files."),
    ] = None
    no_python: Annotated[
        bool,
        typer.Option("--no-python", help="Run no Python but vsoc's own; allow only arithmetic."),
    ] = False

    def assembler(self, *, any_namespace: bool = True) -> Assembler:
        from vsoc.isa.program import new_assembler

        return new_assembler(
            defines=pairs_of(self.define, "-D"),
            search=self.search or (),
            python=not self.no_python,
            any_namespace=any_namespace,
        )


@dataclass(frozen=True)
class ChipOptions:
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The chip's configuration, in TOML.")
    ] = None
    chip: Annotated[
        list[str] | None,
        typer.Option(
            "--chip",
            metavar="FIELD=VALUE",
            help="Change the configuration, as in rows=256 or noise.gain=0.05.",
        ),
    ] = None

    def chip_config(self) -> ChipConfig:
        from vsoc.config import ChipConfig, flattened, with_fields
        from vsoc.noise_and_energy import Noise

        known = [name for name in flattened(ChipConfig(noise=Noise())) if name != "noise"]
        values: dict[str, Any] = pairs_of(self.chip, "--chip")
        for name, value in values.items():
            if name not in known:
                problem = f"there is no '{name}'; {did_you_mean(name, known) or ', '.join(known)}"
                raise typer.BadParameter(problem, param_hint="--chip")
            if isinstance(value, str):
                values[name] = {"true": True, "false": False}.get(value, value)
                with suppress(ValueError):  # ChipConfig refuses what should have been a number
                    values[name] = float(value)
        base = ChipConfig.from_toml(self.config) if self.config else ChipConfig()
        return with_fields(base, values)


def pairs_of(texts: list[str] | None, option: str) -> dict[str, int | str]:
    """Parse NAME=VALUE pairs. A value that is no integer is a string, and a missing one is 1."""
    pairs: dict[str, int | str] = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not (name.isidentifier() or (option != "-D" and name)):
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
