"""The `hisui` command. Each subcommand imports what it needs, so that `--help` is quick."""

from __future__ import annotations

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hisui.driver.target import DEFAULT_TARGET, TARGETS
from vsoc.support.command import new_app, run_app
from vsoc.support.outputs import check_outputs, messages_apart_from

if TYPE_CHECKING:
    from hisui.driver.definition import Definition

app = new_app("Compile and run programs in the Hisui image and video language.")


class Policy(StrEnum):
    AUTO = "auto"
    PAPER = "paper"


class Order(StrEnum):
    RGB = "rgb"
    BGR = "bgr"


Target = StrEnum("Target", list(TARGETS))  # type: ignore[misc]
_DEFAULT_TARGET = Target(DEFAULT_TARGET)

Source = Annotated[Path, typer.Argument(metavar="PROG.hsi", help="The program.")]
Inputs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="INPUT...",
        help="For each input: an image, a TIFF stack, a video, a folder or pattern of images, "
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
        help="For each image, volume or array input, as in uint8x3, float32 or int32[]. "
        "By default the first that suits, from uint8x3 on.",
    ),
]
Values = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="NAME=VALUE", help="Give an input by its name, such as a const one."
    ),
]
PolicyOption = Annotated[
    Policy,
    typer.Option(
        help="Who chooses fusion, threads and blocking: our cost model, or the paper's rules."
    ),
]
TargetOption = Annotated[Target, typer.Option(help="Where it runs.")]
OrderOption = Annotated[
    Order,
    typer.Option(help="Of the colours in .npy files, pixel values and a library's buffers."),
]
_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}


def _load(
    source: Path,
    policy: Policy = Policy.AUTO,
    threads: int | None = None,
    target: Target = _DEFAULT_TARGET,
    order: Order = Order.RGB,
) -> dict[str, Definition]:
    from hisui.driver.definition import Settings, define
    from vsoc.support.files import read_text

    settings = Settings(threads, policy=policy.value, target=target.value, order=order.value)
    return define(read_text(source), str(source), settings)


def _choose(program: dict[str, Definition], entry: str | None) -> Definition:
    """Return the function of `--entry`, or else main or the only one."""
    from hisui.errors import unknown_function

    names = list(program)
    if entry is None and "main" not in names and len(names) != 1:
        raise typer.BadParameter(
            f"the program has no main; it has {', '.join(names) or 'no functions'}",
            param_hint="--entry",
        )
    name = entry or ("main" if "main" in names else names[0])
    if name not in program:
        raise unknown_function(name, names)
    return program[name]


def _values(definition: Definition, settings: list[str] | None) -> dict[str, Any]:
    if not settings:
        return {}
    from hisui.cli.files import read_settings

    return read_settings(definition, settings)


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
            help="A file for each image, volume, array or stream output, in order. The rest are "
            "printed. For many inputs: a folder, or a name with {} for the input's.",
        ),
    ] = None,
    entry: Entry = None,
    values: Values = None,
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
    target: TargetOption = _DEFAULT_TARGET,
    order: OrderOption = Order.RGB,
) -> None:
    """Run a function on files. An image input that is a folder or pattern runs it on each."""
    from hisui.cli.batch.jobs import is_batch
    from hisui.cli.files import run_on_files
    from hisui.cli.settings import all_inputs, named_inputs

    definition = _choose(_load(source, policy, threads, target, order), entry)
    named, paths = named_inputs(definition.signature, values or []), output or []
    texts = all_inputs(definition.signature, inputs or [], named)
    with messages_apart_from(paths):
        if is_batch(definition, texts, paths, is_asked=resume or scheduler is not None):
            from hisui.cli.batch.running import run_batch

            run_batch(definition, texts, paths, resume=resume, scheduler=scheduler)
        elif definition.has_lists:
            from hisui.cli.lists import run_with_lists

            run_with_lists(definition, texts, paths)
        else:
            run_on_files(definition, texts, paths)


@app.command()
def check(source: Source, entry: Entry = None, values: Values = None, types: Types = None) -> None:
    """Look for mistakes in every function, or in one."""
    from hisui.driver.specialise import check_function

    program = _load(source)
    for definition in [_choose(program, entry)] if entry or types or values else program.values():
        if all(each.type != "box" for each in definition.inputs):  # those are checked where called
            check_function(definition, types or [], _values(definition, values))
    print(f"{source}: ok")


