"""This pass implements loops over `pe.rows`, and with them `pe.y`, `pe.above` and `pe.below`.

Such a loop becomes a software pipeline. Its body is cut into stages, and in step t stage s works on
row t - s, so `below(v)` is simply what an earlier stage has just computed. A value that a later
stage or `above` needs goes through a delay line of registers. A line is filled with the first row,
and after the last row its input stands still, so the edges repeat.

The steps at the start and the end run a copy of the body that tests which stages have a row. The
steps between run one without tests, or several in turn, so that delayed values can change their
roles instead of their registers.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from vsoc.support.diagnostics import Span
from vsoc.translate import algebra, flow, ir
from vsoc.translate.algebra import IntBuilder
from vsoc.translate.entries import Entry
from vsoc.translate.errors import TranslationError
from vsoc.translate.passes import edit
from vsoc.translate.passes.stages import Schedule, Task
from vsoc.translate.types import INT

MemoryOf = Callable[[Entry], Collection[object]]
_UNROLLED_SIZE = 256  # of a body; beside a larger one, the moves of delayed values hardly count


def pipeline_rows(function: ir.Function, memory_of: MemoryOf, *, copies: int) -> ir.Function:
    """Replace each loop over rows by a plain loop or a pipeline.

    A pipeline gets at most this many copies without tests: 0, or a power of two.
    """
    while starts := [n for n, block in function.blocks.items() if block.exit.kind == "rows"]:
        function = _RowLoop(function, starts[0]).replaced(memory_of, copies)
    for stray in function.operations("y", *ir.VERTICAL):
        raise TranslationError(
            f"pe.{stray.operator} has a meaning only in a row, and this code is not run for one",
            stray.span,
            hint="use it in the slot ADC or PROC, or in a loop `for y in pe.rows(first, count)`",
        )
    if not any(function.operations("y?")):
        return function
    none = ir.Const(-1, span=function.source.span)
    return replace(function, blocks={n: _in_row(b, none) for n, b in function.blocks.items()})


def _in_row(block: ir.Block, row: ir.Expr) -> ir.Block:
    def change(expr: ir.Expr) -> ir.Expr:
        return row if isinstance(expr, ir.Apply) and expr.operator in ("y", "y?") else expr

    return block.with_operands(lambda operand: algebra.transform(operand, change))


class _Writer:
    """A writer builds blocks one after the other."""

    def __init__(self, function: ir.Function, span: Span, depth: int) -> None:
        self.blocks: dict[int, ir.Block] = {}
        self.statements: list[ir.Statement] = []
        self._numbers, self._span, self._depth = function.numbers, span, depth
        self.first = self._current = self.label()

    def label(self) -> int:
        return next(self._numbers)

    def assign(self, variable: ir.Var, value: ir.Expr | int) -> None:
        value = ir.Const(value, span=self._span) if isinstance(value, int) else value
        self.statements.append(ir.assign(variable, value, self._span))

    def start_block(self, label: int, *, jump_to: int | None = None) -> int:
        """Start that block, and end the present one with a jump there, or to somewhere else."""
        self._close(ir.jump(label if jump_to is None else jump_to, self._span), label)
        return label

    def branch(self, condition: ir.Expr, *, yes: int | None = None, no: int | None = None) -> None:
        following = self.label()
        targets = tuple(following if each is None else each for each in (yes, no))
        self._close(ir.Exit((condition,), targets, span=self._span), following)

    def _close(self, end: ir.Exit, following: int) -> None:
        self.blocks[self._current] = ir.Block(tuple(self.statements), end, self._depth)
        self._current, self.statements = following, []


class _RowLoop:
    """This is one loop over rows, as it was written."""

    def __init__(self, function: ir.Function, start: int) -> None:
        self.function, self.start = function, start
        opening = function.blocks[start]
        self.header, self.done = opening.exit.targets
        self.span, self.depth = opening.exit.span, opening.final_depth
        self.op = IntBuilder(self.span)
        graph = function.successors()
        later = flow.reachable(graph, [self.done], avoiding=start)
        inside = flow.reachable({**graph, start: ()}, [self.header], avoiding=self.done)
        inside -= {*later, start, ir.END}
        self.body = {n: block for n, block in function.blocks.items() if n in inside}
        for block in self.body.values():
            if block.exit.kind == "rows":
                hint = "use range() for the inner one"
                raise TranslationError(
                    "loops over pe.rows() cannot nest", block.exit.span, hint=hint
                )
        self.first, self.count, self.step = (self.variable() for _ in range(3))

    def variable(self) -> ir.Var:
        return self.function.new_variable(INT, self.span)

    def replaced(self, memory_of: MemoryOf, copies: int) -> ir.Function:
        out = _Writer(self.function, self.span, self.depth)
        opening = self.function.blocks[self.start]
        for variable, value in zip((self.first, self.count), opening.exit.operands, strict=True):
            out.assign(variable, value)
        out.assign(self.step, 0)
        if any(replace(self.function, blocks=self.body).operations(*ir.VERTICAL)):
            self.write_pipeline(
                out, Schedule(self.function, self.body, self.header, memory_of), copies
            )
        else:
            self.write_plain_loop(out)
        blocks = edit.inserted(self.function.blocks, out.blocks, before=self.header)
        blocks[self.start] = replace(opening, exit=ir.jump(out.first, self.span))
        return edit.without_unreachable(replace(self.function, blocks=blocks))

    def write_plain_loop(self, out: _Writer) -> None:
        """Write a counted loop, for a body without `above` or `below`."""
        op, again = self.op, out.label()
        row = op("+", self.first, self.step)
        blocks = {
            number: replace(block, exit=ir.jump(again, self.span))
            if block.exit.kind == "next_row"
            else block
            for number, block in self.body.items()
        }
        copy, numbers = edit.renumbered(self.function, blocks, {})
        out.branch(op("<", self.step, self.count), no=self.done)
        out.start_block(again, jump_to=numbers[self.header])
        out.blocks |= {number: _in_row(block, row) for number, block in copy.items()}
        out.assign(self.step, op("+", self.step, 1))
        out.branch(op("<", self.step, self.count), yes=numbers[self.header], no=self.done)

    def write_pipeline(self, out: _Writer, schedule: Schedule, copies: int) -> None:
        """Write the loop of tested steps, with the steady state inside it if there are `copies`."""
        op, step, count = self.op, self.step, self.count
        out.branch(op(">", count, 0), no=self.done)
        for variable, home in schedule.carried:
            out.assign(home, variable)
        top = out.start_block(out.label())
        _Step(self, out, schedule).write_tested()
        out.assign(step, op("+", step, 1))
        if copies:
            tested = out.label()
            out.branch(op("==", step, schedule.warm_up), no=tested)
            self.write_middle(out, schedule, min(copies, self.period(schedule)), tested)
            out.start_block(tested)
        out.branch(op("<", op("-", step, schedule.last_stage), count), yes=top)
        for variable, home in schedule.homes:
            out.assign(variable, home)
        out.start_block(out.label(), jump_to=self.done)

    def period(self, schedule: Schedule) -> int:
        """Return the number of copies that leaves no moves.

        It is a power of two, so that counting iterations needs no division.
        """
        if edit.size(self.body.values()) > _UNROLLED_SIZE:
            return 1
        return 1 << max(schedule.delay_lines.values(), default=0).bit_length()

    def write_middle(self, out: _Writer, schedule: Schedule, copies: int, done: int) -> None:
        """Write the steady state: a loop over copies of the body without tests.

        The steps that do not fill an iteration are left to the copy with tests.
        """
        op, warm_up = self.op, schedule.warm_up
        iteration, trip_count = self.variable(), self.variable()
        out.assign(trip_count, op("//", op("-", op("max", self.count, warm_up), warm_up), copies))
        out.assign(self.step, op("+", op("*", trip_count, copies), warm_up))
        out.assign(iteration, 0)
        first_rows = {ahead: self.variable() for ahead in range(-schedule.last_stage, copies)}
        for ahead, row in first_rows.items():
            out.assign(row, op("+", self.first, warm_up + ahead))
        out.branch(op("<", iteration, trip_count), no=done)
        top = out.start_block(out.label())
        middle = None
        for copy in range(copies):
            middle = _Step(self, out, schedule, middle)
            for stage in range(schedule.last_stage + 1):
                y = op("+", first_rows[copy - stage], op("*", iteration, copies))
                for task in schedule.tasks_of(stage):
                    middle.write_task(task, y)
        assert middle is not None
        middle.write_shifts()
        out.assign(iteration, op("+", iteration, 1))
        out.branch(op("<", iteration, trip_count), yes=top)


def _in_delay_line(value: ir.Var, steps: int) -> ir.Var:
    return replace(value, name=f"{value.name}'-{steps}")


class _Step:
    """A step is one copy of the body, with its own variables.

    It reads those of the copy `before`.
    """

    def __init__(
        self, loop: _RowLoop, out: _Writer, schedule: Schedule, before: _Step | None = None
    ) -> None:
        self.loop, self.out, self.schedule, self.before = loop, out, schedule, before
        suffix = f"'{out.label()}"
        self.own_names = {name: name + suffix for name in schedule.locals}

    def delayed(self, value: ir.Var, steps: int) -> ir.Var:
        """Return the variable that holds a value from so many steps ago."""
        if not steps:
            return replace(value, name=self.own_names[value.name])
        return (
            self.before.delayed(value, steps - 1) if self.before else _in_delay_line(value, steps)
        )

    def write_tested(self) -> None:
        """Write each stage under a test of whether it has a row in this step."""
        loop, out, op, schedule = self.loop, self.out, self.loop.op, self.schedule
        for stage in range(schedule.last_stage + 1):
            row, over, done = op("-", loop.step, stage), out.label(), out.label()
            if stage:
                out.branch(op(">=", loop.step, stage), no=done)
            if stage < schedule.last_stage:
                out.branch(op("<", row, loop.count), no=over)
            tasks = schedule.tasks_of(stage)
            for task in tasks:
                self.write_task(task, op("+", loop.first, row))
                self.write_filling(schedule.delayed_from(task), is_first=op("==", loop.step, stage))
            out.start_block(over, jump_to=done)
            for value in (value for task in tasks for value in schedule.delayed_from(task)):
                out.assign(self.delayed(value, 0), self.delayed(value, 1))
            out.start_block(done)
        self.write_shifts()

    def write_filling(self, values: list[ir.Var], is_first: ir.Expr) -> None:
        """Fill the delay lines with the first row's values."""
        if values:
            self.out.branch(is_first, no=(filled := self.out.label()))
            for value in values:
                for steps in range(1, self.schedule.delay_lines[value] + 1):
                    self.out.assign(self.delayed(value, steps), self.delayed(value, 0))
            self.out.start_block(filled)

    def write_shifts(self) -> None:
        for value, length in self.schedule.delay_lines.items():
            for steps in range(length, 0, -1):
                self.out.assign(_in_delay_line(value, steps), self.delayed(value, steps - 1))

    def write_task(self, task: Task, row: ir.Expr) -> None:
        """Write a task for a row, reading the values of other tasks from their delay lines."""
        out, schedule = self.out, self.schedule

        def adapted(block: ir.Block, reads_values: bool) -> ir.Block:
            if reads_values:
                block = block.with_operands(lambda each: algebra.substitute(each, of_this_row))
            return _in_row(edit.renamed(block, self.own_names), row)

        def of_this_row(value: ir.Var) -> ir.Var:
            steps = schedule.delay(task, value.name)
            return self.delayed(value, steps) if steps else value

        def write(statements: tuple[ir.Statement, ...], reads_values: bool) -> None:
            block = ir.Block(statements, ir.Exit(span=self.loop.span))
            out.statements += adapted(block, reads_values).statements

        write(task.opening, reads_values=True)
        if task.blocks:
            after = out.label()
            blocks = {number: adapted(block, False) for number, block in task.blocks.items()}
            copy, _ = edit.renumbered(self.loop.function, blocks, {ir.END: after})
            out.start_block(after, jump_to=next(iter(copy)))
            out.blocks |= copy
        write(task.closing, reads_values=False)
