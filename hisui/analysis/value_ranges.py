"""The range of every number in a function, by abstract interpretation over intervals.

A loop is repeated until the ranges at its head settle, and a range that keeps growing gives way to
its type's. A variable that a loop only adds to is bounded at once, by its terms and their number.
Each loop goes on from where it last settled, so nesting does not multiply the work.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from hisui.analysis.accumulators import Accumulators, AnyLoop, exposed_reads
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, Name, extents, operation_bounds, postorder
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, Type

_PATIENCE = 3  # times that a range may grow at a loop's head
_ROUNDING = 2.0**-20  # more than the relative error of an operation on floats


class Range(NamedTuple):
    """The values from `low` to `high`. A real may also be NaN."""

    low: Any
    high: Any
    type: Type

    @classmethod
    def of(cls, name: Name) -> Range:
        """Return what a node or a buffer's elements may be in any run."""
        if isinstance(name, Buffer):
            return cls(name.type.low, name.type.high, name.type)
        if name.is_const and not math.isnan(name.value):
            return cls(name.value, name.value, name.type)
        return cls(name.low, name.high, name.type)

    def __or__(self, other: Range) -> Range:
        return Range(min(self.low, other.low), max(self.high, other.high), self.type)

    def __and__(self, other: Range) -> Range:
        """Return the values in both. If there are none, the code never runs, and any will do."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Range(low, high, self.type) if low <= high else other

    def fits(self, kind: Type) -> bool:
        return kind.holds(self.low, self.high)


State = dict[Name, Range]
"""The ranges of variables, of buffers' elements and of their extents, at one point."""
Assumed = Mapping[Expr, Range]
"""Values that are tested before a stage, each with the range in which the stage takes it to lie."""


