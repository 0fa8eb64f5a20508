"""A stage's body as expressions without branches, ready for vector lanes.

Variables are replaced by their values, `if` becomes a select, and small loops are unrolled. A loop
that stays gets variables of its own for what it carries. `break` switches a lane off.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from hisui.analysis.gathers import Gathers
from hisui.analysis.recurrences import Form, Pattern, identity
from hisui.analysis.stencils import Taps
from hisui.ir import statements as s
from hisui.ir.exprs import (
    FALSE,
    FEW_CHANNELS,
    TRUE,
    WIDTH,
    Buffer,
    Expr,
    const,
    make,
    postorder,
    rewrite,
    select,
    var,
    with_args,
)
from hisui.ir.ops import Op
from hisui.ir.types import BOOL
from hisui.passes.legalise import legalise
from hisui.passes.vector.obstacles import MAX_LOCAL_ARRAY, NotVectorisable, Obstacle
from vsoc.support.records import value_record

_MAX_UNROLLED = 3000  # statements; a 15 x 15 window over three channels fits
_MAX_UNROLLED_TO_MERGE = 16_000  # 5 x 5 over 256 channels fits
_NODES_OF_A_STATEMENT = 32  # a longer one counts as several
_LIVE, _FAILED = var("live", BOOL), var("failed", BOOL)


@value_record
class Column:
    """The data of a COLUMN node: `value` as it is `dx` pixels to the right."""

    value: Expr
    dx: int


def column_of(node: Expr) -> Column:
    assert isinstance(node.data, Column)
    return node.data


class Counter(NamedTuple):
    """The index of an inner loop. Its bounds must be the same in all lanes."""

    variable: Expr
    start: Expr
    stop: Expr


class Carried(NamedTuple):
    """A variable that an inner loop carries from one iteration to the next."""

    variable: Expr
    initial: Expr
    following: Expr


class FlatLoop(NamedTuple):
    """An inner loop that was not unrolled."""

    counter: Counter | None
    carried: tuple[Carried, ...]
    loops: tuple[FlatLoop, ...]
    goes_on: Expr
    """The lanes that need another iteration."""

    def with_values(self, new: Mapping[Expr, Expr]) -> FlatLoop:
        carried = (Carried(e.variable, new[e.initial], new[e.following]) for e in self.carried)
        loops = (each.with_values(new) for each in self.loops)
        return FlatLoop(self.counter, tuple(carried), tuple(loops), new[self.goes_on])


@value_record
class Flat:
    """One unit of a stage: its inner loops, and then its effects as values."""

    coordinates: tuple[Expr, ...]
    """A stage over a volume is flattened only for its cost. It runs folded, with two axes."""
    loops: tuple[FlatLoop, ...]
    stores: tuple[s.Store, ...]
    terms: Mapping[Expr, Expr]
    """What a unit contributes to each reduction."""
    failed: Expr
    """Whether one of its checks has failed."""
    inside: tuple[Expr, ...] = ()
    """Tests of "inside" that vector code takes as true, so that it may run only where they are."""
    channels: int = 1
    """Above 1, all channels do the same, and each lane is one channel of a pixel."""

    @property
    def x(self) -> Expr:
        return self.coordinates[0]

    @property
    def y(self) -> Expr:
        return self.coordinates[1]

    def taps(self) -> Taps:
        return Taps(self.coordinates, self.stored())

    def all_loops(self) -> list[FlatLoop]:
        """The inner loops at every depth, the outermost first."""
        loops = list(self.loops)
        for loop in loops:
            loops += loop.loops
        return loops

    def roots(self) -> list[Expr]:
        values = [value for store in self.stores for value in store.values]
        roots = [*values, *self.terms.values(), self.failed]
        for loop in self.all_loops():
            roots += [loop.goes_on, *(each for carried in loop.carried for each in carried)]
        return roots

    def stored(self) -> set[Buffer]:
        return {store.buffer for store in self.stores}

    def with_values(self, new: Mapping[Expr, Expr]) -> Flat:
        """The same unit, with each of its roots replaced."""
        stores = (replace(e, values=tuple(new[value] for value in e.values)) for e in self.stores)
        return replace(
            self,
            loops=tuple(each.with_values(new) for each in self.loops),
            stores=tuple(stores),
            terms={variable: new[term] for variable, term in self.terms.items()},
            failed=new[self.failed],
        )


def flatten(stage: s.Stage, pattern: Pattern) -> Flat:
    """Returns the stage's unit without branches, or raises NotVectorisable."""
    if obstacle := _dependence(stage, pattern):
        raise NotVectorisable(obstacle)
    stores: list[s.Store] = []
    loops: list[FlatLoop] = []
    values = {_LIVE: TRUE, _FAILED: FALSE}
    values |= {variable: identity(op, variable.type) for variable, op in pattern.forms.items()}
    flattener = _Flattener(Gathers(stage.coordinates), _budget(stage))
    for statement in stage.body:
        if isinstance(statement, s.Store) and statement.buffer not in flattener.local_arrays:
            indices, pixel = (
                tuple(flattener.value(each, values) for each in operands)
                for operands in (statement.indices, statement.values)
            )
            stores.append(s.Store(statement.buffer, indices, pixel))
        elif any(store.buffer in statement.reads() for store in stores):
            raise NotVectorisable(Obstacle.READS_OWN_STORE)
        else:
            flattener.run((statement,), values, TRUE, loops)
    terms = {variable: values[variable] for variable in pattern.forms}
    return Flat(stage.coordinates, tuple(loops), tuple(stores), terms, values[_FAILED])


