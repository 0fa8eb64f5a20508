"""The driver: translates the entries and all that they call, into one assembler text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from vsoc.asm.link import ENTRY
from vsoc.config import ChipConfig
from vsoc.isa.table import ASIPS
from vsoc.translate import frontend, ir
from vsoc.translate.allocate import allocate_registers, allocate_slots, remove_dead_code
from vsoc.translate.calls import bind
from vsoc.translate.code import PIXEL
from vsoc.translate.divergence import infer_types
from vsoc.translate.entries import Entry, entry_of
from vsoc.translate.errors import TranslationError
from vsoc.translate.inline import Inspector
from vsoc.translate.layout import lay_out, physical_blocks
from vsoc.translate.lower import lower
from vsoc.translate.render import comment, render
from vsoc.translate.simplify import (
    merge_variables,
    propagate_constants,
    split_variables,
    thread_jumps,
)
from vsoc.translate.types import INT, U8, Type
from vsoc.translate.values import Host


@dataclass(frozen=True)
class Target:
    config: ChipConfig
    pixel: Type = U8


def analyse(entry: Entry, target: Target, inspector: Inspector) -> ir.Function:
    passes: tuple[Callable[[ir.Function], ir.Function], ...] = (
        split_variables,
        propagate_constants,  # after splitting: more variables have a single definition
        thread_jumps,  # after propagation, which empties blocks
        partial(infer_types, pixel=target.pixel),  # regions are sets of the final blocks
        merge_variables,
    )
    function = frontend.build(entry, inspector)
    for run in passes:
        function = run(function)
    return function


def translate(functions: Iterable[Callable[..., Any]], target: Target) -> str:
    """Each function becomes the section `main` of its ASIP."""
    entries: dict[str | None, Entry] = {}
    for entry in map(_require_assigned, functions):
        if entries.setdefault(entry.asip, entry) != entry:
            raise TranslationError(
                f"{entry.asip} has two entries, {entries[entry.asip].name}() and {entry.name}()",
                entry.span,
                hint="list one function for each ASIP; those that it calls are found",
            )
    inspector = Inspector()
    units = (_Unit(entries[asip], target, inspector) for asip in ASIPS if asip in entries)
    return "\n".join(line for unit in units for line in unit.text())


def bind_arguments(function: Callable[..., Any], arguments: Sequence[object]) -> list[int]:
    """The values that the host pushes to call a function."""
    entry = _require_assigned(function)
    values = []
    for argument in bind(entry, [Host(each, entry.span) for each in arguments], {}, entry.span):
        assert isinstance(argument, ir.Const)
        INT.check_literal(argument.value, entry.span)
        values.append(argument.value)
    return values


def _require_assigned(function: object) -> Entry:
    entry = entry_of(function)
    if entry is None or entry.is_macro:
        raise TranslationError(
            f"{getattr(function, '__name__', None) or repr(function)} is "
            + ("a macro, which has no code of its own" if entry else "not assigned to an ASIP"),
            hint="put it under @matrix.assign(), @simd.assign() or @readout.assign()",
        )
    return entry


class _Unit:
    """The program of one ASIP."""

    def __init__(self, main: Entry, target: Target, inspector: Inspector) -> None:
        self.asip = main.asip
        self.target = target
        self.labels = {main: ENTRY}
        self.functions: dict[Entry, ir.Function] = {}
        todo = [main]
        for entry in todo:
            self.functions[entry] = analyse(entry, target, inspector)
            for callee in self.callees(entry):
                if callee not in self.labels:
                    self.labels[callee] = self.new_label(callee.name)
                    todo.append(callee)
        self.registers: dict[Entry, set[int]] = {}
        self.sections: dict[Entry, list[str]] = {}

    def steps(self, entry: Entry) -> Iterator[ir.Statement | ir.Exit]:
        return (step for block in self.functions[entry].blocks.values() for step in block.steps)

    def callees(self, entry: Entry) -> list[Entry]:
        return [step.callee for step in self.steps(entry) if isinstance(step, ir.Call)]

    def reached_from(self, entry: Entry) -> list[Entry]:
        found = list(dict.fromkeys(self.callees(entry)))
        for caller in found:
            found += dict.fromkeys(each for each in self.callees(caller) if each not in found)
        return found

    def new_label(self, name: str) -> str:
        """Names that start with an underscore, or as the library's do, are kept for those."""
        stem = re.sub(r"\W", "", name, flags=re.ASCII).lstrip("_")
        if not stem.isidentifier() or stem.startswith("int_"):
            stem = f"function_{stem}"
        labels = (f"{stem}_{number}" if number > 1 else stem for number in range(1, 1 << 30))
        return next(label for label in labels if label not in self.labels.values())

    def text(self) -> Iterator[str]:
        reached = {entry: self.reached_from(entry) for entry in self.functions}
        # Callees reach fewer functions than their callers, and their registers are needed first.
        for entry in sorted(reached, key=lambda each: len({each, *reached[each]})):
            self.sections[entry] = self.compile(entry, reached[entry])
        yield f'[:{self.asip}] .import "asip_{self.asip}"'
        operands = (
            each for entry in reached for step in self.steps(entry) for each in step.operands
        )
        loads = (part for each in operands for part in ir.walk(each) if isinstance(part, ir.Load))
        for address, symbol in enumerate(dict.fromkeys(load.symbol for load in loads)):
            yield f"[:{self.asip}] .const {symbol}, {address}"
        for entry, label in self.labels.items():
            yield f"\n[{label}:{self.asip}] {{  {comment(entry.function.__qualname__)}"
            yield from (f"  {line}" for line in self.sections[entry])
            yield "}"
        yield ""

    def compile(self, entry: Entry, reached: list[Entry]) -> list[str]:
        function, pixel = self.functions[entry], self.target.pixel
        blocks = remove_dead_code(lower(function, pixel, self.labels.__getitem__))

        steps = [step for each in (entry, *reached) for step in self.steps(each)]
        reserved = {n for step in steps if isinstance(step, ir.Asm) for n in step.registers}
        reserved.update(*(self.registers.get(callee, ()) for callee in reached))
        available = self.target.config.pe_registers
        registers = allocate_registers(blocks, pixel.bytes, reserved, available)
        self.registers[entry] = {n for place, n in registers.items() if place not in PIXEL}
        if entry in reached and any(kind.per_column for kind in function.types.values()):
            raise TranslationError(
                f"{entry.name}() is recursive, so it cannot keep PE values in variables",
                entry.span,
                hint="use a loop",
            )

        code = lay_out(function, blocks)
        slots = allocate_slots(physical_blocks(code), function.parameters)
        return list(render(code, registers | slots, max(slots.values(), default=-1) + 1))
