"""The vector loop over the interior of a row: its loads, stores, inner loops and reductions."""

from __future__ import annotations

from collections.abc import Iterable

from hisui.cpp.lanes import LaneChooser, fitting, vector_type
from hisui.cpp.scalar import LANDING, literal, node_text
from hisui.cpp.vector_values import Parts, VectorValues
from hisui.cpp.writer import Writer, c_type
from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, TRUE, Buffer, Expr, cast, make, postorder, var
from hisui.ir.types import BOOL, I8, I32, I64, U8, U64, Type
from hisui.passes.flatten import FlatLoop, NotVectorisable, flatten
from hisui.passes.linear import linear
from hisui.passes.recurrences import Pattern
from hisui.passes.reshape import Lanes, merge_channels, narrow, split_separable_sums

_SEGMENT = 2048  # elements; its columns stay in the first-level cache
_LONG_SEGMENT = 16384  # without columns
_PREFETCH_BYTES = 4096  # the processor's own prefetcher stops at each page
_SHORT_LOOP = 24  # nodes
_OPERATIONS_WORTH_A_GATHER = 6
_COMBINE = {"add": "{} + {}", "min": "minimum({}, {})", "max": "maximum({}, {})"}
_COMBINE |= {"and": "{} & {}", "or": "{} | {}", "xor": "{} ^ {}"}


