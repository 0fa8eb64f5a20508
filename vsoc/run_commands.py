"""`vsoc run` and `vsoc trace`. They import the simulator only when they run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from vsoc.command_options import (
    Config,
    Defines,
    NoPython,
    Search,
    Sizes,
    config_of,
    keep_sources,
    pairs_of,
)
from vsoc.support.diagnostics import Error

if TYPE_CHECKING:
    from vsoc.sim.transport import Words

_SHOWN_WORDS = 64


def _levels(text: str) -> int:
    with suppress(ValueError):
        if 0 <= (levels := int(text, 10 if text.isdigit() else 0)) <= 0xFFFF:
            return levels
    raise typer.BadParameter(f"expected an integer from 0 to 0xffff, not '{text}'")


File = Annotated[Path, typer.Argument(metavar="FILE", help="A Python script (.py), or assembler.")]
Arguments = Annotated[
    list[str] | None, typer.Argument(metavar="[ARGS]...", help="The script's own, after --.")
]
Scene = Annotated[Path | None, typer.Option(help="For assembler: an image or a video to look at.")]
Gpio = Annotated[
    int | None,
    typer.Option(parser=_levels, metavar="LEVELS", help="For assembler: the inputs, as 6 or 0x6."),
]
MaxCycles = Annotated[
    int | None, typer.Option(min=1, help="For assembler: give up after so many cycles.")
]


class _Setup(NamedTuple):
    """For assembler, what a script would set up by itself."""

    scene: Path | None
    config: Path | None
    chip: list[str] | None
    gpio: int | None
    max_cycles: int | None
    define: list[str] | None
    search: list[Path] | None
    no_python: bool


_SETUP_OPTIONS = "--scene --config --chip --gpio --max-cycles -D -I --no-python"


def run(
    file: File,
    arguments: Arguments = None,
    profile: Annotated[bool, typer.Option("--profile", help="Print cycles by line.")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="For assembler: save the words, as .npy or bare."),
    ] = None,
    scene: Scene = None,
    config: Config = None,
    chip: Sizes = None,
    gpio: Gpio = None,
    max_cycles: MaxCycles = None,
    define: Defines = None,
    search: Search = None,
    no_python: NoPython = False,
) -> None:
    """Run a script or an assembler program, and print what it cost on the chip.

    A script, and Python in assembler, run with your rights.
    """
    from vsoc.running import watching

    setup = _Setup(scene, config, chip, gpio, max_cycles, define, search, no_python)
    work = _work(file, arguments, setup, output)
    with watching(lambda each: each.profile() if profile else each._watch.closely()) as chips:
        work()
    for number, (ran, report) in enumerate(chips.that_ran(file), 1):
        print(*[f"\nchip {number}:"] * chips.are_several, ran.stats, sep="\n")
        if report:
            print(f"\n{report}")


def trace(
    file: File,
    outputs: Annotated[
        list[Path],
        typer.Option(
            "--output", "-o", help="A .vcd file, or a timeline as .png, .svg or .pdf; repeatable."
        ),
    ],
    arguments: Arguments = None,
    detail: Annotated[
        bool, typer.Option("--detail", help="Also record each instruction and word.")
    ] = False,
    start: Annotated[int | None, typer.Option(min=0, help="The first cycle to write.")] = None,
    end: Annotated[int | None, typer.Option(min=0, help="The cycle to stop before.")] = None,
    scene: Scene = None,
    config: Config = None,
    chip: Sizes = None,
    gpio: Gpio = None,
    max_cycles: MaxCycles = None,
    define: Defines = None,
    search: Search = None,
    no_python: NoPython = False,
) -> None:
    """Run a script or an assembler program, and save the chip's signals or a timeline.

    If the chip faults or deadlocks, the trace up to there is saved. A script, and Python in
    assembler, run with your rights.
    """
    from vsoc.debug.trace import check_output
    from vsoc.running import watching
    from vsoc.sim.faults import ChipError

    for output in outputs:
        check_output(output)
        _check_place(output, file, scene, config)
    setup = _Setup(scene, config, chip, gpio, max_cycles, define, search, no_python)
    work = _work(file, arguments, setup, None, outputs)
    failure = None
    with watching(lambda each: each.trace(detail=detail)) as chips:
        try:
            work()
        except ChipError as error:
            if not chips.have_run:
                raise
            failure = error
    *_, (_, last) = chips.that_ran(file)
    for output in outputs:
        last.save(output, start, end)
        cycles = f"cycles {max(start or 0, last.start):,} to {min(end or last.end, last.end):,}"
        print(f"{output}: {cycles}{' of the last chip' * chips.are_several}")
    if failure:
        raise failure


def _check_place(output: Path, *inputs: Path | None) -> None:
    if not output.parent.is_dir():
        raise Error(f"cannot write '{output}': there is no folder '{output.parent}'")
    if any(each and each.resolve() == output.resolve() for each in inputs):
        raise Error(f"the output would overwrite '{output}'", hint="choose another with -o")


def _work(
    file: Path,
    arguments: list[str] | None,
    setup: _Setup,
    output: Path | None,
    traces: Sequence[Path] = (),
) -> Callable[[], None]:
    from vsoc.running import run_script

    if file.suffix == ".py":
        options = [("-o", output), *zip(_SETUP_OPTIONS.split(), setup, strict=True)]
        for name in (name for name, value in options if value is not None and value is not False):
            problem = "this is for assembler; a script sets up its own chip"
            raise typer.BadParameter(problem, param_hint=name)
        return lambda: run_script(file, arguments or [])
    if arguments:
        raise typer.BadParameter("only a script takes arguments", param_hint="ARGS")
    if output:
        _check_place(output, file, setup.scene, setup.config)
    config, defines = config_of(setup.config, setup.chip), pairs_of(setup.define, "-D")

    def run_assembler() -> None:
        from vsoc.chip import VSoC
        from vsoc.isa.program import for_the_chip, new_assembler
        from vsoc.support.files import read_text

        source, search = read_text(file), setup.search or ()
        assembler = new_assembler(defines=defines, search=search, python=not setup.no_python)
        program = for_the_chip(source, assembler.assemble(source, str(file)))
        keep_sources(assembler, [output] if output else [*traces])
        chip = VSoC(setup.scene, config=config)
        chip.max_cycles, chip.gpio_in = setup.max_cycles or chip.max_cycles, setup.gpio or 0
        chip.program(program)
        _show(chip.run(), chip.gpio_out, output)

    return run_assembler


def _show(words: Words, gpio: int, output: Path | None) -> None:
    import numpy as np

    from vsoc.support.files import replacing

    if output:
        with replacing(output) as file:
            if output.suffix.lower() == ".npy":
                np.save(file, words)
            else:
                file.write(words.astype("<u2").tobytes())
        print(f"{output}: {len(words):,} word(s)")
    else:
        shown = [*map(str, words[:_SHOWN_WORDS]), *["..."] * (len(words) > _SHOWN_WORDS)]
        print(f"{len(words):,} word(s) from PARDOUT{':' * bool(shown)}", *shown)
    if gpio:
        print(f"GPIO outputs: {gpio:#06x}")
