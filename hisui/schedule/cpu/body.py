"""A stage's body as it runs in vectors, before their width is chosen."""

from __future__ import annotations

from collections.abc import Mapping, Set
from dataclasses import replace

from hisui.analysis.affine import AffineIndex
from hisui.analysis.recurrences import Pattern
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, cast
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, U8
from hisui.passes.vector.flatten import Flat, column_of
from hisui.passes.vector.narrow import narrow
from hisui.passes.vector.obstacles import NotVectorisable, Obstacle
from hisui.passes.vector.uniformity import Uniformity, vector_nodes
from hisui.schedule.cpu.lanes import LaneChooser
from hisui.schedule.windows import WindowSchedule, flatten_windows
from vsoc.support.records import record

_NARROWEST_VECTOR = 16  # bytes


@record
class VectorBody:
    """A flattened unit, with the lanes of each of its values."""

    flat: Flat
    reductions: Mapping[Expr, Op]
    """The operation of each variable that it reduces to."""
    uniformity: Uniformity
    lanes: LaneChooser
    nodes: tuple[Expr, ...]
    """The values that are needed as vectors."""
    loads: Mapping[Expr, tuple[AffineIndex, Expr]]
    """The reads that are contiguous, each with its index and the offset that all lanes share."""
    shifts: Mapping[Expr, Set[int]]
    """For each shared column, the distances at which it is used, in elements."""
    windows: tuple[WindowSchedule, ...]
    lane_bits: tuple[int, ...]
    """The widths of its lanes, in ascending order."""
    narrowest: int
    """The bytes of its narrowest lanes."""


def vector_body(
    stage: s.Stage, pattern: Pattern, vector_bytes: int, *, may_interleave: bool = True
) -> VectorBody | Obstacle:
    """Runs the vector passes on a stage, or says why it must stay scalar."""
    if vector_bytes < _NARROWEST_VECTOR:
        return Obstacle.NO_VECTORS
    try:
        flat, windows = flatten_windows(stage, pattern, may_interleave=may_interleave)
        return _with_lanes(narrow(flat), pattern, windows)
    except NotVectorisable as refusal:
        return refusal.obstacle


def _with_lanes(flat: Flat, pattern: Pattern, windows: tuple[WindowSchedule, ...]) -> VectorBody:
    terms = {name: cast(U8, e) if e.type is BOOL else e for name, e in flat.terms.items()}
    flat = replace(flat, terms=terms)
    uniformity = Uniformity(flat)
    nodes, lanes = vector_nodes(flat, uniformity), LaneChooser(uniformity)
    shifts: dict[Expr, set[int]] = {}
    for node in nodes:
        if node.op == Op.COLUMN:
            shifts.setdefault(column_of(node).value, set()).add(column_of(node).dx * flat.channels)
    loads = {
        node: index
        for node in nodes
        if node.op == Op.READ and uniformity.is_contiguous(node)
        if (index := uniformity.affine(node.args[0]))
    }
    types = [*map(lanes.of, nodes), *(store.buffer.type for store in flat.stores)]
    sources = [node.args[0].type for node in nodes if node.op in (Op.BITS, Op.TRUNCATE)]
    return VectorBody(
        flat,
        pattern.operations,
        uniformity,
        lanes,
        tuple(nodes),
        loads,
        shifts,
        windows,
        lane_bits=tuple(sorted({each.bits for each in types})) or (32,),
        narrowest=min([4, *(each.bytes for each in (*types, *sources))]),
    )
