"""Statements and functions to IR. Calls are inlined, so each is checked for its own arguments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.assignments import Assignments
from hisui.front.blocks import Blocks
from hisui.front.calls import MAX_CALLS, too_many_calls
from hisui.front.context import Activation, Context
from hisui.front.expressions import BORDERS, Expressions
from hisui.front.syntax import Node
from hisui.front.values import (
    DECLARED,
    Box,
    Cell,
    Frames,
    Grid,
    Numbers,
    Unset,
    Value,
    common_type,
    describe,
    number,
    promoted,
)
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Name, cast, const, extent, read
from hisui.ir.types import BY_NAME, I32
from hisui.signature import Port, has_streams
from vsoc.support.diagnostics import Diagnostic, Span, did_you_mean


@dataclass(frozen=True)
class Lowered:
    function: s.Function
    outputs: tuple[Port | None, ...]
    """None where a fragment leaves one as it was, and then the IR function lacks it."""
    streams: tuple[tuple[int, Port], ...]


def lower(module: syntax.Module, function: syntax.Function, ports: Sequence[Port]) -> Lowered:
    """A parameter of type "stream" has no port. An "any" output is whatever has its name."""
    lowering = Lowering(module)
    try:
        return lowering.entry(function, ports)
    except RecursionError:
        raise SourceError(
            "this function and those it calls nest too deeply", function.span
        ) from None


class Lowering:
    def __init__(self, module: syntax.Module) -> None:
        self.context = Context(module)
        self.expressions = Expressions(self.context, self.call)
        self.assignments = Assignments(self.expressions)
        self.blocks = Blocks(self)
        self._calls_made = 0
        self._given: dict[str, Value] = {}
        self._loop_grids: list[dict[Cell, Grid | Unset]] = []

    # ---- Functions ----

    def entry(self, function: syntax.Function, ports: Sequence[Port]) -> Lowered:
        context = self.context
        for node in context.module.constants:
            self.statement(node)
        for cell in context.globals.values():
            cell.is_constant = True
        inputs: list[Name] = []
        remaining = iter(ports)
        arguments = [
            Frames(None)
            if each.type == "stream"
            else self._receive(each.name, next(remaining), inputs, each.span)
            for each in function.inputs
        ]
        outputs: list[Name] = []
        results = self._inline(function, arguments, Node("name", None, (), function.span))
        writes = Counter(name for each in s.walk(context.out) for name in each.writes())
        found = tuple(
            None
            if function.is_fragment and self._is_unchanged(output.name, result, writes)
            else self._send(result, outputs)
            for output, result in zip(function.outputs, results, strict=True)
            if output.type != "stream"
        )
        body = s.Function(function.name, tuple(inputs), tuple(outputs), tuple(context.out))
        return Lowered(body, found, tuple(context.streams))

    def _is_unchanged(self, name: str, result: Value, writes: Counter[Name]) -> bool:
        given = self._given.get(name)
        if isinstance(result, Grid) and isinstance(given, Grid):
            return (
                result.buffer == given.buffer
                and writes[given.buffer] == 1
                and _same_kind(result, given)
            )
        return result is given and isinstance(result, Numbers) and not result.is_variable

    def _receive(self, name: str, port: Port, inputs: list[Name], span: Span) -> Value:
        context, kind = self.context, BY_NAME[port.dtype]
        if port.kind == "number":
            inputs.append(variable := context.variable(name, kind))
            return number(variable)
        buffer = context.buffer(name, kind, port.channels if port.kind == "image" else 1)
        inputs.append(buffer)
        if port.kind == "pixel":
            items = (read(buffer, const(x), ZERO, 0, "clamp") for x in range(port.channels))
            return Numbers(tuple(cast(promoted(kind), item) for item in items), is_pixel=True)
        grid = context.measured(Grid(buffer, ZERO, ZERO, port.rank))
        if port.border == "constant":
            problem = f"the border of '{name}' is a variable, so it must be set in the frame block"
            raise SourceError(problem, span)
        if port.border in BORDERS:
            return replace(grid, border=port.border)
        outside = const(float(port.border) if kind.is_real else int(port.border), kind)
        return replace(grid, border="constant", outside=outside)

    def _send(self, value: Value, outputs: list[Name]) -> Port | None:
        context = self.context
        if isinstance(value, Grid):
            outputs.append(
                context.share(
                    context.buffer("result", value.buffer.type, value.buffer.channels), value
                ).buffer
            )
            return value.port()
        if not isinstance(value, Numbers):
            return None
        if not value.is_pixel:
            outputs.append(context.new_variables("result", value).items[0])
            return Port("number", value.type.name)
        outputs.append(context.filled("result", [value.items]))
        return Port("pixel", value.type.name, len(value.items))

    def call(self, node: Node, arguments: list[Value]) -> list[Value]:
        context = self.context
        function = context.module.functions.get(node.value)
        if function is None:
            hint = did_you_mean(node.value, context.module.functions)
            raise SourceError(f"unknown function '{node.value}'", node.span, hint=hint)
        self._calls_made += 1
        if self._calls_made > MAX_CALLS:  # the place in `a[F(i)] += 1` is lowered more than once
            raise too_many_calls(node)
        if len(arguments) != len(function.inputs):
            problem = (
                f"'{function.name}' takes {len(function.inputs)} input(s), not {len(arguments)}"
            )
            raise SourceError(
                problem, node.span, notes=[Diagnostic("it is defined here", function.span)]
            )
        if has_streams(function.inputs + function.outputs):
            raise SourceError("a stream function is called only at the top of another", node.span)
        try:
            return self._inline(function, arguments, node)
        except SourceError as error:
            (found,) = error.diagnostics
            if found.span == node.span:
                raise
            notes = (*found.notes, Diagnostic(f"in this call of '{function.name}'", node.span))
            raise SourceError([replace(found, notes=notes)]) from None

    def _inline(self, function: syntax.Function, arguments: list[Value], site: Node) -> list[Value]:
        context, own = self.context, dict[str, Cell]()
        activation = Activation(syntax.changes(function.body), [context.globals, own])
        context.calls.append(activation)
        for parameter, value in zip(function.inputs, arguments, strict=True):
            declared = None if parameter.type == "any" else parameter.type
            value = self._private(value, site) if isinstance(value, Box) else value
            self.assignments.bind(parameter.name, value, declared, site, changes=0)
        if function.is_fragment:
            self._given = {name: cell.value for name, cell in own.items()}
        mentioned = syntax.names(function.body)
        first_image = next((each.name for each in function.inputs if each.type == "image"), None)
        slots = [each.name for each in function.outputs if each.type == "stream"]
        for output in function.outputs:
            if output.type == "stream":
                own[output.name] = Cell(output.name, Frames(slots.index(output.name)), 0)
            elif output.name in own or output.type == "any":
                continue
            elif output.type in DECLARED:
                zero = context.new_variables(output.name, number(const(0, DECLARED[output.type])))
                own[output.name] = Cell(output.name, zero, context.depth)
            elif output.type == "image" and first_image and output.name not in mentioned:
                own[output.name] = own[first_image]
            else:
                own[output.name] = Cell(output.name, Unset(output.type), context.depth)
        with context.capture() as body:
            self.statements(function.body)
        context.out += [*activation.start, *body]
        for name in syntax.appended(function.body) if not function.is_fragment else ():
            if name in own and own[name].value == Unset("array"):  # a constant rules its emit() out
                buffer = context.buffer(name, I32)
                context.out.append(s.Allocate(buffer, ZERO, ZERO, zero=True))
                own[name].value = Grid(buffer, ZERO, ZERO, rank=2)
        results = [
            own[each.name].value if each.name in own else Unset("any") for each in function.outputs
        ]
        for output, result in zip(function.outputs, results, strict=True):
            if isinstance(result, Unset) and output.type != "any" and not function.is_fragment:
                raise SourceError(
                    f"the output '{output.name}' is not given a value on every path", output.span
                )
        context.calls.pop()
        return results

    def _private(self, box: Box, site: Node) -> Box:
        """A callee's box is over its own copy of the image; within a block, it is read-only."""
        if self.context.block:
            return replace(box, tile=None)
        return replace(box, image=self.assignments.bind(" boxed", box.image.value, None, site))

    # ---- Statements ----

    def statements(self, nodes: Sequence[Node]) -> None:
        for node in nodes:
            self.statement(node)

    def statement(self, node: Node) -> None:
        context = self.context
        match node.kind:
            case "assign":
                self.assignments.run(node)
            case "call":
                results, targets = self._chain(node), node.parts[1].parts
                if len(results) != len(targets):
                    problem = f"'{node.value}' has {len(results)} output(s), not {len(targets)}"
                    raise SourceError(problem, node.span)
                for target, result in zip(targets, results, strict=True):
                    self.assignments.store(target, result)
            case "do" if node.parts[0].value == "emit":
                self.assignments.emit(node.parts[0])
            case "do":
                found = describe(self.expressions.value(node.parts[0]))
                raise SourceError(f"this gives {found}, which is not used", node.span)
            case "block":
                with context.scope():
                    self.statements(node.parts)
            case "if":
                self._branch(node)
            case "while":
                body = self.loop_body(
                    node.parts[1], lambda: self._leave_unless(node.parts[0]), True
                )
                context.out.append(s.Loop(body))
                self.after_loop(node.parts[1])
            case "break":
                if not context.calls[-1].may_break:
                    raise SourceError("break leaves only a while, range or array block", node.span)
                self._check_unchanged(self._loop_grids[-1], node)
                context.out.append(s.Break())
            case _:
                self.blocks.run(node)

    def _leave_unless(self, condition: Node) -> None:
        holds = self.expressions.condition(condition)
        self.context.out.append(s.If(~holds, (s.Break(),)))

    def _chain(self, node: Node) -> list[Value]:
        arguments: list[Value] = []
        for part in node.parts[0].parts:
            arguments += (
                self._chain(part) if part.kind == "call" else [self.expressions.value(part)]
            )
        return self.call(node, arguments)

    # ---- Where paths join, what is known about images and arrays must hold on all of them ----

    def _branch(self, node: Node) -> None:
        context, condition = self.context, self.expressions.condition(node.parts[0])
        if condition.is_const:
            self._decided(node.parts[2 - condition.data], node.parts[1 + condition.data])
            return
        before = {cell: cell.value for cell in context.visible()}
        bodies, scopes, states = [], [], []
        for arm in node.parts[1:]:
            for cell, value in before.items():
                if not (isinstance(value, Unset) and cell in context.calls[-1].lists):
                    cell.value = value
            with context.capture() as body, context.scope() as scope:
                self.statements(arm.parts)
            bodies.append(body)
            scopes.append(scope)
            states.append({cell: cell.value for cell in before})
        joined: dict[Cell, Value] = {}
        for cell in before:
            first, second = states[0][cell], states[1][cell]
            if first is not second and not (
                isinstance(first, Unset) and cell in context.calls[-1].lists
            ):
                joined[cell] = self._join(cell.name, [first, second], bodies, node)
        for name in [name for name in scopes[0] if name in scopes[1] and not context.find(name)]:
            value = self._join(name, [scope[name].value for scope in scopes], bodies, node)
            joined[context.declare(Cell(name, value, context.depth))] = value
        context.out.append(s.If(condition, *map(tuple, bodies)))
        for cell, value in joined.items():
            cell.value = value

    def _decided(self, taken: Node, skipped: Node) -> None:
        """The arm that a constant rules out is not checked, as it may be for other arguments."""
        context = self.context
        with context.scope() as scope:
            self.statements(taken.parts)
        for name in scope.keys() & syntax.changes([skipped]).keys():
            if not context.find(name):
                context.declare(scope[name])

    def _join(
        self, name: str, values: list[Value], bodies: list[list[s.Statement]], node: Node
    ) -> Value:
        first, second = values
        if isinstance(first, Unset) or isinstance(second, Unset):
            return first if isinstance(first, Unset) else second
        if isinstance(first, Numbers) and isinstance(second, Numbers):
            pair, count = (first, second), max(len(first.items), len(second.items))
            if all(len(each.items) == count or not each.is_pixel for each in pair):
                kind = first.type if first.type is second.type else common_type(first, second)
                targets = tuple(self.context.variable(name, kind) for _ in range(count))
                for value, body in zip(pair, bodies, strict=True):
                    body += map(
                        s.Assign, targets, value.as_type(kind) * (count // len(value.items))
                    )
                return Numbers(targets, first.is_pixel or second.is_pixel, is_variable=True)
        if isinstance(first, Grid) and isinstance(second, Grid) and _same_kind(first, second):
            if second.buffer != first.buffer:
                bodies[1].append(s.Share(first.buffer, second.buffer))
            result = replace(first, is_zero=first.is_zero and second.is_zero, table=None)
            if (first.width, first.height) == (second.width, second.height):
                return result
            with self.context.capture() as measuring:
                result = self.context.measured(result)
            for body in bodies:
                body += measuring
            return result
        kinds = (each.port() if isinstance(each, Grid) else describe(each) for each in values)
        problem = "'{}' differs in kind or border between the arms: {} and {}".format(name, *kinds)
        raise SourceError(problem, node.span)

    def loop_body(self, block: Node, start: Callable[[], object], may_break: bool) -> s.Body:
        context = self.context
        with context.capture() as body, context.scope():
            grids = self._forget(block)
            activation = context.calls[-1]
            outer, activation.may_break = activation.may_break, may_break
            self._loop_grids.append(grids)
            start()
            self.statements(block.parts)
            self._check_unchanged(self._loop_grids.pop(), block)
            activation.may_break = outer
        for cell, value in grids.items():
            if isinstance(value, Unset) and cell not in activation.lists:
                cell.value = value  # the loop may not run at all
        return tuple(body)

    def after_loop(self, block: Node) -> None:
        self._forget(block)

    def _forget(self, block: Node) -> dict[Cell, Grid | Unset]:
        """Drop what is known about the grids that the block may change, and return all grids."""
        context = self.context
        replaced = syntax.replaced(block.parts)
        changed, grids = syntax.changes(block.parts), {}
        for cell in context.visible():
            value = cell.value
            if isinstance(value, Grid) and not cell.is_constant:
                if cell.name in replaced and cell.depth == context.depth:
                    value = context.measured(value)
                elif cell.name in changed and value.rank:
                    height = (
                        extent(value.buffer, "height")
                        if cell.name in syntax.appended(block.parts)
                        else value.height
                    )
                    value = replace(value, table=None, height=height)
                elif context.block is None:
                    value = replace(value, is_zero=False)
                cell.value = value
            if isinstance(value, Grid | Unset):
                grids[cell] = value
        return grids

    def _check_unchanged(self, grids: dict[Cell, Grid | Unset], node: Node) -> None:
        for cell, old in grids.items():
            new = cell.value
            if isinstance(old, Grid) and isinstance(new, Grid):
                if not _same_kind(old, new):
                    problem = (
                        f"'{cell.name}' changes its type or border in this loop: "
                        f"{old.port()} to {new.port()}"
                    )
                    raise SourceError(problem, node.span, hint="set both before the loop")
                if new.buffer != old.buffer:
                    self.context.out.append(s.Share(old.buffer, new.buffer))
                    cell.value = replace(new, buffer=old.buffer) if node.kind != "break" else new


def _same_kind(a: Grid, b: Grid) -> bool:
    return a.port() == b.port() and a.outside is b.outside
