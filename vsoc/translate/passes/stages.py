"""The body of a loop over rows is cut into the stages of a pipeline. rows.py has the idea.

The body becomes a list of tasks, each run once a row: a statement, or a whole `if` or inner loop.
Tasks pass each other values that are assigned only once, so each can be delayed on its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from vsoc.translate import algebra, flow, ir
from vsoc.translate.entries import Entry
from vsoc.translate.errors import TranslationError
from vsoc.translate.passes import edit
from vsoc.translate.passes.hoist import hoist_vertical

_SHIFT = {"above": 1, "below": -1}


@dataclass(eq=False)
class Task:
    """A task runs once a row. Only its opening reads the values of other tasks."""

    opening: tuple[ir.Statement, ...]
    blocks: Mapping[int, ir.Block] = field(default_factory=dict)
    """Any control flow in the task, which ends by going to END."""
    closing: tuple[ir.Statement, ...] = ()
    shift: int = 0
    """How many rows above its own it reads."""
    resources: set[object] = field(default_factory=set)
    """What it uses that one row leaves to the next. All users of a resource share a stage."""
    stage: int = 0

    def steps(self) -> list[ir.Statement | ir.Exit]:
        inner = (step for block in self.blocks.values() for step in block.steps)
        return [*self.opening, *inner, *self.closing]

    @property
    def reads(self) -> set[str]:
        return {name for statement in self.opening for name in statement.reads}

    @property
    def has_effect(self) -> bool:
        return any(
            isinstance(step, ir.Call | ir.Asm)
            or (isinstance(step, ir.Intrinsic) and step.name not in ("keep", "any", "store"))
            for step in self.steps()
        )


class Schedule:
    """A schedule gives each task its stage, and each value the length of its delay line."""

    def __init__(
        self,
        function: ir.Function,
        body: Mapping[int, ir.Block],
        header: int,
        memory_of: Callable[[Entry], Collection[object]],
    ) -> None:
        splitter = _TaskSplitter(function, body, header)
        self.tasks, self.homes, self.carried = splitter.tasks, splitter.homes, splitter.carried
        self._values, self._source = splitter.values, splitter.source
        names = edit.written(function, body) | self._values.keys()
        self.locals = {name for name in names if not ir.is_shared(name)}
        """The variables that mean nothing outside one step."""
        _add_memory(self.tasks, memory_of)
        self._schedule_early()
        self._schedule_late()
        self.last_stage = max(task.stage for task in self.tasks)
        self.delay_lines: dict[ir.Var, int] = {}
        """The length of each value's delay line."""
        for task in self.tasks:
            for name in sorted(task.reads):
                # After the last row, `below` reads what the line has kept of it.
                least = 1 if task.shift < 0 and name in self._values else 0
                if steps := max(self.delay(task, name), least):
                    value = self._values[name]
                    self.delay_lines[value] = max(self.delay_lines.get(value, 0), steps)
        filled = (self._source[value.name].stage + 1 for value in self.delay_lines)
        self.warm_up = max([1, self.last_stage, *filled])
        """The steps before every stage has a row, and every line is filled."""

    def tasks_of(self, stage: int) -> list[Task]:
        return [task for task in self.tasks if task.stage == stage]

    def delayed_from(self, task: Task) -> list[ir.Var]:
        return [value for value in self.delay_lines if self._source[value.name] is task]

    def delay(self, task: Task, name: str) -> int:
        """Return how many steps before a task reads a value it was computed."""
        source = self._source.get(name, task)
        return 0 if source is task else task.stage - source.stage + task.shift

    def _sources(self, task: Task) -> list[Task]:
        found = (self._source.get(name, task) for name in task.reads)
        return [source for source in found if source is not task]

    def _schedule_early(self) -> None:
        """Give each task the earliest possible stage.

        Effects keep their order, and wait for each `below` that is written before them.
        """
        belows = [task for task in self.tasks if task.shift < 0]
        resource_stage: dict[object, int] = defaultdict(int)
        changed = True
        while changed:
            changed, reached = False, 0
            for task in self.tasks:
                stages = [source.stage + max(-task.shift, 0) for source in self._sources(task)]
                stages += [resource_stage[resource] for resource in task.resources]
                stage = max([*stages, reached if task.has_effect else 0])
                if stage > len(belows):
                    raise TranslationError(
                        "this needs the row below, which in turn needs this row's result",
                        belows[-1].opening[0].span,
                        hint="what lasts from row to row (a pe.var, data memory, or a register of "
                        "inline assembler) cannot both feed pe.below() and depend on it",
                    )
                changed |= stage != task.stage or any(
                    resource_stage[p] != stage for p in task.resources
                )
                resource_stage |= dict.fromkeys(task.resources, stage)
                task.stage = stage
                if task.has_effect or task.shift < 0:
                    reached = max(reached, stage)

    def _schedule_late(self) -> None:
        """Move each task that needs only values that are delayed anyway to the stage of its
        readers."""
        delayed = {source for task in self.tasks if task.shift for source in self._sources(task)}
        movable: set[Task] = set()
        readers: dict[Task, list[Task]] = defaultdict(list)
        for task in self.tasks:
            sources = self._sources(task)
            is_free = not (task.has_effect or task.resources or task in delayed)
            if is_free and all(each in delayed or each in movable for each in sources):
                movable.add(task)
            for source in sources:
                readers[source].append(task)
        for task in reversed(self.tasks):
            if task in movable:
                task.stage = min((reader.stage for reader in readers[task]), default=task.stage)


