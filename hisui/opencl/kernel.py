"""A stage, or a group of them, as one kernel.

Work-groups take tiles of the results in turn, and their items share each tile's units. A line
scan's tile is as long as its lines. Where a recurrence needs the order of the units, each item
takes one run of them instead.

A kernel with state leaves that of each work-group in `partials`. Launched again as one work-group,
with no work but that many `parts`, it joins those.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from hisui.analysis.recurrences import identity
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, Buffer, Expr, Name
from hisui.opencl.interior import Interior, Limit
from hisui.opencl.parts import Parts
from hisui.opencl.placement import items_for
from hisui.opencl.profile import Profile
from hisui.opencl.spelling import c_name, c_type, literal
from hisui.opencl.tables import Tables
from hisui.opencl.text import Known, Text, Tile
from hisui.opencl.tiles import Tiling
from hisui.opencl.units import (
    Size,
    names_used,
    outside_names,
    private_arrays,
    with_narrow_coordinates,
)
from hisui.schedule.costs import vector_cost
from hisui.targets.writer import Writer, bare

_ROW_OF_ITEMS, _ITEMS_OF_A_SCAN = 32, 64
_OWN_PARAMETERS = {
    "work": "long work",
    "parts": "int parts",
    "partials": "global {state}* partials",
    "effects": "global {state}* effects",
    "failed": "volatile global int* failed",
    "tables": "global const uchar* restrict tables",
}


@dataclass(frozen=True)
class Kernel:
    name: str
    source: str
    given: tuple[Name, ...]
    """A buffer is passed as its memory, unless it has no channels, and its width and height."""
    written: frozenset[Name]
    own: tuple[str, ...]
    """The parameters that follow."""
    items: int
    tile: Size | None
    """`work` counts tiles, or without them units."""
    has_tallies: bool


class KernelWriter:
    def __init__(
        self,
        name: str,
        title: str,
        statement: s.Stage | s.Group,
        parts: Sequence[Parts],
        profile: Profile,
        tables: Tables,
        is_second: bool = False,
    ) -> None:
        self.name, self.title, self.parts, self.profile = name, title, parts, profile
        self.is_second, self.has_second = is_second, bool(parts[-1].second) and not is_second
        self.out = Writer()
        self.text = Text(self.out, profile, tables)
        self.originals = statement.stages if isinstance(statement, s.Group) else [statement]
        passes = (each.second if is_second and each.second else each.first for each in parts)
        self.stages = list(map(with_narrow_coordinates, passes))
        self.allocations: list[s.Allocate] = []
        self.tiling = None
        if isinstance(statement, s.Group):
            self.allocations = [each for each in statement.body if isinstance(each, s.Allocate)]
            self.tiling = Tiling(statement.stages, statement.own, profile)
        self.state = [variable for each in parts for variable in each.state]
        self.tallies = (
            {} if self.has_second else {k: v for e in parts for k, v in e.tallies.items()}
        )
        self.text.tallies = self.tallies
        self.items = items_for(8 * len(self.state), profile)
        self.across = min(self.items, _ROW_OF_ITEMS)
        self.tile = self._choose_tile()

    def _choose_tile(self) -> Size | None:
        last, is_alone = self.stages[-1], self.items == 1
        if self.tiling:
            return self.tiling.size
        if last.order != "any":
            self.items = min(self.items, _ITEMS_OF_A_SCAN)
            self.across = self.items if last.order in ("down", "up") else 1
            if last.order in ("down", "up"):
                return 512 if is_alone else self.items, MAX_EXTENT
            return MAX_EXTENT, 4 if is_alone else self.items
        if self.parts[-1].is_ordered or last.bounds[3].equals(1):
            return None
        return (4096, 16) if is_alone else (2 * self.across, 2 * self.items // self.across)

    def write(self) -> Kernel:
        out, state = self.out, f"{self.name}state"
        may_fail = any(isinstance(each, s.Check | s.Loop) for each in s.walk(self.stages))
        own = ["work", *["parts"] * bool(self.state and not self.is_second)]
        own += ["partials"] * bool(self.state) + ["effects"] * bool(self.parts[-1].second)
        own += ["failed"] * may_fail
        given = self._given()
        written = frozenset(s.written_in(self.stages)).intersection(given) - set(self.state)
        with out.block(""):
            self._begin(state)
            self._over_tiles(self.tile) if self.tile else self._over_run()
            self._flush_tallies()
            if self.state and not self.is_second:
                self._join(state)
        own += ["tables"] * self.text.reads_global_tables
        parameters = [self._parameter(each, each in written) for each in given]
        parameters.append(", ".join(_OWN_PARAMETERS[each].format(state=state) for each in own))
        head = [f"// {self.title}"]
        if self.state:
            fields = " ".join(f"{c_type(each.type)} of_{each.name};" for each in self.state)
            head.append(f"typedef struct {{ {fields} }} {state};")
        head.append(f"kernel GROUP_OF({self.items}) void {self.name}(")
        head.append("    " + ",\n    ".join(parameters) + ")")
        source = "\n".join([*head, *out.lines]) + "\n"
        return Kernel(
            self.name,
            source,
            tuple(given),
            written,
            tuple(own),
            self.items,
            self.tile,
            bool(self.tallies),
        )

    # ---- Before the work ----

    def _started(self) -> list[Expr]:
        """The state that starts from the host's values."""
        return [
            e for each in self.parts for e in (each.variables if self.is_second else each.chosen)
        ]

    def _given(self) -> list[Name]:
        names = [*outside_names(self.stages), *names_used(tuple(self.allocations))]
        own = {*self.state, *(each.buffer for each in self.allocations)}
        return [*(each for each in dict.fromkeys(names) if each not in own), *self._started()]

    def _parameter(self, name: Name, is_written: bool) -> str:
        kind, text = c_type(name.type), c_name(name)
        if isinstance(name, Expr):
            return f"{kind} {text}"
        memory = f"global {'const ' * (not is_written)}{kind}* restrict {text}, "
        return f"{memory * bool(name.channels)}int {text}_width, int {text}_height"

    def _begin(self, state: str) -> None:
        out, text = self.out, self.text
        for slot, (tile, length) in self.tiling.slot_lengths().items() if self.tiling else ():
            out.line(f"local {c_type(tile.type)} tile{slot}[{length}];")
        for array in self.tallies:
            out.line(f"local {c_type(array.type)} {c_name(array)}_tally[{self._bins(array)}];")
        if self.state and self.items > 1 and not self.is_second:
            out.line(f"local {state} tree[{self.items}];")
        out.line(f"const int item = {'get_local_id(0)' if self.items > 1 else 0};")
        for each in self.allocations:
            (width, height), name = text.exprs(each.exprs()), c_name(each.buffer)
            out.line(f"const int {name}_width = {width}, {name}_height = {height};")
        x0, x1, y0, y1 = map(bare, text.exprs(self.stages[-1].bounds))
        out.line(f"const Span columns = (Span)({x0}, {x1}), rows = (Span)({y0}, {y1});")
        starts = {k: v for each in self.parts for k, v in each.starts.items()}
        text.declare(
            {k: literal(v.value, k.type) for k, v in starts.items() if k not in self._started()}
        )
        if self.is_second:
            self._join_each(state, "partials", "0", "get_group_id(0)")
            self._join_each(state, "effects", "get_global_id(0) - item", "get_global_id(0)")
        for array, form in self.tallies.items():
            name, start = c_name(array), literal(identity(form, array.type).value, array.type)
            out.line(f"const long {name}_count = (long){name}_width * {name}_height;")
            out.line(f"const bool {name}_is_small = {name}_count <= {self._bins(array)};")
            out.line(f"{self._over_bins(array)} {name}_tally[k] = {start};")
        if self.tallies:
            self._barrier()

    def _bins(self, array: Buffer) -> int:
        return max(self.profile.local_bytes // 4 // len(self.tallies) // array.type.bytes, 1)

    def _over_bins(self, array: Buffer) -> str:
        name = c_name(array)
        return f"for (int k = item; {name}_is_small && k < {name}_count; k += {self.items})"

    def _barrier(self) -> None:
        if self.items > 1:
            self.out.line("barrier(CLK_LOCAL_MEM_FENCE);")

    # ---- The work ----

    def _over_tiles(self, tile: Size) -> None:
        out, (width, height) = self.out, tile
        if self.items > 1:
            out.line(f"const int across = item % {self.across}, down = item / {self.across};")
        out.line(f"const int tiles_across = (columns.y - columns.x - 1) / {width} + 1;")
        with out.block("for (long tile = get_group_id(0); tile < work; tile += get_num_groups(0))"):
            out.line(f"const Span xs = nth_tile(columns, tile % tiles_across, {width});")
            out.line(f"const Span ys = nth_tile(rows, tile / tiles_across, {height});")
            spans = self._spans(self.tiling) if self.tiling else {}
            for original, stage in zip(self.originals, self.stages, strict=True):
                xs, ys = spans.get(original, ("xs", "ys"))
                if stage.order in ("left", "right"):
                    self._along_rows(stage)
                else:
                    self._row_by_row(stage, xs, ys)
                if self.tiling:
                    self._barrier()

    def _spans(self, tiling: Tiling) -> dict[s.Stage, tuple[str, str]]:
        """The part of each stage that makes a tile."""
        spans: dict[s.Stage, tuple[str, str]] = {}
        for stage, (reader, reaches) in tiling.needs.items():
            number = self.originals.index(stage) + 1
            spans[stage] = f"xs{number}", f"ys{number}"
            sources = spans.get(reader, ("xs", "ys")) if reader else ("xs", "ys")
            sizes = self.text.exprs(stage.bounds[1::2])
            for name, source, each, size in zip(spans[stage], sources, reaches, sizes, strict=True):
                reach = f"{4 * each.scale}, {each.low}, {each.high}"
                self.out.line(f"const Span {name} = needed({source}, {reach}, {size});")
        for tile, maker in tiling.makers.items():
            may_be_empty = tiling.needs[maker].reader is not None
            memory = f"tile{tiling.slots[tile]}"
            self.text.tiles[tile] = Tile(memory, tiling.layout(tile), *spans[maker], may_be_empty)
        return spans

    def _strided(self, name: str, first: str, stop: str, axis: int) -> str:
        if self.items == 1:
            return f"for (int {name} = {first}; {name} < {stop}; ++{name})"
        own, step = ("down", self.items // self.across) if axis else ("across", self.across)
        return f"for (int {name} = {first} + {own}; {name} < {stop}; {name} += {step})"

    def _unit(self, stage: s.Stage, known: Known | None = None) -> None:
        own = (e for e in s.written_in(stage.body) if isinstance(e, Expr) and e not in self.state)
        self.text.unit(stage.body, own, private_arrays(stage), known or Known())

    def _row_by_row(self, stage: s.Stage, xs: str, ys: str) -> None:
        """In a scan, an item must keep its columns from row to row."""
        out, x, y = self.out, c_name(stage.x), c_name(stage.y)
        inner = Interior(stage, (0, 1) if stage.order == "any" else (0,), private_arrays(stage))
        period = inner.period if self.items == 1 else 1
        with out.block(""):
            if inner.safe:
                self._narrow("inner_xs", xs, inner.limits[0])
                self._narrow("inner_ys", ys, inner.limits[1])
            if period > 1:
                out.line(f"inner_xs = aligned(inner_xs, {period});")
            head = self._strided(y, f"{ys}.x", f"{ys}.y", 1)
            with out.block(f"for (int {y} = ys.y; {y}-- > ys.x;)" if stage.order == "up" else head):
                if not inner.safe:
                    self._columns(stage, f"{xs}.x", f"{xs}.y", inner, period)
                    return
                out.line(f"const bool is_inner = inner_ys.x <= {y} && {y} < inner_ys.y;")
                out.line("const int inner = is_inner ? inner_xs.y - inner_xs.x : 0;")
                self._columns(stage, "inner_xs.x", "inner_xs.x + inner", inner, period)
                out.line("SELDOM")
                with out.block(self._strided("edge", f"{xs}.x", f"{xs}.y - inner", 0)):
                    out.line(f"const int {x} = edge < inner_xs.x ? edge : edge + inner;")
                    self._unit(stage)

    def _narrow(self, name: str, span: str, limits: list[Limit]) -> None:
        self.out.line(f"Span {name} = {span};")
        for each in limits:
            numbers = ", ".join(map(bare, self.text.exprs(each[1:])))
            self.out.line(f"{name} = interior({name}, {each.quarters}, {numbers});")

    def _columns(self, stage: s.Stage, first: str, stop: str, inner: Interior, period: int) -> None:
        """A turn takes one period of an index such as x / 2, which then walks evenly."""
        out, x = self.out, c_name(stage.x)
        if self.items == 1 and (lanes := _lanes(stage, period)):
            out.line(f"IN_LANES({lanes})")
        if period == 1:
            with out.block(self._strided(x, first, stop, 0)):
                self._unit(stage, Known(inner.safe))
            return
        with out.block(self._strided("turn", f"{first} / {period}", f"({stop}) / {period}", 0)):
            for phase in range(period):
                spelled = {
                    node: f"({walk.at(period) - walk.at(0)} * turn + {walk.at(phase)})"
                    for node, walk in inner.periodic.items()
                }
                with out.block(""):
                    out.line(f"const int {x} = {period} * turn + {phase};")
                    self._unit(stage, Known(inner.safe, spelled))

    def _along_rows(self, stage: s.Stage) -> None:
        """One item takes a few rows side by side, as each pixel must wait for the one before."""
        x, y = c_name(stage.x), c_name(stage.y)
        heads = {
            "right": f"for (int {x} = xs.x; {x} < xs.y; ++{x})",
            "left": f"for (int {x} = xs.y; {x}-- > xs.x;)",
        }
        with self.out.block(heads[stage.order]):
            self.out.line("SELDOM")
            with self.out.block(self._strided(y, "ys.x", "ys.y", 1)):
                self._unit(stage)

    def _over_run(self) -> None:
        out, (stage,) = self.out, self.stages
        x, y = c_name(stage.x), c_name(stage.y)
        out.line("const long width = (long)columns.y - columns.x;")
        out.line("const long stop = share(work, get_global_id(0) + 1, get_global_size(0));")
        with out.block(
            "for (long at = share(work, get_global_id(0), get_global_size(0)); at < stop;)"
        ):
            out.line(f"const int {y} = rows.x + at / width, first = columns.x + at % width;")
            out.line("const int end = min((long)columns.y, first + stop - at);")
            with out.block(f"for (int {x} = first; {x} < end; ++{x})"):
                self._unit(stage)
            out.line("at += (long)end - first;")

    # ---- After the work ----

    def _flush_tallies(self) -> None:
        if self.tallies:
            self._barrier()
        for array, form in self.tallies.items():
            name, start = c_name(array), literal(identity(form, array.type).value, array.type)
            update = self.text.combined(form, array.type, f"{name}[k]", f"{name}_tally[k]", True)
            with self.out.block(self._over_bins(array)):
                self.out.line(f"if ({name}_tally[k] != {start}) {update}")

    def _join_one(self, state: str, other: str) -> None:
        self.out.line(f"const {state} later = {other};")
        self.text.body(statement for each in self.parts for statement in each.join())

    def _join_each(self, state: str, states: str, first: str, stop: str) -> None:
        self.out.line("SELDOM")
        with self.out.block(f"for (long k = {first}; k < {stop}; ++k)"):
            self._join_one(state, f"{states}[k]")

    def _join(self, state: str) -> None:
        """Neighbours join in pairs, which keeps the order."""
        out, items = self.out, self.items
        mine = f"({state}){{{', '.join(map(c_name, self.state))}}}"
        if self.has_second:
            out.line(f"if (work) effects[get_global_id(0)] = {mine};")
        first, stop = (f"share(parts, {each}, {items})" for each in ("item", "item + 1"))
        self._join_each(state, "partials", first, stop)
        if items > 1:
            with out.block(f"for (int step = 1; step < {items}; step *= 2)"):
                out.line(f"if (item % (2 * step) == step) tree[item] = {mine};")
                self._barrier()
                with out.block("if (item % (2 * step) == 0)"):
                    self._join_one(state, "tree[item + step]")
        out.line(f"if (item == 0) partials[parts + get_group_id(0)] = {mine};")


def _lanes(stage: s.Stage, period: int) -> int:
    """Left alone, a CPU's compiler fills a vector with the widest type, and so takes few pixels."""
    images = [name for name in names_used(stage.body) if isinstance(name, Buffer)]
    is_narrow = period == 1 and all(each.type.bytes <= 2 for each in images)
    return 0 if not vector_cost(stage).is_vector else 32 if is_narrow else 16


def tree_sum_kernel(name: str, kind: str) -> str:
    """Each item sums a row in the tree that the manual gives."""
    return f"""\
// A sum of reals
kernel void {name}(global const {kind}* terms, int width, int height, global {kind}* sums) {{
  const long y = get_global_id(0);
  if (y >= height) return;
  global const {kind}* const row = terms + y * width;
  {kind}16 lanes = 0;
  for (int k = 0; k < width / 16; ++k) lanes += vload16(k, row);
  {kind} rest[16] = {{0}};
  for (int x = width & -16; x < width; ++x) rest[x & 15] = row[x];
  lanes += vload16(0, rest);  // a lane is never -0, so adding 0 leaves it alone
  const {kind}8 eight = lanes.lo + lanes.hi;
  const {kind}4 four = eight.lo + eight.hi;
  const {kind}2 two = four.lo + four.hi;
  sums[y] = two.x + two.y;
}}
"""
