"""Marks the loop nests that reduce a window of pixels, however the program spells them.

It assumes name_values, which puts the unit's coordinates into each read, and remove_dead_code.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from hisui.analysis.recurrences import dependence
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, Name, names_in
from hisui.ir.ops import Op
from hisui.ir.rename import rename


def find_windows(function: s.Function) -> s.Function:
    """Replace the outermost loop of each such nest by a Window."""

    def rule(each: s.Statement) -> s.Body:
        return (
            replace(each, body=_marked(each.body, each)) if isinstance(each, s.Stage) else each,
        )

    return replace(function, body=s.transform(function.body, rule))


def _marked(body: s.Body, stage: s.Stage) -> s.Body:
    return tuple(
        _as_window(each, stage) or s.with_bodies(each, lambda part: _marked(part, stage))
        for each in body
    )


def _as_window(outer: s.Statement, stage: s.Stage) -> s.Window | None:
    """Return a loop as a Window, or None if it would break one of that node's promises."""
    if not isinstance(outer, s.For):
        return None
    inside = set(s.walk([outer]))
    others = (each.reads() for each in stage.descendants if each not in inside)
    used_outside = set(stage.carried).union(*others)
    outer = _without_index_copies(outer, used_outside)
    nest = [outer]
    while len(nest[-1].body) == 1 and isinstance(nest[-1].body[0], s.For):
        nest.append(nest[-1].body[0])
    body = nest[-1].body
    if not all(isinstance(each, s.Assign | s.If) for each in s.walk(body)):
        return None
    varying = _varying(stage)
    is_rigid = all(varying.isdisjoint(loop.reads()) for loop in nest)
    if not (is_rigid and _reads_around_the_unit(nest, stage)):
        return None
    lasting = _read_before_written(body, set()) | used_outside
    accumulators = [name for name in s.written_in(body) if name in lasting]
    updates = []
    for name in accumulators:
        assert isinstance(name, Expr)
        forms, _ = dependence(body, name)
        form = forms[name]
        if not isinstance(form, Op) or any(e in forms for e in accumulators if e is not name):
            return None
        updates.append((name, form))
    loop = outer.index, outer.start, outer.stop, outer.body, outer.span
    return s.Window(*loop, rank=len(nest), updates=tuple(updates)) if updates else None


def _without_index_copies(loop: s.For, used_outside: set[Name]) -> s.For:
    """Drop the copy of its index that stands between a loop and the next, as `range` leaves one."""
    match loop.body:
        case [s.Assign(copy, value), s.For() as inner] if value is loop.index and not (
            copy in used_outside or copy in s.written_in([inner])
        ):
            return _without_index_copies(
                replace(loop, body=rename([inner], {copy: value})), used_outside
            )
        case [s.For() as inner]:
            return replace(loop, body=(_without_index_copies(inner, used_outside),))
    return loop


def _varying(stage: s.Stage) -> set[Name]:
    """Return the variables that may differ from unit to unit, or within one."""
    varying = s.changing_in(stage)
    writes = Counter(name for each in stage.descendants for name in each.writes())
    for each in stage.descendants:
        if isinstance(each, s.Assign) and varying.isdisjoint(each.reads()):
            is_only_value = writes[each.target] == 1 and each.target not in stage.carried
            if is_only_value:
                varying.remove(each.target)
    return varying


def _reads_around_the_unit(nest: list[s.For], stage: s.Stage) -> bool:
    """Return whether some read moves both with the unit and with every loop of the nest."""
    offsets = {loop.index for loop in nest}
    reads = (node for node in s.nodes_in(nest[-1].body) if node.op == Op.READ)
    mentions = (names_in(node.indices) for node in reads)
    return any(offsets <= each and not each.isdisjoint(stage.coordinates) for each in mentions)


def _read_before_written(body: s.Body, written: set[Name]) -> set[Name]:
    """Return the names whose values from before a body without loops may be read in it."""
    found: set[Name] = set()
    for each in body:
        found |= each.reads() - written
        if isinstance(each, s.If):
            for arm in (each.body, each.otherwise):
                found |= _read_before_written(arm, set(written))
        written.update(each.writes())
    return found
