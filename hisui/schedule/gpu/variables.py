"""Which variables a stage's unit keeps to itself, and which it needs from outside."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Name
from hisui.ir.ops import Op
from hisui.ir.rename import rename
from hisui.schedule.gpu.tables import table_of

Size = tuple[int, ...]
"""A width and a height, and for a volume's tile a depth."""


def names_used(body: s.Body) -> list[Name]:
    """Return the names that a body reads or changes, except tables that are constants of the code.

    They are in the order of their first use, so that the code is the same in every process.
    """
    names: list[Name] = []
    for node in s.nodes_in(body):
        if node.op == Op.VAR:
            names.append(node)
        elif node.op in (Op.INSIDE, Op.EXTENT) or (node.op == Op.READ and not table_of(node)):
            names.append(node.buffer)
    for each in s.walk(body):
        if isinstance(each, s.Share):
            names.append(each.source)
        elif isinstance(each, s.Changes):
            names.append(each.buffer)
    return list(dict.fromkeys(names))


def outside_names(stages: Iterable[s.Stage]) -> list[Name]:
    """Return the names that these stages use and that outlast a unit."""
    names: list[Name] = []
    for stage in stages:
        own = s.changing_in(stage) - stage.carried
        names += [name for name in names_used((stage,)) if name not in own]
    return list(dict.fromkeys(names))


def private_arrays(stage: s.Stage) -> dict[Buffer, Size | None]:
    """Return the buffers that a unit defines or grows, each with its size if that is constant."""
    sizes: dict[Buffer, Size | None] = {}
    for each in s.walk(stage.body):
        size: Size | None = None
        match each:
            case s.Allocate() if each.width.is_const and each.height.is_const:
                size = each.width.value, each.height.value
            case s.Table(_, rows):
                size = len(rows[0]), len(rows)
            case s.Share(_, source):
                size = sizes.get(source)
            case s.Append(buffer) if buffer in stage.carried:
                continue
        if isinstance(each, s.Defines | s.Append) and sizes.setdefault(each.buffer, size) != size:
            sizes[each.buffer] = None
    return sizes


def remove_private_copies(function: s.Function) -> s.Function:
    """Remove a unit's second names for arrays that nobody changes, and its copies of tables."""

    def rule(each: s.Statement) -> s.Body:
        return (_without_copies(each) if isinstance(each, s.Stage) else each,)

    return replace(function, body=s.transform(function.body, rule))


def _without_copies(stage: s.Stage) -> s.Stage:
    body = stage.body
    writes = Counter(name for each in s.walk(body) for name in each.writes())
    tables = {each.buffer for each in s.walk(body) if isinstance(each, s.Table)}
    aliases: dict[Buffer, Buffer] = {}
    for each in s.walk(body):
        if isinstance(each, s.Share) and writes[each.buffer] == 1:
            source = aliases.get(each.source, each.source)
            is_unchanged = writes[source] == (1 if source in tables else 0)
            if is_unchanged and each.buffer not in stage.carried:
                aliases[each.buffer] = source
    if aliases:
        body = rename(_without_writes(body, aliases), aliases)
    unused = tables - stage.carried - set(names_used(body))
    return replace(stage, body=_without_writes(body, unused)) if aliases or unused else stage


def _without_writes(body: s.Body, buffers: Iterable[Name]) -> s.Body:
    gone = set(buffers)
    return s.transform(body, lambda each: () if gone.intersection(each.writes()) else (each,))
