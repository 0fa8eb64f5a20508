"""Whether and how a function can run in chunks, found by running it on ranges.

An image of the input's size is *spread*: each chunk holds its own part. Everything else, such as
numbers, arrays and small images, is whole in every chunk.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from hisui.analysis.recurrences import classify
from hisui.chunks.ranges import Known, Range, in_common, ranges_of
from hisui.errors import ArgumentError
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, Buffer, Expr, Name
from hisui.passes.liveness import remove_dead_code
from vsoc.support.diagnostics import Diagnostic, Span

_MOST_TURNS = 4096  # of a loop that is followed turn by turn
_SETTLED = 16  # turns of any other loop, after which a reach that still grows is endless
_FAR = 1024  # an offset beyond this and beyond the image is no neighbour's
_AXES = ("width", "height")
_LINES = ("rows", "columns")


class Reduction(NamedTuple):
    place: int
    """Of its stage, in the function's body."""
    line: int
    state: tuple[Name, ...]
    """The numbers and arrays that it carries from unit to unit."""
    operations: tuple[str, ...] | None
    """How each of them joins two chunks' results; None if the chunks must take turns."""
    sums: tuple[s.TreeSum, ...]


class Division(NamedTuple):
    """All that the kernels depend on, by names and numbers that every process agrees about."""

    buffers: tuple[str, ...]
    """The spread ones."""
    stages: tuple[tuple[int, bool], ...]
    """Those that use them: the place in the order of `walk`, and whether it covers the image."""
    wraps: bool


@dataclass(frozen=True)
class Plan:
    division: Division
    halo: tuple[int, int]
    """Along x and y, as are the other pairs."""
    may_cut: tuple[bool, bool]
    sizes: tuple[tuple[int | None, int | None], ...]
    """Of each output, where it is a buffer and they are known."""


def reduction_at(function: s.Function, place: int) -> Reduction | None:
    stage = function.body[place]
    assert isinstance(stage, s.Stage) and stage.span
    written = [name for name in s.written_in(stage.body) if name in stage.carried]
    sums = [e for e in function.body[place:] if isinstance(e, s.TreeSum) and e.terms in written]
    state = [e for e in written if e in stage.arrays or isinstance(e, Expr)]
    pattern = classify(stage)
    forms: Mapping[Name, str] = dict((*pattern.forms.items(), *pattern.arrays.items()))
    commutes = pattern.is_commutative and all(name in forms for name in state)
    operations = tuple(forms[name] for name in state) if commutes else None
    found = Reduction(place, stage.span.line, tuple(state), operations, tuple(sums))
    return found if state or sums else None


def make_plan(
    function: s.Function,
    spread: Collection[Name],
    whole: Collection[Name],
    known: Known,
    size: tuple[int, int],
) -> Plan:
    """`spread` are the inputs that come in chunks, `whole` the inputs and outputs that cannot, and
    `known` describes the arguments. Assumes remove_dead_code. Raises ArgumentError."""
    planner = _Planner(function, spread, whole, known, size)
    planner.run(function.body)
    places = {each: index for index, each in enumerate(s.walk(function.body))}
    division = Division(
        tuple(sorted(each.name for each in planner.reach)),
        tuple(sorted((places[stage], covers) for stage, covers in planner.stages.items())),
        planner.wraps,
    )
    sizes = tuple((planner.side(e, "width"), planner.side(e, "height")) for e in function.outputs)
    may_cut = 0 not in planner.uncut, 1 not in planner.uncut
    return Plan(division, (planner.halo[0], planner.halo[1]), may_cut, sizes)


