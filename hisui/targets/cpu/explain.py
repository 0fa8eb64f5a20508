"""Puts a CPU schedule into words: its launches, its fusion and its traffic to memory.

It reads the schedule and decides nothing. Only the threads and the strips come from elsewhere: the
runtime chooses them for each call's sizes, so it is asked what it would choose.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from hisui import _core
from hisui.analysis.sizes import known_inputs, stage_sizes
from hisui.ir import statements as s
from hisui.ir.exprs import DEPTH, HEIGHT, WIDTH
from hisui.options import Options
from hisui.schedule.cpu.launches import CpuSchedule, Launch
from hisui.schedule.cpu.notes import outline
from hisui.schedule.notes import fusion_notes, width_notes


def describe(schedule: CpuSchedule, arguments: Sequence[Any], options: Options) -> Iterator[str]:
    """Yield the lines of the explanation, for the sizes that these arguments give."""
    sizes = stage_sizes(schedule.function, known_inputs(schedule.function, arguments))
    total, left_out = 0, ""
    for statement, launch in schedule.launches.items():
        yield from outline(launch)
        if launch.workload is None:
            continue
        stages = [each for each in s.walk([statement]) if isinstance(each, s.Stage)]
        size = sizes.get(stages[-1])
        is_row = launch.bounds[3].equals(1)
        if size is None and not is_row:
            left_out = ", except those whose size is known only then"
        if size is None or is_row:
            yield "  split between threads when it is long enough"
            continue
        yield from (f"  {line}" for line in _at_run_time(launch, size, stages, options))
        total += math.prod(size) * launch.workload.bytes
    yield from width_notes(schedule.function)
    if options.policy != "paper":
        yield from fusion_notes(schedule)
    if total:
        yield f"memory traffic: {_amount(total)}, with each group run once{left_out}"


def _amount(size: float) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


def _at_run_time(
    launch: Launch, size: tuple[int, ...], stages: Sequence[s.Stage], options: Options
) -> Iterator[str]:
    """Yield how the runtime would cut a launch of this size."""
    width, height, workload = size[WIDTH], math.prod(size[HEIGHT:]), launch.workload
    assert workload is not None
    is_along_z = any(each.order.axis == DEPTH for each in stages)
    run_rows = size[DEPTH if is_along_z else HEIGHT] if workload.run_rows else 0
    traits = workload._asdict() | {"run_rows": run_rows}
    plan = _core.plan(width, height, traits, options.native(), _core.topology())
    cycles = f"{workload.cycles:g} cycles and " if workload.cycles else ""
    why = f"for about {cycles}{workload.bytes} bytes a unit"
    why = "by the paper's rule" if options.policy == "paper" else why
    pinned = ", pinned" if plan["pin"] else ""
    yield (
        f"over {'x'.join(map(str, size))} units: {plan['threads']} thread(s){pinned}, "
        f"{plan['parts']} part(s), {why}"
    )
    if workload.line_bytes:
        strip, rows = plan["strip_width"] or width, plan["batch_rows"]
        batch_bytes = (rows - 1) * workload.batch_bytes
        held = strip * (workload.line_bytes * run_rows or workload.line_bytes + batch_bytes)
        cut = f"blocked into strips {strip} wide" if plan["strip_width"] else "whole rows"
        yield f"{cut}, {rows} row(s) at a time: {_amount(held)} of lines for each thread"
    elif workload.panel_bytes:
        units = width * workload.panel_rows or (run_rows or height) * min(
            plan["block_width"], width
        )
        yield f"{_amount(units * workload.panel_bytes)} of panels for each thread"
    elif plan["block_width"]:
        yield f"blocked into strips {plan['block_width']} wide, to keep its rows in the cache"
    elif launch.kind == "stencil":
        fitting = "the image" if options.policy == "paper" else "its window"
        yield f"not blocked, as {fitting} fits in the cache"
    traffic = _amount(width * height * workload.bytes)
    yield f"moves {traffic} to and from memory, counting a pixel of each image for a unit"