def _dependence(stage: s.Stage, pattern: Pattern) -> Obstacle | None:
    """Returns what ties a unit to its neighbours in a way that lanes cannot follow, if anything."""
    if stage.order.axis == WIDTH:
        return Obstacle.SCAN_ALONG_ROWS
    if any(isinstance(each, s.ChannelSearch) for each in stage.descendants):
        return Obstacle.CHANNEL_SEARCH
    if pattern.name == "ordered":
        return Obstacle.IN_ORDER
    if pattern.uses_running_value:
        return Obstacle.RUNNING_VALUE
    if pattern.choices:
        return Obstacle.CHOICE
    if pattern.arrays:
        return Obstacle.APPEND if Form.APPEND in pattern.arrays.values() else Obstacle.TALLY
    return None if pattern.is_commutative else Obstacle.LINEAR_RECURRENCE


class _Flattener:
    """Runs statements on symbolic values, which map each variable to an expression."""

    def __init__(self, gathers: Gathers, budget: int) -> None:
        self.gathers = gathers
        self.budget = budget
        self.loops_made = 0
        self.legalised: dict[Expr, Expr] = {}
        self.local_arrays: dict[Buffer, list[tuple[int, int]]] = {}

    def value(self, expr: Expr, values: dict[Expr, Expr]) -> Expr:
        known: dict[Expr, Expr] = {}
        for node in postorder(plain := rewrite([expr], legalise, self.legalised)):
            known[node] = values.get(node) or with_args(node, tuple(known[a] for a in node.args))
            if node.op == Op.READ and node.buffer in self.local_arrays:
                element = _element(node.buffer, *known[node].args)
                known[node] = values.get(element, const(0, node.type))  # else a check has failed
            elif node.op == Op.READ:  # the values of its variables may bound its indices
                known[node] = self.gathers.marked(known[node])
        return known[plain[0]]

    def as_variables(self, statement: s.Statement, values: dict[Expr, Expr]) -> s.Body:
        """A small array of the unit's own is a set of variables, if all its indices are known."""
        arrays = self.local_arrays
        match statement:
            case s.Allocate(buffer, (width, height)) if (
                width.is_const and height.is_const and width.value * height.value <= MAX_LOCAL_ARRAY
            ):
                arrays[buffer] = list(itertools.product(range(width.value), range(height.value)))
                return tuple(
                    s.Assign(each, const(0, buffer.type)) for each in self.elements(buffer)
                )
            case s.Share(buffer, source) if source in arrays:
                arrays[buffer] = arrays[source]
                return tuple(map(s.Assign, self.elements(buffer), self.elements(source)))
            case s.Unshare(buffer) if buffer in arrays:
                return ()
            case s.Store(buffer, (x, y), (new,)) if buffer in arrays:
                element = _element(buffer, self.value(x, values), self.value(y, values))
                if isinstance(statement, s.Scatter):
                    new = make(statement.op, element, new)
                return (s.Assign(element, new),) if element in values else ()
            case s.Store():
                raise NotVectorisable(Obstacle.NESTED_STORE)
        raise NotVectorisable(Obstacle.LOCAL_ARRAY)

    def elements(self, array: Buffer) -> list[Expr]:
        return [_element(array, const(x), const(y)) for x, y in self.local_arrays[array]]

    def run(
        self, body: s.Body, values: dict[Expr, Expr], reached: Expr, loops: list[FlatLoop]
    ) -> None:
        for statement in body:
            self.budget -= _weight(statement)
            operands = [self.value(each, values) for each in statement.exprs()[:2]]
            match statement:
                case s.Assign(target):
                    values[target] = select(
                        values[_LIVE], operands[0], values.get(target, operands[0])
                    )
                case s.Check():
                    values[_FAILED] |= values[_LIVE] & ~operands[0]
                case s.Break():
                    values[_LIVE] = FALSE
                case s.If(_, yes, no) if operands[0].is_const:
                    self.run(yes if operands[0].value else no, values, reached, loops)
                case s.If(_, yes, no):
                    taken = dict(values)
                    self.run(yes, taken, reached & operands[0], loops)
                    self.run(no, values, reached & ~operands[0], loops)
                    for name, value in taken.items():
                        values[name] = select(operands[0], value, values.get(name, value))
                case s.For() | s.Loop():
                    live = values[_LIVE]
                    if not self.unroll(statement, operands, values, reached, loops):
                        self.keep(statement, operands, values, reached, loops)
                    values[_LIVE] = live
                case _:
                    self.run(self.as_variables(statement, values), values, reached, loops)

    def unroll(
        self,
        loop: s.For | s.Loop,
        bounds: list[Expr],
        values: dict[Expr, Expr],
        reached: Expr,
        loops: list[FlatLoop],
    ) -> bool:
        """Runs every iteration of a loop and returns true, unless that would be too long."""
        if isinstance(loop, s.Loop) or not all(each.is_const for each in bounds):
            return False
        iterations = range(bounds[0].value, bounds[1].value)
        if len(iterations) * _size(loop.body) > self.budget:
            return False
        for index in iterations:
            values[loop.index] = const(index, loop.index.type)
            self.run(loop.body, values, reached, loops)
        return True

    def keep(
        self,
        loop: s.For | s.Loop,
        bounds: list[Expr],
        values: dict[Expr, Expr],
        reached: Expr,
        loops: list[FlatLoop],
    ) -> None:
        """Adds a loop to `loops`, with a variable of its own for each value that it changes."""
        if any(isinstance(name, Buffer) for name in s.written_in(loop.body)):
            raise NotVectorisable(Obstacle.STORE_IN_LONG_LOOP)
        self.loops_made += 1
        changed = [
            name for name in s.written_in(loop.body) if isinstance(name, Expr) and name in values
        ]
        leaves = any(isinstance(each, s.Break) for each in s.walk(loop.body))
        if any(isinstance(each, s.Check) for each in s.walk(loop.body)):
            changed.append(_FAILED)
        if leaves:
            changed.append(_LIVE)
        first = values | {_LIVE: values[_LIVE] & reached if leaves else values[_LIVE]}
        own = {
            name: var(f"{name.name}_loop{self.loops_made}", name.type, (name.low, name.high))
            for name in changed
        }
        self.gathers.add_varying(own.values())
        within, counter = first | own, None
        if isinstance(loop, s.For):
            index = loop.index
            within[index] = var(
                f"{index.name}_loop{self.loops_made}", index.type, (index.low, index.high)
            )
            counter = Counter(within[index], bounds[0], bounds[1])
        inner: list[FlatLoop] = []
        self.run(loop.body, within, reached, inner)
        carried = tuple(Carried(own[name], first[name], within[name]) for name in changed)
        loops.append(
            FlatLoop(
                counter, carried, tuple(inner), within[_LIVE] & ~within[_FAILED] if leaves else TRUE
            )
        )
        values.update(own)


