"""Names the rewrites that `explain` counts, in the families that they have in PIPS."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

FAMILIES = {
    "inlining": ("inline a function", "expand a composed operator"),
    "constant folding and unrolling": ("unroll a loop",),
    "loop reshaping": ("peel a loop's first turn",),
    "normalisation": ("order the operands", "subtract by adding", "double by multiplying"),
    "algebra": ("drop an identity", "find a constant"),
    "constant images": ("fold constant images", "make an image a scalar operand"),
    "common subexpressions": ("reuse an operation", "reuse a measure"),
    "dead operations": ("drop an unused operation",),
    "copy propagation": ("drop a copy",),
    "image reuse": ("reuse an image",),
    "merging steps": ("merge repeated steps", "merge a loop of steps"),
}
_NAMES = {name for names in FAMILIES.values() for name in names}


@dataclass
class Report:
    """Says whether the optimiser is on, and how often each rewrite has applied."""

    optimising: bool
    rewrites: Counter[str] = field(default_factory=Counter)

    def count(self, rewrite: str, times: int = 1) -> None:
        assert rewrite in _NAMES
        self.rewrites[rewrite] += times
