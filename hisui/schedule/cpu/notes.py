"""A launch's schedule in words, with the user's own names, for both tools' `explain`."""

from __future__ import annotations

from collections.abc import Iterator

from hisui.analysis.facts import facts
from hisui.ir.rename import plain_name
from hisui.schedule.cpu.launches import Launch
from hisui.schedule.cpu.panels import PanelSchedule
from hisui.schedule.cpu.pipeline import LineBuffer, PipelineSchedule
from hisui.schedule.cpu.stage import StageSchedule
from hisui.schedule.cpu.vector import VectorSchedule
from hisui.schedule.notes import gather_notes


def outline(launch: Launch) -> Iterator[str]:
    """Yields a launch's title, and under it the outlines of its members and its own notes."""
    yield launch.title
    for member in launch.members:
        yield from (f"  {line}" for line in outline(member))
    yield from (f"  {note}" for note in notes(launch))


def notes(launch: Launch) -> list[str]:
    """Returns a line for each choice, without those of the launch's members."""
    if isinstance(launch, PipelineSchedule):
        return list(map(_line_note, launch.buffers))
    if isinstance(launch, PanelSchedule):
        rows = launch.transposed_rows
        shape = f"{rows} rows, transposed" if rows else "columns"
        return [f"'{plain_name(each)}' is a panel of {shape}" for each in launch.panels]
    return list(dict.fromkeys(_stage_notes(launch)))  # the channels of a pixel have one name


def _line_note(line: LineBuffer) -> str:
    buffer = line.buffer
    kind = f"{buffer.type}x{buffer.channels}" if buffer.channels > 1 else f"{buffer.type}"
    unit = "plane" if line.is_volume else "line"
    width = "" if line.scale == 1 else f", {line.scale} as wide"
    return f"'{plain_name(buffer)}' is {line.rows} {unit}(s) of {kind}{width}"


def _stage_notes(schedule: StageSchedule) -> Iterator[str]:
    pattern = schedule.pattern
    if pattern.name == "ordered":
        yield f"in order, because {pattern.reason}"
        return
    for variable, form in pattern.forms.items():
        yield f"'{plain_name(variable)}' by {form}"
    for array, form in pattern.arrays.items():
        if_large = ", or atomically if it is large" if array in schedule.tallies.shared else ""
        yield f"'{plain_name(array)}' by {form}, in a copy for each part{if_large}"
    if pattern.banded:
        yield from (
            f"'{plain_name(each)}' by add, in bands side by side" for each in pattern.banded
        )
        return
    for choice in pattern.choices:
        which = "best" if choice.test else "last"
        yield f"'{plain_name(choice.variables[0])}' keeps the {which} value"
    for window in facts(schedule.stage).windows:
        size = "x".join(map(str, window.shape)) if window.shape else "a size given at run time"
        for variable, op in window.updates:
            yield f"'{plain_name(variable)}' by {op} over a window of {size}"
    yield from gather_notes(schedule.stage)
    if pattern.uses_running_value:
        yield "two passes, as the running value is used"
    if schedule.obstacle:
        yield f"scalar, because {schedule.obstacle.value}"
    if schedule.vector:
        yield from _vector_notes(schedule.vector)


def _vector_notes(vector: VectorSchedule) -> Iterator[str]:
    body = vector.body
    unit = "samples" if body.flat.channels > 1 else "pixels"
    yield f"{vector.step} {unit} a step, in lanes of {', '.join(map(str, body.lane_bits))} bits"
    if body.flat.channels > 1:
        yield "the channels do the same, so they stay interleaved"
    for each in body.windows:
        if each.accumulator and each.refusal:
            name = plain_name(each.accumulator)
            yield f"the window of '{name}' is not split into columns, because {each.refusal.value}"
    if body.shifts:
        yield f"{len(body.shifts)} column(s) shared by neighbours"
