"""A stream function, cut into the functions that the host runs between and for its frames."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.expressions import frame_key
from hisui.front.syntax import Function, Module, Node
from hisui.signature import Parameter, has_streams


@dataclass(frozen=True)
class Wanted:
    """A frame or number that a fragment is passed, under the name that its source uses."""

    name: str
    kind: str
    """index, earlier, first or beside."""
    stream: str
    distance: Node | None = None


def moves_streams(node: Node, module: Module, streams: Collection[str]) -> bool:
    """Whether the statement is a chain with a stream function in it, or `a = stream;`."""
    if node.kind == "assign":
        return node.parts[1].kind == "name" and node.parts[1].value in streams and not node.value
    callees = (module.functions[each.value] for each in syntax.walk([node]) if each.kind == "call")
    return node.kind == "call" and any(has_streams(f.inputs + f.outputs) for f in callees)


def read_through(nodes: Sequence[Node]) -> set[str]:
    """The names that are used otherwise than as in `st[0]`."""
    every = list(syntax.walk(nodes))
    firsts = {
        each.parts[0]
        for each in every
        if each.kind == "index" and (each.parts[1].kind, each.parts[1].value) == ("number", 0)
    }
    return {each.value for each in every if each.kind == "name" and each not in firsts}


def given_values(body: Sequence[Node]) -> set[str | None]:
    units = (syntax.root_name(each.parts[0]) for each in syntax.walk(body) if each.kind == "each")
    return {*syntax.changes(body), *units}


def frame_stream(node: Node, streams: Collection[str]) -> str | None:
    """The stream that the node is a frame block over."""
    where = node.parts[1] if node.kind == "each" else node
    where = where.parts[0] if where.kind == "cast" else where
    if node.kind != "each" or where.kind != "name" or where.value not in streams:
        return None
    if node.parts[0].value != "image":
        raise SourceError("the units of a stream are of type (image)", node.span)
    return str(where.value)


def wanted(
    body: Sequence[Node], streams: Collection[str], unit: str | None, own: str
) -> Iterator[Wanted]:
    for node in syntax.walk(body):
        owner = node.parts[0].value if node.parts and node.parts[0].kind == "name" else None
        if node.kind == "member" and owner and (owner, node.value) == (unit, "index"):
            yield Wanted(f"{unit}.index", "index", own)
        if node.kind != "index" or len(node.parts) != 2 or owner is None:
            continue
        index = node.parts[1]
        name = f"{owner}[{frame_key(index)}]"
        if owner == unit and (index.kind, index.value) == ("unary", "-"):
            yield Wanted(name, "earlier", own, index.parts[0])
        elif owner in streams and (index.kind, index.value) == ("number", 0):
            yield Wanted(name, "first", owner)
        elif owner in streams and (index.kind, index.value) == ("name", unit):
            yield Wanted(name, "beside", owner)


def may_change(body: Sequence[Node]) -> set[str]:
    """An image can also be changed through the unit of a block or a box over it."""
    nodes = list(syntax.walk(body))
    areas = [node.parts[1] for node in nodes if node.kind == "each"]
    areas += [
        node.parts[0]
        for node in nodes
        if (node.kind, node.value) == ("apply", "region") and node.parts
    ]
    return {name for name in syntax.changes(body) if name} | syntax.names(areas)


def fragment(
    origin: Function,
    body: Sequence[Node],
    inputs: Sequence[str],
    outputs: Sequence[str],
    streams: Collection[str],
    sinks: Sequence[str],
) -> Function:
    """An output that is not an input has its declared type, if it is one of the origin's."""
    declared = {each.name: each.type for each in origin.outputs if each.name not in inputs}

    def parameters(names: Sequence[str], kind: str | None = None) -> list[Parameter]:
        return [Parameter(name, kind or declared.get(name, "any"), origin.span) for name in names]

    taken = (*parameters(inputs, "any"), *parameters(sorted(streams), "stream"))
    given = (*parameters(outputs), *parameters(sinks, "stream"))
    return Function(origin.name, taken, given, tuple(body), origin.span, is_fragment=True)
