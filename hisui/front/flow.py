"""Branches, loops and jumps are lowered here. A loop forgets what its body may change."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from hisui.errors import SourceError
from hisui.front import lists, syntax
from hisui.front.context import OpenLoop
from hisui.front.evaluator import Evaluator
from hisui.front.joins import joined_value, may_join
from hisui.front.jumps import (
    MAX_JUMPS,
    Jump,
    Label,
    Path,
    always_jumps,
    may_jump,
    never_ends,
    without_jumps,
)
from hisui.front.values import (
    Grid,
    ImageList,
    Numbers,
    Symbol,
    Unset,
    Value,
)
from hisui.ir import statements as s
from hisui.ir.exprs import HEIGHT, const, extent
from hisui.ir.types import BOOL
from vsoc.support.diagnostics import Span

_Grids = dict[Symbol, Grid | ImageList | Unset]


class ControlFlow:
    """Lowers if, while and the jumps, and the bodies of all loops."""

    def __init__(self, evaluator: Evaluator, statements: Callable[[syntax.Block], None]) -> None:
        """`statements` lowers those of a block, in the present scope."""
        self.evaluator, self.context, self._statements = evaluator, evaluator.context, statements

    # ---- Branches ----

    def branch(self, node: syntax.If) -> None:
        """Lower an if. A variable outlives it if each arm that goes on declares it."""
        context, condition = self.context, self.evaluator.condition(node.condition)
        if condition.is_const:
            if condition.equals(0):
                self._constant_branch(node.otherwise, skipped=node.then)
            else:
                self._constant_branch(node.then, skipped=node.otherwise)
            return
        before = {symbol: symbol.value for symbol in context.visible()}
        bodies, scopes, states = [], [], []
        for block in (node.then, node.otherwise):
            for symbol, value in before.items():
                if not (isinstance(value, Unset) and symbol in context.calls[-1].emitted):
                    symbol.value = value
            with context.capture() as body, context.scope() as scope:
                self._statements(block)
            bodies.append(body)
            scopes.append(scope)
            states.append({symbol: symbol.value for symbol in before})
        joined: dict[Symbol, Value] = {}
        endings: list[list[s.Statement]] = [[], []]
        going_on = [arm for arm, body in enumerate(bodies) if not always_jumps(body)]
        if len(going_on) < 2:
            (arm,) = going_on or [1]
            joined = {it: _after_jump(states[arm][it], states[1 - arm][it]) for it in before}
            scope = {
                n: it
                for n, it in scopes[arm].items()
                if isinstance(it.value, Numbers | Grid | ImageList)
            }
            states, scopes = [states[arm], states[arm]], [scope, scope]
        for symbol in before:
            first, second = states[0][symbol], states[1][symbol]
            if first is not second and not (
                isinstance(first, Unset) and symbol in context.calls[-1].emitted
            ):
                joined[symbol] = joined_value(
                    context, symbol.name, [first, second], endings, node.span
                )
        for name in [name for name in scopes[0] if name in scopes[1] and not context.find(name)]:
            value = joined_value(
                context, name, [scope[name].value for scope in scopes], endings, node.span
            )
            joined[context.declare(Symbol(name, value, context.depth))] = value
        if any(map(may_jump, bodies)):
            self._start_variables(endings[0])
        for arm in going_on:
            bodies[arm] += endings[arm]
        context.out.append(s.If(condition, *map(tuple, bodies)))
        for symbol, value in joined.items():
            symbol.value = value

    def _constant_branch(self, taken: syntax.Block, skipped: syntax.Block) -> None:
        """Lower one arm. The other is not checked, as it may be meant for other arguments."""
        context = self.context
        with context.scope() as scope:
            self._statements(taken)
        for name, symbol in scope.items():
            if (name in skipped.uses.changed or _ends_in_jump(skipped)) and not context.find(name):
                context.declare(symbol)

    # ---- Loops ----

    def while_loop(self, node: syntax.While) -> None:
        def leave_unless_it_holds() -> None:
            holds = self.evaluator.condition(node.condition)
            self.context.out.append(s.If(~holds, (s.Break(),)))

        body = self.loop_body(node.body, leave_unless_it_holds, may_break=True)
        self.context.out.append(s.Loop(body))
        self.after_loop(node.body)
        if may_jump(body) and never_ends(body):  # only a return leaves it
            self.context.out.append(Jump(self.context.calls[-1].end, []))

    def loop_body(
        self,
        block: syntax.Block,
        start: Callable[[], object],
        *,
        may_break: bool,
        end: Label | None = None,
    ) -> s.Body:
        """Lower the body of any loop. `start` adds what each iteration begins with."""
        context = self.context
        with context.capture() as body, context.scope():
            grids = self._invalidate(block)
            activation = context.calls[-1]
            activation.loops.append(loop := OpenLoop(grids, may_break, end=end))
            start()
            self._statements(block)
            activation.loops.pop()
            if not always_jumps(body):
                for symbol, grid in self._restore_buffers(grids, block.span).items():
                    symbol.value = grid
            else:
                for symbol, value in grids.items():
                    if not isinstance(value, Unset):
                        symbol.value = _after_jump(value, symbol.value)
        for symbol, value in grids.items():
            if isinstance(value, Unset) and symbol not in activation.emitted:
                symbol.value = value  # the loop may not run at all
        return self._without_jumps(body, loop.turn_end)

    def unrolled(self, block: syntax.Block, starts: Iterable[Callable[[], object]]) -> None:
        """Lower a loop's body once for each of `starts`, which add what the turns begin with."""
        context, end = self.context, Label()
        loops, variables = context.calls[-1].loops, context.visible()
        with self._up_to(end, variables, block.span):
            for start in starts:
                loops.append(loop := OpenLoop({}, True, end=end, variables=variables))
                first = len(context.out)
                with self._up_to(loop.turn_end, variables, block.span), context.scope():
                    start()
                    self._statements(block)
                loops.pop()
                if always_jumps(context.out[first:]):
                    break

    def frame_body(self, block: syntax.Block) -> None:
        """Lower what a frame block does for one frame."""
        context = self.context
        loops, variables = context.calls[-1].loops, context.visible()
        loops.append(loop := OpenLoop({}, False, variables=variables))
        with self._up_to(loop.turn_end, variables, block.span), context.scope():
            self._statements(block)
        loops.pop()

    def after_loop(self, block: syntax.Block) -> None:
        """Call this once the loop has been added, as its body may have changed any grid."""
        self._invalidate(block)

    def _invalidate(self, block: syntax.Block) -> _Grids:
        """Drop what is known about the grids that the block may change, and return all grids."""
        context, uses = self.context, block.uses
        grids: _Grids = {}
        items = lists.replaced_items(context, block)
        for symbol in lists.with_items(context, context.visible()):
            value, is_replaced = symbol.value, symbol.name in uses.replaced or symbol in items
            if isinstance(value, Grid) and not symbol.is_constant:
                if is_replaced and symbol.depth == context.depth:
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
            if isinstance(value, Grid | ImageList | Unset):
                grids[symbol] = value
        return grids

    def _restore_buffers(self, grids: _Grids, span: Span) -> dict[Symbol, Grid]:
        """Move each grid back to the buffer that it had at the loop's start, and return those."""
        moved = {}
        for symbol, old in grids.items():
            new = symbol.value
            if isinstance(old, ImageList) and not may_join(old, new):
                problem = f"'{symbol.name}' changes its length in this loop"
                raise SourceError(
                    problem, span, hint="make it before the loop, and assign its items"
                )
            if isinstance(old, Grid) and isinstance(new, Unset):
                raise SourceError(f"'{symbol.name}' loses its value in this loop", span)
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

    # ---- Jumps ----

    def leave_loop(self, node: syntax.Break) -> None:
        """Lower a break."""
        loops = self.context.calls[-1].loops
        if not (loops and loops[-1].may_break):
            hint = "pixels, tiles and frames all have their turn; continue; ends the present one"
            raise SourceError(
                "break leaves only a while, range, array or window block", node.span, hint=hint
            )
        self._restore_buffers(loops[-1].grids, node.span)
        if end := loops[-1].end:
            self.jump(end, [each.value for each in loops[-1].variables], node.span)
        else:
            self.context.out.append(s.Break())

    def leave_turn(self, node: syntax.Continue) -> None:
        """Lower a continue."""
        if not (loops := self.context.calls[-1].loops):
            hint = "return; ends a function"
            raise SourceError("continue stands only in a loop or a block", node.span, hint=hint)
        self._restore_buffers(loops[-1].grids, node.span)
        self.jump(loops[-1].turn_end, [each.value for each in loops[-1].variables], node.span)

    def jump(self, label: Label, values: Sequence[Value], span: Span) -> None:
        """Go on at a label, with these values of the variables that are needed there."""
        if len(label.paths) >= MAX_JUMPS:
            hint = "look the result up in an array, or split the function"
            raise SourceError(f"more than {MAX_JUMPS} jumps go to one place", span, hint=hint)
        label.paths.append(path := Path(values, []))
        self.context.out.append(Jump(label, path.ending))

    def arrive(
        self,
        label: Label,
        body: list[s.Statement],
        variables: Sequence[Symbol],
        span: Span,
    ) -> list[Value]:
        """Add the statements that end at a label, and return the variables' values there."""
        values = [each.value for each in variables]
        if label.paths:
            paths = label.paths if always_jumps(body) else [*label.paths, Path(values, body)]
            values = [
                self._join_paths(each, index, paths, span) for index, each in enumerate(variables)
            ]
            self._start_variables(label.paths[0].ending)
        self.context.out += self._without_jumps(body, label)
        return values

    @contextmanager
    def _up_to(self, label: Label, variables: Sequence[Symbol], span: Span) -> Iterator[None]:
        """Enclose the statements that end at a label, after which the variables go on."""
        with self.context.capture() as body:
            yield
        for symbol, value in zip(variables, self.arrive(label, body, variables, span), strict=True):
            symbol.value = value

    def _join_paths(self, variable: Symbol, index: int, paths: list[Path], span: Span) -> Value:
        """Return a variable's value where the paths meet, and add to each what gives it that."""
        context = self.context
        if variable in context.calls[-1].emitted:  # before its first emit() it is there, and empty
            paths = [each for each in paths if not isinstance(each.values[index], Unset)]
        if not paths:
            return variable.value
        values = [each.values[index] for each in paths]
        if all(each is values[0] for each in values):
            return values[0]
        return joined_value(context, variable.name, values, [each.ending for each in paths], span)

    def _start_variables(self, ending: list[s.Statement]) -> None:
        """Set the variables that a join makes. Behind a flag, they would seem to be carried."""
        for each in ending:
            if isinstance(each, s.Assign):
                self.context.out.append(s.Assign(each.target, const(0, each.target.type)))

    def _without_jumps(self, body: list[s.Statement], label: Label) -> s.Body:
        if not label.paths:
            return tuple(body)
        return without_jumps(body, label, self.context.variable("done", BOOL))


def _ends_in_jump(block: syntax.Block) -> bool:
    return any(isinstance(each, syntax.Return | syntax.Continue) for each in block.statements)


def _after_jump(value: Value, at_jump: Value) -> Value:
    """Return a value without the content that a path which jumped away may have changed."""
    if isinstance(value, Grid) and isinstance(at_jump, Grid) and value is not at_jump:
        table = value.table if value.table is at_jump.table else None
        return replace(value, is_zero=value.is_zero and at_jump.is_zero, table=table)
    return value
