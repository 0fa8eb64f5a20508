"""Scatters of reals, which are added in the units' order, run in parallel where that order allows.

They move to a stage of their own, so that the rest of their block stays parallel. If one of a
target's coordinates follows from the unit's row alone, as in a bilateral grid, the target is cut
into bands along that axis. Each band goes through the rows that add to it, in order, and so each
pixel gets its terms as it would from one thread.

It assumes remove_dead_code, and leaves dead code.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, ZERO, Buffer, Expr, Name, cast, const, extent, names_in, var
from hisui.ir.rename import Namer, rename, stem_of
from hisui.ir.types import BOOL, I32, U32
from hisui.passes.liveness import only_for, remove_dead_code

BANDS = 64
"""More would keep more threads busy, but a row that adds to two bands is computed for both."""


class _Cut(NamedTuple):
    """How a target is cut into bands."""

    axis: int
    sources: set[Name]
    """The variables from which its coordinates along that axis follow."""


def split_real_scatters(function: s.Function) -> s.Function:
    """Give the real scatters of each stage their own stages, in bands where that is possible."""
    fresh = Namer("s")

    def rule(each: s.Statement) -> Iterable[s.Statement]:
        return _split(each, fresh) if isinstance(each, s.Stage) else (each,)

    return remove_dead_code(replace(function, body=s.transform(function.body, rule)))


def _split(stage: s.Stage, fresh: Namer) -> Iterator[s.Statement]:
    scatters = (each for each in stage.descendants if isinstance(each, s.Scatter))
    targets = list(dict.fromkeys(each.buffer for each in scatters if each.buffer.type.is_real))
    state = stage.carried.difference(targets)
    if (
        not targets
        or stage.order != s.Order.ANY
        or state & s.read_in(only_for(stage.body, targets))
    ):
        yield stage
        return
    rest = s.transform(stage.body, lambda each: () if set(each.writes()) & {*targets} else (each,))
    # This comes first, as it has the checks.
    yield replace(stage, body=rest, arrays=stage.arrays.difference(targets))
    found = {each: _cut(_only_for(stage, [each], fresh), each) for each in targets}
    if banded := [each for each in targets if found[each]]:
        yield from _in_bands(_only_for(stage, banded, fresh), banded, fresh)
    if ordered := [each for each in targets if not found[each]]:
        yield _only_for(stage, ordered, fresh)


def _only_for(stage: s.Stage, targets: list[Buffer], fresh: Namer) -> s.Stage:
    """Return the part of a stage that scatters to these targets, with variables of its own."""
    body = only_for(stage.body, targets)
    names = {each: fresh(each) for each in s.written_in(body) if each not in targets}
    own = frozenset(targets)
    return replace(stage, body=rename(body, names), arrays=own, carried=own)


def _cut(stage: s.Stage, target: Buffer) -> _Cut | None:
    """Find the last axis along which the rows, and nothing else, decide where they scatter."""
    scatters = [e for e in stage.descendants if isinstance(e, s.Scatter) and e.buffer == target]
    for axis in reversed(range(target.rank)):
        sources = _sources(stage, [each.indices[axis] for each in scatters])
        if sources and stage.x not in sources and not sources.isdisjoint(stage.coordinates):
            return _Cut(axis, sources)
    return None


def _sources(stage: s.Stage, roots: list[Expr]) -> set[Name] | None:
    """Return all that the expressions follow from, or None if a pixel or a branch has a say."""
    definitions: dict[Name, list[s.Statement]] = defaultdict(list)
    for each in stage.descendants:
        for name in (*each.writes(), *s.counters_of(each)):
            definitions[name].append(each)
    found = names_in(roots)
    todo = list(found)
    for name in todo:
        if isinstance(name, Buffer) or len(definitions[name]) > 1:
            return None
        for each in definitions[name]:
            todo += each.reads() - found
            found |= each.reads()
    return found


def _in_bands(stage: s.Stage, targets: list[Buffer], fresh: Namer) -> Iterator[s.Statement]:
    """Yield a scan with a line for each band, whose units are the stage's rows or planes."""
    cuts = {each: cut for each in targets if (cut := _cut(stage, each))}
    band = fresh.variable(var("band_", I32, (0, BANDS - 1)))
    thickness = {each: fresh.variable(var(f"{stem_of(each)}_band_", I32)) for each in targets}
    for target, cut in cuts.items():
        yield s.Assign(thickness[target], (extent(target, cut.axis) + (BANDS - 1)) / BANDS)

    tests = {}
    for each in stage.descendants:
        if isinstance(each, s.Scatter) and each.buffer in cuts:
            at, size = each.indices[cuts[each.buffer].axis], thickness[each.buffer]
            tests[each] = cast(U32, at - band * size) < cast(U32, size)
    is_needed = fresh.variable(var("adds_to_band_", BOOL))
    sources = set().union(*(each.sources for each in cuts.values()))
    look_ahead = tuple(_look_ahead(stage.body, sources, tests, is_needed))
    own = {each: fresh(each) for each in s.written_in(look_ahead) if each is not is_needed}

    x, *middle, outer = zip(stage.coordinates, stage.starts, stage.stops, strict=True)
    row = s.For(*x, s.transform(stage.body, lambda e: (s.If(tests[e], (e,)) if e in tests else e,)))
    body: s.Body = (s.Assign(is_needed, FALSE), *rename(look_ahead, own), s.If(is_needed, (row,)))
    for axis in middle:
        body = (s.For(*axis, body),)
    yield replace(
        stage,
        coordinates=(outer[0], band),
        bounds=(*outer[1:], ZERO, const(BANDS)),
        body=body,
        order=s.Order.RIGHT,
        arrays=frozenset(),
    )


def _look_ahead(
    body: s.Body, sources: set[Name], tests: Mapping[s.Scatter, Expr], is_needed: Expr
) -> Iterator[s.Statement]:
    """Yield what finds whether any scatter of a row may pass its test, whatever the branches."""
    for each in body:
        inner = tuple(_look_ahead(s.inner(each), sources, tests, is_needed))
        if isinstance(each, s.Scatter) and each in tests:
            yield s.Assign(is_needed, is_needed | tests[each])
        elif isinstance(each, s.Assign) and each.target in sources:
            yield each
        elif isinstance(each, s.For) and each.index in sources:
            yield s.For(each.index, each.start, each.stop, inner)
        else:
            yield from inner
