"""Every choice about a stage's vector loop: its step, its ends, its stores and its sums.

Vectors run over the interior of a row, where no read meets a border. Scalar code does the rest.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple

from hisui.analysis.linear import linear
from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, ZERO, Buffer, Expr, postorder
from hisui.ir.ops import IDEMPOTENT, Border, Op
from hisui.ir.types import I8, I32, I64, U8, U64, Type
from hisui.schedule.cpu.accesses import (
    Layout,
    ReadAccess,
    Shape,
    WriteAccess,
    read_accesses,
    write_access,
)
from hisui.schedule.cpu.body import VectorBody
from hisui.schedule.cpu.columns import InArrays, InRegisters, column_storage
from hisui.schedule.cpu.lanes import fitting
from hisui.schedule.cpu.operations import count_operations, count_window_fill
from vsoc.support.arithmetic import ceil_div
from vsoc.support.records import record

_LONG_SEGMENT = 16384  # elements
_SHORT_SEGMENT = 1024  # below this, folding a sum's lanes costs more than wide ones
_WIDEST_PATCH = 64  # pixels beyond a step
_SHORT_LOOP = 24  # vector operations
_PREFETCH_BYTES = 4096  # the processor's own prefetcher stops at each page

Spread = tuple[int, int]
"""The lowest and the highest pixel that is touched, counted from a unit's own."""


class Tail(Enum):
    """What becomes of the elements that are left over after a row's last whole step."""

    OVERRUN = auto()
    """One more step runs into the slack of line buffers, so no scalar code is needed."""
    OVERLAP = auto()
    """The last step goes back a little, and does some elements again."""
    SCALAR = auto()
    """Scalar code does them."""


class Accumulator(NamedTuple):
    """The vector of partial results of one reduction."""

    variable: Expr
    op: Op
    term: Expr
    lane: Type
    term_lane: Type
    """The lanes of the term, which differ only where bytes are summed eight at a time."""
    spans_rows: bool
    """Whether it lasts through all rows. If not, it would overflow after one segment."""
    block: int = _LONG_SEGMENT
    """The most elements of a segment."""


class RowsAhead(NamedTuple):
    """How far below the current row an image is prefetched."""

    rows: int
    after_batch: bool = False
    """Whether they are counted from the end of a pipeline's batch of rows."""


class Margin(NamedTuple):
    """Accesses to an image that move together, and that the interior must keep inside it."""

    buffer: Buffer
    advance: int
    """As an AffineIndex has it."""
    offset: Expr


class Surroundings(NamedTuple):
    """What a group lays down for one of its stages. The default is for a stage on its own."""

    narrowest: int | None = None
    """The bytes of the narrowest lanes, where several stages must agree on them."""
    layouts: Mapping[Buffer, Layout] = MappingProxyType({})
    """The buffers that are lines."""
    may_stream: bool = True
    """Whether what it stores leaves the group."""
    rows_ahead: Mapping[Buffer, RowsAhead] | None = None
    """The images that it prefetches for the group, in place of those that it reads."""


@record
class VectorSchedule:
    """How a stage's rows are vectorised."""

    body: VectorBody
    shape: Shape
    alignment: int
    """Steps begin at multiples of this column."""
    layouts: Mapping[Buffer, Layout]
    reads: Mapping[Expr, ReadAccess]
    writes: Mapping[s.Store, WriteAccess]
    columns: InRegisters | InArrays | None
    accumulators: tuple[Accumulator, ...]
    tail: Tail
    margins: Mapping[Margin, Spread]
    patched: Mapping[tuple[Buffer, Expr], Spread]
    """The rows that it copies, with their borders, for a step at each end. They need no margin."""
    segment_length: int | None
    """The most elements that run without a pause, or None if a row is one plain loop."""
    aligned_store: s.Store | None
    """The store whose vectors are brought to the starts of cache lines."""
    is_non_temporal: bool
    """Whether that store goes around the cache when the image is large."""
    rows_ahead: Mapping[Buffer, RowsAhead]
    bytes_ahead: Mapping[Expr, int]
    """The reads that are prefetched further along their own row."""
    operations: int
    """The estimated cost of one step."""
    fill_operations: int
    """The estimated cost of filling the sliding window, if there is one."""
    unroll: int

    @property
    def step(self) -> int:
        return self.shape.step

    def __str__(self) -> str:
        return f"vectorise by {self.step}, tail {self.tail.name.lower()}"


