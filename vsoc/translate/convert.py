"""The driver: translates the entries and all that they reach, into one assembler text."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from vsoc.asm.link import ENTRY
from vsoc.config import ChipConfig
from vsoc.isa.table import ASIPS
from vsoc.translate import ir, records
from vsoc.translate.analysis import Analysis, acts_in, calls_in
from vsoc.translate.back.allocate import OutOfRegisters
from vsoc.translate.back.code import INLINE, LABEL, REPEAT, Instruction, Location, Register
from vsoc.translate.back.compile import RegisterFile, compile_function
from vsoc.translate.back.render import comment, render
from vsoc.translate.context import Pixels
from vsoc.translate.entries import Entry, entry_of
from vsoc.translate.errors import TranslationError
from vsoc.translate.front.calls import bind
from vsoc.translate.front.values import Host, to_expr
from vsoc.translate.memory import DataMemory
from vsoc.translate.passes import edit, optimise
from vsoc.translate.passes.inlining import inline_calls
from vsoc.translate.passes.regions import parted_blocks
from vsoc.translate.passes.rows import pipeline_rows
from vsoc.translate.storage import Storage
from vsoc.translate.types import INT, Type

_SMALL, _SMALL_IN_A_LOOP = 12, 320  # sizes up to which a function is inlined at every call
_LIBRARY_WORDS = 100  # int_mul and int_divmod


@dataclass(frozen=True)
class Translation:
    text: str
    memory: Mapping[str, Mapping[Storage, int]]
    """For each ASIP, the addresses in its data memory."""
    pixel: Type
    emitted: frozenset[Type]
    sent: frozenset[Type]
    has_headers: bool
    """Whether PARDOUT carries the records of records.py."""


class _Effort(Enum):
    """Each is tried if the one before needs too many registers or too much program memory."""

    UNROLLED_ROWS = auto()
    FAST = auto()
    TESTED_ROWS = auto()
    SMALL = auto()
    PLAIN = auto()

    @property
    def may_grow(self) -> bool:
        return self in _ROW_COPIES


_ROW_COPIES = {_Effort.UNROLLED_ROWS: 4, _Effort.FAST: 1, _Effort.TESTED_ROWS: 0}


def translate(
    entries: Iterable[Callable[..., Any] | Entry],
    config: ChipConfig,
    *,
    optimize: bool = True,
    analysis: Analysis | None = None,
    has_records: bool = False,
) -> Translation:
    """Each entry becomes the section `main` of its ASIP.

    A skeleton passes the analysis with which it has looked at its slots, and says whether its
    readout and its host know the records of records.py.
    """
    mains: dict[str, Entry] = {}
    for entry in (a if isinstance(a, Entry) else require_assigned(a) for a in entries):
        if mains.setdefault(entry.asip, entry) != entry:
            raise TranslationError(
                f"{entry.asip} has two entries, {mains[entry.asip].name}() and {entry.name}()",
                entry.span,
                hint="list one function for each ASIP; those that it calls are found",
            )
    analysis = analysis or Analysis(Pixels(config.rows))
    return _Program(mains, config, analysis, has_records).translation(optimize)


def require_assigned(function: object) -> Entry:
    entry = entry_of(function)
    if entry is None or entry.is_macro:
        raise TranslationError(
            f"{getattr(function, '__name__', None) or repr(function)} is "
            + ("a macro, which has no code of its own" if entry else "not assigned to an ASIP"),
            hint="put it under @matrix.assign(), @simd.assign() or @readout.assign()",
        )
    return entry


def bind_arguments(function: object, arguments: Sequence[object]) -> tuple[Entry, list[int]]:
    """What the host translates to call a function, and the values that it pushes."""
    entry = require_assigned(function)
    given = [Host(each, entry.span) for each in arguments]
    for argument in given:
        if isinstance(argument.value, float | str):
            to_expr(argument)
    entry, operands = bind(entry, list(given), {}, entry.span)
    values = [operand.bounds[0] for operand in operands]
    for value in values:
        INT.check_literal(value, entry.span)
    return entry, values


def _identifier(name: str) -> str:
    return re.sub(r"\W", "", name, flags=re.ASCII).lstrip("_")


class _Program:
    """Also the Links of back/lower.py."""

    def __init__(
        self, mains: Mapping[str, Entry], config: ChipConfig, analysis: Analysis, has_records: bool
    ) -> None:
        self.mains, self.config, self.analysis = mains, config, analysis
        self.roots = list(mains.values())
        for root in self.roots:
            for start in analysis.acts([root], "start"):
                self.check_started(start)
                self.roots += [start.subject] * (start.subject not in self.roots)
        for emit in () if has_records else analysis.acts(self.roots, "emit"):
            raise TranslationError(
                "pe.emit() needs a skeleton of the library, whose readout sends what is emitted",
                emit.span,
                hint="in a program of your own, use pe.latch() and readout.send_hits()",
            )
        self.typed: dict[Entry, ir.Function] = {}
        todo = list(self.roots)
        for entry in todo:
            self.typed[entry] = self.typed_function(entry)
            todo += dict.fromkeys(
                a.callee for a in calls_in(self.typed[entry]) if a.callee not in todo
            )
        self.emitted = frozenset(records.emitted_type(a.subject) for a in self.acts("emit"))
        self.sent = frozenset(act.subject for act in self.acts("send"))
        self.sends_have_headers = has_records and bool(self.emitted or len(self.sent) > 1)
        self.labels = dict.fromkeys(mains.values(), ENTRY)
        self.memory: dict[str, DataMemory] = {}
        self.clobbers: dict[Entry, frozenset[int]] = {}

    def acts(self, name: str) -> list[ir.Act]:
        return [act for function in self.typed.values() for act in acts_in(function, name)]

    def check_started(self, start: ir.Act) -> None:
        function = self.analysis.built(start.subject)
        if function.parameters or self.analysis.result_type(start.subject):
            raise TranslationError(
                f"{start.subject.name}() is started by another ASIP, so it can have neither "
                "parameters nor a result",
                start.span,
                hint="pass integers with post() and fetch()",
            )

    def typed_function(self, entry: Entry) -> ir.Function:
        function = self.analysis.typed(entry, self.analysis.shared_by(entry))
        variables = self.analysis.symbols.column_variables
        is_main = entry == self.mains.get("simd")
        if entry.asip == "simd" and entry in self.roots and variables:
            if "simd" not in self.mains or (is_main and self.analysis.is_recursive(entry)):
                raise TranslationError(
                    "a pe.var() gets its first value when the entry of simd starts",
                    entry.span,
                    hint="give simd an entry that is not recursive",
                )
            if is_main:
                function = _initialised(function, variables)
        has_rows = any(block.exit.kind == "rows" for block in function.blocks.values())
        runs_last = is_main and not any(a.asip == "simd" and a != entry for a in self.roots)
        return replace(function, outputs=()) if has_rows and runs_last else function

    # ---- Links ----

    def label_of(self, entry: Entry) -> str:
        """Names that start with an underscore, or as the library's do, are kept for those."""
        if entry not in self.labels:
            stem = _identifier(entry.name)
            if not stem.isidentifier() or stem.startswith("int_"):
                stem = f"function_{stem}"
            taken = {ENTRY, *self.labels.values()}
            labels = (f"{stem}_{number}" if number > 1 else stem for number in range(1, 1 << 30))
            self.labels[entry] = next(label for label in labels if label not in taken)
        return self.labels[entry]

    def symbol_of(self, asip: str, storage: Storage) -> str:
        return self.memory[asip].symbol(
            storage, _identifier(self.analysis.symbols.name_of(storage))
        )

    def clobbered_by(self, entry: Entry) -> frozenset[int] | None:
        return self.clobbers.get(entry)

    # ---- Text ----

    def translation(self, optimize: bool) -> Translation:
        efforts = list(_Effort) if optimize else [_Effort.PLAIN]
        asips = [asip for asip in ASIPS if any(root.asip == asip for root in self.roots)]
        text = "\n".join([line for asip in asips for line in self.text(asip, efforts)])
        memory = {asip: each.addresses for asip, each in self.memory.items()}
        return Translation(
            text, memory, self.analysis.pixel, self.emitted, self.sent, self.sends_have_headers
        )

    def text(self, asip: str, efforts: Sequence[_Effort]) -> Iterator[str]:
        sections = self.fitting(asip, efforts)
        self.memory[asip].check_fits(next(iter(sections)).span)
        yield f'[:{asip}] .import "asip_{asip}"'
        yield from self.memory[asip].text()
        for entry, code in sections.items():
            yield f"\n[{self.label_of(entry)}:{asip}] {{  {comment(entry.function.__qualname__)}"
            yield from (f"  {line}" for line in render(code))
            yield "}"
        yield ""

    def fitting(self, asip: str, efforts: Sequence[_Effort]) -> dict[Entry, list[Instruction]]:
        own = [each for entry, each in self.typed.items() if entry.asip == asip]
        has_pipeline = any(any(function.operations(*ir.VERTICAL)) for function in own)
        for effort in efforts:
            if effort in (_Effort.UNROLLED_ROWS, _Effort.TESTED_ROWS) and not has_pipeline:
                continue
            self.memory[asip] = DataMemory(asip, self.config.data_words)
            try:
                sections = _Unit(self, asip, effort).sections()
            except OutOfRegisters:
                if effort is efforts[-1]:
                    raise
                continue
            words = sum(_words(each) for code in sections.values() for each in code)
            if not effort.may_grow or words + _LIBRARY_WORDS <= self.config.program_words:
                break
        return sections


