"""These passes rotate loops, unroll them, and put them on the ASIP's hardware loop.

A counted loop is recognised by its shape, so a `while` with a counter gains as a `for` does.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from vsoc.translate import algebra, flow, ir
from vsoc.translate.algebra import IntBuilder
from vsoc.translate.errors import MAX_STATEMENTS, too_long
from vsoc.translate.passes import edit
from vsoc.translate.passes.regions import find_regions
from vsoc.translate.types import INT, Bounds

_MAX_ROTATED_TEST_SIZE = 24  # that is worth a second copy
_MAX_COPIES = 64
_UNROLLED_SIZE = {"columns": 480, "asip": 48}


def rotate_loops(function: ir.Function) -> ir.Function:
    """Repeat a loop's first test at its end, which saves a jump in each iteration."""
    for header in edit.loops(function):
        body, blocks = edit.loops(function)[header], dict(function.blocks)
        test = blocks[header]
        inside = [target for target in test.exit.targets if target in body]
        latches = [number for number in body if header in blocks[number].exit.targets]
        if (
            not test.exit.condition
            or len(inside) != 1
            or any(not body.issuperset(blocks[latch].exit.targets) for latch in latches)
            or edit.size([test]) > _MAX_ROTATED_TEST_SIZE
        ):
            continue
        first, last = next(function.numbers), next(function.numbers)
        blocks |= {latch: blocks[latch].redirected({header: last}) for latch in latches}
        blocks[header] = test = test.redirected({inside[0]: first})
        opening = ir.Block((), ir.jump(inside[0], test.exit.span), test.final_depth)
        blocks = edit.inserted(blocks, {last: test}, before=edit.following(blocks, body))
        blocks = edit.inserted(blocks, {first: opening}, before=edit.following(blocks, [header]))
        function = replace(function, blocks=blocks)
    return function


@dataclass(frozen=True)
class _CountedLoop:
    """This loop adds `step` to its counter once an iteration, and then compares it with `bound`."""

    header: int
    body: set[int]
    before: int
    latch: int
    done: int
    counter: ir.Var
    step: int
    comparison: str
    """The comparison that holds if there is another iteration: `<`, `>` or `!=`."""
    bound: ir.Expr
    first: Bounds

    @property
    def trip_count(self) -> int | None:
        """The number of iterations, if that is constant and the counter does not wrap."""
        (first, last), bound = self.first, algebra.constant_of(self.bound)
        if bound is None or first != last:
            return None
        trip_count = max(len(range(first, bound, self.step)), 1)
        end = first + trip_count * self.step
        return trip_count if INT.holds(end) and (self.comparison != "!=" or end == bound) else None


def _counted_loops(function: ir.Function) -> Iterator[_CountedLoop]:
    """Yield the counted loops, inner ones first."""
    bodies = edit.loops(function)
    if not bodies:
        return
    before = flow.predecessors(function.successors())
    dominators = flow.Dominators(function.successors(), function.entry)
    for header, body in reversed(list(bodies.items())):
        latches = [number for number in before[header] if number in body]
        if len(latches) != 1 or len(before[header]) != 2:
            continue
        (latch,), (outside,) = latches, set(before[header]) - body
        end = function.blocks[latch].exit
        test = _test(end, header)
        if test is None or body.issuperset(end.targets):
            continue
        counter, comparison, bound = test
        nested = {n for other, inner in bodies.items() if inner < body for n in inner}
        changes = [
            (number, statement)
            for number in body
            for statement in function.blocks[number].statements
            if counter.name in statement.writes
        ]
        match changes:
            case [(number, ir.Assign(_, (ir.Apply("+", (old, ir.Const(step))),)))] if (
                old == counter
            ):
                once_an_iteration = dominators.dominates(number, latch) and nested.isdisjoint(
                    [number, latch]
                )
            case _:
                continue
        is_invariant = not (bound.traps or bound.reads_memory or bound.type.per_column)
        if (
            once_an_iteration
            and is_invariant
            and bound.reads.isdisjoint(edit.written(function, body))
            and comparison in ("!=", "<" if step > 0 else ">")
        ):
            (done,) = set(end.targets) - body
            first = _first_value(function, counter, outside, before)
            yield _CountedLoop(
                header, body, outside, latch, done, counter, step, comparison, bound, first
            )


