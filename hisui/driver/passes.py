"""The compiler's passes, in their order, and the driver that runs them.

With HISUI_VERIFY=1 in the environment, as in the tests, the IR is verified after each pass.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import replace
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

from hisui.ir import statements as s
from hisui.ir.exprs import is_volume
from hisui.ir.folded import Folded
from hisui.ir.rename import Namer
from hisui.loops.cpu.lower import lower_to_loops
from hisui.loops.cpu.vectorise.rows import vectorise_loops
from hisui.loops.guards import guard_operations
from hisui.loops.scalar import add_polls, expand_scatters, expand_windows, legalise_operations
from hisui.loops.stores import name_stored_values
from hisui.loops.unroll import unroll_loops
from hisui.passes.channel_loops import unroll_channel_loops
from hisui.passes.gathers import find_gathers
from hisui.passes.halves import halves_to_bits
from hisui.passes.liveness import place_outputs, release_buffers, remove_dead_code
from hisui.passes.reductions import loops_to_stages, name_extremes
from hisui.passes.values import name_values, unroll_stage_loops
from hisui.passes.windows import find_windows
from hisui.schedule.checks import hoist_checks
from hisui.schedule.costs import Caches
from hisui.schedule.cpu.launches import CpuSchedule, outermost, schedule_launches
from hisui.schedule.decisions import Scheduler
from hisui.schedule.merge import merge_stages
from hisui.schedule.panels import form_panels
from hisui.schedule.pipelines import form_pipelines
from hisui.schedule.ranges import propagate_ranges
from hisui.schedule.recompute import recompute_cheap_maps
from hisui.schedule.schedule import Schedule
from hisui.schedule.separable import inline_separable_stencils
from hisui.schedule.widths import choose_widths

if TYPE_CHECKING:  # the GPU's modules are imported only when it is the target
    from hisui.schedule.gpu.launches import GpuSchedule
    from hisui.schedule.gpu.profile import Profile
    from hisui.schedule.gpu.tables import Tables


class Pass(NamedTuple):
    name: str
    run: Callable[[Schedule], Schedule]


def on_function(rewrite: Callable[..., s.Function], **settings: Any) -> Pass:
    """Make a pass of a rewrite that records no decisions. It gets the function and the settings."""

    def run(old: Schedule) -> Schedule:
        return replace(old, function=rewrite(old.function, **settings))

    return Pass(rewrite.__name__, run)


def on_stages(change: Callable[..., s.Body], letter: str, **settings: Any) -> Pass:
    """Make a pass that calls `change` on each body with stages, and then removes dead code.

    `change` gets the body, a Scheduler and the settings. The letter marks the names that it makes.
    """

    def run(old: Schedule) -> Schedule:
        scheduler = Scheduler(Namer(letter), list(old.decisions))

        def visit(body: s.Body) -> s.Body:
            body = tuple(
                each if isinstance(each, s.Stage | s.Group) else s.with_bodies(each, visit)
                for each in body
            )
            has_stages = any(isinstance(each, s.Stage) for each in body)
            return change(body, scheduler, **settings) if has_stages else body

        function = remove_dead_code(replace(old.function, body=visit(old.function.body)))
        return replace(old, function=function, decisions=tuple(scheduler.decisions))

    return Pass(change.__name__, run)


def split_real_scatters(function: s.Function) -> s.Function:
    """Run the pass of this name, which is imported only for a function that needs it."""
    scatters = (each for each in s.walk(function.body) if isinstance(each, s.Scatter))
    if not any(each.buffer.type.is_real for each in scatters):
        return function
    from hisui.passes import real_scatters

    return real_scatters.split_real_scatters(function)


def fold_volumes(function: s.Function, *, scans_as_loops: bool = False) -> Folded:
    """Run the pass of this name, if the function needs it. It comes last, after FINISH."""
    if not any(map(is_volume, (*function.inputs, *s.written_in(function.body)))):
        return Folded(function, {})
    from hisui.passes import fold

    folded = fold.fold_volumes(function, scans_as_loops=scans_as_loops)
    _inspect("fold_volumes", None, Schedule(folded.function, ()), STAGE_IR)
    return folded


# ---- The list ----

ANALYSE = (
    on_function(halves_to_bits),  # first: no other pass knows float16
    on_function(unroll_channel_loops),  # early, so that the others see plain variables
    on_function(name_extremes),
    on_function(loops_to_stages),
    on_function(remove_dead_code),  # after stages exist: it finds what each carries between units
    on_function(choose_widths),  # before any pass that looks at the form of an index
)
INLINE_SEPARABLE = on_stages(inline_separable_stencils, "i")
"""It pays only where neighbouring lanes share their work, as on the CPU."""
FIND_GATHERS = on_function(find_gathers)
"""From here on the driver repeats it after each pass, which keeps the marks true."""
MERGE = (
    on_function(unroll_stage_loops),
    on_function(name_values),
    on_function(remove_dead_code),
    FIND_GATHERS,  # after name_values, which spells out the indices
    on_function(find_windows),  # before the choices that count taps
    on_stages(hoist_checks, "c"),  # first: a stage that may fail must run whole, and in its turn
    on_stages(recompute_cheap_maps, "r"),  # before merging ties a map to one of its readers
    INLINE_SEPARABLE,
    on_stages(merge_stages, "m"),
    on_stages(propagate_ranges, "b"),  # after merging, which leaves fewer stages to look into
)
FINISH = (
    on_function(split_real_scatters),  # after fusion, which would take its bands for a scan
    on_function(release_buffers),
    on_function(place_outputs),  # last: it follows the copies that are left
)
LOOP_PASSES = (
    on_function(expand_windows),
    on_function(unroll_loops),
    on_function(expand_scatters),  # after unrolling, which chooses the copy of an array for each
    on_function(legalise_operations),
    on_function(add_polls),
    on_function(vectorise_loops),  # after those: what it adds is legal and polls already
    on_function(name_stored_values),  # after all passes that make stores
    on_function(guard_operations),  # last: a guarded operation does not fold
)


def schedule_for_cpu(
    function: s.Function, vector_bytes: int, caches: Caches | None = None, fuse: bool = True
) -> CpuSchedule:
    """Make every choice about how a function runs on a CPU. This generates no code."""
    group = (
        on_stages(form_panels, "p"),  # first: a pipeline would take the blocks next to a scan
        on_stages(form_pipelines, "l", caches=caches or Caches()),
    )
    fusion = (*MERGE, *group) if fuse else (FIND_GATHERS,)
    stages = run_passes(function, (*ANALYSE, *fusion, *FINISH))
    folded = fold_volumes(stages.function)
    launches = schedule_launches(stages.function, folded, vector_bytes)
    if _listing.get() is not None:
        from hisui.schedule.cpu.notes import outline

        _list_launches(line for each in launches.values() for line in outline(each))
    return CpuSchedule(stages.function, stages.decisions, vector_bytes, launches, folded.function)


def lower_for_cpu(schedule: CpuSchedule) -> s.Function:
    """Carry out a schedule, and return the loop IR that is left to print."""
    launches = zip(outermost(schedule.folded.body), schedule.launches.values(), strict=True)
    function = lower_to_loops(schedule.folded, dict(launches))
    return run_passes(function, LOOP_PASSES, LOOP_IR, origin="lower_to_loops").function


def schedule_for_gpu(
    function: s.Function, profile: Profile, prefix: str = "kernel", tables: Tables | None = None
) -> GpuSchedule:
    """Make every choice about how a function runs on a GPU. This generates no code.

    The kernels' names begin with `prefix`. `tables` are those that their program has already.
    """
    from hisui.schedule.gpu import fusion, launches, notes, variables

    passes = (
        *ANALYSE,
        *(each for each in MERGE if each is not INLINE_SEPARABLE),
        on_function(variables.remove_private_copies),  # they would keep a stage on the host
        on_stages(fusion.form_tile_groups, "t", profile=profile),
        *FINISH,
    )
    fused = run_passes(function, passes)
    # A GPU needs more lines than one row of a volume has. A CPU's driver wants the rows whole.
    folded = fold_volumes(fused.function, scans_as_loops=profile.items > 1)
    schedule = launches.schedule_launches(fused, folded.function, profile, prefix, tables or {})
    _list_launches(notes.outline(schedule))
    return schedule


def lower_for_gpu(schedule: GpuSchedule) -> s.Function:
    """Carry out a schedule, and return the loop IR of the device's program."""
    from hisui.loops.gpu.guards import guard_for_device
    from hisui.loops.gpu.lower import lower_to_kernels
    from hisui.loops.gpu.passes import expand_checks, legalise_without_doubles, limit_loops

    passes = (
        *map(on_function, (expand_checks, limit_loops, legalise_without_doubles)),
        on_function(name_stored_values),
        on_function(guard_for_device, profile=schedule.profile),
    )
    return run_passes(lower_to_kernels(schedule), passes, LOOP_IR, "lower_to_kernels").function


