"""The statements that stay on the host, cut out as a function for the CPU's compiler."""

from __future__ import annotations

from collections.abc import Iterable, Set
from dataclasses import replace
from typing import NamedTuple

from hisui.analysis.effects import lasting_writes
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, Buffer, Name, extent_name, extents, name_text, var
from hisui.ir.ops import Op
from hisui.ir.rename import Namer, rename
from hisui.ir.types import I32
from hisui.schedule.gpu.placement import HostRefusal
from hisui.schedule.gpu.variables import names_used
from vsoc.support.records import record


class Refused(NamedTuple):
    """A stage or a sum that the device does not run."""

    statement: s.Stage | s.TreeSum
    refusal: HostRefusal


class HostLoop(NamedTuple):
    """A loop with no work for the device, and what it holds."""

    loop: s.For | s.Loop
    refused: tuple[Refused, ...]


@record
class HostPart(s.Statement):
    """A call of native code."""

    function: s.Function
    """The code, which changes none of its arguments."""
    arguments: tuple[Name, ...]
    results: tuple[Name, ...]
    causes: tuple[Refused | HostLoop, ...] = ()
    """What keeps it on the host."""
    internal: frozenset[Name] = frozenset()
    """What it writes that is not read after it."""

    @property
    def refused(self) -> list[Refused]:
        """Its stages and sums, whether they are in loops or not."""
        found: list[Refused] = []
        for cause in self.causes:
            found += cause.refused if isinstance(cause, HostLoop) else [cause]
        return found


def is_size_only(name: Name) -> bool:
    """Return whether it is an image without channels, of which only the size matters."""
    return isinstance(name, Buffer) and not name.channels


def cut_out(
    name: str, body: s.Body, live: Set[Name], causes: Iterable[Refused | HostLoop]
) -> HostPart:
    """Make a function of some statements. `live` has the names that may be read after them."""
    body = s.transform(body, _without_memory_hints)
    lasting = lasting_writes(body)
    results = [each for each in lasting if each in live and not is_size_only(each)]
    tables = (node.buffer for node in s.nodes_in(body) if node.op == Op.READ)
    read = (each for statement in s.walk(body) for each in sorted(statement.reads(), key=name_text))
    names = list(dict.fromkeys([*names_used(body), *tables, *read, *s.written_in(body)]))
    own = {*s.counters_in(body), *s.written_in(body)}.difference(lasting)

    arguments: list[Name] = []
    inputs: list[Name] = []
    prologue: list[s.Statement] = []
    for each in (each for each in names if each not in own):
        if isinstance(each, Buffer) and is_size_only(each):
            axes = map(extent_name, range(each.rank))
            sides = tuple(var(f"{each}_{axis}_", I32, (0, MAX_EXTENT)) for axis in axes)
            arguments += extents(each)
            inputs += sides
            prologue.append(s.Allocate(each, sides, zero=False))
            continue
        arguments.append(each)
        inputs.append(each)
        if isinstance(each, Buffer) and each in lasting:
            prologue.append(s.Unshare(each))

    # The passes run on it again, and would make the same names again.
    fresh = Namer("h")
    new = {each: fresh(each) for each in dict.fromkeys([*names, *inputs, *s.counters_in(body)])}
    taken, given = (tuple(new[each] for each in side) for side in (inputs, results))
    function = s.Function(name, taken, given, rename((*prologue, *body), new))
    internal = frozenset(lasting).difference(results)
    return HostPart(function, tuple(arguments), tuple(results), tuple(causes), internal)


def _without_memory_hints(statement: s.Statement) -> s.Body:
    """Undo release_buffers and place_outputs, which were about the whole function."""
    if isinstance(statement, s.Allocate):
        return (replace(statement, output=None),)
    return () if isinstance(statement, s.Release) else (statement,)