def _test(end: ir.Exit, header: int) -> tuple[ir.Var, str, ir.Expr] | None:
    """Return the counter, the comparison and the bound on which an exit goes to the header."""
    match end.condition:
        case ir.Var() as counter:
            name, bound = "!=", ir.Const(0, span=end.span)
        case ir.Apply(str(name), (ir.Var() as counter, other)) if name in ir.COMPARISONS:
            bound = other  # type: ignore[assignment]
        case _:
            return None
    if end.targets[0] != header:
        name = ir.OPPOSITE_COMPARISON[name]
    beyond = 1 if name == "<=" else -1
    if name in ("<=", ">=") and all(INT.holds(each + beyond) for each in bound.bounds):
        return counter, name[0], IntBuilder(end.span)("+", bound, beyond)
    return counter, name, bound


def _first_value(
    function: ir.Function, counter: ir.Var, number: int, before: dict[int, list[int]]
) -> Bounds:
    """Return the bounds of the counter at the end of the block before its loop."""
    while True:
        for statement in reversed(function.blocks[number].statements):
            if counter.name in statement.writes:
                is_assign = isinstance(statement, ir.Assign)
                return statement.operands[0].bounds if is_assign else counter.type.range
        if len(before[number]) != 1:
            return counter.type.range
        (number,) = before[number]


def _early_exits(function: ir.Function, loop: _CountedLoop) -> list[tuple[int, int]]:
    return [
        (number, target)
        for number, block in function.blocks.items()
        if number in loop.body and number != loop.latch
        for target in block.exit.targets
        if target not in loop.body
    ]


# ---- Unrolling ----


def unroll_loop(function: ir.Function, *, only_vertical: bool = False) -> ir.Function | None:
    """Unroll one loop with a constant count, if there is one that gains by it.

    With `only_vertical`, it is one in which each iteration needs delayed rows of its own.
    """
    in_regions = {number for region in find_regions(function) for number in region.blocks}
    for loop in _counted_loops(function):
        trip_count = loop.trip_count
        if trip_count is None or trip_count > _MAX_COPIES:
            continue
        part = _part(function, loop)
        # Columns that leave early wait for the others. Without the loop they would not.
        is_divergent = loop.latch in in_regions
        if (is_divergent and _early_exits(function, loop)) or any(
            block.exit.kind != "plain" for block in part.blocks.values()
        ):
            continue
        if (
            any(part.operations(*ir.VERTICAL))
            if only_vertical
            else _gains(part, loop, is_divergent)
        ):
            return _unrolled(function, loop, trip_count)
    return None


def check_unrolling(function: ir.Function) -> None:
    """Refuse it if it is too long once the constant loops with `above` or `below` are unrolled."""
    lengths = {number: len(block.statements) for number, block in function.blocks.items()}
    for loop in _counted_loops(function):
        trip_count = loop.trip_count or 1
        if trip_count <= _MAX_COPIES and any(_part(function, loop).operations(*ir.VERTICAL)):
            lengths |= {number: lengths[number] * trip_count for number in loop.body}
    if sum(lengths.values()) > MAX_STATEMENTS:
        longest = function.blocks[max(lengths, key=lengths.__getitem__)]
        raise too_long("the loops around pe.above() and pe.below() unrolled", longest.steps[0].span)


def _part(function: ir.Function, loop: _CountedLoop) -> ir.Function:
    return replace(function, blocks={n: b for n, b in function.blocks.items() if n in loop.body})


