"""Whether and how a function can run in chunks, found from its trace for the given arguments.

An image or a volume of the input's size is *spread*: each chunk holds its own part. Everything
else, such as numbers, arrays and small images, is whole in every chunk.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from hisui.analysis.affine import AffineIndices
from hisui.analysis.footprints import footprint
from hisui.analysis.gathers import Gathers
from hisui.analysis.intervals import Interval, Known
from hisui.analysis.recurrences import Update, classify
from hisui.analysis.traces import Repeat, Step, distinct_steps, trace
from hisui.errors import ArgumentError
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, Gather, Name, extents
from hisui.ir.ops import Border, Op
from hisui.ir.types import U8
from hisui.passes.liveness import remove_dead_code
from hisui.run.chunks import halos
from hisui.run.chunks.halos import Growth
from vsoc.support.diagnostics import Diagnostic, Span

_FAR = 1024  # an offset beyond this and beyond the image is no neighbour's
_HALO = Buffer("halo", U8)
"""Stands for an image that every stage adds to, so that its distances are the longest of all."""
_LINES = ("rows", "columns", "lines along z")


class Reduction(NamedTuple):
    """A stage whose result is joined over all chunks before the program goes on."""

    position: int
    """Where its stage stands in the function's body."""
    line: int
    state: tuple[Name, ...]
    """The numbers and arrays that it carries from unit to unit."""
    operations: tuple[Op, ...] | None
    """How each of them joins two chunks' results; None if the chunks must take turns."""
    sums: tuple[s.TreeSum, ...]


class Division(NamedTuple):
    """All that the kernels depend on, by names and numbers that every process agrees about."""

    buffers: tuple[str, ...]
    """The buffers that are spread."""
    stages: tuple[tuple[int, bool], ...]
    """Those that use them: the position in the order of `walk`, and whether it covers the image."""
    wraps: bool


@dataclass(frozen=True)
class Plan:
    division: Division
    halo: tuple[int, ...]
    """Along x, y and in a volume z, as are the others."""
    may_cut: tuple[bool, ...]
    sizes: tuple[tuple[int | None, ...], ...]
    """The sides of each output, where they are known. A number has none."""


def reduction_at(function: s.Function, position: int) -> Reduction | None:
    """Describe the stage at this position of the body, or return None if it carries nothing."""
    stage = function.body[position]
    assert isinstance(stage, s.Stage) and stage.span
    written = [name for name in s.written_in(stage.body) if name in stage.carried]
    sums = [e for e in function.body[position:] if isinstance(e, s.TreeSum) and e.terms in written]
    state = [e for e in written if e in stage.arrays or isinstance(e, Expr)]
    pattern = classify(stage)
    forms: Mapping[Name, Update] = dict((*pattern.forms.items(), *pattern.arrays.items()))
    commutes = pattern.is_commutative and all(name in forms for name in state)
    operations = tuple(Op(forms[name]) for name in state) if commutes else None
    found = Reduction(position, stage.span.line, tuple(state), operations, tuple(sums))
    return found if state or sums else None


def make_plan(
    function: s.Function,
    spread: Collection[Name],
    whole: Collection[Name],
    known: Known,
    size: tuple[int, ...],
) -> Plan:
    """Plan a call in chunks, or raise ArgumentError. It assumes remove_dead_code.

    `spread` has the inputs that come in chunks, `whole` the inputs and outputs that cannot, and
    `known` describes the arguments.
    """
    run = trace(function, known, precise=True)
    planner = _Planner(function, spread, whole, size)
    growth = planner.sequence(run.steps).at_end or {}
    distances = [halos.HERE, *growth.get(_HALO, {}).values()]
    positions = {each: index for index, each in enumerate(s.walk(function.body))}
    division = Division(
        tuple(sorted(each.name for each in planner.spread)),
        tuple(sorted((positions[stage], covers) for stage, covers in planner.stages.items())),
        planner.wraps,
    )

    def size_of(name: Name) -> tuple[int | None, ...]:
        sides = extents(name) if isinstance(name, Buffer) else ()
        return tuple(run.known.get(side, Interval.of(side)).exact for side in sides)

    axes = range(len(size))
    may_cut = tuple(axis not in planner.uncut for axis in axes)
    halo = tuple(max(each[axis] for each in distances) if may_cut[axis] else 0 for axis in axes)
    return Plan(division, halo, may_cut, tuple(map(size_of, function.outputs)))


class _Paths(NamedTuple):
    """The growth on the two ways out of a piece of the trace; None if it never leaves that way."""

    at_end: Growth | None
    at_break: Growth | None = None


