"""The cost model: what a stage would take as vector code, and the caches that it runs in."""

from __future__ import annotations

import math
import weakref

from hisui.analysis.facts import ASSUMED_TRIP_COUNT, facts, window_taps
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, postorder
from hisui.ir.ops import Op
from hisui.ir.types import INTEGERS
from hisui.passes.vector.channels import merge_channels
from hisui.passes.vector.flatten import Flat, flatten
from hisui.passes.vector.obstacles import NotVectorisable, Obstacle
from hisui.passes.vector.uniformity import vector_nodes
from hisui.schedule.windows import flatten_windows
from vsoc.support.properties import cached_property
from vsoc.support.records import value_record

# Against arithmetic. Rows come from the second-level cache, and go there.
_WEIGHTS = {Op.READ: 4, Op.COLUMN: 2, Op.CAST: 0, Op.ASSUME: 0}
_STORE_WEIGHT = 8


@value_record
class Caches:
    """The sizes of one core's caches, in bytes."""

    first: int = 32 << 10
    second: int = 512 << 10


class VectorCost:
    """An estimate of one stage as vector code. Each part is worked out when first asked for."""

    def __init__(self, stage: s.Stage) -> None:
        self._weak_stage, self._pattern = weakref.ref(stage), facts(stage).pattern

    @property
    def _stage(self) -> s.Stage:
        stage = self._weak_stage()  # a strong reference would keep the cache's key alive
        assert stage is not None
        return stage

    @cached_property
    def flat(self) -> Flat | None:
        """The unit without branches, or None if it cannot be put so."""
        try:
            return flatten(self._stage, self._pattern)
        except NotVectorisable:
            return None

    @cached_property
    def is_vector(self) -> bool:
        try:
            return self.flat is not None and vector_nodes(self.flat) is not None
        except NotVectorisable as refusal:
            return refusal.obstacle is Obstacle.MANY_CHANNELS and self.work < math.inf

    @cached_property
    def keeps_channels(self) -> bool:
        """Whether all channels do the same, each with its own samples."""
        return (
            self.flat is not None
            and merge_channels(self.flat, self._pattern.operations).channels > 1
        )

    @cached_property
    def work(self) -> float:
        """The operations of one unit in vector code, each weighed by the bytes of its lanes."""
        try:
            flat, _ = flatten_windows(self._stage, self._pattern)
            nodes = vector_nodes(flat)
        except NotVectorisable:
            return math.inf
        total = sum(_WEIGHTS.get(node.op, 1) * _lane_bytes(node) for node in nodes)
        total += _STORE_WEIGHT * sum(e.buffer.type.bytes * len(e.values) for e in flat.stores)
        return total * flat.channels

    @property
    def is_unrolled(self) -> bool:
        """Whether a unit becomes expressions alone, with no loop left."""
        return self.flat is not None and not self.flat.loops

    def taps(self, buffer: Buffer) -> int:
        """Count the pixels that a unit reads of a buffer, or guess for loops of unknown length."""
        if self.flat is None or self.flat.loops:
            return window_taps(self._stage, buffer) or ASSUMED_TRIP_COUNT
        reads = (node for node in postorder(self.flat.roots()) if node.op == Op.READ)
        return len({node.indices for node in reads if node.buffer == buffer})


def _lane_bytes(node: Expr) -> int:
    holding = (each.bytes for each in INTEGERS if each.holds(node.low, node.high))
    return node.type.bytes if node.type.is_real else next(holding, node.type.bytes)


_known: weakref.WeakKeyDictionary[s.Stage, VectorCost] = weakref.WeakKeyDictionary()


def vector_cost(stage: s.Stage) -> VectorCost:
    if stage not in _known:
        _known[stage] = VectorCost(stage)
    return _known[stage]
