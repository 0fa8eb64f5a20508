"""A vector loop's rows, loads and stores, with the shuffles that channels and strides need."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from functools import cache

from hisui.ir import statements as s
from hisui.ir.exprs import HEIGHT, ZERO, Buffer, Expr, cast, const, extent
from hisui.ir.ops import LANDING_BORDERS, Border
from hisui.ir.types import I64, U8, U32
from hisui.loops.cpu.parallel import PLAN
from hisui.loops.cpu.vectorise.builder import FIRST, Builder, Parts, Row, X
from hisui.loops.vectors import (
    SEGMENT,
    Address,
    ImageRow,
    KeepIf,
    LineRow,
    Operation,
    Patch,
    PatchRows,
    Pointer,
    Prefetch,
    StoreAlignment,
    Vector,
    VectorOp,
    VectorStore,
)
from hisui.schedule.cpu.accesses import ReadAccess, WriteAccess
from hisui.schedule.cpu.vector import VectorSchedule
from vsoc.support.arithmetic import ceil_div

_CACHE_LINE = 64


class Memory:
    """Turns the accesses of a schedule into pointers, loads and stores."""

    def __init__(self, builder: Builder, schedule: VectorSchedule) -> None:
        self._builder, self._schedule, self._flat = builder, schedule, schedule.body.flat
        self._rows_ahead: dict[Buffer, Pointer] = {}

    # ---- Rows ----

    def row(self, buffer: Buffer, y: Expr, border: Border, run: int = 0) -> Pointer:
        """Returns a pointer to a row. Where no border rule gives one, it empties the interior."""
        builder, key = self._builder, Row(buffer, y, border, run)
        if key not in builder.available.rows:
            number = builder.scalar(y)
            pointer = builder.available.rows[key] = Pointer(builder.name("row"), buffer.type)
            if buffer in self._schedule.layouts:
                builder.add(LineRow(pointer, buffer, number, run))
            elif border in LANDING_BORDERS:
                builder.add(ImageRow(pointer, buffer, number, border))
            else:
                if self._schedule.body.uniformity.is_row_invariant(y):
                    builder.add(KeepIf(cast(U32, number) < cast(U32, extent(buffer, HEIGHT))))
                builder.add(ImageRow(pointer, buffer, number, Border.CLAMP))
        return builder.available.rows[key]

    def row_read(self, node: Expr, run: int = 0) -> Pointer:
        return self.row(node.buffer, node.args[1], node.border, run)

    def row_written(self, store: s.Store, run: int = 0) -> Pointer:
        return self.row(store.buffer, store.y, Border.CONSTANT, run)

    def patch_rows(self) -> None:
        """From here on, where the segment meets a border, the patched rows are padded copies."""
        builder, channels = self._builder, self._flat.channels
        rows, targets, patches = builder.available.rows, [], []
        for key, row in list(rows.items()):
            if spread := self._schedule.patched.get((key.buffer, key.y)):
                low, high = spread
                pixels = ceil_div(self._schedule.step, channels) + 1 + high - low
                border = key.border if key.border in LANDING_BORDERS else Border.CLAMP
                patches.append(Patch(row, key.buffer, border, FIRST / channels + low, pixels))
                rows[key] = Pointer(builder.name("row"), row.element)
                targets.append(rows[key])
        if patches:
            builder.add(PatchRows(tuple(targets), tuple(patches), SEGMENT.is_patched))

    def _shift(self, access: ReadAccess | WriteAccess) -> Expr:
        return cast(I64, self._builder.scalar(access.offset)) * access.samples

    def _index(self, access: ReadAccess | WriteAccess) -> Expr:
        x = _scaled_x(access.pace)
        return x if access.offset is ZERO else x + self._shift(access)

    # ---- Loads ----

    def load(self, node: Expr) -> Parts:
        """Loads a contiguous read."""
        access, known = self._schedule.reads[node], self._builder.available.loads
        index, parts = self._index(access), []
        for source in access.sources:
            address = Address(self.row_read(node, source.run), index, source.start)
            if address not in known:
                known[address] = self._load_strided(address, access.stride)
            parts.append(known[address][source.phase])
        return parts

    def _load_strided(self, address: Address, stride: int) -> Parts:
        """Returns `stride` vectors, of which the k-th has every stride-th element from the k-th."""
        lane, define = address.base.element, self._builder.define
        if stride == 1:
            return define(
                [Operation(VectorOp.PIN, lane, (Operation(VectorOp.LOAD, lane, (address,)),))]
            )
        loads = (
            Operation(VectorOp.LOAD_TO_UNZIP, lane, (address,), (stride, k)) for k in range(stride)
        )
        return self._unzip(define(loads))

    def look_up(self, node: Expr, indices: Parts) -> Parts:
        """Picks bytes from the table that a read looks into."""
        table = Address(self.row_read(node), const(0, I64))
        return self._builder.define(
            Operation(VectorOp.LOOK_UP, node.type, (table, e)) for e in indices
        )

    # ---- Shuffles ----

    def _shuffled(self, op: VectorOp, vectors: Iterable[Vector]) -> list[Operation]:
        """The operations that give each result of a shuffle of these vectors."""
        operands = tuple(vectors)
        return [Operation(op, operands[0].lane, operands, (k,)) for k in range(len(operands))]

    def _unzip(self, vectors: Parts) -> Parts:
        define = self._builder.define
        if len(vectors) in (1, 3):
            return vectors if len(vectors) == 1 else define(self._shuffled(VectorOp.UNZIP, vectors))
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        shuffles = [self._shuffled(VectorOp.UNZIP, pair) for pair in pairs]
        evens, odds = map(define, zip(*shuffles, strict=True))
        return _alternate(self._unzip(evens), self._unzip(odds))

    def _zip(self, vectors: Parts) -> Parts:
        define = self._builder.define
        if len(vectors) in (1, 3):
            return vectors if len(vectors) == 1 else define(self._shuffled(VectorOp.ZIP, vectors))
        pairs = zip(self._zip(vectors[::2]), self._zip(vectors[1::2]), strict=True)
        return define(each for pair in pairs for each in self._shuffled(VectorOp.ZIP, pair))

    # ---- Stores ----

    def store(self, store: s.Store, channels: list[Parts]) -> None:
        """Stores the parts of each of a pixel's channels."""
        schedule, builder = self._schedule, self._builder
        access = schedule.writes[store]
        planes, lanes = access.layout.planes, schedule.shape.vector_bytes // store.buffer.type.bytes
        sets = [_alternate(*channels)] if access.layout.is_interleaved else channels
        runs = [each[plane::planes] for each in sets for plane in range(planes)]
        placed = []
        for run, parts in enumerate(runs):
            vectors = self._zip(parts)
            if len(vectors) > 1:
                vectors = builder.define(self._shuffled(VectorOp.ORDER_TO_STORE, vectors))
            row, index = self.row_written(store, run), self._index(access)
            for k, vector in enumerate(vectors):
                placed.append((Address(row, index, access.start + k * lanes), vector))
        plain = tuple(VectorStore(*each) for each in placed)
        if schedule.is_non_temporal and store is schedule.aligned_store:
            streamed = tuple(VectorStore(*each, is_non_temporal=True) for each in placed)
            builder.add(s.If(SEGMENT.streams, streamed, plain))
        else:
            builder.add(*plain)

    def store_alignment(self) -> StoreAlignment | None:
        """Describes the row to which segments are aligned, if the schedule has chosen one."""
        if (store := self._schedule.aligned_store) is None:
            return None
        access = self._schedule.writes[store]
        row = Address(self.row_written(store), self._shift(access), access.start)
        samples = store.buffer.channels // self._flat.channels
        return StoreAlignment(row, samples, self._schedule.alignment, PLAN.may_stream)

    # ---- Prefetches ----

    def point_ahead(self) -> None:
        """Defines a pointer to each row that is prefetched for the group."""
        for buffer, ahead in self._schedule.rows_ahead.items():
            y = self._flat.y + ahead.rows
            row = self._rows_ahead[buffer] = Pointer(f"{buffer}_ahead", U8)
            y = y + PLAN.batch_rows if ahead.after_batch else y
            self._builder.add(ImageRow(row, buffer, y, Border.CLAMP))

    def prefetch(self) -> None:
        """Fetches as many cache lines as one step uses."""
        schedule, add = self._schedule, self._builder.add
        for buffer, row in self._rows_ahead.items():
            size = ceil_div(buffer.pixel_bytes, self._flat.channels)
            for offset in range(0, schedule.step * size, _CACHE_LINE):
                add(Prefetch(Address(row, X * size, offset), level=2))
        for node, distance in schedule.bytes_ahead.items():
            access, size = schedule.reads[node], node.type.bytes
            run, start, _ = access.sources[0]
            row, index = self.row_read(node, run), self._index(access)
            for offset in range(0, int(access.pace * schedule.step) * size, _CACHE_LINE):
                add(Prefetch(Address(row, index, start + (distance + offset) // size), level=1))


@cache
def _scaled_x(pace: Fraction) -> Expr:
    """The denominator of a pace is a power of two."""
    return X * pace.numerator >> pace.denominator.bit_length() - 1


def _alternate(*lists: Parts) -> Parts:
    return [item for items in zip(*lists, strict=True) for item in items]
