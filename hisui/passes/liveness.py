"""What is still needed at each point, and what follows from that for code and memory."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Name

Live = frozenset[Name]


def remove_dead_code(function: s.Function) -> s.Function:
    """Remove what no result depends on, and fill in each stage's `carried`.

    This is why `blank` costs nothing before a block that makes the image anew, and why an image
    that nobody else needs is changed without a copy.
    """
    body, _ = _Pruner().body(
        function.body, frozenset(function.outputs), frozenset(), releases=False
    )
    return replace(function, body=body)


def release_buffers(function: s.Function) -> s.Function:
    """Release each buffer after its last use, and remove dead code."""
    body, _ = _Pruner().body(function.body, frozenset(function.outputs), frozenset(), releases=True)
    return replace(function, body=body)


def only_for(body: s.Body, wanted: Iterable[Name]) -> s.Body:
    """Return what a unit must do to update these variables, without its other effects."""
    quiet = s.transform(body, lambda each: () if isinstance(each, s.Check) else (each,))
    return _Pruner().body(quiet, frozenset(wanted), frozenset(), releases=False)[0]


def _reachable(body: s.Body) -> s.Body:
    """Drop what follows a break on every path, since its reads keep nothing alive."""
    return next((body[: at + 1] for at, each in enumerate(body) if _always_breaks(each)), body)


def _always_breaks(statement: s.Statement) -> bool:
    if isinstance(statement, s.If):
        return all(any(map(_always_breaks, arm)) for arm in (statement.otherwise, statement.body))
    return isinstance(statement, s.Break)


class _Pruner:
    """Goes backward through statements with the set of live names."""

    def __init__(self) -> None:
        self._settled: dict[s.Statement, Live] = {}
        """Each loop goes on from where it last settled, or nested ones would multiply the work."""

    def body(self, body: s.Body, live: Live, at_break: Live, releases: bool) -> tuple[s.Body, Live]:
        """Return the statements that are needed, and the names that are live before them."""
        kept: list[s.Statement] = []
        for original in reversed(_reachable(body)):
            after = live
            statement, live = self._one(original, live, at_break, releases)
            if statement is None:
                continue
            if releases:
                touched = s.read_in([statement]).union(s.written_in([statement]))
                if isinstance(statement, s.Group):
                    touched -= set(statement.own)
                dead = (name for name in touched - after if isinstance(name, Buffer))
                kept += map(s.Release, sorted(dead, key=str, reverse=True))
            kept.append(statement)
        return tuple(reversed(kept)), live

    def _one(
        self, statement: s.Statement, live: Live, at_break: Live, releases: bool
    ) -> tuple[s.Statement | None, Live]:
        match statement:
            case s.Break():
                return statement, at_break
            case s.If(_, body, otherwise):
                (yes, a), (no, b) = (
                    self.body(arm, live, at_break, releases) for arm in (body, otherwise)
                )
                if not yes and not no:
                    return None, live
                return replace(statement, body=yes, otherwise=no), a | b | statement.reads()
            case s.Group(body):
                body, live = self.body(body, live, at_break, releases=False)
                return replace(statement, body=body) if body else None, live
            case s.Loop() | s.For() | s.Stage():
                return self._loop(statement, live, releases and not isinstance(statement, s.Stage))
        written = statement.writes()
        if written and live.isdisjoint(written):
            return None, live
        return statement, live.difference(written) | statement.reads()

    def _loop(
        self, loop: s.Loop | s.For | s.Stage, after: Live, releases: bool
    ) -> tuple[s.Statement | None, Live]:
        """Prune a loop or a stage, repeating until the names that are live around it settle."""
        own = s.counters_of(loop)
        live = after | self._settled.get(loop, frozenset())
        while True:
            body, needed = self.body(loop.body, live, after, releases)
            if (grown := live | needed.difference(own)) == live:
                break
            live = grown
        self._settled[loop] = live
        if not body:
            return None, after
        if isinstance(loop, s.Stage):
            loop = replace(loop, carried=live.intersection(s.written_in(body)))
        elif isinstance(loop, s.Window):
            loop = replace(loop, updates=tuple(each for each in loop.updates if each[0] in live))
        return replace(loop, body=body), live | loop.reads()


def place_outputs(function: s.Function) -> s.Function:
    """Mark the allocations that become results, so that they can use the caller's memory."""
    body = list(function.body)
    for number, name in enumerate(function.outputs):
        for index, statement in reversed(list(enumerate(body))):
            if isinstance(statement, s.Stage | s.Group) or name not in s.written_in([statement]):
                continue
            if isinstance(statement, s.Share):
                name = statement.source
                continue
            if isinstance(statement, s.Allocate) and statement.output is None:
                body[index] = replace(statement, output=number)
            break
    return replace(function, body=tuple(body))