@app.command(context_settings=_NEGATIVE_NUMBERS)
def explain(
    source: Source,
    inputs: Inputs = None,
    entry: Entry = None,
    values: Values = None,
    types: Types = None,
    policy: PolicyOption = Policy.AUTO,
    target: TargetOption = _DEFAULT_TARGET,
    order: OrderOption = Order.RGB,
) -> None:
    """Tell how each block runs, and why."""
    from hisui.cli.files import read_inputs, value_of
    from hisui.cli.lists import with_item_files
    from hisui.cli.settings import all_inputs, named_inputs
    from hisui.driver.specialise import example_arguments
    from hisui.run import calls

    definition = _choose(_load(source, policy, target=target, order=order), entry)
    if inputs:
        named = named_inputs(definition.signature, values or [])
        texts = all_inputs(definition.signature, inputs, named)
        if definition.has_lists:
            definition, texts = with_item_files(definition, texts)
        arguments = read_inputs(definition, texts)
    else:
        arguments = example_arguments(definition, types or [], _values(definition, values))
    print(calls.explain(definition, list(map(value_of, arguments))))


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
    values: Values = None,
    types: Types = None,
    ir: Annotated[bool, typer.Option("--ir", help="The optimised IR, not C++.")] = False,
    passes: Annotated[
        bool,
        typer.Option("--passes", help="First the IR after each pass, with its choices."),
    ] = False,
    target: TargetOption = _DEFAULT_TARGET,
    order: OrderOption = Order.RGB,
) -> None:
    """Show the generated code: C++, or OpenCL kernels."""
    from hisui.driver.passes import with_passes
    from hisui.driver.specialise import example_arguments, lower_for_arguments, stream_graph
    from hisui.ir.streams import show_graph
    from vsoc.support.files import replacing

    definition = _choose(_load(source, target=target, order=order), entry)
    check_outputs([output], definition.sources.paths)
    parts = lower_for_arguments(
        definition, example_arguments(definition, types or [], _values(definition, values))
    )

    def generated() -> str:
        return definition.target.emit(definition.target.schedule(parts), as_ir=ir)

    text = with_passes(generated) if passes else generated()
    if ir and definition.has_streams:
        text = f"{show_graph(stream_graph(definition))}\n{text}"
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
    values: Values = None,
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
    target: TargetOption = _DEFAULT_TARGET,
    order: OrderOption = Order.RGB,
) -> None:
    """Make a shared library and a C header for one function and its pixel types."""
    from hisui.driver.lists import without_lists
    from hisui.driver.specialise import example_arguments
    from hisui.errors import ArgumentError
    from hisui.signature import NUMBER_TYPES
    from vsoc.support.files import write_together

    definition = _choose(_load(source, policy, target=target, order=order), entry)
    given = _values(definition, values)
    arguments = example_arguments(definition, types or [], given)
    if definition.has_streams:
        problem = f"{definition.name} works on streams, which a C library cannot"
        raise ArgumentError(problem, hint="build the function that handles one frame")
    for each in definition.inputs:
        if each.type in NUMBER_TYPES and not each.is_const and each.name in given:
            hint = f"declare it (const {each.type}) to fix its value"
            raise ArgumentError(
                f"'{each.name}' is an argument of the C function", each.span, hint=hint
            )
    definition, items = without_lists(definition, arguments)
    ports, _ = definition.prepare(items)
    lowered = definition.lower(ports)
    makers = definition.target.build(lowered, definition.signature, ports, name or source.stem)
    paths = {output / file_name: make for file_name, make in makers.items()}
    check_outputs(list(paths), definition.sources.paths, makes_folders=True)
    write_together(output, {path: make() for path, make in paths.items()})
    print(*paths, sep="\n")
    for parameter, port in zip(definition.inputs, ports, strict=True):
        # A call cannot check a hisui_buffer's type.
        if not types and port.kind != "number" and not port.value:
            print(f"note: '{parameter.name}' is taken to be a {port}; -t chooses", file=sys.stderr)


def main() -> None:
    run_app(app, "hisui")
