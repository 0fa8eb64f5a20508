"""What the script calls the values of a run. Buffers are reused, so their names do not tell."""

from __future__ import annotations

from collections.abc import Iterable

from smil2freia.ir.graph import Node
from smil2freia.ir.statements import Define, Statement


def script_names(steps: Iterable[Statement]) -> dict[Node, str]:
    """Return, for each node that the script puts in a variable, the name of the first one."""
    names: dict[Node, str] = {}
    for step in steps:
        if isinstance(step, Define):
            source = step.value.var
            first = source if source and source.is_users else step.target
            if first.is_users:
                names.setdefault(step.value, first.name)
    return names
