"""These are the commands `vsoc run` and `vsoc trace`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vsoc.cli.options import AssemblerOptions, ChipOptions
from vsoc.support.outputs import check_outputs, messages_apart_from

if TYPE_CHECKING:
    from vsoc.sim.transport import Words

_SHOWN_WORDS = 64
_SHORT_FLAGS = {"output": "-o", "define": "-D", "search": "-I"}


def _levels(text: str) -> int:
    with suppress(ValueError):
        if 0 <= (levels := int(text, 10 if text.isdigit() else 0)) <= 0xFFFF:
            return levels
    raise typer.BadParameter(f"expected an integer from 0 to 0xffff, not '{text}'")


File = Annotated[Path, typer.Argument(metavar="FILE", help="A Python script (.py), or assembler.")]
Arguments = Annotated[
    list[str] | None, typer.Argument(metavar="[ARGS]...", help="The script's own, after --.")
]


@dataclass(frozen=True)
class _Bench:
    """These options give an assembler program what a script would set up by itself."""

    scene: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For assembler: an image or a video to look at."),
    ] = None
    gpio: Annotated[
        int | None,
        typer.Option(
            parser=_levels, metavar="LEVELS", help="For assembler: the inputs, as 6 or 0x6."
        ),
    ] = None
    max_cycles: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="For assembler: give up after so many master cycles."
        ),
    ] = None


def run(
    file: File,
    arguments: Arguments = None,
    profile: Annotated[bool, typer.Option("--profile", help="Print cycles by line.")] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="For assembler: save the words, as .npy or bare."
        ),
    ] = None,
    *,
    bench: _Bench,
    chip_options: ChipOptions,
    sources: AssemblerOptions,
) -> None:
    """Run a script or an assembler program, and print what it cost on the chip.

    A script, and Python in assembler, run with your rights.
    """
    from vsoc.chip import runtime_of
    from vsoc.cli.scripts import watching

    work = _work(file, arguments, bench, chip_options, sources, output)
    with messages_apart_from([output]):
        with watching(
            lambda each: each.profile() if profile else runtime_of(each).watch.watching_pixels()
        ) as chips:
            work()
        for number, (ran, report) in enumerate(chips.that_ran(file), 1):
            if chips.are_several:
                print(f"\nchip {number}:")
            print(ran.stats)
            if report:
                print(f"\n{report}")


def trace(
    file: File,
    outputs: Annotated[
        list[Path],
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .vcd file, or a timeline as .png, .svg or .pdf; repeatable.",
        ),
    ],
    arguments: Arguments = None,
    detail: Annotated[
        bool, typer.Option("--detail", help="Also record each instruction and word.")
    ] = False,
    start: Annotated[
        int | None, typer.Option(min=0, metavar="CYCLE", help="The first master cycle to write.")
    ] = None,
    end: Annotated[
        int | None, typer.Option(min=0, metavar="CYCLE", help="The master cycle to stop before.")
    ] = None,
    *,
    bench: _Bench,
    chip_options: ChipOptions,
    sources: AssemblerOptions,
) -> None:
    """Run a script or an assembler program, and save the chip's signals or a timeline.

    If the chip faults or deadlocks, the trace up to there is saved. A script, and Python in
    assembler, run with your rights.
    """
    from vsoc.cli.scripts import keeping_used_files, watching
    from vsoc.debug.trace import check_output
    from vsoc.sim.faults import ChipError
    from vsoc.support.diagnostics import Error

    for output in outputs:
        check_output(output)
    work = _work(file, arguments, bench, chip_options, sources, None, outputs)
    failure = None
    with (
        messages_apart_from(outputs),
        keeping_used_files(outputs),
        watching(lambda each: each.trace(detail=detail)) as chips,
    ):
        try:
            work()
        except ChipError as error:
            if not chips.have_run:
                raise
            failure = error
    *_, (_, last) = chips.that_ran(file)
    for output in outputs:
        try:
            last.save(output, start=start, end=end)
        except Error as error:
            raise Error(failure.diagnostics + error.diagnostics) if failure else error from None
        cycles = f"cycles {max(start or 0, last.start):,} to {min(end or last.end, last.end):,}"
        with messages_apart_from(outputs):
            print(f"{output}: {cycles}{' of the last chip' if chips.are_several else ''}")
    if failure:
        raise failure


def _work(
    file: Path,
    arguments: list[str] | None,
    bench: _Bench,
    chip_options: ChipOptions,
    sources: AssemblerOptions,
    output: Path | None,
    traces: Sequence[Path] = (),
) -> Callable[[], None]:
    """Check the arguments, and return a function that runs the file.

    `output` takes PARDOUT's words.
    """
    from vsoc.cli.scripts import run_script

    outputs = [output] if output else traces
    check_outputs(outputs, [file, bench.scene, chip_options.config])
    if file.suffix.lower() == ".py":
        options = {"output": output} | vars(bench) | vars(chip_options) | vars(sources)
        for name in (a for a, value in options.items() if value is not None and value is not False):
            flag = _SHORT_FLAGS.get(name, f"--{name.replace('_', '-')}")
            problem = "this is for assembler; a script sets up its own chip"
            raise typer.BadParameter(problem, param_hint=flag)
        return lambda: run_script(file, arguments or [])
    if arguments:
        raise typer.BadParameter("only a script takes arguments", param_hint="ARGS")
    config, assembler = chip_options.chip_config(), sources.assembler(any_namespace=False)

    def run_assembler() -> None:
        from vsoc.chip import VSoC
        from vsoc.isa.program import for_the_chip
        from vsoc.sim.scene import TEST_CHART
        from vsoc.support.files import read_text

        source = read_text(file)
        program = for_the_chip(source, assembler.assemble(source, str(file)))
        check_outputs(outputs, assembler.sources.paths())
        chip = VSoC(bench.scene or TEST_CHART, config=config)
        chip.max_cycles, chip.gpio_in = bench.max_cycles or chip.max_cycles, bench.gpio or 0
        chip.program(program)
        _show(chip.run(), chip.gpio_out, output)

    return run_assembler


def _show(words: Words, gpio: int, output: Path | None) -> None:
    """Save the words from PARDOUT, or print the first few, and print the GPIO outputs."""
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
        shown = [*map(str, words[:_SHOWN_WORDS])]
        if len(words) > _SHOWN_WORDS:
            shown.append("...")
        print(f"{len(words):,} word(s) from PARDOUT{':' if shown else ''}", *shown)
    if gpio:
        print(f"GPIO outputs: {gpio:#06x}")
