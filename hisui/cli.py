"""The `hisui` command. Each subcommand imports what it needs, so that `--help` is quick."""

from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vsoc.support.command import new_app, run_app
from vsoc.support.outputs import check_outputs, messages_apart_from

if TYPE_CHECKING:
    from hisui.program import Function, Program

app = new_app("Compile and run programs in the Hisui image and video language.")


class Policy(StrEnum):
    AUTO = "auto"
    PAPER = "paper"


class Target(StrEnum):
    CPU = "cpu"
    OPENCL = "opencl"


Source = Annotated[Path, typer.Argument(metavar="PROG.hsi", help="The program.")]
Inputs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="INPUT...",
        help="For each input: an image, a video, a folder or pattern of images, "
        "a .npy array, or a number.",
    ),
]
Entry = Annotated[
    str | None, typer.Option(metavar="NAME", help="The function; by default main, or the only one.")
]
Types = Annotated[
    list[str] | None,
    typer.Option(
        "--type",
        "-t",
        metavar="TYPE",
        help="For each image or array input, as in uint8x3, float32 or int32[]. "
        "By default uint8x3 if that suits, else uint8.",
    ),
]
PolicyOption = Annotated[
    Policy,
    typer.Option(
        help="Who chooses fusion, threads and blocking: our cost model, or the paper's rules."
    ),
]
TargetOption = Annotated[Target, typer.Option(help="Where it runs.")]
_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}


def _load(
    source: Path,
    policy: Policy = Policy.AUTO,
    threads: int | None = None,
    target: Target = Target.CPU,
) -> Program:
    from hisui.program import load

    return load(source, policy=policy.value, threads=threads, target=target.value)


def _choose(program: Program, entry: str | None) -> Function:
    names = list(program._functions)
    if entry is None and "main" not in names and len(names) != 1:
        raise typer.BadParameter(
            f"the program has no main; it has {', '.join(names) or 'no functions'}",
            param_hint="--entry",
        )
    return program.__getattr__(entry or ("main" if "main" in names else names[0]))


@app.command(context_settings=_NEGATIVE_NUMBERS)
def run(
    source: Source,
    inputs: Inputs = None,
    output: Annotated[
        list[str] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file for each image, array or stream output, in order. The rest are printed. "
            "For many inputs: a folder, or a name with {} for the input's.",
        ),
    ] = None,
    entry: Entry = None,
    policy: PolicyOption = Policy.AUTO,
    resume: Annotated[
        bool, typer.Option("--resume", help="Skip the images that an earlier run has done.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Compute on this Dask cluster.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Use at most this many threads.")
    ] = None,
    target: TargetOption = Target.CPU,
) -> None:
    """Run a function on files. An image input that is a folder or pattern runs it on each."""
    from hisui.batch.jobs import is_batch
    from hisui.files import run_on_files

    function = _choose(_load(source, policy, threads, target), entry)
    texts, paths = inputs or [], output or []
    with messages_apart_from(paths):
        if is_batch(function, texts, paths, is_asked=resume or scheduler is not None):
            from hisui.batch.running import run_batch

            run_batch(function, texts, paths, resume=resume, scheduler=scheduler)
        else:
            run_on_files(function, texts, paths)


@app.command()
def check(source: Source, entry: Entry = None, types: Types = None) -> None:
    """Look for mistakes in every function, or in one."""
    from hisui.rehearsal import examples

    program = _load(source)
    for function in [_choose(program, entry)] if entry or types else program._functions.values():
        if all(each.type != "box" for each in function._inputs):  # those are checked where called
            examples(function, types or [])
    print(f"{source}: ok")


@app.command(context_settings=_NEGATIVE_NUMBERS)
def explain(
    source: Source,
    inputs: Inputs = None,
    entry: Entry = None,
    types: Types = None,
    policy: PolicyOption = Policy.AUTO,
    target: TargetOption = Target.CPU,
) -> None:
    """Tell how each block runs, and why."""
    from hisui.files import read_inputs, value_of
    from hisui.rehearsal import examples

    function = _choose(_load(source, policy, target=target), entry)
    arguments = read_inputs(function, inputs) if inputs else examples(function, types or [])
    print(function.explain(*map(value_of, arguments)))


@app.command()
def emit(
    source: Source,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="The file to write; by default it is printed."
        ),
    ] = None,
    entry: Entry = None,
    types: Types = None,
    ir: Annotated[bool, typer.Option("--ir", help="The optimised IR, not C++.")] = False,
    target: TargetOption = Target.CPU,
) -> None:
    """Show the generated code: C++, or OpenCL kernels."""
    from hisui.analysis.recurrences import classify
    from hisui.compiler import generate, optimised
    from hisui.files import sources_of
    from hisui.ir.printer import show
    from hisui.rehearsal import examples, lowered_parts
    from vsoc.support.files import replacing

    function = _choose(_load(source), entry)
    check_outputs([output], sources_of(function))
    parts, isa = (
        lowered_parts(function, examples(function, types or [])),
        function._program._options.isa,
    )
    if target is Target.OPENCL:
        from hisui.opencl.report import emitted

        text = emitted(parts, function._program._options, as_ir=ir)
    elif ir:
        text = "\n".join(show(optimised(each), lambda st: classify(st).name) for each in parts)
    else:
        text = "\n".join(generate(each, isa).source for each in parts)
    if output is None:
        print(text, end="")
        return
    with replacing(output) as file:
        file.write(text.encode())


@app.command()
def build(
    source: Source,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")
    ] = Path(),
    entry: Entry = None,
    types: Types = None,
    policy: PolicyOption = Policy.AUTO,
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            metavar="NAME",
            help="Of the library, its header and its C names; by default the program's.",
        ),
    ] = None,
) -> None:
    """Make a shared library and a C header for one function and its pixel types."""
    from hisui.build import build as build_library
    from hisui.rehearsal import examples

    function = _choose(_load(source, policy), entry)
    arguments = examples(function, types or [])
    for path in build_library(function, arguments, name or source.stem, output):
        print(path)
    for parameter, port in zip(
        function._inputs, function._prepare(tuple(arguments))[0], strict=True
    ):
        if (
            not types and port.kind != "number"
        ):  # a hisui_buffer has no type that a call could check
            print(f"note: '{parameter.name}' is taken to be a {port}; -t chooses", file=sys.stderr)


def main() -> None:
    run_app(app, "hisui")
