"""These passes remove dead code, repeated work and variables."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from vsoc.translate import algebra, ir
from vsoc.translate.passes import edit

_MAX_TREE = 96  # nodes; passes recurse over expressions


def remove_dead_code(function: ir.Function) -> ir.Function:
    at_start = edit.liveness(function, count_dead=False)
    blocks = {}
    for number, block in function.blocks.items():
        live, needed = edit.live_at_exit(function, number, at_start), []
        for statement in reversed(block.statements):
            is_idle = isinstance(statement, ir.Assign) and statement.results == statement.operands
            if not is_idle and not edit.is_dead(statement, live):
                needed.append(statement)
                live -= statement.writes
                live |= statement.reads
        blocks[number] = replace(block, statements=tuple(reversed(needed)))
    return replace(function, blocks=blocks)


def reuse_values(function: ir.Function) -> ir.Function:
    """Within each block, read an expression from the variable that still holds it."""
    return replace(function, blocks={n: _reused(block) for n, block in function.blocks.items()})


def _reused(block: ir.Block) -> ir.Block:
    held: dict[ir.Expr, ir.Var] = {}

    def reuse(expr: ir.Expr) -> ir.Expr:
        if not isinstance(expr, ir.Apply) or not held:
            return expr
        if expr in held:
            return replace(held[expr], known=expr.bounds, span=expr.span)
        return algebra.rebuilt(expr, tuple(map(reuse, expr.operands)))

    statements = []
    for old in block.statements:
        statement = ir.with_operands(old, reuse)
        statements.append(statement)
        is_assign, written = isinstance(statement, ir.Assign), statement.writes
        held = {
            expr: variable
            for expr, variable in held.items()
            if variable.name not in written and written.isdisjoint(expr.reads)
            if is_assign or not expr.reads_memory
        }
        match statement:
            case ir.Assign((variable,), (ir.Apply() as value,)) if (
                value.reads
                and variable.name not in value.reads
                and variable.type.per_column == value.type.per_column
                and value.operator not in ir.HORIZONTAL  # those are free as operands
                and not ir.is_neighbour_copy(variable.name)
            ):
                held[value] = variable
    return ir.Block(tuple(statements), ir.with_operands(block.exit, reuse), block.depth)


def eliminate_variables(function: ir.Function) -> ir.Function:
    """Move a value that is read once into the place where it is read, past other assignments."""
    at_start = edit.liveness(function)
    blocks = {
        number: _forwarded(block, edit.live_after(function, number, at_start))
        for number, block in function.blocks.items()
    }
    return replace(function, blocks=blocks)


def _read_once(block: ir.Block, live_after: set[str]) -> set[int]:
    """Return the indices of the assignments whose value is read exactly once."""
    reads = Counter(dict.fromkeys(live_after, 2))
    found = set()
    for index, step in reversed(list(enumerate(block.steps))):
        for name in step.writes:
            if (
                reads.pop(name, 0) == 1
                and isinstance(step, ir.Assign)
                and not ir.is_neighbour_copy(name)
            ):
                found.add(index)
        parts = (part for operand in step.operands for part in ir.walk(operand))
        reads.update(part.name for part in parts if isinstance(part, ir.Var))
        reads.update(dict.fromkeys((each.name for each in step.shared), 2))
    return found


def _forwarded(block: ir.Block, live_after: set[str]) -> ir.Block:
    """Return a block with each value that is read once moved into its reader, where safe."""
    candidates = _read_once(block, live_after)
    statements: dict[int, ir.Statement] = {}
    waiting: dict[str, int] = {}

    def moved(variable: ir.Var) -> ir.Expr:
        if variable.name not in waiting:
            return variable
        return statements.pop(waiting.pop(variable.name)).operands[0]

    def filled(step: ir.Step) -> ir.Step:
        if waiting.keys().isdisjoint(step.reads):
            return step
        return ir.with_operands(step, lambda operand: algebra.substitute(operand, moved))

    for index, old in enumerate(block.statements):
        statements[index] = statement = filled(old)
        waiting = {
            name: place
            for name, place in waiting.items()
            if isinstance(statement, ir.Assign)
            if statement.writes.isdisjoint(statements[place].reads | {name})
        }
        if index in candidates and statement.operands[0].size <= _MAX_TREE:
            waiting[statement.results[0].name] = index
    end = filled(block.exit)
    return ir.Block(tuple(statements.values()), end, block.depth)
