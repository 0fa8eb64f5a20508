"""Proves that what a program sends does not depend on when its ASIPs reach their waits.

Timing can reach the output in three ways: through the light that rows gather, through the order in
which two ASIPs use the charge or the latch, and through the GPIO pins. The proof rules out each,
for all data and all settings.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import combinations, product

from vsoc.isa.table import ASIPS
from vsoc.isa.timing.model import Uses
from vsoc.isa.timing.paths import DARK, OPEN
from vsoc.isa.timing.traces import ROOT, Job, Node, Survey
from vsoc.support.diagnostics import Diagnostic

_MAX_STATES = 200_000
_CONTESTED = {Uses.CHARGE: "the columns' charge", Uses.LATCH: "the latch"}


def objection(job: Job, surveys: Mapping[int, Survey]) -> Diagnostic | None:
    """Why the output may depend on timing, or None if it cannot."""
    for asip, survey in surveys.items():
        for edge in (edge for edges in survey.edges.values() for edge in edges):
            span = job.codes[asip].span(edge.event.site)
            if edge.event.kind == "start":
                return Diagnostic("a routine that is started runs beside any other code", span)
            if edge.touched & Uses.PINS:
                return Diagnostic("the GPIO pins are used before this, so timing shows", span)
            if edge.light == OPEN or (edge.light != DARK and edge.event.kind != "exposure"):
                return Diagnostic("rows may still be gathering light here", span)
    return _race(job, surveys)


def _race(job: Job, surveys: Mapping[int, Survey]) -> Diagnostic | None:
    """Look at all stretches that can run at the same time. Only barriers count as ordering them."""
    asips = list(surveys)
    first = (ROOT,) * len(asips)
    seen, todo = {first}, [first]
    while todo:
        state = dict(zip(asips, todo.pop(), strict=True))
        for a, b in combinations(asips, 2):
            for ours, theirs in product(surveys[a].edges[state[a]], surveys[b].edges[state[b]]):
                for use, name in _CONTESTED.items():
                    if ours.touched & theirs.touched & use:
                        note = Diagnostic("and this", job.codes[b].span(theirs.event.site))
                        return Diagnostic(
                            f"no barrier orders the use of {name} by {ASIPS[a]} and {ASIPS[b]}, "
                            "on their ways to this",
                            job.codes[a].span(ours.event.site),
                            notes=(note,),
                        )
        for step in _steps(state, surveys):
            following = tuple((state | step).values())
            if following not in seen:
                seen.add(following)
                todo.append(following)
        if len(seen) > _MAX_STATES:
            return Diagnostic("the ASIPs' waits can come in too many orders to check")
    return None


def _steps(state: dict[int, Node], surveys: Mapping[int, Survey]) -> Iterator[dict[int, Node]]:
    barriers: dict[int, dict[int, set[Node]]] = {}
    for asip, node in state.items():
        for edge in surveys[asip].edges[node]:
            if edge.event.kind == "barrier":
                barriers.setdefault(edge.event.peer, {}).setdefault(asip, set()).add(edge.to)
            else:
                yield {asip: edge.to}
    for members, arriving in barriers.items():
        if len(arriving) == members.bit_count():
            for nodes in product(*arriving.values()):
                yield dict(zip(arriving, nodes, strict=True))
