"""This module proves that what a program sends does not depend on when its ASIPs reach their waits.

Timing can reach the output in three ways: through the light that rows gather, through the order in
which two ASIPs use the charge or the latch, and through the GPIO pins. The proof rules out each,
for all data and all settings.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import NamedTuple

from vsoc.isa.table import ASIPS
from vsoc.isa.timing.model import Uses
from vsoc.isa.timing.paths import DARK, OPEN
from vsoc.isa.timing.traces import ROOT, Edge, Job, Node, WaitGraph
from vsoc.support.diagnostics import Diagnostic

_MAX_STATES = 200_000
_CONTESTED = {Uses.CHARGE: "the columns' charge", Uses.LATCH: "the latch"}
_MANY = 5  # words in a mailbox, or more. A post never waits, so that any depth is covered.


class _State(NamedTuple):
    nodes: tuple[Node, ...]
    """The wait that each ASIP has passed last."""
    mail: tuple[int, ...]

    def after(self, nodes: Mapping[int, Node], mail: Mapping[int, int]) -> _State:
        return _State(
            tuple(nodes.get(asip, old) for asip, old in enumerate(self.nodes)),
            tuple(mail.get(box, old) for box, old in enumerate(self.mail)),
        )


def timing_dependence(job: Job, graphs: Mapping[int, WaitGraph]) -> Diagnostic | None:
    """Return why the output may depend on timing, or None if it cannot."""
    for asip, graph in graphs.items():
        for edge in (edge for edges in graph.edges.values() for edge in edges):
            span = job.codes[asip].span(edge.event.site)
            if edge.event.kind == "start":
                return Diagnostic("a routine that is started runs beside any other code", span)
            if edge.touched & Uses.PINS:
                return Diagnostic("the GPIO pins are used before this, so timing shows", span)
            if edge.light == OPEN or (edge.light != DARK and edge.event.kind != "exposure"):
                return Diagnostic("rows may still be gathering light here", span)
    return _race(job, graphs)


def _race(job: Job, graphs: Mapping[int, WaitGraph]) -> Diagnostic | None:
    """Look at all stretches that barriers and mailboxes allow to run at the same time."""
    first = _State((ROOT,) * len(ASIPS), (0,) * len(ASIPS) ** 2)
    seen, todo = {first}, [first]
    while todo:
        state = todo.pop()
        ahead = {asip: graph.edges[state.nodes[asip]] for asip, graph in graphs.items()}
        for a, b in combinations(ahead, 2):
            for ours, theirs, use in product(ahead[a], ahead[b], _CONTESTED):
                if ours.touched & theirs.touched & use:
                    return Diagnostic(
                        f"{ASIPS[a]} may use {_CONTESTED[use]} on its way here",
                        job.codes[a].span(ours.event.site),
                        notes=(
                            Diagnostic(
                                f"while {ASIPS[b]} does so on its way here",
                                job.codes[b].span(theirs.event.site),
                            ),
                        ),
                    )
        new = set(_steps(state, ahead)) - seen
        seen |= new
        todo += new
        if len(seen) > _MAX_STATES:
            return Diagnostic("the ASIPs' waits can come in too many orders to check")
    return None


def _steps(state: _State, ahead: Mapping[int, list[Edge]]) -> Iterator[_State]:
    """Yield each state that one more wait, or one barrier, can lead to."""
    barriers: dict[int, dict[int, set[Node]]] = {}
    for asip, edges in ahead.items():
        for _, event, to, *_ in edges:
            if event.kind == "barrier":
                barriers.setdefault(event.peer, {}).setdefault(asip, set()).add(to)
            elif event.kind == "post":
                box = asip * len(ASIPS) + event.peer
                yield state.after({asip: to}, {box: min(state.mail[box] + 1, _MANY)})
            elif event.kind == "fetch":
                box = event.peer * len(ASIPS) + asip
                if state.mail[box]:
                    yield state.after({asip: to}, {box: state.mail[box] - 1})
                if state.mail[box] == _MANY:
                    yield state.after({asip: to}, {})
            else:
                yield state.after({asip: to}, {})
    for members, arriving in barriers.items():
        if len(arriving) == members.bit_count():
            for nodes in product(*arriving.values()):
                yield state.after(dict(zip(arriving, nodes, strict=True)), {})
