"""Chooses the widths of exact integers, with tests of run-time values where those allow 32 bits.

A stage may need 64 bits only because a size, an argument or an earlier result could be huge. Such a
value is then tested before the stage, against the loosest limit that keeps the arithmetic short.
If a test fails, the caller runs the function's next *attempt*, which assumes less and is compiled
only then. It assumes remove_dead_code.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hisui.analysis.value_ranges import Assumed, Range, ValueRanges
from hisui.analysis.widths import Widths, is_blockwise, large_terms
from hisui.errors import GUARD_FAILED
from hisui.ir import statements as s
from hisui.ir.exprs import (
    MAX_EXTENT,
    TRUE,
    Expr,
    Name,
    const,
    names_in,
    postorder,
    read,
    var,
    with_args,
)
from hisui.ir.ops import Border, Op
from hisui.ir.rename import Namer, plain_name
from hisui.ir.types import BOOL, I32, INT
from hisui.passes.integers import apply_widths, has_open_widths, separate_reductions
from hisui.passes.liveness import remove_dead_code

_LOOSEST = 28
"""Limits are powers of two up to this one, which leaves room for a few sums in later stages."""
_TIGHTEST_NUMBER = (10, 24)
_TIGHTEST_SIZE = (15, 24)
"""By attempt, the smallest limits that most calls are expected to keep. The last has no tests."""
ATTEMPTS = len(_TIGHTEST_SIZE) + 1
_TIGHTEST_COUNT = 8
_MAX_TESTED_ELEMENTS = 4096
_MAX_SEARCHES = 6
"""With more values than this, all get one limit."""


class _Subject(NamedTuple):
    """Values that share a limit: one that all units agree on, or the reads of a small array."""

    nodes: tuple[Expr, ...]
    tightest: int
    is_count: bool = False
    """Whether it is the count of a shift. Its limit is then the exponent itself."""

    def within(self, exponent: int) -> Iterator[tuple[Expr, Range]]:
        exponent = max(exponent, self.tightest)
        for node in self.nodes:
            limit = (0, exponent) if self.is_count else (-(1 << exponent), 1 << exponent)
            yield node, Range(*limit, node.type) & Range.of(node)


def choose_widths(function: s.Function) -> s.Function:
    """Return the function with I32 or I64 for each INT, and with the guards that this needs."""
    if not has_open_widths(function):
        return function
    function = separate_reductions(function)
    stages = [each for each in s.walk(function.body) if isinstance(each, s.Stage)]
    assumed: dict[s.Stage, Assumed] = {}
    ranges = ValueRanges.of_function(function)
    for _ in range(2 if function.attempt < ATTEMPTS - 1 else 0):  # a stage may gain from another
        chosen = {each: _assumptions(each, ranges, function.attempt) for each in stages}
        stages = [each for each in stages if not chosen[each].is_final]
        if all(assumed.get(stage, {}) == it.assumed for stage, it in chosen.items()):
            break
        assumed |= {stage: it.assumed for stage, it in chosen.items()}
        ranges = ValueRanges.of_function(function, assumed)
    fresh = Namer("g")
    guards: dict[s.Statement, s.Body] = {
        stage: tuple(_guards(stage, values, ranges, fresh)) for stage, values in assumed.items()
    }
    return remove_dead_code(apply_widths(function, ranges, guards))


# ---- What to assume ----


class _Choice(NamedTuple):
    assumed: Assumed
    is_final: bool
    """Whether nothing is left to gain."""


def _assumptions(stage: s.Stage, ranges: ValueRanges, attempt: int) -> _Choice:
    """Find the loosest limits under which a stage is as short as under the tightest."""
    plain = ranges.of_stage(stage, {})
    if not (unassumed := _cost(stage, plain)):
        return _Choice({}, is_final=True)

    def assumed(limits: dict[_Subject, int]) -> Assumed:
        return dict(pair for each, exponent in limits.items() for pair in each.within(exponent))

    def cost(limits: dict[_Subject, int]) -> int:
        return _cost(stage, ranges.of_stage(stage, assumed(limits)))

    def loosened(limits: dict[_Subject, int], subjects: Sequence[_Subject]) -> dict[_Subject, int]:
        low, high = min(limits[each] for each in subjects), _LOOSEST
        middle = high
        while low < high:
            if cost(limits | dict.fromkeys(subjects, middle)) <= least:
                low = middle
            else:
                high = middle - 1
            middle = (low + high + 1) // 2
        return limits | dict.fromkeys(subjects, low)

    limits = dict.fromkeys(_subjects(stage, plain, attempt), 0)
    if not limits or (least := cost(limits)) >= unassumed:
        return _Choice({}, is_final=False)
    for subject in list(limits)[: _MAX_SEARCHES**2]:
        others = {each: 0 for each in limits if each is not subject}
        limits = others if others and cost(others) <= least else limits
    limits = loosened(limits, list(limits))
    for subject in list(limits) if 1 < len(limits) <= _MAX_SEARCHES else ():
        limits = loosened(limits, [subject])
    return _Choice(assumed(limits), is_final=not least)


def _cost(stage: s.Stage, ranges: ValueRanges) -> int:
    """Count a unit's checks, its 64-bit operations, and the sums that need 64-bit lanes."""
    reduced = {name for name in stage.carried if isinstance(name, Expr)}
    tallies = [name for name in stage.carried if name.type is INT and name not in reduced]
    widths = Widths(stage.body, ranges, reduced)
    changing = s.changing_in(stage)
    total = sum(not ranges.variables.get(each, Range.of(each)).fits(I32) for each in tallies)
    for statement, long_nodes in widths.long_nodes.items():
        known = ranges.nodes[statement]
        exact = [node for node in known if node.type is INT]
        total += isinstance(statement, s.Check) and bool(exact)
        total += sum(not is_blockwise(known[term]) for term in large_terms(known, reduced))
        large = {node for node in exact if not known[node].fits(I32)}
        uses = (e for e in known if e.type is not INT and not large.isdisjoint(e.args))
        costly = long_nodes.union(e for e in uses if e.op is not Op.CAST or e.type.bytes > 4)
        if costly:
            varying, running = (_depending_on(names, statement) for names in (changing, reduced))
            total += sum(bool(node.args) for node in costly & varying - running)
    return total


