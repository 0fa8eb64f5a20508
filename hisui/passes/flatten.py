"""A stage's body as expressions without branches, ready for vector lanes.

Variables are replaced by their values, `if` becomes a select, and small loops are unrolled. A loop
that stays gets variables of its own for what it carries. `break` switches a lane off.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field

from hisui.analysis.recurrences import Pattern, identity
from hisui.ir import statements as s
from hisui.ir.exprs import (
    FALSE,
    TRUE,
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
from hisui.ir.types import BOOL
from hisui.passes.legalise import legalise

_MAX_UNROLLED = 3000  # statements; a 15 x 15 window over three channels fits
_NODES_OF_A_STATEMENT = 32  # a longer one counts as several
_MAX_LOCAL_ARRAY = 81
_LIVE, _FAILED = var("live", BOOL), var("failed", BOOL)


class NotVectorisable(Exception):
    """Says why."""


@dataclass
class FlatLoop:
    counter: tuple[Expr, Expr, Expr] | None
    """Index, start and stop, which are the same in all lanes."""
    carried: list[tuple[Expr, Expr, Expr]]
    """Variable, first value, next value."""
    loops: list[FlatLoop]
    goes_on: Expr
    """In which lanes, after a turn."""


@dataclass
class Flat:
    x: Expr
    y: Expr
    loops: list[FlatLoop] = field(default_factory=list)
    stores: list[s.Store] = field(default_factory=list)
    terms: dict[Expr, Expr] = field(default_factory=dict)
    """What a unit contributes to each reduction."""
    failed: Expr = FALSE
    inside: list[Expr] = field(default_factory=list)
    """Tests of "inside" that vector code takes as true, so that it may run only where they are."""
    channels: int = 1
    """Above 1, all channels do the same, and each lane is one channel of a pixel."""

    def roots(self) -> list[Expr]:
        values = [value for store in self.stores for value in store.values]
        roots = [*values, *self.terms.values(), self.failed]
        todo = list(self.loops)
        for loop in todo:
            roots += [loop.goes_on, *(each for carried in loop.carried for each in carried)]
            todo += loop.loops
        return roots

    def stored(self) -> set[Buffer]:
        return {store.buffer for store in self.stores}


def flatten(stage: s.Stage, pattern: Pattern) -> Flat:
    if stage.order in ("left", "right"):
        raise NotVectorisable("each pixel needs the one beside it")
    if pattern.name == "ordered" or not pattern.is_commutative or pattern.arrays:
        raise NotVectorisable("its recurrence goes unit by unit")
    flat = Flat(stage.x, stage.y)
    values = {_LIVE: TRUE, _FAILED: FALSE}
    values |= {variable: identity(op, variable.type) for variable, op in pattern.forms.items()}
    flattener = _Flattener()
    for statement in stage.body:
        if isinstance(statement, s.Store) and statement.buffer not in flattener.local_arrays:
            x, y, *pixel = (flattener.value(each, values) for each in statement.exprs())
            flat.stores.append(s.Store(statement.buffer, x, y, tuple(pixel)))
        elif flat.stored() & statement.reads():
            raise NotVectorisable("it reads what it has stored")
        else:
            flattener.run((statement,), values, TRUE, flat.loops)
    flat.terms = {variable: values[variable] for variable in pattern.forms}
    flat.failed = values[_FAILED]
    return flat


class _Flattener:
    def __init__(self) -> None:
        self.budget = _MAX_UNROLLED
        self.loops_made = 0
        self.legalised: dict[Expr, Expr] = {}
        self.local_arrays: dict[Buffer, list[tuple[int, int]]] = {}

    def value(self, expr: Expr, values: dict[Expr, Expr]) -> Expr:
        known: dict[Expr, Expr] = {}
        for node in postorder(plain := rewrite([expr], legalise, self.legalised)):
            known[node] = values.get(node) or with_args(node, tuple(known[a] for a in node.args))
            if node.op == "read" and node.data.buffer in self.local_arrays:
                element = _element(node.data.buffer, *known[node].args)
                known[node] = values.get(element, const(0, node.type))  # else a check has failed
        return known[plain[0]]

    def as_variables(self, statement: s.Statement, values: dict[Expr, Expr]) -> s.Body:
        """A small array of the unit's own is a set of variables, if all its indices are known."""
        arrays = self.local_arrays
        match statement:
            case s.Allocate(buffer, width, height) if (
                width.is_const and height.is_const and width.data * height.data <= _MAX_LOCAL_ARRAY
            ):
                arrays[buffer] = list(itertools.product(range(width.data), range(height.data)))
                return tuple(
                    s.Assign(each, const(0, buffer.type)) for each in self.elements(buffer)
                )
            case s.Share(buffer, source) if source in arrays:
                arrays[buffer] = arrays[source]
                return tuple(map(s.Assign, self.elements(buffer), self.elements(source)))
            case s.Unshare(buffer) if buffer in arrays:
                return ()
            case s.Store(buffer, x, y, (new,), _, combine) if buffer in arrays:
                element = _element(buffer, self.value(x, values), self.value(y, values))
                update = s.Assign(element, make(combine, element, new) if combine else new)
                return (update,) if element in values else ()
        raise NotVectorisable("it stores to an array, or in a loop")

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
                    self.run(yes if operands[0].data else no, values, reached, loops)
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
        if isinstance(loop, s.Loop) or not all(each.is_const for each in bounds):
            return False
        turns = range(bounds[0].data, bounds[1].data)
        if len(turns) * _size(loop.body) > self.budget:
            return False
        for turn in turns:
            values[loop.index] = const(turn, loop.index.type)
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
        if any(isinstance(name, Buffer) for name in s.written_in(loop.body)):
            raise NotVectorisable("it stores in a loop that is not unrolled")
        self.loops_made += 1
        changed = [
            name for name in s.written_in(loop.body) if isinstance(name, Expr) and name in values
        ]
        leaves = any(isinstance(each, s.Break) for each in s.walk(loop.body))
        changed += [_FAILED] * any(isinstance(each, s.Check) for each in s.walk(loop.body))
        changed += [_LIVE] * leaves
        first = values | {_LIVE: values[_LIVE] & reached if leaves else values[_LIVE]}
        own = {name: var(f"{name.data}_loop{self.loops_made}", name.type) for name in changed}
        turn, counter = first | own, None
        if isinstance(loop, s.For):
            index = loop.index
            turn[index] = var(
                f"{index.data}_loop{self.loops_made}", index.type, (index.low, index.high)
            )
            counter = (turn[index], bounds[0], bounds[1])
        inner: list[FlatLoop] = []
        self.run(loop.body, turn, reached, inner)
        carried = [(own[name], first[name], turn[name]) for name in changed]
        loops.append(
            FlatLoop(counter, carried, inner, turn[_LIVE] & ~turn[_FAILED] if leaves else TRUE)
        )
        values.update(own)


def _element(array: Buffer, x: Expr, y: Expr) -> Expr:
    if not (x.is_const and y.is_const):
        raise NotVectorisable("it indexes an array of its own by a value")
    return var(f"{array}[{y.data}][{x.data}]", array.type)


def _weight(statement: s.Statement) -> int:
    return 1 + statement.node_count // _NODES_OF_A_STATEMENT


def _size(body: s.Body) -> int:
    """Statements once all constant loops are unrolled."""
    total = 0
    for each in body:
        turns = 1
        if isinstance(each, s.For) and each.start.is_const and each.stop.is_const:
            turns = max(0, each.stop.data - each.start.data)
        total += _weight(each) + turns * _size(s.inner(each))
    return total
