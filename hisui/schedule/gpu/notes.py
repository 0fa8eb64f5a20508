"""A GPU schedule in words, with the user's own names, for both tools' `explain`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT
from hisui.ir.printer import titled
from hisui.ir.rename import plain_name
from hisui.schedule.gpu.host import HostLoop, HostPart, Refused
from hisui.schedule.gpu.kernels import Control, KernelSchedule, WorkGroup
from hisui.schedule.gpu.launches import GpuSchedule, Launch
from hisui.schedule.gpu.profile import Contraction, Profile
from hisui.schedule.gpu.tiles import Tiling
from hisui.schedule.notes import gather_notes


def outline(schedule: GpuSchedule) -> Iterator[str]:
    """Yield what runs where, in the order of the program, and under each launch its choices."""
    for each in s.walk(schedule.program):
        if isinstance(each, HostPart):
            yield from _host_lines(each)
        elif isinstance(each, s.TreeSum):
            yield f"a sum of reals: on the device, by {schedule.sums[each.terms.type].name}"
        elif isinstance(each, Launch):
            yield _title(each)
            yield from (f"  {note}" for note in _launch_notes(each))


def device_notes(profile: Profile) -> Iterator[str]:
    """Yield what a device lacks, and what is done about that."""
    lacks = "the device lacks"
    if profile.contraction is Contraction.ALWAYS:
        yield f"{lacks} unfused multiplication: blocks with products of reals run on the host"
    elif profile.contraction is Contraction.UNLESS_STORED:
        yield f"{lacks} unfused multiplication: each product of reals is stored first"
    if not profile.has_doubles:
        yield f"{lacks} doubles: blocks with them run on the host"
    if not profile.divides_exactly:
        remedy = (
            "it is done in doubles" if profile.has_doubles else "blocks with it run on the host"
        )
        yield f"{lacks} correctly rounded division and sqrt: {remedy}"
    if not profile.keeps_subnormals:
        yield f"{lacks} subnormal floats: blocks with floats run on the host"
    if not profile.has_long_atomics:
        yield f"{lacks} 64-bit atomics: histograms of longs run on the host"


def _host_lines(part: HostPart) -> Iterator[str]:
    for cause in part.causes:
        if isinstance(cause, HostLoop):
            span = cause.loop.span if isinstance(cause.loop, s.For) else None
            yield titled([span.line] if span else [], "a loop, in order on the host")
            yield from (f"  {_refusal_line(each)}" for each in cause.refused)
        else:
            yield _refusal_line(cause)


def _refusal_line(refused: Refused) -> str:
    statement, text = refused.statement, f"on the host, because {refused.refusal}"
    if isinstance(statement, s.Stage):
        return titled(statement.lines, text)
    return f"a sum of reals: {text}"


def _title(launch: Launch) -> str:
    stages, names = launch.stages, " and ".join(each.name for each in launch.kernels)
    what = f"{len(stages)} stages" if launch.first.tiling else facts(stages[0]).pattern.name
    lines = (line for each in stages for line in each.lines)
    return titled(lines, f"{what} on the device, by {names}")


def _launch_notes(launch: Launch) -> Iterator[str]:
    kernel = launch.kernels[-1]
    yield _work_group_note(kernel.work_group)
    if kernel.tiling:
        yield from _tiling_notes(kernel.tiling)
    if any(each.interior for each in kernel.stages):
        yield "the interior runs without border code"
    for stage in launch.stages:
        yield from _recurrence_notes(stage, kernel)
        yield from gather_notes(stage)
    if Control.TABLES in kernel.controls:
        yield "some tables are in global memory, as constant memory is full"
    if launch.second:
        yield "two passes, as each unit needs the running value"
    if Control.FAILED in kernel.controls:
        yield "the host waits for it, as a check may fail or a loop go on for too long"


def _work_group_note(work_group: WorkGroup) -> str:
    group, tile = f"a work-group of {work_group.items} item(s)", work_group.tile
    if tile is None:
        return f"each item takes a run of units in order, in {group}"
    if MAX_EXTENT in tile:
        return f"{group} takes {min(tile)} lines side by side"
    return f"{group} takes tiles of {'x'.join(map(str, tile))}"


def _tiling_notes(tiling: Tiling) -> Iterator[str]:
    counts = Counter(map(plain_name, tiling.producers))
    names = (f"{count} x '{name}'" if count > 1 else f"'{name}'" for name, count in counts.items())
    yield f"{', '.join(names)} in {tiling.local_bytes / 1e3:.1f} kB of local memory"
    yield f"the tiles' overlap adds {tiling.work - 1:.0%} to the work"


def _recurrence_notes(stage: s.Stage, kernel: KernelSchedule) -> Iterator[str]:
    pattern = facts(stage).pattern
    for variable, form in pattern.forms.items():
        yield f"'{plain_name(variable)}' by {form}, in a tree"
    for choice in pattern.choices:
        which = "best" if choice.test else "last"
        yield f"'{plain_name(choice.variables[0])}' keeps the {which} value, in a tree"
    for array in pattern.arrays:
        if histogram := kernel.histograms.get(array):
            where = f"in local memory if it has at most {histogram.bins} elements"
            yield f"'{plain_name(array)}' by {histogram.op}, atomically, and {where}"
        else:
            yield f"'{plain_name(array)}' grows in order"
    for name in dict.fromkeys(map(plain_name, pattern.banded)):
        yield f"'{name}' by add, in bands side by side"
