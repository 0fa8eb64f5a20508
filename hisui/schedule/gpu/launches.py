"""A function's schedule for a GPU: each stage is launched as a kernel, or given to the host."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping

from hisui.analysis.effects import leaves_loop
from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import HEIGHT, Expr, Name
from hisui.ir.printer import titled
from hisui.ir.types import Type
from hisui.schedule.decisions import source_lines
from hisui.schedule.gpu.host import HostLoop, HostPart, Refused, cut_out, is_size_only
from hisui.schedule.gpu.kernels import (
    KernelSchedule,
    Phase,
    SumSchedule,
    is_narrowed,
    schedule_kernel,
    schedule_sum,
    tables_in,
)
from hisui.schedule.gpu.placement import HostReason, HostRefusal, device_refusal
from hisui.schedule.gpu.profile import Profile
from hisui.schedule.gpu.state import state_of
from hisui.schedule.gpu.tables import Tables, place_tables
from hisui.schedule.gpu.tiles import Tiling, largest_tiling
from hisui.schedule.schedule import Schedule
from hisui.schedule.storage import StoredImage, stored_images
from vsoc.support.properties import cached_property
from vsoc.support.records import record, value_record


@record
class Launch(s.Statement):
    """Runs a stage or a group on the device, in one pass or in two."""

    stages: tuple[s.Stage, ...]
    first: KernelSchedule
    second: KernelSchedule | None = None

    @property
    def kernels(self) -> tuple[KernelSchedule, ...]:
        return (self.first, self.second) if self.second else (self.first,)

    @cached_property
    def narrowed_stops(self) -> list[Expr]:
        """The bounds that its kernels take to be at most MAX_SIDE."""
        axes = (
            axis for each in self.stages for axis in zip(each.coordinates, each.stops, strict=True)
        )
        return list({stop for coordinate, stop in axes if is_narrowed(coordinate)})


@value_record
class GpuSchedule(Schedule):
    """A function's fused stages, with every choice about where and how they run."""

    profile: Profile
    folded: s.Function
    """The function as it runs, with its volumes as images."""
    program: s.Body
    """The function's body, with a Launch or a HostPart in place of all that is heavy.

    What else is left, such as working out a size, is little enough to interpret. A TreeSum is run
    by the kernel for its type.
    """
    kernels: Mapping[str, KernelSchedule | SumSchedule]
    sums: Mapping[Type, SumSchedule]
    tables: Tables

    @cached_property
    def stored(self) -> list[StoredImage]:
        """The intermediate images that exist whole, but for those that the CPU may yet fuse."""
        internal = {name.name for part in self.host_parts for name in part.internal}
        found = stored_images(self.function, self.decisions)
        return [each for each in found if each.image.name not in internal]

    @property
    def launches(self) -> list[Launch]:
        return [each for each in s.walk(self.program) if isinstance(each, Launch)]

    @property
    def host_parts(self) -> list[HostPart]:
        return [each for each in s.walk(self.program) if isinstance(each, HostPart)]

    @property
    def host_refusals(self) -> list[HostRefusal]:
        return [each.refusal for part in self.host_parts for each in part.refused]


def schedule_launches(
    fused: Schedule, folded: s.Function, profile: Profile, prefix: str, tables: Tables
) -> GpuSchedule:
    """Place each stage, and schedule the kernels, whose names begin with `prefix`.

    `folded` is the function without volumes. `tables` are those of the functions that come before
    this one in the same program.
    """
    placer = _Placer(folded, profile, prefix, tables)
    program = placer.place(folded.body, in_loop=False)
    choices = program, placer.kernels, placer.sums, placer.tables
    return GpuSchedule(fused.function, fused.decisions, profile, folded, *choices)