def resources_written(step: ir.Statement | ir.Exit) -> Collection[object]:
    """Return the memory and the registers that a step may change, apart from variables."""
    if isinstance(step, ir.Asm):
        pixel = range(sum(each.type.bytes for each in step.shared))
        registers = step.registers.difference(pixel)
        return [*registers, "data memory"] if step.uses_memory else registers
    return [step.subject] if isinstance(step, ir.Intrinsic) and step.name == "store" else []


def _add_memory(tasks: list[Task], memory_of: Callable[[Entry], Collection[object]]) -> None:
    """Give each task as resources the memory that it uses and that some task changes."""
    changed: set[object] = set()
    used: dict[Task, set[object]] = defaultdict(set)
    for task in tasks:
        for step in task.steps():
            loads = (load for each in step.operands for load in ir.operations(each, ("load",)))
            used[task].update(load.subject for load in loads)
            stored = (
                memory_of(step.callee) if isinstance(step, ir.Call) else resources_written(step)
            )
            used[task].update(stored)
            changed.update(stored)
    for task in tasks:
        task.resources |= used[task] & changed


class _TaskSplitter:
    """This splits a body into tasks that pass each other values in single-assignment form."""

    def __init__(self, function: ir.Function, body: Mapping[int, ir.Block], header: int) -> None:
        self.function, self.body = function, body
        self.tasks: list[Task] = []
        self.values: dict[str, ir.Var] = {}
        self.source: dict[str, Task] = {}
        self.current: dict[str, ir.Expr] = {}
        """What each variable of the body holds by now: a value, or something as cheap."""
        self.shifted: dict[str, tuple[ir.Var, int]] = {}
        """For a value from `above` or `below`: of which, and from how many rows above."""
        self.variables = edit.variables(function)
        self.live = edit.liveness(function)
        latch = self.checked_latch()
        assigned, span = edit.written(function, body), body[latch].exit.span
        lasting = assigned & (self.live[header] | self.live[body[latch].exit.targets[1]])
        self.homes = [
            (variable, function.new_variable(variable.type, span, _stem(variable)))
            for variable in map(self.variables.__getitem__, sorted(lasting))
        ]
        """The variables that outlast a row, and where they are kept during the loop."""
        self.carried = [pair for pair in self.homes if pair[0].name in self.live[header]]
        for variable, home in self.carried:
            self.current[variable.name] = self.computed(home, _stem(variable))
            self.tasks[-1].resources.add(home)
        self.cut(header, latch)
        for variable, home in self.homes:
            last = ir.assign(home, self.now(variable), span)
            self.tasks.append(Task((last,), resources={home}))

    def checked_latch(self) -> int:
        """Return the block that ends a row, and refuse a loop that a pipeline cannot run."""
        for block in self.body.values():
            stays = block.exit.targets and self.body.keys() >= set(block.exit.targets)
            if block.exit.kind != "next_row" and not stays:
                raise TranslationError(
                    "a loop with pe.above() or pe.below() has several rows under way, and cannot "
                    "be left early",
                    block.exit.span,
                    hint="use `continue`, or fewer rows",
                )
            for statement in block.statements:
                if isinstance(statement, ir.Asm) and statement.leaves:
                    raise TranslationError(
                        "unbalanced inline stack: in a loop with pe.above() or pe.below(), each "
                        "text must leave it as it was",
                        statement.span,
                        hint="take the value with iasm(..., result=True)",
                    )
        latches = [n for n, block in self.body.items() if block.exit.kind == "next_row"]
        if not latches:
            span = next(iter(self.body.values())).exit.span
            raise TranslationError("this row never ends", span, hint="look for an endless loop")
        return latches[0]

    def cut(self, header: int, latch: int) -> None:
        """Walk the blocks that every row passes once, and make a task of each statement and
        structure."""
        graph = flow.subgraph({**self.function.successors(), latch: ()}, self.body)
        dominators = flow.Dominators(graph, header)
        repeated = set().union(*flow.loops(graph, header).values())
        spine = [latch]
        while spine[0] != header:
            spine.insert(0, dominators.parent[spine[0]])
        spine = [number for number in spine if number not in repeated]
        for number, following in zip(spine, [*spine[1:], None], strict=True):
            block = self.body[number]
            for statement in block.statements:
                self.add_statement(statement)
            if following is not None and block.exit.targets != (following,):
                inside = flow.reachable(graph, block.exit.targets, avoiding=following)
                blocks = {number: replace(block, statements=())}
                blocks |= {n: each for n, each in self.body.items() if n in inside}
                self.add_structure(blocks, following)

    # ---- Values ----

    def new_value(self, like: ir.Expr, stem: str) -> ir.Var:
        value = replace(self.function.new_variable(like.type, like.span, stem), known=like.bounds)
        self.values[value.name] = value
        return value

    def add(self, task: Task) -> None:
        self.tasks.append(task)
        for statement in (*task.opening, *task.closing):
            self.source |= dict.fromkeys(statement.writes & self.values.keys(), task)

    def computed(self, expr: ir.Expr, stem: str = "$", shift: int = 0) -> ir.Var:
        value = self.new_value(expr, stem)
        self.add(Task((ir.assign(value, expr),), shift=shift))
        return value

    def now(self, expr: ir.Expr) -> ir.Expr:
        """Return an expression in terms of values.

        Each `above` and `below` in it becomes a task.
        """

        def extracted(node: ir.Expr) -> ir.Expr:
            if not isinstance(node, ir.Apply) or node.operator not in ir.VERTICAL:
                return node
            (operand,) = node.operands
            value = operand if isinstance(operand, ir.Var) else self.computed(operand)
            shift = _SHIFT[str(node.operator)]
            origin, earlier = self.shifted.get(value.name, (value, 0))
            if earlier * shift > 0:  # one longer delay line serves both
                value, shift = origin, earlier + shift
            result = self.computed(replace(value, span=node.span), shift=shift)
            self.shifted[result.name] = value, shift
            return result

        in_values = algebra.substitute(expr, lambda each: self.current.get(each.name, each))
        return algebra.transform(in_values, extracted)

    # ---- Tasks ----

    def add_statement(self, statement: ir.Statement) -> None:
        """Add a task for a statement, unless it only names a value that is cheap to read."""
        statement = ir.with_operands(statement, self.now)
        if isinstance(statement, ir.Assign):
            (variable,), (value,) = statement.results, statement.operands
            inner = value.operands[0] if getattr(value, "operator", "") in ir.HORIZONTAL else value
            is_cheap = not inner.operands and (
                isinstance(inner, ir.Const) or value.type.per_column == variable.type.per_column
            )
            if not is_cheap:
                like = variable if variable.type.per_column else value
                result = replace(self.new_value(like, _stem(variable)), known=value.bounds)
                self.values[result.name] = result
                self.add(Task((ir.assign(result, value, statement.span),)))
            self.current[variable.name] = value if is_cheap else result
        elif getattr(statement, "name", "") != "keep":  # a structure has its own
            opening = (*self.copied_in(each.name for each in statement.shared), statement)
            self.add(Task(opening, closing=self.copied_out(statement.writes)))

    def copied_in(self, names: Iterable[str]) -> tuple[ir.Statement, ...]:
        known = sorted(self.current.keys() & set(names))
        return tuple(ir.assign(self.variables[name], self.current[name]) for name in known)

    def copied_out(self, names: Iterable[str]) -> tuple[ir.Statement, ...]:
        copies = []
        for variable in map(self.variables.__getitem__, sorted(names)):
            self.current[variable.name] = value = self.new_value(variable, _stem(variable))
            copies.append(ir.assign(value, variable))
        return tuple(copies)

    def add_structure(self, blocks: dict[int, ir.Block], following: int) -> None:
        """Add one task for a whole `if` or inner loop, which copies its variables in and out."""
        entry = next(iter(blocks))
        part = replace(self.function, blocks=blocks)
        live = edit.live_at_exit(self.function, entry, self.live)
        assigned = edit.written(part, blocks)
        known = set(self.current)
        blocks = hoist_vertical(blocks, lambda read: self.held(self.now(read)))
        steps = [step for block in blocks.values() for step in block.steps]
        used = assigned.union(*(step.reads for step in steps))
        opening = self.copied_in(used & (live | self.current.keys() - known))
        blocks = {number: block.redirected({following: ir.END}) for number, block in blocks.items()}
        watched = [
            self.variables[n]
            for n in sorted(used & self.live[following])
            if ir.is_neighbour_copy(n)
        ]
        keeps = tuple(ir.Intrinsic((), (each,), "keep", span=each.span) for each in watched)
        closing = self.copied_out(assigned & self.live[following])
        self.add(Task(opening, blocks, keeps + closing))

    def held(self, value: ir.Expr) -> ir.Var:
        """Return a new variable of the body, which has this value now."""
        variable = self.function.new_variable(value.type, value.span)
        self.variables[variable.name], self.current[variable.name] = variable, value
        return replace(variable, known=value.bounds)


def _stem(variable: ir.Var) -> str:
    return ir.source_name(variable.name) or "$"
