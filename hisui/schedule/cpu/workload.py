"""What the runtime is told of a launch, so that it can choose the threads and cut the parts."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from hisui.ir.exprs import Expr


class WorkPattern(IntEnum):
    """The three kinds of work that the paper's policy tells apart."""

    MAP = 0
    STENCIL = 1
    REDUCTION = 2


class Workload(NamedTuple):
    """The members of `Stage` after its rectangle, which csrc/hisui/abi.h describes."""

    pattern: WorkPattern
    split: str
    few_parts: bool
    may_block: bool
    window_rows: int
    bytes: int
    cycles: float
    panel_bytes: int = 0
    panel_rows: int = 0
    line_bytes: float = 0
    batch_bytes: float = 0
    halo_columns: float = 0
    halo_rows: float = 0
    run_rows: Expr | None = None

    def __str__(self) -> str:
        name = self.pattern.name.lower()
        return f"({name}, split by {self.split}, {self.bytes} bytes, {self.cycles:g} cycles)"
