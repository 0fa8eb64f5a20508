"""A vector loop's loads and stores: of images, which are interleaved, and of line buffers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from hisui.cpp.lanes import vector_type
from hisui.cpp.scalar import LANDING
from hisui.cpp.vector_values import Parts, VectorValues
from hisui.cpp.writer import c_type
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Buffer, Expr
from hisui.ir.types import U8, Type
from hisui.passes.vector.flatten import Flat

RowOf = tuple[Buffer, Expr]


@dataclass(frozen=True)
class Layout:
    """csrc/hisui/abi.h describes it. The default is an image's."""

    planes: int = 1
    is_interleaved: bool = True

    def samples(self, buffer: Buffer) -> int:
        """Of each pixel, in one set of planes."""
        return buffer.channels if self.is_interleaved else 1

    def locate(self, sample: int, channel: int) -> tuple[int, int]:
        """The run, and the element in it."""
        element, run = divmod(sample, self.planes)
        return run + (0 if self.is_interleaved else channel * self.planes), element


@dataclass(frozen=True)
class _Source:
    """Where a read's vectors lie, in elements of a run."""

    pace: Fraction
    """For each step of the loop's x."""
    stride: int
    """From lane to lane."""
    offset: Expr
    """A further shift, in pixels, that only the running program knows."""
    firsts: list[tuple[int, int]]
    """For each part, the run and its first element."""


