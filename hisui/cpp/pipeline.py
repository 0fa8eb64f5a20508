"""A pipeline as a table of its shape and a row kernel for each stage, for csrc/hisui/sweep.cpp."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from hisui.analysis.affine import PERIOD
from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.analysis.footprints import Footprint
from hisui.cpp.report import STENCIL, Report, Traits
from hisui.cpp.scalar import Scalar
from hisui.cpp.stage import StageEmitter
from hisui.cpp.vector_memory import Layout
from hisui.cpp.writer import Writer, bare
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Buffer, Expr, opaque
from hisui.ir.rename import plain_name, rename
from hisui.schedule.geometry import Geometry, link
from hisui.schedule.line_buffers import stays_interleaved


class PipelineEmitter:
    def __init__(self, out: Writer, scalar: Scalar, group: s.Group, vector_bytes: int) -> None:
        self.out, self.scalar, self.stages = out, scalar, group.stages
        self.shape = shape = Geometry(self.stages, group.own)
        self.lines = sorted(group.own, key=lambda each: self.stages.index(shape.producers[each]))
        self.is_interleaved = stays_interleaved(self.stages, self.lines)
        self.emitters = {stage: self._emitter(stage, vector_bytes) for stage in self.stages}
        self.vectors = {stage: each.vector for stage, each in self.emitters.items() if each.vector}
        # All stages agree on how many vectors a wide value takes, so lines need no shuffles.
        narrowest = min((each.narrowest for each in self.vectors.values()), default=8)
        self.layouts = {line: self._layout(line, narrowest) for line in self.lines}
        for emitter in self.emitters.values():
            emitter.settle(narrowest, self.layouts)
        self._spread_prefetches()

    def _touched(self, stage: s.Stage) -> list[Buffer]:
        return [each for each in self.lines if each in effects(stage).reads]

    def _emitter(self, stage: s.Stage, vector_bytes: int) -> StageEmitter:
        def padded(node: Expr) -> Expr:
            if node.op != "read" or node.data.buffer not in self.lines:
                return node
            return opaque(
                "read", node.type, node.args[:2], replace(node.data, border="inside"), node
            )

        may_interleave = self.is_interleaved or all(
            each.channels == 1 for each in self._touched(stage)
        )
        stage = replace(stage, body=rename(stage.body, {}, padded))
        return StageEmitter(self.out, self.scalar, stage, vector_bytes, may_interleave)

    def _layout(self, line: Buffer, narrowest: int) -> Layout:
        shifts = (
            offset
            for vector in self.vectors.values()
            for node, (_, offset) in vector.loads.items()
            if node.data.buffer == line
        )
        is_vector = self.shape.producers[line] in self.vectors
        planes = line.type.bytes // narrowest if is_vector and set(shifts) <= {ZERO} else 1
        return Layout(planes, self.is_interleaved or line.channels == 1)

    def _spread_prefetches(self) -> None:
        """The stages with most to compute fetch the images' next rows, so the bus is never idle."""
        shape, spare = self.shape, {stage: float(facts(stage).cost) for stage in self.vectors}
        wanted: dict[Buffer, tuple[Any, Any]] = {}
        for stage, vector in self.vectors.items():
            vector.ahead = {}
            for image, reads in facts(stage).reads.items():
                if image not in self.lines and (both := link(stage, reads)):
                    places = shape.places[stage]
                    pace = [a.scale * b.scale for a, b in zip(places, both, strict=True)]
                    newest = places[1].newest * both[1].scale + both[1].high
                    if image not in wanted or newest > wanted[image][1]:
                        wanted[image] = pace, newest
        for image, (pace, newest) in wanted.items():
            hosts = [each for each in spare if [at.scale for at in shape.places[each]] == pace]
            if host := max(hosts, key=spare.__getitem__, default=None):
                spare[host] /= 2
                lead = math.ceil(newest - shape.places[host][1].newest)
                ahead = self.vectors[host].ahead
                assert ahead is not None
                ahead[image] = f"{lead} + plan.batch_rows"

    def emit(self) -> Report:
        out, emitters = self.out, self.emitters.values()
        end = next(each for each in self.stages if each not in self.shape.producers.values())
        lines = sorted({line for each in emitters for line in each.report.lines})
        report = Report(lines, "pipeline", end.bounds, members=[each.report for each in emitters])
        out.line(f"// {report.title}")
        with out.block(""):
            bounds = self._describe()[end]
            header = len(out.lines)
            out.line("const Plan plan = rt->plan(call, &stage);")
            for each in emitters:
                each.declare_states()
            captures = ", ".join(["=", *(text for each in emitters for text in each.captures())])
            with out.block(
                f"HISUI_TRY(run(call, stage, plan, [{captures}](const Part part) -> int", "}));"
            ):
                self._part()
            for each in emitters:
                each.join_parts()
            report.traits = self._traits()
            out.insert(header, report.traits.definition(bounds))
        report.notes = list(map(self._note, self.lines))
        return report

    def _part(self) -> None:
        out, names = self.out, []
        out.line("Pulse pulse{call};")
        for stage, emitter in self.emitters.items():
            names.append(out.name("rows"))
            views = [
                f"const Lines<{layout.planes}, {str(layout.is_interleaved).lower()}> "
                f"{line}{{lines[{self.lines.index(line)}]}};"
                for line in self._touched(stage)
                for layout in [self.layouts[line]]
            ]
            emitter.emit_row_kernel(names[-1], views)
        self._array("RowKernel", "kernels", (f"row_kernel({name})" for name in names))
        out.line("HISUI_TRY(rt->sweep(call, &pipeline, &plan, part, kernels));")
        for emitter in self.emitters.values():
            emitter.finish_part()
        if self.vectors:
            out.line("if (plan.stream) finish_streaming();")
        out.line("return kDone;")

    def _array(self, kind: str, name: str, items: Iterable[str]) -> None:
        texts = list(items)  # which may define what they need
        with self.out.block(f"const {kind} {name}[] =", "};"):
            for text in texts:
                self.out.line(f"{text},")

    def _describe(self) -> dict[s.Stage, str]:
        """Emits the tables, and returns each stage's rectangle."""
        bounds = {
            each: ", ".join(map(bare, self.scalar.exprs(each.bounds))) for each in self.stages
        }
        self._array("Rectangle", "rectangles", (f"{{{text}}}" for text in bounds.values()))
        self._array("Line", "buffers", map(self._line, self.lines))
        links = [
            f"{{{index}, {self.lines.index(line)}, {_reach(across)}, {_reach(down)}}}"
            for index, stage in enumerate(self.stages)
            for line, (across, down) in self.shape.links[stage].items()
        ]
        self._array("Link", "links", links)
        units = [each.alignment for each in self.vectors.values()]
        alignment = max(units + [each.planes for each in self.layouts.values()])
        counts = f"{len(self.stages)}, {len(self.lines)}, {len(links)}, {alignment}"
        self.out.line(f"const Pipeline pipeline{{rectangles, buffers, links, {counts}}};")
        return bounds

    def _line(self, line: Buffer) -> str:
        layout, maker = self.layouts[line], self.shape.producers[line]
        reads = [node for each in self.stages for node in facts(each).reads.get(line, ())]
        outer = next((node for node in reads if node.data.border != "inside"), None)
        border = outer.data.border if outer else "clamp"
        outside = "0"
        if outer and border == "constant":
            outside = f"bits_of({bare(self.scalar.exprs(outer.args[2:])[0])})"
        slack = 0
        for stage, vector in self.vectors.items():
            if line in self._touched(stage):
                scale = 1 if stage is maker else math.ceil(self.shape.links[stage][line][0].scale)
                slack = max(slack, (2 * vector.step + 4 * vector.alignment + 16) * scale)
        return (
            f"{{{self.stages.index(maker)}, {line.type.bytes}, {line.channels}, {layout.planes}, "
            f"{str(layout.is_interleaved).lower()}, {slack}, Border::k{border.title()}, {outside}}}"
        )

    def _note(self, line: Buffer) -> str:
        across, _ = self.shape.places[self.shape.producers[line]]
        kind = f"{line.type}" + f"x{line.channels}" * (line.channels > 1)
        width = f", {across.scale} as wide" * (across.scale != 1)
        return f"'{plain_name(line)}' is {self.shape.rows[line]} line(s) of {kind}{width}"

    def _traits(self) -> Traits:
        shape, own = self.shape, {stage: each.traits() for stage, each in self.emitters.items()}
        images: dict[Buffer, float] = {}
        for stage, emitter in self.emitters.items():
            for image in emitter.images() - set(self.lines):
                both = image in facts(stage).reads and link(stage, facts(stage).reads[image])
                area = shape.area(stage) * (float(both[0].scale * both[1].scale) if both else 1)
                images[image] = max(area, images.get(image, 0))
        is_in_order = any(
            not each.pattern.is_commutative or effects(stage).may_fail
            for stage, each in self.emitters.items()
        )
        line_bytes = shape.column_bytes()
        return Traits(
            pattern=max(STENCIL, *(each.pattern for each in own.values())),
            split="any",
            few_parts=any(each.few_parts for each in own.values()),
            may_block=not is_in_order,
            window_rows=1,
            bytes=round(sum(k * each.pixel_bytes for each, k in images.items())),
            cycles=round(sum(own[each].cycles * shape.area(each) for each in own), 2),
            line_bytes=round(line_bytes, 2),
            batch_bytes=round(shape.column_bytes(2) - line_bytes, 2),
            halo_columns=round(shape.halo(0), 2),
            halo_rows=round(shape.halo(1), 2),
        )


def _reach(reach: Footprint) -> str:
    return f"{{{int(reach.scale * PERIOD)}, {reach.low}, {reach.high}}}"
