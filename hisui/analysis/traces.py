"""What a function does for given arguments, as far as that follows without looking at a pixel.

This is abstract interpretation over intervals. Its result is a trace: the statements in the order
in which they run, each with the intervals of its operands. `explain` takes the stages' sizes from
it, and the planner of chunks their footprints.

Nesting does not multiply the work. A loop or a stage that is entered again with the same inputs
shares the trace of the first time, and a variable that one of a loop's iterations has changed is
taken to be unknown whenever that loop is entered again.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hisui.analysis.intervals import Interval, Known, intervals_of
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, Buffer, Expr, extents
from vsoc.support.records import record

MAX_ITERATIONS = 4096
"""A loop that may run for longer counts as one of unknown length."""
MAX_UNROLLED_STEPS = 50_000
"""After this many statements, the iterations of a loop are no longer traced one by one."""


@record
class Step:
    """One run of a statement."""

    statement: s.Statement
    intervals: Known
    """The interval of each node of the statement's own expressions."""
    bodies: tuple[Repeat, ...] = ()
    """An `if` runs one of these. A loop runs them in order, and a stage has one for all units."""

    @property
    def operands(self) -> list[Interval]:
        return [self.intervals[each] for each in self.statement.exprs()]


class Repeat(NamedTuple):
    steps: tuple[Step, ...]
    most: int | None = 1
    """How often they run at most; None if that is unknown."""
    is_sure: bool = True
    """Whether they run that often, unless they break."""


class Trace(NamedTuple):
    steps: tuple[Step, ...]
    known: Known
    """What holds when the function returns."""


def trace(function: s.Function, arguments: Known, *, precise: bool) -> Trace:
    """Trace a function whose inputs lie in these intervals.

    A precise trace follows loops around stages one iteration at a time, enters the stages, and
    leaves out what cannot run. The other kind has every stage, with intervals that hold for all its
    runs.
    """
    tracer = _Tracer(arguments, precise)
    return Trace(tracer.run(function.body), tracer.known or {})


