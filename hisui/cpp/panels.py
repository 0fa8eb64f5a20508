"""A group of scans as a function over one panel of lines. csrc/hisui/panel.h holds the panels."""

from __future__ import annotations

import math

from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.cpp.report import MAP, Report, Traits
from hisui.cpp.scalar import Scalar
from hisui.cpp.stage import StageEmitter
from hisui.cpp.writer import Writer, bare
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer
from hisui.ir.rename import plain_name
from hisui.schedule.line_buffers import copied_image
from hisui.schedule.panels import transposed

_VECTORS_IN_FLIGHT = 4  # each step of a scan waits for the last, so several must run side by side
_ROWS_AHEAD = 24
_CYCLES_TO_TRANSPOSE = 1.5


class PanelEmitter:
    def __init__(self, out: Writer, scalar: Scalar, group: s.Group, vector_bytes: int) -> None:
        self.out, self.scalar, self.panels = out, scalar, group.own
        self.is_transposed = group.axis == "x"
        self.bounds = group.stages[0].bounds
        self.emitters = [
            StageEmitter(out, scalar, self._as_run(each), vector_bytes) for each in group.stages
        ]
        count = len(self.panels)
        self.fillers, self.scans = self.emitters[:count], self.emitters[count:-1]
        self.lines = self._lines(vector_bytes) if self.is_transposed else 0
        for emitter in self.emitters:
            emitter.settle(emitter.vector.narrowest if emitter.vector else 1, {})
            if vector := emitter.vector:
                vector.may_stream &= emitter is self.emitters[-1]
                vector.ahead = dict.fromkeys(
                    self._fetched(emitter.stage), str(self.lines or _ROWS_AHEAD)
                )

    def _as_run(self, stage: s.Stage) -> s.Stage:
        is_turned = self.is_transposed and stage.order != "any"
        return transposed(stage, self.panels) if is_turned else stage

    def _fetched(self, stage: s.Stage) -> list[Buffer]:
        """The images whose rows it goes through in pieces too short for the processor to notice."""
        return [
            image
            for image, reads in facts(stage).reads.items()
            if image not in self.panels and stage.order in ("any", "down")
            if any(node.args == (stage.x, stage.y) for node in reads)
        ]

    def _lines(self, vector_bytes: int) -> int:
        """The rows of a transposed panel: whole vectors for every scan."""
        steps = (vector_bytes // each.vector.narrowest for each in self.scans if each.vector)
        unit = math.lcm(16, *steps)
        wanted = _VECTORS_IN_FLIGHT * vector_bytes / self.panels[0].pixel_bytes
        return unit * math.ceil(wanted / unit)

    def emit(self) -> Report:
        out = self.out
        members = [each.report for each in self.emitters if each.report.lines]
        lines = sorted({line for each in members for line in each.lines})
        traits = self._traits()
        report = Report(lines, "panels", self.bounds, traits=traits, members=members)
        shape = f"{self.lines} rows, transposed" if self.is_transposed else "columns"
        report.notes = [f"'{plain_name(each)}' is a panel of {shape}" for each in self.panels]
        out.line(f"// {report.title}")
        with out.block(""):
            bounds = ", ".join(map(bare, self.scalar.exprs(self.bounds)))
            out.line(traits.definition(bounds))
            out.line("const Plan plan = rt->plan(call, &stage);")
            with out.block("HISUI_TRY(run(call, stage, plan, [=](const Part whole) -> int", "}));"):
                self._panel()
        return report

    def _panel(self) -> None:
        out, kind = self.out, "RowPanel" if self.is_transposed else "ColumnPanel"
        out.line("Pulse pulse{call};")
        for panel in self.panels:
            out.line(f"{kind}<{panel.pixel_bytes}> {panel}_panel{{call, whole}};")
            out.line(f"HISUI_TRY({panel}_panel.allocate());")
        for emitter, panel in zip(self.fillers, self.panels, strict=True):
            self._end(emitter, panel, "fill")
        for emitter in self.scans:
            self._whole_panel(emitter)
        self._end(self.emitters[-1], self.panels[0], "drain")
        if self.emitters[-1].vector:
            out.line("if (plan.stream) finish_streaming();")
        out.line("return kDone;")

    def _whole_panel(self, emitter: StageEmitter) -> None:
        used = effects(emitter.stage).reads | effects(emitter.stage).writes
        with self.out.block(""):
            self.out.line(f"// {emitter.report.title}")
            self.out.line(f"const Part part = {self.panels[0]}_panel.part();")
            for panel in (each for each in self.panels if each in used):
                self.out.line(f"const Buffer {panel} = {panel}_panel.view();")
            emitter.emit_part()

    def _end(self, emitter: StageEmitter, panel: Buffer, action: str) -> None:
        """A stage that is no mere copy works on upright tiles of a transposed panel."""
        out = self.out
        if not self.is_transposed:
            self._whole_panel(emitter)
        elif source := copied_image(emitter.stage):
            (image,) = {source, *effects(emitter.stage).writes} - {panel}
            out.line(f"{panel}_panel.{action}({image}, whole);")
        else:
            head = f"[&](const Buffer {panel}, const Part part) -> int"
            with out.block(f"HISUI_TRY({panel}_panel.{action}_by_tiles({head}", "}));"):
                out.line(f"// {emitter.report.title}")
                emitter.emit_part()
                out.line("return kDone;")

    def _traits(self) -> Traits:
        images = {each for emitter in self.emitters for each in emitter.images()} - {*self.panels}
        cycles = sum(each.traits().cycles for each in self.emitters)
        cycles += _CYCLES_TO_TRANSPOSE * (len(self.panels) + 1) * self.is_transposed
        return Traits(
            pattern=MAP,
            split="rows" if self.is_transposed else "columns",
            few_parts=False,
            may_block=False,
            window_rows=1,
            bytes=sum(each.pixel_bytes for each in images),
            cycles=round(cycles, 2),
            panel_bytes=sum(each.pixel_bytes for each in self.panels),
            panel_rows=self.lines,
        )