class _Planner:
    """Classes the buffers and the stages, and sums up the growth of each step of a trace once."""

    def __init__(
        self,
        function: s.Function,
        spread: Collection[Name],
        whole: Collection[Name],
        size: tuple[int, ...],
    ) -> None:
        self.function, self.size = function, size
        self.noun = "volume" if len(size) == 3 else "image"
        self.spread = {each for each in spread if isinstance(each, Buffer)}
        self.whole = _with_their_copies(function.body, {*whole, *_arrays_in(function.body)})
        self.whole -= _with_their_copies(function.body, set(spread)) - set(whole)
        self.stages: dict[s.Stage, bool] = {}
        """Those that use spread buffers, and whether they cover the image."""
        self.stage: s.Stage | None = None
        self.span: Span | None = None
        self.wraps = False
        self.uncut: dict[int, Diagnostic] = {}
        self._summed: dict[Step, _Paths] = {}

    def refusal(self, reason: str, notes: Iterable[Diagnostic] = ()) -> ArgumentError:
        return ArgumentError(
            f"{self.function.name} cannot run in chunks: {reason}",
            None if notes else self.span,
            notes=notes,
            hint="call it on a NumPy array, or on a memory-mapped one",
        )

    def keep_whole(self, axis: int, reason: str) -> None:
        note = Diagnostic(f"this needs whole {_LINES[axis]}, as {reason}", self.span)
        self.uncut.setdefault(axis, note)
        if len(self.uncut) == len(self.size):
            if self.stage and self.stage.over_tiles:
                raise self.refusal("this block goes over tiles, which may lie across chunks")
            raise self.refusal(f"it needs the whole {self.noun} at once", list(self.uncut.values()))

    # ---- Control flow ----

    def sequence(self, steps: Iterable[Step]) -> _Paths:
        return _in_order(map(self.step, steps))

    def step(self, step: Step) -> _Paths:
        if step not in self._summed:
            self._summed[step] = self._sum_up(step)
        return self._summed[step]

    def _sum_up(self, step: Step) -> _Paths:
        self.span = getattr(step.statement, "span", self.span)
        if any(self.spread_reads(step)):
            raise self.refusal("it reads a pixel outside any pixel block")
        match step.statement:
            case s.Break():
                return _Paths(None, {})
            case s.If():
                arms = [self.sequence(arm.steps) for arm in step.bodies]
                ends, breaks = zip(*arms, strict=True)
                return _Paths(halos.either(ends), halos.either(breaks))
            case s.For() | s.Loop():
                return _Paths(halos.either(_in_order(map(self.iterations, step.bodies))))
            case s.Stage() as stage:
                return _Paths(self.run_stage(stage, step))
        return _Paths(self.change_buffer(step))

    def iterations(self, repeat: Repeat) -> _Paths:
        """Return the growth of the iterations that a Repeat stands for."""
        iteration = self.sequence(repeat.steps)
        if repeat.most == 0:
            return _Paths({})
        if iteration.at_end is None or (repeat.most == 1 and repeat.is_sure):
            return iteration if repeat.is_sure else _Paths({}, iteration.at_break)
        if repeat.most is None:
            total, growing = halos.endless(iteration.at_end)
            for axis in growing:
                self.keep_whole(axis, "it repeats an unknown number of times")
        elif repeat.is_sure and iteration.at_break is None:
            total = halos.repeated(iteration.at_end, repeat.most)
        else:
            total = halos.at_most(iteration.at_end, repeat.most)
        return _Paths(
            total, None if iteration.at_break is None else halos.then(total, iteration.at_break)
        )

    # ---- Buffers ----

    def spread_reads(self, step: Step) -> Iterator[Expr]:
        reads = (node for node in step.intervals if node.op == Op.READ)
        return (node for node in reads if node.buffer in self.spread)

    def change_buffer(self, step: Step) -> Growth:
        """Class the buffer that a statement defines or stores to, and return its growth."""
        match step.statement:
            case s.Allocate(buffer):
                fits = tuple(each.exact for each in step.operands) == self.size
                if self.define(buffer, is_spread=fits and buffer not in self.whole):
                    return {buffer: {None: halos.HERE}}
            case s.Share(buffer, source):
                if self.define(buffer, is_spread=source in self.spread):
                    return {buffer: {source: halos.HERE}}
            case s.Store(buffer, indices) if buffer in self.spread:
                if not (self.stage and indices == self.stage.coordinates):
                    raise self.refusal("it writes pixels by tile, or outside a pixel block")
        return {}

    def define(self, buffer: Buffer, is_spread: bool) -> bool:
        """Put a buffer in one of the two classes, in which it must stay. Return `is_spread`."""
        if is_spread != (buffer in self.spread) and (not is_spread or buffer in self.whole):
            raise self.refusal("an image changes its size")
        if is_spread:
            self.spread.add(buffer)
        else:
            self.whole.add(buffer)
        return is_spread

    # ---- Stages ----

    def run_stage(self, stage: s.Stage, run: Step) -> Growth:
        """Check a stage, and return how far its stores look into the images that it reads."""
        stored = [e for e in s.written_in(stage.body) if isinstance(e, Buffer) and e in self.spread]
        steps = list(distinct_steps(run.bodies[0].steps))
        read = (node.buffer for node in s.nodes_in(stage.body) if node.op == Op.READ)
        if stored or not self.spread.isdisjoint(read):
            if len(stage.coordinates) != len(self.size):
                raise self.refusal(f"this block reads the {self.noun}, but has other axes")
            bounds = [edge for side in self.size for edge in (0, side)]
            covers = [each.exact for each in run.operands] == bounds
            self.stages[stage] = covers and self.stages.get(stage, True)
            self.check_what_it_carries(stage, stored)
            if (axis := stage.order.axis) is not None:
                self.keep_whole(axis, "it is a scan along them")

        self.stage, paths = stage, list[tuple[Buffer, halos.Distance]]()
        axes = list(enumerate(map(AffineIndices, stage.coordinates)))
        for step in steps:
            for node in self.spread_reads(step):
                found = tuple(self.distance(node, *axis, step.intervals) for axis in axes)
                paths.append((node.buffer, found + halos.HERE[len(found) :]))
            self.change_buffer(step)
        self.stage = None
        return {each: halos.longest([(each, halos.HERE), *paths]) for each in (*stored, _HALO)}

    def distance(self, read: Expr, axis: int, affine: AffineIndices, intervals: Known) -> int:
        """Return how far a read lies from the unit along an axis, or 0 if that axis stays whole.

        The arguments of this call may bound even a gather, such as `p.x / n * n`.
        """
        found = footprint(read.args[axis], affine, axis, intervals)
        if found.scale != 1 or found.radius > max(self.size[axis], _FAR):
            assert self.stage is not None
            marked = Gathers.in_stage(self.stage).marked(read)
            verb = "gathers" if isinstance(marked, Gather) and axis in marked.axes else "reads"
            self.keep_whole(axis, f"it {verb} at no bounded distance from its own pixel")
            return 0
        self.wraps |= read.border == Border.WRAP and found.radius > 0
        return found.radius

    def check_what_it_carries(self, stage: s.Stage, stored: Collection[Name]) -> None:
        """Refuse a stage whose other effects cannot be joined over the chunks."""
        others = stage.carried - set(stored)
        if not others:
            return
        terms = {each.terms for each in s.walk(self.function.body) if isinstance(each, s.TreeSum)}
        if any(isinstance(each, Buffer) for each in others - stage.arrays - terms):
            size = " x ".join(map(str, self.size))
            raise self.refusal(
                f"the largest argument, of {size}, is the one that is cut, and this block writes "
                "an image of another size, or one also written outside it"
            )
        if stage not in self.function.body:
            raise self.refusal("this reduction stands inside a loop or an if")
        pixels_only = remove_dead_code(replace(self.function, outputs=tuple(stored), body=(stage,)))
        if others & s.read_in(pixels_only.body):
            raise self.refusal("this block uses a running value from all the pixels before")
        reduction = reduction_at(self.function, self.function.body.index(stage))
        if reduction and (reduction.operations is None or reduction.sums):
            for axis in range(len(self.size) - 1):
                self.keep_whole(axis, "its result depends on the order of the pixels")


