"""Statements to instructions, block by block."""

from __future__ import annotations

from collections.abc import Callable

from vsoc.translate import ir
from vsoc.translate.code import INLINE, PIXEL, CodeBlock, FrameSize, Slot
from vsoc.translate.entries import Entry
from vsoc.translate.errors import TranslationError
from vsoc.translate.expressions import Expressions
from vsoc.translate.types import Type


def lower(
    function: ir.Function, pixel: Type, label_of: Callable[[Entry], str]
) -> dict[int, CodeBlock]:
    """Assumes infer_types. A branch leaves its condition on the stack or in the PE flags."""
    lowering = _Lowering(function, pixel, label_of)
    return {number: lowering.block(number) for number in function.blocks}


class _Lowering:
    def __init__(
        self, function: ir.Function, pixel: Type, label_of: Callable[[Entry], str]
    ) -> None:
        self.function = function
        self.label_of = label_of
        self.out = Expressions(function, pixel)
        self.pixel = PIXEL[: pixel.bytes]
        self.region_of = {number: each for each in function.regions for number in each.blocks}

    def block(self, number: int) -> CodeBlock:
        block, out = self.function.blocks[number], self.out
        out.code, out.depth = [], block.depth
        if number == self.function.entry:
            self.prologue()
        for statement in block.statements:
            out.span = statement.span
            self.statement(statement)
        out.span = block.exit.span
        condition = self.exit(block.exit, divergent=number in self.region_of)
        if number in self.region_of and out.depth != block.depth:
            raise TranslationError(
                "unbalanced inline stack: under a condition on PE values, all paths are run in "
                "turn, so none may change its depth",
                block.statements[-1].span,
            )
        acts = any(each.mnemonic in ("call", INLINE) for each in out.code)
        return CodeBlock(out.code, block.exit.targets, block.exit.span, condition, acts)

    def prologue(self) -> None:
        out = self.out
        out.span = self.function.source.span
        arguments = [Slot(name) for name in self.function.parameters]
        out.emit("reserve", FrameSize(less=len(arguments)), writes=arguments)

    def statement(self, statement: ir.Statement) -> None:
        out = self.out
        if isinstance(statement, ir.Assign):
            target, (value,) = statement.result, statement.operands
            kind = out.type_of(target)
            if kind.per_column:
                out.pes.move(out.registers(target), out.columns(value, kind))
                return
            out.push(value)
        else:
            for argument in statement.operands:
                self.push_integer(argument, "an argument")
            if isinstance(statement, ir.Call):
                mnemonic, operand, leaves = "call", self.label_of(statement.callee), 0
            else:
                mnemonic, operand, leaves = INLINE, statement.text, statement.leaves
            change = leaves + (statement.result is not None) - len(statement.operands)
            out.emit(mnemonic, operand, stack=change, reads=self.pixel, writes=self.pixel)
        if isinstance(statement.result, ir.Var):
            self.pop_to(statement.result)

    def pop_to(self, variable: ir.Var) -> None:
        out = self.out
        if out.type_of(variable).per_column:
            out.pop_to_columns(out.registers(variable))
        else:
            slot = Slot(variable.name, out.depth - 1)
            out.emit("put", slot, stack=-1, writes=[slot])

    def push_integer(self, expr: ir.Expr, role: str) -> None:
        if self.out.type_of(expr).per_column:
            raise TranslationError(
                f"this differs from column to column, but {role} must be one ASIP integer",
                expr.span,
                hint="pass PE values between functions in pe.pixel; a variable that is changed "
                "under a condition on PE values is a PE value too",
            )
        self.out.push(expr)

    def exit(self, end: ir.Exit, divergent: bool) -> str | None:
        out = self.out
        if len(end.targets) == 2:
            if divergent:
                return out.condition(end.operands[0])
            out.push(end.operands[0])
        elif not end.targets:
            if divergent:
                raise TranslationError(
                    "a result cannot depend on a condition on PE values: it is one ASIP integer",
                    end.span,
                    hint="store it in pe.pixel",
                )
            for result in end.operands:
                self.push_integer(result, "a result")
            out.emit("slide" if end.operands else "drop", FrameSize())
            out.emit("ret", reads=self.pixel)
        return None
