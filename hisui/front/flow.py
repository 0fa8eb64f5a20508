"""Branches and loops. Where paths join, what is known about a grid must hold on all of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.evaluator import Evaluator
from hisui.front.values import Grid, Numbers, Symbol, Unset, Value, common_type, describe
from hisui.ir import statements as s
from hisui.ir.exprs import HEIGHT, extent
from vsoc.support.diagnostics import Span

_Grids = dict[Symbol, Grid | Unset]


class ControlFlow:
    """Lowers if, while and break, and the bodies of all loops."""

    def __init__(self, evaluator: Evaluator, statements: Callable[[syntax.Block], None]) -> None:
        """`statements` lowers those of a block, in the present scope."""
        self.evaluator, self.context, self._statements = evaluator, evaluator.context, statements
        self._loops: list[_Grids] = []
        """For each open loop, the grids as its iterations start with them."""

    # ---- Branches ----

    def branch(self, node: syntax.If) -> None:
        """Lower an if. A variable that both arms declare outlives it."""
        context, condition = self.context, self.evaluator.condition(node.condition)
        if condition.is_const:
            if condition.equals(0):
                self._constant_branch(node.otherwise, skipped=node.then)
            else:
                self._constant_branch(node.then, skipped=node.otherwise)
            return
        before = {symbol: symbol.value for symbol in context.visible()}
        bodies, scopes, states = [], [], []
        for arm in (node.then, node.otherwise):
            for symbol, value in before.items():
                if not (isinstance(value, Unset) and symbol in context.calls[-1].lists):
                    symbol.value = value
            with context.capture() as body, context.scope() as scope:
                self._statements(arm)
            bodies.append(body)
            scopes.append(scope)
            states.append({symbol: symbol.value for symbol in before})
        joined: dict[Symbol, Value] = {}
        for symbol in before:
            first, second = states[0][symbol], states[1][symbol]
            if first is not second and not (
                isinstance(first, Unset) and symbol in context.calls[-1].lists
            ):
                joined[symbol] = self._join(symbol.name, [first, second], bodies, node.span)
        for name in [name for name in scopes[0] if name in scopes[1] and not context.find(name)]:
            value = self._join(name, [scope[name].value for scope in scopes], bodies, node.span)
            joined[context.declare(Symbol(name, value, context.depth))] = value
        context.out.append(s.If(condition, *map(tuple, bodies)))
        for symbol, value in joined.items():
            symbol.value = value

    def _constant_branch(self, taken: syntax.Block, skipped: syntax.Block) -> None:
        """Lower one arm. The other is not checked, as it may be meant for other arguments."""
        context = self.context
        with context.scope() as scope:
            self._statements(taken)
        for name, symbol in scope.items():
            if name in skipped.uses.changed and not context.find(name):
                context.declare(symbol)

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
            result = replace(result, is_border_set=first.is_border_set or second.is_border_set)
            if first.sizes == second.sizes:
                return result
            with self.context.capture() as measuring:
                result = self.context.with_current_size(result)
            for body in bodies:
                body += measuring
            return result
        kinds = (each.port() if isinstance(each, Grid) else describe(each) for each in values)
        problem = "'{}' differs in kind or border between the arms: {} and {}".format(name, *kinds)
        raise SourceError(problem, span)

    # ---- Loops ----

    def while_loop(self, node: syntax.While) -> None:
        def leave_unless_it_holds() -> None:
            holds = self.evaluator.condition(node.condition)
            self.context.out.append(s.If(~holds, (s.Break(),)))

        body = self.loop_body(node.body, leave_unless_it_holds, may_break=True)
        self.context.out.append(s.Loop(body))
        self.after_loop(node.body)

    def leave_loop(self, node: syntax.Break) -> None:
        """Lower a break."""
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
            grids = self._invalidate(block)
            activation = context.calls[-1]
            outer, activation.may_break = activation.may_break, may_break
            self._loops.append(grids)
            start()
            self._statements(block)
            for symbol, grid in self._restore_buffers(self._loops.pop(), block.span).items():
                symbol.value = grid
            activation.may_break = outer
        for symbol, value in grids.items():
            if isinstance(value, Unset) and symbol not in activation.lists:
                symbol.value = value  # the loop may not run at all
        return tuple(body)

    def after_loop(self, block: syntax.Block) -> None:
        """Call this once the loop has been added, as its body may have changed any grid."""
        self._invalidate(block)

    def _invalidate(self, block: syntax.Block) -> _Grids:
        """Drop what is known about the grids that the block may change, and return all grids."""
        context, uses = self.context, block.uses
        grids: _Grids = {}
        for symbol in context.visible():
            value = symbol.value
            if isinstance(value, Grid) and not symbol.is_constant:
                if symbol.name in uses.replaced and symbol.depth == context.depth:
                    value = context.with_current_size(value)
                elif symbol.name in uses.changed and value.rank:
                    height = (
                        extent(value.buffer, HEIGHT)
                        if symbol.name in uses.appended
                        else value.height
                    )
                    value = replace(value, table=None, height=height)
                elif context.block is None:
                    value = replace(value, is_zero=False)
                symbol.value = value
            if isinstance(value, Grid | Unset):
                grids[symbol] = value
        return grids

    def _restore_buffers(self, grids: _Grids, span: Span) -> dict[Symbol, Grid]:
        """Move each grid back to the buffer that it had at the loop's start, and return those."""
        moved = {}
        for symbol, old in grids.items():
            new = symbol.value
            if isinstance(old, Grid) and isinstance(new, Grid):
                if not old.is_like(new):
                    problem = (
                        f"'{symbol.name}' changes its type or border in this loop: "
                        f"{old.port()} to {new.port()}"
                    )
                    raise SourceError(problem, span, hint="set both before the loop")
                if new.buffer != old.buffer:
                    self.context.out.append(s.Share(old.buffer, new.buffer))
                    moved[symbol] = replace(new, buffer=old.buffer)
        return moved
