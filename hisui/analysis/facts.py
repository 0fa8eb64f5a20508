"""What the fusing passes need to know of a stage. It assumes name_values and remove_dead_code."""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterable

from hisui.analysis.effects import effects
from hisui.analysis.recurrences import Pattern, classify
from hisui.ir import statements as s
from hisui.ir.exprs import Address, Buffer, Expr, Gather, postorder
from hisui.ir.ops import Border, Op

ASSUMED_TRIP_COUNT = 16


class Facts:
    """A stage's pattern, reads, windows and cost. `facts` makes this once for each stage."""

    def __init__(self, stage: s.Stage) -> None:
        self.pattern: Pattern = classify(stage)
        self.reads: dict[Buffer, list[Expr]] = {}
        self.gathers: dict[Address, list[Gather]] = {}
        """The reads that are gathers, with the channels of each pixel together."""
        self.measured: set[Buffer] = set()
        """Buffers whose size it asks for."""
        for node in s.nodes_in(stage.body):
            if node.op == Op.READ:
                self.reads.setdefault(node.buffer, []).append(node)
                if isinstance(node, Gather):
                    self.gathers.setdefault(node.address, []).append(node)
            elif node.op in (Op.INSIDE, Op.EXTENT):
                self.measured.add(node.buffer)
        self.windows = [each for each in stage.descendants if isinstance(each, s.Window)]
        is_ordered = self.pattern.name in ("ordered", "scan")
        self.is_parallel = stage.order == s.Order.ANY and not is_ordered
        self.is_pure = (
            self.is_parallel and self.pattern.name != "reduction" and not effects(stage).may_fail
        )
        self.cost = cost(stage.body)


_known: weakref.WeakKeyDictionary[s.Stage, Facts] = weakref.WeakKeyDictionary()


def facts(stage: s.Stage) -> Facts:
    if stage not in _known:
        _known[stage] = Facts(stage)
    return _known[stage]


def cost(body: s.Body) -> int:
    """Count the operations of one unit, with a guess for loops of unknown length."""
    total = 0
    for each in body:
        iterations = ASSUMED_TRIP_COUNT if isinstance(each, s.For | s.Loop) else 1
        if isinstance(each, s.For) and each.stop.high - each.start.low < 1 << 20:
            iterations = max(0, each.stop.high - each.start.low)
        own = len([node for node in each.nodes if node.args])
        total += own + iterations * cost(s.inner(each))
    return total + 1


def window_taps(stage: s.Stage, buffer: Buffer) -> int | None:
    """Count a unit's reads of a buffer, if its only loops are windows of constant shape."""
    taps, covered = 0, set[s.Statement]()
    for window in facts(stage).windows:
        if window.shape is None:
            return None
        taps += math.prod(window.shape) * _distinct_reads(window.descendants, buffer)
        covered.update(s.walk([window]))
    others = [each for each in stage.descendants if each not in covered]
    if not covered or any(isinstance(each, s.For | s.Loop) for each in others):
        return None
    return taps + _distinct_reads(others, buffer)


def _distinct_reads(statements: Iterable[s.Statement], buffer: Buffer) -> int:
    nodes = postorder(root for each in statements for root in each.exprs())
    return len({node.indices for node in nodes if node.op == Op.READ and node.buffer == buffer})


def reads_in_place(stage: s.Stage, buffer: Buffer) -> bool:
    """Return whether a unit needs no more of a buffer than its own pixel."""
    here, known = stage.coordinates, facts(stage)
    return buffer not in known.measured and all(
        node.args == here and node.border == Border.INSIDE for node in known.reads.get(buffer, ())
    )