def _in_order(pieces: Iterable[_Paths]) -> _Paths:
    """Return the growth of pieces that run one after the other."""
    so_far: Growth = {}
    at_break = None
    for piece in pieces:
        if piece.at_break is not None:
            at_break = halos.either([at_break, halos.then(so_far, piece.at_break)])
        if piece.at_end is None:
            return _Paths(None, at_break)
        so_far.update(halos.changes_after(so_far, piece.at_end))
    return _Paths(so_far, at_break)


def _arrays_in(body: s.Body) -> set[Name]:
    """Return the buffers that are used as no image is, whatever their size."""
    found: set[Name] = set()
    for each in s.walk(body):
        if isinstance(each, s.Stage):
            found |= each.arrays | {e.buffer for e in s.walk(each.body) if isinstance(e, s.Defines)}
        elif isinstance(each, s.TreeSum):
            found.add(each.terms)
        elif isinstance(each, s.Table | s.Append):
            found.add(each.buffer)
    outside = s.transform(body, lambda each: () if isinstance(each, s.Stage) else (each,))
    return found | {each.buffer for each in s.walk(outside) if isinstance(each, s.Store)}


def _with_their_copies(body: s.Body, names: set[Name]) -> set[Name]:
    """Return the names, and those that are copied to or from them, however indirectly."""
    copies: dict[Name, list[Name]] = defaultdict(list)
    for each in s.walk(body):
        if isinstance(each, s.Share):
            copies[each.buffer].append(each.source)
            copies[each.source].append(each.buffer)
    todo = list(names)
    for name in todo:
        todo += (each for each in copies[name] if each not in names)
        names.update(copies[name])
    return names