def schedule_vectors(
    body: VectorBody, vector_bytes: int, surroundings: Surroundings
) -> VectorSchedule:
    """Makes all choices that depend on the width of a vector, or on the stage's group."""
    flat, layouts = body.flat, surroundings.layouts
    indices = [*map(body.uniformity.periodic, body.nodes), *(e[0] for e in body.loads.values())]
    period = max((each.period for each in indices if each), default=1)
    shape = Shape(vector_bytes, surroundings.narrowest or body.narrowest, period)
    reads = read_accesses(body, shape, layouts)
    writes = {e: write_access(body, e, layouts.get(e.buffer, Layout())) for e in flat.stores}
    touched = {node.buffer for node in reads} | flat.stored()
    alignment = period * max((layouts[e].planes for e in touched if e in layouts), default=1)
    columns = column_storage(body, shape, alignment, layouts)
    may_cut = not isinstance(columns, InArrays)
    accumulators = tuple(_accumulator(body, shape, e, may_cut=may_cut) for e in flat.terms)
    tail = _tail(body, only_lines=touched <= layouts.keys())
    spreads = list(_spreads(body, reads, columns))
    patched = _patched(body, spreads, layouts) if tail is Tail.OVERLAP else {}

    # Stores are aligned by doing some elements twice, which nothing must be able to tell.
    images = [store for store in flat.stores if store.buffer not in layouts]
    may_align = tail is Tail.OVERLAP and flat.failed is FALSE and not _counts_units(body)
    aligned = images[0] if images and may_align and surroundings.may_stream else None

    is_sliding = isinstance(columns, InRegisters)
    summands = {each.term: each.term_lane for each in accumulators}
    operations = count_operations(body, shape, reads, writes, summands)
    return VectorSchedule(
        body=body,
        shape=shape,
        alignment=alignment,
        layouts=layouts,
        reads=reads,
        writes=writes,
        columns=columns,
        accumulators=accumulators,
        tail=tail,
        margins=_margins(body, spreads, patched, layouts),
        patched=patched,
        segment_length=_segment_length(body, tail, columns, accumulators),
        aligned_store=aligned,
        is_non_temporal=aligned is not None and len(images) == 1,
        rows_ahead=surroundings.rows_ahead or {},
        bytes_ahead=_own_prefetches(body) if surroundings.rows_ahead is None else {},
        operations=operations,
        fill_operations=count_window_fill(body, shape, reads) if is_sliding else 0,
        unroll=2 if operations < _SHORT_LOOP and not flat.loops else 1,
    )


def _all_reads(body: VectorBody) -> list[Expr]:
    return [node for node in body.nodes if node.op == Op.READ]


def _counts_units(body: VectorBody) -> bool:
    """Whether it has a reduction that would notice a unit's being done twice."""
    return any(op not in IDEMPOTENT for op in body.reductions.values())


def _tail(body: VectorBody, *, only_lines: bool) -> Tail:
    flat, reads = body.flat, _all_reads(body)
    may_fail = flat.failed is not FALSE
    is_plain_map = not (flat.loops or flat.terms or flat.inside or may_fail)
    if only_lines and flat.stores and is_plain_map and len(reads) == len(body.loads):
        return Tail.OVERRUN
    stored = flat.stored()
    is_in_place = any(node.buffer in stored for node in reads)
    # Scalar code takes over at a step that fails, and would count its repeated lanes again.
    return Tail.SCALAR if is_in_place or (may_fail and _counts_units(body)) else Tail.OVERLAP


def _segment_length(
    body: VectorBody,
    tail: Tail,
    columns: InRegisters | InArrays | None,
    accumulators: tuple[Accumulator, ...],
) -> int | None:
    if isinstance(columns, InArrays):
        return columns.length
    has_whole_steps = tail is not Tail.OVERLAP and body.flat.failed is FALSE
    if has_whole_steps and all(each.spans_rows for each in accumulators):
        return None
    return min((each.block for each in accumulators), default=_LONG_SEGMENT)