class _Planner:
    def __init__(
        self,
        function: s.Function,
        spread: Collection[Name],
        whole: Collection[Name],
        known: Known,
        size: tuple[int, int],
    ) -> None:
        self.function, self.size = function, size
        self.known: Known | None = dict(known)
        """None after a break."""
        self.exits: list[Known] = []
        self.reach = {each: (0, 0) for each in spread if isinstance(each, Buffer)}
        """For each spread buffer, how far from a pixel the input can affect it."""
        self.whole = _with_their_copies(function.body, {*whole, *_arrays_in(function.body)})
        self.whole -= _with_their_copies(function.body, set(spread)) - set(whole)
        self.stages: dict[s.Stage, bool] = {}
        self.stage: s.Stage | None = None
        self.span: Span | None = None
        self.stage_reach, self.halo, self.wraps = [0, 0], [0, 0], False
        self.uncut: dict[int, Diagnostic] = {}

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
        if len(self.uncut) == 2:
            if self.stage and self.stage.over_tiles:
                raise self.refusal("this block goes over tiles, which may lie across chunks")
            raise self.refusal("it needs the whole image at once", list(self.uncut.values()))

    def side(self, name: Name, axis: str) -> int | None:
        found = (self.known or {}).get((name, axis)) if isinstance(name, Buffer) else None
        return None if found is None else found.exact

    # ---- Statements ----

    def run(self, body: s.Body) -> None:
        for statement in body:
            if self.known is None:
                return
            self.span = (self.stage and self.stage.span) or getattr(statement, "span", self.span)
            found = ranges_of(statement.exprs(), self.known, self.size)
            for node in found:
                if node.op == "read" and node.data.buffer in self.reach:
                    self.read(node, found)
            self.step(statement, [found[each] for each in statement.exprs()], self.known)

    def step(self, statement: s.Statement, values: list[Range], known: Known) -> None:
        match statement:
            case s.Assign(target):
                known[target] = values[0]
            case s.TreeSum(target):
                known.pop(target, None)
            case s.Break():
                self.exits.append(known)
                self.known = None
            case s.If(_, body, otherwise):
                ends = []
                for arm, excluded_by in ((body, 0), (otherwise, 1)):
                    if values[0].exact != excluded_by:
                        self.known = dict(known)
                        self.run(arm)
                        ends.append(self.known)
                self.join(ends)
            case s.For() | s.Loop():
                self.loop(statement, values)
            case s.Stage():
                self.visit_stage(statement, values, known)
            case s.Allocate(buffer):
                known.update(zip(((buffer, axis) for axis in _AXES), values, strict=True))
                fits = tuple(each.exact for each in values) == self.size
                self.define(buffer, (0, 0) if fits and buffer not in self.whole else None)
            case s.Share(buffer, source):
                for axis in _AXES:
                    known[buffer, axis] = known.get((source, axis), Range(0, MAX_EXTENT))
                self.define(buffer, self.reach.get(source))
            case s.Table(buffer, rows):
                for axis, count in zip(_AXES, (len(rows[0]), len(rows)), strict=True):
                    known[buffer, axis] = Range(count, count)
            case s.Append(buffer):
                known.pop((buffer, "height"), None)
            case s.Store(buffer, x, y) if buffer in self.reach:
                if not (self.stage and x is self.stage.x and y is self.stage.y):
                    raise self.refusal("it writes pixels by tile, or outside a pixel block")

    def define(self, buffer: Buffer, reach: Iterable[int] | None) -> None:
        """Reaches only grow, so that they hold whichever way the program went."""
        if reach is None and buffer not in self.reach:
            self.whole.add(buffer)
        elif reach is None or (buffer in self.whole and buffer not in self.reach):
            raise self.refusal("an image changes its size")
        else:
            x, y = map(max, reach, self.reach.get(buffer, (0, 0)))
            self.reach[buffer] = x, y

    def read(self, node: Expr, found: Mapping[Expr, Range]) -> None:
        if self.stage is None:
            raise self.refusal("it reads a pixel outside any pixel block")
        for axis, address in enumerate(node.args[:2]):
            offset = found[address].measured_from(axis, self.size)
            distance = max(-offset.low, offset.high)
            if found[address].axis != axis or distance > max(self.size[axis], _FAR):
                self.keep_whole(axis, "it reads at no bounded distance from its own pixel")
            else:
                self.wraps |= node.data.border == "wrap" and distance > 0
                total = self.reach[node.data.buffer][axis] + distance
                self.stage_reach[axis] = max(self.stage_reach[axis], total)

    # ---- Loops ----

    def join(self, ends: Iterable[Known | None]) -> None:
        states = [each for each in ends if each is not None]
        self.known = in_common(states) if states else None

    def loop(self, loop: s.For | s.Loop, bounds: list[Range]) -> None:
        outer, self.exits = self.exits, []
        indices: Known = {}
        if isinstance(loop, s.For):
            axis = bounds[0].axis if bounds[0].axis == bounds[1].axis else None
            start, stop = (each.measured_from(axis, self.size) for each in bounds)
            indices[loop.index] = Range(start.low, max(start.low, stop.high - 1), axis)
        if not self.follow(loop, bounds):
            self.settle(loop.body, indices)
        self.join([*self.exits, self.known])
        self.exits = outer

    def follow(self, loop: s.For | s.Loop, bounds: list[Range]) -> bool:
        """A loop over blocks, turn by turn, as each adds to the halo. False if it may go on."""
        if not any(isinstance(each, s.Stage) for each in s.walk(loop.body)):
            return False
        start, stop = (each.exact for each in bounds) if bounds else (0, _MOST_TURNS)
        if None in (start, stop) or stop - start > _MOST_TURNS:
            return False
        for turn in range(start, stop):
            if self.known is None or (self.exits and not bounds):
                break
            if isinstance(loop, s.For):
                self.known[loop.index] = Range(turn, turn)
            self.run(loop.body)
        return bool(bounds) or self.known is None

    def settle(self, body: s.Body, indices: Known) -> None:
        """Any number of turns: forgets what they change, until another changes nothing."""
        turns = 0
        while self.known is not None:
            before, reach = self.known, dict(self.reach)
            self.known = before | indices
            self.run(body)
            self.join([before, self.known])
            grown = [(b, a) for b in reach for a in (0, 1) if self.reach[b][a] > reach[b][a]]
            growing = {axis for _, axis in grown} - self.uncut.keys()
            if self.known == before and not growing:
                return
            for axis in sorted(growing) if (turns := turns + 1) > _SETTLED else ():
                self.keep_whole(axis, "it repeats an unknown number of times")

    # ---- Stages ----

    def visit_stage(self, stage: s.Stage, bounds: list[Range], known: Known) -> None:
        nodes = s.nodes_in(stage.body)
        stored = [each for each in s.written_in(stage.body) if each in self.reach]
        if not stored and not any(n.op == "read" and n.data.buffer in self.reach for n in nodes):
            self.settle(stage.body, {})
            return
        covers = [each.exact for each in bounds] == [0, self.size[0], 0, self.size[1]]
        self.stages[stage] = covers and self.stages.get(stage, True)
        self.check_what_it_carries(stage, stored)
        if stage.order != "any":
            self.keep_whole(stage.order in ("down", "up"), "it is a scan along them")

        self.stage, self.stage_reach = stage, [0, 0]
        self.settle(stage.body, {stage.x: Range(0, 0, 0), stage.y: Range(0, 0, 1)})
        self.stage = None
        self.halo = list(map(max, self.halo, self.stage_reach))
        for buffer in stored:
            self.define(buffer, self.stage_reach)

    def check_what_it_carries(self, stage: s.Stage, stored: Collection[Name]) -> None:
        others = stage.carried - set(stored)
        if not others:
            return
        terms = {each.terms for each in s.walk(self.function.body) if isinstance(each, s.TreeSum)}
        if any(isinstance(each, Buffer) for each in others - stage.arrays - terms):
            raise self.refusal(
                "this block writes an image of another size, or one also written outside it"
            )
        if stage not in self.function.body:
            raise self.refusal("this reduction stands inside a loop or an if")
        pixels_only = remove_dead_code(replace(self.function, outputs=tuple(stored), body=(stage,)))
        if others & s.read_in(pixels_only.body):
            raise self.refusal("this block uses a running value from all the pixels before")
        reduction = reduction_at(self.function, self.function.body.index(stage))
        if reduction and (reduction.operations is None or reduction.sums):
            self.keep_whole(0, "its result depends on the order of the pixels")


def _arrays_in(body: s.Body) -> set[Name]:
    """Buffers that are used as no image is, whatever their size."""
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
    pairs = [{each.buffer, each.source} for each in s.walk(body) if isinstance(each, s.Share)]
    while more := {name for pair in pairs if pair & names for name in pair} - names:
        names |= more
    return names
