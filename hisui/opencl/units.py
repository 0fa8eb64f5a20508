"""What a stage's unit keeps to itself, and what it needs from outside."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, Buffer, Expr, Name, var
from hisui.ir.ops import Op
from hisui.ir.rename import plain_name, rename

Size = tuple[int, int]
LONGEST_SIDE = 1 << 28
"""Of a stage on the device. A longer one is left to the host."""
_LARGEST_TABLE = _LARGEST_PRIVATE = 1024  # elements


class Unfit(Exception):
    """Says why the device cannot run a stage."""


def is_baked(node: Expr) -> bool:
    """Whether it reads a table that becomes a constant of the program."""
    rows = node.content if node.op == Op.READ else None
    return bool(rows and len(rows) * len(rows[0]) <= _LARGEST_TABLE)


def names_used(body: s.Body) -> list[Name]:
    """In the order of their first use, so that the code is the same in every process."""
    names: list[Name] = []
    for node in s.nodes_in(body):
        if node.op == Op.VAR or node.op in (Op.INSIDE, Op.EXTENT):
            names.append(node if node.op == Op.VAR else node.buffer)
        elif node.op == Op.READ and not is_baked(node):
            names.append(node.buffer)
    for each in s.walk(body):
        names += [each.source] if isinstance(each, s.Share) else []
        names += [each.buffer] if isinstance(each, s.Changes) else []
    return list(dict.fromkeys(names))


def is_narrowed(coordinate: Expr) -> bool:
    return bool(coordinate.low == 0 and LONGEST_SIDE < coordinate.high <= MAX_EXTENT)


def with_narrow_coordinates(stage: s.Stage) -> s.Stage:
    """Then an index such as 2 * x + 1 cannot wrap, and the device's compiler sees how it walks."""
    names = {
        each: var(each.name, each.type, (0, LONGEST_SIDE))
        for each in (stage.x, stage.y)
        if is_narrowed(each)
    }
    (narrowed,) = rename([stage], names)
    assert isinstance(narrowed, s.Stage)
    return narrowed


def without_aliases(stage: s.Stage) -> s.Stage:
    """A unit's second name for an array that nobody changes is dropped, as is a baked table."""
    body = stage.body
    writes = Counter(name for each in s.walk(body) for name in each.writes())
    aliases: dict[Buffer, Buffer] = {}
    tables = {each.buffer for each in s.walk(body) if isinstance(each, s.Table)}
    for each in s.walk(body):
        if isinstance(each, s.Share) and writes[each.buffer] == 1:
            source = aliases.get(each.source, each.source)
            if each.buffer not in stage.carried and writes[source] == (source in tables):
                aliases[each.buffer] = source

    def without(body: s.Body, buffers: Iterable[Name]) -> s.Body:
        gone = set(buffers)
        return s.transform(body, lambda each: () if gone.intersection(each.writes()) else (each,))

    body = rename(without(body, aliases), aliases) if aliases else body
    unused = tables - stage.carried - set(names_used(body))
    return replace(stage, body=without(body, unused)) if aliases or unused else stage


def private_arrays(stage: s.Stage) -> dict[Buffer, Size]:
    """Raises Unfit unless each has one small size."""
    sizes: dict[Buffer, Size] = {}
    for each in s.walk(stage.body):
        if not isinstance(each, s.Defines | s.Append) or (
            isinstance(each, s.Append) and each.buffer in stage.carried
        ):
            continue
        size: Size | None = None
        if isinstance(each, s.Allocate) and each.width.is_const and each.height.is_const:
            size = each.width.value, each.height.value
        elif isinstance(each, s.Table):
            size = len(each.rows[0]), len(each.rows)
        elif isinstance(each, s.Share):
            size = sizes.get(each.source)
        if each.buffer in stage.carried or each.buffer.channels > 1:
            raise Unfit(f"each unit replaces '{plain_name(each.buffer)}'")
        if size is None or sizes.setdefault(each.buffer, size) != size:
            raise Unfit("each unit has an array whose size is known only at run time")
    if sum(map(math.prod, sizes.values())) > _LARGEST_PRIVATE:
        raise Unfit(f"each unit has arrays of more than {_LARGEST_PRIVATE} elements")
    return sizes


def outside_names(stages: Iterable[s.Stage]) -> list[Name]:
    names: list[Name] = []
    for stage in stages:
        own = s.changing_in(stage) - stage.carried
        names += [name for name in names_used((stage,)) if name not in own]
    return list(dict.fromkeys(names))