class _Placer:
    """Goes through a function, and collects its kernels and their tables."""

    def __init__(self, function: s.Function, profile: Profile, prefix: str, tables: Tables) -> None:
        self._function, self._profile, self._prefix = function, profile, prefix
        self._refusals: dict[s.Statement, HostRefusal | None] = {}
        self.kernels: dict[str, KernelSchedule | SumSchedule] = {}
        self.sums: dict[Type, SumSchedule] = {}
        self.tables = tables

    def place(self, body: s.Body, in_loop: bool) -> s.Body:
        """Make one host part of each run of statements that has work, but none for the device."""
        placed: list[s.Statement] = []
        for fits, group in itertools.groupby(
            body, lambda each: self._fits_host_part(each, in_loop)
        ):
            run = tuple(group)
            heavy = [index for index, each in enumerate(run) if fits and _is_heavy(each)]
            if heavy:
                start, stop = heavy[0], heavy[-1] + 1
                placed += (*run[:start], *self._on_host(run[start:stop], in_loop))
                run = run[stop:]
            placed += (self._on_device(each, in_loop) for each in run)
        return tuple(placed)

    # ---- Which side ----

    def _refusal(self, statement: s.Stage | s.TreeSum, in_loop: bool) -> HostRefusal | None:
        if in_loop and isinstance(statement, s.Stage) and statement.stops[HEIGHT].equals(1):
            return HostRefusal(HostReason.ROW_IN_LOOP)
        if statement not in self._refusals:
            self._refusals[statement] = device_refusal(statement, self._profile)
        return self._refusals[statement]

    def _has_launch(self, statement: s.Statement, in_loop: bool) -> bool:
        if isinstance(statement, s.Group):
            return True
        if isinstance(statement, s.Stage | s.TreeSum):
            return self._refusal(statement, in_loop) is None
        in_loop |= isinstance(statement, s.For | s.Loop)
        return any(self._has_launch(each, in_loop) for each in s.inner(statement))

    def _fits_host_part(self, statement: s.Statement, in_loop: bool) -> bool:
        """Return whether a statement could be moved into a function of the host's."""
        makes_size = any(map(is_size_only, statement.writes()))
        return not (makes_size or leaves_loop(statement) or self._has_launch(statement, in_loop))

    # ---- The host ----

    def _on_host(self, run: s.Body, in_loop: bool) -> Iterator[s.Statement]:
        function, inside = self._function, set(s.walk(run))
        others = (each for each in s.walk(function.body) if in_loop or each not in inside)
        live: set[Name] = set(function.outputs).union(*(each.reads() for each in others))
        yield cut_out(function.name, run, live, self._causes(run, in_loop))
        for index, each in enumerate(run):
            if isinstance(each, s.Release) and each.buffer not in s.written_in(run[index:]):
                yield each

    def _causes(self, body: s.Body, in_loop: bool) -> Iterator[Refused | HostLoop]:
        for each in body:
            if isinstance(each, s.For | s.Loop):
                yield HostLoop(each, tuple(self._refused(each.body, in_loop=True)))
            elif isinstance(each, s.If):
                yield from self._causes(s.inner(each), in_loop)
            else:
                yield from self._refused((each,), in_loop)

    def _refused(self, body: s.Body, in_loop: bool) -> Iterator[Refused]:
        for each in body:
            if not isinstance(each, s.Stage | s.TreeSum):
                yield from self._refused(s.inner(each), in_loop)
            elif refusal := self._refusal(each, in_loop):
                yield Refused(each, refusal)

    # ---- The device ----

    def _on_device(self, statement: s.Statement, in_loop: bool) -> s.Statement:
        if isinstance(statement, s.Stage | s.Group):
            return self._launch(statement)
        if isinstance(statement, s.TreeSum):
            kind = statement.terms.type
            kernel = schedule_sum(f"{self._prefix}sum{kind.bits}", kind, self._profile)
            self.sums[kind] = self.kernels[kernel.name] = kernel
        in_loop |= isinstance(statement, s.For | s.Loop)
        return s.with_bodies(statement, lambda body: self.place(body, in_loop))

    def _launch(self, statement: s.Stage | s.Group) -> Launch:
        profile = self._profile
        if isinstance(statement, s.Group):
            planned = largest_tiling(statement, profile)
            assert isinstance(planned, Tiling), "form_tile_groups makes only groups that fit"
            stages, what, tiling = statement.stages, "tiled pipeline", planned
        else:
            stages, what, tiling = [statement], facts(statement).pattern.name, None
        states = list(map(state_of, stages))
        second_pass = states[-1].second_pass
        passes = [each.first_pass for each in states]
        if second_pass:
            passes.append(second_pass)
        self.tables = place_tables(tables_in(passes), profile, self.tables)

        def add_kernel(phase: Phase, what: str) -> KernelSchedule:
            name = f"{self._prefix}{len(self.kernels) + 1}"
            title = titled(source_lines(statement), what)
            self.kernels[name] = kernel = schedule_kernel(
                name, title, phase, statement, states, tiling, profile, self.tables
            )
            return kernel

        if second_pass is None:
            return Launch(tuple(stages), add_kernel(Phase.ONLY, what))
        first = add_kernel(Phase.FIRST, what)
        return Launch(tuple(stages), first, add_kernel(Phase.SECOND, f"{what}, second pass"))


def _is_heavy(statement: s.Statement) -> bool:
    """Return whether a statement is too much work for the interpreter."""
    kinds = s.Stage | s.For | s.Loop | s.TreeSum
    return any(isinstance(each, kinds) for each in s.walk([statement]))
