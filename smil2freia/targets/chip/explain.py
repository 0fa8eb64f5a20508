"""Puts the cut into words, and measures what a frame costs with it and without."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from smil2freia.ir.kernels import plain_name
from smil2freia.ir.statements import Apply, walk
from smil2freia.targets.chip.columns import DoesNotFit
from smil2freia.targets.chip.cut import Decision
from smil2freia.targets.chip.runtime import raw_skeleton, show
from smil2freia.targets.chip.scene import FRAME
from smil2freia.targets.chip.schedule import ChipSchedule
from smil2freia.targets.chip.skeleton import Skeleton
from vsoc import Error, VSoC
from vsoc.support.images import read_image

_WIDTH = 100


def _wrapped(line: str) -> str:
    return textwrap.fill(line, _WIDTH, subsequent_indent="      ")


def _reasons(decision: Decision) -> Iterator[str]:
    ends = Counter((plain_name(node.op), reason) for node, reason in decision.beyond.items())
    for (name, reason), count in ends.items():
        yield f"  not {count} x {name}: {reason}" if count > 1 else f"  not {name}: {reason}"
    for skeleton, reason in decision.refused:
        yield f"  not {skeleton.kernel.summary()} ({skeleton.bits} bit(s) a pixel): {reason}"
    if decision.kernel.inputs[0] in decision.kernel.outputs:
        yield "  no other image that the chip can make is all that the host needs"
    else:
        yield "  of the cuts that fit, this one sends the fewest bytes and leaves the host least"


def _costs(schedule: ChipSchedule, skeleton: Skeleton, scene: Path | None) -> Iterator[str]:
    """Simulate a frame with the cut and a raw one, and yield the lines of their table."""
    config = schedule.split.config
    chip, shape = VSoC(config=config, max_cycles=2**40), (config.rows, config.columns)
    depth = 8
    if scene:
        pixels = read_image(scene).pixels
        if pixels.ndim != 2:
            raise Error(f"'{scene}' is in colour, and a script reads only grey images")
        show(chip, pixels)
        shape, depth = (len(pixels), len(pixels[0])), 16 if pixels.dtype == "uint16" else 8
    numbers = ", with 128 for each number" if skeleton.kernel.parameters else ""
    yield f"A frame of {scene or 'the test chart'}, {shape[1]}x{shape[0]} at {depth} bits{numbers}:"
    raw = {"raw image": raw_skeleton(depth, config)}
    try:
        cut = Skeleton(skeleton.kernel, depth, config)
        _ = cut.program
        rivals = {"this cut": cut, **raw}
    except DoesNotFit as error:
        yield _wrapped(f"  the cut does not fit at this depth, so the host computes it: {error}")
        rivals = raw
    yield f"{'':12}{'bytes':>12}{'cycles':>12}{'frames/s':>12}{'uJ':>10}"
    for title, each in rivals.items():
        before = chip.stats
        each.take(chip, shape)
        cost = chip.stats - before
        yield (
            f"{title:12}{cost.bytes_out:12,}{cost.cycles:12,}{cost.frame_rate:12,.1f}"
            f"{cost.energy * 1e6:10,.1f}"
        )


def explain_cut(schedule: ChipSchedule, scene: Path | None) -> str:
    calls = (each for function in schedule.program.functions for each in walk(function.body))
    is_raw = any(isinstance(each, Apply) and each.function == FRAME for each in calls)
    if not is_raw and not schedule.kernels[1:]:
        return "The chip has nothing to do: the script needs the pixels of no file."
    skeleton = schedule.skeleton()
    sent = skeleton.output
    if measures := len(skeleton.kernel.measures):
        sent += f", and {measures} measure(s)"
    lines = [
        f"On the chip: {skeleton.kernel.summary() or 'no operator'}",
        f"  sends {sent}",
        "Why the cut is there:",
    ]
    decisions = [each for each in schedule.split.decisions if each.kernel == skeleton.kernel]
    lines += (
        _reasons(decisions[0])
        if decisions
        else ["  the optimiser is off, or the image has two names"]
    )
    return "\n".join([*map(_wrapped, lines), "", *_costs(schedule, skeleton, scene)])
