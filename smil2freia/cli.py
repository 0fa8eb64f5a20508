"""The `smil2freia` command. Each subcommand imports what it needs, so that `--help` is quick."""

from __future__ import annotations

import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vsoc.support.command import new_app, run_app
from vsoc.support.files import MAX_TEXT_BYTES, FileError, read_bytes, reason, replacing
from vsoc.support.outputs import check_outputs, messages_apart_from
from vsoc.support.temporary import release_ending_signals

if TYPE_CHECKING:
    from smil2freia.driver.native import Code
    from smil2freia.targets.chip.target import Compiled
    from vsoc import ChipConfig

app = new_app("Compile SMIL Python scripts to native code or FREIA C, and build FREIA programs.")


class Target(StrEnum):
    FUSED = "fused"
    FREIA = "freia"
    CYTHON = "cython"
    OPENCL = "opencl"
    VSOC = "vsoc"


Script = Annotated[str, typer.Argument(metavar="SCRIPT.py", help="A script that uses SMIL.")]
_TARGETS = "Native kernels, FREIA calls, Python for Cython, OpenCL kernels, or the vision chip."
TargetOption = Annotated[Target, typer.Option("--target", help=_TARGETS)]
Level = Annotated[
    int,
    typer.Option("-O", min=0, max=3, metavar="LEVEL", help="0 turns the optimiser off."),
]
ChipFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="For `vsoc`: the chip, in TOML.")
]


def _chip(target: Target, config: Path | None, **options: object) -> ChipConfig | None:
    """If the target is the chip, which alone takes these options."""
    if target is not Target.VSOC:
        for name in (name for name, value in {"config": config, **options}.items() if value):
            raise typer.BadParameter("it needs --target vsoc", param_hint=f"--{name}")
        return None

    from vsoc import ChipConfig

    return ChipConfig.from_toml(config) if config else ChipConfig()


def _split(script: str, chip: ChipConfig, level: int) -> Compiled:
    from smil2freia.front.source import Source
    from smil2freia.targets.chip.target import compile_script

    return compile_script(Source.read(script), chip, optimising=level > 0)


def _emitted(script: str, target: Target, level: int) -> str:
    from smil2freia.driver.compiler import emit
    from smil2freia.front.source import Source

    return emit(Source.read(script), target.value, optimising=level > 0)


def _code(script: str, target: Target, level: int, isas: list[str]) -> Code:
    from smil2freia.driver.compiler import native_code
    from smil2freia.front.source import Source

    return native_code(Source.read(script), target.value, isas, optimising=level > 0)


def _compiled(script: str, data: bytes, target: Target, level: int) -> bytes:
    """What `run` caches. It is made of the bytes that name it, whatever the file holds by now."""
    from smil2freia.driver import native
    from smil2freia.driver.compiler import emit, native_code
    from smil2freia.front.source import Source

    source, optimising = Source.decode(data, script), level > 0
    if target is Target.CYTHON:
        return native.extension(emit(source, target.value, optimising=optimising))
    isas = [native.this_isa()]
    return native.executable(native_code(source, target.value, isas, optimising=optimising))


def _run_on_device(arguments: list[str], level: int) -> int:
    from smil2freia.driver.compiler import compile_script, fusion_for
    from smil2freia.front.source import Source
    from smil2freia.targets.gpu.device import DeviceProgram

    source, fusion = Source.read(arguments[0]), fusion_for("opencl")
    program, _ = compile_script(source, optimising=level > 0, fusion=fusion)
    return DeviceProgram(program).run(arguments)


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    script: Script,
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[ARGS...]", help="The script's `sys.argv[1:]`.")
    ] = None,
    target: TargetOption = Target.FUSED,
    level: Level = 1,
    config: ChipFile = None,
    stats: Annotated[
        bool, typer.Option("--stats", help="For `vsoc`: report each frame on the standard error.")
    ] = False,
) -> None:
    """Compile a script, and run it as `python SCRIPT.py ARGS` would."""
    if chip := _chip(target, config, stats=stats):
        from smil2freia.targets.chip.target import run

        run([script, *(arguments or [])], chip, optimising=level > 0, reports=stats)

    from smil2freia.driver import native
    from vsoc.support import cache

    if target is Target.OPENCL:
        sys.exit(_run_on_device([script, *(arguments or [])], level))
    kernels = native.kernel_identity() if target is Target.FUSED and level else ()
    data = read_bytes(script, MAX_TEXT_BYTES)
    name = native.key_of(script, data, target.value, level > 0, kernels) + ".bin"
    found = cache.find(name)
    program = found[0] if found else cache.store(name, _compiled(script, data, target, level))
    sys.argv = [script, *(arguments or [])]
    if target is Target.CYTHON:
        release_ending_signals()
        return native.run_extension(program)
    try:
        native.become(program, sys.argv)
    except OSError as error:
        message = f"cannot run '{program}': {reason(error)}"
        raise FileError(message, hint=native.CACHE_HINT) from None