class VectorLoop:
    """Raises NotVectorisable when it is made."""

    def __init__(self, out: Writer, stage: s.Stage, pattern: Pattern, vector_bytes: int) -> None:
        self.out, self.ops = out, pattern.forms
        flat = flatten(stage, pattern)
        self.flat = flat = narrow(split_separable_sums(merge_channels(flat, pattern.forms)))
        flat.terms = {
            name: cast(U8, term) if term.type is BOOL else term for name, term in flat.terms.items()
        }
        self.lanes, self.chooser = (lanes := Lanes(flat)), LaneChooser(lanes)
        self.columns: dict[Expr, list[int]] = {}
        for node in postorder(flat.roots()):
            if node.op == "column":
                self.columns.setdefault(node.data.value, []).append(node.data.dx * flat.channels)
        self.nodes = self._vector_nodes([*flat.roots(), *self.columns])
        self._check_worthwhile()
        widths = [self.chooser.of(node) for node in self.nodes]
        widths += [store.buffer.type for store in flat.stores]
        self.widths = sorted({lane.bits for lane in widths}) or [32]
        widths += [node.args[0].type for node in self.nodes if node.op in ("bits", "truncate")]
        narrowest = min([lane.bytes for lane in widths] + [4])
        self.step = vector_bytes // narrowest
        self.values = VectorValues(out, lanes, self.chooser, narrowest, self._fetch)
        reads = {node.data.buffer for node in self.nodes if node.op == "read"}
        self.may_repeat = not flat.terms and reads.isdisjoint(flat.stored())
        self._planes: dict[Expr, str] = {}

    def _vector_nodes(self, roots: list[Expr]) -> list[Expr]:
        found = dict.fromkeys(root for root in roots if self.lanes.varies(root))
        todo = list(found)
        for node in todo:
            new = [each for each in self.chooser.operands(node) if each not in found]
            found |= dict.fromkeys(new)
            todo += new
        return list(found)

    def _check_worthwhile(self) -> None:
        lanes = self.lanes
        if any(lanes.varies(bound) for bounds in lanes.counters.values() for bound in bounds):
            raise NotVectorisable("an inner loop's length differs from unit to unit")
        for store in self.flat.stores:
            offset = lanes.offset(store.x)
            if offset is None or not (lanes.is_fixed(offset) and lanes.is_fixed(store.y)):
                raise NotVectorisable("its stores are scattered")
        gathers = sum(node.op == "read" and not lanes.is_contiguous(node) for node in self.nodes)
        work = sum(node.op not in ("read", "cast", "var") for node in self.nodes)
        if gathers * _OPERATIONS_WORTH_A_GATHER > work + len(self.flat.loops) * 100:
            raise NotVectorisable("it mostly looks values up")

    # ---- For each row ----

    def prepare_row(self) -> None:
        """Work out what the row shares, and narrow `interior` to where no border is met."""
        lanes, flat, out = self.lanes, self.flat, self.out
        for node in self.nodes:
            for arg in node.args if node.op != "read" or self.chooser.operands(node) else ():
                if lanes.is_fixed(arg):
                    self.values.scalar(arg)
        reaches: dict[tuple[Buffer, Expr, Expr], tuple[int, int]] = {}

        def keep(
            buffer: Buffer, x: Expr, y: Expr, border: str, spread: tuple[int, int] = (0, 0)
        ) -> None:
            offset = lanes.offset(x)
            assert offset is not None
            low, high = lanes.reach(offset)
            if offset.is_const:
                spread, low = (spread[0] + offset.data, spread[1] + offset.data), low * 0
                high = low
            old = reaches.get((buffer, low, high), spread)
            reaches[buffer, low, high] = min(old[0], spread[0]), max(old[1], spread[1])
            if lanes.is_fixed(y):
                self._row(buffer, y, border)

        for node in self.nodes:
            if node.op == "read" and lanes.is_contiguous(node):
                keep(node.data.buffer, node.args[0], node.args[1], node.data.border)
        for value, steps in self.columns.items():
            last = min(steps) + self._span(value)
            spread = min(steps) // flat.channels, -(-last // flat.channels)
            for node in postorder([value]):
                if node.op == "read":
                    keep(node.data.buffer, node.args[0], node.args[1], node.data.border, spread)
        for node in flat.inside:
            keep(node.data, node.args[0], node.args[1], "constant")
        for store in flat.stores:
            keep(store.buffer, store.x, store.y, "constant")
        for (buffer, low, high), (left, right) in reaches.items():
            out.line(
                f"interior.keep_inside({buffer}, {self.values.scalar(low + left)}, "
                f"{self.values.scalar(high + right)});"
            )
        if self.may_repeat:
            out.line(f"interior.keep_if(interior.end - interior.begin >= {self.step});")
        else:
            out.line(
                f"interior.end -= maximum<int64_t>(interior.end - interior.begin, 0) % {self.step};"
            )

    def _row(self, buffer: Buffer, y: Expr, border: str) -> str:
        key, values = ("row", buffer, y, border), self.values
        if key not in values.cache:
            at = values.scalar(y)
            if border not in LANDING and self.lanes.is_fixed(y):
                self.out.line(f"interior.keep_if(within({at}, {buffer}.height));")
            at = f"{LANDING.get(border, 'clamped')}({at}, {buffer}.height)"
            values.cache[key] = [
                self.out.define("auto", f"{buffer}.row<{c_type(buffer.type)}>({at})", "row")
            ]
        return values.cache[key][0]

    def _address(self, buffer: Buffer, x: Expr, y: Expr, border: str, at: str = "x") -> str:
        offset = self.lanes.offset(x)
        assert offset is not None
        stride = buffer.channels // self.flat.channels
        text = f"{self._row(buffer, y, border)} + {at}" + (f" * {stride}" if stride > 1 else "")
        if offset.is_const:
            shift = offset.data * buffer.channels
            return text + (f" {'-' if shift < 0 else '+'} {abs(shift)}" if shift else "")
        return f"{text} + int64_t({self.values.scalar(offset)}) * {buffer.channels}"

    def _span(self, column: Expr) -> int:
        """How many more elements of a column than of the result a segment needs."""
        steps, parts = self.columns[column], self.values.count(self.chooser.of(column))
        return -(-(max(steps) - min(steps)) // parts) * parts

    # ---- The loop ----

    def emit(self) -> None:
        """Afterwards `interior.end` is where scalar code must go on."""
        out, flat = self.out, self.flat
        scale = f" * {flat.channels}" if flat.channels > 1 else ""
        out.line(f"Segments segment{{interior.begin{scale}, interior.end{scale}}};")
        streams = self.may_repeat and len(flat.stores) == 1 and flat.failed is FALSE
        if streams:
            store = flat.stores[0]
            row = self._address(store.buffer, store.x, store.y, "constant", "0")
            out.line(
                f"if (plan.stream) segment.stream_to({row}, "
                f"{store.buffer.channels // flat.channels});"
            )
        with out.block(
            f"while (segment.next({self.step}, {_SEGMENT if self.columns else _LONG_SEGMENT}))"
        ):
            out.line("const int64_t first = segment.first, last = first + segment.count;")
            for column in self.columns:
                self._fill_column(column)
            sums = {variable: self._start_reduction(variable) for variable in flat.terms}
            self._unroll_if_short()
            with (
                out.block(f"for (int64_t x = first; x < last; x += {self.step})"),
                self.values.scope(),
            ):
                for loop in flat.loops:
                    self._loop(loop)
                if flat.failed is not FALSE:
                    with out.block(f"if ({self._any(flat.failed)})"):
                        out.line("interior.end = segment.end = x;  // the scalar code reports it")
                        out.line("break;")
                pixels = [
                    [self.values.get(value, each.buffer.type) for value in each.values]
                    for each in flat.stores
                ]
                for variable, (name, lane) in sums.items():
                    self._accumulate(variable, name, lane)
                for store, channels in zip(flat.stores, pixels, strict=True):
                    self._store(store, channels, streams)
            for variable, (name, lane) in sums.items():
                element = var(f"{c_type(variable.type)}({name}[lane])", variable.type)
                total = make(self.ops[variable], variable, element)
                combined = node_text(total, [variable.data, element.data])
                out.line(
                    f"for (size_t lane = 0; lane < kLanes<{c_type(lane)}>; ++lane) "
                    f"{variable.data} = {combined};"
                )

    def _unroll_if_short(self) -> None:
        if len(self.nodes) < _SHORT_LOOP and not self.flat.loops:
            self.out.line('_Pragma("GCC unroll 2")')

    def _any(self, condition: Expr) -> str:
        lane = self.chooser.of(condition)
        return f"any(U8({' | '.join(self.values.get(condition, lane))}))"

    def _fill_column(self, column: Expr) -> None:
        out, lane, span = self.out, self.chooser.of(column), self._span(column)
        parts = self.values.count(lane)
        name = self._planes[column] = out.name("column")
        length = (_SEGMENT + span) // parts // 64 * 64 + 144  # planes start at different cache sets
        out.line(f"alignas(64) {c_type(lane)} {name}[{parts}][{length}];")
        with (
            out.block(f"for (int64_t i = 0; i < segment.count + {span}; i += {self.step})"),
            self.values.scope(),
        ):
            out.line(f"const int64_t done = minimum(i, segment.count + {span - self.step});")
            out.line(f"const int64_t x = first + done + {min(self.columns[column])};")
            for index, part in enumerate(self.values.get(column, lane)):
                out.line(f"store({name}[{index}] + uint64_t(done) / {parts}, {part});")

    def _fetch(self, node: Expr) -> Parts:
        values, lane = self.values, self.chooser.of(node)
        parts = values.count(lane)
        if node is self.flat.x:
            return values.define(
                I32, (f"ramp({parts}) + int32_t(x + {index})" for index in range(parts))
            )
        if node.op == "column":
            planes, steps = self._planes[node.data.value], self.columns[node.data.value]
            shift = node.data.dx * self.flat.channels - min(steps)
            places = (divmod(shift + index, parts) for index in range(parts))
            return values.define(
                lane,
                (
                    f"load({planes}[{plane}] + uint64_t(x - first) / {parts} + {step})"
                    for step, plane in places
                ),
            )
        buffer = node.data.buffer
        channels = buffer.channels // self.flat.channels
        address = self._address(buffer, node.args[0], node.args[1], node.data.border)
        if address not in values.cache:
            count = channels * parts
            self._prefetch(node, address, count * self.step * values.narrowest)
            step = 16 // lane.bytes
            loads = (
                [f"load({address})"]
                if count == 1
                else [f"load_blocks<{count}>({address} + {index * step})" for index in range(count)]
            )
            values.cache[address] = self._unzip(values.define(lane, loads), lane)
        return values.cache[address][node.data.channel :: channels]

    def _prefetch(self, node: Expr, address: str, size: int) -> None:
        """Only a buffer's lowest row is new to the cache: the row above has read the others."""
        buffer, key = node.data.buffer, ("prefetch", node.data.buffer)
        rows = (
            each.args[1] for each in self.nodes if each.op == "read" and each.data.buffer == buffer
        )
        is_lowest = linear(node.args[1]).constant == max(linear(row).constant for row in rows)
        if is_lowest and key not in self.values.cache:
            self.values.cache[key] = []
            for ahead in range(_PREFETCH_BYTES, _PREFETCH_BYTES + size, 64):
                self.out.line(f"__builtin_prefetch({address} + {ahead // buffer.type.bytes});")

    def _unzip(self, vectors: Parts, lane: Type) -> Parts:
        """Vector k of the result has every len(vectors)-th element from the k-th."""
        if len(vectors) == 1:
            return vectors
        if len(vectors) == 3:
            return self.values.define(
                lane, (f"unzip3_blocks<{k}>({', '.join(vectors)})" for k in range(3))
            )
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        halves = [
            self.values.define(lane, (f"unzip_blocks<{k}>({a}, {b})" for a, b in pairs))
            for k in (0, 1)
        ]
        return _alternate(*(self._unzip(half, lane) for half in halves))

    def _zip(self, vectors: Parts, lane: Type) -> Parts:
        if len(vectors) == 1:
            return vectors
        if len(vectors) == 3:
            return self.values.define(
                lane, (f"zip3_blocks<{k}>({', '.join(vectors)})" for k in range(3))
            )
        pairs = zip(self._zip(vectors[::2], lane), self._zip(vectors[1::2], lane), strict=True)
        return self.values.define(
            lane, (f"zip_blocks<{k}>({a}, {b})" for a, b in pairs for k in (0, 1))
        )

    def _store(self, store: s.Store, channels: list[Parts], streams: bool) -> None:
        out, lane = self.out, store.buffer.type
        vectors = self._zip(_alternate(*channels), lane)
        if len(vectors) > 1:
            vectors = self.values.define(
                lane, (f"in_memory_order<{k}>({', '.join(vectors)})" for k in range(len(vectors)))
            )
        address = out.define(
            "auto", self._address(store.buffer, store.x, store.y, "constant"), "to"
        )
        places = [
            f"({address} + {k} * kLanes<{c_type(lane)}>, {vector});"
            for k, vector in enumerate(vectors)
        ]
        if streams:
            out.line(
                f"if (segment.streams) "
                f"{{ {' '.join('stream' + each for each in places)} continue; }}"
            )
        for place in places:
            out.line("store" + place)

    def _loop(self, loop: FlatLoop) -> None:
        out, values = self.out, self.values
        for variable, first, _ in loop.carried:
            lane = self.chooser.of(variable)
            parts = values.get(first, lane)
            values.known[variable] = [f"{variable.data}_{index}" for index in range(len(parts))]
            for name, part in zip(values.known[variable], parts, strict=True):
                out.line(f"{vector_type(lane)} {name} = {part};")
        head = "for (;;)"
        if loop.counter:
            index, start, stop = loop.counter[0].data, *map(values.scalar, loop.counter[1:])
            head = (
                f"for ({c_type(loop.counter[0].type)} {index} = {start}; "
                f"{index} < {stop}; ++{index})"
            )
        with out.block(head), values.scope():
            out.line("HISUI_TRY(pulse.beat());")
            for inner in loop.loops:
                self._loop(inner)
            goes_on = loop.goes_on is not TRUE and out.define(
                "bool", self._any(loop.goes_on), "more"
            )
            updates: list[tuple[str, str]] = []
            for variable, _, following in loop.carried:
                lane = self.chooser.of(variable)
                updates += zip(
                    values.known[variable],
                    values.define(lane, values.get(following, lane)),
                    strict=True,
                )
            for name, part in updates:
                out.line(f"{name} = {part};")
            if goes_on:
                out.line(f"if (!{goes_on}) break;")

    # ---- Reductions: lanes are gathered into the variable after each segment ----

    def _start_reduction(self, variable: Expr) -> tuple[str, Type]:
        term, op = self.flat.terms[variable], self.ops[variable]
        lane = (
            self.chooser.of(term)
            if self.lanes.varies(term)
            else fitting([term], self.values.narrowest)
        )
        if op == "add":
            is_small = (
                variable.type.bytes <= 4 or max(-term.low, term.high) * _LONG_SEGMENT <= I32.high
            )
            is_byte = lane in (U8, I8) and term.low >= 0
            lane = U64 if is_byte else I32 if is_small else I64
        start = {"min": term.high, "max": term.low, "and": lane.wrap(-1)}.get(op, 0)
        name = self.out.name("partial")
        self.out.line(
            f"{vector_type(lane)} {name} = all<{vector_type(lane)}>({literal(start, lane)});"
        )
        return name, lane

    def _accumulate(self, variable: Expr, name: str, lane: Type) -> None:
        term, op = self.flat.terms[variable], self.ops[variable]
        if op == "add" and lane is U64:
            parts = [f"sum_bytes({part})" for part in self.values.get(term, U8)]
        else:
            parts = self.values.get(term, lane)
        for part in parts:
            self.out.line(f"{name} = {_COMBINE[op].format(name, part)};")
        self.values.operations += len(parts)


def _alternate(*lists: Iterable[str]) -> Parts:
    return [item for items in zip(*lists, strict=True) for item in items]
