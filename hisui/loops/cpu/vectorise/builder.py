"""Collects the statements of a vector loop, and computes each value once in each scope."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, opaque, postorder, var
from hisui.ir.ops import Border, Op
from hisui.ir.types import I64, Type
from hisui.loops.nodes import Let
from hisui.loops.vectors import Address, Operation, Pointer, Register, Vector, VectorLet

Parts = list[Vector]
"""The vectors that together hold a value for one step."""

X = var("x", I64)
"""The first element of the step that is being computed."""
FIRST, LAST = var("first", I64), var("last", I64)
"""The elements at which the steps begin and end."""


class Row(NamedTuple):
    """A run of a row that is read or written."""

    buffer: Buffer
    y: Expr
    border: Border
    run: int


@dataclass
class Available:
    """What has been computed in the current scope and in those around it."""

    scalars: dict[Expr, Expr] = field(default_factory=dict)
    values: dict[Expr, Parts] = field(default_factory=dict)
    operations: dict[Operation, Register] = field(default_factory=dict)
    conversions: dict[tuple[tuple[Vector, ...], Type], Parts] = field(default_factory=dict)
    rows: dict[Row, Pointer] = field(default_factory=dict)
    loads: dict[Address, Parts] = field(default_factory=dict)

    def copy(self) -> Available:
        return Available(**{name: table.copy() for name, table in vars(self).items()})


class Builder:
    """Appends statements to the body that is being built. `numbers` makes its names unique."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self.available = Available()
        self._numbers = numbers
        self._body: list[s.Statement] = []

    def add(self, *statements: s.Statement) -> None:
        self._body += statements

    @contextmanager
    def scope(self) -> Iterator[list[s.Statement]]:
        """Collects what is added meanwhile in a new body, and afterwards forgets its values."""
        outer = self._body, self.available
        self._body, self.available = [], self.available.copy()
        yield self._body
        self._body, self.available = outer

    def name(self, stem: str) -> str:
        """The program's names have an underscore before their number, so these cannot meet them."""
        return f"{stem}{next(self._numbers)}"

    def define(self, operations: Iterable[Operation]) -> Parts:
        """Gives each operation a register, unless an equal one has one."""
        parts: Parts = []
        known = self.available.operations
        for operation in operations:
            register = known.get(operation)
            if register is None:
                register = known[operation] = Register(self.name("v"), operation.lane)
                self._body.append(VectorLet(register, operation))
            parts.append(register)
        return parts

    def scalar(self, root: Expr) -> Expr:
        """Returns a constant or a variable that holds a value which all lanes share."""
        known = self.available.scalars
        if root not in known:
            for node in postorder([root], known):
                if node.op in (Op.CONST, Op.VAR):
                    known[node] = node
                    continue
                args = tuple(known[arg] for arg in node.args)
                known[node] = var(self.name("u"), node.type, (node.low, node.high))
                self.add(Let(known[node], opaque(node.op, node.type, args, node.data, node)))
        return known[root]
