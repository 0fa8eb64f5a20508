"""Several passes share these queries and edits of a function."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from vsoc.translate import flow, ir

Blocks = Mapping[int, ir.Block]


def order(function: ir.Function) -> Sequence[int]:
    return _shape(tuple(function.successors().items()))[0]


def loops(function: ir.Function) -> Mapping[int, set[int]]:
    return _shape(tuple(function.successors().items()))[1]


@lru_cache(maxsize=16)  # most passes leave the graph as it is
def _shape(
    edges: tuple[tuple[int, tuple[int, ...]], ...],
) -> tuple[Sequence[int], Mapping[int, set[int]]]:
    graph, entry = dict(edges), edges[0][0]
    return flow.linear_order(graph, entry), flow.loops(graph, entry)


def written(function: ir.Function, numbers: Iterable[int]) -> set[str]:
    statements = (each for number in numbers for each in function.blocks[number].statements)
    return {name for statement in statements for name in statement.writes}


def size(blocks: Iterable[ir.Block]) -> int:
    """Return roughly the number of instructions that the blocks take."""
    steps = (step for block in blocks for step in block.steps)
    return sum(
        sum(operand.size for operand in step.operands) + getattr(step, "words", 0) for step in steps
    )


def statement_count(function: ir.Function) -> int:
    return sum(len(block.statements) for block in function.blocks.values())


def variables(function: ir.Function) -> dict[str, ir.Var]:
    """Return a function's variables with their types, but without the bounds of any one use."""
    found: dict[str, ir.Var] = {}
    for step in function.steps():
        for expr in (*step.results, *step.shared, *step.operands):
            for part in ir.walk(expr):
                if isinstance(part, ir.Var) and part.name not in found:
                    found[part.name] = replace(part, known=None)
    return found


# ---- Liveness ----


def is_dead(statement: ir.Statement, live: set[str]) -> bool:
    has_no_effect = ir.is_pure(statement) or getattr(statement, "name", "") in ("compare", "any")
    return has_no_effect and live.isdisjoint(statement.writes)


def live_at_exit(function: ir.Function, number: int, at_start: Mapping[int, set[str]]) -> set[str]:
    """Return the variables that are live just before a block's exit reads its operands."""
    end = function.blocks[number].exit
    return live_after(function, number, at_start) | end.reads


def live_after(function: ir.Function, number: int, at_start: Mapping[int, set[str]]) -> set[str]:
    targets = function.blocks[number].exit.targets
    if not targets:
        return {each.name for each in function.outputs}
    return set().union(*(at_start[target] for target in targets))


def liveness(function: ir.Function, *, count_dead: bool = True) -> dict[int, set[str]]:
    """Return the variables that are live at the start of each block.

    Without `count_dead`, what only dead statements read is not.
    """
    at_start: dict[int, set[str]] = {number: set() for number in function.blocks}
    backward, has_loops = order(function)[::-1], bool(loops(function))
    changed = True
    while changed:
        changed = False
        for number in backward:
            live = live_at_exit(function, number, at_start)
            for statement in reversed(function.blocks[number].statements):
                if count_dead or not is_dead(statement, live):
                    live -= statement.writes
                    live |= statement.reads
            changed |= has_loops and live != at_start[number]
            at_start[number] = live
    return at_start


# ---- Copying and inserting ----


def renamed(block: ir.Block, names: Mapping[str, str]) -> ir.Block:
    def variable(old: ir.Var) -> ir.Var:
        return replace(old, name=names[old.name]) if old.name in names else old

    def expression(old: ir.Expr) -> ir.Expr:
        if isinstance(old, ir.Apply) and not names.keys().isdisjoint(old.reads):
            return replace(old, operands=tuple(map(expression, old.operands)))
        return variable(old) if isinstance(old, ir.Var) else old

    statements = tuple(
        replace(
            each,
            results=tuple(map(variable, each.results)),
            operands=tuple(map(expression, each.operands)),
        )
        if not names.keys().isdisjoint(each.reads | each.writes)
        else each
        for each in block.statements
    )
    return ir.Block(statements, ir.with_operands(block.exit, expression), block.depth)


def renumbered(
    function: ir.Function, blocks: Blocks, outside: Mapping[int, int]
) -> tuple[dict[int, ir.Block], dict[int, int]]:
    """Return a copy of the blocks, and the new number of each. `outside` redirects edges first."""
    numbers = {number: next(function.numbers) for number in blocks}
    targets = numbers | dict(outside)
    return {numbers[n]: block.redirected(targets) for n, block in blocks.items()}, numbers


def inserted(blocks: Blocks, new: Blocks, *, before: int) -> dict[int, ir.Block]:
    """Return the blocks with new ones put before a given one.

    In a region, blocks run in that order.
    """
    result: dict[int, ir.Block] = {}
    for number, block in blocks.items():
        if number == before:
            result |= new
        result[number] = block
    return result


def following(blocks: Blocks, numbers: Iterable[int]) -> int:
    """Return the block after the last of these."""
    listed = list(blocks)
    return listed[max(map(listed.index, numbers)) + 1]


def without_unreachable(function: ir.Function) -> ir.Function:
    reached = flow.reachable(function.successors(), [function.entry]) | {ir.END}
    return replace(function, blocks={n: b for n, b in function.blocks.items() if n in reached})