def _words(instruction: Instruction) -> int:
    if instruction.mnemonic == INLINE:
        return instruction.words or str(instruction.operands[0]).count("\n")
    return instruction.mnemonic not in (LABEL, REPEAT)


def _initialised(function: ir.Function, variables: Mapping[Any, str]) -> ir.Function:
    span, entry = function.source.span, function.blocks[function.entry]
    first_values = [
        ir.assign(ir.Var(name, each._type, span=span), ir.Const(each._initial, span=span))
        for each, name in variables.items()
    ]
    blocks = {**function.blocks}
    blocks[function.entry] = replace(entry, statements=(*first_values, *entry.statements))
    outputs = {*function.outputs, *(each.results[0] for each in first_values)}
    return replace(function, blocks=blocks, outputs=tuple(sorted(outputs, key=str)))


class _Unit:
    """The program of one ASIP."""

    def __init__(self, program: _Program, asip: str, effort: _Effort) -> None:
        self.program, self.effort = program, effort
        self.analysis = program.analysis
        self.roots = [root for root in program.roots if root.asip == asip]
        self.functions = {
            entry: pipeline_rows(
                function, self.analysis.memory_of, copies=_ROW_COPIES.get(effort, 0)
            )
            for entry, function in program.typed.items()
            if entry.asip == asip
        }
        texts = (
            s for each in self.functions.values() for s in each.steps() if isinstance(s, ir.Asm)
        )
        self.named = {register for text in texts for register in text.registers}
        self.named -= set(range(self.analysis.pixel.bytes))
        self.fixed = self.shared_registers() if asip == "simd" else {}

    def shared_registers(self) -> dict[Location, int]:
        """pe.pixel starts at r0, and the others follow where inline assembler leaves room."""
        sizes = {ir.PIXEL: self.analysis.pixel.bytes}
        sizes |= {n: each._type.bytes for each, n in self.analysis.symbols.column_variables.items()}
        free = (number for number in range(1 << 16) if number not in self.named)
        return {Register(n, byte): next(free) for n, size in sizes.items() for byte in range(size)}

    def reached(self, entries: Iterable[Entry]) -> list[Entry]:
        found = list(dict.fromkeys(entries))
        for caller in found:
            found += dict.fromkeys(each for each in self.callees(caller) if each not in found)
        return found

    def callees(self, entry: Entry) -> list[Entry]:
        return [call.callee for call in calls_in(self.functions[entry])]

    def callees_first(self) -> list[Entry]:
        """A callee reaches fewer functions than its caller, unless they are recursive together."""
        return sorted(self.reached(self.roots), key=lambda entry: len(self.reached([entry])))

    def sections(self) -> dict[Entry, list[Instruction]]:
        if self.effort is not _Effort.PLAIN:
            self.optimise()
        code: dict[Entry, list[Instruction]] = {}
        used: dict[Entry, frozenset[int]] = {}
        clobbers = self.program.clobbers
        clobbers.clear()
        order = self.callees_first()
        for entry in order:
            for done in code.keys() - clobbers.keys():
                if entry not in (reached := self.reached([done])):
                    clobbers[done] = frozenset[int]().union(*(used.get(a, ()) for a in reached))
            code[entry], used[entry] = self.compile(entry)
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
        apart, in_loops = parted_blocks(caller), set().union(*edit.loops(caller).values())

        def body_for(number: int, _: int, call: ir.Call) -> ir.Function | None:
            callee = self.functions[call.callee]
            # While columns are apart, the ASIP's own branches and loops are quicker in a call.
            branches = any(len(block.exit.targets) == 2 for block in callee.blocks.values())
            if call.callee in never or (number in apart and branches):
                return None
            is_hot = number in in_loops and self.effort.may_grow
            is_small = edit.size(callee.blocks.values()) <= (_SMALL_IN_A_LOOP if is_hot else _SMALL)
            return callee if is_small or calls[call.callee] == 1 else None

        return inline_calls(caller, body_for)

    def compile(self, entry: Entry) -> tuple[list[Instruction], frozenset[int]]:
        function = self.functions[entry]
        own = {each.name for each in function.outputs} | edit.variables(function).keys()
        shared = {at: number for at, number in self.fixed.items() if at.owner in own}
        avoided = self.named | {number for at, number in self.fixed.items() if at not in shared}
        registers = RegisterFile(shared, avoided, self.program.config.pe_registers)
        return compile_function(
            function, self.program, registers, optimise=self.effort is not _Effort.PLAIN
        )
