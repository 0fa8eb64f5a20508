"""What an emitter tells of a stage or a group: to the runtime's policy, and to `explain`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from hisui.ir.exprs import Expr
from hisui.ir.printer import titled

MAP, STENCIL, REDUCTION = range(3)
_PATTERNS = ("Pattern::kMap", "Pattern::kStencil", "Pattern::kReduction")


class Traits(NamedTuple):
    """The members of `Stage` after its rectangle, which csrc/hisui/abi.h describes."""

    pattern: int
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

    def definition(self, bounds: str) -> str:
        others = list(self[2:])
        while not others[-1]:  # C++ has the same defaults
            others.pop()
        texts = (f"{each}f" if isinstance(each, float) else str(each).lower() for each in others)
        kinds = f"{_PATTERNS[self.pattern]}, Split::k{self.split.title()}"
        return f"const Stage stage{{{bounds}, {kinds}, {', '.join(texts)}}};"


@dataclass
class Report:
    lines: list[int]
    """Of the blocks that it is made of; none for a copy."""
    pattern: str
    bounds: tuple[Expr, ...]
    notes: list[str] = field(default_factory=list)
    traits: Traits | None = None
    """None if it runs in order."""
    members: list[Report] = field(default_factory=list)
    """The stages of a group."""

    @property
    def title(self) -> str:
        return (
            "copy" if self.pattern == "map" and not self.lines else titled(self.lines, self.pattern)
        )
