"""From the stage IR and its schedule to the loop IR."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import Name
from hisui.loops.cpu.groups import lower_panels, lower_pipeline
from hisui.loops.cpu.stages import declared, lower_stage
from hisui.schedule.cpu.launches import Launch
from hisui.schedule.cpu.panels import PanelSchedule
from hisui.schedule.cpu.pipeline import PipelineSchedule


def lower_to_loops(function: s.Function, launches: Mapping[s.Statement, Launch]) -> s.Function:
    """Replaces each launch by scalar loops, and declares every variable.

    The loops ask for the vectors and the unrolling of their schedules, which passes then provide.
    """

    def lower(statement: s.Statement) -> s.Statement:
        launch = launches.get(statement)
        if launch is None:
            return s.with_bodies(statement, lambda body: tuple(map(lower, body)))
        if isinstance(launch, PipelineSchedule):
            return lower_pipeline(launch)
        return lower_panels(launch) if isinstance(launch, PanelSchedule) else lower_stage(launch)

    own = (name for name in _outside_stages(function.body) if name not in function.inputs)
    return replace(function, body=(*declared(own), *map(lower, function.body)))


def _outside_stages(body: s.Body) -> list[Name]:
    """The names that a body writes, except those that its stages and groups keep to themselves."""
    names: list[Name] = []
    for each in body:
        if isinstance(each, s.Stage):
            names += [name for name in s.written_in(each.body) if name in each.carried]
        elif isinstance(each, s.Group):
            names += [name for name in _outside_stages(each.body) if name not in each.own]
        elif isinstance(each, s.Release):
            names.append(each.buffer)
        else:
            names += [*each.writes(), *_outside_stages(s.inner(each))]
    return list(dict.fromkeys(names))
