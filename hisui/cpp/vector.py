"""The vector loop over the interior of a row: its loads, stores, inner loops and reductions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from hisui.analysis.affine import PERIOD
from hisui.analysis.linear import linear
from hisui.analysis.recurrences import IDEMPOTENT, Pattern
from hisui.cpp.lanes import LaneChooser, fitting, vector_type
from hisui.cpp.scalar import literal, node_text
from hisui.cpp.vector_columns import columns_for
from hisui.cpp.vector_memory import Layout, RowOf, VectorMemory
from hisui.cpp.vector_values import Parts, VectorValues
from hisui.cpp.writer import Writer, c_type
from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, TRUE, ZERO, Buffer, Expr, cast, make, postorder, var
from hisui.ir.types import BOOL, I8, I32, I64, U8, U64, Type
from hisui.passes.vector.channels import merge_channels
from hisui.passes.vector.columns import share_columns
from hisui.passes.vector.flatten import FlatLoop, flatten
from hisui.passes.vector.narrow import narrow
from hisui.passes.vector.uniformity import Uniformity, vector_nodes

_LONG_SEGMENT = 16384  # elements
_WIDEST_PATCH = 64  # pixels beyond a step
_PREFETCH_BYTES = 4096  # the processor's own prefetcher stops at each page
_SHORT_LOOP = 24  # vector operations
_COMBINE = {"add": "{} + {}", "min": "minimum({}, {})", "max": "maximum({}, {})"}
_COMBINE |= {"and": "{} & {}", "or": "{} | {}", "xor": "{} ^ {}"}


class VectorLoop:
    """Raises NotVectorisable when it is made. `settle` comes next."""

    def __init__(
        self, out: Writer, stage: s.Stage, pattern: Pattern, may_interleave: bool = True
    ) -> None:
        self.out, self.ops = out, pattern.forms
        flat = flatten(stage, pattern)
        flat = merge_channels(flat, pattern.forms) if may_interleave else flat
        flat = narrow(share_columns(flat))
        terms = {
            name: cast(U8, term) if term.type is BOOL else term for name, term in flat.terms.items()
        }
        self.flat = flat = replace(flat, terms=terms)
        self.lanes, self.chooser = (lanes := Uniformity(flat)), LaneChooser(lanes)
        self.nodes = vector_nodes(flat)
        self.shifts: dict[Expr, set[int]] = {}
        """For each column, the distances at which it is used, in elements."""
        for node in self.nodes:
            if node.op == "column":
                self.shifts.setdefault(node.data.value, set()).add(node.data.dx * flat.channels)
        self.loads = {
            node: place
            for node in self.nodes
            if node.op == "read" and lanes.is_contiguous(node)
            if (place := lanes.affine(node.args[0]))
        }
        widths = [self.chooser.of(node) for node in self.nodes]
        widths += [store.buffer.type for store in flat.stores]
        self.widths = sorted({lane.bits for lane in widths}) or [32]
        widths += [node.args[0].type for node in self.nodes if node.op in ("bits", "truncate")]
        self.narrowest = min([lane.bytes for lane in widths] + [4])
        reads = {node.data.buffer for node in self.nodes if node.op == "read"}
        self.counted = [each for each in flat.terms if self.ops[each] not in IDEMPOTENT]
        """Reductions that must leave out the lanes which a row's last step repeats."""
        may_resume = not self.counted or flat.failed is FALSE
        self.may_repeat = may_resume and reads.isdisjoint(flat.stored())
        self.may_stream = self.may_repeat and not self.counted
        self.ahead: dict[Buffer, str] | None = None
        """Rows of images to fetch meanwhile, by their distance; None for what it reads itself."""
        self._partials: dict[Expr, tuple[str, Type]] = {}

    def settle(self, vector_bytes: int, narrowest: int, layouts: Mapping[Buffer, Layout]) -> None:
        """One vector holds a step's lanes of `narrowest` bytes, or a few if an index needs that."""
        lanes, flat = self.lanes, self.flat
        periods = {walk.period for node in self.nodes if (walk := lanes.periodic(node))}
        period = max([1, *periods, *(walk.period for walk, _ in self.loads.values())])
        self.step = vector_bytes // narrowest * period
        self.values = VectorValues(self.out, lanes, self.chooser, narrowest, period, self._fetch)
        self.memory = VectorMemory(self.values, flat, layouts, list(self.loads))
        touched = {node.data.buffer for node in self.loads} | flat.stored()
        self.alignment = period * max(
            (layouts[each].planes for each in touched if each in layouts), default=1
        )
        self.columns = columns_for(self.values, self.shifts, self.step, self.alignment, layouts)
        self.may_overrun = (
            touched <= layouts.keys()
            and bool(flat.stores)
            and not (flat.loops or flat.terms or flat.inside)
            and flat.failed is FALSE
            and all(node in self.loads for node in self.nodes if node.op == "read")
        )
        """Whether it can run past a row's end, into the slack of line buffers: then it does all."""
        self.patched = self._patchable()
        """Rows that it copies, with their borders, for a step at each end of a row."""

    def _spreads(self) -> Iterator[tuple[Expr, int, int]]:
        """Each read, with the lowest and the highest pixel that a step loads for it."""
        for node in self.loads:
            yield node, *self.memory.spread(node)
        for value in self.shifts:
            first, last = self.columns.reach(value)
            for node in (each for each in postorder([value]) if each in self.loads):
                low, high = self.memory.spread(node)
                yield node, low + first // self.flat.channels, high - -last // self.flat.channels

    def _patchable(self) -> dict[RowOf, tuple[int, int]]:
        if not self.may_repeat or self.flat.loops:
            return {}
        spreads: dict[RowOf, tuple[int, int]] = {}
        reads = (node for node in self.nodes if node.op == "read" and node not in self.loads)
        refused = {*self.memory.layouts, *(node.data.buffer for node in reads)}
        for node, low, high in self._spreads():
            row, (walk, offset) = (node.data.buffer, node.args[1]), self.loads[node]
            old = spreads.get(row, (0, 0))
            spreads[row] = min(old[0], low), max(old[1], high)
            if not walk.is_unit or offset is not ZERO or node.data.border == "constant":
                refused.add(node.data.buffer)
        return {
            row: (low, high)
            for row, (low, high) in spreads.items()
            if row[0] not in refused and 0 < high - low <= _WIDEST_PATCH
        }

    # ---- For each row ----

    def prepare_row(self) -> None:
        """Work out what the row shares, and narrow `interior` to where no border is met."""
        lanes, flat, out, memory = self.lanes, self.flat, self.out, self.memory
        for node in self.nodes:
            for arg in node.args if node.op != "read" or lanes.operands(node) else ():
                if lanes.is_row_invariant(arg):
                    self.values.scalar(arg)
        reaches: dict[tuple[Buffer, int, Expr], tuple[int, int]] = {}

        def keep(buffer: Buffer, x: Expr, spread: tuple[int, int] | None = None) -> None:
            place = lanes.affine(x)
            assert place is not None
            low, high = spread or (place[0].at(0),) * 2
            old = reaches.get(key := (buffer, place[0].advance, place[1]), (low, high))
            if buffer not in memory.layouts:
                reaches[key] = min(old[0], low), max(old[1], high)

        for node, low, high in self._spreads():
            memory.prepare_rows(node)
            if (node.data.buffer, node.args[1]) not in self.patched:
                keep(node.data.buffer, node.args[0], (low, high))
        for node in self.nodes:
            if node.op == "read" and lanes.is_look_up(node):
                memory.table_row(node)
                out.line(f"interior.keep_if({node.data.buffer}.columns() >= 256);")
        for node in flat.inside:
            keep(node.data, node.args[0])
            memory.row(node.data, node.args[1], "constant")
        for store in flat.stores:
            keep(store.buffer, store.x)
            for run in memory.runs(store):
                memory.row(store.buffer, store.y, "constant", run)
        for (buffer, advance, offset), spread in reaches.items():
            ends = (a + b for a, b in zip(lanes.offset_range(offset), spread, strict=True))
            scaled = f"<{advance}>" * (advance != PERIOD)
            texts = ", ".join(map(self.values.scalar, ends))
            out.line(f"interior.keep_inside{scaled}({buffer}, {texts});")
        if flat.x.low < 0 and (self.patched or any(key[1] != PERIOD for key in reaches)):
            out.line("interior.begin = maximum<int64_t>(interior.begin, 0);")  # both assume that
        for buffer, distance in (self.ahead or {}).items():
            row = f"clamped({flat.y.data} + {distance}, {buffer}.height)"
            out.line(f"const auto {buffer}_ahead = {buffer}.row<char>({row});")
        if self.may_overrun:
            return
        if self.alignment > 1:
            out.line(f"interior.align({self.alignment});")
        if self.may_repeat:
            out.line(f"interior.keep_if(interior.end - interior.begin >= {self.step});")
        else:
            out.line(
                f"interior.end -= maximum<int64_t>(interior.end - interior.begin, 0) % {self.step};"
            )

    # ---- The loop ----

    def emit(self) -> None:
        """Afterwards `interior.end` is where scalar code must go on."""
        out, flat = self.out, self.flat
        scale = f" * {flat.channels}" if flat.channels > 1 else ""
        begin, end = f"interior.begin{scale}", f"interior.end{scale}"
        is_lasting = all(self._partial_lanes(each)[1] for each in flat.terms)
        has_whole_steps = self.may_overrun or (not self.may_repeat and flat.failed is FALSE)
        if has_whole_steps and is_lasting and not self.columns.longest:
            out.line(f"const int64_t first = {begin}, last = {end};")
            self.columns.start()
            self._steps(None)
            return
        if self.may_overrun:
            end = f"{begin} + (({end} - {begin} + {self.step - 1}) & -{self.step})"
        out.line(f"Segments segment{{{begin}, {end}}};")
        for buffer, low, high in dict.fromkeys((e[0], *ends) for e, ends in self.patched.items()):
            out.line(f"segment.patch_outside({buffer}, {low}, {high}, {flat.channels});")
        images = [each for each in flat.stores if each.buffer not in self.memory.layouts]
        aligned = images[0] if self.may_stream and images and flat.failed is FALSE else None
        if aligned:
            samples = aligned.buffer.channels // flat.channels
            row = self.memory.start_of_row(aligned)
            out.line(f"segment.align_to<{samples}, {self.alignment}>({row}, plan.stream);")
        longest = self.columns.longest or _LONG_SEGMENT
        with out.block(f"while (segment.next({self.step}, {longest}))"), self.values.scope():
            out.line("const int64_t first = segment.first, last = first + segment.count;")
            self.memory.patch_rows(self.patched, self.step)
            self.columns.start()
            self.start_reductions(lasting=False)
            self._steps(aligned if len(images) == 1 else None)
            self.finish_reductions(lasting=False)

    def _steps(self, streamed: s.Store | None) -> None:
        out, flat = self.out, self.flat
        head, before = len(out.lines), self.values.operations
        with out.block(f"for (int64_t x = first; x < last; x += {self.step})"), self.values.scope():
            self.columns.advance()
            self._prefetch()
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
            for variable, (name, lane) in self._partials.items():
                self._accumulate(variable, name, lane)
            for store, channels in zip(flat.stores, pixels, strict=True):
                self.memory.store(store, channels, store is streamed)
        if self.values.operations - before < _SHORT_LOOP and not flat.loops:
            out.insert(head, '_Pragma("GCC unroll 2")')

    def _any(self, condition: Expr) -> str:
        lane = self.chooser.of(condition)
        return f"any(U8({' | '.join(self.values.get(condition, lane))}))"

    def _fetch(self, node: Expr) -> Parts:
        if node is self.flat.x:
            parts = self.values.count(I32)
            return self.values.define(
                I32, (f"ramp({parts}) + int32_t(x + {index})" for index in range(parts))
            )
        if node.op == "column":
            return self.columns.get(node.data.value, node.data.dx * self.flat.channels)
        return self.memory.load(node) if node in self.loads else self.memory.look_up(node)

    def _prefetch(self) -> None:
        out = self.out
        if self.ahead is not None:
            for buffer in self.ahead:
                size = math.ceil(buffer.pixel_bytes / self.flat.channels)
                for offset in range(0, self.step * size, 64):
                    out.line(f"__builtin_prefetch({buffer}_ahead + x * {size} + {offset}, 0, 2);")
            return
        # Only an image's lowest row is new to the cache: the row above has read the others.
        lowest: dict[Buffer, Expr] = {}
        for node in sorted(self.loads, key=lambda each: linear(each.args[1]).constant):
            if self.loads[node][1] is ZERO and self.lanes.is_row_invariant(node.args[1]):
                lowest[node.data.buffer] = node
        for node in lowest.values():
            for offset in range(0, self.memory.bytes_loaded(node, self.step), 64):
                distance = (_PREFETCH_BYTES + offset) // node.type.bytes
                out.line(f"__builtin_prefetch({self.memory.address(node)} + {distance});")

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
                copies = (out.define("auto", each, "v") for each in values.get(following, lane))
                updates += zip(values.known[variable], copies, strict=True)
            for name, part in updates:
                out.line(f"{name} = {part};")
            if goes_on:
                out.line(f"if (!{goes_on}) break;")

    # ---- Reductions: each has a vector of partial results ----

    def _partial_lanes(self, variable: Expr) -> tuple[Type, bool]:
        """And whether they last through all rows, or would overflow after a segment."""
        term = self.flat.terms[variable]
        varies = self.lanes.varies(term)
        lane = self.chooser.of(term) if varies else fitting([term], self.values.narrowest)
        if self.ops[variable] != "add":
            return lane, True
        if lane in (U8, I8) and term.low >= 0:
            return U64, True
        if variable.type.bytes <= 4:
            return I32, True
        return (
            (I32, False) if max(-term.low, term.high) * _LONG_SEGMENT <= I32.high else (I64, True)
        )

    def start_reductions(self, lasting: bool) -> None:
        for variable, term in self.flat.terms.items():
            lane, lasts = self._partial_lanes(variable)
            if lasts == lasting:
                starts = {"min": term.high, "max": term.low, "and": lane.wrap(-1)}
                start, kind = literal(starts.get(self.ops[variable], 0), lane), vector_type(lane)
                self._partials[variable] = (name := self.out.name("partial")), lane
                self.out.line(f"{kind} {name} = all<{kind}>({start});")

    def finish_reductions(self, lasting: bool) -> None:
        for variable, (name, _) in self._partials.items():
            if self._partial_lanes(variable)[1] == lasting:
                op, value = self.ops[variable], name
                value = value if lasting else f"even<I64>({name}) + odd<I64>({name})"
                join = f"[](auto a, auto b) {{ return {_COMBINE[op].format('a', 'b')}; }}"
                total = var(f"{c_type(variable.type)}(fold({value}, {join}))", variable.type)
                text = node_text(make(op, variable, total), [variable.data, total.data])
                self.out.line(f"{'if (has_vectors) ' * lasting}{variable.data} = {text};")

    def _accumulate(self, variable: Expr, name: str, lane: Type) -> None:
        term, op = self.flat.terms[variable], self.ops[variable]
        sums_bytes = op == "add" and lane is U64
        parts = self.values.get(term, U8 if sums_bytes else lane)
        if self.may_repeat and variable in self.counted:
            parts = [
                f"segment.only_new<{len(parts)}>({part}, {index})"
                for index, part in enumerate(parts)
            ]
        parts = [f"sum_bytes({part})" for part in parts] if sums_bytes else parts
        for part in parts:
            self.out.line(f"{name} = {_COMBINE[op].format(name, part)};")
        self.values.operations += len(parts)