class ValueRanges:
    """Runs statements on ranges, and keeps those of each statement's nodes."""

    def __init__(
        self, accumulators: Accumulators, assumed: Mapping[s.Stage, Assumed] | None = None
    ) -> None:
        self.nodes: dict[s.Statement, dict[Expr, Range]] = {}
        self.variables: dict[Name, Range] = {}
        """For each variable and buffer, the range of all that it is given."""
        self.before: dict[s.Stage, State] = {}
        self._accumulators, self._assumed = accumulators, assumed or {}
        self._promises: Assumed = {}
        self._state: State = {}
        self._breaks: list[State] = []
        self._summed: State = {}
        """The sums of the open loops, each with a range that holds at any time."""
        self._heads: dict[s.Statement, State] = defaultdict(dict)
        self._growth: Counter[tuple[s.Statement, Name]] = Counter()
        self._trips: dict[s.Statement, dict[Expr | None, float]] = {}
        """The most iterations of each loop, along each of its counters."""
        self._terms: dict[s.Statement, tuple[Any, Any]] = {}

    @classmethod
    def of_function(
        cls, function: s.Function, assumed: Mapping[s.Stage, Assumed] | None = None
    ) -> ValueRanges:
        ranges = cls(Accumulators(function.body), assumed)
        ranges._forget(function.inputs)
        ranges._run(function.body)
        return ranges

    def of_stage(self, stage: s.Stage, assumed: Assumed) -> ValueRanges:
        """Return the ranges in one of the function's stages under other assumptions."""
        ranges = ValueRanges(self._accumulators, {stage: assumed})
        ranges._state = dict(self.before[stage])
        ranges._run((stage,))
        return ranges

    def add_before(self, stage: s.Stage, statement: s.Statement) -> None:
        """Find the ranges in a statement that will stand before a stage, and changes nothing."""
        self._state = dict(self.before[stage])
        self._run((statement,))

    # ---- Statements ----

    def _run(self, body: s.Body) -> None:
        for statement in body:
            if isinstance(statement, s.Stage):
                self.before[statement] = dict(self._state)
                self._promises = self._assumed.get(statement, {})
                for value, promise in self._promises.items():
                    if value.op is Op.VAR:
                        self._state[value] = self._state.get(value, Range.of(value)) & promise
            roots = statement.exprs()
            known = self.nodes[statement] = ranges_in(roots, self._state, self._promises)
            self._step(statement, [known[each] for each in roots])

    def _step(self, statement: s.Statement, operands: list[Range]) -> None:
        state = self._state
        if terms := self._accumulators.terms(statement):
            self._terms[statement] = self._sum_of(terms)
        match statement:
            case s.Assign(target) | s.Scatter(target) if target in self._summed:
                state[target] = self._summed[target]  # a guard has tested only its earlier value
            case s.Assign(target):
                self._set(target, operands[0] & Range.of(target))
            case s.Allocate(buffer):
                self._set(buffer, Range(0, 0, buffer.type))
                state.update(zip(extents(buffer), operands, strict=True))
            case s.Share(buffer, source):
                self._set(buffer, state.get(source, Range.of(source)))
                for new, old in zip(extents(buffer), extents(source), strict=True):
                    state[new] = state.get(old, Range.of(old))
            case s.Unshare():
                pass
            case s.Store(buffer) if getattr(statement, "op", None) in (None, Op.MIN, Op.MAX):
                stored = state.get(buffer, Range.of(buffer))
                for value in statement.values:
                    stored |= self.nodes[statement][value]
                self._set(buffer, stored)
            case s.Break():
                self._breaks.append(dict(state))
            case s.If(_, body, otherwise):
                ends = []
                for arm in (body, otherwise):
                    self._state = dict(state)
                    self._run(arm)
                    ends.append(self._state)
                self._state = _joined(ends)
            case s.For() | s.Loop() | s.Stage():
                self._loop(statement)
                if isinstance(statement, s.Stage):
                    self._promises = {}
            case _:
                self._forget(statement.writes())

    def _set(self, name: Name, value: Range) -> None:
        self._state[name] = value
        self.variables[name] = self.variables.get(name, value) | value

    def _forget(self, names: Iterable[Name]) -> None:
        for name in names:
            self._set(name, Range.of(name))
            if isinstance(name, Buffer):
                self._state.update({side: Range.of(side) for side in extents(name)})

    # ---- Loops ----

    def _loop(self, loop: AnyLoop) -> None:
        entry, counters = self._state, {}
        trips = self._trips[loop] = {None: math.inf} if isinstance(loop, s.Loop) else {}
        known, edges = self.nodes[loop], loop.exprs()
        for counter, start, stop in zip(s.counters_of(loop), edges[::2], edges[1::2], strict=True):
            first, end = known[start].low, known[stop].high
            counters[counter] = Range(first, max(first, end - 1), counter.type) & Range.of(counter)
            has_size = stop.op is Op.ADD and stop.args[0] is start and known[stop.args[1]].low >= 0
            trips[counter] = max(known[stop.args[1]].high if has_size else end - first, 1)
        sums = {
            name: steps
            for name, steps in self._accumulators.of(loop).items()
            if name in entry and name not in self._summed
        }
        outer = self._summed, self._breaks
        recurring = [name for name in _with_extents(exposed_reads(loop)) if name in entry]
        head, is_settled = self._heads[loop], False
        for name in recurring:
            if name in sums:
                head[name] = self._total(entry[name], sums[name])
            else:
                head[name] = head.get(name, entry[name]) | entry[name]
        while not is_settled:
            self._state, self._breaks = entry | head | counters, []
            self._summed = outer[0] | {name: self._state[name] for name in sums}
            self._run(loop.body)
            for name, steps in sums.items():
                self._set(name, self._total(entry[name], steps))
            grown = [self._grow(loop, name, self._state[name]) for name in recurring]
            is_settled = not any(grown)
        self._state = _joined([entry, head, self._state, *self._breaks])
        self._summed, self._breaks = outer

    def _grow(self, loop: AnyLoop, name: Name, reached: Range) -> bool:
        """Let a range at a loop's head hold what an iteration leaves, and tell if it grew."""
        old = self._heads[loop][name]
        new = old | reached
        if new == old:
            return False
        self._growth[loop, name] += 1
        if self._growth[loop, name] > _PATIENCE:
            widest = Range.of(name)
            low = widest.low if new.low < old.low else new.low
            new = Range(low, widest.high if new.high > old.high else new.high, new.type)
        self._heads[loop][name] = new
        return True

    def _sum_of(self, terms: Iterable[tuple[s.Statement, Expr, int]]) -> tuple[Any, Any]:
        """Return the most that some terms take away, and the most that they add."""
        low = high = 0
        for statement, term, sign in terms:
            ends = [sign * end for end in self.nodes[statement][term][:2]]
            low, high = low + min(0, *ends), high + max(0, *ends)
        return low, high

    def _total(self, start: Range, steps: Mapping[s.Statement, tuple[AnyLoop, ...]]) -> Range:
        """Bound a sum at any time, given the loops around each statement that adds to it."""
        low, high, kind = start
        for statement, loops in steps.items():
            least, most = self._terms.get(statement, (0, 0))
            # An element whose index is a counter gets a term in only one of that counter's turns.
            own = statement.indices if isinstance(statement, s.Scatter) else ()
            axes = (axis for each in loops for axis in self._trips.get(each, {}).items())
            count = math.prod(turns for counter, turns in axes if counter not in own)
            low, high = low + (least and least * count), high + (most and most * count)
        return _wrapped(low, high, kind)


