"""The `smil2freia` command. Each subcommand imports what it needs, so that `--help` is quick."""

from __future__ import annotations

import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from smil2freia.targets.registry import (
    DEFAULT_EMIT_TARGET,
    DEFAULT_TARGET,
    TARGETS,
    target_class,
    targets_taking,
)
from vsoc.support.command import new_app, run_app
from vsoc.support.files import replacing
from vsoc.support.outputs import check_outputs, messages_apart_from

if TYPE_CHECKING:
    from smil2freia.driver.target import Target

    TargetName = str
else:
    TargetName = StrEnum("TargetName", list(TARGETS))

app = new_app("Compile SMIL Python scripts to native code or FREIA C, and build FREIA programs.")


def _target_help() -> str:
    *others, last = (entry.summary for entry in TARGETS.values())
    text = f"{', '.join(others)}, or {last}."
    return text[0].upper() + text[1:]


ScriptPath = Annotated[str, typer.Argument(metavar="SCRIPT.py", help="A script that uses SMIL.")]
TargetOption = Annotated[TargetName, typer.Option("--target", help=_target_help())]
Level = Annotated[
    int,
    typer.Option("-O", min=0, max=3, metavar="LEVEL", help="0 turns the optimiser off."),
]
ChipFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="For `vsoc`: the chip, in TOML.")
]


def _make_target(name: str, **options: object) -> Target[Any]:
    """Make the target with the options that were given, each of which it must take."""
    given = {option: value for option, value in options.items() if value}
    for option in given:
        if name not in (takers := targets_taking(option)):
            problem = f"it needs --target {' or '.join(takers)}"
            raise typer.BadParameter(problem, param_hint=f"--{option}")
    return target_class(name)(**given)


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    script: ScriptPath,
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[ARGS...]", help="The script's `sys.argv[1:]`.")
    ] = None,
    target: TargetOption = DEFAULT_TARGET,
    level: Level = 1,
    config: ChipFile = None,
    stats: Annotated[
        bool, typer.Option("--stats", help="For `vsoc`: report each frame on the standard error.")
    ] = False,
) -> None:
    """Compile a script, and run it as `python SCRIPT.py ARGS` would."""
    from smil2freia.driver.target import Script

    chosen = _make_target(target, config=config, stats=stats)
    sys.exit(chosen.run(Script.read(script, optimising=level > 0), arguments or []))


@app.command()
def build(
    script: ScriptPath,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="EXE", help="The executable.")],
    target: TargetOption = DEFAULT_TARGET,
    level: Level = 1,
) -> None:
    """Compile a script to a program. Only that of `cython` needs Python or this package."""
    from smil2freia.driver.target import Builder, Script, compile_script

    chosen = _make_target(target)
    if not isinstance(chosen, Builder):
        problem = f"{target} runs through Python; use `run`, or `emit` its code"
        raise typer.BadParameter(problem, param_hint="--target")
    check_outputs([output], [script])
    program = chosen.build(compile_script(Script.read(script, optimising=level > 0), chosen))
    with replacing(output, executable=True) as file:
        file.write(program)


@app.command()
def emit(
    script: ScriptPath,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default stdout."),
    ] = None,
    target: TargetOption = DEFAULT_EMIT_TARGET,
    level: Level = 1,
    config: ChipFile = None,
) -> None:
    """Write a script's C. For `cython` it is Python, or with -o OUT.c what Cython makes of that.

    For `opencl` it is the kernels. For `vsoc`, -o OUT.py or OUT.asm writes the chip's program
    instead of the host's.
    """
    from smil2freia.driver.target import Script, compile_script

    check_outputs([output], [script, config])
    chosen = _make_target(target, config=config)
    schedule = compile_script(Script.read(script, optimising=level > 0), chosen)
    text = chosen.emit(schedule, output.suffix if output else "")
    if output:
        with replacing(output) as file:
            file.write(text.encode())
    else:
        sys.stdout.buffer.write(text.encode())


@app.command()
def explain(
    script: ScriptPath,
    graph: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the operators, as .dot, .svg, .png or .pdf."),
    ] = None,
    target: TargetOption = DEFAULT_TARGET,
    level: Level = 1,
    config: ChipFile = None,
    scene: Annotated[
        Path | None, typer.Option(metavar="IMAGE", help="For `vsoc`: measure a frame of this.")
    ] = None,
) -> None:
    """Count operators and buffers before and after optimisation, and show the kernels."""
    from smil2freia.driver.drawing import draw
    from smil2freia.driver.explain import Baseline
    from smil2freia.driver.target import compile_source
    from smil2freia.front.source import Source

    check_outputs([graph], [script, config, scene])
    chosen = _make_target(target, config=config, scene=scene)
    source = Source.read(script)
    baseline = Baseline.of(source, optimising=level > 0)
    schedule = compile_source(source, chosen, optimising=level > 0)
    if graph:
        draw(schedule.program, graph)
    with messages_apart_from([graph]):
        print("\n\n".join(chosen.explain(schedule, baseline)))


@app.command()
def flags(
    prefix: Annotated[
        bool, typer.Option("--prefix", help="Print the folder for CMake and pkg-config instead.")
    ] = False,
    kernels: Annotated[
        bool, typer.Option("--kernels", help="Print what `c++` needs for fused kernels instead.")
    ] = False,
) -> None:
    """Print what `cc app.c $(smil2freia flags)` needs to build a FREIA program."""
    from smil2freia.driver import native

    words = native.kernel_flags(native.this_isa()) if kernels else native.link_flags()
    print(native.prefix() if prefix else shlex.join(words))


def main() -> None:
    run_app(app, "smil2freia")
