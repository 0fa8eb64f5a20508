"""What the fusing passes need to know of a stage. Assumes name_values and remove_dead_code."""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hisui.analysis.effects import effects
from hisui.analysis.recurrences import Pattern, classify
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Buffer, Expr, postorder
from hisui.ir.types import INTEGERS
from hisui.passes.columns import share_columns
from hisui.passes.flatten import Flat, NotVectorisable, flatten
from hisui.passes.reshape import check_worthwhile, merge_channels
from vsoc.support.properties import cached_property

UNKNOWN_TURNS = 16
# Against arithmetic. Rows come from the second-level cache, and go there.
_WEIGHTS = {"read": 4, "store": 8, "column": 2, "cast": 0, "assume": 0}


@dataclass(frozen=True)
class Caches:
    """In bytes, for one core."""

    first: int = 32 << 10
    second: int = 512 << 10


class Facts:
    def __init__(self, stage: s.Stage) -> None:
        self._stage = weakref.ref(stage)
        self.pattern: Pattern = classify(stage)
        self.reads: dict[Buffer, list[Expr]] = {}
        self.measured: set[Buffer] = set()
        """Buffers whose size it asks for."""
        for node in s.nodes_in(stage.body):
            if node.op == "read":
                self.reads.setdefault(node.data.buffer, []).append(node)
            elif isinstance(node.data, Buffer):
                self.measured.add(node.data)
        self.is_parallel = stage.order == "any" and self.pattern.name not in ("ordered", "scan")
        self.is_pure = (
            self.is_parallel and self.pattern.name != "reduction" and not effects(stage).may_fail
        )
        self.cost = cost(stage.body)

    @cached_property
    def flat(self) -> Flat | None:
        stage = self._stage()
        assert stage is not None
        try:
            return flatten(stage, self.pattern)
        except NotVectorisable:
            return None

    @cached_property
    def is_vector(self) -> bool:
        try:
            return self.flat is not None and check_worthwhile(self.flat) is not None
        except NotVectorisable:
            return False

    @cached_property
    def keeps_channels(self) -> bool:
        """Whether all channels do the same, each with its own samples."""
        return self.flat is not None and merge_channels(self.flat, self.pattern.forms).channels > 1

    @cached_property
    def work(self) -> float:
        """For one unit in vector code: operations, each weighed by the bytes of its lanes."""
        if self.flat is None:
            return math.inf
        flat = share_columns(merge_channels(self.flat, self.pattern.forms))
        try:
            nodes = check_worthwhile(flat)
        except NotVectorisable:
            return math.inf
        total = sum(_WEIGHTS.get(node.op, 1) * _lane_bytes(node) for node in nodes)
        total += _WEIGHTS["store"] * sum(e.buffer.type.bytes * len(e.values) for e in flat.stores)
        return total * flat.channels

    def taps(self, buffer: Buffer) -> int:
        """At how many places a unit reads it."""
        if self.flat is None or self.flat.loops:
            return UNKNOWN_TURNS
        reads = (node for node in postorder(self.flat.roots()) if node.op == "read")
        return len({node.args[:2] for node in reads if node.data.buffer == buffer})


def _lane_bytes(node: Expr) -> int:
    holding = (each.bytes for each in INTEGERS if each.holds(node.low, node.high))
    return node.type.bytes if node.type.is_real else next(holding, node.type.bytes)


_known: weakref.WeakKeyDictionary[s.Stage, Facts] = weakref.WeakKeyDictionary()


def facts(stage: s.Stage) -> Facts:
    if stage not in _known:
        _known[stage] = Facts(stage)
    return _known[stage]


def cost(body: s.Body) -> int:
    """Operations for one unit, with a guess for loops of unknown length."""
    total = 0
    for each in body:
        turns = UNKNOWN_TURNS if isinstance(each, s.For | s.Loop) else 1
        if isinstance(each, s.For) and each.stop.high - each.start.low < 1 << 20:
            turns = max(0, each.stop.high - each.start.low)
        own = sum(bool(node.args) for node in postorder(each.exprs()))
        total += own + turns * cost(s.inner(each))
    return total + 1


def reads_in_place(stage: s.Stage, buffer: Buffer) -> bool:
    """Whether it needs of that buffer at most the unit's own pixel."""
    here, known = (stage.x, stage.y), facts(stage)
    return buffer not in known.measured and all(
        node.args == here and node.data.border == "inside" for node in known.reads.get(buffer, ())
    )


class Flow:
    """Which of a body's stages make whole images, and who reads each buffer."""

    def __init__(self, body: Sequence[s.Statement]) -> None:
        self.stages = [each for each in body if isinstance(each, s.Stage)]
        self.allocations = {each.buffer: each for each in body if isinstance(each, s.Allocate)}
        self.sizes = {name: (each.width, each.height) for name, each in self.allocations.items()}
        sides = {
            (each.value.data, each.value.op): each.target
            for each in body
            if isinstance(each, s.Assign) and each.value.op in ("width", "height")
        }
        for name, _ in sides:
            if (name, "width") in sides and (name, "height") in sides:
                self.sizes.setdefault(name, (sides[name, "width"], sides[name, "height"]))
        grown = {each.buffer for each in s.walk(body) if isinstance(each, s.Append)}
        copies = {each.buffer for each in body if isinstance(each, s.Unshare)} - grown
        for each in body:
            if isinstance(each, s.Share) and each.buffer in copies and each.source in self.sizes:
                self.sizes[each.buffer] = self.sizes[each.source]
        self._readers: dict[Buffer, list[s.Statement]] = {}
        writers: dict[Buffer, list[s.Statement]] = {}
        for each in body:
            for name in effects(each).reads - effects(each).writes:
                if isinstance(name, Buffer):
                    self._readers.setdefault(name, []).append(each)
            for name in () if isinstance(each, s.Allocate) else effects(each).writes:
                if isinstance(name, Buffer):
                    writers.setdefault(name, []).append(each)
        self.makers = {
            buffer: stage
            for buffer, (stage, *others) in writers.items()
            if isinstance(stage, s.Stage) and not others and self._makes(stage, buffer)
        }

    def _makes(self, stage: s.Stage, buffer: Buffer) -> bool:
        made, known = self.allocations.get(buffer), facts(stage)
        stores = [each for each in s.walk(stage.body) if buffer in each.writes()]
        return (
            made is not None
            and known.is_parallel
            and stage.bounds == (ZERO, made.width, ZERO, made.height)
            and buffer not in known.reads.keys() | known.measured
            and len(stores) == 1
            and isinstance(store := stores[0], s.Store)
            and store in stage.body
            and (store.x, store.y, store.combine) == (stage.x, stage.y, None)
        )

    def made_by(self, stage: s.Stage) -> list[Buffer]:
        stored = (each.buffer for each in stage.body if isinstance(each, s.Store))
        return [each for each in stored if self.makers.get(each) is stage]

    def is_function(self, stage: s.Stage) -> bool:
        """Whether it only makes images, so that any pixel may be computed twice, or never."""
        return facts(stage).is_pure and effects(stage).writes == set(self.made_by(stage))

    def readers(self, buffers: Iterable[Buffer]) -> list[s.Statement]:
        return list(dict.fromkeys(each for name in buffers for each in self._readers.get(name, ())))
