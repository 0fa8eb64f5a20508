"""Marks the gathers of each stage, and takes the mark from a read that is one no longer.

It assumes remove_dead_code. It finds fewest after name_values, which puts the unit's coordinates
into each read.
"""

from __future__ import annotations

from dataclasses import replace

from hisui.analysis.gathers import Gathers, has_footprint
from hisui.ir import statements as s
from hisui.ir.exprs import Gather
from hisui.ir.rename import rename


def find_gathers(function: s.Function) -> s.Function:
    """Return the function with a Gather for exactly those reads that analysis/gathers.py names."""
    return replace(function, body=_marked(function.body))


def _marked(body: s.Body) -> s.Body:
    return tuple(
        with_gathers(each) if isinstance(each, s.Stage) else s.with_bodies(each, _marked)
        for each in body
    )


def with_gathers(stage: s.Stage) -> s.Stage:
    """Do the same for one stage."""
    loads = {node for each in stage.descendants for node in each.loads}
    unclear = [e for e in loads if isinstance(e, Gather) or not has_footprint(e, stage.coordinates)]
    gathers = Gathers.in_stage(stage) if unclear else None
    if gathers is None or all(gathers.marked(node) is node for node in unclear):
        return stage  # which keeps what other analyses have cached for it
    return replace(stage, body=rename(stage.body, {}, gathers.marked))
