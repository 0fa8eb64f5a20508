"""Branches and loops. Where paths join, what is known about a grid must hold on all of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.evaluator import Evaluator
from hisui.front.values import Cell, Grid, Numbers, Unset, Value, common_type, describe
from hisui.ir import statements as s
from hisui.ir.exprs import extent
from vsoc.support.diagnostics import Span

_Grids = dict[Cell, Grid | Unset]


class ControlFlow:
    def __init__(self, lower: Evaluator, statements: Callable[[syntax.Block], None]) -> None:
        """`statements` lowers those of a block, in the present scope."""
        self.lower, self.context, self._statements = lower, lower.context, statements
        self._loops: list[_Grids] = []
        """For each open loop, the grids as its iterations start with them."""

    # ---- Branches ----

    def branch(self, node: syntax.If) -> None:
        context, condition = self.context, self.lower.condition(node.condition)
        if condition.is_const:
            if condition.equals(0):
                self._decided(node.otherwise, skipped=node.then)
            else:
                self._decided(node.then, skipped=node.otherwise)
            return
        before = {cell: cell.value for cell in context.visible()}
        bodies, scopes, states = [], [], []
        for arm in (node.then, node.otherwise):
            for cell, value in before.items():
                if not (isinstance(value, Unset) and cell in context.calls[-1].lists):
                    cell.value = value
            with context.capture() as body, context.scope() as scope:
                self._statements(arm)
            bodies.append(body)
            scopes.append(scope)
            states.append({cell: cell.value for cell in before})
        joined: dict[Cell, Value] = {}
        for cell in before:
            first, second = states[0][cell], states[1][cell]
            if first is not second and not (
                isinstance(first, Unset) and cell in context.calls[-1].lists
            ):
                joined[cell] = self._join(cell.name, [first, second], bodies, node.span)
        for name in [name for name in scopes[0] if name in scopes[1] and not context.find(name)]:
            value = self._join(name, [scope[name].value for scope in scopes], bodies, node.span)
            joined[context.declare(Cell(name, value, context.depth))] = value
        context.out.append(s.If(condition, *map(tuple, bodies)))
        for cell, value in joined.items():
            cell.value = value

    def _decided(self, taken: syntax.Block, skipped: syntax.Block) -> None:
        """Lower one arm. The other is not checked, as it may be meant for other arguments."""
        context = self.context
        with context.scope() as scope:
            self._statements(taken)
        for name, cell in scope.items():
            if name in skipped.uses.changed and not context.find(name):
                context.declare(cell)

    def _join(
        self, name: str, values: list[Value], bodies: list[list[s.Statement]], span: Span
    ) -> Value:
        """Return a variable's value after a branch, and add to the arms what gives it that."""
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
        if isinstance(first, Grid) and isinstance(second, Grid) and first.is_like(second):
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
        raise SourceError(problem, span)

    # ---- Loops ----

    def while_loop(self, node: syntax.While) -> None:
        def leave_unless_it_holds() -> None:
            holds = self.lower.condition(node.condition)
            self.context.out.append(s.If(~holds, (s.Break(),)))

        body = self.loop_body(node.body, leave_unless_it_holds, may_break=True)
        self.context.out.append(s.Loop(body))
        self.after_loop(node.body)

    def leave_loop(self, node: syntax.Break) -> None:
        if not self.context.calls[-1].may_break:
            raise SourceError("break leaves only a while, range or array block", node.span)
        self._restore_buffers(self._loops[-1], node.span)
        self.context.out.append(s.Break())

    def loop_body(
        self, block: syntax.Block, start: Callable[[], object], *, may_break: bool
    ) -> s.Body:
        """Lower the body of any loop. `start` adds what each iteration begins with."""
        context = self.context
        with context.capture() as body, context.scope():
            grids = self._forget(block)
            activation = context.calls[-1]
            outer, activation.may_break = activation.may_break, may_break
            self._loops.append(grids)
            start()
            self._statements(block)
            for cell, grid in self._restore_buffers(self._loops.pop(), block.span).items():
                cell.value = grid
            activation.may_break = outer
        for cell, value in grids.items():
            if isinstance(value, Unset) and cell not in activation.lists:
                cell.value = value  # the loop may not run at all
        return tuple(body)

    def after_loop(self, block: syntax.Block) -> None:
        """Call this once the loop has been added, as its body may have changed any grid."""
        self._forget(block)

    def _forget(self, block: syntax.Block) -> _Grids:
        """Drop what is known about the grids that the block may change, and return all grids."""
        context, uses = self.context, block.uses
        grids: _Grids = {}
        for cell in context.visible():
            value = cell.value
            if isinstance(value, Grid) and not cell.is_constant:
                if cell.name in uses.replaced and cell.depth == context.depth:
                    value = context.measured(value)
                elif cell.name in uses.changed and value.rank:
                    height = (
                        extent(value.buffer, "height")
                        if cell.name in uses.appended
                        else value.height
                    )
                    value = replace(value, table=None, height=height)
                elif context.block is None:
                    value = replace(value, is_zero=False)
                cell.value = value
            if isinstance(value, Grid | Unset):
                grids[cell] = value
        return grids

    def _restore_buffers(self, grids: _Grids, span: Span) -> dict[Cell, Grid]:
        """Move each grid back to the buffer that it had at the loop's start, and return those."""
        moved = {}
        for cell, old in grids.items():
            new = cell.value
            if isinstance(old, Grid) and isinstance(new, Grid):
                if not old.is_like(new):
                    problem = (
                        f"'{cell.name}' changes its type or border in this loop: "
                        f"{old.port()} to {new.port()}"
                    )
                    raise SourceError(problem, span, hint="set both before the loop")
                if new.buffer != old.buffer:
                    self.context.out.append(s.Share(old.buffer, new.buffer))
                    moved[cell] = replace(new, buffer=old.buffer)
        return moved
