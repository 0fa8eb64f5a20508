"""One stage as scalar loops over a part, with the code that starts the parts and joins them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from hisui.analysis.recurrences import Form, identity
from hisui.ir import statements as s
from hisui.ir.exprs import (
    HEIGHT,
    WIDTH,
    ZERO,
    Buffer,
    Expr,
    Name,
    cast,
    const,
    extent,
    extents,
    make,
    name_text,
    read,
    select,
    var,
)
from hisui.ir.ops import Border, Op
from hisui.ir.types import BOOL, I32, I64, Type
from hisui.loops.cpu.parallel import (
    PART,
    PLAN,
    AppendRows,
    AtomicUpdate,
    DeclareStates,
    ForEachPart,
    Layer,
    MakePlan,
    RestoreState,
    RunParts,
    SaveState,
    SplitLayers,
    States,
    WholePart,
    saved,
)
from hisui.loops.nodes import Block, Declare, Let, Local, Poll, Range, Unrolling
from hisui.loops.vectors import StoreFence
from hisui.passes.liveness import only_for
from hisui.passes.parts import flag, instrumented, joined, twin
from hisui.schedule.cpu.stage import StageSchedule

Statements = Iterator[s.Statement]
FINISH_STREAMING = s.If(PLAN.may_stream, (StoreFence(),))
"""Ends each part that has vector code."""


def lower_stage(schedule: StageSchedule) -> Block:
    """Lowers a stage that is a launch of its own."""
    stage, body = StageLoops(schedule), schedule.stage.body
    if schedule.workload is None:
        start = WholePart(schedule.bounds), *declared(stage.private(body))
        return Block((*start, stage.rows(body)), schedule.title)
    plan = MakePlan(schedule.bounds, schedule.workload)
    work = stage.two_passes() if schedule.pattern.uses_running_value else stage.one_pass()
    return Block((plan, *stage.before_parts(), *work), schedule.title)


def declared(names: Iterable[Name]) -> s.Body:
    """Declares the names, if there are any."""
    return (Declare(names),) if (names := tuple(names)) else ()


class StageLoops:
    """The pieces of a stage's code, which a launch puts together. Its states are named `name`."""

    def __init__(self, schedule: StageSchedule, name: str = "states") -> None:
        self.schedule, self.stage, self.pattern = schedule, schedule.stage, schedule.pattern
        forms, choices = self.pattern.forms, self.pattern.choices
        self.chosen = [each for choice in choices for each in choice.variables]
        self.variables = [
            *forms,
            *self.chosen,
            *(twin(each) for each, form in forms.items() if form == Form.LINEAR),
            *(flag(choice.variables[0]) for choice in choices),
        ]
        """The variables that each part hands back."""
        self._states = States(name, (*self.variables, *self.pattern.arrays))
        self.states = (self._states,) if self._states.members else ()
        """The stage's states, or nothing if its parts hand nothing back."""
        self.body = instrumented(self.stage.body, self.pattern)

    # ---- A launch of its own ----

    def one_pass(self) -> Statements:
        """Each part finds its effect on the recurrences, and the effects are joined in order."""
        starts = [Local(each, self._start(each)) for each in self.variables]
        work = self._work(self.body, starts, self.variables)
        yield self._run((*self.start_arrays(), *work, *self.finish_arrays()))
        yield from self.join_parts()

    def two_passes(self) -> Statements:
        """First finds each part's effect on the variables, and then works from the true values."""
        starts = [Local(each, self._start(each)) for each in self.variables]
        effects = only_for(self.body, self.variables)
        has_several = PLAN.parts > 1
        first_pass = self._work(effects, starts, self.variables, with_tallies=False)
        yield s.If(has_several, (self._run(first_pass),))

        running = list(self.pattern.forms)
        scan = (
            *(Let(_derived(each, "start"), each) for each in running),
            s.If(has_several, self._join_variables()),
            *(s.Assign(saved(each), _derived(each, "start")) for each in running),
        )
        yield ForEachPart(self._states, scan)

        work = self._work(self.stage.body, self._restored(running), running)
        yield self._run((*self.start_arrays(), *work, *self.finish_arrays()))
        last = (s.Assign(each, saved(each)) for each in running)
        yield ForEachPart(self._states, (*last, *self._join_arrays()))

    def _run(self, body: Iterable[s.Statement]) -> RunParts:
        fence = (FINISH_STREAMING,) if self.schedule.vector else ()
        return RunParts(self.states, (*body, *fence))

    # ---- In a group ----

    def save_starts(self) -> Statements:
        """Starts the state of a part whose rows come a few at a time."""
        for each in self.variables:
            yield SaveState(self._states, each.name, self._start(each))

    def resume(self) -> s.Body:
        """Does the units of the PART, going on from the saved state."""
        return tuple(self._work(self.body, self._restored(self.variables), self.variables))

    # ---- Around the parts ----

    def before_parts(self) -> Statements:
        """Makes room for the states, and notes what a part needs of the names it takes over."""
        yield from map(DeclareStates, self.states)
        for array in self.pattern.arrays:
            yield Let(_derived(array, "width", I32), extent(array, WIDTH))
            yield Let(_derived(array, "height", I32), extent(array, HEIGHT))
        for array in self.schedule.tallies.shared:
            yield Layer(_shared(array), array, ZERO)
            yield Let(_is_shared(array), self._is_worth_sharing(array))
        for variable in self.chosen:
            yield Let(_derived(variable, "before"), variable)

    def _is_worth_sharing(self, array: Buffer) -> Expr:
        x0, x1, y0, y1, width, height = (
            cast(I64, each) for each in (*self.stage.bounds, *extents(array))
        )
        limit = make(
            Op.MAX, (x1 - x0) * (y1 - y0), const(self.schedule.tallies.largest_private, I64)
        )
        return width * height > limit / cast(I64, PLAN.parts)

    def join_parts(self) -> Statements:
        """Gives the variables and the arrays the effect of each part in turn."""
        for states in self.states:
            yield ForEachPart(states, (*self._join_variables(), *self._join_arrays()))

    def _start(self, variable: Expr) -> Expr:
        forms = self.pattern.forms
        if variable in forms:
            return identity(forms[variable], variable.type)
        if variable in self.chosen:
            return _derived(variable, "before")
        return const(1 if variable in map(twin, forms) else 0, variable.type)

    def _restored(self, variables: list[Expr]) -> list[RestoreState]:
        return [RestoreState(self._states, each) for each in variables]

    def _join_variables(self) -> s.Body:
        return joined(self.pattern.forms, self.pattern.choices, saved, is_effect=False)

    def _join_arrays(self) -> Statements:
        for array, op in self.pattern.arrays.items():
            own = saved(array)
            join = _combine(array, own, op) if isinstance(op, Op) else AppendRows(array, own)
            yield (
                s.If(~_is_shared(array), (join,)) if array in self.schedule.tallies.shared else join
            )
            yield s.Release(own)

    # ---- A part's own arrays ----

    def start_arrays(self) -> Statements:
        """Gives the part an empty list or a neutral tally in place of each array."""
        yield from declared(self.pattern.arrays)
        tallies = self.schedule.tallies
        for array, op in self.pattern.arrays.items():
            width, height = _derived(array, "width", I32), _derived(array, "height", I32)
            if op == Form.APPEND:
                yield s.Allocate(array, (width, ZERO), zero=True)
                continue
            if array in tallies.shared:
                height = select(_is_shared(array), ZERO, height)
            copies = _derived(array, "copies", I32)
            is_small = cast(I64, width) * cast(I64, height) <= tallies.largest_copied
            yield Let(copies, select(is_small, const(tallies.copies), const(1)))
            yield s.Allocate(array, (width, height * copies), zero=True)
            if not identity(op, array.type).equals(0):
                yield _for_each_element(array, identity(op, array.type), None)
            yield SplitLayers(array, height)
            for index, copy in enumerate(self._copies(array)):
                yield Layer(copy, array, make(Op.MOD, const(index), copies))

    def finish_arrays(self) -> Statements:
        """Folds each tally's copies into the first, and saves the arrays."""
        for array, op in self.schedule.tallies.ops.items():
            layer, other = var("layer", I32), replace(array, name="other")
            fold = Layer(other, array, layer), _combine(array, other, op)
            yield Range(layer, const(1), _derived(array, "copies", I32), fold)
        for array in self.pattern.arrays:
            yield SaveState(self._states, array.name, array)

    def _copies(self, array: Buffer) -> list[Buffer]:
        count = self.schedule.tallies.copies
        return [replace(array, name=f"{array}_copy{index}") for index in range(count)]

    # ---- The units of a part ----

    def private(self, body: s.Body) -> list[Name]:
        """The names that a body writes, and that no unit passes on."""
        lasting = self.stage.carried.union(self.variables)
        return [name for name in s.written_in(body) if name not in lasting]

    def _work(
        self,
        body: s.Body,
        starts: Iterable[s.Statement],
        kept: list[Expr],
        *,
        with_tallies: bool = True,
    ) -> Statements:
        private = self.private(body)
        yield from starts
        yield from declared(private)
        yield self.rows(body, self.schedule.tallies.ops if with_tallies else ())
        yield from (SaveState(self._states, each.name, each) for each in kept)
        yield from (s.Release(each) for each in private if isinstance(each, Buffer))

    def rows(self, body: s.Body, tallies: Iterable[Buffer] = ()) -> Range:
        """The two loops over the PART. The inner one asks for what the schedule has chosen."""
        stage, vector = self.stage, self.schedule.vector
        copies = {array: self._copies(array) for array in tallies}
        if shared := [each for each in self.schedule.tallies.shared if each in copies]:
            body = s.transform(body, lambda each: (_to_copy_or_shared(each, shared),))
        unrolling = Unrolling(self.schedule.tallies.unroll, copies) if copies else None
        if stage.bounds[3].equals(1) and not vector:  # a loop over a list may be of any length
            body = (Poll(), *body)
        units = Range(
            stage.x,
            PART.left,
            PART.right,
            body,
            is_backward=stage.order == s.Order.LEFT,
            request=vector or unrolling,
        )
        poll = Poll(cast(I64, PART.right) - cast(I64, PART.left))
        return Range(
            stage.y, PART.top, PART.bottom, (poll, units), is_backward=stage.order == s.Order.UP
        )


