"""Lowering turns statements into instructions, block by block."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from vsoc.translate import ir, records
from vsoc.translate.back.code import (
    CARRY,
    COPY,
    ENTER,
    FLAGS,
    INLINE,
    NOTHING,
    RETURN,
    Code,
    CodeBlock,
    Register,
    Slot,
)
from vsoc.translate.back.columns import ColumnCodegen, registers
from vsoc.translate.back.integers import StackCodegen
from vsoc.translate.entries import Entry
from vsoc.translate.passes import edit
from vsoc.translate.passes.regions import divergent_in
from vsoc.translate.passes.variables import definition_counts
from vsoc.translate.storage import Storage
from vsoc.translate.types import LONG

_COLUMNS_ONLY = ("keep", "compare", "col.clear", "col.drain")
Clobbers = Mapping[Entry, frozenset[int]]
"""The PE registers that each callee uses. A recursive call's are not known yet."""


class ProgramSymbols(Protocol):
    """This is what a function's code needs to know of the rest of the program."""

    sends_have_headers: bool

    def label_of(self, entry: Entry) -> str: ...

    def symbol_of(self, asip: str, storage: Storage) -> str: ...


def lower(
    function: ir.Function,
    regions: Sequence[ir.Region],
    program_symbols: ProgramSymbols,
    clobbers: Clobbers,
) -> dict[int, CodeBlock]:
    """Return the code of each block.

    A branch leaves its condition on the stack or in the PE flags.
    """
    lowering = _Lowering(function, regions, program_symbols, clobbers)
    return {number: lowering.block(number) for number in function.blocks}


def _all_registers(variables: Sequence[ir.Expr]) -> tuple[Register, ...]:
    held = (each for each in variables if isinstance(each, ir.Var) and each.type.per_column)
    return tuple(register for variable in held for register in registers(variable))