# ---- The driver ----


class Dialect(Enum):
    STAGES = auto()
    LOOPS = auto()


STAGE_IR, LOOP_IR = Dialect
_listing: ContextVar[list[str] | None] = ContextVar("listing", default=None)


def run_passes(
    function: s.Function,
    passes: Iterable[Pass],
    dialect: Dialect = STAGE_IR,
    origin: str = "the front end",
) -> Schedule:
    """Run passes over a function in that dialect, which `origin` has made."""
    schedule = Schedule(function, ())
    _inspect(origin, None, schedule, dialect)
    has_gathers = False
    for each in passes:
        before, schedule = schedule, each.run(schedule)
        if has_gathers:
            schedule = FIND_GATHERS.run(schedule)
        has_gathers |= each is FIND_GATHERS
        _inspect(each.name, before, schedule, dialect)
    return schedule


def with_passes(generate: Callable[[], str]) -> str:
    """Return what `generate` returns, after a section of text for each pass that it ran."""
    sections: list[str] = []
    token = _listing.set(sections)
    try:
        result = generate()
    finally:
        _listing.reset(token)
    return "\n".join([*sections, f"==== the result\n{result}"])


def _list_launches(lines: Iterable[str]) -> None:
    if (sections := _listing.get()) is not None:
        sections.append("".join(f"{each}\n" for each in ("==== after schedule_launches", *lines)))


def _inspect(name: str, before: Schedule | None, after: Schedule, dialect: Dialect) -> None:
    """Verify and list the IR, if that is asked for. An ordinary call imports nothing for it."""
    if os.environ.get("HISUI_VERIFY") == "1":
        from hisui.ir.verifier import InvalidIR, verify
        from hisui.loops.verifier import verify_loops

        try:
            (verify if dialect is STAGE_IR else verify_loops)(after.function)
        except InvalidIR as error:
            raise InvalidIR(f"after {name}: {error}") from None
    if (sections := _listing.get()) is not None:
        from hisui.ir.printer import show
        from hisui.loops.printer import show_loops

        spell = show if dialect is STAGE_IR else show_loops
        decisions = after.decisions[len(before.decisions) :] if before else ()
        notes = "".join(f"# {each}\n" for each in dict.fromkeys(decisions))
        text = spell(after.function)
        if before and text == spell(before.function):
            sections.append(f"==== after {name}: unchanged\n{notes}")
        else:
            sections.append(f"==== after {name}\n{notes}{text}")