def _derived(name: Name, ending: str, kind: Type | None = None) -> Expr:
    """A variable that belongs to a name of the program, and by default has its type."""
    return var(f"{name_text(name)}_{ending}", kind or name.type)


def _shared(array: Buffer) -> Buffer:
    """The array itself, which a part's own hides."""
    return replace(array, name=f"{array}_shared")


def _is_shared(array: Buffer) -> Expr:
    return _derived(array, "is_shared", BOOL)


def _to_copy_or_shared(scatter: s.Statement, arrays: list[Buffer]) -> s.Statement:
    """Lets a scatter to one of these arrays go where the launch has chosen."""
    if not (isinstance(scatter, s.Scatter) and scatter.buffer in arrays):
        return scatter
    alone = replace(scatter, buffer=_shared(scatter.buffer))
    atomic = AtomicUpdate(alone.buffer, scatter.indices, scatter.op, *scatter.values)
    return s.If(
        _is_shared(scatter.buffer), (s.If(PLAN.parts > 1, (atomic,), (alone,)),), (scatter,)
    )


_I, _J = var("i", I32), var("j", I32)


def _for_each_element(array: Buffer, value: Expr, op: Op | None) -> s.For:
    operands = array, (_I, _J), (value,), True
    store = s.Scatter(*operands, op=op) if op else s.Store(*operands)
    row = s.For(_I, ZERO, extent(array, WIDTH), (store,))
    return s.For(_J, ZERO, extent(array, HEIGHT), (row,))


def _combine(array: Buffer, other: Buffer, op: Op) -> s.For:
    return _for_each_element(array, read(other, (_I, _J), 0, Border.INSIDE), op)
