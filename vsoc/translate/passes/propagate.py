"""This pass propagates constants, copies and bounds, and folds the branches that they decide.

It goes once through the blocks, and assumes nothing of what a loop assigns. A jump to a test whose
outcome is known on that path goes straight on.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from vsoc.translate import algebra, ir
from vsoc.translate.passes import edit
from vsoc.translate.passes.regions import divergent_in, find_regions
from vsoc.translate.types import Bounds, hull


class _Fact(NamedTuple):
    bounds: Bounds
    equal: ir.Expr | None = None
    """Something that has the same value, and is as cheap to read."""


_Facts = dict[str, _Fact]


def propagate(function: ir.Function) -> ir.Function:
    return _Propagation(function).run()


class _Propagation:
    def __init__(self, function: ir.Function) -> None:
        self.function = function
        self.loops = edit.loops(function)
        self.live = edit.liveness(function)
        regions = find_regions(function)
        self.in_regions = {number for region in regions for number in region.blocks}
        self.assigned_divergently = edit.written(function, divergent_in(regions))
        self.arriving: dict[int, _Facts] = {function.entry: {}}
        # What a test says of this row, it does not say of the rows above and below.
        self.learns_from_tests = not any(function.operations(*ir.VERTICAL))
        on_hardware = {b.exit.targets[0] for b in function.blocks.values() if b.exit.kind == "loop"}
        self.keeps_branches = bool(on_hardware)  # no loop may lose its `repeat`
        self.innermost = {
            number: header
            for header, body in self.loops.items()
            if header in on_hardware
            for number in body
        }

    def run(self) -> ir.Function:
        blocks = dict(self.function.blocks)
        for number in edit.order(self.function):
            if number in self.arriving:
                blocks[number] = self.block(number, dict(self.arriving[number]))
        return edit.without_unreachable(replace(self.function, blocks=blocks))

    def block(self, number: int, facts: _Facts) -> ir.Block:
        """Rewrite a block with the facts at its start, and pass the facts on to its targets."""
        block = self.function.blocks[number]
        if number in self.loops:
            _forget(facts, edit.written(self.function, self.loops[number]))
        statements, known_now = [], partial(self.value, facts=facts, number=number)
        for old in block.statements:
            statement = ir.with_operands(old, known_now)
            _forget(facts, statement.writes)
            statements.append(statement)
            if isinstance(statement, ir.Assign):
                self.learn(facts, statement.results[0], statement.operands[0])
            else:
                facts |= {result.name: _Fact(result.bounds) for result in statement.results}
        end = ir.with_operands(block.exit, known_now)
        if isinstance(end.condition, ir.Const) and not self.keeps_branches:
            end = ir.jump(end.targets[0 if end.condition.value else 1], end.span)
        targets = []
        for index, target in enumerate(end.targets):
            known = self.tested(facts, end.condition, holds=index == 0)
            if end.kind == "plain" and number not in self.in_regions and not self.keeps_branches:
                target = self.threaded(target, known)
            self.arrive(target, known)
            targets.append(target)
        return ir.Block(tuple(statements), replace(end, targets=tuple(targets)), block.depth)

    def value(self, expr: ir.Expr, facts: _Facts, number: int) -> ir.Expr:
        """Return an expression simplified by the facts."""

        def known(variable: ir.Var) -> ir.Expr:
            if variable.name not in facts:
                return variable
            (low, high), equal = facts[variable.name]
            low, high = max(low, variable.bounds[0]), min(high, variable.bounds[1])
            if low >= high:  # they cross only on a path that is never taken
                return ir.Const(low, span=variable.span)
            is_iteration = isinstance(equal, ir.Apply) and equal.operator == "iteration"
            if isinstance(equal, ir.Apply) and (
                not is_iteration or equal.subject == self.innermost.get(number)
            ):
                return replace(equal, bounds=(low, high), span=variable.span)
            source = equal if isinstance(equal, ir.Var) else variable
            if source is variable and (low, high) == variable.bounds:
                return variable
            return replace(source, known=(low, high), span=variable.span)

        return algebra.substitute(expr, known) if not facts.keys().isdisjoint(expr.reads) else expr

    def learn(self, facts: _Facts, variable: ir.Var, value: ir.Expr) -> None:
        if not ir.is_neighbour_copy(variable.name):
            is_equal = variable.type.per_column == value.type.per_column and self.is_cheap(value)
            is_own = variable.name in value.reads
            facts[variable.name] = _Fact(value.bounds, value if is_equal and not is_own else None)

    def is_cheap(self, value: ir.Expr) -> bool:
        if isinstance(value, ir.Var):
            # While columns are apart, the ASIP changes its integers for paths that this one is not.
            is_steady = value.type.per_column or value.name not in self.assigned_divergently
            return is_steady and not ir.is_neighbour_copy(value.name)
        if isinstance(value, ir.Apply) and value.operator == "load":
            return not value.reads_memory and isinstance(value.operands[0], ir.Const)
        return isinstance(value, ir.Apply) and value.operator == "iteration"

    def tested(self, facts: _Facts, condition: ir.Expr | None, holds: bool) -> _Facts:
        """Return the facts on the side of a branch where its condition holds, or on the other."""
        match condition:
            case ir.Var() as variable:
                name, limit = "!=", (0, 0)
            case ir.Apply(str(name), (ir.Var() as variable, other)) if name in ir.COMPARISONS:
                limit = other.bounds
            case _:
                return facts
        if not self.learns_from_tests or ir.is_neighbour_copy(variable.name):
            return facts
        bounds = _narrowed(variable.bounds, name if holds else ir.OPPOSITE_COMPARISON[name], limit)
        old = facts.get(variable.name)
        return facts | {variable.name: _Fact(bounds, old.equal if old else None)}

    def threaded(self, target: int, facts: _Facts) -> int:
        """Return where a jump leads, past the empty blocks whose tests the facts decide."""
        while target not in self.loops and target not in self.in_regions:
            block = self.function.blocks[target]
            if block.statements or not block.exit.condition:
                break
            outcome = algebra.constant_of(self.value(block.exit.condition, facts, target))
            following = block.exit.targets[0 if outcome else 1]
            if outcome is None or following in self.loops:
                break
            target = following
        return target

    def arrive(self, target: int, facts: _Facts) -> None:
        """Merge the facts of one more edge into those at the start of its target."""
        earlier = self.arriving.get(target)
        if earlier is None:
            self.arriving[target] = {n: facts[n] for n in self.live[target] & facts.keys()}
            return
        self.arriving[target] = {
            name: _Fact(hull(a.bounds, b.bounds), a.equal if a.equal == b.equal else None)
            for name, a in earlier.items()
            if (b := facts.get(name))
        }


def _forget(facts: _Facts, names: frozenset[str] | set[str]) -> None:
    for name in names:
        facts.pop(name, None)
    for name, fact in facts.items():
        if isinstance(fact.equal, ir.Var) and fact.equal.name in names:
            facts[name] = _Fact(fact.bounds)


def _narrowed(bounds: Bounds, comparison: str, limit: Bounds) -> Bounds:
    low, high = bounds
    if comparison in ("<", "<=", "=="):
        high = min(high, limit[1] - (comparison == "<"))
    if comparison in (">", ">=", "=="):
        low = max(low, limit[0] + (comparison == ">"))
    if comparison == "!=" and limit[0] == limit[1]:
        low, high = low + (low == limit[0]), high - (high == limit[0])
    return (low, high) if low <= high else bounds