class VectorMemory:
    def __init__(
        self, values: VectorValues, flat: Flat, layouts: Mapping[Buffer, Layout], reads: list[Expr]
    ) -> None:
        self.values, self.out, self.lanes = values, values.out, values.lanes
        self.channels, self.layouts = flat.channels, layouts
        self._sources = {node: self._source(node) for node in reads}
        self._anchors: dict[tuple[Buffer, Expr], int] = {}
        for node, source in self._sources.items():
            buffer = node.data.buffer
            if buffer not in layouts:
                first = min(at for _, at in source.firsts) // buffer.channels * buffer.channels
                key = buffer, source.offset
                self._anchors[key] = min(first, self._anchors.get(key, first))

    def _source(self, node: Expr) -> _Source:
        buffer, channel = node.data.buffer, node.data.channel
        layout, place = self.layouts.get(buffer, Layout()), self.lanes.affine(node.args[0])
        assert place is not None
        (walk, offset), parts = place, range(self.values.count(node.type))
        each = layout.samples(buffer)
        if self.channels > 1:
            pace, samples = Fraction(1), [walk.at(0) * each + k for k in parts]
        else:
            pace = walk.scale * each
            samples = [walk.at(k) * each + channel * layout.is_interleaved for k in parts]
        pace /= layout.planes
        firsts = [layout.locate(sample, channel) for sample in samples]
        return _Source(pace, int(pace * len(parts)), offset, firsts)

    def _windows(self, node: Expr) -> list[int]:
        """Where each part's loads begin. Neighbouring reads share them."""
        source = self._sources[node]
        anchor = self._anchors.get((node.data.buffer, source.offset), 0)
        return [at - (at - anchor) % source.stride for _, at in source.firsts]

    def spread(self, node: Expr) -> tuple[int, int]:
        """The lowest and the highest pixel of an image that is loaded, around the scaled x."""
        windows, channels = self._windows(node), node.data.buffer.channels
        return min(windows) // channels, -(-max(windows) // channels)

    def row(self, buffer: Buffer, y: Expr, border: str, run: int = 0) -> str:
        key, values, kind = ("row", buffer, y, border, run), self.values, c_type(buffer.type)
        if key not in values.cache:
            at = values.scalar(y)
            if buffer in self.layouts:
                at = f"{at}, {run}"
            else:
                if border not in LANDING and self.lanes.is_row_invariant(y):
                    self.out.line(f"interior.keep_if(within({at}, {buffer}.height));")
                at = f"{LANDING.get(border, 'clamped')}({at}, {buffer}.height)"
            values.cache[key] = [self.out.define("auto", f"{buffer}.row<{kind}>({at})", "row")]
        return values.cache[key][0]

    def patch_rows(self, spreads: Mapping[RowOf, tuple[int, int]], step: int) -> None:
        """For one segment: where it meets a border, these rows are padded copies."""
        out, cache, calls = self.out, self.values.cache, []
        for key, (row, *_) in list(cache.items()):
            match key:
                case ("row", Buffer() as buffer, Expr() as y, str(border), _) if (
                    buffer,
                    y,
                ) in spreads:
                    low, high = spreads[buffer, y]
                    pixels = -(-step // self.channels) + 1 + high - low
                    kind, patch, name = c_type(buffer.type), out.name("patch"), out.name("row")
                    out.line(f"Patch<{kind}, {buffer.channels}, {pixels}> {patch};")
                    out.line(f"const {kind}* {name} = {row};")
                    place = f"{row}, {buffer}.columns(), first / {self.channels} + {low}"
                    landing = LANDING.get(border, "clamped")
                    calls.append(f"{name} = {patch}.of<{landing}>({place});")
                    cache[key] = [name]
        if calls:
            with out.block("if (segment.is_patched)"):
                for call in calls:
                    out.line(call)

    def prepare_rows(self, node: Expr) -> None:
        for run, _ in (
            self._sources[node].firsts if self.lanes.is_row_invariant(node.args[1]) else ()
        ):
            self.row(node.data.buffer, node.args[1], node.data.border, run)

    def _address(self, row: str, pace: Fraction, element: int, shift: str = "") -> str:
        x = "x" if pace.numerator == 1 else f"x * {pace.numerator}"
        x = x if pace.denominator == 1 else f"({x} >> {pace.denominator.bit_length() - 1})"
        return f"{row} + {x}{shift}" + f" {'-' if element < 0 else '+'} {abs(element)}" * bool(
            element
        )

    def _shift(self, buffer: Buffer, offset: Expr) -> str:
        each = self.layouts.get(buffer, Layout()).samples(buffer)
        return "" if offset is ZERO else f" + int64_t({self.values.scalar(offset)}) * {each}"

    def address(self, node: Expr, part: int = 0) -> str:
        source, buffer = self._sources[node], node.data.buffer
        row = self.row(buffer, node.args[1], node.data.border, source.firsts[part][0])
        window = self._windows(node)[part]
        return self._address(row, source.pace, window, self._shift(buffer, source.offset))

    def bytes_loaded(self, node: Expr, step: int) -> int:
        return int(self._sources[node].pace * step) * node.type.bytes

    def load(self, node: Expr) -> Parts:
        source, values, parts = self._sources[node], self.values, []
        for part, ((_, at), window) in enumerate(
            zip(source.firsts, self._windows(node), strict=True)
        ):
            address = self.address(node, part)
            if address not in values.cache:
                values.cache[address] = self._unzipped(address, source.stride, node.type)
            parts.append(values.cache[address][at - window])
        return parts

    def table_row(self, node: Expr) -> str:
        return self.row(node.data.buffer, node.args[1], node.data.border)

    def look_up(self, node: Expr) -> Parts:
        table, name = f"(const uint8_t*){self.table_row(node)}", vector_type(node.type)
        indices = self.values.get(node.args[0], U8)
        return self.values.define(node.type, (f"{name}(look_up({table}, {e}))" for e in indices))

    def _unzipped(self, address: str, count: int, lane: Type) -> Parts:
        """Vector k has every count-th element from the k-th."""
        if count == 1:
            return self.values.define(lane, [f"held(load({address}))"])
        loads = (f"load_to_unzip<{count}, {index}>({address})" for index in range(count))
        return self._unzip(self.values.define(lane, loads), lane, count)

    def _unzip(self, vectors: Parts, lane: Type, count: int) -> Parts:
        if len(vectors) == 1:
            return vectors
        if len(vectors) == 3:
            texts = (f"unzip3<{k}>({', '.join(vectors)})" for k in range(3))
            return self.values.define(lane, texts)
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        halves = [
            self.values.define(lane, (f"unzip2<{k}>({a}, {b})" for a, b in pairs)) for k in (0, 1)
        ]
        return _alternate(*(self._unzip(half, lane, count) for half in halves))

    def _zip(self, vectors: Parts, lane: Type) -> Parts:
        if len(vectors) == 1:
            return vectors
        if len(vectors) == 3:
            return self.values.define(lane, (f"zip3<{k}>({', '.join(vectors)})" for k in range(3)))
        pairs = zip(self._zip(vectors[::2], lane), self._zip(vectors[1::2], lane), strict=True)
        return self.values.define(lane, (f"zip2<{k}>({a}, {b})" for a, b in pairs for k in (0, 1)))

    def _target(self, store: s.Store, run: int) -> tuple[str, Fraction, int, str]:
        buffer, place = store.buffer, self.lanes.affine(store.x)
        assert place is not None
        layout = self.layouts.get(buffer, Layout())
        each = layout.samples(buffer)
        row = self.row(buffer, store.y, "constant", run)
        pace = Fraction(each, self.channels * layout.planes)
        return row, pace, place[0].at(0) * each, self._shift(buffer, place[1])

    def runs(self, store: s.Store) -> range:
        layout = self.layouts.get(store.buffer, Layout())
        return range(layout.planes * store.buffer.channels // layout.samples(store.buffer))

    def start_of_row(self, store: s.Store) -> str:
        row, _, element, shift = self._target(store, 0)
        return f"{row}{shift}" + f" + {element}" * bool(element)

    def store(self, store: s.Store, channels: list[Parts], may_stream: bool) -> None:
        out, lane = self.out, store.buffer.type
        layout = self.layouts.get(store.buffer, Layout())
        sets = [_alternate(*channels)] if layout.is_interleaved else channels
        runs = [each[plane :: layout.planes] for each in sets for plane in range(layout.planes)]
        places = []
        for run, parts in enumerate(runs):
            vectors = self._zip(parts, lane)
            if len(vectors) > 1:
                texts = (f"zipped_to_store<{k}>({', '.join(vectors)})" for k in range(len(vectors)))
                vectors = self.values.define(lane, texts)
            address = self._address(*self._target(store, run))
            places += [
                f"({address}{f' + {k} * kLanes<{c_type(lane)}>' * bool(k)}, {vector});"
                for k, vector in enumerate(vectors)
            ]
        if not may_stream:
            for place in places:
                out.line("store" + place)
            return
        for head, action in (("if (segment.streams)", "stream"), ("else", "store")):
            out.line(f"{head} {{ {' '.join(action + each for each in places)} }}")


def _alternate(*lists: Iterable[str]) -> Parts:
    return [item for items in zip(*lists, strict=True) for item in items]