def _accumulator(body: VectorBody, shape: Shape, variable: Expr, *, may_cut: bool) -> Accumulator:
    """Sum in 32 bits as long as they last. With `may_cut`, segments may be shortened for that."""
    op, term = body.reductions[variable], body.flat.terms[variable]
    varies = body.uniformity.varies(term)
    lane = body.lanes.of(term) if varies else fitting([term], shape.narrowest)
    if op != Op.ADD:
        return Accumulator(variable, op, term, lane, lane, spans_rows=True)
    if lane in (U8, I8) and term.low >= 0:
        return Accumulator(variable, op, term, U64, U8, spans_rows=True)
    if variable.type.bytes <= 4:
        return Accumulator(variable, op, term, I32, I32, spans_rows=True)
    terms_of_a_lane = int(I32.high) // max(-term.low, term.high, 1)
    block = min(terms_of_a_lane * shape.vector_bytes // I32.bytes, _LONG_SEGMENT)
    if terms_of_a_lane >= _LONG_SEGMENT or (may_cut and block >= max(_SHORT_SEGMENT, shape.step)):
        return Accumulator(variable, op, term, I32, I32, spans_rows=False, block=block)
    return Accumulator(variable, op, term, I64, I64, spans_rows=True)


# ---- The ends of a row ----


def _spreads(
    body: VectorBody, reads: Mapping[Expr, ReadAccess], columns: InRegisters | InArrays | None
) -> Iterator[tuple[Expr, Spread]]:
    """Yields each read with the pixels that a step loads for it, and again for each column."""
    for node, access in reads.items():
        yield node, access.spread
    if columns is None:
        return
    channels = body.flat.channels
    for column in body.shifts:
        first, last = columns.extent(column)
        for node in postorder([column]):
            if node in reads:
                low, high = reads[node].spread
                yield node, (low + first // channels, high + ceil_div(last, channels))


def _union(a: Spread, b: Spread) -> Spread:
    return min(a[0], b[0]), max(a[1], b[1])


def _patched(
    body: VectorBody, spreads: list[tuple[Expr, Spread]], layouts: Mapping[Buffer, Layout]
) -> dict[tuple[Buffer, Expr], Spread]:
    """Chooses the rows of those images that are only read close beside the unit."""
    if body.flat.loops:
        return {}
    rows: dict[tuple[Buffer, Expr], Spread] = {}
    refused = {*layouts, *(e.buffer for e in _all_reads(body) if e not in body.loads)}
    for node, spread in spreads:
        row, (index, offset) = (node.buffer, node.args[1]), body.loads[node]
        rows[row] = _union(rows.get(row, (0, 0)), spread)
        if not index.is_unit or offset is not ZERO or node.border == Border.CONSTANT:
            refused.add(node.buffer)
    return {
        row: (low, high)
        for row, (low, high) in rows.items()
        if row[0] not in refused and 0 < high - low <= _WIDEST_PATCH
    }


def _margins(
    body: VectorBody,
    spreads: list[tuple[Expr, Spread]],
    patched: Mapping[tuple[Buffer, Expr], Spread],
    layouts: Mapping[Buffer, Layout],
) -> dict[Margin, Spread]:
    """Gathers the accesses that limit the interior. Lines are padded, and so do not."""
    margins: dict[Margin, Spread] = {}

    def keep(buffer: Buffer, x: Expr, spread: Spread | None = None) -> None:
        split = body.uniformity.affine(x)
        assert split is not None
        index, offset = split
        if buffer not in layouts:
            key = Margin(buffer, index.advance, offset)
            spread = spread or (index.at(0), index.at(0))
            margins[key] = _union(margins.get(key, spread), spread)

    for node, spread in spreads:
        if (node.buffer, node.args[1]) not in patched:
            keep(node.buffer, node.args[0], spread)
    for test in body.flat.inside:
        keep(test.buffer, test.args[0])
    for store in body.flat.stores:
        keep(store.buffer, store.x)
    return margins


def _own_prefetches(body: VectorBody) -> dict[Expr, int]:
    """Only an image's lowest row is new to the cache, as the row above has read the others."""
    lowest: dict[Buffer, Expr] = {}
    for node in sorted(body.loads, key=lambda each: linear(each.args[1]).constant):
        if body.loads[node][1] is ZERO and body.uniformity.is_row_invariant(node.args[1]):
            lowest[node.buffer] = node
    return dict.fromkeys(lowest.values(), _PREFETCH_BYTES)