class _Lowering:
    def __init__(
        self,
        function: ir.Function,
        regions: Sequence[ir.Region],
        program_symbols: ProgramSymbols,
        clobbers: Clobbers,
    ) -> None:
        self.function, self.program_symbols, self.clobbers = function, program_symbols, clobbers
        self.code = Code(function.source.span)
        asip = function.source.asip
        self.integers = StackCodegen(
            self.code, lambda storage: program_symbols.symbol_of(asip, storage)
        )
        self.columns = ColumnCodegen(self.code, self.integers)
        self.pes = self.columns.pes
        self.in_regions = {number for region in regions for number in region.blocks}
        self.divergent = divergent_in(regions)
        self.counts = definition_counts(function)
        self.loops = edit.loops(function).values()

    def block(self, number: int) -> CodeBlock:
        block, code = self.function.blocks[number], self.code
        code.instructions, code.depth = [], block.depth
        self.columns.is_divergent = number in self.divergent
        if number == self.function.entry:
            code.span = self.function.source.span
            arguments = tuple(map(Slot, self.function.parameters))
            code.add(ENTER, len(arguments), also_writes=arguments)
        for statement in block.statements:
            code.span = statement.span
            self.statement(statement)
        code.span = block.exit.span
        result = CodeBlock(code.instructions, block.exit.targets, code.span, kind=block.exit.kind)
        self.exit(block.exit, result, by_activity=number in self.in_regions)
        result.acts_on_asip = number in self.divergent and any(map(self.acts_on_asip, block.steps))
        result.nesting = sum(number in body for body in self.loops)
        return result

    def acts_on_asip(self, step: ir.Statement | ir.Exit) -> bool:
        """Return whether a step must be skipped when no column is on.

        An integer with one definition need not be, as only columns that have passed it read it.
        """
        if any(self.may_stop(operand) for operand in step.operands):
            return True
        if isinstance(step, ir.Assign):
            return not step.results[0].type.per_column and self.counts[step.results[0].name] > 1
        return not isinstance(step, ir.Exit) and getattr(step, "name", "") not in _COLUMNS_ONLY

    def may_stop(self, expr: ir.Expr) -> bool:
        """Return whether an expression may trap.

        An index or divisor that is valid on this path need not be if no column takes it.
        """
        risky = (a for a in ir.operations(expr, ("load", "//", "%")) if not a.type.per_column)
        return expr.traps or any(not isinstance(a.operands[-1], ir.Const) for a in risky)

    def statement(self, statement: ir.Statement) -> None:
        code = self.code
        if isinstance(statement, ir.Assign):
            self.assign(statement.results[0], statement.operands[0])
            return
        if isinstance(statement, ir.Intrinsic) and statement.name == "compare":
            code.add("col.compare", also_writes=(FLAGS,), removable=True)
            self.pes.move(registers(statement.results[0]), [self.pes.truth(CARRY), 0])
            return
        if isinstance(statement, ir.Intrinsic):
            self.intrinsic(statement)
        else:
            self.call(statement)
        for result in reversed(statement.results):
            self.pop_to(result)

    def assign(self, target: ir.Var, value: ir.Expr) -> None:
        if target.type.per_column:
            self.pes.move(registers(target), self.columns.bytes(value, target.type.bytes))
        elif isinstance(value, ir.Var):
            self.code.add(COPY, Slot(target.name), Slot(value.name), outs=1, removable=True)
        else:
            self.integers.push(value)
            self.pop_to(target)

    def pop_to(self, variable: ir.Var) -> None:
        if variable.type.per_column:
            self.columns.pop_to(registers(variable))
        else:
            self.code.add("put", Slot(variable.name), outs=1, pops=1)

    def push_all(self, operands: Sequence[ir.Expr]) -> None:
        for operand in operands:
            self.integers.push(operand)

    def call(self, call: ir.Call | ir.Asm) -> None:
        """Emit a call or an inline text, with its operands pushed before it."""
        code, shared = self.code, _all_registers(call.shared)
        self.push_all(call.operands)
        uses = {"also_reads": shared, "also_writes": (*shared, FLAGS)}
        if isinstance(call, ir.Asm):  # it may use all that is above the frame
            after = code.depth - len(call.operands) + call.leaves + len(call.results)
            code.add(INLINE, call.text, pops=code.depth, pushes=after, words=call.words, **uses)
        else:
            code.add(
                "call",
                self.program_symbols.label_of(call.callee),
                pops=len(call.operands),
                pushes=len(call.results),
                clobbers=self.clobbers.get(call.callee),
                **uses,
            )

    def intrinsic(self, intrinsic: ir.Intrinsic) -> None:
        code, columns = self.code, self.columns
        match intrinsic.name, intrinsic.operands:
            case "keep", _:
                code.add(NOTHING, also_reads=_all_registers(intrinsic.operands))
            case "any", (condition,) if condition.type.per_column:
                self.pes.push_any(columns.condition(condition))
            case "any", (condition,):
                self.integers.push(condition)
            case "latch", (value, ir.Const(1)):
                code.add("pe.latch", *columns.bytes(value, 2))
            case "latch", (value, flag):
                word = columns.bytes(value, 2)
                with self.pes.where(columns.condition(flag)):
                    code.add("pe.latch", *word)
            case "emit", (value, row):
                word = columns.bytes(value, 2)
                code.add("sync readout")  # the latch is free
                code.add("pe.latch", *word)
                self.each_to("post readout", ir.Const(intrinsic.subject, span=intrinsic.span), row)
            case "send", words:
                if self.program_symbols.sends_have_headers:
                    header = records.INTEGER | (records.WIDE if intrinsic.subject == LONG else 0)
                    self.each_to("out", ir.Const(header, span=intrinsic.span))
                self.each_to("out", *words)
            case "store", (value, index):
                self.integers.push(value)
                self.integers.access("store", intrinsic.subject, index)
            case "start", _:
                code.add(
                    "push",
                    f"{self.program_symbols.label_of(intrinsic.subject)}:{intrinsic.subject.asip}",
                    pushes=1,
                )
                code.add("start", intrinsic.subject.asip, pops=1)
            case "col.drain", (ir.Const(charge),) if abs(charge * intrinsic.subject) < 1 << 23:
                code.add(intrinsic.name, charge * intrinsic.subject)
            case "col.drain", (ir.Const(charge),):
                for _ in range(intrinsic.subject):
                    code.add(intrinsic.name, charge)
            case "col.drain", (charge,):
                self.each_to(intrinsic.name, *[charge] * intrinsic.subject)
            case "wait", (ir.Const(cycles),):
                code.add(intrinsic.name, cycles & 0xFFFF)
            case "row.pulse", (row, ir.Const(1), ir.Const(width)) if -256 <= width <= 255:
                self.integers.push(row)
                code.add(intrinsic.name, width, pops=1)
            case _:
                self.push_all(intrinsic.operands)
                code.add(
                    intrinsic.name, pops=len(intrinsic.operands), pushes=len(intrinsic.results)
                )

    def each_to(self, instruction: str, *values: ir.Expr) -> None:
        """Push each value in turn, and emit the instruction that takes it."""
        for value in values:
            self.integers.push(value)
            self.code.add(instruction, pops=1)

    def exit(self, end: ir.Exit, block: CodeBlock, by_activity: bool) -> None:
        """Push what an exit takes, or set the PE flags for a branch by activity."""
        match end.condition:
            case None:
                self.push_all(end.operands)
            case condition if by_activity:
                block.condition = self.columns.condition(condition)
            case ir.Apply("==" | "!=" as operator, (value, ir.Const(0))):
                self.integers.push(value)
                if operator == "==":
                    block.targets = block.targets[::-1]
            case condition:
                self.integers.push(condition)
        if not end.targets:
            outputs, count = _all_registers(self.function.outputs), len(end.operands)
            self.code.add(RETURN, count, also_reads=outputs, pops=count)
