"""Inlining replaces calls by the callee's blocks, with or without types."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from vsoc.translate import ir
from vsoc.translate.passes import edit


def inline_calls(
    function: ir.Function, body_for: Callable[[int, int, ir.Call], ir.Function | None]
) -> ir.Function:
    """Inline each call for which `body_for` returns a function.

    `body_for` gets a block's number, how many calls it has before this one, and the call.
    """
    blocks: dict[int, ir.Block] = {}
    for original, block in function.blocks.items():
        number, ordinal = original, 0
        piece = replace(block, statements=())
        statements: list[ir.Statement] = []
        for statement in block.statements:
            callee = None
            if isinstance(statement, ir.Call):
                callee = body_for(original, ordinal, statement)
                ordinal += 1
            if callee is None or not isinstance(statement, ir.Call):
                statements.append(statement)
                continue
            piece = replace(piece, statements=tuple(statements))
            rest = next(function.numbers)
            body = _body(callee, statement, piece.final_depth, rest)
            blocks[number] = replace(piece, exit=ir.jump(next(iter(body)), statement.span))
            blocks |= body
            number, piece, statements = rest, ir.Block((), block.exit, piece.final_depth), []
        blocks[number] = replace(piece, statements=tuple(statements))
    return replace(function, blocks=blocks)


def _body(callee: ir.Function, call: ir.Call, depth: int, rest: int) -> dict[int, ir.Block]:
    """Return a copy of the callee's blocks, with its own variables, that goes on to `rest`."""
    suffix = f"'{next(callee.numbers)}"
    names = {*callee.parameters, *edit.variables(callee)}
    local = {name: name + suffix for name in names if not ir.is_shared(name)}

    def adapted(number: int, block: ir.Block) -> ir.Block:
        block = edit.renamed(block, local)
        statements, end = block.statements, block.exit
        if number == callee.entry:
            arguments = zip(callee.parameters, call.operands, strict=True)
            statements = (
                *(ir.assign(ir.Var(local[n], span=call.span), a, call.span) for n, a in arguments),
                *statements,
            )
        if not end.targets:
            results = zip(call.results, end.operands, strict=False)
            statements += tuple(ir.assign(result, value, end.span) for result, value in results)
            end = ir.jump(ir.END, end.span)
        return ir.Block(statements, end, depth + block.depth)

    blocks = {n: adapted(n, block) for n, block in callee.blocks.items() if n != ir.END}
    return edit.renumbered(callee, blocks, {ir.END: rest})[0]