def can_unroll(loop: s.For) -> bool:
    """Returns whether a nest of constant loops is short enough to unroll, if it stands alone."""
    return _size((loop,)) - _weight(loop) <= _budget(loop)


def _budget(statement: s.Statement) -> int:
    """Returns how many statements may be unrolled in it. Many channels may yet merge into one."""
    buffers = (name for name in s.read_in([statement]) if isinstance(name, Buffer))
    channels = max([FEW_CHANNELS, *(each.channels for each in buffers)])
    return min(_MAX_UNROLLED * channels // FEW_CHANNELS, _MAX_UNROLLED_TO_MERGE)


def _element(array: Buffer, x: Expr, y: Expr) -> Expr:
    if not (x.is_const and y.is_const):
        raise NotVectorisable(Obstacle.VARIABLE_INDEX)
    return var(f"{array}_row{y.value}_column{x.value}", array.type)


def _weight(statement: s.Statement) -> int:
    return 1 + statement.node_count // _NODES_OF_A_STATEMENT


def _size(body: s.Body) -> int:
    """Counts the statements that there are once all constant loops are unrolled."""
    total = 0
    for each in body:
        trip_count = 1
        if isinstance(each, s.For) and each.start.is_const and each.stop.is_const:
            trip_count = max(0, each.stop.value - each.start.value)
        total += _weight(each) + trip_count * _size(s.inner(each))
    return total
