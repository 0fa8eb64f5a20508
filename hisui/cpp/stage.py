"""A stage as a function over one part of its rectangle, and the code that joins the parts."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

from hisui.analysis.facts import ASSUMED_TRIP_COUNT, cost, facts
from hisui.analysis.linear import linear
from hisui.analysis.recurrences import Pattern, classify, identity
from hisui.cpp.report import MAP, REDUCTION, STENCIL, Report, Traits
from hisui.cpp.scalar import Scalar, literal
from hisui.cpp.vector import VectorLoop
from hisui.cpp.vector_memory import Layout
from hisui.cpp.writer import Writer, bare, c_type
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, const, extent, name_text, postorder, read, var
from hisui.ir.rename import plain_name
from hisui.ir.types import I32
from hisui.passes.liveness import only_for
from hisui.passes.parts import flag, instrumented, joined, twin
from hisui.passes.vector.obstacles import NotVectorisable, Obstacle

_SPLITS = {"any": "any", "down": "columns", "up": "columns", "right": "rows", "left": "rows"}
_COPIES, _SMALL_ARRAY, _SHORT_BODY = 4, 1024, 24


class StageEmitter:
    def __init__(
        self,
        out: Writer,
        scalar: Scalar,
        stage: s.Stage,
        vector_bytes: int,
        may_interleave: bool = True,
    ) -> None:
        self.out, self.scalar, self.stage = out, scalar, stage
        self.pattern: Pattern = classify(stage)
        self.report = Report(stage.lines, self.pattern.name, stage.bounds)
        self.vector_bytes = vector_bytes
        self.vector: VectorLoop | None = None
        self.state: list[Expr] = []
        """The variables that each part hands back."""
        self.states = out.name("states")
        if self.pattern.name == "ordered":
            self.report.notes.append(f"in order, because {self.pattern.reason}")
        else:
            self._choose_vector(may_interleave)
            self.body = self._instrumented(stage.body)

    def emit(self) -> Report:
        out = self.out
        out.line(f"// {self.report.title}")
        with out.block(""):
            bounds = ", ".join(map(bare, self.scalar.exprs(self.stage.bounds)))
            if self.pattern.name == "ordered":
                out.line(f"const Part part{{0, {bounds}}};")
                self.scalar.declare(self._locals(self.stage.body))
                self._rows(self.stage.body)
            else:
                self.settle(self.vector.narrowest if self.vector else 1, {})
                self._parallel(bounds)
        return self.report

    def _locals(self, body: s.Body) -> list[Expr | Buffer]:
        return [
            name
            for name in s.written_in(body)
            if name not in self.stage.carried and name not in self.state
        ]

    def _parallel(self, bounds: str) -> None:
        out, pattern, states = self.out, self.pattern, self.states
        header = len(out.lines)
        out.line("const Plan plan = rt->plan(call, &stage);")
        self.declare_states()
        starts = {variable: self._start(variable) for variable in self.state}
        if not pattern.uses_running_value:
            self._run(self.body, starts)
            self.join_parts()
        else:
            # First each part's effect on the variables, and then the work from the true values.
            with out.block("if (plan.parts > 1)"):
                self._run(only_for(self.body, self.state), starts, with_arrays=False)
            with out.block("for (int index = 0; index < plan.parts; ++index)"):
                out.line(f"auto& start = {states}[index];")
                out.line(f"const auto effect = plan.parts > 1 ? start : {states.title()}{{}};")
                for variable in pattern.forms:
                    out.line(f"start.{variable.data} = {variable.data};")
                with out.block("if (plan.parts > 1)"):
                    self._merge_variables()
            self.state = list(pattern.forms)
            self._run(self.stage.body, {each: self._kept(each) for each in self.state})
            self.join_parts()
        self.report.traits = self.traits()
        out.insert(header, self.report.traits.definition(bounds))

    def declare_states(self) -> None:
        fields = [f"{c_type(each.type)} {each.data};" for each in self.state]
        fields += [f"Buffer {array};" for array in self.pattern.arrays]
        if fields:
            self.out.line(
                f"struct {self.states.title()} {{ {' '.join(fields)} }} {self.states}[kMaxParts];"
            )

    def captures(self, with_arrays: bool = True) -> list[str]:
        """What a part's lambda needs besides copies of the variables."""
        found = [f"&{self.states}"] * bool(self.state or self.pattern.arrays)
        for array in self.pattern.arrays if with_arrays else ():
            found += [f"{array}_{side} = {array}.{side}" for side in ("width", "height")]
        return found

    def join_parts(self) -> None:
        if not (self.state or self.pattern.arrays):
            return
        with self.out.block("for (int index = 0; index < plan.parts; ++index)"):
            self.out.line(f"auto& effect = {self.states}[index];")
            if self.pattern.uses_running_value:
                self.scalar.body(s.Assign(each, _effect(each)) for each in self.state)
            else:
                self._merge_variables()
            self._merge_arrays()

    def _choose_vector(self, may_interleave: bool) -> None:
        notes, pattern = self.report.notes, self.pattern
        notes += [f"'{plain_name(each)}' by {form}" for each, form in pattern.forms.items()]
        notes += [
            f"'{plain_name(each)}' by {form}, in a copy for each part"
            for each, form in pattern.arrays.items()
        ]
        notes += [
            f"'{plain_name(each.variables[0])}' keeps the {'best' if each.test else 'last'} value"
            for each in pattern.choices
        ]
        notes += ["two passes, as the running value is used"] * pattern.uses_running_value
        try:
            if self.vector_bytes < 16:
                raise NotVectorisable(Obstacle.NO_VECTORS)
            self.vector = VectorLoop(self.out, self.stage, pattern, may_interleave)
        except NotVectorisable as why:
            notes.append(f"scalar, because {why}")

    def settle(self, narrowest: int, layouts: Mapping[Buffer, Layout]) -> None:
        if not (vector := self.vector):
            return
        vector.settle(self.vector_bytes, narrowest, layouts)
        notes, unit = self.report.notes, "samples" if vector.flat.channels > 1 else "pixels"
        notes.append(
            f"{vector.step} {unit} a step, in lanes of {', '.join(map(str, vector.widths))} bits"
        )
        notes += ["the channels do the same, so they stay interleaved"] * (vector.flat.channels > 1)
        notes += [f"{len(vector.shifts)} column(s) shared by neighbours"] * bool(vector.shifts)

    # ---- Recurrences ----

    def _instrumented(self, body: s.Body) -> s.Body:
        pattern = self.pattern
        self.state = [
            *pattern.forms,
            *(each for choice in pattern.choices for each in choice.variables),
            *(twin(each) for each, form in pattern.forms.items() if form == "linear"),
            *(flag(choice.variables[0]) for choice in pattern.choices),
        ]
        return instrumented(body, pattern)

    def _start(self, variable: Expr) -> str:
        forms = self.pattern.forms
        if variable in forms:
            return literal(identity(forms[variable], variable.type).data, variable.type)
        if variable in self.stage.carried:
            return f"{variable.data}_before"
        return literal(int(variable in map(twin, forms)), variable.type)

    def _merge_variables(self) -> None:
        self.scalar.body(joined(self.pattern.forms, self.pattern.choices, _effect, is_effect=False))

    def _merge_arrays(self) -> None:
        for array, form in self.pattern.arrays.items():
            own = replace(array, name=f"effect.{array}")
            if form == "append":
                self.out.line(f"HISUI_TRY(append_rows(call, {array}, {own}));")
            else:
                self._each_element(array, read(own, _I, _J, 0, "inside"), form)
            self.scalar.body([s.Release(own)])

    def _each_element(self, array: Buffer, value: Expr, combine: str | None) -> None:
        store = s.Store(array, _I, _J, (value,), True, combine)
        row = s.For(_I, const(0), extent(array, "width"), (store,))
        self.scalar.body([s.For(_J, const(0), extent(array, "height"), (row,))])

    # ---- One part ----

    def _kept(self, name: Expr | Buffer) -> str:
        return f"{self.states}[part.index].{name_text(name)}"

    def _tallies(self) -> dict[Buffer, str]:
        return {array: form for array, form in self.pattern.arrays.items() if form != "append"}

    def _run(self, body: s.Body, starts: dict[Expr, str], with_arrays: bool = True) -> None:
        out = self.out
        captures = ["=", *self.captures(with_arrays)]
        captures += [
            f"{text} = {each.data}" for each, text in starts.items() if text.endswith("_before")
        ]
        with out.block(
            f"HISUI_TRY(run(call, stage, plan, [{', '.join(captures)}](const Part part) -> int",
            "}));",
        ):
            out.line("Pulse pulse{call};")
            if with_arrays:
                self._start_arrays()
            self._work(body, starts, with_arrays)
            if with_arrays:
                self.finish_part()
            if self.vector:
                out.line("if (plan.stream) finish_streaming();")
            out.line("return kDone;")

    def _work(self, body: s.Body, starts: dict[Expr, str], with_arrays: bool) -> None:
        out = self.out
        for variable, text in starts.items():
            out.line(f"{c_type(variable.type)} {variable.data} = {text};")
        self.scalar.declare(self._locals(body))
        self._rows(body, self._tallies() if with_arrays else ())
        for variable in self.state:
            out.line(f"{self._kept(variable)} = {variable.data};")
        self.scalar.body(s.Release(each) for each in self._locals(body) if isinstance(each, Buffer))

    def _start_arrays(self) -> None:
        self.scalar.declare(self.pattern.arrays)
        for array, form in self.pattern.arrays.items():
            self._start_array(array, form)

    def finish_part(self) -> None:
        for array, form in self._tallies().items():
            self._fold_copies(array, form)
        for array in self.pattern.arrays:
            self.out.line(f"{self._kept(array)} = {array};")

    def emit_part(self) -> None:
        """The loops over `part`, for a stage that carries only images."""
        self._work(self.body, {}, with_arrays=False)

    def emit_row_kernel(self, name: str, prologue: list[str]) -> None:
        """Within a pipeline's part: its state, and a lambda that makes some rows at a time."""
        out = self.out
        out.line(f"// {self.report.title}")
        for variable in self.state:
            out.line(f"{self._kept(variable)} = {self._start(variable).removesuffix('_before')};")
        self._start_arrays()
        lists = self.pattern.arrays.keys() - self._tallies().keys()
        captures = ["=", *self.captures(with_arrays=False), *sorted(f"&{each}" for each in lists)]
        head = f"[{', '.join(captures)}](const Rows* lines, const Part part) -> int"
        with out.block(f"const auto {name} = {head}", "};"):
            for line in (*prologue, "Pulse pulse{call};"):
                out.line(line)
            self._work(self.body, {each: self._kept(each) for each in self.state}, True)
            out.line("return kDone;")

    def _start_array(self, array: Buffer, form: str) -> None:
        """A small tally is kept several times over, and units take the copies in turn: otherwise
        equal neighbours would each wait for the one before to finish its update."""
        out = self.out
        width, height = (var(f"{array}_{axis}", I32) for axis in ("width", "height"))
        if form == "append":
            self.scalar.body([s.Allocate(array, width, const(0), zero=True)])
            return
        is_small = f"int64_t{{{width.data}}} * {height.data} <= {_SMALL_ARRAY}"
        copies = var(f"{array}_copies", I32)
        out.line(f"const int32_t {copies.data} = {is_small} ? {_COPIES} : 1;")
        self.scalar.body([s.Allocate(array, width, height * copies, zero=True)])
        if not identity(form, array.type).equals(0):
            self._each_element(array, identity(form, array.type), None)
        out.line(f"{array}.height = {height.data};")
        for index in range(_COPIES):
            out.line(
                f"const Buffer {_copy(array, index)} = stacked({array}, {index} % {copies.data});"
            )

    def _fold_copies(self, array: Buffer, form: str) -> None:
        with self.out.block(f"for (int index = 1; index < {array}_copies; ++index)"):
            self.out.line(f"const Buffer other = stacked({array}, index);")
            self._each_element(array, read(replace(array, name="other"), _I, _J, 0, "inside"), form)

    def _rows(self, body: s.Body, tallies: Collection[Buffer] = ()) -> None:
        out, x, y = self.out, self.stage.x.data, self.stage.y.data
        heads = [
            f"for (int32_t {name} = part.{axis}1; {name}-- > part.{axis}0;)"
            if self.stage.order == backward
            else f"for (int32_t {name} = part.{axis}0; {name} < part.{axis}1; ++{name})"
            for name, axis, backward in ((y, "y", "up"), (x, "x", "left"))
        ]
        is_one_row = self.stage.bounds[3].equals(1)
        vector = self.vector
        if vector and vector.flat.terms:
            out.line("bool has_vectors = false;")
            vector.start_reductions(lasting=True)
        with out.block(heads[0]):
            out.line("HISUI_TRY(pulse.beat(int64_t{part.x1} - part.x0));")
            if vector:
                out.line("Interior interior{part.x0, part.x1};")
                vector.prepare_row()
                if vector.may_overrun:
                    vector.emit()
                    return
            if (
                tallies
                and self.stage.order == "any"
                and cost(body) < _SHORT_BODY
                and not is_one_row
            ):
                out.line(f"int32_t {x} = part.x0;")
                with out.block(f"while ({x} <= part.x1 - {2 * _COPIES})"):
                    for turn in range(2 * _COPIES):
                        self.scalar.body(_using_copy(body, tallies, turn % _COPIES))
                        out.line(f"++{x};")
                heads[1] = f"for (; {x} < part.x1; ++{x})"
            body = _using_copy(body, tallies, 0)
            with out.block(heads[1]):
                if vector:
                    with out.block(f"if ({x} == interior.begin && interior.begin < interior.end)"):
                        vector.emit()
                        if vector.flat.terms:
                            out.line("has_vectors = true;")
                        out.line(f"if (({x} = int32_t(interior.end)) == part.x1) break;")
                elif is_one_row:
                    out.line("HISUI_TRY(pulse.beat());")
                self.scalar.body(body)
        if vector:
            vector.finish_reductions(lasting=True)

    # ---- What the runtime's policy needs to know ----

    def _moving_reads(self) -> list[Expr]:
        reads = (node for nodes in facts(self.stage).reads.values() for node in nodes)
        return [node for node in reads if self.stage.x in postorder(node.args)]

    def images(self) -> set[Buffer]:
        """Those that it goes through."""
        stores = (each for each in s.walk(self.stage.body) if isinstance(each, s.Store))
        images = {node.data.buffer for node in self._moving_reads()}
        images |= {each.buffer for each in stores}
        return images - self.stage.arrays - set(self._locals(self.stage.body))

    def traits(self) -> Traits:
        stage, pattern = self.stage, self.pattern
        rows = [0]
        for node in self._moving_reads():
            form = linear(node.args[1])
            terms = {term: factor for term, factor in form.terms.items() if term is not stage.y}
            offset = replace(form, terms=terms).build(I32)
            rows += [max(offset.low, -ASSUMED_TRIP_COUNT), min(offset.high, ASSUMED_TRIP_COUNT)]
        vector = self.vector
        cycles = cost(stage.body) / 2
        if vector and not vector.flat.loops:
            cycles = vector.values.operations * vector.flat.channels / vector.step
        elif vector:
            cycles /= 4
        reduces = bool(pattern.forms or pattern.choices or pattern.arrays)
        return Traits(
            pattern=REDUCTION if reduces else STENCIL if pattern.name == "stencil" else MAP,
            split=_SPLITS[stage.order],
            few_parts=bool(self._tallies()) or pattern.uses_running_value,
            may_block=not reduces and stage.order == "any",
            window_rows=max(rows) - min(rows) + 1,
            bytes=sum(each.pixel_bytes for each in self.images()),
            cycles=round(min(float(cycles), 1e9) + 0.01, 2),
        )


_I, _J = var("i", I32), var("j", I32)


def _copy(array: Buffer, index: int) -> Buffer:
    return replace(array, name=f"{array}_copy{index}")


def _using_copy(body: s.Body, tallies: Collection[Buffer], index: int) -> s.Body:
    def rule(each: s.Statement) -> s.Body:
        if isinstance(each, s.Store) and each.buffer in tallies:
            return (replace(each, buffer=_copy(each.buffer, index)),)
        return (each,)

    return s.transform(body, rule)


def _effect(variable: Expr) -> Expr:
    return var(f"effect.{variable.data}", variable.type)
