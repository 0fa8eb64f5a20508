"""Which stages a device can run with the same result as the host, and why not the others."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from hisui.analysis.facts import facts
from hisui.analysis.recurrences import dependence
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, is_volume
from hisui.ir.ops import Op
from hisui.ir.types import F32, F64
from hisui.schedule.decisions import Cost, quoted
from hisui.schedule.gpu.profile import CONTRACTIBLE, Contraction, Profile
from hisui.schedule.gpu.state import BYTES_PER_VARIABLE, items_for, length_of, state_of
from hisui.schedule.gpu.variables import outside_names, private_arrays

_MAX_PRIVATE_ELEMENTS = 1024
_BYTES_PER_BUFFER = 16  # as a parameter: an address, a width and a height
_LAUNCH_PARAMETER_BYTES = 48


class HostReason(Enum):
    """Why something stays on the host. Each value follows the word "because"."""

    ORDERED = "{}"
    NEEDS_HOST = "its units need the host"
    REPLACES_BUFFER = "each unit replaces {}"
    UNSIZED_ARRAY = "each unit has an array whose size is known only at run time: {}"
    LARGE_ARRAYS = f"each unit has arrays of more than {_MAX_PRIVATE_ELEMENTS} elements: {{}}"
    ORDERED_LINES = "its lines run side by side, but a recurrence needs their order"
    STORES_AND_RUNS = "what it stores and its running values depend on each other"
    ROW_IN_LOOP = "a launch in each iteration of the loop around it would take longer"
    # Another device would run these.
    MISSING_FEATURE = "the device lacks {}"
    TOO_MANY_VARIABLES = "it uses more variables than the device takes ({})"


class HostRefusal(NamedTuple):
    """A reason, with the words that complete it."""

    reason: HostReason
    detail: str = ""

    @property
    def depends_on_device(self) -> bool:
        return self.reason in (HostReason.MISSING_FEATURE, HostReason.TOO_MANY_VARIABLES)

    def __str__(self) -> str:
        return self.reason.value.format(self.detail)


def device_refusal(statement: s.Stage | s.TreeSum, profile: Profile) -> HostRefusal | None:
    """Tell why the device cannot run a stage or a sum of reals."""
    if isinstance(statement, s.Stage) and (refusal := _refusal_on_any_device(statement)):
        return refusal
    if feature := _missing_feature(statement, profile):
        return HostRefusal(HostReason.MISSING_FEATURE, feature)
    if isinstance(statement, s.Stage) and (excess := variable_excess([statement], profile)):
        return HostRefusal(HostReason.TOO_MANY_VARIABLES, str(excess))
    return None


def _refusal_on_any_device(stage: s.Stage) -> HostRefusal | None:
    pattern = facts(stage).pattern
    if pattern.name == "ordered":
        return HostRefusal(HostReason.ORDERED, pattern.reason)
    if any(isinstance(each, s.Yield | s.TreeSum) for each in s.walk(stage.body)):
        return HostRefusal(HostReason.NEEDS_HOST)
    if refusal := _array_refusal(stage):
        return refusal
    if not pattern.is_commutative and stage.order != s.Order.ANY:
        return HostRefusal(HostReason.ORDERED_LINES)
    if _has_no_first_pass(stage):
        return HostRefusal(HostReason.STORES_AND_RUNS)
    return None


def _array_refusal(stage: s.Stage) -> HostRefusal | None:
    """Tell why the buffers that a unit defines cannot be small arrays in private memory."""
    arrays, elements = private_arrays(stage), 0
    for array, size in arrays.items():
        if array in stage.carried or array.channels > 1:
            return HostRefusal(HostReason.REPLACES_BUFFER, _variables_of([array], stage))
        if size is None:
            return HostRefusal(HostReason.UNSIZED_ARRAY, _variables_of([array], stage))
        elements += math.prod(size)
    if elements > _MAX_PRIVATE_ELEMENTS:
        return HostRefusal(HostReason.LARGE_ARRAYS, _variables_of(arrays, stage))
    return None


def _variables_of(arrays: Iterable[Buffer], stage: s.Stage) -> str:
    """Return the names of the variables that hold these arrays, and not of their temporaries."""
    holders = {each.source: each.buffer for each in s.walk(stage.body) if isinstance(each, s.Share)}
    return quoted(holders.get(each, each) for each in arrays)


def _has_no_first_pass(stage: s.Stage) -> bool:
    """Return whether the first of two passes would need running values, or would have to store."""
    state = state_of(stage)
    if state.second_pass is None:
        return False
    lengths = set(map(length_of, state.lists))
    sources = (dependence(state.second_pass.body, each)[0] for each in facts(stage).pattern.forms)
    stored = (each for each in s.written_in(state.first_pass.body) if isinstance(each, Buffer))
    return any(map(lengths.intersection, sources)) or not stage.carried.isdisjoint(stored)


def _missing_feature(statement: s.Stage | s.TreeSum, profile: Profile) -> str | None:
    nodes = list(s.nodes_in([statement]))
    types = {each.type for each in (*nodes, *s.written_in([statement]))}
    float_operations = {
        node.op
        for node in nodes
        if node.args
        and node.op not in (Op.READ, Op.SELECT, Op.BITS)
        and any(each.type is F32 for each in (node, *node.args))
    }
    if isinstance(statement, s.TreeSum) and statement.terms.type is F32:
        float_operations.add(Op.ADD)
    histograms = state_of(statement).histograms if isinstance(statement, s.Stage) else {}
    if F64 in types and not profile.has_doubles:
        return "doubles"
    can_divide = profile.divides_exactly or profile.has_doubles
    if float_operations & {Op.DIV, Op.SQRT} and not can_divide:
        return "correctly rounded division and sqrt"
    if float_operations and not profile.keeps_subnormals:
        return "subnormal floats"
    multiplies = any(node.op in CONTRACTIBLE and node.type.is_real for node in nodes)
    if multiplies and profile.contraction is Contraction.ALWAYS:
        return "unfused multiplication"
    if not profile.has_long_atomics and any(each.type.bytes == 8 for each in histograms):
        return "64-bit atomics"
    return None


def variable_excess(
    stages: Sequence[s.Stage], profile: Profile, tiles: Iterable[Buffer] = ()
) -> Cost | None:
    """Return by how much a kernel's parameters, or the tree that joins its state, are too large."""
    names = set(outside_names(stages)).difference(tiles)
    given = sum(
        _BYTES_PER_BUFFER if isinstance(each, Buffer) else BYTES_PER_VARIABLE for each in names
    )
    given += 2 * BYTES_PER_VARIABLE * sum(map(is_volume, names))  # the sizes that folding adds
    variables = sum(len(state_of(each).variables) for each in stages if not facts(each).is_pure)
    state = variables * BYTES_PER_VARIABLE
    costs = (
        Cost(
            given + state + _LAUNCH_PARAMETER_BYTES, profile.parameter_bytes, "bytes of parameters"
        ),
        Cost(state * items_for(state, profile), profile.tree_bytes, "bytes of local memory"),
    )
    return next((each for each in costs if not each.is_acceptable), None)
