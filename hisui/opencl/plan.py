"""A function of the IR, with each of its stages turned into a launch or given to the host."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from hisui.analysis.effects import leaves_loop
from hisui.analysis.facts import facts
from hisui.driver.cache import native_folder
from hisui.driver.passes import (
    ANALYSE,
    FINISH,
    INLINE_SEPARABLE,
    MERGE,
    on_function,
    on_stages,
    run_passes,
)
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, Name
from hisui.ir.printer import titled
from hisui.ir.types import Type
from hisui.opencl.host import OnHost, cut_out, is_outline
from hisui.opencl.kernel import Kernel, KernelWriter, tree_sum_kernel
from hisui.opencl.parts import Parts
from hisui.opencl.placement import Obstacle, missing_feature, obstacle
from hisui.opencl.profile import Profile
from hisui.opencl.spelling import c_type, prelude
from hisui.opencl.tables import Tables
from hisui.opencl.tiles import Tiling, form_tile_groups
from hisui.opencl.units import is_narrowed, without_aliases
from hisui.options import Options
from vsoc.support.properties import cached_property

_ROWS_OF_A_SUM = 32  # in a work-group


@dataclass(frozen=True, eq=False)
class Launch(s.Statement):
    stages: tuple[s.Stage, ...]
    parts: tuple[Parts, ...]
    tiling: Tiling | None
    first: Kernel
    second: Kernel | None
    join: s.Body

    @cached_property
    def far_edges(self) -> list[Expr]:
        """Those that the kernels take to be at most LONGEST_SIDE."""
        pairs = (zip((e.x, e.y), e.bounds[1::2], strict=True) for e in self.stages)
        return list({edge for pair in pairs for at, edge in pair if is_narrowed(at)})


def title_of(stages: Iterable[s.Stage], what: str) -> str:
    return titled((line for each in stages for line in each.lines), what)


def _drop_aliases(function: s.Function) -> s.Function:
    def rule(each: s.Statement) -> s.Body:
        return (without_aliases(each) if isinstance(each, s.Stage) else each,)

    return replace(function, body=s.transform(function.body, rule))


class Plan:
    def __init__(
        self,
        function: s.Function,
        profile: Profile,
        options: Options,
        prefix: str = "kernel",
        tables: Tables | None = None,
    ) -> None:
        """`options` are for the host's parts. The kernels' names begin with `prefix`.

        Plans that are to be one program share their `tables`.
        """
        self.tables = tables or Tables(profile)
        self.profile, self._original, self._options = profile, function, options
        tiles = on_stages(form_tile_groups, "t", profile=profile)
        merging = (each for each in MERGE if each is not INLINE_SEPARABLE)
        passes = (*ANALYSE, *merging, on_function(_drop_aliases), tiles, *FINISH)
        function = run_passes(function, passes).function
        self.optimised, self._prefix = function, prefix
        self.sources: dict[str, str] = {}
        """Of each kernel, by its name."""
        self.items: dict[str, int] = {}
        """In a work-group of each kernel."""
        self.sums: dict[Type, str] = {}
        self.obstacles: list[Obstacle] = []
        self.function = replace(function, body=self._placed(function.body, in_loop=False))

    @cached_property
    def all_on_host(self) -> OnHost:
        original = self._original
        return OnHost(original, original.inputs, original.outputs, (), self._options)

    def again(self, profile: Profile) -> Plan:
        """The same function for other limits."""
        return Plan(self._original, profile, self._options, self._prefix)

    # ---- Which side ----

    def _obstacle(self, statement: s.Statement, in_loop: bool) -> Obstacle | None:
        """For a stage, a group or a sum."""
        if isinstance(statement, s.TreeSum):
            lack = missing_feature([statement], self.profile)
            return Obstacle(f"the device lacks {lack}", is_the_devices=True) if lack else None
        if not isinstance(statement, s.Stage):
            return None
        if in_loop and statement.bounds[3].equals(1):
            return Obstacle("a launch in each turn of the loop around it would take longer")
        return obstacle(statement, self.profile)

    def _has_launch(self, statement: s.Statement, in_loop: bool) -> bool:
        if isinstance(statement, s.Stage | s.Group | s.TreeSum):
            return not self._obstacle(statement, in_loop)
        in_loop |= isinstance(statement, s.For | s.Loop)
        return any(self._has_launch(each, in_loop) for each in s.inner(statement))

    def _placed(self, body: s.Body, in_loop: bool) -> s.Body:
        def is_free(each: s.Statement) -> bool:
            """Whether it could be within a function of the host's."""
            makes_outline = any(map(is_outline, each.writes()))
            return not (makes_outline or leaves_loop(each) or self._has_launch(each, in_loop))

        placed: list[s.Statement] = []
        for free, items in itertools.groupby(body, is_free):
            run = tuple(items)
            heavy = [k for k, each in enumerate(run) if free and _is_heavy(each)]
            if heavy:
                placed += run[: heavy[0]]
                placed += self._on_host(run[heavy[0] : heavy[-1] + 1], in_loop)
                run = run[heavy[-1] + 1 :]
            placed += (self._on_device(each, in_loop) for each in run)
        return tuple(placed)

    # ---- The host ----

    def _reasons(self, body: s.Body, in_loop: bool) -> Iterator[str]:
        for each in body:
            if found := self._obstacle(each, in_loop):
                self.obstacles.append(found)
                where = f"on the host, because {found.reason}"
                yield (
                    titled(each.lines, where)
                    if isinstance(each, s.Stage)
                    else f"a sum of reals: {where}"
                )
            elif isinstance(each, s.For | s.Loop):
                span = each.span if isinstance(each, s.For) else None
                yield titled([span.line] if span else [], "a loop, in order on the host")
                stages = tuple(st for st in s.walk(each.body) if isinstance(st, s.Stage))
                yield from (f"  {line}" for line in self._reasons(stages, True))
            else:
                yield from self._reasons(s.inner(each), in_loop)

    def _on_host(self, run: s.Body, in_loop: bool) -> Iterator[s.Statement]:
        inside = set(s.walk(run))
        others = (each for each in s.walk(self.optimised.body) if in_loop or each not in inside)
        wanted: set[Name] = set(self.optimised.outputs).union(*(each.reads() for each in others))
        reasons = self._reasons(run, in_loop)
        yield cut_out(self.optimised.name, run, wanted, reasons, self._options)
        for index, each in enumerate(run):
            if isinstance(each, s.Release) and each.buffer not in s.written_in(run[index:]):
                yield each

    # ---- The device ----

    def _on_device(self, statement: s.Statement, in_loop: bool) -> s.Statement:
        if isinstance(statement, s.TreeSum):
            kind = statement.terms.type
            name = self.sums.setdefault(kind, f"{self._prefix}sum{kind.bits}")
            self.sources[name] = tree_sum_kernel(name, c_type(kind))
            self.items[name] = min(self.profile.items, _ROWS_OF_A_SUM)
        if not isinstance(statement, s.Stage | s.Group):
            in_loop |= isinstance(statement, s.For | s.Loop)
            return s.with_bodies(statement, lambda body: self._placed(body, in_loop))
        stages = statement.stages if isinstance(statement, s.Group) else [statement]
        parts = tuple(map(Parts, stages))
        what = "tiled pipeline" if len(stages) > 1 else facts(stages[0]).pattern.name
        kernels = []
        for is_second in (False, True)[: 1 + bool(parts[-1].second)]:
            name = f"{self._prefix}{len(self.sources) + 1}"
            title = title_of(stages, what) + ", second pass" * is_second
            writer = KernelWriter(
                name, title, statement, parts, self.profile, self.tables, is_second
            )
            kernels.append(writer.write())
            self.sources[name] = kernels[-1].source
            self.items[name] = kernels[-1].items
        join = tuple(each for part in parts for each in part.join())
        second = kernels[1] if len(kernels) > 1 else None
        return Launch(tuple(stages), parts, writer.tiling, kernels[0], second, join)


def _is_heavy(statement: s.Statement) -> bool:
    """Whether it is too much for the interpreter."""
    kinds = s.Stage | s.For | s.Loop | s.TreeSum
    return any(isinstance(each, kinds) for each in s.walk([statement]))


def source_of(plans: Sequence[Plan], profile: Profile) -> str:
    """One program, from plans with different prefixes, of which any with tables share them."""
    head = (
        f"// Generated by Hisui for {profile.name!a}.\n"
        f"// Build it with {' '.join(profile.build_options)}\n"
    )
    borders = (native_folder() / "hisui" / "borders.h").read_text("utf-8")
    shared = dict.fromkeys(each.tables for each in plans)
    tables = [f"{line}\n" for each in shared for line in each.definitions()]
    kernels = [text for each in plans for text in each.sources.values()]
    return "\n".join([head + prelude(), borders, *tables, *kernels])