def _with_extents(names: Iterable[Name]) -> Iterable[Name]:
    for name in names:
        yield name
        if isinstance(name, Buffer):
            yield from extents(name)


def _joined(states: list[State]) -> State:
    """Return what holds after any of these paths. A name that one lacks has no value there."""
    result = dict(states[0])
    for state in states[1:]:
        for name, value in state.items():
            if (known := result.get(name)) is not value:
                result[name] = known | value if known else value
    return result


# ---- Expressions ----


def ranges_in(roots: Iterable[Expr], state: State, promises: Assumed) -> dict[Expr, Range]:
    """Return the range of each node under the roots, with operands before their users."""
    known: dict[Expr, Range] = {}
    for node in postorder(roots):
        if not node.args:
            found = state.get(node) or Range.of(node)
        else:
            found = _range_of(node, [known[arg] for arg in node.args], state) & Range.of(node)
        known[node] = found & promises[node] if node in promises else found
    return known


def _range_of(node: Expr, args: list[Range], state: State) -> Range:
    op, kind = node.op, node.type
    if op is Op.READ:
        elements = state.get(node.buffer) or Range.of(node)
        return elements | (args[-1] if node.outside else Range(0, 0, kind))
    if op is Op.SELECT:
        return args[1] | args[2]
    if op in (Op.CAST, Op.SAT, Op.ASSUME) and not kind.is_real:
        return _converted(op, args[0], kind)
    if kind.is_real:
        return _real_range(node, args)
    if kind is BOOL and op in (Op.AND, Op.OR):
        choose = min if op is Op.AND else max
        return Range(choose(args[0].low, args[1].low), choose(args[0].high, args[1].high), kind)
    if kind is BOOL and op is Op.NOT:
        return Range(1 - args[0].high, 1 - args[0].low, kind)
    if args[0].type.is_real or op is Op.INSIDE:
        return Range.of(node)
    low, high = operation_bounds(op, args[0], args[-1]) or (kind.low, kind.high)
    return _wrapped(low, high, kind)


def _wrapped(low: Any, high: Any, kind: Type) -> Range:
    return Range(low, high, kind) if kind.holds(low, high) else Range(kind.low, kind.high, kind)


def _converted(op: Op, source: Range, kind: Type) -> Range:
    """Return the range of a conversion to an integer."""
    if op is not Op.SAT and not source.type.is_real:
        return _wrapped(source.low, source.high, kind)
    low, high = (min(max(end, kind.low), kind.high) for end in source[:2])
    if source.type.is_real:  # NaN gives 0
        return Range(min(math.floor(low), 0), max(math.ceil(high), 0), kind)
    return Range(low, high, kind)


def _real_range(node: Expr, args: list[Range]) -> Range:
    """Bound the operations on reals that commonly lead to an index."""
    op, a, b = node.op, args[0], args[-1]
    if op in (Op.MIN, Op.MAX):  # the first operand wins against NaN
        choose = min if op is Op.MIN else max
        chosen = Range(choose(a.low, b.low), choose(a.high, b.high), node.type)
        return chosen if node.args[1].is_const and b.low == b.high else chosen | a
    if not all(math.isfinite(end) for each in args for end in each[:2]):
        return Range.of(node)
    if op in (Op.CAST, Op.FLOOR, Op.ROUND):
        ends = [math.floor(a.low), math.ceil(a.high)] if op is not Op.CAST else [a.low, a.high]
    elif op in (Op.NEG, Op.ABS):
        ends = [-a.low, -a.high] if op is Op.NEG else [0, max(-a.low, a.high)]
    elif op in _REAL_OPERATIONS and (op is not Op.DIV or b.low > 0):
        ends = [_REAL_OPERATIONS[op](float(x), float(y)) for x in a[:2] for y in b[:2]]
    else:
        return Range.of(node)
    largest = max(map(abs, ends))
    if largest > 2.0**100:  # a float may be infinite by now
        return Range.of(node)
    margin = max(largest * _ROUNDING, 2.0**-100)
    return Range(min(ends) - margin, max(ends) + margin, node.type)


_REAL_OPERATIONS = {
    Op.ADD: float.__add__,
    Op.SUB: float.__sub__,
    Op.MUL: float.__mul__,
    Op.DIV: float.__truediv__,
}
