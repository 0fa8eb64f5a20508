"""The functions of one ASIP are optimised and compiled together, as they share the PE registers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum, auto

from vsoc.translate import flow, ir
from vsoc.translate.analysis import Analysis
from vsoc.translate.back.code import Instruction, Location, Register
from vsoc.translate.back.compile import RegisterFile, compile_function
from vsoc.translate.back.lower import Clobbers, ProgramSymbols
from vsoc.translate.entries import Entry
from vsoc.translate.passes import edit, optimise
from vsoc.translate.passes.inlining import inline_calls
from vsoc.translate.passes.regions import divergent_blocks
from vsoc.translate.passes.rows import pipeline_rows

_SMALL, _SMALL_IN_A_LOOP = 12, 320  # sizes up to which a function is inlined at every call


class Effort(Enum):
    """Each effort is tried if the one before needs too many registers or too many words."""

    UNROLLED_ROWS = auto()
    FAST = auto()
    TESTED_ROWS = auto()
    SMALL = auto()
    PLAIN = auto()

    @property
    def may_grow(self) -> bool:
        return self in _ROW_COPIES


_ROW_COPIES = {Effort.UNROLLED_ROWS: 4, Effort.FAST: 1, Effort.TESTED_ROWS: 0}


class Unit:
    def __init__(
        self,
        functions: Mapping[Entry, ir.Function],
        roots: Iterable[Entry],
        analysis: Analysis,
        effort: Effort,
    ) -> None:
        self.analysis, self.effort = analysis, effort
        self.roots = [root for root in roots if root in functions]
        self.functions = {
            entry: pipeline_rows(function, analysis.memory_of, copies=_ROW_COPIES.get(effort, 0))
            for entry, function in functions.items()
        }
        texts = (
            s for each in self.functions.values() for s in each.steps() if isinstance(s, ir.Asm)
        )
        self.named = {register for text in texts for register in text.registers}
        self.named -= set(range(self.analysis.pixel.bytes))
        self.fixed = self.shared_registers() if self.roots[0].asip == "simd" else {}

    def shared_registers(self) -> dict[Location, int]:
        """Return the fixed registers of the shared PE variables.

        pe.pixel starts at r0, and the others follow where inline assembler leaves room.
        """
        sizes = {ir.PIXEL: self.analysis.pixel.bytes}
        sizes |= {n: each.type.bytes for each, n in self.analysis.symbols.column_variables.items()}
        free = (number for number in range(1 << 16) if number not in self.named)
        return {Register(n, byte): next(free) for n, size in sizes.items() for byte in range(size)}

    def reached(self, entries: Iterable[Entry]) -> list[Entry]:
        return flow.closure(entries, self.callees)

    def callees(self, entry: Entry) -> list[Entry]:
        return [call.callee for call in self.functions[entry].calls()]

    def callees_first(self) -> list[Entry]:
        """Return the functions with callees before their callers.

        A callee reaches fewer functions than its caller, unless they are recursive together.
        """
        return sorted(self.reached(self.roots), key=lambda entry: len(self.reached([entry])))

    def sections(
        self, program_symbols: ProgramSymbols, pe_registers: int
    ) -> dict[Entry, list[Instruction]]:
        """Compile each function, callees first, so that a caller knows which registers they use."""
        optimised = self.effort is not Effort.PLAIN
        if optimised:
            self.optimise()
        code: dict[Entry, list[Instruction]] = {}
        used: dict[Entry, frozenset[int]] = {}
        clobbers: dict[Entry, frozenset[int]] = {}
        for entry in self.callees_first():
            for done in code.keys() - clobbers.keys():
                if entry not in (reached := self.reached([done])):
                    clobbers[done] = frozenset[int]().union(*(used.get(a, ()) for a in reached))
            function = self.functions[entry]
            registers = self.registers_of(function, pe_registers, clobbers)
            code[entry], used[entry] = compile_function(
                function, program_symbols, registers, optimise=optimised
            )
        return {entry: code[entry] for entry in self.reached(self.roots)}

    def optimise(self) -> None:
        order = self.callees_first()
        calls = Counter(callee for entry in order for callee in self.callees(entry))
        recursive = {entry for entry in order if entry in self.reached(self.callees(entry))}
        for entry in order:
            function = self.inlined(self.functions[entry], calls, recursive)
            self.functions[entry] = optimise.improve(function, may_grow=self.effort.may_grow)
        for entry in self.reached(self.roots):
            function = self.functions[entry]
            self.functions[entry] = optimise.finish(function, lambda a: a.callee in recursive)

    def inlined(self, caller: ir.Function, calls: Counter[Entry], never: set[Entry]) -> ir.Function:
        """Inline a function's calls of small functions, and of those that are called only once."""
        divergent, in_loops = divergent_blocks(caller), set().union(*edit.loops(caller).values())

        def body_for(number: int, _: int, call: ir.Call) -> ir.Function | None:
            callee = self.functions[call.callee]
            # While columns are apart, the ASIP's own branches and loops are quicker in a call.
            branches = any(len(block.exit.targets) == 2 for block in callee.blocks.values())
            if call.callee in never or (number in divergent and branches):
                return None
            is_hot = number in in_loops and self.effort.may_grow
            is_small = edit.size(callee.blocks.values()) <= (_SMALL_IN_A_LOOP if is_hot else _SMALL)
            return callee if is_small or calls[call.callee] == 1 else None

        return inline_calls(caller, body_for)

    def registers_of(self, function: ir.Function, count: int, clobbers: Clobbers) -> RegisterFile:
        own = {each.name for each in function.outputs} | edit.variables(function).keys()
        shared = {at: number for at, number in self.fixed.items() if at.owner in own}
        avoided = self.named | {number for at, number in self.fixed.items() if at not in shared}
        return RegisterFile(shared, avoided, count, clobbers)
