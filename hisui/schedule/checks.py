"""Moves checks out of stages. A stage that may fail must run whole and in its turn, so cannot fuse.

It assumes name_values and remove_dead_code, and leaves dead code.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

from hisui.analysis.effects import effects
from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, Name, names_in
from hisui.ir.rename import Namer, rename
from hisui.schedule.costs import vector_cost
from hisui.schedule.decisions import Scheduler


def hoist_checks(body: s.Body, scheduler: Scheduler) -> s.Body:
    """Make a check that all units pass or fail together only once, before the stage."""
    return tuple(part for each in body for part in _hoisted(each, scheduler.fresh))


def _hoisted(stage: s.Statement, fresh: Namer) -> Iterator[s.Statement]:
    """Yield a statement as it is, or a stage's uniform checks and then the rest of it."""
    if not (isinstance(stage, s.Stage) and effects(stage).may_fail):
        yield stage
        return
    flat = vector_cost(stage).flat
    varying = {*stage.coordinates, *stage.carried}
    if flat is None or flat.loops or varying & names_in([flat.failed]):
        yield stage
        return
    if flat.failed is not FALSE:
        yield _first_unit(stage, fresh)
    yield replace(stage, body=_without(stage.body, s.Check, frozenset()))


def _first_unit(stage: s.Stage, fresh: Namer) -> s.Statement:
    """Return the stage's first unit, with no effect but that its checks may fail."""
    body = _without(stage.body, s.Store, stage.carried)
    own = {name: fresh(name) for name in s.written_in(body)}
    starts = tuple(s.copy(new, old) for old, new in own.items() if old in stage.carried)
    first = dict(zip(stage.coordinates, stage.starts, strict=True))
    if (axis := stage.backward_axis) is not None:
        first[stage.coordinates[axis]] = stage.stops[axis] - 1
    has_units = reduce(operator.and_, map(operator.lt, stage.starts, stage.stops))
    return s.If(has_units, starts + rename(body, own | first))


def _without(body: s.Body, kind: type[s.Statement], written: frozenset[Name]) -> s.Body:
    """Remove the statements of a kind that write nothing but these names."""

    def rule(each: s.Statement) -> s.Body:
        return () if isinstance(each, kind) and written.issuperset(each.writes()) else (each,)

    return s.transform(body, rule)
