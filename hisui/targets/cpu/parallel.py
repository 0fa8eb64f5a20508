"""Prints the nodes for threads, pipelines and panels, as calls of the runtime in csrc/hisui/."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from hisui.analysis.affine import PERIOD
from hisui.analysis.footprints import Footprint
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, name_text
from hisui.ir.types import BOOL
from hisui.loops.cpu import parallel as p
from hisui.schedule.cpu.pipeline import LineBuffer
from hisui.schedule.cpu.workload import Workload
from hisui.targets.cpu.expressions import element, literal
from hisui.targets.statements import StatementPrinter
from hisui.targets.writer import bare


class ParallelPrinter:
    """Prints parallel nodes. A body that the runtime calls becomes a lambda."""

    def __init__(self, scalar: StatementPrinter) -> None:
        self._scalar, self._out = scalar, scalar.out
        self._row_kernels: list[str] = []
        """The names of those that wait for their Sweep."""

    def statement(self, node: p.ParallelNode) -> None:
        scalar, line = self._scalar, self._out.line
        match node:
            case p.WholePart(bounds):
                line(f"const Part part{{0, {self._list(bounds)}}};")
            case p.MakePlan(bounds, workload):
                run = scalar.expr(workload.run_rows) if workload.run_rows else None
                line(f"const Stage stage{{{self._list(bounds)}, {_workload(workload, run)}}};")
                line("const Plan plan = rt->plan(call, &stage);")
            case p.RunParts(states, body):
                captures = _captures(each.name for each in states)
                head = f"HISUI_TRY(run(call, stage, plan, {captures}(const Part part) -> int"
                with self._lambda(head, "}));", body):
                    line("Pulse pulse{call};")
            case p.DeclareStates(p.States(name, members)):
                fields = " ".join(f"{scalar.type_of(each)} {name_text(each)};" for each in members)
                line(f"struct {{ {fields} }} {name}[kMaxParts];")
            case p.SaveState(states, member, value):
                line(f"{states.name}[part.index].{member} = {scalar.name(value)};")
            case p.RestoreState(states, target):
                kept = f"{states.name}[part.index].{target.name}"
                line(f"{scalar.type_of(target)} {target.name} = {kept};")
            case p.ForEachPart(p.States(name, members), body):
                with self._out.block("for (int index = 0; index < plan.parts; ++index)"):
                    for each in members:
                        kept = f"{name}[index].{name_text(each)}"
                        line(f"auto& {name_text(p.saved(each))} = {kept};")
                    scalar.body(body)
            case p.SplitLayers(buffer, height):
                line(f"{buffer}.height = {scalar.expr(height)};")
            case p.Layer(target, buffer, index):
                line(f"const Buffer {target} = stacked({buffer}, {scalar.expr(index)});")
            case p.AtomicUpdate(buffer, indices, op, value):
                x, y, term = map(bare, scalar.exprs([*indices, value]))
                line(f"atomic_{op}({element(buffer, x, y, 0)}, {term});")
            case p.AppendRows(buffer, source):
                line(f"HISUI_TRY(append_rows(call, {buffer}, {source}));")
            case p.DescribePipeline():
                self._describe_pipeline(node)
            case p.RowKernel():
                self._row_kernel(node)
            case p.Sweep():
                self._array("RowKernel", "kernels", [f"row_kernel({e})" for e in self._row_kernels])
                self._row_kernels = []
                line("HISUI_TRY(rt->sweep(call, &pipeline, &plan, part, kernels));")
            case _:
                self._on_panel(node)

    def _list(self, exprs: Iterable[Expr]) -> str:
        return ", ".join(map(bare, self._scalar.exprs(exprs)))

    def _array(self, kind: str, name: str, items: list[str]) -> None:
        with self._out.block(f"const {kind} {name}[] =", "};"):
            for item in items:
                self._out.line(f"{item},")

    @contextmanager
    def _lambda(self, head: str, tail: str, body: s.Body) -> Iterator[None]:
        """Writes a function that returns a status. What is written meanwhile precedes its body."""
        with self._out.block(head, tail):
            yield
            self._scalar.body(body)
            self._out.line("return kDone;")

    # ---- Pipelines ----

    def _describe_pipeline(self, node: p.DescribePipeline) -> None:
        self._array("Rectangle", "rectangles", [f"{{{self._list(e)}}}" for e in node.rectangles])
        self._array("Line", "buffers", list(map(self._line_buffer, node.lines, node.outsides)))
        links = [
            f"{{{reader}, {line}, {_footprint(across)}, {_footprint(down)}}}"
            for reader, line, across, down in node.links
        ]
        self._array("Link", "links", links)
        counts = f"{len(node.rectangles)}, {len(node.lines)}, {len(links)}, {node.alignment}"
        self._out.line(f"const Pipeline pipeline{{rectangles, buffers, links, {counts}}};")

    def _line_buffer(self, line: LineBuffer, outside: Expr | None) -> str:
        buffer, (planes, is_interleaved) = line.buffer, line.layout
        layout = (
            f"{buffer.type.bytes}, {buffer.channels}, {planes}, {literal(is_interleaved, BOOL)}"
        )
        bits = "0" if outside is None else f"bits_of({self._scalar.expr(outside)})"
        return (
            f"{{{line.producer}, {layout}, {line.slack}, Border::k{line.border.title()}, {bits}}}"
        )

    def _row_kernel(self, node: p.RowKernel) -> None:
        out, name = self._out, self._out.name("rows")
        self._row_kernels.append(name)
        captures = _captures([*(each.name for each in node.states), *map(str, node.grown)])
        head = f"const auto {name} = {captures}(const Rows* lines, const Part part) -> int"
        out.line(f"// {node.title}")
        with self._lambda(head, "};", node.body):
            for index, line in node.views:
                layout = f"{line.layout.planes}, {literal(line.layout.is_interleaved, BOOL)}"
                layout += ", true" if line.is_volume else ""
                out.line(f"const Lines<{layout}> {line.buffer}{{lines[{index}]}};")
            out.line("Pulse pulse{call};")

    # ---- Panels ----

    def _on_panel(self, node: p.ParallelNode) -> None:
        line = self._out.line
        match node:
            case p.AllocatePanel(p.Panel(name, buffer, is_transposed)):
                kind = "RowPanel" if is_transposed else "ColumnPanel"
                line(f"{kind}<{buffer.pixel_bytes}> {name}{{call, part}};")
                line(f"HISUI_TRY({name}.allocate());")
            case p.OverPanels(title, panels, body):
                line(f"// {title}")
                with self._out.block(""):
                    line(f"const Part part = {panels[0].name}.part();")
                    for each in panels:
                        line(f"const Buffer {each.buffer} = {each.name}.view();")
                    self._scalar.body(body)
            case p.OverTiles(title, panel, fills, body):
                method = "fill_by_tiles" if fills else "drain_by_tiles"
                function = f"[&](const Buffer {panel.buffer}, const Part part) -> int"
                with self._lambda(f"HISUI_TRY({panel.name}.{method}({function}", "}));", body):
                    line(f"// {title}")
            case p.Transpose(panel, fills, image):
                line(f"{panel.name}.{'fill' if fills else 'drain'}({image}, part);")
            case _:
                raise AssertionError(f"the parallel printer met a {type(node).__name__}")


def _captures(shared: Iterable[str]) -> str:
    """Spells the captures of a lambda that has copies of all but these names."""
    return f"[{', '.join(['=', *(f'&{name}' for name in shared)])}]"


def _workload(workload: Workload, run_rows: str | None) -> str:
    pattern, split, *numbers = *workload[:-1], run_rows
    while not numbers[-1]:  # C++ has the same defaults
        numbers.pop()
    texts = map(_member, numbers)
    return f"Pattern::k{pattern.name.title()}, Split::k{split.title()}, {', '.join(texts)}"


def _member(value: object) -> str:
    if isinstance(value, bool):
        return literal(value, BOOL)
    return f"{value}f" if isinstance(value, float) else str(value)


def _footprint(footprint: Footprint) -> str:
    return f"{{{int(footprint.scale * PERIOD)}, {footprint.low}, {footprint.high}}}"