def _depending_on(names: set[Name] | set[Expr], statement: s.Statement) -> set[Expr]:
    """Return those of a statement's nodes that mention any of these names."""
    found: set[Expr] = set()
    for node in postorder(statement.exprs()):
        is_own = node in names or getattr(node, "buffer", None) in names
        if is_own or not found.isdisjoint(node.args):
            found.add(node)
    return found


def _subjects(stage: s.Stage, ranges: ValueRanges, attempt: int) -> list[_Subject]:
    """Return all that can be tested before a stage and is not known to be small."""
    number, size = _TIGHTEST_NUMBER[attempt], _TIGHTEST_SIZE[attempt]
    is_list = all(stop.equals(1) for stop in stage.stops[1:])
    subjects = {e: _Subject((e,), _TIGHTEST_SIZE[-1] if is_list else size) for e in stage.bounds}
    known = dict(ranges.nodes[stage])
    arrays: dict[Name, list[Expr]] = {}
    changing = s.changing_in(stage)
    for statement in stage.descendants:
        nodes, varying = ranges.nodes[statement], _depending_on(changing, statement)
        counts = (node.args[1] for node in varying if node.op is Op.SHL and node.type is INT)
        counts_and_parts = set(postorder(counts))
        for node in (*statement.exprs(), *(arg for e in nodes if e in varying for arg in e.args)):
            while node.op is Op.CAST and node.type is INT and node.args[0].type is I32:
                node = node.args[0]
            if node not in varying and node not in subjects:
                known[node] = nodes[node]
                is_size = (node.low, node.high) == (0, MAX_EXTENT)
                subjects[node] = _Subject((node,), size if is_size else number)
                if node in counts_and_parts and not attempt:
                    subjects[node] = _Subject((node,), _TIGHTEST_COUNT, is_count=True)
            elif not is_list and _is_from_small_table(node, nodes) and node.buffer not in changing:
                known[node] = nodes[node]
                arrays.setdefault(node.buffer, []).append(node)
    tables = (_Subject(tuple(dict.fromkeys(reads)), number) for reads in arrays.values())
    return [
        each
        for each in (*subjects.values(), *tables)
        if any(
            node.type is not BOOL and not node.is_const and known[node] & limit != known[node]
            for node, limit in each.within(0)
        )
    ]


def _is_from_small_table(node: Expr, known: dict[Expr, Range]) -> bool:
    """Tell whether a node reads an integer from so few places that all can be tested."""
    if node.op is not Op.READ or node.type.is_real or not all(e.is_const for e in node.outside):
        return False
    count = math.prod(known[index].high - known[index].low + 1 for index in node.indices)
    return bool(count <= _MAX_TESTED_ELEMENTS)


# ---- The tests ----


def _guards(
    stage: s.Stage, assumed: Assumed, ranges: ValueRanges, fresh: Namer
) -> Iterator[s.Statement]:
    """Yield the tests of a stage's assumptions, without those that earlier ones imply."""
    assert stage.span is not None
    changing = s.changing_in(stage)
    for node, limit in assumed.items():
        loops: list[tuple[Expr, Expr, Expr]] = []
        value = node
        if not changing.isdisjoint(names_in([node])):
            uses = [known for e in stage.descendants if node in (known := ranges.nodes[e])]
            for index in node.indices:
                low, high = min(e[index].low for e in uses), max(e[index].high for e in uses)
                counter = fresh.variable(var("at_", I32), (low, high))
                loops.append((counter, const(low), const(high) + 1))
            value = with_args(node, (*(each[0] for each in loops), *node.outside))
            if node.border is Border.INSIDE and not node.content:  # the ranges may reach further
                value = read(node.buffer, value.indices, node.channel, Border.CLAMP)
        holds = (value >= limit.low) & (value <= limit.high)
        if holds is TRUE:
            continue
        guard = s.Guard(holds, GUARD_FAILED, stage.span, claim=_claim(node, limit))
        statement: s.Statement = guard
        for loop in loops:
            statement = s.For(*loop, (statement,))
        ranges.add_before(stage, statement)
        yield statement


def _claim(node: Expr, limit: Range) -> str:
    """Put an assumption into words, with the user's names."""
    leaves = [
        getattr(e, "buffer", e) for e in postorder([node]) if e.op is Op.VAR or e.op is Op.READ
    ]
    names = ", ".join(dict.fromkeys(f"'{plain_name(each)}'" for each in leaves)) or "a size"
    if node.op is Op.READ:
        names = f"what it reads of '{plain_name(node.buffer)}'"
    elif node.op is not Op.VAR:
        names = f"a value made of {names}"
    return f"{names} lies between {limit.low} and {limit.high}"
