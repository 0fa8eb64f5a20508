"""The function that a chunk runs: for one reduction, for the images, or for the other results.

Spread buffers, and the stages over them, shrink to the crop. Their addresses are the crop's, while
every other use of a coordinate or a size is rewritten to give the whole image's.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import reduce
from typing import Any

from hisui.ir import exprs as e
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, ZERO, Buffer, Expr, Name, make
from hisui.ir.lowered import Lowered
from hisui.ir.ops import Border, Op
from hisui.ir.types import BOOL, I32, INT
from hisui.passes.liveness import remove_dead_code
from hisui.run.chunks.crops import Crop
from hisui.run.chunks.plan import Division, Reduction, reduction_at
from hisui.signature import Port

IMAGES, OTHERS = -1, -2
"""The last steps. Those of reductions are numbered from 0."""


@dataclass(frozen=True)
class Step:
    """The function for one pass over the chunks.

    It takes the whole function's arguments, a Crop for each axis from x on, and the totals that it
    needs. A reduction also takes whether to start afresh, and its state. It returns its new state,
    and the terms of its real sums.
    """

    lowered: Lowered
    extra_ports: tuple[Port, ...]
    needs: tuple[int, ...]
    """The earlier reductions whose totals it takes."""


def reductions_of(function: s.Function, division: Division) -> list[Reduction]:
    """Return the reductions over spread images, in their order."""
    statements = list(s.walk(function.body))
    stages = {statements[position] for position, _ in division.stages}
    found = (reduction_at(function, at) for at, each in enumerate(function.body) if each in stages)
    return [each for each in found if each]


def make_step(lowered: Lowered, division: Division, number: int) -> Step:
    """Return the step for the reduction of that number, for IMAGES or for OTHERS."""
    function, reductions = lowered.function, reductions_of(lowered.function, division)
    rewriter, own = _Rewriter(function, division), reductions[number] if number >= 0 else None
    totals = [
        {
            name: _with_suffix(name, f"total{at}")
            for name in (*it.state, *(e.target for e in it.sums))
        }
        for at, it in enumerate(reductions)
    ]
    ends = {each.position: names for each, names in zip(reductions, totals, strict=True)}
    trees = {each for reduction in reductions for each in reduction.sums}
    rewriter.terms = {each.terms for each in trees}

    body, state = list(rewriter.prologue()), []
    for position, statement in enumerate(function.body[: own.position if own else None]):
        body += rewriter.statement(statement) if statement not in trees else ()
        body += [s.copy(*pair) for pair in ends.get(position, {}).items()]
    if own:
        state = [
            e.var("chunk_is_first", BOOL),
            *(_with_suffix(name, "so_far") for name in own.state),
        ]
        body += rewriter.reduction(own, state)
        results = [*own.state, *(each.terms for each in own.sums)]
        outputs: list[Name] = [_with_suffix(name, "partial") for name in results]
        body += map(s.copy, outputs, results)
        ports: list[Port | None] = [_port(name) for name in outputs]
    else:
        wanted = [rewriter.is_spread(name) == (number == IMAGES) for name in function.outputs]
        outputs = [name for name, keep in zip(function.outputs, wanted, strict=True) if keep]
        ports = [port for port, keep in zip(lowered.outputs, wanted, strict=True) if keep]

    step = remove_dead_code(replace(function, outputs=tuple(outputs), body=tuple(body)))
    used = s.read_in(step.body)
    needs = tuple(at for at, names in enumerate(totals) if used & set(names.values()))
    extra = [
        *(variable for axis in rewriter.axes for variable in axis.variables),
        *(name for at in needs for name in totals[at].values()),
        *state,
    ]
    step = replace(step, inputs=(*function.inputs, *extra))
    return Step(Lowered(step, tuple(ports), ()), tuple(map(_port, extra)), needs)


def _with_suffix(name: Name, suffix: str) -> Name:
    if isinstance(name, Buffer):
        return replace(name, name=f"{name}_{suffix}")
    return e.var(f"{name.name}_{suffix}", name.type)


def _port(name: Name) -> Port:
    if not isinstance(name, Buffer):
        return Port("number", name.type.name)
    if name.channels == 1:
        return Port("array", name.type.name, rank=name.rank)
    return Port("volume" if e.is_volume(name) else "image", name.type.name, name.channels)


def _clamp(value: Expr, high: Expr) -> Expr:
    return make(Op.MIN, make(Op.MAX, value, ZERO), high)


class _Axis:
    """The variables that hold a Crop, and `length`, which is that of its pixels."""

    def __init__(self, name: str, wraps: bool) -> None:
        self.name, self.wraps = name, wraps
        *self.variables, self.length = (
            e.var(f"chunk_{name}_{field}", I32, (0, MAX_EXTENT))
            for field in (*Crop._fields, "length")
        )
        self.size, self.origin, self.seam, self.gap, self.start, self.stop = self.variables

    def shift(self, at: Expr) -> Expr:
        """Return what turns this coordinate of the crop into that of the image."""
        return self.origin + (e.select(at < self.seam, ZERO, self.gap) if self.wraps else ZERO)

    def bound(self, value: Expr) -> Expr:
        """Return how many of the crop's pixels lie before this coordinate of the image."""
        value = _clamp(value, self.size) - self.origin
        beyond = _clamp(value - self.seam - self.gap, self.length - self.seam)
        return e.assume(_clamp(value, self.seam) + beyond, 0, MAX_EXTENT)