def _gains(part: ir.Function, loop: _CountedLoop, is_divergent: bool) -> bool:
    """Return whether unrolling pays.

    The hardware loop costs nothing an iteration, but has only the ASIP's counter to offer.
    """
    trip_count = loop.trip_count or 0
    values = (each for step in part.steps() for each in (*step.results, *step.operands))
    where = "columns" if any(value.type.per_column for value in values) else "asip"
    reads = sum(loop.counter.name in step.reads for step in part.steps())
    is_small = trip_count * edit.size(part.blocks.values()) <= _UNROLLED_SIZE[where]
    return trip_count == 1 or (is_small and (is_divergent or reads > 2 or trip_count == 2))


def _unrolled(function: ir.Function, loop: _CountedLoop, trip_count: int) -> ir.Function:
    """Return the function with a loop replaced by a copy of its body for each iteration."""
    iteration = {n: block for n, block in function.blocks.items() if n in loop.body}
    latch = iteration[loop.latch]
    iteration[loop.latch] = replace(latch, exit=ir.jump(loop.header, latch.exit.span))
    live = edit.liveness(function)
    ends = [loop.header, loop.done, *(target for _, target in _early_exits(function, loop))]
    own = edit.written(function, loop.body).difference(*(live[number] for number in ends))
    copies: dict[int, ir.Block] = {}
    following = loop.done
    for _ in range(trip_count):
        suffix = f"'{next(function.numbers)}"
        names = {name: name + suffix for name in own if not ir.is_shared(name)}
        renamed = {number: edit.renamed(block, names) for number, block in iteration.items()}
        copy, numbers = edit.renumbered(function, renamed, {loop.header: following})
        copies, following = copy | copies, numbers[loop.header]
    blocks = edit.inserted(function.blocks, copies, before=loop.header)
    blocks[loop.before] = blocks[loop.before].redirected({loop.header: following})
    return edit.without_unreachable(replace(function, blocks=blocks))


# ---- The hardware loop ----


def use_hardware_loops(
    function: ir.Function, is_recursive: Callable[[ir.Call], bool]
) -> ir.Function:
    """Put counted loops on the hardware loop.

    That takes an entry of the return stack, so it is not done around a recursive call.
    """
    tried: set[int] = set()
    while loop := next((a for a in _counted_loops(function) if a.header not in tried), None):
        tried.add(loop.header)
        in_regions = {number for region in find_regions(function) for number in region.blocks}
        early = _early_exits(function, loop)
        steps = (step for number in loop.body for step in function.blocks[number].statements)
        depths = {function.blocks[target].depth for _, target in [*early, (0, loop.done)]}
        if (
            in_regions.isdisjoint([loop.latch, *(number for number, _ in early)])
            and not loop.counter.type.per_column
            and depths == {function.blocks[loop.header].depth}
            and not any(isinstance(step, ir.Call) and is_recursive(step) for step in steps)
        ):
            is_guarded = loop.before not in in_regions and _is_guarded(function, loop)
            if count := _count(loop, is_guarded):
                function = _on_hardware(function, loop, count, is_guarded, early)
    return function


def _is_guarded(function: ir.Function, loop: _CountedLoop) -> bool:
    """Return whether the block before makes the loop's own test, as the instruction `loop` can."""
    end, last = function.blocks[loop.before].exit, function.blocks[loop.latch].exit
    if end.condition is None or last.condition is None or end.targets != last.targets:
        return False
    start = ir.Const(loop.first[0], span=end.span) if loop.first[0] == loop.first[1] else None
    at_start = algebra.substitute(
        last.condition,
        lambda each: start if start and each == loop.counter else replace(each, known=None),
    )
    return end.condition in (last.condition, at_start)