def distinct_steps(steps: Iterable[Step]) -> Iterator[Step]:
    """Yield these steps and those within them, and each shared one only once."""
    seen: set[Step] = set()

    def visit(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if step not in seen:
                seen.add(step)
                yield step
                yield from visit(each for body in step.bodies for each in body.steps)

    return visit(steps)


def _join(states: Iterable[Known | None]) -> Known | None:
    """Keep what all states agree on. None stands for a point that is never reached."""
    match [each for each in states if each is not None]:
        case [first, *others]:
            return {key: it for key, it in first.items() if all(e.get(key) == it for e in others)}
    return None


def _keys(names: Iterable[Expr | Buffer]) -> Iterator[Expr]:
    for name in names:
        yield from extents(name) if isinstance(name, Buffer) else [name]


class _Tracer:
    """Runs statements on intervals. `known` is None where the program cannot be."""

    def __init__(self, arguments: Known, precise: bool) -> None:
        self.known: Known | None = dict(arguments)
        self._precise = precise
        self._steps_taken = 0
        self._breaks: list[Known] = []
        self._unit_size: Sequence[int] = ()
        self._used: dict[s.Statement, tuple[Expr, ...]] = {}
        self._varying: dict[s.Statement, set[Expr]] = {}
        self._traced: dict[object, tuple[Step, Known | None]] = {}

    def run(self, body: s.Body) -> tuple[Step, ...]:
        steps = []
        for statement in body:
            if self.known is None:
                break
            if isinstance(statement, s.Release):
                continue
            self._steps_taken += 1
            is_loop = isinstance(statement, s.For | s.Loop | s.Stage)
            steps.append((self._shared_step if is_loop else self._step)(statement, self.known))
        return tuple(steps)

    def _variables(self, statement: s.Statement) -> tuple[Expr, ...]:
        """Return the variables and extents that a statement or its bodies read or write."""
        if statement not in self._used:
            found = set(_keys([*statement.reads(), *statement.writes()]))
            self._used[statement] = tuple(found.union(*map(self._variables, s.inner(statement))))
        return self._used[statement]

    def _shared_step(self, loop: s.Statement, known: Known) -> Step:
        """Trace a loop or a stage, unless it has been traced with the same inputs."""
        inputs = {each: known.pop(each) for each in self._variables(loop) if each in known}
        key = loop, self._unit_size, *inputs.items()
        if key not in self._traced:
            self.known = inputs
            self._traced[key] = self._step(loop, inputs), self.known
        step, outputs = self._traced[key]
        known.update(outputs or {})
        self.known = None if outputs is None else known
        return step

    def _step(self, statement: s.Statement, known: Known) -> Step:
        intervals = intervals_of(statement.exprs(), known, self._unit_size)
        operands = [intervals[each] for each in statement.exprs()]
        bodies: Iterable[Repeat] = ()
        match statement:
            case s.Assign(target):
                known[target] = operands[0]
            case s.Allocate(buffer):
                known.update(zip(extents(buffer), operands, strict=True))
            case s.Share(buffer, source):
                for new, old in zip(extents(buffer), extents(source), strict=True):
                    known[new] = known.get(old, Interval(0, MAX_EXTENT))
            case s.Table(buffer, rows):
                for side, count in zip(extents(buffer), (len(rows[0]), len(rows)), strict=True):
                    known[side] = Interval(count, count)
            case s.Append(buffer):
                known.pop(extents(buffer)[-1], None)
            case s.TreeSum(target):
                known.pop(target, None)
            case s.Break():
                self._breaks.append(known)
                self.known = None
            case s.Group(body):
                bodies = [Repeat(self.run(body))]
            case s.If():
                bodies = self._branch(statement, operands[0], known)
            case s.For() | s.Loop():
                bodies = self._loop(statement, operands)
            case s.Stage():
                bodies = self._stage(statement, operands, known)
        return Step(statement, intervals, tuple(bodies))

    def _branch(self, branch: s.If, condition: Interval, known: Known) -> list[Repeat]:
        """Trace the arms of an `if`, and keep what holds after all that may run."""
        arms, ends = [], []
        for arm, truth in ((branch.body, 1), (branch.otherwise, 0)):
            may_run, breaks = condition.exact in (None, truth), len(self._breaks)
            if may_run or not self._precise:
                self.known = dict(known)
                arms.append(Repeat(self.run(arm)))
            if may_run:
                ends.append(self.known)
            else:
                del self._breaks[breaks:]
        self.known = _join(ends)
        return arms

    def _stage(self, stage: s.Stage, bounds: list[Interval], known: Known) -> list[Repeat]:
        """Trace one unit that stands for all, with its coordinates as relative intervals."""
        if not self._precise:
            changes = (e for e in s.walk(stage.body) if not isinstance(e, s.Store | s.Unshare))
            for key in _keys(name for each in changes for name in each.writes()):
                known.pop(key, None)
            return []
        self._unit_size = tuple(stop.high for stop in bounds[1::2])
        pairs = enumerate(zip(stage.coordinates, bounds[::2], strict=True))
        unit = {
            at: Interval(0, 0, axis) for axis, (at, start) in pairs if max(at.low, start.low) >= 0
        }
        steps = self._any_iteration(stage, unit)
        self._unit_size = ()
        return [Repeat(steps, None, is_sure=False)]

    # ---- Loops ----

    def _loop(self, loop: s.For | s.Loop, bounds: list[Interval]) -> list[Repeat]:
        outer, self._breaks = self._breaks, []
        iterations = (
            self._counted(loop, *bounds) if isinstance(loop, s.For) else self._endless(loop)
        )
        self.known, self._breaks = _join([*self._breaks, self.known]), outer
        return iterations

    def _may_unroll(self, loop: s.For | s.Loop) -> bool:
        """Return whether a loop runs stages, so that each iteration adds to the footprint."""
        return self._precise and any(isinstance(each, s.Stage) for each in s.walk(loop.body))

    def _counted(self, loop: s.For, start: Interval, stop: Interval) -> list[Repeat]:
        """Trace a For one iteration at a time if its bounds are known, and else as a whole."""
        axis = start.axis if start.axis == stop.axis else None
        is_exact = None not in (start.exact, stop.exact)
        first = start.measured_from(axis, self._unit_size).low
        end = stop.measured_from(axis, self._unit_size).high
        is_short, iterations = end - first <= MAX_ITERATIONS, list[Repeat]()
        if is_exact and is_short and self._may_unroll(loop):
            uses_index = any(loop.index in self._variables(each) for each in loop.body)
            while first < end and self.known is not None and self._has_budget():
                before = dict(self.known)
                self.known[loop.index] = Interval(first, first)
                steps = self.run(loop.body)
                if self.known is not None:
                    del self.known[loop.index]
                count = end - first if self.known == before and not uses_index else 1
                iterations.append(Repeat(steps, count))
                first += count
            if first >= end or self.known is None:
                return iterations
        steps = self._any_iteration(loop, {loop.index: Interval(first, max(first, end - 1), axis)})
        return [*iterations, Repeat(steps, max(end - first, 0) if is_short else None, is_exact)]

    def _endless(self, loop: s.Loop) -> list[Repeat]:
        """Trace a Loop one iteration at a time until it breaks, and the rest as a whole."""
        iterations: list[Repeat] = []
        for _ in range(MAX_ITERATIONS if self._may_unroll(loop) else 0):
            if self.known is None or self._breaks or not self._has_budget():
                break
            before = dict(self.known)
            iterations.append(Repeat(self.run(loop.body)))
            if self.known == before:
                break
        if self.known is None:
            return iterations
        return [*iterations, Repeat(self._any_iteration(loop, {}), None, is_sure=False)]

    def _has_budget(self) -> bool:
        return self._steps_taken < MAX_UNROLLED_STEPS

    def _any_iteration(self, loop: s.For | s.Loop | s.Stage, counters: Known) -> tuple[Step, ...]:
        """Trace one iteration that stands for all, by forgetting what iterations change."""
        assert self.known is not None
        varying, before = self._varying.setdefault(loop, set()), self.known
        while True:
            before = {key: it for key, it in before.items() if key not in varying}
            self.known = before | counters
            steps = self.run(loop.body)
            after = before if self.known is None else self.known
            changed = [key for key, it in before.items() if after.get(key) != it]
            if not changed:
                self.known = before
                return steps
            varying.update(changed)
