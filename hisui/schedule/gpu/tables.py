"""Where the constant tables of one program lie. All of its kernels share one copy of each.

A driver may count each variable in constant memory as one of a kernel's few constant arguments, and
a GPU's 64 KiB of it are for the whole program. The tables that do not fit share one buffer in
global memory.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hisui.ir.exprs import Expr
from hisui.ir.ops import Op
from hisui.ir.types import Type
from hisui.schedule.gpu.profile import Profile

_MAX_ELEMENTS = 1024
_ALIGNMENT = 8


class Table(NamedTuple):
    """The content of an array that is known while compiling."""

    type: Type
    rows: tuple[tuple[Expr, ...], ...]

    @property
    def size(self) -> tuple[int, int]:
        return len(self.rows[0]), len(self.rows)

    @property
    def bytes(self) -> int:
        """The room that it takes, with the padding that aligns the next one."""
        width, height = self.size
        exact = width * height * self.type.bytes
        return exact + -exact % _ALIGNMENT


Tables = Mapping[Table, int | None]
"""For each table, its byte offset in the global buffer, or None if it is in constant memory."""


def table_of(node: Expr) -> Table | None:
    """Return the table that a node reads, if that is small enough to be a constant of the code."""
    rows = node.content if node.op == Op.READ else None
    if rows and len(rows) * len(rows[0]) <= _MAX_ELEMENTS:
        return Table(node.type, rows)
    return None


def place_tables(tables: Iterable[Table], profile: Profile, placed: Tables) -> Tables:
    """Return the tables that are placed already and then the new ones, first come, first served."""
    places = dict(placed)
    room = profile.constant_bytes * 3 // 4  # the driver keeps constants of its own there too
    for table in tables:
        if table in places:
            continue
        constant = [each for each, offset in places.items() if offset is None]
        fits = sum(each.bytes for each in (*constant, table)) <= room
        if fits and len(constant) < profile.constant_count:
            places[table] = None
        else:
            places[table] = sum(each.bytes for each, offset in places.items() if offset is not None)
    return places