def _count(loop: _CountedLoop, is_guarded: bool) -> ir.Expr | None:
    """Return the trip count, which is at most 0 for none, or None unless it surely fits a word."""
    op = IntBuilder(loop.counter.span)
    if loop.trip_count is not None and not is_guarded:
        return ir.Const(loop.trip_count, span=op.span) if INT.holds(loop.trip_count) else None
    low, high = loop.first
    first = ir.Const(low, span=op.span) if low == high else replace(loop.counter, known=loop.first)
    # The bound is read at the loop's end, where more may be known of it than before the loop.
    bound = algebra.substitute(loop.bound, lambda each: replace(each, known=None))
    if isinstance(bound, ir.Apply) and bound.operator == "load":
        bound = algebra.make("load", INT, *bound.operands, span=op.span, subject=bound.subject)
    elif isinstance(bound, ir.Apply):
        return None
    far, near = (bound, first) if loop.step > 0 else (first, bound)
    fewest, most = far.bounds[0] - near.bounds[1], far.bounds[1] - near.bounds[0]
    may_wrap = not is_guarded and not all(INT.holds(each + loop.step) for each in loop.first)
    may_miss = loop.comparison == "!=" and fewest < (0 if is_guarded else 1)
    if abs(loop.step) != 1 or most > INT.high or may_wrap or may_miss:
        return None
    count = op("-", far if fewest >= INT.low else op("max", far, near), near)
    return count if is_guarded else op("max", count, 1)


def _on_hardware(
    function: ir.Function,
    loop: _CountedLoop,
    count: ir.Expr,
    is_guarded: bool,
    early: list[tuple[int, int]],
) -> ir.Function:
    """Rewrite a loop's entry, its latch and its early exits as `loop`, `repeat` and `leave`."""
    blocks = dict(function.blocks)
    span, depth = blocks[loop.latch].exit.span, blocks[loop.header].depth
    op = IntBuilder(span)

    # `leave` can go only to the loop's end, so a variable says where to go on from there.
    way = function.new_variable(INT, span)
    elsewhere = list(dict.fromkeys(target for _, target in early if target != loop.done))
    done = loop.done
    after: dict[int, ir.Block] = {}
    for code, target in enumerate(elsewhere, 1):
        test = way if len(elsewhere) == 1 else op("==", way, code)
        choice = ir.Block((), ir.Exit((test,), (target, done), span=span), depth)
        done = next(function.numbers)
        after = {done: choice} | after
    repeat = next(function.numbers)
    closing: dict[int, ir.Block] = {}
    for number, target in early:
        leave, line = next(function.numbers), blocks[number].exit.span
        code = [loop.done, *elsewhere].index(target)
        note = (ir.assign(way, ir.Const(code, span=line)),) if code else ()
        block = ir.Block(note, ir.Exit((), (repeat, done), "leave", span=line), depth)
        blocks[number] = blocks[number].redirected({target: leave})
        blocks = edit.inserted(blocks, {leave: block}, before=edit.following(blocks, [number]))
    blocks[loop.latch] = replace(blocks[loop.latch], exit=ir.jump(repeat, span))
    closing[repeat] = ir.Block((), ir.Exit((), (loop.header, done), "repeat", span=span), depth)
    blocks = edit.inserted(blocks, closing | after, before=edit.following(blocks, loop.body))

    start = next(function.numbers)
    clear = (ir.assign(way, ir.Const(0, span=span)),) if elsewhere else ()
    opening = ir.Block(clear, ir.Exit((count,), (loop.header, done), "loop", span=span), depth)
    outside = blocks[loop.before].redirected({loop.header: start})
    blocks[loop.before] = replace(outside, exit=ir.jump(start, span)) if is_guarded else outside
    blocks = edit.inserted(blocks, {start: opening}, before=loop.header)

    if loop.first[0] == loop.first[1] and abs(loop.step) == 1:
        last = max(count.bounds[1] - 1, 0)
        iteration = ir.Apply("iteration", (), loop.header, INT, (0, last), span=span)
        value = op("+" if loop.step > 0 else "-", loop.first[0], iteration)
        header = blocks[loop.header]
        reset = ir.assign(replace(loop.counter, known=None), value)
        blocks[loop.header] = replace(header, statements=(reset, *header.statements))
    return replace(function, blocks=blocks)
