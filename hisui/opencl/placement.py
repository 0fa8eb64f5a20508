"""Which stages a device can run with the same result as the host."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer
from hisui.ir.ops import Op
from hisui.ir.types import F32, F64
from hisui.opencl.parts import Parts
from hisui.opencl.profile import MAY_BE_FUSED, Fusing, Profile
from hisui.opencl.units import Unfit, outside_names, private_arrays

_OWN_PARAMETER_BYTES = 48


class Obstacle(NamedTuple):
    reason: str
    is_the_devices: bool = False
    """Whether another device would run it."""


def obstacle(stage: s.Stage, profile: Profile) -> Obstacle | None:
    pattern = facts(stage).pattern
    if pattern.name == "ordered":
        return Obstacle(pattern.reason)
    if any(isinstance(each, s.Yield | s.TreeSum) for each in s.walk(stage.body)):
        return Obstacle("its units need the host")
    try:
        private_arrays(stage)
    except Unfit as why:
        return Obstacle(str(why))
    parts = Parts(stage)
    if parts.is_ordered and stage.order != "any":
        return Obstacle("its lines run side by side, but a recurrence needs their order")
    if parts.is_tangled:
        return Obstacle("what it stores and its running values depend on each other")
    if lack := missing_feature([stage], profile):
        return Obstacle(f"the device lacks {lack}", is_the_devices=True)
    if not has_room([stage], profile):
        return Obstacle("it uses more variables than the device takes", is_the_devices=True)
    return None


def missing_feature(body: Sequence[s.Statement], profile: Profile) -> str | None:
    nodes = list(s.nodes_in(body))
    kinds = {each.type for each in (*nodes, *s.written_in(body))}
    sums = [each for each in body if isinstance(each, s.TreeSum)]
    on_floats = {
        node.op
        for node in nodes
        if node.op not in (Op.READ, Op.SELECT, Op.BITS)
        and any(each.type is F32 for each in (node, *node.args) if node.args)
    } | {Op.ADD for each in sums if each.terms.type is F32}
    stages = (each for each in body if isinstance(each, s.Stage))
    tallies = (array for each in stages for array in Parts(each).tallies)
    if F64 in kinds and not profile.has_doubles:
        return "doubles"
    if on_floats & {Op.DIV, Op.SQRT} and not (profile.divides_exactly or profile.has_doubles):
        return "correctly rounded division and sqrt"
    if on_floats and not profile.keeps_subnormals:
        return "subnormal floats"
    if profile.fusing is Fusing.ALWAYS and any(
        node.op in MAY_BE_FUSED and node.type.is_real for node in nodes
    ):
        return "unfused multiplication"
    if not profile.has_long_atomics and any(each.type.bytes == 8 for each in tallies):
        return "64-bit atomics"
    return None


def has_room(stages: Iterable[s.Stage], profile: Profile, tiles: Iterable[Buffer] = ()) -> bool:
    """For a kernel's arguments, and for the tree of its reductions."""
    stages = list(stages)
    names = set(outside_names(stages)).difference(tiles)
    given = sum(16 if isinstance(each, Buffer) else 8 for each in names)
    state = sum(8 * len(Parts(each).state) for each in stages if not facts(each).is_pure)
    return (
        given + state + _OWN_PARAMETER_BYTES <= profile.parameter_bytes
        and state * items_for(state, profile) <= profile.local_bytes // 4
    )


def items_for(state_bytes: int, profile: Profile) -> int:
    """Fewer items make room for a larger state."""
    items = profile.items
    while items > 32 and items * state_bytes > profile.local_bytes // 4:
        items //= 2
    return items
