"""The constant tables of one OpenCL program, of which it has one copy each.

OpenCL may count each variable in constant memory as one of a kernel's few constant arguments, and
a GPU's 64 KiB of it are for the whole program. The tables that do not fit share a buffer in global
memory, which kernels get as their parameter `tables`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hisui.ir.exprs import Expr
from hisui.ir.types import Type
from hisui.opencl.profile import Profile
from hisui.opencl.spelling import c_type, literal, stored_as
from hisui.targets.writer import bare

_ALIGNMENT = 8


class Table(NamedTuple):
    type: Type
    rows: tuple[tuple[Expr, ...], ...]

    def content(self) -> bytes:
        numbers = [each.value for row in self.rows for each in row]
        content = np.array(numbers, stored_as(self.type)).tobytes()
        return content + bytes(-len(content) % _ALIGNMENT)


class Tables:
    def __init__(self, profile: Profile) -> None:
        self.in_global_memory = b""
        self._names: dict[Table, str] = {}
        self._offsets: dict[Table, int] = {}
        # The driver keeps constants of its own there too.
        self._room, self._most = profile.constant_bytes * 3 // 4, profile.constant_count

    def is_global(self, table: Table) -> bool:
        """Finds it a place, if it has none yet."""
        if table not in self._names and table not in self._offsets:
            content = table.content()
            if len(content) <= self._room and len(self._names) < self._most:
                self._names[table] = f"table{len(self._names) + 1}"
                self._room -= len(content)
            else:
                self._offsets[table] = len(self.in_global_memory)
                self.in_global_memory += content
        return table in self._offsets

    def element(self, table: Table, x: str, y: str) -> str:
        if not self.is_global(table):
            return f"{self._names[table]}[{y}][{x}]"
        start = f"(global const {c_type(table.type)}*)(tables + {self._offsets[table]})"
        return f"({start})[{y} * {len(table.rows[0])} + {x}]"

    def definitions(self) -> Iterator[str]:
        for table, name in self._names.items():
            yield f"constant {_definition(table, name)};"
        for table, offset in self._offsets.items():
            yield f"// In `tables`, from byte {offset}: {_definition(table, '')}"


def _definition(table: Table, name: str) -> str:
    kind, rows = table
    texts = (", ".join(bare(literal(each.value, kind)) for each in row) for row in rows)
    numbers = ", ".join(f"{{{each}}}" for each in texts)
    return f"{c_type(kind)} {name}[][{len(rows[0])}] = {{{numbers}}}"