@app.command()
def build(
    script: Script,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="EXE", help="The executable.")],
    target: TargetOption = Target.FUSED,
    level: Level = 1,
) -> None:
    """Compile a script to a program. Only that of `cython` needs Python or this package."""
    from smil2freia.driver import native

    if target is Target.VSOC:
        problem = "a program with the chip needs its simulator; use `run`, or `emit` its parts"
        raise typer.BadParameter(problem, param_hint="--target")
    if target is Target.OPENCL:
        raise typer.BadParameter("opencl runs through Python; use `run`", param_hint="--target")
    check_outputs([output], [script])
    if target is Target.CYTHON:
        program = native.python_application(_emitted(script, target, level))
    else:
        program = native.standalone(_code(script, target, level, native.all_isas()))
    with replacing(output, executable=True) as file:
        file.write(program)


@app.command()
def emit(
    script: Script,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="By default stdout."),
    ] = None,
    target: TargetOption = Target.FREIA,
    level: Level = 1,
    config: ChipFile = None,
) -> None:
    """Write a script's C. For `cython` it is Python, or with -o OUT.c what Cython makes of that.

    For `opencl` it is the kernels. For `vsoc`, -o OUT.py or OUT.asm writes the chip's program
    instead of the host's.
    """
    check_outputs([output], [script, config])
    if chip := _chip(target, config):
        from smil2freia.targets.chip.target import emit

        text = emit(_split(script, chip, level), output.suffix.lower() if output else "")
    else:
        text = _emitted(script, target, level)
    if output and output.suffix == ".c" and target is Target.CYTHON:
        from smil2freia.driver import native

        text = native.cythonised(text)
    if output:
        with replacing(output) as file:
            file.write(text.encode())
    else:
        sys.stdout.buffer.write(text.encode())


@app.command()
def explain(
    script: Script,
    graph: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the operators, as .dot, .svg, .png or .pdf."),
    ] = None,
    target: TargetOption = Target.FUSED,
    level: Level = 1,
    config: ChipFile = None,
    scene: Annotated[
        Path | None, typer.Option(metavar="IMAGE", help="For `vsoc`: measure a frame of this.")
    ] = None,
) -> None:
    """Count operators and buffers before and after optimisation, and show the kernels."""
    from smil2freia.driver.compiler import compile_script, fusion_for
    from smil2freia.driver.drawing import draw
    from smil2freia.driver.explain import explanation, kernels_of, traffic_of
    from smil2freia.front.source import Source

    check_outputs([graph], [script, config, scene])
    source = Source.read(script)
    plain, _ = compile_script(source, optimising=False)
    optimised = compile_script(source, optimising=True) if level else None
    fusion = fusion_for(target.value) if level else None
    fused = compile_script(source, optimising=True, fusion=fusion) if fusion else None
    chip = _chip(target, config, scene=scene)
    if split := chip and _split(script, chip, level):
        fusion, fused = split.split.fusion, (split.program, split.report)
    if graph:
        draw((fused or optimised or [plain])[0], graph)
    with messages_apart_from([graph]):
        if split:
            from smil2freia.targets.chip import explain

            print(f"{explain.explanation(split, scene)}\n")
        print(explanation(plain, optimised))
        if fusion and fused and level:
            print(f"\n{kernels_of(fused[0], fusion, target.value)}")
        if target is Target.FUSED and fused and optimised:
            print(f"\n{traffic_of(fused[0], optimised[0])}")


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
