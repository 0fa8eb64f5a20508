"""The driver translates the entries and all that they reach into one assembler text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from vsoc.asm.link.image import ENTRY
from vsoc.config import ChipConfig
from vsoc.isa.table import ASIPS
from vsoc.translate import flow, ir, records
from vsoc.translate.analysis import Analysis
from vsoc.translate.back.allocate import OutOfRegisters
from vsoc.translate.back.code import INLINE, LABEL, REPEAT, Instruction
from vsoc.translate.back.render import comment, render
from vsoc.translate.context import MatrixInfo
from vsoc.translate.entries import Entry, entry_of
from vsoc.translate.errors import TranslationError
from vsoc.translate.front.calls import bind
from vsoc.translate.front.values import Host, to_expr
from vsoc.translate.memory import DataMemory
from vsoc.translate.storage import Storage
from vsoc.translate.types import INT, Type
from vsoc.translate.unit import Effort, Unit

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


def translate(
    entries: Iterable[Callable[..., Any] | Entry],
    config: ChipConfig,
    *,
    optimize: bool = True,
    analysis: Analysis | None = None,
    has_records: bool = False,
) -> Translation:
    """Translate the entries, each of which becomes the section `main` of its ASIP.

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
    analysis = analysis or Analysis(MatrixInfo(config.rows))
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
    """Return the entry that the host translates to call a function, and the values to push."""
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
    """This is a whole program in translation, and the ProgramSymbols of back/lower.py."""

    def __init__(
        self, mains: Mapping[str, Entry], config: ChipConfig, analysis: Analysis, has_records: bool
    ) -> None:
        self.mains, self.config, self.analysis = mains, config, analysis
        self.roots = list(mains.values())
        for root in self.roots:
            for start in analysis.intrinsics([root], "start"):
                self.check_started(start)
                if start.subject not in self.roots:
                    self.roots.append(start.subject)
        for emit in () if has_records else analysis.intrinsics(self.roots, "emit"):
            raise TranslationError(
                "pe.emit() needs a skeleton of the library, whose readout sends what is emitted",
                emit.span,
                hint="in a program of your own, use pe.latch() and readout.send_hits()",
            )
        self.typed: dict[Entry, ir.Function] = {}
        flow.closure(self.roots, self.add_function)
        self.emitted = frozenset(records.emitted_type(a.subject) for a in self.intrinsics("emit"))
        self.sent = frozenset(intrinsic.subject for intrinsic in self.intrinsics("send"))
        self.sends_have_headers = has_records and bool(self.emitted or len(self.sent) > 1)
        self.labels = dict.fromkeys(mains.values(), ENTRY)
        self.memory: dict[str, DataMemory] = {}

    def add_function(self, entry: Entry) -> Iterator[Entry]:
        """Add a function's typed IR, and return the functions that it calls."""
        self.typed[entry] = self.typed_function(entry)
        return (call.callee for call in self.typed[entry].calls())

    def intrinsics(self, name: str) -> list[ir.Intrinsic]:
        return [
            intrinsic for function in self.typed.values() for intrinsic in function.intrinsics(name)
        ]

    def check_started(self, start: ir.Intrinsic) -> None:
        function = self.analysis.built(start.subject)
        if function.parameters or self.analysis.result_type(start.subject):
            raise TranslationError(
                f"{start.subject.name}() is started by another ASIP, so it can have neither "
                "parameters nor a result",
                start.span,
                hint="pass integers with post() and fetch()",
            )

    def typed_function(self, entry: Entry) -> ir.Function:
        """Return a function's typed IR.

        The entry of simd also gives each pe.var its first value.
        """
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

    # ---- ProgramSymbols ----

    def label_of(self, entry: Entry) -> str:
        """Return a function's unique label.

        Names that start with an underscore are kept for our own labels, and those with `int_` for
        the library's.
        """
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

    # ---- Text ----

    def translation(self, optimize: bool) -> Translation:
        efforts = list(Effort) if optimize else [Effort.PLAIN]
        asips = [asip for asip in ASIPS if any(root.asip == asip for root in self.roots)]
        text = "\n".join([line for asip in asips for line in self.text(asip, efforts)])
        memory = {asip: each.addresses for asip, each in self.memory.items()}
        return Translation(
            text, memory, self.analysis.pixel, self.emitted, self.sent, self.sends_have_headers
        )

    def text(self, asip: str, efforts: Sequence[Effort]) -> Iterator[str]:
        """Yield one ASIP's text: its import, its data, and a section for each function."""
        sections = self.fitting(asip, efforts)
        self.memory[asip].check_fits(next(iter(sections)).span)
        self.memory[asip].check_is_free(self.analysis.symbols.inline_stores[asip])
        yield f'[:{asip}] .import "asip_{asip}"'
        yield from self.memory[asip].text()
        for entry, code in sections.items():
            yield f"\n[{self.label_of(entry)}:{asip}] {{  {comment(entry.function.__qualname__)}"
            yield from (f"  {line}" for line in render(code))
            yield "}"
        yield ""

    def fitting(self, asip: str, efforts: Sequence[Effort]) -> dict[Entry, list[Instruction]]:
        """Compile one ASIP's functions with the first effort whose registers and words fit."""
        own = {entry: each for entry, each in self.typed.items() if entry.asip == asip}
        has_pipeline = any(any(function.operations(*ir.VERTICAL)) for function in own.values())
        for effort in efforts:
            if effort in (Effort.UNROLLED_ROWS, Effort.TESTED_ROWS) and not has_pipeline:
                continue
            self.memory[asip] = DataMemory(asip, self.config.data_words)
            try:
                sections = Unit(own, self.roots, self.analysis, effort).sections(
                    self, self.config.pe_registers
                )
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
    return 0 if instruction.mnemonic in (LABEL, REPEAT) else 1


def _initialised(function: ir.Function, variables: Mapping[Any, str]) -> ir.Function:
    """Return the function with the first value of each pe.var assigned at its start."""
    span, entry = function.source.span, function.blocks[function.entry]
    first_values = [
        ir.assign(ir.Var(name, each.type, span=span), ir.Const(each.initial, span=span))
        for each, name in variables.items()
    ]
    blocks = {**function.blocks}
    blocks[function.entry] = replace(entry, statements=(*first_values, *entry.statements))
    outputs = {*function.outputs, *(each.results[0] for each in first_values)}
    return replace(function, blocks=blocks, outputs=tuple(sorted(outputs, key=str)))