class _Rewriter:
    """Rewrites a function's statements so that they run on a crop."""

    def __init__(self, function: s.Function, division: Division) -> None:
        statements = list(s.walk(function.body))
        self.function, self.buffers = function, set(division.buffers)
        self.covers = {statements[position]: covers for position, covers in division.stages}
        first = next(it for it in function.inputs if self.is_spread(it))
        assert isinstance(first, Buffer)
        self.lengths = e.extents(first)
        """The crop's sides, which all spread inputs have."""
        self.axes = [_Axis(e.extent_name(each.axis), division.wraps) for each in self.lengths]
        self.terms: set[Buffer] = set()
        self.unit: tuple[Expr, ...] = ()
        """The coordinates of the open stage, if it is spread."""
        self.corner: tuple[Expr, ...] = ()
        """Where it starts, if it is this step's reduction."""

    def is_spread(self, name: Name) -> bool:
        return isinstance(name, Buffer) and name.name in self.buffers

    def prologue(self) -> Iterator[s.Statement]:
        """Yield the statements that read the crop's size."""
        return map(s.Assign, (axis.length for axis in self.axes), self.lengths)

    # ---- Expressions ----

    def value(self, root: Expr) -> Expr:
        done: dict[Expr, Expr] = {}
        for node in e.postorder([root]):
            done[node] = self._node(node, done)
        return done[root]

    def _node(self, node: Expr, done: dict[Expr, Expr]) -> Expr:
        args = tuple(done[arg] for arg in node.args)
        if node in self.unit:
            return e.assume(node + self.axes[self.unit.index(node)].shift(node), 0, MAX_EXTENT)
        if node.op == Op.EXTENT and self.is_spread(node.buffer):
            return self.axes[node.axis].size
        if node.op == Op.INSIDE and self.is_spread(node.buffer):
            pairs = zip(args, self.axes, strict=True)
            return reduce(operator.and_, ((at >= 0) & (at < axis.size) for at, axis in pairs))
        if node.op == Op.READ and self.unit and self.is_spread(node.buffer):
            place = tuple(self._address(at, axis, done) for axis, at in enumerate(node.indices))
            # Inside the image need not be inside the crop.
            is_broken = node.border == Border.INSIDE and place != self.unit
            border = Border.CLAMP if is_broken else node.border
            return e.read(node.buffer, place, node.channel, border, *args[len(place) :])
        return e.with_args(node, args)

    def _address(self, node: Expr, axis: int, done: dict[Expr, Expr]) -> Expr:
        """Rewrite a read's coordinate. The form `x + offset` stays, as it marks a stencil."""
        own = self.unit[axis]
        if node is own:
            return own
        if node.op in (Op.ADD, Op.SUB) and own in e.names_in(node.args[:1]):
            return make(node.op, self._address(node.args[0], axis, done), done[node.args[1]])
        if node.op == Op.ADD and own in e.names_in(node.args[1:]):
            return self._address(node.args[1], axis, done) + done[node.args[0]]
        is_widened = node.op == Op.CAST and node.type is INT and node.args[0] is own
        if is_widened or (node.op == Op.SAT and node.args[0].type is INT):
            return e.convert(node.op, node.type, self._address(node.args[0], axis, done))
        return done[node] - e.cast(node.type, self.axes[axis].shift(own))

    # ---- Statements ----

    def body(self, body: s.Body) -> s.Body:
        return tuple(new for each in body for new in self.statement(each))

    def statement(self, old: s.Statement) -> Sequence[s.Statement]:
        match old:
            case s.Stage() if old in self.covers:
                checks, bounds = self._bounds(old)
                return *checks, self._stage(old, bounds)
            case s.Allocate(buffer) if buffer in self.terms:
                return ()
            case s.Allocate(buffer) if self.is_spread(buffer):
                return (replace(old, sizes=tuple(axis.length for axis in self.axes)),)
            case s.Store(buffer) if buffer in self.terms and not self.corner:
                return ()
        new = self._with_values(old)
        if not self.unit:
            return (new,)
        # What is computed in the halo may be wrong: it must neither fail nor write astray.
        if isinstance(new, s.Check) and not self.corner:
            passes = new.condition
            for at, axis in zip(self.unit, self.axes, strict=True):
                passes = passes | (at < axis.start) | (at >= axis.stop)
            return (replace(new, condition=passes),)
        if isinstance(new, s.Store):
            if self.is_spread(new.buffer):
                return (replace(new, indices=self.unit),)
            if new.buffer in self.terms:
                return (replace(new, indices=tuple(map(Expr.__sub__, self.unit, self.corner))),)
            return (replace(new, is_inside=new.is_inside and bool(self.corner)),)
        return (new,)

    def _with_values(self, old: s.Statement) -> s.Statement:
        """Rewrite a statement's expressions and bodies. Its targets are never coordinates."""
        changes: dict[str, Any] = {}
        for name in (field.name for field in fields(old)):
            part = getattr(old, name)
            if name in ("body", "otherwise"):
                changes[name] = self.body(part)
            elif isinstance(part, tuple) and all(isinstance(each, Expr) for each in part):
                changes[name] = tuple(map(self.value, part))
            elif isinstance(part, Expr):
                changes[name] = self.value(part)
        return replace(old, **changes)

    def _bounds(self, stage: s.Stage) -> tuple[list[s.Statement], list[Expr]]:
        """Return the checks that a stage needs, and its bounds within the crop."""
        if self.covers[stage]:
            return [], list(s.whole(axis.length for axis in self.axes))
        assert stage.span is not None
        starts, stops = (map(self.value, each) for each in (stage.starts, stage.stops))
        spans = list(zip(self.axes, starts, stops, strict=True))
        fits = reduce(operator.and_, (stop <= axis.size for axis, _, stop in spans))
        fits = reduce(operator.or_, (stop <= start for _, start, stop in spans), fits)
        problem = "this block cannot run in chunks, as it goes beyond the chunked image"
        bounds = [axis.bound(edge) for axis, *edges in spans for edge in edges]
        return [s.Check(fits, problem, stage.span)], bounds

    def _stage(self, stage: s.Stage, bounds: Sequence[Expr]) -> s.Stage:
        self.unit = stage.coordinates
        body = self.body(stage.body)
        self.unit = ()
        return replace(stage, bounds=tuple(bounds), body=body)

    def reduction(self, reduction: Reduction, inputs: Sequence[Any]) -> Iterator[s.Statement]:
        """Yield a reduction over the chunk's own pixels, from the state that it is given."""
        stage, (is_first, *given) = self.function.body[reduction.position], inputs
        assert isinstance(stage, s.Stage)
        unshared = [s.Unshare(name) for name in reduction.state if isinstance(name, Buffer)]
        yield s.If(~is_first, tuple(map(s.copy, reduction.state, given)))
        yield from unshared
        checks, wide = self._bounds(stage)
        yield from checks
        bounds: list[Expr] = []
        for axis, start, stop in zip(self.axes, wide[::2], wide[1::2], strict=True):
            low, high = (
                e.var(f"chunk_{axis.name}_{end}", I32, (0, MAX_EXTENT)) for end in ("low", "high")
            )
            yield s.Assign(low, make(Op.MAX, start, axis.start))
            yield s.Assign(high, make(Op.MAX, make(Op.MIN, stop, axis.stop), low))
            bounds += low, high
        self.corner = tuple(bounds[::2])
        sizes = tuple(map(operator.sub, bounds[1::2], self.corner))
        yield from (s.Allocate(each.terms, sizes, zero=False) for each in reduction.sums)
        yield self._stage(stage, bounds)
